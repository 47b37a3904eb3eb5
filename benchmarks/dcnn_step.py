"""One training step of wavelet-dcnn's back end against the same network in PyTorch."""

import functools
import math
import statistics
from pathlib import Path

import torch
from torch import Tensor, nn

from harness import THREADS, race, report, seconds, time_graph

CHANNELS, BANDS, FRAMES, CHUNK, CLASSES = 2, 92, 54, 18, 15


class Temporal(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        k, t = torch.arange(CHUNK)[:, None], torch.arange(CHUNK)
        self.basis = torch.cos(math.pi * (t + 0.5) * k / CHUNK) * torch.where(k == 0, 1 / CHUNK, 2 / CHUNK).sqrt()
        self.weights = nn.Parameter(torch.ones(CHUNK, 256))

    def forward(self, x: Tensor) -> Tensor:
        x = x.view(-1, CHUNK, 128)
        maps = torch.cat([x, (x - x.mean(1, keepdim=True)).square()], 2)
        return (self.basis.T @ (self.weights * (self.basis @ maps))).view(-1, 256)


def block(inputs: int, pool_padding: int = 0, dropout: bool = False) -> list[nn.Module]:
    """As 2-D layers of height 1, so that channels-last is an option."""
    return [
        nn.Conv2d(inputs, 2 * inputs, (1, 3), bias=False),
        nn.BatchNorm2d(2 * inputs),
        nn.ReLU(inplace=True),
        nn.MaxPool2d((1, 2), padding=(0, pool_padding)),
        nn.Dropout(0.5) if dropout else nn.Identity(),
    ]


class Dcnn(nn.Module):
    def __init__(self, layout: torch.memory_format) -> None:
        super().__init__()
        self.layout = layout
        self.norm = nn.BatchNorm1d(CHANNELS * BANDS)
        self.blocks = nn.Sequential(*block(2, 1), *block(4, dropout=True), *block(8), *block(16, dropout=True))
        self.head = nn.Sequential(
            *(nn.Linear(312, 128), nn.BatchNorm1d(128), nn.ReLU(inplace=True), nn.Dropout(0.5)),
            *(nn.Linear(128, 128), nn.BatchNorm1d(128), nn.ReLU(inplace=True), nn.Dropout(0.5)),
            *(nn.Linear(128, 128), Temporal(), nn.Linear(256, 128), nn.BatchNorm1d(128), nn.ReLU(inplace=True)),
            nn.Linear(128, CLASSES),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x)
        convolved = self.blocks(x.view(-1, CHANNELS, 1, BANDS).contiguous(memory_format=self.layout))
        scores: Tensor = self.head(torch.cat([x, convolved.flatten(1)], 1))
        return scores


def pytorch_step(clips: int, layout: torch.memory_format) -> float:
    network = Dcnn(layout)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    features, labels = torch.randn(clips * FRAMES, CHANNELS * BANDS), torch.randint(CLASSES, (clips * FRAMES,))

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(features), labels).backward()
        optimizer.step()

    return statistics.median(seconds(step) for _ in range(25))


def sonoflow_step(clips: int) -> float:
    return time_graph("wavelet-dcnn", "train", clips, 50)


def run(_: Path) -> None:
    print(f"PyTorch {torch.__version__}")
    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)
    for clips, target in [(32, 3), (5, None), (101, None)]:
        contenders = {
            "sonoflow": functools.partial(sonoflow_step, clips),
            "PyTorch": functools.partial(pytorch_step, clips, torch.contiguous_format),
            "PyTorch channels-last": functools.partial(pytorch_step, clips, torch.channels_last),
        }
        report(f"DCNN training step, {clips * FRAMES:,} frames of 2 x 92", race({**contenders}), target)
