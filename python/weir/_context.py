"""What your sources, sinks and process functions know of the instance that they run in, and their own metrics."""

from collections.abc import Callable
from typing import NamedTuple

from . import _native


class CheckpointId(NamedTuple):
    """Never reused within a run, and always rising. Each start or restart begins a new epoch."""

    epoch: int
    number: int


class _Metric:
    def __init__(self, instance: _native.Instance, name: str) -> None:
        self._instance, self._name = instance, name


class Counter(_Metric):
    """A count of your own, in the job's metrics."""

    def add(self, count: int = 1) -> None:
        """Counts so many more."""
        self._instance.count(self._name, count)


class Gauge(_Metric):
    """A figure of your own that rises and falls."""

    def set(self, value: float) -> None:
        """Replaces the figure."""
        self._instance.set_gauge(self._name, value)


class Histogram(_Metric):
    """A distribution of your own, of whole numbers from 0 up."""

    def observe(self, value: int) -> None:
        """Counts one value."""
        self._instance.observe(self._name, value)


class InstanceContext:
    """One instance of an operator. Use it only within the calls that Weir makes."""

    def __init__(self, instance: _native.Instance) -> None:
        self._instance = instance

    @property
    def name(self) -> str:
        """The operator's."""
        return self._instance.name()

    @property
    def instance(self) -> int:
        """This instance's number, from 0."""
        return self._instance.instance()

    @property
    def parallelism(self) -> int:
        """How many instances the operator has."""
        return self._instance.parallelism()

    @property
    def run(self) -> str:
        """Names the job's line of checkpoints: the same across restarts, new on a fresh start or from a savepoint."""
        return self._instance.run()

    @property
    def start(self) -> CheckpointId:
        """This attempt's epoch, and the number of the checkpoint that it started from."""
        return CheckpointId(*self._instance.start())

    def counter(self, name: str) -> Counter:
        """Your own metrics start at zero on each attempt."""
        self._instance.count(name, 0)
        return Counter(self._instance, name)

    def gauge(self, name: str) -> Gauge:
        """As `counter`."""
        return Gauge(self._instance, name)

    def histogram(self, name: str) -> Histogram:
        """As `counter`."""
        return Histogram(self._instance, name)

    def retry(self, server: str, action: Callable[[], object]) -> None:
        """Calls `action` until it stops raising TransientError, with growing pauses. Findings name `server`."""
        self._instance.retry(server, action)

    def reject(self, where: str, cause: str, text: str) -> None:
        """Sends a record that a sink can never write to `rejected()`, or fails the job if nothing reads that."""
        self._instance.reject(where, cause, text)
