"""Triggers, which decide when a window fires."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum
from typing import Any

from ._errors import UsageError
from ._time import DOMAINS, Duration, Time, TimeDomain, Timer, domain_number, epoch_millis, positive_millis
from ._user_code import refuse_async
from ._windows import Window


class TriggerAction(Enum):
    """A trigger's answer. To purge is to empty the window."""

    WAIT = 0
    FIRE = 1
    PURGE = 2
    FIRE_AND_PURGE = 3


class TriggerContext:
    """One window, as its trigger sees it during one call. `state` starts as None, and is kept with the window."""

    def __init__(self, state: Any, window: Window, time: datetime, watermark: datetime, now: datetime | None) -> None:
        self.state = state
        self.window = window
        self.time = time
        self.watermark = watermark
        self._now = now
        self._timer_changes: list[tuple[bool, int, int]] = []

    @property
    def now(self) -> datetime:
        """Processing time."""
        if self._now is None:
            raise UsageError("a trigger reads the clock, so the job cannot be repeatable. Use event time.")
        return self._now

    def set_timer(self, time: Time, domain: TimeDomain = "event") -> None:
        """Timers are a set, and go with their window."""
        self._timer_changes.append((True, epoch_millis(time), domain_number(domain)))

    def cancel_timer(self, time: Time, domain: TimeDomain = "event") -> None:
        """Does nothing if the window has no such timer."""
        self._timer_changes.append((False, epoch_millis(time), domain_number(domain)))


class Trigger:
    """A trigger of your own. It keeps what it knows in `context.state`. To return None is to wait."""

    def on_record(self, record: Any, context: TriggerContext) -> TriggerAction | None:
        """A record has joined the window."""
        return None

    def on_timer(self, timer: Timer, context: TriggerContext) -> TriggerAction | None:
        """One of the window's timers is due."""
        return None

    def on_merge(self, other: Any, context: TriggerContext) -> None:
        """Sessions have merged. Their timers are gone, and the new window is shown each old state."""
        raise NotImplementedError("sessions merge, so their trigger needs on_merge().")


class TriggerAdapter:
    def __init__(self, trigger: Trigger) -> None:
        self._trigger = trigger

    def __call__(
        self, method: str, argument: Any, state: Any, start: datetime, end: datetime, *times: datetime
    ) -> tuple[int, Any, list[tuple[bool, int, int]]]:
        context = TriggerContext(state, Window(start, end), *times)
        if method == "on_timer":
            argument = Timer(argument[0], DOMAINS[argument[1]])
        action = getattr(self._trigger, method)(argument, context)
        if not isinstance(action, TriggerAction | None):
            raise TypeError(f"a trigger's {method} returns a weir.TriggerAction or None, and not {action!r}.")
        return (action or TriggerAction.WAIT).value, context.state, context._timer_changes


@dataclass(frozen=True)
class TriggerSpec:
    """What `at_end` and the other built-in triggers return."""

    end_domain: int = 0
    tick_domain: int = 0
    interval: int = 0
    records: int = 0
    own: TriggerAdapter | None = None
    purges: bool = False


def spec_of(trigger: Trigger | TriggerSpec) -> TriggerSpec:
    if not isinstance(trigger, Trigger | TriggerSpec):
        raise TypeError(f"a trigger is such as weir.every_records(10), or a weir.Trigger, and not {trigger!r}.")
    refuse_async(trigger)
    return trigger if isinstance(trigger, TriggerSpec) else TriggerSpec(own=TriggerAdapter(trigger))


def at_end(domain: TimeDomain = "event") -> TriggerSpec:
    """Fires when the watermark, or the clock, reaches the window's end, and for each record after that. The default."""
    return TriggerSpec(end_domain=domain_number(domain))


def continuously(interval: Duration, domain: TimeDomain = "event") -> TriggerSpec:
    """Fires at the end in event time, and also early, at each multiple of `interval` in `domain`."""
    return TriggerSpec(
        tick_domain=domain_number(domain), interval=positive_millis(interval, "a continuous trigger's interval")
    )


def every_records(count: int) -> TriggerSpec:
    """Fires on every `count`th record, and not at the window's end."""
    if count < 1:
        raise UsageError("a count trigger's count must be at least 1.")
    return TriggerSpec(records=count)


def purging(trigger: Trigger | TriggerSpec) -> TriggerSpec:
    """Empties the window each time that `trigger` fires it."""
    return replace(spec_of(trigger), purges=True)
