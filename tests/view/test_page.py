"""Our page, in a real browser."""

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from tests.provider.programs import DIVERGING, OBEDIENT, record
from tests.provider.waiting import wait_for
from tests.support import marked_line, python, run_host, run_python, start
from tests.view.server import serve

SHOWN = r'<img src=x onerror="window.owned=1">\x1b[31m\x1b]0;title\x07</script>'
CHOSEN = ".row[aria-selected=true]"


@pytest.fixture
def page(browser, server):
    browser.open(server.url)
    browser.find(".hero h1")
    yield browser
    assert browser.complaints() == []
    assert (
        browser.script("return window.owned ?? document.querySelector('main img, main b')") is None
    )


def test_from_the_verdict_to_the_source_line(page, hostile):
    line = marked_line(hostile[0], "# origin")
    page.find(".hero h1", f"Inf born in {SHOWN}")
    page.find(".hero p", 'became a NaN that reached the check "residual"')
    page.find(".excerpt .marked", "# origin")
    assert page.texts(".way .op") == [SHOWN, "Flux", 'Check "residual"']
    page.find(".plot circle.bad")
    assert len(page.texts(".plot circle:not(.bad, .pointer)")) == 12

    page.click(".hero .place", f"program.py:{line}")
    page.find(".whole .line.marked.bad", "# origin")
    assert page.texts(".whole .marked .note") == [f"1 not finite{SHOWN}×13"]  # noqa: RUF001
    page.find(f".line[data-line='{marked_line(hostile[0], '# call')}']", "leads to 13 ops")
    page.find(".line", "# <b>start</b>")
    page.click(".inspector a", "List its 13 ops")
    page.find(".tally", "13 of 27 ops")


def test_nothing_comes_from_elsewhere(page, server):
    loaded = page.script("return performance.getEntriesByType('resource').map((e) => e.name)")
    assert loaded
    assert all(url.startswith(f"http://{server.address.netloc}/") for url in loaded)


def test_the_switch_shows_the_hidden_frames(page):
    page.find(".stack .function", "grow")
    assert page.texts(".stack .function")[-2:] == ["<module>", "grow"]
    page.click(".switch input")
    page.find(".stack .function", "through_a_library")
    assert page.texts(".stack .gap") == []


def test_keys_search_and_walk_the_ops_and_links_keep_the_state(page):
    page.press("/", "flu")
    page.find(".tally", "13 of 27 ops")
    page.press(Keys.ENTER, Keys.END)
    page.find(".inspector h1", "NaN")
    page.press("k")
    page.find(".inspector .values", "-3e+36 to 2e+36")
    address, chosen = page.driver.current_url, page.texts(CHOSEN)

    page.open("about:blank")
    page.open(address)
    page.find(CHOSEN, chosen[0])
    page.find(".inspector .values", "-3e+36 to 2e+36")
    page.press("j")
    page.find(".inspector h1", "NaN")
    page.click(".inspector .links a", "onerror")
    page.find(".inspector h1", SHOWN)
    page.press(Keys.ENTER)
    page.find(".whole .marked", "# origin")
    page.press("j")
    page.find(".whole .marked", "# flux")
    page.driver.back()
    page.find(CHOSEN, SHOWN)


def test_a_mistake_in_a_condition_is_pointed_at(page):
    page.press("/", "nan > x")
    page.find(".mistake mark", "x")
    page.press(Keys.BACKSPACE, "0")
    page.find(".tally", "2 of 27 ops")
    assert page.texts(".mistake") == [""]


def test_light_and_dark(page):
    def brightness():
        colour = page.script("return getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert brightness() > 200
    page.press("t")
    page.driver.refresh()
    page.find(".hero")
    assert brightness() < 50
    page.press("t")
    assert brightness() > 200


def test_a_graphs_inputs_and_consumers_are_links(browser, runs):
    run_host("stock_host", OPSCOPE_DIR=runs)
    with serve("view", runs) as server:
        browser.open(f"{server.url}#tab=ops&where=Split")
        browser.click(".row[role=option]", "split")
        browser.find(".inspector .facts", "graph body")
        assert browser.texts(".inspector .links .op") == ['State "state"', 'Divide "divide"']
        browser.click(".inspector .links a", "Divide")
        browser.find(".inspector .marked", "// add divide")


def test_a_long_list_builds_only_the_rows_in_view(browser, tmp_path):
    source = (
        "import opscope\nfor n in range(200_000): opscope.record('Tick', [], [float(n % 9973)])"
    )
    with serve("view", record(tmp_path, source)[1]) as server:
        browser.open(f"{server.url}#tab=ops")
        browser.find(".tally", "200,000 ops")
        browser.script("document.querySelector('.long-list').scrollTop = 1e9")
        last = str(199_999 % 9973)
        wait_for(lambda: browser.texts(".rows .row:last-child > :nth-child(6)") == [last])
        assert len(browser.texts(".row")) < 50
        browser.press("/", "max == 9972")
        browser.find(".tally", "20 of 200,000 ops")


def test_runs_and_ranks_can_be_chosen(browser, tmp_path):
    healthy = "import opscope; opscope.record('Calm', [], [1.0])"
    record(tmp_path, healthy, OPSCOPE_RUN="earlier")
    for rank, source in enumerate([healthy, DIVERGING]):
        launcher = {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": 2}
        _, runs = record(tmp_path, source, "Grow", OPSCOPE_RUN="job", **launcher)
    with serve("view", runs) as server:
        browser.open(server.url)
        browser.find(".hero .facts", "rank 1")
        browser.find(".excerpt .marked", "# origin")
        browser.click(".hero h1 .op")
        browser.find(CHOSEN, "Grow")
        Select(browser.find("select[aria-label=Process]")).select_by_visible_text("rank 0")
        browser.find(".row", "Calm")
        Select(browser.find("select[aria-label=Run]")).select_by_visible_text("earlier")
        browser.click("nav a", "Verdict")
        browser.find(".hero", "No NaN or Inf in 1 op")


def test_an_uncaught_error_is_shown(browser, tmp_path):
    _, runs = record(tmp_path, "import opscope\nraise ValueError('<b>no</b>')  # here", status=1)
    with serve("view", runs) as server:
        browser.open(server.url)
        browser.find(".hero", "<b>no</b>")
        browser.find(".stack", "# here")


@pytest.mark.parametrize("keep", [None, 100])
def test_a_live_run_is_followed(browser, runs, script, keep):
    with start(python(), script(OBEDIENT), OPSCOPE_DIR=runs, OPSCOPE_KEEP=keep) as program:
        print(3, file=program.stdin, flush=True)
        wait_for((runs / "latest/tfdbg_events.opscope.metadata").exists)
        with serve("view", runs) as server:
            browser.open(f"{server.url}#tab=ops")
            browser.find(".tally", "3 ops")
            browser.find(".state", "running")
            print("5000\nnan", file=program.stdin, flush=True)
            program.communicate()
            browser.find(".state", "finished")
            kept = server.json("/_/verdict")["info"]["ops_kept"]
            assert (kept < 5000) == bool(keep)
            browser.find(".tally", f"{kept:,} ops")
            browser.press(Keys.END)
            browser.find(CHOSEN, 'Check "late"')
            browser.press("1")
            browser.find(".hero.fault", "late")


def test_training_shows_its_loss_modules_and_warning(browser, script, runs):
    program = script("""
        import torch
        model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 1))
        optimizer = torch.optim.SGD(model.parameters(), 0)
        for step in range(30):
            x = torch.full((2,), 1e6 if step > 24 else 2.0) * (-1 if step == 29 else 1)
            (model(x.log() * x).square().sum() + 1).backward()
            optimizer.step()
    """)
    run_python(program, env="torch", OPSCOPE_DIR=runs)
    with serve("view", runs) as server:
        browser.open(server.url)
        browser.find(".hero p", "log(-1e+06) at [0]")
        browser.find(".steps .remark", "step 25: the loss has jumped")
        browser.find(".legend .key", "backward")
        browser.find(".legend .key", "backward ops")
        browser.find(".legend .key", "1")
        browser.find(".plot:has(.warned):has(.here) circle.bad")
        assert browser.complaints() == []
