"""`make bench`: runs the benchmarks named on the command line, or all of them."""

import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import pin_to_cores, sonoflow

BENCHMARKS = [
    "log_mel",
    "dcnn_step",
    "dcnn_crossval",
    "joint_training",
    "scaling",
    "batch",
    "classify",
    "overhead",
    "compact_cnn",
    "classifiers",
    "onnx_node",
    "cwt",
    "cnn",
    "gru_step",
    "deep_spectrum",
]

if __name__ == "__main__":
    pin_to_cores()
    names = sys.argv[1:] or BENCHMARKS
    if len(names) > 1:  # each in a process of its own, since the peers bring clashing thread pools
        for name in names:
            subprocess.run([sys.executable, "-W", "ignore", __file__, name], check=True)
    else:
        print(f"\n{sonoflow('--version').strip()} against ", end="", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            importlib.import_module(names[0]).run(Path(scratch))
