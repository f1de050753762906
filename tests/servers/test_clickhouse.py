"""The ClickHouse sink, on Debian's server, and for current types on chdb."""

import json
import re
from datetime import UTC, datetime
from decimal import Decimal
from random import Random

import pyarrow.parquet as pq
import pytest
import weir
from e2e.kills import random_flags, records_checkpointed
from e2e.sql_scripts import folder_lines, refusal, sql, table
from random_tables import RandomTable
from stores import (
    AWKWARD,
    SECRET,
    T0,
    check_kills,
    check_outage,
    events,
    failure,
    job,
    lines,
    millis,
    stopped,
    wait_for_outage,
)
from support import BIN, ROOT, wait_until
from warehouses import Chdb, ClickHouse

pytestmark = pytest.mark.usefixtures("in_own_folder")


@pytest.fixture
def debian(servers):
    servers.start("clickhouse")
    return ClickHouse(f"127.0.0.1:{8123 + servers.port_offset}")


@pytest.fixture(scope="module")
def chdb(tmp_path_factory):
    with Chdb(tmp_path_factory.mktemp("chdb")) as server:
        yield server


@pytest.fixture
def current(chdb):
    return ClickHouse(chdb.host)


def declared(name, columns, server, **options):
    login = {"username": "weir", "password": "weir"}
    return table("b", columns, "clickhouse", url=f"clickhouse://{server.host}", table_name=name, **login, **options)


def test_updating_totals_equal_an_undisturbed_runs_through_kills_and_an_outage(debian, servers, start, tmp_path):
    random, count = Random(1), 12_000
    given = events(count, random)
    (tmp_path / "in.jsonl").write_text(lines(given[: count // 2]))
    source = table("a", "name STRING, `time` BIGINT", path="in.jsonl", format="json")
    columns = "name STRING, minute_number BIGINT, total BIGINT, PRIMARY KEY (name, minute_number) NOT ENFORCED"
    # Every third count deletes its row.
    insert = """INSERT INTO b SELECT name, `time` / 300000, COUNT(*) FROM a
                GROUP BY name, `time` / 300000 HAVING MOD(COUNT(*), 3) > 0"""

    def script(name):
        return (
            source + declared(name, columns, debian, sink__create_table="true", sink__flush_interval="20 ms") + insert
        )

    def totals(name):
        return debian.rows(
            f"SELECT name, minute_number, total FROM {name} FINAL WHERE NOT _deleted ORDER BY name, minute_number"
        )

    followed = script("killed").replace("WITH (", "WITH ('source.monitor-interval' = '20 ms', ", 1)
    for life in range(1, 9):
        flags = "--checkpoint-dir=saved", *random_flags([], random), "--rate=3000", "--http=127.0.0.1:0"
        process = start("weir", "sql", followed, *flags)
        position = min(records_checkpointed(BIN / "weir", "saved") + 300, count // 2 if life <= 4 else count)
        wait_until(lambda at=position: records_checkpointed(BIN / "weir", "saved") >= at, "it is that far")
        if life == 4:
            with stopped(servers, "clickhouse"):
                with open("in.jsonl", "a") as file:
                    file.write(lines(given[count // 2 :]))
                wait_for_outage(process)
            wait_until(lambda: records_checkpointed(BIN / "weir", "saved") > count // 2, "it has gone on")
        assert process.kill() == -9, process.stderr
    sql(script("killed"), "--checkpoint-dir=saved")
    sql(script("undisturbed"))
    expected = [json.loads(line) for line in sql(source + insert.removeprefix("INSERT INTO b")).stdout.splitlines()]
    assert totals("killed") == totals("undisturbed")
    assert [[name, int(minute), int(total)] for name, minute, total in totals("killed")] == sorted(
        list(row.values()) for row in expected
    )
    assert debian.count("killed") > len(expected) > 100


def test_the_sessions_of_a_changelog_replace_and_delete_each_other(current, start, tmp_path):
    def sessions(name):
        found = current.rows(f"SELECT key, window_start, window_end, value FROM {name} FINAL")
        return sorted((key, millis(begin), millis(end), int(value)) for key, begin, end, value in found)

    current.sessions = sessions
    check_kills(current, start, tmp_path)


@pytest.mark.sanitized
def test_an_outage_is_waited_out(debian, servers, start):
    check_outage(debian, stopped(servers, "clickhouse"), start, "outage")


def test_users_text_stays_text(debian):
    name = "a`; DROP TABLE b --'\\"
    given = [{"id": i, "name": text, "time": T0} for i, text in enumerate(AWKWARD)]
    job(
        "--from=-",
        "--to",
        debian.address,
        "--table",
        name,
        "--key=id",
        "--create",
        "--name-column",
        name,
        input=lines(given),
    )
    quoted = "`a\\`; DROP TABLE b --'\\\\`"
    assert debian.rows(f"SELECT {quoted} FROM {quoted} ORDER BY id") == [[text] for text in AWKWARD]


def test_a_table_that_does_not_fit_is_refused_with_the_reason(debian):
    def reason(name, *flags, address=debian.address):
        return failure(
            "--from=-", "--to", address, "--table", name, *flags, input=lines([{"id": 1, "name": "a", "time": 0}])
        )

    columns = "id Int64, name String, time DateTime, amount Nullable(Float64), flag Nullable(UInt8)"
    debian.sql(f"CREATE TABLE keeps ({columns}) ENGINE = MergeTree() ORDER BY id")
    debian.sql(f"CREATE TABLE by_name ({columns}) ENGINE = ReplacingMergeTree() ORDER BY name")
    debian.sql("CREATE TABLE narrow (id Int64) ENGINE = Memory")
    assert "there is no such table" in reason("missing")
    assert "Use a ReplacingMergeTree" in reason("keeps", "--key=id")
    assert 'it replaces rows by "name"' in reason("by_name", "--key=id")
    assert 'it has no column "name"' in reason("narrow")
    assert "refused the login" in reason("keeps", address=debian.address.replace("weir:weir", f"weir:{SECRET}"))


def test_every_type_of_sql_goes_into_a_table_that_the_sink_creates(current):
    given = RandomTable(40, count=100)
    plain = given.arrow.select(range(13))
    pq.write_table(plain, "in.parquet")
    columns = given.columns.split(", `c12`")[0]
    sql(
        declared("created", columns, current, sink__create_table="true") + "INSERT INTO b SELECT * FROM t",
        "--table=t=in.parquet",
    )
    current.sql(
        "INSERT INTO FUNCTION file('out.parquet') SELECT * FROM created ORDER BY id "
        "SETTINGS output_format_parquet_string_as_string = 0"
    )
    assert pq.read_table("out.parquet").cast(plain.schema) == plain


CURRENT_TYPES = [
    ("UInt64", "CAST(18446744073709551615 AS DECIMAL(20, 0))", "18446744073709551615"),
    ("Int256", "-5", "-5"),
    ("Bool", "TRUE", "true"),
    ("Decimal(60, 3)", "-1.5", "-1.5"),
    ("LowCardinality(Nullable(String))", "'x'", "x"),
    ("FixedString(2)", "'ab'", "ab"),
    ("Enum8('a, b' = -1, 'it''s' = 2)", "'it''s'", "it's"),
    ("UUID", "'61f0c404-5cb3-11e7-907b-a6006ad3dba0'", "61f0c404-5cb3-11e7-907b-a6006ad3dba0"),
    ("IPv4", "'10.1.2.3'", "10.1.2.3"),
    ("IPv6", "'2001:db8::1'", "2001:db8::1"),
    ("Date32", "DATE '1950-01-02'", "1950-01-02"),
    ("DateTime('Asia/Tokyo')", "TIMESTAMP '2024-01-01 00:00:00.999'", "2024-01-01 09:00:00"),
    ("DateTime64(5, 'UTC')", "TIMESTAMP '1969-12-31 23:59:59.123456'", "1969-12-31 23:59:59.12345"),
    ("Array(Array(Nullable(Int8)))", "ARRAY[ARRAY[1, NULL]]", "[[1,NULL]]"),
    ("Map(String, Array(UInt16))", "MAP['k', ARRAY[7]]", "{'k':[7]}"),
    ("Tuple(Int32, String)", "ROW(1, 'a')", "(1,'a')"),
    ("Tuple(y Nullable(String), `x` Int32)", "CAST(ROW(1) AS ROW<x INT>)", "(NULL,1)"),
    ("SimpleAggregateFunction(max, Float32)", "1.5", "1.5"),
]


def test_current_types_take_their_values(current):
    current.sql(
        f"CREATE TABLE typed ({', '.join(f'c{i} {each[0]}' for i, each in enumerate(CURRENT_TYPES))}) ENGINE = Memory"
    )
    select = ", ".join(f"{each[1]} AS c{i}" for i, each in enumerate(CURRENT_TYPES))
    sql(
        f"CREATE TABLE b WITH ('connector' = 'clickhouse', 'url' = 'jdbc:ch://{current.host}', 'table-name' = 'typed') "
        f"AS SELECT {select}"
    )
    [found] = current.rows(f"SELECT {', '.join(f'toString(c{i})' for i in range(len(CURRENT_TYPES)))} FROM typed")
    assert found == [each[2] for each in CURRENT_TYPES]


def test_rows_that_do_not_fit_or_that_the_server_refuses_are_set_aside(current, tmp_path):
    current.sql("CREATE TABLE checked (n UInt8, CONSTRAINT odd CHECK n != 13) ENGINE = MergeTree ORDER BY n")
    script = declared("checked", "n INT", current) + "INSERT INTO b VALUES (1), (300), (13), (CAST(NULL AS INT)), (2)"
    assert '"n" does not fit UInt8: "300"' in refusal(script, status=1)
    sql(script, "--bad-output=bad")
    assert current.rows("SELECT n FROM checked ORDER BY n") == [[1], [2]]
    assert sorted(json.loads(line)["text"] for line in folder_lines(tmp_path / "bad")) == [
        '{"n":13}',
        '{"n":300}',
        '{"n":null}',
    ]


def test_a_batch_whose_answer_is_lost_is_sent_again_with_its_token(chdb, current):
    current.sql(
        "CREATE TABLE once (n Int32) ENGINE = MergeTree ORDER BY n SETTINGS non_replicated_deduplication_window = 9"
    )
    chdb.answers_to_lose, chdb.tokens = 1, []
    sql(declared("once", "n INT", current, sink__batch_size=1) + "INSERT INTO b VALUES (1), (1)", "--parallelism=1")
    assert chdb.tokens[0] == chdb.tokens[1] != chdb.tokens[2]
    assert current.rows("SELECT n FROM once") == [[1], [1]]


def test_python_writes_its_values(current):
    current.sql(
        "CREATE TABLE py (id Int32, price Decimal(9, 2), at DateTime64(3, 'UTC'), tags Array(String)) "
        "ENGINE = ReplacingMergeTree ORDER BY id"
    )
    row = {"id": 1, "price": Decimal("1.50"), "at": datetime(2024, 1, 1, tzinfo=UTC), "tags": ["a"]}
    job = weir.Job()
    job.read(weir.records([{**row, "tags": []}, row])).write(weir.clickhouse_sink(current.address, "py", key="id"))
    job.run()
    assert current.rows("SELECT * FROM py FINAL") == [[1, 1.5, "2024-01-01 00:00:00.000", ["a"]]]


def test_the_manuals_example_keeps_each_users_total(debian):
    example = re.search(r"```sql\n(.*?)```", (ROOT / "docs/warehouses.md").read_text("utf-8"), re.S)[1]
    sql(example.replace("127.0.0.1:8123", debian.host), cwd=ROOT)
    found = debian.rows("SELECT userId, total FROM totals FINAL WHERE NOT _deleted ORDER BY userId")
    orders = [json.loads(line) for line in (ROOT / "samples/data/orders.jsonl").read_text().splitlines()]
    assert found == [[user, sum(o["amount"] for o in orders if o["userId"] == user)] for user in ("alice", "bob")]
