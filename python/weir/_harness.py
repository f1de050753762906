"""For testing a job's operators: feed records and watermarks by hand, set the clock, and read what comes out."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from . import _native
from ._errors import Failures
from ._job import Job
from ._log import pass_on_log
from ._plan import Building
from ._running import with_totals
from ._stream import Stream
from ._time import Duration, Time, epoch_millis, millis


def _millis_of(time: Time | Duration) -> int:
    return epoch_millis(time) if isinstance(time, datetime | int) else millis(time)


class Observed(NamedTuple):
    """A record as it reached a test's output, with the last watermark to arrive before it."""

    value: Any
    time: datetime
    watermark: datetime


class HarnessInput(Stream):
    """A stream that a test feeds by hand. Each call returns when all that follows from it has happened.

    A time is a datetime, milliseconds since 1970, or a length since 1970 such as "3s".
    """

    def __init__(self, harness: Harness) -> None:
        def build(building: Building) -> _native.Cursor:
            self._input = building.graph.test_input()
            return self._input.cursor()

        step = harness.job._plan.add(build)
        super().__init__(step.output(), step)
        self._harness = harness

    def push(self, record: Any, time: Time | Duration = 0) -> None:
        """Gives the operators one record with this timestamp."""
        with self._harness._started() as graph:
            self._input.push(graph, record, _millis_of(time))

    def watermark(self, time: Time | Duration) -> None:
        """Ignored unless it is above the last one, and while the input is idle."""
        with self._harness._started():
            self._input.watermark(_millis_of(time))

    def set_idle(self, idle: bool) -> None:
        """An idle input does not hold the watermark back."""
        with self._harness._started():
            self._input.set_idle(idle)

    def end(self) -> None:
        """Ends this input alone."""
        with self._harness._started():
            self._input.end()


class HarnessOutput:
    """All that a stream has emitted."""

    def __init__(self, harness: Harness, stream: Stream) -> None:
        def build(building: Building) -> _native.Cursor:
            records = building.records(stream._flow)
            self._output = building.graph.test_output(records)
            return records

        harness.job._plan.add(build, stream._flow)
        self._harness = harness
        self._taken = 0

    def take(self) -> list[Any]:
        """The records since the last call."""
        with self._harness._started() as graph:
            values = [value for value, _, _ in self._output.observed(graph, self._taken)]
        self._taken += len(values)
        return values

    def observed(self) -> list[Observed]:
        """All records so far, with their times."""
        with self._harness._started() as graph:
            return [Observed(*each) for each in self._output.observed(graph, 0)]

    def watermarks(self) -> list[datetime]:
        """All watermarks so far."""
        with self._harness._started():
            return self._output.watermarks()


class Harness:
    """Runs the production operators, channels and checkpoints on the calling thread, with a clock that the test sets.

    Compose inputs, operators and outputs first. The output should be the same with `restore_after_each_input`, which
    crashes and restores each time, and with `cramped`, which evicts all state after each step.
    """

    def __init__(
        self,
        *,
        parallelism: int = 1,
        restore_after_each_input: bool = False,
        cramped: bool = False,
        pickle: bool = False,
    ) -> None:
        self.job = Job("test")
        """For reading from a real source."""
        self._failures = Failures(pickle)
        self._graph = _native.Graph.for_test(self._failures.host, parallelism, restore_after_each_input, cramped)

    def input(self) -> HarnessInput:
        """A new stream for the test to feed."""
        return HarnessInput(self)

    def output(self, stream: Stream) -> HarnessOutput:
        """Ends `stream` in a recording for the test to read."""
        return HarnessOutput(self, stream)

    def run(self) -> None:
        """Does all that can be done without time passing."""
        with self._started() as graph:
            graph.run_test()

    def advance_clock(self, span: Duration) -> None:
        """The clock starts at 1970-01-01. Timers fire on the way, each at its own time."""
        with self._started() as graph:
            graph.advance_clock(millis(span))

    def set_clock(self, time: Time | Duration) -> None:
        """Before the first input, this only sets the time at which the job will start."""
        with self._started() as graph:
            graph.set_clock(_millis_of(time))

    def crash_and_restore(self, parallelism: int | None = None) -> None:
        """Takes a checkpoint, throws the operators away, and restores new ones: as many as before, unless given."""
        with self._started() as graph:
            graph.crash_and_restore(parallelism)

    def finish(self) -> None:
        """Ends every input, which fires all that is open."""
        with self._started() as graph:
            graph.finish()

    def metrics(self) -> dict[str, Any]:
        """The operators' counts as they stand now."""
        with self._started() as graph:
            return with_totals(graph.test_metrics())

    @contextmanager
    def _started(self) -> Iterator[_native.Graph]:
        plan = self.job._plan
        try:
            with self._failures.as_themselves():
                if not plan.frozen:
                    plan.frozen = True
                    plan.build(self._graph)
                yield self._graph
        finally:
            pass_on_log()
