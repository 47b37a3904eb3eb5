"""WAV files to VGG16's fc7 of bump scalograms, as whole processes, against a Python pipeline."""

import functools
import sys
from pathlib import Path

import networks
from harness import BIN, THREADS, program, race, report, time_and_memory


def run(scratch: Path) -> None:
    print("SciPy and Pillow, with ONNX Runtime or OpenVINO")
    audio, out = scratch / "audio", scratch / "out"
    program("make_scenes", audio, 2, 10, 44100, 2)
    out.mkdir()
    weights = networks.weights_of("vgg16", scratch)
    exported = networks.export_onnx(networks.torch_network("vgg16", weights), scratch / "vgg16.onnx")
    peaks = {}

    def timed(who: str, *command: object) -> float:
        time, peaks[who] = time_and_memory(*command)
        return time

    peer = Path(__file__).with_name("deep_spectrum_peer.py")
    ours = (BIN / "sonoflow", "run", "deep-spectrum", audio, "-o", out, "--quiet", "--threads", THREADS)
    contenders = {"sonoflow": functools.partial(timed, "sonoflow", *ours)}
    for runtime in ("ONNX Runtime", "OpenVINO"):
        contenders[runtime] = functools.partial(timed, runtime, sys.executable, peer, runtime, exported, audio, out)
    report("deep-spectrum, 10 stereo files of 10 s", race({**contenders}, 3), 2.5)
    print("        peak memory: " + ", ".join(f"{who} {peak / 1e9:.2f} GB" for who, peak in peaks.items()))
