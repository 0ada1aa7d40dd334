"""Choose a tokenizer on your own data, and hand it to training."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.api import (
        Config,
        WorkbenchError,
        compare,
        export,
        export_review,
        load_tokenizer,
        open_bundle,
        open_review,
        records,
        start_review,
        train,
        verify,
    )

__version__ = "0.2.0.dev0"
__all__ = [
    "Config",
    "WorkbenchError",
    "compare",
    "export",
    "export_review",
    "load_tokenizer",
    "open_bundle",
    "open_review",
    "records",
    "start_review",
    "train",
    "verify",
]


def __getattr__(name: str) -> Any:
    """Nothing is imported until it is used, so that the command line starts at once."""
    if name in __all__:
        return getattr(importlib.import_module("workbench.api"), name)
    raise AttributeError(f"module 'workbench' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
