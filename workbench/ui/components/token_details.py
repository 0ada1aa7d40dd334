"""The tabs under the token view, with details of one tokenizer. Only the open tab is computed."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st

from workbench.config import DataOptions, TokenizerConfig
from workbench.errors import WorkbenchError
from workbench.render.difference import difference_html
from workbench.render.escaping import printable
from workbench.render.token_view import Pane, character_name
from workbench.tokens import TokenSpans
from workbench.tokens.spans import byte_offsets
from workbench.ui.components import messages, widgets
from workbench.ui.components.tables import table
from workbench.ui.session import state
from workbench.ui.workers import calls, tokenizing

_MOST_ROWS = 5000
_AROUND_THE_PIN = 400


@dataclass
class Subject:
    entry: TokenizerConfig
    data: DataOptions | None
    encoding: TokenSpans

    def ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return calls.with_tokenizer(function, self.entry, self.data, *arguments)


def show(panes: list[Pane], data: DataOptions | None) -> None:
    entries = {entry.label: entry for entry in state.config().tokenizers}
    usable = {pane.name: pane.encoding for pane in panes if pane.encoding is not None}
    if not usable:
        return
    view = state.view()
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.control(
            st.segmented_control,
            "Details",
            lens := view.lens if view.lens in _VIEWS else None,
            lambda chosen: setattr(view, "lens", chosen),
            key="lens",
            options=list(_VIEWS),
            label_visibility="collapsed",
        )
        if lens is None:
            return
        name = st.selectbox(
            "Tokenizer to look at",
            list(usable),
            key="lens of",
            label_visibility="collapsed",
            width=260,
        )
    with messages.showing_errors():
        _VIEWS[lens](Subject(entries[name], data, usable[name]))


def _first_shown(starts: Any, what: str) -> int:
    """A long table starts at the pin."""
    pin = state.view().pin
    if len(starts) <= _MOST_ROWS:
        return 0
    st.caption(f"{_MOST_ROWS:,} of {len(starts):,} {what}. Select a token to start from there.")
    return int(np.searchsorted(starts, pin[0])) if pin else 0


def _tokens(subject: Subject) -> None:
    import pandas as pd

    encoding, source = subject.encoding, subject.encoding.text.encode()
    first = _first_shown(encoding.starts, "tokens")
    frame = (
        pd.DataFrame(encoding.columns()).astype({"id": "Int64"}).iloc[first : first + _MOST_ROWS]
    )
    frame["hex"] = [
        source[start:end][:32].hex(" ") for start, end in zip(frame.start, frame.end, strict=True)
    ]
    frame["piece"] = [printable(piece).replace(" ", "·") for piece in frame.piece]
    table(frame, "tokens")


def _code_points(subject: Subject) -> None:
    text = subject.encoding.text
    offsets = byte_offsets(text)
    first = _first_shown(offsets[:-1], "code points")
    rows = [
        {
            "character": printable(character),
            "code point": f"U+{ord(character):04X}",
            "decimal": ord(character),
            "start": int(offsets[position]),
            "end": int(offsets[position + 1]),
            "hex": character.encode().hex(" "),
            "category": unicodedata.category(character),
            "name": character_name(character),
        }
        for position, character in enumerate(text[first : first + _MOST_ROWS], first)
    ]
    table(rows, "code points")


def _round_trip(subject: Subject) -> None:
    encoding = subject.encoding
    if encoding.ids is None:
        raise WorkbenchError("It has no ids until there is data to fit a vocabulary on.")
    decoded, _ = subject.ask(tokenizing.decode, encoding.ids.tolist())
    if decoded == encoding.text:
        st.success("Decoding the ids gives back the text, byte for byte.", icon=":material/check:")
    else:
        st.caption("Struck through: only in the source. Underlined: only in the decoded text.")
        st.html(difference_html(encoding.text, decoded))


def _why(subject: Subject) -> None:
    text, pin = subject.encoding.text, state.view().pin
    if pin:  # the words that the pin touches
        start, end = np.searchsorted(byte_offsets(text), pin, "right") - 1
        before = re.search(r" ?\S*\Z", text[max(0, start - 80) : start + 1])
        after = re.match(r"\S*", text[max(end, start + 1) :][:80])
        assert before and after
        text = before[0] + text[start + 1 : end] + after[0]
    st.caption(
        "For the selected word."
        if pin
        else "For the start of the text. Select a token for its word alone."
    )
    steps = subject.ask(tokenizing.explain, text[:_AROUND_THE_PIN])
    if not steps:
        st.info("This tokenizer has one rule, and no stages to show.")
        return
    rows = [
        {
            "rule or stage": cause,
            "gives": " │ ".join(printable(p).replace(" ", "·") for p in pieces),
        }
        for cause, pieces in steps
    ]
    table(rows, "stages")


def _decode(subject: Subject) -> None:
    pasted = st.text_area(
        "Ids to decode", placeholder="482, 12520, 99, 231, 0", key="pasted ids", height=68
    )
    # What a tensor prints around its numbers, such as "dtype=int32", is not an id.
    bare = re.sub(
        r"\b(shape=\(.*?\)|\w+=[^,)]*|[A-Za-z_][\w.]*(?=[(:]))|numpy=",
        " ",
        pasted.replace("numpy=", " "),
    )
    words = re.findall(r"[^\s,;\[\]()<>:]+", bare)
    if wrong := [word for word in words if not re.fullmatch(r"-?[0-9]{1,12}", word)]:
        raise WorkbenchError(
            f'"{wrong[0][:40]}" is not an id. Give whole numbers, with commas or spaces.'
        )
    if ids := [int(word) for word in words if word != "-100"]:
        decoded, pieces = subject.ask(tokenizing.decode, ids)
        widgets.verbatim(decoded)
        table({"id": ids, "piece": list(map(printable, pieces))}, "decoded")


def _vocabulary(subject: Subject) -> None:
    facts = subject.ask(tokenizing.facts)
    if facts.vocab_size is None:
        raise WorkbenchError("It has no vocabulary until there is data to fit one on.")
    left, right = st.columns(2) if facts.coverage else (st.container(), None)
    with left:
        query = st.text_input(
            f"Search the {facts.vocab_size:,} ids",
            key="vocabulary search",
            placeholder="Text or an id",
        )
        found = subject.ask(tokenizing.search, query)
        table(
            [
                {"id": n, "piece": printable(piece), "text": printable(text)}
                for n, piece, text in found
            ],
            "vocabulary",
        )
    if right:
        from workbench.comparison.charts import coverage_chart

        right.altair_chart(coverage_chart(facts.coverage))


_VIEWS: dict[str, Callable[[Subject], None]] = {
    "Tokens": _tokens,
    "Code points": _code_points,
    "Round trip": _round_trip,
    "Why this split?": _why,
    "Decode ids": _decode,
    "Vocabulary": _vocabulary,
}
