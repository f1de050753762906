"""The log's two formats, the progress line, config files, and secrets."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
from observing import HTTP, MARKUP, events, get, metrics, wait_for_finding
from sql_scripts import refusal, table
from support import BIN, rows, run, wait_until

pytestmark = pytest.mark.usefixtures("in_own_folder")
WINDOW = "window", "--input=in.jsonl", "--time=t", "--key=k", "--window=tumbling:1m"
SECRET = "correct-horse/battery"


def on_terminal(*args):
    """What `weir` writes on one."""
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([BIN / "weir", *args], stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    return shown.decode()


def test_a_line_has_the_time_and_the_job_unless_it_goes_to_a_terminal():
    Path("in.jsonl").write_text(events(("a", 0)))
    began = datetime.now(UTC).replace(microsecond=0)
    time, rest = run("weir", *WINDOW).stderr.split(" ", 1)
    assert began <= datetime.fromisoformat(time) <= datetime.now(UTC)
    assert rest.startswith("[window] weir: info: finished")
    assert on_terminal(*WINDOW, "--output=out").startswith("weir: info: finished")


@pytest.mark.parametrize(
    ("text", "flags", "levels"),
    [
        (events(("a", 600_000), ("a", 0)), [], ["info", "warning"]),
        ("not JSON\n", ["--log-level=off"], ["error"]),
        ("", ["--no-such-flag"], ["error"]),
        ("", ["--parallelism=x"], ["error"]),
    ],
    ids=["late", "failure", "unknown flag", "wrong value"],
)
def test_every_line_is_json_with_that_format(text, flags, levels):
    Path("in.jsonl").write_text(text)
    lines = [json.loads(line) for line in run("weir", *WINDOW, "--log-format=json", *flags).stderr.splitlines()]
    assert [line["level"] for line in lines] == levels
    for line in lines:
        assert list(line) == ["time", "level", "job", "message"] and datetime.fromisoformat(line["time"])
        assert line["job"] == ("window" if text else "")


def test_a_name_with_markup_stays_text():
    logged = run("observed_job", "--name", MARKUP, "--count=1", "--log-format=json").stderr
    assert [json.loads(line)["job"] for line in logged.splitlines()] == [MARKUP + " job"]
    assert len(run("observed_job", "--name", MARKUP, "--count=1").stderr.splitlines()) == 1


@pytest.mark.parametrize("files", [1, 100])
def test_a_terminal_shows_how_far_a_job_is(files):
    Path("in").mkdir()
    for number in range(files):
        Path(f"in/{number}.jsonl").write_text(events(*(("a", 10 * n) for n in range(30_000 // files))))
    shown = on_terminal("window", "--input=in", *WINDOW[2:], "--rate=10000", "--output=out", "--parallelism=1")
    looks = re.findall(r"(\d+)%: read ([\d,]+), [\d,]+ records/s, [\d.]+s left\r", shown)
    assert looks, shown
    for percent, read in looks:
        assert int(percent) == pytest.approx(int(read.replace(",", "")) / 300, abs=3)


def test_a_later_config_file_wins_and_the_command_line_over_both():
    Path("in.jsonl").write_text(events(("a", 0), ("a", 61_000)))
    Path("base.toml").write_text('input = "in.jsonl"\ntime = "t"\nwindow = "tumbling:1m"\n')
    Path("site.toml").write_text('window = "tumbling:1h"\n')
    both = "window", "--config=base.toml", "--config", "site.toml"
    assert [row["count"] for row in rows(run("weir", *both).stdout)] == [2]
    assert [row["count"] for row in rows(run("weir", *both, "--window=tumbling:1s").stdout)] == [1, 1]
    assert "missing.toml" in run("weir", *both, "--config=missing.toml").stderr


def test_a_config_file_takes_values_from_the_environment(monkeypatch):
    Path("in.jsonl").write_text(events(("a", 0)))
    Path("job.toml").write_text('parallelism = "${env:WIDTH}"\n')
    unset = run("weir", *WINDOW, "--config=job.toml")
    assert unset.returncode == 2 and '"parallelism"' in unset.stderr and '"WIDTH" is not set' in unset.stderr
    monkeypatch.setenv("WIDTH", "")
    assert '"WIDTH" is empty' in run("weir", *WINDOW, "--config=job.toml").stderr
    monkeypatch.setenv("WIDTH", "1")
    assert "read 1, emitted 1" in run("weir", *WINDOW, "--config=job.toml").stderr
    for wrong in "x1", "x" * 200, SECRET, "a\tb" * 3:
        monkeypatch.setenv("WIDTH", wrong)
        assert '"${env:WIDTH}" is not a whole number' in run("weir", *WINDOW, "--config=job.toml").stderr


def test_a_sql_option_from_the_environment_is_masked_everywhere(start, monkeypatch):
    monkeypatch.setenv("PLACE", SECRET)
    script = table("t", "n INT", path="${env:PLACE}/in", format="json", source__monitor_interval="1 s") + "TABLE t"
    assert "${env:PLACE}/in: cannot open" in refusal(script, status=1)
    Path(SECRET, "in").mkdir(parents=True)
    Path(SECRET, "in/a.jsonl").write_text('{"n": 1}\nnot JSON\n')
    job = start("weir", "sql", script, "--bad-output=bad", *HTTP)
    assert "${env:PLACE}/in/a.jsonl:2" in wait_for_finding(job, "rejected_records")["evidence"]
    shown = [get(job.address, path) for path in ("/api/all", "/api/job", "/api/why", "/metrics")]
    shown.append(run("weir", "sql", script, "--dry-run").stdout)
    job.popen.terminate()
    assert job.wait() == 0 and rows(job.stdout) == [{"n": 1}]
    assert not [text for text in [*shown, job.stderr] if "horse" in text]
    monkeypatch.delenv("PLACE")
    assert '"PLACE" is not set' in refusal(script)


@pytest.mark.parametrize(
    "option",
    [
        "'password' = 'hunter2'",
        "'PASSWORD'='it''s hunter2'",
        "'properties.sasl.jaas.config' = 'Plain required username=\"a\" password=\"hunter2\";'",
        "'url' = 'jdbc:postgresql://me:hunter2@db/shop'",
        "'url' = 'jdbc:postgresql://db/shop?user=me&password=hunter2'",
        "'password' =\n'hunter2'",
    ],
)
def test_a_password_in_a_script_is_shown_neither_beside_a_mistake_nor_on_the_page(option, start):
    message = refusal(f"CREATE TABLE t (n INT) WITH ({option} oops)")
    assert "oops" in message and "hunter2" not in message
    endless = table("numbers", "n INT", "datagen", rows_per_second=1) + "TABLE numbers"
    job = start("weir", "sql", f"CREATE TABLE t (n INT) WITH ('connector' = 'jdbc', {option}); {endless}", *HTTP)
    text = wait_until(lambda: metrics(job)["sql"], "the job shows its text")
    assert "TABLE numbers" in text and "hunter2" not in text
