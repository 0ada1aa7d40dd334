"""Settings that make our own processes start sooner. They are never applied in a user's program."""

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
    # Arrow's own pool holds 10% more memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if "pandas" in sys.modules:
        return
    import pyarrow as pa

    # For its first array, pyarrow imports pandas just to recognize its types. It only tries once.
    sys.meta_path.insert(0, _NoPandas)
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(_NoPandas)
