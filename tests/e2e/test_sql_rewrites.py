"""The planner's short cuts change no answer."""

import json
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import pytest
from sql_scripts import sql, table, values

pytestmark = pytest.mark.usefixtures("in_own_folder")

EVENTS = "k STRING, n INT, x DOUBLE, m DECIMAL(8, 2), ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND"
AGGREGATES = "COUNT(*), COUNT(n), SUM(n) FILTER (WHERE n > 3), MIN(x), MAX(n), SUM(m), AVG(n), AVG(m)"
WINDOWS = [
    "TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '2' SECOND)",
    "HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '3' SECOND)",
    "CUMULATE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '4' SECOND)",
    "SESSION(TABLE events PARTITION BY k, DESCRIPTOR(ts), INTERVAL '0.05' SECOND)",
]


def write_events(random):
    with open("events.jsonl", "w", encoding="utf-8") as file:
        for number in range(30_000):
            delay = random.randrange(8000 if random.randrange(50) == 0 else 900)
            event = {
                "k": random.choice([None, "a", "b", "a key that is too long to lie in its slot", f"k{number % 17}"]),
                "n": random.choice([None, *range(9)]),
                "x": random.random(),
                "m": random.randrange(10_000) / 100,
                "ts": (datetime(2026, 1, 1) + timedelta(milliseconds=number - delay)).isoformat(" ", "milliseconds"),
            }
            print(json.dumps(event), file=file)


def late_count(done):
    return [word for word, after in zip(done.stderr.split(), done.stderr.split()[1:], strict=False) if "late" in after]


@pytest.mark.parametrize("windows", WINDOWS, ids=lambda windows: windows.split("(")[0])
@pytest.mark.parametrize("aggregates", [AGGREGATES, "COUNT(*), SUM(n), MIN(n), MAX(x), SUM(m)"], ids=["means", "sums"])
def test_rows_that_are_folded_early_give_the_same_windows(windows, aggregates):
    write_events(Random(windows))

    def answer(more):
        done = sql(
            table("events", EVENTS, path="events.jsonl", format="json")
            + f"SELECT k, window_start, window_end, {aggregates}, {more} AS more FROM TABLE({windows}) "
            "GROUP BY k, window_start, window_end"
        )
        rows = sorted(json.dumps(json.loads(line) | {"more": 0}) for line in done.stdout.splitlines())
        return rows, late_count(done)

    rows, late = answer("0")
    # A distinct count needs each row as it is.
    assert (rows, late) == answer("COUNT(DISTINCT n)")
    assert len(rows) > 100 and late


def test_a_row_of_which_only_some_fields_are_read_is_null_only_if_it_was():
    rows = [{"r": {"a": 1, "b": {"c": 2, "d": 3}}}, {"r": {"b": None}}, {"r": {}}, {"r": None}, {}]
    Path("t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows * 20), "utf-8")
    ddl = table("t", "r ROW<a INT, b ROW<c INT, d INT>>", path="t.jsonl", format="json")
    found = values(ddl + "SELECT t.r.b.d, t.r IS NULL AS no_r, t.r.b IS NULL AS no_b FROM t")
    assert found == [(3, False, False), *[(None, False, True)] * 2, *[(None, True, True)] * 2] * 20
    assert values(ddl + "SELECT t.r.b.d, t.r.b FROM t WHERE t.r.a = 1") == [(3, {"c": 2, "d": 3})] * 20
