"""Followed logs through rotation, compression, clean-up, kills and drains. WEIR_SEED chooses other moments."""

import gzip
import json
import os
import shutil
from pathlib import Path
from random import Random

import pytest
from kills import records_checkpointed
from observing import HTTP, T0, actors
from support import BIN, committed, rows, run, wait_until

SEED = os.environ.get("WEIR_SEED", "1")
WINDOW = ("weir", "window", "--time=t", "--key=k", "--window=tumbling:1m", "--output=out", *HTTP)
CHECKPOINTS = ("--checkpoint-dir=checkpoints", "--checkpoint-interval=20ms")


@pytest.fixture(autouse=True)
def input_folder(in_own_folder):
    Path("in").mkdir()


def append(path, *keys, second=0, end="\n"):
    with open(path, "a") as file:
        file.write("\n".join(json.dumps({"t": T0 + 1000 * second, "k": key}) for key in keys) + end)


def counts():
    return [(row["key"], row["count"]) for row in rows("\n".join(committed("out")))]


def once(*keys):
    return [(key, 1) for key in sorted(keys)]


def wait_for_records(job, count):
    def read():
        assert job.popen.poll() is None, job.stderr
        return sum(actor["records"]["in"] for actor in actors(job, "input"))

    wait_until(lambda: read() >= count, f"{count} records are read")


def drain(job):
    assert run("weir", "stop", job.address, "--drain").returncode == 0
    assert job.wait() == 0, job.stderr


def stop(job):
    job.popen.terminate()
    assert job.wait() == 0, job.stderr


@pytest.mark.sanitized
def test_every_row_counts_once_through_random_rotations_and_kills(start):
    random, log, rotated, written = Random(SEED), Path("in/app.log"), [], []
    log.touch()

    def begin():
        flags = f"--parallelism={random.randint(1, 3)}", "--input=in", "--follow"
        return start("upgraded_job", "copy", "--output=out", *flags, *CHECKPOINTS, *HTTP)

    def write():
        keys = [f"row-{len(written) + i}" for i in range(random.randint(1, 40))]
        written.extend(keys)
        with log.open("a") as file:
            file.writelines(json.dumps({"t": T0, "k": key, "other": 0}) + "\n" for key in keys)

    def wait_for_all():
        def checkpointed():
            assert job.popen.poll() is None, job.stderr
            return records_checkpointed(BIN / "weir", Path("checkpoints")) >= len(written)

        wait_until(checkpointed, "all rows are checkpointed")

    job = begin()
    for step in range(150):
        write()
        action = random.choice(["write", "wait", "rename", "truncate", "move", "compress", "delete", "kill"])
        name = Path(f"in/app.log.{step}")
        if action == "wait":
            wait_for_all()
        elif action == "rename":
            rotated.append(log.rename(name))
        elif action == "truncate":
            rotated.append(shutil.copy(log, name))
            log.write_text("")
        elif action == "kill":
            assert job.kill() == -9, job.stderr
            job = begin()
        elif rotated and action != "write":
            old = rotated.pop(random.randrange(len(rotated)))
            if action == "delete":
                wait_for_all()
            elif action == "compress" and old.suffix != ".gz":
                rotated.append(Path(f"{old}.gz"))
                rotated[-1].write_bytes(gzip.compress(old.read_bytes()))
            else:
                rotated.append(old.rename(Path(f"{name}.gz") if old.suffix == ".gz" else name))
            old.unlink(missing_ok=True)
    wait_for_all()
    drain(job)
    assert committed("out") == sorted(map(json.dumps, written))


@pytest.mark.parametrize("rotation", ["rename", "copy and truncate"])
@pytest.mark.parametrize("while_stopped", [False, True])
def test_a_single_log_is_followed_through_its_rotation(start, rotation, while_stopped):
    append("app.log", "a")
    append("app.log.2", "rotated before the job began")
    job = start(*WINDOW, *CHECKPOINTS, "--input=app.log", "--follow")
    wait_for_records(job, 1)
    if while_stopped:
        stop(job)
    append("app.log", "b")
    (os.rename if rotation == "rename" else shutil.copy)("app.log", "app.log.1")
    Path("app.log").write_text("")
    append("app.log", "c", second=60)
    if while_stopped:
        job = start(*WINDOW, *CHECKPOINTS, "--input=app.log", "--follow")
    wait_until(lambda: counts() == once("a", "b"), "the new file's watermark has fired the old one's window")
    drain(job)
    assert counts() == once("a", "b", "c")


def test_a_rewritten_file_is_read_again_and_reported(start):
    append("in/a", "a")
    job = start(*WINDOW, "--input=in", "--follow")
    wait_for_records(job, 1)
    Path("in/a").write_text("".join(json.dumps({"t": T0, "k": key}) + "\n" for key in "bc"))
    drain(job)
    assert counts() == once("a", "b", "c")
    assert "in/a was emptied or rewritten" in job.stderr


def test_a_file_that_another_replaces_is_reported(start):
    append("in/a", "a", "b")
    job = start(*WINDOW, "--input=in", "--follow")
    wait_for_records(job, 2)
    append("in/.edited", "a", "c")
    os.rename("in/.edited", "in/a")
    drain(job)
    assert counts() == [("a", 2), ("b", 1), ("c", 1)]
    assert "in/a was replaced by another file" in job.stderr


@pytest.mark.parametrize("earlier", [[], ["earlier"]], ids=["empty", "with a row"])
def test_a_single_logs_rotations_are_read_though_the_job_never_saw_them(start, earlier):
    Path("app.log").touch()
    if earlier:
        append("app.log", *earlier)
    os.utime("app.log", (1000, 1000))
    job = start(*WINDOW, *CHECKPOINTS, "--input=app.log", "--follow")
    wait_until(lambda: [actor for actor in actors(job, "input") if actor["splits"]], "the job has seen the log")
    wait_for_records(job, len(earlier))
    stop(job)
    for number, key in enumerate("ab", 1):
        append("app.log", key)
        shutil.copy("app.log", f"app.log.{number}")
        Path("app.log").write_text("")
    append("app.log", "c")
    job = start(*WINDOW, *CHECKPOINTS, "--input=app.log", "--follow")
    drain(job)
    assert counts() == once(*earlier, "a", "b", "c")


def test_files_that_are_joined_into_a_new_one_are_reported(start):
    append("in/a", "a")
    job = start(*WINDOW, "--input=in", "--follow")
    wait_for_records(job, 1)
    append("in/.all", "a", "b")
    os.remove("in/a")
    os.rename("in/.all", "in/joined")
    drain(job)
    assert counts() == [("a", 2), ("b", 1)]
    assert "in/joined starts with the same rows as in/a" in job.stderr


def test_a_drain_names_what_it_leaves_unread(start):
    append("in/long", *["a"] * 100_000)
    Path("in/other.csv").write_text(f"t,key\n{T0},a\n")
    job = start(*WINDOW, "--input=in", "--follow", "--rate=100")
    wait_for_records(job, 1)
    drain(job)
    assert "the drain leaves the rest of in/long unread" in job.stderr
    assert 'in/other.csv stays unread unless more of it comes: there is no column "k"' in job.stderr


def test_a_fresh_start_into_a_used_output_folder_is_warned_of():
    append("in/a", "a")
    assert "earlier run" not in run(*WINDOW, *CHECKPOINTS, "--input=in").stderr
    shutil.rmtree("checkpoints")
    assert "holds the output of an earlier run" in run(*WINDOW, *CHECKPOINTS, "--input=in").stderr


def test_a_drain_reads_last_lines_and_names_one_that_is_unfinished(start):
    job = start(*WINDOW, "--input=in", "--follow")
    assert job.address
    append("in/a.json", "a", end="")
    append("in/b.json", "b", "c", end='\n{"t":')
    drain(job)
    assert counts() == once("a", "b", "c")
    assert "in/b.json ends in an unfinished line" in job.stderr


def test_a_job_that_does_not_follow_knows_its_files_on_a_resume(start):
    append("in/a", "a")
    append("in/b", "b")
    job = start(*WINDOW, *CHECKPOINTS, "--input=in", "--follow")
    wait_for_records(job, 2)
    stop(job)
    append("in/a", "c")
    os.rename("in/a", "in/renamed")
    os.remove("in/b")
    append("in/new", "d")
    assert run(*WINDOW, *CHECKPOINTS, "--input=in").returncode == 0
    assert counts() == once("a", "b", "c", "d")


def test_a_drained_job_reads_no_more_when_it_is_started_again(start):
    append("in/a", "a")
    job = start(*WINDOW, *CHECKPOINTS, "--input=in", "--follow")
    wait_for_records(job, 1)
    drain(job)
    append("in/a", "b", second=600)
    again = run(*WINDOW, *CHECKPOINTS, "--input=in", "--follow")
    assert again.returncode == 0 and "read 1, emitted 1, late 0" in again.stderr, again.stderr


def test_a_crash_during_a_drain_goes_on_draining(start):
    command = "every_state", "--input=in.csv", "--follow", "--output=out", *CHECKPOINTS, "--unaligned-after=1ms"
    Path("in.csv").write_text("t,k,v,status\n" + "".join(f"{T0},k{key},1,paid\n" for key in range(100)))
    job = start(*command, "--slow", "--batch-size=4", "--credits=64", *HTTP)
    wait_until(lambda: records_checkpointed(BIN / "weir", Path("checkpoints")) == 100, "the input is checkpointed")
    start("weir", "stop", job.address, "--drain")
    wait_until(lambda: any("calendar" in line or "sliding" in line for line in committed("out")), "windows fire")
    assert job.kill() == -9
    assert run(*command).returncode == 0
    assert sum("calendar" in line for line in committed("out")) == 100
