"""The recipes music-features and sound-level in librosa and SciPy, with what does not depend on the file built once."""

import functools
from pathlib import Path

import librosa
import numpy as np
import numpy.typing as npt
import soundfile
from librosa.core import constantq
from scipy import signal

Floats = npt.NDArray[np.floating]
MUSIC_RATE = 22050
QUIET = -120  # dB of full scale


def read_mono(source: Path) -> tuple[Floats, int]:
    samples, rate = soundfile.read(source, dtype="float32", always_2d=True)
    channels = samples.shape[1]
    return samples[:, 0] if channels == 1 else samples @ np.full(channels, 1 / channels, np.float32), rate


@functools.cache
def chroma_filters() -> Floats:
    return np.asarray(librosa.filters.chroma(sr=MUSIC_RATE, n_fft=2048, tuning=0))


def reuse_constant_q_filters() -> None:
    """librosa.cqt builds its filters anew for each file, which would flatter us."""
    name = "__vqt_filter_fft"
    build = getattr(constantq, name)
    built: dict[str, tuple[Floats, int, Floats]] = {}

    def reuse(*arguments: object, **keywords: object) -> tuple[Floats, int, Floats]:
        key = repr([np.asarray(each).tobytes() if isinstance(each, np.ndarray) else each for each in arguments])
        if key not in built:
            built[key] = build(*arguments, **keywords)
        basis, size, lengths = built[key]
        return basis.copy(), size, lengths  # the caller scales it in place

    setattr(constantq, name, reuse)


def music_features(source: Path) -> tuple[Floats, Floats, Floats]:
    """The constant-Q spectra in dB, the chroma, and a row for each descriptor. They share one STFT."""
    samples, rate = read_mono(source)
    samples = librosa.resample(samples, orig_sr=rate, target_sr=MUSIC_RATE)
    constant_q = librosa.amplitude_to_db(np.abs(librosa.cqt(samples, tuning=0)), top_db=None)
    magnitudes = np.abs(librosa.stft(samples))
    chroma = librosa.util.normalize(chroma_filters() @ magnitudes**2, axis=0)
    centroid = librosa.feature.spectral_centroid(S=magnitudes)
    descriptors = [
        centroid,
        librosa.feature.spectral_bandwidth(S=magnitudes, centroid=centroid),
        librosa.feature.spectral_rolloff(S=magnitudes),
        librosa.feature.spectral_flatness(S=magnitudes),
        np.linalg.norm(np.diff(magnitudes, prepend=magnitudes[:, :1]), axis=0),
        librosa.feature.rms(y=samples),
        librosa.feature.zero_crossing_rate(samples),
    ]
    return constant_q, chroma, np.vstack(descriptors)


def a_weighting_poles() -> Floats:
    return -2 * np.pi * np.array([20.598997, 20.598997, 107.65265, 737.86223, 12194.217, 12194.217])


@functools.cache
def meter_sections(rate: int) -> Floats:
    """The band-pass, then the usual bilinear A-weighting, which has as many sections as ours but droops above 5 kHz."""
    weighting = signal.zpk2sos(*signal.bilinear_zpk(np.zeros(4), a_weighting_poles(), 1, rate))
    weighting[0, :3] /= np.abs(signal.freqz_sos(weighting, [1000], fs=rate)[1])
    return np.vstack([signal.butter(4, [20, 20000], "bandpass", fs=rate, output="sos"), weighting])


def sound_level(weighted: Floats, rate: int) -> tuple[Floats, Floats]:
    """Rows of start, end, RMS and peak for the seconds that are not quiet, and the levels of all tenths.

    The last second and the last tenth may be short, and the tenths after that hold NaN.
    """
    tenth = rate // 10
    whole = len(weighted) // tenth
    tenths, rest = weighted[: whole * tenth].reshape(whole, tenth), weighted[whole * tenth :]
    starts = np.arange(0, len(weighted), rate)
    energies, counts = np.zeros((2, len(starts), 10))
    energies.flat[:whole], counts.flat[:whole] = np.einsum("ij,ij->i", tenths, tenths), tenth
    if len(rest):
        energies.flat[whole], counts.flat[whole] = rest @ rest, len(rest)
    with np.errstate(divide="ignore", invalid="ignore"):
        rms = 10 * np.log10(energies.sum(1) / counts.sum(1))
        history = 10 * np.log10(energies / counts)
        peak = 20 * np.log10(np.maximum(np.maximum.reduceat(weighted, starts), -np.minimum.reduceat(weighted, starts)))
    history[rms < QUIET] = np.nan
    ends = np.minimum(starts + rate, len(weighted))
    return np.column_stack([starts / rate, ends / rate, rms, peak])[rms >= QUIET], history.astype(np.float32)
