"""Where rows come from: files, TensorFlow Datasets or the Hugging Face Hub."""

from pathlib import Path

from workbench.confinement import allowed
from workbench.data.options import DataOptions
from workbench.data.sources.base import Source
from workbench.data.sources.files import Files


def is_path(source: str) -> bool:
    return not source.startswith(("sample:", "tfds:", "hf:"))


def open_source(options: DataOptions) -> Source:
    source = options.source
    if source.startswith("hf:"):
        from workbench.data.sources.huggingface import HubDataset

        return HubDataset(options)
    if source.startswith("tfds:") or (is_path(source) and _holds_tfds(allowed(source))):
        from workbench.data.sources.tfds import TfdsDataset

        return TfdsDataset(options)
    return Files(options)


def _holds_tfds(folder: Path) -> bool:
    depths = ("", "*/", "*/*/")  # a version, a config or a whole dataset
    return folder.is_dir() and any(any(folder.glob(f"{depth}features.json")) for depth in depths)
