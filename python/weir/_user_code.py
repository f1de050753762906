"""What Weir asks of your functions and objects."""

import copy
import inspect
from typing import TypeVar

from ._errors import UsageError

# Those that Weir calls.
METHODS = """__call__ open close start splits write flush prepare commit recover abort create add merge result
on_record on_left on_right on_timer on_watermark on_merge on_period"""

Given = TypeVar("Given")


def refuse_async(given: object) -> None:
    """Takes a function, or an object with methods. Nothing would await them, so they would do nothing."""
    for function in given, *(getattr(type(given), name, None) for name in METHODS.split()):
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            name = getattr(function, "__qualname__", function)
            raise TypeError(f"{name} is async, and Weir does not await. Call asyncio.run in a plain function.")


def require_callable(function: object, what: str) -> None:
    if not callable(function):
        raise TypeError(f"{what} takes a function, and was given {function!r}.")
    refuse_async(function)


def own_copy(given: Given) -> Given:
    """For one instance of an operator. If two shared a buffer, they would lose and repeat records."""
    try:
        return copy.deepcopy(given)
    except (TypeError, RuntimeError) as error:
        raise UsageError(
            f"each instance needs a copy of the {type(given).__name__}, which cannot be made: {error}. Acquire "
            "connections and locks in open() or start(), and keep what all share in a global or a class attribute."
        ) from error
