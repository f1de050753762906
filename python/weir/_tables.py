"""What SQL can read as a table."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _native
from ._errors import UsageError
from ._formats import Spelling, TextFormat, names, spelling_of
from ._frames import ArrowStream, arrow_table_of, prepared
from ._hints import sql_type_of
from ._time import Duration, optional_millis

TableData = str | os.PathLike[str] | ArrowStream | Iterable[Mapping[str, Any]] | Sequence[str | os.PathLike[str]]


class TableSpec(NamedTuple):
    time: str
    disorder: int | None
    primary_key: list[str]
    follow: bool
    spelling: Spelling
    types: dict[str, str]


@dataclass(frozen=True)
class Table:
    """What `weir.table` returns."""

    _rows: _native.ArrowTable | list[str]
    _spec: TableSpec
    # Held, so that the original is copied when it is changed.
    _frame: object

    def _named(self, name: str) -> _native.Table:
        if isinstance(self._rows, list):
            return _native.table_in_files(name, self._rows, self._spec)
        return _native.table_in_memory(name, self._rows, self._spec)


def _rows_of(data: Any, types: dict[str, str]) -> _native.ArrowTable | list[str]:
    if isinstance(data, ArrowStream):
        if types:
            raise UsageError("a frame has its own types. Cast its columns in the query.")
        return arrow_table_of(data)
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable | os.PathLike) or hasattr(data, "iloc"):
        hint = " Call collect() on it first." if hasattr(data, "collect") else ""
        raise TypeError(
            f"a table is a path, a list of dicts, or a frame that has __arrow_c_stream__, and not {data!r:.80}.{hint}"
        )
    items: list[Any] = [data] if isinstance(data, str | os.PathLike) else list(data)
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return [os.fspath(item) for item in items]
    records = [dict(item) if type(item) is not dict and isinstance(item, Mapping) else item for item in items]
    return _native.ArrowTable.of_records(records, list(types.items()))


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

    `time` makes a column the event time. With `disorder` it has that watermark; without, no row of an input that ends
    is late. `follow` keeps reading files as they grow. `types` sets those of some columns, except in a frame.
    """
    if disorder is not None and not time:
        raise UsageError("disorder needs time, the column that has each row's timestamp.")
    frame = prepared(data) if isinstance(data, ArrowStream) else None
    sql_types = {name: sql_type_of(hint) for name, hint in (types or {}).items()}
    rows = _rows_of(data if frame is None else frame, sql_types)
    if follow and not isinstance(rows, list):
        raise UsageError("only files can be followed.")
    return Table(
        rows,
        TableSpec(time, optional_millis(disorder), names(primary_key), follow, spelling_of(format), sql_types),
        frame,
    )
