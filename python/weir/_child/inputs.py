"""A call's inputs, in the forms of engine/pipeline/python/arguments.cc."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weir import _objects, _tables, io
from weir._child.channel import Channel
from weir._child.code import Code
from weir._hints import TableKind, kind_of

if TYPE_CHECKING:
    import pyarrow as pa

CHUNK_BYTES = 4 << 20


def in_chunks(table: pa.Table) -> Iterator[pa.Table]:
    """At least one."""
    if table.get_total_buffer_size() <= 2 * CHUNK_BYTES or not len(table):
        yield table
        return
    rows = max(len(table) * CHUNK_BYTES // max(table.nbytes, 1), 1)
    for start in range(0, len(table), rows):
        yield table.slice(start, rows)


class Streamed:
    """A table that can be read once."""

    is_from_engine = True

    def __init__(self, chunks: Iterator[pa.Table]) -> None:
        self._chunks = chunks
        self._values: dict[TableKind | None, Any] = {}

    def arrow_chunks(self) -> Iterator[pa.Table]:
        return self._chunks

    def value(self, kind: TableKind | None) -> Any:
        """A function may get an input twice: by its name, and in `upstream`."""
        import pyarrow as pa

        if self._values:
            return _tables.as_kind(next(iter(self._values.values())), kind or "pandas")
        table = pa.concat_tables(self.arrow_chunks())
        return self._values.setdefault(kind, _tables.from_arrow(table, kind or "pandas"))


class Held:
    """A value in memory, which many calls may get. Each gets its own frame to change."""

    def __init__(self, token: str, value: Any, default: TableKind | None) -> None:
        self.token = token
        self.content = value
        self.is_from_engine = default is not None
        self._default = default
        self._is_reused = False
        self._converted: dict[TableKind | None, Any] = {}

    def arrow_chunks(self) -> Iterator[pa.Table] | None:
        return in_chunks(_tables.to_arrow(self.content)) if _tables.is_table(self.content) else None

    def value(self, kind: TableKind | None) -> Any:
        kind = kind or self._default
        if self._default and not self._is_reused:  # Most are used once, and need no copy.
            self._is_reused = True
            return _tables.as_kind(self.content, kind)
        if kind not in self._converted:
            self._converted[kind] = _tables.as_kind(self.content, kind)
        return _unshared(self._converted[kind])


def _unshared(value: Any) -> Any:
    kind = kind_of(type(value))
    if kind == "pandas":
        import pandas as pd

        return value.copy(deep=int(pd.__version__.split(".")[0]) < 3)  # It then copies on write.
    return value.clone() if kind == "polars" else value


class Inputs:
    def __init__(self, channel: Channel, code: Code, request: dict[str, Any]) -> None:
        self.schemas: list[pa.Schema] = []  # Of the tables that have been read.
        self.rows = 0  # Of those tables, in all.
        self._channel = channel
        self._code = code
        self._request = request

    def open(self, name: str) -> Streamed | Held:
        input = self._request["inputs"][name]
        if input["form"] == "stream":
            return Streamed((table for table, _, _ in self.stream(name)))
        if input["form"] == "spool":
            return Streamed(map(self._noted, _spooled(input["path"])))
        key = f"{name} {input.get('product')}"  # Two services may differ only in their models.
        held: Held | None = self._code.held.pop(key, None)
        if held is None or held.token != input["token"]:
            held = None  # Frees the last value before the next is loaded.
            default: TableKind | None = "pandas" if input["form"] == "table" else None
            held = Held(input["token"], self._load(name, input), default)
        if self._request["keeps_inputs"]:
            self._code.held[key] = held
        if kind_of(type(held.content)) == "pyarrow":
            self._noted(held.content)
        elif kind_of(type(held.content)) == "pandas":
            from weir import _pandas

            self.schemas.append(_pandas.arrow_columns(held.content))
            self.rows += len(held.content)
        return held

    def _noted(self, table: pa.Table) -> pa.Table:
        self.rows += len(table)
        if table.schema not in self.schemas:
            self.schemas.append(table.schema)
        return table

    def stream(self, name: str) -> Iterator[tuple[pa.Table, list[int], bool]]:
        """Each chunk, the rows in it at which a key starts, and whether it is the last."""
        import pyarrow as pa

        is_last = False
        while not is_last:
            message = self._channel.ask("read", name)
            is_last = message.verb == "last"
            table = self._noted(pa.ipc.open_stream(message.payload).read_all())
            yield table, list(memoryview(message.detail).cast("I")), is_last

    def _load(self, name: str, input: dict[str, Any]) -> Any:
        if input["form"] == "path":
            return self._unserialize(input["product"], input["is_own"])
        if input["form"] == "table":
            import pyarrow as pa

            return pa.ipc.open_stream(self._fetch(name)).read_all()
        if input["form"] == "object":
            return _objects.decode(input["encoding"], self._fetch(name))
        # The bytes as the driver read them. The product may be out of sight, or replaced since.
        product, content = Path(input["product"]), bytes(self._fetch(name))
        if os.path.isfile(product) and product.read_bytes() == content:
            return self._unserialize(str(product), input["is_own"])
        with tempfile.TemporaryDirectory(prefix="weir-") as folder:
            Path(folder, product.name).write_bytes(content)
            return self._unserialize(os.path.join(folder, product.name), input["is_own"])

    def _fetch(self, name: str) -> Any:
        return self._channel.ask("fetch", f"input {name}").payload

    def _unserialize(self, path: str, is_own: bool) -> Any:
        return io.read(
            path, self._code.unserializer, is_own, self._request["registration_required"]
        )


def _spooled(path: str) -> Iterator[pa.Table]:
    import pyarrow as pa

    with pa.OSFile(path) as file:
        reader = pa.ipc.open_file(file)
        batches: list[pa.RecordBatch] = []
        size = 0
        for number in range(reader.num_record_batches):
            if size >= CHUNK_BYTES:
                yield pa.Table.from_batches(batches).combine_chunks()
                batches, size = [], 0
            batches.append(reader.get_batch(number))
            size += batches[-1].nbytes
        yield pa.Table.from_batches(batches, reader.schema).combine_chunks()
