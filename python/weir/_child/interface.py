"""What the engine needs to know of a function, and a cache that spares importing it to ask."""

import contextlib
import hashlib
import json
import os

from weir._child.code import Code
from weir._errors import WeirError

# The verb, name and detail of each message for engine/pipeline/python/code.cc.
Interface = list[list[str]]


def find(code: Code) -> Interface:
    """Imports the code."""
    if code.is_script:
        return []
    import inspect

    from weir import _decorators, _hints

    interface = []
    for name, parameter in inspect.signature(code.function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            interface.append(["keywords"])
        elif name == "upstream":
            interface.append(["upstream"])
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            need = "required" if parameter.default is parameter.empty else "optional"
            interface.append(["parameter", name, need])
    sides = {"input": _hints.input_hints, "output": _hints.output_hints}
    for side, hints in sides.items():
        for name, hint in hints(code.function).items():
            if hint.contract is not None:
                interface.append([side, name, hint.contract.mode])
                interface += [["column", *column] for column in hint.contract.columns]
    mark = _decorators.mark_of(code.function) or _decorators.Mark()
    if mark.side_effect:
        interface.append(["side_effect", mark.side_effect])
    if mark.partitioned:
        interface.append(["partitioned"])
    return interface + [["key", column] for column in mark.partition_by]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


class Cache:
    """One file for each step, in the user's cache folder. It is safe to lose."""

    def __init__(self, code: Code, roots: list[str]) -> None:
        folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.path = os.path.join(folder, "weir", "python", digest([roots, code.definition]))

    def load(self, key: str) -> Interface | None:
        try:
            with open(self.path) as file:
                interface: Interface = json.load(file)[key]
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return interface

    def store(self, key: str, interface: Interface) -> None:
        with contextlib.suppress(OSError):
            _write(self.path, {key: interface})

    def unforeseen(self, more: dict[str, str]) -> dict[str, str]:
        """Adds to the paths of the modules that the step has imported, though its text does not
        show it, and returns them all. Losing them changes its fingerprint, and so reruns it."""
        known: dict[str, str] = {}
        with contextlib.suppress(OSError, ValueError), open(f"{self.path}.imports") as file:
            known = json.load(file)
        if not more.items() <= known.items():
            known |= more
            try:
                _write(f"{self.path}.imports", known)
            except OSError as error:
                raise WeirError(
                    f"it imports {', '.join(more)} in a way that its code does not show, and that "
                    f"cannot be noted for later runs: {error}; name it in an import statement"
                ) from None
        return known

    def forget(self) -> None:
        with contextlib.suppress(OSError):
            os.remove(self.path)


def _write(path: str, value: object) -> None:
    if not os.path.isabs(path):
        raise OSError("there is no home folder")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.getpid()}"
    with open(draft, "w") as file:
        json.dump(value, file)
    os.replace(draft, path)
