"""Each command on a usual job and on ten times that; a cold cache against a warm one; and the library."""

import functools
import shutil
import statistics
from collections.abc import Callable
from pathlib import Path

import numpy as np

from harness import is_chosen, make_audio, many_classes, measure, program, race, report, seconds, sonoflow
from log_mel import log_mel_of

Command = tuple[object, ...]
TRAINING = ("--set=train.epochs=2", "--set=train.min_batches=1", "--set=train.min_clips=1")


def chain(path: Path, length: int) -> Path:
    nodes = (f'n{i + 1} = {{ type = "relu", input = "n{i}" }}' for i in range(length))
    path.write_text("\n".join(["[nodes]", 'n0 = { type = "read_audio" }', *nodes]))
    return path


def commands_at(size: int, home: Path) -> dict[str, Command]:
    """In order, since later ones use what earlier ones wrote."""
    data, model, cache = home / "data", home / "model", ("--cache", home / "cache")
    files = make_audio(data, 100 * size, 1, 16000, 1)
    (home / "table.csv").write_text("file,label\n" + "".join(f"{file},{file.parent.name}\n" for file in files))
    many_classes(home / "classes", 50 * size)
    make_audio(home / "long", 1, 360 * size, 16000, 1)
    shards = [home / f"shard{i}.csv" for i in range(2)]
    return {
        "train": ("train", "compact-cnn", data, "-o", model, *cache, *TRAINING),
        "crossval": ("crossval", "compact-cnn", home / "table.csv", "-o", home / "folds", *cache, *TRAINING),
        "crossval, 50 classes": ("crossval", "compact-cnn", home / "classes", "-o", home / "wide", *cache, *TRAINING),
        "evaluate": ("evaluate", model, data, "-o", home / "scores"),
        "run": ("run", model, data, "-o", home / "labels.csv"),
        "run again": ("run", model, data, "-o", home / "labels.csv"),
        "run, a file of 6 minutes": ("run", model, home / "long/rain", "-o", home / "long.csv"),
        "run --estimate": ("run", model, data, "--estimate"),
        **{f"run --shard {i}/2": ("run", model, data, "--shard", f"{i}/2", "-o", shards[i]) for i in range(2)},
        "merge": ("merge", *shards, "-o", home / "merged.csv"),
        "slurm run --print": ("slurm", "run", model, data, "-o", home / "cluster.csv", "--tasks=8", "--print"),
        "check, 90 nodes": ("check", chain(home / "chain.toml", 90 * size)),
        "cache": ("cache", *cache),
        "cache clear": ("cache", "clear", *cache),
    }


def growth(scratch: Path) -> None:
    usual, large = (
        {name: measure(*each, "-q") for name, each in commands_at(size, scratch / str(size)).items()}
        for size in (1, 10)
    )
    print("        500 files of 1 s unless said, then ten times as much")
    for name, (time, memory) in usual.items():
        later_time, later_memory = large[name]
        print(f"        {name}: {time:.2f} to {later_time:.2f} s, {memory / 1e6:.0f} to {later_memory / 1e6:.0f} MB")


def fixed_commands(scratch: Path) -> None:
    for words in ["--version", "graphs", "nodes", "schema", "completion bash", "weights", f"new-plugin {scratch}/new"]:
        print(f"        {words.split()[0]}: {1000 * seconds(functools.partial(sonoflow, *words.split())):.0f} ms")


def cache(scratch: Path) -> None:
    make_audio(scratch / "few", 4, 5, 44100, 1)

    def train(cold: bool) -> float:
        if cold:
            shutil.rmtree(scratch / "cache", ignore_errors=True)
        options = ("-o", scratch / "model", "--cache", scratch / "cache")
        return seconds(lambda: sonoflow("train", "imagenet-transfer", scratch / "few", *options))

    train(True)
    report(
        "train imagenet-transfer, 20 files of 5 s", race({"warm": lambda: train(False), "cold": lambda: train(True)}, 3)
    )


def library(_: Path) -> None:
    for length, repeats in [(0.3, 301), (3600, 1)]:
        samples = np.random.default_rng(0).standard_normal(round(length * 22050), np.float32)
        contenders: dict[str, Callable[[], float]] = {
            "sonoflow": functools.partial(library_call, "log-mel", len(samples), repeats),
            "librosa": functools.partial(median_of, repeats, functools.partial(log_mel_of, samples, 22050)),
        }
        report(f"the library: log-mel of {length} s in memory", race(contenders, 3), 1)
        print(f"        esc10 labels it in {1000 * library_call('esc10', len(samples), repeats):,.1f} ms")


def library_call(graph: str, samples: int, repeats: int) -> float:
    return float(program("time_pipeline", graph, 22050, samples, repeats))


def median_of(repeats: int, work: Callable[[], object]) -> float:
    return statistics.median(seconds(work) for _ in range(repeats))


def run(scratch: Path) -> None:
    print("itself, and librosa")
    for part in filter(lambda part: is_chosen(part.__name__), (growth, fixed_commands, cache, library)):
        part(scratch)
