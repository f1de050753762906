"""Weir's own sources and sinks. docs/connectors.md, files.md and kafka.md say what each guarantees."""

import os
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from . import _native
from ._errors import UsageError
from ._formats import Reading, TextFormat, field_types, names, spelling_of
from ._frames import ArrowStream, arrow_table_of, prepared
from ._hints import sql_columns_of
from ._iterables import IterableSource
from ._sinks import BuiltInSink
from ._sources import BuiltInSource, built_in_source_of
from ._time import Duration, Selector, check_selector, epoch_millis, optional_millis, positive_millis

Path = str | os.PathLike[str]
FileFormat = Literal["json_lines", "csv"]
KAFKA_STARTS = "earliest", "latest", "committed"


class TopicReading(NamedTuple):
    start: int
    start_time: int | None
    until_end: bool
    group: str
    discovery: int | None
    messages: bool
    settings: dict[str, str]
    schema_registry: str


class TopicWriting(NamedTuple):
    key: Selector | None
    value: Selector | None
    headers: Selector | None
    exactly_once: bool
    commit_topic: str
    max_pending_bytes: int | None
    settings: dict[str, str]
    schema_registry: str
    columns: list[tuple[str, str]]


def _interval_of(follow: bool | Duration) -> int:
    return 1000 * follow if isinstance(follow, bool) else positive_millis(follow, "follow")


def _is_csv(format: FileFormat) -> bool:
    if format not in ("json_lines", "csv"):
        raise UsageError(f'print\'s format is "json_lines" or "csv", and not {format!r}.')
    return format == "csv"


def _kafka_settings(settings: Mapping[str, str | int | bool] | None) -> dict[str, str]:
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in (settings or {}).items()
    }


def records(items: Iterable[Any] | ArrowStream) -> BuiltInSource:
    """The items of a list, a generator or any other iterable, or the rows of a data frame as dicts, in order.

    A checkpoint holds how many were taken, and a restore skips so many. So the items must come the same each time.
    """
    if isinstance(items, ArrowStream):
        rows = arrow_table_of(prepared(items))
        return BuiltInSource(lambda *_: _native.table_source(rows))
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise TypeError(f"records takes an iterable of records, and not {items!r:.80}. A path goes to weir.files.")
    return built_in_source_of(IterableSource(items))


def files(
    path: Path | Sequence[Path],
    *,
    follow: bool | Duration = False,
    types: Mapping[str, type] | None = None,
    format: TextFormat | None = None,
) -> BuiltInSource:
    """Reads CSV, JSON lines, Parquet or Avro from files and folders, or text from pipes and "-" for standard input.

    With `follow` it never ends, and looks that often for new lines and files. `types` reads fields as str, int, float,
    Decimal, bool, date or datetime, in place of what their spelling shows.
    """
    paths = [os.fspath(each) for each in ([path] if isinstance(path, str | os.PathLike) else path)]
    interval, spelling = _interval_of(follow), spelling_of(format)
    return BuiltInSource(
        lambda _, reading: _native.file_source(paths, interval, spelling, reading), True, field_types(types), spelling
    )


def kafka_source(
    address: str,
    *,
    start: Literal["earliest", "latest", "committed"] | datetime = "earliest",
    until_end: bool = False,
    group: str = "",
    discovery: Duration | None = None,
    raw: bool = False,
    messages: bool = False,
    types: Mapping[str, type] | None = None,
    format: TextFormat | None = None,
    settings: Mapping[str, str | int | bool] | None = None,
    schema_registry: str = "",
) -> BuiltInSource:
    """Reads the topic at "kafka://HOST:PORT/TOPIC", each partition as a split with Kafka's timestamps.

    Values are JSON, or bytes with `raw`, or Avro with a `schema_registry` such as "http://HOST:8081". With `messages`,
    a record is a dict of "key", "value", "headers", "partition", "offset" and "time", and tombstones come too.
    `settings` are librdkafka's.
    """
    if raw and schema_registry:
        raise UsageError("raw values are not decoded, so they take no schema_registry.")
    if not isinstance(start, datetime) and start not in KAFKA_STARTS:
        raise UsageError(f'start is "earliest", "latest", "committed" or a datetime, and not {start!r}.')
    place, time = (0, epoch_millis(start)) if isinstance(start, datetime) else (KAFKA_STARTS.index(start), None)
    options = TopicReading(
        place, time, until_end, group, optional_millis(discovery), messages, _kafka_settings(settings), schema_registry
    )
    spelling = spelling_of(format)

    def make(_: _native.Graph, reading: Reading) -> _native.Source:
        return _native.kafka_source(address, options, spelling, None if raw else reading)

    return BuiltInSource(make, not (raw or messages), field_types(types), spelling)


def tcp_source(
    address: str,
    *,
    follow: bool = False,
    raw: bool = False,
    types: Mapping[str, type] | None = None,
    format: TextFormat | None = None,
) -> BuiltInSource:
    """Connects to "tcp://HOST:PORT" and reads JSON from each line, or with `raw` its bytes.

    With `follow` it reconnects.
    """
    spelling = spelling_of(format)

    def make(_: _native.Graph, reading: Reading) -> _native.Source:
        return _native.tcp_source(address, follow, spelling, None if raw else reading)

    return BuiltInSource(make, not raw, field_types(types), spelling)


def sql_source(
    address: str, table: str, columns: Mapping[str, object], *, order_by: str = "", follow: bool | Duration = False
) -> BuiltInSource:
    """Reads a database's table in order of its primary key, or of `order_by`. `columns` gives each a type, such as int.

    `address` is postgresql://USER:PASSWORD@HOST:PORT/DATABASE, the same with mysql://, or sqlite:PATH.
    """
    typed, interval = sql_columns_of(columns), _interval_of(follow)
    return BuiltInSource(lambda *_: _native.sql_source(address, table, typed, order_by, interval))


def print(format: FileFormat = "json_lines") -> BuiltInSink:
    """Writes to `sys.stdout`, whole lines at a time and at once. After a crash, lines may be printed again."""
    as_csv, lock = _is_csv(format), threading.Lock()

    def write(lines: str) -> None:
        with lock:
            sys.stdout.write(lines)
            sys.stdout.flush()

    def add(graph: _native.Graph, records: _native.Cursor) -> _native.Cursor:
        written = _native.write_text(graph, records, write, as_csv)
        if as_csv:
            # So that there is one header.
            written.parallelism(1)
        return written

    return BuiltInSink(add)


def kafka_sink(
    address: str,
    *,
    key: Selector | None = None,
    value: Selector | None = None,
    headers: Selector | None = None,
    exactly_once: bool = True,
    commit_topic: str = "",
    max_pending_bytes: int | None = None,
    settings: Mapping[str, str | int | bool] | None = None,
    schema_registry: str = "",
    columns: Mapping[str, object] | None = None,
) -> BuiltInSink:
    """Writes each record or its `value`: str and bytes as they are, None as a tombstone, the rest as JSON.

    With a `schema_registry`, values are dicts that are written as Avro, and `columns` gives each field a type.
    """
    if bool(schema_registry) != bool(columns):
        raise UsageError("to write Avro, kafka_sink needs both a schema_registry and columns.")
    for selector in key, value, headers:
        if selector is not None:
            check_selector(selector, "kafka_sink")
    given, typed = _kafka_settings(settings), sql_columns_of(columns)
    options = TopicWriting(
        key, value, headers, exactly_once, commit_topic, max_pending_bytes, given, schema_registry, typed
    )
    return BuiltInSink(lambda graph, records: _native.write_kafka(graph, records, address, options))


def sql_sink(
    address: str,
    table: str,
    *,
    key: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    create: bool = False,
) -> BuiltInSink:
    """Upserts each record as a row, and deletes the row of a retraction. Nested fields are columns like window_start.

    `key` is by default a window result's key and start. `columns` renames some, or leaves one out with "". With
    `create`, a missing table gets the columns and types of the first records.
    """
    return BuiltInSink(
        lambda _, records: _native.write_sql(records, address, table, names(key), dict(columns or {}), create)
    )


def redis_sink(
    address: str, prefix: str, *, key: str | Sequence[str] = (), expiry: Duration | None = None
) -> BuiltInSink:
    """Writes each record as the hash PREFIX:KEY:...

    at "redis://HOST:PORT/DATABASE", and deletes that of a retraction.
    """
    lifetime = positive_millis(expiry, "expiry")
    return BuiltInSink(lambda _, records: _native.write_redis(records, address, prefix, names(key), lifetime))


def tcp_sink(address: str) -> BuiltInSink:
    """Connects each instance to "tcp://HOST:PORT" and writes a JSON line for each record, at least once."""
    return BuiltInSink(lambda _, records: _native.write_tcp(records, address))
