"""Flink SQL from Python."""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any

from . import _native
from ._errors import UsageError
from ._functions import Function
from ._options import Option, flags_of, nearest, option_names
from ._results import Result
from ._script import ScriptSpec
from ._tables import Table, TableData, table


def _is_option(name: str, value: object) -> bool:
    is_number_or_so = isinstance(value, int | float | timedelta | None)
    if is_number_or_so and name not in option_names():
        raise TypeError(f"{name} is no option of a job, and {value!r} is no table.{nearest(name, option_names())}")
    is_list_of_text = isinstance(value, list | tuple) and bool(value) and isinstance(value[0], str)
    return name in option_names() and (is_number_or_so or is_list_of_text or isinstance(value, str | os.PathLike))


def _named(name: str, data: Any) -> tuple[Table, _native.Table]:
    try:
        made = data if isinstance(data, Table) else table(data)
        return made, made._named(name)
    except UsageError as error:
        place = f'the table "{name}"'
        message = str(error) if str(error).startswith(place) else f"{place}: {error}"
        raise UsageError(message + (nearest(name, option_names()) if isinstance(data, str) else "")) from None


def sql(
    script: str,
    /,
    *,
    functions: Iterable[Callable[..., Any]] = (),
    tables: Mapping[str, Table | TableData] | None = None,
    late_output: str | os.PathLike[str] = "",
    bad_output: str | os.PathLike[str] = "",
    **tables_and_options: Table | TableData | Option,
) -> Result:
    """Takes a Flink SQL script with one query at most. Mistakes are raised, and its INSERT statements run, at once.

    Each further keyword is a table (a path, a list of dicts, a data frame or a `weir.table`), or one of the flags of
    docs/options.md. `late_output` and `bad_output` are folders for the rows that are set aside.
    """
    if not isinstance(script, str):
        raise TypeError(f"weir.sql takes the script's text, and not {script!r:.80}.")
    options: dict[str, Any] = {name: value for name, value in tables_and_options.items() if _is_option(name, value)}
    given = {**(tables or {}), **{name: value for name, value in tables_and_options.items() if name not in options}}
    signatures = [(each if isinstance(each, Function) else Function(each))._signature for each in functions]
    held = [_named(name, data) for name, data in given.items()]
    named = [each for _, each in held]
    return Result(
        ScriptSpec(script, named, held, signatures, flags_of(options), os.fspath(late_output), os.fspath(bad_output))
    )
