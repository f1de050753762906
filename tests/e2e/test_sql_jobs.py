"""A SQL job is a job: it survives kills, rescales, changes across savepoints, spills, and runs on several nodes."""

import json
import time
from datetime import datetime, timedelta
from random import Random

import pytest
from cluster import free_address
from kills import random_flags, records_checkpointed
from observing import HTTP, actors, metrics, wait_for_records
from sql_scripts import final_table, folder_lines, refusal, sql, table
from support import BIN, run, wait_until

pytestmark = pytest.mark.usefixtures("in_own_folder")

EVENTS = "id INT, k STRING, n INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '2' SECOND"
QUERIES = {
    "windows": (
        "SELECT window_end, k, COUNT(DISTINCT n) AS c, PERCENTILE(n, 0.5) AS p "
        "FROM TABLE(HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '10' SECOND)) "
        "GROUP BY window_start, window_end, k"
    ),
    "sessions": (
        "SELECT k, MIN(id) AS earliest, SUM(n) AS total FROM events GROUP BY k, SESSION(ts, INTERVAL '1' SECOND)"
    ),
    "extremes": (
        "SELECT MOD(total, 7) AS r, MAX(total) AS high, COUNT(DISTINCT total) AS c FROM (SELECT k, SUM(n) AS total "
        "FROM events GROUP BY k) GROUP BY MOD(total, 7)"
    ),
    "ranks": (
        "SELECT k, id, r FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY n DESC, id) AS r FROM events) "
        "WHERE r <= 3"
    ),
    "frames": "SELECT id, SUM(n) OVER (PARTITION BY k ORDER BY ts ROWS 2 PRECEDING) AS total FROM events",
    "pairs": "SELECT a.id, b.id AS other FROM events a FULL JOIN events b ON a.id = b.id * 3 + b.n",
    "nearby": (
        "SELECT a.id, b.id AS other FROM events a LEFT JOIN events b ON a.k = b.k "
        "AND b.ts BETWEEN a.ts + INTERVAL '0.1' SECOND AND a.ts + INTERVAL '1' SECOND"
    ),
    "rises": (
        "SELECT * FROM events MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES A.id AS low, C.id AS fall "
        "PATTERN (A B+ C) DEFINE B AS B.n > A.n)"
    ),
}


def event_lines(count, first=0, keys=30):
    """Out of order, but never late."""
    random, lines = Random(first), []
    for number in range(first, first + count):
        at = datetime(2024, 3, 1) + timedelta(milliseconds=50 * number - 50 * random.randrange(20) + number % 50)
        lines.append(
            f"{number},k{random.randrange(keys)},{random.randrange(100)},{at.isoformat(' ', 'milliseconds')}\n"
        )
    return "".join(lines)


def script_of(queries, folder, **options):
    written = [
        (
            f"CREATE TABLE {name} WITH ('connector' = 'filesystem', 'path' = '{folder}/{name}', "
            f"'format' = 'debezium-json') AS {query};"
        )
        for name, query in queries.items()
    ]
    return table("events", EVENTS, path="events.csv", format="csv", **options) + "\n".join(written)


def tables_in(folder, names=QUERIES):
    return {name: final_table(folder_lines(folder / name)) for name in names}


def undisturbed(tmp_path, queries=QUERIES):
    sql(script_of(queries, "undisturbed"), "--parallelism=1")
    tables = tables_in(tmp_path / "undisturbed", queries)
    assert all(tables.values())
    return tables


def test_kills_and_rescales_leave_an_undisturbed_runs_tables(start, tmp_path):
    random, records = Random(1), 4000
    (tmp_path / "events.csv").write_text(event_lines(records))
    job = [script_of(QUERIES, "killed"), "--checkpoint-dir=state"]
    for position in sorted(random.randrange(records * 3 // 4) for _ in range(8)):
        process = start("weir", "sql", *job, *random_flags([], random), f"--rate={records // 3}")
        wait_until(
            lambda p=process, n=position: (
                p.popen.poll() is not None or records_checkpointed(BIN / "weir", "state") >= n
            ),
            "it is further on",
        )
        time.sleep(random.uniform(0, 0.05))
        assert process.kill() in (0, -9), process.stderr
    sql(*job, "--parallelism=2")
    assert tables_in(tmp_path / "killed") == undisturbed(tmp_path)


def test_state_spills_and_the_tables_are_the_same(start, tmp_path):
    (tmp_path / "events.csv").write_text(event_lines(20_000, keys=3000))
    job = start(
        "weir", "sql", script_of(QUERIES, "spilled", source__monitor_interval="1 s"), "--state-memory=1MiB", *HTTP
    )
    wait_for_records(job, "events", 20_000)
    wait_until(
        lambda: any(actor["state_disk_bytes"] for op in metrics(job)["operators"] for actor in op["actors"]),
        "state is on disk",
    )
    assert run("weir", "stop", job.address, "--drain").returncode == 0
    assert job.wait() == 0, job.stderr
    assert tables_in(tmp_path / "spilled") == undisturbed(tmp_path)


def test_two_nodes_give_the_same_tables(start, tmp_path):
    (tmp_path / "events.csv").write_text(event_lines(3000))
    address, job = (
        free_address(),
        ["weir", "sql", script_of(QUERIES, "shared"), "--checkpoint-dir=state", "--parallelism=4"],
    )
    nodes = [start(*job, "--coordinator", address, "--nodes=2"), start(*job, "--join", address)]
    assert [node.wait() for node in nodes] == [0, 0], nodes[0].stderr
    assert "running on 2 node(s)" in nodes[0].stderr
    assert tables_in(tmp_path / "shared") == undisturbed(tmp_path)


def savepoint_after(start, script, records):
    job = start("weir", "sql", script, *HTTP)
    wait_for_records(job, "events", records)
    saved = run("weir", "savepoint", job.address, "savepoints", "--stop")
    assert saved.returncode == 0 and job.wait() == 0, saved.stderr + job.stderr
    return saved.stdout.strip()


def test_a_script_gains_a_statement_and_changes_a_filter_and_keeps_its_state(start, tmp_path):
    events = tmp_path / "events.csv"
    events.write_text(event_lines(100))
    counts = "SELECT k, COUNT(*) AS c FROM events {} GROUP BY k"
    savepoint = savepoint_after(
        start, script_of({"counts": counts.format("")}, "out", source__monitor_interval="1 s"), 100
    )
    events.write_text(event_lines(100) + event_lines(100, first=100))
    sql(
        script_of({"added": "SELECT MIN(id) AS low FROM events", "counts": counts.format("WHERE n > 50")}, "out"),
        "--restore",
        savepoint,
        "--parallelism=3",
    )
    assert tables_in(tmp_path / "out", ["added", "counts"]) == {
        "added": [(100,)],
        **undisturbed(tmp_path, {"counts": counts.format("WHERE n > 50 OR id < 100")}),
    }


def test_a_statement_does_not_take_the_state_of_one_that_writes_the_same_table(start, tmp_path):
    (tmp_path / "events.csv").write_text(event_lines(10))
    out = table("p", "k STRING, total INT", "print")
    old, new = (f"INSERT INTO p SELECT k, SUM(n) FROM events WHERE id >= {low} GROUP BY k;" for low in (0, 5))
    savepoint = savepoint_after(start, script_of({}, "", source__monitor_interval="1 s") + out + old, 10)
    script = script_of({}, "") + out
    assert "put new ones after them" in refusal(script + new + old, "--restore", savepoint, status=1)
    sql(script + old + new, "--restore", savepoint)


@pytest.mark.parametrize("stages_at_first", [1, 2])
@pytest.mark.parametrize("restores", [False, True])
def test_a_script_in_stages_goes_on_in_the_stage_where_it_was_stopped(start, tmp_path, stages_at_first, restores):
    numbers = {"fields__id__kind": "sequence", "fields__id__start": 1, "fields__id__end": 100}
    tables = "".join(table(name, "id INT", path=name, format="csv") for name in "ab")
    tables += table("events", "id INT", "datagen", **numbers)
    stages = ["INSERT INTO a SELECT id FROM events;", "INSERT INTO b SELECT id FROM a;"]
    job = start("weir", "sql", tables + "".join(stages[:stages_at_first]), "--checkpoint-dir=state", "--rate=2", *HTTP)
    wait_for_records(job, "events", 1)
    saved = run("weir", "savepoint", job.address, "savepoints", "--stop")
    assert saved.returncode == 0 and job.wait() == 0, saved.stderr + job.stderr
    sql(tables + "".join(stages), f"--restore={saved.stdout.strip()}" if restores else "--checkpoint-dir=state")
    assert folder_lines(tmp_path / "a") == folder_lines(tmp_path / "b") == sorted(map(str, range(1, 101)))


@pytest.mark.parametrize("changed", ["SUM(id)", "MAX(n)", "SUM(n + 1)"])
def test_a_changed_aggregate_is_refused_by_the_name_of_its_step(start, tmp_path, changed):
    (tmp_path / "events.csv").write_text(event_lines(10))
    query = "SELECT k, {} AS c FROM events GROUP BY k"
    savepoint = savepoint_after(
        start, script_of({"t": query.format("SUM(n)")}, "out", source__monitor_interval="1 s"), 10
    )
    script = script_of({"t": query.format(changed)}, "out")
    assert '"t: GROUP BY k" no longer fits its state' in refusal(script, "--restore", savepoint, status=1)
    sql(script, "--restore", savepoint, "--allow-dropped-state")


def test_settings_take_effect_and_each_step_shows_its_piece_of_the_query(start, tmp_path):
    (tmp_path / "events.csv").write_text(event_lines(10))
    settings = {
        "parallelism.default": 3,
        "pipeline.name": "named",
        "execution.checkpointing.dir": f"file://{tmp_path}/state",
        "execution.checkpointing.interval": "20 ms",
    }
    script = "".join(f"SET '{name}' = '{value}';" for name, value in settings.items())
    job = start(
        "weir",
        "sql",
        script
        + script_of(
            {"t": "SELECT k, SUM(n) AS c FROM events WHERE n > 3 GROUP BY k"}, "out", source__monitor_interval="1 s"
        ),
        *HTTP,
    )
    wait_until(lambda: records_checkpointed(BIN / "weir", "state") == 10, "the rows are checkpointed")
    described = {op["name"]: op["description"] for op in metrics(job)["operators"]}
    assert metrics(job)["name"] == "named" and len(actors(job, "t: GROUP BY k")) == 3
    assert described["t: GROUP BY k"] == "GROUP BY k: SUM(n)" and described["t: SELECT"].endswith("WHERE (n > 3)")


def test_an_idle_file_does_not_hold_windows_open(start, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/quiet.csv").write_text(event_lines(1))
    (tmp_path / "in/busy.csv").write_text(event_lines(400))
    script = "SET 'table.exec.source.idle-timeout' = '100 ms';" + table(
        "events", EVENTS, path="in", format="csv", source__monitor_interval="50 ms"
    )
    job = start(
        "weir",
        "sql",
        script + "SELECT TUMBLE_END(ts, INTERVAL '5' SECOND) AS e FROM events GROUP BY TUMBLE(ts, INTERVAL '5' SECOND)",
    )
    wait_until(lambda: "00:00:15" in job.stdout, "the windows close")
    assert "2024-03-01 00:00:20.000" not in [json.loads(line)["e"] for line in job.stdout.splitlines()]
