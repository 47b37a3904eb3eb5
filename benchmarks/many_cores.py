"""Predicts the speed-up on 32 cores from a trace of one thread. It knows nothing of shared memory bandwidth.

In a run, clips are independent, so what binds is the time before and after them, and the stage that keeps them in
order. In training, everything outside a parallel loop counts as serial, and no loop ends before its longest piece.
"""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

from harness import program, seconds, sonoflow

CORES = 32
WRITER = "output"


@dataclass
class Span:
    name: str
    start: float
    length: float
    parts: list["Span"] = field(default_factory=list)

    def on(self, cores: int) -> float:
        """Its length with that many cores."""
        parts = [part.on(cores) for part in self.parts]
        if self.name != "parallel loop":
            return self.length - sum(part.length for part in self.parts) + sum(parts)
        work = sum(part.length for part in self.parts) / len(parts)
        rounds = math.ceil(len(parts) / cores) * work if all(not part.parts for part in self.parts) else 0
        return max(*parts, rounds, self.length / cores)


def traced(scratch: Path, *arguments: object) -> Span:
    trace = scratch / "trace.json"
    starting = min(seconds(lambda: sonoflow("graphs")) for _ in range(3))  # before the trace's clock starts
    sonoflow(*arguments, "--trace", trace, "--cache-size=0", threads=1)
    spans = [
        Span(each["name"], each["ts"] / 1e6, each["dur"] / 1e6) for each in json.loads(trace.read_text())["traceEvents"]
    ]
    root = Span("process", 0, starting + max(span.start + span.length for span in spans))
    stack = [root]
    for span in sorted(spans, key=lambda span: (span.start, -span.length)):
        while span.start >= stack[-1].start + stack[-1].length - 1e-9:
            stack.pop()
        stack[-1].parts.append(span)
        stack.append(span)
    return root


def predict_run(task: str, root: Span, one_file: bool) -> None:
    command = root.parts[-1]
    ordered = [span for span in command.parts if span.name in ("letting in", "in order")]
    streaming = ordered[-1].start + ordered[-1].length - ordered[0].start
    around = Span("", 0, root.length - streaming, [span for span in command.parts if span.start < ordered[0].start])
    chain = sum(span.on(CORES) for span in ordered)
    writer = sum(span.length for span in command.parts if span.name == WRITER) if one_file else 0
    time = around.on(CORES) + max(chain, writer, streaming / CORES)
    shares = f"start and end {around.on(CORES):.3f} s, in order {chain:.3f} s, one file's writer {writer:.3f} s"
    print(f"{root.length / time:5.1f}x  {task}\n        of {root.length:.2f} s: {shares}", flush=True)


def run(scratch: Path) -> None:
    print(f"itself: a prediction for {CORES} cores")
    for name, shape in {"clips": (200, 10, 44100, 2), "brief": (4000, 0.3, 16000, 1), "set": (32, 5, 44100, 1)}.items():
        program("make_scenes", scratch / name, *shape)
    program("make_scenes", scratch / "long", 1, 1200, 22050, 1)
    runs = [
        ("esc10, 1,000 stereo files of 10 s", "esc10", "clips", "csv"),
        ("log-mel, the same files", "log-mel", "clips", "npy"),
        ("the same as CSV", "log-mel", "clips/rain", "csv"),
        ("log-mel, 20,000 files of 0.3 s", "log-mel", "brief", "npy"),
        ("log-mel, one file of 20 minutes", "log-mel", "long/rain", "npy"),
        ("deep-spectrum, 32 files of 5 s", "deep-spectrum", "set/rain", "npy"),
    ]
    for number, (task, graph, inputs, form) in enumerate(runs):
        root = traced(scratch, "run", graph, scratch / inputs, "--format", form, "-o", scratch / f"out{number}")
        predict_run(f"run {task}", root, inputs == "long/rain")
    for graph in ("compact-cnn", "wavelet-dcnn", "mel-dcnn", "functionals-gru"):
        root = traced(scratch, "train", graph, scratch / "set", "-o", scratch / graph, "--set=train.epochs=10")
        serial = root.length - sum(loop.length for loop in outer_loops(root))
        print(f"{root.length / root.on(CORES):5.1f}x  train {graph}, 160 files of 5 s, 10 epochs")
        print(
            f"        of {root.length:.2f} s: serial {serial:.2f} s, critical path {root.on(10**6):.2f} s", flush=True
        )


def outer_loops(span: Span) -> list[Span]:
    return [span] if span.name == "parallel loop" else [loop for part in span.parts for loop in outer_loops(part)]
