import numpy as np
import pandas as pd


def trend(readings: pd.DataFrame) -> pd.DataFrame:
    """Gets all the readings of one sensor."""
    per_minute, start = np.polyfit(readings["minute"], readings["celsius"], 1)
    return pd.DataFrame(
        {"sensor": [readings["sensor"][0]], "start": [start], "per_day": [per_minute * 1440]}
    )
