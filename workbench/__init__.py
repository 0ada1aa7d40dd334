"""Choose a tokenizer on your own data, and hand it to training.

Editors and type checkers read __init__.pyi, which `make reference` generates from this table.
"""

import importlib
from typing import Any

from workbench.version import __version__ as __version__

_PUBLIC = {
    "workbench.api": [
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
    ],
    "workbench.backends": ["Encoding", "Ids", "Tokenizer"],
    "workbench.bundle.manifest": ["Manifest"],
    "workbench.bundle.reader": ["Bundle", "Rows"],
    "workbench.bundle.verify": ["Verification"],
    "workbench.comparison.comparison": ["Comparison"],
    "workbench.comparison.results": [
        "CheckResult",
        "ComparisonData",
        "PairMetrics",
        "SliceMetrics",
        "TokenizerMetrics",
    ],
    "workbench.config": ["Config"],
    "workbench.data": ["Record"],
    "workbench.errors": ["WorkbenchError"],
    "workbench.progress": ["Progress"],
    "workbench.review.store": ["Review"],
    "workbench.tokens": ["Kind"],
    "workbench.training.trainer": ["Trained"],
}
__all__ = [name for names in _PUBLIC.values() for name in names]


def __getattr__(name: str) -> Any:
    """Nothing is imported until it is used, so that the command line starts at once."""
    for module, names in _PUBLIC.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'workbench' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
