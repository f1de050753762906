"""The kinds of window. docs/time-and-windows.md tells a window's life."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from ._errors import UsageError
from ._time import ENDS, MILLISECOND, Duration, millis, positive_millis

# In the engine's order.
FIXED, SESSION, DAYS, MONTHS, GLOBAL = range(5)


class Window(NamedTuple):
    """The times from `start` up to but without `end`. Global and count windows span all datetimes."""

    start: datetime
    end: datetime

    @property
    def last(self) -> datetime:
        """The timestamp of the window's results, and the watermark that completes it."""
        return self.end if self.end in ENDS else self.end - MILLISECOND


@dataclass(frozen=True)
class WindowKind:
    """What `tumbling` and the others return, for `window()`."""

    _kind: int
    _size: int = 0
    _slide: int = 0
    _offset: int = 0
    _max_length: int = 0
    _zone: str = ""
    _processing_time: bool = False
    _gap: Callable[[Any], int] | None = None

    @property
    def _counts(self) -> bool:
        return self._kind == GLOBAL and self._size > 0

    def offset(self, shift: Duration) -> WindowKind:
        """Shifts the edges of tumbling or sliding windows, which otherwise count from 1970-01-01 00:00 UTC."""
        if self._kind != FIXED:
            raise UsageError("only tumbling and sliding windows have an offset.")
        return replace(self, _offset=millis(shift))

    def max_length(self, length: Duration) -> WindowKind:
        """Ends a session once it is this long; later records start the next."""
        if self._kind != SESSION:
            raise UsageError("only sessions have a max_length.")
        return replace(self, _max_length=positive_millis(length, "a session's max_length"))

    def in_processing_time(self) -> WindowKind:
        """Goes by the clock when a record is handled, and not by its timestamp."""
        if self._counts:
            raise UsageError("a count window goes by no time.")
        return replace(self, _processing_time=True)


def tumbling(size: Duration) -> WindowKind:
    """Windows of one size, back to back."""
    return sliding(size, size)


def sliding(size: Duration, slide: Duration) -> WindowKind:
    """Windows of one size, starting every `slide`."""
    return WindowKind(FIXED, millis(size), millis(slide))


def session(gap: Duration | Callable[[Any], Duration]) -> WindowKind:
    """A key's records belong together while no more than `gap` lies between them.

    A function gives each record's own.
    """
    if not callable(gap):
        return WindowKind(SESSION, millis(gap))
    return WindowKind(SESSION, 1, _gap=lambda record: millis(gap(record)))


def calendar_days(days: int, zone: str, slide: int | None = None) -> WindowKind:
    """Windows from local midnight to local midnight in a zone such as "America/New_York". Weeks start on Monday."""
    return WindowKind(DAYS, days, days if slide is None else slide, _zone=zone)


def calendar_months(months: int, zone: str, slide: int | None = None) -> WindowKind:
    """The same for months."""
    return WindowKind(MONTHS, months, months if slide is None else slide, _zone=zone)


def global_window() -> WindowKind:
    """One window for each key and all time. Without a trigger it fires when the input ends."""
    return WindowKind(GLOBAL)


def count_window(size: int, slide: int | None = None) -> WindowKind:
    """Each `size` records of a key, by arrival. A remainder at the end of input is not emitted."""
    slide = size if slide is None else slide
    if size < 1 or slide < 1:
        raise UsageError("a count window's size and slide must be at least 1.")
    return WindowKind(GLOBAL, size, slide)
