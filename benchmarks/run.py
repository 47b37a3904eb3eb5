"""`make bench`: runs the benchmarks named on the command line, or all of them."""

import importlib
import sys
import tempfile
from pathlib import Path

from harness import pin_to_cores, sonoflow

BENCHMARKS = ["log_mel", "dcnn_step", "scaling"]

if __name__ == "__main__":
    pin_to_cores()
    print(sonoflow("--version"), end="")
    for name in sys.argv[1:] or BENCHMARKS:
        print()
        with tempfile.TemporaryDirectory() as scratch:
            importlib.import_module(name).run(Path(scratch))
