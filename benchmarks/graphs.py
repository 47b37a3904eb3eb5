"""Bundled graphs from a folder of WAV files to labels or arrays, against the pipelines of graph_peers.py.

sonoflow is a whole process. A peer gets one warm worker process for each core, and the better of two batch sizes.
"""

import functools
import multiprocessing
import multiprocessing.pool
import shutil
from pathlib import Path

import numpy as np
import soundfile
import torch

from graph_peers import PEERS, Peer
from harness import THREADS, is_chosen, program, race, report, seconds, sonoflow

Shape = tuple[float, int, int]  # seconds, rate, channels
LONG: Shape = (10, 44100, 2)
BRIEF: Shape = (0.3, 8000, 1)
WORD: Shape = (1, 16000, 1)
SPEECH: Shape = (10, 16000, 1)

# Files in each of five classes. The peers of the papers' classifiers take only the long ones.
COUNTS = {
    "compact-cnn": {LONG: 80, BRIEF: 1000},
    "residual-cnn": {LONG: 80, WORD: 600},
    "keyword-spotter": {WORD: 600},
    "waveform-cnn": {SPEECH: 160, WORD: 600},
    "mel-dcnn": {LONG: 80},
    "wavelet-dcnn": {LONG: 80},
    "dcase2017-baseline": {LONG: 80, BRIEF: 1000},
    "functionals-gru": {LONG: 16},
    "imagenet-transfer": {LONG: 4, BRIEF: 32},
    "spectrogram": {LONG: 32, BRIEF: 1000},
    "scalogram": {LONG: 16, BRIEF: 200},
}


@functools.cache
def peer_of(graph: str, who: str, rate: int, length: int, scratch: Path) -> Peer:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    return PEERS[graph][who](rate, length, scratch)


@torch.no_grad()
def process(graph: str, who: str, out: Path, files: list[Path]) -> None:
    samples, rates = zip(*(soundfile.read(file, dtype="float32", always_2d=True) for file in files), strict=True)
    batch = torch.from_numpy(np.stack([each.T for each in samples]))
    results = peer_of(graph, who, rates[0], batch.shape[-1], out.parent)(batch)
    if graph in ("spectrogram", "scalogram") and isinstance(results, torch.Tensor):
        for file, result in zip(files, results, strict=True):
            np.save(out / f"{file.parent.name}-{file.stem}.npy", result.numpy())


def compare(graph: str, shape: Shape, scratch: Path, pool: multiprocessing.pool.Pool) -> None:
    count, out, model = COUNTS[graph][shape], scratch / "out", scratch / graph
    audio, few = scratch / f"{count} of {shape}", scratch / f"few of {shape}"
    for folder, size in [(audio, count), (few, 2)]:
        if not folder.exists():
            program("make_scenes", folder, size, *shape)
    files, learns = sorted(audio.rglob("*.wav")), graph not in ("spectrogram", "scalogram")
    if learns:
        sonoflow("train", graph, few, "-o", model, "--set=train.epochs=1", "--set=train.validation=0", "--cache-size=0")

    def timed(who: str, batch: int = 0) -> float:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        if who == "sonoflow":
            return seconds(lambda: sonoflow("run", model if learns else graph, audio, "-o", out / "results"))
        batches = [files[i : i + batch] for i in range(0, len(files), batch)]
        return seconds(lambda: pool.map(functools.partial(process, graph, who, out), batches))

    trials = [(who, batch) for who in PEERS[graph] for batch in ((1, 5) if shape in (LONG, SPEECH) else (5, 20))]
    for who, batch in trials:  # warms both workers
        out.mkdir(exist_ok=True)
        pool.map(functools.partial(process, graph, who, out), [files[:batch]] * 4, 1)
    who, batch = min(trials, key=lambda trial: timed(*trial))
    times = race({"sonoflow": lambda: timed("sonoflow"), f"{who}, {batch} a batch": lambda: timed(who, batch)}, 3)
    report(f"{graph}, {len(files)} files of {shape[0]} s, {shape[1]} Hz, {shape[2]} channel(s)", times, 2)
    if learns and shape == LONG:
        speed = len(files) * shape[0] / THREADS / times["sonoflow"]
        print(f"        {speed:,.0f} hours of audio for each core-hour, at the model's own sample rate")
        print(f"        the model has {model.stat().st_size / 1e6:.2f} MB")


def run(scratch: Path) -> None:
    print(f"PyTorch {torch.__version__} and others")
    with multiprocessing.get_context("spawn").Pool(THREADS) as pool:
        for graph in filter(is_chosen, COUNTS):
            for shape in COUNTS[graph]:
                compare(graph, shape, scratch, pool)
