"""SQL's types for Python's."""

import types
import typing
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from ._errors import UsageError

SQL_TYPES: dict[object, str] = {
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE",
    Decimal: "DECIMAL(38, 18)",
    str: "STRING",
    bytes: "BYTES",
    date: "DATE",
    time: "TIME(6)",
    datetime: "TIMESTAMP(6)",
    timedelta: "INTERVAL DAY TO SECOND",
}


def without_none(hint: object) -> tuple[object, bool]:
    """Also says whether None was among its types."""
    if typing.get_origin(hint) not in (typing.Union, types.UnionType):
        return hint, False
    others = [each for each in typing.get_args(hint) if each is not type(None)]
    return (others[0], True) if len(others) == 1 else (hint, False)


def sql_type_of(hint: object) -> str:
    """A string is SQL's own spelling, also as in Annotated[Decimal, "DECIMAL(10, 2)"]."""
    hint, _ = without_none(hint)
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, str):
        return hint
    if origin is typing.Annotated:
        return next((each for each in arguments[1:] if isinstance(each, str)), None) or sql_type_of(arguments[0])
    if origin is list and arguments:
        return f"ARRAY<{sql_type_of(arguments[0])}>"
    if origin is dict and arguments:
        return f"MAP<{sql_type_of(arguments[0])}, {sql_type_of(arguments[1])}>"
    if typing.is_typeddict(hint):
        fields = typing.get_type_hints(hint, include_extras=True).items()
        return f"ROW<{', '.join('`' + name.replace('`', '``') + '` ' + sql_type_of(each) for name, each in fields)}>"
    if hint not in SQL_TYPES:
        raise UsageError(
            f"SQL has no type for {hint!r}. Use bool, int, float, Decimal, str, bytes, date, time, datetime, "
            "timedelta, list[...], dict[..., ...] or a TypedDict."
        )
    return SQL_TYPES[hint]


def sql_columns_of(columns: Mapping[str, object] | None) -> list[tuple[str, str]]:
    return [(name, sql_type_of(hint)) for name, hint in (columns or {}).items()]
