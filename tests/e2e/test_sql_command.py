"""`weir sql`: its flags, its statements, and tables with and without DDL."""

import gzip
import json
import re

import pytest
from sql_scripts import final_table, folder_lines, refusal, sql, table, values
from support import committed, rows, wait_until

pytestmark = pytest.mark.usefixtures("in_own_folder")

SALES = "day,shop,price\n2024-03-01,north,10.50\n2024-03-01,south,2.25\n2024-03-02,north,1.00\n"
TOTALS = "SELECT shop, SUM(price) AS total, MAX(`day`) AS latest FROM sales GROUP BY shop"
EVENTS = "id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND"
NUMBERS = "(VALUES (1, 'a'), (2, 'b'), (3, 'a')) AS numbers (n, k)"


def write_events(path, *seconds):
    path.write_text("".join(f"{number},2024-03-01 10:00:{second:02}\n" for number, second in enumerate(seconds, 1)))
    return table("events", EVENTS, path=path, format="csv")


def types_of(path, *flags):
    return {name: kind for name, kind, *_ in values("DESCRIBE t", f"--table=t={path}", *flags)}


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (SALES, []),
        (SALES.replace(",", ";"), []),
        (SALES.replace(",", "\t").replace("\n", "\r\n"), []),
        (SALES.replace(",", ";").replace(".", ","), ["--decimal-comma"]),
        ("\ufeffSales of March,,\n,,\n" + SALES.replace("\n", "\n\n"), []),
        ("Sales of March\n" + SALES, []),
        (SALES.replace("2024-03-0", "2024/03/0"), []),
        (SALES.split("\n", 1)[1], ["--header=day,shop,price"]),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(tmp_path, text, flags):
    (tmp_path / "sales.csv").write_bytes(text.encode())
    assert values("SELECT COUNT(*) FROM sales", "--table=sales=sales.csv", *flags) == [(3,)]
    assert sql(TOTALS, "--table=sales=sales.csv", "--format=csv", *flags).stdout == (
        "shop,total,latest\nnorth,11.50,2024-03-02\nsouth,2.25,2024-03-01\n"
    )


def test_a_table_may_be_a_pipe_a_folder_or_several_paths(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text(SALES)
    (tmp_path / "in/b.csv.gz").write_bytes(gzip.compress(SALES.replace("shop", "Shop").encode()))
    count = "SELECT COUNT(*), COUNT(DISTINCT shop) FROM sales"
    assert values(count, "--table=sales=-", input=SALES) == [(3, 2)]
    assert values(count, "--table=sales=in") == [(6, 2)]
    assert values(count, "--table", "sales=in/a.csv", "--table", "sales=in/b.csv.gz") == [(6, 2)]


def test_types_are_inferred(tmp_path):
    (tmp_path / "t.csv").write_text(
        "n,money,real,code,flag,at,empty\n1,1.50,1.5,007,true,2024-03-01T10:00:00+01:00,\nNA,22.00,2,12,FALSE,,\n"
    )
    assert list(types_of("t.csv").values()) == [
        "BIGINT",
        "DECIMAL(18, 2)",
        "DOUBLE",
        "STRING",
        "BOOLEAN",
        "TIMESTAMP(3)",
        "STRING",
    ]
    (tmp_path / "t.jsonl").write_text('{"a":{"x":1},"tags":["p"],"ms":5}\n{"a":null,"late":"12","ms":6}\n')
    assert types_of("t.jsonl", "--time=ms") == {
        "a": "ROW<`x` BIGINT>",
        "tags": "ARRAY<STRING>",
        "ms": "TIMESTAMP(3)",
        "late": "STRING",
    }


def test_a_file_is_asked_about_as_in_a_database(tmp_path):
    (tmp_path / "t.csv").write_text("at,phone\n2024-03-01 10:00,+4917012345\n2024-03-01 10:00,1\n2024-03-01 11:00,2\n")
    flags = ["--table=t=t.csv", "--time=at"]
    assert values("SELECT COUNT(*) FROM t WHERE phone = ''", *flags) == [(0,)]
    ranks = "SELECT phone, RANK() OVER w, DENSE_RANK() OVER w FROM t WINDOW w AS (ORDER BY `at`) ORDER BY phone"
    assert values(ranks, *flags) == [("+4917012345", 1, 1), ("1", 1, 1), ("2", 3, 2)]
    following = "SELECT phone, LEAD(phone, 1, 'none') OVER (ORDER BY phone) FROM t ORDER BY phone"
    assert values(following, *flags) == [("+4917012345", "1"), ("1", "2"), ("2", "none")]
    assert values("SELECT APPROX_COUNT_DISTINCT(`at`), FLOOR(PI) FROM t", *flags) == [(2, 3)]


def test_a_later_row_that_does_not_fit_is_a_bad_row_and_is_not_rounded(tmp_path):
    (tmp_path / "t.csv").write_text("id,price\n" + "1,2.50\n" * 400_000 + "2,2.505\n")
    assert 't.csv:400002: "price" has more decimal places' in refusal(
        "SELECT SUM(price) FROM t", "--table=t=t.csv", status=1
    )
    assert values("SELECT SUM(price) FROM t", "--table=t=t.csv", "--bad-output=bad") == [(1_000_000,)]
    assert [json.loads(line)["text"] for line in committed("bad")] == ["2,2.505"]


def test_no_row_of_a_file_is_late_unless_a_disorder_is_given(tmp_path):
    (tmp_path / "t.csv").write_text("at,note\n2024-03-01 10:05:00,a\n2024-03-01 10:00:00,b\n,no time\n")
    query = (
        "SELECT COUNT(*) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(`at`), INTERVAL '1' MINUTE)) "
        "GROUP BY window_start, window_end"
    )
    flags = ["--table=t=t.csv", "--time=at", "--bad-output=bad"]
    assert values(query, *flags) == [(1,), (1,)]
    assert [json.loads(line)["where"] for line in committed("bad")] == ["t.csv:4"]
    done = sql(query, *flags, "--disorder=1m", "--late-output=late")
    assert len(rows(done.stdout)) == 1 and "--disorder 250s" in done.stderr
    assert [json.loads(line)["note"] for line in committed("late")] == ["b"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--table=t"], "NAME=PATH"),
        (["--table=t=absent.csv"], "absent.csv: there is no such file"),
        (["--table=t=t.csv", "--time=dya"], 'Did you mean "day"?'),
        (["--table=t=t.csv", "--disorder=1s"], "--disorder needs --time"),
        (["--format=xml"], "table, json, csv or changelog"),
        (["--table=t=.", "--late-output=late"], "lies within this input"),
    ],
)
def test_a_wrong_flag_is_named(tmp_path, flags, message):
    (tmp_path / "t.csv").write_text(SALES)
    assert message in refusal("SELECT * FROM t", *flags)


def test_each_format_prints_an_updating_result_in_its_way():
    query = f"SELECT k, SUM(n) AS total FROM {NUMBERS} GROUP BY k"
    assert sql(query).stdout == '{"k":"a","total":4}\n{"k":"b","total":2}\n'
    assert sql(query, "--format=table").stdout == "k  total\n-  -----\na      4\nb      2\n"
    assert sql("SELECT 'abc' AS x", "--format=table").stdout == "x\n---\nabc\n"
    changes = sql(query, "--format=changelog", "--batch-size=1", "--parallelism=1").stdout
    assert [json.loads(line)["op"] for line in changes.splitlines()] == ["+I", "+I", "-U", "+U"]
    endless = table("t", "n INT", "datagen") + "SELECT COUNT(*) FROM t"
    assert "no final table" in refusal(endless, "--format=csv")


def test_text_stays_text_on_a_terminal_and_in_a_spreadsheet():
    query = "SELECT CHR(27) || '[2J' AS a, '=1+1' AS b"
    assert "\x1b" not in sql(query, "--format=table").stdout
    assert sql(query, "--format=csv").stdout.endswith(',"\'=1+1"\n')


@pytest.mark.parametrize(
    "query",
    [
        (
            "SELECT COUNT(*) FROM TABLE(HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '2' SECOND, "
            "INTERVAL '4' SECOND)) GROUP BY window_start, window_end"
        ),
        "SELECT COUNT(*) FROM events GROUP BY SESSION(ts, INTERVAL '2' SECOND)",
        "SELECT COUNT(*) OVER (ORDER BY ts) FROM events",
        "SELECT id FROM events ORDER BY ts",
        "SELECT id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY ts) AS r FROM events) WHERE r = 1",
        "SELECT * FROM events MATCH_RECOGNIZE (ORDER BY ts MEASURES A.id AS a PATTERN (A) DEFINE A AS TRUE)",
    ],
)
def test_every_step_keeps_its_late_rows_once_and_advises(tmp_path, query):
    done = sql(write_events(tmp_path / "events.csv", 10, 30, 1) + query, "--late-output=late")
    assert [json.loads(line)["id"] for line in committed("late")] == [3]
    assert "late 1," in done.stderr and "A WATERMARK that is behind by" in done.stderr


@pytest.mark.parametrize("flags", [[], ["--late-output=late"]])
def test_the_advice_on_late_rows_of_a_hop_counts_rows_and_is_enough(tmp_path, flags):
    done = sql(
        write_events(tmp_path / "events.csv", *[50] * 2000, 1) + "SELECT COUNT(*) FROM TABLE(HOP(TABLE events, "
        "DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '30' SECOND)) GROUP BY window_start, window_end",
        *flags,
    )
    assert "1 of 2,001 records came too late" in done.stderr
    # The row's first window ends at 10 s.
    advised = re.search(r"behind by (\d+)s would have put every record in all its windows", done.stderr)
    assert 40 < int(advised[1]) <= 42


def test_allowed_lateness_updates_a_window(tmp_path):
    script = write_events(tmp_path / "events.csv", 1, 13, 2, 40, 3) + "SET 'table.exec.emit.allow-lateness' = '10 s';"
    script += (
        "SELECT SECOND(window_start) AS s, COUNT(*) AS n "
        "FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY window_start, window_end"
    )
    done = sql(script, "--format=changelog")
    changes = [(change["op"], *change["row"].values()) for change in map(json.loads, done.stdout.splitlines())]
    assert changes == [("+I", 0, 1), ("-U", 0, 1), ("+U", 0, 2), ("+I", 10, 1), ("+I", 40, 1)]
    assert "late 1," in done.stderr


def test_what_flink_loses_is_warned_of_once_with_its_place(tmp_path):
    (tmp_path / "t.json").write_text('{"n":2147483647}\n{"n":"x"}\nnot json\n{"n":"y"}\nnor this\n')
    done = sql(
        table("t", "n INT", path="t.json", format="json", json__ignore_parse_errors="true", json__typo="1")
        + "SELECT n + 1 FROM t"
    )
    assert [tuple(row.values()) for row in rows(done.stdout)] == [(-(2**31),), (None,), (None,)]
    for warning in [
        't.json:2: "n" is no INT',
        "t.json:3: this is no JSON",
        "wrapped around",
        'no option "json.typo"',
        "rejected 2",
    ]:
        assert done.stderr.count(warning) == 1


@pytest.mark.parametrize(
    ("format_name", "options"),
    [
        ("csv", {"csv__null_literal": "null"}),
        ("json", {}),
        ("json", {"json__timestamp_format__standard": "ISO-8601"}),
        ("debezium-json", {}),
        ("canal-json", {}),
    ],
)
def test_what_a_statement_writes_the_next_one_reads(format_name, options):
    columns = "s STRING, m DECIMAL(5, 2), ts TIMESTAMP(3), i TIMESTAMP_LTZ(3), xs ARRAY<INT>, r ROW<d DATE, b BOOLEAN>"
    given = (
        """SELECT * FROM (VALUES ('a,"b"' || CHR(10), 1.5, TIMESTAMP '2024-03-01 10:00:00.5', """
        """TO_TIMESTAMP_LTZ(1500, 3), ARRAY[1, 2], ROW(DATE '2024-02-29', TRUE)))"""
    )
    script = (
        table("t", columns, path="out", format=format_name, **options)
        + f"INSERT INTO t {given}; INSERT INTO t (m) VALUES (2); SELECT * FROM t ORDER BY m"
    )
    first = (
        'a,"b"\n',
        1.5,
        "2024-03-01 10:00:00.500",
        "1970-01-01 00:00:01.500Z",
        [1, 2],
        {"d": "2024-02-29", "b": True},
    )
    assert values(script) == [first, (None, 2, None, None, None, None)]


def test_a_rerun_of_a_script_in_stages_writes_nothing_twice(tmp_path):
    script = table("a", "n INT, k STRING", path="a", format="csv") + table("b", "n BIGINT", path="b", format="csv")
    script += f"INSERT INTO a SELECT * FROM {NUMBERS}; INSERT INTO b SELECT n * 2 FROM a; SELECT SUM(n) FROM b"
    assert values(script, "--checkpoint-dir=state") == values(script, "--checkpoint-dir=state") == [(12,)]
    assert folder_lines(tmp_path / "b") == ["2", "4", "6"]


def test_the_statements_of_a_job_read_a_table_once(tmp_path):
    script = (
        write_events(tmp_path / "events.csv", 1, 2)
        + table("p", "id INT", "print", print_identifier="p")
        + table("h", "ts TIMESTAMP(3)", "blackhole")
    )
    done = sql(
        script
        + "EXECUTE STATEMENT SET BEGIN INSERT INTO p SELECT id FROM events; INSERT INTO h SELECT ts FROM events; END;"
    )
    assert done.stdout == "p> +I[1]\np> +I[2]\n"
    assert "read 2, emitted 4" in done.stderr


def test_an_updating_result_needs_a_table_that_takes_changes_or_batch_mode(tmp_path):
    insert = f"INSERT INTO t SELECT k, SUM(n) FROM {NUMBERS} GROUP BY k"
    plain = table("t", "k STRING, total INT", path="plain", format="csv")
    message = refusal(plain + insert)
    assert "can only add rows" in message and "GROUP BY k" in message and not (tmp_path / "plain").exists()
    sql("SET 'execution.runtime-mode' = 'batch';" + plain + insert)
    assert folder_lines(tmp_path / "plain") == ["a,4", "b,2"]
    sql(table("t", "k STRING, total INT", path="changes", format="debezium-json") + insert, "--batch-size=1")
    assert final_table(folder_lines(tmp_path / "changes")) == [("a", 4), ("b", 2)]


def test_in_batch_mode_an_aggregate_of_nothing_has_a_row_and_any_order_will_do():
    batch = "SET 'execution.runtime-mode' = 'batch';"
    assert values(f"{batch} SELECT COUNT(*), SUM(n) FROM {NUMBERS} WHERE n > 5") == [(0, None)]
    assert values(f"{batch} SELECT n, RANK() OVER (ORDER BY k) FROM {NUMBERS} ORDER BY n DESC") == [
        (3, 1),
        (2, 3),
        (1, 1),
    ]


@pytest.mark.parametrize(
    ("statement", "message", "status"),
    [
        ("INSERT INTO t VALUES (1)", "the query has 1 columns, and the table takes 2: n, s", 2),
        ("INSERT INTO t VALUES ('1', 'a')", "Add a CAST", 2),
        ("INSERT INTO t (m) VALUES (1)", 'no column "m"', 2),
        ("INSERT INTO t (s) VALUES ('a')", '"n" is NOT NULL', 1),
        ("SELECT /*+ STATE_TTL('t' = '1d') */ 1", "does not support the hint STATE_TTL", 2),
        ("SELECT n, COUNT(*) FROM (VALUES 1) AS v (n) GROUP BY 1", "not a column's position", 2),
        ("SET 'table.exec.state.ttl' = 'soon'", "a length of time", 2),
        ("INSERT OVERWRITE t VALUES (1, 'a')", "does not support INSERT OVERWRITE", 2),
        ("SELECT " + "(" * 300 + "1" + ")" * 300, "limit", 2),
    ],
)
def test_a_mistake_shows_its_place(statement, message, status):
    shown = refusal(table("t", "n INT NOT NULL, s STRING", "blackhole") + statement, status=status)
    assert message in shown and "line 2" in shown and "^" in shown


def test_a_script_past_its_limit_is_refused():
    assert "4 MiB" in refusal("--file=-", input="SELECT 1" + " " * (5 << 20))


def test_settings_that_are_not_needed_are_listed_once_and_unknown_ones_warned_of():
    done = sql(
        "SET 'table.exec.mini-batch.size' = '5'; SET 'state.backend.type' = 'rocksdb'; "
        "SET 'table.exec.state.tll' = '1 h'; SELECT 1"
    )
    assert done.stderr.count("does not need state.backend.type, table.exec.mini-batch.size.") == 1
    assert done.stderr.count('Did you mean "table.exec.state.ttl"?') == 1


def test_state_that_grows_for_ever_is_named_with_its_cure(start):
    script = table("t", "n INT", "datagen") + "{} SELECT a.n FROM t a JOIN t b ON a.n = b.n"
    assert "keeps every row of both sides for ever. Bound the two times" in sql(script.format("EXPLAIN")).stdout
    assert "for ever" not in sql("SET 'table.exec.state.ttl' = '1 h';" + script.format("EXPLAIN")).stdout
    job = start("weir", "sql", script.format(""))
    wait_until(lambda: "for ever" in job.stderr, "the job warns")


def test_datagen_keeps_to_its_options():
    options = {
        "fields__id__kind": "sequence",
        "fields__id__start": 5,
        "fields__id__end": 204,
        "fields__n__min": -2,
        "fields__n__max": 2,
        "fields__s__length": 7,
    }
    script = table("t", "id BIGINT, n INT, s STRING, xs ARRAY<DECIMAL(4, 2)>, ts TIMESTAMP(3)", "datagen", **options)
    query = (
        "SELECT COUNT(DISTINCT id), MIN(id), MIN(n), MAX(n), MAX(CHAR_LENGTH(s)), COUNT(DISTINCT s), COUNT(xs[3]), "
        "COUNT(ts) FROM t"
    )
    assert values(script + query) == [(200, 5, -2, 2, 7, 200, 200, 200)]


def test_show_and_describe():
    script = (
        table("t", "n INT PRIMARY KEY NOT ENFORCED, twice AS n * 2", "blackhole") + "CREATE VIEW v AS SELECT 1 AS one;"
    )
    assert values(script + "SHOW TABLES; SHOW VIEWS; DROP VIEW v; SHOW VIEWS") == [("t",), ("v",), ("v",)]
    assert values(script + "DESCRIBE t") == [("n", "INT", "PRIMARY", "", ""), ("twice", "INT", "", "AS n * 2", "")]
