"""Characters that draw nothing, or that would command a terminal, made visible."""

import regex

_UNSEEN = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}\p{Cs}\p{Bidi_Control}\u200b\u2060\ufeff\xad]")
_SHORT = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}


def printable(text: str) -> str:
    return _UNSEEN.sub(lambda found: _SHORT.get(found[0]) or ascii(found[0])[1:-1], text)


def named(text: str) -> str:
    """A lost or unknown character, or a word, as a sentence can quote it."""
    if len(text) == 1 and not regex.match(r"[\p{L}\p{N}\p{P}\p{S}]", text):
        return f"U+{ord(text):04X}"
    if len(text) == 1 and regex.match(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]", text):
        return f"{text} U+{ord(text):04X}"  # or it would turn the figures after it around
    return printable(text)
