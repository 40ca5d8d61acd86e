"""The socket to the engine. engine/python/child.h draws a message."""

import io
import os
import struct
import sys
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

_SIZES = struct.Struct("<4Q")
_SMALL = 1 << 16


class Message(NamedTuple):
    verb: str
    detail: bytes
    payload: Any  # Some buffer.


class Channel:
    """Thread-safe, since a step may use its ports from threads."""

    def __init__(self, descriptor: int) -> None:
        self._file = io.FileIO(descriptor, "r+")
        self._lock = threading.RLock()
        self._unsent = bytearray()
        os.set_inheritable(descriptor, False)
        # A forked process that used a port would mix its bytes with ours.
        os.register_at_fork(after_in_child=self._file.close)

    def send(
        self, verb: str, name: str = "", detail: str = "", payload: Sequence[Any] = ()
    ) -> None:
        texts = [text.encode(errors="backslashreplace") for text in (verb, name, detail)]
        size = sum(map(len, payload))
        head = _SIZES.pack(*map(len, texts), size) + b"".join(texts)
        with self._lock:
            # Small messages wait, so that the result of each key does not wake the engine.
            self._unsent += b"".join([head, *payload]) if size < _SMALL else head
            if size >= _SMALL or len(self._unsent) >= _SMALL:
                self._flush(payload if size >= _SMALL else ())

    def _flush(self, more: Sequence[Any] = ()) -> None:
        unsent, self._unsent = self._unsent, bytearray()
        for piece in (unsent, *more):
            rest = memoryview(piece)
            while rest:
                rest = rest[self._file.write(rest) :]

    def receive(self) -> Message:
        """Raises EOFError when the engine has no more work."""
        self._flush()
        verb, name, detail, size = _SIZES.unpack(self._fill(bytearray(_SIZES.size)))
        text = bytes(self._fill(bytearray(verb + name + detail)))
        # Arrow's allocator reuses its pages, and does not clear them.
        arrow = sys.modules.get("pyarrow") if size >= _SMALL else None
        payload = self._fill(arrow.allocate_buffer(size) if arrow else bytearray(size))
        return Message(text[:verb].decode(), text[verb + name :], payload)

    def ask(self, verb: str, name: str) -> Message:
        with self._lock:
            self.send(verb, name)
            return self.receive()

    def _fill(self, buffer: Any) -> Any:
        rest = memoryview(buffer)
        while rest:
            if not (count := self._file.readinto(rest)):
                raise EOFError
            rest = rest[count:]
        return buffer
