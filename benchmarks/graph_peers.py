"""The bundled graphs in Python, for a worker of one thread. Classifiers have random weights.

Each peer is made once for a worker, from the sample rate, the clip's length in samples and a scratch folder; then it
takes a few files' samples at a time, as [file, channel, sample].
"""

import functools
import os
from collections.abc import Callable
from pathlib import Path

import librosa
import numpy as np
import torch
import torchvision
from torch import Tensor, nn

import compact_cnn
import deep_spectrum_peer
import networks
import smile
from dcnn_peer import System
from gru_step import Classifier
from nodes import image
from recipe_networks import NETWORKS

Peer = Callable[[Tensor], object]
Maker = Callable[[int, int, Path], Peer]


def power(samples: Tensor, window: Tensor, hop: int, centred: bool = True) -> Tensor:
    """[..., frame, bin]"""
    padded = nn.functional.pad(samples, (len(window) // 2,) * 2) if centred else samples
    bins = torch.fft.rfft(padded.unfold(-1, len(window), hop) * window, 1 << (len(window) - 1).bit_length())
    return torch.addcmul(bins.real.square(), bins.imag, bins.imag)


def mel_filters(rate: int, bands: int, window_length: int | None = None) -> Tensor:
    """For a window of 40 ms, unless its length in samples is given."""
    size = 1 << ((window_length or rate // 25) - 1).bit_length()
    return torch.from_numpy(librosa.filters.mel(sr=rate, n_fft=size, n_mels=bands))


def segments(samples: Tensor, length: int, hop: int) -> Tensor:
    return samples.mean(1).unfold(-1, min(length, samples.shape[-1]), hop)


def in_runtime(runtime: str, network: nn.Module, scratch: Path) -> Callable[[Tensor], Tensor]:
    @functools.cache
    def prepared(shape: torch.Size) -> networks.Runner:
        path = networks.export_onnx(network.eval(), scratch / f"{os.getpid()}.onnx", shape)
        return networks.onnx_runtime(path, 1) if runtime == "ONNX Runtime" else networks.open_vino(path, shape, 1)

    return lambda x: torch.as_tensor(prepared(x.shape)(x.contiguous().numpy()))


def spectrogram(rate: int, _length: int, _scratch: Path) -> Peer:
    window = torch.hamming_window(rate // 25, periodic=False)
    return lambda x: (
        power(segments(x, rate, rate // 2), window, rate // 50, False).add_(2e-16).log10_().mul_(10).mT.contiguous()
    )


def scalogram(rate: int, length: int, _scratch: Path) -> Peer:
    bands = deep_spectrum_peer.bump_bands(min(rate, length))
    return lambda x: torch.from_numpy(
        np.stack([deep_spectrum_peer.scalograms(each.numpy(), bands, 1) for each in segments(x, rate, rate // 2)])
    )


def compact(runtime: str, rate: int, _length: int, scratch: Path) -> Peer:
    window, filters = torch.hann_window(rate // 25), mel_filters(rate, 64)
    body, head = in_runtime(runtime, compact_cnn.network(), scratch), nn.Linear(128, 5)

    def label(x: Tensor) -> object:
        maps = (filters @ power(x.mean(1), window, rate // 50).mT).clamp_(min=1e-10).log10_()
        frames = body(maps[:, None]).mean(2)
        return head(frames.mean(2) + frames.amax(2)).argmax(1).tolist()

    return label


def recipe(name: str, runtime: str, rate: int, _length: int, scratch: Path) -> Peer:
    scores = in_runtime(runtime, NETWORKS[name](5), scratch)
    if name == "waveform-cnn":
        return lambda x: scores(x.mean(1)[:, None, None]).argmax(1).tolist()
    window_length, bands = (rate * 3 // 100, 40) if name == "keyword-spotter" else (rate // 25, 128)
    window, filters = torch.hann_window(window_length), mel_filters(rate, bands, window_length)

    def label(x: Tensor) -> object:
        maps = (filters @ power(x.mean(1), window, rate // 50).mT).clamp_(min=1e-10).log10_()
        return scores(maps[:, None]).argmax(1).tolist()

    return label


def chen(graph: str, _rate: int, _length: int, _scratch: Path) -> Peer:
    system = System(graph, 5).eval()

    def label(x: Tensor) -> object:
        features = torch.cat([system.features(system.spectra(each)[None]) for each in x])
        return system(features).log_softmax(2).mean(1).argmax(1).tolist()

    return label


def baseline(rate: int, _length: int, _scratch: Path) -> Peer:
    window, filters = torch.hamming_window(rate // 25), mel_filters(rate, 40).T.contiguous()
    layers = nn.Sequential(nn.Linear(200, 50), nn.ReLU(), nn.Linear(50, 50), nn.ReLU(), nn.Linear(50, 5))

    def label(x: Tensor) -> object:
        bands = (power(x.mean(1), window, rate // 50).sqrt_() @ filters).add_(2e-16).log_()
        return layers(bands.unfold(1, 5, 1).flatten(2)).argmax(2).mode(1).values.tolist()

    return label


def functionals(rate: int, _length: int, scratch: Path) -> Peer:
    configuration = scratch / f"{os.getpid()}.conf"
    smile.write_configuration(configuration)
    extract = smile.extractor(configuration)
    sizes = [len(extract.feature_names) * share // 22 for share in (14, 8)]
    branches = [Classifier(size) for size in sizes]

    def label(x: Tensor) -> object:
        values = torch.stack([torch.from_numpy(extract(each.numpy(), rate)[0].T) for each in x.mean(1)], 1)
        return sum(branch(part) for branch, part in zip(branches, values.split(sizes, 2), strict=True))

    return label


def transfer(runtime: str, rate: int, _length: int, scratch: Path) -> Peer:
    window, filters = torch.hann_window(rate // 25), mel_filters(rate, 128)
    network = torchvision.models.resnet18(num_classes=5)
    scores = in_runtime(runtime, network, scratch)

    def label(x: Tensor) -> object:
        cut = segments(x, round(2.24 * rate), rate)
        cut = torch.cat([cut, cut[:, -1:]], 1) if cut.shape[1] > 1 else cut  # for the rest of the clip
        maps = (filters @ power(cut, window, rate // 100).mT).clamp_(min=1e-10).log10_()
        return scores(image(maps, 224)).view(len(x), -1, 5).log_softmax(2).mean(1).argmax(1).tolist()

    return label


RUNTIMES = ("ONNX Runtime", "OpenVINO")
PEERS: dict[str, dict[str, Maker]] = {
    "compact-cnn": {f"PyTorch and {runtime}": functools.partial(compact, runtime) for runtime in RUNTIMES},
    **{
        name: {f"PyTorch and {runtime}": functools.partial(recipe, name, runtime) for runtime in RUNTIMES}
        for name in NETWORKS
    },
    "mel-dcnn": {"PyTorch": functools.partial(chen, "mel-dcnn")},
    "wavelet-dcnn": {"PyTorch": functools.partial(chen, "wavelet-dcnn")},
    "dcase2017-baseline": {"PyTorch": baseline},
    "functionals-gru": {"openSMILE and PyTorch": functionals},
    "imagenet-transfer": {f"PyTorch and {runtime}": functools.partial(transfer, runtime) for runtime in RUNTIMES},
    "spectrogram": {"PyTorch": spectrogram},
    "scalogram": {"SciPy": scalogram},
}
