"""log-mel against librosa, from a folder of WAV files to a folder of arrays.

sonoflow is timed as a whole process. librosa gets one warm worker process for each core, with its
imports done and its filters built before the clock starts.
"""

import functools
import multiprocessing
import shutil
from pathlib import Path

import librosa
import numpy as np
import numpy.typing as npt
import threadpoolctl

from harness import THREADS, program, race, report, seconds, sonoflow

# Files in each of five classes, seconds, sample rate, channels.
FOLDERS = [(100, 5, 44100, 1), (40, 10, 48000, 2), (1000, 1, 16000, 1), (2, 300, 22050, 1)]


@functools.cache
def mel_filters(rate: float) -> npt.NDArray[np.float32]:
    return np.asarray(librosa.filters.mel(sr=rate, n_fft=2048))


def log_mel_of(samples: npt.NDArray[np.float32], rate: float) -> npt.NDArray[np.float32]:
    """melspectrogram without building the filters for every file, which would flatter us."""
    return np.asarray(librosa.power_to_db(mel_filters(rate) @ np.abs(librosa.stft(samples)) ** 2, top_db=None))


def convert(source: Path, out: Path) -> None:
    np.save(out / f"{source.parent.name}-{source.stem}.npy", log_mel_of(*librosa.load(source, sr=None)))


def worst_error(source: Path, ours: Path) -> float:
    """In dB, over the cells within 60 dB of the file's peak, against librosa's plain call."""
    samples, rate = librosa.load(source, sr=None)
    expected = librosa.power_to_db(librosa.feature.melspectrogram(y=samples, sr=rate), top_db=None)
    actual = np.load(ours)
    if actual.shape != expected.shape:
        raise ValueError(f"{ours} has shape {actual.shape}, but librosa gives {expected.shape}")
    return float(np.abs(actual - expected)[expected >= expected.max() - 60].max())


def compare(scratch: Path, count: int, length: int, rate: int, channels: int) -> None:
    audio, out = scratch / "audio", scratch / "out"
    program("make_scenes", audio, count, length, rate, channels)
    files = sorted(audio.rglob("*.wav"))

    def clear() -> None:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()

    with multiprocessing.Pool(THREADS, threadpoolctl.threadpool_limits, (1,)) as pool:

        def theirs() -> float:
            clear()
            return seconds(lambda: pool.map(functools.partial(convert, out=out), files))

        def ours() -> float:
            clear()
            return seconds(lambda: sonoflow("run", "log-mel", audio, "-o", out))

        theirs()
        times = race({"sonoflow": ours, "librosa": theirs})
    report(f"log-mel, {len(files)} files of {length} s, {rate} Hz, {channels} channel(s)", times, 3)
    ours()
    checked = files[:: max(len(files) // 10, 1)]
    error = max(worst_error(file, out / file.relative_to(audio).with_suffix(".npy")) for file in checked)
    print(f"        largest difference in {len(checked)} of them: {error:.5f} dB (limit 0.01)")
    shutil.rmtree(audio)


def run(scratch: Path) -> None:
    print(f"librosa {librosa.__version__}")
    for folder in FOLDERS:
        compare(scratch, *folder)
