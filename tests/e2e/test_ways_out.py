"""The flags that get a job going again, and leave the rest of its state as it is."""

import json
import re
from pathlib import Path

import pytest
from e2e.many_splits import QUERY, eight_splits, write_splits
from observing import T0, events, start_window
from sql_scripts import folder_lines, table
from support import committed, rows, run

pytestmark = pytest.mark.usefixtures("in_own_folder")
BACKFILL = "--until-end", "--keep-open"


def weir(*args, status=0):
    done = run("weir", *args)
    assert done.returncode == status, done.stderr
    return done


def count(*flags, window="1m", status=0):
    query = "--input=in.jsonl", "--time=t", "--key=k", f"--window=tumbling:{window}"
    return weir("window", *query, "--checkpoint-dir=saved", *flags, status=status)


def counts(done):
    return {row["key"]: row["count"] for row in rows(done.stdout)}


def append(text, name="in.jsonl"):
    with open(name, "a") as file:
        file.write(text)


def files_in(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.fixture
def open_window():
    append(events(("a", 1), ("a", 2), ("b", 3)))
    assert count(*BACKFILL).stdout == ""


@pytest.mark.parametrize("follows", [[], ["--follow"]], ids=["bounded", "followed"])
@pytest.mark.parametrize("window", [["--window=sliding:3s/1s"], ["--window=session:40ms", "--changelog"]], ids=str)
def test_a_backfill_and_then_a_live_run_give_the_rows_of_one_run(window, follows, tmp_path):
    splits = eight_splits()
    command = "window", *QUERY, *window, "--lateness=1s", *follows, "--until-end"
    weir(*command, "--input", write_splits(tmp_path / "whole", splits), "--output=one", "--late-output=one-late")
    in_two = *command, "--input=in", "--output=two", "--late-output=two-late", "--checkpoint-dir=saved"
    write_splits(tmp_path / "in", [records[:700] for records in splits])
    weir(*in_two, "--keep-open", "--parallelism=3")
    assert 0 < len(committed("two")) < len(committed("one"))
    for number, records in enumerate(splits):
        append("".join(json.dumps(record) + "\n" for record in records[700:]), f"in/{number}.jsonl")
    weir(*in_two, "--parallelism=2")
    assert (committed("two"), committed("two-late")) == (committed("one"), committed("one-late"))


def test_keep_open_needs_a_place_for_the_windows():
    append(events(("a", 1)))
    query = "--input=in.jsonl", "--time=t", "--window=tumbling:1m"
    assert "needs a --checkpoint-dir" in weir("window", *query, *BACKFILL, status=2).stderr


def test_a_dry_run_says_what_a_start_would_and_changes_nothing(open_window):
    before = files_in("saved")
    shown = count("--dry-run").stdout
    assert "split in.jsonl goes on after 3 records" in shown and "window/slices: kept" in shown
    assert '--drop-state "window"' in count("--dry-run", window="2m", status=1).stderr
    assert "window/slices: starts empty" in count("--dry-run", "--drop-state=window", window="2m").stdout
    assert files_in("saved") == before


def test_a_dry_run_of_a_new_job_makes_no_folder():
    append(events(("a", 1)))
    assert "would start" in count("--dry-run", "--output=out").stdout
    assert [path.name for path in Path().iterdir()] == ["in.jsonl"]


@pytest.mark.parametrize(("state", "window"), [("window", "2m"), ("window/slices", "1m")])
def test_a_state_is_dropped_once(state, window, open_window):
    append(events(("a", 4)))
    assert "is applied" in count(*BACKFILL, "--drop-state", state, window=window).stderr
    append(events(("c", 5)))
    done = count("--drop-state", state, window=window)
    assert "was applied before" in done.stderr and counts(done) == {"a": 1, "c": 1}


def test_a_split_is_moved_once_past_a_line_that_stops_the_job(open_window):
    append("not JSON\n" + events(("b", 4)))
    assert "in.jsonl:4" in count(*BACKFILL, status=1).stderr
    assert "position 4" in weir("inspect", "saved").stdout
    assert "The checkpoint was at 4" in count(*BACKFILL, "--seek=in.jsonl=5").stderr
    assert counts(count("--seek=in.jsonl=5")) == {"a": 2, "b": 2}


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--seek=other=1", "is not SPLIT=POSITION"),
        ("--seek=in.jsonl=9", "has only 3 whole lines"),
        ("--drop-state=output", "is a sink"),
        ("--drop-state=window/other", "no operator or state"),
    ],
)
def test_a_flag_that_cannot_be_applied_leaves_the_state(flag, words, open_window):
    assert words in count(flag, status=1).stderr
    assert counts(count()) == {"a": 2, "b": 1}


def test_a_dump_has_each_keys_state(open_window):
    entries = rows(weir("inspect", "saved", "--dump=window").stdout)
    assert [(entry["key"], entry["namespace"]) for entry in entries] == [("a", T0), ("b", T0)]
    assert rows(weir("inspect", "saved", "--dump=window", "--key=b").stdout) == entries[1:]


def test_a_record_on_which_a_function_fails_is_set_aside():
    script = (
        table("a", "k STRING, n STRING", path="in.jsonl", format="json")
        + table("b", "k STRING, total INT", path="out", format="debezium-json")
        + "INSERT INTO b SELECT k, SUM(CAST(n AS INT)) FROM a GROUP BY k"
    )
    command = "sql", script, "--checkpoint-dir=saved"
    append('{"k":"a","n":"1"}\n')
    weir(*command, *BACKFILL)
    append('{"k":"a","n":"two"}\n{"k":"a","n":"4"}\n')
    weir(*command, status=1)
    weir(*command, "--failed-output=failed")
    (failed,) = map(json.loads, committed("failed"))
    assert json.loads(failed["text"]) == {"k": "a", "n": "two"} and "two" in failed["cause"]
    assert any('"total":5' in line for line in folder_lines(Path("out")))


def test_a_record_that_throws_behind_an_unaligned_checkpoint():
    append(events(*(("poison" if n == 3000 else f"k{n % 2}", n) for n in range(3101))))
    flags = "--checkpoint-dir=saved", "--checkpoint-interval=100ms", "--unaligned-after=0ms", "--batch-size=256"
    assert "this key is poison" in run("incident_job", *flags).stderr
    assert json.loads(weir("inspect", "saved", "--json").stdout)["unaligned"]
    refused = run("incident_job", *flags, "--filter")
    assert refused.returncode == 1 and "--failed-output" in refused.stderr

    assert run("incident_job", *flags, "--failed-output=failed").returncode == 0
    assert {row["key"]: row["value"] for row in map(json.loads, committed("out"))} == {"k0": 1550, "k1": 1550}
    assert [json.loads(line)["cause"] for line in committed("failed")] == ["this key is poison"]


def test_a_state_whose_key_has_changed_names_the_flag_that_gets_past_it():
    append(json.dumps({"t": T0, "k": "a", "v": 1, "other": 0}) + "\n")
    flags = "--input=in.jsonl", "--checkpoint-dir=saved"
    assert run("upgraded_job", "status-key", *flags, *BACKFILL).returncode == 0
    refused = run("upgraded_job", "longer-status-key", *flags)
    state = re.search(r'--drop-state "(.*?)"', refused.stderr)[1]
    assert run("upgraded_job", "longer-status-key", *flags, "--drop-state", state).returncode == 0


def test_a_changed_window_is_dropped_though_records_wait_for_it():
    Path("in").mkdir()
    append(events(("a", 1), ("a", 2)), "in/0.jsonl")
    append(events(("b", 1), ("b", 200_000), ("b", 5)), "in/1.jsonl")
    job = "window", "--input=in", "--time=t", "--key=k", "--repeatable", "--changelog", "--checkpoint-dir=saved"
    weir(*job, "--window=tumbling:1m", *BACKFILL)
    assert "--drop-state" in weir(*job, "--window=tumbling:2m", status=1).stderr
    append(events(("c", 300_000)), "in/0.jsonl")
    assert counts(weir(*job, "--window=tumbling:2m", "--drop-state=window"))["c"] == 1


def test_failing_records_are_set_aside_in_a_job_that_has_read_a_table():
    append('{"id":1,"name":"one"}\n', "names.jsonl")
    script = (
        table("a", "id STRING, p AS PROCTIME()", path="in.jsonl", format="json")
        + table("names", "id INT, name STRING", path="names.jsonl", format="json")
        + "SELECT n.name FROM a JOIN names FOR SYSTEM_TIME AS OF a.p AS n ON CAST(a.id AS INT) = n.id"
        + " WHERE n.name <> ''"
    )
    command = "sql", script, "--checkpoint-dir=saved"
    append('{"id":"1"}\n')
    assert rows(weir(*command, *BACKFILL).stdout) == [{"name": "one"}]
    append('{"id":"x"}\n{"id":"1"}\n')
    assert rows(weir(*command, "--failed-output=failed").stdout) == [{"name": "one"}]
    assert len(committed("failed")) == 1


def test_a_dry_run_leaves_the_running_job_its_port(start):
    append(events(("a", 1)))
    job = start_window(start)
    assert "would start" in count("--dry-run", "--http", job.address).stdout


def test_dropping_a_source_and_its_window_forgets_a_watermark_that_has_jumped():
    query = "SELECT k, COUNT(*) AS n FROM TABLE(TUMBLE(TABLE e, DESCRIPTOR(ts), INTERVAL '1' MINUTE))"
    columns = "k STRING, t BIGINT, ts AS TO_TIMESTAMP_LTZ(t, 3), WATERMARK FOR ts AS ts"
    script = table("e", columns, path="in.jsonl", format="json") + query + " GROUP BY window_start, window_end, k"
    command = "sql", script, "--checkpoint-dir=saved"
    append(events(("a", 0), ("a", 50 * 365 * 86_400_000), ("a", 1)))
    weir(*command, *BACKFILL)
    names = [op["name"] for op in json.loads(weir("inspect", "saved", "--json").stdout)["operators"]]
    (window,) = [name for name in names if "TUMBLE" in name]
    assert len(rows(weir("inspect", "saved", "--dump", window, "--key=a").stdout)) >= 1

    Path("in.jsonl").write_text(events(("a", 0), ("a", 1), ("a", 61_000)))
    done = weir(*command, "--drop-state=e", "--drop-state", window)
    assert rows(done.stdout) == [{"k": "a", "n": 1}, {"k": "a", "n": 2}]
