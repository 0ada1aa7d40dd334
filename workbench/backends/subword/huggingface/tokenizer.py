"""`hf:HUB_ID`, `tokenizer.json`, `vocab.txt` and `vocab.json`, run by the tokenizers library."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from workbench.backends.base import Affixes, Ids, Step, TokenRoles
from workbench.backends.subword.base import SubwordTokenizer
from workbench.backends.subword.fast_engine import SplintrEngine
from workbench.backends.subword.huggingface import files
from workbench.backends.subword.huggingface.pipeline import Pipeline, build, splintr_for
from workbench.backends.subword.huggingface.saving import settings_to_save
from workbench.backends.subword.huggingface.special_tokens import (
    AliasedTokenizer,
    matchable_pieces,
    with_hidden_pieces,
)
from workbench.config.tokenizers import HuggingFaceOptions
from workbench.errors import WorkbenchError, library_errors
from workbench.paths import allowed
from workbench.tokens.trace import Trace

# A model's class in transformers knows these, so its files often leave them out.
_USUAL_NAMES = {
    **dict.fromkeys(["[UNK]", "<unk>"], "unk_token"),
    **dict.fromkeys(["[MASK]", "<mask>"], "mask_token"),
    "[CLS]": "cls_token",
    "[SEP]": "sep_token",
}
TEXT_MODEL_FILE = "text_model.json"


class HuggingFace(SubwordTokenizer):
    options_model = HuggingFaceOptions
    options: HuggingFaceOptions
    options_in_definition = ("added_tokens", "pad_token", "lower")
    libraries = ("tokenizers",)
    releases_gil = True

    def __init__(self, argument: str, options: HuggingFaceOptions) -> None:
        from tokenizers import Tokenizer

        super().__init__(argument, options)
        path = self._find(argument)
        self._settings = files.read_settings(path.parent)
        self._definition = files.read_definition(path, self._settings, options.lower)
        with library_errors(f"{path} is not valid JSON, or not a whole tokenizer"):
            self._tokenizer = Tokenizer.from_str(self._definition)
        if self._switch_off_saved_settings() | self._add_listed_tokens() | self._add_tokens():
            self._definition = self._tokenizer.to_str()
        self._pipeline = Pipeline(self._tokenizer)
        self._added = self._tokenizer.get_added_tokens_decoder()
        self.special_tokens = {
            t.content: token_id for token_id, t in self._added.items() if t.special
        }
        self._own_model = self._tokenizer.model
        self._tokenizer.encode_special_tokens = True
        self._special_pieces = matchable_pieces(self._tokenizer, self.special_tokens)
        self._tokenizer.encode_special_tokens = not options.parse_special
        if self._special_pieces and not options.parse_special:
            self._tokenizer.model = self._model_for_text

    @property
    def hides_special_pieces(self) -> bool:
        """Whether its vocabulary has special tokens as pieces, which text must not match."""
        return bool(self._special_pieces)

    @cached_property
    def _text_definition(self) -> bytes:
        """A tokenizer.json of only the model, in which no text matches a special token's piece."""
        return orjson.dumps({"model": with_hidden_pieces(self._definition, self._special_pieces)})

    @cached_property
    def _model_for_text(self) -> Any:
        from tokenizers import Tokenizer

        if not self._special_pieces:
            return self._own_model
        return Tokenizer.from_buffer(self._text_definition).model

    def match_special_pieces(self) -> None:
        """Restore the behaviour of release 0.1.0, to verify its bundles. Call it before
        encoding."""
        self._special_pieces = set()
        self._tokenizer.model = self._model_for_text = self._own_model

    def _find(self, argument: str) -> Path:
        for name in files.FILES_BESIDE:
            allowed(Path(argument).parent / name)
        return Path(argument)

    def _switch_off_saved_settings(self) -> bool:
        tokenizer = self._tokenizer
        saved = {
            "truncation": tokenizer.truncation,
            "padding": tokenizer.padding,
            "dropout": getattr(tokenizer.model, "dropout", None),
        }
        tokenizer.no_truncation()
        tokenizer.no_padding()
        if saved["dropout"]:
            tokenizer.model.dropout = None
        self.switched_off = found = [setting for setting, value in saved.items() if value]
        if found:
            self.notices.append(f"Switched off what its file has saved: {', '.join(found)}.")
        if self._settings.get("truncation_side") == "left":
            self.notices.append("Its truncation_side is left, but an export cuts a record's end.")
        return bool(found)

    def _add_listed_tokens(self) -> bool:
        """Add the tokens that only tokenizer_config.json lists, as transformers does."""
        from tokenizers import AddedToken

        listed = sorted(
            self._settings.get("added_tokens_decoder", {}).items(), key=lambda e: int(e[0])
        )
        known = {token.content for token in self._tokenizer.get_added_tokens_decoder().values()}
        new = [AddedToken(**token) for _, token in listed if token["content"] not in known]
        if new:
            self._tokenizer.add_tokens(new)
            self.notices.append(f"Tokens added from its tokenizer_config.json: {len(new):,}.")
        return bool(new)

    def _add_tokens(self) -> bool:
        tokenizer, options = self._tokenizer, self.options
        if not options.added_tokens and not options.pad_token:
            return False
        before = tokenizer.get_vocab_size()
        tokenizer.add_tokens(list(options.added_tokens))
        if options.pad_token:
            tokenizer.add_special_tokens([options.pad_token])
            self._settings["pad_token"] = options.pad_token
        if (after := tokenizer.get_vocab_size()) > before:
            self.notices.append(
                f"Added tokens grow the vocabulary from {before:,} to {after:,}. "
                "The model's embeddings must have that many rows."
            )
        return True

    @cached_property
    def vocab_size(self) -> int:
        return int(max(self._tokenizer.get_vocab().values(), default=-1)) + 1

    @cached_property
    def roles(self) -> TokenRoles:
        marked = self._tokenizer.encode("a")
        ids, is_content = marked.ids, [sequence == 0 for sequence in marked.sequence_ids]
        first = is_content.index(True) if any(is_content) else len(ids)
        return TokenRoles(
            before=tuple(ids[:first]),
            after=tuple(ids[first + sum(is_content) :]),
            bos=self._role("bos"),
            eos=self._role("eos"),
            pad=self._role("pad"),
            unknown=self._unknown_id(),
        )

    def _role(self, role: str) -> int | None:
        if f"{role}_token" in self._settings:  # null says that it has none
            return self.id_of(token) if (token := self._settings[f"{role}_token"]) else None
        # config.json often has another model's ids, so one is only trusted if it is a special
        # token.
        token_id = self._settings[f"{role}_token_id"]
        return token_id if token_id in list(self.special_tokens.values()) else None

    def _unknown_id(self) -> int | None:
        if type(self._tokenizer.model).__name__ == "Unigram":
            found = re.search(r'"unk_id"\s*:\s*(\d+)', self._definition)
            return int(found[1]) if found else None
        token = self._own_model.unk_token
        return self.id_of(token) if token else None

    def id_of(self, piece: str) -> int | None:
        token_id: int | None = self._tokenizer.token_to_id(piece)
        return token_id

    def ids_of(self, texts: list[str]) -> list[Any]:
        return _ids(self._tokenizer, texts)

    def _can_accelerate(self, affixes: Affixes) -> bool:
        return not self._needs_aliases(affixes)

    def fast_engine(self, splintr: Any) -> SplintrEngine | None:
        definition = orjson.loads(self._definition)
        if self._special_pieces and not self.options.parse_special:
            definition |= orjson.loads(self._text_definition)
        return splintr_for(splintr, definition, self._pipeline, self.options.parse_special)

    def _by_reference(self, texts: list[str], affixes: Affixes) -> Ids:
        if not self._needs_aliases(affixes):
            return Ids.of(self._library_ids(texts))
        aliased = self._aliased
        disguised = [aliased.joined(self._sections(text, affixes)) for text in texts]
        with library_errors(f"{self.name} failed"):
            ids = Ids.of(_ids(aliased.twin, disguised))
        return Ids(aliased.true_ids[ids.values], ids.lengths)

    def _needs_aliases(self, affixes: Affixes) -> bool:
        return bool(affixes.literal) or (
            not self.options.parse_special and self.reads_special_tokens(affixes)
        )

    @cached_property
    def _aliased(self) -> AliasedTokenizer:
        special_tokens = {
            token_id: self._added[token_id] for token_id in self.special_tokens.values()
        }
        return AliasedTokenizer(
            self._definition, special_tokens, self.vocab_size, self._model_for_text
        )

    def piece(self, token_id: int) -> str:
        return self._tokenizer.id_to_token(token_id) or ""

    def surface(self, token_id: int) -> bytes:
        if token_id in self._added:
            return self.normalize(Trace.of(self._added[token_id].content)).text.encode()
        return self._pipeline.surface(self.piece(token_id))

    def normalize(self, trace: Trace) -> Trace:
        return self._pipeline.normalize(trace)

    def unknown_surfaces(self, text: str, affixes: Affixes) -> list[bytes]:
        """Encode the normalized text again with no normalizer, since only then are offsets
        right."""
        from tokenizers import AddedToken, Tokenizer

        tokenizer, unknown = self._tokenizer, self.roles.unknown
        assert unknown is not None
        spellings = {self.piece(unknown)}
        if self._needs_aliases(affixes):
            aliased = self._aliased
            text, tokenizer = aliased.joined(self._sections(text, affixes)), aliased.twin
            spellings.add(aliased.names.get(unknown, ""))
        normalize = tokenizer.normalizer.normalize_str if tokenizer.normalizer else str
        bare = Tokenizer(tokenizer.model)
        bare.pre_tokenizer = tokenizer.pre_tokenizer
        stands_for_itself = {}
        for token in tokenizer.get_added_tokens_decoder().values():
            may_occur = token.normalized or token.content in text
            if may_occur and not (token.special and tokenizer.encode_special_tokens):
                content = self.normalize(Trace.of(token.content)).text
                bare.add_tokens([AddedToken(content, single_word=token.single_word)])
                if token.content in spellings:
                    stands_for_itself[bare.token_to_id(content)] = self.surface(unknown)
        normalized = normalize(text)
        tokens = bare.encode(normalized)
        return [
            stands_for_itself[token_id]
            if token_id != unknown
            else self._pipeline.unmarked(normalized[start:end]).strip(" ").encode()
            for token_id, (start, end) in zip(tokens.ids, tokens.offsets, strict=True)
            if token_id == unknown or token_id in stands_for_itself
        ]

    def _decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=False))

    def explain(self, text: str) -> list[Step]:
        from tokenizers import PreTokenizedString

        steps, normalized = [], text
        for stage in self._pipeline.normalizers:
            normalized = build("normalizer", stage).normalize_str(normalized)
            steps.append(Step(f"normalizer: {stage['type']}", [normalized]))
        parts = PreTokenizedString(normalized)
        for stage in self._pipeline.pre_tokenizers:
            build("pre_tokenizer", stage).pre_tokenize(parts)
            pieces = [piece for piece, _, _ in parts.get_splits()]
            steps.append(Step(f"pre-tokenizer: {stage['type']}", pieces))
        pieces = [self.piece(token_id) for token_id in self.ids_of([text])[0]]
        return [*steps, Step(f"model: {type(self._tokenizer.model).__name__}", pieces)]

    def chat_templates(self) -> dict[str, str]:
        return super().chat_templates() or self._settings["chat_templates"]

    def named_tokens(self) -> dict[str, str]:
        usual = {
            name: token for token, name in _USUAL_NAMES.items() if token in self.special_tokens
        }
        roles = {role: self._role(role) for role in files.ROLES}
        known = {f"{role}_token": self.piece(n) for role, n in roles.items() if n is not None}
        given = {name: token for name, token in self._settings.items() if name.endswith("_token")}
        return {name: t for name, t in (usual | known | given).items() if isinstance(t, str)}

    def word_start(self, piece: str) -> bytes:
        return b" " if self._pipeline.starts_a_word(piece) else b""

    def definition(self) -> bytes:
        return self._definition.encode()

    def save(self, folder: Path) -> dict[str, Any]:
        (folder / "tokenizer.json").write_bytes(self._definition.encode())
        if self._special_pieces and not self.options.parse_special:
            (folder / TEXT_MODEL_FILE).write_bytes(self._text_definition)
        read = self._settings | {"chat_templates": self.chat_templates()}
        is_wordpiece = type(self._own_model).__name__ == "WordPiece"
        settings = settings_to_save(read, self.named_tokens(), self.special_tokens, is_wordpiece)
        written = json.dumps(settings, indent=2, sort_keys=True)
        (folder / "tokenizer_config.json").write_bytes(written.encode())
        return {"spec": str(folder / "tokenizer.json"), **dict.fromkeys(self.options_in_definition)}


class HuggingFaceHub(HuggingFace):
    def _find(self, argument: str) -> Path:
        from workbench.backends.subword.huggingface.hub import fetch

        folder = fetch(argument)
        self.origin = f"hf:{argument.partition('@')[0]}@{folder.name}"
        for name in files.MAIN_FILES:
            if (folder / name).is_file():
                return folder / name
        raise WorkbenchError(f"hf:{argument} has none of {', '.join(files.MAIN_FILES)}.")


def _ids(tokenizer: Any, texts: list[str]) -> list[Any]:
    """Encode a few texts at a time, since the library needs 100 bytes for each token."""
    rows, start, size = list[Any](), 0, 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= 1 << 18 or end == len(texts):
            encoded = tokenizer.encode_batch_fast(texts[start:end], add_special_tokens=False)
            rows += [np.array(row.ids, np.int32) for row in encoded]
            start, size = end, 0
    return rows
