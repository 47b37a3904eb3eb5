"""log-mel against librosa and PyTorch, from a folder of audio files to a folder of arrays.

sonoflow is timed as a whole process. A peer gets one warm worker process for each core, with its
imports done and its filters built before the clock starts.
"""

import functools
import multiprocessing
import shutil
from collections.abc import Callable
from pathlib import Path

import librosa
import numpy as np
import numpy.typing as npt
import soundfile
import threadpoolctl
import torch

from harness import THREADS, make_audio, race, report, seconds, sonoflow

# Files in each of five classes, seconds, sample rate, channels, kind.
FOLDERS = [
    (100, 5, 44100, 1, "wav"),
    (40, 10, 48000, 2, "wav"),
    (2000, 0.3, 8000, 1, "wav"),
    (10, 10, 192000, 6, "wav"),
    (1, 3600, 22050, 1, "wav"),
    (40, 10, 48000, 2, "flac"),
    (40, 10, 44100, 2, "mp3"),
]


@functools.cache
def mel_filters(rate: float) -> npt.NDArray[np.float32]:
    return np.asarray(librosa.filters.mel(sr=rate, n_fft=2048))


def log_mel_of(samples: npt.NDArray[np.float32], rate: float) -> npt.NDArray[np.float32]:
    """melspectrogram without building the filters for every file, which would flatter us."""
    return np.asarray(librosa.power_to_db(mel_filters(rate) @ np.abs(librosa.stft(samples)) ** 2, top_db=None))


def convert(source: Path, out: Path) -> None:
    np.save(out / f"{source.parent.name}-{source.stem}.npy", log_mel_of(*librosa.load(source, sr=None)))


def convert_in_pytorch(source: Path, out: Path) -> None:
    """As torchaudio's MelSpectrogram and AmplitudeToDB do, with a cheaper square."""
    torch.set_num_threads(1)
    samples, rate = soundfile.read(source, dtype="float32", always_2d=True)
    mono = torch.from_numpy(samples) @ torch.full((samples.shape[1],), 1 / samples.shape[1])
    bins = torch.stft(mono, 2048, 512, window=torch.hann_window(2048), pad_mode="constant", return_complex=True)
    bands = torch.from_numpy(mel_filters(rate)) @ torch.addcmul(bins.real.square(), bins.imag, bins.imag)
    np.save(out / f"{source.parent.name}-{source.stem}.npy", bands.clamp_(min=1e-10).log10_().mul_(10).numpy())


def worst_error(source: Path, ours: Path) -> float:
    """In dB, over the cells within 60 dB of the file's peak, against librosa's plain call."""
    samples, rate = librosa.load(source, sr=None)
    expected = librosa.power_to_db(librosa.feature.melspectrogram(y=samples, sr=rate), top_db=None)
    actual = np.load(ours)
    if actual.shape != expected.shape:
        raise ValueError(f"{ours} has shape {actual.shape}, but librosa gives {expected.shape}")
    return float(np.abs(actual - expected)[expected >= expected.max() - 60].max())


def compare(scratch: Path, count: int, length: float, rate: int, channels: int, kind: str) -> None:
    audio, out = scratch / "audio", scratch / "out"
    files = make_audio(audio, count, length, rate, channels, kind)
    while length > 1000 and len(files) > THREADS:
        files.pop().unlink()

    def clear() -> None:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()

    with multiprocessing.Pool(THREADS, threadpoolctl.threadpool_limits, (1,)) as pool:

        def theirs(work: Callable[[Path, Path], None]) -> float:
            clear()
            return seconds(lambda: pool.starmap(work, [(file, out) for file in files]))

        def ours() -> float:
            clear()
            return seconds(lambda: sonoflow("run", "log-mel", audio, "-o", out))

        peers = {"librosa": convert, "PyTorch": convert_in_pytorch}
        for work in peers.values():
            pool.starmap(work, [(scratch / "brief/rain/1.wav", scratch)] * 8, 1)
        times = race({"sonoflow": ours, **{who: functools.partial(theirs, work) for who, work in peers.items()}}, 3)
    report(f"log-mel, {len(files)} {kind} files of {length} s, {rate} Hz, {channels} channel(s)", times, 2)
    ours()
    checked = files[:: max(len(files) // 10, 1)]
    error = max(worst_error(file, out / file.relative_to(audio).with_suffix(".npy")) for file in checked)
    print(f"        largest difference in {len(checked)} of them: {error:.5f} dB (limit 0.01)")
    shutil.rmtree(audio)


def run(scratch: Path) -> None:
    print(f"librosa {librosa.__version__}")
    make_audio(scratch / "brief", 1, 1, 8000, 1)
    for folder in FOLDERS:
        compare(scratch, *folder)
