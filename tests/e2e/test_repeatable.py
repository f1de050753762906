"""--repeatable and --simulate, on real processes over eight files."""

from random import Random

import pytest
from e2e import kills
from e2e.many_splits import (
    QUERY,
    assert_counts_of_one_reader,
    eight_splits,
    in_one_readers_order,
    on_three_nodes,
    outputs_in,
    write_splits,
)
from observing import HTTP
from sql_scripts import folder_lines, refusal, sql, table, values
from support import BIN, run, wait_until

pytestmark = pytest.mark.usefixtures("in_own_folder")
SPLITS = eight_splits()


@pytest.fixture
def window(tmp_path):
    return [BIN / "weir", "window", "--input", write_splits(tmp_path / "in", SPLITS), *QUERY]


def test_a_record_is_late_just_when_its_own_split_says_so(window, tmp_path):
    assert_counts_of_one_reader(SPLITS, kills.undisturbed([*window, "--window=tumbling:1s"], tmp_path))


@pytest.mark.parametrize("shape", ["tumbling:1s", "sliding:3s/1s", "session:40ms"])
def test_the_rows_are_the_same_at_any_parallelism_and_on_three_nodes(window, shape, start, tmp_path):
    command = [*window, f"--window={shape}", "--lateness=1s"]
    expected = kills.undisturbed(command, tmp_path / "1")
    assert len(expected["output"]) > 500
    for parallelism in range(2, 8):
        folder = tmp_path / str(parallelism)
        flags = f"--parallelism={parallelism}", f"--batch-size={4 ** (parallelism - 1)}"
        kills.run_to_end([*kills.with_outputs(command, folder), *flags])
        assert outputs_in(folder) == expected
    assert on_three_nodes(start, command, tmp_path / "nodes") == expected


@pytest.mark.parametrize("flags", [["--window=sliding:3s/1s"], ["--window=session:40ms", "--changelog"]], ids=str)
def test_fifty_kills_change_no_row(window, flags, tmp_path):
    command = [*window, *flags, "--lateness=1s"]
    expected = kills.undisturbed(command, tmp_path / "alone")
    assert kills.differences_after_kills(command, expected, tmp_path, records=12_000, kills=50, random=Random(1)) == []


def test_without_the_flag_the_summary_says_that_another_run_may_differ(window):
    advice = "another run may differ. --repeatable"
    assert advice in run("weir", *window[1:-1], "--window=tumbling:1s").stderr
    assert advice not in run("weir", *window[1:], "--window=tumbling:1s").stderr
    assert advice not in run("weir", *window[1:-2], "--window=tumbling:1s", "--disorder=1h").stderr


def events_in(folder, splits):
    columns = "id BIGINT, k STRING, v DOUBLE, t BIGINT, ts AS TO_TIMESTAMP_LTZ(t, 3), clock AS PROCTIME()"
    watermark = "WATERMARK FOR ts AS ts - INTERVAL '0.501' SECOND"
    return table("e", f"{columns}, {watermark}", path=write_splits(folder / "in", splits), format="json")


SECONDS = "TABLE(TUMBLE(TABLE e, DESCRIPTOR(ts), INTERVAL '1' SECOND))"
COUNTS = f"SELECT k, window_start, window_end, COUNT(*) AS n FROM {SECONDS} GROUP BY k, window_start, window_end"
QUERIES = {
    "counts": COUNTS,
    "sums of doubles": """SELECT k, window_start, SUM(v), FIRST_VALUE(id) FROM
        TABLE(HOP(TABLE e, DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '3' SECOND))
        GROUP BY k, window_start, window_end""",
    "sessions": """SELECT k, window_start, COUNT(*) FROM TABLE(SESSION(TABLE e PARTITION BY k, DESCRIPTOR(ts),
        INTERVAL '0.1' SECOND)) GROUP BY k, window_start, window_end""",
    "ties of windows": f"""SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end
        ORDER BY n DESC) AS place FROM ({COUNTS})) WHERE place <= 2""",
    "ties of totals": """SELECT * FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY n DESC) AS place FROM
        (SELECT MOD(id, 40), LAST_VALUE(k), COUNT(*) AS n FROM e GROUP BY MOD(id, 40))) WHERE place <= 5""",
    "first rows": """SELECT id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY MOD(id, 90) ORDER BY ts) AS place FROM e)
        WHERE place = 1""",
    "running sums": "SELECT id, SUM(v) OVER (PARTITION BY k ORDER BY ts ROWS 2 PRECEDING) FROM e",
    "joined and listed": """SELECT a.k, LISTAGG(CAST(b.id AS STRING)) FROM e a LEFT JOIN e b ON a.k = b.k AND
        b.ts BETWEEN a.ts + INTERVAL '0.001' SECOND AND a.ts + INTERVAL '0.03' SECOND GROUP BY a.k""",
    "both zeros": "SELECT k, z FROM (SELECT k, IF(v < 7e4, v - v, -1 * (v - v)) AS z FROM e) GROUP BY k, z",
    "the watermark": "SELECT a.id FROM e a JOIN e b ON a.id = b.id + 1 AND CURRENT_WATERMARK(a.ts) < b.ts",
    "patterns": """SELECT * FROM e MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES A.id AS low, B.id AS high
        AFTER MATCH SKIP PAST LAST ROW PATTERN (A B) DEFINE B AS B.v > A.v)""",
}


@pytest.mark.parametrize("query", QUERIES)
def test_the_simulator_finds_that_a_query_varies_and_that_the_flag_mends_it(query, tmp_path):
    script = events_in(tmp_path, eight_splits(60)) + QUERIES[query]
    found = run("weir", "sql", "--simulate=100", script)
    assert found.returncode == 1 and "order in which records arrive" in found.stdout, found.stdout + found.stderr
    replay = found.stderr.split("To replay: ")[1].split()
    assert run("weir", "sql", *replay, script).stdout == found.stdout
    assert sql(script, "--simulate=25", "--repeatable").stdout.startswith("25 seeds gave the output")


def test_a_sum_of_doubles_is_one_readers_to_the_last_bit(tmp_path):
    sums = {}
    for _, record in in_one_readers_order(SPLITS):
        sums[record["k"]] = sums.get(record["k"], 0) + record["v"]
    script = events_in(tmp_path, SPLITS) + "SELECT k, SUM(v) FROM e GROUP BY k"
    for parallelism in 1, 3, 7:
        assert dict(values(script, "--repeatable", f"--parallelism={parallelism}")) == sums


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT id, NOW() FROM e", "reads the clock"),
        ("SELECT id FROM e WHERE RAND() < 0.5", "draws random values"),
        ("SELECT * FROM (VALUES (RAND()), (2))", "draws random values"),
        (QUERIES["patterns"].replace("A.v", "RAND()"), "draws random values"),
        ("SELECT COUNT(*) FROM e GROUP BY TUMBLE(clock, INTERVAL '1' SECOND)", "processing time|clock"),
    ],
)
def test_a_query_that_cannot_be_repeatable_is_refused(query, cause, tmp_path):
    message = refusal(events_in(tmp_path, eight_splits(5)) + query, "--repeatable")
    assert "cannot be --repeatable" in message and any(words in message for words in cause.split("|"))


def test_a_simulation_writes_nothing(tmp_path):
    target = table("ids", "id BIGINT", path=tmp_path / "out", format="json")
    sql(events_in(tmp_path, eight_splits(5)) + target + "INSERT INTO ids SELECT id FROM e", "--simulate=5")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("flags", [["--parallelism=1"], ["--parallelism=4"], ["--repeatable"]], ids=str)
def test_a_lookup_in_a_file_finds_all_of_it(flags, tmp_path):
    (tmp_path / "names.csv").write_text("".join(f"{n},name {n}\n" for n in reversed(range(1, 100_000))))
    names = table("names", "id BIGINT, name STRING", path=tmp_path / "names.csv", format="csv")
    query = "SELECT e.id, n.name FROM e LEFT JOIN names FOR SYSTEM_TIME AS OF e.clock AS n ON n.id = e.id"
    found = values(events_in(tmp_path, SPLITS) + names + query, *flags)
    assert sorted(found) == [(n, f"name {n}" if n else None) for n in range(12_000)]


def lookup(stream, name, key="id"):
    return f"SELECT s.id, n.name FROM {stream} s LEFT JOIN {name} FOR SYSTEM_TIME AS OF s.clock AS n ON n.id = s.{key}"


def names_in(folder, name, count, **options):
    (folder / f"{name}.csv").write_text("".join(f"{n},{name},{n}\n" for n in range(count)))
    columns = (
        "id BIGINT, name STRING, t BIGINT, ts AS TO_TIMESTAMP_LTZ(t, 3), clock AS PROCTIME(), WATERMARK FOR ts AS ts"
    )
    return table(name, columns, path=folder / f"{name}.csv", format="csv", **options)


def test_a_table_may_also_be_the_stream_of_another_lookup(tmp_path):
    tables = names_in(tmp_path, "a", 50) + names_in(tmp_path, "b", 50) + names_in(tmp_path, "c", 50_000)
    found = values(f"{tables}{lookup('a', 'b')} UNION ALL {lookup('b', 'c')}")
    assert sorted(found) == [(n, name) for n in range(50) for name in "bc"]


@pytest.fixture
def slow_lookup(start, tmp_path):
    """A job that is part of the way through a long table, and its script."""
    tables = names_in(tmp_path, "a", 50, source__monitor_interval="10 ms") + names_in(tmp_path, "b", 200_000)
    script = tables + lookup("a", "b").replace("s.id", "s.id + 199000")
    job = start("weir", "sql", script, "--checkpoint-dir=saved", "--checkpoint-interval=20ms", "--rate=2000", *HTTP)
    wait_until(lambda: kills.newest_checkpoint("saved") > 3, "some of the table is checkpointed")
    return job, script


def test_a_drain_looks_nothing_up_in_half_a_table(slow_lookup):
    job, _ = slow_lookup
    assert run("weir", "stop", job.address, "--drain").returncode == 0
    assert (job.wait(), job.stdout) == (0, "")


def test_the_flag_may_be_added_halfway_through_a_table(slow_lookup, start):
    job, script = slow_lookup
    job.kill()
    job = start("weir", "sql", script, "--checkpoint-dir=saved", "--repeatable")
    wait_until(lambda: job.stdout.count('"name":"b"') == 50, "every row has its name")


def test_a_lookup_that_an_upgrade_adds_reads_its_table(start, tmp_path):
    tables = names_in(tmp_path, "a", 0, source__monitor_interval="10 ms") + names_in(tmp_path, "b", 50)
    targets = [table(name, "id BIGINT, name STRING", path=tmp_path / name, format="json") for name in ("x", "y")]
    inserts = [f"INSERT INTO x {lookup('a', 'b')};", f"INSERT INTO y {lookup('a', 'b', 't')};"]
    for version, target in (1, "x"), (2, "y"):
        script = tables + "".join(targets + inserts[:version])
        job = start("weir", "sql", script, "--checkpoint-dir=saved", "--checkpoint-interval=20ms")
        with (tmp_path / "a.csv").open("a") as stream:
            stream.write(f"{version},a,{version}\n")
        lines = wait_until(lambda folder=tmp_path / target: folder_lines(folder), "the row is committed")
        assert lines == [f'{{"id":{version},"name":"b"}}']
        job.kill()


def test_a_table_that_has_been_read_may_be_replaced(start, tmp_path):
    script = (
        names_in(tmp_path, "a", 1, source__monitor_interval="10 ms") + names_in(tmp_path, "b", 50) + lookup("a", "b")
    )
    command = "weir", "sql", script, "--checkpoint-dir=saved", "--checkpoint-interval=20ms"
    job = start(*command)
    wait_until(lambda: job.stdout, "the table has been read")
    job.popen.terminate()
    assert job.wait() == 0
    (tmp_path / "b.csv").write_text("7,changed,7\n")
    with (tmp_path / "a.csv").open("a") as stream:
        stream.write("7,a,7\n")
    job = start(*command)
    assert wait_until(lambda: job.stdout or job.popen.poll(), "the row is printed") == '{"id":7,"name":"b"}\n'
