"""A review's folder. Each entry is a file of its own, so writers and git branches never collide."""

import json
import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from workbench.comparison.comparison import Comparison
from workbench.comparison.results import ComparisonData
from workbench.config.file import Config
from workbench.errors import WorkbenchError, did_you_mean, library_errors
from workbench.paths import (
    CONFIG_FILE,
    allowed,
    atomic_path,
    checked_name,
    relative_if_inside,
    write_atomically,
)
from workbench.review.entries import (
    FORMAT_VERSION,
    KINDS,
    Decision,
    Entry,
    Example,
    Note,
    Resolution,
    Verdict,
    digest_of,
)

FOLDER = Path("reviews")
EntryType = TypeVar("EntryType", bound=Entry)
_MAX_ENTRY_BYTES = 32 << 20


class Header(Entry):
    """review.json: what was frozen."""

    question: str
    config_digest: str
    data: dict[str, str]
    """The SHA-256 of each input file."""
    tokenizers: dict[str, str]
    """Each one's fingerprint. The first is the baseline."""
    versions: dict[str, str]


def names() -> list[str]:
    return sorted(path.parent.name for path in FOLDER.glob("[!.]*/review.json"))


def folder_of(name: str) -> Path:
    return allowed(FOLDER / checked_name(name, "a review"))


class Review:
    """A review under reviews/. Get one from `workbench.start_review` or `workbench.open_review`."""

    def __init__(self, name: str) -> None:
        self.name, self.folder = name, folder_of(name)
        if not (self.folder / "review.json").is_file():
            raise WorkbenchError(
                f'There is no review "{name}" in {FOLDER}/.{did_you_mean(name, names())}'
            )
        self._cached: tuple[list[Entry], list[str]] | None = None
        self.header = Header.parse(
            _read(self.folder / "review.json"), str(self.folder / "review.json")
        )

    def _read_entries(self) -> tuple[list[Entry], list[str]]:
        if self._cached is None:
            stats = ((file.path, file.stat(follow_symlinks=False)) for file in self._files())
            found = [_entry(os.path.abspath(path), s.st_size, s.st_mtime_ns) for path, s in stats]
            entries = [entry for entry in found if isinstance(entry, Entry)]
            entries.sort(key=lambda entry: (entry.time, entry.id))
            self._cached = entries, sorted(error for error in found if isinstance(error, str))
        return self._cached

    @property
    def entries(self) -> list[Entry]:
        return self._read_entries()[0]

    @property
    def damaged(self) -> list[str]:
        """A sentence for each file that can't be read."""
        return self._read_entries()[1]

    def _files(self) -> Iterator[os.DirEntry[str]]:
        with suppress(FileNotFoundError), os.scandir(allowed(self.folder / "entries")) as files:
            yield from (file for file in files if not file.name.startswith("."))

    @classmethod
    def create(cls, name: str, config: Config, comparison: Comparison, **header: Any) -> "Review":
        folder = folder_of(name)
        stored = config.to_toml(_from_a_review)
        described = Header.parse(header | {"config_digest": _digest(stored)}, "The review")
        with atomic_path(folder) as draft:
            draft.mkdir(parents=True)
            (draft / CONFIG_FILE).write_bytes(stored.encode())
            evidence = {
                "version": FORMAT_VERSION,
                **comparison.data.as_json(),
                "source": Path(config.data.source).name,
            }
            (draft / "comparison.json").write_bytes(_as_text(evidence))
            (draft / "review.json").write_bytes(_as_text(described.model_dump(mode="json")))
            require_new(name)
        return cls(name)

    def add(self, kind: type[EntryType], **values: Any) -> EntryType:
        word = kind.__name__.lower()
        entry = kind.parse(values, f"The {word}")
        for label in filter(None, [values.get("tokenizer"), values.get("choice")]):
            if label not in self.header.tokenizers:
                raise WorkbenchError(
                    f'"{label}" is not in this review. It has: {", ".join(self.header.tokenizers)}.'
                )
        folder = allowed(self.folder / "entries")
        folder.mkdir(exist_ok=True)
        path = folder / f"{entry.time:%Y%m%d-%H%M%S}-{word}-{entry.id}.json"
        write_atomically(path, _as_text({"kind": word, **entry.model_dump(mode="json")}), sync=True)
        self._cached = None
        return entry

    @cached_property
    def config(self) -> Config:
        path = allowed(self.folder / CONFIG_FILE)
        with library_errors(f"{path} can't be read"):
            stored = path.read_text(encoding="utf-8-sig")
            digest = _digest(stored)
        if digest != self.header.config_digest:
            raise WorkbenchError(
                f"{path} was edited after the review began. Restore it, or start a new review."
            )
        return Config.from_toml(stored, str(path), path.parent)

    @cached_property
    def comparison(self) -> Comparison:
        path = self.folder / "comparison.json"
        # A ValidationError is a ValueError, and tables that do not fit each other raise the others.
        with library_errors(f"{path} is damaged", only=(ValueError, LookupError, TypeError)):
            return Comparison(ComparisonData.model_validate(_read(path)))

    def of(self, kind: type[EntryType]) -> list[EntryType]:
        return [entry for entry in self.entries if type(entry) is kind]

    @property
    def notes(self) -> list[Note]:
        return self.of(Note)

    @property
    def examples(self) -> list[Example]:
        return self.of(Example)

    @property
    def resolved(self) -> set[str]:
        latest = {entry.note: entry.is_resolved for entry in self.of(Resolution)}
        return {note for note, is_resolved in latest.items() if is_resolved}

    @property
    def verdicts(self) -> list[Verdict]:
        """Each person's latest verdict on each tokenizer."""
        return list({(entry.tokenizer, entry.author): entry for entry in self.of(Verdict)}.values())

    @property
    def decisions(self) -> list[Decision]:
        """The decisions that are not replaced.

        There are several only if two git branches each decided.
        """
        replaced = {earlier for entry in self.of(Decision) for earlier in entry.replaces}
        return [entry for entry in self.of(Decision) if entry.id not in replaced]

    def note(self, text: str, *, author: str, tokenizer: str | None = None) -> Note:
        """Add a note on the whole review, or on one of its tokenizers."""
        return self.add(Note, author=author, text=text, tokenizer=tokenizer)

    def verdict(self, tokenizer: str, verdict: str, reason: str, *, author: str) -> Verdict:
        """Record "accept", "reject" or "unsure" for one tokenizer, with the reason."""
        return self.add(Verdict, author=author, tokenizer=tokenizer, verdict=verdict, reason=reason)

    def decide(
        self, choice: str, reasons: str, *, author: str, rejected: str = "", missing: str = ""
    ) -> Decision:
        """Choose a tokenizer. `rejected` says why not the others, and `missing` what is unknown."""
        about = {"reasons": reasons, "rejected": rejected, "missing": missing}
        earlier = [entry.id for entry in self.decisions]
        return self.add(Decision, author=author, choice=choice, replaces=earlier, **about)

    @property
    def decision(self) -> Decision:
        """The current decision. It is an error if there is none, or if several conflict."""
        choices = {decision.choice for decision in self.decisions}
        if len(choices) != 1:
            how = (
                f"conflicting decisions, for {' and '.join(sorted(choices))}"
                if choices
                else "no decision yet"
            )
            raise WorkbenchError(
                f"The review {self.name} has {how}. Record one with: workbench review decide"
            )
        return self.decisions[-1]


def require_new(name: str) -> None:
    if folder_of(name).exists():
        raise WorkbenchError(f'There is a review "{name}" already. Choose another name.')


def _from_a_review(path: str) -> str:
    """Make a path in the workspace relative to the review's folder, so that it works in a clone."""
    inside = relative_if_inside(path, Path.cwd())
    return f"../../{inside[2:]}" if inside.startswith("./") else inside


def _digest(stored_config: str) -> str:
    """A hash of the file's own values, so that it does not depend on today's options or
    defaults."""
    values = tomllib.loads(stored_config)
    prepare = values.get("data", {}).get("prepare", {})
    in_order = {field: list(how.get("replace", {})) for field, how in prepare.items()}
    return digest_of(json.dumps([values, in_order], sort_keys=True))


def _as_text(values: dict[str, Any]) -> bytes:
    """A line for each key, which reads well in a diff."""
    lines = (f"  {json.dumps(k)}: {json.dumps(v, ensure_ascii=False)}" for k, v in values.items())
    with library_errors("That text can't be stored"):
        return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def _read(path: Path) -> dict[str, Any]:
    with library_errors(f"{path} is damaged"):
        if not allowed(path).is_file() or path.stat().st_size > _MAX_ENTRY_BYTES:
            raise ValueError("it is not a file of a sensible size")
        values = dict(json.loads(path.read_bytes()))
    if isinstance(values.get("version"), int) and values["version"] > FORMAT_VERSION:
        raise WorkbenchError(f"{path} is from a newer workbench. Upgrade to read it.")
    return values


@lru_cache(maxsize=1 << 16)
def _entry(path: str, size: int, changed: int) -> Entry | str:
    """The entry, or what is wrong with its file."""
    short = Path(os.path.relpath(path))
    try:
        values = _read(short)
        if str(values.get("kind")) not in KINDS or not values.keys() >= {"id", "time"}:
            return f"{short} is damaged: it is not an entry."
        return KINDS[values["kind"]].parse(values, f"{short} is damaged")
    except WorkbenchError as error:
        return str(error)
