"""One colour for each tokenizer, by its place in the config. Each works on light and on dark."""

PALETTE = ("#3b82f6", "#e8890c", "#10a37f", "#a855f7", "#e2508f", "#0ea5b7", "#8a9a1b", "#8b7a6b")


def colour_of(position: int) -> str:
    return PALETTE[position % len(PALETTE)]
