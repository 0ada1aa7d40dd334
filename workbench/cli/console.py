"""Results go to standard output; notices and progress to standard error, or to the app's file."""

import json
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from workbench.progress import Progress, describe
from workbench.render.visible import printable

_SECONDS_BETWEEN_UPDATES = 0.2


class Console:
    def __init__(self, progress_file: str | None) -> None:
        self._file = Path(progress_file) if progress_file else None
        self._state: dict[str, Any] = {"notices": []}
        self._stage, self._started, self._updated = "", 0.0, 0.0
        self._shows_progress = False

    def __enter__(self) -> "Console":
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()
        sys.stdout.flush()

    def say(self, text: str = "") -> None:
        self._clear()
        print(_safe(text))

    def json(self, value: Any) -> None:
        """In ASCII, so that no reader takes U+2028 for the end of a line."""
        from workbench.data.fields import as_json

        line = as_json(value)
        print(
            line.decode() if line.isascii() else json.dumps(json.loads(line), separators=(",", ":"))
        )

    def draw(self, parts: Iterable[Any]) -> None:
        """What rich can print."""
        from rich.console import Console as Rich

        self._clear()
        terminal = Rich(
            highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 160
        )
        for part in parts:
            terminal.print(part)

    def result(self, comparison: Any) -> None:
        """Leave a comparison, whole or so far, for the app."""
        from workbench.data.fields import as_json

        assert self._file
        _leave(self._file.with_name("result.json"), as_json(comparison.data))

    def notice(self, text: str) -> None:
        if text not in self._state["notices"]:
            self._clear()
            print(_safe(text), file=sys.stderr)
            self.report(notices=[*self._state["notices"], text])

    def notices(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.notice(text)

    def fail(self, text: str) -> None:
        print(_safe(text), file=sys.stderr)
        self.report(error=text)

    def progress(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.stage != self._stage:
            self._stage, self._started = progress.stage, now
            self._first = progress
        elif now - self._updated < _SECONDS_BETWEEN_UPDATES:
            return
        self._updated = now
        line = describe(progress, self._first, now - self._started)
        self.report(line=line, share=progress.share)
        if sys.stderr.isatty():
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
            self._shows_progress = True

    def report(self, **state: Any) -> None:
        """Tell the app, if it started this command."""
        self._state |= state
        if self._file:
            _leave(self._file, json.dumps(self._state).encode())

    def _clear(self) -> None:
        if self._shows_progress:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._shows_progress = False


def _leave(path: Path, content: bytes) -> None:
    """Whole, for the app. Windows replaces no file while the app is reading it."""
    draft = path.with_suffix(".new")
    draft.write_bytes(content)
    for _ in range(50):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(0.02)
    draft.replace(path)


def _safe(text: str) -> str:
    """Users' text must not command the terminal."""
    return "\n".join(map(printable, text.split("\n")))
