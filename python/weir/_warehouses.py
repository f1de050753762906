"""The sinks for ClickHouse and Doris. docs/warehouses.md says what each guarantees."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from . import _native
from ._formats import names
from ._sinks import BuiltInSink
from ._time import Duration, optional_millis


class Loading(NamedTuple):
    key: list[str]
    columns: dict[str, str]
    batch_rows: int | None
    batch_age: int | None
    create: bool = False


def clickhouse_sink(
    address: str,
    table: str,
    *,
    key: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    create: bool = False,
    batch_rows: int | None = None,
    batch_age: Duration | None = None,
) -> BuiltInSink:
    """Inserts each record as a row, in large batches, at "clickhouse://USER:PASSWORD@HOST:8123/DATABASE".

    `key`, `columns` and `create` are as for `sql_sink`. In a ReplacingMergeTree a row replaces that of its key.
    """
    options = Loading(names(key), dict(columns or {}), batch_rows, optional_millis(batch_age), create)
    return BuiltInSink(lambda _, records: _native.write_clickhouse(records, address, table, options))


def doris_sink(
    address: str,
    table: str,
    *,
    key: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    batch_rows: int | None = None,
    batch_age: Duration | None = None,
) -> BuiltInSink:
    """Loads each record as a row, in large batches, through the frontend at "doris://USER:PASSWORD@HOST:8030/DATABASE".

    `key` and `columns` are as for `sql_sink`. In a table with a unique key a row replaces that of its key.
    """
    options = Loading(names(key), dict(columns or {}), batch_rows, optional_millis(batch_age))
    return BuiltInSink(lambda _, records: _native.write_doris(records, address, table, options))
