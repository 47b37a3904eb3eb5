"""Chen 2019's two systems in PyTorch, written for speed."""

import math

import numpy as np
import torch
from torch import Tensor, nn

FLOOR = 2.0**-46


class Temporal(nn.Module):
    def __init__(self, chunk: int) -> None:
        super().__init__()
        k, t = torch.arange(chunk)[:, None], torch.arange(chunk)
        self.basis = torch.cos(math.pi * (t + 0.5) * k / chunk) * torch.where(k == 0, 1 / chunk, 2 / chunk).sqrt()
        self.weights = nn.Parameter(torch.ones(chunk, 256))

    def forward(self, x: Tensor) -> Tensor:
        x = x.view(-1, len(self.basis), 128)
        maps = torch.cat([x, (x - x.mean(1, keepdim=True)).square()], 2)
        return (self.basis.T @ (self.weights * (self.basis @ maps))).view(-1, 256)


def block(inputs: int, pool_padding: int = 0, dropout: bool = False) -> list[nn.Module]:
    """As 2-D layers of height 1, so that channels-last is an option."""
    return [
        nn.Conv2d(inputs, 2 * inputs, (1, 3), bias=False),
        nn.BatchNorm2d(2 * inputs),
        nn.ReLU(inplace=True),
        nn.MaxPool2d((1, 2), padding=(0, pool_padding), ceil_mode=pool_padding == 0),
        nn.Dropout(0.5) if dropout else nn.Identity(),
    ]


class Dcnn(nn.Module):
    """From [frame, channel * band] to [frame, class]. A clip's frames must be whole chunks."""

    def __init__(
        self, channels: int, bands: int, chunk: int, classes: int, layout: torch.memory_format = torch.channels_last
    ) -> None:
        super().__init__()
        self.shape, self.layout = (-1, channels, 1, bands), layout
        self.norm = nn.BatchNorm1d(channels * bands)
        self.blocks = nn.Sequential(
            *block(channels, 1),
            *block(2 * channels, dropout=True),
            *block(4 * channels),
            *block(8 * channels, dropout=True),
        )
        features = channels * bands + self.blocks(torch.zeros(2, channels, 1, bands))[0].numel()
        self.head = nn.Sequential(
            *(nn.Linear(features, 128), nn.BatchNorm1d(128), nn.ReLU(inplace=True), nn.Dropout(0.5)),
            *(nn.Linear(128, 128), nn.BatchNorm1d(128), nn.ReLU(inplace=True), nn.Dropout(0.5)),
            *(nn.Linear(128, 128), Temporal(chunk), nn.Linear(256, 128), nn.BatchNorm1d(128), nn.ReLU(inplace=True)),
            nn.Linear(128, classes),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x)
        convolved = self.blocks(x.view(self.shape).contiguous(memory_format=self.layout))
        scores: Tensor = self.head(torch.cat([x, convolved.flatten(1)], 1))
        return scores


class Filters(nn.Module):
    """A few neighbouring filters share a matrix product over their bins, so little is spent on zeros."""

    def __init__(self, shapes: Tensor, groups: int) -> None:
        super().__init__()
        parts = shapes.chunk(groups)
        used = [part.any(0).nonzero()[:, 0] for part in parts]
        self.spans = [slice(int(bins[0]), int(bins[-1]) + 1) for bins in used]
        blocks = [part[:, span].T.contiguous() for part, span in zip(parts, self.spans, strict=True)]
        self.masks = [each > 0 for each in blocks]
        self.weights = nn.ParameterList(blocks)

    def forward(self, spectra: Tensor) -> Tensor:
        rows = spectra.flatten(0, -2)
        parts = zip(self.spans, self.weights, self.masks, strict=True)
        energies = torch.cat([rows[:, span] @ (weights * mask) for span, weights, mask in parts], 1)
        return energies.clamp(min=FLOOR).log().view(*spectra.shape[:-1], -1)


class System(nn.Module):
    """For stereo at 44.1 kHz."""

    def __init__(self, graph: str, classes: int) -> None:
        super().__init__()
        self.is_mel = graph == "mel-dcnn"
        self.window = torch.hamming_window(1764 if self.is_mel else 24576, periodic=False)
        self.filters = Filters(mel_shapes(), 5) if self.is_mel else Filters(wavelet_shapes(), 10)
        self.back = Dcnn(6, 40, 25, classes) if self.is_mel else Dcnn(2, 92, 18, classes)
        self.slope = (torch.arange(-9.0, 10.0) / 570).view(1, 1, 19).repeat(80, 1, 1)

    def spectra(self, samples: Tensor) -> Tensor:
        """From [channel, sample] to [channel, frame, bin]."""
        size, hop = (2048, 882) if self.is_mel else (32768, 8192)
        padding = (0, 882) if self.is_mel else (12288, 12287)
        padded = nn.functional.pad(samples, padding, "constant" if self.is_mel else "reflect")
        bins = torch.fft.rfft(padded.unfold(-1, len(self.window), hop) * self.window, size)
        power: Tensor = torch.addcmul(bins.real.square(), bins.imag, bins.imag)
        return power

    def features(self, spectra: Tensor) -> Tensor:
        """From [clip, channel, frame, bin] to [clip, frame, channel * band]."""
        maps = [self.filters(spectra).transpose(2, 3).flatten(1, 2)]
        for _ in range(2 if self.is_mel else 0):
            maps.append(nn.functional.conv1d(nn.functional.pad(maps[-1], (9, 9), "replicate"), self.slope, groups=80))
        return torch.cat(maps, 1).transpose(1, 2).contiguous()

    def forward(self, features: Tensor) -> Tensor:
        scores: Tensor = self.back(features.flatten(0, 1))
        return scores.view(*features.shape[:2], -1)


def mel_shapes() -> Tensor:
    mels = np.log1p(np.arange(1025) * 44100 / 2048 / 700)
    edges = np.linspace(np.log1p(10 / 700), np.log1p(22050 / 700), 42)
    return torch.tensor(np.maximum(1 - np.abs(mels - edges[1:-1, None]) / (edges[1] - edges[0]), 0)).float()


def wavelet_shapes() -> Tensor:
    ratio = 2 ** (-1 / 9)
    centres = 44100 / 4 * (1 + ratio) * ratio ** np.arange(80)
    widths = 44100 * math.sqrt(3) * (1 - ratio) * ratio ** np.minimum(np.arange(92), 79) / (2 * math.pi)
    centres = np.append(centres, centres[-1] - 3.721 * np.arange(1, 13))
    shapes = np.exp(-(((np.arange(16385) * 44100 / 32768 - centres[:, None]) / widths[:, None]) ** 2) / 2)
    return torch.tensor(np.where(shapes >= 1e-4, shapes, 0)[::-1].copy()).float()
