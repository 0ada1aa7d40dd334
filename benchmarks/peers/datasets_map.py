"""`datasets.map(num_proc=2)` and save, on whichever tokenizers is installed."""

import sys

import datasets
import tokenizers

source, definition, out = sys.argv[1:]
loaded = []


def encode(batch):
    if not loaded:
        tokenizer = tokenizers.Tokenizer.from_file(definition)
        loaded.append(tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer)
    return {"input_ids": [row.ids for row in loaded[0].encode_batch(batch["text"])]}


rows = datasets.load_dataset("json", data_files=source, split="train", cache_dir=f"{out}/cache")
rows.map(encode, batched=True, num_proc=2, remove_columns=["text"]).save_to_disk(f"{out}/saved")
