import os
import signal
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


@pytest.mark.parametrize(
    "command",
    [
        [sys.executable, "-c", "print(${v} + 1)"],
        f'{sys.executable} -c "print(${{v}} + 1)"',
        f"{sys.executable} <<END\nprint(${{v}} + 1)\nEND",
        ["awk", "-v", "n=1", "BEGIN { print ${v} + n }"],
        "echo $(( ${v} + 1 ))",
        "if [[ ${v} -gt 0 ]]; then echo 2; fi",
        "eval echo $(expr ${v} + 1)",
        "timeout 9 sh -c 'expr ${v} + 1'",
    ],
    ids=str,
)
def test_only_a_plain_word_may_stand_in_code(project, command):
    step = {"command": command, "stdout": True, "product": "a.txt"}
    project.pipeline({"params": {"v": "${env.V}"}, "steps": {"a": step}})
    assert "pass it as a further argument" in project.error("run", env={"V": "x[$(touch ran)0]"})
    project.run(env={"V": "1"})
    assert project.read("a.txt") == "2\n"


def test_here_documents(project):
    def write(end):
        script = (
            f"cat > ${{product}} <<{end}\nit's ${{env.V}}\nEND\necho ${{env.V}} >> ${{product}}"
        )
        project.pipeline({"steps": {"a": {"command": script, "product": "a.txt"}}})

    write("END")
    project.run(env={"V": HOSTILE})
    assert project.read("a.txt") == f"it's {HOSTILE}\n{HOSTILE}\n"
    write("'END'")
    assert "take the quotes off" in project.error("run", env={"V": "x"})


@pytest.mark.parametrize(
    "command",
    [
        "LC_ALL=C tool",
        "for i in 1; do timeout 9 tool; done; echo ran >> log.txt",
        ["env", "tool"],
        "sh bin/*",
        "cd bin && sh ./tool",
    ],
    ids=str,
)
def test_it_depends_on_whatever_it_names(project, command):
    env = {"PATH": f"{project / 'bin'}:{os.environ['PATH']}"}
    project.pipeline({"steps": {"a": {"command": command, "stdout": True, "product": "a.txt"}}})
    for word in ["one", "two"]:
        project.write("bin/tool", f"#!/bin/sh\necho {word}\n").chmod(0o755)
        assert [project.run(env=env), project.run(env=env)] == [{"a"}, set()]
        assert project.read("a.txt") == f"{word}\n"


def test_the_path_of_another_product_is_refused(project):
    project.pipeline(
        """
        steps:
          a: {sql: SELECT 1, product: out/a.csv}
          b: {command: cat ./out/a.csv, stdout: true, product: out/b.csv}
        """
    )
    assert "is the product of a; write ${inputs.a}" in project.error("run")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_the_children_of_a_script_end_with_the_run(project, number):
    project.pipeline('steps: {a: {command: "echo started; sleep 600 | cat", side_effect: true}}')
    with project.start("run") as run:
        assert run.stdout.readline() == "started\n"
        run.send_signal(number)
        run.communicate(timeout=60)  # They hold its pipes.
    assert run.returncode != 0


@pytest.mark.parametrize(
    ("fits", "is_cut", "kind"),
    [
        ("TIMESTAMP '2024-01-31'", "TIMESTAMP '2024-01-31 10:00'", "DATE"),
        ("'2024-01-31'", "'2024-01-31 10:00'", "DATE"),
        ("1.2e0", "1.256e0", "DECIMAL(4,1)"),
        ("1.200", "1.256", "DECIMAL(4,1)"),
        ("'1.20'", "'1.256'", "DECIMAL(4,1)"),
        ("'9007199254740993'", "'1.5'", "BIGINT"),
        ("1", "2", "BOOLEAN"),
    ],
)
def test_a_cast_cuts_nothing_off(project, fits, is_cut, kind):
    def step(value):
        return {
            "sql": f"FROM (VALUES ({value}), (NULL)) t(v)",
            "schema": {"v": kind},
            "schema_mode": "cast",
        }

    project.pipeline({"steps": {"fits": step(fits), "cut": step(is_cut)}})
    assert len(project.show("fits")) == 2
    assert "column v must" in project.error("show", "cut")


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
