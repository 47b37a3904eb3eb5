"""What a plugin's author and a single call pay: compiling a node, the engine's cost for it, and starting up."""

import shutil
import subprocess
from pathlib import Path

from harness import BIN, program, race, seconds, sonoflow

NODES, CLIPS = 200, 5000


def chain(scratch: Path, length: int) -> float:
    """Nodes that copy eight samples, on one thread."""
    lines = [f"n{i + 1} = {{ type = 'identity', input = 'n{i}' }}" for i in range(length)]
    graph = scratch / "chain.toml"
    graph.write_text("\n".join(["[nodes]", "n0 = { type = 'read_audio', clip = 0.001 }", *lines]))
    shutil.rmtree(scratch / "out", ignore_errors=True)
    return seconds(lambda: sonoflow("run", graph, scratch / "long/rain/1.wav", "-o", scratch / "out", threads=1))


def run(scratch: Path) -> None:
    print("fixed limits")
    source = BIN.parent / "share/sonoflow/starter/node.cpp"
    options = [
        "-std=c++20",
        "-O3",
        "-shared",
        "-fPIC",
        f"-I{BIN.parent}/include",
        str(source),
        "-o",
        f"{scratch}/node.so",
    ]
    compiling = race({"g++": lambda: seconds(lambda: subprocess.run(["g++", *options], check=True))}, 3)
    print(f"the starter node compiles in {compiling['g++']:.1f} s with the system's g++ (limit 5)")

    program("make_scenes", scratch / "long", 1, CLIPS / 1000, 8000, 1)
    times = race({"with": lambda: chain(scratch, NODES + 1), "without": lambda: chain(scratch, 1)})
    each = (times["with"] - times["without"]) / NODES / CLIPS
    print(f"the engine takes {1e6 * each:.2f} us for each node and clip (limit 3)")

    program("make_scenes", scratch / "data", 2, 5, 44100, 1)
    for graph in ("wavelet-dcnn", "mel-dcnn"):
        model, file = scratch / graph, scratch / "data/rain/1.wav"
        sonoflow("train", graph, scratch / "data", "-o", model, "--set=train.epochs=1", "--cache-size=0")
        whole = sorted(seconds(lambda: sonoflow("run", model, file)) for _ in range(21))[10]  # noqa: B023
        print(f"a {graph} model labels a file of 5 s in {1000 * whole:.0f} ms, as a whole process (limit 100)")
