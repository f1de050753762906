"""What a job meets around it: files that are deleted, odd descriptors, and limits."""

import gzip
import json
import os
import resource
import subprocess
from pathlib import Path

import pytest
from kills import records_checkpointed
from observing import HTTP, T0, actors
from support import BIN, PATIENCE_SECONDS, call, committed, run, wait_until

WINDOW = ("weir", "window", "--input=in.csv", "--time=t", "--key=k")
CHECKPOINTS = ("--checkpoint-dir=checkpoints", "--checkpoint-interval=20ms")

pytestmark = pytest.mark.usefixtures("in_own_folder")


def append(seconds, key="a"):
    with open("in.csv", "a") as file:
        file.write(("" if file.tell() else "t,k\n") + "".join(f"{T0 + 1000 * second},{key}\n" for second in seconds))


def wait_for_checkpoint(records):
    wait_until(lambda: records_checkpointed(BIN / "weir", Path("checkpoints")) == records, "all is checkpointed")


def stop(job):
    job.popen.terminate()
    assert job.wait() == 0, job.stderr


def test_rows_whose_draft_is_deleted_are_not_reported_as_written(start):
    append(range(1500))
    flags = "--window=tumbling:1s", "--output=out", "--parallelism=1", "--checkpoint-dir=checkpoints"
    job = start(*WINDOW, *flags, "--checkpoint-interval=1h", "--follow")
    wait_until(lambda: list(Path("out").glob(".*")), "there is a draft")[0].unlink()
    job.popen.terminate()
    assert job.wait() == 1 and "was deleted before it was committed" in job.stderr
    assert run(*WINDOW, *flags).returncode == 0
    assert len(committed("out")) == 1500


def test_state_files_that_are_deleted_are_written_again(start):
    append([0])
    job = start(*WINDOW, "--window=tumbling:1h", "--follow", *CHECKPOINTS)
    wait_for_checkpoint(1)
    for path in Path("checkpoints").glob("state-*"):
        path.unlink()
    wait_until(lambda: "has been deleted" in job.stderr, "the job has noticed")
    stop(job)
    assert json.loads(run(*WINDOW, "--window=tumbling:1h", *CHECKPOINTS).stdout)["count"] == 1


def test_a_job_whose_checkpoints_are_gone_does_not_start_afresh(start):
    append(range(1500))
    flags = "--window=tumbling:1s", "--output=out", "--parallelism=1", "--checkpoint-dir=checkpoints"
    job = start(*WINDOW, *flags, "--checkpoint-interval=1h", "--follow", *HTTP)
    wait_until(lambda: sum(actor["records"]["in"] for actor in actors(job, "output")) == 1499, "all is written")
    for path in [*Path("checkpoints").iterdir(), *Path("out").glob(".*")]:
        path.unlink()
    # The lost draft makes it restart.
    run("weir", "savepoint", job.address, "savepoints")
    assert job.wait() == 1 and "was deleted while the job ran" in job.stderr


@pytest.mark.parametrize(("missing", "status"), [(["link"], 0), (["link", "renameat2"], 1)])
def test_a_checkpoint_folder_needs_no_hard_links(missing, status):
    errors = {"link": "EPERM", "renameat2": "EINVAL"}
    stubs = "".join(f'extern "C" int {name}() {{ errno = {errors[name]}; return -1; }}\n' for name in missing)
    Path("mount.cpp").write_text("#include <errno.h>\n" + stubs)
    call("g++", "-shared", "-fPIC", "mount.cpp", "-o", "mount.so")
    append([0])
    done = run(*WINDOW, "--window=tumbling:1s", *CHECKPOINTS, env={**os.environ, "LD_PRELOAD": "./mount.so"})
    assert done.returncode == status, done.stderr
    assert done.stdout.count("\n") == 1 if status == 0 else "neither hard links" in done.stderr


def test_results_do_not_go_into_a_file_that_took_the_number_of_standard_output():
    append(range(10))
    done = run(*WINDOW, "--window=tumbling:1s", *CHECKPOINTS, preexec_fn=lambda: os.close(1))
    assert done.returncode == 1 and "standard output" in done.stderr
    assert Path("checkpoints/lock").read_text() == ""


def test_a_non_blocking_output_that_is_full_is_waited_for():
    append(range(5000))
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    filler = os.write(writer, b"\n" * (1 << 20))
    with subprocess.Popen([BIN / "weir", *WINDOW[1:], "--window=tumbling:1s"], stdout=writer) as job:
        os.close(writer)
        with os.fdopen(reader, "rb", buffering=0) as output:
            lines = sum(piece.count(b"\n") for piece in iter(lambda: output.read(64), b""))
        assert (job.wait(PATIENCE_SECONDS), lines) == (0, filler + 5000)


def test_many_files_fit_a_low_limit_on_descriptors():
    Path("in").mkdir()
    for number in range(200):
        Path(f"in/{number}.csv").write_text("t,k\n" + "".join(f"{T0 + second * 1000},a\n" for second in range(20)))
    flags = "--input=in", "--time=t", "--window=tumbling:1000d", "--parallelism=4", "--batch-size=2"
    done = run("weir", "window", *flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    assert done.returncode == 0 and "read 4,000" in done.stderr, done.stderr


def test_a_limit_on_the_size_of_files_is_named():
    append(range(5000))
    flags = "--window=tumbling:1s", "--output=out"
    done = run(*WINDOW, *flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert done.returncode == 1 and "File too large" in done.stderr, done.stderr


def test_full_parallelism_needs_few_threads_and_no_more_descriptors_than_may_be_had(start):
    Path("in.csv").write_text("t,k\n" + "".join(f"{T0},{key}\n" for key in range(5000)) + f"{T0 + 1000},last\n")

    def usual_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (512, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    flags = "--window=tumbling:1s", "--output=out", "--parallelism=1024", "--threads=2", "--follow"
    job = start(*WINDOW, *flags, "--checkpoint-interval=100ms", preexec_fn=usual_limit)
    wait_until(lambda: job.popen.poll() is not None or len(committed("out")) == 5000, "the windows are committed")
    assert len(os.listdir(f"/proc/{job.popen.pid}/task")) < 100
    stop(job)


@pytest.mark.parametrize("flags", [["--parallelism=60", "--threads=2"], ["--threads=200"]])
def test_a_thread_that_cannot_be_had_is_an_error(flags):
    def room_for_few_threads():
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 30, resource.RLIM_INFINITY))
        resource.setrlimit(resource.RLIMIT_AS, (30 << 30, 30 << 30))

    append([0])
    done = run(*WINDOW, "--window=tumbling:1s", "--output=out", *flags, preexec_fn=room_for_few_threads)
    assert done.returncode == 1 and "cannot start a thread" in done.stderr, done.stderr


def test_many_gzipped_files_that_overlap_in_time_are_not_unpacked_over_and_over():
    packed = gzip.compress(("t,k\n" + "".join(f"{T0 + i},{'x' * 80}\n" for i in range(20_000))).encode(), 1)
    Path("in").mkdir()
    for number in range(100):
        Path(f"in/{number}.gz").write_bytes(packed)
    # A shell's counts include its children's.
    command = '"$0" window --input=in --time=t --window=tumbling:1d --parallelism=1; grep rchar /proc/$$/io'
    result, bytes_read = call("bash", "-c", command, BIN / "weir").splitlines()
    assert json.loads(result)["count"] == 2_000_000
    assert int(bytes_read.split()[1]) < 3 * 100 * len(packed)
