"""One training step of wavelet-dcnn's back end against the same network in PyTorch."""

import functools
import statistics
from pathlib import Path

import torch
from torch import nn

from dcnn_peer import Dcnn
from harness import HELD_TO_AVX2, THREADS, Contender, race, report, seconds, time_graph

CHANNELS, BANDS, FRAMES, CHUNK, CLASSES = 2, 92, 54, 18, 15


def pytorch_step(clips: int, layout: torch.memory_format, compiled: bool = False) -> Contender:
    network = Dcnn(CHANNELS, BANDS, CHUNK, CLASSES, layout)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    features, labels = torch.randn(clips * FRAMES, CHANNELS * BANDS), torch.randint(CLASSES, (clips * FRAMES,))
    if compiled:
        network.compile(dynamic=False)

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(features), labels).backward()
        optimizer.step()

    step()
    return lambda: statistics.median(seconds(step) for _ in range(15))


def sonoflow_step(clips: int) -> float:
    return time_graph("wavelet-dcnn", "train", clips, 50)


def run(_: Path) -> None:
    print(f"PyTorch {torch.__version__}")
    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)
    for clips, target in [(32, 4), (5, None), (101, None)][: 1 if HELD_TO_AVX2 else 3]:
        contenders: dict[str, Contender] = {
            "sonoflow": functools.partial(sonoflow_step, clips),
            "PyTorch": pytorch_step(clips, torch.contiguous_format),
            "PyTorch channels-last": pytorch_step(clips, torch.channels_last),
            "PyTorch, compiled": pytorch_step(clips, torch.channels_last, compiled=True),
        }
        report(f"DCNN training step, {clips * FRAMES:,} frames of 2 x 92", race(contenders), target)
