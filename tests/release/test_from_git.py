"""The committed tree, fetched from a git URL and built with optimisation, outside the checkout."""

import json
import os
import shutil
from pathlib import Path

from support import ROOT, call, rows

LIBRARY_FOLDERS = {
    "core", "io", "formats", "state", "operators", "connectors", "actors", "cluster", "libruntime", "testing", "query",
}  # fmt: skip
COMMIT = call("git", "rev-parse", "HEAD", cwd=ROOT).strip()


def test_the_starter_builds_without_our_tests(tmp_path):
    starter = shutil.copytree(ROOT / "samples/starter", tmp_path / "starter", ignore=shutil.ignore_patterns("build"))
    build = starter / "build"
    settings = f"-DWEIR_GIT_URL={ROOT.as_uri()}", f"-DWEIR_GIT_TAG={COMMIT}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    call("cmake", "-S", starter, "-B", build, "-G", "Ninja", "-DWEIR_WERROR=ON", *settings)
    call("cmake", "--build", build, "--parallel", str(os.cpu_count()))
    assert [row["value"] for row in rows(call(build / "hottest", cwd=starter))] == [88, 73, 40, 42.5]

    compiled = json.loads((build / "compile_commands.json").read_text())
    assert all(" -O3 " in entry["command"] for entry in compiled)
    sources = [Path(entry["file"]) for entry in compiled]
    fetched = build / "_deps"
    assert {path.relative_to(fetched).parts[1] for path in sources if path.is_relative_to(fetched)} == LIBRARY_FOLDERS
    assert list(build.rglob("libweir_core.a")) and not list(build.rglob("libweir_kafka.a"))


def test_pip_gives_the_command_and_the_module(tmp_path):
    call("/usr/bin/python3", "-m", "venv", tmp_path / "env")
    programs = tmp_path / "env/bin"
    environment = os.environ | {"CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count())}
    strict = "--config-settings=cmake.define.WEIR_WERROR=ON"
    call(programs / "pip", "install", strict, f"git+{ROOT.as_uri()}@{COMMIT}", env=environment)
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    totals = rows(call(programs / "weir", "sql", "--file=samples/totals.sql", cwd=tmp_path))
    assert [row["total"] for row in totals] == [130, 200, 50, 80.5, 60]
    printed = call(programs / "python", "samples/python/orders.py", cwd=tmp_path)
    assert sorted(printed.splitlines()) == (ROOT / "tests/python/printed/orders.txt").read_text().splitlines()
