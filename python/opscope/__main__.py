"""The `opscope` command of a pip installation, which hands over to the real program."""

import os
import signal
import sys

from opscope import _paths


def _environment_at_start() -> dict[bytes, bytes]:
    """Without what Python or a recording of this launcher has added, such as a run's name."""
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    except OSError:
        return dict(os.environb)
    return {name: value for name, _, value in entries if name}


def main() -> None:
    # Python ignores these, and programs under `opscope run` would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(_paths.COMMAND, ["opscope", *sys.argv[1:]], _environment_at_start())
    except OSError as error:
        print(f"opscope: cannot run {_paths.COMMAND}: {error.strerror}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
