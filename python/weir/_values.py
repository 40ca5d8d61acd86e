"""Values on their way to the session, and back."""

import contextlib
import datetime
import decimal
import os
import pkgutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from weir import _objects, _tables, io
from weir._errors import WeirError
from weir._hints import TableKind
from weir._session import Borrowed

# Arrow's usual string column holds 2 GiB.
_BATCH_ROWS = 1 << 16


def plain(value: Any, place: str, is_literal: bool = False) -> Any:
    """`value` as JSON has it. Weir fills in no ${reference} of a literal."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value).replace("${", "$${") if is_literal else os.fspath(value)
    if isinstance(value, datetime.date | datetime.time | decimal.Decimal):
        return str(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: plain(item, f"{place}.{key}", is_literal) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item, place, is_literal) for item in value]
    if type(value).__module__ == "numpy":
        return plain(value.tolist(), place, is_literal)
    raise WeirError(
        f"{place} is a {type(value).__name__}; give numbers, texts, lists and dicts with texts as "
        "keys, or have a step return the value"
    )


def encode(values: Iterable[Any]) -> tuple[list[str], list[Any]]:
    """A request's `values`, and its parts."""
    pairs = [_encode(value) for value in values]
    return [encoding for encoding, _ in pairs], [part for _, part in pairs]


def _encode(value: Any) -> tuple[str, Any]:
    if not _tables.is_table(value):
        return _objects.encode(value)
    import pyarrow as pa

    table = _tables.to_arrow(value)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, _BATCH_ROWS)
    return "arrow", sink.getvalue()


class Decoder:
    """Turns what the session sends of a step's output into the value that the step returned."""

    def __init__(self, folder: str, unserializer: str | Callable[..., Any] | None) -> None:
        self._folder = folder
        self._named = unserializer

    def is_table(self, about: dict[str, Any]) -> bool:
        """Whether the engine is to read a stored value."""
        return bool(about["is_table"]) or io.engine_reads(
            about["path"], self._unserializer(), about["has_format"], False
        )

    def decode(self, about: dict[str, Any], part: bytearray, kind: TableKind | None) -> Any:
        if about["encoding"] == "arrow":
            import pyarrow as pa

            return _tables.from_arrow(pa.ipc.open_stream(part).read_all(), kind or "pandas")
        with self._importing():
            if "path" not in about:
                return _objects.decode(about["encoding"], part)
            with _local_file(about, part) as path:
                value = io.read(path, self._unserializer(), about["is_own"], False)
        return _tables.as_kind(value, kind)

    def _unserializer(self) -> Any:
        if not isinstance(self._named, str):
            return self._named
        with self._importing():
            return pkgutil.resolve_name(self._named)

    @contextlib.contextmanager
    def _importing(self) -> Iterator[None]:
        """A model's class may be in a module beside the pipeline."""
        entry = Borrowed(self._folder)
        sys.path.append(entry)
        try:
            yield
        finally:
            sys.path.remove(entry)


@contextlib.contextmanager
def _local_file(about: dict[str, Any], content: bytearray) -> Iterator[str]:
    if about["encoding"] == "stored":
        yield about["path"]
        return
    with tempfile.TemporaryDirectory(prefix="weir-") as folder:
        path = Path(folder, os.path.basename(about["path"]))
        path.write_bytes(content)
        yield str(path)
