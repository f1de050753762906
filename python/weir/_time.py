"""Times and lengths of time, and where a stream's timestamps and watermarks come from."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from typing import Any, Literal, NamedTuple

from . import _native
from ._errors import UsageError
from ._formats import Spelling, TextFormat
from ._user_code import refuse_async

Duration = str | timedelta
"""Such as "250ms", "1h30m" or a timedelta."""
Time = datetime | int
"""A datetime, which is in UTC if it has no zone, or milliseconds since 1970."""
TimeDomain = Literal["event", "processing"]
Selector = str | Callable[[Any], Any]
"""A field's name, in which dots lead into dicts, or a function of the record."""

DOMAINS: tuple[TimeDomain, TimeDomain] = "event", "processing"
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MILLISECOND = timedelta(milliseconds=1)
# The first and last datetimes stand for the ends of time.
ENDS = {datetime.min.replace(tzinfo=timezone.utc): -(2**63), datetime.max.replace(tzinfo=timezone.utc): 2**63 - 1}
FROM_FIELD, FROM_SOURCE, FROM_CLOCK = 1, 2, 3


def millis(length: Duration) -> int:
    if isinstance(length, str):
        return -_native.parse_duration(length[1:]) if length.startswith("-") else _native.parse_duration(length)
    if not isinstance(length, timedelta):
        raise TypeError(f'a length of time is a string such as "5s", or a timedelta, and not {length!r}.')
    if length % MILLISECOND:
        raise UsageError(f"{length} is not a whole number of milliseconds.")
    return length // MILLISECOND


def optional_millis(length: Duration | None) -> int | None:
    return None if length is None else millis(length)


def positive_millis(length: Duration | None, what: str) -> int:
    """Zero for None."""
    if length is not None and millis(length) <= 0:
        raise UsageError(f"{what} must be longer than zero.")
    return optional_millis(length) or 0


def epoch_millis(time: Time) -> int:
    if isinstance(time, int):
        return time
    if not isinstance(time, datetime):
        raise TypeError(f"a time is a datetime, or milliseconds since 1970, and not {time!r}.")
    instant = time if time.tzinfo else time.replace(tzinfo=timezone.utc)
    return ENDS.get(instant) or (instant - EPOCH) // MILLISECOND


def domain_number(domain: TimeDomain) -> int:
    if domain not in DOMAINS:
        raise UsageError(f'a time domain is "event" or "processing", and not {domain!r}.')
    return DOMAINS.index(domain)


def check_selector(selector: object, what: str) -> None:
    if selector == "" or not (isinstance(selector, str) or callable(selector)):
        raise TypeError(f"{what} takes a field's name or a function, and was given {selector!r}.")
    refuse_async(selector)


class Timer(NamedTuple):
    """A timer that has come due."""

    time: datetime
    domain: TimeDomain


@dataclass(frozen=True)
class AdaptiveDisorder:
    """A bound on disorder that follows the data, so that the share `quantile` of recent records is on time."""

    quantile: float = 0.99
    floor: Duration = "0s"
    cap: Duration = "1m"


class WatermarkGenerator:
    """Makes watermarks of your own. Each split has a deep copy, whose attributes are checkpointed."""

    def on_record(self, record: Any, time: datetime) -> Time | None:
        """Gives the watermark that follows this record, if there is one."""
        return None

    def on_period(self, now: datetime) -> Time | None:
        """The same once for each period of `every`."""
        return None


class GeneratorAdapter:
    def __init__(self, generator: WatermarkGenerator) -> None:
        self._generator = copy.deepcopy(generator)

    def on_record(self, record: Any, time: datetime) -> int | None:
        return None if (mark := self._generator.on_record(record, time)) is None else epoch_millis(mark)

    def on_period(self, now: datetime) -> int | None:
        return None if (mark := self._generator.on_period(now)) is None else epoch_millis(mark)

    def save(self) -> dict[str, Any]:
        return vars(self._generator)

    def load(self, saved: dict[str, Any]) -> None:
        vars(self._generator).update(saved)


@dataclass(frozen=True)
class EventTime:
    """What `event_time` and `ingestion_time` return. Its fields are Weir's own."""

    origin: int
    time_of: Selector | None = None
    watermarks: bool = True
    disorder: int | None = None
    adaptive: tuple[float, int, int] | None = None
    every: int | None = None
    every_records: int | None = None
    idle_after: int | None = None
    advance_after: int | None = None
    max_future: int | None = None
    max_drift: int | None = None
    make_generator: Callable[[], GeneratorAdapter] | None = None
    spelling: Spelling = TextFormat()._spelling()

    @property
    def calls_python(self) -> bool:
        return callable(self.time_of) or self.make_generator is not None


def event_time(
    field: Selector | None = None,
    *,
    disorder: Duration | AdaptiveDisorder | None = None,
    every: Duration | None = None,
    every_records: int | None = None,
    idle_after: Duration | None = None,
    advance_after: Duration | None = None,
    max_future: Duration | None = None,
    max_drift: Duration | None = None,
    watermarks: bool | WatermarkGenerator = True,
) -> EventTime:
    """Takes timestamps from a field or a function, or else from the source. docs/time-and-windows.md has each option.

    A timestamp is a datetime, a text such as "2026-03-02 09:00:01", or milliseconds since 1970.
    """
    if field is not None:
        check_selector(field, "event_time")
    adaptive = None
    if isinstance(disorder, AdaptiveDisorder):
        adaptive, disorder = (disorder.quantile, millis(disorder.floor), millis(disorder.cap)), None
    generator = watermarks if isinstance(watermarks, WatermarkGenerator) else None
    return EventTime(
        origin=FROM_SOURCE if field is None else FROM_FIELD,
        time_of=field,
        watermarks=bool(watermarks),
        disorder=optional_millis(disorder),
        adaptive=adaptive,
        every=optional_millis(every),
        every_records=every_records,
        idle_after=optional_millis(idle_after),
        advance_after=optional_millis(advance_after),
        max_future=optional_millis(max_future),
        max_drift=optional_millis(max_drift),
        make_generator=(lambda: GeneratorAdapter(generator)) if generator else None,
    )


def ingestion_time() -> EventTime:
    """Gives each record the time at which it is read."""
    return EventTime(FROM_CLOCK)


def time_rules(time: Selector | EventTime, disorder: Duration | None, idle_after: Duration | None = None) -> EventTime:
    rules = time if isinstance(time, EventTime) else event_time(time)
    if disorder is not None:
        rules = replace(rules, disorder=millis(disorder))
    return rules if idle_after is None else replace(rules, idle_after=millis(idle_after))
