"""A real etcd, API server and controller manager on loopback. There is no scheduler or kubelet."""

import contextlib
import json
import os
import secrets
import subprocess
from pathlib import Path

import requests

from tests.cluster.waiting import eventually
from tests.files.minio import free_address

CHART = Path(__file__).resolve().parents[2] / "deploy/chart"
CONTROLLERS = "cronjob,deployment,disruption,endpointslice,garbagecollector,job,replicaset"


class ControlPlane:
    def __init__(self, tools, folder):
        self.folder = folder
        self.url = f"https://{free_address()}"
        self.authority = str(folder / "apiserver.crt")
        self._token = secrets.token_hex(16)
        self._processes = []
        # Nothing of the user's own, so that no client can find another cluster.
        self.environment = {
            "PATH": f"{tools}/bin:{os.defpath}",
            "HOME": str(folder),
            "KUBECONFIG": str(folder / "kubeconfig"),
        }

    def start(self):
        folder, store, peer = self.folder, f"http://{free_address()}", f"http://{free_address()}"
        (folder / "tokens").write_text(f"{self._token},admin,1,system:masters\n")
        key = folder / "accounts.key"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True)
        cluster = {"server": self.url, "certificate-authority": self.authority}
        configuration = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "kubeconfig").write_text(json.dumps(configuration))
        self._spawn(
            "etcd",
            f"--data-dir={folder}/etcd",
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers={store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.url.split(':')[2]}",
            "--endpoint-reconciler-type=none",
            f"--cert-dir={folder}",
            f"--token-auth-file={folder}/tokens",
            "--anonymous-auth=false",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            f"--service-account-issuer={self.url}",
            "--service-cluster-ip-range=10.96.0.0/24",
        )
        eventually(self._is_ready)
        self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={folder}/kubeconfig",
            f"--controllers={CONTROLLERS}",
            "--leader-elect=false",
            "--secure-port=0",
        )

    def _spawn(self, *command):
        with open(self.folder / f"{command[0]}.log", "w") as log:
            self._processes.append(subprocess.Popen(command, env=self.environment, stderr=log))

    def _is_ready(self):
        with contextlib.suppress(OSError):
            return self.request("GET", "/readyz").ok

    def request(self, method, path, body=None):
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": f"application/{kind}"}
        with requests.Session() as session:
            session.trust_env = False
            return session.request(
                method, self.url + path, json=body, headers=headers, verify=self.authority
            )

    def stop(self):
        for process in reversed(self._processes):
            process.kill()
            process.wait()


class Release:
    """The release `demo`, in a new namespace that enforces Pod Security `restricted`."""

    def __init__(self, plane):
        self.plane = plane
        self.namespace = f"test-{secrets.token_hex(3)}"
        labels = {f"pod-security.kubernetes.io/{m}": "restricted" for m in ["enforce", "warn"]}
        metadata = {"name": self.namespace, "labels": labels}
        plane.request("POST", "/api/v1/namespaces", {"metadata": metadata}).raise_for_status()

    def run(self, program, *words, stdin=None):
        command = [program, f"--namespace={self.namespace}", *words]
        return subprocess.run(
            command, env=self.plane.environment, input=stdin, capture_output=True, text=True
        )

    def kubectl(self, *words):
        result = self.run("kubectl", *words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def try_install(self, values):
        words = ["upgrade", "--install", "demo", CHART, "--values=-"]
        return self.run("helm", *words, stdin=json.dumps(values))

    def install(self, values):
        """Installs or upgrades, and lets no warning pass."""
        result = self.try_install(values)
        assert (result.returncode, result.stderr) == (0, "")

    def uninstall(self):
        self.run("helm", "uninstall", "demo")

    def path(self, kind):
        group = {
            "cronjobs": "apis/batch/v1",
            "deployments": "apis/apps/v1",
            "endpointslices": "apis/discovery.k8s.io/v1",
            "jobs": "apis/batch/v1",
            "networkpolicies": "apis/networking.k8s.io/v1",
            "poddisruptionbudgets": "apis/policy/v1",
        }.get(kind, "api/v1")
        return f"/{group}/namespaces/{self.namespace}/{kind}"

    def all(self, kind, component=None):
        query = f"?labelSelector=app.kubernetes.io/component={component}" if component else ""
        return self.plane.request("GET", self.path(kind) + query).json()["items"]

    def get(self, kind, name):
        response = self.plane.request("GET", f"{self.path(kind)}/{name}")
        return response.json() if response.ok else None

    def create(self, kind, name, **fields):
        body = {"metadata": {"name": name}, **fields}
        self.plane.request("POST", self.path(kind), body).raise_for_status()

    def evict(self, pod):
        """Returns the HTTP status, which is 429 if a disruption budget forbids it."""
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        return self.plane.request("POST", f"{self.path('pods')}/{pod}/eviction", body).status_code
