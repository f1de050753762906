"""Random queries of Flink SQL that have one answer, and the tables that they read."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random
from typing import Any

from random_terms import FORMS, Columns, Terms

EVENT_COLUMNS = (
    "id INT, k STRING, n INT, b BIGINT, d DOUBLE, m DECIMAL(8, 2), p BOOLEAN, s STRING, dt DATE, xs ARRAY<INT>, "
    "ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '4' SECOND"
)
EVENT_TYPES = {"id": "int", "k": "text", "n": "int", "b": "long", "d": "double", "m": "decimal", "p": "bool"}
EVENT_TYPES |= {"s": "text", "dt": "date", "xs": "array"}
KEY_TYPES = ["int", "text", "bool", "long"]


def event_rows(rng: Random, with_late_rows: bool) -> str:
    lines, newest = [], 0
    for number in range(1, rng.randint(12, 28)):
        newest += rng.choice([0, 500, 1000, 1000, 2000, 3000, 4999, 8000])
        lag = rng.choice([0, 0, 0, 1000, 3000, *([4000, 4001, 7000, 15000] if with_late_rows else [])])
        values: dict[str, Any] = {
            "k": rng.choice("abc"),
            "n": rng.randint(-3, 9),
            "b": rng.choice([1, -7, 40, 2**40]),
            "d": rng.randint(-20, 40) / 4,
            "m": rng.randint(-500, 9000) / 100,
            "p": rng.random() < 0.5,
            "s": rng.choice(["", "a", "banana", "b c", " 12 ", "Été 7", "42"]),
            "dt": rng.choice(["2024-01-31", "2023-12-31", "2020-02-29", "2024-03-01"]),
            "xs": [rng.randint(0, 3) for _ in range(rng.randint(0, 3))],
        }
        row = {name: None if rng.random() < 0.1 else value for name, value in values.items()}
        time = datetime(2024, 3, 1, 10) + timedelta(milliseconds=newest - lag)
        lines.append(json.dumps({"id": number, **row, "ts": time.isoformat(" ", "milliseconds")}, ensure_ascii=False))
    return "\n".join(lines) + "\n"


def change_rows(rng: Random) -> str:
    lines = []
    live: dict[int, dict[str, Any] | None] = {}
    for _ in range(25):
        key = rng.randint(1, 7)
        before = live.get(key)
        after: dict[str, Any] | None = {"id": key, "k": rng.choice(["a", "b", None]), "n": rng.randint(0, 5)}
        live[key] = after = None if before and rng.random() < 0.3 else after
        lines.append(json.dumps({"before": before, "after": after, "op": "c" if not before else "u" if after else "d"}))
    return "\n".join(lines) + "\n"


@dataclass
class Rows:
    """A query. Those over events alone also have the event time `ts`."""

    sql: str
    columns: Columns


class Queries:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.tables: list[str] = []
        self.names = 0

    def case(self) -> tuple[str, dict[str, str]]:
        """A script, and the files that it reads."""
        rows = self.rows(self.rng.choice([1, 1, 2, 2, 3]))
        rows = self.select(rows, depth=3, count=5, keep=False) if self.rng.random() < 0.3 else rows
        statements, files = [], {}
        for name in self.tables:
            changes = name.startswith("c")
            columns = "id INT, k STRING, n INT, PRIMARY KEY (id) NOT ENFORCED" if changes else EVENT_COLUMNS
            options = f"'connector' = 'filesystem', 'path' = '{name}.json', 'format' = '{'debezium-' * changes}json'"
            statements.append(f"CREATE TABLE {name} ({columns}) WITH ({options})")
            # With two inputs, which rows are late depends on how they interleave.
            files[f"{name}.json"] = change_rows(self.rng) if changes else event_rows(self.rng, len(self.tables) == 1)
        return ";\n".join([*statements, rows.sql]) + ";\n", files

    def pick(self, *choices: str) -> str:
        return self.rng.choice(choices)

    def seconds(self, *choices: int) -> str:
        return f"INTERVAL '{self.rng.choice(choices)}' SECOND"

    def name(self, stem: str = "c") -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def terms(self, rows: Rows, table: str = "") -> Terms:
        return Terms(self.rng, {table + name: kind for name, kind in rows.columns.items()})

    def some(self, rows: Rows, most: int, kinds: list[str] = KEY_TYPES) -> list[str]:
        names = [name for name, kind in rows.columns.items() if kind in kinds and name != "id"]
        return self.rng.sample(names, self.rng.randint(0, min(most, len(names))))

    def named(self, values: list[tuple[str, str]]) -> tuple[str, Columns]:
        names = [self.name() for _ in values]
        text = ", ".join(f"{value} AS {name}" for (value, _), name in zip(values, names, strict=True))
        return text, {name: kind for (_, kind), name in zip(values, names, strict=True)}

    def rows(self, depth: int) -> Rows:
        if depth <= 0:
            if self.rng.random() < 0.75:
                return self.events()
            self.tables.append(self.name("changes"))
            return Rows(f"SELECT * FROM {self.tables[-1]}", {"id": "int", "k": "text", "n": "int"})
        if self.rng.random() < 0.45:
            in_time = [self.windows] * 4 + [self.over] * 2 + [self.latest, self.time_join, self.time_join, self.pattern]
            return self.rng.choice(in_time)(self.select(self.events()) if self.rng.random() < 0.4 else self.events())
        steps = [self.select, self.group, self.group, self.top, self.join, self.join, self.subquery, self.sets]
        return self.rng.choice(steps)(self.rows(depth - 1))

    def events(self) -> Rows:
        self.tables.append(self.name("events"))
        return Rows(f"SELECT * FROM {self.tables[-1]}", EVENT_TYPES)

    def select(self, rows: Rows, depth: int = 2, count: int = 2, keep: bool = True) -> Rows:
        terms = self.terms(rows)
        text, columns = self.named([(terms.term(kind, depth), kind) for kind in self.rng.choices(list(FORMS), k=count)])
        where = f" WHERE {terms.term('bool', 2)}" if self.rng.random() < 0.4 else ""
        if not keep:
            return Rows(f"SELECT {text} FROM ({rows.sql}){where}", columns)
        return Rows(f"SELECT *, {text} FROM ({rows.sql}){where}", rows.columns | columns)

    def aggregates(self, rows: Rows, with_filter: bool = True) -> list[tuple[str, str]]:
        return [self.terms(rows).aggregate(with_filter) for _ in range(self.rng.randint(1, 3))]

    def group(self, rows: Rows) -> Rows:
        keys = self.some(rows, 2)
        text, columns = self.named([(key, rows.columns[key]) for key in keys] + self.aggregates(rows))
        by = self.pick(" GROUP BY {}", " GROUP BY {}", " GROUP BY ROLLUP({})", " GROUP BY CUBE({})") if keys else ""
        having = self.pick("", "", " HAVING COUNT(*) > 1")
        return Rows(f"SELECT {text} FROM ({rows.sql}){by.format(', '.join(keys))}{having}", columns)

    def window_function(self, rows: Rows, shape: str) -> str:
        kind, lengths = shape.split(" ", 1)
        return f"TABLE({kind}(({rows.sql}), DESCRIPTOR(ts), {lengths}))"

    def window_shape(self) -> str:
        overlapping = f"{self.pick('HOP', 'CUMULATE')} {self.seconds(2, 5)}, {self.seconds(10, 20)}"
        return self.pick(f"TUMBLE {self.seconds(3, 5, 10)}", overlapping)

    def windows(self, rows: Rows) -> Rows:
        keys = self.some(rows, 2)
        text, columns = self.named([(key, rows.columns[key]) for key in keys] + self.aggregates(rows))
        by = "".join(f", {key}" for key in keys)
        columns |= {"ws": "stamp", "we": "stamp"}
        if self.rng.random() < 0.25:
            kind, lengths = self.pick("TUMBLE {}", "SESSION {}").format(self.seconds(2, 3, 7)).split(" ", 1)
            bounds = f"{kind}_START(ts, {lengths}) AS ws, {kind}_END(ts, {lengths}) AS we"
            return Rows(f"SELECT {bounds}, {text} FROM ({rows.sql}) GROUP BY {kind}(ts, {lengths}){by}", columns)
        windowed = self.window_function(rows, self.window_shape())
        if self.rng.random() < 0.25:
            ranked = f"PARTITION BY window_start, window_end{by} ORDER BY n {self.pick('ASC', 'DESC')}, id"
            sql = f"SELECT id, window_end AS we, ROW_NUMBER() OVER ({ranked}) AS place FROM {windowed}"
            return Rows(f"SELECT * FROM ({sql}) WHERE place <= 2", {"id": "int", "we": "stamp", "place": "long"})
        sql = (
            f"SELECT window_start AS ws, window_end AS we, {text} FROM {windowed} GROUP BY window_start, window_end{by}"
        )
        return Rows(sql, columns)

    def partition(self, rows: Rows) -> str:
        keys = self.some(rows, 1)
        return f"PARTITION BY {keys[0]} " if keys else ""

    def over(self, rows: Rows) -> Rows:
        frame = self.pick("ROWS BETWEEN 2", "ROWS BETWEEN UNBOUNDED", "RANGE BETWEEN UNBOUNDED", "RANGE BETWEEN {}")
        window = (
            f"OVER ({self.partition(rows)}ORDER BY ts {frame.format(self.seconds(2, 6))} PRECEDING AND CURRENT ROW)"
        )
        text, columns = self.named([(f"{call} {window}", kind) for call, kind in self.aggregates(rows, False)])
        return Rows(f"SELECT id, {text} FROM ({rows.sql})", {"id": "int"} | columns)

    def latest(self, rows: Rows) -> Rows:
        order = f"{self.partition(rows)}ORDER BY ts {self.pick('ASC', 'DESC')}"
        sql = f"SELECT id, k, n FROM (SELECT *, ROW_NUMBER() OVER ({order}) AS place FROM ({rows.sql})) WHERE place = 1"
        return Rows(sql, {"id": "int", "k": "text", "n": "int"})

    def top(self, rows: Rows) -> Rows:
        # Ordering by every column leaves no tie between rows that differ.
        kept = {name: kind for name, kind in rows.columns.items() if kind not in ("array", "double")}
        order = ", ".join(f"{name} {self.pick('ASC', 'DESC')}" for name in self.rng.sample(list(kept), len(kept)))
        place = self.name()
        numbered = f"SELECT {', '.join(kept)}, ROW_NUMBER() OVER ({self.partition(rows)}ORDER BY {order}) AS {place}"
        shown = kept | ({place: "long"} if self.rng.random() < 0.5 else {})
        bound = self.pick(
            f"{place} <= 2", f"{place} < 5", f"{place} BETWEEN 2 AND 3" if place in shown else f"{place} <= 3"
        )
        return Rows(f"SELECT {', '.join(shown)} FROM ({numbered} FROM ({rows.sql})) WHERE {bound}", shown)

    def condition(self, left: Rows, right: Rows) -> str:
        kind = self.pick("int", "text")
        equal = f"{self.terms(left, 'l.').column(kind)} = {self.terms(right, 'r.').column(kind)}"
        both = Terms(self.rng, self.terms(left, "l.").columns | self.terms(right, "r.").columns)
        return f"{equal} AND {both.term('bool', 1)}" if self.rng.random() < 0.4 else equal

    def joined(self, left: Rows, right: Rows, tables: tuple[str, str], more: str = "") -> Rows:
        values = [
            (side + name, rows.columns[name])
            for side, rows in (("l.", left), ("r.", right))
            for name in list(rows.columns)[:3]
        ]
        text, columns = self.named(values)
        kind = self.pick("", "LEFT ", "RIGHT ", "FULL ")
        return Rows(
            f"SELECT {text} FROM ({tables[0]}) l {kind}JOIN ({tables[1]}) r ON {self.condition(left, right)}{more}",
            columns,
        )

    def join(self, left: Rows) -> Rows:
        right = self.rows(self.rng.choice([0, 0, 1]))
        return self.joined(left, right, (left.sql, right.sql))

    def time_join(self, left: Rows) -> Rows:
        right = self.events()
        if self.rng.random() < 0.5:
            bounds = f" AND r.ts BETWEEN l.ts - {self.seconds(0, 3, 9)} AND l.ts + {self.seconds(1, 5)}"
            return self.joined(left, right, (left.sql, right.sql), bounds)
        shape = self.window_shape()
        first, second = (f"SELECT * FROM {self.window_function(side, shape)}" for side in (left, right))
        return self.joined(
            left, right, (first, second), " AND l.window_start = r.window_start AND l.window_end = r.window_end"
        )

    def subquery(self, left: Rows) -> Rows:
        right = self.rows(0)
        value, other = self.terms(left, "l.").column("int"), self.terms(right, "r.").column("int")
        test = self.pick(
            f"{value} {self.pick('IN', 'NOT IN')} (SELECT {other} FROM ({right.sql}) r WHERE {other} > 2)",
            f"{self.pick('', 'NOT ')}EXISTS (SELECT 1 FROM ({right.sql}) r WHERE {self.condition(left, right)})",
            f"{value} < (SELECT {self.pick('MAX', 'AVG', 'COUNT')}({other}) FROM ({right.sql}) r)",
        )
        return Rows(f"SELECT {', '.join(left.columns)} FROM ({left.sql}) l WHERE {test}", left.columns)

    def sets(self, left: Rows) -> Rows:
        sides = [left, self.rows(0)]
        picks = [
            f"SELECT {self.terms(side).term('int', 1)} AS x, {self.terms(side).column('text')} AS y FROM ({side.sql})"
            for side in sides
        ]
        operation = f" {self.pick('UNION', 'INTERSECT', 'EXCEPT')}{self.pick('', ' ALL')} "
        return Rows(operation.join(picks), {"x": "int", "y": "text"})

    def pattern(self, rows: Rows) -> Rows:
        repeats = ["", "+", "*", "?", "+?", "*?", "{2}", "{1,2}", "{2,}", "{1,3}?"]
        steps = f"A{self.pick('', '', '+', '+?', '{2}')} B{self.pick(*repeats)} C{self.pick('', '', '+?', '{2}')}"
        tests = [
            "{0}.n > 1",
            "{0}.n < 6",
            "{0}.p",
            "{0}.n >= A.n",
            "SUM({0}.n) < 12",
            "COUNT({0}.id) < 3",
            "{0}.k <> 'a'",
        ]
        tests += ["LAST({0}.n, 1) IS NULL OR {0}.n > LAST({0}.n, 1)"]
        conditions = ", ".join(f"{name} AS {self.pick(*tests).format(name)}" for name in "ABC")
        measures = "FIRST(A.id) AS a, LAST(B.id) AS b, COUNT(B.id) AS bs, C.id AS c, MAX(n) AS top"
        skip = self.pick("PAST LAST ROW", "TO NEXT ROW", "TO LAST C")
        within = self.pick("", f" WITHIN {self.seconds(5, 12)}")
        clause = (
            f"{self.pick('', 'PARTITION BY k ')}ORDER BY ts, id MEASURES {measures} AFTER MATCH SKIP {skip} "
            f"PATTERN ({steps}){within}"
        )
        sql = (
            "SELECT r.a, r.b, r.bs, r.c, r.top FROM (SELECT id, k, n, p, ts "
            f"FROM ({rows.sql})) MATCH_RECOGNIZE ({clause} DEFINE {conditions}) r"
        )
        return Rows(sql, {"a": "int", "b": "int", "bs": "long", "c": "int", "top": "int"})
