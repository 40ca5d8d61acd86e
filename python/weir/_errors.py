class WeirError(Exception):
    """A fault in a pipeline, its data or its set-up. The message says all that is known."""

    __module__ = "weir"
