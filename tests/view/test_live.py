"""`opscope view --listen`: real programs, through the relay, in a real browser."""

import re
import signal
import textwrap
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE

import pytest
from selenium.webdriver import Keys

from tests.provider.programs import HOSTILE
from tests.provider.waiting import wait_for
from tests.support import OPSCOPE, marked_line, python, run_opscope, start
from tests.view.server import Server

# Idles until its input ends, and then lets one element of a field overflow.
PROGRAM = """
    import select
    import sys
    from array import array
    import opscope

    def field(numbers):
        return memoryview(array("f", numbers)).cast("B").cast("f", [2, 5, 20])

    while not select.select([sys.stdin], [], [], 0.01)[0]:
        opscope.record("Idle", [], [1.0])
    u = field(range(200))
    grown = field(1e39 if i == 153 else i for i in range(200))
    opscope.record(sys.argv[1], [u, array("q", [2**62 + 1, -3])], [grown])  # origin
    opscope.check("field", grown)  # check
    opscope.record("Last", [], [0.25])
    print("done")
"""


@contextmanager
def listen(folder, *arguments):
    (folder / "tmp").mkdir()
    command = (OPSCOPE, "view", *arguments, "--listen", 0, "--port", 0)
    # A shell starts background jobs with SIGINT ignored.
    with start("env", "--default-signal=INT", *command, TMPDIR=folder / "tmp") as process:
        lines = process.stdout.readline() + process.stdout.readline()
        assert lines, process.stderr.read()
        server = Server(re.search(r"http://\S+", lines)[0], process)
        server.debugger = re.search(r"OPSCOPE_DEBUGGER=(grpc://127\.0\.0\.1:\d+)\n", lines)[1]
        yield server


@pytest.fixture
def live(tmp_path):
    with listen(tmp_path) as server:
        yield server


@contextmanager
def attach(server, folder, name="Grow", idle=False, **variables):
    path = folder / "program.py"
    if not path.exists():
        path.write_text(textwrap.dedent(PROGRAM).lstrip("\n"))
    variables |= {"OPSCOPE_DEBUGGER": server.debugger, "OPSCOPE_DIR": folder / "runs"}
    with start(python(), path, name, stdin=PIPE if idle else DEVNULL, **variables) as program:
        yield program


def ends_without_warning(program):
    assert program.wait(60) == 0
    assert program.stdout.read() == "done\n"
    (only_line,) = program.stderr.readlines()
    assert "an infinity has reached the check" in only_line


def states(server):
    return [program["state"] for program in server.json("/_/live")["programs"]]


def test_from_waiting_through_the_fault_to_the_end(browser, live, tmp_path):
    browser.open(live.url + "#run=of_an_earlier_server")
    browser.find(".hero.waiting")
    browser.find(".command", f"OPSCOPE_DEBUGGER={live.debugger} ")
    with attach(live, tmp_path, HOSTILE) as program:
        browser.find(".hero.stopped h1", 'Check "field"')
        line = marked_line(tmp_path / "program.py", "# origin")
        browser.find(".hero p", "born in <img src=x")
        browser.find(".hero p .place", f"program.py:{line}")
        browser.find(".excerpt .marked", "# check")
        browser.find(".stack .function", "<module>")
        browser.find(".breakpoints li", "faultholds")
        row = browser.texts(".elements tr:has(.bad) > *")
        assert row[:5] == ["1, 2", "151", "152", "+Inf", "154"]

        browser.click("nav a", "Ops")
        browser.find(".tally", "2 ops")
        browser.find("nav a.held", "Live").click()
        browser.click(".controls button:enabled", "Step")
        browser.find(".hero.stopped h1", "After Last")
        browser.find(".elements td", "0.25")
        browser.press("c")
        ends_without_warning(program)
    browser.find(".hero.ended")
    browser.click(".hero a", "verdict")
    browser.find(".hero.fault .place", f"program.py:{line}")
    assert browser.complaints() == []
    assert browser.script("return window.owned ?? document.querySelector('main img')") is None


def test_pausing_and_changing_the_breakpoints(browser, live, tmp_path):
    browser.open(live.url)
    with attach(live, tmp_path, idle=True) as program:
        browser.click(".controls button:enabled", "Pause")
        browser.find(".hero.stopped h1", "Idle")
        box = browser.find(".live input[placeholder]")
        box.send_keys("inf >", Keys.ENTER)
        browser.find(".mistake", "expected a number")
        box.send_keys(" 0", Keys.ENTER)
        browser.find(".breakpoints code", "inf > 0")
        browser.click(".controls button:enabled", "Continue")
        browser.find(".hero.running")

        program.stdin.close()
        browser.find(".hero.stopped p", "1 +Inf, born here")
        browser.find(".elements tr", "1, 2151152153154")
        browser.find(".elements tr", f"{2**62 + 1}-3")
        for left in (1, 0):
            browser.click(".breakpoints button")
            wait_for(lambda left=left: len(browser.texts(".breakpoints code")) == left)
        browser.click(".controls button:enabled", "Continue")
        ends_without_warning(program)
    assert browser.complaints() == []


def test_choosing_among_ranks(browser, live, tmp_path):
    job = {"OPSCOPE_RUN": "job", "WORLD_SIZE": 2}
    with (
        attach(live, tmp_path, "Zero", RANK=0, **job) as first,
        attach(live, tmp_path, "One", RANK=1, **job) as second,
    ):
        wait_for(lambda: states(live) == ["stopped"] * 2)
        browser.open(live.url)
        for label, name in (("rank 1", "One"), ("rank 0", "Zero")):
            browser.click(".programs a", label)
            browser.find(".hero.stopped p", f"born in {name}")
        browser.click("button:enabled", "Continue all")
        ends_without_warning(first)
        ends_without_warning(second)
    assert browser.complaints() == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_only_our_page_moves_a_program_and_the_end_releases_it(live, tmp_path, ending):
    with attach(live, tmp_path) as program:
        wait_for(lambda: states(live) == ["stopped"])
        target = "/_/continue?program=1"
        assert live.request(target).status == 405
        for headers in ({"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "cross-site"}):
            assert live.request(target, "POST", headers).status == 403
        assert states(live) == ["stopped"]
        assert list((tmp_path / "tmp").iterdir())

        live.process.send_signal(ending)
        assert live.process.wait(60) == -ending
        ends_without_warning(program)
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_folder_is_shown_beside_the_programs(hostile, tmp_path):
    with listen(tmp_path, hostile[1]) as server:
        (recorded,) = server.json("/_/run_names")
        with attach(server, tmp_path, OPSCOPE_RUN=recorded):
            wait_for(lambda: states(server) == ["stopped"])
            assert server.json("/_/run_names") == [f"{recorded} (live)", recorded]
            assert server.json("/_/ops", run=recorded)["total"] == 27


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "DIR is required"),
        (["runs", "--tls-key", "key.pem"], "need --listen"),
        (["--listen", "0", "--tls-key", "key.pem"], "both a certificate and its key"),
        (["--listen", "0", "--tls-cert", "none.pem", "--tls-key", "none.pem"], "none.pem"),
        (["--listen", "70000"], "70000"),
    ],
)
def test_mistakes_name_their_cause_and_leave_nothing(arguments, cause, tmp_path):
    result = run_opscope("view", *arguments, status=2, cwd=tmp_path, TMPDIR=tmp_path)
    assert cause in result.stderr
    assert result.stderr.count("opscope: ") == 1
    assert list(tmp_path.iterdir()) == []
