"""Frees compiled files from the toolchain's folder."""

import re
import subprocess
from pathlib import Path

from tools.package.environments import Environment

# Stands in messages, and in the paths of optional files such as OpenSSL's plugins.
NOMINAL_PREFIX = b"/opt/weir"
# The one file that the libraries cannot do without: libcurl checks S3's certificate against it.
AUTHORITIES = (NOMINAL_PREFIX + b"/ssl/cacert.pem", b"/etc/ssl/certs/ca-certificates.crt")


def copy_relocated(source: Path, destination: Path, toolchain: Environment) -> None:
    """Rewrites the C strings that name the toolchain, in place, as conda's installers do."""
    old = bytes(toolchain.folder)

    def rewrite(string: re.Match[bytes]) -> bytes:
        new = string[0].replace(old, NOMINAL_PREFIX).replace(*AUTHORITIES)
        return new.ljust(len(string[0]), b"\0")

    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.write_bytes(re.sub(re.escape(old) + b"[^\0]*", rewrite, source.read_bytes()))
    destination.chmod(0o644 if destination.suffix == ".a" else 0o755)


def copy_program(source: Path, prefix: Path, toolchain: Environment) -> None:
    """The copy takes its libraries from the `lib` beside its own folder."""
    program = prefix / "bin" / source.name
    copy_relocated(source, program, toolchain)
    subprocess.run(["patchelf", "--set-rpath", "$ORIGIN/../lib", program], check=True)


def needed_libraries(file: Path, toolchain: Environment) -> set[str]:
    """The toolchain's shared libraries that `file` names."""
    names = subprocess.check_output(["patchelf", "--print-needed", file], text=True).split()
    return set(filter(toolchain.owner, names))
