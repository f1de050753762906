"""The state of process functions. It holds copies: to change a value, set it again."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from ._time import Duration, TimeDomain, domain_number, positive_millis

if TYPE_CHECKING:
    from ._process import Context

MISSING = object()


@dataclass(frozen=True)
class Ttl:
    """How long an entry of state lives after it was last written."""

    lifetime: Duration
    domain: TimeDomain = "processing"


def lifetime_and_domain(ttl: Ttl | Duration | None) -> tuple[int, int]:
    if isinstance(ttl, Ttl):
        return positive_millis(ttl.lifetime, "a TTL"), domain_number(ttl.domain)
    return positive_millis(ttl, "a TTL"), domain_number("processing")


class _Handle:
    def __init__(self, instance: _native.Instance, place: int) -> None:
        self._instance, self._place = instance, place

    def _in(self, context: Context) -> _native.Instance:
        if not hasattr(context, "_instance") or context._instance is not self._instance:
            raise TypeError(
                "keyed state takes the context of the current call first, as in state.get(context). "
                "Declare it in open(), as an attribute of the function itself."
            )
        return self._instance


class ValueState(_Handle):
    """One value for each key."""

    def get(self, context: Context, default: Any = None) -> Any:
        """The key's value, or `default` if it has none."""
        return self._in(context).value_get(self._place, default)

    def set(self, context: Context, value: Any) -> None:
        """Replaces the key's value."""
        self._in(context).value_set(self._place, value)

    def clear(self, context: Context) -> None:
        """Removes the key's value."""
        self._in(context).value_clear(self._place)


class ListState(_Handle):
    """A list for each key, which may be larger than memory. With a TTL each item expires by itself."""

    def get(self, context: Context) -> list[Any]:
        """The key's items, oldest first."""
        return self._in(context).list_get(self._place)

    def add(self, context: Context, item: Any) -> None:
        """Appends an item."""
        self._in(context).list_add(self._place, item)

    def clear(self, context: Context) -> None:
        """Removes the key's items."""
        self._in(context).list_clear(self._place)


class MapState(_Handle):
    """An ordered map for each key, which may be larger than memory. With a TTL each entry expires by itself."""

    def get(self, context: Context, name: Any, default: Any = None) -> Any:
        """An entry's value, or `default` if there is no such entry."""
        return self._in(context).map_get(self._place, name, default)

    def set(self, context: Context, name: Any, value: Any) -> None:
        """Adds or replaces an entry."""
        self._in(context).map_set(self._place, name, value)

    def erase(self, context: Context, name: Any) -> None:
        """Does nothing if there is no such entry."""
        self._in(context).map_erase(self._place, name)

    def erase_range(self, context: Context, start: Any, end: Any) -> None:
        """Erases the entries from the name `start` on, up to but without `end`."""
        self._in(context).map_erase_range(self._place, start, end)

    def items(self, context: Context) -> list[tuple[Any, Any]]:
        """The names and values, in order."""
        return self._entries(context, ())

    def items_in_range(self, context: Context, start: Any, end: Any) -> list[tuple[Any, Any]]:
        """The same from the name `start` on, up to but without `end`. It reads only those entries."""
        return self._entries(context, (start, end))

    def first(self, context: Context) -> Any:
        """The lowest name, or None if there is no entry."""
        return self._in(context).map_first(self._place)

    def clear(self, context: Context) -> None:
        """Removes the key's entries."""
        self._in(context).map_clear(self._place)

    def _entries(self, context: Context, bounds: tuple[Any, ...]) -> list[tuple[Any, Any]]:
        in_turn = self._in(context).map_entries(self._place, bounds)
        return list(zip(in_turn[::2], in_turn[1::2], strict=True))


class OperatorState(_Handle):
    """A list that belongs to the instance and not to a key. It stays in memory."""

    def get(self) -> list[Any]:
        """The items, oldest first."""
        return self._instance.operator_list_get(self._place)

    def add(self, item: Any) -> None:
        """Appends an item."""
        self._instance.operator_list_add(self._place, item)

    def clear(self) -> None:
        """Removes all items."""
        self._instance.operator_list_clear(self._place)


class BroadcastState(_Handle, MutableMapping[Any, Any]):
    """A dict that every instance builds alike from a broadcast stream, and of which new instances get a copy."""

    def __getitem__(self, name: Any) -> Any:
        if (value := self._instance.broadcast_get(self._place, name, MISSING)) is MISSING:
            raise KeyError(name)
        return value

    def __setitem__(self, name: Any, value: Any) -> None:
        self._instance.broadcast_set(self._place, name, value)

    def __delitem__(self, name: Any) -> None:
        if not self._instance.broadcast_erase(self._place, name):
            raise KeyError(name)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._instance.broadcast_names(self._place))

    def __len__(self) -> int:
        return self._instance.broadcast_size(self._place)
