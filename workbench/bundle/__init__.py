"""Bundles, which an export writes: the ids, with all that is needed to check and reproduce them."""
