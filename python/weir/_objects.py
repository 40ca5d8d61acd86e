"""The bytes of a value that is no table and has no product."""

import importlib
import json
import pickle
from types import ModuleType
from typing import Any

from weir._errors import WeirError


def pickler() -> ModuleType:
    """cloudpickle also takes lambdas and a notebook's classes. A worker may not have it."""
    try:
        return importlib.import_module("weir._pickler")
    except ImportError:
        return pickle


def encode(value: object) -> tuple[str, bytes]:
    """Returns "bytes", "json" or "pickle", and the value in that encoding."""
    if type(value) is bytes:
        return "bytes", value
    try:
        if _is_json(value):
            return "json", json.dumps(value, ensure_ascii=False).encode()
    except (RecursionError, ValueError):  # A cycle, half a surrogate pair, or a vast integer.
        pass
    try:
        return "pickle", pickler().dumps(value)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise WeirError(f"a {type(value).__name__} cannot be pickled: {error}") from None


def decode(encoding: str, data: bytes | bytearray | memoryview) -> Any:
    if encoding == "pickle":
        return pickle.loads(data)
    return json.loads(bytes(data)) if encoding == "json" else bytes(data)


def _is_json(value: object) -> bool:
    if type(value) is list:
        return all(map(_is_json, value))
    if type(value) is dict:
        return all(type(key) is str and _is_json(item) for key, item in value.items())
    if isinstance(value, float):  # NumPy's float64 is one, and most metrics are of that type.
        return type(value).__module__ in ("builtins", "numpy")
    return value is None or type(value) in (bool, int, str)
