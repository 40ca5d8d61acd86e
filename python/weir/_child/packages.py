"""The versions of installed packages."""

import re
import sys
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec


class Packages:
    """Reads each package's metadata once."""

    def __init__(self) -> None:
        self._describe = cache(_describe)
        self._providers = cache(_providers)

    def versions(self, module: str, spec: ModuleSpec | None, is_local: bool) -> dict[str, str]:
        """Those of the packages behind a top-level module, and of all that they require."""
        if module in sys.stdlib_module_names:
            return {}
        if spec is None:
            return {module: "missing"}
        pending = [module] if is_local or self._describe(module) else [*self._providers(module)]
        versions: dict[str, str] = {}
        while pending:
            name = re.sub(r"[-_.]+", "-", pending.pop()).lower()
            if name not in versions and (package := self._describe(name)):
                versions[name] = package[0]
                pending += package[1]
        return versions


def _describe(name: str) -> tuple[str, list[str]] | None:
    """A package's version, and what it requires with no extra."""
    try:
        fields = metadata.metadata(name)
    except metadata.PackageNotFoundError:
        return None
    required = [line for line in fields.get_all("Requires-Dist", []) if "extra" not in line]
    return fields["Version"], [re.split(r"[^\w.-]", line, maxsplit=1)[0] for line in required]


def _providers(module: str) -> list[str]:
    """metadata.packages_distributions() parses every file list, which takes ten times as long."""
    starts = (f"\n{module}/", f"\n{module}.", f"\n{module}\n")
    names = []
    for package in metadata.distributions():
        listed = "\n".join(package.read_text(file) or "" for file in ("top_level.txt", "RECORD"))
        if any(start in f"\n{listed}" for start in starts):
            names.append(package.metadata["Name"])
    return names
