"""deep-spectrum and deep-scalogram with VGG16, as whole processes, against a pipeline on its fastest f32 runtime."""

import functools
import shutil
import sys
from pathlib import Path

import networks
from harness import BIN, THREADS, make_audio, race, report, sonoflow, time_and_memory


def compare(task: str, ours: object, branches: int, audio: Path, exported: Path) -> None:
    out, peaks = exported.with_name("out"), {}

    def timed(who: str, *command: object) -> float:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        time, peaks[who] = time_and_memory(*command)
        return time

    peer = Path(__file__).with_name("deep_spectrum_peer.py")
    commands = {
        "sonoflow": (BIN / "sonoflow", "run", ours, audio, "-o", out / "results", "--quiet", "--threads", THREADS),
        "SciPy and OpenVINO": (sys.executable, peer, branches, exported, audio, out),
    }
    report(task, race({who: functools.partial(timed, who, *command) for who, command in commands.items()}, 3), 2)
    print("        peak memory: " + ", ".join(f"{who} {peak / 1e9:.2f} GB" for who, peak in peaks.items()))


def run(scratch: Path) -> None:
    print("SciPy, Pillow and OpenVINO")
    audio, model = scratch / "audio", scratch / "model"
    make_audio(audio, 1, 10, 44100, 2)
    weights = networks.weights_of("vgg16", scratch)
    exported = networks.export_onnx(networks.torch_network("vgg16", weights), scratch / "vgg16.onnx")
    compare("deep-spectrum, 5 stereo files of 10 s", "deep-spectrum", 1, audio, exported)
    for name in ("rain", "siren", "ticking"):
        shutil.rmtree(audio / name)
    sonoflow("train", "deep-scalogram", audio, "-o", model, "--set=train.epochs=1", "--cache-size=0")
    compare("a deep-scalogram model, 2 such files", model, 3, audio, exported)
    print(f"        the model has {model.stat().st_size / 1e6:.1f} MB")
