"""Training a new tokenizer."""
