"""music-features against librosa, and sound-level against SciPy, from a folder of audio files to a table and arrays.

sonoflow is timed as a whole process. A peer gets one warm worker process for each core, with its
imports done and its filters built before the clock starts.
"""

import multiprocessing
import shutil
from collections.abc import Callable
from pathlib import Path

import librosa
import numpy as np
import scipy
import threadpoolctl
from scipy import signal

import signal_peers
from harness import THREADS, is_chosen, make_audio, race, report, seconds, sonoflow

TARGET = 4
# Files in each of five classes, seconds, sample rate, channels.
FOLDERS = {
    "music-features": [(100, 2, 22050, 1), (8, 30, 22050, 1), (8, 30, 44100, 2), (1, 600, 22050, 1)],
    "sound-level": [(400, 1, 48000, 1), (40, 10, 48000, 2), (1, 1800, 48000, 1)],
}


def rows_of(source: Path, table: signal_peers.Floats) -> str:
    """One formatting call for all rows, which is about twice as fast as numpy.savetxt."""
    row = f"{source},%.6f,%.6f" + ",%.7g" * (table.shape[1] - 2) + "\n"
    return str(row * len(table) % tuple(table.ravel().tolist()))


def describe_music(source: Path, out: Path) -> str:
    constant_q, chroma, descriptors = signal_peers.music_features(source)
    np.save(out / f"{source.parent.name}-{source.stem}-constant_q.npy", constant_q)
    np.save(out / f"{source.parent.name}-{source.stem}-chroma.npy", chroma)
    edges = (np.arange(descriptors.shape[1] + 1) - 0.5) * 512 / signal_peers.MUSIC_RATE
    return rows_of(source, np.column_stack([edges[:-1], edges[1:], descriptors.T]))


def measure_level(source: Path, out: Path) -> str:
    samples, rate = signal_peers.read_mono(source)
    table, history = signal_peers.sound_level(signal.sosfilt(signal_peers.meter_sections(rate), samples), rate)
    np.save(out / f"{source.parent.name}-{source.stem}.npy", history)
    return rows_of(source, table)


PEERS: dict[str, tuple[str, Callable[[Path, Path], str]]] = {
    "music-features": ("librosa", describe_music),
    "sound-level": ("SciPy", measure_level),
}


def start_worker() -> None:
    threadpoolctl.threadpool_limits(1)
    signal_peers.reuse_constant_q_filters()


def compare(scratch: Path, recipe: str, count: int, length: float, rate: int, channels: int) -> None:
    audio, out = scratch / "audio", scratch / "out"
    files = make_audio(audio, count, length, rate, channels)
    while length > 100 and len(files) > THREADS:
        files.pop().unlink()
    peer, work = PEERS[recipe]

    def timed(task: Callable[[], object]) -> float:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        return seconds(task)

    with multiprocessing.Pool(THREADS, start_worker) as pool:

        def theirs() -> None:
            (out / "table.csv").write_text("".join(pool.starmap(work, [(file, out) for file in files])))

        def ours() -> None:
            sonoflow("run", recipe, audio, "-o", out)

        pool.starmap(work, [(scratch / "brief/rain/1.wav", scratch)] * 8, 1)
        times = race({"sonoflow": lambda: timed(ours), peer: lambda: timed(theirs)}, 3)
    report(f"{recipe}, {len(files)} files of {length} s, {rate} Hz, {channels} channel(s)", times, TARGET)
    shutil.rmtree(audio)


def run(scratch: Path) -> None:
    print(f"librosa {librosa.__version__}, SciPy {scipy.__version__}")
    make_audio(scratch / "brief", 1, 2, 48000, 1)
    for recipe, folders in FOLDERS.items():
        for folder in folders if is_chosen(recipe) else []:
            compare(scratch, recipe, *folder)
