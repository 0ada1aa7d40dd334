"""The script that a team would write: counts, a round trip, and sets of boundaries."""

import json
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

from tokenizers import Tokenizer

with Path(sys.argv[1]).open(encoding="utf-8") as file:
    texts = [json.loads(line)["text"] for line in file]
boundaries = []
for definition in sys.argv[2:]:
    tokenizer = Tokenizer.from_file(definition)
    encodings = tokenizer.encode_batch(texts, add_special_tokens=False)
    ids = [encoding.ids for encoding in encodings]
    counts = Counter(token_id for row in ids for token_id in row)
    same = sum(map(str.__eq__, texts, tokenizer.decode_batch(ids)))
    boundaries.append([{end for _, end in encoding.offsets} for encoding in encodings])
    print(counts.total(), len(counts), same)
for one, other in combinations(boundaries, 2):
    pairs = list(zip(one, other, strict=True))
    print(sum(len(a & b) for a, b in pairs) / sum(len(a | b) for a, b in pairs))
