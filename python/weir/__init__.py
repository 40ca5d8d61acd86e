"""Python steps and pipelines for the Weir dataflow engine."""

import importlib
from typing import TYPE_CHECKING, Any

from weir._decorators import side_effect, transform
from weir._errors import WeirError

if TYPE_CHECKING:
    from weir import io
    from weir._hints import cast, project, strict
    from weir._pipeline import Pipeline, sql
    from weir._results import Result, Service
    from weir._session import configure
    from weir._steps import Step
    from weir.io import serializer, unserializer
    from weir.ports import (
        BadPortTypeException,
        Config,
        InputPort,
        Module,
        OutputPort,
        PortType,
        UnknownPortException,
    )

__version__ = "0.1.0"

__all__ = [
    "BadPortTypeException",
    "Config",
    "InputPort",
    "Module",
    "OutputPort",
    "Pipeline",
    "PortType",
    "Result",
    "Service",
    "Step",
    "UnknownPortException",
    "WeirError",
    "cast",
    "configure",
    "io",
    "project",
    "serializer",
    "side_effect",
    "sql",
    "strict",
    "transform",
    "unserializer",
]

# Imported on first use, so that a step or a ledger client loads only what it needs.
_EXPORTS = {
    "weir._hints": ("cast", "project", "strict"),
    "weir._pipeline": ("Pipeline", "sql"),
    "weir._results": ("Result", "Service"),
    "weir._session": ("configure",),
    "weir._steps": ("Step",),
    "weir.io": ("serializer", "unserializer"),
    "weir.ports": (
        "BadPortTypeException",
        "Config",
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
