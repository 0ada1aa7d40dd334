"""Tokens and text as people see them: for the app, notebooks, terminals and reports."""
