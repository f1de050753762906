"""The samples, the docs' examples, and what pip says on a machine that lacks a package."""

import re
import runpy
import shutil
import subprocess
import sys

import pytest
import weir
from support import ROOT, call, run

SAMPLES = ROOT / "samples/python"
PRINTED = sorted((ROOT / "tests/python/printed").iterdir())


@pytest.mark.parametrize("printed", PRINTED, ids=lambda path: path.stem)
def test_a_sample_prints_what_it_should(printed):
    lines = call(sys.executable, SAMPLES / f"{printed.stem}.py", cwd=ROOT).splitlines()
    assert sorted(lines) == printed.read_text("utf-8").splitlines()


def test_the_orders_sample_prints_the_lines_of_the_cpp_one():
    assert (
        sorted(run("orders", cwd=ROOT).stdout.splitlines())
        == (ROOT / "tests/python/printed/orders.txt").read_text("utf-8").splitlines()
    )


def test_the_alert_passes_its_own_test():
    runpy.run_path(SAMPLES / "overheating.py")["test_a_sensor_that_cools_in_time_is_not_named"]()


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/python-api.md", "docs/from-pyflink.md", "docs/simulator.md"]
)
def test_a_pages_examples_run_in_order(page, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)
    assert examples
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    (tmp_path / "page.py").write_text("\n".join(examples), "utf-8")
    call(sys.executable, "page.py", cwd=tmp_path)


def test_pip_names_the_package_that_is_missing(tmp_path):
    for name in "CMakeLists.txt", "pyproject.toml", "README.md", "LICENSE", "cmake", "scripts":
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, tmp_path / name)
    with (tmp_path / "scripts/packages.sh").open("a") as packages:
        packages.write("build_packages+=(libnot-there-dev)\n")
    command = [sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-index", "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0 and re.search(r"missing:\s+libnot-there-dev", done.stdout + done.stderr)


def test_the_readmes_first_line_of_python():
    job, totals = weir.Job(), []
    orders = job.read(weir.files(ROOT / "samples/data/orders.jsonl"), time="eventTime", disorder="3s")
    line = re.search(r"```py\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]
    eval(line, {"weir": weir, "orders": orders}).for_each(lambda result: totals.append(result["value"]))
    job.run()
    assert sorted(totals) == [50, 60, 80.5, 130, 200]
