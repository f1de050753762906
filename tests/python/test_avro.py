"""Avro's container files, against fastavro."""

import io
import json
import os
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from random import Random

import fastavro
import pytest
import weir
from e2e.kills import records_checkpointed
from e2e.sql_scripts import folder_lines, refusal, sql, table, values
from jobs import collected
from random_tables import RandomTable, by_id
from support import BIN, run, wait_until

pytestmark = pytest.mark.usefixtures("in_own_folder")


def record(name="r", **fields):
    return {"type": "record", "name": name, "fields": [{"name": field, "type": type} for field, type in fields.items()]}


def write(path, schema, rows, **options):
    with open(path, "wb") as file:
        fastavro.writer(file, schema, rows, **options)


def read(folder):
    return [row for path in sorted(folder.glob("part-*")) for row in fastavro.reader(io.BytesIO(path.read_bytes()))]


@pytest.mark.parametrize(("seed", "codec"), enumerate(["null", "deflate", "snappy", "zstandard"], start=20))
def test_every_value_goes_in_and_comes_out(seed, codec, tmp_path):
    given = RandomTable(seed)
    write("in.avro", given.avro, given.rows, codec=codec, sync_interval=5000)
    assert by_id(collected(weir.files("in.avro"))) == given.rows
    options = {"format": "avro", "avro.codec": codec, "avro.timestamp_mapping.legacy": "false"}
    listed = ", ".join(f"'{name}' = '{value}'" for name, value in options.items())
    target = f"CREATE TABLE b ({given.columns}) WITH ('connector' = 'filesystem', 'path' = 'out', {listed});"
    sql(table("a", given.columns, path="in.avro", format="avro") + target + "INSERT INTO b SELECT * FROM a")
    assert by_id(read(tmp_path / "out")) == given.rows


def test_enums_fixed_types_unions_and_names_that_are_used_again():
    schema = record(
        suit={"type": "enum", "name": "suit", "namespace": "cards", "symbols": ["HEARTS", "CLUBS"]},
        trump=["cards.suit", "null"],
        price={"type": "fixed", "name": "money", "size": 20, "logicalType": "decimal", "precision": 9, "scale": 2},
        code={"type": "fixed", "name": "code", "size": 2},
        either=["null", "int", "string"],
        changed={"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"},
    )
    row = {"suit": "CLUBS", "trump": None, "price": Decimal("-1.25"), "code": b"ab", "either": "x", "changed": 1}
    write("in.avro", schema, [row])
    assert collected(weir.files("in.avro")) == [
        {**row, "either": {"int": None, "string": "x"}, "changed": datetime(1970, 1, 1, microsecond=1)}
    ]
    assert values("SELECT either.`string`, suit FROM t", "--table=t=in.avro") == [("x", "CLUBS")]


def test_files_of_several_schemas_are_one_table(tmp_path):
    (tmp_path / "in").mkdir()
    write("in/1.avro", record(id="int", gone="string"), [{"id": 1, "gone": "x"}])
    write("in/2.avro", record(added=["null", "string"], id="long"), [{"id": 2**40, "added": "y"}])
    found = values(table("t", "id BIGINT, added STRING", path="in", format="avro") + "TABLE t")
    assert sorted(found) == [(1, None), (2**40, "y")]


def test_timestamps_are_declared_as_flink_declares_them(tmp_path):
    sql(
        table("b", "t TIMESTAMP(3)", path="out", format="avro")
        + "INSERT INTO b VALUES (TIMESTAMP '2024-01-01 00:00:00')"
    )
    assert read(tmp_path / "out") == [{"t": datetime(2024, 1, 1, tzinfo=UTC)}]
    assert "Avro cannot name a field" in refusal(
        table("b", "`a b` INT", path="x", format="avro") + "INSERT INTO b VALUES (1)"
    )


def test_what_cannot_be_read_is_refused_with_the_reason():
    def reason():
        return refusal("TABLE t", "--table=t=in.avro", status=1)

    write("in.avro", record(id="long"), [{"id": 1}], codec="bzip2")
    assert 'packed with "bzip2"' in reason()
    write("in.avro", record(next=["null", "r"]), [{"next": None}])
    assert "holds itself" in reason()
    wide = record("wide", **{f"f{n}": "string" for n in range(1000)})
    write("in.avro", record(nulls={"type": "array", "items": ["null", wide]}), [{"nulls": [None] * 5000}])
    assert "empty values, which is the limit" in reason()
    write("in.avro", record(nulls={"type": "array", "items": "null"}), [{"nulls": [None]}], sync_marker=b"x" * 16)
    Path("in.avro").write_bytes(Path("in.avro").read_bytes().replace(b"x" * 16 + b"\x02", b"x" * 16 + b"\x00"))
    assert "goes on after its records" in reason()
    doubling = record("r0", a="int")
    for level in range(1, 40):
        doubling = record(f"r{level}", a=doubling, b=f"r{level - 1}")
    write("in.avro", doubling, [])
    assert "which is the limit" in reason()
    write("in.avro", record(id="long"), [{"id": n} for n in range(1000)], sync_interval=100)
    os.truncate("in.avro", os.path.getsize("in.avro") - 1)
    assert "in.avro, after row" in reason() and "cut short" in reason()


def test_no_damage_makes_it_crash(tmp_path):
    given, random = RandomTable(1, count=20), Random(1)
    write("whole", given.avro, given.rows)
    whole = (tmp_path / "whole").read_bytes()
    statuses = set()
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[random.randrange(5, len(whole))] = random.randrange(256)
        (tmp_path / "in.avro").write_bytes(damaged)
        statuses.add(run("weir", "sql", "TABLE t", "--table=t=in.avro").returncode)
    assert statuses == {0, 1}


def test_a_growing_file_is_followed_through_kills(start, tmp_path):
    script = table("t", "id BIGINT", path="in.avro", format="avro", source__monitor_interval="20 ms")
    script += table("b", "id BIGINT", path="out", format="json") + "INSERT INTO b SELECT id FROM t"
    write("whole", record(id="long"), [{"id": n} for n in range(9000)], sync_interval=500)
    whole = (tmp_path / "whole").read_bytes()
    for third in 1, 2, 3:
        with open("in.avro", "ab") as file:
            file.write(whole[file.tell() : len(whole) * third // 3])
        job = start("weir", "sql", script, "--checkpoint-dir=saved", "--checkpoint-interval=20ms")
        wait_until(lambda at=2500 * third: records_checkpointed(BIN / "weir", "saved") >= at, "it is that far")
        if third == 3:
            wait_until(lambda: len(folder_lines(tmp_path / "out")) >= 9000, "all is committed")
        job.kill()
    assert sorted(json.loads(line)["id"] for line in folder_lines(tmp_path / "out")) == list(range(9000))
