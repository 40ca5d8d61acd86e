"""Python steps and pipelines for the Weir dataflow engine."""

import importlib
from typing import TYPE_CHECKING, Any

from weir._decorators import side_effect, transform
from weir._errors import WeirError

if TYPE_CHECKING:
    from weir import io
    from weir._hints import cast, project, strict
    from weir.io import serializer, unserializer
    from weir.ports import (
        BadPortTypeException,
        InputPort,
        Module,
        OutputPort,
        PortType,
        UnknownPortException,
    )

__version__ = "0.1.0"

__all__ = [
    "BadPortTypeException",
    "InputPort",
    "Module",
    "OutputPort",
    "PortType",
    "UnknownPortException",
    "WeirError",
    "cast",
    "io",
    "project",
    "serializer",
    "side_effect",
    "strict",
    "transform",
    "unserializer",
]

# Imported on first use, so that a step or a ledger client loads only what it needs.
_EXPORTS = {
    "weir._hints": ("cast", "project", "strict"),
    "weir.io": ("serializer", "unserializer"),
    "weir.ports": (
        "BadPortTypeException",
        "InputPort",
        "Module",
        "OutputPort",
        "PortType",
        "UnknownPortException",
    ),
}

if not TYPE_CHECKING:  # A type checker would take any misspelt name for an export.

    def __getattr__(name: str) -> Any:
        if name in ("io", "ledger"):
            return importlib.import_module(f"weir.{name}")
        for module, names in _EXPORTS.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(module), name)
                return globals()[name]
        raise AttributeError(f"module 'weir' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
