"""A review as a document, and as JSON."""

from typing import Any
from urllib.parse import urlencode

from workbench.comparison.report import add_comparison
from workbench.render.document import Document
from workbench.review.changes import Changes
from workbench.review.entries import Entry, Note, digest_of
from workbench.review.store import Review


def link_to(review: Review, note: Note) -> str:
    """What to put after the app's address."""
    pin = note.span and "{}-{}".format(*note.span)
    place = {"review": review.name, "record": note.record, "field": note.field, "pin": pin}
    query = urlencode({name: value for name, value in place.items() if value is not None})
    return f"review?{query}" if note.record is None else f"?{query}"


def place_of(note: Note) -> str:
    parts = [
        None if note.record is None else f"record {note.record:,}",
        note.span and f'bytes {note.span[0]}–{note.span[1]} "{note.excerpt}"',
        note.tokenizer,
    ]
    return ", ".join(filter(None, parts))


def as_json(review: Review, changes: Changes) -> dict[str, Any]:
    resolved = review.resolved

    def plain(entry: Any, **more: Any) -> dict[str, Any]:
        return {**entry.model_dump(mode="json", exclude={"version"}), **more}

    return {
        "name": review.name,
        **plain(review.header),
        "changes": changes.sentences,
        "damaged": review.damaged,
        "notes": [
            plain(
                note,
                resolved=note.id in resolved,
                stale=note.id in changes.stale,
                link=link_to(review, note),
            )
            for note in review.notes
        ],
        "examples": list(map(plain, review.examples)),
        "verdicts": [
            plain(verdict, stale=verdict.id in changes.stale) for verdict in review.verdicts
        ],
        "decisions": list(map(plain, review.decisions)),
    }


def add_review(
    document: Document, review: Review, changes: Changes, *, briefly: bool = False
) -> None:
    header, resolved = review.header, review.resolved
    document.paragraph(f"{header.question}\nOpened by {header.signature}.".strip())
    if warnings := [*changes.sentences, *review.damaged]:
        document.table([{"since the review began": f"△ {warning}"} for warning in warnings])
    if not review.decisions:
        document.heading("No decision yet")
    for decision in review.decisions:
        document.heading(
            f"{'Decision' if len(review.decisions) == 1 else 'One of several decisions'}: "
            f"{decision.choice}"
        )
        others = ", ".join(label for label in header.tokenizers if label != decision.choice)
        parts = {
            "Reasons": decision.reasons,
            "Rejected": ". ".join(filter(None, [others, decision.rejected])),
            "Missing evidence": decision.missing,
            "Signed": decision.signature,
        }
        document.points([f"{name}: {text}" for name, text in parts.items() if text])

    document.heading("What differs")
    add_comparison(document, review.comparison, briefly=briefly)
    for example in review.examples:
        document.heading(f"Example. {example.title}")
        document.paragraph(f"Pinned by {example.signature}.")
        marks = [n for n in review.notes if n.text_digest == digest_of(example.text)]
        document.tokens(
            next(iter(example.tokens.values())).text, example.panes, notes=marks_of(marks)
        )
    document.heading(f"Notes ({len(review.notes):,})")
    document.table(
        [
            {
                "id": note.id,
                "state": _with_staleness(
                    "resolved" if note.id in resolved else "open", note, changes
                ),
                "on": place_of(note),
                "note": note.text,
                "by": note.signature,
            }
            for note in sorted(review.notes, key=lambda note: note.id in resolved)
        ]
    )
    document.heading(f"Verdicts ({len(review.verdicts):,})")
    document.table(verdict_rows(review, changes))
    document.heading("Signatures")
    document.points(signatures(review))


def verdict_rows(review: Review, changes: Changes) -> list[dict[str, Any]]:
    return [
        {
            "tokenizer": v.tokenizer,
            "verdict": _with_staleness(v.verdict, v, changes),
            "reason": v.reason,
            "by": v.signature,
        }
        for v in sorted(review.verdicts, key=lambda verdict: verdict.tokenizer)
    ]


def _with_staleness(state: str, entry: Entry, changes: Changes) -> str:
    return f"{state}, stale" if entry.id in changes.stale else state


def signatures(review: Review) -> list[str]:
    header = review.header
    return [
        *(f"Data {name}: SHA-256 {digest}" for name, digest in list(header.data.items())[:20]),
        *(f"Tokenizer {label}: {fingerprint}" for label, fingerprint in header.tokenizers.items()),
        f"Config: {header.config_digest}",
        f"Versions: {', '.join(f'{name} {version}' for name, version in header.versions.items())}",
    ]


def marks_of(notes: list[Note]) -> list[dict[str, Any]]:
    """For the token view."""
    return [
        {"start": n.span[0], "end": n.span[1], "author": n.author, "text": n.text[:200]}
        for n in notes
        if n.span
    ]
