"""Builds the description that pipeline.yaml would give. The engine checks it and runs it."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from weir import _session, _steps, _tables
from weir._errors import WeirError
from weir._hints import TableKind
from weir._results import Plan, Result, Service
from weir._steps import Keys, Names, Step, StepLike
from weir._values import plain

PathLike = str | os.PathLike[str]
Function = Callable[..., Any]

_FUNCTION_KEYS = ("python", "serializer", "unserializer")


class Pipeline:
    """Steps, and how they feed each other.

    Relative paths start at `folder`, by default the working folder. `state` is as `--state`, and
    the other arguments are as the keys of those names in pipeline.yaml.
    """

    def __init__(
        self,
        *,
        params: Mapping[str, Any] | None = None,
        folder: PathLike = ".",
        state: PathLike | None = None,
        serializer: str | Function | None = None,
        unserializer: str | Function | None = None,
        serializers: Mapping[str, Any] | None = None,
    ) -> None:
        self.params = dict(params or {})
        self._folder = os.path.realpath(folder)
        self._state = os.fspath(state or os.environ.get("WEIR_STATE", ""))
        if self._state and "://" not in self._state:
            self._state = os.path.abspath(self._state)
        self._top = (
            {} if serializers is None else {"serializers": plain(serializers, "serializers")}
        )
        pair = {"serializer": serializer, "unserializer": unserializer}
        self._for_python = {key: value for key, value in pair.items() if value is not None}
        self._steps: dict[str, Keys] = {}
        self._sources: dict[str, list[str]] = {}  # By step, those that have no port yet.
        self._open: list[str] = []
        self._source: dict[str, str] = {}  # The YAML's `text` and `file`.
        self._loaded: Keys = {}  # Its tree.

    @classmethod
    def load(
        cls,
        path: PathLike = "pipeline.yaml",
        *,
        params: Mapping[str, Any] | None = None,
        state: PathLike | None = None,
    ) -> "Pipeline":
        """A pipeline from its YAML, to run, serve or add to. `params` are as `--param`."""
        pipeline = cls(params=params, folder=Path(path).parent, state=state)
        try:
            pipeline._source = {"text": Path(path).read_text("utf-8"), "file": os.fspath(path)}
        except (OSError, UnicodeError) as error:
            raise WeirError(f"cannot read {path}: {error}") from None
        tree = _session.current().request({"op": "parse", **pipeline._source})[0]["tree"]
        # The engine reports a tree of another shape, with its line, at the first run.
        if isinstance(tree, dict) and isinstance(steps := tree.get("steps"), dict):
            pipeline._loaded = tree
            pipeline._steps = {name: keys for name, keys in steps.items() if isinstance(keys, dict)}
        return pipeline

    def add_step(
        self,
        function: Function | str | None = None,
        /,
        name: str | None = None,
        *,
        replace: bool = False,
        **keys: Any,
    ) -> Step:
        """Adds a function, or with a key such as `command=[...]` a step of any kind.

        `keys` are those of a step in pipeline.yaml: `product`, `inputs`, `params`, `partition_by`
        and so on. A function's step has its name, unless `name` gives another. With `replace`, it
        takes the place of any step of that name, and the connections into that one are dropped.
        """
        if function is not None:
            keys["python"] = function
        name = name or str(getattr(getattr(function, "func", function), "__name__", ""))
        if not name.isidentifier():
            raise WeirError(f"add_step: {name or 'the step'} needs name=..., such as name='clean'")
        if name in self._steps and not replace:
            raise WeirError(
                f"there is a step named {name} already; give this one name=..., or replace=True"
            )
        if "inputs" in keys:
            keys["inputs"] = self._named(keys["inputs"])
        self._steps[name] = {
            key: value
            if key in _FUNCTION_KEYS and callable(value)
            else plain(value, f"step {name}: {key}", is_literal=key == "params")
            for key, value in keys.items()
            if value is not None
        }
        self._sources.pop(name, None)
        self._open = [each for each in self._open if each != name]
        return Step(self, name)

    def add_sql(self, name: str, query: str, **keys: Any) -> Step:
        """Adds a query, whose FROM names steps. A `${parameter}` in it stays a value."""
        return self.add_step(name=name, sql=query, **keys)

    def add_read(self, name: str, path: PathLike | Sequence[PathLike], **options: Any) -> Step:
        """Adds a step that reads a file, a folder, a glob or a list of them."""
        return self.add_step(name=name, read=path, **options)

    def add_input(self, name: str, *, replace: bool = False) -> Step:
        """Adds a step whose value is passed to each run, or to each call of a service."""
        step = self.add_sql(name, "SELECT NULL", replace=replace)  # The session sets its logic.
        self._open.append(name)
        return step

    def __getitem__(self, step: StepLike) -> Step:
        return Step(self, self._existing(step))

    def connect(self, source: StepLike, target: StepLike, param: str | None = None) -> None:
        """Feeds `source` to the parameter or table `param` of `target`.

        With none, as in `source >> target`, it takes that of its own name, or the first free one.
        """
        origin, name = self._name(source), self._existing(target)
        if param is None:
            self._sources.setdefault(name, []).append(origin)
            return
        inputs = _steps.inputs_of(self._steps[name])
        if inputs.setdefault(param, origin) != origin:
            raise WeirError(f"step {name}: {param} already takes {inputs[param]}")
        self._steps[name] = {**self._steps[name], "inputs": inputs}

    def run(
        self,
        *steps: StepLike,
        include_side_effects: bool = True,
        force: bool = False,
        inputs: Mapping[Any, Any] | None = None,
        swap: Mapping[Any, Any] | None = None,
    ) -> Result:
        """Runs what is out of date among `steps` and all that they need, or among all steps.

        `inputs` has values that stand in for steps, and `swap` has functions, queries or tables.
        With either, or without `include_side_effects`, no side effect runs and nothing is written.
        """
        given = {self._name(step): value for step, value in (inputs or {}).items()}
        logic = {}
        for step, other in (swap or {}).items():
            if _tables.is_table(other):
                given[self._name(step)] = other
            elif callable(other) or isinstance(other, str):
                logic[self._existing(step)] = other
            else:
                raise WeirError(
                    f"swap takes a function, a query or a table, not a {type(other).__name__}; "
                    "pass any other value in `inputs`"
                )
        options = {
            "steps": [self._name(step).partition(".")[0] for step in steps],
            "swapped": [*logic, *given] if logic else [],
            "force": bool(force),
            "side_effects": bool(include_side_effects) and not given and not logic,
        }
        return Result(self._plan(logic), options, given)

    def serve(
        self,
        inputs: StepLike | Sequence[StepLike] | None = None,
        outputs: StepLike | Sequence[StepLike] | None = None,
        *,
        load: StepLike | Sequence[StepLike] | None = None,
        allow_stale: bool = False,
        kind: TableKind | None = None,
    ) -> Service:
        """A function from values of `inputs` to those of `outputs`, which touches no disk.

        These and `load` default to the YAML's `serve` block, and `inputs` to those of add_input().
        What else the outputs need, such as a model, is loaded now, and must be up to date unless
        `allow_stale` is set. `kind` is as in Result.get_output().
        """
        if inputs is None and self._open:
            inputs = self._open
        ports = {
            key: self._named(_steps.listed(steps))
            for key, steps in {"inputs": inputs, "outputs": outputs, "load": load}.items()
            if steps is not None
        }
        return Service(self._plan({}), {**ports, "allow_stale": bool(allow_stale)}, kind)

    def _name(self, step: StepLike) -> str:
        if isinstance(step, Step) and step.pipeline is not self:
            raise WeirError(f"step {step.name} belongs to another pipeline")
        return Names(self._steps).of(step)

    def _existing(self, step: StepLike) -> str:
        if (name := self._name(step)) not in self._steps:
            raise WeirError(f"unknown step {name}; there are {', '.join(self._steps) or 'none'}")
        return name

    def _named(self, inputs: Any) -> Any:
        if isinstance(inputs, Mapping):
            return {key: self._named(value) for key, value in inputs.items()}
        if isinstance(inputs, list | tuple):
            return [self._named(value) for value in inputs]
        return self._name(inputs)

    def _plan(self, logic: dict[str, Any]) -> Plan:
        taken = {*self._steps, *self.params, *(self._loaded.get("params") or ())}
        described, unserializers = {}, {}
        for name, keys in self._steps.items():
            if name in self._sources:
                keys = _steps.with_sources(name, keys, self._sources[name], taken)
            if name in logic:
                keys = _steps.swapped(keys, logic[name])
            if keys is self._loaded.get("steps", {}).get(name):
                continue
            if "python" in keys:
                keys = self._for_python | keys
            if callable(keys.get("unserializer")) and "serializer" in keys:
                unserializers[name] = keys["unserializer"]
            described[name] = _described(name, keys)
        description = {**self._top, "steps": described}
        if not self._source:
            description["params"] = dict.fromkeys(self.params)
        request = {
            "description": description,
            "folder": self._folder,
            "params": plain(self.params, "params"),
            "open": [name for name in self._open if name not in logic],
            "state": self._state,
            **self._source,
        }
        return Plan(request, Names(dict(self._steps)), unserializers)


def _described(name: str, keys: Keys) -> Keys:
    functions = {key: value for key, value in keys.items() if callable(value)}
    if not functions:
        return keys
    from weir import _shipping  # With cloudpickle, which a pipeline of SQL does without.

    rest = {key: value for key, value in keys.items() if key not in functions}
    return rest | _shipping.settings(name, functions)


def sql(
    query: str,
    /,
    *,
    params: Mapping[str, Any] | None = None,
    kind: TableKind = "pandas",
    **tables: Any,
) -> Any:
    """The rows of a query over files and `tables`. Each `${name}` is a value of `params`."""
    pipeline = Pipeline(params=params)
    inputs = {pipeline.add_input(name): _tables.to_arrow(table) for name, table in tables.items()}
    name = "query"
    while name in query.lower() or name in map(str.lower, tables):
        name += "_"
    step = pipeline.add_sql(name, query)
    try:
        with pipeline.run(include_side_effects=False, inputs=inputs) as result:
            return result.get_output(step, kind)
    except WeirError as error:  # The caller has made no steps.
        message = str(error).removeprefix(f"step {name}: ")
        raise WeirError(re.sub("^unknown step", "unknown table", message)) from None
