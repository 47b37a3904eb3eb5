"""The cnn node on one clip's 19 images, against ONNX Runtime, OpenVINO and PyTorch."""

import functools
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
import torch

import networks
from harness import THREADS, Contender, race, report, seconds, time_graph

IMAGES = 19
TARGETS = {"vgg16": 2.5, "alexnet": 1.0, "resnet18": 1.0, "resnet50": 1.0}


def compare(name: str, scratch: Path) -> None:
    weights = networks.weights_of(name, scratch)
    network = networks.torch_network(name, weights)
    exported = networks.export_onnx(network, scratch / "network.onnx")
    images = np.random.default_rng(0).standard_normal((IMAGES, 3, 224, 224), np.float32)

    def ours(precision: str) -> float:
        settings = (f"network={name}", f"cnn.weights={weights}", f"cnn.precision={precision}")
        return time_graph("deep-spectrum", "cnn", 1, 3, *settings) / IMAGES

    def theirs(runner: networks.Runner) -> Contender:
        runner(images)
        return lambda: seconds(lambda: runner(images)) / IMAGES

    contenders: dict[str, Contender] = {
        "sonoflow": functools.partial(ours, "f32"),
        "ONNX Runtime": theirs(networks.onnx_runtime(exported)),
        "OpenVINO": theirs(networks.open_vino(exported, IMAGES)),
        "PyTorch": theirs(networks.pytorch(network, torch.float32)),
        "PyTorch bf16": theirs(networks.pytorch(network, torch.bfloat16)),
        "sonoflow bf16": functools.partial(ours, "bf16"),
    }
    times = race(contenders, 3)
    report(f"{name} in f32, an image", {who: time for who, time in times.items() if "bf16" not in who}, TARGETS[name])
    if name == "vgg16":
        report("vgg16 in f32 against bf16", {who: times[who] for who in ("sonoflow", "PyTorch bf16")}, 1.5)
    report(f"{name} in bf16, an image", {who: times[who] for who in ("sonoflow bf16", "PyTorch bf16")})


def run(scratch: Path) -> None:
    print(f"ONNX Runtime {onnxruntime.__version__}, OpenVINO {openvino.__version__}, PyTorch {torch.__version__}")
    torch.set_num_threads(THREADS)
    for name in TARGETS:
        compare(name, scratch)
