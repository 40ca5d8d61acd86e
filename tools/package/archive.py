"""The archive: the programs with every shared library that they need but glibc's."""

import tarfile
from pathlib import Path

from tools.package.binaries import copy_relocated, needed_libraries
from tools.package.build import VERSION, Build
from tools.package.environments import write_licenses

NAME = f"weir-{VERSION}-linux-x86_64"


def all_libraries(build: Build) -> set[str]:
    pending, found = list(build.programs), set[str]()
    while pending:
        new = needed_libraries(pending.pop(), build.toolchain) - found
        found |= new
        pending += [build.toolchain.folder / "lib" / name for name in new]
    return found


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def make_archive(build: Build, work: Path, output: Path) -> Path:
    prefix = work / NAME
    build.install_commands(prefix)
    libraries = all_libraries(build)
    # Each already looks for the others in its own folder.
    for name in libraries:
        copy_relocated(
            build.toolchain.folder / "lib" / name, prefix / "lib" / name, build.toolchain
        )
    owners = set(filter(None, map(build.toolchain.owner, libraries)))
    write_licenses(owners | build.header_packages(), prefix / "share/licenses")

    path = output / f"{NAME}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        archive.add(prefix, NAME, filter=without_owner)
    return path
