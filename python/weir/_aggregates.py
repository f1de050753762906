"""What a window's or a key's records add up to: the built-in aggregates, and your own."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from ._errors import UsageError
from ._time import Selector, check_selector
from ._user_code import refuse_async, require_callable

# In the engine's order.
KINDS = "count", "sum", "min", "max", "mean", "top"


class Fold(NamedTuple):
    kind: int
    # Checkpoints hold it, so that the state of one aggregate is never restored into another.
    name: str
    # Which item of the row's value it takes. None means the value itself.
    input: int | None
    size: int


class Folds(NamedTuple):
    each: list[Fold]
    gives_tuple: bool
    sees_through_function: bool


class Callbacks(NamedTuple):
    """Without `add`, the result is the list of records. Without `create`, the first record is the accumulator."""

    name: str
    create: Callable[[], Any] | None = None
    add: Callable[[Any, Any], Any] | None = None
    merge: Callable[[Any, Any], Any] | None = None
    result: Callable[[Any], Any] | None = None


class Aggregation(NamedTuple):
    """An aggregate as the engine takes it, and what it needs of each record."""

    native: Folds | Callbacks
    value: Selector | tuple[Selector, ...] | None = None
    needs_record: bool = True


ALL_RECORDS = Aggregation(Callbacks("all records"))


class Aggregate:
    """An aggregate of your own. Its accumulator is a plain value, and its methods must depend on nothing else."""

    def create(self) -> Any:
        """The accumulator of no records."""
        raise NotImplementedError

    def add(self, accumulator: Any, record: Any) -> Any:
        """Returns the new accumulator, or changes this one and returns None."""
        raise NotImplementedError

    def merge(self, accumulator: Any, other: Any) -> Any:
        """The same with another accumulator. Only sessions need it."""
        raise NotImplementedError

    def result(self, accumulator: Any) -> Any:
        """What a firing gives. By default, the accumulator."""
        return accumulator


@dataclass(frozen=True)
class BuiltInAggregate:
    """What `weir.sum` and the others return. Given fields' names, it never enters Python."""

    # Each is a kind, what it is of, and how many records it keeps.
    _parts: tuple[tuple[str, Selector | None, int], ...]
    _gives_tuple: bool = False

    def _aggregation(self) -> Aggregation:
        inputs = list(dict.fromkeys(field for _, field, _ in self._parts if field is not None))
        folds = []
        for kind, field, size in self._parts:
            name = kind + (f" {size}" if size else "") + (f" of {field}" if isinstance(field, str) else "")
            place = inputs.index(field) if field is not None and len(inputs) > 1 else None
            folds.append(Fold(KINDS.index(kind), name, place, size))
        value = tuple(inputs) if len(inputs) > 1 else next(iter(inputs), None)
        native = Folds(folds, self._gives_tuple, any(map(callable, inputs)))
        return Aggregation(native, value, needs_record=any(fold.size for fold in folds))


def _itself(record: Any) -> Any:
    return record


def _over(kind: str, field: Selector | None, size: int = 0) -> BuiltInAggregate:
    field = _itself if field is None else field
    check_selector(field, f"weir.{kind}")
    return BuiltInAggregate(((kind, field, size),))


def count() -> BuiltInAggregate:
    """The number of records."""
    return BuiltInAggregate((("count", None, 0),))


def sum(field: Selector | None = None) -> BuiltInAggregate:
    """The sum of a field, a function of the record, or the records themselves.

    Floats are summed exactly and rounded once. This and the next three leave out None, and give None for no value.
    """
    return _over("sum", field)


def min(field: Selector | None = None) -> BuiltInAggregate:
    """The smallest value."""
    return _over("min", field)


def max(field: Selector | None = None) -> BuiltInAggregate:
    """The largest value."""
    return _over("max", field)


def mean(field: Selector | None = None) -> BuiltInAggregate:
    """The mean: a float, or a Decimal if the values are."""
    return _over("mean", field)


def top(count: int, by: Selector | None = None) -> BuiltInAggregate:
    """The list of the `count` records with the largest `by`, largest first."""
    if count < 1:
        raise UsageError("top's count must be at least 1.")
    return _over("top", by, count)


def all_of(*aggregates: BuiltInAggregate) -> BuiltInAggregate:
    """Several built-in aggregates at once. The result is a tuple of theirs."""
    if not aggregates or not all(isinstance(each, BuiltInAggregate) and not each._gives_tuple for each in aggregates):
        raise TypeError('all_of takes built-in aggregates, as in weir.all_of(weir.count(), weir.sum("amount")).')
    return BuiltInAggregate(tuple(each._parts[0] for each in aggregates), _gives_tuple=True)


def _also_in_place(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def call(accumulator: Any, other: Any) -> Any:
        if (made := method(accumulator, other)) is not None:
            return made
        if isinstance(accumulator, int | float | Decimal | str | bytes | tuple | frozenset | date | timedelta):
            raise TypeError(f"{getattr(method, '__qualname__', method)} returned None. It must return the new value.")
        return accumulator

    return call


def aggregation_of(aggregate: Aggregate | BuiltInAggregate) -> Aggregation:
    if isinstance(aggregate, BuiltInAggregate):
        return aggregate._aggregation()
    if not isinstance(aggregate, Aggregate):
        raise TypeError(f'an aggregate is such as weir.sum("amount"), or a weir.Aggregate, and not {aggregate!r}.')
    refuse_async(aggregate)
    merge = _also_in_place(aggregate.merge) if type(aggregate).merge is not Aggregate.merge else None
    return Aggregation(
        Callbacks("a custom aggregate", aggregate.create, _also_in_place(aggregate.add), merge, aggregate.result)
    )


def reduction(combine: Callable[[Any, Any], Any]) -> Aggregation:
    require_callable(combine, "reduce")
    return Aggregation(Callbacks("reduce", add=_also_in_place(combine), merge=_also_in_place(combine)))
