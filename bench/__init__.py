"""Measures Weir beside its peers. Run it as `./dev bench`."""
