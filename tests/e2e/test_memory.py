"""Memory stays bounded: behind a slow sink, and with more state than the budget."""

import json
import os
import re
import subprocess
import urllib.request
from pathlib import Path

import pytest
from support import BIN, committed, wait_until

MIB = 1 << 20
# The budget in MiB, and the cap on resident memory that goes with it.
BUDGET, CAP = (int(mib) for mib in os.environ.get("WEIR_STATE_MIB", "8,110").split(","))


def job_metrics(address):
    with urllib.request.urlopen(f"http://{address}/api/job") as response:
        return json.load(response)


def peak_memory(pid):
    return int(re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def wait_for_peak(popen):
    """Waits for a clean exit, and returns the most memory that was resident."""
    _, status, usage = os.wait4(popen.pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024


@pytest.mark.parametrize(("kind", "keys", "blocked"), [("none", 10**9, "source"), ("windows", 10**6, "window")])
def test_a_sink_that_nobody_reads_holds_everything_back(kind, keys, blocked):
    """The second case is one watermark that fires a million windows."""
    command = [BIN / "large_state", "--kind", kind, "--keys", str(keys), "--parallelism", "2", "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        try:
            address = re.search(r"http://(\S+)", job.stderr.readline())[1]

            def emitted_when_blocked():
                actors = [a for op in job_metrics(address)["operators"] if op["name"] == blocked for a in op["actors"]]
                if actors and all(actor["activity"] == "backpressured" for actor in actors):
                    return sum(actor["records"]["out"] for actor in actors)

            assert wait_until(emitted_when_blocked, "the job is backpressured") < 250_000
            before = peak_memory(job.pid)
            for _ in range(700_000):
                assert job.stdout.readline()
            assert peak_memory(job.pid) - before < 16 * MIB
        finally:
            job.kill()


@pytest.mark.parametrize("kind", ["windows", "sessions", "timers"])
def test_ten_times_the_budget_stays_right_through_kills(kind, start, tmp_path):
    keys = BUDGET * 10 * 1024
    job = ["--kind", kind, "--keys", keys, "--ballast", 1024, "--output", tmp_path / "out", "--http", "127.0.0.1:0"]
    job += ["--state-memory", f"{BUDGET}MiB", "--state-dir", tmp_path / "spill"]
    job += ["--checkpoint-dir", tmp_path / "checkpoints", "--checkpoint-interval", "200ms"]
    for parallelism, share in (2, 0.4), (3, 0.7):
        # The rate leaves time to see the job before it ends.
        running = start("large_state", *job, "--parallelism", parallelism, "--rate", 40_000)

        def read_so_far(running=running):
            metrics = job_metrics(running.address)
            read = sum(a["records"]["in"] for op in metrics["operators"][:1] for a in op["actors"])
            return read if metrics["checkpoints_completed"] else 0

        wait_until(lambda share=share: read_so_far() > 2 * keys * share, "part of the input is read")
        assert peak_memory(running.popen.pid) < CAP * MIB
        running.kill()
    assert wait_for_peak(start("large_state", *job, "--parallelism", 2).popen) < CAP * MIB
    assert committed(tmp_path / "out") == sorted(f"[{key},{2 * key + keys}]" for key in range(keys))
    assert not list((tmp_path / "spill").iterdir())
