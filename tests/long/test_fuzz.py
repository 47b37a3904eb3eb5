"""Runs libFuzzer on each parser, from real examples. FUZZ_SECONDS sets the time for each."""

import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

ROOT = Path(__file__).resolve().parents[2]
# One for each of our readers, and for each way in which we follow FFmpeg's packets.
CODINGS = [
    "-f wav -c:a pcm_f32le",
    "-f wav -c:a adpcm_ms",
    "-f aiff",
    "-f caf",
    "-f w64",
    "-f flac",
    "-f mp3",
    "-f adts",
    "-f ogg -c:a libvorbis",
    "-f opus",
    "-f webm",
    "-f mp4 -movflags frag_keyframe",
]


def encoded(coding):
    source = ["-v", "error", "-f", "lavfi", "-i", "sine=r=8000:d=0.3"]
    command = [ROOT / "build/env/bin/ffmpeg", *source, *coding.split(), "-"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def wave_files():
    files = [io.BytesIO() for _ in range(3)]
    for file, kind in zip(files, ["WAV", "RF64", "WAVEX"], strict=True):
        soundfile.write(file, np.zeros((9, 2)), 8000, "PCM_24", format=kind)
    return [file.getvalue() for file in files]


def npy_files():
    arrays = [np.ones(3, "f2"), np.ones((2, 3), ">i4"), np.ones((2, 3, 2), order="F")]
    files = [io.BytesIO() for _ in arrays]
    for version, (file, array) in enumerate(zip(files, arrays, strict=True), 1):
        np.lib.format.write_array(file, array, (version, 0))
    return [file.getvalue() for file in files]


def examples(target, sonoflow, folder):
    model = ROOT / "tests/stored/format-1.model"
    if target == "model":
        return [
            model.read_bytes(),
            b'\x3d\0\0\0\0\0\0\0{"x":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]}}      abcd',
        ]
    if target == "graph":
        texts = [path.read_bytes() for path in (ROOT / "graphs").glob("*.toml")]
        return [
            setting + b"\n" + text + end for text in texts for setting, end in [(b"train.epochs=2", b""), (b"", b"#")]
        ]
    if target == "table":
        return [
            b'Title\r\nfile;label;fold;group\r\n"a\\b.wav";dog;1.0;x\r\nc.wav;"c""at";2;\r\n',
            b"a.wav\tdog\nb.wav\tcat\n",
        ]
    if target == "npy":
        return npy_files()
    if target in ("audio", "live"):
        files = wave_files() + ([encoded(coding) for coding in CODINGS] if target == "audio" else [])
        return files + [file + file for file in files]
    (folder / "in").mkdir()
    soundfile.write(folder / "in/a.wav", np.full((900, 2), [0.5, -0.5]), 8000)
    sonoflow("run", model, folder / "in", "-o", folder / "out.csv")
    return [b"\n".join(line.split(b"\t")[0] for line in (folder / ".out.csv.journal").read_bytes().splitlines())]


@pytest.mark.parametrize("target", ["model", "graph", "table", "journal", "audio", "live", "npy"])
def test_fuzz(target, sonoflow, tmp_path):
    (tmp_path / "corpus").mkdir()
    for number, content in enumerate(examples(target, sonoflow, tmp_path)):
        (tmp_path / "corpus" / str(number)).write_bytes(content)
    seconds = os.environ.get("FUZZ_SECONDS", "60")
    command = [
        ROOT / "build/bin/sonoflow-fuzz",
        "corpus",
        f"-max_total_time={seconds}",
        "-timeout=5",
        "-detect_leaks=0",
    ]
    variables = {**os.environ, "FUZZ_TARGET": target, "ASAN_OPTIONS": "detect_leaks=0"}
    result = subprocess.run(
        command, cwd=tmp_path, env=variables, capture_output=True, text=True, errors="replace", check=False
    )
    assert result.returncode == 0, f"in {tmp_path}:\n{result.stderr[-5000:]}"
    print(f"\n{target}: {result.stderr.splitlines()[-1]}")
