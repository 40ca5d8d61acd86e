import dataclasses
import datetime
import decimal
import subprocess
import sys
from collections.abc import Mapping
from typing import Annotated, TypedDict

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from weir._decorators import Mark, mark_of
from weir._hints import Hint, input_hints, output_hints

import weir


@dataclasses.dataclass
class Place:
    order: str


@dataclasses.dataclass
class Sale:
    id: int
    price: Annotated[decimal.Decimal, "DECIMAL(9,2)"]
    day: datetime.date | None
    tags: list[str]
    counts: dict[str, float]
    place: Place


def test_annotations_choose_the_library():
    def step(a: pd.DataFrame, b: "pa.Table", c: pl.DataFrame | None, d: pl.LazyFrame, e: int, f):
        pass

    kinds = [hint.kind for hint in input_hints(step).values()]
    assert kinds == ["pandas", "pyarrow", "polars", "polars-lazy", None, None]


def test_upstream_takes_the_library_of_its_values():
    def step(upstream: Mapping[str, pl.DataFrame]):
        pass

    assert input_hints(step) == {"upstream": Hint("polars")}


def test_a_dataclass_is_a_contract():
    class Parts(TypedDict):
        kept: Annotated[pa.Table, weir.cast(Place)]
        model: object

    def step(a: Annotated[pd.DataFrame, Sale], b: Annotated[pa.Table, weir.project(Sale)]) -> Parts:
        pass

    a, b = (hint.contract for hint in input_hints(step).values())
    assert (a.mode, b.mode) == ("strict", "project")
    assert dict(a.columns) == {
        "id": "BIGINT",
        "price": "DECIMAL(9,2)",
        "day": "DATE",
        "tags": "VARCHAR[]",
        "counts": "MAP(VARCHAR, DOUBLE)",
        "place": 'STRUCT("order" VARCHAR)',
    }
    assert output_hints(step) == {"kept": Hint("pyarrow", weir.cast(Place)), "model": Hint()}


def test_a_field_with_no_sql_type_is_named():
    with pytest.raises(weir.WeirError, match=r"Row\.price: Decimal has no one SQL type"):
        weir.strict(dataclasses.make_dataclass("Row", [("price", decimal.Decimal)]))


def test_only_a_table_annotation_must_be_defined():
    def loose(model: "Forest"):  # noqa: F821
        pass

    def table(rows: "polars.DataFrame"):  # noqa: F821
        pass

    assert input_hints(loose) == {"model": Hint()}
    with pytest.raises(weir.WeirError, match="name 'polars' is not defined"):
        input_hints(table)


def test_marked_functions_stay_callable():
    double = weir.transform(lambda x: 2 * x)
    keyed = weir.transform(partition_by="store")(lambda x: x)
    notify = weir.side_effect(when="changed")(lambda x: None)
    assert (double(2), keyed(2), notify(2)) == (4, 2, None)
    assert mark_of(double) == Mark()
    assert mark_of(keyed).partition_by == ("store",)
    assert mark_of(notify).side_effect == "changed"
    assert mark_of(len) is None


def test_importing_weir_loads_no_table_library(pytestconfig):
    code = (
        "import sys, weir, weir.io\n"
        "print({'numpy', 'pandas', 'polars', 'pyarrow', 'cloudpickle'} & set(sys.modules))"
    )
    folder = pytestconfig.rootpath / "python"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=folder) == b"set()\n"
