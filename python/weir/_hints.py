"""What a step's annotations say: the library of each table, and its contract."""

import collections.abc
import dataclasses
import datetime
import decimal
import functools
import inspect
import re
import sys
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal

from weir._errors import WeirError

TableKind = Literal["pandas", "pyarrow", "polars", "polars-lazy"]
Mode = Literal["strict", "project", "cast"]

# By package and name, so that nothing is imported to ask.
_KINDS: dict[tuple[str, str], TableKind] = {
    ("pandas", "DataFrame"): "pandas",
    ("pyarrow", "Table"): "pyarrow",
    ("pyarrow", "RecordBatch"): "pyarrow",
    ("polars", "DataFrame"): "polars",
    ("polars", "LazyFrame"): "polars-lazy",
}

_SQL_TYPES: dict[object, str] = {
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE",
    str: "VARCHAR",
    bytes: "BLOB",
    datetime.date: "DATE",
    datetime.time: "TIME",
    datetime.datetime: "TIMESTAMP",
    datetime.timedelta: "INTERVAL",
}


@dataclasses.dataclass(frozen=True)
class Contract:
    mode: Mode
    columns: tuple[tuple[str, str], ...]  # Each name, with its type as SQL spells it.


@dataclasses.dataclass(frozen=True)
class Hint:
    kind: TableKind | None = None
    contract: Contract | None = None


def strict(row: type) -> Contract:
    """The table has exactly the fields of the dataclass `row`: `Annotated[Table, strict(Row)]`."""
    return Contract("strict", _columns(row))


def project(row: type) -> Contract:
    """The table has the fields of the dataclass `row`, and loses its other columns."""
    return Contract("project", _columns(row))


def cast(row: type) -> Contract:
    """The table loses its other columns, and is converted to the types of the dataclass `row`."""
    return Contract("cast", _columns(row))


def kind_of(cls: object) -> TableKind | None:
    for base in getattr(cls, "__mro__", ()):
        if kind := _KINDS.get((base.__module__.partition(".")[0], base.__name__)):
            return kind
    return None


def input_hints(function: Callable[..., Any]) -> dict[str, Hint]:
    hints: dict[str, Hint] = {}
    if hasattr(function, "__weir_inputs__"):  # Read before the function was pickled.
        return dict(function.__weir_inputs__)
    for name, parameter in inspect.signature(function).parameters.items():
        annotation = _resolve(parameter.annotation, function)
        if name == "upstream" and typing.get_origin(annotation) in (dict, collections.abc.Mapping):
            annotation = (Any, *typing.get_args(annotation))[-1]
        hints[name] = _hint(annotation)
    return hints


def output_hints(function: Callable[..., Any]) -> dict[str, Hint]:
    """By key if the function returns a TypedDict. Otherwise "output" stands for its only port."""
    if hasattr(function, "__weir_outputs__"):
        return dict(function.__weir_outputs__)
    annotation = _resolve(inspect.signature(function).return_annotation, function)
    if not typing.is_typeddict(annotation):
        return {"output": _hint(annotation)}
    return {key: _hint(value) for key, value in _field_types(annotation).items()}


def _resolve(annotation: object, function: Callable[..., Any]) -> Any:
    """Evaluates an annotation of `function` that is text. One that fails counts as Any, unless it
    may be a table's."""
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    module = sys.modules.get(getattr(function, "__module__", ""))
    names = getattr(function, "__globals__", None) or getattr(module, "__dict__", {})
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, names, include_extras=True)["it"]
    except Exception as error:
        if not re.search(r"\b(DataFrame|LazyFrame|Table|Annotated)\b", str(annotation)):
            return Any
        raise WeirError(
            f"the annotation {annotation} cannot be evaluated: {error}; import or define its names "
            "at the top of the module, outside `if TYPE_CHECKING`"
        ) from None


def _unwrap(annotation: Any) -> tuple[Any, list[object]]:
    """The type inside aliases, Annotated and Optional, and what Annotated added."""
    extras: list[object] = []
    while True:
        origin, args = typing.get_origin(annotation), typing.get_args(annotation)
        choices = [arg for arg in args if arg is not type(None)]
        if origin is Annotated:
            annotation = args[0]
            extras += args[1:]
        elif origin in (typing.Union, types.UnionType) and len(choices) == 1:
            annotation = choices[0]
        elif type(annotation).__name__ == "TypeAliasType":
            annotation = annotation.__value__
        else:
            return annotation, extras


def _hint(annotation: Any) -> Hint:
    cls, extras = _unwrap(annotation)
    kind = kind_of(cls)
    for extra in extras:
        if isinstance(extra, Contract):
            return Hint(kind, extra)
        if kind and isinstance(extra, type) and dataclasses.is_dataclass(extra):
            return Hint(kind, strict(extra))
    return Hint(kind)


def _field_types(cls: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls, include_extras=True)
    except NameError as error:
        raise WeirError(f"the fields of {cls.__name__} cannot be evaluated: {error}") from None


def _columns(row: type) -> tuple[tuple[str, str], ...]:
    if not (isinstance(row, type) and dataclasses.is_dataclass(row)):
        raise WeirError(f"a contract is a dataclass with a field for each column, not {row!r}")
    hints = _field_types(row)
    return tuple(
        (field.name, _sql_type(hints[field.name], f"{row.__name__}.{field.name}"))
        for field in dataclasses.fields(row)
    )


def _sql_type(annotation: Any, field: str) -> str:
    cls, extras = _unwrap(annotation)
    for extra in extras:
        if isinstance(extra, str):
            return extra
    origin, args = typing.get_origin(cls), typing.get_args(cls)
    if origin is list and args:
        return f"{_sql_type(args[0], field)}[]"
    if origin is dict and args:
        return f"MAP({_sql_type(args[0], field)}, {_sql_type(args[1], field)})"
    if isinstance(cls, type) and dataclasses.is_dataclass(cls):
        return "STRUCT({})".format(", ".join(f'"{name}" {sql}' for name, sql in _columns(cls)))
    if cls in _SQL_TYPES:
        return _SQL_TYPES[cls]
    example = "DECIMAL(18,2)" if cls is decimal.Decimal else "INTEGER"
    name = getattr(cls, "__name__", cls)
    raise WeirError(f'{field}: {name} has no one SQL type; name it: Annotated[{name}, "{example}"]')
