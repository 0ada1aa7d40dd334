"""Exports over random data, layouts, tokenizers and options, against loops over plain lists.

The script below shares no code with the workbench. EXAMPLES=2000 tries more.
"""

import csv
import gzip
import json
import lzma
import os
import random
import shutil
import zlib
from collections import Counter

import pandas as pd
import pytest

import workbench
from tests.support import BERT, GPT2, T5, reference_ids
from workbench.errors import WorkbenchError

WORDS = 'the cat Cat sat 🦉 é 中文 x; a,b "q" </s> [CLS] <|endoftext|> name 12'.split()  # noqa: SIM905
LAYOUTS = [
    "{split}",
    "wiki{Split}",
    "corpus_{split}_{part}",
    "{split}/train-{part}",
    "{split}/train/{part}",
    "data/{split}-0000{part}-of-00002",
    "split={split}/part-{part}",
    "in a field",
]
# What goes before and after a record with the default, with --add eos, and with bos-eos.
SPECIALS = {
    GPT2: {None: ([], []), "eos": ([], [50256]), "bos-eos": ([50256], [50256])},
    BERT: {None: ([101], [102]), "eos": ([], [102]), "bos-eos": ([101], [102])},
    T5: {None: ([], [1]), "eos": ([], [1])},
    "bytes": {},
    "whitespace": {},
}


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
    if path.suffix == ".parquet":
        pd.DataFrame(rows).convert_dtypes().to_parquet(path, row_group_size=20)
    elif path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows(rows)
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows))
    else:
        path.write_bytes(
            {".gz": gzip.compress, ".xz": lzma.compress}.get(path.suffix, bytes)(lines)
        )


def make_data(draw, folder):
    """The source, and its records in the order in which they are read, each with its split."""
    layout = draw.choice(LAYOUTS)
    ending = draw.choice([".jsonl", ".jsonl.gz", ".jsonl.xz", ".json", ".csv", ".parquet"])
    texts = [" ".join(draw.choices(WORDS, k=draw.randint(0, 12))) for _ in range(60)]
    labelled_from = 0 if ending == ".csv" else draw.choice([0, 0, 45, 999])
    files = {}
    for split in ["train", *draw.sample(["test", "validation", "dev"], draw.randint(1, 2))]:
        for part in range(2):
            rows = [{"id": "r", "text": draw.choice(texts)} for _ in range(draw.choice([1, 5, 70]))]
            for row in rows[labelled_from:]:
                row["label"] = draw.choice(["yes", "no"])
            if layout == "in a field":
                rows = [row | {"split": split} for row in rows]
            name = layout.format(split=split, Split=split.title(), part=part) + ending
            files.setdefault(name, []).extend((split, row) for row in rows)
    for name, rows in files.items():
        if layout == "in a field":
            draw.shuffle(rows)
        write(folder / "data" / name, [row for _, row in rows])
    source, archive = folder / "data", draw.choice([None, None, "zip", "gztar"])
    if archive:
        source = shutil.make_archive(folder / "packed", archive, source)
    return source, [record for name in sorted(files) for record in files[name]], layout


def make_options(draw, layout):
    spec = draw.choice(list(SPECIALS))
    options = {
        "format": draw.choice(["parquet", "sqlite", "jsonl", "bin"]),
        "add": draw.choice(["none", *SPECIALS[spec]]),
        "lower": draw.random() < 0.3,
        "seed": draw.randrange(5),
        "workers": 1 if spec in ("bytes", "whitespace") else draw.choice([1, 2]),
    }
    if overflow := draw.choice([None, "truncate", "drop", "split", "pack"]):
        options |= {"overflow": overflow, "max_length": draw.choice([5, 9, 30])}
        options["stride"] = draw.randrange(3) if overflow == "split" else 0
    if draw.random() < 0.4:
        options["splits"] = {"aside": 0.3}
    if draw.random() < 0.3:
        options["filters"] = ["len(text)<40"]
    elif draw.random() < 0.3 and layout != "in a field":
        options["limit"] = draw.choice([1, 4, 80])
    if spec == "whitespace":
        return {"spec": spec, "min_count": draw.choice([1, 9])}, options
    return {"spec": spec, **({} if spec == "bytes" else {"parse_special": False})}, options


def drawn(text, seed):
    """SplitMix64 at the position of the text's CRC-32, as docs/bundles.md defines it."""

    def mix(state):
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        return state ^ state >> 31

    state = (mix(seed) + (zlib.crc32(text.encode()) + 1) * 0x9E3779B97F4A7C15) % 2**64
    return (mix(state) >> 11) / 2**53


def chosen_records(records, options):
    """Each as (split, number, text, label)."""
    chosen, taken, number = [], Counter(), -1
    for split, row in records:
        if taken[split] == options.get("limit"):
            continue
        number += 1
        if "filters" in options and len(row["text"]) >= 40:
            continue
        taken[split] += 1
        text = row["text"].lower() if options["lower"] else row["text"]
        if split == "train" and "splits" in options and drawn(text, options["seed"]) < 0.3:
            split = "aside"
        chosen.append((split, number, text, row.get("label")))
    return chosen


def content_ids(chosen, tokenizer):
    texts = [text for _, _, text, _ in chosen]
    if tokenizer["spec"] == "bytes":
        return [list(text.encode()) for text in texts]
    if tokenizer["spec"] != "whitespace":
        return reference_ids(tokenizer["spec"], texts)
    counts = Counter(
        word for split, _, text, _ in chosen if split == "train" for word in text.split()
    )
    common = [word for word in counts if counts[word] >= tokenizer["min_count"]]
    ids = {word: n for n, word in enumerate(sorted(common, key=lambda w: (-counts[w], w)), 2)}
    return [[ids.get(word, 1) for word in text.split()] for text in texts]


def expected_rows(records, tokenizer, options):
    """For each split that has records, its rows as (ids, record, label)."""
    overflow, length = options.get("overflow"), options.get("max_length")
    before, after = SPECIALS[tokenizer["spec"]].get(options["add"], ([], []))
    if options["add"] is None and (overflow == "pack" or options["format"] == "bin"):
        after = SPECIALS[tokenizer["spec"]]["eos"][1]
    chosen, splits = chosen_records(records, options), {}
    for (split, number, _, label), ids in zip(chosen, content_ids(chosen, tokenizer), strict=True):
        rows, room = splits.setdefault(split, []), (length or 999) - len(before) - len(after)
        if overflow in (None, "pack") or len(ids) <= room:
            rows.append((before + ids + after, number, label))
        elif overflow == "truncate":
            rows.append((before + ids[:room] + after, number, label))
        elif overflow == "split":
            for start in range(0, len(ids) - options["stride"], room - options["stride"]):
                rows.append((before + ids[start : start + room] + after, number, label))
    if overflow == "pack":
        for split, rows in splits.items():
            stream = [(token, number) for ids, number, _ in rows for token in ids]
            parts = [stream[n : n + length] for n in range(0, len(stream) - length + 1, length)]
            splits[split] = [([token for token, _ in part], part[0][1], None) for part in parts]
    if options["format"] == "bin":
        return {split: [(ids, None, None) for ids, _, _ in rows] for split, rows in splits.items()}
    return splits


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", 60))))
def test_an_export_equals_the_plain_script(seed, tmp_path, small_blocks):
    draw = random.Random(seed)
    source, records, layout = make_data(draw, tmp_path)
    tokenizer, options = make_options(draw, layout)
    expected = expected_rows(records, tokenizer, options)
    cannot_fit = tokenizer["spec"] == "whitespace" and "train" not in expected
    if cannot_fit or not all(expected.values()):
        with pytest.raises(WorkbenchError, match=r"No row is left|fitted on the split train"):
            workbench.export(source, tokenizer, tmp_path / "out", **options)
        return
    bundle = workbench.export(source, tokenizer, tmp_path / "out", **options)
    found = {
        split: [
            (row["input_ids"].tolist(), row.get("record"), row.get("label"))
            for row in workbench.open_bundle(bundle.path, split)
        ]
        for split in bundle.splits
    }
    assert found == expected
