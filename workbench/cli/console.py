"""Results go to standard output; notices and progress to standard error, or to the app's file."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from workbench.config.option_names import as_control, as_flag
from workbench.errors import worded
from workbench.paths import write_atomically
from workbench.progress import Progress, ProgressLine


class Console:
    def __init__(self, progress_file: str | None) -> None:
        self._file = Path(progress_file) if progress_file else None
        self._state: dict[str, Any] = {"notices": []}
        self._line = ProgressLine(sys.stderr.isatty())

    def word(self, text: str) -> str:
        """With options named as flags, or as controls if the app started this command."""
        return worded(text, as_control if self._file else as_flag)

    def __enter__(self) -> "Console":
        return self

    def __exit__(self, *_: object) -> None:
        self._line.clear()
        sys.stdout.flush()

    def say(self, text: str = "") -> None:
        self._line.clear()
        print(_safe(self.word(text)))

    def json(self, value: Any) -> None:
        """Print it as ASCII, so that no reader takes U+2028 for a line break."""
        from workbench.data.fields import as_json

        line = as_json(value)
        print(
            line.decode() if line.isascii() else json.dumps(json.loads(line), separators=(",", ":"))
        )

    def draw(self, parts: Iterable[Any]) -> None:
        """Print objects of the library rich."""
        from rich.console import Console as Rich

        self._line.clear()
        terminal = Rich(
            highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 160
        )
        for part in parts:
            terminal.print(part)

    def result(self, comparison: dict[str, Any]) -> None:
        """Leave a comparison, complete or so far, for the app."""
        assert self._file
        write_atomically(self._file.with_name("result.json"), json.dumps(comparison).encode())

    def notice(self, text: str) -> None:
        if (text := self.word(text)) not in self._state["notices"]:
            self._line.clear()
            print(_safe(text), file=sys.stderr)
            self.report(notices=[*self._state["notices"], text])

    def notices(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.notice(text)

    def fail(self, text: str) -> None:
        text = self.word(text)
        print(_safe(text), file=sys.stderr)
        self.report(error=text)

    def progress(self, progress: Progress) -> None:
        if line := self._line.update(progress):
            self.report(line=line, share=progress.share)

    def report(self, **state: Any) -> None:
        """Tell the app, if it started this command."""
        self._state |= state
        if self._file:
            write_atomically(self._file, json.dumps(self._state).encode())


def _safe(text: str) -> str:
    """Escape control characters, so that users' text can't send commands to the terminal."""
    from workbench.render.escaping import printable

    return "\n".join(map(printable, text.split("\n")))
