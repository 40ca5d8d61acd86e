"""Handles of steps, and the keys that describe a step to the engine."""

from __future__ import annotations

import dataclasses
import inspect
import re
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from weir import io
from weir._errors import WeirError

if TYPE_CHECKING:
    from weir._pipeline import Pipeline

Keys = dict[str, Any]  # As in the YAML, but `python` and the serializers may be functions.

# What a step keeps when its logic is swapped.
_PORT_KEYS = ("product", "outputs", "schema", "schema_mode", "checks")
_KEPT_KEYS = (*_PORT_KEYS, "foreach", "side_effect", "when", "serializers")
_PYTHON_KEYS = ("partitioned", "partition_by", "serializer", "unserializer")


@dataclasses.dataclass(frozen=True)
class Step:
    """A step of a pipeline. `a >> b` feeds it to another, and `a["port"]` is one of its outputs."""

    pipeline: Pipeline = dataclasses.field(repr=False)
    name: str

    __iter__ = None  # Or __getitem__ would make it an endless sequence.

    def __getitem__(self, port: str) -> Step:
        return Step(self.pipeline, f"{self.name}.{port}")

    def __rshift__(self, other: Targets) -> Targets:
        for target in listed(other):
            self.pipeline.connect(self, target)
        return other

    def __rrshift__(self, others: Sequence[Step]) -> Step:
        for source in listed(others):
            self.pipeline.connect(source, self)
        return self


StepLike: TypeAlias = Step | str | Callable[..., Any]
Targets = TypeVar("Targets", bound=Step | Sequence[Step])


def listed(steps: StepLike | Sequence[StepLike]) -> list[Any]:
    return list(steps) if isinstance(steps, list | tuple) else [steps]


class Names:
    """Finds a step by its handle, its name or its function."""

    def __init__(self, steps: dict[str, Keys]) -> None:
        self._steps = steps

    def of(self, step: StepLike) -> str:
        if isinstance(step, Step):
            return step.name
        if isinstance(step, str):
            return step
        path = f"{getattr(step, '__module__', '')}.{getattr(step, '__name__', '')}"
        found = [name for name, keys in self._steps.items() if keys.get("python") in (step, path)]
        if len(found) != 1:
            raise WeirError(
                f"{getattr(step, '__name__', repr(step))} is the function of "
                f"{' and '.join(found) or 'no step'}; give a step's name, or what add_step returned"
            )
        return found[0]

    def gives_table(self, step: str) -> bool:
        """Whether it is a query, or reads files that can only be a table."""
        keys = self._steps.get(step, {})
        paths = listed(keys["read"]) if "read" in keys else []
        return "sql" in keys or any(io.holds_only_tables(str(path)) for path in paths)


def inputs_of(keys: Keys) -> dict[str, Any]:
    """By port. An item of a list is named after its step, or after the port that it names."""
    inputs = keys.get("inputs") or {}
    if isinstance(inputs, dict):
        return dict(inputs)
    sources = [inputs] if isinstance(inputs, str) else inputs
    return {source.rpartition(".")[2]: source for source in sources}


def with_sources(name: str, keys: Keys, sources: list[str], taken: Collection[str]) -> Keys:
    """Gives each source that `>>` connected a port. `taken` are the names that bind unasked."""
    inputs = inputs_of(keys)
    function = keys.get("python")
    parameters = _parameters(function) if callable(function) else {}
    # Those that have a parameter of their own name go first.
    for source in sorted(sources, key=lambda source: source.rpartition(".")[2] not in parameters):
        port = source.rpartition(".")[2]
        if source in inputs.values():
            continue
        if callable(function) and (port not in parameters or port in inputs):
            bound = {*inputs, *keys.get("params", ()), *keys.get("foreach", ()), "upstream"}
            free = [each for each, needed in parameters.items() if needed and each not in bound]
            unnamed = [each for each in free if each not in taken]
            if unnamed:
                port = unnamed[0]
            elif not _takes_any(function):
                port = free[0] if len(free) == 1 else ""
        if not port or port in inputs:
            raise WeirError(
                f"{source} >> {name}: no parameter of {name} is free for it; add one, or choose "
                "with connect(a, b, param=...)"
            )
        inputs[port] = source
    return {**keys, "inputs": inputs}


def swapped(keys: Keys, logic: str | Callable[..., Any]) -> Keys:
    """The step with a query or a function as its logic, and the inputs that this names."""
    new = {key: value for key, value in keys.items() if key in _KEPT_KEYS}
    inputs, params = inputs_of(keys), keys.get("params") or {}
    if isinstance(logic, str):
        words = set(re.findall(r"\w+", logic.lower()))
        inputs = {port: source for port, source in inputs.items() if port.lower() in words}
        return {**new, "sql": logic, "inputs": inputs, "params": params}
    if "python" in keys:
        new |= {key: value for key, value in keys.items() if key in _PYTHON_KEYS}
    parameters = _parameters(logic)
    if not _takes_any(logic):
        inputs = {port: source for port, source in inputs.items() if port in parameters}
    if "upstream" in parameters or not _takes_any(logic):
        params = {key: value for key, value in params.items() if key in parameters}
    return {**new, "python": logic, "inputs": inputs, "params": params}


def _parameters(function: Callable[..., Any]) -> dict[str, bool]:
    """Each that has a name, and whether it needs a value."""
    return {
        name: each.default is each.empty
        for name, each in inspect.signature(function).parameters.items()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def _takes_any(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters
    return "upstream" in parameters or any(
        each.kind is each.VAR_KEYWORD for each in parameters.values()
    )
