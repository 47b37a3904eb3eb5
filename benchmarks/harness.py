"""What the benchmarks share: the programs under test, alternated timing, and the table of ratios."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

BIN = Path(__file__).resolve().parent.parent / "build" / "bin"
THREADS = 2
ROUNDS = 5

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


def time_graph(graph: str, part: str, clips: int, repeats: int, *settings: str) -> float:
    """The median seconds of one node's call or, if `part` is "train", of a training step."""
    return float(program("time_graph", graph, part, clips, repeats, THREADS, *settings))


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
    details = ", ".join(f"{who} {1000 * time:,.1f} ms" for who, time in [(name, ours), *others])
    print(f"{ratio:5.2f}x  {task}{verdict}\n        {details}", flush=True)
