"""Each incident is brought about, and the runbook's commands are typed as they stand."""

import json
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from e2e.cluster import free_address
from observing import T0, answer_of, get, wait_for_finding
from sql_scripts import folder_lines, table
from support import BIN, ROOT, call, committed, wait_until

pytestmark = pytest.mark.usefixtures("in_own_folder")
SECTIONS = dict(re.findall(r"^#+ (.*?)\n.*?```sh\n(.*?)```", (ROOT / "docs/runbook.md").read_text(), re.S | re.M))
COLUMNS = "k STRING, n STRING, t BIGINT, ts AS TO_TIMESTAMP_LTZ(t, 3), WATERMARK FOR ts AS ts"


def script(output="totals", term="CAST(n AS INT)", condition="TRUE"):
    return (
        "SET 'execution.checkpointing.interval' = '100 ms';\n"
        + table("events", COLUMNS, path="in", format="json", source__monitor_interval="50 ms")
        + table("totals", "k STRING, total INT", path=output, format="csv")
        + f"CREATE VIEW parsed AS SELECT k, {term} AS n, ts FROM events WHERE {condition};\n"
        + "INSERT INTO totals SELECT k, SUM(n) FROM TABLE(TUMBLE(TABLE parsed, DESCRIPTOR(ts), INTERVAL '1' MINUTE))\n"
        + "GROUP BY window_start, window_end, k;\n"
    )


def send(*rows, file="a.jsonl"):
    with open(Path("in") / file, "a") as out:
        out.writelines(json.dumps({"k": k, "n": str(n), "t": T0 + 1000 * second}) + "\n" for k, n, second in rows)


class Operator:
    """One shell, in which the job runs in the background."""

    def __init__(self):
        self.address, self._typed = free_address(), 0
        with open("screen", "w") as screen:
            options = {"stdin": subprocess.PIPE, "stdout": screen, "stderr": screen, "text": True, "process_group": 0}
            self.shell = subprocess.Popen(["bash"], env=os.environ | {"PATH": f"{BIN}:/usr/bin:/bin"}, **options)
        self.type("trap 'echo \"failed: $BASH_COMMAND\"' ERR")

    def type(self, commands):
        """Returns what they printed. None may fail."""
        self._typed += 1
        before = len(Path("screen").read_text())
        print(commands.replace("127.0.0.1:8080", self.address), file=self.shell.stdin)
        print(f"echo typed {self._typed}", file=self.shell.stdin, flush=True)
        wait_until(lambda: f"typed {self._typed}\n" in Path("screen").read_text(), "the commands are done")
        printed = Path("screen").read_text()[before:]
        assert not re.search("^failed: ", printed, re.M), printed
        return printed

    def follow(self, section):
        printed = self.type(SECTIONS[section])
        wait_until(lambda: answer_of(self.address, "/readyz")[0] == 200, "the job runs")
        return printed

    def metrics(self):
        return json.loads(get(self.address, "/api/job"))

    def wait_until_saved(self, records):
        wait_until(lambda: sum(a["records"]["in"] for a in self.metrics()["operators"][0]["actors"]) == records, "read")
        done = self.metrics()["checkpoints_completed"]
        wait_until(lambda: self.metrics()["checkpoints_completed"] > done + 1, "they are in a checkpoint")

    def sees_totals(self, *expected, folder="totals"):
        wait_until(lambda: len(folder_lines(Path(folder))) >= len(expected), "the window fires")
        assert folder_lines(Path(folder)) == list(expected)
        assert self.metrics()["state"] == "running"


@pytest.fixture
def operator():
    """Its job has an open window, in which a has 3 and b has 10."""
    Path("in").mkdir()
    Path("job.sql").write_text(script())
    send(("a", 1, 0), ("a", 2, 1), ("b", 10, 2))
    operator = Operator()
    try:
        operator.follow("Runbook")
        operator.wait_until_saved(3)
        yield operator
    finally:
        with suppress(ProcessLookupError):
            os.killpg(operator.shell.pid, signal.SIGKILL)
        operator.shell.wait()


def test_a_crash_on_a_record(operator):
    send(("a", "four", 3), ("a", 4, 4))
    operator.type("wait")
    assert "four" in operator.type("$job || true")
    operator.follow("It crashes on a record")
    send(("c", 0, 61))
    operator.sees_totals("a,7", "b,10")
    wait_until(lambda: committed("failed"), "the record is set aside")
    assert ["four" in json.loads(line)["cause"] for line in committed("failed")] == [True]


def test_falling_behind(operator):
    operator.type("weir stop $addr; wait; $job --parallelism 1 --rate 50 &")
    send(*[("a", 1, 3)] * 20_000, ("c", 0, 61))
    wait_until(lambda: answer_of(operator.address, "/readyz")[0] == 200, "the job runs, slowly")
    assert "ACTOR" in operator.follow("It falls behind")
    operator.sees_totals("a,20003", "b,10")
    assert max(len(op["actors"]) for op in operator.metrics()["operators"]) == 4


def test_firing_nothing(operator):
    send(("a", 4, 3), ("c", 0, 61), file="b.jsonl")
    wait_for_finding(operator, "watermark_held")
    printed = operator.follow("It fires nothing")
    assert "a.jsonl" in printed and "table.exec.source.idle-timeout" in printed
    operator.sees_totals("a,7", "b,10")


@pytest.fixture
def small_disk():
    if os.geteuid() != 0 and "CI" not in os.environ:
        pytest.skip("mounting a small disk needs root")
    Path("state").mkdir()
    folder = Path("state").resolve()
    call("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder)
    yield
    call("umount", "--lazy", folder)


def fill_the_disk(operator):
    def is_failing():
        # A checkpoint that completes frees the files of the one before it.
        with suppress(OSError), open("state/ballast", "ab", buffering=0) as ballast:
            while ballast.write(bytes(4096)):
                pass
        return "Checkpoints are failing" in answer_of(operator.address, "/readyz")[1]

    wait_until(is_failing, "checkpoints fail")
    send(("a", 4, 3), ("c", 0, 61))


def test_a_full_disk_that_is_left(small_disk, operator):
    fill_the_disk(operator)
    Path("larger-disk").mkdir()
    assert "No space left" in operator.follow("It runs out of disk")
    operator.sees_totals("a,7", "b,10")


def test_a_full_disk_on_which_room_is_made(small_disk, operator):
    fill_the_disk(operator)
    Path("state/ballast").unlink()
    operator.sees_totals("a,7", "b,10")
    wait_until(lambda: answer_of(operator.address, "/readyz")[0] == 200, "the job is ready again")


def test_an_upgrade(operator):
    Path("new.sql").write_text(script(condition="k <> 'b'"))
    assert "The job would start" in operator.follow("It must be upgraded")
    send(("a", 4, 3), ("b", 500, 4), ("c", 0, 61))
    operator.sees_totals("a,7", "b,10")


def test_reprocessing(operator):
    send(("a", 5, 61))
    operator.sees_totals("a,3", "b,10")
    Path("again.sql").write_text(script("corrected", "100 * CAST(n AS INT)"))
    operator.follow("It must be reprocessed")
    send(("a", 1, 62), ("c", 0, 121))
    operator.sees_totals("a,300", "a,600", "b,1000", folder="corrected")
