"""Random pipelines under random edits, against a plain model of values and of what must run."""

import random
from dataclasses import dataclass

import pytest

FILES = ("f0", "f1")


@dataclass
class Step:
    """Sums its sources and `offset`, modulo 3, so that equal results are common."""

    sources: list
    offset: int
    has_product: bool


class Model:
    def __init__(self, rng):
        self.files = {name: rng.randrange(3) for name in FILES}
        self.steps = {}
        for i in range(9):
            sources = rng.sample([*FILES, *self.steps], rng.randint(1, 2))
            self.steps[f"s{i}"] = Step(sources, rng.randrange(3), rng.random() < 0.6)
        self.made_from = {}  # For each product on disk.

    def pipeline(self):
        steps = {name: {"read": f"{name}.csv"} for name in FILES}
        for name, step in self.steps.items():
            total = " + ".join(f"{source}.n" for source in step.sources)
            query = f"SELECT ({total} + {step.offset}) % 3 AS n FROM {', '.join(step.sources)}"
            steps[name] = {"sql": query}
            if step.has_product:
                steps[name]["product"] = f"out/{name}.csv"
        return {"steps": steps}

    def value(self, name):
        if name in FILES:
            return self.files[name]
        step = self.steps[name]
        return (sum(map(self.value, step.sources)) + step.offset) % 3

    def is_stored(self, name):
        return name in self.steps and self.steps[name].has_product

    def recipe(self, name):
        if name in FILES:
            return ("file", self.files[name])
        step = self.steps[name]
        inputs = [self.value(s) if self.is_stored(s) else self.recipe(s) for s in step.sources]
        return (step.offset, *inputs)

    def upstream(self, name, through):
        sources = self.steps[name].sources if name in self.steps else []
        return {name}.union(*(self.upstream(s, through) for s in sources if through(s)))

    def run(self, named, force):
        """Returns the steps that run, and those that are looked at."""
        chosen = set().union(*(self.upstream(name, bool) for name in named or self.steps))
        ran = set()
        for name in filter(self.is_stored, chosen):
            is_forced = force and (not named or name in named)
            if is_forced or self.made_from.get(name) != self.recipe(name):
                self.made_from[name] = self.recipe(name)
                ran |= self.upstream(name, lambda source: not self.is_stored(source))
        return ran, chosen


def change_something(rng, model, project):
    name = rng.choice(list(model.steps))
    match rng.randrange(5):
        case 0 | 1:
            file = rng.choice(FILES)
            model.files[file] = rng.randrange(3)
            project.write(f"{file}.csv", f"n\n{model.files[file]}\n")
        case 2:
            model.steps[name].offset = rng.randrange(6)
        case 3:
            model.steps[name].has_product ^= True
        case 4:
            (project / f"out/{name}.csv").unlink(missing_ok=True)
            model.made_from.pop(name, None)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 12))]
)
def test_exactly_the_right_steps_run(project, seed):
    rng = random.Random(seed)
    model = Model(rng)
    for name, value in model.files.items():
        project.write(f"{name}.csv", f"n\n{value}\n")
    for _ in range(20):
        project.pipeline(model.pipeline())
        named = rng.sample(list(model.steps), rng.choice([0, 0, 1, 2]))
        force = rng.random() < 0.15
        words = [*named, *["--force"] * force]
        ran, chosen = model.run(named, force)
        if rng.random() < 0.2:
            assert project.run(*words, "--no-side-effects") == ran
        assert project.run(*words) == ran
        for name in filter(model.is_stored, chosen):
            assert project.read(f"out/{name}.csv") == f"n\n{model.value(name)}\n"
        for _ in range(rng.randrange(3)):
            change_something(rng, model, project)
