"""weir.sql over lists and data frames, its results, and functions written in Python."""

import itertools
import resource
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, TypedDict

import duckdb
import numpy
import pandas
import polars
import pyarrow
import pyarrow.compute
import pytest
import weir
from jobs import at, collected, python
from support import committed, wait_until

ORDERS = [{"buyer": "a", "amount": 1.5}, {"buyer": "b", "amount": 2.0}, {"buyer": "a", "amount": 3.0}]
TOTALS = "SELECT buyer, SUM(amount) AS total FROM orders GROUP BY buyer ORDER BY buyer"
ENDLESS = "CREATE TABLE t (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '1000000000'); SELECT n FROM t"
PER_MINUTE = """SELECT window_start, COUNT(*) AS n FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE)
                GROUP BY window_start, window_end"""


def from_duckdb(rows):
    return duckdb.from_arrow(pyarrow.Table.from_pylist(rows))


def read_once(rows):
    return pyarrow.Table.from_pylist(rows).to_reader(max_chunksize=1)


@pytest.mark.parametrize(
    "make", [list, iter, pandas.DataFrame, polars.DataFrame, pyarrow.Table.from_pylist, from_duckdb, read_once]
)
def test_each_kind_of_table_goes_in_and_each_kind_comes_out(make):
    result = weir.sql(TOTALS, orders=make(ORDERS))
    expected = [{"buyer": "a", "total": 4.5}, {"buyer": "b", "total": 2.0}]
    assert result.rows() == result.to_arrow().to_pylist() == result.to_polars().to_dicts() == expected
    assert result.to_pandas().to_dict("records") == expected
    assert duckdb.sql("SELECT SUM(total) FROM result").fetchall() == [(6.5,)]
    assert weir.sql("SELECT COUNT(*) AS n FROM earlier", earlier=result).rows() == [{"n": 2}]


def test_every_plain_value_comes_back_as_it_was():
    row = {
        "b": True,
        "i": -(2**63),
        "f": 0.1,
        "d": Decimal("19.90"),
        "s": "ünï😀" * 9,
        "y": b"\0\xff",
        "day": date(1, 1, 1),
        "clock": time(23, 59, 59, 999999),
        "local": datetime(1969, 12, 31, 0, 0, 0, 1),
        "instant": datetime(9999, 1, 1, tzinfo=UTC),
        "span": timedelta(days=-1, milliseconds=5),
        "items": [1, None],
        "nested": {"a`b": {"c": ["x"]}},
    }
    rows = [row, dict.fromkeys(row)]
    result = weir.sql("SELECT * FROM t", t=[row, {}])
    assert result.rows() == rows and str(result.rows()[0]["d"]) == "19.90"
    assert weir.sql("SELECT * FROM t", t=result.to_arrow()).rows() == rows
    assert weir.sql("SELECT * FROM t", t=result.to_polars().drop("span")).rows()[0]["nested"] == row["nested"]


def test_a_pandas_frame_is_its_columns_and_a_meaningful_index():
    def rows(frame):
        return weir.sql("SELECT DISTINCT * FROM t", t=frame).rows()

    frame = pandas.DataFrame({"v": [1, 1, 3, 4, 1]})
    assert rows(frame[frame.v == 1]) == rows(frame.v[:1]) == [{"v": 1}]
    assert rows(frame[:1].rename_axis("id")) == [{"id": 0, "v": 1}]
    monthly = pandas.DataFrame({"v": [1]}, index=pandas.period_range("2026-01", periods=1, freq="M"))
    assert rows(monthly) == [{"index": datetime(2026, 1, 1), "v": 1}]
    result = weir.sql("SELECT SUM(v) AS total FROM t", t=frame)
    frame.loc[0, "v"] = 100
    assert result.rows() == [{"total": 10}]


@pytest.mark.parametrize("make", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_columns_of_nothing_are_text(make):
    result = weir.sql("SELECT * FROM t", t=make({"v": [1], "note": [None], "tags": [[]]}))
    assert result.rows() == [{"v": 1, "note": None, "tags": []}] and result.types["note"] == "STRING"


def test_whole_numbers_beside_a_null_keep_their_digits_in_pandas():
    @weir.function(returns=int)
    def same(n: pandas.Series) -> pandas.Series:
        return n

    rows = [{"n": 2**60 + 1}, {"n": pandas.NA}]
    assert weir.sql("SELECT same(n) AS n FROM t", t=rows, functions=[same]).to_pandas().n.tolist()[0] == 2**60 + 1


def test_times_with_a_zone_fall_into_local_days():
    times = pandas.to_datetime(["2026-03-02 00:30", "2026-03-02 23:30"]).tz_localize("Europe/Berlin")
    script = "SET 'table.local-time-zone' = 'Europe/Berlin';" + PER_MINUTE.replace("MINUTE", "DAY")
    result = weir.sql(script, t=weir.table(pandas.DataFrame({"ts": times}), time="ts"))
    assert result.rows() == [{"window_start": datetime(2026, 3, 2), "n": 2}]


def test_a_files_types_can_be_given_and_its_empty_rows_have_no_time(tmp_path):
    (tmp_path / "in.csv").write_text("ts;zip\n2026-03-02 09:00:01;1234\n;\n")
    timed = weir.table(tmp_path / "in.csv", time="ts", types={"zip": str})
    assert [row["zip"] for row in weir.sql("SELECT * FROM t", t=timed).rows()] == ["1234"]


def test_a_query_with_checkpoints_gives_no_partial_table_and_a_rerun_warns(tmp_path, caplog):
    result = weir.sql("SELECT v FROM t", t=[{"v": 1}], checkpoint_dir=tmp_path)
    with pytest.raises(weir.UsageError, match="only a part"):
        result.rows()
    assert (len(list(result)), caplog.text) == (1, "")
    assert list(result) == [] and "already finished" in caplog.text


def test_a_lists_types_come_from_all_of_its_rows():
    rows = [{"n": 1}] * 5000 + [{"n": 2.5, "late": "x"}]
    assert weir.sql("SELECT * FROM t", t=rows).types == {"n": "DOUBLE", "late": "STRING"}
    assert weir.sql("SELECT * FROM t", t=weir.table([], types={"n": int})).rows() == []
    with pytest.raises(
        weir.UsageError, match='"t": the row at index 1 has a field "n" that is the str "x", where earlier'
    ):
        weir.sql("SELECT * FROM t", t=[{"n": 1}, {"n": "x"}])


def test_numbers_go_in_and_out_without_a_copy():
    given = pyarrow.table({"n": numpy.arange(100_000)})
    got = weir.sql("SELECT n FROM t", t=given).to_arrow()
    assert got["n"].equals(given["n"])
    # A job's first steps are too short to take a whole batch.
    last, start = got["n"].chunks[-2], given["n"].chunk(0).buffers()[1].address
    assert last.buffers()[1].address == start + 8 * last[0].as_py()


def test_a_row_of_separators_is_a_row_of_nulls_and_is_warned_of(tmp_path, caplog):
    (tmp_path / "in.csv").write_text("a,b\n1,2\n,\n")
    assert weir.sql("SELECT * FROM t", t=tmp_path / "in.csv").rows() == [{"a": 1, "b": 2}, {"a": None, "b": None}]
    assert "only separators" in caplog.text


def test_text_in_any_script_is_not_taken_for_a_misspelt_time(tmp_path, caplog):
    (tmp_path / "in.csv").write_text("a,b,c\n手机,3号,?\n", "utf-8")
    assert weir.sql("SELECT * FROM t", t=tmp_path / "in.csv").rows() == [{"a": "手机", "b": "3号", "c": "?"}]
    assert caplog.messages == []


def test_a_million_rows_go_in_and_out_a_thousand_times_with_no_growth():
    def round_trips(count):
        for _ in range(count):
            assert pyarrow.table(weir.sql("SELECT n + 1 AS n, x, s FROM t", t=frame)).num_rows == 1_000_000
        with open("/proc/self/statm") as pages:
            return int(pages.read().split()[1]) * resource.getpagesize()

    numbers = numpy.arange(1_000_000)
    frame = polars.DataFrame({"n": numbers, "x": numbers / 3, "s": ["longer than twelve bytes"] * len(numbers)})
    warm = max(round_trips(20) for _ in range(5))
    assert min(round_trips(180) for _ in range(5)) < warm + (16 << 20) > min(round_trips(1) for _ in range(10))


@pytest.mark.parametrize(
    "spell", [at, lambda s: at(s).isoformat(), lambda s: s * 1000, lambda s: pandas.Timestamp(s, unit="s")]
)
def test_a_time_column_has_a_watermark_only_with_disorder(spell, tmp_path):
    frame = pandas.DataFrame({"ts": [spell(1_700_000_040 + seconds) for seconds in (1, 70, 2)]})
    assert sorted(row["n"] for row in weir.sql(PER_MINUTE, t=weir.table(frame, time="ts")).rows()) == [1, 2]
    result = weir.sql(PER_MINUTE, t=weir.table(frame, time="ts", disorder="5s"), late_output=tmp_path)
    assert [row["n"] for row in result.rows()] == [1, 1]
    assert len(committed(tmp_path)) == result.metrics()["records"]["late"] == 1


def test_a_row_without_a_time_is_a_bad_row(tmp_path):
    timed = weir.table([{"ts": at(1)}, {"ts": None}, {"ts": at(2)}], time="ts")
    with pytest.raises(weir.Error, match='index 1.*"ts" is None'):
        weir.sql(PER_MINUTE, t=timed).rows()
    assert weir.sql(PER_MINUTE, t=timed, bad_output=tmp_path).rows()[0]["n"] == 2
    assert len(committed(tmp_path)) == 1


def test_changes_make_the_final_table():
    result = weir.sql(
        "SELECT buyer, COUNT(*) AS n FROM orders GROUP BY buyer", orders=ORDERS, batch_size=1, parallelism=1
    )
    assert [(op, row["n"]) for op, row in result if row["buyer"] == "a"] == [("+I", 1), ("-U", 1), ("+U", 2)]
    assert sorted(row["n"] for row in result.rows()) == [1, 2]


def test_a_slow_loop_holds_an_endless_query_back_and_leaving_it_ends_the_job():
    result = weir.sql(ENDLESS, parallelism=1)
    with pytest.raises(weir.UsageError, match="no end"):
        result.rows()
    for _ in result:
        wait_until(lambda: result.metrics()["operators"][0]["actors"][0]["activity"] == "backpressured", "it waits")
        assert result.metrics()["records"]["in"] < 200_000
        break
    assert result.metrics()["state"] != "running"
    assert len(list(itertools.islice(result, 300_000))) == 300_000


def test_inserts_run_at_once_and_a_query_reads_what_they_wrote(tmp_path):
    table = (
        f"CREATE TABLE kept (buyer STRING) WITH ('connector' = 'filesystem', 'path' = '{tmp_path}', 'format' = 'json');"
    )
    result = weir.sql(
        table + "INSERT INTO kept SELECT buyer FROM orders; SELECT COUNT(*) AS n FROM kept", orders=ORDERS
    )
    assert sum(len(file.read_text().splitlines()) for file in tmp_path.iterdir()) == 3
    assert result.rows() == [{"n": 3}] and list(result)[-1].row == {"n": 3}
    assert "orders" in weir.sql("EXPLAIN SELECT * FROM orders", orders=ORDERS).explained


class Point(TypedDict):
    x: float
    tags: list[str]


def test_a_function_is_typed_by_its_hints():
    @weir.function
    def point(x: float, tag: str | None = "usual") -> Point:
        return {"x": x, "tags": [tag or "none"]}

    def taxed(amount: Decimal) -> Annotated[Decimal, "DECIMAL(10, 2)"]:
        return amount * Decimal("1.195")

    query = "SELECT point(n) AS a, point(n, CAST(NULL AS STRING)) AS b, taxed(10.00) AS c FROM t"
    first, second = weir.sql(query, t=[{"n": 1}, {"n": None}], functions=[point, taxed]).rows()
    assert first == {"a": {"x": 1.0, "tags": ["usual"]}, "b": {"x": 1.0, "tags": ["none"]}, "c": Decimal("11.95")}
    assert second["a"] is None and point(2)["x"] == 2
    with pytest.raises(weir.UsageError, match="POINT"):
        weir.sql("SELECT point('a')", functions=[point])
    with pytest.raises(weir.UsageError, match="what <lambda>|no name"):
        weir.sql("SELECT 1", functions=[lambda x: x])
    with pytest.raises(weir.Error, match='result is the str "x", which BIGINT cannot hold'):
        weir.sql("SELECT f(1)", functions=[weir.function(lambda n: "x", name="f", returns=int)]).rows()


def test_a_function_takes_batches_from_the_library_that_its_hints_name():
    sizes = []

    @weir.function(returns=str)
    def with_arrow(text: pyarrow.Array) -> pyarrow.Array:
        sizes.append(len(text))
        return pyarrow.compute.utf8_upper(text)

    @weir.function(returns=float)
    def with_polars(n: polars.Series, factor: polars.Series) -> polars.Series:
        return n * factor

    @weir.function(returns=int)
    def with_pandas(text: pandas.Series) -> pandas.Series:
        return text.str.len()

    query = "SELECT with_arrow(s) AS a, with_polars(n, 2) AS b, with_pandas(s) AS c FROM t"
    rows = weir.sql(query, t=[{"s": "ab", "n": 3}] * 10_000, functions=[with_arrow, with_polars, with_pandas]).rows()
    assert rows == [{"a": "AB", "b": 6.0, "c": 2}] * 10_000 and max(sizes) > 100


def test_operators_read_a_frame_as_dicts():
    assert collected(weir.records(polars.DataFrame(ORDERS))) == ORDERS


def test_the_package_imports_no_other():
    done = python("""
        import sys, weir
        weir.sql("SELECT * FROM t", t=[{"a": 1}]).rows()
        print({"numpy", "pyarrow", "pandas", "polars", "pickle"} & set(sys.modules))""")
    assert done.stdout == "set()\n"
