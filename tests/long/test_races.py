"""The program under ThreadSanitizer, on 64 threads. It sees the engine and the nodes, but not inside TBB."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import soundfile

from harness import program

ROOT = Path(__file__).resolve().parents[2]
QUICK = "--set train.epochs=2 --set train.validation=0.3"
JOBS = [
    "run log-mel data long.mp3 long.wav missing.wav -o arrays",
    "run log-mel data long.wav --set mel.bands=4 -o table.csv --trace trace.json",
    "run scalogram data --format png -o pictures",
    "run esc10 data long.mp3 -o labels.jsonl",
    f"crossval compact-cnn data --folds 3 -o compact {QUICK} --set train.min_batches=1 --set train.min_clips=1",
    f"crossval wavelet-dcnn data --folds 2 -o wavelet {QUICK} --memory 0",
    f"train functionals-gru data -o model {QUICK}",
]
RACY_NODE = """#include <sonoflow/plugin.hpp>
using namespace sonoflow;
struct Counter {
  static constexpr Info info{.name = "counter"};
  static void prepare(Setup& setup) { setup.add_output({}); }
  void forward(const Call& call) const { call.output()[0] = ++calls; }
  mutable float calls = 0;
};
SONOFLOW_PLUGIN(Counter)"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("races")
    program("make_scenes", folder / "data", 6, 1.5, 8000, 2)
    program("make_scenes", folder / "long", 1, 200, 22050, 1)
    for name in ("long.wav", "long.mp3"):
        soundfile.write(folder / name, *soundfile.read(folder / "long/rain/1.wav"))
    return folder


def is_tbbs(access):
    """Whether TBB's headers made it, rather than code that they called."""
    frames = [frame for frame in re.findall(r"#\d+ .*", access) if not re.search(r"include/c\+\+|libsanitizer", frame)]
    return bool(frames) and "/include/oneapi/tbb/" in frames[0]


def races_in(job, folder):
    command = ["setarch", "-R", ROOT / "build/races/bin/sonoflow", *job.split(), "--threads=64", "--cache=cache"]
    variables = {**os.environ, "TSAN_OPTIONS": "exitcode=0 ignore_noninstrumented_modules=1"}
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
    assert result.returncode == (3 if "missing" in job else 0), result.stderr[-2000:]
    reports = result.stderr.split("WARNING: ThreadSanitizer: ")[1:]
    return [report for report in reports if not any(map(is_tbbs, report.split("\n\n")[:2]))]


@pytest.mark.parametrize("job", JOBS)
def test_no_races(job, folder):
    races = races_in(job, folder)
    (folder / f"races{JOBS.index(job)}").write_text("WARNING: ".join(["", *races]))
    assert not races, f"see {folder}"


def test_races_in_a_node_are_seen(folder):
    options = ["-std=c++20", "-g", "-fsanitize=thread", "-shared", "-fPIC", f"-I{ROOT}/sdk/include", "-o", "racy.so"]
    subprocess.run(
        [ROOT / "build/env/bin/g++", *options, "-xc++", "-"], input=RACY_NODE, text=True, cwd=folder, check=True
    )
    (folder / "racy.toml").write_text(
        '[nodes]\naudio = { type = "read_audio", clip = 0.1 }\ncount = { type = "counter", input = "audio" }'
    )
    assert any("Counter::forward" in race for race in races_in("run racy.toml long.wav --plugins racy.so", folder))
