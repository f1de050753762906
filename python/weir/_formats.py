"""How records are spelled in CSV and JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from ._errors import UsageError

TIME_UNITS = "s", "ms", "us", "ns"
DECIMAL_MARKS = None, ".", ","
# The numbers are the engine's DynamicType.
FIELD_TYPES: dict[type, int] = {bool: 2, int: 3, float: 4, datetime: 5, date: 7, str: 10, Decimal: 12}


class Spelling(NamedTuple):
    time_unit: int
    time_zone: str
    time_format: str
    delimiter: str
    decimal_mark: int
    quote: str
    escape: str
    comment: str
    header: list[str]
    encoding: str
    nulls: list[str]


class Reading(NamedTuple):
    """Which parts of each record a source reads. The first three name fields."""

    time: str = ""
    key: str = ""
    value: str = ""
    whole_record: bool = True
    types: dict[str, int] | None = None


@dataclass(frozen=True, kw_only=True)
class TextFormat:
    """How a source's text is spelled. The defaults read most files, and docs/files.md says what each option does."""

    time_unit: Literal["s", "ms", "us", "ns"] = "ms"
    time_zone: str = ""
    time_format: str = ""
    delimiter: str = ""
    decimal_mark: Literal[".", ","] | None = None
    quote: str = '"'
    escape: str = ""
    comment: str = ""
    header: Sequence[str] = ()
    encoding: str = ""
    nulls: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.time_unit not in TIME_UNITS:
            raise UsageError(f'time_unit is "s", "ms", "us" or "ns", and not {self.time_unit!r}.')
        if self.decimal_mark not in DECIMAL_MARKS:
            raise UsageError(f'decimal_mark is "." or ",", and not {self.decimal_mark!r}.')
        for name in "delimiter", "quote", "escape", "comment":
            if len(getattr(self, name).encode()) > 1:
                raise UsageError(f"{name} is one ASCII character, and not {getattr(self, name)!r}.")

    def _spelling(self) -> Spelling:
        return Spelling(
            TIME_UNITS.index(self.time_unit),
            self.time_zone,
            self.time_format,
            self.delimiter,
            DECIMAL_MARKS.index(self.decimal_mark),
            self.quote,
            self.escape,
            self.comment,
            names(self.header),
            self.encoding,
            names(self.nulls),
        )


def names(given: str | Sequence[str]) -> list[str]:
    """One string is one name, and not a sequence of letters."""
    return [given] if isinstance(given, str) else list(given)


def spelling_of(text_format: TextFormat | None) -> Spelling:
    if not isinstance(text_format, TextFormat | None):
        raise TypeError(
            f"format takes a weir.TextFormat, and not {text_format!r}. CSV and JSON are told apart without it."
        )
    return (text_format or TextFormat())._spelling()


def field_types(types: Mapping[str, type] | None) -> dict[str, int]:
    for name, wanted in (types or {}).items():
        if wanted not in FIELD_TYPES:
            known = ", ".join(each.__name__ for each in FIELD_TYPES)
            raise UsageError(f"the field {name!r} cannot be read as {wanted!r}. Use one of {known}.")
    return {name: FIELD_TYPES[wanted] for name, wanted in (types or {}).items()}
