"""The pandas functions that Weir and PySpark both run, over the sales of bench/inputs/tables.py."""

import pandas as pd


def add_tax(sales: pd.DataFrame) -> pd.DataFrame:
    taxed = sales[sales["cents"] >= 500]
    return taxed.assign(tax=taxed["cents"] * 19 // 100)


def subtract_mean(sales: pd.DataFrame) -> pd.DataFrame:
    return sales.assign(excess=sales["cents"] - sales["cents"].sum() // len(sales))
