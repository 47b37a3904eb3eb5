"""What the benchmarks share: the programs under test, alternated timing, and the table of ratios."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import soundfile

BIN = Path(__file__).resolve().parent.parent / "build" / "bin"
THREADS = 2
ROUNDS = 5
HELD_TO_AVX2 = os.environ.get("SONOFLOW_MAX_ISA") == "avx2"

# A contender does the work once and gives the seconds that count.
Contender = Callable[[], float]


def pin_to_cores() -> None:
    """Children inherit this, so every contender gets the same cores."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])


def program(name: str, *arguments: object) -> str:
    command = [str(BIN / name), *map(str, arguments)]
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def sonoflow(*arguments: object, threads: int = THREADS) -> str:
    return program("sonoflow", *arguments, "--quiet", "--threads", threads)


def is_chosen(case: str) -> bool:
    """CASES=a,b narrows the benchmarks that have many."""
    return case in os.environ.get("CASES", case).split(",")


def make_audio(folder: Path, count: int, length: float, rate: int, channels: int, kind: str = "wav") -> list[Path]:
    """`count` files in each of five class folders. Compressed ones are copies of one for each class."""
    shutil.rmtree(folder, ignore_errors=True)
    program("make_scenes", folder, count if kind == "wav" else 1, length, rate, channels)
    for file in [] if kind == "wav" else sorted(folder.rglob("*.wav")):
        first = file.with_suffix(f".{kind}")
        soundfile.write(first, *soundfile.read(file, dtype="float32"))
        file.unlink()
        for copy in range(1, count):
            shutil.copy(first, first.with_stem(f"copy{copy}"))
    return sorted(folder.rglob(f"*.{kind}"))


def many_classes(folder: Path, classes: int) -> None:
    """Five files of 0.3 s in each."""
    for i, file in enumerate(make_audio(folder.with_name("unsorted"), classes, 0.3, 22050, 1)):
        (folder / str(i // 5)).mkdir(parents=True, exist_ok=True)
        file.rename(folder / str(i // 5) / f"{i}.wav")


def time_and_shapes(
    graph: object, part: str, clips: int, classes: int, repeats: int, *settings: str
) -> tuple[float, list[list[int]]]:
    """The median seconds of a training step if `part` is "train"; else of that node's call, and its inputs' shapes."""
    time, *shapes = program("time_graph", graph, part, clips, classes, repeats, THREADS, *settings).splitlines()
    return float(time), [[int(size) for size in shape.split()] for shape in shapes]


def time_graph(graph: str, part: str, clips: int, repeats: int, *settings: str) -> float:
    return time_and_shapes(graph, part, clips, 15, repeats, *settings)[0]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_and_memory(*command: object) -> tuple[float, int]:
    """Seconds and peak bytes. A child's peak starts at its parent's, so a small process stands between."""
    between = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); subprocess.run(sys.argv[1:], check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    elapsed, kilobytes = subprocess.check_output([sys.executable, "-c", between, *map(str, command)]).split()[-2:]
    return float(elapsed), int(kilobytes) * 1024


def measure(*arguments: object) -> tuple[float, int]:
    return time_and_memory(BIN / "sonoflow", *arguments, "--threads", THREADS)


def race(contenders: dict[str, Contender], rounds: int = ROUNDS) -> dict[str, float]:
    """Medians of alternated rounds, so that a slow spell of the machine hits all alike."""
    times = [{name: contender() for name, contender in contenders.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in times) for name in contenders}


def report(task: str, times: dict[str, float], target: float | None = None) -> None:
    """Prints how much faster the first contender is than the fastest of the others."""
    (name, ours), *others = times.items()
    ratio = min(time for _, time in others) / ours
    verdict = "" if target is None else f" (target {target}x: {'met' if ratio >= target else 'MISSED'})"
    details = ", ".join(
        f"{who} {1000 * time:,.{1 if time > 0.002 else 3}f} ms" for who, time in [(name, ours), *others]
    )
    print(f"{ratio:5.2f}x  {task}{verdict}\n        {details}", flush=True)
