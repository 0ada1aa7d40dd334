"""`datasets.map(num_proc=2)` with `apply_chat_template`, in batches. It makes no labels."""

import sys

import datasets
from transformers import AutoTokenizer

source, model, out = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(model)


def encode(batch):
    return {"input_ids": tokenizer.apply_chat_template(batch["messages"], return_dict=False)}


rows = datasets.load_dataset("json", data_files=source, split="train", cache_dir=f"{out}/cache")
rows.map(encode, batched=True, num_proc=2, remove_columns=["messages"]).save_to_disk(f"{out}/saved")
