"""The ledger's routes as methods."""

import contextlib
import datetime
import decimal
import json
import os
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from weir.ledger._transport import Answer, LedgerError, Transport

Path = str | os.PathLike[str]

DEFAULT_URL = "http://127.0.0.1:5005"
_MAX_REASON = 1000
_METADATA = (
    "attempts",
    "columns",
    "id_key",
    "lease_seconds",
    "objects",
    "omitted_are_done",
    "ordered",
    "overwrite",
    "reader_options",
    "table",
    "writer_options",
)


@dataclass(frozen=True)
class Report:
    """A job's counts of records. `total` is None for a job that only writes."""

    name: str
    status: str
    total: int | None
    received: int
    skipped: int
    failed: int
    served: int
    waiting: int
    rate: float
    seconds_left: float | None
    warning: str | None
    problem: str | None

    @property
    def is_complete(self) -> bool:
        return self.status == "COMPLETE"

    @classmethod
    def _parse(cls, answer: Mapping[str, Any]) -> "Report":
        return cls(**{each.name: answer[each.name] for each in fields(cls)})


@dataclass(frozen=True)
class Failure:
    ids: range
    attempts: int
    reason: str


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return str(value)
    # NumPy's and PyTorch's numbers and arrays, but not a Series, which would lose its labels.
    if hasattr(value, "tolist") and not hasattr(value, "keys"):
        return value.tolist()
    raise TypeError(
        f"a {type(value).__name__} has no form in JSON; make it a dict, list, number or string"
    )


def encode(value: object) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)
    return text.encode(errors="backslashreplace")  # Half a surrogate pair becomes its escape.


class Client:
    """A connection to a ledger. Thread-safe.

    `url` and `token` default to WEIR_LEDGER_URL and WEIR_LEDGER_TOKEN. One request may take
    `timeout` seconds, and one that gets no answer is repeated for `patience` seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout: float = 120,
        patience: float = 300,
        tls_ca: Path | None = None,
    ) -> None:
        tls_ca = tls_ca or os.environ.get("WEIR_TLS_CA")
        self._transport = Transport(
            url or os.environ.get("WEIR_LEDGER_URL") or DEFAULT_URL,
            token or os.environ.get("WEIR_LEDGER_TOKEN"),
            timeout,
            patience,
            os.fspath(tls_ca) if tls_ca else None,
        )

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def job(self, name: str) -> "Job":
        """A handle on a job, which need not exist yet."""
        return Job(self._transport, name)

    def jobs(self) -> list[Report]:
        return [Report._parse(each) for each in self._transport.call("GET", "/jobs", {}).value]

    def start(
        self,
        name: str,
        input: Path | None = None,
        output: Path | None = None,
        *,
        reader: str = "auto",
        writer: str = "auto",
        if_exists: Literal["join", "repair", "replace"] = "join",
        **metadata: Any,
    ) -> "Job":
        """Creates a job, or joins it. Paths are the server's, from its root."""
        switches = {"join": "join", "repair": "cont", "replace": "clean_start"}
        if if_exists not in switches:
            raise ValueError(f"if_exists must be join, repair or replace, not {if_exists!r}")
        if unknown := metadata.keys() - _METADATA:
            raise TypeError(
                f"a job has no setting {min(unknown)}; it has {', '.join(_METADATA)}, "
                'and if_exists="repair" or "replace"'
            )
        metadata.setdefault("objects", True)
        metadata.setdefault("overwrite", if_exists == "replace")
        for key, path in (("input_file_path", input), ("output_file_path", output)):
            if path is not None:
                metadata[key] = os.fspath(path)
        query = {
            "job_name": name,
            "reader_name": "" if input is None else reader,
            "writer_name": "" if output is None else writer,
            "mode": "write" if input is None else "read" if output is None else "read-write",
            switches[if_exists]: True,
            "receipt": uuid.uuid4().hex,
        }
        self._transport.call("POST", "/scramble", query, encode(metadata))
        return self.job(name)


class Job:
    """From `Client.start` or `Client.job`."""

    def __init__(self, transport: Transport, name: str) -> None:
        self.name = name
        self._transport = transport

    def take(self, size: int = 100, *, wait: int = 0) -> "Batch | None":
        """Leases up to `size` records. None if none is free within `wait` seconds, at most 5."""
        # The ledger gives the same batch again for the same name, so a lost answer loses nothing.
        lease = uuid.uuid4().hex
        answer = self._call("POST", "/serve", batch_size=size, wait=wait, lease=lease)
        return Batch(self, lease, answer) if answer.value else None

    def write(self, results: Iterable[Any]) -> None:
        """Appends to a job that has no input."""
        if isinstance(results, Mapping | str | bytes):
            raise TypeError("write takes a list of results; put a single one in brackets")
        self._deliver(list(enumerate(results)), {"mode": "write"})

    def report(self) -> Report:
        if (report := self._report_if_known()) is None:
            raise LedgerError(f"there is no job {self.name}; check the name, or start it", 400)
        return report

    def failures(self) -> Iterator[Failure]:
        query: dict[str, Any] = {}
        while page := self._call("GET", "/failures", **query).value:
            for each in page:
                ids = range(each["first"], each["last"] + 1)
                yield Failure(ids, each["attempts"], each["reason"])
            query["from"] = page[-1]["last"] + 1

    def delete(self) -> None:
        """Forgets the job, and keeps its output."""
        self._call("POST", "/delete")

    def _report_if_known(self) -> Report | None:
        answer = self._call("GET", "/report").value
        return Report._parse(answer) if answer else None

    def _call(
        self,
        method: str,
        route: str,
        body: bytes | None = None,
        patience: float | None = None,
        **query: Any,
    ) -> Answer:
        return self._transport.call(method, route, {"job_name": self.name, **query}, body, patience)

    def _deliver(
        self, pairs: Sequence[tuple[int, Any]], query: Mapping[str, Any], is_partial: bool = False
    ) -> None:
        receipt = uuid.uuid4().hex
        settings = {"overwrite": False, "receipt": receipt, "partial": is_partial, **query}
        try:
            self._call("POST", "/receive", encode(pairs), **settings)
        except LedgerError as error:
            if error.status != 413 or len(pairs) == 1:
                raise
            self._deliver(pairs[: len(pairs) // 2], query, is_partial=True)
            self._deliver(pairs[len(pairs) // 2 :], query, is_partial)


class Batch:
    """Records that are this worker's until the lease ends. It iterates as (id, record) pairs.

    In a `with` block the lease is renewed, and an exception gives back what is unanswered.
    """

    def __init__(self, job: Job, lease: str, answer: Answer) -> None:
        self.pairs: list[tuple[int, Any]] = answer.value
        self.lease_seconds = float(answer.headers["Weir-Lease-Seconds"])
        self._job = job
        self._query: dict[str, Any] = {"lease": lease, "job_id": answer.headers["Weir-Job-Id"]}
        self._done = threading.Event()

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        return iter(self.pairs)

    def __len__(self) -> int:
        return len(self.pairs)

    def send(
        self, results: Mapping[int, Any] | Iterable[tuple[int, Any]], *, partial: bool = False
    ) -> None:
        """Once it returns, the results are on disk. A result of None is "done, no output".

        With `partial`, more answers follow, so no record counts as omitted.
        """
        pairs = results.items() if isinstance(results, Mapping) else results
        self._job._deliver(list(pairs), self._query, partial)

    def fail(self, reasons: Mapping[int, str]) -> None:
        """Marks records as failed, so that only a repair serves them again."""
        marks = [(id, reason[:_MAX_REASON]) for id, reason in reasons.items()]
        for start in range(0, len(marks), 1000):
            body = encode(marks[start : start + 1000])
            self._job._call("POST", "/mark-errors", body, **self._query)

    def renew(self) -> int:
        """Starts the lease's time again. Returns how many records it still holds."""
        return int(self._job._call("POST", "/renew", **self._query).value["held"])

    def release(self) -> None:
        """Gives back the unanswered records, at no cost in attempts."""
        self._job._call("POST", "/release", **self._query)

    def __enter__(self) -> "Batch":
        self._done.clear()
        threading.Thread(target=self._keep_renewing, name="weir lease", daemon=True).start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._done.set()
        if kind is not None:
            self._try("/release")

    def _keep_renewing(self) -> None:
        while not self._done.wait(self.lease_seconds / 4):
            self._try("/renew")

    def _save(self, results: Sequence[tuple[int, Any]]) -> None:
        """Sends what an interrupted worker has, if that is quick."""
        with contextlib.suppress(TypeError, ValueError):
            self._try("/receive", body=encode(results), overwrite=False, partial=True)

    def _try(self, route: str, **query: Any) -> None:
        """If it fails, the lease runs out, which costs time and nothing else."""
        with contextlib.suppress(LedgerError):
            self._job._call("POST", route, patience=0, **self._query, **query)
