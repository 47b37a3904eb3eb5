"""Training wavelet filters on a set of DCASE 2017's size, whose spectra (33 GB) fit neither memory nor the cache."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import measure, program

EPOCHS = 2


def run(scratch: Path) -> None:
    print("the limits of 4 GB in memory and 8 GB in the cache")
    data, cache = scratch / "data", scratch / "cache"
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda half: program("make_scenes", data / str(half), 468, 10, 44100, 2, half), range(2)))
    rows = (f"{file},{file.parent.name}\n" for file in sorted(data.rglob("*.wav")))
    (scratch / "data.csv").write_text("file,label\n" + "".join(rows))
    settings = ("--set=filters=scratch", f"--set=train.epochs={EPOCHS}", "--cache", cache)
    time, memory = measure("train", "wavelet-dcnn", scratch / "data.csv", "-o", scratch / "model", *settings)
    cached = sum(file.stat().st_size for file in cache.rglob("*") if file.is_file())
    print(f"4,680 stereo clips of 10 s, {EPOCHS} joint epochs: {time:.0f} s in all")
    print(f"        {memory / 1e9:.2f} GB of memory at most; {cached / 1e9:.2f} GB in the cache")
