"""Memory stays bounded: behind a slow sink, with more state than the budget, and under a cap."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from observing import HTTP, actors, get, metrics, wait_for_finding, wait_for_records
from support import BIN, committed, run, wait_until

MIB = 1 << 20
# The budget in MiB, and the cap on resident memory that goes with it.
BUDGET, CAP = (int(mib) for mib in os.environ.get("WEIR_STATE_MIB", "8,110").split(","))

pytestmark = pytest.mark.usefixtures("in_own_folder")


def peak_memory(pid):
    """Zero once the process has ended."""
    found = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def wait_for_peak(popen):
    """Waits for a clean exit, and returns the most memory that was resident. `wait4` would count this process's too."""
    peaks = []
    wait_until(lambda: peaks.append(peak_memory(popen.pid)) or popen.poll() is not None, "the job ends")
    assert popen.returncode == 0
    return max(peaks)


@pytest.mark.parametrize(("kind", "keys", "blocked"), [("none", 10**9, "source"), ("windows", 10**6, "window")])
def test_a_sink_that_nobody_reads_holds_everything_back(kind, keys, blocked):
    """The second case is one watermark that fires a million windows."""
    command = [BIN / "large_state", "--kind", kind, "--keys", str(keys), "--parallelism", "2", "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        try:
            address = re.search(r"http://(\S+)", job.stderr.readline())[1]

            def emitted_when_blocked():
                operators = json.loads(get(address, "/api/job"))["operators"]
                own = [actor for op in operators if op["name"] == blocked for actor in op["actors"]]
                if own and all(actor["activity"] == "backpressured" for actor in own):
                    return sum(actor["records"]["out"] for actor in own)

            assert wait_until(emitted_when_blocked, "the job is backpressured") < 250_000
            before = peak_memory(job.pid)
            for _ in range(700_000):
                assert job.stdout.readline()
            assert peak_memory(job.pid) - before < 16 * MIB
        finally:
            job.kill()


def peak_through_kills(start, job, records):
    """Kills the job twice, rescales it each time, and lets it end. Returns the most memory that it had."""
    job = [*job, "--output=out", "--state-dir=spill", "--checkpoint-dir=checkpoints", "--checkpoint-interval=200ms"]
    peaks = []
    for parallelism, share in (2, 0.4), (3, 0.7):
        # The rate leaves time to see the job before it ends.
        running = start(*job, *HTTP, "--parallelism", parallelism, "--rate", records // 4)

        def read_so_far(running=running):
            now = metrics(running)
            read = sum(actor["records"]["in"] for op in now["operators"][:1] for actor in op["actors"])
            return read if now["checkpoints_completed"] else 0

        wait_until(lambda share=share: read_so_far() > records * share, "part of the input is read")
        peaks.append(peak_memory(running.popen.pid))
        assert metrics(running)["restarts"] == 0, running.stderr
        running.kill()
    peaks.append(wait_for_peak(start(*job, "--parallelism", 2).popen))
    assert not list(Path("spill").iterdir())
    print("peaks in MiB:", [peak // MIB for peak in peaks])
    return max(peaks)


def sums_of(keys):
    return sorted(f"[{key},{2 * key + keys}]" for key in range(keys))


@pytest.mark.parametrize("kind", ["windows", "sessions", "timers"])
def test_ten_times_the_budget_stays_right_through_kills(kind, start):
    keys = BUDGET * 10 * 1024
    job = ["large_state", "--kind", kind, "--keys", keys, "--ballast", 1024, "--state-memory", f"{BUDGET}MiB"]
    assert peak_through_kills(start, job, 2 * keys) < CAP * MIB
    assert committed("out") == sums_of(keys)


@pytest.mark.parametrize("kind", ["window-sums", "session-sums"])
def test_sums_that_spill_without_reading_stay_right_through_kills(kind, start):
    keys = 200_000
    peak_through_kills(start, ["large_state", "--kind", kind, "--keys", keys, "--state-memory=1MiB"], 2 * keys)
    assert committed("out") == sums_of(keys)


@pytest.mark.parametrize(("kind", "copies"), [("map", 1), ("join", 2)])
def test_one_key_may_hold_many_times_the_budget(kind, copies, start):
    entries = 300_000
    peak_through_kills(start, ["large_state", "--kind", kind, "--keys", entries, "--state-memory=1MiB"], entries)
    assert committed("out") == [f"[{entries if kind == 'map' else 0},{copies * sum(range(entries))}]"]


def test_the_cap_holds_for_keys_of_a_megabyte(start):
    keys = [str(number).rjust(1_000_000, "k") for number in range(150)]
    Path("in.csv").write_text("t,k\n" + "".join(f"{time},{key}\n" for time, key in enumerate(keys * 2)))
    job = ["weir", "window", "--input=in.csv", "--time=t", "--key=k", "--window=tumbling:1d", "--threads=2"]
    assert peak_through_kills(start, [*job, "--memory=192MiB"], 2 * len(keys)) < 192 * MIB
    assert {row["key"]: row["count"] for row in map(json.loads, committed("out"))} == dict.fromkeys(keys, 2)


def test_too_low_a_cap_is_refused_with_the_least_that_holds(start):
    keys = 100_000
    job = ["large_state", "--kind=windows", "--keys", keys, "--ballast=1024", "--output=out", "--threads=2"]
    job += ["--checkpoint-dir=checkpoints", "--checkpoint-interval=200ms"]
    refused = run(*job, "--memory=10MiB")
    assert refused.returncode == 2
    least = int(re.search(r"Pass --memory (\d+)MiB", refused.stderr)[1])
    assert run(*job, f"--memory={least - 1}MiB").returncode == 2
    assert wait_for_peak(start(*job, f"--memory={least}MiB").popen) < least * MIB
    assert committed("out") == sums_of(keys)


def test_a_job_that_is_bound_by_its_disk_says_what_memory_would_cure_it(start):
    job = ["large_state", "--kind=updates", "--keys=300000", "--ballast=8", *HTTP]
    slow = start(*job, "--state-memory=1MiB")
    wait_for_records(slow, "process", 400_000)
    finding = wait_for_finding(slow, "disk_bound", "process")
    assert finding["summary"] in run("weir", "why", slow.address).stdout
    slow.kill()

    cured = start(*job, *re.match(r"--state-memory \w+", finding["remedy"])[0].split())
    wait_for_records(cured, "process", 1_000_000)
    assert [actor["disk_seconds"] for actor in actors(cured, "process") if actor["disk_seconds"]] == []


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--memory=1.5GiB", '--memory: "1.5GiB" is not a size'),
        ("--memory=lots", '--memory: "lots" is not a size'),
        ("--memory=256", "Is its unit missing?"),
        ("--state-dir=a-file", "--state-dir: a-file: cannot create the folder"),
    ],
)
def test_a_wrong_flag_is_refused_at_the_start(flag, words):
    Path("a-file").touch()
    done = run("large_state", "--kind=windows", "--keys=1", flag)
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert words in done.stderr


def test_what_cannot_spill_is_warned_of_when_it_breaks_the_cap():
    done = run("large_state", "--kind=timers", "--keys=3", "--ballast=100000000", "--memory=100MiB", "--threads=2")
    assert done.returncode == 0, done.stderr
    assert "gone over its cap of 100MiB" in done.stderr
