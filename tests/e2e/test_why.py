"""Each finding, from the situation that it is meant for."""

import json
import re

import pytest
from observing import (
    HTTP,
    T0,
    answer_of,
    events,
    findings,
    metrics,
    start_held,
    start_window,
    wait_for_finding,
    wait_for_records,
)
from sql_scripts import table
from support import rows, run, wait_until


def assert_logged_once(job, words):
    """The job looks at itself once a second, so it has seen the finding again by the time this counts."""
    wait_until(lambda: words in job.stderr, "the finding is logged")
    logged_at = metrics(job)["uptime_seconds"]
    wait_until(lambda: metrics(job)["uptime_seconds"] > logged_at + 1.2, "the job has looked again")
    assert job.stderr.count(words) == 1


def start_with_silent_split(start, folder, *flags, silent=""):
    (folder / "silent.jsonl").write_text(silent)
    (folder / "lively.jsonl").write_text(events(("b", 1000), ("b", 61_000), ("b", 121_000)))
    return start_window(start, "--follow", *flags, source=folder)


@pytest.mark.parametrize(("silent", "parallelism"), [("", 2), (events(("a", 0)), 1)], ids=["empty", "fallen silent"])
def test_a_silent_split_is_named_as_holding_the_watermark(start, tmp_path, silent, parallelism):
    job = start_with_silent_split(start, tmp_path, "--parallelism", parallelism, silent=silent)
    finding = wait_for_finding(job, "watermark_held", "window")
    assert "silent.jsonl" in finding["summary"]
    assert "--idle" in finding["remedy"]
    assert job.stdout == ""

    why = run("weir", "why", job.address).stdout
    assert finding["summary"] in why
    assert f"Remedy:   {finding['remedy']}" in why
    assert '"window" next fires when its watermark reaches 2023-11-14T22:14:59.999Z' in why
    assert_logged_once(job, "holds back the watermark")


def test_with_idle_the_windows_fire_despite_a_silent_split(start, tmp_path):
    job = start_with_silent_split(start, tmp_path, "--idle", "200ms")
    wait_until(lambda: job.stdout.count("\n") >= 2, "two windows fire")
    assert [row["start"] for row in rows(job.stdout)] == ["2023-11-14T22:14:00.000Z", "2023-11-14T22:15:00.000Z"]
    assert "watermark_held" not in [finding["kind"] for finding in findings(job)]


def test_a_window_that_waits_for_later_records(start):
    job = start_window(start)
    job.feed(events(("a", 0), ("a", 20_000)))
    finding = wait_for_finding(job, "waiting_for_data", "window")
    assert "40.0s short" in finding["evidence"]
    assert "--advance-after" in finding["remedy"]
    assert_logged_once(job, "waits for later records")


def test_backpressure_names_its_cause_and_not_those_that_suffer_it(start, tmp_path):
    job = start_held(start, tmp_path / "hold")
    assert '"before" waited for it' in wait_for_finding(job, "backpressure", "middle")["evidence"]
    assert_logged_once(job, '"middle" sets the job\'s pace')
    assert [(finding["kind"], finding["subject"]) for finding in findings(job)] == [("backpressure", "middle")]


def test_a_hot_key(start):
    job = start_window(start, "--parallelism", 4)
    job.feed(events(*(("whale" if i % 10 else f"minnow {i}", i) for i in range(20_000))))
    finding = wait_for_finding(job, "hot_key", "window")
    assert finding["summary"] == 'The key "whale" is hot in "window".'
    assert "two_stages" not in finding["remedy"]
    assert_logged_once(job, "is hot in")


def test_a_stalled_checkpoint_names_the_operator_and_goes_on_with_it(start, tmp_path):
    job = start_held(start, tmp_path / "hold", "--checkpoint-dir", tmp_path / "state", "--checkpoint-interval", "100ms")
    assert "which is busy" in wait_for_finding(job, "checkpoint_stalled", "middle")["evidence"]
    assert_logged_once(job, 'waits for "middle"')

    completed = metrics(job)["checkpoints_completed"]
    (tmp_path / "hold").unlink()
    wait_until(lambda: metrics(job)["checkpoints_completed"] > completed, "the checkpoint completes")


def test_failing_checkpoints(start, tmp_path):
    timing = ("--checkpoint-interval", "100ms", "--checkpoint-timeout", "300ms")
    job = start_held(start, tmp_path / "hold", "--checkpoint-dir", tmp_path / "state", *timing)
    assert "longer than --checkpoint-timeout" in wait_for_finding(job, "checkpoint_failed")["evidence"]
    assert_logged_once(job, "Checkpoints are failing")


def test_a_job_whose_checkpoints_fail_slowly_is_not_ready_meanwhile(start, tmp_path):
    timing = ("--checkpoint-interval", "100ms", "--checkpoint-timeout", "4s")
    job = start_held(start, tmp_path / "hold", "--checkpoint-dir", tmp_path / "state", *timing)
    wait_until(lambda: {"checkpoint_failed", "checkpoint_stalled"} <= {f["kind"] for f in findings(job)}, "both show")
    assert answer_of(job.address, "/readyz")[0] == 503


def test_the_record_that_made_the_watermark_jump(start, tmp_path):
    source = tmp_path / "in.jsonl"
    source.write_text(events(("a", 0), ("a", 1), ("a", 365 * 86_400_000), *(("a", i) for i in range(2, 100))))
    job = start_window(start, "--follow", source=source)
    finding = wait_for_finding(job, "watermark_jump", "input")
    assert re.search(r"in\.jsonl\D+3 has the time 2024-11-13T22:14:00", finding["summary"])
    assert "--max-future" in finding["remedy"]
    assert_logged_once(job, "made the watermark jump")


def test_times_that_look_like_seconds(start):
    job = start_window(start)
    job.feed("".join(json.dumps({"k": "a", "t": T0 // 1000 + i}) + "\n" for i in range(3)))
    assert "--time-unit s" in wait_for_finding(job, "time_unit", "input")["remedy"]
    assert_logged_once(job, "look like seconds")


def test_late_records_get_advice_that_keeps_them(start):
    # Of the 200 late records, two are much later than the rest.
    data = events(("a", 600_000), *[("a", 530_000)] * 198, ("a", 0), ("a", 1))
    job = start_window(start)
    job.feed(data)
    wait_for_records(job, "window", 201)
    finding = wait_for_finding(job, "late_records", "window")
    assert finding["summary"] == '200 of 201 records came too late for "window".'
    assert_logged_once(job, "came too late")
    assert job.wait() == 0
    assert finding["remedy"] in job.stderr.splitlines()[-1]

    query = ("window", "--input", "-", "--time", "t", "--key", "k", "--window", "tumbling:1m")
    advice = re.findall(r"--disorder (\w+)", finding["remedy"])
    reruns = [run("weir", *query, "--disorder", disorder, input=data) for disorder in advice]
    assert [sum(row["count"] for row in rows(rerun.stdout)) for rerun in reruns] == [199, 201]


@pytest.mark.parametrize(("seconds", "late", "partly_late"), [((0, 12, 7), 0, 1), ((0, 32, 7), 1, 0)])
def test_the_advice_for_sliding_windows_puts_every_record_in_all_its_windows(seconds, late, partly_late):
    data = events(*(("a", second * 1000) for second in seconds))
    query = ("window", "--input", "-", "--time", "t", "--window", "sliding:10s/5s")
    summary = run("weir", *query, input=data).stderr
    assert f"late {late}, rejected 0" + (", partly late 1;" if partly_late else ";") in summary

    disorder = re.search(r"--disorder (\w+) would have put every record in all its windows", summary)[1]
    rerun = run("weir", *query, "--disorder", disorder, input=data)
    assert sum(row["count"] for row in rows(rerun.stdout)) == 2 * len(seconds)


def test_a_healthy_job_gets_no_finding(start, tmp_path):
    source = tmp_path / "in.jsonl"
    source.write_text(events(*((f"key {i % 100}", i * 100) for i in range(100_000))))
    job = start_window(start, "--parallelism", 2, "--rate", 4000, "--follow", source=source)

    def examined():
        assert findings(job) == []
        job_now = metrics(job)
        read = sum(actor["records"]["in"] for op in job_now["operators"][:1] for actor in op["actors"])
        return job_now["uptime_seconds"] > 3.5 and read > 12_000

    wait_until(examined, "the job has run long enough for any finding")
    assert run("weir", "why", job.address).stdout.startswith("Nothing is wrong.\n")
    assert "warning" not in job.stderr


def test_the_lag_callback_names_the_operator(start):
    job = start("observed_job", "--rate", 1000, *HTTP)
    lag = wait_until(lambda: re.search(r"^middle lags by (\d+) ms\n", job.stdout, re.M), "the callback is called")
    assert int(lag[1]) >= 300_000


def test_the_advised_disorder_does_not_grow_with_each_resume(tmp_path):
    source = tmp_path / "in.jsonl"
    source.write_text(events(("a", 88_999), ("a", 0)))
    command = "window", "--input", source, "--time=t", "--window=tumbling:1m", "--until-end", "--keep-open"

    def advice(disorder):
        return run("weir", *command, "--checkpoint-dir", tmp_path / "saved", "--disorder", disorder).stderr

    assert "--disorder 29s would have kept them all" in advice("0s")
    assert "--disorder 29s would have kept them all" in advice("10s")
    for _ in range(2):
        resumed = advice("29s")
        assert "the job now allows 29s" in resumed and "--disorder" not in resumed


def test_a_remedy_does_not_ask_for_what_is_set(start, tmp_path):
    job = start_with_silent_split(start, tmp_path, "--idle=1h")
    remedy = wait_for_finding(job, "watermark_held")["remedy"]
    assert "after 1h" in remedy and "--idle" not in remedy
    job = start_window(start, "--advance-after=1h")
    job.feed(events(("a", 0)))
    remedy = wait_for_finding(job, "waiting_for_data")["remedy"]
    assert "after 1h" in remedy and "--advance-after" not in remedy


def test_a_cpp_job_is_told_of_calls_and_not_of_flags(start, tmp_path):
    source = tmp_path / "in.jsonl"
    source.write_text("".join(json.dumps({"k": "a", "t": T0 + t, "other": 1}) + "\n" for t in (7_200_000, 0)))
    job = start("upgraded_job", "count", "--input", source, "--follow", *HTTP)
    assert "advance_after(" in wait_for_finding(job, "waiting_for_data")["remedy"]
    assert ".disorder(" in wait_for_finding(job, "late_records")["remedy"]
    assert [finding for finding in findings(job) if "--" in finding["remedy"]] == []


@pytest.mark.parametrize("declared", [True, False], ids=["with DDL", "with --table"])
def test_a_sql_job_is_told_of_its_own_settings(start, tmp_path, declared):
    (tmp_path / "a.jsonl").write_text('{"t": "2026-01-01 00:05:00"}\n{"t": "2026-01-01 00:00:00"}\n')
    windows = "TABLE(TUMBLE(TABLE e, DESCRIPTOR(t), INTERVAL '1' MINUTE))"
    query = f"SELECT COUNT(*) FROM {windows} GROUP BY window_start, window_end"
    options = {"path": tmp_path, "format": "json", "source__monitor_interval": "1 s"}
    ddl = table("e", "t TIMESTAMP(3), WATERMARK FOR t AS t", **options)
    flags = [ddl + query] if declared else [query, f"--table=e={tmp_path}", "--time=t", "--disorder=0s", "--follow"]
    job = start("weir", "sql", *flags, *HTTP)
    assert wait_for_finding(job, "late_records")["remedy"].startswith("A WATERMARK" if declared else "--disorder")
    assert "advance" not in wait_for_finding(job, "waiting_for_data")["remedy"]
