import sys

import pytest

HOSTILE = "a  'b' \"c\" $(touch ran) `touch ran` ; touch ran \\ * ${product}"


@pytest.mark.parametrize(
    "script",
    [
        "printf %s ${text} > ${product}",
        'printf %s "${text}" > "${product}"',
        "printf %s '${text}' > '${product}'",
        '# it\'s a comment\nprintf %s "$(printf %s ${text})" > ${product}',
        ["timeout", "9", "sh", "-ec", "printf %s ${text} > ${product}"],
    ],
)
def test_a_value_in_a_script_stays_text(project, script):
    step = {"command": script, "product": "my out.txt", "params": {"text": "${env.TEXT}"}}
    project.pipeline({"steps": {"echo": step}})
    project.run(env={"TEXT": HOSTILE})
    assert project.read("my out.txt") == HOSTILE
    assert not (project / "ran").exists()


def test_a_value_cannot_be_pythons_code(project):
    step = {"command": [sys.executable, "-c", "print(${n})"], "side_effect": True}
    project.pipeline({"params": {"n": 1}, "steps": {"show": step}})
    assert "pass it as a further argument" in project.error("run")


def test_a_failure_inside_a_pipe_fails_the_step(project):
    project.pipeline('steps: {a: {command: "false | cat", stdout: true, product: a.txt}}')
    assert "step a: the command exited with status 1" in project.error("run")
    assert not (project / "a.txt").exists()


@pytest.mark.parametrize(
    "command", [["./copy.sh", "my data.txt"], "./copy.sh 'my data.txt' | cat"], ids=str
)
def test_it_depends_on_its_program_and_the_files_that_it_names(project, command):
    project.write("copy.sh", '#!/bin/sh\ncat "$1"\n').chmod(0o755)
    project.write("my data.txt", "one\n")
    project.pipeline({"steps": {"copy": {"command": command, "stdout": True, "product": "a.txt"}}})
    assert project.run() == {"copy"}
    assert project.run() == set()
    project.write("my data.txt", "two\n")
    assert project.run() == {"copy"}
    project.write("copy.sh", '#!/bin/sh\ncat "$1" "$1"\n')
    assert project.run() == {"copy"}
    assert project.read("a.txt") == "two\ntwo\n"


def test_what_a_side_effect_writes_does_not_rerun_it(project):
    project.pipeline(
        "steps: {log: {command: echo ran >> log.txt, side_effect: true, when: changed}}"
    )
    assert [project.run(), project.run()] == [{"log"}, set()]


def test_inputs_with_no_file_of_their_own(project):
    project.pipeline(
        """
        steps:
          rows: {sql: SELECT 1 AS a}
          note: {read: note.md}
          both:
            command: [cat, "${inputs.rows}", "${inputs.note}"]
            input_format: jsonl
            stdout: true
            product: both.txt
        """
    )
    project.write("note.md", "# Note\n")
    project.run()
    assert project.read("both.txt") == '{"a":1}\n# Note\n'


def test_rejects_are_listed_once_and_only_in_a_real_run(project):
    project.write("rows.csv", "n\n1\nx\n")
    project.pipeline(
        """
        steps:
          rows: {read: rows.csv, types: {n: INT}, rejects: bad.csv}
          a: {sql: FROM rows, product: a.csv}
          b: {sql: FROM rows, product: b.csv}
        """
    )
    project.run("--no-side-effects")
    assert project.files() == ["pipeline.yaml", "rows.csv"]
    project.run()
    assert project.read("a.csv") == project.read("b.csv") == "n\n1\n"
    assert len(project.read("bad.csv").splitlines()) == 2
