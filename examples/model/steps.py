"""The steps of pipeline.yaml. The data is made up."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import numpy.typing as npt
import pandas as pd

import weir

TERMS = ["area", "rooms", "central_area"]


@dataclass
class Flat:
    id: int
    area: float
    rooms: int
    km: float  # From the centre.


@dataclass
class Model:
    weights: npt.NDArray[np.float64]
    error: float  # Typical, on sales that it was not trained on.


def flats(count: int) -> pd.DataFrame:
    random = np.random.default_rng(1)
    area = random.uniform(25, 160, count).round()
    rooms = (area // 35 + random.integers(1, 3, count)).astype(int)
    km = random.exponential(5, count).round(1)
    return pd.DataFrame({"id": np.arange(count), "area": area, "rooms": rooms, "km": km})


def sales(flats: pd.DataFrame) -> pd.DataFrame:
    noise = np.random.default_rng(2).normal(0, 9000, len(flats))
    price = flats["area"] * (2000 + 3000 / (1 + flats["km"])) + 8000 * flats["rooms"] + noise
    return pd.DataFrame({"id": flats["id"], "price": price.round()})


@weir.transform
def features(flats: Annotated[pd.DataFrame, weir.cast(Flat)]) -> pd.DataFrame:
    return flats.assign(central_area=flats["area"] / (1 + flats["km"]))


@weir.transform
def train(features: pd.DataFrame, sales: pd.DataFrame) -> dict[str, Any]:
    rows = features.merge(sales, on="id")
    known, held_out = rows[rows["id"] % 5 != 0], rows[rows["id"] % 5 == 0]
    weights = np.linalg.lstsq(known[TERMS].to_numpy(float), known["price"].to_numpy(float))[0]
    misses = held_out[TERMS].to_numpy(float) @ weights - held_out["price"].to_numpy(float)
    error = float(np.sqrt(np.mean(misses**2)))
    return {"model": Model(weights, error), "metrics": {"rows": len(known), "error": round(error)}}


@weir.transform
def predict(features: pd.DataFrame, model: Model) -> pd.DataFrame:
    price = np.column_stack([features[term] for term in TERMS]) @ model.weights
    return pd.DataFrame({"id": features["id"], "price": price, "error": model.error})


@weir.transform
def quote(predict: pd.DataFrame) -> pd.DataFrame:
    price, margin = predict["price"].to_numpy(), 2 * predict["error"].to_numpy()
    low, high = np.round([price - margin, price + margin], -3)
    return pd.DataFrame({"id": predict["id"], "low": low, "high": high})
