"""The cnn node on one clip's 19 images, against ONNX Runtime, OpenVINO and PyTorch."""

import functools
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
import torch

import networks
from harness import HELD_TO_AVX2, THREADS, Contender, is_chosen, race, report, seconds, time_graph

IMAGES = 19
TARGETS = {"vgg16": 3.0, "alexnet": 1.0, "resnet18": 1.0, "resnet50": 1.0}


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

    # ONNX Runtime cannot be held to AVX2, which also has no bf16.
    for precision, dtype in [("f32", torch.float32), ("bf16", torch.bfloat16)][: 1 if HELD_TO_AVX2 else 2]:
        contenders: dict[str, Contender] = {
            "sonoflow": functools.partial(ours, precision),
            "OpenVINO": theirs(networks.open_vino(exported, images.shape, THREADS, precision)),
        }
        if not HELD_TO_AVX2:
            contenders["PyTorch, traced"] = theirs(networks.pytorch(network, dtype))
            contenders["PyTorch, compiled"] = theirs(networks.compiled(network, dtype))
        if not HELD_TO_AVX2 and precision == "f32":
            contenders["ONNX Runtime"] = theirs(networks.onnx_runtime(exported))
        report(f"{name} in {precision}, an image", race(contenders, 3), TARGETS[name] if precision == "f32" else 1)


def run(scratch: Path) -> None:
    print(f"ONNX Runtime {onnxruntime.__version__}, OpenVINO {openvino.__version__}, PyTorch {torch.__version__}")
    torch.set_num_threads(THREADS)
    for name in filter(is_chosen, TARGETS):
        compare(name, scratch)
