"""`tiktoken:NAME` and `.tiktoken` rank files."""

import base64
import hashlib
from pathlib import Path
from typing import Any
from unittest.mock import patch

import regex

from workbench.backends.accelerator import Engine
from workbench.backends.base import Frame, Specials, Step
from workbench.backends.subword import AcceleratedOptions, SubwordTokenizer
from workbench.confinement import allowed
from workbench.errors import WorkbenchError, did_you_mean, library_faults

_LONG_RUN = 100_000  # characters of whitespace
_HAS_LONG_RUN = regex.compile(rf"(?<!\s)\s{{{_LONG_RUN}}}")


class TiktokenOptions(AcceleratedOptions):
    pattern: str | None = None
    """For a rank file: the regex that cuts text first, or the encoding whose regex it shares."""
    special_tokens: dict[str, int] = {}  # noqa: RUF012 (pydantic copies it)
    """For a rank file: the special tokens with their ids."""


class Tiktoken(SubwordTokenizer):
    options_model = TiktokenOptions
    options_in_definition = ("pattern", "special_tokens")
    libraries = ("tiktoken",)
    releases_gil = True

    def __init__(self, argument: str, options: TiktokenOptions) -> None:
        super().__init__(argument, options)
        is_file = argument.lower().endswith(".tiktoken")
        self._encoding = _from_file(allowed(argument), options) if is_file else _by_name(argument)
        if not is_file and (options.pattern or options.special_tokens):
            raise WorkbenchError(f"tiktoken:{argument} has its own pattern and special tokens.")
        self.controls = dict(self._encoding._special_tokens)

    @property
    def vocab_size(self) -> int:
        return int(self._encoding.n_vocab)

    @property
    def specials(self) -> Specials:
        return Specials(eos=self.controls.get("<|endoftext|>"))

    def ids_of(self, texts: list[str]) -> list[Any]:
        return list(map(self._ids_of_one, texts))

    def _ids_of_one(self, text: str) -> Any:
        if len(text) < _LONG_RUN or not _HAS_LONG_RUN.search(text):
            return self._encoding.encode_ordinary(text)
        # tiktoken's regex engine panics on a million spaces. Its pattern and merges are kept.
        words = regex.finditer(self._encoding._pat_str, text)
        return [n for word in words for n in self._encoding._encode_single_piece(word[0])]

    def fast_engine(self, splintr: Any) -> Engine | None:
        pattern = self._encoding._pat_str
        if pattern not in [known["pat_str"] for known in _published().values()]:
            return None
        # splintr does not backtrack, and takes no possessive repeats. In these they only save time.
        greedy = regex.sub(r"(?<=[+*?]|\d\})\+", "", pattern)
        return Engine(splintr.Tokenizer.from_bytes(self._rank_file(), greedy))

    def surface(self, token_id: int) -> bytes:
        try:
            return bytes(self._encoding.decode_single_token_bytes(token_id))
        except KeyError:  # the numbering has holes
            return b""

    def _decode(self, ids: list[int]) -> str:
        return str(self._encoding.decode(ids, errors="backslashreplace"))

    def explain(self, text: str) -> list[Step]:
        return [
            Step("pattern", [part[0] for part in regex.finditer(self._encoding._pat_str, text)]),
            Step("merges", [self.piece(token_id) for token_id in self.ids_of([text])[0]]),
        ]

    def _rank_file(self) -> bytes:
        ranks = sorted(self._encoding._mergeable_ranks.items(), key=lambda entry: entry[1])
        return b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks)

    def definition(self) -> bytes:
        rules = self._encoding._pat_str, sorted(self.controls.items())
        return repr(rules).encode() + self._rank_file()

    def serving_code(self, frame: Frame) -> str | None:
        if self.reads_controls(frame) and not self.options.parse_special:
            return None
        allowed = '"all"' if self.options.parse_special else "set()"
        return f"""import base64
import tiktoken

lines = map(str.split, open(f"{{folder}}/tokenizer.tiktoken"))
tokenizer = tiktoken.Encoding(
    "bundle",
    pat_str={self._encoding._pat_str!r},
    mergeable_ranks={{base64.b64decode(token): int(rank) for token, rank in lines}},
    special_tokens={self.controls!r},
)

def content_ids(text):
    return tokenizer.encode(text, allowed_special={allowed}, disallowed_special=())"""

    def save(self, folder: Path) -> dict[str, Any]:
        path = folder / "tokenizer.tiktoken"
        path.write_bytes(self._rank_file())
        pattern = self._encoding._pat_str
        return {"spec": str(path), "pattern": pattern, "special_tokens": self.controls}


def _by_name(name: str) -> Any:
    import tiktoken

    encodings = tiktoken.list_encoding_names()
    try:
        encoding = name if name in encodings else tiktoken.encoding_name_for_model(name)
    except KeyError:
        nearest = did_you_mean(name, [*encodings, *tiktoken.model.MODEL_TO_ENCODING])
        raise WorkbenchError(
            f'tiktoken has no encoding or model "{name}".{nearest} '
            f"The encodings are: {', '.join(encodings)}."
        ) from None
    try:
        return tiktoken.get_encoding(encoding)
    except OSError as fault:
        raise WorkbenchError(
            f"tiktoken:{name} is not on this machine, and its download from OpenAI failed "
            f"({type(fault).__name__}). Check the network, or give the path of "
            f"{encoding}.tiktoken."
        ) from fault


def _from_file(path: Path, options: TiktokenOptions) -> Any:
    import tiktoken

    # Not `load_tiktoken_bpe`: it caches by path, so it would miss that a file has changed.
    with library_faults(f"{path} is not a tiktoken file, with a base64 token and a rank a line"):
        lines = (line.split() for line in path.read_bytes().splitlines() if line.strip())
        ranks = {base64.b64decode(token, validate=True): int(rank) for token, rank in lines}
    if missing := [byte for byte in range(256) if bytes([byte]) not in ranks]:
        raise WorkbenchError(f"{path} is incomplete: it has no token for byte {missing[0]}.")

    published, digest = _published(), hashlib.sha256(path.read_bytes()).hexdigest()
    same = next((known for known in published.values() if known["mergeable_ranks"] == digest), {})
    pattern = options.pattern or same.get("pat_str")
    if pattern and pattern not in published and regex.fullmatch(r"[\w.-]+", pattern):
        raise WorkbenchError(f'"{pattern}" is neither a regex nor one of: {", ".join(published)}.')
    if pattern is None:
        raise WorkbenchError(
            f"{path} does not say how text is cut before merging, and a guess would give wrong "
            f'ids. Set its option "pattern" to that regex, or to one of: {", ".join(published)}.'
        )
    return tiktoken.Encoding(
        path.stem,
        pat_str=published[pattern]["pat_str"] if pattern in published else pattern,
        mergeable_ranks=ranks,
        special_tokens=options.special_tokens or same.get("special_tokens", {}),
    )


def _published() -> dict[str, dict[str, Any]]:
    """OpenAI's encodings without their download: the SHA-256 of the ranks stands in for them."""
    from tiktoken_ext import openai_public

    constructors = openai_public.ENCODING_CONSTRUCTORS
    with patch.object(openai_public, "load_tiktoken_bpe", lambda _, expected_hash: expected_hash):
        return {name: build() for name, build in constructors.items() if name.endswith("_base")}
