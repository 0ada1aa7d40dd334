"""Time a whole process, with the peak memory of it and its children together."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

WORK = Path(__file__).with_name(".work")
OUT = WORK / "out"
# Without cached bytecode, every side would be timed on compiling its imports.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


class Run(NamedTuple):
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.mebibytes:,.0f} MiB"


def measure(*command: object) -> Run:
    """Memory is the sum of resident sizes, so pages that processes share count more than once."""
    for folder in (OUT, WORK / ".out.partial"):  # or an export would resume
        shutil.rmtree(folder, ignore_errors=True)
    with (WORK / "log").open("w") as log, ThreadPoolExecutor(1) as watcher:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=ENVIRONMENT)
        peak = watcher.submit(_peak_memory, process)
        status, seconds = process.wait(), time.perf_counter() - started
    if status:
        raise subprocess.SubprocessError((WORK / "log").read_text()[-2000:])
    return Run(seconds, peak.result() / (1 << 20))


def _peak_memory(process: subprocess.Popen[bytes]) -> int:
    peak = 0
    while process.returncode is None:
        with suppress(psutil.NoSuchProcess):
            family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    return peak


def workbench(*arguments: object, times: int = 1) -> Run:
    """The median of some runs."""
    return sorted(measure(sys.executable, "-m", "workbench", *arguments) for _ in range(times))[
        times // 2
    ]


def peer(name: str, *arguments: object, python: object = sys.executable) -> Run:
    return measure(python, Path(__file__).with_name("peers") / f"{name}.py", *arguments)


def size_of_output() -> int:
    return sum(
        path.stat().st_size for path in OUT.iterdir() if path.name.startswith(("train", "tokens"))
    )


def print_table(rows: Iterable[dict[str, object]]) -> None:
    for number, row in enumerate(rows):
        if not number:
            print("|", " | ".join(row), "|\n|" + "---|" * len(row))
        print("|", " | ".join(map(str, row.values())), "|", flush=True)
