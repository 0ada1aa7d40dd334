"""The floor: the engine on two threads, with no check, resume, index or checksum."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import orjson
import splintr

source, definition, out = map(Path, sys.argv[1:])
engine = splintr.from_json_bytes(definition.read_bytes())


def encode(lines):
    ids, _ = engine.encode_batch_flat([orjson.loads(line)["text"] for line in lines])
    return np.frombuffer(ids, np.uint32).astype(np.uint16)


out.mkdir()
with (
    source.open("rb") as file,
    (out / "train.bin").open("wb") as ids,
    ThreadPoolExecutor(2) as pool,
):
    ids.writelines(pool.map(encode, iter(lambda: file.readlines(2 << 20), [])))
