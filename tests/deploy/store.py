"""MinIO on a node's network, as the pods' S3."""

import os
import subprocess
import sys

from tests.cluster.waiting import eventually
from tests.deploy.node import ADDRESS
from tests.files.minio import ENVIRONMENT, KEY, SECRET

ENDPOINT = f"http://{ADDRESS}:9000"
COPY = "import sys, pyarrow.fs; pyarrow.fs.copy_files(*sys.argv[1:])"


class Store:
    """Has the bucket `weir`. `values` lead the chart to it."""

    def __init__(self, node):
        self.node = node
        (node.folder / "minio/weir").mkdir(parents=True)
        settings = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(node.folder)}
        settings |= {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
        node.spawn(
            ["minio", "server", "--quiet", f"--address={ADDRESS}:9000", node.folder / "minio"],
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
        )
        keys = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
        node.release.create("secrets", "keys", stringData=keys)
        self.values = {"secret": "keys", "endpoint": ENDPOINT, "region": ENVIRONMENT["AWS_REGION"]}
        health = ["--write-out", "%{http_code}", f"{ENDPOINT}/minio/health/cluster"]
        eventually(lambda: node.curl(*health) == b"200")

    def _url(self, key):
        options = f"scheme=http&endpoint_override={ADDRESS}:9000&region={self.values['region']}"
        return f"s3://weir/{key}?{options}"

    def _copy(self, source, destination):
        command = [*self.node.network.prefix, sys.executable, "-c", COPY, source, destination]
        subprocess.run(command, env={"PATH": os.environ["PATH"], **ENVIRONMENT}, check=True)

    def put(self, path, key):
        self._copy(path, self._url(key))

    def get(self, key):
        self._copy(self._url(key), self.node.folder / "download")
        return self.node.folder / "download"
