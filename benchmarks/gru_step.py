"""One training step of Ren's bidirectional classifier against PyTorch: 65 clips of 19 x 4096."""

import functools
import statistics
from pathlib import Path

import torch
from torch import Tensor, nn

from harness import THREADS, race, report, seconds, time_graph

CLIPS, STEPS, FEATURES, CLASSES = 65, 19, 4096, 15


class Classifier(nn.Module):
    """PyTorch's GRU resets after the recurrent product rather than before, at the same cost."""

    def __init__(self, features: int = FEATURES) -> None:
        super().__init__()
        self.first = nn.GRU(features, 120, bidirectional=True)
        self.second = nn.GRU(240, 160, bidirectional=True)
        self.highway = nn.Linear(320, 640)
        self.logits = nn.Linear(320, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        x = self.second(self.first(x)[0])[0][-1]
        gate, transform = self.highway(x).chunk(2, 1)
        scores: Tensor = self.logits(x + gate.sigmoid() * (transform - x))
        return scores


def pytorch_step(bf16: bool) -> float:
    network = Classifier()
    optimizer = torch.optim.RMSprop(network.parameters(), 2e-4, alpha=0.9, foreach=True)
    features, labels = torch.randn(STEPS, CLIPS, FEATURES), torch.randint(CLASSES, (CLIPS,))

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            loss = nn.functional.cross_entropy(network(features), labels)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimizer.step()

    return statistics.median(seconds(step) for _ in range(9))


def sonoflow_step(precision: str) -> float:
    settings = (f"precision={precision}", "spectrogram.classifier.scaled.type=identity")
    return time_graph("deep-scalogram", "train", CLIPS, 15, *settings)


def run(_: Path) -> None:
    print(f"PyTorch {torch.__version__}")
    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)
    times = race(
        {
            "sonoflow": functools.partial(sonoflow_step, "f32"),
            "PyTorch": functools.partial(pytorch_step, False),
            "sonoflow bf16": functools.partial(sonoflow_step, "bf16"),
            "PyTorch bf16": functools.partial(pytorch_step, True),
        }
    )
    for task, ours, theirs, target in [
        ("BGRU training step in f32", "sonoflow", "PyTorch", 1.3),
        ("the same in bf16, against f32", "sonoflow bf16", "PyTorch", 2),
        ("the same in bf16, against bf16", "sonoflow bf16", "PyTorch bf16", None),
    ]:
        report(task, {ours: times[ours], theirs: times[theirs]}, target)
