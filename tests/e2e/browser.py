"""Headless Chromium, and a job's page in it."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from support import wait_until

LAPTOP, PHONE = (1400, 900), (390, 800)


def headless_chromium():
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
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Page:
    def __init__(self, driver, address, size=LAPTOP):
        self.driver = driver
        screen = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        driver.get(f"http://{address}/")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def boxes(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.getBoundingClientRect().toJSON())"
        return self.driver.execute_script(script, selector)

    def record(self, selector):
        """From now on, notes each text and place that the element has, for `recorded`."""
        script = """const [selector] = arguments, seen = (window.seen ??= {})[selector] = [];
            const note = () => {
              const element = document.querySelector(selector);
              seen.push([element?.textContent ?? "", element?.getBoundingClientRect().top]);
            };
            new MutationObserver(note).observe(document.body, {subtree: true, childList: true});"""
        self.driver.execute_script(script, selector)

    def recorded(self, selector):
        return self.driver.execute_script("return seen[arguments[0]]", selector)

    def wait_for_polls(self, count):
        script = "return performance.getEntriesByName(new URL('api/all', location).href).length"
        before = self.driver.execute_script(script)
        wait_until(lambda: self.driver.execute_script(script) > before + count, "the page has asked again")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        return self.driver.execute_script(script, selector)

    def wait_for(self, selector, text=""):
        wait_until(lambda: any(text in found for found in self.texts(selector)), f"{selector} shows {text!r}")

    def node(self, name):
        self.wait_for(".node title", name)
        nodes = self.driver.find_elements(By.CSS_SELECTOR, ".node")
        return nodes[[title.startswith(name + ":") for title in self.texts(".node title")].index(True)]
