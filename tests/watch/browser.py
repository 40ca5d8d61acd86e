"""The system's Chromium, kept from the network, for pages that the tests make."""

import itertools
import os
import shutil

from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.cluster.waiting import eventually

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1280,900",
]
# It would run a script, or end one, if it were ever taken for markup.
MARKUP = "</script><img src=x onerror=alert(1)><!-- & 'é'"


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH; install chromium and chromium-driver"
    return path


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))

    def open(self, page):
        self.driver.get(page if isinstance(page, str) else page.as_uri())

    def leave(self):
        """Fails if the page has thrown, or has tried anything that its policy forbids."""
        self.driver.get("about:blank")
        assert [
            line for line in self.driver.get_log("browser") if line["source"] != "network"
        ] == []

    def close(self):
        self.driver.quit()

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def each(self, selector, expression):
        """The value of `expression` for each element `e`, all read at one moment."""
        return self.evaluate(
            f"[...document.querySelectorAll(arguments[0])].map(e => {expression})", selector
        )

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def rows(self, selector):
        """The text of each cell below the table's headings."""
        return self.each(f"{selector} tr:has(td)", "[...e.cells].map(cell => cell.textContent)")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def await_texts(self, selector, texts):
        eventually(lambda: self.texts(selector) == texts)

    def open_stage(self, number):
        stage = f'[data-stage="{number}"]'
        if not self.find(stage).get_property("open"):
            self.find(f"{stage} summary").click()
        eventually(lambda: self.rows(stage))
        return stage

    def set_scheme(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def overlaps(self, selector):
        boxes = self.each(selector, "e.getBoundingClientRect().toJSON()")
        return [
            (a, b)
            for a, b in itertools.combinations(boxes, 2)
            if a["left"] < b["right"]
            and b["left"] < a["right"]
            and a["top"] < b["bottom"]
            and b["top"] < a["bottom"]
        ]
