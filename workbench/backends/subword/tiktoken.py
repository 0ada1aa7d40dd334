"""`tiktoken:NAME` and `.tiktoken` rank files."""

import base64
import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import regex

from workbench.backends.base import Step, TokenRoles
from workbench.backends.subword.base import SubwordTokenizer
from workbench.backends.subword.fast_engine import SplintrEngine
from workbench.config.tokenizers import TiktokenOptions
from workbench.errors import WorkbenchError, did_you_mean, library_errors
from workbench.paths import allowed

_LONG_RUN = 100_000  # characters of whitespace
_HAS_LONG_RUN = regex.compile(rf"(?<!\s)\s{{{_LONG_RUN}}}")


class KnownEncoding(NamedTuple):
    sha256: str  # of the rank file
    pattern: str
    special_tokens: dict[str, int]


# OpenAI's encodings. tiktoken gives these facts only after it has downloaded the ranks, so they
# are listed here, and a test compares them with tiktoken's.
_GPT2_PATTERN = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
KNOWN_ENCODINGS = {
    "r50k_base": KnownEncoding(
        "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
        _GPT2_PATTERN,
        {"<|endoftext|>": 50256},
    ),
    "p50k_base": KnownEncoding(
        "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
        _GPT2_PATTERN,
        {"<|endoftext|>": 50256},
    ),
    "cl100k_base": KnownEncoding(
        "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
        r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
        {
            "<|endoftext|>": 100257,
            "<|fim_prefix|>": 100258,
            "<|fim_middle|>": 100259,
            "<|fim_suffix|>": 100260,
            "<|endofprompt|>": 100276,
        },
    ),
    "o200k_base": KnownEncoding(
        "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s"
        r"|'t|'re|'ve|'m|'ll|'d)?"
        r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s"
        r"|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)"
        r"|\s+",
        {"<|endoftext|>": 199999, "<|endofprompt|>": 200018},
    ),
}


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
        self.special_tokens = dict(self._encoding._special_tokens)
        self.pattern: str = self._encoding._pat_str

    @property
    def vocab_size(self) -> int:
        return int(self._encoding.n_vocab)

    @property
    def roles(self) -> TokenRoles:
        return TokenRoles(eos=self.special_tokens.get("<|endoftext|>"))

    def ids_of(self, texts: list[str]) -> list[Any]:
        return list(map(self._ids_of_one, texts))

    def _ids_of_one(self, text: str) -> Any:
        if len(text) < _LONG_RUN or not _HAS_LONG_RUN.search(text):
            return self._encoding.encode_ordinary(text)
        # tiktoken's regex engine panics on a million spaces. Run the same pattern in `regex`, and
        # then tiktoken's merges.
        words = regex.finditer(self.pattern, text)
        return [n for word in words for n in self._encoding._encode_single_piece(word[0])]

    def fast_engine(self, splintr: Any) -> SplintrEngine | None:
        pattern = self.pattern
        if pattern not in [known.pattern for known in KNOWN_ENCODINGS.values()]:
            return None
        # splintr takes no possessive repeats. In these patterns they change no match, so drop them.
        greedy = regex.sub(r"(?<=[+*?]|\d\})\+", "", pattern)
        return SplintrEngine(splintr.Tokenizer.from_bytes(rank_file(self._encoding), greedy))

    def surface(self, token_id: int) -> bytes:
        try:
            return bytes(self._encoding.decode_single_token_bytes(token_id))
        except KeyError:  # the numbering has holes
            return b""

    def _decode(self, ids: list[int]) -> str:
        return str(self._encoding.decode(ids, errors="backslashreplace"))

    def explain(self, text: str) -> list[Step]:
        return [
            Step("pattern", [part[0] for part in regex.finditer(self.pattern, text)]),
            Step("merges", [self.piece(token_id) for token_id in self.ids_of([text])[0]]),
        ]

    def definition(self) -> bytes:
        rules = self.pattern, sorted(self.special_tokens.items())
        return repr(rules).encode() + rank_file(self._encoding)

    def save(self, folder: Path) -> dict[str, Any]:
        path = folder / "tokenizer.tiktoken"
        path.write_bytes(rank_file(self._encoding))
        pattern = self.pattern
        return {"spec": str(path), "pattern": pattern, "special_tokens": self.special_tokens}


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
    except OSError as error:
        raise WorkbenchError(
            f"tiktoken:{name} is not on this machine, and its download from OpenAI failed "
            f"({type(error).__name__}). Check the network, or give the path of "
            f"{encoding}.tiktoken."
        ) from error


def _from_file(path: Path, options: TiktokenOptions) -> Any:
    import tiktoken

    # Not `load_tiktoken_bpe`: it caches by path, so it would miss that a file has changed.
    with library_errors(
        f"{path} is not a tiktoken file, with a base64 token and a rank on each line"
    ):
        lines = (line.split() for line in path.read_bytes().splitlines() if line.strip())
        ranks = {base64.b64decode(token, validate=True): int(rank) for token, rank in lines}
    if missing := [byte for byte in range(256) if bytes([byte]) not in ranks]:
        raise WorkbenchError(f"{path} is incomplete: it has no token for byte {missing[0]}.")

    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    same = next((known for known in KNOWN_ENCODINGS.values() if known.sha256 == digest), None)
    pattern = options.pattern or (same.pattern if same else None)
    if pattern and pattern not in KNOWN_ENCODINGS and regex.fullmatch(r"[\w.-]+", pattern):
        raise WorkbenchError(
            f'"{pattern}" is neither a regex nor one of: {", ".join(KNOWN_ENCODINGS)}.'
        )
    if pattern is None:
        raise WorkbenchError(
            f"{path} does not include its pre-tokenizer, and a guess would give wrong ids. Set "
            f'its option "pattern" to that regex, or to one of: {", ".join(KNOWN_ENCODINGS)}.'
        )
    return tiktoken.Encoding(
        path.stem,
        pat_str=KNOWN_ENCODINGS[pattern].pattern if pattern in KNOWN_ENCODINGS else pattern,
        mergeable_ranks=ranks,
        special_tokens=options.special_tokens or (same.special_tokens if same else {}),
    )


def rank_file(encoding: Any) -> bytes:
    ranks = sorted(encoding._mergeable_ranks.items(), key=lambda entry: entry[1])
    return b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks)
