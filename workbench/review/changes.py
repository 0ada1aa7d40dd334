"""What has changed since a review began, and which of its entries that touches."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from workbench.backends import Affixes, Tokenizer, load_entry
from workbench.backends.version_1 import fingerprint_in_version_1, has_special_pieces
from workbench.bundle.manifest import sha256_of
from workbench.bundle.writer.version_1 import SPECIAL_PIECES
from workbench.chat.panes import pane_of
from workbench.config import DataOptions, TokenizerConfig
from workbench.data import Dataset
from workbench.data.conversations import Conversation
from workbench.errors import Message, WorkbenchError
from workbench.review.entries import Note, StoredTokens, digest_of
from workbench.review.store import Review

Load = Callable[[TokenizerConfig], Tokenizer]


@dataclass
class Changes:
    data: str | None = None  # each is a sentence
    tokenizers: dict[str, str] = field(default_factory=dict)
    stale: set[str] = field(default_factory=set)  # the ids of notes and verdicts

    @property
    def sentences(self) -> list[str]:
        return [*filter(None, [self.data]), *self.tokenizers.values()]


def data_fingerprint(data: DataOptions) -> dict[str, str]:
    files = Dataset(data).source.files
    stats = {name: path.stat() for name, path in files.items()}
    return {
        name: _hash(files[name].resolve(), s.st_size, s.st_mtime_ns, s.st_ctime_ns)
        for name, s in stats.items()
    }


@lru_cache(maxsize=4096)
def _hash(path: Path, *stamp: int) -> str:
    return sha256_of(path)


def changes_of(review: Review, load: Load = load_entry) -> Changes:
    """Anything that is unavailable, such as data that a colleague lacks, makes no entry stale."""
    changes, changed, config = Changes(), set[str](), review.config
    for entry in config.tokenizers:
        try:
            if not _is_as_reviewed(load(entry), review.header.tokenizers[entry.label]):
                changes.tokenizers[entry.label] = (
                    f"{entry.label} has changed since the review began."
                )
                changed.add(entry.label)
        except WorkbenchError as error:
            changes.tokenizers[entry.label] = Message(
                f"{entry.label} can't be checked. ", error.message
            )
    on_records = [note for note in review.notes if note.record is not None]
    changes.stale |= {note.id for note in review.notes if note.tokenizer in changed}
    changes.stale |= {verdict.id for verdict in review.verdicts if verdict.tokenizer in changed}
    changes.stale |= {note.id for note in on_records if changed and note.tokenizer is None}
    try:
        if data_fingerprint(config.data) != review.header.data:
            changes.data = "The data has changed since the review began."
            changes.stale |= {note.id for note in on_records} - _still_true(on_records, config.data)
    except WorkbenchError as error:
        changes.data = Message("The data can't be checked. ", error.message)
    except OSError as error:
        changes.data = f"The data can't be checked. {error}"
    return changes


def _is_as_reviewed(tokenizer: Tokenizer, stored: str) -> bool:
    return stored == tokenizer.whole_fingerprint or stored == tokenizer.fingerprint_with_vocabulary(
        fingerprint_in_version_1(tokenizer)
    )


def _still_true(notes: list[Note], data: DataOptions) -> set[str]:
    """The notes whose record has the text that it had."""
    if not notes:
        return set()
    numbers, digests = np.array([note.record for note in notes], np.int64), set()
    with suppress(WorkbenchError):
        for batch in Dataset(data).batches():
            noted = batch.take(np.flatnonzero(np.isin(batch.numbers, numbers)))
            for texts in noted.texts.values():
                digests |= set(
                    zip(noted.numbers.tolist(), map(digest_of, texts.to_pylist()), strict=True)
                )
            if batch.numbers[-1] >= numbers.max():
                break
    return {note.id for note in notes if (note.record, note.text_digest) in digests}


def failed_examples(review: Review) -> list[str]:
    """The pinned examples whose tokens have changed. After a decision, only its tokenizer
    counts."""
    config, failures = review.config, []
    labels = [review.decision.choice] if review.decisions else list(review.header.tokenizers)
    load = lru_cache(lambda entry: load_entry(TokenizerConfig.model_validate_json(entry)))
    for example in review.examples:
        talk = Conversation(*example.conversation) if example.conversation else None
        for label in labels:
            if then := example.tokens.get(label):
                pane = pane_of(
                    config.tokenizer(label),
                    lambda e: load(e.model_dump_json()),
                    talk or example.text,
                    Affixes(*example.frame),
                    config.export.train_on,
                )
                now = StoredTokens.of(pane)
                if (now.ids, now.pieces, now.loss) != (then.ids, then.pieces, then.loss):
                    failures.append(
                        f"{example.title} (example {example.id}): {label} now gives other tokens."
                    )
                    entry = config.tokenizer(label).model_dump_json()
                    if config.version == 1 and has_special_pieces(load(entry)):
                        failures[-1] += f" One rule has changed since 0.1.0. {SPECIAL_PIECES}."
    return failures
