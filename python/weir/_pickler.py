"""cloudpickle, with two things that a script's functions often need and it leaves behind."""

import functools
import io
import re
import types
from typing import IO, Any

import cloudpickle

from weir._digest import is_global

_CACHED = type(functools.cache(len))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CACHED) and not _goes_by_name(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        recipe = super().reducer_override(value)
        if isinstance(value, types.FunctionType) and recipe is not NotImplemented:
            _, slots = recipe[2]
            slots["__globals__"].update(queried_globals(value))
        return recipe


def dump(value: object, file: IO[bytes]) -> None:
    _Pickler(file).dump(value)


def dumps(value: object) -> bytes:
    with io.BytesIO() as file:
        dump(value, file)
        return file.getvalue()


def queried_globals(function: types.FunctionType) -> dict[str, Any]:
    """Those that only a text names, as in pandas' `rows.query("n > @LIMIT")`."""
    names = sorted(_queried(function.__code__) & function.__globals__.keys())
    return {name: function.__globals__[name] for name in names}


def _queried(code: types.CodeType) -> set[str]:
    names: set[str] = set()
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            names |= _queried(constant)
        elif isinstance(constant, str) and {"query", "eval"}.intersection(code.co_names):
            names.update(re.findall(r"@(\w+)", constant))
    return names


def _goes_by_name(value: Any) -> bool:
    by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    return value.__module__ not in by_value and is_global(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
