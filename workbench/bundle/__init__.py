"""An export is a bundle: the data as ids, with all that is needed to trust and re-create it."""
