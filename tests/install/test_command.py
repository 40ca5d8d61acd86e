"""What the commands say about themselves."""

import os
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.files.minio import free_address

ROOT = Path(__file__).resolve().parents[2]
WEIR = ROOT / "bazel-bin/engine/cli/weir"
WORKER = ROOT / "bazel-bin/worker/weir-worker"
# Each prints what the shell would offer for the line in $LINE. zsh's builtins need a terminal.
ASK = {
    "bash": """source <(weir completion bash); read -ra COMP_WORDS <<<"$LINE"
        [[ $LINE == *' ' ]] && COMP_WORDS+=(''); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        $(complete -p weir | grep -o '_weir'); printf '%s\\n' "${COMPREPLY[@]}" """,
    "fish": 'weir completion fish | source; complete --do-complete "$LINE" | cut -f1',
    "zsh": """autoload compinit; compinit -Du; source <(weir completion zsh)
        _describe() { print -l -- ${${(P)2}%%:*} }; _files() {}
        words=("${(@s: :)LINE}"); CURRENT=$#words; $_comps[weir]""",
}


def weir(*words):
    return subprocess.run([WEIR, *words], capture_output=True, text=True)


def test_everything_has_one_version():
    version = tomllib.loads((ROOT / "python/pyproject.toml").read_text())["project"]["version"]
    assert weir("--version").stdout == f"weir {version}\n"
    assert subprocess.check_output([WORKER, "--version"], text=True) == f"weir-worker {version}\n"
    assert f"\nappVersion: {version}\n" in (ROOT / "deploy/chart/Chart.yaml").read_text()


def test_every_verb_has_examples_that_use_real_flags():
    verbs = re.findall(r"^  (\w+)  +[A-Z]", weir("--help").stdout, re.MULTILINE)
    assert {"run", "sql", "completion"} <= set(verbs)
    assert "session" not in verbs
    for verb in verbs:
        text = weir("help", verb).stdout
        examples = re.findall(rf"weir {verb}\b([^|&\n]*)", text.split("\nExamples:\n")[1])
        assert examples, verb
        used = {word for words in examples for word in shlex.split(words, comments=True)}
        for flag in filter(re.compile(r"--\w").match, used):
            assert f"\n  {flag.split('=')[0]} " in text, (verb, flag)


def test_a_misspelt_verb_gets_a_hint():
    result = weir("stauts")
    assert result.returncode == 2
    assert result.stderr == "weir: unknown verb stauts; did you mean status?\n"


@pytest.mark.parametrize(
    "shell", ["bash", *(pytest.param(name, marks=pytest.mark.full) for name in ["fish", "zsh"])]
)
def test_shells_complete_verbs_and_flags(request, shell, tmp_path):
    program = shell if shell == "bash" else request.getfixturevalue("tools") / shell

    def offers(line):
        environment = {"PATH": f"{WEIR.parent}:{os.defpath}", "HOME": str(tmp_path), "LINE": line}
        command = [program, "-c", ASK[shell]]
        return sorted(
            subprocess.check_output(command, env=environment, cwd=tmp_path, text=True).split()
        )

    assert offers("weir s") == ["serve", "show", "sql", "status", "submit"]
    assert offers("weir sql x --max-r") == ["--max-result-size", "--max-rows"]
    assert offers("weir completion ") == ["bash", "fish", "zsh"]
    assert offers("weir submit job -- --mem") == []


def test_workers_waits_for_as_many_as_it_is_told(tmp_path):
    address, credentials = free_address(), f"--credentials={tmp_path}"
    weir("credentials", tmp_path)
    wait = ["workers", f"--workers={address}", credentials, "--wait-for"]
    with (
        subprocess.Popen([WEIR, *wait, "1", "--timeout=30"]) as waiting,
        subprocess.Popen([WORKER, f"--listen={address}", credentials]) as worker,
    ):
        first, second = waiting.wait(), weir(*wait, "2", "--timeout=1")
        worker.terminate()
    assert (first, second.returncode) == (0, 1)
    assert "after 1 s, 1 of 2 workers are ready" in second.stderr
