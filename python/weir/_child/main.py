"""Answers the engine's requests, one at a time."""

import atexit
import contextlib
import faulthandler
import importlib
import json
import os
import sys

from weir._child.channel import Channel
from weir._child.host import Host
from weir._child.modules import LocalModules, Stale

_SOCKET, _ARCHIVE, _LIFELINE = 3, 4, 5


def main() -> None:
    faulthandler.enable()
    for descriptor in (_ARCHIVE, _LIFELINE):
        os.set_inheritable(descriptor, False)
    # So that a process that a step starts leaves no __pycache__ in the project either.
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    channel = Channel(_SOCKET)
    channel.send("started")
    host = None
    while True:
        try:
            request = channel.receive()
        except EOFError:
            break
        host = host or Host(channel, LocalModules(json.loads(request.detail)))
        _answer(host, request.verb, bytes(request.payload))
    # Taking pandas apart would cost a tenth of a second.
    atexit._run_exitfuncs()
    _flush()
    os._exit(0)


def _answer(host: Host, verb: str, request: bytes) -> None:
    arguments = json.loads(request.decode(errors="surrogateescape"))
    on_worker = arguments.get("on_worker", False)
    process = os.getpid()
    ending: tuple[str, ...] = ("done",)
    try:
        with contextlib.suppress(OSError):  # On a worker, the first folder holds the job's --files.
            os.chdir(host.first_folder if on_worker else host.modules.roots[0])
        importlib.import_module(f"weir._child.{verb}").answer(host, arguments)
    except Stale:
        ending = ("stale",)
    except BaseException as error:
        from weir._child import failure

        ending = ("error", failure.outlook(error, on_worker), failure.explain(error))
    _flush()
    if os.getpid() != process:  # A fork of the step's has returned.
        os._exit(0)
    host.channel.send(*ending)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):  # A step may have closed or replaced it.
            stream.flush()
