"""Cuts chunks of rows that are sorted by key into the rows of each key."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any

from weir import _tables
from weir._hints import TableKind

if TYPE_CHECKING:
    import pyarrow as pa

    # As Inputs.stream() yields them.
    Chunks = Iterable[tuple[pa.Table, list[int], bool]]


def frames(chunks: Chunks, kind: TableKind) -> Iterator[Any]:
    """Each key's rows, whole. One conversion serves all the keys that end in a chunk."""
    import pyarrow as pa

    unfinished: list[pa.Table] = []
    for table, starts, is_last in chunks:
        ends = [*starts, len(table)] if is_last else starts
        if ends:
            before = sum(map(len, unfinished))
            edges = sorted({0, *(before + end for end in ends)})
            if len(edges) > 1:
                yield from _slices(pa.concat_tables([*unfinished, table[: ends[-1]]]), edges, kind)
            unfinished, table = [], table[ends[-1] :]
        unfinished.append(table)


def _slices(table: pa.Table, edges: list[int], kind: TableKind) -> Iterator[Any]:
    if kind == "pyarrow":
        table = table.combine_chunks()
    frame = _tables.from_arrow(table, kind)
    for start, end in pairwise(edges):
        if kind == "pandas":
            yield frame.iloc[start:end].reset_index(drop=True)
        else:
            yield frame.slice(start, end - start)


def streams(chunks: Chunks) -> Iterator[Iterator[pa.Table]]:
    """Each key's rows in chunks, so that a key need not fit in memory."""

    def numbered() -> Iterator[tuple[int, pa.Table]]:
        key = 0
        for table, starts, _ in chunks:
            for place, (start, end) in enumerate(pairwise([0, *starts, len(table)])):
                key += place > 0
                if start < end:
                    yield key, table[start:end]

    for _, parts in groupby(numbered(), lambda part: part[0]):
        yield (table for _, table in parts)
