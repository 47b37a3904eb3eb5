"""Every bundled network against PyTorch, on real scalogram images and on white noise."""

import numpy as np
import onnx
import pytest
import soundfile
import torch
from torch import nn

import networks

# The spectra of white noise, in frames that do not overlap, make a picture of independent pixels.
NOISE_GRAPH = """include = "deep-spectrum"
[nodes]
cwt = { type = "stft", unit = "samples", window = 446, fft = 446, hop = 446, framing = "whole" }
segments = { length = 2.266, hop = 2.266 }
image = { scale = "decibels", range = 20, colours = "grey" }
"""


@pytest.fixture(scope="module")
def sources(data, tmp_path_factory):
    """A graph and its audio, for each kind of image."""
    folder = tmp_path_factory.mktemp("sources")
    (folder / "noise.toml").write_text(NOISE_GRAPH)
    soundfile.write(folder / "noise.wav", np.random.default_rng(0).uniform(-1, 1, 5 * 44100), 44100)
    return {"noise": (folder / "noise.toml", folder / "noise.wav"), "real": ("deep-spectrum", data / "scenes/park.wav")}


def check(sonoflow, sources, tmp_path, name, weights, reference):
    for kind, (graph, audio) in sources.items():
        settings = ("--set", f"network={name}", "--set", f"cnn.weights={weights}", "--overwrite")
        own_size = ["--set", f"network={name}"] if name == "alexnet-caffe" else []  # its images are larger
        sonoflow("run", graph, audio, "--tap", "image", "-o", tmp_path / "image.npy", "--overwrite", *own_size)
        sonoflow("run", graph, audio, "--tap", "cnn", "-o", tmp_path / "cnn.npy", *settings)
        expected = reference(torch.from_numpy(np.load(tmp_path / "image.npy"))).numpy()
        errors = np.linalg.norm(np.load(tmp_path / "cnn.npy") - expected, axis=1) / np.linalg.norm(expected, axis=1)
        print(f"\n{name}, {kind} images: relative L2 error at most {errors.max():.1e}", end="")
        assert errors.max() < 1e-4
        sonoflow("run", graph, audio, "-o", tmp_path / "bf16.npy", *settings, "--set", "cnn.precision=bf16")
        cosine = torch.cosine_similarity(torch.from_numpy(np.load(tmp_path / "bf16.npy")), torch.from_numpy(expected))
        print(f"; in bf16, a cosine of at least {cosine.min():.5f}", end="")
        assert cosine.min() >= 0.999


@pytest.mark.parametrize("name", ["vgg16", "vgg19", "alexnet", "resnet18", "resnet50"])
def test_features_equal_torchvisions(sonoflow, sources, tmp_path, name):
    weights = networks.weights_of(name, tmp_path)
    network = networks.torch_network(name, weights)
    check(sonoflow, sources, tmp_path, name, weights, lambda images: network(networks.standardized(images)))


def test_caffes_alexnet_loads_from_onnx(sonoflow, sources, tmp_path):
    torch.manual_seed(0)
    relu, norm, pool = nn.ReLU(), nn.LocalResponseNorm(5), nn.MaxPool2d(3, 2, ceil_mode=True)
    layers = dict(
        conv1=[nn.Conv2d(3, 96, 11, 4), relu, norm, pool],
        conv2=[nn.Conv2d(96, 256, 5, padding=2, groups=2), relu, norm, pool],
        conv3=[nn.Conv2d(256, 384, 3, padding=1), relu],
        conv4=[nn.Conv2d(384, 384, 3, padding=1, groups=2), relu],
        conv5=[nn.Conv2d(384, 256, 3, padding=1, groups=2), relu, pool, nn.Flatten()],
        fc6=[nn.Linear(9216, 4096), relu],
        fc7=[nn.Linear(4096, 4096)],
    )
    network = nn.Sequential(*(module for modules in layers.values() for module in modules)).requires_grad_(False)
    initialisers = [
        onnx.numpy_helper.from_array(tensor.numpy(), f"{name}_{part[0]}_0")
        for name, modules in layers.items()
        for part, tensor in modules[0].state_dict().items()
    ]
    weights = tmp_path / "alexnet.onnx"
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "alexnet", [], [], initialisers)), weights)
    mean = torch.tensor([123.68, 116.779, 103.939])[:, None, None]
    check(sonoflow, sources, tmp_path, "alexnet-caffe", weights, lambda images: network((255 * images - mean).flip(1)))
