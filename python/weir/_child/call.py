"""Runs a step on its whole input, or on one partition. engine/python/call.h has the messages."""

from collections.abc import Iterator
from typing import Any

from weir import _hints, _tables
from weir._child import function_step, interface, keys
from weir._child.code import Code
from weir._child.host import Host
from weir._child.inputs import Held, Inputs, Streamed
from weir._child.outputs import Output
from weir._errors import WeirError

_SERVING = "serving"  # The run id of a served call, which has no product to go stale.


def answer(host: Host, request: dict[str, Any]) -> None:
    code = host.code_of(request)
    if not code.is_script and code.caller is None:
        _check_interface(code, host, request["interface"])
        code.caller = function_step.Caller(code.function)
    inputs = Inputs(host.channel, code, request)
    outputs = {n: Output(n, host.channel, code, request, inputs) for n in request["outputs"]}
    run = {"store": _store, "load": _load}.get(request["mode"])
    run = run or (_run_script if code.is_script else _run_function)
    run(code, request, inputs, outputs)
    if host.modules.unforeseen and request["run_id"] != _SERVING:
        _note_imports(code, host, request["on_worker"])


def _note_imports(code: Code, host: Host, on_worker: bool) -> None:
    if not on_worker:
        interface.Cache(code, host.modules.roots).unforeseen(host.modules.unforeseen)
        return
    for name, path in host.modules.unforeseen.items():
        if path.startswith(f"{host.modules.roots[0]}/"):
            raise WeirError(
                f"it imports {path} in a way that its code does not show, so the driver would miss "
                f"a change to it; add `import {name}` to the step"
            )


def _check_interface(code: Code, host: Host, expected: str) -> None:
    if interface.digest(interface.find(code)) != expected:
        cache = interface.Cache(code, host.modules.roots)
        cache.forget()
        raise WeirError(
            "the function's parameters, annotations or decorator have changed, though its code has "
            "not; run it again, and on a cluster first remove the driver's ~/.cache/weir/python"
        )


def _store(code: Code, request: dict[str, Any], inputs: Inputs, outputs: dict[str, Output]) -> None:
    hints = {} if code.is_script else _hints.output_hints(code.function)
    for name, output in outputs.items():
        hint = hints.get(name) or hints.get("output") or _hints.Hint()
        output.put(inputs.open(name).value(hint.kind))


def _load(code: Code, request: dict[str, Any], inputs: Inputs, outputs: dict[str, Output]) -> None:
    for name, output in outputs.items():
        if _tables.is_table(value := inputs.open(name).value(None)):
            output.append(value)


def _checks_pairing(request: dict[str, Any]) -> bool:
    """A part or a request may well have as many rows as a model that is a Series."""
    return not request["split"] and request["run_id"] != _SERVING


def _run_script(
    code: Code, request: dict[str, Any], inputs: Inputs, outputs: dict[str, Output]
) -> None:
    from weir._child import module_step

    sources = {name: inputs.open(name) for name in request["inputs"]}
    if request["mode"] != "keys":
        return module_step.run(code.script(), sources, outputs, request, _checks_pairing(request))
    for chunks in keys.streams(inputs.stream(request["split"])):
        sources[request["split"]] = Streamed(chunks)
        module_step.run(code.script(), sources, outputs, request)


def _run_function(
    code: Code, request: dict[str, Any], inputs: Inputs, outputs: dict[str, Output]
) -> None:
    caller: function_step.Caller = code.caller
    params, split = request["params"], request["split"]
    sources = {name: inputs.open(name) for name in request["inputs"]}
    if not split:
        result = caller.call(sources, params, {}, _checks_pairing(request))
        return function_step.deliver(result, outputs, False)
    kind = caller.kind_of(split) or "pandas"
    source = sources.pop(split)
    by_key = request["mode"] == "keys"
    for part in keys.frames(inputs.stream(split), kind) if by_key else _chunks(source, kind):
        function_step.deliver(caller.call(sources, params, {split: part}), outputs, True)


def _chunks(source: Streamed | Held, kind: _hints.TableKind) -> Iterator[Any]:
    return (_tables.from_arrow(chunk, kind) for chunk in source.arrow_chunks() or ())
