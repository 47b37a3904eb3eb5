"""Every container and codec that ffmpeg writes, to a file and to a pipe, against what ffmpeg decodes of it."""

import ast
import csv
import os
import re
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
FFMPEG = BUILD / "env/bin/ffmpeg"
SECONDS = 1.5
LEAST_BYTES = 400  # a muxer that refuses a codec leaves no more than a header
# An encoder and a container each take only some rates and channel counts, so these are tried in turn.
LAYOUTS = [(48000, 2), (44100, 2), (8000, 1), (22050, 1), (16000, 1), (96000, 6)]
# Devices, network protocols, playlists, and muxers that write no audio or only wrap another.
NOT_CONTAINERS = re.compile(
    r"alsa|oss|pulse|rtp.*|rtsp|sap|whip|dash|hds|hls|smoothstreaming|.*segment|webm_.*|fifo|tee|null|.*(crc|hash|md5)"
)
# Bare samples, whose rate and channels nothing tells. ffmpeg guesses them, and we refuse to.
BARE_SAMPLES = re.compile(r"[suf]\d+([lb]e)?|alaw|mulaw|vidc")
# Of these we may analyse more than ffmpeg, but never less. MP2 in QuickTime keeps 2 ms of padding. Vorbis in
# WAV or Wave64 has lost the bounds of its packets, so little of it decodes, and we fill the gaps with silence.
MAY_BE_LONGER = re.compile(r"mp2(fixed)?\.mov\..*|vorbis\.(wav|w64)\..*")


def ffmpeg(*arguments, **options):
    command = [FFMPEG, "-nostdin", "-hide_banner", "-v", "quiet", *map(str, arguments)]
    return subprocess.run(command, check=False, stdout=subprocess.PIPE, **options)


def audio_muxers():
    """Each with its usual extension."""
    names = re.findall(r"^ +E +(\w+)", ffmpeg("-muxers").stdout.decode(), re.MULTILINE)
    muxers = {}
    for name in (each for each in names if not NOT_CONTAINERS.fullmatch(each) and not BARE_SAMPLES.fullmatch(each)):
        text = ffmpeg("-h", f"muxer={name}").stdout.decode()
        extension = re.search(r"Common extensions: (\w+)", text)
        if "Default audio codec" in text:
            muxers[name] = extension[1] if extension else "bin"
    return muxers


def write(encoder, layout, outputs):
    """One process writes all `outputs`, each a path with its muxer."""
    files = {path: path.open("wb") for path in outputs}
    targets = [
        f"[f={muxer}:onfail=ignore]" + (f"pipe\\:{files[path].fileno()}" if ".pipe." in path.name else str(path))
        for path, muxer in outputs.items()
    ]
    targets.append("[f=null]-")  # ffmpeg may hang if every muxer refuses the codec
    source = ["-f", "lavfi", "-i", f"anoisesrc=r={layout[0]}:d={SECONDS}:a=0.3:seed=1", "-ac", layout[1]]
    coding = ["-map", "0", "-c:a", encoder, "-strict", "experimental", "-flags", "+global_header"]
    pipes = [file.fileno() for file in files.values()]
    done = ffmpeg(*source, *coding, "-f", "tee", "|".join(targets), pass_fds=pipes, timeout=20)
    for file in files.values():
        file.close()
    assert done.returncode >= 0, f"ffmpeg crashed with {encoder}"


def decoded_frames(path):
    """What ffmpeg makes of a file; 0 if it cannot read its own work."""
    header_bytes = 32
    output = ffmpeg(
        "-i", path, "-map", "0:a:0", "-ac", 1, "-c:a", "pcm_s8", "-map_metadata", -1, "-f", "au", "-"
    ).stdout
    return len(output) - struct.unpack(">I", output[4:8])[0] if len(output) > header_bytes else 0


def write_every_container(encoder, muxers, folder):
    """Gives the frames that ffmpeg decodes of each file that is left."""
    waiting = {
        folder / f"{encoder}.{muxer}.{route}.{extension}": muxer
        for muxer, extension in muxers.items()
        for route in ("file", "pipe")
    }
    frames = {}
    for layout in LAYOUTS:
        write(encoder, layout, waiting)
        for path in list(waiting):
            if path.stat().st_size < LEAST_BYTES:
                path.unlink()
                continue
            del waiting[path]
            if count := decoded_frames(path):
                frames[path] = count
            else:
                path.unlink()
    return frames


def analysed_frames(array):
    with array.open("rb") as file:
        size = struct.unpack("<H", file.read(10)[8:])[0]
        return ast.literal_eval(file.read(size).decode())["shape"][-1]


def test_seconds_analysed_equal_those_that_ffmpeg_decodes(tmp_path):
    muxers = audio_muxers()
    encoders = re.findall(r"^ A\S{5} (\w+)", ffmpeg("-encoders").stdout.decode(), re.MULTILINE)
    folder, results = tmp_path / "audio", tmp_path / "results"
    folder.mkdir()
    expected = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for frames in pool.map(lambda encoder: write_every_container(encoder, muxers, folder), encoders):
            expected |= frames
    (tmp_path / "expected.txt").write_text("".join(f"{path.name} {count}\n" for path, count in expected.items()))

    (tmp_path / "files.txt").write_text("".join(f"{path}\n" for path in expected))
    (tmp_path / "reader.toml").write_text('[nodes.audio]\ntype = "read_audio"\n')
    command = [BUILD / "bin/sonoflow", "run", "reader.toml", "files.txt", "--format", "npy", "-o", results, "--quiet"]
    subprocess.run(command, cwd=tmp_path, check=False, stderr=subprocess.DEVNULL)
    with (results / "sonoflow-failures.csv").open() as file:
        causes = {Path(row["file"]).name: row["cause"] for row in csv.DictReader(file)}

    wrong = []
    for path, frames in expected.items():
        array = results / path.with_suffix(".npy").name
        ours = analysed_frames(array) if array.exists() else 0
        slack = frames if MAY_BE_LONGER.fullmatch(path.name) else 0
        if not frames <= ours <= frames + slack:
            wrong.append(f"{path.name}: {ours} frames against {frames}; {causes.get(path.name, '')}")
    print(f"\n{len(expected)} files from {len(encoders)} encoders and {len(muxers)} muxers; {len(wrong)} wrong")
    assert len(expected) > 800
    assert wrong == []
