"""What the command line asks of every suite."""

from collections.abc import Sequence
from dataclasses import dataclass

ENGINES = ("spark", "duckdb", "polars", "embedded", "workers")


@dataclass(frozen=True)
class Settings:
    only: Sequence[str] = ()
    engine: Sequence[str] = ()
    scale: float = 1.0
    repeats: int | None = None
    reuse_peers: bool = False

    def includes(self, case: str) -> bool:
        return not self.only or case in self.only

    def engines_among(self, *engines: str) -> list[str]:
        return [engine for engine in engines if not self.engine or engine in self.engine]

    @property
    def engines(self) -> list[str]:
        """Those that run jobs of records."""
        return self.engines_among("spark", "embedded", "workers")

    @property
    def spark_repeats(self) -> int:
        return self.repeats or 2

    @property
    def weir_repeats(self) -> int:
        return self.repeats or 5
