import numpy as np
import pandas as pd


def trend(readings: pd.DataFrame) -> dict[str, float]:
    """Gets all the readings of one sensor, and returns one row."""
    per_minute, start = np.polyfit(readings["minute"], readings["celsius"], 1)
    return {"sensor": readings["sensor"][0], "start": start, "per_day": per_minute * 1440}
