"""Data frames on their way to Arrow and back."""

import importlib
from typing import Any, Protocol, runtime_checkable

from . import _native


@runtime_checkable
class ArrowStream(Protocol):
    """A frame of pandas or Polars, a table of pyarrow, a result of DuckDB or of Weir."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def library_of(kind: object) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def prepared(frame: Any) -> Any:
    """The frame as a table. While the result is kept, changes to a frame of pandas 3 or Polars do not reach it."""
    if hasattr(type(frame), "to_frame"):
        frame = frame.to_frame()
    if not hasattr(type(frame), "reset_index"):
        return frame
    index = frame.index
    is_row_number = index.names == [None] and index.dtype.kind in "iu"
    frame = frame.reset_index(drop=is_row_number or all(name in frame.columns for name in index.names))
    for name, kind in frame.dtypes.items():
        # Arrow has it as a bare number.
        if str(kind).startswith("period["):
            frame[name] = frame[name].dt.to_timestamp()
    return frame


def arrow_table_of(frame: ArrowStream) -> _native.ArrowTable:
    return _native.ArrowTable.of_stream(frame.__arrow_c_stream__())


def to_pandas(table: Any) -> Any:
    """Takes a pyarrow.Table. Whole numbers beside a NULL get pandas' nullable type, as floats would lose digits."""
    pandas, pyarrow = importlib.import_module("pandas"), importlib.import_module("pyarrow")
    frame = table.to_pandas()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count and pyarrow.types.is_signed_integer(column.type):
            frame[name] = pandas.api.types.pandas_dtype(f"Int{column.type.bit_width}").__from_arrow__(column)
    return frame
