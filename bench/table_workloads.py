"""The table workloads: their queries, their inputs, and what counts as the same answer."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench.inputs import tables
from bench.workspace import made_once

SALES = 20_000_000


@dataclass(frozen=True)
class Query:
    """Its text names inputs as {sales}, {users} and {sales_csv}. Every engine can read it."""

    name: str
    text: str
    sorted_by: str = ""

    def over(self, folder: Path) -> str:
        """With the inputs as quoted globs, for DuckDB and Weir."""
        return self.text.format(
            sales=f"'{folder}/sales/*.parquet'",
            users=f"'{folder}/users/*.parquet'",
            sales_csv=f"'{folder}/sales_csv/*.csv'",
        )

    def answer(self, output: Path) -> str:
        """A digest of the Parquet files in `output`. Rows with equal sort keys may swap."""
        files = sorted(map(str, output.glob("*.parquet")))
        with duckdb.connect() as connection:
            rows = connection.read_parquet(files)
            # Engines differ in the width of a sum, and DuckDB writes one as a double.
            values = ", ".join(
                f'"{name}"' if kind == "VARCHAR" else f'"{name}"::BIGINT'
                for name, kind in zip(rows.columns, map(str, rows.types), strict=True)
            )
            digests = f"count(*), sum(hash({values}))"
            if self.sorted_by:
                rows = rows.project("*, row_number() OVER () AS place")
                digests += f", sum(hash(place, {self.sorted_by}))"
            return " ".join(map(str, rows.aggregate(digests).fetchall()[0]))


def table_input(scale: float) -> Path:
    sales = round(SALES * scale)
    source = Path(tables.__file__)
    return made_once(f"tables-{sales}", [source], lambda folder: tables.write(sales, folder))


QUERIES = {
    query.name: query
    for query in (
        Query(
            "aggregate",
            "SELECT s.user, count(*) AS n, sum(cents) AS total, max(cents) AS most "
            "FROM {sales} s GROUP BY s.user",
        ),
        Query(
            "join",
            "SELECT region, store, sum(cents) AS total "
            "FROM {sales} s JOIN {users} u ON s.user = u.user GROUP BY region, store",
        ),
        Query("sort", "SELECT * FROM {sales} s ORDER BY s.user, item", '"user", item'),
        Query(
            "csv",
            "SELECT store, sum(cents) AS total FROM {sales_csv} WHERE cents >= 500 GROUP BY store",
        ),
    )
}
