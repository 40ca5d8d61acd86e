"""Marks that say how a function runs as a step. They leave the function as it is."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])
When = Literal["always", "changed"]


class Mark(NamedTuple):
    side_effect: When | None = None
    partitioned: bool = False
    partition_by: tuple[str, ...] = ()


def mark_of(function: object) -> Mark | None:
    mark = getattr(function, "__weir_mark__", None)
    return mark if isinstance(mark, Mark) else None


def _apply(mark: Mark, function: F | None) -> F | Callable[[F], F]:
    def decorate(function: F) -> F:
        if not callable(function):
            raise TypeError(f"expected a function, not {function!r}; give options by keyword")
        function.__weir_mark__ = mark  # type: ignore[attr-defined]
        return function

    return decorate if function is None else decorate(function)


@overload
def transform(function: F, /) -> F: ...
@overload
def transform(
    *, partitioned: bool = False, partition_by: str | Sequence[str] = ()
) -> Callable[[F], F]: ...
def transform(
    function: F | None = None,
    /,
    *,
    partitioned: bool = False,
    partition_by: str | Sequence[str] = (),
) -> F | Callable[[F], F]:
    """Marks a step that returns a value.

    With `partitioned` it runs on every partition in parallel, and with `partition_by` on the rows
    of each key.
    """
    keys = (partition_by,) if isinstance(partition_by, str) else tuple(partition_by)
    return _apply(Mark(partitioned=partitioned, partition_by=keys), function)


@overload
def side_effect(function: F, /) -> F: ...
@overload
def side_effect(*, when: When = "always") -> Callable[[F], F]: ...
def side_effect(function: F | None = None, /, *, when: When = "always") -> F | Callable[[F], F]:
    """Marks a step that returns None. It runs on every run, or once per change of its inputs."""
    if when not in ("always", "changed"):
        raise ValueError(f"when must be 'always' or 'changed', not {when!r}")
    return _apply(Mark(side_effect=when), function)
