"""Seeded random queries give the values, names and types that DuckDB gives."""

import contextlib
import json
import re

import duckdb
import pytest

from tests.sql import oracle
from tests.sql.random_queries import Generator
from tests.sql.random_tables import make_table, write_table
from tests.sql.weir_cli import QueryError

SMALL = {"large": 150, "medium": 40, "small": 6, "empty": 0}
BIG = {"large": 80_000, "medium": 30_000, "small": 6, "empty": 0}
SPILLING = ["--memory=16MiB", "--slots=8"]
# An overflow, or a key of GROUP BY that DuckDB does not recognise.
REFUSALS = duckdb.OutOfRangeException, duckdb.ConversionException, duckdb.BinderException
full = pytest.mark.full


def answered_query(connection, seed, sizes):
    """Most queries with no rows are passed over, since they show little."""
    generator = Generator(seed, sizes)
    while True:
        query = generator.statement()
        with contextlib.suppress(*REFUSALS):
            want = oracle.answer(connection, query.text.replace("$", ""))
            if want.num_rows > 0 or generator.chance(0.15):
                return query, want


def check_agreement(weir, seeds, sizes, files, groups, *flags):
    connection = oracle.connect()
    for name, rows in sizes.items():
        table = make_table(f"{seeds[0]} {name}", rows)
        write_table(table, weir.folder / name, files, groups)
        connection.from_arrow(table).create(name)

    cases = [(seed, *answered_query(connection, seed, sizes)) for seed in seeds]
    texts = [re.sub(r"\$(\w+)", r"'\1/*.parquet'", query.text) for _, query, _ in cases]
    found = []
    for (seed, query, want), got in zip(cases, weir.tables(texts, *flags), strict=True):
        if isinstance(got, QueryError) and "one group's list is larger" in str(got):
            assert sizes is BIG  # It must fit in a task's memory.
        elif problem := oracle.difference(connection, got, want, query.ordered_by, query.inexact):
            found.append(f"seed {seed}: {problem}\n{query.text}")
    assert not found, "\n\n".join(found)


@pytest.mark.parametrize(
    ("first", "count", "files", "groups", "slots"),
    [
        (0, 100, 1, 1, 1),
        (100, 100, 3, 4, 2),
        (200, 60, 16, 2, 5),
        *(
            pytest.param(1000 * i, 1000, *shape, marks=full)
            for i, shape in enumerate([(1, 1, 2), (2, 7, 1), (5, 3, 3), (16, 1, 8)], 1)
        ),
    ],
)
def test_small_tables(weir, first, count, files, groups, slots):
    check_agreement(weir, range(first, first + count), SMALL, files, groups, f"--slots={slots}")


@pytest.mark.parametrize(("first", "count"), [(300, 40), pytest.param(5000, 500, marks=full)])
def test_on_workers(weir, workers, first, count):
    check_agreement(weir, range(first, first + count), SMALL, 4, 2, workers)


@pytest.mark.parametrize(
    ("first", "count"),
    [(400, 5), pytest.param(6000, 100, marks=full), pytest.param(6100, 100, marks=full)],
)
def test_with_spilling(weir, first, count):
    seeds = range(first, first + count)
    check_agreement(weir, seeds, BIG, 4, 3, *SPILLING, "--report=report.json")
    stages = json.loads((weir.folder / "report.json").read_text())["stages"]
    assert sum(stage["bytes_spilled"] for stage in stages) > 0
