"""Runs a page's samples as a reader would: in one folder and one shell."""

import os
import select
import shlex
import signal
import subprocess
import time

from tests.docs.page import File

COMMAND_SECONDS = 600  # `./dev` may have to build first.
START_UP_SECONDS = 20


def run_command(shell, command, log):
    shell.stdin.write(f"eval {shlex.quote(command.text)} </dev/null >{log} 2>&1; echo $?\n")
    shell.stdin.flush()
    place = f"line {command.line}: $ {command.text}"
    assert select.select([shell.stdout], [], [], COMMAND_SECONDS)[0], f"{place}\ndid not end"
    status = shell.stdout.readline().strip()
    assert status, f"{place}\nended the shell"

    def output():
        return log.read_text(errors="replace")

    if command.in_background():
        if not command.shown:
            return
        # Its output comes later, and tells a reader that the next command may start.
        deadline = time.monotonic() + START_UP_SECONDS
        while not command.shows(output()) and time.monotonic() < deadline:
            time.sleep(0.01)
    shown = "\n".join(command.shown)
    assert command.shows(output()), f"{place}\nprinted:\n{output()}\nbut the page shows:\n{shown}"
    # A page may show an error, but `...` must not hide one.
    assert status == "0" or command.shows_text(), f"{place}\nfailed with {status}:\n{output()}"


def run_samples(samples, folder, private, environment):
    """Runs in `folder`. Credentials, scratch files and logs go to `private`."""
    with subprocess.Popen(
        ["bash"],
        cwd=folder,
        env=environment | {"XDG_CONFIG_HOME": str(private / "config"), "TMPDIR": str(private)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            for sample in samples:
                if isinstance(sample, File):
                    (folder / sample.name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / sample.name).write_text(sample.text)
                else:
                    run_command(shell, sample, private / f"line-{sample.line}.log")
        finally:
            os.killpg(shell.pid, signal.SIGKILL)  # With all that the page left running.
