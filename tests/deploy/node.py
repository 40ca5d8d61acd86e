"""Stands in for a scheduler, a kubelet and a cluster's DNS, on a network that leads nowhere else.

It runs the pods that the real controllers make, each in a network namespace of its own.
"""

import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.cluster.namespace import Namespace
from tests.deploy.container import Container, contents

ADDRESS = "10.77.0.1"
POLL_SECONDS = 0.25
SERVING = b"\0\0\0\0\2\x08\1"


class Node:
    def __init__(self, release, image, folder):
        self.release, self.image, self.folder = release, image, folder
        self.name = release.namespace
        self.pods = {}
        self.stopping = threading.Event()
        self.network = Namespace("net")
        self.network.run(
            "ip link set lo up; ip link add pods type bridge; "
            f"ip address add {ADDRESS}/24 dev pods; ip link set pods up"
        )
        self._names = folder / "names.json"
        self._names.write_text("{}")
        self._daemons = []
        self.spawn([sys.executable, Path(__file__).with_name("dns.py"), ADDRESS, self._names])
        release.plane.request("POST", "/api/v1/nodes", {"metadata": {"name": self.name}})
        self._threads = ThreadPoolExecutor(32)
        self._work = [self._threads.submit(self._watch)]

    def spawn(self, command, **options):
        self._daemons.append(subprocess.Popen([*self.network.prefix, *command], **options))

    def curl(self, *words, stdin=b""):
        curl = ["curl", "--silent", "--max-time", "30", *words]
        environment = self.release.plane.environment
        return subprocess.run(
            [*self.network.prefix, *curl], input=stdin, env=environment, capture_output=True
        ).stdout

    def claim(self, name):
        folder = self.folder / "claims" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def pods_of(self, component):
        self._raise_failures()
        return [pod for pod in list(self.pods.values()) if pod.component == component]

    def ready(self, component):
        return [pod for pod in self.pods_of(component) if pod.is_ready]

    def _watch(self):
        while not self.stopping.wait(POLL_SECONDS):
            for listed in self.release.all("pods"):
                name = listed["metadata"]["name"]
                if name not in self.pods:
                    self.pods[name] = Pod(self, listed, len(self.pods) + 2)
                    self._work.append(self._threads.submit(self.pods[name].run))
                if "deletionTimestamp" in listed["metadata"]:
                    self.pods[name].deleted.set()
            self._publish_names()

    def _publish_names(self):
        names = {}
        for part in self.release.all("endpointslices"):
            service = part["metadata"]["labels"]["kubernetes.io/service-name"]
            names[f"{service}.{self.release.namespace}.svc.cluster.local"] = [
                endpoint["addresses"][0]
                for endpoint in part["endpoints"] or []
                if endpoint["conditions"]["ready"]
            ]
        (self.folder / "names.new").write_text(json.dumps(names))
        os.replace(self.folder / "names.new", self._names)

    def _raise_failures(self):
        for work in self._work:
            if work.done():
                work.result()

    def stop(self):
        self.stopping.set()
        self._threads.shutdown()
        for daemon in self._daemons:
            daemon.kill()
            daemon.wait()
        self.network.close()
        for log in sorted(self.folder.glob("pods/*/*/log")):
            print(f"== {log.parent.relative_to(self.folder)}\n{log.read_text()[-3000:]}")
        self._raise_failures()


class Pod:
    def __init__(self, node, listed, number):
        self.node, self.release, self.spec = node, node.release, listed["spec"]
        self.name = listed["metadata"]["name"]
        self.component = listed["metadata"]["labels"]["app.kubernetes.io/component"]
        self.folder = node.folder / "pods" / self.name
        self.number = number
        self.address = f"{ADDRESS.removesuffix('1')}{number}"
        self.resolver = (
            f"nameserver {ADDRESS}\noptions ndots:5\n"
            f"search {self.release.namespace}.svc.cluster.local svc.cluster.local cluster.local\n"
        )
        self.deleted = threading.Event()
        self.is_ready = False
        self.exit_code = None
        self.main = None
        self._path = f"{self.release.path('pods')}/{self.name}"

    def run(self):
        binding = {"metadata": {"name": self.name}, "target": {"name": self.node.name}}
        self.release.plane.request("POST", f"{self._path}/binding", binding)
        self.volumes = {volume["name"]: self._make(volume) for volume in self.spec["volumes"]}
        self.network = Namespace("net", inside=self.node.network)
        try:
            self._connect()
            code = self._run_containers()
        finally:
            self.network.close()
        ended = {"exitCode": code, "reason": "Error" if code else "Completed"}
        self._report("Failed" if code else "Succeeded", {"terminated": ended}, ready=False)
        self.exit_code = code
        while not self.deleted.is_set():
            if self.node.stopping.wait(POLL_SECONDS):
                return
        self.release.plane.request("DELETE", f"{self._path}?gracePeriodSeconds=0")

    def _make(self, volume):
        if claim := volume.get("persistentVolumeClaim"):
            assert self.release.get("persistentvolumeclaims", claim["claimName"])
            return self.node.claim(claim["claimName"])
        folder = self.folder / "volumes" / volume["name"]
        folder.mkdir(parents=True)
        for field, kind, key in [
            ("secret", "secrets", "secretName"),
            ("configMap", "configmaps", "name"),
        ]:
            if source := volume.get(field):
                for name, data in contents(self.release.get(kind, source[key])).items():
                    (folder / name).write_bytes(data)
                    (folder / name).chmod(source["defaultMode"])
        return folder

    def _connect(self):
        self.node.network.run(
            f"ip link add pod{self.number} type veth peer name eth0 netns {self.network.pid}; "
            f"ip link set pod{self.number} master pods up"
        )
        self.network.run(
            f"ip link set lo up; ip address add {self.address}/24 dev eth0; ip link set eth0 up"
        )

    def _run_containers(self):
        for spec in self.spec.get("initContainers", []):
            if code := self._supervise(Container(self, spec, self.node.image)):
                return code
        (spec,) = self.spec["containers"]
        self.main = Container(self, spec, self.node.image)
        while True:
            code = self._supervise(self.main)
            once = self.spec["restartPolicy"] == "Never"
            if once or self.node.stopping.is_set() or self.deleted.wait(1):
                return code

    def _supervise(self, container):
        container.start()
        process, deadline = container.process, None
        if container is self.main:
            self._report("Running", {"running": {}}, ready=False)
        while process.poll() is None:
            if self.node.stopping.wait(POLL_SECONDS) or (deadline and time.monotonic() > deadline):
                process.kill()
            elif self.deleted.is_set() and not deadline:
                deadline = time.monotonic() + self.spec["terminationGracePeriodSeconds"]
                process.terminate()
            elif container is self.main and not self.is_ready and self.passes("readinessProbe"):
                self._report("Running", {"running": {}}, ready=True)
        return process.returncode % 256

    def passes(self, probe):
        match self.main.spec.get(probe):
            case {"grpc": {"port": port, **rest}}:
                service = rest.get("service", "").encode()
                message = b"\n%c%s" % (len(service), service)
                words = [
                    "--http2-prior-knowledge",
                    "--data-binary",
                    "@-",
                    "--header",
                    "te:trailers",
                ]
                words += ["--header", "content-type:application/grpc"]
                url = f"http://{self.address}:{port}/grpc.health.v1.Health/Check"
                request = len(message).to_bytes(5) + message
                return self.node.curl(*words, url, stdin=request) == SERVING
            case {"httpGet": {"port": port, "path": path, "scheme": scheme}}:
                url = f"{scheme}://{self.address}:{port}{path}"
                # Like a kubelet, it does not check the certificate.
                words = ["--insecure", "--output", os.devnull, "--write-out", "%{http_code}"]
                return self.node.curl(*words, url) == b"200"
        return True

    def _report(self, phase, state, ready):
        (spec,) = self.spec["containers"]
        container = {"name": spec["name"], "image": spec["image"], "state": state, "ready": ready}
        status = {
            "phase": phase,
            "podIP": self.address,
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [container],
        }
        self.release.plane.request("PATCH", f"{self._path}/status", {"status": status})
        self.is_ready = ready
