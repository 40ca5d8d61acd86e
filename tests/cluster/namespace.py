"""Private mounts and networks, which need no rights where user namespaces are allowed."""

import shutil
import subprocess
from pathlib import Path

import pytest


class Namespace:
    """Lasts until close(). Commands that follow `prefix` run inside it."""

    def __init__(self, kind, inside=None):
        for tool in ["unshare", "nsenter", *(["ip"] if kind == "net" else [])]:
            if not shutil.which(tool):
                pytest.skip(f"{tool} is not installed")
        unshare = [*inside.prefix, "unshare"] if inside else ["unshare", "--map-root-user"]
        command = [*unshare, f"--{kind}", "sh", "-c", "echo ready && exec cat"]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self._holder.stdout.readline():
            self.close()
            pytest.skip(f"this user may not make {kind} namespaces")
        self.pid = self._holder.pid
        self.prefix = ["nsenter", f"--target={self.pid}", "--user", "--preserve-credentials"]
        self.prefix.append(f"--{kind}")

    def run(self, script):
        subprocess.run([*self.prefix, "sh", "-ec", script], check=True)

    def cover(self, folder, size="64m"):
        """Mounts an empty disk over `folder`, and returns a path to it from outside."""
        folder.mkdir(exist_ok=True)
        self.run(f"mount -t tmpfs -o size={size} none '{folder}'")
        return Path(f"/proc/{self.pid}/root{folder}")

    def close(self):
        self._holder.communicate()
