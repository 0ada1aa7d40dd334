"""Hugging Face tokenizers: finding their files, running them and saving them."""
