"""Writes a C++ source that holds the `weir` package as a zip archive: embed.py OUTPUT FILE..."""

import io
import sys
import zipfile
from pathlib import Path

TEMPLATE = """#include <string_view>

namespace weir::python {{
std::string_view PackageArchive() {{ return {{"{text}", {size}}}; }}
}}  // namespace weir::python
"""


def main(output: str, *files: str) -> None:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for file in sorted(files):
            name = file[file.rindex("python/weir/") :].removeprefix("python/")
            archive.writestr(zipfile.ZipInfo(name), Path(file).read_bytes())
    data = stream.getvalue()
    text = "".join(f"\\{byte:03o}" for byte in data)
    Path(output).write_text(TEMPLATE.format(text=text, size=len(data)))


if __name__ == "__main__":
    main(*sys.argv[1:])
