"""Reading each kind of audio against soundfile and soxr, and each writer against its fastest way in Python."""

import functools
import json
import multiprocessing
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import matplotlib
import numpy as np
import numpy.typing as npt
import soundfile
import soxr
from PIL import Image

from harness import THREADS, make_audio, many_classes, race, report, seconds, sonoflow

Floats = npt.NDArray[np.float32]

# It keeps one sample of each clip, so that only reading counts.
READING = """[nodes]
audio = { type = "read_audio", clip = 10 }
first = { type = "segment", input = "audio", length = 1e-4, hop = 3600 }"""
# Files in each of five classes, seconds, rate, channels, kind, the rate wanted.
FOLDERS = [
    (20, 10, 192000, 6, "wav", 192000),
    (40, 10, 48000, 2, "wav", 22050),
    (40, 10, 48000, 2, "flac", 48000),
    (40, 10, 44100, 2, "mp3", 44100),
]
PALETTE = matplotlib.colormaps["viridis"](np.arange(256), bytes=True)[:, :3]


def read(rate: int, file: Path) -> None:
    samples, own_rate = soundfile.read(file, dtype="float32")
    mono = samples @ np.full(samples.shape[1], 1 / samples.shape[1], np.float32)
    if own_rate != rate:
        soxr.resample(mono, own_rate, rate)


def compare_reader(scratch: Path, count: int, length: int, rate: int, channels: int, kind: str, wanted: int) -> None:
    files = make_audio(scratch / "audio", count, length, rate, channels, kind)
    (scratch / "read.toml").write_text(READING)
    with multiprocessing.get_context("fork").Pool(THREADS) as pool:
        contenders = {
            "sonoflow": lambda: sonoflow("run", scratch / "read.toml", scratch / "audio", f"--set=audio.rate={wanted}"),
            "soundfile": lambda: pool.map(functools.partial(read, wanted), files),
        }
        times = race({who: functools.partial(seconds, work) for who, work in contenders.items()}, 3)
    report(f"reading {len(files)} {kind} files of {length} s, {rate} Hz x {channels}, as mono at {wanted} Hz", times, 1)


def table(values: Floats, path: Path, as_json: bool) -> None:
    import polars  # after the forks

    frame = polars.DataFrame({"values": values.T}) if as_json else polars.DataFrame(values.T, orient="row")
    frame = frame.with_columns(file=polars.lit(str(path)), start=polars.int_range(len(frame)) * 0.0116)
    (frame.write_ndjson if as_json else frame.write_csv)(path)


def picture(values: Floats, path: Path) -> None:
    levels = ((values - values.min()) * (255.99 / np.ptp(values))).astype(np.uint8)
    Image.fromarray(PALETTE.take(levels[::-1], 0)).save(path, "png", compress_level=3)  # as sonoflow's


def labels(scores: Floats, path: Path) -> None:
    best = zip(scores.argmax(1).tolist(), scores.max(1).tolist(), strict=True)
    path.write_text("".join(f"{i:.6f}\t{i + 1:.6f}\t{label}\t{score:.6f}\n" for i, (label, score) in enumerate(best)))


def compare_writer(
    scratch: Path, graph: object, form: str, peer: Callable[[Floats, Path], object], *options: str
) -> None:
    """The writer's own time on one thread. The peer gets the same values in memory."""
    out, trace = scratch / "out", scratch / "trace.json"

    def ours(form: str, *options: str) -> float:
        shutil.rmtree(out, ignore_errors=True)
        arguments = ("--format", form, "-o", out / "results", "--trace", trace, *options)
        sonoflow("run", graph, scratch / "audio", *arguments, threads=1)
        spans = json.loads(trace.read_text())["traceEvents"]
        return float(sum(span["dur"] for span in spans if span["name"] in ("output", "in order"))) / 1e6

    ours("npy")
    arrays = [np.load(path) for path in out.rglob("*.npy")]

    def theirs() -> float:
        shutil.rmtree(out)
        out.mkdir()
        return seconds(lambda: [peer(values, out / str(i)) for i, values in enumerate(arrays)])

    times = race({"sonoflow": lambda: ours(form, *options), "Python": theirs}, 3)
    report(f"writing {len(arrays)} arrays of {arrays[0].shape} as {form} {' '.join(options)}", times, 1)


def run(scratch: Path) -> None:
    print(f"soundfile {soundfile.__version__}, Polars, NumPy and Pillow")
    for folder in FOLDERS:
        compare_reader(scratch, *folder)
    os.environ["POLARS_MAX_THREADS"] = "1"
    make_audio(scratch / "audio", 10, 20, 22050, 1)
    as_csv = functools.partial(table, as_json=False)
    writers: dict[str, Callable[[Floats, Path], object]] = {
        "npy": lambda values, path: np.save(path, values),
        "png": picture,
        "csv": as_csv,
        "arff": as_csv,
        "jsonl": functools.partial(table, as_json=True),
    }
    for form, peer in writers.items():
        compare_writer(scratch, "log-mel", form, peer)
    many_classes(scratch / "classes", 500)
    sonoflow(
        "train", "compact-cnn", scratch / "classes", "-o", scratch / "model", "--set=train.epochs=1", "--cache-size=0"
    )
    for form in ("csv", "raven", "audacity", "dcase"):
        compare_writer(scratch, scratch / "model", form, labels)
