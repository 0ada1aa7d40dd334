"""The sizes and times of files, for cache keys that change when a file does."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from workbench.config import DataOptions, TokenizerConfig
from workbench.config.data import is_path_source
from workbench.config.families import is_path_spec
from workbench.config.file import Config
from workbench.data.sources.folders import files_below
from workbench.errors import WorkbenchError

Stamp = tuple[tuple[str, int, int], ...]
_MOST_FILES = 200


def data_stamp(data: DataOptions) -> Stamp:
    return stamp_of(data.source) if is_path_source(data.source) else ()


def tokenizer_stamp(entry: TokenizerConfig) -> Stamp:
    of_files = stamp_of(entry.spec) if is_path_spec(entry.spec) else ()
    return of_files + (stamp_of(str(words)) if (words := entry.options.get("vocabulary")) else ())


def config_stamp(config: Config) -> list[Stamp]:
    return [data_stamp(config.data), *map(tokenizer_stamp, config.tokenizers)]


def stamp_of(name: str) -> Stamp:
    path, stamps = Path(os.path.expanduser(name)), []
    with suppress(OSError, ValueError, WorkbenchError):
        for file in _files_to_watch(path):
            stamps.append((file.name, file.stat().st_size, file.stat().st_mtime_ns))
    return tuple(sorted(stamps))


def _files_to_watch(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        yield from islice(path.iterdir(), _MOST_FILES)  # a folder's own time shows a new file in it
        yield from islice(files_below(path), _MOST_FILES)
    else:
        yield from islice(map(Path, glob.iglob(str(path))), _MOST_FILES)  # noqa: PTH207
