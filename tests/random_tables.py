"""Seeded random tables of every type, each with its spelling in SQL, Arrow and Avro."""

import struct
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Context, Decimal
from random import Random
from typing import Any

import pyarrow as pa

EPOCH = datetime(1970, 1, 1)
WORDS = ["", " ", "a", "NULL", "ünï😀", 'a "quote", a\nbreak', "twelve bytes", "thirteen byte", "x" * 300]


@dataclass
class Type:
    sql: str
    arrow: Any
    avro: Any
    draw: Any

    def value(self, random):
        return None if random.random() < 0.15 else self.draw(random)


def whole(sql, arrow, avro):
    edge = 1 << (arrow.bit_width - 1)
    return Type(sql, arrow, avro, lambda r: r.choice([-edge, edge - 1, 0, r.randrange(-edge, edge)]))


def decimal(precision, scale):
    def draw(random):
        bound = 10 ** random.choice([1, precision]) - 1
        return Decimal(random.choice([bound, -bound, random.randint(-bound, bound)])).scaleb(-scale, Context(prec=38))

    avro = {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}
    return Type(f"DECIMAL({precision}, {scale})", pa.decimal128(precision, scale), avro, draw)


def moment(unit, zoned):
    digits, name = {"ms": (3, "millis"), "us": (6, "micros")}[unit]

    def draw(random):
        ticks = random.randrange(-(10 ** (10 + digits)), 10 ** (11 + digits))
        return (EPOCH + timedelta(microseconds=ticks * 10 ** (6 - digits))).replace(tzinfo=UTC if zoned else None)

    avro = {"type": "long", "logicalType": ("" if zoned else "local-") + f"timestamp-{name}"}
    return Type(f"TIMESTAMP{'_LTZ' * zoned}({digits})", pa.timestamp(unit, "UTC" if zoned else None), avro, draw)


def time_of_day(random):
    return time(random.randrange(24), random.randrange(60), random.randrange(60), 1000 * random.randrange(1000))


def real(random):
    return random.choice([0.0, float("inf"), float("-inf"), random.uniform(-1e6, 1e6)])


SCALARS = [
    Type("BOOLEAN", pa.bool_(), "boolean", lambda r: r.random() < 0.5),
    whole("TINYINT", pa.int8(), "int"),
    whole("SMALLINT", pa.int16(), "int"),
    whole("INT", pa.int32(), "int"),
    whole("BIGINT", pa.int64(), "long"),
    Type("FLOAT", pa.float32(), "float", lambda r: struct.unpack("f", struct.pack("f", real(r)))[0]),
    Type("DOUBLE", pa.float64(), "double", real),
    decimal(4, 2),
    decimal(18, 0),
    decimal(38, 10),
    Type("STRING", pa.string(), "string", lambda r: r.choice([*WORDS, r.randbytes(r.randrange(20)).hex()])),
    Type("BYTES", pa.binary(), "bytes", lambda r: r.randbytes(r.randrange(30))),
    Type("DATE", pa.date32(), {"type": "int", "logicalType": "date"}, lambda r: date.fromordinal(r.randint(1, 10**6))),
    Type("TIME(3)", pa.time32("ms"), {"type": "int", "logicalType": "time-millis"}, time_of_day),
    *(moment(unit, zoned) for unit in ("ms", "us") for zoned in (False, True)),
]


def nested(random, depth):
    def inner():
        return nested(random, depth - 1) if depth > 1 and random.random() < 0.5 else random.choice(SCALARS)

    item, sort = inner(), random.choice(["array", "map", "row"])
    if sort == "array":
        avro = {"type": "array", "items": ["null", item.avro]}
        return Type(
            f"ARRAY<{item.sql}>", pa.list_(item.arrow), avro, lambda r: [item.value(r) for _ in range(r.randrange(4))]
        )
    if sort == "map":
        return Type(
            f"MAP<STRING, {item.sql}>",
            pa.map_(pa.string(), item.arrow),
            {"type": "map", "values": ["null", item.avro]},
            lambda r: {key: item.value(r) for key in r.sample(WORDS, r.randrange(4))},
        )
    return row({"a": item, "b": inner()}, f"r{random.getrandbits(40)}")


def row(fields, name):
    avro_fields = [{"name": field, "type": ["null", type.avro]} for field, type in fields.items()]
    return Type(
        f"ROW<{', '.join(f'`{field}` {type.sql}' for field, type in fields.items())}>",
        pa.struct([(field, type.arrow) for field, type in fields.items()]),
        {"type": "record", "name": name, "fields": avro_fields},
        lambda r: {field: type.value(r) for field, type in fields.items()},
    )


class RandomTable:
    """An id, a column of each plain type, and some nested ones."""

    def __init__(self, seed, count=300):
        random = Random(seed)
        types = [*SCALARS, *(nested(random, 3) for _ in range(8))]
        whole_row = row({"id": SCALARS[4], **{f"c{i}": type for i, type in enumerate(types)}}, "table")
        self.columns, self.avro = whole_row.sql[len("ROW<") : -1], whole_row.avro
        self.rows = [{**whole_row.draw(random), "id": number} for number in range(count)]
        self.arrow = pa.Table.from_pylist(self.rows, pa.schema(whole_row.arrow))


def by_id(rows):
    return sorted(rows, key=lambda each: each["id"])


def rows_of(table):
    return by_id(table.to_pylist(maps_as_pydicts="strict"))
