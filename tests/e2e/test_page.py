"""Headless Chromium drives the page of a running job."""

import os
import shutil

import pytest
from observing import HTTP, MARKUP, MARKUP_SHOWN, events, start_held, start_window
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from support import wait_until


@pytest.fixture(scope="module")
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-dev-shm-usage",
        "--no-proxy-server",
        "--window-size=1400,1200",
    ]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.ignore_local_proxy_environment_variables()
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    yield driver
    driver.quit()


class Page:
    def __init__(self, driver, job):
        self.driver = driver
        driver.get(f"http://{job.address}/")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        return self.driver.execute_script(script, selector)

    def wait_for(self, selector, text=""):
        wait_until(lambda: any(text in found for found in self.texts(selector)), f"{selector} shows {text!r}")

    def node(self, name):
        self.wait_for(".node title", name)
        nodes = self.driver.find_elements(By.CSS_SELECTOR, ".node")
        return nodes[[title.startswith(name + ":") for title in self.texts(".node title")].index(True)]


@pytest.fixture
def visit(chromium, start):
    """Opens a job's page. A script error, or anything that the content security policy blocks, fails the test."""
    yield lambda job: Page(chromium, job)
    chromium.get("about:blank")
    assert [entry for entry in chromium.get_log("browser") if "net::ERR_" not in entry["message"]] == []


def test_the_page_follows_a_job_from_start_to_end(visit, start, tmp_path):
    job = start_window(start, "--parallelism", 2, "--checkpoint-dir", tmp_path, "--checkpoint-interval", "300ms")
    page = visit(job)
    page.wait_for("#state", "running")
    assert page.texts(".node .name") == ["input", "window", "output"]
    assert page.texts("#lateness") == ["No record has been late."]
    page.wait_for("#findings", "Nothing is wrong.")

    job.feed(events(*((f"key {i}", 600_000 + i) for i in range(1200)), ("a", 0), ("a", 500_000)))
    page.wait_for('[data-kind="late_records"]', '2 of 1,202 records came too late for "window".')
    page.wait_for("#totals", "Read1,202")
    page.wait_for("#lateness .legend", "late 2")
    assert len([bar for bar in page.texts("#lateness rect title") if bar.startswith("1 record,")]) == 2
    page.wait_for("#throughput polyline")
    page.wait_for("#lag .legend", "window")
    page.wait_for("#checkpoints td", "aligned")

    page.node("window").click()
    assert page.texts("#actors tbody td:first-child") == ["0", "1"]
    page.wait_for("#actors td", "2023-11-14T22:24:01")
    page.node("input").send_keys(Keys.ENTER)
    assert "Split" in page.texts("#actors th")

    loaded = page.driver.execute_script("return performance.getEntriesByType('resource').map(({name}) => name)")
    paths = {name.removeprefix(f"http://{job.address}") for name in loaded}
    assert paths == {"/page.css", "/page.js", "/api/job", "/api/why"}

    assert job.wait() == 0
    page.wait_for("#notice", "does not answer")
    assert page.texts("#state") == ["unreachable"]


def test_the_graph_tells_the_cause_of_backpressure_from_those_that_suffer_it(visit, start, tmp_path):
    page = visit(start_held(start, tmp_path / "hold"))
    page.wait_for("#findings", '"middle" sets the job\'s pace.')
    loads = {"busy": ["middle"], "backpressured": ["numbers", "before"], "idle": ["after"]}
    wait_until(lambda: {load: page.texts(f".node.{load} .name") for load in loads} == loads, "each shows its load")
    assert ["100% full" in title for title in page.texts(".edge title")] == [True, True, False]

    (tmp_path / "hold").unlink()
    wait_until(lambda: "0/s" not in page.texts(".edge .rate"), "every edge has a rate")


def test_a_key_with_markup_stays_text(visit, start):
    job = start_window(start, "--parallelism", 2)
    job.feed(events(*[(MARKUP, 0)] * 12_000))
    page = visit(job)
    page.wait_for('[data-kind="hot_key"]', MARKUP_SHOWN)
    page.node("window").click()
    page.wait_for("#actors .key", MARKUP_SHOWN)
    assert page.texts("#injected") == []


def test_names_with_markup_stay_text(visit, start):
    page = visit(start("observed_job", "--name", MARKUP, "--rate", 1000, *HTTP))
    page.node(MARKUP_SHOWN).click()
    page.wait_for("#actors h3", MARKUP_SHOWN)
    page.wait_for("#actors td", MARKUP_SHOWN)
    assert page.texts("h1") == [MARKUP_SHOWN + " job"]
    assert page.texts("#injected") == []


def test_the_page_is_light_or_dark_as_the_system_is(visit, start):
    driver = visit(start_window(start)).driver
    brightness = {}
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        brightness[scheme] = driver.execute_script(
            "const {color, backgroundColor} = getComputedStyle(document.body);"
            "return [color, backgroundColor].map((rgb) => Number(rgb.match(/\\d+/)[0]) > 127)"
        )
    assert brightness == {"dark": [True, False], "light": [False, True]}
