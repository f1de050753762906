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
from sql_scripts import refusal, sql, table, values
from support import BIN, run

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
