"""What conda records about the packages of an environment."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    license: str
    download: Path  # Where the installer unpacked it.

    def info(self) -> Path:
        if not (self.download / "info").is_dir():
            sys.exit(
                f"dev: {self.download}, which has the licence of {self.name}, has been cleaned "
                "away; delete the folder `weir` in your cache, so that ./dev installs it again"
            )
        return self.download / "info"

    def requirements(self) -> list[str]:
        """What a package that links to this one must depend on."""
        file = self.info() / "run_exports.json"
        exports = json.loads(file.read_text()) if file.exists() else {}
        # rattler-build refuses the short way to ask for a build.
        exported = [need.replace("=*=", "* ") for need in exports.get("weak", [])]
        return [f"{self.name} >={self.version}", *exported]


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.packages: dict[str, Package] = {}
        self._owners: dict[Path, Package] = {}
        for file in sorted(folder.glob("conda-meta/*.json")):
            record = json.loads(file.read_text())
            package = Package(
                record["name"],
                record["version"],
                record.get("license", ""),
                Path(record["extracted_package_dir"]),
            )
            self.packages[package.name] = package
            self._owners |= {self.folder / name: package for name in record["files"]}

    def owner(self, library: str) -> Package | None:
        """Gives None for the system's own libraries."""
        return self._owners.get(self.folder / "lib" / library)


def write_licenses(packages: set[Package], folder: Path) -> None:
    """Fills `folder` with each package's licence files, and a list of the packages."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for package in sorted(packages, key=lambda package: package.name):
        lines.append(f"{package.name}\t{package.version}\t{package.license}\n")
        if (texts := package.info() / "licenses").is_dir():
            shutil.copytree(texts, folder / package.name)
    (folder / "packages.tsv").write_text("".join(lines))
