"""Fill the current folder with what the installed release stores.

tests/released/0.1.0 was made by this script at commit be274ea, in the folder /workspace. Those
files are never made again or edited. All the text is model-written.
"""

import gzip
import json
import shlex
import subprocess
import sys
from pathlib import Path

ANIMALS = ["heron", "otter", "badger", "wren", "marten", "trout"]
PLACES = ["weir", "mill", "ferry", "orchard"]
POSTS = [
    {"text": f"The {animal} waited by the {place}, and then went home.", "label": number % 2}
    for number, (animal, place) in enumerate((a, p) for a in ANIMALS for p in PLACES)
]
ODD = ["🦉 the otter went by the mill and the weir 🦉", "the wren <|endoftext|> went <|pad|> home"]
CONFIG = """version = 1

[data]
source = "data/posts.jsonl"

[data.prepare.text]
suffix = " <end>"
replace = { mill = "barn", barn = "shed" }

[[tokenizers]]
spec = "keras"
reserved_tokens = ["<end>"]

[[tokenizers]]
spec = "tokenizers/bpe"

[export]
tokenizer = "keras"
splits = { validation = 0.25 }
"""
COMMANDS = """
train data/posts.jsonl --model bpe --vocab-size 290 -o tokenizers/bpe
train data/posts.jsonl --model wordpiece --vocab-size 90 -o tokenizers/wordpiece
train data/posts.jsonl --model unigram --vocab-size 64 -o tokenizers/unigram
export data/posts.jsonl -t tokenizers/bpe -o bundles/parquet --offsets --text
export data/posts.jsonl -t tokenizers/bpe -o bundles/bin --format bin
export data/posts.jsonl -t tfds -o bundles/tfds --format tfds
export data/posts.jsonl -t keras -o bundles/jsonl --format jsonl
export data/posts.jsonl -t spacy:xx -o bundles/docbin --format docbin
export data/posts.jsonl -t whitespace -o bundles/store --format sqlite
export data/more.jsonl.gz -t whitespace -o bundles/store --append
export data/posts.jsonl -t tokenizers/bpe -o bundles/compressed --format sqlite --compress
export data/broken.jsonl -t whitespace --min-count 2 --skip-bad-rows \
  -o bundles/quoting --format sqlite
export --config workbench.toml -o bundles/set-aside --format sqlite
export data/odd.jsonl -t tokenizers/wordpiece --max-length 4 --overflow split \
  -o bundles/unknown-ends
export data/odd.jsonl -t tokenizers/unigram -o bundles/special-pieces
export data/posts.jsonl -t bytes --max-length 20 --overflow split --text -o bundles/whole-text
export data/nested -t whitespace -o bundles/nested
export data/column.jsonl -t whitespace -o bundles/column
export data/splits -t bytes --limit 2 -o bundles/limit
export data/code.csv -t bytes -o bundles/code
review new choice --config workbench.toml --question 'Words or pieces?' --author one
review note choice 'The shed is one token' --record 1 --span 0-3 --author two
review pin choice --record 1 --author two
review verdict choice keras reject 'It drops punctuation' --author two
review decide choice tokenizers/bpe 'It loses nothing' --author one
review export choice -o bundles/decided
"""


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def main():
    more = lines([{"text": "A stoat crossed the bridge.", "label": 1}] * 2)
    files = {
        "workbench.toml": CONFIG,
        "data/posts.jsonl": lines(POSTS),
        "data/odd.jsonl": lines({"text": text} for text in ODD),
        "data/broken.jsonl": lines([{"text": "a a kim@example.org"}, {"text": ["secret"]}]),
        "data/nested/train/train-0.jsonl": lines(POSTS[:3]),
        "data/nested/test/train-0.jsonl": lines(POSTS[3:5]),
        "data/splits/train.jsonl": lines(POSTS[:3]),
        "data/splits/test.jsonl": lines(POSTS[3:6]),
        "data/column.jsonl": lines([POSTS[0] | {"split": "train"}, POSTS[9] | {"split": "test"}]),
        "data/code.csv": "text\nint x = 1;\nint y = 2;\nreturn x;\n",
    }
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode())
    Path("data/more.jsonl.gz").write_bytes(gzip.compress(more.encode(), mtime=0))
    for command in COMMANDS.strip().splitlines():
        subprocess.run([sys.executable, "-m", "workbench", *shlex.split(command)], check=True)

    import workbench

    rows = {}
    for folder in sorted(Path("bundles").iterdir()):
        for split in workbench.open_bundle(folder).splits:
            rows[f"{folder.name}/{split}"] = list(workbench.open_bundle(folder, split))
    Path("rows.json").write_text(json.dumps(rows, default=lambda array: array.tolist()) + "\n")


if __name__ == "__main__":
    main()
