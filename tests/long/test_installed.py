"""sonoflow as a new user gets it: from a clone that is then moved away, in an empty folder."""

import json
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
import tomllib

from harness import program

ROOT = Path(__file__).resolve().parents[2]


def shell(command, folder, **variables):
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), **variables}
    result = subprocess.run(
        ["bash", "-ec", command], cwd=folder, env=environment, text=True, capture_output=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def use_as_a_newcomer(prefix, folder):
    folder.mkdir()
    program("make_scenes", folder / "sounds", 6, 1, 16000, 1)
    subprocess.run(
        [ROOT / "build/env/bin/ffmpeg", "-v", "error", "-i", "sounds/siren/1.wav", "new.m4a"], cwd=folder, check=True
    )
    output = shell(
        """sonoflow new-plugin mine; cmake -S mine -B mine/build; cmake --build mine/build; ctest --test-dir mine/build
        sonoflow train mine/graph.toml sounds -o my.model --plugins mine/build --threads 2
        sonoflow train mine/graph.toml sounds -o again.model --plugins mine/build --threads 1
        cmp my.model again.model
        export SONOFLOW_PLUGIN_PATH=$PWD/mine/build
        sonoflow run my.model new.m4a --per-file
        cmake -S "$PREFIX/share/sonoflow/embedding" -B app; cmake --build app; app/classify_tones my.model""",
        folder,
        PATH=f"/usr/bin:/bin:{prefix}/bin",
        PREFIX=str(prefix),
    )
    assert ",siren," in output
    assert "800 Hz: siren" in output
    assert (prefix / "share/sonoflow/graph.schema.json").stat().st_size > 1000


@pytest.fixture
def clone(tmp_path):
    subprocess.run(["git", "clone", "--quiet", f"file://{ROOT}", tmp_path / "clone"], check=True)
    return tmp_path / "clone"


def test_make_install(clone, tmp_path):
    subprocess.run(
        ["make", "install", f"PREFIX={tmp_path}/first place"], cwd=clone, check=True, stdout=subprocess.DEVNULL
    )
    shutil.rmtree(clone)
    use_as_a_newcomer((tmp_path / "first place").rename(tmp_path / "moved"), tmp_path / "work")


def test_conda_package(clone, tmp_path):
    subprocess.run(["make", "package"], cwd=clone, check=True, stdout=subprocess.DEVNULL)
    channel = (clone / "build/package").rename(tmp_path / "channel")
    shutil.rmtree(clone)
    prefix = tmp_path / "environment"
    subprocess.run(
        ["micromamba", "create", "-qy", "-p", prefix, "-c", channel, "-c", "conda-forge", "sonoflow"], check=True
    )
    use_as_a_newcomer(prefix, tmp_path / "work")
    # Its oneDNN is built for OpenMP, which must start no threads.
    threads = shell(
        """sonoflow train wavelet-dcnn sounds -o x --threads 1 --set train.epochs=400 -q & sleep 1
        ls /proc/$!/task | wc -l; kill $!""",
        tmp_path / "work",
        PATH=f"/usr/bin:/bin:{prefix}/bin",
    )
    assert threads == "1\n"


def test_the_schema_accepts_the_bundled_graphs_and_finds_mistakes(sonoflow):
    schema = json.loads(sonoflow("schema"))
    for path in [*(ROOT / "graphs").glob("*.toml"), *(ROOT / "graphs/parts").glob("*.toml")]:
        if path.name != "weights.toml":
            jsonschema.validate(tomllib.loads(path.read_text()), schema)
    for mistake in [
        "type = 'sftf'",
        "type = 'stft', hops = 1",
        "type = 'stft', hop = -1",
        "type = 'stft', taper = 'x'",
    ]:
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(tomllib.loads(f"nodes.a = {{ {mistake} }}"), schema)
