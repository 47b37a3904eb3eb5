"""Labelling stereo WAV files with mel-dcnn and wavelet-dcnn, against the same networks in PyTorch.

sonoflow is a whole process. PyTorch gets one warm worker process for each core, reads with soundfile
as torchaudio and librosa do, and computes its spectra itself, which is faster than librosa's STFT.
"""

import functools
import multiprocessing
import shutil
from pathlib import Path

import soundfile
import torch

from dcnn_peer import System
from harness import THREADS, program, race, report, seconds, sonoflow

FILES, LENGTH = 400, 10


@functools.cache
def system_of(graph: str) -> System:
    system: System = System(graph, 5).eval()
    return system


@torch.inference_mode()
def label(graph: str, files: list[Path]) -> list[int]:
    system = system_of(graph)
    samples = (torch.from_numpy(soundfile.read(file, dtype="float32")[0]).T for file in files)
    features = torch.cat([system.features(system.spectra(each)[None]) for each in samples])
    labels: list[int] = system(features).log_softmax(2).mean(1).argmax(1).tolist()
    return labels


def compare(graph: str, scratch: Path, files: list[Path]) -> None:
    model, out = scratch / graph, scratch / "out"
    sonoflow("train", graph, scratch / "few", "-o", model, "--set=train.epochs=1", "--cache-size=0")

    def ours() -> float:
        shutil.rmtree(out, ignore_errors=True)
        return seconds(lambda: sonoflow("run", model, scratch / "audio", "-o", out / "labels.csv"))

    with multiprocessing.get_context("fork").Pool(THREADS) as pool:

        def theirs(batch: int) -> float:
            batches = [files[i : i + batch] for i in range(0, len(files), batch)]
            return seconds(lambda: pool.map(functools.partial(label, graph), batches))

        theirs(4)
        peers = {f"PyTorch, {batch} a batch": functools.partial(theirs, batch) for batch in (2, 10)}
        times = race({"sonoflow": ours, **peers}, 3)
    report(f"a {graph} model, {FILES} stereo files of {LENGTH} s", times, 2)
    print(f"        {FILES * LENGTH / THREADS / times['sonoflow']:,.0f} hours of audio for each core-hour")


def run(scratch: Path) -> None:
    print(f"PyTorch {torch.__version__}")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    program("make_scenes", scratch / "few", 2, LENGTH, 44100, 2, 1)
    program("make_scenes", scratch / "audio", FILES // 5, LENGTH, 44100, 2)
    for graph in ("wavelet-dcnn", "mel-dcnn"):
        compare(graph, scratch, sorted((scratch / "audio").rglob("*.wav")))
