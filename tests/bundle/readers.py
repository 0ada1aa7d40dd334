"""Each format as its real consumer reads it."""

import importlib.util
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from types import ModuleType
from unittest.mock import MagicMock, patch

import numpy as np

from tests.support import read_jsonl


def with_datasets(folder, split="train"):
    import datasets

    rows = datasets.load_dataset(str(folder), cache_dir=str(folder.parent / "cache"))[split]
    return [row["input_ids"] for row in rows]


def with_sqlite(folder, id_type="uint16"):
    with closing(sqlite3.connect(folder / "tokens.sqlite")) as store:
        rows = store.execute("SELECT input_ids FROM train ORDER BY row")
        return [np.frombuffer(blob, id_type).tolist() for (blob,) in rows]


def with_megatron(folder):
    """Megatron's own class, with stand-ins for the packages that reading does not use."""
    root = (
        Path(next(iter(importlib.util.find_spec("megatron").submodule_search_locations))) / "core"
    )
    torch = MagicMock()
    core = ModuleType("megatron.core")
    datasets = ModuleType("megatron.core.datasets")
    torch.utils.data.Dataset = object
    core.__path__, datasets.__path__ = [str(root)], [str(root / "datasets")]
    aliased = {
        "torch": torch,
        "megatron.core.utils": MagicMock(),
        core.__name__: core,
        datasets.__name__: datasets,
    }
    with patch.dict(sys.modules, aliased):
        indexed = importlib.import_module("megatron.core.datasets.indexed_dataset")
        rows = indexed.IndexedDataset(str(folder / "train"))
        assert rows.document_indices.tolist() == list(range(len(rows) + 1))
        return [rows[n].tolist() for n in range(len(rows))]


def with_json(folder):
    return [row["input_ids"] for row in read_jsonl(folder / "train.jsonl")]


def readme_code(folder, monkeypatch):
    """The README's code for loading and for serving, to be run in the bundle's folder."""
    monkeypatch.chdir(folder)
    return re.findall(
        r"(?s)```python\n(.*?)\n```", (folder / "README.md").read_text(encoding="utf-8")
    )


def run(code):
    names = {}
    exec(code, names)
    return names
