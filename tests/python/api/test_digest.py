"""A notebook's function reruns when it has changed, and only then."""

import textwrap

import pytest
from weir._shipping import settings

from tests.python.api.scripts import run_script

CELL = textwrap.dedent("""
    from __future__ import annotations
    import dataclasses, enum, re
    import numpy as np
    import pandas as pd

    WORDS = {"a", "b", "c", "d"}
    WEIGHTS = np.arange(5000.0)
    FRAME = pd.DataFrame({"k": ["x", "y"]})
    UNUSED = 1

    class Side(enum.Enum):
        LEFT = 1

    @dataclasses.dataclass
    class Model:
        bias: int = 2

        @property
        def twice(self):
            return 2 * self.bias

    def depth(n):
        return 0 if n == 0 else 1 + depth(n - 1)

    def make(scale, pattern=re.compile("a+")):
        def step(size=3) -> pd.DataFrame:
            import json
            total = WEIGHTS[2500] + Model().twice + depth(size) + Side.LEFT.value + len(FRAME)
            hits = [word for word in sorted(WORDS) if word in {"a", "z"} and pattern.match(word)]
            return {"total": [scale * total], "hits": [json.dumps(hits)]}
        return step

    step = make(10)
""")


def digest(cell, file="cell-1"):
    names = {"__name__": "__main__"}
    exec(compile(cell, file, "exec"), names)
    return settings("step", {"python": names["step"]})["_digest"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"d"}', '"e"}'),
        ("5000.0)", "5000.0); WEIGHTS[2500] = 0"),
        ('"y"', '"z"'),
        ("LEFT = 1", "LEFT = 2"),
        ("int = 2", "int = 3"),
        ("2 * self", "2 + self"),
        ("1 + depth", "1.0 + depth"),
        ("a+", "a*"),
        ("size=3", "size=4"),
        ('"z"}', '"b"}'),
        ("make(10)", "make(11)"),
    ],
)
def test_a_change_to_code_or_to_a_used_value_counts(old, new):
    assert old in CELL
    assert digest(CELL.replace(old, new)) != digest(CELL)


def test_comments_places_and_unused_values_do_not_count():
    moved = "\n\n" + CELL.replace("import json", "import json  # Why.\n").replace("D = 1", "D = 2")
    assert digest(moved, "cell-2") == digest(CELL)


def test_a_script_is_up_to_date_in_a_new_process_until_its_module_changes(project):
    script = CELL + textwrap.dedent("""
        import weir

        def helped(step: pd.DataFrame):
            import helper
            return helper.ADDED + step["total"][0]

        pipeline = weir.Pipeline()
        pipeline.add_step(step, product="step.csv")
        pipeline.add_step(helped, product="helped.json")
        result = pipeline.run()
        print(result.ran, result.get_output(helped))
    """)
    project.write("helper.py", "ADDED = 1")
    assert run_script(project, script, PYTHONHASHSEED="1") == "['step', 'helped'] 25101.0\n"
    project.write("helper.py", "ADDED = 20")
    assert run_script(project, script, PYTHONHASHSEED="2") == "['helped'] 25120.0\n"


def test_a_module_that_runs_its_pipeline_as_it_loads_is_not_loaded_again(project):
    project.write(
        "eager.py",
        """
        import weir

        def one():
            return 1

        pipeline = weir.Pipeline()
        pipeline.add_step(one)
        print(pipeline.run().get_output(one))
        """,
    )
    assert run_script(project, "import eager") == "1\n"


def test_a_script_reruns_when_a_part_of_a_package_changes(project):
    script = """
        import package.deep.first
        import weir

        def dotted():
            return package.deep.first.N

        def inside():
            from package import second
            return second.N

        pipeline = weir.Pipeline()
        pipeline.add_step(dotted, product="dotted.json")
        pipeline.add_step(inside, product="inside.json")
        result = pipeline.run()
        print(result.ran, result.get_output(dotted), result.get_output(inside))
    """
    for name in ("__init__", "deep/__init__", "deep/first", "second"):
        project.write(f"package/{name}.py", "N = 1")
    run_script(project, script)
    project.write("package/deep/first.py", "N = 20")
    project.write("package/second.py", "N = 30")
    assert run_script(project, script) == "['dotted', 'inside'] 20 30\n"
