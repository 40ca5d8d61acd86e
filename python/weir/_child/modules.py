"""Imports the pipeline's own modules from the text that was fingerprinted.

So a worker needs no copy of the files, an edit during a run changes nothing, and no bytecode is
written into the project.
"""

import functools
import importlib.util
import linecache
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, NamedTuple

_STANDARD_LIBRARY = os.path.dirname(os.__file__)


class Stale(BaseException):
    """This process has imported other code than a request needs."""


class Source(NamedTuple):
    name: str  # A script's is its path.
    path: str
    text: str | None  # None for a namespace package, whose path is its folder.

    @staticmethod
    def read(name: str, path: str) -> "Source":
        with open(path, "rb") as file:
            return Source(name, path, importlib.util.decode_source(file.read()))

    def compile(self) -> CodeType:
        text = self.text or ""
        # With no time of change, a traceback does not look for the file.
        linecache.cache[self.path] = (len(text), None, text.splitlines(True), self.path)
        return compile(text, self.path, "exec", dont_inherit=True)


class LocalModules:
    def __init__(self, roots: list[str]) -> None:
        self.roots = roots  # The pipeline's folder, and perhaps a script's.
        self.token: str | None = None
        self.offered: dict[str, Source] = {}
        self.imported: dict[str, Source] = {}
        # The paths of those that were imported and not offered, as by a library, by name.
        self.unforeseen: dict[str, str] = {}
        self._versions: dict[str, str] = {}
        sys.path[1:1] = reversed(roots)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def adopt(self, entries: Sequence[Sequence[Any]], token: str | None) -> None:
        """Each entry is a Source, or a package's name and version."""
        offered = {entry[0]: Source(*entry) for entry in entries if len(entry) == 3}
        versions = {entry[0]: entry[1] for entry in entries if len(entry) == 2}
        if any(offered.get(name, old) != old for name, old in self.imported.items()):
            raise Stale
        if any(versions.get(name, old) != old for name, old in self._versions.items()):
            raise Stale
        self.offered, self.token = offered, token
        self._versions |= versions
        if token is not None and not os.path.isdir(self.roots[0]):
            _offer_to_subprocesses(list(offered.values()))

    def look_at_files(self) -> None:
        """From here on, imports are of the files as they are now."""
        self.adopt([], None)
        for source in self.imported.values():
            try:
                if source.text is not None and Source.read(source.name, source.path) != source:
                    raise Stale
            except (OSError, SyntaxError, ValueError):
                raise Stale from None

    def is_local(self, spec: ModuleSpec) -> bool:
        """Whether a top-level module is source code, and no part of Python or of a package."""
        file = spec.origin if spec.has_location else None
        places = spec.submodule_search_locations or ([file] if file else [])
        folders = [os.path.dirname(place) for place in places]
        return any(folder in self.roots or not _holds_packages(folder) for folder in folders)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        source = self.offered.get(name)
        if source is not None and source.text is not None:
            return self._spec_of(source)
        top = name.partition(".")[0]
        if name in sys.stdlib_module_names:
            # Otherwise a step's email.py or copy.py would run whenever a library imports that name.
            return PathFinder.find_spec(
                name, [entry for entry in sys.path if entry not in self.roots]
            )
        if top == "weir" or (top != name and top not in self.imported):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None and source is not None:
            spec = ModuleSpec(name, None, is_package=True)
        elif spec is None or (top == name and not self.is_local(spec)):
            return spec
        if isinstance(spec.loader, SourceFileLoader):
            return self._spec_of(Source.read(name, spec.loader.path))
        if source is not None:
            self.imported[name] = source
        return spec

    def note_import(self, source: Source) -> None:
        self.imported[source.name] = source
        if source.name not in self.offered:
            self.unforeseen[source.name] = source.path

    def _spec_of(self, source: Source) -> ModuleSpec | None:
        loader = _Loader(source, self)
        return importlib.util.spec_from_file_location(source.name, source.path, loader=loader)


class _Loader(SourceFileLoader):
    def __init__(self, source: Source, modules: LocalModules) -> None:
        super().__init__(source.name, source.path)
        self._source = source
        self._modules = modules

    def get_code(self, fullname: str) -> CodeType:
        self._modules.note_import(self._source)
        return self._source.compile()

    def get_source(self, fullname: str) -> str | None:
        return self._source.text


@functools.cache
def _holds_packages(folder: str) -> bool:
    if folder.startswith(_STANDARD_LIBRARY) or folder.endswith(("site-packages", "dist-packages")):
        return True
    return not os.path.isdir(folder) or any(n.endswith(".dist-info") for n in os.listdir(folder))


def _offer_to_subprocesses(sources: list[Source]) -> None:
    """Those of joblib and multiprocessing inherit only the import path."""
    import zipfile

    descriptor = os.memfd_create("weir-sources")
    with open(descriptor, "wb", closefd=False) as file, zipfile.ZipFile(file, "w") as archive:
        for name, path, text in sources:
            is_package = text is None or path.endswith("/__init__.py")
            ending = "/__init__.py" if is_package else ".py"
            if name != path:
                archive.writestr(name.replace(".", "/") + ending, text or "")
    sys.path.insert(1, f"/proc/{os.getpid()}/fd/{descriptor}")
