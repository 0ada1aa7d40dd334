"""Worker processes for the app. A native call can hold the GIL for minutes, or crash the process.

So the server never tokenizes or reads data itself. A worker that misses a call's deadline is
killed, and the next call starts a new one.
"""

import importlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, ParamSpec, TypeVar

from workbench.errors import WorkbenchError, unexpected
from workbench.startup import tune_process

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_START_SECONDS = 60


class StoppedError(WorkbenchError):
    """The call missed its deadline, or took the worker down."""


def python_command(module: str) -> dict[str, Any]:
    """For Popen. With -P, no file of the workspace can pose as a module."""
    environment = dict(os.environ)
    checkout = Path(__file__).parents[3]
    if (checkout / "app.py").is_file():  # it may not be installed
        paths = [str(checkout), os.environ.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return {"args": [sys.executable, "-P", "-m", module], "env": environment}


class Worker:
    def __init__(self, module: str) -> None:
        self._module = module  # imported before the worker takes calls
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._process is None or self._process.poll() is not None:
            command = python_command(__name__)
            command["args"].append(self._module)
            self._process = subprocess.Popen(
                **command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
            self._is_warm = False
            listener = self._process.stdout, self._answers
            threading.Thread(target=_listen, args=listener, daemon=True).start()

    def call(
        self,
        seconds: float,
        function: Callable[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        with self._lock:
            self.start()
            process = self._process
            assert process and process.stdin
            try:
                self._is_warm = self._is_warm or self._answers.get(timeout=_START_SECONDS)
                with suppress(BrokenPipeError):
                    pickle.dump((function, args, kwargs), process.stdin)
                    process.stdin.flush()
                answer = self._answers.get(timeout=seconds) if self._is_warm else None
            except queue.Empty:
                answer = f"was stopped after {seconds:.0f} s with no result"
            if not isinstance(answer, tuple):
                process.kill()
                process.wait()
                raise StoppedError(answer or "crashed, or ran out of memory")
        result, error = answer
        if error:
            raise error
        return result  # type: ignore[no-any-return]


TOKENIZING, READING = (
    Worker("workbench.ui.workers.tokenizing"),
    Worker("workbench.ui.workers.reading"),
)


def start_early() -> None:
    """So that their imports run beside Streamlit's."""
    TOKENIZING.start()
    READING.start()


def _listen(pipe: IO[bytes], answers: "queue.SimpleQueue[Any]") -> None:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            answers.put(pickle.load(pipe))
    answers.put(None)


def _serve(module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when the server's pipe closes
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not land in the pipe
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    tune_process()
    importlib.import_module(module)
    answer: Any = True
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(answer, pipe)
            pipe.flush()
            function, args, kwargs = pickle.load(sys.stdin.buffer)
            try:
                answer = function(*args, **kwargs), None
            except WorkbenchError as error:
                answer = None, error
            except Exception as error:
                traceback.print_exception(error)
                hint = " Its traceback is in the terminal that runs the app."
                answer = None, WorkbenchError(unexpected(error), hint)
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
