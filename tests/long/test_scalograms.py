"""The cwt and image nodes at their real size, against double precision and Pillow."""

import matplotlib
import numpy as np
import pytest
import scipy.fft
import soundfile
from PIL import Image

COLUMNS = 224
MORSE_PEAK = (20 / 3) ** (1 / 3)


def bump(w):
    u = np.minimum(np.abs(w - 5) / 0.6, 1 - 1e-9)
    return 2 * np.exp(1 - 1 / (1 - u * u))


# The response, the finest scale, and the spread in time.
WAVELETS = {
    "bump": (bump, 5.50099 / np.pi, 2.9268),
    "morse": (lambda w: 2 * (w / MORSE_PEAK) ** 20 * np.exp(MORSE_PEAK**3 - w**3), 2.16766 / np.pi, 2.9227),
    "morlet": (lambda w: 2 * np.exp(-((w - 6) ** 2) / 2), 2.0, 2**0.5),
}


def filters(wavelet, n):
    response, finest, spread = WAVELETS[wavelet]
    count = int(10 * np.log2(n // (2 * spread * finest))) + 1
    return response(np.outer(finest * 2 ** (np.arange(count)[::-1] / 10), np.pi * np.arange(n + 1) / n))


def transform(x, bank):
    n = len(x)
    spectrum = scipy.fft.rfft(np.pad(x - x.mean(), n // 2, "symmetric"))
    return scipy.fft.ifft(spectrum * bank, 2 * n, workers=-1)[:, n // 2 : n // 2 + n]


def pooled(w):
    n = w.shape[1]
    sums = np.pad(np.cumsum(np.abs(w) ** 2, 1), ((0, 0), (1, 0)))
    edges = np.array([np.interp(np.linspace(0, n, COLUMNS + 1), np.arange(n + 1), row) for row in sums])
    return np.sqrt(np.diff(edges) * COLUMNS / n)


@pytest.fixture(scope="module")
def seconds(data, tmp_path_factory):
    """One second of each real scene, and clicks at and around a column's edge."""
    folder = tmp_path_factory.mktemp("seconds")
    for file in (data / "scenes").glob("*.wav"):
        samples, rate = soundfile.read(file)
        soundfile.write(folder / file.name, samples[rate : 2 * rate].mean(1), rate, "FLOAT")
    for at in [0, 1, 44099, 5000, *range(22243, 22251), 22256, 22270, 22300]:
        soundfile.write(folder / f"click-{at}.wav", 1.0 * (np.arange(44100) == at), 44100, "FLOAT")
    return folder


@pytest.mark.parametrize("wavelet", WAVELETS)
def test_scalograms_equal_a_double_precision_transform(sonoflow, seconds, tmp_path, wavelet):
    sonoflow("run", "scalogram", seconds, "-o", tmp_path, "--set", f"cwt.wavelet={wavelet}")
    banks = {n: filters(wavelet, n) for n in (44100, 48000)}
    pooled_errors, full_errors = [], []
    for file in sorted(seconds.iterdir()):
        x = soundfile.read(file)[0]
        w = transform(x, banks[len(x)])
        expected, actual = pooled(w), np.load(tmp_path / f"{file.stem}.npy")[0]
        norms = np.linalg.norm(expected, axis=1)
        pooled_errors.append((np.linalg.norm(actual - expected, axis=1) / norms)[norms >= 1e-4 * norms.max()].max())
        if file.stem in ("bus", "park", "click-1", "click-5000"):
            settings = ("--set", f"cwt.wavelet={wavelet}", "--set", "cwt.columns=all", "--overwrite")
            sonoflow("run", "scalogram", file, "-o", tmp_path / "full.npy", *settings)
            full = np.load(tmp_path / "full.npy")[0].view(np.complex64)[..., 0]
            full_errors.append(np.linalg.norm(full - w) / np.linalg.norm(w))
    print(f"\n{wavelet}: worst pooled row {max(pooled_errors):.2%}, full rate {max(full_errors):.1e}")
    assert max(pooled_errors) < 0.01
    assert max(full_errors) < 1e-4


def test_an_image_equals_matplotlib_and_pillow(sonoflow, seconds, tmp_path):
    for node, name in (("cwt", "map.npy"), ("image", "image.png")):
        sonoflow("run", "deep-spectrum", seconds / "park.wav", "--tap", node, "-o", tmp_path / name)
    x = np.load(tmp_path / "map.npy")[0, ::-1].astype(float)
    colours = matplotlib.colormaps["viridis"]((x - x.min()) / np.ptp(x), bytes=True)[..., :3]
    expected = Image.fromarray(colours).resize((224, 224), Image.Resampling.BILINEAR)
    assert np.abs(np.asarray(Image.open(tmp_path / "image.png"), int) - np.asarray(expected, int)).max() <= 1
