"""--report run.html, in a browser."""

import re

from selenium.webdriver import ActionChains

from tests.watch.browser import MARKUP
from tests.watch.exhibit import exhibit, page_of


def test_it_shows_stages_operators_keys_and_caches(rig, browser):
    browser.open(page_of(rig, "--compression=zstd:3", "skew", 4000))
    assert browser.driver.title == "exhibit: done"
    assert browser.texts("#stage-graph .node.is-done b") == ["Stage 1", "Stage 2", "Stage 3"]
    assert len(browser.texts("#stage-graph path")) == 2

    operators = browser.rows(browser.open_stage(1) + " .body > :first-child")
    assert [re.sub(r"\d+$", "N", row[0]) for row in operators] == [
        "Range exhibit.cc:N",
        "Map exhibit.cc:N",
        "Cache ",
    ]
    assert [row[1] for row in operators] == ["4,000"] * 3
    shuffle = browser.open_stage(2)
    assert browser.rows(f"{shuffle} .keys") == [
        ['"hot"', "2,000", "50%", ""],
        ['"warm"', "500", "13%", ""],
    ]
    assert "registered, zstd level 3" in browser.texts(f"{shuffle} dd")
    ((_, _, level, state, rows, _, where),) = browser.rows("#caches")
    assert (level, state, rows) == ("serialized", "freed", "4,000")
    assert where.startswith("this machine: ")
    assert browser.rows("#counters") == [["hot", "4,000"]]


def test_it_loads_nothing_and_its_policy_forbids_that(rig, browser):
    browser.open(page_of(rig, "skew", 10))
    assert browser.evaluate("performance.getEntriesByType('resource')") == []
    (policy,) = browser.each("meta[http-equiv=Content-Security-Policy]", "e.content")
    assert policy.startswith("default-src 'none';")
    assert not re.search("unsafe|self|http|[*]", policy)


def test_keys_and_counters_stay_text(rig, browser):
    browser.open(page_of(rig, "skew", 100, MARKUP))
    assert browser.rows(browser.open_stage(2) + " .keys")[0][0] == f'"{MARKUP}"'
    assert browser.rows("#counters") == [[MARKUP, "100"]]
    assert browser.texts("img") == []


def test_a_failure_is_shown_with_its_log_as_text(rig, browser):
    rig.add_worker()
    browser.open(page_of(rig, "throw", 1, MARKUP, status=1))
    assert browser.driver.title == "exhibit: failed"
    assert f"threw: {MARKUP}" in browser.find("#error").text
    (summary,) = browser.texts(".failure summary")
    assert re.search(f"stage 1, task 0 · on {rig.workers[0].address} · at .* · 3 times", summary)
    assert browser.find(".failure .log").text.endswith(f"line 0\nlast words: {MARKUP}")
    assert browser.texts("#logs pre") == [f"line 0\nlast words: {MARKUP}\n" * 3]
    assert browser.each("#stage-graph .node", "e.className") == [
        "node is-failed",
        "node is-not-run",
    ]
    assert len(browser.texts("#timeline .is-failed")) == 3
    assert browser.texts("img") == []


def test_a_driver_that_cannot_start_replaces_the_earlier_page(rig, browser):
    page = page_of(rig, "skew", 10)
    rig.add_worker().shut_down()
    exhibit(rig, "--report=run.html", "skew", 10, status=1)
    browser.open(page)
    assert "cannot use worker" in browser.find("#error").text
    assert browser.texts(".stage") == []


def test_it_follows_the_colour_scheme(rig, browser):
    browser.open(page_of(rig, "skew", 10))
    for scheme in ["dark", "light"]:
        browser.set_scheme(scheme)
        (colours,) = browser.each(
            "body", "[getComputedStyle(e).color, getComputedStyle(e).backgroundColor]"
        )
        text, ground = (sum(map(int, re.findall(r"\d+", colour))) for colour in colours)
        assert (text - ground if scheme == "dark" else ground - text) > 500


def test_many_tasks_share_spans_and_the_timeline_zooms(rig, browser):
    tasks = 6000
    page = page_of(rig, "--in-process", "tasks", tasks, "out")
    assert page.stat().st_size < 600_000
    browser.open(page)
    assert browser.texts(".stage .progress") == [f"{tasks:,}/{tasks:,}"]
    spans = browser.each("#timeline rect", "e.span.tasks")
    assert sum(spans) == tasks
    assert 500 < len(spans) <= 5001

    track = browser.find(".track")
    browser.evaluate("arguments[0].scrollIntoView()", track)
    actions = ActionChains(browser.driver, duration=0)
    actions.drag_and_drop_by_offset(track, 50, 0).perform()
    assert len(browser.texts("#timeline rect")) < len(spans) / 2
    actions.double_click(browser.find(".axis")).perform()
    assert len(browser.texts("#timeline rect")) == len(spans)


def test_a_long_lived_driver_keeps_its_latest_stages(rig, browser):
    page = page_of(rig, "--in-process", "jobs", 8000)
    assert page.stat().st_size < 1_000_000
    browser.open(page)
    assert browser.texts(".stage .name") == [str(stage) for stage in range(7701, 8001)]
    assert browser.texts("#stage-note") == ["7,700 more are not shown"]
    assert max(browser.each("#timeline rect", "e.span.stage")) == 8000
