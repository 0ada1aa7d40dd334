"""What an option means where a stored file leaves it out.

These values belong to the stored formats, and never change, whatever the default in the code
becomes. A new option gets a line here with the value that keeps the behaviour from before it.
"""

from collections.abc import Mapping
from typing import Any

PREPARE: dict[str, Any] = {
    "normal_form": None,
    "replace": {},
    "fold_whitespace": False,
    "lower": False,
    "prefix": "",
    "suffix": "",
}
DATA: dict[str, Any] = {
    "source": "",
    "read_as": None,
    "encoding": "utf-8",
    "unit": "line",
    "keep_blank_lines": False,
    "separator": None,
    "header": None,
    "quotes": None,
    "skip_rows": None,
    "table": None,
    "split": None,
    "skip_bad_rows": False,
    "fields": [],
    "chat": False,
    "keep": None,
    "join": "\n",
    "prepare": {},
    "filters": [],
    "limit": None,
}
COMPARE: dict[str, Any] = {
    "by": None,
    "aligned_by": None,
    "reference": None,
    "context_length": 1024,
    "width": 1024,
    "sample_seed": 0,
    "full": False,
}
EXPORT: dict[str, Any] = {
    "tokenizer": None,
    "format": "parquet",
    "add": None,
    "eos_token": None,
    "bos_token": None,
    "offsets": False,
    "text": False,
    "pieces": False,
    "max_length": None,
    "overflow": None,
    "stride": 0,
    "splits": {},
    "split_by": None,
    "seed": 0,
    "train_on": "all",
    "compress": False,
}
_TOKENIZER: dict[str, Any] = {
    "reserved_tokens": [],
    "lower": False,
    "strip_whitespace": False,
    "drop_whitespace": False,
    "drop_punctuation": False,
    "min_count": 1,
    "max_size": None,
    "vocabulary": None,
    "parse_special": False,
    "chat_template": None,
    "chat_date": None,
    "parse_arguments": False,
    "accelerate": True,
}
_BY_FAMILY: dict[str, dict[str, Any]] = {
    "Script": {"keep_whitespace": False},
    "Tfds": {"alphanum_only": True},
    "Keras": {
        "lower": True,
        "filters": '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n',
        "num_words": None,
        "oov_token": None,
    },
    "Spacy": {"special_cases": {}},
    "HuggingFace": {"added_tokens": [], "pad_token": None, "lower": None},
    "Tiktoken": {"pattern": None, "special_tokens": {}},
}
PLUG_IN = "plug-in "  # starts the stored name of a plug-in's family


def of_tokenizer(family: str) -> dict[str, Any]:
    """The defaults of a family, by its stored name.

    A plug-in has none, so all its options are stored.
    """
    return {} if family.startswith(PLUG_IN) else _TOKENIZER | _BY_FAMILY.get(family, {})


def filled(stored: Any, defaults: Mapping[str, Any]) -> Any:
    """Add the defaults to a stored table. Any other value is returned for validation to refuse."""
    return {**defaults, **stored} if isinstance(stored, dict) else stored


def filled_data(stored: Any) -> Any:
    data = filled(stored, DATA)
    if isinstance(data, dict) and isinstance(data["prepare"], dict):
        data["prepare"] = {field: filled(how, PREPARE) for field, how in data["prepare"].items()}
    return data
