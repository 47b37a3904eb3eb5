"""The networks of three recipes, without their front ends: a training step against PyTorch, and inference against ONNX
Runtime and OpenVINO. Then compact-cnn beside the same network in general nodes. graphs.py times whole runs.

Our training step includes the augmentation, and PyTorch's does not.
"""

import statistics
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

import networks
from harness import THREADS, Contender, is_chosen, program, race, report, seconds
from recipe_networks import NETWORKS

CLASSES, ROUNDS, REPEATS = 10, 3, 7
CLIPS_IN_A_RUN = 32


@dataclass
class Recipe:
    name: str
    first_node: str
    batch: int
    trained_on: tuple[int, int]  # bands and frames
    run_on: dict[float, tuple[int, int]]  # the same, by the seconds in a clip


RECIPES = [
    Recipe("residual-cnn", "stem", 16, (128, 160), {1: (128, 50), 10: (128, 500)}),
    Recipe("keyword-spotter", "stem", 32, (40, 45), {1: (40, 51)}),
    Recipe("waveform-cnn", "conv1", 32, (1, 51200), {1: (1, 16000), 10: (1, 160000)}),
]


def ours(graph: object, part: str, clips: int, threads: int, *settings: str) -> Contender:
    return lambda: float(program("time_graph", graph, part, clips, CLASSES, REPEATS, threads, *settings))


def pytorch_step(recipe: Recipe, batch: int, layout: torch.memory_format, compiled: bool = False) -> Contender:
    network = NETWORKS[recipe.name](CLASSES).to(memory_format=layout)
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    inputs = torch.randn(batch, 1, *recipe.trained_on).to(memory_format=layout)
    labels = torch.randint(CLASSES, (batch,))
    if compiled:
        torch.compiler.reset()
        network.compile(dynamic=False)

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(inputs), labels).backward()
        optimizer.step()

    step()
    return lambda: statistics.median(seconds(step) for _ in range(REPEATS))


def compare_training(recipe: Recipe, threads: int) -> None:
    torch.set_num_threads(threads)
    contenders = {
        "sonoflow": ours(recipe.name, "train", recipe.batch, threads),
        "PyTorch": pytorch_step(recipe, recipe.batch, torch.contiguous_format),
        "channels-last": pytorch_step(recipe, recipe.batch, torch.channels_last),
        "compiled": pytorch_step(recipe, recipe.batch, torch.channels_last, compiled=True),
    }
    report(f"{recipe.name}, a training step of {recipe.batch} clips, {threads} thread(s)", race(contenders, ROUNDS), 2)


def in_batches(runner: networks.Runner, shape: tuple[int, ...]) -> Contender:
    inputs = np.random.default_rng(0).standard_normal(shape, np.float32)

    def run_all() -> None:
        for _ in range(CLIPS_IN_A_RUN // len(inputs)):
            runner(inputs)

    run_all()
    return lambda: statistics.median(seconds(run_all) for _ in range(REPEATS))


def compare_inference(recipe: Recipe, length: float, scratch: Path) -> None:
    """On one thread, since a run gives each core clips of its own."""
    contenders = {"sonoflow": ours(recipe.name, f"{recipe.first_node}..", CLIPS_IN_A_RUN, 1, f"audio.clip={length}")}
    for batch in (1, 8):
        shape = (batch, 1, *recipe.run_on[length])
        path = networks.export_onnx(NETWORKS[recipe.name](CLASSES).eval(), scratch / "network.onnx", shape)
        contenders[f"ONNX Runtime by {batch}"] = in_batches(networks.onnx_runtime(path, 1), shape)
        contenders[f"OpenVINO by {batch}"] = in_batches(networks.open_vino(path, shape, 1), shape)
    report(f"{recipe.name}'s network on {CLIPS_IN_A_RUN} clips of {length} s", race(contenders, ROUNDS), 1.5)


def compare_with_general_nodes() -> None:
    general = Path(__file__).with_name("general-cnn.toml")
    for task, part in [("a training step", "train"), ("inference", "conv1..")]:
        contenders = {"fused": ours("compact-cnn", part, 32, THREADS), "general": ours(general, part, 32, THREADS)}
        report(f"compact-cnn against the same in general nodes, {task}, 32 clips", race(contenders))


def run(scratch: Path) -> None:
    print(f"PyTorch {torch.__version__}, ONNX Runtime and OpenVINO")
    torch.set_flush_denormal(True)
    for recipe in filter(lambda recipe: is_chosen(recipe.name), RECIPES):
        for threads in (1, THREADS):  # one thread stands for a fold on each core
            compare_training(recipe, threads)
        for length in recipe.run_on:
            compare_inference(recipe, length, scratch)
    if is_chosen("compact-cnn"):
        compare_with_general_nodes()
