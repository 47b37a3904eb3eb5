"""The pretrained networks in PyTorch, and the same ones in ONNX Runtime and OpenVINO."""

import contextlib
import copy
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnxruntime
import openvino
import safetensors.torch
import torch
import torch._inductor.config
import torchvision
from torch import Tensor, nn

from harness import THREADS, sonoflow

Floats = npt.NDArray[np.float32]
Runner = Callable[[Floats], object]

MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
TIMM_NAMES = {"pre_logits.fc1": "classifier.0", "pre_logits.fc2": "classifier.3", "head.fc": "classifier.6"}


def weights_of(name: str, scratch: Path) -> Path:
    """The real weights or, where they cannot be had, a seeded export from torchvision."""
    with contextlib.suppress(subprocess.CalledProcessError):
        if name != "alexnet":  # torchvision's is not on the hub
            return Path(sonoflow("weights", "download", name).strip())
    print(f"({name}: no real weights here, so seeded ones stand in)")
    torch.manual_seed(0)
    state = torchvision.models.get_model(name).state_dict()
    for key, tensor in state.items():
        if key.endswith(".bias"):
            tensor.normal_(0, 0.1)
    safetensors.torch.save_file(state, scratch / f"{name}.safetensors")
    return scratch / f"{name}.safetensors"


def torch_network(name: str, weights: Path) -> nn.Module:
    """Cut where sonoflow cuts it: before fc7's ReLU, or after a ResNet's mean."""
    network = torchvision.models.get_model(name).eval()
    shapes = {key: tensor.shape for key, tensor in network.state_dict().items()}
    state = {}
    for key, tensor in safetensors.torch.load_file(weights).items():
        stem, part = key.rsplit(".", 1)
        renamed = f"{TIMM_NAMES.get(stem, stem)}.{part}"
        state[renamed] = tensor.reshape(shapes[renamed])
    network.load_state_dict(state)
    if name.startswith("resnet"):
        network.fc = nn.Identity()
    else:
        network.classifier = network.classifier[: 5 if name == "alexnet" else 4]
    return network.requires_grad_(False)


def standardized(images: Tensor) -> Tensor:
    return (images - MEAN[:, None, None]) / DEVIATION[:, None, None]


def export_onnx(network: nn.Module, path: Path, shape: Sequence[int] = (1, 3, 224, 224)) -> Path:
    example = (torch.zeros(shape),)
    torch.onnx.export(network, example, path, input_names=["x"], dynamic_axes={"x": [0]}, dynamo=False)
    return path


def onnx_runtime(path: Path, threads: int = THREADS) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)
    return lambda images: session.run(None, {"x": images})[0]


def open_vino(path: Path, shape: Sequence[int], threads: int = THREADS, precision: str = "f32") -> Runner:
    core = openvino.Core()
    model = core.read_model(path)
    model.reshape(list(shape))
    compiled = core.compile_model(
        model, "CPU", {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": threads}
    )
    return lambda images: compiled(images)[0]


def pytorch(network: nn.Module, dtype: torch.dtype) -> Runner:
    """Traced and frozen, which folds batch norm, with channels last."""
    network = copy.deepcopy(network).to(dtype=dtype, memory_format=torch.channels_last)
    frozen = torch.jit.freeze(torch.jit.trace(network, torch.zeros(1, 3, 224, 224, dtype=dtype)))
    return lambda images: frozen(torch.from_numpy(images).to(dtype=dtype, memory_format=torch.channels_last))


def compiled(network: nn.Module, dtype: torch.dtype) -> Runner:
    torch._inductor.config.freezing = True
    fast = torch.compile(copy.deepcopy(network).to(dtype=dtype, memory_format=torch.channels_last), dynamic=False)

    def run(images: Floats) -> object:
        with torch.no_grad():
            return fast(torch.from_numpy(images).to(dtype=dtype, memory_format=torch.channels_last))

    return run
