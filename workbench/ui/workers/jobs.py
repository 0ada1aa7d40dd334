"""Long jobs run as the command line in a subprocess, so they can be cancelled and survive a
reload."""

import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from workbench.config.file import Config
from workbench.paths import absolute
from workbench.ui.workers.process import python_command

_jobs: dict[str, "Job"] = {}


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="workbench-")


def scratch_folder() -> Path:
    return Path(_scratch().name)


@dataclass
class Job:
    key: str
    command: str
    title: str
    folder: Path
    process: "subprocess.Popen[bytes]"
    about: str = ""  # a bundle or a review, for a page that shows only the jobs on that
    was_cancelled: bool = False
    watchers: set[object] = field(default_factory=set)  # the sessions that wait for it

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    @property
    def has_succeeded(self) -> bool:
        return self.process.poll() == 0

    @property
    def state(self) -> dict[str, Any]:
        """What the command last reported: line, share, notices, error."""
        path = self.folder / "progress.json"
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}

    @property
    def output(self) -> str:
        return (self.folder / "output").read_text(encoding="utf-8").strip()

    @property
    def error(self) -> str:
        last = (
            (self.folder / "log")
            .read_text(encoding="utf-8", errors="replace")
            .strip()
            .rpartition("\n")[2]
        )
        return str(
            self.state.get("error") or f"It ended with status {self.process.returncode}. {last}"
        )

    def cancel(self) -> None:
        self.was_cancelled = self.is_running
        self.process.terminate()

    def leave(self, watcher: object) -> None:
        self.watchers.discard(watcher)
        if self.is_running and not self.watchers:
            self.forget()

    def forget(self) -> None:
        self.cancel()
        _jobs.pop(self.key, None)


def start(
    arguments: list[str],
    title: str,
    config: Config | None = None,
    key: str = "",
    kind: str = "",
    about: str = "",
) -> Job:
    """Start a job, or return the running job that has the same key."""
    kind = kind or arguments[0]
    key = key or f"{kind} {title}"
    if (earlier := _jobs.get(key)) and earlier.is_running:
        return earlier
    folder = scratch_folder() / uuid4().hex
    folder.mkdir()
    command = python_command("workbench")
    command["args"] += [*arguments, f"--progress={folder / 'progress.json'}"]
    if config:
        (folder / "config").write_bytes(config.to_toml(absolute).encode())
        command["args"].append("--config=-")
    (folder / "config").touch()
    with (
        (folder / "config").open() as given,
        (folder / "output").open("w") as output,
        (folder / "log").open("w") as log,
    ):
        process = subprocess.Popen(**command, stdin=given, stdout=output, stderr=log)
    _jobs.pop(key, None)
    _jobs[key] = job = Job(key, kind, title, folder, process, about)
    return job


def find(key: str) -> Job | None:
    return _jobs.get(key)


def of(command: str, about: str | None = None) -> list[Job]:
    """Everyone's jobs of a kind, the newest first."""
    listed = reversed(list(_jobs.values()))
    return [job for job in listed if job.command == command and about in (None, job.about)]


def stop_all() -> None:
    for job in list(_jobs.values()):
        job.cancel()
