"""A stream of records, and what can be done with it before it has a key."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._errors import Error, UsageError
from ._plan import Building, Flow, Step
from ._sinks import BuiltInSink, CallbackSink, Sink, built_in_of
from ._time import Duration, EventTime, Selector, check_selector, time_rules
from ._user_code import require_callable

if TYPE_CHECKING:
    from ._keyed import ConnectedStreams, KeyedStream
    from ._process import ProcessLike
    from ._windowed import WindowedStream
    from ._windows import WindowKind

MOST_EMITTED = 4_000_000

Self = TypeVar("Self", bound="Settings")


class Settings:
    """The settings that every operator has. Each returns the stream again, for chaining."""

    def __init__(self, step: Step | None) -> None:
        self._step = step

    def name(self: Self, name: str) -> Self:
        """Names the operator, in metrics and errors. The name also ties it to its saved state."""
        return self._with(lambda cursor: cursor.name(name))

    def parallelism(self: Self, instances: int) -> Self:
        """Its number of instances, whatever the job's."""
        if not isinstance(instances, int) or not 1 <= instances <= 1024:
            raise UsageError(f"a parallelism is from 1 to 1024, and not {instances!r}.")
        return self._with(lambda cursor: cursor.parallelism(instances))

    def describe(self: Self, meaning: str) -> Self:
        """Says what its state means, such as which field is the key.

        State saved under another description is refused.
        """
        self._operator().meaning = meaning
        return self

    def _operator(self) -> Step:
        if self._step is None:
            raise UsageError("a union or a second output is not an operator, so it has no name or parallelism.")
        return self._step

    def _with(self: Self, setting: Callable[[_native.Cursor], None]) -> Self:
        self._operator().settings.append(setting)
        return self

    def _output(self, name: str, to_records: Callable[[_native.Cursor], _native.Cursor]) -> Stream:
        return Stream(self._operator().output(name, to_records))


class Stream(Settings):
    """A flow of records in a job that is being composed. One may feed several operators.

    Records are plain values, mostly dicts. A function gets a copy of its own, which it may change.
    """

    def __init__(self, flow: Flow, step: Step | None = None) -> None:
        super().__init__(step)
        self._flow = flow

    def map(self, function: Callable[[Any], Any]) -> Stream:
        """One record for each."""
        require_callable(function, "map")
        return self._then(lambda graph, records: _native.map(graph, records, function))

    def filter(self, keep: Callable[[Any], object]) -> Stream:
        """The records for which `keep` is true. The others are counted as filtered."""
        require_callable(keep, "filter")
        return self._then(lambda graph, records: _native.filter(graph, records, keep))

    def flat_map(self, function: Callable[[Any], Iterable[Any]]) -> Stream:
        """Any number of records for each, up to four million. `function` may be a generator."""
        require_callable(function, "flat_map")

        def expand(record: Any) -> list[Any]:
            made = function(record)
            if made is None or isinstance(made, str | bytes | Mapping):
                raise TypeError(f"flat_map's function returned {made!r:.80}. Return a list of records, or yield them.")
            # A generator may change one dict and yield it again.
            records = [each.copy() if type(each) is dict else each for each in islice(made, MOST_EMITTED + 1)]
            if len(records) > MOST_EMITTED:
                raise Error(f"one record gave more than {MOST_EMITTED:,} records, which is the limit.")
            return records

        return self._then(lambda graph, records: _native.flat_map(graph, records, expand))

    def process(self, function: ProcessLike) -> ProcessStream:
        """Runs a weir.ProcessFunction, or a function of (record, context)."""
        return self._without_key().process(function)

    def assign_time(self, time: Selector | EventTime, *, disorder: Duration | None = None) -> Stream:
        """Gives the records new timestamps and watermarks, with one watermark for each instance."""
        rules = time_rules(time, disorder)
        return self._then(lambda graph, records: _native.assign_time(graph, records, rules))

    def key_by(self, key: Selector, *more: Selector) -> KeyedStream:
        """Sends records with equal keys to the same instance. With several fields or functions, the key is a tuple."""
        for each in key, *more:
            check_selector(each, "key_by")
        keyed = self._without_key()
        keyed._key = (key, *more) if more else key
        return keyed

    def window(self, kind: WindowKind) -> WindowedStream:
        """Windows over the whole stream, in one instance. Their key is None."""
        return self._without_key().window(kind)

    def sort_by_time(self) -> WindowStream:
        """The whole stream in order of event time, in one instance."""
        return self._without_key().sort_by_time()

    def union_with(self, other: Stream) -> Stream:
        """The records of both streams. Its watermark is the smaller of theirs."""
        one, two = self._flow, other._flow
        if one.plan is not two.plan:
            raise UsageError("streams of two different jobs cannot be combined.")
        return Stream(
            Flow(one.plan, one.origins + two.origins, lambda built: built.records(one).merged(built.records(two)))
        )

    def rebalance(self) -> Stream:
        """Deals batches out to the next operator's instances in turn."""
        return self._routed(_native.Cursor.rebalanced)

    def broadcast(self) -> Stream:
        """Sends each record to every instance of the next operator."""
        return self._routed(_native.Cursor.broadcast)

    def connect(self, right: Stream) -> ConnectedStreams:
        """Pairs two streams for a process function with `on_left` and `on_right`."""
        from ._keyed import ConnectedStreams

        if not isinstance(right, Stream):
            raise TypeError("a stream without a key connects to another without. Put the keyed one first.")
        return ConnectedStreams((self._flow, None), (right._flow, None))

    def write(self, sink: BuiltInSink | Sink) -> Written:
        """Ends the stream in a sink: one of Weir's, such as `weir.print()`, or a weir.Sink of your own."""
        return Written(self._step_after(built_in_of(sink).add))

    def for_each(self, function: Callable[[Any], object]) -> Written:
        """Ends the stream by calling `function` with each record, at least once."""
        require_callable(function, "for_each")
        return self.write(CallbackSink(function))

    def _step_after(self, add: Callable[[_native.Graph, _native.Cursor], _native.Cursor]) -> Step:
        def build(building: Building) -> _native.Cursor:
            return add(building.graph, building.records(self._flow))

        return self._flow.plan.add(build, self._flow)

    def _then(self, add: Callable[[_native.Graph, _native.Cursor], _native.Cursor]) -> Stream:
        step = self._step_after(add)
        return Stream(step.output(), step)

    def _routed(self, route: Callable[[_native.Cursor], _native.Cursor]) -> Stream:
        flow = self._flow
        return Stream(Flow(flow.plan, flow.origins, lambda building: route(building.records(flow))))

    def _without_key(self) -> KeyedStream:
        # That module builds on this one.
        from ._keyed import KeyedStream

        return KeyedStream(self._flow, None)


class SourceStream(Stream):
    """A stream straight from a source."""

    def rejected(self) -> Stream:
        """The rows that could not be read, as dicts of "where", "cause" and "text".

        Unless this is used, the first fails the job.
        """
        return self._output("rejected", lambda source: _native.records_of_rejected(source.port(1)))

    def read_first(self) -> SourceStream:
        """For a table that a stream is looked up in. It must have an end.

        The sources that it meets start only when the operators in which they meet have taken all of it.
        """
        return self._with(lambda cursor: cursor.read_first())


class HistoryThenLive(SourceStream):
    """Two sources as one. The live one takes its name from the history."""

    def __init__(self, history: SourceStream, live: SourceStream) -> None:
        super().__init__(history.union_with(live)._flow, history._operator())
        self._history, self._live = history, live

    def parallelism(self, instances: int) -> HistoryThenLive:
        self._history.parallelism(instances)
        self._live.parallelism(instances)
        return self

    def rejected(self) -> Stream:
        return self._history.rejected().union_with(self._live.rejected())

    def read_first(self) -> SourceStream:
        raise UsageError("read_first() is for one source, and not for a history and its live one.")


class ProcessStream(Stream):
    """What a process function emits."""

    def side(self, name: str) -> Stream:
        """What it emits with `context.emit(record, side=name)`."""
        return self._output(name, lambda function: function.side(name))


class WindowStream(Stream):
    """The results of windows."""

    def late(self) -> Stream:
        """The records that came too late for all their windows. They are counted whether or not this is used."""
        return self._output("late", lambda window: _native.records_of_rows(window.port(1)))


class JoinStream(Stream):
    """The results of an interval join."""

    def late_left(self) -> Stream:
        """The left records that were behind the watermark, and so joined nothing."""
        return self._output("late left", lambda join: _native.records_of_rows(join.port(1)))

    def late_right(self) -> Stream:
        """The same for the right."""
        return self._output("late right", lambda join: _native.records_of_rows(join.port(2)))


class Written(Settings):
    """The end of a stream. It can still be given a name and a parallelism."""

    def rejected(self) -> Stream:
        """The records that the sink's target can never accept. Unless this is used, the first of them fails the job."""
        return self._output("rejected", lambda sink: _native.records_of_rejected(sink.rejected_by_sink()))
