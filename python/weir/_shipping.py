"""How the caller's functions reach the process that runs a step: by name, or else in a pickle."""

import base64
import contextlib
import functools
import os
import sys
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle

from weir import _hints, _pickler
from weir._digest import Digester, is_global
from weir._errors import WeirError

_lock = threading.Lock()  # cloudpickle has one list of the modules that go by value.
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


class _Digester(Digester):
    def _function(self, function: types.FunctionType) -> Iterator[Any]:
        yield from super()._function(function)
        yield from _pickler.queried_globals(function).items()


def settings(step: str, functions: dict[str, Callable[..., Any]]) -> dict[str, Any]:
    """The step's keys for `functions`, which are under "python", "serializer" and the like."""
    keys: dict[str, Any] = {}
    shipped = {}
    for key, function in functions.items():
        if is_global(function) and _is_importable(function.__module__) and _is_top(function):
            keys[key] = f"{function.__module__}.{function.__qualname__}"
        elif key == "python":
            keys[key] = step
            shipped["_pickle"] = _with_hints(function)
        else:
            shipped[f"_{key}_pickle"] = function
    if not shipped:
        return keys
    digester = _Digester(functools.cache(_is_importable))
    try:
        keys["_digest"] = digester.digest(shipped).hex()
        with _by_value(digester.unimportable):
            for key, function in shipped.items():
                keys[key] = base64.b64encode(_pickler.dumps(function)).decode()
    except Exception as error:
        raise WeirError(
            f"step {step}: its function uses a value that cannot be sent to another process "
            f"({error}); make that value inside the function, or move both to a module"
        ) from error
    keys["_modules"] = sorted(
        name for name in digester.modules if name.partition(".")[0] not in sys.stdlib_module_names
    )
    return keys


def _is_top(function: Callable[..., Any]) -> bool:
    return isinstance(function, types.FunctionType) and "." not in function.__qualname__


def _with_hints(function: Callable[..., Any]) -> Callable[..., Any]:
    """A pickle leaves out the names that only annotations use, so those are read here."""
    carrier = functools.partial(function)
    vars(carrier).update(
        __name__=getattr(function, "__name__", type(function).__name__),
        __weir_mark__=getattr(getattr(function, "func", function), "__weir_mark__", None),
        __weir_inputs__=_hints.input_hints(function),
        __weir_outputs__=_hints.output_hints(function),
    )
    return carrier


def _is_importable(name: str) -> bool:
    """Whether another process would get the same module by that name."""
    # Importing a module that runs its pipeline as it loads would run that again.
    is_loading = getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False)
    if name in ("__main__", "__mp_main__") or is_loading:
        return False
    package = name.partition(".")[0]
    for finder in sys.meta_path:
        if spec := finder.find_spec(package, None):
            file = getattr(sys.modules.get(package), "__file__", None)
            return not spec.has_location or file in (None, spec.origin)
    return False


@contextlib.contextmanager
def _by_value(names: set[str]) -> Iterator[None]:
    with _lock, contextlib.ExitStack() as stack:
        for name in names & sys.modules.keys() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        yield
