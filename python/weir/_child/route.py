"""Says whether the engine handles a product as a table, by an empty object named "engine"."""

from typing import Any

from weir import _hints, io
from weir._child.code import Code
from weir._child.host import Host


def answer(host: Host, request: dict[str, Any]) -> None:
    code = host.code_of(request)
    product, has_format = request["product"], request["has_format"]
    if "input" in request:
        is_engines = _engine_reads(code, request["input"], product, has_format, request)
    else:
        is_engines = io.engine_writes_tables(product, code.serializer, has_format)
    if is_engines:
        host.channel.send("object", "engine")


def _engine_reads(
    code: Code, name: str, product: str, has_format: bool, request: dict[str, Any]
) -> bool:
    declared = code.unserializer
    if request["engine_wrote"]:
        # A fallback is for what its own serializer wrote, and this is no pickle.
        rules = getattr(declared, "__weir_rules__", None)
        if declared is None or (rules and rules.fallback and not rules.mapped(product)):
            return True
        return io.engine_reads(product, declared, True, True)
    hints = {} if code.is_script else _hints.input_hints(code.function)
    hint = hints.get(name) or hints.get("upstream")
    return io.engine_reads(product, declared, has_format, bool(hint and hint.kind))
