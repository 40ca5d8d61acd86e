"""Calls a function with its inputs, and passes what it returns to its outputs."""

import inspect
import sys
from collections.abc import Mapping
from typing import Any

from weir import _hints, _tables
from weir._child.code import Function
from weir._child.inputs import Held, Streamed
from weir._child.outputs import Output, aligned
from weir._errors import WeirError
from weir._hints import TableKind
from weir._pairing import Pairing

_ONLY_PORT = "output"


class Caller:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._parameters = inspect.signature(function).parameters
        self._kinds = {name: hint.kind for name, hint in _hints.input_hints(function).items()}
        self._rest = next(
            (name for name, each in self._parameters.items() if each.kind is each.VAR_KEYWORD), None
        )
        self._positional = [p for p in self._parameters.values() if p.kind is p.POSITIONAL_ONLY]

    def kind_of(self, name: str) -> TableKind | None:
        """The library that the annotations ask for."""
        taker = name if name in self._kinds else self._rest or "upstream"
        return self._kinds.get(taker)

    def call(
        self,
        inputs: Mapping[str, Held | Streamed],
        params: Mapping[str, Any],
        given: Mapping[str, Any],
        checks_pairing: bool = False,
    ) -> Any:
        """`given` are inputs that have their kind already."""
        values = {name: input.value(self.kind_of(name)) for name, input in inputs.items()}
        if checks_pairing:
            pairing = Pairing()
            for name, value in values.items():
                pairing.add(name, value, inputs[name].is_from_engine)
        values.update(given)
        arguments = {n: v for n, v in values.items() if self._rest or n in self._parameters}
        arguments.update(params)
        if "upstream" in self._parameters:
            if not values and self._parameters["upstream"].default is inspect.Parameter.empty:
                raise WeirError("it takes `upstream`, but has no input; list them under `inputs`")
            kind = self._kinds["upstream"]
            arguments["upstream"] = {n: _tables.as_kind(v, kind) for n, v in values.items()}
        first = [arguments.pop(each.name, each.default) for each in self._positional]
        return self._function(*first, **arguments)


def deliver(result: Any, outputs: Mapping[str, Output], is_partitioned: bool) -> None:
    if not outputs:
        if inspect.isgenerator(result):
            raise WeirError("a side effect cannot yield; it returns None")
        if result is not None:
            print("weir: a side effect has no output, so its result is dropped", file=sys.stderr)
        return
    if result is None:
        if is_partitioned:
            return
        raise WeirError("the function returned None; return its value, or make it a side effect")
    values = _tables.collect(_by_port(result, list(outputs)))
    for name, value in (aligned(values, outputs) if len(values) > 1 else values).items():
        if not is_partitioned:
            outputs[name].put(value)
        elif value is not None:
            outputs[name].put(_tables.as_rows(value))


def _by_port(result: Any, ports: list[str]) -> dict[str, Any]:
    if inspect.iscoroutine(result):
        import asyncio

        return _by_port(asyncio.run(result), ports)
    if ports == [_ONLY_PORT] or (len(ports) == 1 and not isinstance(result, dict)):
        return {ports[0]: result}
    wanted = f"must return a dict with the keys {', '.join(ports)}"
    if not isinstance(result, dict):
        raise WeirError(f"the function {wanted}, and returned a {type(result).__name__}")
    wrong = {
        "missing": [port for port in ports if port not in result],
        "unexpected": [str(key) for key in result if key not in ports],
    }
    if faults := [f"{fault}: {', '.join(keys)}" for fault, keys in wrong.items() if keys]:
        raise WeirError(f"the function {wanted}; {'; '.join(faults)}")
    return result
