"""deep-spectrum in Python: usage: deep_spectrum_peer.py RUNTIME NETWORK.onnx AUDIO_FOLDER OUT_FOLDER.

It borrows sonoflow's idea of a short inverse FFT for each band, though with plain pooling, so that the
network takes nearly all of its time. Only the runtime that is asked for is imported.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import matplotlib
import numpy as np
import numpy.typing as npt
import scipy.fft
import soundfile
from PIL import Image

from harness import THREADS

Floats = npt.NDArray[np.float32]

RATE, SIZE = 44100, 224
PALETTE = matplotlib.colormaps["viridis"](np.arange(256), bytes=True)[:, :3]
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)


def bump_bands() -> list[tuple[slice, Floats]]:
    bands = []
    for scale in 1.75102 * 2 ** (np.arange(121) / 10):
        u = (scale * np.pi * np.arange(RATE) / RATE - 5) / 0.6
        inside = np.flatnonzero(np.abs(u) < 1)
        bands.append((slice(inside[0], inside[-1] + 1), np.exp(1 - 1 / (1 - u[inside] ** 2)).astype(np.float32)))
    return bands


def images_of(samples: Floats, bands: list[tuple[slice, Floats]]) -> Floats:
    segments = np.lib.stride_tricks.sliding_window_view(samples, RATE)[:: RATE // 2]
    spectra = scipy.fft.rfft(np.pad(segments, ((0, 0), (RATE // 2, RATE // 2)), "symmetric"), workers=THREADS)
    maps = np.empty((len(segments), len(bands), SIZE), np.float32)
    for row, (bins, response) in enumerate(bands):
        points = 4 * SIZE * scipy.fft.next_fast_len(-(-2 * response.size // (4 * SIZE)))
        band = scipy.fft.ifft(spectra[:, bins] * response, points, norm="forward", workers=THREADS)
        maps[:, row] = (np.abs(band[:, points // 4 : -points // 4]) ** 2).reshape(len(segments), SIZE, -1).mean(2)
    images = []
    for power in maps:
        level = np.sqrt(power)
        index = np.minimum(256 * (level - level.min()) / np.ptp(level), 255).astype(np.uint8)
        images.append(np.asarray(Image.fromarray(PALETTE[index]).resize((SIZE, SIZE), Image.Resampling.BILINEAR)))
    return np.ascontiguousarray(((np.array(images, np.float32) / 255 - MEAN) / DEVIATION).transpose(0, 3, 1, 2))


def load_network(runtime: str, path: str) -> Callable[[Floats], Floats]:
    if runtime == "OpenVINO":
        import openvino

        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
        compiled = openvino.compile_model(path, "CPU", settings)
        return lambda images: np.asarray(compiled(images)[0])
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(path, options)
    return lambda images: np.asarray(session.run(None, {"x": images})[0])


if __name__ == "__main__":
    network, bands = load_network(sys.argv[1], sys.argv[2]), bump_bands()
    for file in sorted(Path(sys.argv[3]).rglob("*.wav")):
        audio = soundfile.read(file, dtype="float32", always_2d=True)[0].mean(1)
        np.save(Path(sys.argv[4]) / f"{file.parent.name}-{file.stem}.npy", network(images_of(audio, bands)))
