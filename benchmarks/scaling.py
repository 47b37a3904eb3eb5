"""Two threads against one, as whole processes."""

import shutil
from pathlib import Path

from harness import program, race, report, seconds, sonoflow


def run(scratch: Path) -> None:
    print("itself on one thread")
    small, large, model = scratch / "small", scratch / "large", scratch / "model.safetensors"
    program("make_scenes", small, 24, 5, 44100, 1)
    program("make_scenes", large, 200, 10, 44100, 1)
    sonoflow("train", "wavelet-dcnn", small, "-o", model, "--set", "train.epochs=1", "--cache-size", 0)

    def compare(task: str, *arguments: object) -> None:
        def timed(threads: int) -> float:
            for folder in ("results", "cache"):
                shutil.rmtree(scratch / folder, ignore_errors=True)
            options = ("-o", scratch / "results" / "out", "--cache", scratch / "cache")
            return seconds(lambda: sonoflow(*arguments, *options, threads=threads))

        report(task, race({"two threads": lambda: timed(2), "one": lambda: timed(1)}), 1.85)

    compare("run log-mel, 1,000 files of 10 s", "run", "log-mel", large)
    compare("run a wavelet-dcnn model, the same files", "run", model, large)
    compare("crossval wavelet-dcnn, 120 files of 5 s, cold cache", "crossval", "wavelet-dcnn", small)
