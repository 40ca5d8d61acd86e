"""Makes Parquet inputs with DuckDB, and holds Weir's answers against its own."""

import re

from tests.sql import oracle

# Each operator gets the least memory that it ever does, half a megabyte.
SPILLING = ("--memory=16MiB", "--slots=8")


class Comparison:
    """Queries name a table as $name."""

    def __init__(self, weir):
        self.weir = weir
        self.connection = oracle.connect()

    def add(self, name, rows, columns, files=1):
        """`columns` are expressions of the row's number, i."""
        self.connection.execute(f"CREATE TABLE {name} AS SELECT {columns} FROM range({rows}) r(i)")
        (self.weir.folder / name).mkdir()
        share = -(-rows // files)
        for file in range(files):
            path = self.weir.folder / name / f"{file:03}.parquet"
            part = f"FROM {name} LIMIT {share} OFFSET {file * share}"
            self.connection.execute(f"COPY ({part}) TO '{path}' (ROW_GROUP_SIZE 8192)")

    def text(self, query):
        return re.sub(r"\$(\w+)", r"'\1/*.parquet'", query)

    def check(self, queries, *flags, ordered=False):
        problems = []
        results = self.weir.tables([self.text(query) for query in queries], *flags)
        for query, got in zip(queries, results, strict=True):
            want = oracle.answer(self.connection, query.replace("$", ""))
            inexact = [i for i, name in enumerate(want.column_names) if name.startswith("near")]
            in_order = range(want.num_columns) if ordered else ()
            if problem := oracle.difference(self.connection, got, want, in_order, inexact):
                problems.append(f"{query}\n  gave {problem[:500]}")
        assert not problems, "\n".join(problems)

    def spilled(self, query, *flags):
        report = self.weir.report(f"COPY ({self.text(query)}) TO 'spilled.arrow'", *flags)
        return sum(stage["bytes_spilled"] for stage in report["stages"])
