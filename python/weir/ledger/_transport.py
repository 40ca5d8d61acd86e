"""Requests over kept connections, repeated until the server answers."""

import http.client
import json
import os
import random
import ssl
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from typing import Any
from urllib.parse import urlencode, urlsplit

from weir._errors import WeirError

# A proxy, or the ledger itself, says that the request may succeed later.
_PASSING = {502, 503, 504}
# The server's cures name its parameters.
_IN_PYTHON = {
    " and overwrite in the metadata": "",
    "clean_start=true": 'if_exists="replace"',
    ", or pass force_overwrite=true": "",
}


class LedgerError(WeirError):
    """The ledger refused a request. `status` is its HTTP status, if it answered."""

    __module__ = "weir.ledger"

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(LedgerError):
    """The ledger gave no answer for as long as the client would wait."""

    __module__ = "weir.ledger"


@dataclass(frozen=True)
class Answer:
    value: Any
    headers: Message


class Transport:
    """Thread-safe. Every request must be safe to repeat."""

    def __init__(
        self, url: str, token: str | None, timeout: float, patience: float, tls_ca: str | None
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise LedgerError(
                "the ledger's URL must be like http://127.0.0.1:5005; give any token as token="
            )
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise LedgerError("a token has only printable ASCII characters; check how it was read")
        self.url = url.rstrip("/")
        self.patience = patience
        self._parts = parts
        self._timeout = timeout
        self._tls = ssl.create_default_context(cafile=tls_ca) if parts.scheme == "https" else None
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._idle: list[http.client.HTTPConnection] = []
        self._process = os.getpid()

    def call(
        self,
        method: str,
        route: str,
        query: Mapping[str, object],
        body: bytes | None = None,
        patience: float | None = None,
    ) -> Answer:
        given = {name: value for name, value in query.items() if value is not None}
        target = f"{self._parts.path.rstrip('/')}{route}?{urlencode(given)}"
        patience = self.patience if patience is None else patience
        give_up = None
        pause = 0.02
        has_told = False
        while True:
            try:
                return self._call_once(method, target, body)
            except ssl.SSLCertVerificationError as error:
                raise LedgerError(
                    f"cannot trust {self.url}: {error.verify_message}; "
                    "give its certificate as tls_ca="
                ) from None
            except (OSError, http.client.HTTPException, Unreachable) as error:
                self.close()
                # The first retry is free: the server may only have closed an idle connection.
                if give_up is None:
                    give_up = time.monotonic() + patience
                    continue
                if time.monotonic() >= give_up:
                    raise Unreachable(
                        f"no answer from {self.url} in {patience:g} s ({error}); "
                        "check that the ledger runs there"
                    ) from error
                if not has_told and time.monotonic() > give_up - patience + 2:
                    print(f"Waiting for the ledger at {self.url}: {error}", file=sys.stderr)
                    has_told = True
            time.sleep(pause * (0.5 + random.SystemRandom().random()))
            pause = min(pause * 1.5, 0.5)

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def _take_idle(self) -> http.client.HTTPConnection | None:
        if self._process != os.getpid():  # After a fork, the connections are the parent's.
            self._process, self._idle = os.getpid(), []
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _connect(self) -> http.client.HTTPConnection:
        host = self._parts.netloc
        if self._tls is None:
            return http.client.HTTPConnection(host, timeout=self._timeout)
        return http.client.HTTPSConnection(host, timeout=self._timeout, context=self._tls)

    def _call_once(self, method: str, target: str, body: bytes | None) -> Answer:
        connection = self._take_idle() or self._connect()
        try:
            connection.request(method, target, body, self._headers)
            response = connection.getresponse()
            content = response.read()
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        try:
            value = json.loads(content)
            if response.status == 200:
                return Answer(value, response.headers)
            detail = str(value["detail"])
            for parameter, argument in _IN_PYTHON.items():
                detail = detail.replace(parameter, argument)
        except (ValueError, TypeError, KeyError) as error:
            detail = f"{self.url} answered {response.status}, but not as a ledger does ({error})"
        raise (Unreachable if response.status in _PASSING else LedgerError)(detail, response.status)
