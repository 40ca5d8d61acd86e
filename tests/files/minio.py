"""A MinIO server on loopback, and a proxy that stops a client at a chosen request."""

import contextlib
import os
import select
import socket
import socketserver
import subprocess
import threading

import pyarrow.parquet as pq
from pyarrow import fs

from tests.cluster.waiting import eventually

KEY = "weir-test"
SECRET = "weir-test-secret"
# With these and an endpoint, the SDK has no reason to look for AWS.
ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "no_proxy": "127.0.0.1",
}


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)))


class Minio:
    """REQUIRES: this process has ENVIRONMENT."""

    def __init__(self, folder):
        self.address = free_address()
        settings = {
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_ROOT_USER": KEY,
            "MINIO_ROOT_PASSWORD": SECRET,
            "HOME": str(folder),
        }
        self.process = subprocess.Popen(
            ["minio", "server", "--quiet", f"--address={self.address}", folder / "data"],
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.files = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region=ENVIRONMENT["AWS_REGION"],
            endpoint_override=f"http://{self.address}",
            allow_bucket_creation=True,
        )

    def wait(self):
        eventually(self._is_ready)

    def _is_ready(self):
        with contextlib.suppress(OSError), connect(self.address) as link:
            link.sendall(b"GET /minio/health/cluster HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
            return b" 200 " in link.recv(100)

    def names(self, folder):
        selector = fs.FileSelector(folder, recursive=True, allow_not_found=True)
        found = self.files.get_file_info(selector)
        return sorted(info.path.removeprefix(f"{folder}/") for info in found if info.is_file)

    def listed_parts(self, folder):
        """What a reader that only lists files finds: each Parquet part, by its partition."""
        for name in self.names(folder):
            if not name.startswith("_"):
                with self.files.open_input_file(f"{folder}/{name}") as file:
                    yield name.split("/")[0], pq.ParquetFile(file).read()

    def stop(self):
        self.process.kill()
        self.process.wait()


class Gate(socketserver.ThreadingTCPServer):
    """Passes requests on, until `changes_left` of those that change something have passed."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Relay)
        self.target = target
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.changes_left = 0
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        gate = self.server
        with contextlib.suppress(OSError), connect(gate.target) as upstream:
            peers = {self.request: upstream, upstream: self.request}
            for link in peers:
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select(peers, [], [])[0][0]).recv(1 << 20):
                if source is self.request and data.startswith((b"PUT /", b"POST /", b"DELETE /")):
                    gate.changes_left -= 1
                    if gate.changes_left < 0:
                        gate.stopped.set()
                        while source.recv(1 << 20):
                            pass
                        return
                peers[source].sendall(data)
