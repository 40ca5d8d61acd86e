"""Fills a folder with an installation of Weir, from the manifest that prefix.bzl writes.

Usage: assemble.py MANIFEST.json FOLDER
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)
VERSION = re.compile(r'kVersion = "(.+)"')
TEMPLATES = Path(__file__).with_name("templates")


def read_version(header: Path) -> str:
    return str(VERSION.findall(header.read_text())[0])


def write_build_files(
    prefix: Path, manifest: dict[str, Any], version: str, toolchain: str, cxx: str
) -> None:
    """`toolchain` holds the third-party libraries, and may refer to ${prefix}."""
    fields = {
        "toolchain": toolchain,
        "cxx": cxx,
        "version": version,
        "series": version.rpartition(".")[0],
        "defines": " ".join(f"-D{define}" for define in ["NDEBUG", *manifest["defines"]]),
        "link_flags": " ".join(manifest["link_flags"]),
    }
    for template in TEMPLATES.rglob("*.in"):
        path = prefix / template.relative_to(TEMPLATES).with_suffix("")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(re.sub(r"@(\w+)@", lambda name: fields[name[1]], template.read_text()))


def needed_headers(headers: dict[str, str], public_folders: list[str]) -> set[str]:
    """Returns the names of the public headers and of every header that they include."""
    pending = [name for name in headers if name.split("/")[0] in public_folders]
    needed: set[str] = set()
    while pending:
        name = pending.pop()
        if name in headers and name not in needed:
            needed.add(name)
            pending += INCLUDE.findall(Path(headers[name]).read_text())
    return needed


def copy(source: str, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)


def main() -> None:
    manifest = json.loads(Path(sys.argv[1]).read_text())
    prefix = Path(sys.argv[2])

    for binary in manifest["binaries"]:
        copy(binary, prefix / "bin" / Path(binary).name)
    for name in needed_headers(manifest["headers"], manifest["public_folders"]):
        copy(manifest["headers"][name], prefix / "include/weir" / name.removeprefix("weir/"))

    version = read_version(Path(manifest["version_header"]))
    write_build_files(prefix, manifest, version, manifest["toolchain"], "${toolchain}/bin/clang++")
    # `q` appends, so objects from different folders may share a name.
    archive = [f"{manifest['toolchain']}/bin/ar", "qcD", f"{prefix}/lib/libweir.a"]
    subprocess.run([*archive, *manifest["objects"]], check=True)


if __name__ == "__main__":
    main()
