"""One forward call of each node against the same work in eager PyTorch, on a small input and on a large, odd one.

Random nodes run as in training. cwt, cnn, onnx, functionals, the reader and the writers are in other files.
"""

import functools
import json
import statistics
from collections.abc import Callable
from pathlib import Path

import librosa
import matplotlib
import torch
from torch import Tensor, nn
from torch.nn import functional

from compact_cnn import masks
from dcnn_peer import Temporal
from harness import THREADS, is_chosen, race, report, seconds, time_and_shapes

# Clips, classes, then the reader's seconds, rate and channels.
SIZES = {"small": (1, 3, 0.3, 8000, 2), "large": (7, 500, 29.9, 22050, 6)}
PRIME = 997
PALETTE = torch.tensor(matplotlib.colormaps["viridis"].colors)

Peer = Callable[..., object]


def stft(size: int) -> Peer:
    window = torch.hann_window(PRIME)

    def power(x: Tensor) -> Tensor:
        bins = torch.fft.rfft(functional.pad(x, (PRIME // 2, PRIME // 2)).unfold(-1, PRIME, 256) * window, size)
        return torch.addcmul(bins.real.square(), bins.imag, bins.imag)

    return power


def deltas(x: Tensor) -> Tensor:
    maps = [x]
    for _ in range(2):
        padded = functional.pad(maps[-1].flatten(0, 1), (2, 2), "replicate").view(*x.shape[:-1], -1)
        maps.append(torch.add(padded[..., 3:-1] - padded[..., 1:-3], padded[..., 4:] - padded[..., :-4], alpha=2) / 10)
    return torch.cat(maps, 1)


def image(maps: Tensor, size: int = 223) -> Tensor:
    maps = maps.flatten(0, -3)
    low, high = maps.amin((1, 2), keepdim=True), maps.amax((1, 2), keepdim=True)
    colours = functional.embedding(((maps - low) * (255.99 / (high - low))).long(), PALETTE).permute(0, 3, 1, 2)
    resized: Tensor = functional.interpolate(
        colours, (size, size), mode="bilinear", antialias=max(maps.shape[1:]) > size
    )
    return resized


def by_frame(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2).flatten(0, 1)


def conv_block(x: Tensor) -> Peer:
    inputs = x.shape[1]
    block = nn.Sequential(
        nn.Conv2d(inputs, 2 * inputs, (1, 3), bias=False), nn.BatchNorm2d(2 * inputs), nn.MaxPool2d((1, 2)), nn.ReLU()
    )
    frames = by_frame(x)[:, :, None].contiguous(memory_format=torch.channels_last)
    return lambda _: block(frames)


def conv_block_2d(_: Tensor) -> Peer:
    block = nn.Sequential(nn.Conv2d(16, 32, 3, 1, 1, bias=False), nn.BatchNorm2d(32), nn.MaxPool2d(2), nn.ReLU())
    block.to(memory_format=torch.channels_last)
    return lambda x: block(x.permute(0, 3, 1, 2))


def highway(_: Tensor) -> Peer:
    layer = nn.Linear(128, 256)

    def apply(x: Tensor) -> Tensor:
        gate, transform = layer(x).chunk(2, -1)
        return torch.lerp(x, transform, gate.sigmoid())

    return apply


def dct_temporal(x: Tensor) -> Peer:
    chunk = min(18, x.shape[1])
    module, chunks = Temporal(chunk), x[:, : x.shape[1] // chunk * chunk].contiguous()
    return lambda _: module(chunks)


def attention(_: Tensor) -> Peer:
    module = nn.MultiheadAttention(128, 2, batch_first=True).eval()

    def apply(x: Tensor) -> Tensor:
        projected = functional.linear(x, module.in_proj_weight, module.in_proj_bias)
        heads = projected.unflatten(-1, (3, 2, 64)).permute(2, 0, 3, 1, 4)
        result: Tensor = module.out_proj(functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2))
        return result

    return apply


def kl_divergence(student: Tensor, teacher: Tensor) -> Tensor:
    return functional.kl_div(student.log_softmax(-1), teacher.log_softmax(-1), reduction="sum", log_target=True)


def fuse(*inputs: Tensor) -> Tensor:
    first, second = (each.topk(2).values.diff() for each in inputs)
    return torch.where(first <= second, *inputs)


def with_labels(loss: Callable[[Tensor, Tensor], Tensor], several: bool) -> Callable[[Tensor], Peer]:
    def make(x: Tensor) -> Peer:
        labels = torch.zeros_like(x).flatten(0, 1) if several else torch.zeros(x.shape[0] * x.shape[1]).long()
        return lambda x: loss(x.flatten(0, 1), labels)

    return make


def plain(peer: Peer) -> Callable[[Tensor], Peer]:
    return lambda _: peer


def product(matrix: Callable[[int], Tensor], axis: int) -> Callable[[Tensor], Peer]:
    def make(x: Tensor) -> Peer:
        weights = matrix(x.shape[axis])
        return lambda x: weights @ x.movedim(axis, -2)

    return make


def mel(bins: int) -> Tensor:
    return torch.from_numpy(librosa.filters.mel(sr=22050, n_fft=2 * bins - 2, n_mels=61))


WINDOW = f'unit = "samples", window = {PRIME}, hop = 256'

# A node's name, which is its type up to any hyphen: its inputs, its settings, and what makes its peer from an input.
NODES: dict[str, tuple[str, str, Callable[[Tensor], Peer]]] = {
    "segment": ("audio", "", plain(lambda x: x.unfold(-1, min(22050, x.shape[-1]), 11025).contiguous())),
    "stft": ("audio", WINDOW, plain(stft(1024))),
    "stft-prime": ("audio", f"{WINDOW}, fft = {PRIME}", plain(stft(PRIME))),
    "filterbank": ("stft", "bands = 61", product(mel, -1)),
    "decibels": ("filterbank", "", plain(lambda x: x.clamp(min=1e-10).log10_().mul_(10))),
    "log": ("filterbank", "", plain(lambda x: x.clamp(min=1e-10).log_())),
    "mfcc": ("log", "", product(lambda bands: torch.rand(14, bands), -2)),
    "deltas": ("log", "", plain(deltas)),
    "image": ("log", "size = 223", plain(image)),
    "transpose": ("log", "", plain(lambda x: x.mT.contiguous())),
    "identity": ("log", "", plain(torch.clone)),
    "normalize": ("log", "", plain(lambda x: torch.addcmul(x[:1, :, :, :1], x, x[:1, :, :, :1]))),
    "random_crop": ("log", "", plain(lambda x: torch.stack([each[..., :276] for each in x]))),
    "random_gain": ("decibels", "", plain(lambda x: x + torch.rand(len(x), 1, 1, 1))),
    "spec_augment": (
        "log",
        "",
        plain(lambda x: x * (masks(len(x), 61)[:, None, :, None] & masks(len(x), x.shape[3])[:, None, None])),
    ),
    "mixup": ("log", "", plain(lambda x: torch.lerp(x, x.roll(1, 0), torch.rand(len(x), 1, 1, 1)))),
    "conv_block": ("log", "", conv_block),
    "conv_block_2d-first": (
        "log",
        "channels = 16, stride = 2, pool = 1",
        lambda x: nn.Sequential(nn.Conv2d(x.shape[1], 16, 3, 2, 1, bias=False), nn.BatchNorm2d(16), nn.ReLU()).to(
            memory_format=torch.channels_last
        ),
    ),
    "conv_block_2d": ("conv_block_2d-first", "", conv_block_2d),
    "global_pool": ("conv_block_2d", "", plain(lambda x: (frames := x.mean(2)).mean(1) + frames.amax(1))),
    "flatten": ("log", "", plain(lambda x: by_frame(x).contiguous())),
    "dense": ("flatten", "", lambda x: nn.Linear(x.shape[-1], 128)),
    "stack_frames": ("dense", "", plain(lambda x: functional.pad(x, (0, 0, 2, 2)).unfold(1, 5, 1).mT.contiguous())),
    "concat": ("dense flatten", "", plain(lambda *inputs: torch.cat(inputs, -1))),
    "relu": ("dense", "", plain(torch.relu)),
    "dropout": ("dense", "", plain(functional.dropout)),
    "batch_norm": ("dense", "", lambda _: nn.Sequential(nn.Flatten(0, 1), nn.BatchNorm1d(128))),
    "highway": ("dense", "", highway),
    "gru": ("dense", 'direction = "both"', lambda _: nn.GRU(128, 128, batch_first=True, bidirectional=True)),
    "dct_temporal": ("dense", "", dct_temporal),
    "temporal_transformer": ("dense", "", plain(lambda x: torch.fft.rfft(x, dim=1).abs().sum(1))),
    "mean_pool": ("dense", "", plain(lambda x: x.mean(1))),
    "dense-classes": ("dense", 'units = "classes"', lambda x: nn.Linear(128, 3 if len(x) == 1 else 500)),
    "softmax": ("dense-classes", "", plain(lambda x: x.softmax(-1))),
    "sigmoid": ("dense-classes", "", plain(torch.sigmoid)),
    "cross_entropy": ("dense-classes", "", with_labels(functional.cross_entropy, False)),
    "binary_cross_entropy": ("dense-classes", "", with_labels(functional.binary_cross_entropy_with_logits, True)),
    "aggregate": ("softmax", "", plain(lambda x: x.log().mean(1).softmax(-1))),
    "dense-second": ("dense", 'units = "classes"', plain(torch.clone)),
    "softmax-second": ("dense-second", "", plain(torch.clone)),
    "fuse": ("softmax softmax-second", "", plain(fuse)),
    "kl_divergence": ("dense-classes dense-second", "", plain(kl_divergence)),
    "map": ("dense", 'function = "gelu"', plain(functional.gelu)),
    "map-power": ("filterbank", 'function = "power", exponent = 0.3', plain(lambda x: x.pow(0.3))),
    "add": ("dense map", 'activation = "relu"', plain(lambda x, y: (x + y).relu_())),
    "squared_error": ("dense map", "", plain(functional.mse_loss)),
    "reduce": ("conv_block_2d", 'over = "time frequency"', plain(lambda x: x.mean((1, 2)))),
    "reduce-max": ("log", 'by = "max"', plain(lambda x: x.amax(-1))),
    "reduce-deviation": ("dense", 'by = "deviation"', plain(lambda x: x.std(1, correction=0))),
    "dense-row": ("reduce", 'activation = "sigmoid"', lambda _: nn.Sequential(nn.Linear(32, 128), nn.Sigmoid())),
    "multiply": ("conv_block_2d reduce", "", plain(lambda x, gains: x * gains[:, None, None])),
    "pool": (
        "conv_block_2d",
        'over = "time frequency"',
        plain(lambda x: functional.max_pool2d(x.permute(0, 3, 1, 2), 2, ceil_mode=True)),
    ),
    "pool-last": ("log", 'by = "mean"', plain(lambda x: functional.avg_pool2d(x, (1, 2), ceil_mode=True))),
    "softmax-time": ("dense", 'over = "time"', plain(lambda x: x.softmax(1))),
    "slice": ("log", "start = 2", plain(lambda x: x[..., 2:].contiguous())),
    "transpose-order": ("log", 'order = "time frequency channel"', plain(lambda x: x.permute(0, 3, 2, 1).contiguous())),
    "layer_norm": ("dense", "", lambda _: nn.LayerNorm(128)),
    "attention": ("dense", "heads = 2", attention),
}


def graph_of(name: str) -> dict[str, str]:
    """The lines of a node and of all before it."""
    if name == "audio":
        return {name: 'audio = { type = "read_audio" }'}
    inputs, settings, _ = NODES[name]
    keys = [f'type = "{name.split("-")[0]}"', f"input = {json.dumps(inputs.split())}", settings]
    lines = {key: line for each in inputs.split() for key, line in graph_of(each).items()}
    return {**lines, name: f"{name} = {{ {', '.join(filter(None, keys))} }}"}


def compare(name: str, size: str, graph: Path) -> None:
    clips, classes, length, rate, channels = SIZES[size]
    graph.write_text("\n".join(["[nodes]", *graph_of(name).values()]))
    settings = (f"audio.clip={length}", f"audio.rate={rate}", f"audio.channels={channels}")
    repeats = 101 if size == "small" else 5
    ours = functools.partial(time_and_shapes, graph, name, clips, classes, repeats, *settings)
    inputs = [torch.rand(shape) for shape in ours()[1]]
    peer = functools.partial(NODES[name][2](inputs[0]), *inputs)
    contenders = {
        "sonoflow": lambda: ours()[0],
        "PyTorch": lambda: statistics.median(seconds(peer) for _ in range(repeats)),
    }
    report(f"{name}, {size}: {' x '.join(map(str, inputs[0].shape))}", race(contenders, 3), 1)


@torch.no_grad()
def run(scratch: Path) -> None:
    print(f"PyTorch {torch.__version__}")
    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)
    for size in SIZES:
        for name in NODES:
            if is_chosen(name) and not name.endswith("-second"):
                compare(name, size, scratch / "graph.toml")
