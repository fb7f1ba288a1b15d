"""Asks for the verdict on the run that this process is recording."""

from __future__ import annotations

import json
import os
import re
import subprocess

from opscope import _native, _paths

_PATIENCE_SECONDS = 10


def _ask(*arguments: str) -> tuple[int, str]:
    # In a process of its own: the reader's libraries may clash with the program's.
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("OPSCOPE_", "LD_PRELOAD"))}
    kept["OPSCOPE_TRACEBACK"] = os.environ.get("OPSCOPE_TRACEBACK", "")
    command = [str(_paths.COMMAND), *arguments]
    try:
        result = subprocess.run(command, capture_output=True, env=kept, timeout=_PATIENCE_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return 2, ""
    return result.returncode, result.stdout.decode(errors="replace")


def body_of(page: str) -> str:
    """The part of an HTML report that a notebook can take in."""
    return page.partition("</title>\n")[2]


def explain_error(folder: str) -> None:
    """Says below an uncaught error's traceback which non-finite value caused it."""
    status, answer = _ask("why", "--json", folder)
    faults = json.loads(answer)["faults"] if status == 1 else []
    if origin := next((fault["origin"] for fault in faults if fault["ended_program"]), None):
        kind = "a NaN" if origin["output"]["nan"] else "an infinity"
        place = f", {origin['file']}:{origin['line']}" if origin["line"] else ""
        _native.warn(
            f"this error follows from {kind} that began in {origin['op']}{place}. "
            f"For the full story: opscope why {folder}"
        )


class Episode:
    """A test or a cell. It is a region, and has a verdict of its own."""

    def __init__(self, name: str) -> None:
        _native.begin_episode()
        self._token = _native.begin_region(name)
        pattern = f"(^|/){re.escape(name)}(/|$)".replace("\\", "\\\\").replace('"', '\\"')
        self._where = "--where", f'region ~ "{pattern}"'
        self._folder = ""

    def end(self) -> None:
        if token := self._token:
            self._token = None
            _native.end_region(token)

    def text(self, has_failed: bool) -> str:
        """Empty if it has no fault."""
        self._folder = _native.folder_to_ask(not has_failed)
        status, text = _ask("why", self._folder, *self._where) if self._folder else (0, "")
        return text.replace("note: the run is still going\n", "").strip() if status == 1 else ""

    def html(self) -> str:
        """After text()."""
        return body_of(_ask("export", self._folder, "--format", "html", "-o", "-", *self._where)[1])
