"""Runs a script, with its ports in the global `module`."""

import copy
import sys
from collections.abc import Mapping
from types import CodeType, ModuleType
from typing import Any

from weir._pairing import Pairing
from weir.ports import Config, Module, Sink, Source


def run(
    script: CodeType,
    inputs: Mapping[str, Source],
    outputs: Mapping[str, Sink],
    request: dict[str, Any],
    checks_pairing: bool = False,
) -> None:
    config = Config(copy.deepcopy(request["params"]), request["run_id"], request["user"])
    main = ModuleType("__main__")
    module = Module(inputs, outputs, config, Pairing() if checks_pairing else None)
    vars(main).update(__file__=script.co_filename, module=module)
    outer, arguments = sys.modules["__main__"], sys.argv
    sys.modules["__main__"], sys.argv = main, [script.co_filename]
    try:
        exec(script, vars(main))
    except SystemExit as exit:
        if exit.code not in (None, 0):
            raise
    finally:
        sys.modules["__main__"], sys.argv = outer, arguments
    vars(main).clear()  # As at a script's end, this closes its files and frees its tables.
