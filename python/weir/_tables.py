"""What SQL can read as a table."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

from . import _native
from ._errors import UsageError
from ._formats import Spelling, TextFormat, names, spelling_of
from ._hints import sql_type_of
from ._time import Duration, optional_millis


@runtime_checkable
class ArrowStream(Protocol):
    """A frame of pandas or Polars, a table of pyarrow, a result of DuckDB or of Weir."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableData = str | os.PathLike[str] | ArrowStream | Iterable[Mapping[str, Any]] | Sequence[str | os.PathLike[str]]


class TableSpec(NamedTuple):
    time: str
    disorder: int | None
    primary_key: list[str]
    follow: bool
    spelling: Spelling


@dataclass(frozen=True)
class Table:
    """What `weir.table` returns."""

    _rows: _native.ArrowTable | list[str]
    _spec: TableSpec

    def _named(self, name: str) -> _native.Table:
        if isinstance(self._rows, list):
            return _native.table_in_files(name, self._rows, self._spec)
        return _native.table_in_memory(name, self._rows, self._spec)


def arrow_table_of(frame: ArrowStream) -> _native.ArrowTable:
    return _native.ArrowTable.of_stream(frame.__arrow_c_stream__())


def _rows_of(data: TableData, types: Mapping[str, object]) -> _native.ArrowTable | list[str]:
    if (
        isinstance(data, Mapping | bytes)
        or not isinstance(data, ArrowStream | Iterable | os.PathLike)
        or hasattr(data, "to_records")
        and not isinstance(data, ArrowStream)
    ):
        raise TypeError(
            f"a table is a path, a list of dicts, or a frame that has __arrow_c_stream__, and not {data!r:.80}."
        )
    rows: _native.ArrowTable | list[str]
    if isinstance(data, ArrowStream):
        rows = arrow_table_of(data)
    else:
        items: list[Any] = [data] if isinstance(data, str | os.PathLike) else list(data)
        if not items or not all(isinstance(item, str | os.PathLike) for item in items):
            records = [dict(item) if type(item) is not dict and isinstance(item, Mapping) else item for item in items]
            return _native.ArrowTable.of_records(records, [(name, sql_type_of(hint)) for name, hint in types.items()])
        rows = [os.fspath(item) for item in items]
    if types:
        raise UsageError(
            "types is for a list of dicts. Declare a file's types with CREATE TABLE, and cast a frame's in the query."
        )
    return rows


def table(
    data: TableData,
    *,
    time: str = "",
    disorder: Duration | None = None,
    primary_key: str | Sequence[str] = (),
    follow: bool = False,
    types: Mapping[str, object] | None = None,
    format: TextFormat | None = None,
) -> Table:
    """A table with options, for `weir.sql`. `data` is a path or several, a list of dicts, or a data frame.

    `time` makes a column the event time, as a TIMESTAMP(3) in UTC. With `disorder` it has that watermark; without, no
    row of an input that ends is late. `follow` keeps reading files as they grow. `types` is for a list of dicts.
    """
    if disorder is not None and not time:
        raise UsageError("disorder needs time, the column that has each row's timestamp.")
    rows = _rows_of(data, types or {})
    if follow and not isinstance(rows, list):
        raise UsageError("only files can be followed.")
    return Table(rows, TableSpec(time, optional_millis(disorder), names(primary_key), follow, spelling_of(format)))
