"""One file a page, each with `show()`."""
