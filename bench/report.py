"""A suite's results, for people and for programs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bench.process import BenchError, progress


@dataclass
class Report:
    paragraphs: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    @contextmanager
    def catching(self, case: str) -> Iterator[None]:
        """Records a failure and goes on, so that one case does not cost the others' results."""
        try:
            yield
        except BenchError as error:
            progress(f"{case} failed")
            self.failures.append(f"{case}: {error}")

    def add_table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        if not rows:
            return
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        rule = ["-" * width for width in widths]
        lines = (" | ".join(map(str.ljust, row, widths)) for row in (header, rule, *rows))
        self.paragraphs.append("\n".join(f"| {line} |" for line in lines))

    def markdown(self) -> str:
        return "\n\n".join(self.paragraphs + [f"**FAILED** {each}" for each in self.failures])


def mebibytes(size: float) -> str:
    return f"{size / 2**20:.0f}"
