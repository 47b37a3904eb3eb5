"""`make bench`: runs the benchmarks named on the command line, or all of them. "avx2:" holds all sides to AVX2."""

import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import pin_to_cores, sonoflow

BENCHMARKS = [
    *("graphs", "log_mel", "signal_recipes", "deep_spectrum", "onnx_node", "formats"),
    *("nodes", "cwt", "cnn"),
    *("dcnn_step", "gru_step", "dcnn_crossval", "compact_cnn", "recipes", "joint_training"),
    *("commands", "overhead", "batch", "scaling", "many_cores"),
    *("avx2:nodes", "avx2:cnn", "avx2:dcnn_step"),
]
AVX2 = {
    "SONOFLOW_MAX_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}

if __name__ == "__main__":
    pin_to_cores()
    names = sys.argv[1:] or BENCHMARKS
    if len(names) > 1 or ":" in names[0]:  # each in a process of its own, since the peers bring clashing thread pools
        for name in names:
            variables = {**os.environ, **AVX2} if name.startswith("avx2:") else None
            subprocess.run(
                [sys.executable, "-W", "ignore", __file__, name.removeprefix("avx2:")], check=True, env=variables
            )
    else:
        print(f"\n{sonoflow('--version').strip()} against ", end="", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            importlib.import_module(names[0]).run(Path(scratch))
