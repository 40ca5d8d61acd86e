"""The runner of samples must itself notice a page that is wrong."""

import os
import select

import pytest

from tests.docs.page import parse
from tests.docs.shell import run_samples


@pytest.fixture
def run(tmp_path):
    return lambda markdown: run_samples(parse(markdown), tmp_path, tmp_path, dict(os.environ))


def console(*lines):
    return "\n".join(["```console", *lines, "```\n"])


def test_files_and_variables_last_for_the_page(run):
    run(
        "```cpp\n// a.cc\nint a;\n```\n"
        + console("$ NAME=\\", "a.cc", "$ cat >>$NAME <<'END'", "$ more", "END")
        + console("$ tail -2 $NAME | cut -c3-; seq 9 >&2", "t a;", "m...e", "...", "9")
        + console("$ ls missing", "ls: ...missing...")
    )


@pytest.mark.parametrize(
    ("markdown", "complaint"),
    [
        (console("$ echo 1", "2"), "line 2: .*\nprinted:\n1"),
        (console("$ echo 1"), "printed"),
        (console("$ seq 2", "1...2"), "printed"),
        (console("$ ls missing", "..."), "failed with 2"),
        (console("$ exit"), "ended the shell"),
        (console("output"), "must start with"),
        ("```cpp\nint a;\n```\n", "must start with"),
    ],
)
def test_a_wrong_page_fails(run, markdown, complaint):
    with pytest.raises(AssertionError, match=complaint):
        run(markdown)


def test_a_background_command_is_awaited_and_ends_with_the_page(run, tmp_path):
    os.mkfifo(tmp_path / "held")
    held = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    run(console("$ (exec 3>held; touch ready; echo up; sleep 99) &", "up", "$ ls ready", "ready"))
    assert select.select([held], [], [], 20)[0]
    assert os.read(held, 1) == b""
    os.close(held)
