"""The client of `weir ledger`: any script can be a worker."""

from weir.ledger._client import Batch, Client, Failure, Job, Report
from weir.ledger._transport import LedgerError, Unreachable
from weir.ledger._worker import RecordsFailed, map

__all__ = [
    "Batch",
    "Client",
    "Failure",
    "Job",
    "LedgerError",
    "RecordsFailed",
    "Report",
    "Unreachable",
    "map",
]
