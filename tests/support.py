"""What the end-to-end tests share. They run the programs in build/release/bin, or in $WEIR_BIN."""

import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(os.environ.get("WEIR_BIN", ROOT / "build/release/bin"))
BUILD = BIN.resolve().parent
INCLUDE_FOLDERS = [*ROOT.glob("*/include"), *ROOT.glob("connectors/*/include")]
# Only ever reached by a test that is failing.
PATIENCE_SECONDS = 120


def run(program, *args, **options):
    """Runs one of Weir's programs to its end."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    command = [BIN / program, *map(str, args)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE_SECONDS, **options)


def call(*command, **options):
    """Runs any program, which must succeed, and returns what it printed."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_project(source, build, *settings):
    """Builds a CMake project without optimising, which would double the time."""
    flags = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CXX_FLAGS_RELEASE=-O0", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    call("cmake", "-S", source, "-B", build, "-G", "Ninja", *flags, *settings)
    call("cmake", "--build", build, "--parallel", os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count())))


def wait_until(condition, what):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)
    return value


def rows(text):
    """JSON lines as objects, in an order that does not depend on the run."""
    return [json.loads(line) for line in sorted(text.split("\n")) if line]


def committed(folder):
    """The lines of an output folder's committed files, sorted."""
    return sorted(line for file in Path(folder).glob("*.jsonl") for line in file.read_text("utf-8").split("\n") if line)
