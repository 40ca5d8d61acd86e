"""weir plot, and the steps on the driver's page."""

import random
import re
from xml.etree import ElementTree

import pytest

from tests.watch.browser import MARKUP

PIPELINE = """
steps:
  sales: {read: sales.csv}
  totals:
    sql: SELECT shop, sum(cents) AS cents FROM sales GROUP BY shop
    product: out/totals.csv
  split:
    command: [cp, "${inputs.rows}", "${product.copy}"]
    inputs: {rows: totals}
    product: {copy: out/copy.csv}
  notify:
    command: ["true"]
    inputs: {report: split.copy}
    side_effect: true
"""


@pytest.fixture
def shop(project):
    project.write("sales.csv", "shop,cents\nnorth,1\nsouth,2\nnorth,3\n")
    project.pipeline(PIPELINE)
    return project


def boxes_of(svg):
    """The rows of each step's box, by name."""
    groups = ElementTree.fromstring(svg).findall("{*}g")
    boxes = [[text.text for text in group.findall("{*}text")] for group in groups]
    return {name: rows for name, *rows in boxes}


def test_svg_has_ports_products_side_effects_and_status(shop):
    assert boxes_of(shop.output("plot")) == {
        "sales": ["read", "out of date"],
        "totals": ["sql", "out of date", "sales", "out/totals.csv"],
        "split": ["command", "out of date", "rows", "copy: out/copy.csv"],
        "notify": ["command, side effect", "out of date", "report"],
    }
    assert shop.files() == ["pipeline.yaml", "sales.csv"]
    shop.run()
    shop.write("out/copy.csv", "edited\n")
    boxes = boxes_of(shop.output("plot"))
    assert (boxes["totals"][1], boxes["split"][1]) == ("up to date", "blocked")


def test_mermaid_has_them_too(shop):
    lines = shop.output("plot", "--format=mermaid").splitlines()
    assert [line.strip() for line in lines if "classDef" not in line] == [
        "flowchart LR",
        's0["<b>sales</b><br/>read<br/>out of date"]:::out_of_date',
        's1["<b>totals</b><br/>sql<br/>out of date"]:::out_of_date',
        "s0 --> s1",
        's1 -.-> p1_0[("out/totals.csv")]',
        's2["<b>split</b><br/>command<br/>out of date"]:::out_of_date',
        's1 -->|"as rows"| s2',
        's2 -.->|"copy"| p2_0[("out/copy.csv")]',
        's3{{"<b>notify</b><br/>command, side effect<br/>out of date"}}:::out_of_date',
        's2 -->|"copy as report"| s3',
    ]


def test_the_name_of_the_output_chooses_the_format(shop):
    assert shop.output("plot", "--output=a.svg") + shop.output("plot", "--output=a.mmd") == ""
    assert shop.read("a.svg") == shop.output("plot")
    assert shop.read("a.mmd") == shop.output("plot", "--format=mermaid")
    assert ".svg or .mmd" in shop.error("plot", "--output=pipeline.yaml", status=2)
    assert "svg or mermaid" in shop.error("plot", "--format=png", status=2)
    assert "missing/a.svg" in shop.error("plot", "--output=missing/a.svg")


def test_the_output_replaces_only_a_plot(shop):
    for kind in ["svg", "mermaid", "svg"]:
        shop.output("plot", f"--format={kind}", "--output=picture")
        assert shop.read("picture") == shop.output("plot", f"--format={kind}")
    shop.write("logo.svg", "<svg ></svg>")
    for name in ["pipeline.yaml", "sales.csv", "logo.svg"]:
        before = shop.read(name)
        assert "not an earlier plot" in shop.error("plot", "--format=svg", f"--output={name}")
        assert shop.read(name) == before


def test_named_steps_come_with_what_they_read(shop):
    assert list(boxes_of(shop.output("plot", "totals"))) == ["sales", "totals"]
    assert "totals" in shop.weir("plot", "total").stderr


def test_paths_stay_text(project):
    path = '<i>"]) & \x01 `é`;.csv'
    project.pipeline({"steps": {"one": {"sql": "SELECT 1 AS x", "product": path}}})
    shown = path.replace("\x01", "\ufffd")
    assert boxes_of(project.output("plot"))["one"][-1] == shown
    (label,) = re.findall(r'\[\("(.*)"\)\]', project.output("plot", "--format=mermaid"))
    assert not set(label) & set('<>"`&[]()')
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == shown


@pytest.mark.parametrize("seed", range(2))
def test_no_box_or_edge_crosses_a_box(project, browser, seed):
    draw = random.Random(seed)
    steps, edges = {}, 0
    for index in range(40):
        sources = draw.sample(list(steps), min(len(steps), draw.randint(0, 3)))
        query = " UNION ALL ".join(f"FROM {source}" for source in sources) or "SELECT 1 AS x"
        steps[f"s{index}" + "x" * draw.randint(0, 30)] = {"sql": query}
        edges += len(sources)
    project.pipeline({"steps": steps})
    project.output("plot", "--output=plot.svg")
    browser.open(project / "plot.svg")
    assert (len(browser.texts(".box")), len(browser.texts("path"))) == (40, edges)
    assert browser.overlaps(".box") == []
    inside = "e.getBBox().x + e.getBBox().width <= e.parentNode.children[1].getBBox().width"
    assert all(browser.each("text", inside))
    boxes = browser.each(".box", "e.getBoundingClientRect().toJSON()")
    along = "[...Array(50).keys()].map(i => e.getPointAtLength(e.getTotalLength() * i / 49))"
    for points in browser.each("path", along + ".map(point => [point.x, point.y])"):
        for x, y in points:
            assert not any(
                box["left"] + 2 < x < box["right"] - 2 and box["top"] < y < box["bottom"]
                for box in boxes
            )


def test_a_loop_over_one_table_stays_level(project):
    steps = {"links": {"sql": "SELECT 1 AS x"}, "round0": {"sql": "FROM links"}}
    for i in range(1, 100):
        steps[f"round{i}"] = {"sql": f"FROM links JOIN round{i - 1} USING (x)"}
    project.pipeline({"steps": steps})
    assert int(ElementTree.fromstring(project.output("plot")).get("height")) < 300


def test_the_page_shows_each_step_and_labels_its_stages(shop, browser):
    shop.run("--report=run.html")
    browser.open(shop / "run.html")
    assert browser.texts("#step-graph .is-ran b") == ["sales", "totals", "split", "notify"]
    assert len(browser.texts("#step-graph path")) == 3
    assert "totals" in browser.texts(".stage .tag")
    browser.find("#step-graph .node:nth-of-type(2)").click()
    assert browser.texts("#step-note code") == ["pipeline.yaml:3"]

    shop.run("--report=run.html")
    browser.open(shop / "run.html")
    assert browser.texts("#step-graph .state") == ["skipped", "skipped", "skipped", "ran"]


def test_a_failed_step_is_shown_as_text(project, browser):
    query = "SELECT CAST(x AS INTEGER) AS x FROM cells"
    project.write("cells.csv", f"x,y\n{MARKUP},1\n")
    steps = {
        "cells": {"read": "cells.csv"},
        "bad": {"sql": query, "product": "bad.csv"},
        "later": {"sql": "FROM bad", "product": "later.csv"},
    }
    project.pipeline({"steps": steps})
    project.error("run", "--report=run.html")
    browser.open(project / "run.html")
    assert browser.texts("#step-graph .state")[1:] == ["failed", "not reached"]
    assert "<img src=x onerror=alert(1)>" in browser.find("#step-note").text
    assert browser.texts("img") == []
    assert len(browser.texts(".failure")) == 1


def test_a_step_that_fails_outside_any_task_is_a_failure_too(project, browser):
    step = {"sql": "SELECT 1 AS x", "product": "few.csv", "checks": {"min_rows": 2}}
    project.pipeline({"steps": {"few": step}})
    project.error("run", "--report=run.html")
    browser.open(project / "run.html")
    assert browser.texts(".failure summary b") == ["step few"]
    assert browser.texts(".failure pre")[0] in browser.find("#error").text
    assert browser.texts("#totals b")[-1] == "1"
