"""Recovery, savepoints and the control routes, as an operator meets them."""

import contextlib
import http.client
import json
import os
import shutil
import signal
from random import Random

import pytest
from kills import newest_checkpoint
from support import BIN, PATIENCE_SECONDS, ROOT, committed, rows, run, wait_until

FIXTURES = ROOT / "tests/fixtures/savepoint-v1"
CHECKPOINTS = ("--checkpoint-dir", "checkpoints")
HEADER = "t,k,v\n"


@pytest.fixture(autouse=True)
def without_a_token(in_own_folder, monkeypatch):
    monkeypatch.delenv("WEIR_TOKEN", raising=False)


def window(*flags, **changes):
    """The arguments of the job that most tests run, with times in seconds. None leaves a flag out."""
    usual = {"input": "in.csv", "time": "t", "key": "k", "value": "v", "window": "tumbling:10s", "output": "out"}
    # Always aligned, so that what a checkpoint commits does not depend on the machine's load.
    usual |= {"time_unit": "s", "checkpoint_interval": "20ms", "unaligned_after": "1h"}
    chosen = [f"--{name.replace('_', '-')}={value}" for name, value in (usual | changes).items() if value is not None]
    return ["weir", "window", *chosen, *flags]


def succeed(*args, **options):
    done = run(*args, **options)
    assert done.returncode == 0, done.stderr
    return done


def fail(*args, **options):
    done = run(*args, **options)
    assert done.returncode == 1, done.stderr
    return done.stderr


def append(*lines):
    with open("in.csv", "a") as file:
        file.write(("" if file.tell() else HEADER) + "".join(f"{line}\n" for line in lines))


def records(first, end, keys=50):
    """Ten records for each second in [first, end)."""
    random = Random(first)
    return [f"{t},key-{random.randrange(keys)},{random.randrange(100)}" for t in range(first, end) for _ in range(10)]


def counts(folder="out"):
    """(second at which the window starts, count) of each committed row."""
    return sorted((int(row["start"][17:19]), row["count"]) for row in map(json.loads, committed(folder)))


def undisturbed(**changes):
    succeed(*window(output="undisturbed", **changes))
    return committed("undisturbed")


def request(address, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection(address, timeout=PATIENCE_SECONDS)
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def metrics(address):
    return json.loads(request(address, "GET", "/api/job")[1])


def inspect(path="checkpoints"):
    return json.loads(succeed("weir", "inspect", path, "--json").stdout)


def operator(job, name):
    return next(op for op in job["operators"] if op["name"] == name)


def records_in_file():
    with open("in.csv") as file:
        return len(file.readlines()) - 1


@pytest.fixture
def follow(start):
    """Starts a job that follows in.csv, and returns it once it has read all that is there."""

    def start_following(*flags, **changes):
        job = start(*window("--follow", "--http=127.0.0.1:0", *flags, **changes))

        def caught_up():
            assert job.popen.poll() is None, job.stderr
            now = metrics(job.address)
            sources = now["operators"][0]["actors"] if now["state"] == "running" else []
            return sum(actor["records"]["in"] for actor in sources) == records_in_file()

        wait_until(caught_up, "the job has read its input")
        return job

    return start_following


def terminate(job):
    job.popen.send_signal(signal.SIGTERM)
    assert job.wait() == 0, job.stderr


def crash_after_a_checkpoint(job):
    wait_until(lambda: newest_checkpoint("checkpoints"), "a checkpoint completes")
    wait_until(lambda: operator(inspect(), "input")["records"]["in"] == records_in_file(), "all is checkpointed")
    job.kill()


def savepoint(job, *flags, **options):
    return succeed("weir", "savepoint", job.address, "savepoints", *flags, **options).stdout.strip()


@pytest.fixture
def stopped(follow):
    """A job that stopped with [0, 10) committed and [10, 20) open, and has one more record to read."""
    append("1,a,1", "11,a,2")
    terminate(follow(*CHECKPOINTS, "--checkpoints-kept=3"))
    append("12,a,3")


@pytest.fixture
def saved(follow):
    """The same job's savepoint."""
    append("1,a,1", "11,a,2")
    job = follow()
    path = savepoint(job, "--stop")
    assert job.wait() == 0
    append("12,a,3")
    return path


# Recovery


def test_rerunning_a_finished_job_adds_nothing():
    append(*records(0, 50))
    succeed(*window(*CHECKPOINTS))
    append(*records(50, 60))
    first = committed("out")
    for parallelism in (1, 3):
        assert "already finished" in succeed(*window(*CHECKPOINTS, parallelism=parallelism)).stderr
        assert committed("out") == first != []


def test_sigterm_commits_and_leaves_windows_open(follow):
    append("1,a,1", "11,a,2")
    job = follow(*CHECKPOINTS, checkpoint_interval="1h")
    assert counts() == []
    terminate(job)
    assert counts() == [(0, 1)]

    append("12,a,3")
    assert "resuming from checkpoint" in succeed(*window(*CHECKPOINTS)).stderr
    assert counts() == [(0, 1), (10, 2)]


def test_two_jobs_cannot_share_a_folder(follow):
    append("1,a,1", "11,a,2")
    first = follow(*CHECKPOINTS)
    assert "another job is using this checkpoint folder" in fail(*window(*CHECKPOINTS))
    terminate(first)
    assert counts() == [(0, 1)]


def test_a_pipe_warns_that_it_cannot_replay():
    assert "cannot replay" in succeed(*window(*CHECKPOINTS, input="-"), input=HEADER + "1,a,1\n").stderr
    assert "cannot replay" not in succeed(*window(input="-"), input=HEADER + "1,a,1\n").stderr


def test_a_bad_row_stops_once_and_can_then_be_set_aside(stopped):
    append("soon,a,1", "13,a,4")
    errors = fail(*window(*CHECKPOINTS))
    assert "in.csv:5" in errors
    assert "restarting" not in errors

    succeed(*window(*CHECKPOINTS, "--bad-output=bad"))
    assert counts() == [(0, 1), (10, 3)]
    assert [json.loads(line)["where"] for line in committed("bad")] == ["in.csv:5"]


@pytest.mark.parametrize("replacement", ["5,b,1\n15,b,2\n16,b,2\n", "1,a,1\n"], ids=["other rows", "shorter"])
def test_a_replaced_input_is_refused(stopped, tmp_path, replacement):
    (tmp_path / "in.csv").write_text(HEADER + replacement)
    errors = fail(*window(*CHECKPOINTS))
    assert "in.csv" in errors and "replaced or cut short" in errors
    assert counts() == [(0, 1)]


@pytest.mark.parametrize("kept", [1, 3])
def test_only_kept_checkpoints_and_their_files_stay(follow, tmp_path, kept):
    folder, ever = tmp_path / "checkpoints", set()
    for life in range(5):
        append(*records(20 * life, 20 * life + 20))
        terminate(follow(*CHECKPOINTS, f"--checkpoints-kept={kept}", parallelism=1 + life % 2))
        ever |= {file.name for file in folder.glob("state-*")}

    manifests = list(folder.glob("checkpoint-*"))
    assert len(manifests) == kept
    assert {inspect(manifest)["id"]["number"] for manifest in manifests} == {
        newest_checkpoint(folder) - age for age in range(kept)
    }
    state = {file.name for file in folder.glob("state-*")}
    assert state == {name for name in ever if any(name.encode() in file.read_bytes() for file in manifests)} != ever
    assert len(list(folder.iterdir())) == len(state) + kept + len(["lock", "epoch", "completed", "committed"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"window": "tumbling:20s"}, "20s"), ({"window": "session:10s"}, "sessions"), ({"key": "v"}, "key v")],
)
def test_a_job_that_no_longer_fits_is_refused(stopped, change, reason):
    saved_as, now = fail(*window(*CHECKPOINTS, **change)).split("is now")
    assert "no longer fits its state" in saved_as and "windows of 10s" in saved_as and "key k" in saved_as
    assert reason in now
    succeed(*window(*CHECKPOINTS))
    assert counts() == [(0, 1), (10, 2)]


def test_a_sink_may_be_added_and_removed_after_a_stop(stopped, follow):
    append("2,a,1")
    terminate(follow(*CHECKPOINTS, "--late-output=late", checkpoint_interval="1h"))
    succeed(*window(*CHECKPOINTS))
    assert len(committed("late")) == 1
    assert counts() == [(0, 1), (10, 2)]


def test_pitfall_11_a_restart_remembers_the_watermark(follow):
    append("1,a,1", "11,a,1")
    crash_after_a_checkpoint(follow(*CHECKPOINTS, "--late-output=late"))
    append("2,a,1")
    succeed(*window(*CHECKPOINTS, "--late-output=late"))
    assert counts() == [(0, 1), (10, 1)]
    assert [json.loads(line)["t"] for line in committed("late")] == [2]


def test_pitfall_13_checkpoints_complete_behind_a_slow_sink(start):
    append(*records(0, 5_000, keys=1_000))
    os.mkfifo("pipe")
    pipe = os.open("pipe", os.O_RDWR | os.O_NONBLOCK)
    flags = [*CHECKPOINTS, "--http=127.0.0.1:0", "--batch-size=64"]
    program, *args = window(*flags, output=None, parallelism=2, unaligned_after="10ms")
    job = start("/bin/sh", "-c", 'exec "$@" > pipe', "sh", BIN / program, *args)
    printed = bytearray()

    def read_some(size):
        with contextlib.suppress(BlockingIOError):
            printed.extend(os.read(pipe, size))

    def unaligned_checkpoints():
        read_some(2_000)
        return sum(c["unaligned"] and not c["in_progress"] and not c["error"] for c in metrics(address)["checkpoints"])

    address = job.address
    wait_until(lambda: unaligned_checkpoints() >= 3, "three unaligned checkpoints complete")
    now = metrics(address)
    assert now["checkpoints_failed"] == 0
    assert operator(now, "input")["actors"][0]["records"]["in"] < records_in_file()

    def sink_is_named():
        read_some(500)
        findings = json.loads(request(address, "GET", "/api/why")[1])["findings"]
        return any('"output"' in finding["summary"] for finding in findings)

    wait_until(sink_is_named, "the slow stage is named")

    def frozen_at_an_unaligned_checkpoint():
        job.popen.send_signal(signal.SIGCONT)
        read_some(2_000)
        metrics(address)
        job.popen.send_signal(signal.SIGSTOP)
        os.waitpid(job.popen.pid, os.WUNTRACED)
        return inspect()["unaligned"]

    wait_until(frozen_at_an_unaligned_checkpoint, "the newest checkpoint is unaligned")
    job.kill()
    read_some(1 << 20)
    os.close(pipe)

    assert "needs --checkpoint-dir" in fail(*window("--restore=checkpoints", output=None, parallelism=3))
    rest = succeed(*window(*CHECKPOINTS, output=None, parallelism=3)).stdout
    whole_lines, resumed = printed.decode().split("\n")[:-1], rest.splitlines()
    # Standard output takes no part in commits, so what was printed after the checkpoint comes again.
    assert sorted({*whole_lines, *resumed}) == undisturbed()
    assert len(set(resumed)) == len(resumed) and whole_lines[0] not in resumed
    assert operator(inspect(), "window")["parallelism"] == 3


def test_pitfall_16_any_parallelism_restores(follow):
    shape = {"window": "sliding:30s/10s"}
    for life, parallelism in enumerate([2, 1, 200]):
        append(*records(25 * life, 25 * life + 25, keys=500))
        terminate(follow(*CHECKPOINTS, parallelism=parallelism, **shape))
        assert operator(inspect(), "window")["parallelism"] == parallelism
    succeed(*window(*CHECKPOINTS, parallelism=2, **shape))
    assert committed("out") == undisturbed(**shape)


# Damage


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


DAMAGE = {
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:-1]),
    "emptied": lambda file: file.write_bytes(b""),
    "lengthened": lambda file: file.write_bytes(file.read_bytes() + b"\0"),
    "altered": flip_a_bit,
    "missing": lambda file: file.unlink(),
}


def newest_manifest(folder):
    return next(folder.glob(f"checkpoint-*-{newest_checkpoint(folder)}"))


def state_file_of(manifest):
    return next(file for file in manifest.parent.glob("state-*") if file.name.encode() in manifest.read_bytes())


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("target", ["manifest", "state"])
def test_a_damaged_checkpoint_is_named_and_can_be_repaired(stopped, tmp_path, target, damage):
    manifest = newest_manifest(tmp_path / "checkpoints")
    file = manifest if target == "manifest" else state_file_of(manifest)
    good = file.read_bytes()
    DAMAGE[damage](file)
    # Twice, since the first failure must not clear the way for a fresh start.
    for command in (["weir", "inspect", "checkpoints"], window(*CHECKPOINTS), window(*CHECKPOINTS)):
        assert f"checkpoints/{file.name}: this checkpoint file" in fail(*command)
    assert counts() == [(0, 1)]

    file.write_bytes(good)
    succeed(*window(*CHECKPOINTS))
    assert counts() == [(0, 1), (10, 2)]


@pytest.mark.parametrize("damage", ["truncated", "altered", "missing"])
@pytest.mark.parametrize("target", ["manifest", "state"])
def test_a_damaged_savepoint_is_named_and_can_be_repaired(saved, tmp_path, target, damage):
    manifest = tmp_path / saved / "savepoint"
    file = manifest if target == "manifest" else state_file_of(manifest)
    good = file.read_bytes()
    DAMAGE[damage](file)
    for flags in ((), CHECKPOINTS):
        assert f"{file}: this checkpoint file" in fail(*window("--restore", saved, *flags))

    file.write_bytes(good)
    succeed(*window("--restore", saved, *CHECKPOINTS))
    assert counts() == [(0, 1), (10, 2)]


def test_state_files_with_no_manifest_are_not_a_fresh_start(stopped, tmp_path):
    for file in (tmp_path / "checkpoints").glob("c*"):
        file.unlink()
    assert "checkpoints/checkpoint-*: this checkpoint file is missing" in fail(*window(*CHECKPOINTS))


def test_an_older_manifest_under_the_newest_name_is_refused(stopped, follow, tmp_path):
    older = newest_manifest(tmp_path / "checkpoints").read_bytes()
    terminate(follow(*CHECKPOINTS))
    newest = newest_manifest(tmp_path / "checkpoints")
    newest.write_bytes(older)
    assert f"{newest.name}: this checkpoint file is altered" in fail(*window(*CHECKPOINTS))


def test_a_folder_from_a_backup_does_not_repeat_output(stopped):
    shutil.copytree("checkpoints", "backup")
    succeed(*window(*CHECKPOINTS))
    assert "would be written twice" in fail(*window("--checkpoint-dir=backup"))
    assert counts() == [(0, 1), (10, 2)]


# Savepoints


@pytest.mark.parametrize("shape", ["sliding:30s/10s", "session:4s"])
@pytest.mark.parametrize("flags", [(), CHECKPOINTS], ids=["no checkpoints", "checkpoints"])
def test_a_savepoint_moves_and_restores_at_another_parallelism(follow, flags, shape):
    append(*records(0, 45))
    job = follow(*flags, window=shape, parallelism=2)
    path = savepoint(job, "--stop")
    assert job.wait() == 0
    shutil.rmtree("checkpoints", ignore_errors=True)
    shutil.move(path, "elsewhere")
    before = inspect("elsewhere")

    append(*records(45, 90))
    succeed(*window("--restore=elsewhere/", *flags, window=shape, parallelism=5))
    assert committed("out") == undisturbed(window=shape)
    assert inspect("elsewhere") == before


@pytest.mark.parametrize("flags", [(), CHECKPOINTS], ids=["no checkpoints", "checkpoints"])
def test_a_job_goes_on_after_a_savepoint(follow, flags):
    append("1,a,1", "11,a,2")
    job = follow(*flags)
    path = savepoint(job)
    assert counts() == [(0, 1)]
    append("12,a,3", "21,a,4")
    wait_until(lambda: counts() == [(0, 1), (10, 2)], "the job commits more")
    terminate(job)

    succeed(*window("--restore", path, output="branch"))
    assert counts("branch") == [(10, 2), (20, 1)]


def test_restore_yields_to_later_checkpoints_of_the_same_run(follow):
    append("1,a,1", "11,a,2")
    job = follow(*CHECKPOINTS)
    path = savepoint(job)
    append("21,a,4")
    crash_after_a_checkpoint(job)
    assert "resuming from checkpoint" in succeed(*window("--restore", path, *CHECKPOINTS)).stderr
    assert counts() == [(0, 1), (10, 1), (20, 1)]


def test_restore_yields_to_checkpoints_that_descend_from_it(saved, follow):
    append("21,a,4")
    job = follow("--restore", saved, *CHECKPOINTS)
    assert "starting from" in job.stderr
    crash_after_a_checkpoint(job)
    assert "resuming from checkpoint" in succeed(*window("--restore", saved, *CHECKPOINTS)).stderr
    assert counts() == [(0, 1), (10, 2), (20, 1)]


def test_a_restored_job_no_longer_needs_its_savepoint(saved, follow):
    follow("--restore", saved, *CHECKPOINTS).kill()
    shutil.rmtree(saved)
    succeed(*window(*CHECKPOINTS))
    assert counts() == [(0, 1), (10, 2)]


def test_a_savepoint_that_cannot_be_written_leaves_the_job_running(follow):
    append("1,a,1")
    job = follow(*CHECKPOINTS)
    assert "the savepoint failed" in fail("weir", "savepoint", job.address, "in.csv/inside", "--stop")
    append("11,a,2")
    wait_until(lambda: counts() == [(0, 1)], "the job reads and commits again")


def test_wrong_paths_are_refused(saved):
    for path in ("nowhere", "savepoints"):
        assert f"{path}: no savepoint or checkpoint is there" in fail(*window("--restore", path))
        assert f"{path}: no savepoint or checkpoint is there" in fail("weir", "inspect", path)
    assert "this is a savepoint" in fail(*window("--checkpoint-dir", saved))
    assert "no longer fits its state" in fail(*window("--restore", saved, window="tumbling:1m"))
    assert counts() == [(0, 1)]


@pytest.mark.parametrize("parallelism", [1, 2, 7])
@pytest.mark.parametrize(("name", "shape"), [("sliding", "sliding:30s/10s"), ("session", "session:4s")])
def test_savepoints_of_version_1_restore(name, shape, parallelism):
    assert inspect(FIXTURES / name)["format_version"] == 1
    command = window("--restore", name, "--lateness=5s", output=None, window=shape, parallelism=parallelism)
    assert rows(succeed(*command, cwd=FIXTURES).stdout) == rows((FIXTURES / f"{name}.jsonl").read_text())


# weir stop and weir inspect


def test_stop_keeps_windows_open(follow):
    append("1,a,1", "11,a,2")
    job = follow(*CHECKPOINTS)
    succeed("weir", "stop", job.address)
    assert counts() == [(0, 1)]
    assert job.wait() == 0
    succeed(*window(*CHECKPOINTS))
    assert counts() == [(0, 1), (10, 1)]


def test_stop_with_drain_fires_them_and_finishes_the_job(follow):
    append("1,a,1", "11,a,2")
    job = follow(*CHECKPOINTS)
    succeed("weir", "stop", job.address, "--drain")
    assert counts() == [(0, 1), (10, 1)]
    assert job.wait() == 0
    append("12,a,3")
    assert "already finished" in succeed(*window(*CHECKPOINTS)).stderr
    assert counts() == [(0, 1), (10, 1)]


def test_inspect_describes_a_savepoint(saved):
    job = inspect(saved)
    assert (job["savepoint"], job["finished"], job["unaligned"]) == (True, False, False)
    assert operator(job, "window")["file_bytes"] > 0
    text = succeed("weir", "inspect", saved).stdout
    assert text.startswith("Savepoint ")
    assert "split in.csv: 2 read, watermark 1970-01-01T00:00:10.999Z" in text
    assert "windows of 10s" in text


def test_inspect_reads_the_folder_of_a_running_job(start):
    append(*records(0, 20_000, keys=10_000))
    start(*window(*CHECKPOINTS, "--follow", "--rate=20000", checkpoint_interval="1ms"))
    wait_until(lambda: newest_checkpoint("checkpoints"), "a checkpoint completes")
    numbers = [inspect()["id"]["number"] for _ in range(30)]
    assert numbers == sorted(numbers)


# Control routes

ROUTES = {"/api/stop": "{}", "/api/savepoint": '{"folder": "savepoints", "stop": true}'}


def assert_untouched(address):
    assert metrics(address)["state"] == "running"
    assert not os.path.exists("savepoints")


def test_control_routes_take_only_a_post_that_no_page_sent(follow):
    append("1,a,1")
    address = follow().address
    for path, body in ROUTES.items():
        for method in ("GET", "PUT", "OPTIONS"):
            assert request(address, method, path, body)[0] == 405
        for headers in ({"Origin": "http://example.invalid"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}):
            assert request(address, "POST", path, body, headers)[0] == 403
        assert request(address, "POST", path, "{")[0] == 400
    assert_untouched(address)


def listen_everywhere(start, **options):
    append("1,a,1")
    job = start(*window("--follow", "--http=0.0.0.0:0"), **options)
    address = "127.0.0.1:" + job.address.rpartition(":")[2]
    wait_until(lambda: metrics(address)["state"] == "running", "the job runs")
    return job, address


def test_beyond_loopback_a_job_with_no_token_cannot_be_changed(start):
    _, address = listen_everywhere(start)
    for path, body in ROUTES.items():
        assert request(address, "POST", path, body)[0] == 403
    assert "needs a token" in fail("weir", "stop", address)
    assert_untouched(address)


def test_a_token_must_match(start):
    with_token = os.environ | {"WEIR_TOKEN": "sesame"}
    job, address = listen_everywhere(start, env=with_token)
    for path, body in ROUTES.items():
        for given in ("", "sesame", "Bearer ", "Bearer sesam", "Bearer sesame2"):
            assert request(address, "POST", path, body, {"Authorization": given})[0] == 401
    assert "token is missing or wrong" in fail("weir", "stop", address)
    assert_untouched(address)
    succeed("weir", "stop", address, env=with_token)
    assert job.wait() == 0


def test_a_token_holds_on_loopback_too(follow):
    append("1,a,1")
    address = follow("--http-token=sesame").address
    assert "token is missing or wrong" in fail("weir", "savepoint", address, "savepoints")
    assert_untouched(address)


def test_a_file_under_another_spelling_of_its_path_is_not_read_again(start, tmp_path):
    (tmp_path / "in.csv").write_text("t\n1000\n11000\n12000\n")
    job = ["window", "--time", "t", "--window", "tumbling:10s", "--checkpoint-dir", tmp_path / "c"]
    first = start("weir", *job, "--input", "in.csv", "--follow", cwd=tmp_path)
    wait_until(lambda: first.stdout, "the first window fires")
    first.popen.terminate()
    assert first.wait() == 0
    second = run("weir", *job, "--input", tmp_path / "in.csv", cwd=tmp_path)
    assert [row["count"] for row in rows(second.stdout)] == [2]
