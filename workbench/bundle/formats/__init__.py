"""The export formats. Each is one module, which writes rows and reads them back."""

import importlib

from workbench.bundle.formats.base import Format, Layout

__all__ = ["Format", "Layout", "format_named"]


def format_named(name: str) -> type[Format]:
    kind: type[Format] = importlib.import_module(f"workbench.bundle.formats.{name}").FORMAT
    return kind
