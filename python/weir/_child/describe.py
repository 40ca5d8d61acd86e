"""Tells the engine of a step's code.

fact       name: what `weir status` calls it, detail: its digest or version
source     name: a key, payload: an entry for LocalModules.adopt()
mention    name: a step that the code seems to read
interface  name: the digest of the messages of interface.py, which come before it
"""

import ast
import json
import os
import sys
from functools import lru_cache
from typing import Any

import weir
from weir._child import interface, survey
from weir._child.code import Code
from weir._child.host import Host

# They convert every table, whatever the step imports.
_IMPLIED = ["pyarrow", "pandas"]
_FUNCTIONS = ("target", "serializer", "unserializer")


def answer(host: Host, request: dict[str, Any]) -> None:
    host.modules.look_at_files()
    definition = request["definition"]
    code = Code(definition, host.modules)
    files = _survey_of(host, request["round"])
    reach, tree = _read(code, files)
    entries: list[Any] = [parsed.source for parsed in reach.files.values()]
    entries += reach.versions.items()
    host.modules.adopt(entries, None)

    cache = interface.Cache(code, host.modules.roots)
    facts = _facts(definition, reach) | _unforeseen_facts(cache.unforeseen({}), files)
    messages = _interface(code, cache, facts, reach)
    facts |= _unforeseen_facts(cache.unforeseen(host.modules.unforeseen), files)
    for message in messages:
        host.channel.send(*message)
    host.channel.send("interface", interface.digest(messages))
    for name, value in facts.items():
        host.channel.send("fact", name, value)
    for entry in entries:
        host.channel.send("source", f"{len(entry)} {entry[0]}", "", [json.dumps(entry).encode()])
    if tree is not None and (code.is_script or ["upstream"] in messages):
        for name in survey.mentions(tree):
            host.channel.send("mention", name)


@lru_cache(maxsize=1)
def _survey_of(host: Host, round: int) -> survey.Survey:
    return survey.Survey(host.modules)


def _read(code: Code, files: survey.Survey) -> tuple[survey.Reach, ast.AST | None]:
    """All that the step may import, and its own syntax tree if it has a file."""
    definition = code.definition
    names = [*_IMPLIED, *definition.get("modules", ())]
    for key in _FUNCTIONS:
        is_named = key != "target" or not (code.is_script or "pickle" in definition)
        if is_named and key in definition:
            names.append(str(definition[key]).rpartition(".")[0])
    if code.is_script:
        if not os.path.isfile(definition["script"]):
            raise weir.WeirError(f"there is no file {definition['script']}")
        script = files.parse(definition["script"], definition["script"])
        script.source.compile()
        return files.reach(names, script), script.tree
    reach = files.reach(names, None)
    module, _, function = definition["target"].rpartition(".")
    body = reach.files[module].tree.body if module in reach.files else []
    return reach, next((node for node in body if getattr(node, "name", "") == function), None)


def _facts(definition: dict[str, Any], reach: survey.Reach) -> dict[str, str]:
    facts = {"the version of Python": sys.version.split()[0]}
    for key, words in zip(_FUNCTIONS, ("function", "serializer", "unserializer"), strict=True):
        if key in definition:
            facts[f"the {words}"] = definition[key]
    pickles = [value for key, value in definition.items() if key.endswith("pickle")]
    if pickles:
        facts["the code"] = definition.get("digest") or interface.digest(pickles)
    for name, parsed in reach.files.items():
        if parsed.source.text is not None:
            shown = definition["target"] if name == definition.get("script") else f"module {name}"
            facts[shown] = parsed.digest
    facts |= {f"module {name}": digest for name, digest in reach.binaries.items()}
    return facts | {f"package {name}": version for name, version in reach.versions.items()}


def _unforeseen_facts(paths: dict[str, str], files: survey.Survey) -> dict[str, str]:
    return {
        f"module {name}": files.parse(name, path).digest if os.path.isfile(path) else "missing"
        for name, path in paths.items()
    }


def _interface(
    code: Code, cache: interface.Cache, facts: dict[str, str], reach: survey.Reach
) -> interface.Interface:
    """Importing a step's packages can take seconds, which an up-to-date run need not spend."""
    key = interface.digest([facts, sys.executable, weir.__version__])
    names_code = len(code.definition.keys() & _FUNCTIONS) > code.is_script
    is_pickled = any(key.endswith("pickle") for key in code.definition)
    is_cached = names_code and not is_pickled and bool(reach.files)
    if is_cached and (known := cache.load(key)) is not None:
        return known
    found = interface.find(code)
    _ = code.serializer, code.unserializer  # A wrong name is reported before any work.
    if is_cached:
        cache.store(key, found)
    return found
