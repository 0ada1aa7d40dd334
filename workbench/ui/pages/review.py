"""A team's review: what is worth discussing, the verdicts, the decision and its export."""

import json
from functools import partial
from typing import Any

import streamlit as st

from workbench.errors import WorkbenchError
from workbench.paths import free_name
from workbench.render.document import Html, Markdown
from workbench.render.escaping import plain
from workbench.review import report, store
from workbench.review.changes import Changes
from workbench.review.entries import digest_of
from workbench.review.notes import add_note
from workbench.review.store import Review
from workbench.ui.components import comparison_views, messages, notes, widgets
from workbench.ui.components.job_view import show_jobs
from workbench.ui.components.tables import table
from workbench.ui.components.token_view import token_view
from workbench.ui.pages import export
from workbench.ui.session import state
from workbench.ui.session.state import EXPORTS
from workbench.ui.workers import calls, jobs, tokenizing
from workbench.ui.workers.stamps import config_stamp

_NEW = "Start a new one…"


def show() -> None:
    name = state.view().review
    with st.container(horizontal=True):
        widgets.control(
            st.selectbox,
            "Review",
            name or _NEW,
            lambda chosen: state.open_review(None if chosen == _NEW else chosen),
            key="review",
            options=list(dict.fromkeys([_NEW, *store.names(), name or _NEW])),
        )
        notes.author_box()
    if name is None:
        _starting()
        return
    review = Review(name)
    if review.header.question:
        st.subheader(plain(review.header.question), anchor=False)
    status = st.container()
    changes = st.session_state.get("changes", {}).get(_stamp(review))
    sections = {
        "Discuss": _discussing,
        "Examples": _examples,
        "Verdicts": _verdicts,
        "Decision": _deciding,
        "Report": _reporting,
    }
    known = changes or Changes()
    widgets.tabs({title: partial(show, review, known) for title, show in sections.items()})
    notes.keep_up(name)
    with status:
        _status(review, changes)


def _draft(review: Review, name: str) -> dict[str, Any]:
    """For a widget whose value must outlast a look at another tab or page."""
    return {"key": f"{review.name} {name}", "persist_state": "session"}


def _stamp(review: Review) -> str:
    return json.dumps([review.name, config_stamp(review.config)])


def _status(review: Review, changes: Changes | None) -> None:
    """This is drawn last, since hashing the data may take a while."""
    decided = [f"Decided on {d.choice} by {d.signature}." for d in review.decisions]
    if len({decision.choice for decision in review.decisions}) > 1:
        messages.warning(
            "\n".join([*decided, "These conflict. Decide again, on the Decision tab."])
        )
    elif decided:
        st.success(plain("\n".join(decided)), icon=":material/gavel:")
    if not state.is_as_reviewed(review):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("The sidebar's config is no longer the reviewed one.", width="content")
            widgets.button("Go back to it", state.open_review, review.name)
    if changes is None:
        with st.spinner("Checking that the data and the tokenizers are as they were"):
            changes = calls.tokenizing_call(
                "The check", 600, tokenizing.review_changes, review.name
            )
        st.session_state["changes"] = {_stamp(review): changes}
        if changes.stale:
            st.rerun()
    for warning in [*changes.sentences, *review.damaged]:
        messages.warning(warning)


def _starting() -> None:
    config = state.config()
    labels = [tokenizer.label for tokenizer in config.tokenizers]
    st.markdown(
        plain(
            f"A review freezes what is chosen now: {config.data.source}, the tokenizers "
            f"{', '.join(labels)} (the first is the baseline), the slices of the Compare page and "
            "the options of the Export page."
        )
    )
    st.text_input(
        "Name",
        key="review name",
        persist_state="session",
        placeholder="Required, such as multilingual-2027",
        width=300,
    )
    st.text_input(
        "Question",
        key="review question",
        persist_state="session",
        placeholder="Which tokenizer should the next model use?",
    )
    widgets.button("Start the review", _start, type="primary", disabled=not labels)
    if not labels:
        widgets.ask_for_a_tokenizer()
    show_jobs("review new", _started)


def _start() -> None:
    name = st.session_state["review name"].strip()
    store.require_new(name)
    about = [f"--question={st.session_state['review question']}", f"--author={notes.author()}"]
    st.session_state["review job"] = jobs.start(
        ["review", "new", name, *about], name, state.config(), kind="review new"
    )


def _started(job: jobs.Job) -> None:
    if st.session_state.get("review job") is job:
        job.forget()
        state.attempt(state.open_review, job.title)
        st.rerun()


def _discussing(review: Review, changes: Changes) -> None:
    comparison_views.summary(review.comparison)
    st.markdown("**Failed checks**")
    comparison_views.health(review.comparison, only_failures=True)
    resolved = review.resolved
    still_open = [note for note in reversed(review.notes) if note.id not in resolved]
    st.markdown(f"**Open notes ({len(still_open):,})**")
    notes.show(review, still_open, changes.stale, "open")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(
            "A note on the whole review. For one on a token, open its record in Inspect.",
            **_draft(review, "note"),
        )
        widgets.button("Add the note", _add_general, review)
    if resolved:
        with st.expander(f"Resolved notes ({len(resolved):,})"):
            notes.show(
                review,
                [note for note in reversed(review.notes) if note.id in resolved],
                changes.stale,
                "resolved",
            )
    st.markdown("**Where the tokenizers disagree most**")
    comparison_views.records(review.comparison, most=10)


def _add_general(review: Review) -> None:
    add_note(review, notes.author(), st.session_state[f"{review.name} note"])
    st.session_state[f"{review.name} note"] = ""


def _examples(review: Review, changes: Changes) -> None:
    # Numbered, since a select box tells its options apart by their labels.
    examples = {f"{n}. {example.title}": example for n, example in enumerate(review.examples, 1)}
    if not examples:
        st.info("No example is pinned yet. In Inspect, pin a record or a text that you have typed.")
        return
    example = examples[st.selectbox("Example", list(examples), **_draft(review, "example"))]
    marks = report.marks_of(
        [note for note in review.notes if note.text_digest == digest_of(example.text)]
    )
    token_view(next(iter(example.tokens.values())).text, example.panes, notes=marks, isFixed=True)
    messages.caption(
        f"Pinned by {example.signature}. In CI, “workbench review check {review.name}” fails "
        "when its tokens change."
    )


def _verdicts(review: Review, changes: Changes) -> None:
    def record() -> None:
        given = {
            name: st.session_state[f"{review.name} verdict {name}"]
            for name in ("tokenizer", "verdict", "reason")
        }
        if not given["reason"].strip():
            raise WorkbenchError("Give the reason for your verdict.")
        review.verdict(author=notes.author(), **given)
        st.session_state[f"{review.name} verdict reason"] = ""

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Tokenizer",
            list(review.header.tokenizers),
            width=260,
            **_draft(review, "verdict tokenizer"),
        )
        st.segmented_control(
            "Verdict",
            ["accept", "reject", "unsure"],
            default="accept",
            required=True,
            **_draft(review, "verdict verdict"),
        )
        st.text_input("Reason", **_draft(review, "verdict reason"))
        widgets.button("Record the verdict", record, type="primary")
    table(report.verdict_rows(review, changes), "verdicts")


def _deciding(review: Review, changes: Changes) -> None:
    for decision in review.decisions:
        parts = {
            "Choice": decision.choice,
            "Reasons": decision.reasons,
            "Rejected": decision.rejected,
            "Missing evidence": decision.missing,
        }
        st.markdown(
            "  \n".join(f"**{name}:** {plain(text)}" for name, text in parts.items() if text)
        )
    if review.decisions:
        folder = f"{EXPORTS}/{free_name(EXPORTS, review.name)}"
        arguments = ["review", "export", review.name, f"--output={folder}"]
        widgets.button(
            "Export this decision",
            lambda: jobs.start(arguments, folder, kind="export", about=review.name),
            type="primary",
            icon=":material/output:",
        )
        show_jobs("export", export.offer_to_browse, review.name)

    def decide() -> None:
        given = {
            name: st.session_state[f"{review.name} decision {name}"]
            for name in ("choice", "reasons", "rejected", "missing")
        }
        if given["choice"] is None:
            raise WorkbenchError("Choose the tokenizer.")
        if not given["reasons"].strip():
            raise WorkbenchError("Give the reasons for the choice.")
        review.decide(author=notes.author(), **given)

    with st.expander("Decide again") if review.decisions else st.container():
        choices, draft = list(review.header.tokenizers), _draft(review, "decision choice")
        st.radio("Choice", choices, None, format_func=plain, horizontal=True, **draft)
        labels = {
            "reasons": "Reasons",
            "rejected": "Why not the others",
            "missing": "What evidence is missing",
        }
        for column, (name, label) in zip(st.columns(3), labels.items(), strict=True):
            column.text_area(label, **_draft(review, f"decision {name}"))
        widgets.button(
            "Record the decision", decide, type="secondary" if review.decisions else "primary"
        )


def _reporting(review: Review, changes: Changes) -> None:
    def written(kind: type[Html] | type[Markdown]) -> str:
        report.add_review(
            document := kind(f"Review: {review.name}"), review, changes, briefly=kind is Markdown
        )
        return str(document)

    with st.container(horizontal=True):
        st.download_button(
            "One HTML page",
            lambda: written(Html),
            f"{review.name}.html",
            "text/html",
            on_click="ignore",
            icon=":material/download:",
        )
        st.download_button(
            "Markdown, for a pull request",
            lambda: written(Markdown),
            f"{review.name}.md",
            "text/markdown",
            on_click="ignore",
            icon=":material/download:",
        )
    for line in report.signatures(review):
        messages.caption(line)
