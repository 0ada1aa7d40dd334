"""A tokenizer as a function for `Dataset.map`: a batch of strings in, ragged ids out."""

import re
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from workbench.errors import import_extra
from workbench.tokens import WHITESPACE
from workbench.tokens.spans import runs

Encode = Callable[[Any], Any]


def through_python(encode_batch: Callable[[list[str]], Any]) -> Encode:
    """One call into Python for each batch."""
    tf = import_extra("tensorflow", "tf", "A function for Dataset.map")
    one_at_a_time = threading.Lock()  # spaCy breaks when threads share it

    def run(texts: Any) -> tuple[Any, Any]:
        with one_at_a_time:
            ids = encode_batch([text.decode() for text in texts])
        return ids.values, ids.lengths

    def encode(texts: Any) -> Any:
        texts = tf.reshape(texts, [-1])
        ids, lengths = tf.numpy_function(run, [texts], [tf.int32, tf.int64], stateful=False)
        return tf.RaggedTensor.from_row_lengths(tf.reshape(ids, [-1]), tf.reshape(lengths, [-1]))

    return encode


def in_graph(tokenizer: Any, prefix: str = "", suffix: str = "") -> Encode | None:
    """An encoder of TensorFlow operations alone. None for a tokenizer that those can't match."""
    if tokenizer.family not in ("Whitespace", "Tfds") or tokenizer.fitted.unknown_id is None:
        return None
    tf = import_extra("tensorflow", "tf", "A function for Dataset.map")
    options, vocabulary, reserved = tokenizer.options, tokenizer.fitted, tokenizer.reserved
    blank = _class_of(f"[{WHITESPACE}]")
    word = _class_of(r"\w")
    between = f"[^{word}]+" if tokenizer.family == "Tfds" else f"[{blank}]+"
    any_reserved = "|".join(map(_literal, tokenizer.reserved_by_priority()))
    keys = tf.constant(list(vocabulary.ids), tf.string)
    numbers = tf.constant(list(vocabulary.ids.values()), tf.int32)
    initializer = tf.lookup.KeyValueTensorInitializer(keys, numbers)
    table = tf.lookup.StaticHashTable(initializer, vocabulary.unknown_id)

    def cut(sections: Any) -> Any:
        words = _split(tf, sections, between, tokenizer.keeps_whitespace)
        pieces = words.values
        if options.strip_whitespace:
            pieces = tf.strings.regex_replace(pieces, rf"\A[{blank}]+|[{blank}]+\z", "")
        kept = ~tf.strings.regex_full_match(
            pieces, f"[{blank}]*" if options.drop_whitespace else ""
        )
        if options.drop_punctuation:
            kept &= ~_is_punctuation(tf, pieces)
        if options.lower and not tokenizer.lowers_first:
            pieces = _lower(tf, pieces)
        return tf.ragged.boolean_mask(words.with_values(pieces), words.with_values(kept))

    def encode(texts: Any) -> Any:
        texts = tf.reshape(texts, [-1])
        if prefix or suffix:
            texts = tf.strings.join([prefix, texts, suffix])
        if options.lower and tokenizer.lowers_first:
            texts = _lower(tf, texts)
        if not reserved:
            return tf.ragged.map_flat_values(table.lookup, cut(texts))
        sections = _split(tf, texts, any_reserved, True)
        is_reserved = tf.strings.regex_full_match(sections.values, any_reserved)
        whole = tf.RaggedTensor.from_row_lengths(
            sections.values[is_reserved], tf.cast(is_reserved, tf.int64)
        )
        words = tf.concat([whole, cut(tf.where(is_reserved, "", sections.values))], axis=1)
        return tf.ragged.map_flat_values(table.lookup, sections.with_values(words).merge_dims(1, 2))

    return encode


def _split(tf: Any, texts: Any, pattern: str, keep_matches: bool) -> Any:
    """Mark each match with a byte that UTF-8 never has, and split there.

    tensorflow-text's `regex_split` would stop at a NUL.
    """
    rewrite = b"\xff\\0\xff" if keep_matches else b"\xff"
    return tf.strings.split(tf.strings.regex_replace(texts, pattern, rewrite), b"\xff")


def _lower(tf: Any, texts: Any) -> Any:
    """`tf.strings.lower` would end the text at a NUL, so NULs are escaped around it."""
    replace = tf.strings.regex_replace
    hidden = replace(replace(texts, r"\x01", "\x01\x02"), r"\x00", "\x01\x03")
    return replace(
        replace(tf.strings.lower(hidden, "utf-8"), r"\x01\x03", "\0"), r"\x01\x02", "\x01"
    )


def _is_punctuation(tf: Any, pieces: Any) -> Any:
    has = {
        name: tf.strings.regex_full_match(pieces, f"(?s).*[{_class_of(pattern, True)}].*")
        for name, pattern in {"mark": r"\p{P}", "more": r"[\p{L}\p{N}\p{S}]"}.items()
    }
    return has["mark"] & ~has["more"]


def _literal(token: str) -> str:
    return "".join(rf"\x{{{ord(character):x}}}" for character in token)


@cache
def _class_of(pattern: str, by_regex: bool = False) -> str:
    """A character class as explicit ranges, since RE2 defines \\w and letters differently."""
    import regex

    matches = np.zeros(sys.maxunicode + 1, bool)
    everything = "".join(map(chr, range(len(matches))))
    found = (regex if by_regex else re).finditer(pattern, everything)
    matches[[match.start() for match in found]] = True
    return "".join(rf"\x{{{low:x}}}-\x{{{high - 1:x}}}" for low, high in runs(matches).tolist())
