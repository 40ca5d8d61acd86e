"""Serializers: how a step's value becomes a product, and a product a step's argument.

The decorators and the ready-made pair are for users. The functions after them are for the process
that runs steps. There `declared` is the serializer or unserializer that the pipeline names, if any,
and `has_format` says whether the engine has a table format for the product.
"""

import functools
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, overload

from weir import _formats, _tables
from weir._errors import WeirError

__all__ = ["serializer", "serializer_pickle", "unserializer", "unserializer_pickle"]

Write = Callable[[Any, Path], object]
Read = Callable[[Path], Any]
Fallback = bool | Literal["pickle", "joblib", "cloudpickle"]
Declared = Callable[..., Any] | None


class Serializer(Protocol):
    def __call__(self, obj: Any, product: str | os.PathLike[str]) -> None: ...


class Unserializer(Protocol):
    def __call__(self, product: str | os.PathLike[str]) -> Any: ...


class _Rules(NamedTuple):
    mapping: dict[str, Callable[..., Any]]
    defaults: tuple[str, ...]
    fallback: str | None

    def mapped(self, path: str | Path) -> Callable[..., Any] | None:
        name = Path(path).name.lower()
        endings = [ending for ending in self.mapping if name.endswith(ending)]
        return self.mapping[max(endings, key=len)] if endings else None

    def takes_default(self, path: str | Path) -> bool:
        return _formats.extension(path) in self.defaults and self.mapped(path) is None

    def choose(self, path: Path, action: str, body: Callable[..., Any]) -> Any:
        if self.takes_default(path):
            return getattr(_formats.DEFAULTS[_formats.extension(path)], action)
        if function := self.mapped(path):
            return function
        return getattr(_formats.FALLBACKS[self.fallback], action) if self.fallback else body


def _rules(
    mapping: Mapping[str, Callable[..., Any]], defaults: Sequence[str] | bool, fallback: Fallback
) -> _Rules:
    for ending, function in mapping.items():
        if not (isinstance(ending, str) and ending.startswith(".") and callable(function)):
            raise ValueError(
                f"expected an extension such as '.csv' and a function, not {ending!r}: {function!r}"
            )
    if isinstance(defaults, bool):
        defaults = list(_formats.DEFAULTS) if defaults else []
    endings = (defaults,) if isinstance(defaults, str) else tuple(defaults)
    for ending in endings:
        if ending not in _formats.DEFAULTS:
            raise ValueError(f"defaults may hold {', '.join(_formats.DEFAULTS)}, not {ending!r}")
    library = "pickle" if fallback is True else fallback or None
    if library is not None and library not in _formats.FALLBACKS:
        raise ValueError(f"fallback is one of {', '.join(_formats.FALLBACKS)}, not {fallback!r}")
    return _Rules({key.lower(): value for key, value in mapping.items()}, endings, library)


def _with_rules(wrapper: Any, body: Callable[..., Any], rules: _Rules) -> Any:
    functools.update_wrapper(wrapper, body)
    wrapper.__weir_rules__ = rules
    return wrapper


@overload
def serializer(extension_mapping: Write, /) -> Serializer: ...
@overload
def serializer(
    extension_mapping: Mapping[str, Write] | None = None,
    *,
    defaults: Sequence[str] | bool = (),
    fallback: Fallback = False,
) -> Callable[[Write], Serializer]: ...
def serializer(
    extension_mapping: Mapping[str, Write] | Write | None = None,
    *,
    defaults: Sequence[str] | bool = (),
    fallback: Fallback = False,
) -> Any:
    """Marks a function of `(obj, product)` that writes `obj` to the path `product`.

    The first of these that fits does the work: the function that `extension_mapping` has for the
    product's extension; Weir's own, if the extension is among `defaults`; the `fallback` library;
    the decorated function's body.
    """
    if callable(extension_mapping):
        return serializer()(extension_mapping)
    rules = _rules(extension_mapping or {}, defaults, fallback)

    def decorate(body: Write) -> Any:
        def serialize(obj: Any, product: str | os.PathLike[str]) -> None:
            rules.choose(Path(product), "write", body)(obj, Path(product))

        return _with_rules(serialize, body, rules)

    return decorate


@overload
def unserializer(extension_mapping: Read, /) -> Unserializer: ...
@overload
def unserializer(
    extension_mapping: Mapping[str, Read] | None = None,
    *,
    defaults: Sequence[str] | bool = (),
    fallback: Fallback = False,
) -> Callable[[Read], Unserializer]: ...
def unserializer(
    extension_mapping: Mapping[str, Read] | Read | None = None,
    *,
    defaults: Sequence[str] | bool = (),
    fallback: Fallback = False,
) -> Any:
    """Marks a function of `(product)` that returns the value at that path. See `serializer`."""
    if callable(extension_mapping):
        return unserializer()(extension_mapping)
    rules = _rules(extension_mapping or {}, defaults, fallback)

    def decorate(body: Read) -> Any:
        def unserialize(product: str | os.PathLike[str]) -> Any:
            return rules.choose(Path(product), "read", body)(Path(product))

        return _with_rules(unserialize, body, rules)

    return decorate


@serializer(fallback="pickle")
def serializer_pickle(obj: Any, product: Path) -> None:
    """Pickles every value, whatever the product's name."""


@unserializer(fallback="pickle")
def unserializer_pickle(product: Path) -> Any:
    """Unpickles every product, whatever its name."""


def engine_writes_tables(path: str, declared: Declared, has_format: bool) -> bool:
    """Whether the engine stores a table here. It does so in parallel, and records the types."""
    if declared is not None:
        rules = getattr(declared, "__weir_rules__", None)
        return rules is not None and bool(rules.takes_default(path))
    return has_format and _formats.extension(path) not in _formats.PICKLES


def engine_writes(value: object, path: str, declared: Declared, has_format: bool) -> bool:
    """Whether the engine stores `value`, as a table. Otherwise write() does."""
    if not engine_writes_tables(path, declared, has_format):
        return False
    return _tables.is_table_like(value) if holds_only_tables(path) else _tables.is_table(value)


def engine_reads(path: str, declared: Declared, has_format: bool, is_table: bool) -> bool:
    """Whether the engine reads the product, as a table. Otherwise read() does.

    `is_table` says that the engine wrote it, or that the parameter's annotation asks for a table.
    """
    if not engine_writes_tables(path, declared, has_format):
        return False
    return is_table or holds_only_tables(path)


def write(value: object, path: str, declared: Declared, registration_required: bool) -> None:
    product = Path(path)
    if declared is not None:
        declared(value, product)
        if not product.exists():
            name = getattr(declared, "__name__", declared)
            raise WeirError(
                f"the serializer {name} wrote nothing to {product.name}; give it a function for "
                "this extension, a default, a fallback or a body"
            )
    elif holds_only_tables(path):
        if path.endswith("/") or not isinstance(value, str | bytes):
            raise WeirError(
                f"{product.name} takes a table, not a {type(value).__name__}; name the product "
                ".json or .pkl, or declare a serializer"
            )
        _formats.TEXT.write(value, product)
    else:
        format = _format_of(product, "a serializer", registration_required)
        format.write(value, product)
        is_implicit = format is _formats.PICKLE and _formats.extension(path) not in _formats.PICKLES
        if is_implicit and _tables.is_table(value):
            print(
                f"weir: {product.name} holds a pickle, since no format has its extension; to "
                "choose, name it .parquet or .pkl",
                file=sys.stderr,
            )


def read(path: str, declared: Declared, is_own: bool, registration_required: bool) -> Any:
    """`is_own` says that the file is as a step of this pipeline left it."""
    product = Path(path)
    if declared is not None:
        return declared(product)
    format = _format_of(product, "an unserializer", registration_required)
    if format not in _formats.PICKLES.values():
        return format.read(product)
    if _formats.extension(path) not in _formats.PICKLES and not _formats.looks_pickled(product):
        return _formats.BYTES.read(product)
    if not is_own:
        raise WeirError(
            f"{product.name} is a pickle that this pipeline did not write, and loading one can run "
            "any code; if you trust it, give the step `unserializer: weir.io.unserializer_pickle`"
        )
    return format.read(product)


def holds_only_tables(path: str) -> bool:
    return path.endswith("/") or _formats.extension(path) in _formats.ONLY_TABLES


def _format_of(product: Path, needed: str, registration_required: bool) -> _formats.Format:
    extension = _formats.extension(product)
    format = _formats.DOCUMENTS.get(extension) or _formats.PICKLES.get(extension)
    if format is None and registration_required:
        raise WeirError(
            f"nothing is registered for {product.name}, and --registration-required turns the "
            f"pickle fallback off; name the product .pkl, or declare {needed}"
        )
    return format or _formats.PICKLE
