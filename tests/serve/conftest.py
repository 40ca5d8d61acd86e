from contextlib import closing

import pytest

from tests.serve.server import Site


@pytest.fixture
def site(tmp_path):
    with closing(Site(tmp_path / "site")) as made:
        yield made


@pytest.fixture
def shop(site):
    """Prices orders by a table of rates, which is a product."""
    site.write("orders.csv", "id,zip,day,cents\n1,01234,2024-01-31,250.5\n2,99999,2024-02-01,100\n")
    site.write("taxes.csv", "zip,percent\n01234,10\n99999,50\n")
    site.write(
        "pipeline.yaml",
        """
        steps:
          orders: {read: orders.csv}
          taxes: {read: taxes.csv}
          rates:
            sql: SELECT zip, 1 + percent / 100 AS rate FROM taxes
            product: out/rates.parquet
          priced:
            sql: SELECT id, day + 1 AS due, cents * rate AS total
              FROM orders LEFT JOIN rates USING (zip) ORDER BY id
            product: out/priced.parquet
        serve: {inputs: [orders], outputs: [priced]}
        """,
    )
    return site
