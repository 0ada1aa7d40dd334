"""Where rows come from: files, TensorFlow Datasets, the Hugging Face Hub, or Python objects."""

from pathlib import Path

from workbench.config.data import DataOptions, is_path_source
from workbench.data.sources.base import Source
from workbench.data.sources.files import Files
from workbench.data.sources.memory import MemorySource
from workbench.errors import UsageError
from workbench.paths import allowed


def open_source(options: DataOptions) -> Source:
    if not options.source:
        raise UsageError("The config names no data. Give DATA, or a source under [data].")
    return source_kind(options.source)(options)


def source_kind(source: str) -> type[Source]:
    if source.startswith("memory:"):
        return MemorySource
    if source.startswith("hf:"):
        from workbench.data.sources.huggingface import HubDataset

        return HubDataset
    if source.startswith("tfds:") or (is_path_source(source) and _holds_tfds(allowed(source))):
        from workbench.data.sources.tfds import TfdsDataset

        return TfdsDataset
    return Files


def _holds_tfds(folder: Path) -> bool:
    depths = ("", "*/", "*/*/")  # a version, a config or a whole dataset
    return folder.is_dir() and any(any(folder.glob(f"{depth}features.json")) for depth in depths)
