"""The sinks that write files. docs/lakes.md has their rules."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from . import _native
from ._connectors import Path
from ._errors import UsageError
from ._formats import names
from ._hints import sql_columns_of
from ._sinks import BuiltInSink
from ._time import Duration, optional_millis

# Each lists its choices in the order of the C++ enum.
Format = Literal["json_lines", "csv", "parquet", "avro"]
Compression = Literal[None, "none", "gzip", "zstd", "snappy"]
TimePartition = Literal[None, "day", "hour"]


class Layout(NamedTuple):
    format: int
    compression: int
    partition_by: list[str]
    partition_by_time: int
    time_zone: str
    mark_success: bool
    success_delay: int | None
    roll_bytes: int | None
    roll_after: int | None
    compact: bool
    columns: list[tuple[str, str]]


def _place_of(given: str | None, choices: object, what: str) -> int:
    if given not in get_args(choices):
        named = ", ".join(f'"{each}"' for each in get_args(choices) if each)
        raise UsageError(f"a sink's {what} is one of {named}, and not {given!r}.")
    return get_args(choices).index(given)


def lake(
    path: Path,
    format: Format = "parquet",
    *,
    compression: Compression = None,
    columns: Mapping[str, object] | None = None,
    partition_by: str | Sequence[str] = (),
    partition_by_time: TimePartition = None,
    time_zone: str = "",
    mark_success: bool = False,
    success_delay: Duration | None = None,
    roll_bytes: int | None = None,
    roll_after: Duration | None = None,
    compact: bool = False,
) -> BuiltInSink:
    """Writes files into the partitions of a folder, exactly once. The path may start with s3:// or webhdfs://.

    `columns` names the fields of Parquet and Avro files and gives each a type, such as int or "DECIMAL(10, 2)". Without
    it they are found from the records. The other options are those of C++'s LakeOptions.
    """
    partitions = names(partition_by)
    if columns and format in ("json_lines", "csv"):
        raise UsageError("columns are for Parquet and Avro. Text holds each record as it is.")
    if roll_bytes is not None and roll_bytes <= 0:
        raise UsageError("roll_bytes must be above zero.")
    layout = Layout(
        _place_of(format, Format, "format"),
        _place_of(compression, Compression, "compression"),
        partitions,
        _place_of(partition_by_time, TimePartition, "partition_by_time"),
        time_zone,
        mark_success,
        optional_millis(success_delay),
        roll_bytes,
        optional_millis(roll_after),
        compact,
        [(name, type) for name, type in sql_columns_of(columns) if name not in partitions],
    )
    folder = os.fspath(path)
    return BuiltInSink(lambda _, records: _native.write_lake(records, folder, layout))


def directory(path: Path, format: Format = "json_lines") -> BuiltInSink:
    """Writes files into a folder, exactly once. They appear at each checkpoint interval and at the end."""
    return lake(path, format)
