"""Finds all the code that a step may run, by reading it. It imports none of it."""

import ast
import hashlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from typing import NamedTuple

from weir._child.modules import LocalModules, Source
from weir._child.packages import Packages
from weir._child.search_path import Addition, additions
from weir._errors import WeirError

# With these, any module may be imported.
_DYNAMIC = {"import_module", "__import__", "run_module", "run_path", "spec_from_file_location"}

Added = tuple[Addition, ...]


class Parsed(NamedTuple):
    source: Source
    tree: ast.Module
    digest: str  # Of the syntax tree, which has no comments or layout.
    imports: Sequence[str] = ()  # Some are not modules, as in `from module import function`.
    is_dynamic: bool = False
    additions: Sequence[Addition] = ()


class Reach(NamedTuple):
    files: dict[str, Parsed]
    binaries: dict[str, str]  # The digest of each local extension module.
    versions: dict[str, str]  # By package.


def digest_of(data: str | bytes) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()[:32]


class Survey:
    """Reads each file once."""

    def __init__(self, modules: LocalModules) -> None:
        importlib.invalidate_caches()
        self._modules = modules
        self._packages = Packages()
        self._locate = cache(self._find)
        self._paths: dict[str, str] = {}  # By module, for all steps with these roots.
        self.parse = cache(lambda name, path: parse(Source.read(name, path)))

    def reach(self, names: Sequence[str], script: Parsed | None) -> Reach:
        """All that importing `names` and running `script` can import, inside functions too."""
        added: Added = ()
        while True:
            reach = self._reach(names, script, added)
            found = {each for parsed in reach.files.values() for each in parsed.additions}
            if found <= set(added):
                break
            added = tuple(sorted(found.union(added)))
        for name, path, _ in (parsed.source for parsed in reach.files.values()):
            if self._paths.setdefault(name, path) != path:
                raise WeirError(
                    f"steps share processes, so {self._paths[name]} and {path} cannot both be the "
                    f"module {name}; rename one"
                )
        return reach

    def _reach(self, names: Sequence[str], script: Parsed | None, added: Added) -> Reach:
        reach = Reach({}, {}, {})
        pending, seen = list(names), {"", "weir", "__main__"}

        def add(parsed: Parsed) -> None:
            reach.files[parsed.source.name] = parsed
            pending.extend(parsed.imports)
            if parsed.is_dynamic:
                pending.extend(name for root in self._modules.roots for name in _modules_in(root))

        if script is not None:
            add(script)
        while pending:
            name = pending.pop()
            if name in seen or name.startswith("weir."):
                continue
            seen.add(name)
            pending.append(name.rpartition(".")[0])
            spec = self._locate(name, added)
            if "." not in name:
                reach.versions.update(
                    self._packages.versions(name, spec, self._is_local(name, added))
                )
            if spec is None or not self._is_local(name, added):
                continue
            if isinstance(spec.loader, SourceFileLoader):
                add(self.parse(name, spec.loader.path))
            elif spec.has_location and spec.origin:
                with open(spec.origin, "rb") as file:
                    reach.binaries[name] = digest_of(file.read())
            else:
                folder = next(iter(spec.submodule_search_locations or ()), "")
                add(Parsed(Source(name, folder, None), ast.Module([], []), ""))
        return reach

    def _is_local(self, name: str, added: Added) -> bool:
        top = self._locate(name.partition(".")[0], added)
        return top is not None and self._modules.is_local(top)

    def _find(self, name: str, added: Added) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if not parent:
            added = () if name in sys.stdlib_module_names else added
            first = PathFinder.find_spec(name, [each.folder for each in added if each.is_first])
            last = PathFinder.find_spec(name, [each.folder for each in added])
            try:
                found = [spec for spec in (first, importlib.util.find_spec(name), last) if spec]
                # As in an import, a bare folder counts only if there is nothing else.
                return min(found, key=lambda spec: spec.origin is None, default=None)
            except ValueError:  # It is loaded, and has no spec.
                return None
        package = self._locate(parent, added) if self._is_local(parent, added) else None
        for folder in (package and package.submodule_search_locations) or ():
            finder = pkgutil.get_importer(folder)
            if finder is not None and (spec := finder.find_spec(name)):
                return spec
        return None


def parse(source: Source) -> Parsed:
    name, path, _ = source
    try:
        tree = ast.parse(source.text or "", path)
    except (SyntaxError, ValueError):  # An import reports it, if the step ever makes one.
        return Parsed(source, ast.Module([], []), digest_of(source.text or ""))
    package = name if path.endswith("/__init__.py") else name.rpartition(".")[0]
    imports: list[str] = []
    is_dynamic = False
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parts = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
            base = ".".join(filter(None, [*parts, node.module]))
            imports += [f"{base}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "__all__":
            imports += [
                f"{package}.{text}" for text in _texts(ast.walk(node.value)) if name == package
            ]
        elif isinstance(node, ast.Call):
            if getattr(node.func, "attr", getattr(node.func, "id", "")) not in _DYNAMIC:
                continue
            texts = [t for t in _texts(node.args[:1]) if not t.startswith(".") and ".py" not in t]
            imports += texts
            is_dynamic |= not texts
    return Parsed(
        source, tree, digest_of(ast.dump(tree)), imports, is_dynamic, [*additions(tree, path)]
    )


def _texts(nodes: Iterable[ast.AST]) -> list[str]:
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def _modules_in(folder: str, prefix: str = "") -> Iterator[str]:
    """It enters only folders that hold Python files, and so stays out of data."""
    names = sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else []
    stems = [name[:-3] for name in names if name.endswith(".py") and name[:-3].isidentifier()]
    yield from (prefix + stem for stem in stems if stem != "__init__")
    for name in names if stems or not prefix else ():
        path = os.path.join(folder, name)
        if name.isidentifier() and os.path.isdir(path) and not os.path.islink(path):
            yield from _modules_in(path, f"{prefix}{name}.")


def mentions(tree: ast.AST) -> list[str]:
    """The names in `upstream["name"]` and `module.input("name")`, in the order of the text."""
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Subscript) and getattr(node.value, "id", "") == "upstream":
            found.append((node.lineno, node.col_offset, _texts([node.slice])))
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "input":
            found.append((node.lineno, node.col_offset, _texts(node.args)))
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "upstream.get":
            found.append((node.lineno, node.col_offset, _texts(node.args[:1])))
    return [name for _, _, names in sorted(found) for name in names]
