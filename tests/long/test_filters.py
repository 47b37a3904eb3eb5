"""`biquad` against SciPy, on an hour of audio."""

import subprocess
import sys

import numpy as np
import pytest
from conftest import PROGRAM
from scipy import signal
from scipy.io import wavfile

RATE = 8000
GRAPH = """
[nodes]
audio = { type = "read_audio" }
filtered = { type = "biquad", input = "audio" }
"""
BAND = {"highpass": 20, "lowpass": 1000, "order": 4}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Noise with an offset, which shows any state that is lost. The length is no multiple of a clip."""
    folder = tmp_path_factory.mktemp("filters")
    samples = np.random.default_rng(0).integers(-8000, 16000, 3600 * RATE + 1234, dtype=np.int16)
    wavfile.write(folder / "hour.wav", RATE, samples)
    wavfile.write(folder / "minutes.wav", RATE, samples[: 600 * RATE])
    (folder / "graph.toml").write_text(GRAPH)
    return folder


def run(folder, name, design, *options):
    """The filtered samples, and the program's peak memory in MB."""
    settings = [f"--set=filtered.{key}={value}" for key, value in design.items()]
    output = folder / "out.npy"
    command = [PROGRAM, "run", folder / "graph.toml", folder / name, "-o", output, "--overwrite", "--threads=2", "-q"]
    # A child's peak starts at its parent's, so a small process stands between.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    kilobytes = subprocess.check_output([sys.executable, "-c", measure, *command, *settings, *options])
    return np.load(output), int(kilobytes) / 1000


def sosfilt(folder, name, design):
    edges = [key for key in ("highpass", "lowpass") if key in design]
    kind = "bandpass" if len(edges) == 2 else edges[0]
    sections = signal.butter(design["order"], np.squeeze([design[key] for key in edges]), kind, fs=RATE, output="sos")
    return signal.sosfilt(sections, wavfile.read(folder / name)[1] / 32768)


def relative_error(actual, expected):
    assert actual.shape == expected.shape
    return np.abs(actual - expected).max() / np.abs(expected).max()


@pytest.mark.parametrize("clip", ["file", "10"])
def test_an_hour_equals_sosfilt_in_flat_memory(folder, clip):
    expected = sosfilt(folder, "hour.wav", BAND)
    _, short_peak = run(folder, "minutes.wav", BAND, f"--set=audio.clip={clip}")
    actual, long_peak = run(folder, "hour.wav", BAND, f"--set=audio.clip={clip}")
    if clip != "file":
        # The last clip ends with the file, so it overlaps the one before.
        length = actual.shape[1]
        expected = np.vstack([expected[: (len(actual) - 1) * length].reshape(-1, length), expected[-length:]])
    error = relative_error(actual, expected)
    print(f"\nclip {clip}: error {error:.1e} of the peak; {short_peak:.0f} MB for 10 min, {long_peak:.0f} MB for 1 h")
    assert error < 1e-7
    assert long_peak < short_peak + 50  # the hour's samples alone take 115 MB


@pytest.mark.parametrize(
    "design",
    [
        {"lowpass": 5, "order": 7},
        {"lowpass": 3900, "order": 1},
        {"highpass": 300, "order": 16},
        {"highpass": 990, "lowpass": 1010, "order": 5},
    ],
)
def test_designs_equal_butter(folder, design):
    actual, _ = run(folder, "minutes.wav", design)
    assert relative_error(actual, sosfilt(folder, "minutes.wav", design)) < 1e-7
