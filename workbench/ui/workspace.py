"""Where the app keeps things in the current folder."""

from pathlib import Path

from workbench.paths import as_text

EXPORTS, TRAINED, UPLOADS = Path("exports"), Path("tokenizers"), Path("uploads")


def listed(pattern: str) -> list[Path]:
    """Without names that are not UTF-8, which can't be sent to a browser."""
    return sorted(path for path in Path().glob(pattern) if as_text(str(path)) == str(path))
