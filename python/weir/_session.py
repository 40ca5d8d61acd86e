"""The warm `weir session` child. engine/pipeline/session/connection.h draws its messages."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import sysconfig
import threading
import weakref
from collections.abc import Sequence
from typing import Any

from weir import __version__
from weir._errors import WeirError

Answer = tuple[dict[str, Any], list[Any]]

_SECONDS_TO_CANCEL = 3
_SECONDS_TO_END = 5

_lock = threading.Lock()  # Also held across a fork, which so sees no socket half made.
_sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
_flags: dict[str, Any] = {}
_current: "Session | None" = None


def configure(**flags: Any) -> None:
    """Sets the flags of later runs, in place of all that were set before.

    Each is one of `weir run`'s, such as `workers=["a:7070", "b:7070"]`, `memory="2GiB"`,
    `registration_required=True` or `python=PATH`. `binary=PATH` names the `weir` program.
    """
    global _flags
    if flags.keys() & {"param", "params", "state"}:
        raise WeirError("params and state belong to one pipeline; give them to weir.Pipeline()")
    _flags = {name: value for name, value in flags.items() if value is not None}


def current() -> "Session":
    """Starts another if the last has ended, or was started with other flags or variables."""
    global _current
    variables = dict(os.environ)
    variables.pop("PYTEST_CURRENT_TEST", None)  # Or each test would pay for a start.
    variables["PYTHONPATH"] = os.pathsep.join(_own_path())
    setup = (_flags, variables, os.getcwd())
    with _lock:
        if _current is None or not _current.is_alive() or _current.setup != setup:
            _current = Session(_command(_flags), variables, setup)
        return _current


class Borrowed(str):
    """An entry that Weir has put on sys.path for a moment."""


def _own_path() -> list[str]:
    """Where the caller's modules are, without what each interpreter has of its own."""
    library = sysconfig.get_path("stdlib")
    folders = (os.path.abspath(entry) for entry in sys.path if type(entry) is str)
    return [
        folder
        for folder in dict.fromkeys(folders)
        if os.path.exists(folder)
        and not f"{folder}/".startswith(f"{library}/")
        and not folder.endswith(("/site-packages", "/dist-packages"))
    ]


def _command(flags: dict[str, Any]) -> list[str]:
    flags = dict(flags)
    if not os.environ.get("WEIR_PYTHON"):
        flags.setdefault("python", sys.executable)
    named = flags.pop("binary", None) or os.environ.get("WEIR_BINARY")
    folders = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    binary = shutil.which(named or "weir", path=folders)
    if binary is None:
        missing = f"{named} is not a program" if named else "the `weir` program is not on PATH"
        raise WeirError(
            f"{missing}; install Weir {__version__}, or name it with weir.configure(binary=...) "
            "or WEIR_BINARY"
        )
    words = [binary, "session"]
    for name, value in flags.items():
        if isinstance(value, list | tuple):
            value = ",".join(map(str, value))
        text = str(value).lower() if isinstance(value, bool) else str(value)
        words.append(f"--{name.replace('_', '-')}={text}")
    return words


def _socket_pair(type: int) -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair(type=type)
    for end in (ours, theirs):
        end.setblocking(True)  # Whatever socket.setdefaulttimeout() says.
    _sockets.add(ours)
    return ours, theirs


class Session:
    """Thread-safe: each request has a connection to itself. It ends with its last reference."""

    def __init__(self, command: list[str], variables: dict[str, str], setup: object) -> None:
        self.setup = setup
        self._owner = os.getpid()
        self._idle: list[socket.socket] = []
        self._handles = itertools.count()
        self._control, theirs = _socket_pair(socket.SOCK_SEQPACKET)
        with theirs:
            try:
                # Apart from the terminal, whose Ctrl-C is for this process to pass on.
                self.process = subprocess.Popen(
                    command, stdin=theirs.fileno(), env=variables, start_new_session=True
                )
            except OSError as error:
                self._control.close()
                raise WeirError(f"cannot start {command[0]}: {error.strerror}") from None
        weakref.finalize(self, _end, self._owner, self.process, self._control, self._idle)
        greeting = json.loads(self._control.recv(1 << 16) or "{}")
        if "version" not in greeting:
            raise WeirError(f"`{command[0]} session` {self._fate()}; is it Weir {__version__}?")
        if greeting["version"] != __version__:
            raise WeirError(
                f"{command[0]} is Weir {greeting['version']}, but the Python package is "
                f"{__version__}; install the same version of both"
            )
        if "error" in greeting:
            raise WeirError(greeting["error"])

    def is_alive(self) -> bool:
        """False in a fork's child too."""
        return self._owner == os.getpid() and self.process.poll() is None

    def request(self, header: dict[str, Any], parts: Sequence[Any] = ()) -> Answer:
        try:
            text = json.dumps(header, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            near = error.object[max(error.start - 20, 0) : error.end]
            raise WeirError(f"the text that ends in {near!r} is not valid Unicode") from None
        connection = self._connection()
        try:
            answer, values = _exchange(connection, [text, *parts])
        except (ConnectionError, EOFError):
            connection.close()
            raise WeirError(f"`weir` {self._fate()}; the next run starts another") from None
        except BaseException:  # Ctrl-C, or what another signal's handler raised.
            connection.close()
            self._cancel()
            raise
        if "error" in answer:
            connection.close()  # It may not have read all of the request.
            raise WeirError(answer["error"])
        self._idle.append(connection)
        return answer, values

    def new_handle(self) -> str:
        return str(next(self._handles))

    def free(self, handle: str) -> None:
        """Takes no lock, since the garbage collector calls it."""
        with contextlib.suppress(OSError):
            self._control.send(f"F{handle}".encode(), socket.MSG_NOSIGNAL)

    def _connection(self) -> socket.socket:
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        with _lock:
            ours, theirs = _socket_pair(socket.SOCK_STREAM)
            with theirs, contextlib.suppress(ConnectionError):  # The request will find it closed.
                socket.send_fds(self._control, [b"C"], [theirs.fileno()])
        return ours

    def _cancel(self) -> None:
        """Kills the child if its work does not stop in time, or at a second Ctrl-C."""
        stopped = False
        try:
            with self._connection() as connection, contextlib.suppress(OSError, EOFError):
                connection.settimeout(_SECONDS_TO_CANCEL)
                _exchange(connection, [b'{"op": "cancel"}'])
                stopped = True
        finally:
            if not stopped:
                _kill(self.process)

    def _fate(self) -> str:
        status = _wait(self.process)
        if status < 0:
            return f"was ended by {signal.Signals(-status).name}"
        return f"ended with status {status}"


class Handle:
    """Names something that a session holds, until this is closed or collected."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._name = session.new_handle()
        self.close = weakref.finalize(self, session.free, self._name)

    def request(self, header: dict[str, Any], parts: Sequence[Any] = ()) -> Answer:
        if not self.close.alive:
            raise WeirError("it has been closed")
        if not self.session.is_alive():
            raise WeirError(
                "the `weir` process that held this result has ended, or belongs to the parent of a "
                "fork; run the pipeline again"
            )
        return self.session.request({**header, "handle": self._name}, parts)


def _exchange(connection: socket.socket, parts: list[Any]) -> Answer:
    sizes = struct.pack(f"<{len(parts) + 1}Q", len(parts), *map(len, parts))
    for part in (sizes + parts[0], *parts[1:]):
        connection.sendall(part, socket.MSG_NOSIGNAL)
    (count,) = struct.unpack("<Q", _receive(connection, 8))
    header, *values = (
        _receive(connection, size)
        for size in struct.unpack(f"<{count}Q", _receive(connection, 8 * count))
    )
    # An error may quote bytes from a file.
    return json.loads(header.decode(errors="replace")), values


def _receive(connection: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        count = connection.recv_into(rest)
        if count == 0:
            raise EOFError
        rest = rest[count:]
    return data


def _kill(process: "subprocess.Popen[bytes]") -> int:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    return process.wait()


def _wait(process: "subprocess.Popen[bytes]") -> int:
    try:
        return process.wait(_SECONDS_TO_END)
    except subprocess.TimeoutExpired:
        return _kill(process)


def _end(
    owner: int,
    process: "subprocess.Popen[bytes]",
    control: socket.socket,
    idle: list[socket.socket],
) -> None:
    for each in (control, *idle):
        each.close()
    if owner == os.getpid():
        _wait(process)


def _after_fork() -> None:
    for each in _sockets:  # Or the parent's session would outlive the parent.
        each.close()
    _lock.release()


os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork)
