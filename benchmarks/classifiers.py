"""How fast each bundled classifier labels mono files of 5 s at 44.1 kHz, and the size of its model."""

import shutil
from pathlib import Path

from harness import THREADS, program, seconds, sonoflow

# Files in each of five classes, so that loading is a small part of the time.
GRAPHS = {
    "compact-cnn": 200,
    "mel-dcnn": 200,
    "wavelet-dcnn": 200,
    "dcase2017-baseline": 200,
    "functionals-gru": 40,
    "imagenet-transfer": 20,
    "deep-scalogram": 2,
}


def run(scratch: Path) -> None:
    print("nothing: these are for choosing between them")
    program("make_scenes", scratch / "few", 1, 5, 44100, 1, 1)
    for count in set(GRAPHS.values()):
        program("make_scenes", scratch / str(count), count, 5, 44100, 1)
    for graph, count in GRAPHS.items():
        model = scratch / graph
        sonoflow(
            "train",
            graph,
            scratch / "few",
            "-o",
            model,
            "--set=train.epochs=1",
            "--set=train.validation=0",
            "--cache-size=0",
        )
        shutil.rmtree(scratch / "out", ignore_errors=True)
        time = seconds(lambda: sonoflow("run", model, scratch / str(count), "-o", scratch / "out/labels.csv"))  # noqa: B023
        speed, size = 5 * count * 5 / THREADS / time, model.stat().st_size
        print(f"{graph}: {speed:,.1f} hours of audio for each core-hour; {size / 1e6:.2f} MB")
