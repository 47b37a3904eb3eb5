"""Checks that take minutes or need the peers: `make test-long`."""

import os
import subprocess
from pathlib import Path

import pytest

PROGRAM = Path(__file__).resolve().parents[2] / "build" / "bin" / "sonoflow"


@pytest.fixture(scope="session")
def data():
    if "SONOFLOW_TEST_DATA" not in os.environ:
        pytest.skip("SONOFLOW_TEST_DATA is not set")
    return Path(os.environ["SONOFLOW_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def sonoflow(tmp_path_factory):
    cache = os.environ.get("SONOFLOW_CACHE") or tmp_path_factory.mktemp("cache")

    def call(*arguments):
        command = [PROGRAM, *map(str, arguments), "--quiet", "--cache", cache]
        return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout

    return call
