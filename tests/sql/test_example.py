import subprocess

from tests.sql.weir_cli import BIN


def test_the_example_ranks_the_stores_that_it_writes(weir, workers):
    command = [BIN / "examples/sql_sales", "20000", weir.folder / "totals.parquet"]
    embedded = subprocess.check_output(command, env=weir.environment, text=True)
    best = weir.rows("FROM 'totals.parquet' ORDER BY cents DESC, store LIMIT 3")
    assert embedded == "".join(f"{store}\t{sales}\t{cents}\n" for store, sales, cents in best)
    assert weir.rows("SELECT sum(sales), count(*) FROM 'totals.parquet'") == [(20000, 1000)]
    assert subprocess.check_output([*command, workers], env=weir.environment, text=True) == embedded
