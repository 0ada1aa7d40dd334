"""TensorFlow Datasets by name: what the catalogue has, what is on disk, and building the rest."""

import importlib.util
import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from workbench.errors import WorkbenchError, did_you_mean, import_extra, library_errors
from workbench.paths import allowed
from workbench.progress import OnProgress, Progress, no_progress, size

_TEXT_PACKAGES = ("text", "summarization", "translate", "question_answering", "text_simplification")
TENSORFLOW_STUB = SimpleNamespace(
    compat=SimpleNamespace(
        as_text=lambda value: value.decode() if isinstance(value, bytes) else value,
        as_bytes=lambda value: value.encode() if isinstance(value, str) else value,
    ),
    io=SimpleNamespace(gfile=SimpleNamespace(GFile=open)),
)


class NotPreparedError(WorkbenchError):
    """The dataset has to be downloaded first. The message's first part says only that."""

    @property
    def state(self) -> str:
        return str(self.message.parts[0])


@cache
def library() -> Any:
    import tensorflow_datasets as tfds
    from tensorflow_datasets.core import visibility

    # Otherwise TFDS asks a cloud bucket for its index of community datasets.
    visibility.set_availables([visibility.DatasetType.TFDS_PUBLIC])
    return tfds


def data_folder() -> Path:
    return Path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets").expanduser()


def on_disk() -> list[str]:
    """The prepared datasets, as NAME[/CONFIG]:VERSION."""
    root = data_folder()
    found = [
        file.parent for depth in ("*/*", "*/*/*") for file in root.glob(f"{depth}/features.json")
    ]
    return sorted(
        f"{folder.parent.relative_to(root).as_posix()}:{folder.name}"
        for folder in found
        if re.fullmatch(r"\d+\.\d+\.\d+", folder.name)
    )


@cache
def text_datasets() -> dict[str, str]:
    """Each text dataset's name with its module, read off the package without importing it."""
    spec = find_spec("tensorflow_datasets")
    assert spec and spec.origin
    root = Path(spec.origin).parent
    modules = {
        tags.parent.name: f"datasets.{tags.parent.name}"
        for tags in root.glob("datasets/*/TAGS.txt")
        if re.findall(r"content\.data-type\.(\w+)", tags.read_text(encoding="utf-8")) == ["text"]
    }
    for package in _TEXT_PACKAGES:
        imports = (root / package / "__init__.py").read_text(encoding="utf-8")
        for module, name in re.findall(r"from tensorflow_datasets\.(\S+) import (\w+)", imports):
            if module.startswith(f"{package}.") and not name.endswith("Config"):
                snake = re.sub(
                    "([a-z0-9])([A-Z])", r"\1_\2", re.sub("(.)([A-Z][a-z0-9]+)", r"\1_\2", name)
                )
                modules.setdefault(snake.lower(), module)
    return dict(sorted(modules.items()))


def prepared_folder(name: str) -> Path:
    library()
    from tensorflow_datasets.core import read_only_builder, registered

    with library_errors(f"tfds:{name} can't be opened"):
        try:
            return Path(read_only_builder.builder_from_files(name, data_dir=data_folder()).data_dir)
        except registered.DatasetNotFoundError:
            amount = download_size(name)
    raise NotPreparedError(
        f"tfds:{name} is not in {data_folder()} yet. It is a download of {amount}.",
        f" To get it, run: workbench download tfds:{name}",
    )


def download_size(name: str) -> str:
    builder = _builder(name)
    total = _download_bytes(builder)
    if not total:
        return "a size that the catalogue does not state"
    several = len(builder.BUILDER_CONFIGS) > 1  # the catalogue lists all configs' files together
    return f"at most {size(total)}" if several else size(total)


def prepare_if_needed(name: str, on_notice: Callable[[str], None], on_progress: OnProgress) -> None:
    if allowed(name).exists():
        return
    try:
        prepared_folder(name)
    except NotPreparedError:
        on_notice(f"Downloading tfds:{name} ({download_size(name)}) to {data_folder()}.")
        prepare(name, on_progress)


def prepare(name: str, on_progress: OnProgress = no_progress) -> None:
    """Download and build a dataset."""
    builder, finished = _builder(name), threading.Event()
    watcher = threading.Thread(target=_watch, args=(builder, finished, on_progress), daemon=True)
    watcher.start()
    if not find_spec("tensorflow"):
        from tensorflow_datasets.core.download import extractor

        extractor.tf = TENSORFLOW_STUB
    with library_errors(f"tfds:{name} can't be downloaded and built"):
        try:
            # TFDS writes its usual TFRecord only with TensorFlow.
            builder.download_and_prepare(file_format=None if find_spec("tensorflow") else "parquet")
        except Exception as error:
            if "No module named 'tensorflow'" in str(error):
                _need_tensorflow(name)
            raise
        finally:
            finished.set()
            watcher.join()


def _watch(builder: Any, finished: threading.Event, on_progress: OnProgress) -> None:
    """TFDS has no hook for progress, so it is read off the folder that it downloads to."""
    folder, expected = data_folder() / "downloads" / builder.name, _download_bytes(builder)
    while not finished.wait(0.5):
        with suppress(OSError):  # a file is renamed as it completes
            done = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
            if done and any(folder.glob("*.tmp.*")):
                on_progress(
                    Progress("Downloading", 0, done, min(1, done / expected) if expected else None)
                )
            else:
                on_progress(Progress("Building" if done else "Connecting"))


def _download_bytes(builder: Any) -> int:
    return sum(int(file.size) for file in (type(builder).url_infos or {}).values())


def _builder(name: str) -> Any:
    tfds, dataset = library(), re.split("[/:]", name)[0]
    known = tfds.list_builders(with_community_datasets=False)
    if dataset not in known:
        if dataset in text_datasets():  # TFDS hides a builder whose imports fail
            _need_tensorflow(name)
        raise WorkbenchError(
            f'TensorFlow Datasets has no dataset "{dataset}".'
            f"{did_you_mean(dataset, {*known, *text_datasets()})}"
        )
    with library_errors(f"tfds:{name} can't be opened"):
        builder_class = tfds.builder_cls(dataset)
        source = Path(builder_class.code_path).read_text(encoding="utf-8")
        if re.search(r"\btf\.(io|data|compat)\.", source):  # say so before the download, not after
            _need_tensorflow(name)
        _, arguments = tfds.core.naming.parse_builder_name_kwargs(name)
        return builder_class(data_dir=data_folder(), **arguments)


def _need_tensorflow(name: str) -> None:
    if not find_spec("tensorflow"):
        import_extra("tensorflow", "tf", f"tfds:{name} is not in {data_folder()}, and building it")


@cache
def text_module(name: str) -> Any:
    """A private copy of a TFDS text module that runs without TensorFlow. TFDS's own is
    untouched."""
    spec = importlib.util.find_spec(f"tensorflow_datasets.core.deprecated.text.{name}")
    assert spec and spec.loader
    module: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.tf = TENSORFLOW_STUB
    if name != "text_encoder":
        module.text_encoder = text_module("text_encoder")
    return module
