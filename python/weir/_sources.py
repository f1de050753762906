"""Sources of your own. One names its splits, and opens a reader for each at a saved position."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from . import _native
from ._context import InstanceContext
from ._formats import Reading, Spelling, spelling_of
from ._time import Duration, Time, epoch_millis, millis, optional_millis
from ._user_code import own_copy, refuse_async


class ReadStatus(Enum):
    """What a reader says of its split after a call."""

    MORE = 0
    CAUGHT_UP = 1
    END = 2


class SplitRequest(NamedTuple):
    """What a source is told when it is asked for its splits. Those in `known` stay, listed again or not."""

    parallelism: int
    known: list[str]


class SourceOutput:
    """Takes what a reader emits during one call of `read`, which should be `limit` records at most."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._records: list[Any] = []
        self._times: dict[int, int] = {}
        self._rejected: list[list[str]] = []
        self._retry_after: int | None = None

    def emit(self, record: Any, time: Time | None = None) -> None:
        """`time` is for a source that has `timestamps`."""
        if time is not None:
            self._times[len(self._records)] = epoch_millis(time)
        # The reader may change one dict and emit it again.
        self._records.append(record.copy() if type(record) is dict else record)

    def reject(self, where: str, cause: str, text: str) -> None:
        """Sends a row to the stream's `rejected()` output, or fails the job if nothing reads that."""
        self._rejected.append([where, cause, text])

    def retry_after(self, delay: Duration) -> None:
        """Says when to read again, for a reader that has nothing now and knows when it will."""
        self._retry_after = millis(delay)


class SplitReader:
    """Reads one split, in order."""

    def read(self, out: SourceOutput) -> ReadStatus:
        """Emits what is at hand, and does not wait for more to arrive."""
        raise NotImplementedError

    def position(self) -> str:
        """What `Source.open` needs to go on just after the last record emitted or rejected. Checkpoints hold it."""
        raise NotImplementedError

    def committed(self, position: str) -> None:
        """A checkpoint that holds `position` is complete, so what came before it will not be asked for again."""

    def wait(self, seconds: float) -> bool:
        """Blocks until there may be something to read, for so long at most.

        False if it cannot wait: it is then polled.
        """
        return False

    def close(self) -> None:
        """Comes last, however the reading ended."""


class Source:
    """Where records come from. Each instance of the operator has a deep copy, and each split goes to one of them."""

    replayable: bool = True
    """Whether `open` can go back to a position."""
    timestamps: bool = False
    """Whether records come with timestamps of their own."""
    discovery: Duration | None = None
    """How often to ask for new splits. A source that has this never ends."""

    def splits(self, request: SplitRequest) -> list[str]:
        """Names the parts that can be read side by side, each in order.

        Checkpoints hold the names. By default there is one.
        """
        return ["records"]

    def start(self, context: InstanceContext) -> None:
        """Called on each instance's copy before it opens a split."""

    def open(self, split: str, position: str) -> SplitReader:
        """`position` is what a reader of this split last gave, or empty at the split's start."""
        raise NotImplementedError


class Read(NamedTuple):
    records: list[Any]
    times: dict[int, int]
    rejected: list[list[str]]
    retry_after: int | None
    status: int


class ReaderAdapter:
    def __init__(self, reader: SplitReader) -> None:
        self._reader = reader
        self.committed, self.close = reader.committed, reader.close

    def read(self, limit: int) -> Read:
        out = SourceOutput(limit)
        status = self._reader.read(out)
        if not isinstance(status, ReadStatus):
            raise TypeError(f"a reader's read returns a weir.ReadStatus, and not {status!r:.80}.")
        return Read(out._records, out._times, out._rejected, out._retry_after, status.value)

    def position(self) -> str:
        position = self._reader.position()
        if not isinstance(position, str):
            raise TypeError(f"a reader's position is a str, and not {position!r:.80}.")
        return position

    def wait(self, longest: int) -> bool:
        return bool(self._reader.wait(longest / 1000))


class SourceAdapter:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.replayable, self.timestamps = source.replayable, source.timestamps
        self.discovery = optional_millis(source.discovery)

    def splits(self, parallelism: int, known: list[str]) -> list[str]:
        return [str(name) for name in self._source.splits(SplitRequest(parallelism, known))]

    def started(self, instance: _native.Instance) -> SourceAdapter:
        own = own_copy(self._source)
        own.start(InstanceContext(instance))
        return SourceAdapter(own)

    def open(self, split: str, position: str) -> ReaderAdapter:
        return ReaderAdapter(self._source.open(split, position))


@dataclass(frozen=True)
class BuiltInSource:
    """What `weir.files` and the other sources return."""

    make: Callable[[_native.Graph, Reading], _native.Source]
    # Whether it takes the fields that a Reading names from its text.
    picks_fields: bool = False
    types: dict[str, int] | None = None
    spelling: Spelling = spelling_of(None)


def built_in_source_of(source: BuiltInSource | Source) -> BuiltInSource:
    if isinstance(source, BuiltInSource):
        return source
    if not isinstance(source, Source):
        raise TypeError(f"read takes a source, such as weir.files(path) or weir.records(rows), and not {source!r:.80}.")
    refuse_async(source)
    return BuiltInSource(lambda graph, _: _native.own_source(graph, SourceAdapter(source)))
