"""Tokenizers that come with a vocabulary."""
