"""The sink of files: partitions, marks, rolling and compaction."""

import json
import re
import shutil
import time
from datetime import timedelta
from decimal import Decimal
from random import Random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import weir
from e2e.kills import newest_checkpoint, random_flags, records_checkpointed
from e2e.sql_scripts import refusal, sql, table, values
from jobs import at, collected, python
from random_tables import by_id
from support import BIN, ROOT, run, wait_until

pytestmark = pytest.mark.usefixtures("in_own_folder")
HOUR = 3600


def partitioned(columns, keys, **options):
    return table("b", columns, path="out", **options).replace(") WITH", f") PARTITIONED BY ({keys}) WITH")


def files_in(folder, pattern="part-*"):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob(pattern))


def write(records, sink, parallelism=1, **reading):
    job = weir.Job()
    job.read(weir.records(records), **reading).rebalance().write(sink)
    job.run(parallelism=parallelism)


def append(path, events):
    with open(path, "a") as file:
        file.writelines(json.dumps(event) + "\n" for event in events)


def events_table(**options):
    columns = "id BIGINT, t BIGINT, ts AS TO_TIMESTAMP_LTZ(t * 1000, 3), WATERMARK FOR ts AS ts"
    return table("a", columns, path="in.jsonl", format="json", **options)


def follow_one_event(start, script):
    append("in.jsonl", [{"id": 1, "t": 1}])
    source = events_table(source__monitor_interval="1 s")
    return start("weir", "sql", source + script, "--checkpoint-dir=saved", "--checkpoint-interval=20ms")


def test_partition_values_stay_text_and_cannot_leave_the_folder(tmp_path):
    names = ["..", "../../escaped", "/root", "a/b=c", "007", "50%", "%2F", "ü 😀", "x\ny", "", None, "NULL"]
    names.append("__HIVE_DEFAULT_PARTITION__")
    given = [{"id": number, "name": name} for number, name in enumerate(names)]
    write(given, weir.lake("lake/out", partition_by="name"))
    assert {len(path.relative_to(tmp_path / "lake/out").parts) for path in tmp_path.rglob("part-*")} == {2}
    assert by_id(collected(weir.files("lake/out"))) == given
    read = "SELECT name FROM read_parquet('lake/out/*/*', hive_types = {name: VARCHAR}) WHERE id < 12 ORDER BY id"
    assert [name for (name,) in duckdb.sql(read).fetchall()] == names[:12]


def test_a_value_that_is_too_long_for_a_folder_is_a_bad_row(tmp_path):
    script = partitioned("id INT, name STRING", "name", format="csv")
    script += "INSERT INTO b VALUES (1, REPEAT('x', 300)), (2, ''), (3, 'a')"
    assert '"name" is too long to name a folder' in refusal(script, status=1)
    sql(script, "--bad-output=bad")
    assert files_in(tmp_path / "out", "name=*") == ["name=__DEFAULT_PARTITION__", "name=a"]
    assert sorted(values(partitioned("id INT, name STRING", "name", format="csv") + "TABLE b")) == [(2, None), (3, "a")]
    assert len(files_in(tmp_path / "bad")) == 1


def test_records_go_into_the_hours_of_their_zone(tmp_path):
    given = [{"id": n, "t": at(n * HOUR // 2 + 14 * HOUR)} for n in range(4)]
    sink = weir.lake("out", partition_by_time="hour", time_zone="Asia/Tokyo", mark_success=True, compact=True)
    write(given, sink, parallelism=3, time=weir.event_time("t"))
    hours = ["dt=1970-01-01/hour=23", "dt=1970-01-02/hour=00"]
    assert files_in(tmp_path / "out", "_SUCCESS") == [f"{hour}/_SUCCESS" for hour in hours]
    assert [name.rsplit("/", 1)[0] for name in files_in(tmp_path / "out")] == hours
    assert sorted(pq.read_table(tmp_path / "out" / hours[1])["id"].to_pylist()) == [2, 3]
    with pytest.raises(weir.UsageError, match="needs event time"):
        write(given, sink)


def test_python_finds_the_columns_or_takes_those_declared():
    given = [{"id": 1, "price": None}, {"id": 2, "price": Decimal("1.50"), "tags": ["a"]}]
    write(given, weir.lake("found"))
    assert pq.read_table("found").to_pylist() == [{"tags": None, **row} for row in given]
    write(given, weir.lake("declared", columns={"id": "INT", "price": "DECIMAL(5, 2)"}))
    assert pq.read_table("declared").schema == pa.schema({"id": pa.int32(), "price": pa.decimal128(5, 2)})
    with pytest.raises(weir.Error, match='"id" is the str "x"'):
        write([{"id": "x"}], weir.lake("refused", "avro", columns={"id": int}))


def test_a_record_that_no_column_can_hold_is_rejected_and_changes_no_type():
    given = [{"id": 2**60 + 1, "x": 1}, {"id": 1.5, "x": "text", "more": 1}, {"id": 3, "empty": {}}, {"id": 4, "x": 2}]
    job, rejected = weir.Job(), []
    job.read(weir.records(given)).write(weir.lake("out")).rejected().for_each(rejected.append)
    job.run(parallelism=1)
    assert pq.read_table("out").to_pylist() == [given[0], given[3]] and len(rejected) == 2


def test_a_checkpoint_whose_waiting_files_were_joined_since_is_refused(start, tmp_path):
    target = table(
        "b",
        "id BIGINT",
        path="out",
        format="csv",
        auto_compaction="true",
        sink__rolling_policy__rollover_interval="1 h",
    )
    script = target + "INSERT INTO b SELECT id FROM a"
    job = follow_one_event(start, script)
    wait_until(
        lambda: records_checkpointed(BIN / "weir", "saved") == 1 and files_in(tmp_path / "out", ".*"), "a piece waits"
    )
    job.kill()
    shutil.copytree("saved", "older")
    sql(events_table() + script, "--checkpoint-dir=saved")
    assert "was committed after checkpoint" in refusal(events_table() + script, "--checkpoint-dir=older", status=1)


@pytest.mark.parametrize(("format", "compression"), [("csv", "gzip"), ("json_lines", "zstd"), ("avro", None)])
def test_the_files_of_all_instances_are_joined(format, compression, tmp_path):
    given = [{"id": n, "name": f"n{n}"} for n in range(20_000)]
    write(given, weir.lake("out", format, compression=compression, compact=True), parallelism=3)
    [name] = files_in(tmp_path / "out", "*")
    assert by_id(collected(weir.files("out"))) == given
    if compression:
        assert duckdb.sql(f"SELECT count(*), sum(id) FROM 'out/{name}'").fetchall() == [(20_000, 199_990_000)]


@pytest.mark.parametrize("format", ["json_lines", "parquet"])
def test_files_end_near_their_size(format, tmp_path):
    random = Random(1)
    given = [{"id": n, "noise": random.randbytes(50).hex()} for n in range(10_000)]
    write(given, weir.lake("out", format, roll_bytes=200_000))
    sizes = [(tmp_path / "out" / name).stat().st_size for name in files_in(tmp_path / "out")]
    assert len(sizes) > 4 and all(170_000 < size < 250_000 for size in sizes[:-1])
    assert by_id(collected(weir.files("out"))) == given


def test_a_partition_is_marked_once_the_watermark_has_passed_it_also_after_a_stop(start, tmp_path):
    script = events_table(source__monitor_interval="20 ms") + partitioned(
        "id BIGINT, dt STRING, `hour` STRING",
        "dt, `hour`",
        format="json",
        sink__parallelism=2,
        sink__rolling_policy__rollover_interval="1 h",
        sink__partition_commit__trigger="partition-time",
        sink__partition_commit__delay="1 h",
        sink__partition_commit__policy__kind="success-file",
        partition__time_extractor__timestamp_pattern="$dt $hour:00:00",
    )
    script += "INSERT INTO b SELECT id, DATE_FORMAT(ts, 'yyyy-MM-dd'), DATE_FORMAT(ts, 'HH') FROM a"
    command = "weir", "sql", script, "--checkpoint-dir=saved", "--checkpoint-interval=20ms", "--http=127.0.0.1:0"
    out, first, second = tmp_path / "out", "dt=1970-01-01/hour=00", "dt=1970-01-01/hour=01"
    append("in.jsonl", [{"id": n, "t": n} for n in range(HOUR + 10)])
    job = start(*command)
    wait_until(lambda: files_in(out, "_SUCCESS"), "the first hour is marked")
    assert len(collected(weir.files(out / first))) == HOUR
    assert files_in(out, "_SUCCESS") == [f"{first}/_SUCCESS"] and not (out / second).exists()
    assert run("weir", "stop", job.address).returncode == 0 and job.wait() == 0
    assert len(collected(weir.files(out / second))) == 10 and not files_in(out, ".*")
    append("in.jsonl", [{"id": 0, "t": 5 * HOUR}])
    start(*command)
    wait_until(lambda: (out / second / "_SUCCESS").exists(), "the second hour is marked")


def test_a_text_file_outlasts_checkpoints_until_it_is_old(start, tmp_path):
    script = events_table(source__monitor_interval="20 ms")
    script += table("b", "id BIGINT", path="out", format="csv", sink__rolling_policy__rollover_interval="2 s")
    append("in.jsonl", [{"id": 1, "t": 1}])
    start(
        "weir", "sql", script + "INSERT INTO b SELECT id FROM a", "--checkpoint-dir=saved", "--checkpoint-interval=20ms"
    )
    wait_until(lambda: records_checkpointed(BIN / "weir", "saved") == 1, "the first row is saved")
    append("in.jsonl", [{"id": 2, "t": 2}])
    [name] = wait_until(lambda: files_in(tmp_path / "out"), "the file is old")
    assert (tmp_path / "out" / name).read_text() == "1\n2\n" and newest_checkpoint("saved") > 2


@pytest.mark.parametrize(
    "options",
    [
        {"format": "json", "sink__compression": "zstd", "sink__rolling_policy__file_size": "4kb"},
        {"format": "avro", "sink__rolling_policy__rollover_interval": "300 ms"},
        {
            "format": "csv",
            "sink__rolling_policy__file_size": "1MB",
            "sink__partition_commit__policy__kind": "success-file",
        },
        {"format": "parquet", "auto_compaction": "true", "sink__rolling_policy__rollover_interval": "1 h"},
    ],
    ids=lambda options: options["format"],
)
def test_each_row_is_there_once_through_kills(options, start, tmp_path):
    random, count = Random(options["format"]), 30_000
    append("in.jsonl", [{"id": n, "t": n} for n in range(count)])
    target = partitioned("id BIGINT, k BIGINT", "k", **options)
    script = events_table() + target + "INSERT INTO b SELECT id, MOD(id, 3) FROM a"
    for position in sorted(random.randrange(count * 2 // 3) for _ in range(8)):
        job = start("weir", "sql", script, "--checkpoint-dir=saved", *random_flags([], random), "--rate=15000")
        wait_until(
            lambda p=job.popen, n=position: p.poll() is not None or records_checkpointed(BIN / "weir", "saved") >= n,
            "it is that far",
        )
        time.sleep(random.uniform(0, 0.06))
        assert job.kill() in (0, -9), job.stderr
    sql(script, "--checkpoint-dir=saved")
    assert sorted(values(target + "TABLE b")) == [(n, n % 3) for n in range(count)]
    assert not files_in(tmp_path / "out", ".*")
    assert len(files_in(tmp_path / "out")) == 3 or "auto_compaction" not in options
    assert len(files_in(tmp_path / "out", "_SUCCESS")) == 3 * (options["format"] == "csv")


def test_a_deleted_open_file_fails_the_restart_once(start, tmp_path):
    script = table("b", "id BIGINT", path="out", format="csv", sink__rolling_policy__rollover_interval="1 h")
    script += "INSERT INTO b SELECT id FROM a"
    job = follow_one_event(start, script)
    wait_until(
        lambda: records_checkpointed(BIN / "weir", "saved") == 1 and newest_checkpoint("saved") > 5, "it is saved"
    )
    job.kill()
    [draft] = (tmp_path / "out").iterdir()
    draft.unlink()
    assert "was deleted before it was committed" in refusal(events_table() + script, "--checkpoint-dir=saved", status=1)
    assert "its rows are lost" in sql(events_table() + script, "--checkpoint-dir=saved").stderr


def test_sql_reads_the_partitions_that_python_writes():
    write([{"id": 1, "_at": at(HOUR)}], weir.lake("out", partition_by="_at"))
    found = values(partitioned("id INT, _at TIMESTAMP(0)", "_at", format="parquet") + "TABLE b")
    assert found == [(1, "1970-01-01 01:00:00")]


def test_files_whose_found_columns_differ_are_one_table():
    for value, tags in (None, []), (Decimal("9.5"), [1]), (Decimal("10.255"), [2.5]):
        write([{"value": value, "tags": tags}], weir.lake("out"))
    assert values("SELECT MAX(`value`), SUM(tags[1]) FROM t", "--table=t=out") == [(10.255, 3.5)]


def test_more_partitions_than_files_can_be_open(tmp_path):
    given = [{"id": n, "k": str(n % 300), "pad": "x" * 1000} for n in range(30_000)]
    write(given, weir.lake("out", "json_lines", partition_by="k", roll_after=timedelta(hours=1)))
    assert len(files_in(tmp_path / "out", "k=*")) == 300
    assert sorted(row["id"] for row in collected(weir.files("out"))) == list(range(30_000))


def test_an_insert_may_name_its_partition(tmp_path):
    sql(partitioned("id INT, dt STRING", "dt", format="csv") + "INSERT INTO b PARTITION (dt = 'x') VALUES (1)")
    assert [path.read_text() for path in (tmp_path / "out/dt=x").iterdir()] == ["1\n"]


def test_a_time_pattern_must_name_the_partitions_columns():
    target = partitioned("id INT, dt STRING", "dt", format="csv", partition__time_extractor__timestamp_pattern="$day")
    assert "each $ must be followed by" in refusal(target + "INSERT INTO b VALUES (1, '')")


def test_other_file_systems_say_how_to_spell_the_path():
    assert "webhdfs://NAMENODE:9870" in refusal(table("b", "id INT", path="hdfs://nn:8020/x", format="csv") + "TABLE b")
    with pytest.raises(weir.UsageError, match='no file system for "gs://"'):
        write([1], weir.directory("gs://bucket/x"))


def test_a_sink_of_ones_own_sees_times_and_watermarks():
    seen = []

    class Recorder(weir.TimedSink):
        def write_with_times(self, records, times):
            seen.extend(zip(records, times, strict=True))

        def on_watermark(self, watermark):
            seen.append(watermark)

    write([1, 2], Recorder(), time=weir.event_time(at))
    assert [each for each in seen if isinstance(each, tuple)] == [(1, at(1)), (2, at(2))]
    assert seen[-1] > at(10**10)


@pytest.mark.parametrize("language", ["sql", "python"])
def test_the_manuals_examples_make_marked_partitions(language, tmp_path):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    example = re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/lakes.md").read_text("utf-8"), re.S)[1]
    assert (sql(example) if language == "sql" else python(example)).returncode == 0
    assert len(files_in(tmp_path / "lake", "_SUCCESS")) == len(files_in(tmp_path / "lake", "*.parquet")) > 0
