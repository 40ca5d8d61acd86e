"""Hands a call's results to the engine: as rows, as an object, or as a serializer's files."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from weir import _objects, _tables, io
from weir._child import pickles
from weir._child.channel import Channel
from weir._child.code import Code
from weir._child.inputs import CHUNK_BYTES, Inputs, in_chunks
from weir._errors import WeirError
from weir._pairing import has_row_numbers

if TYPE_CHECKING:
    import pyarrow as pa


class _Pieces(list[Any]):
    """A file that keeps the buffers that are written to it, and copies none."""

    closed = False
    write = list.append


def aligned(values: dict[str, Any], outputs: Mapping[str, Output]) -> dict[str, Any]:
    """pandas pairs rows by their numbers, so results that share those lose them together."""
    lost = [value.index for name, value in values.items() if outputs[name].renumbers(value)]
    return values | {
        name: value.reset_index(drop=True)
        for name, value in values.items()
        if lost and has_row_numbers(value) and any(map(value.index.equals, lost))
    }


class Output:
    def __init__(
        self,
        name: str,
        channel: Channel,
        code: Code,
        request: dict[str, Any],
        inputs: Inputs,
    ) -> None:
        self._name = name
        self._channel = channel
        self._code = code
        self._inputs = inputs
        self._step: str = request["step"]
        self._has_warned = False
        self._registration_required: bool = request["registration_required"]
        port = request["outputs"][name]
        self._is_table: bool = port["is_table"]
        self._product: str | None = port.get("product")
        self._has_format: bool = port.get("has_format", False)
        self._is_staged = self._product is not None and port["is_staged"]

    def takes_as_table(self, value: object) -> bool:
        if _tables.is_table(value):
            return True
        if self._is_table:
            return _tables.is_table_like(value)
        return self._engine_writes(value)

    def to_arrow(self, value: object) -> pa.Table:
        import pyarrow as pa

        self._warn_of_lost_labels(value)
        schemas = self._inputs.schemas
        like = schemas[0] if len(schemas) == 1 else pa.schema([f for s in schemas for f in s])
        return _tables.to_arrow(value, like)

    def _warn_of_lost_labels(self, value: Any) -> None:
        """A number that no input's row has is more likely a year or an id than a row number."""
        if self._has_warned or getattr(value, "ndim", 0) != 2 or not has_row_numbers(value):
            return
        if (least := value.index.min()) >= max(self._inputs.rows, len(value)):
            self._has_warned = True
            print(
                f"weir: step {self._step}: the frame's index ({least}, ...) has no name, so it is "
                "dropped like row numbers; keep it with rename_axis('name'), or drop it with "
                "reset_index(drop=True)",
                file=sys.stderr,
            )

    def renumbers(self, value: object) -> bool:
        """Whether it has row numbers, which the next step will not get."""
        if not has_row_numbers(value):
            return False
        return self._engine_writes(value) if self._is_staged else self.takes_as_table(value)

    def put(self, value: object) -> None:
        """The port's whole value. A generator yields the parts of a table."""
        if isinstance(value, GeneratorType):
            for part in value:
                self.append(part)
        elif self._is_staged and not self._engine_writes(value):
            self._serialize(value)
        elif self.takes_as_table(value):
            self.append(value)
        elif self._is_table:
            raise WeirError(
                f"a {type(value).__name__} is no table, which a partitioned step, a schema and "
                "checks all need"
            )
        else:
            encoding, data = _objects.encode(value)
            for start in range(0, len(data) or 1, CHUNK_BYTES):
                self._channel.send(
                    "object", self._name, encoding, [memoryview(data)[start : start + CHUNK_BYTES]]
                )

    def _engine_writes(self, value: object) -> bool:
        return self._product is not None and io.engine_writes(
            value, self._product, self._code.serializer, self._has_format
        )

    def append(self, value: object) -> None:
        import pyarrow as pa

        for chunk in in_chunks(self.to_arrow(value)):
            pieces = _Pieces()
            with pa.ipc.new_stream(pa.PythonFile(pieces, "w"), chunk.schema) as writer:
                writer.write_table(chunk)
            self._channel.send("rows", self._name, "", pieces)

    def _serialize(self, value: object) -> None:
        """The files travel to the driver, whose disk this process may not see."""
        assert self._product is not None
        with tempfile.TemporaryDirectory(prefix="weir-") as folder:
            root = Path(folder, Path(self._product).name)
            path = f"{root}/" if self._product.endswith("/") else str(root)
            io.write(value, path, self._code.serializer, self._registration_required)
            if others := sorted(set(os.listdir(folder)) - {root.name}):
                raise WeirError(
                    f"the serializer wrote {others[0]} beside {root.name}, where it would be lost; "
                    "make the product a folder, by ending its path with a slash"
                )
            files = [file for file in sorted(root.rglob("*")) if file.is_file()]
            for file in files if root.is_dir() else [root]:
                self._send_file(file, "" if file == root else str(file.relative_to(root)))

    def _send_file(self, path: Path, name: str) -> None:
        with path.open("rb") as file:
            for _ in range(0, path.stat().st_size or 1, CHUNK_BYTES):
                self._channel.send("file", self._name, name, [file.read(CHUNK_BYTES)])
        self._channel.send(
            "file", self._name, name, [pickles.trailer(path, self._code.modules.offered)]
        )
