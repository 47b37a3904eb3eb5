"""`make lint`: clang-format, clang-tidy, ruff and mypy.

clang-tidy is slow, so a source is skipped if it passed before with the same content, project
headers and settings. `--all` checks every one; `--format` rewrites files instead of checking.
"""

import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = Path(sys.executable).parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sonoflow-lint"
SETTINGS = [".clang-tidy", "environment.yml", ".ci/environment.yml"]


def files(*patterns: str) -> list[str]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns]
    return [name for name in subprocess.check_output(command, text=True).splitlines() if Path(name).exists()]


def tool(name: str, *arguments: str) -> bool:
    result = subprocess.run([TOOLS / name, *arguments], text=True, capture_output=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def with_headers(source: Path, found: set[Path]) -> set[Path]:
    found.add(source)
    for name in re.findall(r'^#include [<"](.+)[>"]', source.read_text(), re.MULTILINE):
        for header in (Path(name), Path("sdk/include") / name):
            if header.is_file() and header not in found:
                with_headers(header, found)
    return found


def tidy(source: str) -> bool:
    inputs = sorted(with_headers(Path(source), set())) + [Path(name) for name in SETTINGS]
    stamp = PASSED / hashlib.sha256(b"\0".join(path.read_bytes() for path in inputs)).hexdigest()
    if stamp.exists() and "--all" not in sys.argv:
        return True
    # Clang reads the standard library that GCC builds with. One instruction set covers the kernels' code.
    gcc = next((ROOT / "build/env/lib/gcc").glob("*/*"))
    extra = [
        f"--gcc-install-dir={gcc}",
        f"-isystem{ROOT}/build/env/include",
        "-Wno-error",
        "-DHWY_COMPILE_ONLY_STATIC",
        "-march=haswell",
        "-maes",
    ]
    passed = tool("clang-tidy", "--quiet", "-p", "build/lint", *(f"--extra-arg={each}" for each in extra), source)
    if passed:
        PASSED.mkdir(parents=True, exist_ok=True)
        stamp.touch()
    return passed


def main() -> bool:
    os.chdir(ROOT)
    cpp, python = files("*.c", "*.h", "*.cpp", "*.hpp"), files("*.py")
    if "--format" in sys.argv:
        return tool("clang-format", "-i", *cpp) and tool("ruff", "format", *python)
    results = [
        tool("clang-format", "--dry-run", "--Werror", *cpp),
        tool("ruff", "format", "--check", *python),
        tool("ruff", "check", *python),
        tool("mypy", "--config-file", ".mypy.ini", *(name for name in python if not name.startswith("tests/"))),
    ]
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        results += pool.map(tidy, files("*.c", "*.cpp"))
    print(f"lint: {results.count(False)} of {len(results)} checks found faults")
    return all(results)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
