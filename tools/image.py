"""Builds Weir's container image with buildah, from the conda package and no base image."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.package.archive import NAME as ARCHIVE
from tools.package.build import ROOT, VERSION
from tools.package.environments import Environment, Package, write_licenses

PREFIX = "opt/weir"
# The programs serve command steps, `kubectl cp` and `weir submit --kubernetes`.
TOOLS = ["bash", "coreutils", "tar", "ca-certificates", "tzdata"]
# Only compilers, installers and people use these.
UNUSED = [
    "conda-meta",
    "include",
    "man",
    "bin/protoc*",
    "bin/grpc_*",
    "lib/*.a",
    "lib/cmake",
    "lib/pkgconfig",
    "lib/libprotoc.*",
    "lib/libgrpc_plugin_support.*",
    "lib/libgrpc*_unsecure.*",
    "lib/libgrpc_authorization_provider.*",
    "lib/python3.*/config-3.*",
    "lib/python3.*/ensurepip",
    "lib/python3.*/idlelib",
    "lib/python3.*/site-packages/pandas/tests",
    "lib/python3.*/site-packages/pyarrow/include",
    "lib/python3.*/site-packages/pyarrow/tests",
    "share/doc",
    "share/info",
    "share/locale",
    "share/man",
]
WITH_DEBUG_DATA = [
    "bin/python3.??",
    "lib/libgfortran.so.*",
    "lib/libpython3.*.so.*",
    "lib/libstdc++.so.*",
    "lib/python3.??/lib-dynload/*.so",
]
SYSTEM_FILES = {
    "etc/passwd": "root:x:0:0::/:/bin/sh\nweir:x:65532:65532::/tmp:/bin/sh\n",
    "etc/group": "root:x:0:\nweir:x:65532:\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}
SYSTEM_LINKS = {
    "bin/sh": "bin/bash",
    "bin/bash": "bin/bash",
    "usr/bin/env": "bin/env",
    "usr/share/zoneinfo": "share/zoneinfo",
    "etc/ssl/certs/ca-certificates.crt": "ssl/cacert.pem",
}


def install_packages(prefix: Path, channels: list[str], names: list[str]) -> set[Package]:
    command = ["micromamba", "create", "--yes", "--quiet", f"--prefix={prefix}"]
    command += [f"--relocate-prefix=/{PREFIX}", "--override-channels", "--strict-channel-priority"]
    command += [f"--channel={channel}" for channel in [*channels, "conda-forge"]]
    subprocess.run([*command, *TOOLS, *names], check=True, stdout=sys.stderr)
    return set(Environment(prefix).packages.values())


def install_weir(prefix: Path, packages: Path, arguments: argparse.Namespace) -> set[Package]:
    if not arguments.no_python:
        channel = str(packages.resolve() / "conda")
        return install_packages(prefix, [channel], [f"weir={VERSION}", *arguments.add])
    installed = install_packages(prefix, [], arguments.add)
    archive = packages / f"{ARCHIVE}.tar.gz"
    subprocess.run(["tar", "-xf", archive, "--strip-components=1", "-C", prefix], check=True)
    return installed


def shrink(prefix: Path) -> None:
    unused = [path for pattern in UNUSED for path in prefix.glob(pattern)]
    subprocess.run(["rm", "-rf", *unused], check=True)
    for path in [path for pattern in WITH_DEBUG_DATA for path in prefix.glob(pattern)]:
        if not path.is_symlink():
            # Not in place: the file may be a hard link into the installer's cache.
            subprocess.run(["strip", "--strip-debug", "-o", prefix / "stripped", path], check=True)
            (prefix / "stripped").replace(path)


def install_glibc(root: Path) -> Package:
    tools = [f"{ROOT}/dev", "tools", f"{ROOT}/deploy/image/environment.yml"]
    folder = Path(subprocess.check_output(tools, text=True).strip())
    (root / "lib64").mkdir()
    for library in folder.glob("x86_64-conda-linux-gnu/sysroot/lib64/*.so.*"):
        shutil.copy(library, root / "lib64")
    return Environment(folder).packages["sysroot_linux-64"]


def add_system_files(root: Path) -> None:
    for name in [*SYSTEM_FILES, *SYSTEM_LINKS]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    for name, text in SYSTEM_FILES.items():
        (root / name).write_text(text)
    for name, target in SYSTEM_LINKS.items():
        (root / name).symlink_to(f"/{PREFIX}/{target}")
    (root / "app").mkdir()
    (root / "tmp").mkdir()
    (root / "tmp").chmod(0o1777)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev image", description=__doc__)
    parser.add_argument("--tag", default=f"weir:{VERSION}", help="default: %(default)s")
    parser.add_argument(
        "--add",
        nargs="+",
        action="extend",
        default=[],
        metavar="PACKAGE",
        help="conda-forge packages to install too, such as scikit-learn=1.7",
    )
    parser.add_argument(
        "--no-python", action="store_true", help="a smaller image, made from the archive"
    )
    parser.add_argument(
        "--packages",
        type=Path,
        metavar="FOLDER",
        help="what ./dev package made earlier (default: package the checkout now)",
    )
    return parser.parse_args()


def build_image(arguments: argparse.Namespace, work: Path) -> None:
    packages = arguments.packages or work / "packages"
    if not arguments.packages:
        subprocess.run([ROOT / "dev", "package", packages], check=True, stdout=subprocess.DEVNULL)
    elif not (packages / "conda").is_dir():
        sys.exit(f"dev: {packages} has no conda package; ./dev package {packages} makes one")
    root = work / "root"
    installed = install_weir(root / PREFIX, packages, arguments)
    shrink(root / PREFIX)
    write_licenses({*installed, install_glibc(root)}, root / PREFIX / "share/weir/all-licenses")
    add_system_files(root)
    command = ["buildah", "build", "--quiet", f"--tag={arguments.tag}"]
    command += [f"--label=org.opencontainers.image.version={VERSION}"]
    subprocess.run([*command, f"--file={ROOT}/deploy/image/Containerfile", work], check=True)


def main() -> None:
    arguments = parse_arguments()
    for program in ["buildah", "micromamba"]:
        if not shutil.which(program):
            sys.exit(f"dev: building the image needs {program} on PATH")
    os.umask(0o022)  # The image's user owns none of its files.
    try:
        with tempfile.TemporaryDirectory() as work:
            build_image(arguments, Path(work))
    except subprocess.CalledProcessError as error:
        sys.exit(f"dev: {error.cmd[0]} failed; its message is above")


if __name__ == "__main__":
    main()
