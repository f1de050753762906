"""Asks ten everyday questions of real data with one `weir sql` command each, and compares with DuckDB's answers.

usage: realdata_sql.py WEIR DUCKDB FOLDER
"""

import json
import math
import sys
from pathlib import Path

from e2e.kills import run_to_end

FLIGHTS = "flights-2013-03.csv.gz", "scheduled"
TAXIS = "taxis.csv.gz", "pickup"
SENSORS = "sensors-d2.jsonl.gz", "detected"
EPOCH_SENSORS = "sensors-d3.csv.gz", "detected"


def by_window(length, keys, results, where="TRUE"):
    """The question in Weir's SQL and in DuckDB's."""
    count, unit = length.split()
    windows = f"TABLE(TUMBLE(TABLE t, DESCRIPTOR({{time}}), INTERVAL '{count}' {unit}))"
    ours = (
        f"SELECT CAST(window_start AS STRING) AS w, {keys}, {results} FROM {windows} WHERE {where} "
        f"GROUP BY window_start, window_end, {keys}"
    )
    start = f"strftime(time_bucket(INTERVAL {length}, {{time}}), '%Y-%m-%d %H:%M:%S.%g')"
    return ours, f"SELECT {start} AS w, {keys}, {results} FROM t WHERE {where} GROUP BY ALL"


def top_three(question, partition, order):
    return tuple(
        (
            f"SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY {partition} ORDER BY {order}) AS place "
            f"FROM ({text})) WHERE place <= 3"
        )
        for text in question
    )


def the_same(text):
    return text, text


QUESTIONS = [
    (FLIGHTS, by_window("1 DAY", "origin", "COUNT(DISTINCT carrier) AS carriers, PERCENTILE(dep_delay, 0.95) AS p95")),
    (FLIGHTS, by_window("6 HOUR", "origin, carrier",
        "AVG(CAST(arr_delay AS DOUBLE)) AS mean, COUNT(*) AS n", "distance > 1000")),
    (FLIGHTS, top_three(by_window("1 DAY", "dest", "COUNT(*) AS n", "dep_delay > 15"), "w", "n DESC, dest")),
    (FLIGHTS, the_same(
        "SELECT carrier, COUNT(*) FILTER (WHERE dep_delay IS NULL) AS cancelled, COUNT(DISTINCT dest) AS dests "
        "FROM t GROUP BY carrier"
    )),
    (TAXIS, by_window("1 DAY", "pickup_borough, payment", "AVG(tip) AS tip, PERCENTILE(total, 0.5) AS median")),
    (TAXIS, top_three(the_same(
        "SELECT pickup_borough, pickup_zone, COUNT(*) AS n FROM t WHERE pickup_zone IS NOT NULL "
        "GROUP BY pickup_borough, pickup_zone"
    ), "pickup_borough", "n DESC, pickup_zone")),
    (TAXIS, the_same(
        "SELECT HOUR(pickup) AS h, color, SUM(tip) / SUM(fare) AS share FROM t WHERE payment = 'credit card' "
        "GROUP BY HOUR(pickup), color"
    )),
    (SENSORS, by_window("1 MINUTE", "device", "PERCENTILE(round_trip_ms, 0.99) AS p99, COUNT(gap_ms) AS gaps")),
    (SENSORS, the_same(
        "SELECT device, STDDEV_SAMP(CAST(round_trip_ms AS DOUBLE)) AS spread, MAX(seq) AS latest FROM t "
        "GROUP BY device HAVING COUNT(*) > 100"
    )),
    (EPOCH_SENSORS, top_three(by_window("30 SECOND", "device", (
        "MAX(round_trip_ms) AS slowest, COUNT(DISTINCT seq) AS sent"
    )), "w", "slowest DESC, device")),
]  # fmt: skip


def duckdb_table(path, time):
    read = f"read_json('{path}')" if ".jsonl" in path.name else f"read_csv('{path}', nullstr = ['', 'NA'])"
    as_time = f"epoch_ms({time})" if path.name == EPOCH_SENSORS[0] else f"{time}::TIMESTAMPTZ::TIMESTAMP"
    return f"SET TimeZone = 'UTC'; CREATE VIEW t AS SELECT * REPLACE ({as_time} AS {time}) FROM {read};"


def same_rows(ours, theirs):
    def in_order(rows):
        return sorted(
            (list(row.values()) for row in rows),
            key=lambda row: [str(value) for value in row if not isinstance(value, float)],
        )

    def same(a, b):
        return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9) if isinstance(a, float) and b is not None else a == b

    return 0 < len(ours) == len(theirs) and all(
        all(map(same, a, b)) for a, b in zip(in_order(ours), in_order(theirs), strict=True)
    )


def main(weir, duckdb, folder):
    failed = 0
    for (name, time), (ours, theirs) in QUESTIONS:
        path = Path(folder, name)
        answer = run_to_end([weir, "sql", f"--table=t={path}", f"--time={time}", ours.format(time=time)])
        expected = run_to_end(
            [
                duckdb,
                "-json",
                "-c",
                duckdb_table(path, time) + theirs.format(time=time).replace("PERCENTILE", "quantile_cont"),
            ]
        )
        if not same_rows([json.loads(line) for line in answer.splitlines()], json.loads(expected)):
            print("FAIL", name, ours)
            failed += 1
    print(f"{len(QUESTIONS) - failed} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
