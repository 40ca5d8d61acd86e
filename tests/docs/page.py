"""Finds the samples of a Markdown page.

A block whose first line is a comment with a file's name, such as `// job.cc` or `# steps.py`, is
that file. Every `cpp` block must be one. In a `console` block, a line that starts with `$ ` is a
command, which a backslash or a here-document continues, and the lines after it are its output.
There a line `...` stands for any lines, and `...` inside a line for any text.
"""

import re
from dataclasses import dataclass, field

BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?://|#) (\w[\w./-]*\.\w+)")
HERE_DOCUMENT = re.compile(r"(?<!<)<<\s*['\"]?(\w+)")


@dataclass
class File:
    name: str
    text: str


@dataclass
class Command:
    line: int
    text: str
    shown: list[str] = field(default_factory=list)

    def in_background(self):
        return self.text.endswith("&")

    def shows_text(self):
        return any(line != "..." for line in self.shown)

    def shows(self, output):
        pattern = "".join(
            "(?:.*\n)*"
            if line == "..."
            else ".*".join(map(re.escape, line.rstrip().split("..."))) + "\n"
            for line in self.shown
        )
        return bool(re.fullmatch(pattern, "".join(f"{s.rstrip()}\n" for s in output.splitlines())))

    def is_unfinished(self):
        here = HERE_DOCUMENT.search(self.text)
        return self.text.endswith("\\") or (here and here[1] not in self.text.splitlines())


def parse_console(lines, first_line):
    commands = []
    for number, line in enumerate(lines, first_line):
        if commands and commands[-1].is_unfinished():
            commands[-1].text += f"\n{line}"
        elif line.startswith("$ "):
            commands.append(Command(number, line[2:]))
        else:
            assert commands, f"line {number}: a console block must start with `$ `"
            commands[-1].shown.append(line)
    return commands


def parse(markdown):
    """Returns the page's files and commands, in order."""
    samples = []
    for block in BLOCK.finditer(markdown):
        indent, language, body = block.groups()
        lines = [line.removeprefix(indent) for line in body.splitlines()]
        first_line = markdown.count("\n", 0, block.start(3)) + 1
        if language == "console":
            samples += parse_console(lines, first_line)
        elif lines and (name := FILE_NAME.fullmatch(lines[0])):
            samples.append(File(name[1], "\n".join(lines) + "\n"))
        else:
            assert language != "cpp", f"line {first_line}: a cpp block must start with `// NAME.cc`"
    return samples
