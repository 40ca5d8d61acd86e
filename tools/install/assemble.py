"""Fills a folder with an installation of Weir, from the manifest that prefix.bzl writes.

Usage: assemble.py MANIFEST.json FOLDER
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)

# The second -I serves the headers' own includes, which are rooted at the checkout.
PKG_CONFIG = """\
prefix=${{pcfiledir}}/../..
includedir=${{prefix}}/include
libdir=${{prefix}}/lib
toolchain={toolchain}
cxx=${{toolchain}}/bin/clang++

Name: Weir
Description: A distributed, shuffle-oriented dataflow engine
Version: {version}
Cflags: -std=c++23 -pthread -DNDEBUG {defines} -I${{includedir}} -I${{includedir}}/weir \
-isystem${{toolchain}}/include
Libs: -L${{libdir}} -L${{toolchain}}/lib -Wl,-rpath,${{toolchain}}/lib -Wl,--enable-new-dtags \
-Wl,--gc-sections -Wl,--as-needed -lweir {link_flags} -pthread
"""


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

    (prefix / "lib/pkgconfig").mkdir(parents=True)
    (prefix / "lib/pkgconfig/weir.pc").write_text(
        PKG_CONFIG.format(
            toolchain=manifest["toolchain"],
            version=manifest["version"],
            defines=" ".join(f"-D{define}" for define in manifest["defines"]),
            link_flags=" ".join(manifest["link_flags"]),
        )
    )
    # `q` appends, so objects from different folders may share a name.
    archive = [f"{manifest['toolchain']}/bin/ar", "qcD", f"{prefix}/lib/libweir.a"]
    subprocess.run([*archive, *manifest["objects"]], check=True)


if __name__ == "__main__":
    main()
