"""The program under ThreadSanitizer, on 64 threads. It sees the engine and the nodes, but not inside TBB."""

import os
import subprocess
from pathlib import Path

import pytest
import soundfile

from harness import program

ROOT = Path(__file__).resolve().parents[2]
QUICK = "--set train.epochs=2 --set train.validation=0.3"
JOBS = {
    "batches": [
        "run log-mel data long.mp3 long.wav missing.wav -o arrays",
        "run log-mel data long.wav --set mel.bands=4 -o table.csv --trace trace.json",
        "run scalogram data --format png -o pictures",
        "run esc10 data long.mp3 -o labels.jsonl",
    ],
    "training": [
        f"crossval compact-cnn data --folds 3 -o compact {QUICK} --set train.min_batches=1 --set train.min_clips=1",
        f"crossval wavelet-dcnn data --folds 2 -o wavelet {QUICK} --memory 0",
        f"train functionals-gru data -o model {QUICK}",
    ],
}


@pytest.mark.parametrize("kind", JOBS)
def test_no_races(kind, tmp_path):
    program("make_scenes", tmp_path / "data", 6, 1.5, 8000, 2)
    program("make_scenes", tmp_path / "long", 1, 200, 22050, 1)
    for name in ("long.wav", "long.mp3"):
        soundfile.write(tmp_path / name, *soundfile.read(tmp_path / "long/rain/1.wav"))
    (tmp_path / "unseen").write_text("race_top:tbb::\n")
    options = f"suppressions={tmp_path / 'unseen'} ignore_noninstrumented_modules=1"
    for job in JOBS[kind]:
        command = ["setarch", "-R", ROOT / "build/races/bin/sonoflow", *job.split(), "--threads=64", "--cache=cache"]
        variables = {**os.environ, "TSAN_OPTIONS": options}
        result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False)
        (tmp_path / "errors").write_text(result.stderr)
        assert result.returncode == (3 if "missing" in job else 0), f"{job}: see {tmp_path / 'errors'}"
