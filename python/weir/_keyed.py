"""Streams with a key, and pairs of streams."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from . import _native
from ._aggregates import Aggregate, Aggregation, BuiltInAggregate, aggregation_of, reduction
from ._errors import UsageError
from ._plan import Building, Flow, Key, RowParts, offer_shortcut
from ._process import ProcessLike, opener_of
from ._state import Ttl, lifetime_and_domain
from ._stream import JoinStream, ProcessStream, Stream, WindowStream
from ._time import Duration, millis, positive_millis
from ._user_code import require_callable
from ._windowed import WindowedPair, WindowedStream
from ._windows import WindowKind, tumbling


@dataclass(frozen=True)
class Interval:
    """How far a right record's time may lie from a left one's. `between` makes one."""

    _lower: int
    _upper: int

    def exclude_lower(self) -> Interval:
        """The same without a right record that lies exactly on the lower bound."""
        return replace(self, _lower=self._lower + 1)

    def exclude_upper(self) -> Interval:
        """The same for the upper bound."""
        return replace(self, _upper=self._upper - 1)


def between(lower: Duration, upper: Duration) -> Interval:
    """Joins where left + lower <= right <= left + upper. A length may be negative, as "-5s" is."""
    return Interval(millis(lower), millis(upper))


def add_process(function: ProcessLike, *inputs: tuple[Flow, Key]) -> ProcessStream:
    open_copy = opener_of(function, len(inputs))

    def build(building: Building) -> _native.Cursor:
        cursors = [
            (building.records(flow), False) if key is None else (building.rows(flow, RowParts(key)), True)
            for flow, key in inputs
        ]
        return _native.process(building.graph, cursors, open_copy)

    step = inputs[0][0].plan.add_keyed(build, *inputs)
    return ProcessStream(step.output(), step)


class KeyedStream:
    """A stream whose records are grouped by a key.

    Operators on it keep their state, windows and timers for each key.
    """

    def __init__(self, flow: Flow, key: Key) -> None:
        self._flow, self._key = flow, key

    def window(self, kind: WindowKind) -> WindowedStream:
        """Takes `weir.tumbling(...)` or another kind of window."""
        return WindowedStream(((self._flow, self._key),), kind)

    def process(self, function: ProcessLike) -> ProcessStream:
        """Runs a weir.ProcessFunction, or a function of (record, context), with keyed state and timers."""
        return add_process(function, (self._flow, self._key))

    def aggregate(self, aggregate: Aggregate | BuiltInAggregate, ttl: Ttl | Duration | None = None) -> Stream:
        """Emits a dict of "key" and the "value" so far, after each record."""
        return self._running(aggregation_of(aggregate), ttl)

    def reduce(self, combine: Callable[[Any, Any], Any], ttl: Ttl | Duration | None = None) -> Stream:
        """The same, with the key's records combined two at a time, in order of arrival."""
        return self._running(reduction(combine), ttl)

    def deduplicate(self, horizon: Duration) -> Stream:
        """Drops a record whose time is less than `horizon` from that of the latest kept record of its key."""
        length, parts = positive_millis(horizon, "the horizon"), RowParts(self._key)

        def build(building: Building) -> _native.Cursor:
            return _native.deduplicate(building.rows(self._flow, parts), length)

        step = self._flow.plan.add_keyed(build, (self._flow, self._key))
        return Stream(step.output(to_records=_native.records_of_rows), step)

    def sort_by_time(self) -> WindowStream:
        """Holds each record until the watermark reaches it, so that each instance emits in order of event time."""
        return self.window(tumbling("1ms")).process(lambda records, _: (record for record in records))

    def connect(self, right: KeyedStream | Stream) -> ConnectedStreams:
        """Pairs it with another keyed stream, or with one without keys, which every instance then sees whole."""
        other = (right._flow, right._key) if isinstance(right, KeyedStream) else (right.broadcast()._flow, None)
        return ConnectedStreams((self._flow, self._key), other)

    def interval_join(self, right: KeyedStream, interval: Interval, function: Callable[[Any, Any], Any]) -> JoinStream:
        """Emits `function(left, right)` for each two records of one key whose times lie within `interval`."""
        if not isinstance(right, KeyedStream) or not isinstance(interval, Interval):
            raise TypeError(
                'interval_join takes a keyed stream, an interval such as weir.between("0s", "5m"), and a function.'
            )
        require_callable(function, "interval_join")

        def build(building: Building) -> _native.Cursor:
            one, other = (building.rows(side._flow, RowParts(side._key)) for side in (self, right))
            return _native.interval_join(building.graph, one, other, interval._lower, interval._upper, function)

        step = self._flow.plan.add_keyed(build, (self._flow, self._key), (right._flow, right._key))
        return JoinStream(step.output(), step)

    def _running(self, aggregation: Aggregation, ttl: Ttl | Duration | None) -> Stream:
        parts = RowParts(self._key, aggregation.value, keeps_record=aggregation.needs_record)
        expiry = lifetime_and_domain(ttl)

        def build(building: Building) -> _native.Cursor:
            return _native.running_aggregate(
                building.graph, building.rows(self._flow, parts), aggregation.native, *expiry
            )

        step = self._flow.plan.add_keyed(build, (self._flow, self._key))
        offer_shortcut(self._flow, lambda: parts)
        return Stream(step.output(to_records=_native.records_of_totals), step)


class ConnectedStreams:
    """Two streams that one operator takes together."""

    def __init__(self, left: tuple[Flow, Key], right: tuple[Flow, Key]) -> None:
        self._sides = left, right

    def process(self, function: ProcessLike) -> ProcessStream:
        """Runs a weir.ProcessFunction with `on_left` and `on_right`."""
        return add_process(function, *self._sides)

    def window(self, kind: WindowKind) -> WindowedPair:
        """Puts both streams into the same windows, for `join` or `cogroup`."""
        if any(key is None for _, key in self._sides):
            raise UsageError("both streams of a window join need a key. Call key_by on each.")
        return WindowedPair(WindowedStream(self._sides, kind))
