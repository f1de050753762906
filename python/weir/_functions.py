"""Python functions that SQL can call."""

import functools
import importlib
import inspect
import typing
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar, overload

from ._errors import UsageError
from ._frames import library_of, to_pandas
from ._hints import sql_type_of, without_none
from ._user_code import require_callable

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

# The libraries whose columns a function may take a batch at a time.
BATCH_LIBRARIES = "pyarrow", "polars", "pandas"


class Signature(NamedTuple):
    name: str
    # Each has SQL's type, or "" for any, and says whether it takes None.
    parameters: list[tuple[str, bool]]
    # As "a, b[, c]". It says how many arguments SQL may give.
    shown_parameters: str
    returns: str
    call: Callable[..., Any]
    takes_batches: bool


class Exported:
    """Offers an Arrow stream's capsule to another library."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule


def batch_library_of(hint: object) -> str | None:
    return library_of(hint) if library_of(hint) in BATCH_LIBRARIES else None


def for_each_batch(function: Callable[..., Any], library: str) -> Callable[[object], object]:
    module = importlib.import_module("polars" if library == "polars" else "pyarrow")

    def with_polars(arguments: object) -> object:
        result = function(*module.DataFrame(Exported(arguments)).get_columns())
        return module.DataFrame({"result": result}).__arrow_c_stream__()

    def with_pyarrow(arguments: object) -> object:
        columns = [plain_layout(column.chunk(0)) for column in module.table(Exported(arguments)).columns]
        if library == "pandas":
            columns = [to_pandas(module.table({"value": column}))["value"] for column in columns]
        result = function(*columns)
        return module.table({"result": result}).__arrow_c_stream__()

    def plain_layout(column: Any) -> Any:
        # Few of pyarrow's functions take views of strings.
        plain = {module.string_view(): module.string(), module.binary_view(): module.binary()}
        return column.cast(plain[column.type]) if column.type in plain else column

    return with_polars if library == "polars" else with_pyarrow


def signature_of(function: Callable[..., Any], name: str | None, returns: object) -> Signature:
    require_callable(function, "weir.function")
    name = name or getattr(function, "__name__", "")
    if not name.isidentifier():
        raise UsageError(f'{function!r} has no name that SQL could call. Give it one: weir.function(f, name="...").')
    hints = typing.get_type_hints(function, include_extras=True) if hasattr(function, "__annotations__") else {}
    declared = inspect.signature(function).parameters.values()
    if any(
        each.kind is each.VAR_POSITIONAL or (each.kind is each.KEYWORD_ONLY and each.default is each.empty)
        for each in declared
    ):
        raise UsageError(f"SQL gives {name} its arguments by position, and a fixed number of them.")
    positional = [each for each in declared if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    library = next(filter(None, (batch_library_of(hints.get(each.name)) for each in positional)), None)
    returns = returns or hints.get("return")
    if returns is None or batch_library_of(returns):
        raise UsageError(
            f"SQL must know what {name} returns. Give it a hint such as -> str, or write @weir.function(returns=str)."
        )

    parameters, shown = [], ""
    for each in positional:
        hint, takes_none = without_none(hints.get(each.name, Any))
        parameters.append(("" if library or hint is Any else sql_type_of(hint), takes_none))
        piece = (", " if shown else "") + each.name
        shown += piece if each.default is each.empty else f"[{piece}]"
    call = for_each_batch(function, library) if library else function
    return Signature(name, parameters, shown, sql_type_of(returns), call, library is not None)


class Function(Generic[Parameters, Returned]):
    """What `weir.function` makes. Python can still call it."""

    def __init__(
        self, function: Callable[Parameters, Returned], name: str | None = None, returns: object = None
    ) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._signature = signature_of(function, name, returns)

    def __call__(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        return self._function(*arguments, **keywords)


@overload
def function(
    function: Callable[Parameters, Returned], /, *, name: str | None = None, returns: object = None
) -> Function[Parameters, Returned]: ...
@overload
def function(
    *, name: str | None = None, returns: object = None
) -> Callable[[Callable[Parameters, Returned]], Function[Parameters, Returned]]: ...
def function(function: Callable[..., Any] | None = None, /, *, name: str | None = None, returns: object = None) -> Any:
    """Lets SQL call a function, which `weir.sql` is then given among its `functions`. Its hints are its SQL types.

    NULL gives NULL without a call, unless the parameter's hint has `| None`. A function whose parameters are hinted as
    pyarrow.Array, polars.Series or pandas.Series is called once for each batch, and `returns` is the type of one value.
    """
    return Function(function, name, returns) if function else lambda later: Function(later, name, returns)
