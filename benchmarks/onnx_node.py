"""The onnx node over a folder, against ONNX Runtime in Python, in two warm workers with their sessions open.

One network reads the samples themselves, so nearly all time is the runtime's; the other reads log-mel bands.
"""

import functools
import multiprocessing
import shutil
import statistics
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import threadpoolctl
import torch
from torch import nn

from harness import THREADS, program, race, report, seconds, sonoflow
from log_mel import log_mel_of

GRAPHS = {
    "samples": """[nodes]
audio = { type = "read_audio", clip = 5 }
net = { type = "onnx", input = "audio", model = "samples.onnx" }""",
    "log-mel": """include = "log-mel"
[nodes]
audio.clip = 5
net = { type = "onnx", input = "decibels", model = "log-mel.onnx" }""",
}


def export(kind: str, path: Path) -> None:
    torch.manual_seed(0)
    convolution, pool, shape = (
        (functools.partial(nn.Conv1d, kernel_size=9, stride=4), nn.AdaptiveAvgPool1d, (1, 1, 80000))
        if kind == "samples"
        else (functools.partial(nn.Conv2d, kernel_size=3, stride=2), nn.AdaptiveAvgPool2d, (1, 1, 128, 157))
    )
    blocks = [nn.Sequential(convolution(a, b), nn.ReLU()) for a, b in [(1, 32), (32, 64), (64, 128), (128, 128)]]
    network = nn.Sequential(*blocks, pool(1), nn.Flatten(), nn.Linear(128, 50)).eval()
    torch.onnx.export(
        network, (torch.zeros(shape),), path, input_names=["x"], dynamic_axes={"x": {0: "batch"}}, dynamo=False
    )


@functools.cache
def session_of(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def convert(source: Path, model: Path, out: Path) -> None:
    samples, rate = soundfile.read(source, dtype="float32")
    inputs = samples if model.stem == "samples" else log_mel_of(samples, rate)
    np.save(out / f"{source.parent.name}-{source.stem}.npy", session_of(model).run(None, {"x": inputs[None, None]})[0])


def compare(kind: str, scratch: Path, files: list[Path]) -> None:
    model, graph, ours, theirs = scratch / f"{kind}.onnx", scratch / "graph.toml", scratch / "ours", scratch / "theirs"
    export(kind, model)
    graph.write_text(GRAPHS[kind])

    def timed(out: Path, work: Callable[[], object]) -> float:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        return seconds(work)

    with multiprocessing.get_context("spawn").Pool(THREADS, threadpoolctl.threadpool_limits, (1,)) as pool:
        contenders = {
            "sonoflow": lambda: timed(ours, lambda: sonoflow("run", graph, scratch / "audio", "-o", ours)),
            "Python": lambda: timed(
                theirs, lambda: pool.map(functools.partial(convert, model=model, out=theirs), files)
            ),
        }
        contenders["Python"]()
        report(f"an ONNX network on {kind}, {len(files)} files of 5 s", race({**contenders}), 1)
    pairs = [
        (np.load(ours / f.parent.name / f"{f.stem}.npy"), np.load(theirs / f"{f.parent.name}-{f.stem}.npy"))
        for f in files
    ]
    errors = [float(np.abs(a - b).max() / np.abs(b).max()) for a, b in pairs]
    print(f"        relative difference: {statistics.median(errors):.1g} in the median file, {max(errors):.1g} at most")


def run(scratch: Path) -> None:
    print(f"ONNX Runtime {onnxruntime.__version__}")
    program("make_scenes", scratch / "audio", 100, 5, 16000, 1)
    for kind in GRAPHS:
        compare(kind, scratch, sorted((scratch / "audio").rglob("*.wav")))
