"""A step's function or script, and its serializers. Each is imported when it is first needed."""

import importlib
import sys
from collections.abc import Callable
from functools import cached_property
from types import CodeType
from typing import Any

from weir._child.modules import LocalModules
from weir._errors import WeirError

Function = Callable[..., Any]


class Code:
    def __init__(self, definition: dict[str, Any], modules: LocalModules) -> None:
        self.definition = definition
        self.is_script = "script" in definition
        self.held: dict[str, Any] = {}  # Inputs that the next call may have again.
        self.caller: Any = None
        self.modules = modules
        self._compiled: tuple[object, CodeType] | None = None

    @cached_property
    def function(self) -> Function:
        function = self._load("target", "pickle")
        assert function is not None
        return function

    @cached_property
    def serializer(self) -> Function | None:
        return self._load("serializer", "serializer_pickle")

    @cached_property
    def unserializer(self) -> Function | None:
        return self._load("unserializer", "unserializer_pickle")

    def script(self) -> CodeType:
        source = self.modules.offered[self.definition["script"]]
        if self._compiled is None or self._compiled[0] != source:
            self._compiled = source, source.compile()
        return self._compiled[1]

    def _load(self, name_key: str, pickle_key: str) -> Function | None:
        if pickle_key in self.definition:
            import base64
            import pickle

            function: Function = pickle.loads(base64.b64decode(self.definition[pickle_key]))
            return function
        return _resolve(self.definition[name_key]) if name_key in self.definition else None


def _resolve(dotted: str) -> Function:
    module_name, _, name = dotted.rpartition(".")
    if not module_name or not all(part.isidentifier() for part in dotted.split(".")):
        raise WeirError(f"expected module.function, such as steps.train, and found {dotted}")
    module = importlib.import_module(module_name)
    function: Function | None = getattr(module, name, None)
    if function is None:
        import difflib

        known = [key for key, value in vars(module).items() if callable(value)]
        near = difflib.get_close_matches(name, known, 1)
        cure = f"; did you mean {near[0]}?" if near else ""
        if module_name in sys.stdlib_module_names:
            cure += f"; Python's own {module_name} hides a file of that name, so rename yours"
        raise WeirError(f"{getattr(module, '__file__', module_name)} has no function {name}{cure}")
    if not callable(function):
        raise WeirError(f"{dotted} is a {type(function).__name__}, and not a function")
    return function
