"""Parquet, against pyarrow and DuckDB."""

import json
import os
from datetime import datetime, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import weir
from e2e.kills import records_checkpointed
from e2e.sql_scripts import folder_lines, refusal, sql, table, values
from jobs import collected
from random_tables import RandomTable, by_id, rows_of
from support import BIN, run, wait_until

pytestmark = pytest.mark.usefixtures("in_own_folder")


def parquet(name, columns, path, **options):
    return table(name, columns, path=path, format="parquet", **options)


def copy(columns, source, **options):
    sql(parquet("a", columns, source) + parquet("b", columns, "out", **options) + "INSERT INTO b SELECT * FROM a")


def numbers(path, count, first=0, **options):
    ids = range(first, first + count)
    pq.write_table(pa.table({"id": ids, "name": [f"name {n * 7919}" for n in ids]}), path, **options)


@pytest.mark.parametrize(("seed", "codec"), enumerate(["none", "snappy", "gzip", "zstd", "lz4", "brotli"]))
def test_what_pyarrow_writes_is_read_with_every_value(seed, codec):
    given = RandomTable(seed)
    options = {"data_page_version": f"{1 + seed % 2}.0", "use_dictionary": seed % 3 > 0, "store_schema": seed < 3}
    pq.write_table(given.arrow, "in.parquet", compression=codec, row_group_size=70, **options)
    assert by_id(collected(weir.files("in.parquet"))) == given.rows


@pytest.mark.parametrize(("seed", "codec"), enumerate(["UNCOMPRESSED", "SNAPPY", "GZIP", "ZSTD"], start=10))
def test_what_duckdb_writes_is_copied_by_sql_and_read_back_by_both(seed, codec, tmp_path):
    given, database = RandomTable(seed), duckdb.connect()
    database.execute("SET TimeZone = 'UTC'")
    database.from_arrow(given.arrow).write_parquet("in.parquet")
    copy(given.columns, "in.parquet", parquet__compression=codec)
    [written] = (tmp_path / "out").iterdir()
    assert pq.read_metadata(written).row_group(0).column(0).compression == codec
    assert rows_of(pq.read_table(written)) == given.rows
    assert rows_of(database.sql(f"FROM '{written}'").to_arrow_table()) == given.rows


@pytest.mark.parametrize("int96", [False, True])
def test_nanoseconds_are_kept(int96):
    nanos = pa.array([1_700_000_000_123_456_789, -1, None], pa.timestamp("ns"))
    pq.write_table(pa.table({"t": nanos}), "in.parquet", use_deprecated_int96_timestamps=int96)
    copy("t TIMESTAMP(9)", "in.parquet")
    assert pq.read_table("out")["t"].combine_chunks() == nanos


def test_columns_go_by_name_and_are_widened():
    stored = {
        "Small": pa.array([1], pa.uint8()),
        "big": pa.array([2**64 - 1], pa.uint64()),
        "price": pa.array([Decimal("1.5")], pa.decimal32(4, 1)),
        "t": pa.array([datetime(1500, 1, 2, 3, 4, 5, 678901)], pa.timestamp("us")),
        "noon": pa.array([43_200_000_000_001], pa.time64("ns")),
        "tag": pa.array(["x"]).dictionary_encode(),
        "half": pa.array([None], pa.float16()),
        "place": [{"city": "Bonn", "zip": 53111}],
    }
    pq.write_table(pa.table(stored), "in.parquet")
    columns = "tag STRING, small BIGINT, big DECIMAL(20, 0), price DECIMAL(9, 3), t TIMESTAMP(3), noon TIME(0), "
    done = sql(parquet("a", columns + "place ROW<zip STRING, street STRING>, added INT", "in.parquet") + "TABLE a")
    assert list(json.loads(done.stdout).values()) == [
        *("x", 1, 2**64 - 1, 1.5, "1500-01-02 03:04:05.678", "12:00:00", {"zip": "53111", "street": None}, None)
    ]
    assert 'no column "added"' in done.stderr
    assert "16-bit float" in refusal(parquet("a", "half FLOAT", "in.parquet") + "TABLE a", status=1)
    assert '"place" is ROW<' in refusal(parquet("a", "place INT", "in.parquet") + "TABLE a", status=1)


def test_uuids_fine_durations_and_rows_that_gain_fields(tmp_path):
    (tmp_path / "in").mkdir()
    pq.write_table(pa.table({"r": [{"a": 1}], "took": [timedelta(microseconds=1500)]}), "in/1.parquet")
    pq.write_table(pa.table({"r": [{"a": 1.5, "b": 2}]}), "in/2.parquet")
    assert sorted(values("SELECT r.a, r.b, took FROM t", "--table=t=in")) == [(1, None, 1), (1.5, 2, None)]
    uuid = "61f0c404-5cb3-11e7-907b-a6006ad3dba0"
    duckdb.sql(f"SELECT '{uuid}'::UUID AS id").write_parquet("in.parquet")
    assert values(parquet("t", "id STRING", "in.parquet") + "TABLE t") == [(uuid,)]


def test_a_value_that_does_not_fit_is_a_bad_row_with_its_place(tmp_path):
    pq.write_table(pa.table({"n": [1, 300, 3, -129, 5]}), "in.parquet", row_group_size=2)
    script = parquet("a", "n TINYINT", "in.parquet") + "TABLE a"
    assert 'in.parquet, row 2: "n" is out of range for TINYINT: 300' in refusal(script, status=1)
    assert values(script, "--bad-output=bad") == [(1,), (3,), (5,)]
    assert [json.loads(line)["where"] for line in folder_lines(tmp_path / "bad")] == [
        f"in.parquet, row {row}" for row in (2, 4)
    ]


def test_only_the_needed_columns_are_read_and_damage_is_named(tmp_path):
    numbers("in.parquet", 50_000, write_page_checksum=True, use_dictionary=False, compression="none")
    names = pq.read_metadata("in.parquet").row_group(0).column(1)
    with open("in.parquet", "r+b") as file:
        file.seek(names.data_page_offset + 5000)
        file.write(b"damage")
    assert values("SELECT COUNT(*), MAX(id) FROM t", "--table=t=in.parquet") == [(50_000, 49_999)]
    assert values("SELECT COUNT(*) FROM t", "--table=t=in.parquet") == [(50_000,)]
    assert "in.parquet: this Parquet file is damaged" in refusal("TABLE t", "--table=t=in.parquet", status=1)
    os.truncate("in.parquet", 9000)
    assert "in.parquet: this Parquet file is cut short" in refusal("TABLE t", "--table=t=in.parquet", status=1)
    (tmp_path / "in.csv").write_text("id\n1\n2\n3\n")
    assert "not a plain file of Parquet" in refusal(parquet("a", "id INT", "in.csv") + "TABLE a", status=1)


def test_weir_window_gives_the_rows_that_it_gives_for_text(tmp_path):
    (tmp_path / "in.csv").write_text(
        "t,k,v\n2024-01-01 00:00:01,a,0.1\n2024-01-01 00:00:02,a,0.2\n2024-01-01 01:00:00,,\n"
    )
    duckdb.sql("FROM 'in.csv'").write_parquet("in.parquet")
    flags = "--time=T", "--key=k", "--value=v", "--window=tumbling:1h", "--time-zone=Asia/Tokyo"
    text, typed = (run("weir", "window", "--input", name, *flags) for name in ("in.csv", "in.parquet"))
    assert typed.stdout == text.stdout != ""
    assert (
        'no column "w". The columns are'
        in run("weir", "window", "--input=in.parquet", *flags[:2], "--value=w", flags[3]).stderr
    )


def test_a_job_resumes_within_a_file_and_refuses_another_in_its_place(start, tmp_path):
    numbers("in.parquet", 60_000, row_group_size=25_000)
    script = table("b", "id BIGINT", path="out", format="csv") + "INSERT INTO b SELECT id FROM t"
    flags = "--table=t=in.parquet", "--checkpoint-dir=saved", "--checkpoint-interval=20ms"
    for position in 3000, 20_000, 30_000:
        job = start("weir", "sql", script, *flags, "--rate=50000")
        wait_until(lambda at=position: records_checkpointed(BIN / "weir", "saved") >= at, "it is that far")
        job.kill()
    os.rename("in.parquet", "aside")
    numbers("in.parquet", 60_000, first=1)
    os.rename("aside", tmp_path.parent / "aside.parquet")
    assert "has been replaced" in refusal(script, *flags, status=1)
    os.replace(tmp_path.parent / "aside.parquet", "in.parquet")
    sql(script, *flags)
    assert sorted(map(int, folder_lines(tmp_path / "out"))) == list(range(60_000))


def test_a_followed_folder_waits_for_each_file_to_be_whole(start, tmp_path):
    (tmp_path / "in").mkdir()
    numbers("whole", 1000)
    content = (tmp_path / "whole").read_bytes()
    (tmp_path / "in/a.parquet").write_bytes(content[:2000])
    numbers("in/b.parquet", 10, first=1000)
    job = start("weir", "sql", parquet("t", "id BIGINT", "in", source__monitor_interval="20 ms") + "TABLE t")
    wait_until(lambda: job.stdout.count("\n") == 10, "the whole file is read")
    with open("in/a.parquet", "ab") as file:
        file.write(content[2000:])
    wait_until(lambda: job.stdout.count("\n") >= 1010, "the other is read")
    os.rename("in/a.parquet", "in/moved.parquet")
    numbers("in/c.parquet", 1, first=1010)
    wait_until(lambda: '"id":1010' in job.stdout, "the last is read")
    assert sorted(json.loads(line)["id"] for line in job.stdout.splitlines()) == list(range(1011))


def test_without_the_module_the_rest_works_and_parquet_says_what_to_install(tmp_path):
    numbers("in.parquet", 3)
    without = {"env": {**os.environ, "WEIR_PARQUET_MODULE": str(tmp_path / "missing.so")}}
    assert values("SELECT 1", **without) == [(1,)]
    assert "Install Arrow's libparquet" in refusal("TABLE t", "--table=t=in.parquet", **without)
    writing = parquet("b", "id INT", "out") + "INSERT INTO b VALUES (1)"
    assert "Install Arrow's libparquet" in refusal(writing, **without)
    assert not (tmp_path / "out").exists()
