"""Audio formats against other decoders, and output formats against their usual readers."""

import csv
import json
import subprocess

import arff
import crowsetta
import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from harness import BIN, program

FFMPEG = BIN.parent / "env/bin/ffmpeg"
REFUSED = {
    "test1_empty.wav": "holds no audio",
    "test-44100Hz-le-1ch-4bytes-early-eof-no-data.wav": "cut off in its header",
    "test-44100Hz-le-1ch-4bytes-incomplete-chunk.wav": "cut off in its header",
    "test-8000Hz-le-3ch-5S-24bit-inconsistent.wav": "frames of 4 bytes, too few",
}


def reference(path, channels):
    """[channel, sample] from SciPy for its own files and from ffmpeg for the rest."""
    if path.parent.name == "scipy" and "ulaw" not in path.name:
        samples = wavfile.read(path)[1]
        if samples.dtype.kind != "f":
            samples = (
                (samples - 128.0) / 128 if samples.dtype.kind == "u" else samples / 2.0 ** (8 * samples.itemsize - 1)
            )
    else:
        opus = ["-request_sample_fmt", "flt", "-c:a", "libopus"] if path.suffix in (".opus", ".webm") else []
        command = [FFMPEG, "-v", "quiet", *opus, "-i", path, "-f", "f32le", "-"]
        samples = np.frombuffer(subprocess.run(command, check=True, capture_output=True).stdout, "<f4")
    return samples.reshape(-1, channels).T


def test_every_sample_file_is_read_right_or_refused_with_its_cause(data, tmp_path):
    folder = data / "formats"
    options = ["--tap=audio", "--set=audio.channels=keep", "-o", tmp_path]
    assert subprocess.run([BIN / "sonoflow", "run", "log-mel", folder, *options], check=False).returncode == 3
    with (tmp_path / "sonoflow-failures.csv").open() as file:
        notes = {row["file"].split("/")[-1]: row for row in csv.DictReader(file)}
    assert {name for name, row in notes.items() if row["status"] == "failed"} == set(REFUSED)
    assert all(cause in notes[name]["cause"] for name, cause in REFUSED.items())
    assert "cut off" in notes["test-44100Hz-le-1ch-4bytes-early-eof.wav"]["cause"]

    files = [path for path in folder.rglob("*") if path.is_file() and "license" not in path.name.lower()]
    for path in (each for each in files if each.name not in REFUSED):
        mirrored = tmp_path / path.relative_to(folder)
        ours = np.load(
            next(
                each for each in [mirrored.with_name(path.name + ".npy"), mirrored.with_suffix(".npy")] if each.exists()
            )
        )
        theirs = reference(path, len(ours))
        length = min(ours.shape[1], theirs.shape[1])
        error = np.abs(ours[:, :length] - theirs[:, :length]).max()
        if error > 1e-6 or ours.shape != theirs.shape:
            print(f"{path.name}: {ours.shape} against {theirs.shape}, differing by {error:.2g}")
        assert ours.shape == theirs.shape, path
        assert error <= 1e-6, path
    print(f"\n{len(files) - len(REFUSED)} files read, {len(REFUSED)} refused")


def test_each_output_format_opens_in_its_usual_reader(sonoflow, tmp_path):
    program("make_scenes", tmp_path / "data", 4, 1, 8000, 1)
    (tmp_path / "data/rain").rename(tmp_path / "data/it's, {wet} 雨")
    model, audio = tmp_path / "model", tmp_path / "a 'b', c.wav"
    sonoflow("train", "wavelet-dcnn", tmp_path / "data", "-o", model)
    parts = [soundfile.read(path)[0] for path in sorted(tmp_path.glob("data/*/1.wav"))]
    soundfile.write(audio, np.concatenate(parts), 8000)

    def written(name):
        sonoflow("run", model, audio, "--format", name, "-o", tmp_path / f"{name}.txt")
        return tmp_path / f"{name}.txt"

    with written("csv").open() as file:
        rows = [(row["file"], float(row["start"]), float(row["end"]), row["label"]) for row in csv.DictReader(file)]
    assert len({row[3] for row in rows}) == 5
    objects = map(json.loads, written("jsonl").read_text().splitlines())
    assert [(each["file"], each["start"], each["end"], each["label"]) for each in objects] == rows
    assert [tuple(row[:4]) for row in arff.loads(written("arff").read_text())["data"]] == rows
    boxes = crowsetta.formats.bbox.Raven.from_file(written("raven")).to_bbox()
    assert [(str(audio), box.onset, box.offset, box.label) for box in boxes] == rows
    track = crowsetta.formats.seq.AudSeq.from_file(written("audacity"))
    assert list(zip(track.start_times, track.end_times, track.labels, strict=True)) == [row[1:] for row in rows]
    assert np.load(written("npy") / "a 'b', c.npy").sum(1) == pytest.approx([1] * 5)
