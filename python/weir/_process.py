"""Process functions: your own code, with state, timers and side outputs."""

import weakref
from collections.abc import Callable, Iterator
from datetime import datetime
from types import GeneratorType
from typing import Any, Literal, NamedTuple

from . import _native
from ._context import InstanceContext
from ._errors import UsageError
from ._state import BroadcastState, ListState, MapState, OperatorState, Ttl, ValueState, lifetime_and_domain
from ._time import DOMAINS, Duration, Time, TimeDomain, Timer, domain_number, epoch_millis
from ._user_code import own_copy, refuse_async

Emitted = Iterator[Any] | None
"""What a function that emits returns: nothing, or a generator whose items are emitted."""


class Setup(InstanceContext):
    """Where a process function declares its state.

    A state's name, unique in the operator, ties it to its checkpoints.
    """

    def value_state(self, name: str, ttl: Ttl | Duration | None = None) -> ValueState:
        """One value for each key."""
        return ValueState(self._instance, self._instance.declare_value(name, *lifetime_and_domain(ttl)))

    def list_state(self, name: str, ttl: Ttl | Duration | None = None) -> ListState:
        """A list for each key."""
        return ListState(self._instance, self._instance.declare_list(name, *lifetime_and_domain(ttl)))

    def map_state(self, name: str, ttl: Ttl | Duration | None = None) -> MapState:
        """An ordered map for each key."""
        return MapState(self._instance, self._instance.declare_map(name, *lifetime_and_domain(ttl)))

    def operator_state(self, name: str, redistribution: Literal["split", "all", "same"] = "split") -> OperatorState:
        """A list for the instance. After a restore each item goes to one instance, or to all; or all held the same."""
        ways = "split", "all", "same"
        if redistribution not in ways:
            raise UsageError(f'redistribution is "split", "all" or "same", and not {redistribution!r}.')
        return OperatorState(self._instance, self._instance.declare_operator_list(name, ways.index(redistribution)))

    def broadcast_state(self, name: str) -> BroadcastState:
        """A dict that every instance builds alike from a broadcast stream."""
        return BroadcastState(self._instance, self._instance.declare_broadcast(name))


class Context:
    """What a process function knows during one call, and where it emits. Its times are datetimes in UTC."""

    def __init__(self, instance: _native.Instance, has_on_timer: bool) -> None:
        self._instance, self._has_on_timer = instance, has_on_timer

    def emit(self, record: Any, side: str | None = None) -> None:
        """Emits a record with this call's timestamp: to the results, or to the output that `side()` reads."""
        if side is None:
            self._instance.emit(record)
        else:
            self._instance.emit_side(side, record)

    @property
    def key(self) -> Any:
        """That of the record or timer, on a keyed stream."""
        return self._instance.key()

    @property
    def time(self) -> datetime:
        """The timestamp of the record or timer."""
        return self._instance.time()

    @property
    def watermark(self) -> datetime:
        """Before the first one, it is `datetime.min`."""
        return self._instance.watermark()

    @property
    def now(self) -> datetime:
        """Processing time."""
        return self._instance.now()

    def set_timer(self, time: Time, domain: TimeDomain = "event") -> None:
        """A key's timers are a set. One that is already due fires when the watermark next rises."""
        if not self._has_on_timer:
            raise UsageError("it sets a timer, but has no on_timer(timer, context).")
        self._instance.set_timer(epoch_millis(time), domain_number(domain))

    def cancel_timer(self, time: Time, domain: TimeDomain = "event") -> None:
        """Does nothing if the key has no such timer."""
        self._instance.cancel_timer(epoch_millis(time), domain_number(domain))

    def count_filtered(self) -> None:
        """Counts the current record as filtered out, and not as used."""
        self._instance.count_filtered()


class ProcessFunction:
    """Override `on_record`, or for two streams `on_left` and `on_right`. Each method may emit, or be a generator.

    Each instance of the operator has a deep copy. What must survive a crash belongs in state, not in attributes.
    """

    def open(self, setup: Setup) -> None:
        """Declares state and metrics, before the first record."""

    def on_record(self, record: Any, context: Context) -> Emitted:
        """Takes one record."""
        raise NotImplementedError

    def on_left(self, record: Any, context: Context) -> Emitted:
        """Takes one record of the first of two connected streams."""
        raise NotImplementedError

    def on_right(self, record: Any, context: Context) -> Emitted:
        """Takes one of the second."""
        raise NotImplementedError

    def on_timer(self, timer: Timer, context: Context) -> Emitted:
        """One of the key's timers is due."""
        return None

    def on_watermark(self, context: Context) -> Emitted:
        """The watermark rose, and its timers have fired. This call has no key."""
        return None

    def close(self) -> None:
        """Comes last, however the attempt ended. It can neither emit nor use state."""


ProcessLike = ProcessFunction | Callable[[Any, Context], Emitted]


class Calls(NamedTuple):
    """What the engine calls. With one input, that is the left."""

    on_left: Callable[[Any], None]
    on_right: Callable[[Any], None]
    on_timer: Callable[[datetime, int], None]
    on_watermark: Callable[[], None] | None


def emit_returned(returned: object, emit: Callable[[Any], None]) -> None:
    if isinstance(returned, GeneratorType):
        for record in returned:
            emit(record)
    elif returned is not None:
        raise TypeError(f"the function returned {returned!r:.80}, which would be lost. Yield it, or call context.emit.")


def overrides(function: object, method: str) -> bool:
    inherited = getattr(ProcessFunction, method)
    return getattr(type(function), method, inherited) is not inherited


def opener_of(function: ProcessLike, inputs: int) -> Callable[[_native.Instance], Calls]:
    needed = ["on_record"] if inputs == 1 else ["on_left", "on_right"]
    if isinstance(function, type):
        raise TypeError(f"process takes an object, and not a class. Write {function.__name__}().")
    refuse_async(function)
    is_plain = inputs == 1 and callable(function) and not overrides(function, "on_record")
    if not is_plain and not all(overrides(function, method) for method in needed):
        raise TypeError(
            f"process takes a weir.ProcessFunction with {' and '.join(needed)}, and was given {function!r}."
        )

    def open_copy(instance: _native.Instance) -> Calls:
        own: Any = function if is_plain else own_copy(function)
        if overrides(own, "open"):
            own.open(Setup(instance))
        context, emit = Context(instance, overrides(own, "on_timer")), instance.emit

        def calling(method: Callable[[Any, Context], object]) -> Callable[[Any], None]:
            def call(record: Any) -> None:
                if (returned := method(record, context)) is not None:
                    emit_returned(returned, emit)

            return call

        def on_timer(time: datetime, domain: int) -> None:
            if not overrides(own, "on_timer"):
                raise UsageError("a saved timer is due, and the function no longer has on_timer(timer, context).")
            emit_returned(own.on_timer(Timer(time, DOMAINS[domain]), context), emit)

        def on_watermark() -> None:
            emit_returned(own.on_watermark(context), emit)

        if overrides(own, "close"):
            # The engine holds the only reference to that, and drops it with the operator.
            weakref.finalize(on_timer, own.close)
        methods = [own] if is_plain else [getattr(own, method) for method in needed]
        return Calls(
            calling(methods[0]),
            calling(methods[-1]),
            on_timer,
            on_watermark if overrides(own, "on_watermark") else None,
        )

    return open_copy
