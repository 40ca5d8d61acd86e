"""The ways to store a value in a file that Weir has built in."""

import dataclasses
import datetime
import decimal
import importlib
import json
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from weir import _objects, _tables
from weir._errors import WeirError

_COMPRESSIONS = (".gz", ".zst")


class Format(NamedTuple):
    write: Callable[[Any, Path], object]
    read: Callable[[Path], Any]


def extension(path: str | Path) -> str:
    """In lower case, before one of compression."""
    name = Path(str(path).lower())
    return (name.with_suffix("") if name.suffix in _COMPRESSIONS else name).suffix


def _open(path: Path, mode: str) -> Any:
    if path.suffix not in _COMPRESSIONS:
        return path.open(mode)
    import pyarrow as pa

    return pa.input_stream(path) if mode == "rb" else pa.output_stream(path)


def _write_bytes(value: Any, path: Path) -> None:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise WeirError(f"{path.name} takes bytes, not a {type(value).__name__}")
    with _open(path, "wb") as file:
        file.write(value)


def _read_bytes(path: Path) -> Any:
    with _open(path, "rb") as file:
        return file.read()


def _write_text(value: Any, path: Path) -> None:
    if not isinstance(value, str | bytes):
        raise WeirError(f"{path.name} takes a str, not a {type(value).__name__}")
    _write_bytes(value.encode() if isinstance(value, str) else value, path)


def _plain(value: Any) -> object:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return str(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        return _with_plain_keys(value.to_dict()) if hasattr(value, "to_dict") else value.tolist()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _with_plain_keys(dataclasses.asdict(value))
    if _tables.is_table(value):
        return _tables.to_arrow(value).to_pylist()
    raise TypeError(f"it holds a {type(value).__name__}")


def _with_plain_keys(value: Any) -> Any:
    """json.dumps() passes only values to its `default`."""
    if isinstance(value, list | tuple):
        return [_with_plain_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key if isinstance(key, str | int | float | None) else _plain(key): _with_plain_keys(item)
        for key, item in value.items()
    }


def _write_json(value: Any, path: Path) -> None:
    try:
        text = json.dumps(_with_plain_keys(value), default=_plain, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise WeirError(
            f"the value of {path.name} is not JSON: {error}; name the product .pkl to pickle it"
        ) from None
    _write_text(text + "\n", path)


def _write_array(value: Any, path: Path) -> None:
    import numpy as np

    if not isinstance(value, np.ndarray) or value.dtype.hasobject or np.ma.isMaskedArray(value):
        raise WeirError(
            f"{path.name} takes a NumPy array with no objects and no mask, which this "
            f"{type(value).__name__} is not; name the product .pkl to pickle it"
        )
    with _open(path, "wb") as file:
        np.lib.format.write_array(file, value, allow_pickle=False)


def _read_array(path: Path) -> Any:
    import numpy as np

    with _open(path, "rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _pickled(library: str | None) -> Format:
    """With no library named, the best at hand writes, and any Python reads."""

    def write(value: Any, path: Path) -> None:
        module = importlib.import_module(library) if library else _objects.pickler()
        with _open(path, "wb") as file:
            try:
                module.dump(value, file)
            except (pickle.PicklingError, TypeError, AttributeError) as error:
                raise WeirError(f"the value of {path.name} cannot be pickled: {error}") from None

    def read(path: Path) -> Any:
        if library == "joblib":
            return importlib.import_module(library).load(path)
        with _open(path, "rb") as file:
            return pickle.load(file)

    return Format(write, read)


def _arrow(name: str, writer: str, reader: str) -> Format:
    """For a serializer that is called directly. In a pipeline the engine handles these formats."""

    def write(value: Any, path: Path) -> None:
        table = _tables.to_arrow(value)
        with _open(path, "wb") as file:
            getattr(importlib.import_module(name), writer)(table, file)

    def read(path: Path) -> Any:
        return _tables.from_arrow(getattr(importlib.import_module(name), reader)(path), "pandas")

    return Format(write, read)


def looks_pickled(path: Path) -> bool:
    with _open(path, "rb") as file:
        return file.read(2) in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


BYTES = Format(_write_bytes, _read_bytes)
TEXT = Format(_write_text, lambda path: _read_bytes(path).decode())
JSON = Format(_write_json, lambda path: json.loads(_read_bytes(path)))
PICKLE = _pickled(None)

FALLBACKS = {name: _pickled(name) for name in ("pickle", "joblib", "cloudpickle")}

DEFAULTS = {
    ".json": JSON,
    ".txt": TEXT,
    ".csv": _arrow("pyarrow.csv", "write_csv", "read_csv"),
    ".parquet": _arrow("pyarrow.parquet", "write_table", "read_table"),
}

# What a name means when nothing is declared.
PICKLES = {".pkl": PICKLE, ".pickle": PICKLE, ".joblib": FALLBACKS["joblib"]}
DOCUMENTS = {
    ".json": JSON,
    ".npy": Format(_write_array, _read_array),
    **dict.fromkeys((".txt", ".text", ".log", ".md", ".html", ".svg", ".xml"), TEXT),
    **dict.fromkeys((".sql", ".yaml", ".yml"), TEXT),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".pdf", ".zip", ".xlsx", ".onnx"), BYTES),
}
ONLY_TABLES = (
    *(".csv", ".tsv", ".tab", ".jsonl", ".ndjson"),
    *(".parquet", ".parq", ".pq", ".arrow", ".feather", ".ipc"),
)
