"""Compressed files, and the files inside zip and tar archives.

No file from an archive is written to disk under its own name, so its paths can do no harm.
"""

import lzma
import posixpath
import re
import shutil
import stat
import tarfile
import tempfile
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from workbench.data import blocks
from workbench.errors import WorkbenchError, library_errors
from workbench.paths import as_text
from workbench.progress import size

COMPRESSIONS = {
    ".gz": "gzip",
    ".zst": "zstd",
    ".zstd": "zstd",
    ".bz2": "bz2",
    ".xz": "xz",
    ".lzma": "xz",
    ".lz4": "lz4",
    ".br": "brotli",
}
_LONGEST_WINDOW = 31  # as a power of two: the longest that zstd writes
_SHORT_ENDINGS = {".tgz": ".gz", ".tbz": ".bz2", ".tbz2": ".bz2", ".txz": ".xz", ".tzst": ".zst"}
ARCHIVE_ENDINGS = (".zip", ".tar", *(f".tar{ending}" for ending in COMPRESSIONS), *_SHORT_ENDINGS)


def decompressed(stream: Any, compression: str | None) -> Any:
    """A binary stream of the content. One that is cut short raises an error at its end."""
    if compression == "xz":
        return lzma.open(stream)
    if compression == "zstd":
        window: dict[int, int] = {
            blocks.zstd.DecompressionParameter.window_log_max: _LONGEST_WINDOW
        }
        return blocks.zstd.open(stream, options=window)
    return pa.input_stream(stream, compression=compression) if compression else stream


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_ENDINGS)


class Archive:
    """A tar can only be read in order, so it is copied into a zip in an unnamed temporary file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # If two entries have the same name, the later one.
        self._entries: dict[str, zipfile.ZipInfo] = {}
        self._links: dict[str, str] = {}
        with library_errors(f"{path.name} can't be unpacked"):
            if path.suffix.lower() == ".zip":
                self._open_zip()
            else:
                self._copy_tar()
        for name, target in self._links.items():
            target = self._links.get(target, target)  # a symbolic link to a hard link
            if target in self._entries:
                self._entries[name] = self._entries[target]

    @property
    def names(self) -> list[str]:
        return list(self._entries | self._links)

    def is_file(self, name: str) -> bool:
        """False for a link to a folder, or to something outside the archive."""
        return name in self._entries

    def size_of(self, name: str) -> int:
        return self._entries[name].file_size

    def open(self, name: str) -> IO[bytes]:
        with library_errors(f"{name} in {self._path.name} can't be read"):
            return self._zip.open(self._entries[name])

    def _open_zip(self) -> None:
        self._zip = zipfile.ZipFile(self._path)
        for entry in self._zip.infolist():
            name = _normal(entry.filename.replace("\\", "/"))  # as some Windows programs write it
            if stat.S_ISLNK(entry.external_attr >> 16):
                with self._zip.open(entry) as link:
                    self._add_symlink(name, link.read(4096).decode(errors="surrogateescape"))
            elif not entry.filename.endswith(("/", "\\")):
                self._entries[name] = entry

    def _copy_tar(self) -> None:
        self._zip = zipfile.ZipFile(tempfile.TemporaryFile(), "w")  # noqa: SIM115 (it stays open)
        ending = self._path.suffix.lower()
        with self._path.open("rb") as file:
            stream = decompressed(file, COMPRESSIONS.get(_SHORT_ENDINGS.get(ending, ending)))
            # Unbuffered, so that the stream is left where the last entry's closing block ends.
            with tarfile.open(fileobj=stream, mode="r|", bufsize=tarfile.BLOCKSIZE) as tar:
                for entry in tar:
                    self._copy(entry, tar)
            # tarfile takes a damaged or missing header for the end of the archive.
            rest = {not any(block) for block in iter(lambda: stream.read(1 << 16), b"")}
        if rest != {True}:
            raise WorkbenchError(
                f"{self._path.name} is damaged or cut short after {len(self._entries):,} files, "
                "or is several archives end to end. Unpack it with tar, and name the folder."
            )

    def _copy(self, entry: tarfile.TarInfo, tar: tarfile.TarFile) -> None:
        name = _normal(entry.name)
        if entry.issym():
            self._add_symlink(name, entry.linkname)
        elif entry.islnk():
            self._links[name] = _normal(entry.linkname)
        elif entry.isfile():
            if entry.size > shutil.disk_usage(tempfile.gettempdir()).free:
                raise WorkbenchError(
                    f"{name} in {self._path.name} unpacks to {size(entry.size)}, and "
                    f"{tempfile.gettempdir()} has no room for it. Set TMPDIR to a folder that has."
                )
            content = tar.extractfile(entry)
            assert content is not None
            self._entries[name] = copy = zipfile.ZipInfo(str(len(self._zip.filelist)))
            with self._zip.open(copy, "w", force_zip64=True) as target:
                shutil.copyfileobj(content, target, 1 << 20)

    def _add_symlink(self, name: str, target: str) -> None:
        self._links[name] = _normal(posixpath.join(posixpath.dirname(name), target))


def archive_at(path: Path) -> Archive:
    found = path.stat()
    return _opened(path.absolute(), found.st_size, found.st_mtime_ns)


@lru_cache(maxsize=8)
def _opened(path: Path, *stamp: int) -> Archive:
    return Archive(path)


def _normal(name: str) -> str:
    return as_text(re.sub(r"^(\.\./|/)+", "", posixpath.normpath(name)))
