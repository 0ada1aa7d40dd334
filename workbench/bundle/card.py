"""The head of a bundle's README, by which `datasets.load_dataset(folder)` reads the bundle."""

import hashlib
import json
from typing import Any

import pyarrow as pa

from workbench.bundle.manifest import Manifest

_PATTERNS = {"parquet": "-*.parquet", "jsonl": ".jsonl"}


def dataset_card(manifest: Manifest) -> str:
    if not (pattern := _PATTERNS.get(manifest.format)):
        return ""
    data = [digest for name, digest in manifest.files.items() if name.endswith(manifest.format)]
    config = {
        "config_name": "default",
        # `datasets` caches by the folder's name and this card. It would serve an older bundle.
        "description": hashlib.sha256("".join(data).encode()).hexdigest(),
        "data_files": [{"split": split, "path": split + pattern} for split in manifest.splits],
    }
    card: dict[str, Any] = {"configs": [config]}
    if manifest.format == "jsonl":  # or it would guess the types from the first split
        features = [{"name": f.name, **_feature(f.type)} for f in manifest.layout.schema]
        card["dataset_info"] = {"features": features}
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in card.items())
    return f"---\n{''.join(lines)}---\n"  # JSON is YAML


def _feature(kind: pa.DataType) -> dict[str, str]:
    role, plain = ("list", kind.value_type) if pa.types.is_list(kind) else ("dtype", kind)
    return {role: {"double": "float64", "large_string": "string"}.get(str(plain), str(plain))}
