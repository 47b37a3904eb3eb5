"""Large batches: memory on long files, time on many files, and threads against processes."""

import shutil
import subprocess
from pathlib import Path

import soundfile

from harness import BIN, measure, program, race, report, seconds, sonoflow


def long_files(scratch: Path, model: Path) -> None:
    minute = soundfile.read(next((scratch / "minute").rglob("*.wav")), dtype="int16")[0]
    for minutes in (10, 600):
        with soundfile.SoundFile(scratch / "long.wav", "w", 44100, 2, "PCM_16", format="RF64") as file:
            for _ in range(minutes):
                file.write(minute)
        for graph, name in [(model, "a wavelet-dcnn model"), ("log-mel", "log-mel")]:
            time, memory = measure("run", graph, scratch / "long.wav", "-o", scratch / "out" / "long", "--quiet")
            print(f"{name} on one stereo file of {minutes} minutes: {memory / 1e6:.0f} MB at most, {time:.1f} s")
            shutil.rmtree(scratch / "out")
    (scratch / "long.wav").unlink()


def timed(scratch: Path, *commands: tuple[object, ...]) -> float:
    """Processes that run side by side, each with an output of its own."""
    shutil.rmtree(scratch / "out", ignore_errors=True)

    def work() -> None:
        lines = [
            (BIN / "sonoflow", "run", *each, "-q", "-o", scratch / "out" / str(i)) for i, each in enumerate(commands)
        ]
        processes = [subprocess.Popen(list(map(str, line))) for line in lines]
        if any([process.wait() for process in processes]):
            raise RuntimeError("a run failed")

    return seconds(work)


def many_files(scratch: Path, model: Path) -> None:
    few, many = scratch / "few", scratch / "many"
    program("make_scenes", few, 2_000, 0.3, 16000, 1)
    program("make_scenes", many, 20_000, 0.3, 16000, 1)
    for graph, name in [(model, "a wavelet-dcnn model"), ("log-mel", "log-mel")]:
        contenders = {
            "a tenth of 100,000": lambda graph=graph: timed(scratch, (graph, many)) / 10,
            "10,000": lambda graph=graph: timed(scratch, (graph, few)),
        }
        report(f"{name}, time for each file of 0.3 s", race({**contenders}, 3))


def threads_and_processes(scratch: Path, model: Path) -> None:
    data = scratch / "halves"
    for half in range(2):
        program("make_scenes", data / str(half), 60, 10, 44100, 2, half)
    for graph, name in [(model, "a wavelet-dcnn model"), ("log-mel", "log-mel")]:
        contenders = {
            "two threads": lambda graph=graph: timed(scratch, (graph, data, "--threads", 2)),
            "two processes": lambda graph=graph: timed(
                scratch, *((graph, data / half, "--threads", 1) for half in "01")
            ),
        }
        report(f"{name}, 600 stereo files of 10 s", race({**contenders}, 7), 0.95)


def run(scratch: Path) -> None:
    print("itself")
    program("make_scenes", scratch / "minute", 1, 60, 44100, 2)
    program("make_scenes", scratch / "brief", 2, 0.3, 16000, 1)
    for name in ("minute", "brief"):
        sonoflow(
            "train",
            "wavelet-dcnn",
            scratch / name,
            "-o",
            scratch / f"{name}.model",
            "--set=train.epochs=1",
            "--cache-size=0",
        )
    long_files(scratch, scratch / "minute.model")
    threads_and_processes(scratch, scratch / "minute.model")
    many_files(scratch, scratch / "brief.model")
