"""Any job's flags, as keyword arguments."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

from . import _native
from ._time import millis

Option = str | int | float | bool | timedelta | os.PathLike[str] | Sequence[str] | None
"""The value of one of the flags of docs/options.md, such as `parallelism=2` or `checkpoint_interval="1s"`."""


@functools.cache
def option_names() -> list[str]:
    return [flag.removeprefix("--").replace("-", "_") for flag in _native.flag_names()]


def nearest(name: str, known: Iterable[str]) -> str:
    import difflib

    return "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, known, 1))


def flags_of(options: Mapping[str, Option]) -> list[str]:
    flags = []
    for name, value in options.items():
        if name not in option_names():
            raise TypeError(f"a job has no option {name}.{nearest(name, option_names())}")
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif isinstance(value, timedelta):
            flags.append(f"{flag}={millis(value)}ms")
        elif isinstance(value, list | tuple):
            flags += [f"{flag}={each}" for each in value]
        elif value is not None and value is not False and value != "":
            flags.append(f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
    return flags
