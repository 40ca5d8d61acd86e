"""The build's outputs, as the packages take them."""

import json
import os
import subprocess
from pathlib import Path

from tools.install.assemble import read_version
from tools.package.binaries import copy_program
from tools.package.environments import Environment, Package

ROOT = Path(__file__).resolve().parents[2]
VERSION = read_version(ROOT / "engine/version/version.h")
COMPLETIONS = {
    "bash": "share/bash-completion/completions/weir",
    "fish": "share/fish/vendor_completions.d/weir.fish",
    "zsh": "share/zsh/site-functions/_weir",
}


class Build:
    """REQUIRES: //:prefix is built."""

    def __init__(self) -> None:
        self.prefix = ROOT / "bazel-bin/prefix"
        self.manifest = json.loads(self.prefix.with_suffix(".json").read_text())
        self.programs = sorted(self.prefix.glob("bin/*"))
        self.toolchain = Environment(Path(os.environ["WEIR_TOOLCHAIN"]))

    def install_commands(self, prefix: Path) -> None:
        for program in self.programs:
            copy_program(program, prefix, self.toolchain)
        for shell, name in COMPLETIONS.items():
            script = subprocess.check_output([self.prefix / "bin/weir", "completion", shell])
            (prefix / name).parent.mkdir(parents=True)
            (prefix / name).write_bytes(script)

    def header_packages(self) -> set[Package]:
        """The libraries that are compiled into the programs, and so are named by none."""
        return {self.toolchain.packages[name] for name in ["cpp-httplib", "libboost-headers"]}
