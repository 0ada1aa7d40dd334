"""The export of what was decided."""

from pathlib import Path

from workbench.bundle.exporting import Export
from workbench.errors import WorkbenchError
from workbench.review.changes import changes_of
from workbench.review.store import Review


def export_of(review: Review, target: Path) -> Export:
    """From exactly the reviewed config, and only while the data and the choice are as reviewed."""
    decision, changes, config = review.decision, changes_of(review), review.config
    if review.damaged:
        raise WorkbenchError(
            f"{review.damaged[0]} It may be a later decision: mend or remove it first."
        )
    if why := changes.data or changes.tokenizers.get(decision.choice):
        raise WorkbenchError(
            f"{why} So this would not be what was decided. Restore it, or start a new review."
        )
    named = {
        "name": review.name,
        "question": review.header.question,
        "decision": decision.model_dump(
            mode="json", include={"id", "author", "time", "choice", "reasons"}
        ),
        "data": review.header.data,
    }
    return Export(
        config.but(export=config.export.but(tokenizer=decision.choice)), target, review=named
    )
