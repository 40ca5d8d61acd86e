"""An image that ./dev builds, in a container store of the test's own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

DEV = Path(__file__).resolve().parents[2] / "dev"


class Image:
    def __init__(self, folder, packages, *options):
        if not shutil.which("buildah") or os.geteuid() != 0:
            pytest.skip("the image's tests need buildah, and root to run it as another user")
        self.folder = folder
        (folder / "storage.conf").write_text(
            f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/run"\n'
        )
        self._environment = os.environ | {
            "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
            "BUILDAH_ISOLATION": "chroot",
        }
        build = [DEV, "image", "--tag=tested", f"--packages={packages}", *options]
        subprocess.run(build, env=self._environment, check=True)
        self._container = self.buildah("from", "--pull-never", "localhost/tested")
        self.root = Path(self.buildah("mount", self._container))
        self.variables = json.loads(self.buildah("inspect", "tested"))["OCIv1"]["config"]["Env"]

    def buildah(self, *words):
        return subprocess.check_output(
            ["buildah", *words], env=self._environment, text=True
        ).strip()

    def run(self, script):
        return self.buildah("run", self._container, "bash", "-ec", script)

    def megabytes(self):
        return int(subprocess.check_output(["du", "-sm", self.root]).split()[0])

    def remove(self):
        shutil.rmtree(self.folder)
