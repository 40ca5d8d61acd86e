"""A digest of what cloudpickle would ship of a function: its code and the values that it uses.

The pickle's own bytes will not do. They hold a cell's file name, line numbers, the order of sets
and random ids of classes, so every new process would rerun the step.
"""

import dis
import hashlib
import pickle
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cloudpickle

# What a class gains from its place, its comments or its use.
_INCIDENTAL = (
    "__dict__",
    "__doc__",
    "__firstlineno__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
)
_ATOMS = (type(None), bool, float, complex, str)


class Digester:
    """`is_importable` says whether a step's process finds a module by its name."""

    def __init__(self, is_importable: Callable[[str], bool]) -> None:
        self._modules: set[str] = set()
        self._names: set[str] = set()  # Of all globals and attributes in the digested code.
        self.unimportable: set[str] = set()
        self._is_importable = is_importable
        self._depth = 0
        self._seen: dict[int, tuple[object, bytes]] = {}  # Each is kept, so its id stays its own.

    @property
    def modules(self) -> set[str]:
        """The importable ones that the digested values use, and some names that are no module."""
        found, last = set(self._modules), self._modules
        while last:  # In `package.part.name`, the only value is the package.
            last = {f"{module}.{name}" for module in last for name in self._names}
            last &= sys.modules.keys()
            found |= last
        return found

    def digest(self, value: Any) -> bytes:
        if type(value) in _ATOMS:
            return _hash(repr(value).encode())
        if type(value) is int:
            return _hash(hex(value).encode())
        if type(value) in (bytes, bytearray, pickle.PickleBuffer):
            return _hash(b"bytes", pickle.PickleBuffer(value).raw())
        if id(value) not in self._seen:
            self._seen[id(value)] = value, _hash(b"cycle %d" % self._depth)
            self._depth += 1
            self._seen[id(value)] = value, _hash(*map(self.digest, self._parts(value)))
            self._depth -= 1
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterable[Any]:
        if type(value) in (list, tuple):
            return type(value).__name__, *value
        if type(value) in (dict, types.MappingProxyType):
            return "dict", *value.keys(), *value.values()
        if isinstance(value, set | frozenset):
            return type(value), *sorted(map(self.digest, value))
        if isinstance(value, types.CodeType):
            return self._code(value)
        if isinstance(value, types.ModuleType):
            if self._uses(value.__name__):
                return "module", value.__name__
            return "module", {k: v for k, v in vars(value).items() if not k.startswith("__")}
        if isinstance(value, type | types.FunctionType):
            if self._uses(value.__module__) and is_global(value):
                return "global", value.__module__, value.__qualname__
            return self._class(value) if isinstance(value, type) else self._function(value)
        return self._object(value)

    def _uses(self, module: str | None) -> bool:
        if module is None:
            return False
        found = self._is_importable(module)
        (self._modules if found else self.unimportable).add(module)
        return found

    def _function(self, function: types.FunctionType) -> Iterator[Any]:
        yield from ("function", function.__code__, function.__defaults__, function.__kwdefaults__)
        yield vars(function)
        for cell in function.__closure__ or ():
            try:
                yield cell.cell_contents
            except ValueError:
                yield "empty"
        package = None
        for instruction in _instructions(function.__code__):
            name = instruction.argval
            if instruction.opname == "IMPORT_NAME":
                package = name if name and self._uses(name) else None
            elif instruction.opname == "IMPORT_FROM" and package:
                self._modules.add(f"{package}.{name}")
            elif (
                instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__
            ):
                yield from (name, function.__globals__[name])

    def _code(self, code: types.CodeType) -> Iterable[Any]:
        self._names.update(code.co_names)
        arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
        names = code.co_names, code.co_varnames, code.co_freevars
        handlers = getattr(code, "co_exceptiontable", b"")
        return "code", code.co_code, code.co_consts, *arguments, *names, handlers

    def _class(self, cls: type) -> Iterable[Any]:
        if cls.__module__ == "builtins":  # Such as NoneType, which has no name there.
            return "class", cls.__name__
        members = {name: value for name, value in vars(cls).items() if name not in _INCIDENTAL}
        return "class", cls.__name__, cls.__bases__, members

    def _object(self, value: Any) -> Iterable[Any]:
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(5)
        if isinstance(recipe, str):
            module = getattr(value, "__module__", None)
            self._uses(module)
            return "global", module, recipe, getattr(value, "__wrapped__", None)
        return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def is_global(value: Any) -> bool:
    """Whether its module has it under its own name."""
    found: Any = sys.modules.get(getattr(value, "__module__", None) or "")
    for name in getattr(value, "__qualname__", "?").split("."):
        found = getattr(found, name, None)
    return found is value


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _hash(*pieces: bytes | memoryview) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()
