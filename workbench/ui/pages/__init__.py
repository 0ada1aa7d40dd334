"""One file a page, each with `show()`."""

# Each with its icon
PAGES = {
    "inspect": "search",
    "data": "table",
    "compare": "bar_chart",
    "review": "forum",
    "train": "model_training",
    "export": "output",
    "bundles": "inventory_2",
}
