"""`weir window` as its manual describes it, and the pitfalls of event time that it must not fall into."""

import gzip
import itertools
import json
import os
import signal
import subprocess
from collections import Counter
from datetime import UTC, datetime

import pytest
from support import BIN, PATIENCE_SECONDS, committed, rows, run, wait_until

SECONDS = ("--time", "t", "--time-unit", "s")
TEN_SECONDS = (*SECONDS, "--window", "tumbling:10s")

pytestmark = pytest.mark.usefixtures("in_own_folder")


def window(text, *flags, status=0):
    """Runs the command on in.csv, which holds `text`."""
    with open("in.csv", "w", encoding="utf-8") as file:
        file.write(text)
    result = run("weir", "window", "--input", "in.csv", *flags)
    assert result.returncode == status, result.stderr
    return result


def times(*values):
    return "t\n" + "".join(f"{value}\n" for value in values)


def span(row):
    return tuple(datetime.fromisoformat(row[edge]).timestamp() for edge in ("start", "end"))


def counts(text):
    """([key,] start, end, count) of each line, in seconds."""
    return sorted((*([row["key"]] if "key" in row else []), *span(row), row["count"]) for row in rows(text))


def test_a_line_has_exactly_the_fields_asked_for():
    flights = "t,origin,delay\n2013-03-01T05:10:00Z,JFK,3\n2013-03-01T05:20:00Z,JFK,-2\n2013-03-01T05:30:00Z,JFK,6\n"
    flags = ("--time", "t", "--window", "tumbling:1h")
    middle = '"start":"2013-03-01T05:00:00.000Z","end":"2013-03-01T06:00:00.000Z","count":3'
    assert window(flights, *flags).stdout == "{" + middle + "}\n"
    assert window(flights, *flags, "--key", "origin").stdout == '{"key":"JFK",' + middle + "}\n"
    full = window(flights, *flags, "--key", "origin", "--value", "delay")
    assert full.stdout == '{"key":"JFK",' + middle + ',"sum":7,"min":-2,"max":6}\n'


def test_a_key_is_always_a_string():
    records = '{"t":1,"k":7}\n{"t":2,"k":"7"}\n{"t":3,"k":true}\n{"t":4,"k":null}\n'
    result = window(records, *TEN_SECONDS, "--key", "k")
    assert counts(result.stdout) == [("", 0, 10, 1), ("7", 0, 10, 2), ("true", 0, 10, 1)]


def test_a_record_without_a_value_is_only_counted():
    result = window("t,v\n1,4\n2,\n3,NA\n11,\n", *TEN_SECONDS, "--value", "v")
    totals = [(row["count"], row["sum"], row["min"], row["max"]) for row in rows(result.stdout)]
    assert totals == [(3, 4, 4, 4), (1, None, None, None)]


def test_the_summary_accounts_for_every_record():
    result = window(times(1, 11, 2, "soon", 12), *TEN_SECONDS, "--bad-output", "bad")
    assert "read 5, emitted 2, late 1, rejected 1;" in result.stderr
    assert "records/s" in result.stderr


def test_disorder_delays_a_window_and_lateness_updates_it():
    assert counts(window(times(1, 11, 2), *TEN_SECONDS, "--disorder", "2s").stdout) == [(0, 10, 2), (10, 20, 1)]
    updated = window(times(1, 11, 2), *TEN_SECONDS, "--lateness", "5s")
    assert counts(updated.stdout) == [(0, 10, 1), (0, 10, 2), (10, 20, 1)]


def test_an_output_folder_holds_only_committed_files_at_the_end():
    result = window(times(1, 11), *TEN_SECONDS, "--output", "out")
    assert result.stdout == ""
    assert counts("\n".join(committed("out"))) == [(0, 10, 1), (10, 20, 1)]
    assert all(name.endswith(".jsonl") and not name.startswith(".") for name in os.listdir("out"))


def test_late_records_keep_all_columns_and_can_be_read_again():
    flags = (*TEN_SECONDS, "--key", "k", "--value", "v")
    window('t,k,v,note\n11,a,1,x\n2,007,2.50,"two\nlines"\n3,007,4,\n', *flags, "--late-output", "late")
    assert [json.loads(line) for line in committed("late")] == [
        {"t": 2, "k": "007", "v": "2.50", "note": "two\nlines"},
        {"t": 3, "k": "007", "v": 4, "note": ""},
    ]
    again = run("weir", "window", "--input", "late", *flags, "--disorder", "1m")
    assert [(row["key"], row["count"], row["sum"]) for row in rows(again.stdout)] == [("007", 2, 6.5)]


def test_bad_rows_are_set_aside_with_place_cause_and_text():
    result = window("t,v\n1,1\nsoon,2\n3\n4,many\n5,5\n", *TEN_SECONDS, "--value", "v", "--bad-output", "bad")
    assert [row["sum"] for row in rows(result.stdout)] == [6]
    bad = [json.loads(line) for line in committed("bad")]
    assert [(row["where"], row["text"]) for row in bad] == [
        ("in.csv:3", "soon,2"),
        ("in.csv:4", "3"),
        ("in.csv:5", "4,many"),
    ]
    assert bad[2]["cause"] == '"v" is not a number: "many"'


def test_inputs_of_different_formats_each_have_their_own_watermark(tmp_path):
    (tmp_path / "old.jsonl.gz").write_bytes(gzip.compress(b'{"t":1}\n{"t":2}\n'))
    result = window(times(3, 101), *TEN_SECONDS, "--input", "old.jsonl.gz")
    assert counts(result.stdout) == [(0, 10, 3), (100, 110, 1)]


def test_a_folder_is_read_with_its_subfolders_but_without_hidden_files(tmp_path):
    (tmp_path / "in/march").mkdir(parents=True)
    for name in ("a.csv", "march/b.csv", ".unfinished.csv", "_SUCCESS"):
        (tmp_path / "in" / name).write_text(times(1))
    assert counts(run("weir", "window", "--input", "in", *TEN_SECONDS).stdout) == [(0, 10, 2)]


@pytest.mark.parametrize("parallelism", [1, 3])
def test_200_small_files_in_no_order_lose_nothing(tmp_path, parallelism):
    (tmp_path / "in").mkdir()
    for number in range(200):
        first = number * 37 % 200 * 10
        (tmp_path / f"in/{number:03}.csv").write_text(times(first, first + 5, first + 9))
    result = run("weir", "window", "--input", "in", *TEN_SECONDS, "--parallelism", parallelism)
    assert counts(result.stdout) == [(first, first + 10, 3) for first in range(0, 2000, 10)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(start, pack):
    job = start("weir", "window", "--input", "-", *TEN_SECONDS)
    job.popen.stdin.write(pack(times(1, 2, 11).encode()))
    assert job.wait() == 0
    assert counts(job.stdout) == [(0, 10, 2), (10, 20, 1)]


def test_a_named_pipe_gives_results_as_soon_as_the_watermark_allows(start):
    os.mkfifo("pipe")
    job = start("weir", "window", "--input", "pipe", *TEN_SECONDS)
    with open("pipe", "wb", buffering=0) as pipe:
        pipe.write(b"t\n1\n2\n10\n2")
        wait_until(lambda: job.stdout.endswith("\n"), "the first window is out")
        assert counts(job.stdout) == [(0, 10, 2)]
        pipe.write(b"5\n")
    assert job.wait() == 0
    assert counts(job.stdout) == [(0, 10, 2), (10, 20, 1), (20, 30, 1)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly_and_fires_no_open_window(start, stop):
    job = start("weir", "window", "--input", "-", *TEN_SECONDS)
    job.feed('{"t":1}\n{"t":11}\n')
    wait_until(lambda: job.stdout, "the first window is out")
    job.popen.send_signal(stop)
    wait_until(lambda: job.popen.poll() is not None, "the job has stopped")
    assert job.wait() == 0
    assert counts(job.stdout) == [(0, 10, 1)]
    assert "read 2, emitted 1" in job.stderr


def test_a_reader_that_goes_away_ends_the_job_quietly_by_sigpipe():
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    command = [BIN / "weir", "window", "--input", "-", *TEN_SECONDS]
    with open(writing_end) as output:
        result = subprocess.run(
            command, input=times(1, 11), stdout=output, stderr=subprocess.PIPE, text=True, timeout=PATIENCE_SECONDS
        )
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, "")


def test_the_advice_names_one_disorder_if_that_keeps_all_late_records():
    assert "--disorder 1100ms would have kept them all.\n" in window(times(1, 11, 9), *TEN_SECONDS).stderr


def test_a_stop_commits_the_output_folder(start):
    job = start("weir", "window", "--input", "-", *TEN_SECONDS, "--output", "out", "--checkpoint-interval", "1h")
    job.feed(times(*range(0, 20_000, 10)))
    wait_until(lambda: os.path.isdir("out") and os.listdir("out"), "results are being written")
    assert all(name.startswith(".") for name in os.listdir("out"))
    job.popen.send_signal(signal.SIGINT)
    wait_until(lambda: job.popen.poll() is not None, "the job has stopped")
    assert job.wait() == 0
    written = counts("\n".join(committed("out")))
    assert written
    assert written == [(first, first + 10, 1) for first in range(0, 10 * len(written), 10)]
    assert not any(name.startswith(".") for name in os.listdir("out"))


def test_an_idle_pipe_stops_holding_windows_open(start):
    os.mkfifo("silent")
    job = start("weir", "window", "--input", "silent", "--input", "-", *TEN_SECONDS, "--idle", "50ms")
    with open("silent", "wb"):
        seconds = itertools.count(0, 10)
        job.feed("t\n")
        wait_until(lambda: job.feed(f"{next(seconds)}\n") or job.stdout.endswith("\n"), "a window fires")
    assert job.wait() == 0
    assert counts(job.stdout)[0] == (0, 10, 1)


def test_follow_reads_what_is_appended(start, tmp_path):
    (tmp_path / "log.csv").write_text(times(1, 11))
    job = start("weir", "window", "--input", "log.csv", *TEN_SECONDS, "--follow")
    wait_until(lambda: job.stdout, "the first window is out")
    with open("log.csv", "a") as file:
        file.write("12\n21\n")
    wait_until(lambda: job.stdout.count("\n") == 2, "the second window is out")
    assert counts(job.stdout) == [(0, 10, 1), (10, 20, 2)]


def test_a_config_file_gives_flags_and_the_command_line_wins(tmp_path):
    (tmp_path / "in.csv").write_text(times(1, 11))
    (tmp_path / "job.toml").write_text('input = ["in.csv"]\ntime = "t"\ntime-unit = "s"\nwindow = "tumbling:10s"\n')
    assert counts(run("weir", "window", "--config", "job.toml").stdout) == [(0, 10, 1), (10, 20, 1)]
    assert counts(run("weir", "window", "--config", "job.toml", "--window", "tumbling:1m").stdout) == [(0, 60, 2)]


def assert_one_message(result, *parts):
    assert result.stdout == ""
    assert "weir: error: " in result.stderr.splitlines()[0]
    assert result.stderr.count("weir:") == 1
    assert len(result.stderr) < 400
    for part in parts:
        assert part in result.stderr


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("t,v\n1,2\n3\n", ["in.csv:3", "has 1 cell, and the header 2", "--bad-output"]),
        ("when,v\n1,2\n", ["in.csv:1", 'no column "t"', '"when", "v"', "Use one of those"]),
        ("t\n1\nsoon\n", ["in.csv:3", 'is not a time: "soon"', "--time-format"]),
        ('{"when":1}\n', ["in.csv:1", 'no field "t"', '"when"']),
    ],
    ids=["malformed row", "missing column", "unreadable time", "missing field"],
)
def test_bad_input_gives_one_message_and_status_1(text, parts):
    assert_one_message(window(text, *TEN_SECONDS, status=1), *parts)


def test_a_missing_file_gives_one_message_and_status_1():
    result = run("weir", "window", "--input", "gone.csv", *TEN_SECONDS)
    assert result.returncode == 1
    assert_one_message(result, "gone.csv", "No such file", "Check the path")


@pytest.mark.parametrize(
    ("flags", "parts"),
    [
        ("", ["--window is required", "--help"]),
        ("--window tumbling:1s --windw 3", ['"--windw" is not a flag', "--help"]),
        ("--window hopping:1s", ["--window", "hopping", "sliding:1h/10m"]),
        ("--window sliding:1h", ["--window", "sliding:1h/10m"]),
        ("--window tumbling:5", ["--window", "has no unit", "such as 30s"]),
        ("--window tumbling:0s", ["longer than zero"]),
        ("--window tumbling:1s --disorder -3s", ["--disorder", "negative"]),
        ("--window tumbling:1s --parallelism 0", ["--parallelism", "at least 1"]),
        ("--window tumbling:1s --threads 0", ["--threads", "at least 1"]),
        ("--window tumbling:1s --time-unit h", ["--time-unit", "s, ms, us or ns"]),
        ("--window tumbling:1d --time-zone Mars", ['"Mars" is not a time zone', "America/New_York"]),
        ("--window tumbling:1s --delimiter ab", ["--delimiter", "one character"]),
        ("--window tumbling:1s --decimal-comma --decimal-point", ["exclude each other"]),
        ("--window tumbling:1s --input . --output out", ["lies within the input", "another folder"]),
        ("--window tumbling:1s --output out --late-output ./out/", ["share the folder", "its own"]),
    ],
)
def test_wrong_usage_gives_one_message_and_status_2(flags, parts):
    assert_one_message(window(times(1), "--time", "t", *flags.split(), status=2), *parts)


def test_pitfall_3_the_end_of_a_file_fires_the_last_window():
    assert counts(window(times(1, 2), *TEN_SECONDS).stdout) == [(0, 10, 2)]


def test_pitfall_3_time_can_advance_on_a_quiet_pipe(start):
    job = start("weir", "window", "--input", "-", "--time", "t", "--window", "tumbling:10ms", "--advance-after", "10ms")
    job.feed(times(1, 2))
    wait_until(lambda: job.stdout.endswith("\n"), "the window fires though the pipe is open")
    assert counts(job.stdout) == [(0, 0.01, 2)]


BAD_CLOCK = times("2024-03-04 10:00", "2099-01-01 00:00", "2024-03-04 10:01", "2024-03-04 10:02")
MINUTES = ("--time", "t", "--window", "tumbling:1m")


def test_pitfall_4_the_record_with_a_bad_clock_is_named():
    result = window(BAD_CLOCK, *MINUTES)
    for part in ("late 2", "watermark jump: in.csv:3", "2099-01-01", "--max-future"):
        assert part in result.stderr


def test_pitfall_4_max_future_sets_the_record_aside():
    assert_one_message(window(BAD_CLOCK, *MINUTES, "--max-future", "1d", status=1), "in.csv:3", "ahead of the clock")
    result = window(BAD_CLOCK, *MINUTES, "--max-future", "1d", "--bad-output", "bad")
    assert [row["start"][11:16] for row in rows(result.stdout)] == ["10:00", "10:01", "10:02"]
    assert "late 0, rejected 1" in result.stderr
    [bad] = map(json.loads, committed("bad"))
    assert bad["where"] == "in.csv:3"
    assert json.loads(bad["text"])["whole"] == {"t": "2099-01-01 00:00"}


@pytest.mark.parametrize(("unit", "per_second"), [("s", 1), ("us", 10**6), ("ns", 10**9)])
def test_pitfall_5_another_unit_than_milliseconds_is_noticed(unit, per_second):
    text = times(*(second * per_second for second in (1700000000, 1700000060, 1700000120)))
    assert f"--time-unit {unit}." in window(text, *MINUTES).stderr
    stated = window(text, *MINUTES, "--time-unit", unit)
    assert [row["start"] for row in rows(stated.stdout)] == [f"2023-11-14T22:{m}:00.000Z" for m in (13, 14, 15)]
    assert "warning" not in stated.stderr


def test_pitfall_6_a_local_day_may_have_23_hours():
    text = times("2013-03-10T00:30:00-05:00", "2013-03-10T23:30:00-04:00")
    flags = ("--time", "t", "--window", "tumbling:1d")
    assert [row["count"] for row in rows(window(text, *flags).stdout)] == [1, 1]
    local = window(text, *flags, "--time-zone", "America/New_York")
    midnight = datetime(2013, 3, 10, 5, tzinfo=UTC).timestamp()
    assert counts(local.stdout) == [(midnight, midnight + 23 * 3600, 2)]


def test_weeks_start_on_monday_in_a_zone_and_count_from_1970_without():
    flags = ("--time", "t", "--window", "tumbling:7d")
    assert rows(window(times("2024-03-05"), *flags).stdout)[0]["start"][:10] == "2024-02-29"
    assert rows(window(times("2024-03-05"), *flags, "--time-zone", "UTC").stdout)[0]["start"][:10] == "2024-03-04"


@pytest.mark.parametrize("pace", ["", "--rate 10", "--batch-size 1 --parallelism 3"])
def test_pitfall_7_speed_does_not_change_the_answer(pace):
    result = window(times(1, 11, 2), *TEN_SECONDS, "--late-output", "late", *pace.split())
    assert counts(result.stdout) == [(0, 10, 1), (10, 20, 1)]
    assert committed("late") == ['{"t":2}']


def test_pitfall_8_a_partly_late_record_is_reported_with_the_disorder_that_keeps_it():
    flags = (*SECONDS, "--window", "sliding:10s/5s")
    result = window(times(0, 12, 7), *flags, "--late-output", "late")
    assert counts(result.stdout) == [(-5, 5, 1), (0, 10, 1), (5, 15, 2), (10, 20, 1)]
    assert committed("late") == []
    assert "partly late 1" in result.stderr
    advice = result.stderr.split("--disorder ")[-1].split()[0].rstrip(".")
    advised = window(times(0, 12, 7), *flags, "--disorder", advice)
    assert (0, 10, 2) in counts(advised.stdout)
    assert "warning" not in advised.stderr


SESSIONS = (*SECONDS, "--key", "k", "--window", "session:5s")


def test_pitfall_9_overlapping_sessions_are_counted():
    result = window("t,k\n0,a\n6,b\n3,a\n", *SESSIONS)
    assert counts(result.stdout) == [("a", 0, 5, 1), ("a", 3, 8, 1), ("b", 6, 11, 1)]
    assert "sessions that may overlap 1" in result.stderr


def test_pitfall_9_a_changelog_nets_out_for_merged_sessions():
    result = window("t,k\n0,a\n8,a\n20,b\n4,a\n1,a\n", *SESSIONS, "--lateness", "1m", "--changelog")
    net = Counter()
    for row in map(json.loads, result.stdout.splitlines()):
        firing = (row["key"], *span(row), row["count"])
        net[firing] += row["diff"]
        assert net[firing] in (0, 1)
    assert +net == {("a", 0, 13, 4): 1, ("b", 20, 25, 1): 1}
    assert {("a", 0, 5, 1), ("a", 8, 13, 1), ("a", 0, 13, 3)} < set(net)


def test_pitfall_10_a_malformed_record_stops_the_job_once_or_is_set_aside():
    text = '{"t":1}\n{"t":\n{"t":2}\n'
    stopped = window(text, *TEN_SECONDS, "--checkpoint-dir", "checkpoints", status=1)
    assert stopped.stderr.count("in.csv:2") == 1
    assert "restart" not in stopped.stderr
    result = window(text, *TEN_SECONDS, "--bad-output", "bad")
    assert counts(result.stdout) == [(0, 10, 2)]
    assert "rejected 1" in result.stderr
    assert [json.loads(line)["text"] for line in committed("bad")] == ['{"t":']


def test_pitfall_15_a_long_window_with_a_short_slide():
    # Window by window, this would be 288 million updates.
    text = "t,k\n" + "".join(f"{i // 1000},{i % 10}\n" for i in range(200_000))
    result = rows(window(text, *SECONDS, "--key", "k", "--window", "sliding:1d/1m").stdout)
    assert len(result) == 10 * (1440 + 3)
    assert sum(row["count"] for row in result) == 200_000 * 1440


def test_pitfall_15_an_absurd_ratio_is_refused_before_starting():
    result = window(times(1), "--time", "t", "--window", "sliding:365d/1ms", status=2)
    assert_one_message(result, "the limit is 100000", "longer slide")
