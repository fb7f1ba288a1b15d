"""A program under remote control, and the debugger's end of a listening relay."""

import queue
import socket
import struct
import threading
import time
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path

from tests.support import BUILD, host, start

RELAY = BUILD / "lib/opscope-relay"
HOST_SOURCE = Path(__file__).with_name("remote_host.cc")
PATIENCE = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Lines:
    """A pipe's lines, waited for only so long."""

    def __init__(self, pipe):
        self._queue = queue.Queue()
        threading.Thread(target=self._read, args=[pipe], daemon=True).start()

    def _read(self, pipe):
        for line in pipe:
            self._queue.put(line.rstrip("\n"))
        self._queue.put(None)

    def next(self):
        return self._queue.get(timeout=PATIENCE)

    def rest(self):
        return list(iter(self.next, None))

    def empty(self):
        return self._queue.empty()


class Host:
    """remote_host.cc, running."""

    def __init__(self, process):
        self.process = process
        self.done = Lines(process.stdout)
        self.warnings = Lines(process.stderr)

    def tell(self, *lines):
        print(*lines, sep="\n", file=self.process.stdin, flush=True)

    def do(self, *lines):
        self.tell(*lines)
        assert [self.done.next() for _ in lines] == list(lines)

    def finish(self):
        """Requires a good end, and returns the warnings."""
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0
        return self.warnings.rest()


@contextmanager
def remote_host(url, runs, **variables):
    with start(host("remote_host"), OPSCOPE_DEBUGGER=url, OPSCOPE_DIR=runs, **variables) as process:
        yield Host(process)


def relays_of(url):
    """The pids of the relays that have dialled `url`."""
    pids = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if file.read_bytes().endswith(f"\0dial\0{url}\0".encode()):
                pids.append(int(file.parent.name))
        except OSError:
            continue
    return pids


Message = namedtuple("Message", "kind number first second")
ATTACHED, STOPPED, ORDERS, GOODBYE = range(4)


class Link:
    """One program as a debugger sees it, in the layout of runtime/link/encoding.cc."""

    _HEAD = struct.Struct("=4sHHQII")

    def __init__(self, connection):
        connection.settimeout(PATIENCE)
        self.connection = connection
        self._input = connection.makefile("rb")
        attached = self.receive()
        assert attached.kind == ATTACHED
        self.copy, self.condition = Path(attached.first), attached.second

    def receive(self):
        if not (head := self._input.read(self._HEAD.size)):
            return None
        _, kind, _, number, *sizes = self._HEAD.unpack(head)
        return Message(kind, number, *(self._input.read(size).decode() for size in sizes))

    def send(self, kind, text="", steps=0, resume=False):
        data = text.encode()
        self.connection.sendall(self._HEAD.pack(b"LNK1", kind, resume, steps, len(data), 0) + data)

    def resume(self, stop="", steps=0):
        self.send(ORDERS, stop, steps, resume=True)

    def await_stop(self):
        message = self.receive()
        assert message.kind == STOPPED
        return message.number

    def await_end(self):
        assert self.receive() is None


class Listener:
    def __init__(self, process, server, copies):
        self.process, self.copies, self._server = process, copies, server
        self._links = []  # One that was dropped would disconnect its program.
        self.url = process.stdout.readline().strip()
        assert self.url, process.stderr.read()

    def accept(self):
        self._links.append(Link(self._server.accept()[0]))
        return self._links[-1]


@contextmanager
def listening(folder, *tls, address="0"):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(folder / "socket"))
        server.listen()
        server.settimeout(PATIENCE)
        with start(RELAY, "listen", address, folder / "socket", folder / "copies", *tls) as process:
            yield Listener(process, server, folder / "copies")
