"""Checkpoints and savepoints of state that has spilled: format 2's fixtures, and what this build writes."""

import json
import shutil
from pathlib import Path

import pytest
from observing import HTTP, metrics, wait_for_records
from support import ROOT, run, wait_until

FORMAT_2 = ROOT / "tests/fixtures/format-2"
TINY_BUDGET = "--state-memory=1MiB"

pytestmark = pytest.mark.usefixtures("in_own_folder")


def assert_right_results(*flags):
    done = run("spilled_state", *flags)
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.splitlines()) == (FORMAT_2 / "results.txt").read_text().splitlines()


def test_the_fixtures_results_are_those_of_an_undisturbed_run():
    assert_right_results()


@pytest.mark.parametrize("budget", [TINY_BUDGET, "--state-memory=1GiB"])
@pytest.mark.parametrize("parallelism", [1, 2, 5])
@pytest.mark.parametrize("name", ["in-memory", "spilled", "savepoint"])
def test_format_2_restores(name, parallelism, budget):
    saved = json.loads(run("weir", "inspect", FORMAT_2 / name, "--json").stdout)
    assert saved["format_version"] == 2
    assert saved["operators"][0]["records"]["in"] > 2000
    assert_right_results("--restore", FORMAT_2 / name, f"--parallelism={parallelism}", budget, "--checkpoint-dir=new")


def start_spilling(start, *flags):
    job = start("spilled_state", TINY_BUDGET, "--checkpoint-interval=50ms", "--rate=500", *HTTP, *flags)
    wait_until(lambda: metrics(job)["checkpoints_completed"], "a checkpoint is complete")
    return job


def test_a_savepoint_of_spilled_state_needs_nothing_else(start):
    job = start_spilling(start, "--checkpoint-dir=checkpoints", "--parallelism=2")
    wait_for_records(job, "events", 1500)
    savepoint = run("weir", "savepoint", job.address, "saved", "--stop").stdout.strip()
    assert job.wait() == 0, job.stderr
    shutil.rmtree("checkpoints")
    assert_right_results("--restore", savepoint, "--parallelism=3", TINY_BUDGET)


def test_two_runs_from_one_checkpoint_do_not_mix_their_files(start):
    """RocksDB gives the same names to different files in each."""
    shutil.copytree(FORMAT_2 / "spilled", "checkpoints")
    for _ in range(3):
        start_spilling(start, "--checkpoint-dir=checkpoints", "--parallelism=2", "--checkpoints-kept=3").kill()
    for manifest in Path("checkpoints").glob("checkpoint-*"):
        assert_right_results("--restore", manifest, "--checkpoint-dir", f"from-{manifest.name}", "--parallelism=2")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:-1], "is truncated"),
        (lambda data: data + b"x", "is altered"),
        (lambda data: data[:100] + bytes([data[100] ^ 1]) + data[101:], "is altered"),
    ],
)
def test_a_damaged_file_of_the_store_is_named(damage, words):
    shutil.copytree(FORMAT_2 / "spilled", "checkpoints")
    file = max(Path("checkpoints").glob("state-*"), key=lambda file: file.stat().st_size)
    file.write_bytes(damage(file.read_bytes()))
    for command in ["weir", "inspect", "checkpoints"], ["spilled_state", "--checkpoint-dir=checkpoints"]:
        done = run(*command)
        assert done.returncode == 1 and f"{file}: this checkpoint file {words}" in done.stderr
        # Operators restore side by side, so one whose files are whole may print before the job fails.
        assert set(done.stdout.splitlines()) <= set((FORMAT_2 / "results.txt").read_text().splitlines())
        assert not list(Path("checkpoints").glob("checkpoint-*-5"))
