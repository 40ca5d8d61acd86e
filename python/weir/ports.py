"""What a module step finds in its global `module`."""

import dataclasses
import enum
from collections.abc import Iterator, Mapping
from typing import Any, Protocol, TypeVar

from weir import _tables
from weir._errors import WeirError
from weir._pairing import Pairing

P = TypeVar("P")


class PortType(enum.Enum):
    """The library whose tables an input port returns."""

    pandas = "pandas"
    pyarrow = "pyarrow"
    polars = "polars"


class BadPortTypeException(WeirError):
    """A port was read as one type and then as another, or as a type that there is not."""


class UnknownPortException(WeirError):
    """The step has no port of that name."""


@dataclasses.dataclass(frozen=True)
class Config:
    parameters: dict[str, Any]  # The pipeline's, the step's own, and those of its foreach.
    run_id: str
    user: str


class Source(Protocol):
    def arrow_chunks(self) -> Iterator[Any] | None:
        """At least one Arrow table, or None if the value is no table."""

    def value(self, kind: None) -> Any: ...


class Sink(Protocol):
    def takes_as_table(self, value: object) -> bool: ...
    def append(self, value: object) -> None: ...
    def put(self, value: object) -> None: ...
    def to_arrow(self, value: object) -> Any: ...


class InputPort:
    """One input. Its three ways to read share a cursor, so each row is read once."""

    def __init__(self, name: str, source: Source, pairing: Pairing | None = None) -> None:
        self.name = name
        self._pairing = pairing
        self._source = source
        self._type: PortType | None = None
        self._chunks: Iterator[Any] | None = None
        self._schema: Any = None

    def read(self, port_type: PortType = PortType.pandas) -> Any:
        """All rows that are left. An input that is no table, such as a model, is returned as is."""
        chunks = self._open(port_type)
        value = self._source.value(None) if chunks is None else self._joined(chunks)
        if self._pairing is not None:
            self._pairing.add(self.name, value, chunks is not None)
        return value

    def _joined(self, chunks: Iterator[Any]) -> Any:
        import pyarrow as pa

        rest = list(chunks)
        return self._convert(pa.concat_tables(rest) if rest else self._schema.empty_table())

    def read_chunk(self, port_type: PortType = PortType.pandas) -> Any:
        """The next few megabytes of rows, or None at the end. No rows make one empty chunk."""
        return next(self.chunks(port_type), None)

    def chunks(self, port_type: PortType = PortType.pandas) -> Iterator[Any]:
        """The chunks that are left."""
        chunks = self._open(port_type)
        if chunks is None:
            raise BadPortTypeException(f"input {self.name} is no table, so only read() can take it")
        return map(self._convert, chunks)

    def _open(self, port_type: PortType) -> Iterator[Any] | None:
        try:
            port_type = PortType(port_type)
        except ValueError:
            choices = ", ".join(map(str, PortType))
            raise BadPortTypeException(
                f"port_type is one of {choices}, not {port_type!r}"
            ) from None
        if self._type is None:
            self._type, self._chunks = port_type, self._source.arrow_chunks()
        if port_type is not self._type:
            raise BadPortTypeException(
                f"input {self.name} was read as {self._type}, so it cannot be read as {port_type}"
            )
        return self._chunks

    def _convert(self, table: Any) -> Any:
        assert self._type is not None
        self._schema = table.schema
        return _tables.from_arrow(table, self._type.value)


class OutputPort:
    def __init__(self, name: str, sink: Sink) -> None:
        self.name = name
        self._sink = sink
        self._columns: list[str] | None = None
        self._is_written = False

    def write(self, data: Any) -> None:
        """Appends a table with the columns of the first. Any other value may be written once."""
        is_table = self._sink.takes_as_table(data)
        if self._is_written and not (is_table and self._columns is not None):
            raise WeirError(
                f"output {self.name} has been written, and only a table can be added to"
            )
        if is_table:
            self._append(self._sink.to_arrow(data))
        else:
            self._sink.put(data)
        self._is_written = True

    def _append(self, table: Any) -> None:
        columns = table.column_names
        if self._columns and sorted(columns) != sorted(self._columns):
            raise WeirError(
                f"output {self.name} has the columns ({', '.join(self._columns)}), "
                f"and cannot take ({', '.join(columns)})"
            )
        self._columns = self._columns or columns
        self._sink.append(table)


class Module:
    """A step's ports and settings. For a type checker, a script can say `module: weir.Module`."""

    def __init__(
        self,
        inputs: Mapping[str, Source],
        outputs: Mapping[str, Sink],
        config: Config,
        pairing: Pairing | None = None,
    ) -> None:
        self._inputs = {name: InputPort(name, source, pairing) for name, source in inputs.items()}
        self._outputs = {name: OutputPort(name, sink) for name, sink in outputs.items()}
        self._config = config

    def input(self, name: str | None = None) -> InputPort:
        """A step with one input need not name it."""
        return _find("input", name, self._inputs)

    def inputs(self) -> dict[str, InputPort]:
        return dict(self._inputs)

    def output(self, name: str | None = None) -> OutputPort:
        """A step with one output need not name it."""
        return _find("output", name, self._outputs)

    def outputs(self) -> dict[str, OutputPort]:
        return dict(self._outputs)

    def config(self) -> Config:
        return self._config


def _find(what: str, name: str | None, ports: dict[str, P]) -> P:
    if name is None and len(ports) == 1:
        (name,) = ports
    if name not in ports:
        asked = f"name an {what}" if name is None else f"unknown {what} {name}"
        raise UnknownPortException(f"{asked}; the step has {', '.join(ports) or 'none'}")
    return ports[name]
