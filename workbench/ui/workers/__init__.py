"""The processes that read and tokenize for the app."""
