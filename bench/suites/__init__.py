"""Each suite is a module with `CASES` and `run(settings) -> Report`, listed in __main__.py."""
