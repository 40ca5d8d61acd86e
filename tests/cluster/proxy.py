"""A TCP relay in front of a worker. It spares its first connection, which is the driver's."""

import contextlib
import math
import socket
import threading


class Proxy:
    def __init__(self, worker, allowance):
        """Cuts the nth peer's connection, from 0, once `allowance(n)` bytes have come back."""
        host, port = worker.address.split(":")
        self._worker = (host, int(port))
        self._allowance = allowance
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.cuts = 0
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        peers = -1
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                allowance = math.inf if peers < 0 else self._allowance(peers)
                peers += 1
                threading.Thread(target=self._relay, args=[client, allowance], daemon=True).start()

    def _relay(self, client, allowance):
        with client, socket.create_connection(self._worker) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            forth = threading.Thread(target=self._copy, args=[client, server, math.inf])
            forth.start()
            self._copy(server, client, allowance)
            forth.join()

    def _copy(self, source, sink, allowance):
        with contextlib.suppress(OSError):
            while allowance > 0 and (data := source.recv(min(allowance, 1 << 16))):
                sink.sendall(data)
                allowance -= len(data)
        self.cuts += allowance == 0
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
