"""Compressed files, known by their extension."""

import lzma
import sys
from typing import Any

import pyarrow as pa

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


def decompressed(stream: Any, compression: str | None) -> Any:
    """A binary stream of the content. One that is cut short raises an error at its end."""
    if compression == "xz":
        return lzma.open(stream)
    if compression == "zstd":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        window: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _LONGEST_WINDOW}
        return zstd.open(stream, options=window)
    return pa.input_stream(stream, compression=compression) if compression else stream
