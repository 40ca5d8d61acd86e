"""pandas pairs rows by their numbers, and a table's start from 0 again in each step."""

import sys
from typing import Any

from weir._errors import WeirError


def has_row_numbers(value: object) -> bool:
    """Whether it is a frame or a Series with the numbers that a filter or a sort leaves."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(value, pandas.DataFrame | pandas.Series):
        return False
    from weir import _pandas

    return _pandas.has_row_numbers(value)


class Pairing:
    """Refuses inputs that pair up differently by position and by number, if both are plausible."""

    def __init__(self) -> None:
        self._numbered: dict[int, str] = {}  # Both are by length.
        self._renumbered: dict[int, str] = {}

    def add(self, name: str, value: Any, was_table: bool) -> None:
        """`was_table` says that it came from the engine, which has no row numbers."""
        if was_table and hasattr(value, "iloc"):
            self._renumbered[len(value)] = name
        elif has_row_numbers(value):
            self._numbered[len(value)] = name
        for length in self._numbered.keys() & self._renumbered.keys():
            numbered, table = self._numbered[length], self._renumbered[length]
            raise WeirError(
                f"{numbered} has as many rows as the table {table}, but other row numbers, so "
                f"pandas could pair the wrong rows; where {numbered} is made, end with "
                "reset_index(drop=True) to pair them by position, or rename_axis('row') to keep "
                "its numbers"
            )
