"""Notes and examples that point at a record: the same from the app and from the command line."""

from collections.abc import Sequence

from workbench.backends import load_entry
from workbench.chat.panes import TextLocation, pane_of
from workbench.data import Dataset
from workbench.errors import WorkbenchError
from workbench.render.token_view import Pane
from workbench.review.entries import MAX_EXAMPLE_CHARACTERS, Example, Note, StoredTokens, digest_of
from workbench.review.store import Review


def add_note(
    review: Review,
    author: str,
    text: str,
    place: TextLocation | None = None,
    span: tuple[int, int] | None = None,
    tokenizer: str | None = None,
    shown: str | None = None,
) -> Note:
    """`shown` is the text that the span points into, where that is a rendered conversation."""
    if place is None:
        return review.note(text, author=author, tokenizer=tokenizer)
    content = (place.text if shown is None else shown).encode()
    if span and not 0 <= span[0] <= span[1] <= len(content):
        raise WorkbenchError(
            f"The span {span[0]}-{span[1]} is not in the text's {len(content):,} bytes."
        )
    return review.add(
        Note,
        author=author,
        text=text,
        record=place.record,
        field=place.field,
        span=span,
        excerpt=content[slice(*span)][:300].decode(errors="backslashreplace") if span else "",
        text_digest=digest_of(place.text),
        tokenizer=tokenizer,
    )


def pin_example(
    review: Review, author: str, about: str, place: TextLocation, panes: Sequence[Pane]
) -> Example:
    """`panes` are the review's tokenizers on the text, with no fitted vocabulary."""
    if len(place.text) > MAX_EXAMPLE_CHARACTERS:
        raise WorkbenchError(
            f"An example may have {MAX_EXAMPLE_CHARACTERS:,} characters, and this has "
            f"{len(place.text):,}. Pin the part that matters, as typed text."
        )
    if failed := [pane for pane in panes if pane.error]:
        raise WorkbenchError(f"It can't be pinned. {failed[0].error}")
    return review.add(
        Example,
        author=author,
        about=about,
        text=place.text,
        record=place.record,
        field=place.field,
        frame=place.affixes[:2],
        conversation=place.conversation and tuple(place.conversation),
        tokens={pane.name: StoredTokens.of(pane) for pane in panes},
    )


def panes_at(review: Review, place: TextLocation) -> list[Pane]:
    config, content = review.config, place.conversation or place.text
    return [
        pane_of(e, load_entry, content, place.affixes, config.export.train_on)
        for e in config.tokenizers
    ]


def location_in(review: Review, number: int, field: str | None) -> TextLocation:
    dataset = Dataset(review.config.data)
    field = field or dataset.fields[0]
    if field not in dataset.fields:
        raise WorkbenchError(
            f'"{field}" is not under review. These are: {", ".join(dataset.fields)}.'
        )
    return TextLocation.of(dataset.record(number), field, dataset.selection.preparations[field])
