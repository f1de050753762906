"""A job, which is where every stream begins."""

from dataclasses import replace
from typing import Any

from . import _native
from ._errors import Failures, UsageError
from ._formats import Reading
from ._options import Option, flags_of
from ._plan import RESULTS, Building, Flow, Plan, RowParts, RowShortcut
from ._running import RunningJob
from ._sources import BuiltInSource, Source, built_in_source_of
from ._stream import HistoryThenLive, SourceStream
from ._time import Duration, EventTime, Selector, Time, epoch_millis, time_rules


class Job:
    """A graph of operators. Compose it from `read`, then call `run` or `start`, as often as you like.

    The name appears in metrics and checkpoints. With `pickle`, records and state may hold any object that pickles.
    The job then trusts its checkpoints and its other nodes, since unpickling can run any code.
    """

    def __init__(self, name: str = "job", *, pickle: bool = False) -> None:
        self.name = name
        self._may_pickle = pickle
        self._plan = Plan()

    def read(
        self,
        source: BuiltInSource | Source,
        time: Selector | EventTime | None = None,
        *,
        disorder: Duration | None = None,
        idle_after: Duration | None = None,
    ) -> SourceStream:
        """A stream of the source's records. `time` is their timestamps' field or function, or `weir.event_time()`.

        `disorder` is how far a record may lag those before it and still be on time. A split that is silent for
        `idle_after` stops holding the watermark back.
        """
        if time is None and (disorder is not None or idle_after is not None):
            raise UsageError("disorder and idle_after need time, the field that has each record's timestamp.")
        built_in = built_in_source_of(source)
        rules = None if time is None else replace(time_rules(time, disorder, idle_after), spelling=built_in.spelling)
        shortcut = RowShortcut()

        def build(building: Building) -> _native.Cursor:
            # Where only one keyed step reads it, the source reads just the fields which that one names.
            parts = shortcut.parts() if shortcut.parts and step.readers == {RESULTS: 1} else None
            reading = reading_of(built_in, rules)
            if narrowed := parts and built_in.picks_fields and narrowed_to(parts, reading, rules):
                building.give_rows.add(step)
            made = building.sources[step] = built_in.make(building.graph, narrowed or reading)
            return _native.read(building.graph, made, rules)

        def lower(building: Building) -> _native.Cursor:
            return _native.records_of_source(building.cursors[step], building.sources[step])

        step = self._plan.add(build)
        return SourceStream(Flow(self._plan, ((step, RESULTS),), lower, shortcut), step)

    def read_history_then_live(
        self,
        history: BuiltInSource | Source,
        live: BuiltInSource | Source,
        time: Selector | EventTime,
        *,
        seam: Time,
        disorder: Duration | None = None,
        idle_after: Duration | None = None,
    ) -> SourceStream:
        """One stream of the records of `history` whose time is before `seam`, and then those of `live` from there on.

        The two may overlap. `history` must have an end.
        """
        seam_millis = epoch_millis(seam)
        before = self.read(history, time, disorder=disorder)
        after = self.read(live, time, disorder=disorder, idle_after=idle_after)
        read_live = after._operator().build

        def build(building: Building) -> _native.Cursor:
            cursor = read_live(building)
            _native.history_then_live(building.cursors[before._operator()], cursor, seam_millis)
            return cursor

        after._operator().build = build
        return HistoryThenLive(before, after)

    def _graph(self, failures: Failures) -> _native.Graph:
        graph = _native.Graph(failures.host, self.name)
        self._plan.build(graph)
        return graph

    def start(self, *flags: str, **options: Option) -> RunningJob:
        """Starts the job on Weir's threads, and returns at once.

        It takes the flags of docs/options.md as keywords, such as `parallelism=2`, or as a command line spells them.
        Those override the keywords, so `job.run(*sys.argv[1:], parallelism=2)` has a default.
        """
        given = {flag.partition("=")[0] for flag in flags}
        all_flags = [*(flag for flag in flags_of(options) if flag.partition("=")[0] not in given), *flags]
        failures = Failures(self._may_pickle)
        return RunningJob(lambda: _native.start(self._graph(failures), all_flags), failures)

    def run(self, *flags: str, **options: Option) -> dict[str, Any]:
        """The same, but waits for the end and returns the last metrics. What a function raised comes out as itself.

        Ctrl-C stops the job with a last checkpoint, and then raises KeyboardInterrupt.
        """
        running = self.start(*flags, **options)
        running._finish()
        return running.metrics()


def reading_of(source: BuiltInSource, rules: EventTime | None) -> Reading:
    field = rules.time_of if rules and source.picks_fields else None
    return Reading(time=field if isinstance(field, str) else "", types=source.types)


def narrowed_to(parts: RowParts, reading: Reading, rules: EventTime | None) -> Reading | None:
    """None unless the parts are single fields."""
    key, value = parts.key, parts.value
    if not isinstance(key, str | None) or not isinstance(value, str | None) or parts.gap:
        return None
    whole_record = parts.keeps_record or (rules is not None and rules.calls_python)
    return reading._replace(key=key or "", value=value or "", whole_record=whole_record)
