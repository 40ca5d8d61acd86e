"""Trains the model if it is out of date, and then quotes a flat in memory."""

from pathlib import Path

import pandas as pd

import weir

pipeline = weir.Pipeline.load(Path(__file__).with_name("pipeline.yaml"))
print(pipeline.run().get_output("train.metrics"))

quote = pipeline.serve()
print(quote(pd.DataFrame({"id": [1], "area": [70.0], "rooms": [3], "km": [2.0]})))
