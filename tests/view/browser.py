"""Headless Chromium, which can reach nothing but this machine's loopback addresses."""

import shutil
from contextlib import contextmanager

from selenium import webdriver

from tests.provider.waiting import wait_for

_TEXTS = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
_FIND = """
    const all = [...document.querySelectorAll(arguments[0])];
    return all.find((each) => each.checkVisibility() && each.textContent.includes(arguments[1]));
"""


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url):
        self.driver.get(url)

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def texts(self, selector):
        return self.script(_TEXTS, selector)

    def find(self, selector, text=""):
        """Waits for a visible element that holds the text."""
        try:
            return wait_for(lambda: self.script(_FIND, selector, text), 30)
        except AssertionError:
            page = self.script("return document.body.innerText")[:2000]
            raise AssertionError(
                f"no {selector} {text!r} in\n{page}\n{self.complaints()}"
            ) from None

    def click(self, selector, text=""):
        self.find(selector, text).click()

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def complaints(self):
        """The errors in the console since the last call."""
        log = self.driver.get_log("browser")
        return [entry["message"] for entry in log if entry["level"] == "SEVERE"]


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for argument in (
        "--headless",
        "--no-sandbox",  # Its sandbox refuses root, which containers use.
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE 127.0.0.2",
        "--window-size=1400,1000",
    ):
        options.add_argument(argument)
    # Without a path, Selenium would download a driver.
    driver_path = shutil.which("chromedriver")
    assert driver_path, "install chromium-driver"
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as driver:
        yield Browser(driver)
