"""What a pipeline gives: a run's result, and a service."""

import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from weir import _session, _tables, _values
from weir._errors import WeirError
from weir._hints import TableKind
from weir._steps import Names, StepLike


class Outcome(NamedTuple):
    ran: bool
    reason: str
    seconds: float


class Plan(NamedTuple):
    """A pipeline as it was at one time."""

    request: dict[str, Any]
    names: Names
    unserializers: dict[str, Callable[..., Any]]  # By step. The session knows those that are text.

    def encode(self, inputs: Iterable[tuple[str, Any]]) -> tuple[list[str], list[Any]]:
        """Takes pairs of a port and the value that stands in for it."""
        return _values.encode(self._fitted(port, value) for port, value in inputs)

    def _fitted(self, port: str, value: Any) -> Any:
        if port in self.request["open"] or not self.names.gives_table(port):
            return value
        try:
            return _tables.to_arrow(_tables.as_rows(value))
        except WeirError as error:
            raise WeirError(f"input {port}: {error}") from None

    def decoder(self, port: str, steps: dict[str, Any]) -> _values.Decoder:
        step = port.partition(".")[0]
        unserializer = self.unserializers.get(step) or steps.get(step, {}).get("unserializer")
        return _values.Decoder(self.request["folder"], unserializer)


class Result:
    """A finished run. The engine holds its outputs until it is closed or collected."""

    def __init__(self, plan: Plan, options: dict[str, Any], inputs: dict[str, Any]) -> None:
        self._plan = plan._replace(request={"folder": plan.request["folder"]})
        self._handle = _session.Handle(_session.current())
        values, parts = plan.encode(inputs.items())
        request = {"op": "run", **plan.request, **options, "inputs": [*inputs], "values": values}
        answer, _ = self._handle.request(request, parts)
        self._steps: dict[str, Any] = answer["steps"]
        self._summary: str = answer["summary"]
        self.outcomes = {step: Outcome(*rest) for step, *rest in answer["outcomes"]}

    @property
    def ran(self) -> list[str]:
        """The steps that were not skipped."""
        return [step for step, outcome in self.outcomes.items() if outcome.ran]

    def get_output(self, step: StepLike, kind: TableKind | None = None) -> Any:
        """The value of a step or of `step["port"]`. A step with several ports gives a dict.

        A table is a pandas DataFrame, unless `kind` is "pyarrow", "polars" or "polars-lazy".
        """
        name = self._plan.names.of(step)
        ports = self._steps[name]["ports"] if name in self._steps else [name]
        if len(ports) > 1:
            return {port: self.get_output(f"{name}.{port}", kind) for port in ports}
        if not ports:
            return None
        decoder = self._plan.decoder(name, self._steps)
        about, part = self._fetch(name, None)
        if about["encoding"] == "stored":
            if decoder.is_table(about):
                about, part = self._fetch(name, "table")
            elif "://" in about["path"]:
                about, part = self._fetch(name, "bytes")
        return decoder.decode(about, part, kind)

    def _fetch(self, port: str, form: str | None) -> tuple[dict[str, Any], bytearray]:
        answer, parts = self._handle.request({"op": "output", "port": port, "as": form})
        return answer["values"][0], parts[0]

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> "Result":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return self._summary.rstrip()


class Service:
    """Runs part of a pipeline in memory, each time that it is called. Thread-safe."""

    def __init__(self, plan: Plan, options: dict[str, Any], kind: TableKind | None) -> None:
        self._plan = plan
        self._request = {"op": "serve", **plan.request, **options}
        self._kind = kind
        self._lock = threading.Lock()
        self._start()

    def _start(self) -> None:
        handle = _session.Handle(_session.current())
        answer, _ = handle.request(self._request)
        self.inputs: list[str] = answer["inputs"]
        self.outputs: list[str] = answer["outputs"]
        self._decoders = [self._plan.decoder(port, answer["steps"]) for port in self.outputs]
        self._handle = handle

    def __call__(self, /, *values: Any, **named: Any) -> Any:
        """Takes the inputs in order or by name. Returns the output, or a dict of several."""
        rest = self.inputs[len(values) :]
        if len(values) > len(self.inputs) or named.keys() != set(rest):
            raise WeirError(
                f"the service takes {', '.join(self.inputs) or 'nothing'}, but got "
                f"{len(values)} values in order and {', '.join(named) or 'none'} by name"
            )
        if not self._handle.session.is_alive():
            with self._lock:
                if self._handle.close.alive and not self._handle.session.is_alive():
                    self._start()
        encodings, parts = self._plan.encode(
            [*zip(self.inputs, values, strict=False), *((name, named[name]) for name in rest)]
        )
        answer, parts = self._handle.request({"op": "call", "values": encodings}, parts)
        outputs = [
            decoder.decode(about, part, self._kind)
            for decoder, about, part in zip(self._decoders, answer["values"], parts, strict=True)
        ]
        return outputs[0] if len(outputs) == 1 else dict(zip(self.outputs, outputs, strict=True))

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
