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

# The second include folder serves the headers' own includes, which are rooted at the checkout.
PKG_CONFIG = """\
prefix=${{pcfiledir}}/../..
includedir=${{prefix}}/include
libdir=${{prefix}}/lib
toolchain={toolchain}
cxx={cxx}

Name: Weir
Description: A distributed, shuffle-oriented dataflow engine
Version: {version}
Cflags: -std=c++23 -pthread {defines} -I${{includedir}} -I${{includedir}}/weir \
-isystem${{toolchain}}/include
Libs: -L${{libdir}} -L${{toolchain}}/lib -Wl,-rpath,${{toolchain}}/lib -Wl,--enable-new-dtags \
-Wl,--gc-sections -Wl,--as-needed -lweir {link_flags} -pthread
"""

CMAKE_CONFIG = """\
# Defines the target Weir::weir.
if(TARGET Weir::weir)
  return()
endif()
block()
  get_filename_component(prefix "${{CMAKE_CURRENT_LIST_DIR}}/../../.." ABSOLUTE)
  set(toolchain "{toolchain}")
  add_library(Weir::weir STATIC IMPORTED)
  set_target_properties(Weir::weir PROPERTIES IMPORTED_LOCATION "${{prefix}}/lib/libweir.a")
  target_compile_features(Weir::weir INTERFACE cxx_std_23)
  target_compile_options(Weir::weir INTERFACE -pthread {defines})
  target_include_directories(Weir::weir INTERFACE
    "${{prefix}}/include" "${{prefix}}/include/weir" "${{toolchain}}/include")
  target_link_directories(Weir::weir INTERFACE "${{toolchain}}/lib")
  target_link_options(Weir::weir INTERFACE -pthread
    "LINKER:-rpath,${{toolchain}}/lib,--enable-new-dtags,--gc-sections,--as-needed")
  target_link_libraries(Weir::weir INTERFACE {link_flags})
endblock()
"""

CMAKE_VERSION = """\
# Serves a request for this version, or for an earlier one of the same minor series.
set(PACKAGE_VERSION {version})
if(PACKAGE_FIND_VERSION VERSION_LESS_EQUAL {version}
    AND PACKAGE_FIND_VERSION VERSION_GREATER_EQUAL {series})
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL {version})
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
"""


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
    for name, template in {
        "lib/pkgconfig/weir.pc": PKG_CONFIG,
        "lib/cmake/Weir/WeirConfig.cmake": CMAKE_CONFIG,
        "lib/cmake/Weir/WeirConfigVersion.cmake": CMAKE_VERSION,
    }.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_text(template.format(**fields))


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
