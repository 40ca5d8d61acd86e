# Trains a model of flats' prices, and then serves it with the same steps.
#
#   weir run
#   weir serve        # Or from Python: python predict.py
params: {count: 2000}
steps:
  flats: {python: steps.flats, product: out/flats.parquet}
  sales: {python: steps.sales, product: out/sales.parquet}
  features: {python: steps.features}
  train:
    python: steps.train
    product: {model: out/model.pkl, metrics: out/metrics.json}
  predict: {python: steps.predict, inputs: {model: train.model}}
  quote: {python: steps.quote, product: out/quotes.csv}
serve: {inputs: [flats], outputs: [quote]}
