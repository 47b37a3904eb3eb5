import random
import shutil
import signal
import subprocess
import time

from harness import BIN, program, seconds


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_fifty_kills_at_random_moments_each_resume_to_the_same_bytes(sonoflow, tmp_path):
    audio, model = tmp_path / "audio", tmp_path / "model"
    program("make_scenes", audio / "short", 60, 2, 22050, 1)
    program("make_scenes", audio / "long", 1, 100, 22050, 2)
    sonoflow("train", "wavelet-dcnn", audio / "short", "-o", model, "--set=train.epochs=1")
    (audio / "short/rain/broken.wav").write_bytes(b"RIFF\xff\0\0\0WAVEfmt")
    chance = random.Random(0)
    for graph, options in [(model, ["--format=csv", "--merge"]), ("log-mel", ["--format=npy"])]:

        def start(folder, graph=graph, options=options):
            command = [BIN / "sonoflow", "run", graph, audio, *options, "-o", tmp_path / folder / "out"]
            return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

        duration = seconds(lambda: start("whole").communicate())
        expected, kills, resumed = contents(tmp_path / "whole"), 0, 0
        while kills < 50:
            process = start("killed")
            time.sleep(chance.uniform(0, duration))
            process.send_signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
            process.communicate()
            kills += process.returncode < 0
            process = start("killed")
            resumed += "resuming" in process.communicate()[1]
            assert process.returncode == 3
            assert contents(tmp_path / "killed") == expected
            shutil.rmtree(tmp_path / "killed")
        print(f"\n{options[0]}: {kills} kills; {resumed} later runs found work done")
        assert resumed >= 20
        shutil.rmtree(tmp_path / "whole")
