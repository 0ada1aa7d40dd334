"""`nlp.pipe` into a DocBin."""

import json
import sys
from pathlib import Path

import spacy
from spacy.tokens import DocBin

source, out = map(Path, sys.argv[1:])
out.mkdir()
with source.open(encoding="utf-8") as file:
    docs = spacy.blank("en").pipe(json.loads(line)["text"] for line in file)
    DocBin(attrs=["ORTH"], docs=docs).to_disk(out / "train.spacy")
