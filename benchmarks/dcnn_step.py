"""One training step of wavelet-dcnn's back end against the same network in PyTorch."""

import functools
import statistics
from pathlib import Path

import torch
from torch import nn

from dcnn_peer import Dcnn
from harness import THREADS, race, report, seconds, time_graph

CHANNELS, BANDS, FRAMES, CHUNK, CLASSES = 2, 92, 54, 18, 15


def pytorch_step(clips: int, layout: torch.memory_format) -> float:
    network = Dcnn(CHANNELS, BANDS, CHUNK, CLASSES, layout)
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
