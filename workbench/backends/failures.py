"""When the bulk door fails, the other door finds the record."""

from workbench.backends.base import Frame, Tokenizer
from workbench.data import Batch
from workbench.errors import WorkbenchError


def first_failure(
    tokenizer: Tokenizer, batch: Batch, frames: list[Frame]
) -> tuple[int, str] | None:
    """Which record a batch failed on."""
    for texts, frame in zip(batch.texts.values(), frames, strict=True):
        for number, text in zip(batch.numbers.tolist(), texts.to_pylist(), strict=True):
            try:
                tokenizer.encode(text, frame=frame)
            except WorkbenchError as fault:
                return number, str(fault)
    return None
