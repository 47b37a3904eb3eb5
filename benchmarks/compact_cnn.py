"""Cross-validating compact-cnn from audio files, against the same network, augmentation and epochs in PyTorch.

sonoflow is a whole process with a cold cache. PyTorch's clock starts after its imports. It gets
channels-last tensors and either a fold on each core or both cores on each fold.
"""

import functools
import math
import multiprocessing
import shutil
from pathlib import Path

import librosa
import soundfile
import torch
from torch import Tensor, nn

from harness import THREADS, program, race, report, seconds, sonoflow

FOLDS, CLASSES, BATCH, EPOCHS, CROP = 4, 5, 32, 6, 160
FILES_PER_CLASS = 68  # so that a fold's batches are full


def network() -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs, pool in [(1, 16, False), (16, 32, True), (32, 64, True), (64, 64, True), (64, 128, False)]:
        layers += [nn.Conv2d(inputs, outputs, 3, 2 if inputs == 1 else 1, 1, bias=False), nn.BatchNorm2d(outputs)]
        layers += [nn.MaxPool2d(2, ceil_mode=True)] * pool + [nn.ReLU(inplace=True)]  # the cheaper order
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def scores_of(body: nn.Module, head: nn.Module, maps: Tensor) -> Tensor:
    frames = body(maps[:, None].contiguous(memory_format=torch.channels_last)).mean(2)
    scores: Tensor = head(frames.mean(2) + frames.amax(2))
    return scores


def masks(count: int, size: int) -> Tensor:
    widths = torch.randint(size // 8 + 1, (count, 2, 1))
    starts, positions = (torch.rand(count, 2, 1) * (size - widths)).long(), torch.arange(size)
    return ((positions < starts) | (positions >= starts + widths)).all(1)


def augmented(maps: Tensor, targets: Tensor, gain: Tensor) -> tuple[Tensor, Tensor]:
    count, bands, frames = maps.shape
    maps = torch.stack(
        [each.roll(int(shift), 1)[:, :CROP] for each, shift in zip(maps, torch.randint(frames, (count,)), strict=True)]
    )
    maps = (
        (maps + gain * torch.empty(count, 1, 1).uniform_(-10, 10))
        * masks(count, bands)[:, :, None]
        * masks(count, CROP)[:, None]
    )
    shares = torch.distributions.Beta(0.4, 0.4).sample((count, 1))
    return torch.lerp(maps, maps.roll(1, 0), shares[:, None]), torch.lerp(targets, targets.roll(1, 0), shares)


def correct_in_fold(maps: Tensor, fold: int) -> int:
    rows = torch.arange(len(maps))
    labels, training, held_out = rows // FILES_PER_CLASS, rows[rows % FOLDS != fold], rows[rows % FOLDS == fold]
    deviation, mean = torch.std_mean(maps[training], (0, 2), keepdim=True)
    maps, targets = (maps - mean) / deviation, nn.functional.one_hot(labels).float()
    body, head = network(), nn.Sequential(nn.Dropout(0.2), nn.Linear(128, CLASSES))
    optimizer = torch.optim.AdamW([*body.parameters(), *head.parameters()], fused=True)
    batches = math.ceil(len(training) / BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 3e-3, EPOCHS * batches, pct_start=0.1, cycle_momentum=False
    )
    for _ in range(EPOCHS):
        for batch in training[torch.randperm(len(training))].tensor_split(batches):
            inputs, shares = augmented(maps[batch], targets[batch], 1 / deviation)
            optimizer.zero_grad()
            nn.functional.cross_entropy(scores_of(body, head, inputs), shares).backward()
            optimizer.step()
            schedule.step()
    with torch.inference_mode():
        predicted = torch.cat([scores_of(body.eval(), head.eval(), maps[part]).argmax(1) for part in held_out.split(8)])
    return int((predicted == labels[held_out]).sum())


@functools.cache
def mel_filters() -> Tensor:
    return torch.from_numpy(librosa.filters.mel(sr=44100, n_fft=2048, n_mels=64))


def log_mel(files: list[Path]) -> Tensor:
    window, maps = torch.hann_window(1764), []
    for file in files:
        bins = torch.stft(
            torch.from_numpy(soundfile.read(file, dtype="float32")[0]), 2048, 882, 1764, window, return_complex=True
        )
        maps.append(10 * (mel_filters() @ (bins.real.square() + bins.imag.square())).clamp(min=1e-10).log10())
    return torch.stack(maps)


def on_both_cores(files: list[Path]) -> int:
    torch.set_num_threads(THREADS)
    return sum(map(functools.partial(correct_in_fold, log_mel(files)), range(FOLDS)))


def pytorch_crossval(files: list[Path], side_by_side: bool) -> None:
    with multiprocessing.get_context("fork").Pool(THREADS) as pool:
        if side_by_side:
            maps = torch.cat(pool.map(log_mel, [files[: len(files) // 2], files[len(files) // 2 :]]))
            correct = sum(pool.map(functools.partial(correct_in_fold, maps), range(FOLDS), 1))
        else:
            correct = pool.apply(on_both_cores, (files,))
    if correct < 0.9 * len(files):
        raise ValueError(f"the peer did not learn: {correct} of {len(files)}")


def run(scratch: Path) -> None:
    print(f"PyTorch {torch.__version__}")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    mel_filters()
    data, out = scratch / "data", scratch / "out"
    program("make_scenes", data, FILES_PER_CLASS, 5, 44100, 1)
    files = sorted(data.rglob("*.wav"))

    def ours() -> float:
        shutil.rmtree(out, ignore_errors=True)
        options = ("--folds", FOLDS, f"--set=train.epochs={EPOCHS}", "-o", out, "--cache", out / "cache")
        return seconds(lambda: sonoflow("crossval", "compact-cnn", data, *options))

    contenders = {
        "sonoflow": ours,
        "PyTorch, a fold on each core": lambda: seconds(lambda: pytorch_crossval(files, True)),
        "PyTorch, two threads": lambda: seconds(lambda: pytorch_crossval(files, False)),
    }
    report(
        f"crossval compact-cnn, {len(files)} files of 5 s, {FOLDS} folds, {EPOCHS} epochs", race({**contenders}, 3), 2
    )
