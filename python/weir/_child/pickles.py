"""Makes a pickle's bytes depend on the code of its classes.

A pickle only names a class. If one of its methods changed, a rerun would write the same bytes, and
the steps that call the method would be skipped.
"""

import mmap
from collections.abc import Mapping
from pathlib import Path

from weir._child.modules import Source


def trailer(path: Path, sources: Mapping[str, Source]) -> bytes:
    """Bytes to follow the file, which no unpickler reads. Empty unless it names a local module."""
    with path.open("rb") as file:
        if file.read(2) not in (b"\x80\x04", b"\x80\x05"):
            return b""
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data[-1:] != b".":
                return b""
            pending = [name for name in sources if data.find(_as_pickled(name), 0) >= 0]
    from weir._child import survey

    digests: dict[str, str] = {}
    while pending:
        name = pending.pop()
        if name in sources and name not in digests:
            parsed = survey.parse(sources[name])
            digests[name] = parsed.digest
            pending += parsed.imports
        if "." in name:
            pending.append(name.rpartition(".")[0])
    return (
        f"\ncode {survey.digest_of(repr(sorted(digests.items())))}\n".encode() if digests else b""
    )


def _as_pickled(text: str) -> bytes:
    data = text.encode(errors="surrogateescape")[:255]
    return b"\x8c" + bytes([len(data)]) + data
