"""Programs under TensorFlow's own EventListenerBaseServicer."""

import os
import signal
import socket
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import pytest

from tests.remote.helpers import HOST_SOURCE, PATIENCE, relays_of, remote_host, wait_until
from tests.support import marked_line, python, report, start

POLICIES = pytest.mark.parametrize("policy", ["every", "breakpoints"])


class Debugger:
    """The other end of stock_debugger.py. Its handler waits in each call until go_on()."""

    def __init__(self, connection):
        self._connection = connection
        self.pid, port = connection.recv()
        self.url = f"grpc://127.0.0.1:{port}"
        self.sources, self.tracebacks = [], []

    def _next(self, wanted, patience=PATIENCE):
        while True:
            assert self._connection.poll(patience)
            kind, *news = self._connection.recv()
            if kind not in ("source", "traceback"):
                assert kind == wanted
                return news
            (self.sources if kind == "source" else self.tracebacks).append(news)

    def go_on(self, *changes):
        self._connection.send(changes)

    def await_start(self, patience=PATIENCE):
        return self._next("start", patience)[0]

    def start(self, *changes):
        self.await_start()
        self.go_on(*changes)

    def await_tensor(self, wanted):
        name, (dtype, shape, content) = self._next("tensor")
        assert name == wanted
        return content if dtype == "object" else np.frombuffer(content, dtype).reshape(shape)

    def take(self, name):
        tensor = self.await_tensor(name)
        self.go_on()
        return tensor

    def await_count(self, node):
        """The result of one of the host's counting ops, at which the handler then waits."""
        before, one = self.take(f"{node}/input:0"), self.take(f"{node}/input:1")
        count = self.await_tensor(f"{node}:0")
        assert (before, one) == (count - 1, 1)
        return count

    def assert_no_more(self):
        wait_until(lambda: not relays_of(self.url))
        assert not self._connection.poll()

    def kill(self):
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def forker():
    script = Path(__file__).with_name("stock_debugger.py")
    with start(python("tensorflow"), script, stderr=None) as process:
        yield process


@pytest.fixture
def policy():
    return "every"


@pytest.fixture
def debugger(forker, policy, tmp_path_factory):
    path = tmp_path_factory.mktemp("tf") / "socket"
    with ExitStack() as stack:
        server = stack.enter_context(socket.socket(socket.AF_UNIX))
        server.bind(str(path))
        server.listen()
        server.settimeout(300)
        print(path, policy, file=forker.stdin, flush=True)
        debugger = Debugger(stack.enter_context(Connection(server.accept()[0].detach())))
        stack.callback(debugger.kill)
        yield debugger


def assert_held(host, runs, ops):
    assert report("info", runs)["ops_recorded"] == ops
    assert host.done.empty()


def test_values_sources_and_tracebacks_from_cpp(debugger, runs):
    with remote_host(debugger.url, runs, OPSCOPE_BREAK="has_inf_or_nan") as host:
        host.tell("Add", "logarithms", "logarithms")
        assert debugger.await_start()["grpc_path"] == ""
        debugger.go_on()
        for _ in range(2):
            x, y = debugger.take("math/log2/input:0"), debugger.take("math/log2:0")
            assert x.nbytes > 4 << 20
            np.testing.assert_array_equal(x, np.arange(-1, 1_099_999, dtype="float32"), strict=True)
            with np.errstate(all="ignore"):
                np.testing.assert_allclose(y, np.log2(x), rtol=1e-6, strict=True)
        assert host.finish() == []
    debugger.assert_no_more()

    ((path, lines),) = debugger.sources
    assert Path(path).name == HOST_SOURCE.name
    assert lines == HOST_SOURCE.read_text().splitlines()
    assert len(debugger.tracebacks) == 2
    key, origin, by_node = debugger.tracebacks[0]
    assert key == "math/log2"
    assert by_node["math/log2"] == origin
    numbers = [marked_line(HOST_SOURCE, marker) for marker in ("// calls", "// logarithms")]
    assert [(file, line, text) for file, line, _, text in origin] == [
        (path, number, lines[number - 1].strip()) for number in numbers
    ]
    assert origin[0][2] == "main"


def test_values_sources_and_tracebacks_from_pytorch(debugger, runs, script):
    program = script("""
        import torch

        def forward(x):
            return torch.sqrt(x)  # origin

        x = torch.arange(-2.0, 1_099_998.0).reshape(1100, 1000)
        forward(x.T)  # calls
        print("end")
    """)
    variables = {"OPSCOPE_DEBUGGER": debugger.url, "OPSCOPE_BREAK": "nan > 0", "OPSCOPE_DIR": runs}
    with start(python("torch"), program, **variables) as process:
        debugger.await_start(patience=900)  # The adapter may have to be built.
        debugger.go_on()
        x, y = debugger.take("aten/sqrt/input:0"), debugger.await_tensor("aten/sqrt:0")
        assert report("info", runs)["state"] == "running"
        debugger.go_on()
        assert process.communicate(timeout=PATIENCE)[0] == "end\n"
    expected = np.arange(-2, 1_099_998, dtype="float32").reshape(1100, 1000).T
    np.testing.assert_array_equal(x, expected, strict=True)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(y, np.sqrt(expected), rtol=1e-6, strict=True)
    assert debugger.sources == [[str(program), program.read_text().splitlines()]]
    ((_, origin, _),) = debugger.tracebacks
    assert [frame[:3] for frame in origin] == [
        (str(program), marked_line(program, "# calls"), "<module>"),
        (str(program), marked_line(program, "# origin"), "forward"),
    ]


def test_a_full_traceback_is_sent_if_asked_for(debugger, runs):
    variables = {"OPSCOPE_BREAK": 'op == "Stop"', "OPSCOPE_TRACEBACK": "full"}
    with remote_host(debugger.url, runs, **variables) as host:
        host.tell("Stop")
        debugger.start()
        debugger.await_count("Stop")
    ((_, origin, _),) = debugger.tracebacks
    assert origin[0][2] == "_start"
    assert origin[-1][1] == marked_line(HOST_SOURCE, "// counts")


@POLICIES
def test_each_breakpoint_holds_until_its_own_last_tensor_is_done(debugger, runs):
    with remote_host(debugger.url, runs, OPSCOPE_BREAK='op == "Own"') as host:
        host.tell("Watched")
        debugger.start(("Watched", 0, "watch"), ("Stop", 0, "break"), ("Stop/input", 0, "break"))
        assert host.done.next() == "Watched"
        assert debugger.await_count("Watched") == 1
        debugger.go_on()
        # Earlier tensors, and each op's inputs, may have had replies. None may release the program.
        for count, op in enumerate(["Stop", "Own", "Stop"], 2):
            host.tell(op)
            assert debugger.await_count(op) == count
            assert_held(host, runs, count)
            debugger.go_on()
            assert host.done.next() == op
        assert host.finish() == []


@POLICIES
def test_watch_changes_are_obeyed(debugger, runs):
    odd = 'a::b:c "d" \\ (é)+'
    node = 'a/b_c "d" \\ (é)+'
    with remote_host(debugger.url, runs, OPSCOPE_BREAK='op == "Own" or op == "Mute"') as host:
        host.tell("Mute", "Other", odd + "x", odd)
        debugger.start(("Mute", 0, "off"), (node, 0, "break"))
        assert debugger.await_count(node) == 4
        debugger.go_on(("Own", 0, "watch"), ("Own/input", 0, "off"))
        assert [host.done.next() for _ in range(4)][-1] == odd

        host.do("Own", "Own")  # The handler has not returned, and the program goes on.
        for count in (5, 6):
            assert (debugger.take("Own/input:1"), debugger.take("Own:0")) == (1, count)

        host.tell(odd, "Own", "Mute", "Other")
        assert debugger.await_count(node) == 7
        debugger.go_on(("Own", 0, "off"), ("Other", 0, "break"))
        assert debugger.await_count("Other") == 10
        debugger.go_on()
        assert host.finish() == []
    debugger.assert_no_more()


def test_a_fault_stops_the_program_by_default_and_so_can_an_op_without_tensors(debugger, runs):
    with remote_host(debugger.url, runs) as host:
        host.tell("bare", "logarithms", "nan")
        debugger.start(("Bare", 0, "break"), ("Check/input", 0, "off"))
        assert debugger.await_tensor("Bare:0") == b"it has no output"
        assert_held(host, runs, 1)
        debugger.go_on()
        assert np.isnan(debugger.take("Check:0"))
        (notice,) = host.finish()
    assert "a NaN has reached the check" in notice


@pytest.mark.parametrize("when", ["at the start", "at a breakpoint", "between breakpoints"])
def test_a_killed_debugger_gives_one_warning(debugger, runs, when):
    with remote_host(debugger.url, runs, OPSCOPE_BREAK='op == "Stop"') as host:
        host.tell("Stop")
        debugger.await_start()
        if when != "at the start":
            debugger.go_on()
            debugger.await_count("Stop")
        if when == "between breakpoints":
            debugger.go_on()
            wait_until(lambda: not host.done.empty())
        debugger.kill()
        assert host.done.next() == "Stop"
        wait_until(lambda: not relays_of(debugger.url))
        host.do("Stop", "Stop")
        (warning,) = host.finish()
    assert f"lost the connection to the debugger at {debugger.url}" in warning
    assert report("info", runs)["ops_recorded"] == 3


def test_too_many_watches_give_one_warning(debugger, runs):
    with remote_host(debugger.url, runs) as host:
        host.tell("Add")
        debugger.start(*((f"Node{number}", 0, "watch") for number in range(2000)))
        (warning,) = host.finish()
    assert "too many watches" in warning


def test_the_relay_ends_with_a_program_that_is_killed_while_held(debugger, runs):
    with remote_host(debugger.url, runs, OPSCOPE_BREAK='op == "Stop"') as host:
        host.tell("Stop")
        debugger.start()
        debugger.await_count("Stop")
        assert len(relays_of(debugger.url)) == 1
        host.process.kill()
        wait_until(lambda: not relays_of(debugger.url))
