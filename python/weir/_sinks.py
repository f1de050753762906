"""Sinks of your own, which deliver at least once or exactly once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from . import _native
from ._context import CheckpointId, InstanceContext
from ._user_code import own_copy, refuse_async


class Sink:
    """Where records end. Each instance of the operator has a deep copy, and calls it from a thread of its own.

    With `write` and `flush` alone it delivers at least once. With `prepare` and `commit` it delivers exactly once.
    """

    def open(self, context: InstanceContext) -> None:
        """Comes first. Acquire connections and buffers here, so that each instance has its own."""

    def write(self, records: list[Any]) -> None:
        """Takes the next records."""
        raise NotImplementedError

    def flush(self) -> None:
        """No more input is ready for now: pass on what is buffered."""

    def prepare(self, checkpoint: CheckpointId) -> str | None:
        """Makes all that was written since the last call safe from a crash, but not yet visible. By default it flushes.

        Returns what `commit` needs to finish the job, even in another process, or None if nothing is to be committed.
        """
        self.flush()
        return None

    def commit(self, transaction: str) -> None:
        """Makes a prepared transaction visible. Transactions come in order, and may come again after a crash."""

    def recover(self, prepared: list[str]) -> None:
        """Gets, on instance 0 and at every start, all that was prepared and may not be committed.

        By default it commits each.
        """
        for transaction in prepared:
            self.commit(transaction)

    def abort(self) -> None:
        """Comes when the attempt has ended, however it did: discard what was not prepared."""

    def close(self) -> None:
        """Comes last."""

    def describe_target(self) -> str:
        """Names where it writes, without secrets.

        A saved transaction is given only to a sink of the same class and target.
        """
        return ""


class TimedSink(Sink):
    """A Sink that also sees event time: each record's timestamp, and the watermark."""

    def write_with_times(self, records: list[Any], times: list[datetime | None]) -> None:
        """In place of `write`. There is a time for each record, or None if it has none."""
        raise NotImplementedError

    def on_watermark(self, watermark: datetime) -> None:
        """This instance has been given all records up to that time, but for late ones."""


class CallbackSink(Sink):
    def __init__(self, function: Callable[[Any], object]) -> None:
        self._function = function

    def __deepcopy__(self, _: object) -> CallbackSink:
        # A bound method's object is not to be copied.
        return self

    def write(self, records: list[Any]) -> None:
        for record in records:
            self._function(record)


class SinkAdapter:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self.kind, self.target = type(sink).__name__, sink.describe_target()
        self.write, self.flush, self.commit = sink.write, sink.flush, sink.commit
        self.recover, self.timed = sink.recover, isinstance(sink, TimedSink)
        if isinstance(sink, TimedSink):
            self.write_with_times, self.on_watermark = sink.write_with_times, sink.on_watermark

    def abort(self) -> None:
        try:
            self._sink.abort()
        finally:
            self._sink.close()

    def opened(self, instance: _native.Instance) -> SinkAdapter:
        own = own_copy(self._sink)
        own.open(InstanceContext(instance))
        return SinkAdapter(own)

    def prepare(self, epoch: int, number: int) -> str:
        transaction = self._sink.prepare(CheckpointId(epoch, number))
        if not isinstance(transaction, str | None):
            raise TypeError(f"a sink's prepare returns a str or None, and not {transaction!r:.80}.")
        return transaction or ""


@dataclass(frozen=True)
class BuiltInSink:
    """What `weir.directory` and the other sinks return."""

    add: Callable[[_native.Graph, _native.Cursor], _native.Cursor]


def built_in_of(sink: BuiltInSink | Sink) -> BuiltInSink:
    if isinstance(sink, BuiltInSink):
        return sink
    if not isinstance(sink, Sink):
        raise TypeError(
            f"write takes a sink, such as weir.print(), or a weir.Sink, and not {sink!r}. A function goes to for_each."
        )
    refuse_async(sink)
    return BuiltInSink(lambda graph, records: _native.write_own(graph, records, SinkAdapter(sink)))
