"""The shell as its two kinds of user meet it: by a script, and at a terminal."""

import fcntl
import os
import re
import select
import signal
import struct
import termios
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import OPSCOPE, host, marked_line, run_opscope, start

HOST = host("shell_host")
PROMPT = r"\(opscope( \d+)?\) "
PATIENCE = 120


def place(marker):
    return f"shell_host.cc:{marked_line(Path(__file__).with_name('shell_host.cc'), '// ' + marker)}"


def debug(commands, *arguments, **keywords):
    """Runs the shell on a script."""
    return run_opscope("debug", *arguments, input=commands, **keywords)


def rows(text):
    """The cells of each line of a table."""
    return [re.split(r"  +", line.strip()) for line in text.splitlines()]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Terminal:
    def __init__(self, process, descriptor):
        self.process = process
        self._descriptor = descriptor
        self._unread = b""

    def press(self, keys):
        os.write(self._descriptor, keys.encode())

    def expect(self, pattern):
        """Returns the text up to the end of the pattern's next match."""
        while not (match := re.search(pattern.encode(), self._unread)):
            assert select.select([self._descriptor], [], [], PATIENCE)[0], (pattern, self._unread)
            try:
                self._unread += os.read(self._descriptor, 65536)
            except OSError:
                raise AssertionError(f"ended before {pattern}: {self._unread!r}") from None
        text, self._unread = self._unread[: match.end()], self._unread[match.end() :]
        return text.decode().replace("\r", "")

    def ask(self, keys):
        """Types the keys and Enter, and returns what came before the next prompt."""
        self.press(keys + "\r")
        self.expect("\n")
        return re.sub(PROMPT + "$", "", self.expect(PROMPT))


@contextmanager
def terminal(folder, *arguments, **variables):
    """`opscope debug` in `folder`, at its first prompt, whose lead-in is in `greeting`."""
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 40, 200, 0, 0))
    settings = {"TERM": "xterm", "NO_COLOR": 1, "LC_ALL": "C", "EDITRC": os.devnull}
    settings |= {"XDG_STATE_HOME": folder / "state", "TMPDIR": folder, **variables}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)

    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY)
        # Tests that run in the background or under nohup inherit these as ignored.
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    command = [OPSCOPE, "debug", *arguments]
    try:
        with start(*command, cwd=folder, preexec_fn=take_terminal, **streams, **settings) as shell:
            os.close(theirs)
            screen = Terminal(shell, ours)
            screen.greeting = screen.expect(PROMPT)
            yield screen
    finally:
        os.close(ours)
