"""Ids out and back in: one file a format."""

import importlib

from workbench.formats.base import Format, Layout
from workbench.formats.options import FORMATS, ExportOptions

__all__ = ["FORMATS", "ExportOptions", "Format", "Layout", "format_named"]


def format_named(name: str) -> type[Format]:
    kind: type[Format] = importlib.import_module(f"workbench.formats.{name}").FORMAT
    return kind
