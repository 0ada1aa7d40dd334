"""python -m benchmarks [SECTION ...] prints each section's table in Markdown."""

import sys

from benchmarks import app, breadth, scale, targets
from benchmarks.measuring import print_table

SECTIONS = {
    "subwords": targets.subwords,
    "words": targets.words,
    "compare": targets.compare,
    "chat": targets.chat,
    "backends": breadth.backends,
    "inputs": breadth.inputs,
    "outputs": breadth.outputs,
    "texts": breadth.texts,
    "app": app.pages,
    "scale": scale.memory,
    "store": scale.store,
}

for name in sys.argv[1:] or SECTIONS:
    if name not in SECTIONS:
        sys.exit(f"The sections are: {', '.join(SECTIONS)}.")
    print(f"\n### {name}\n")
    print_table(SECTIONS[name]())
