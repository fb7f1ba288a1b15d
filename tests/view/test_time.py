"""The flame graph and the chart across runs."""

import random

import pytest
from selenium.webdriver.support.select import Select

from tests.model.cali_files import write_history
from tests.support import run_python
from tests.view.server import serve

MARKUP = "<img src=x>"


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timed")
    program = f"""if True:
        import time, opscope
        with opscope.region("main"):
            with opscope.region("solve"), opscope.region("{MARKUP}"):
                time.sleep(0.2)
            with opscope.region("io"):
                time.sleep(0.1)
    """
    run_python("-c", program, OPSCOPE_DIR=folder)
    write_history(folder, random.Random(1), slow_from=8)
    with serve("view", folder) as running:
        yield running


def test_the_flame_graph_zooms(timed, browser):
    browser.open(timed.url + "#tab=time")
    browser.find(".flame-bar", MARKUP)
    widths = browser.script(
        "return Object.fromEntries([...document.querySelectorAll('.flame-bar')]"
        ".map((bar) => [bar.textContent, bar.firstChild.width.baseVal.value + 1]))"
    )
    seconds = {node["name"]: node["avg"] for node in timed.json("/_/tree")["nodes"]}
    scale = widths["main"] / seconds["main"]
    assert widths == pytest.approx({name: scale * time for name, time in seconds.items()}, abs=0.1)
    browser.click(".flame-bar", "solve")
    browser.find(".trail b", "solve")
    assert sorted(browser.texts(".flame-bar")) == [MARKUP, "solve"]
    assert not browser.complaints()


def test_the_chart_across_runs_descends_and_takes_any_key(timed, browser):
    browser.open(timed.url + "#tab=runs")
    browser.find(".slowdowns", "with compiler gcc 12 → gcc 13")
    Select(browser.find("select[aria-label=X]")).select_by_value("compiler")
    browser.find(".stacked text", "gcc 13")
    assert browser.texts(".band-key") == ["solve", "io", "(itself)"]
    browser.click(".band[aria-label=solve] rect")
    browser.find(".band-key", "flux")
    assert browser.texts(".trail > *") == ["All", "main", "solve"]
    before, after = browser.script(
        "return [...document.querySelectorAll('.band[aria-label=flux] rect')]"
        ".map((bar) => bar.height.baseVal.value)"
    )
    assert after / before == pytest.approx(1.3, rel=0.05)
    assert not browser.complaints()
