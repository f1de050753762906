"""Streams that are cut into windows, and what becomes of each window."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple

from . import _native
from ._aggregates import ALL_RECORDS, Aggregate, Aggregation, BuiltInAggregate, Callbacks, aggregation_of, reduction
from ._errors import Error, UsageError
from ._plan import Building, Flow, Key, RowParts, offer_shortcut
from ._process import Emitted, emit_returned
from ._stream import MOST_EMITTED, WindowStream
from ._time import Duration, millis
from ._triggers import Trigger, TriggerSpec, at_end, every_records, purging, spec_of
from ._user_code import require_callable
from ._windows import SESSION, Window, WindowKind


class WindowSpec(NamedTuple):
    kind: int
    size: int
    slide: int
    offset: int
    max_length: int
    zone: str
    processing_time: bool
    has_own_gaps: bool
    lateness: int
    changelog: bool
    trigger: TriggerSpec
    has_own_trigger: bool


class WindowContext:
    """What a window function is told about a firing, and where it emits."""

    def __init__(self, result: dict[str, Any], watermark: datetime) -> None:
        self.key: Any = result["key"]
        self.window = Window(**result["window"])
        self.firing: Literal["early", "on_time", "update", "retraction"] = result["firing"]
        self.watermark = watermark
        self._emitted: list[Any] = []

    def emit(self, record: Any) -> None:
        """Emits a record, whose timestamp is the window's last."""
        if len(self._emitted) == MOST_EMITTED:
            raise Error(f"one firing emitted more than {MOST_EMITTED:,} records, which is the limit.")
        # The function may change the record and emit it again.
        self._emitted.append(record.copy() if type(record) is dict else record)


@dataclass(frozen=True)
class WindowedStream:
    """A keyed stream cut into windows. `aggregate`, `reduce` or `process` says what becomes of each.

    A result is a dict of "key", "window" with its "start" and "end", "value" and "firing".
    """

    # With two, their records are paired as {"left": ..., "right": ...}.
    _inputs: tuple[tuple[Flow, Key], ...]
    _kind: WindowKind
    _lateness: int = 0
    _trigger: TriggerSpec | None = None
    _changelog: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self._kind, WindowKind):
            raise TypeError(f'window takes a kind of window, such as weir.tumbling("5s"), and not {self._kind!r}.')
        if self._kind._counts and (self._trigger or self._changelog):
            raise UsageError("a count window has a trigger of its own, and no changelog.")

    def allow_lateness(self, lateness: Duration) -> WindowedStream:
        """Keeps a window this long after it fires. Each record that joins it meanwhile fires it again, as an update."""
        return replace(self, _lateness=millis(lateness))

    def trigger(self, trigger: Trigger | TriggerSpec) -> WindowedStream:
        """Decides when windows fire, in place of their end."""
        return replace(self, _trigger=spec_of(trigger))

    def changelog(self) -> WindowedStream:
        """Before each firing, repeats the results that it replaces as retractions: those of merged sessions too."""
        return replace(self, _changelog=True)

    def aggregate(self, aggregate: Aggregate | BuiltInAggregate) -> WindowStream:
        """Emits a result with the aggregate's value for each firing."""
        return self._finish(aggregation_of(aggregate), None)

    def reduce(self, combine: Callable[[Any, Any], Any]) -> WindowStream:
        """The same, with a window's records combined two at a time, in order of arrival."""
        return self._finish(reduction(combine), None)

    def process(
        self, function: Callable[[Any, WindowContext], Emitted], aggregate: Aggregate | BuiltInAggregate | None = None
    ) -> WindowStream:
        """Calls `function(records, context)` for each firing. With an aggregate, it gets that one's value instead."""
        require_callable(function, "process")

        def on_firing(result: dict[str, Any], watermark: datetime) -> list[Any]:
            context = WindowContext(result, watermark)
            emit_returned(function(result["value"], context), context.emit)
            return context._emitted

        return self._finish(ALL_RECORDS if aggregate is None else aggregation_of(aggregate), on_firing)

    def _spec(self) -> WindowSpec:
        kind = self._kind
        usual = (
            purging(every_records(kind._size))
            if kind._counts
            else at_end("processing" if kind._processing_time else "event")
        )
        return WindowSpec(
            kind._kind,
            kind._size,
            kind._slide,
            kind._offset,
            kind._max_length,
            kind._zone,
            kind._processing_time,
            has_own_gaps=kind._gap is not None,
            lateness=self._lateness,
            changelog=self._changelog,
            trigger=self._trigger or usual,
            has_own_trigger=self._trigger is not None,
        )

    def _finish(
        self, aggregation: Aggregation, on_firing: Callable[[dict[str, Any], datetime], list[Any]] | None
    ) -> WindowStream:
        spec, own = self._spec(), aggregation.native
        if spec.kind == SESSION and isinstance(own, Callbacks) and own.add and not own.merge:
            raise UsageError("sessions merge, so their aggregate needs merge().")
        (first, first_key), *others = self._inputs

        def parts(key: Key, side: str = "") -> RowParts:
            keeps_record = aggregation.needs_record or spec.trigger.own is not None or step.readers["late"] > 0
            return RowParts(key, aggregation.value, self._kind._gap, keeps_record, side)

        def build(building: Building) -> _native.Cursor:
            sides = ("left", "right") if others else ("",)
            rows = [
                building.rows(flow, parts(key, side)) for (flow, key), side in zip(self._inputs, sides, strict=True)
            ]
            merged = functools.reduce(_native.Cursor.merged, rows)
            return _native.window(building.graph, merged, first_key is None, spec, own, on_firing)

        step = first.plan.add_keyed(build, *self._inputs)
        if not others:
            offer_shortcut(first, lambda: parts(first_key))
        return WindowStream(step.output(), step)


class WindowedPair:
    """Two keyed streams in one set of windows.

    A late record comes as a dict of "left" and "right", one of them None.
    """

    def __init__(self, windowed: WindowedStream) -> None:
        self._windowed = windowed

    def allow_lateness(self, lateness: Duration) -> WindowedPair:
        """As for one stream. A late firing repeats the window's earlier pairs."""
        return WindowedPair(self._windowed.allow_lateness(lateness))

    def cogroup(self, function: Callable[[list[Any], list[Any], WindowContext], Emitted]) -> WindowStream:
        """Calls `function(lefts, rights, context)` for each firing, even if one side is empty."""
        require_callable(function, "cogroup")

        def on_both(records: list[dict[str, Any]], context: WindowContext) -> Emitted:
            lefts = [record["left"] for record in records if record["right"] is None]
            return function(lefts, [record["right"] for record in records if record["right"] is not None], context)

        return self._windowed.process(on_both)

    def join(self, function: Callable[[Any, Any], Any]) -> WindowStream:
        """Emits `function(left, right)` for each pair in a window."""
        require_callable(function, "join")
        return self.cogroup(lambda lefts, rights, _: (function(left, right) for left in lefts for right in rights))
