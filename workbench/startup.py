"""Settings for a process that is all ours: a command or a worker. They make it start sooner."""

import gc
import os
import sys


class _NoPandas:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def tune_process() -> None:
    gc.set_threshold(200_000)  # rows and tokens are many objects that make no cycles
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own keeps a tenth more
    if "pandas" in sys.modules:
        return
    import pyarrow as pa

    # At its first array, pyarrow imports pandas only to know its types. It asks once.
    sys.meta_path.insert(0, _NoPandas)
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(_NoPandas)
