"""Cross-validating mel-dcnn and wavelet-dcnn from audio files, against the same epochs in PyTorch.

sonoflow is a whole process with a cold cache. PyTorch's clock starts after its imports. It computes
each file's spectra once, keeps them in memory, and trains a fold on each core, which suits it better
than two threads on one fold. It neither calibrates batch norm nor draws learning curves.
"""

import functools
import math
import mmap
import multiprocessing
import shutil
from pathlib import Path

import soundfile
import torch
from torch import Tensor, nn

from dcnn_peer import System
from harness import THREADS, program, race, report, seconds, sonoflow

FOLDS, CLASSES, BATCH, EPOCHS = 4, 5, 32, 20
shared: dict[str, Tensor] = {}  # forked workers use these without copying them


def shared_tensor(*shape: int) -> Tensor:
    tensor: Tensor = torch.frombuffer(mmap.mmap(-1, 4 * math.prod(shape)), dtype=torch.float32).view(shape)
    return tensor


def train_stage(system: System, inputs: Tensor, rows: Tensor, joint: bool, epochs: int, rate: float) -> None:
    optimizer = torch.optim.Adam((system if joint else system.back).parameters(), rate, fused=True)
    batches = math.ceil(len(rows) / BATCH)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs * batches)
    for _ in range(epochs):
        for batch in rows[torch.randperm(len(rows))].tensor_split(batches):
            # Filtering clip by clip saves gathering the large spectra into a batch.
            features = torch.cat([system.features(inputs[i : i + 1]) for i in batch]) if joint else inputs[batch]
            scores = system(features)
            optimizer.zero_grad()
            labels = shared["labels"][batch].repeat_interleave(scores.shape[1])
            nn.functional.cross_entropy(scores.flatten(0, 1), labels).backward()
            optimizer.step()
            schedule.step()
            for weights in system.filters.weights if joint else []:
                weights.data.clamp_(min=0)


def correct_in_fold(graph: str, fold: int) -> int:
    system, spectra = System(graph, CLASSES), shared["spectra"]
    rows = torch.arange(len(spectra))
    training, held_out = rows[rows % FOLDS != fold], rows[rows % FOLDS == fold]
    if system.is_mel:
        for weights in system.filters.weights:
            weights.data.normal_(1, 0.1)
        train_stage(system, spectra, training, True, EPOCHS, 3e-3)
    else:
        train_stage(system, shared["features"], training, False, EPOCHS, 3e-3)
        train_stage(system, spectra, training, True, EPOCHS // 4, 1.5e-3)
    with torch.inference_mode():
        scores = system.eval()(system.features(spectra[held_out])).log_softmax(2).mean(1)
    return int((scores.argmax(1) == shared["labels"][held_out]).sum())


def prepare_share(graph: str, files: list[Path], share: int) -> None:
    system = System(graph, CLASSES).requires_grad_(False)
    for row in range(share, len(files), THREADS):
        shared["spectra"][row] = system.spectra(torch.from_numpy(soundfile.read(files[row], dtype="float32")[0]).T)
        if not system.is_mel:
            shared["features"][row] = system.features(shared["spectra"][row : row + 1])[0]


def pytorch_crossval(graph: str, files: list[Path]) -> None:
    samples = soundfile.info(files[0]).frames
    frames, bins = (samples // 882, 1025) if graph == "mel-dcnn" else (math.ceil(samples / 8192), 16385)
    shared["spectra"] = shared_tensor(len(files), 2, frames, bins)
    shared["features"] = shared_tensor(len(files), frames, 2 * 92)
    shared["labels"] = torch.arange(len(files)) * CLASSES // len(files)
    with multiprocessing.get_context("fork").Pool(THREADS) as pool:
        pool.map(functools.partial(prepare_share, graph, files), range(THREADS), 1)
        correct = sum(pool.map(functools.partial(correct_in_fold, graph), range(FOLDS), 1))
    if correct < 0.7 * len(files):
        raise ValueError(f"the peer did not learn: {correct} of {len(files)}")


def run(scratch: Path) -> None:
    print(f"PyTorch {torch.__version__}")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for graph, count, length in [("mel-dcnn", 16, 3), ("wavelet-dcnn", 16, 10)]:
        data, out = scratch / graph, scratch / "out"
        program("make_scenes", data, count, length, 44100, 2)
        files = sorted(data.rglob("*.wav"))
        options = ("--folds", FOLDS, f"--set=train.epochs={EPOCHS}", "-o", out, "--cache", out / "cache")

        def ours(arguments: tuple[object, ...] = (graph, data, *options), out: Path = out) -> float:
            shutil.rmtree(out, ignore_errors=True)
            return seconds(lambda: sonoflow("crossval", *arguments))

        theirs = functools.partial(seconds, functools.partial(pytorch_crossval, graph, files))
        task = f"crossval {graph}, {len(files)} stereo files of {length} s, {FOLDS} folds, {EPOCHS} epochs"
        report(task, race({"sonoflow": ours, "PyTorch": theirs}, 3), 2.5)
