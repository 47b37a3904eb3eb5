"""deep-spectrum in Python: usage: deep_spectrum_peer.py BRANCHES NETWORK.onnx AUDIO_FOLDER OUT_FOLDER.

It borrows sonoflow's idea of a short inverse FFT for each band, though with plain pooling, so that the network takes
nearly all of its time. For deep-scalogram it does the same three times, and leaves out the GRUs.
"""

import sys
from pathlib import Path

import matplotlib
import numpy as np
import numpy.typing as npt
import openvino
import scipy.fft
import soundfile
from PIL import Image

from harness import THREADS

Floats = npt.NDArray[np.float32]

RATE, SIZE = 44100, 224
PALETTE = matplotlib.colormaps["viridis"](np.arange(256), bytes=True)[:, :3]
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)


def bump_bands(length: int) -> list[tuple[slice, Floats]]:
    bands = []
    for scale in 1.75102 * 2 ** (np.arange(121 + round(10 * np.log2(length / RATE))) / 10):
        u = (scale * np.pi * np.arange(length) / length - 5) / 0.6
        inside = np.flatnonzero(np.abs(u) < 1)
        bands.append((slice(inside[0], inside[-1] + 1), np.exp(1 - 1 / (1 - u[inside] ** 2)).astype(np.float32)))
    return bands


def scalograms(segments: Floats, bands: list[tuple[slice, Floats]], threads: int) -> Floats:
    half = segments.shape[1] // 2
    spectra = scipy.fft.rfft(np.pad(segments, ((0, 0), (half, half)), "symmetric"), workers=threads)
    maps = np.empty((len(segments), len(bands), SIZE), np.float32)
    for row, (bins, response) in enumerate(bands):
        points = 4 * SIZE * scipy.fft.next_fast_len(-(-2 * response.size // (4 * SIZE)))
        band = scipy.fft.ifft(spectra[:, bins] * response, points, norm="forward", workers=threads)
        maps[:, row] = (np.abs(band[:, points // 4 : -points // 4]) ** 2).reshape(len(segments), SIZE, -1).mean(2)
    return np.sqrt(maps)


def images_of(samples: Floats, bands: list[tuple[slice, Floats]]) -> Floats:
    images = []
    for level in scalograms(np.lib.stride_tricks.sliding_window_view(samples, RATE)[:: RATE // 2], bands, THREADS):
        index = np.minimum(256 * (level - level.min()) / np.ptp(level), 255).astype(np.uint8)
        images.append(np.asarray(Image.fromarray(PALETTE[index]).resize((SIZE, SIZE), Image.Resampling.BILINEAR)))
    return np.ascontiguousarray(((np.array(images, np.float32) / 255 - MEAN) / DEVIATION).transpose(0, 3, 1, 2))


if __name__ == "__main__":
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
    network, bands = openvino.compile_model(sys.argv[2], "CPU", settings), bump_bands(RATE)
    for file in sorted(Path(sys.argv[3]).rglob("*.wav")):
        audio = soundfile.read(file, dtype="float32", always_2d=True)[0].mean(1)
        features = [network(images_of(audio, bands))[0] for _ in range(int(sys.argv[1]))]
        np.save(Path(sys.argv[4]) / f"{file.parent.name}-{file.stem}.npy", features)
