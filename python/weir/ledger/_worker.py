"""One call that makes a script a worker."""

import itertools
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from weir.ledger._client import Batch, Client, Job, Path, Report
from weir.ledger._transport import LedgerError

# So many exceptions in a row, with no result yet, show a fault in the function and not in records.
_HOPELESS = 100


class RecordsFailed(LedgerError):
    """The job has ended, but some of its records have no result."""

    __module__ = "weir.ledger"

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


def map(
    function: Callable[[Any], Any],
    job: str,
    input: Path | None = None,
    output: Path | None = None,
    *,
    url: str | None = None,
    token: str | None = None,
    client: Client | None = None,
    batch_size: int = 100,
    batched: bool = False,
    progress: bool | None = None,
    check: bool = True,
    **settings: Any,
) -> Report:
    """Starts or joins `job`, and calls `function` on its records until all of them are settled.

    It waits while others hold leases, and takes over if they die. A result of None is "done, no
    output", and an exception fails that record. With `batched`, the function takes a list of
    records and returns a list of results. With no `input`, it waits for someone else to start the
    job. `progress` defaults to whether standard error is a terminal. With `check`, failed records
    raise RecordsFailed at the end. Other `settings` are those of `Client.start`.
    """
    if input is None and (output is not None or settings):
        raise TypeError("to start a job, give its input; to join one, give only its name")
    if input is not None and output is None:
        raise TypeError("give the job's output, where the results go")
    if client is not None and (url or token):
        raise TypeError("give either a client, or its url and token")
    connection = client or Client(url, token=token)
    try:
        if input is None:
            handle = connection.job(job)
            _await_start(handle, connection._transport.patience)
        else:
            handle = connection.start(job, input, output, **settings)
        if warning := handle.report().warning:
            print(f"warning: {job}: {warning}", file=sys.stderr)
        report = _work(handle, _Mapper(function, batched, handle, check), batch_size, progress)
        if check and report.failed:
            raise RecordsFailed(_describe_failures(handle, report, input is not None), report)
        return report
    finally:
        if client is None:
            connection.close()


def _await_start(job: Job, patience: float) -> None:
    give_up = time.monotonic() + patience
    for tries in itertools.count():
        if job._report_if_known() is not None:
            return
        if time.monotonic() >= give_up:
            raise LedgerError(
                f"nobody has started the job {job.name} in {patience:g} s; "
                "check the name, or give its input and output to start it"
            )
        if tries == 10:
            print(f"Waiting for the job {job.name} to start.", file=sys.stderr)
        time.sleep(0.2)


def _work(job: Job, mapper: "_Mapper", batch_size: int, progress: bool | None) -> Report:
    with _progress_bar(job, progress) as show:
        while True:
            if batch := job.take(batch_size, wait=1):
                with batch:
                    mapper.answer(batch)
                show(None)
                continue
            report = job.report()
            show(report)
            if report.is_complete:
                return report
            if report.problem:
                raise LedgerError(report.problem, 409)


class _Mapper:
    def __init__(
        self, function: Callable[[Any], Any], is_batched: bool, job: Job, may_give_up: bool
    ) -> None:
        self._job = job
        self._may_give_up = may_give_up
        self._function = function
        self._is_batched = is_batched
        self._has_succeeded = False
        self._has_stored = False
        self._exceptions = 0

    def answer(self, batch: Batch) -> None:
        results: list[tuple[int, Any]] = []
        reasons: dict[int, str] = {}
        try:
            self._apply(batch.pairs, results, reasons)
        except KeyboardInterrupt:
            batch._save(results)
            raise
        self._store(batch, results, reasons)
        batch.fail(reasons)

    def _store(self, batch: Batch, results: list[tuple[int, Any]], reasons: dict[int, str]) -> None:
        """A result that cannot be stored fails its record, or it would stop every worker."""
        if not results:
            return
        try:
            batch.send(results, partial=True)
            self._has_stored = True
            return
        except (TypeError, ValueError, RecursionError, LedgerError) as error:
            if isinstance(error, LedgerError) and error.status not in (400, 413, 422):
                raise
            if len(results) == 1:
                reasons[results[0][0]] = self._explain(error, results[0][0], self._has_stored)
                return
        self._store(batch, results[: len(results) // 2], reasons)
        self._store(batch, results[len(results) // 2 :], reasons)

    def _apply(
        self, pairs: list[tuple[int, Any]], results: list[tuple[int, Any]], reasons: dict[int, str]
    ) -> None:
        if not self._is_batched:
            for id, record in pairs:
                try:
                    results.append((id, self._function(record)))
                    self._has_succeeded = True
                except Exception as error:
                    reasons[id] = self._explain(error, id, self._has_succeeded)
            return
        try:
            values = self._function([record for _, record in pairs])
            if isinstance(values, Iterator):
                values = list(values)
        except Exception as error:
            if len(pairs) == 1:
                reasons[pairs[0][0]] = self._explain(error, pairs[0][0], self._has_succeeded)
                return
        else:
            # These would give their keys, characters or columns.
            if isinstance(values, Mapping | str | bytes) or hasattr(values, "columns"):
                raise TypeError(
                    f"the function gave a {type(values).__name__}; return a list with a result "
                    'for each record, as frame.to_dict("records") does'
                )
            values = list(values)
            if len(values) != len(pairs):
                raise ValueError(
                    f"the function gave {len(values)} results for {len(pairs)} records; "
                    "return one for each, with None for no output"
                )
            results.extend(zip([id for id, _ in pairs], values, strict=True))
            self._has_succeeded = True
            return
        # Halving finds the records at fault, and spares the others.
        self._apply(pairs[: len(pairs) // 2], results, reasons)
        self._apply(pairs[len(pairs) // 2 :], results, reasons)

    def _explain(self, error: Exception, id: int, has_worked: bool) -> str:
        self._exceptions += 1
        if self._exceptions >= _HOPELESS and not has_worked and self._may_give_up:
            report = self._job.report()
            self._may_give_up = report.received + report.skipped == 0
            if self._may_give_up:
                print(
                    f"Each of the first {_HOPELESS} records failed. "
                    "If the fault is theirs, pass check=False to go on.",
                    file=sys.stderr,
                )
                raise error
        if self._exceptions == 1:
            trace = "".join(traceback.format_exception(error))
            print(f"Record {id} failed; later failures are only listed.\n{trace}", file=sys.stderr)
        return f"{type(error).__name__}: {error}"


@contextmanager
def _progress_bar(job: Job, is_wanted: bool | None) -> Iterator[Callable[[Report | None], None]]:
    """Gives a function that shows a report, or fetches one if it is time. It counts all workers."""
    if not (sys.stderr.isatty() if is_wanted is None else is_wanted):
        yield lambda report: None
        return
    from tqdm import tqdm

    def settled(report: Report) -> int:
        return report.received + report.skipped + report.failed

    first = job.report()
    due = 0.0
    with tqdm(desc=job.name, total=first.total, initial=settled(first), unit=" records") as bar:

        def show(report: Report | None) -> None:
            nonlocal due
            if report is None and time.monotonic() < due:
                return
            due = time.monotonic() + 0.25
            report = report or job.report()
            if report.failed:
                bar.set_postfix(failed=report.failed, refresh=False)
            bar.update(settled(report) - bar.n)

        yield show


def _describe_failures(job: Job, report: Report, is_starter: bool) -> str:
    cure = 'start it with if_exists="repair"' if is_starter else "repair it, or run its pipeline"
    lines = [
        f"{report.failed} of {report.total} records of the job {job.name} failed. "
        f"To serve them again, {cure}."
    ]
    for failure in itertools.islice(job.failures(), 5):
        ids = failure.ids
        lines.append(f"  id {ids[0]}{f' to {ids[-1]}' if len(ids) > 1 else ''}: {failure.reason}")
    return "\n".join(lines)
