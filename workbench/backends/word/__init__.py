"""Tokenizers that split text into words, and get their vocabulary from the data."""
