"""workbench review"""

import getpass
from argparse import Namespace
from pathlib import Path

from workbench.backends import TokenizerConfig
from workbench.chat.panes import pane_of
from workbench.cli.configuring import config_of, given
from workbench.cli.console import Console
from workbench.cli.export import carry_out
from workbench.comparison.running import Compare
from workbench.config import CompareOptions
from workbench.data import Dataset
from workbench.errors import UsageError, WorkbenchError
from workbench.execution import Workers
from workbench.render.document import Html, Markdown, Terminal
from workbench.render.payload import Pane
from workbench.review import report
from workbench.review.changes import changes_of, failed_examples
from workbench.review.contributing import Place, add_note, pin_example
from workbench.review.entries import Resolution
from workbench.review.handover import export_of
from workbench.review.starting import start
from workbench.review.store import Review, names


def run(call: Namespace, console: Console) -> int:
    if call.action == "list":
        for name in names():
            console.say(name)
    elif call.action == "new":
        job = Compare(config_of(call, console, **given(call, CompareOptions)))
        job.workers, job.on_progress = Workers(call.workers, call.scheduler), console.progress
        review = start(call.name, job, call.question, call.author or getpass.getuser())
        console.say(f"Started the review {call.name} in {review.folder}.")
    else:
        review = Review(call.name)
        console.notices(review.damaged)
        _ACTIONS[call.action](review, call, console)
    return 0


def _note(review: Review, call: Namespace, console: Console) -> None:
    if call.record is None and (call.span or call.field):
        raise UsageError("--span and --field need --record.")
    place = None if call.record is None else _place(review, call.record, call.field)
    shown = None
    if place and place.conversation and call.span:  # a span points into the baseline's rendering
        encoding = _panes(review, place)[0].encoding
        shown = encoding.text if encoding else None
    note = add_note(review, call.author, call.text, place, call.span, call.tokenizer, shown)
    console.say(f"Added the note {note.id}.")


def _pin(review: Review, call: Namespace, console: Console) -> None:
    if (call.record is None) == (call.text is None):
        raise UsageError("Give either --record or --text.")
    place = Place(call.text) if call.record is None else _place(review, call.record, call.field)
    example = pin_example(review, call.author, call.about, place, _panes(review, place))
    console.say(f"Pinned the example {example.id}.")


def _panes(review: Review, place: Place) -> list[Pane]:
    config, content = review.config, place.conversation or place.text
    return [
        pane_of(e, TokenizerConfig.load, content, place.frame, config.export.train_on)
        for e in config.tokenizers
    ]


def _place(review: Review, number: int, field: str | None) -> Place:
    dataset = Dataset(review.config.data)
    field = field or dataset.fields[0]
    if field not in dataset.fields:
        raise WorkbenchError(
            f'"{field}" is not under review. These are: {", ".join(dataset.fields)}.'
        )
    return Place.of(dataset.record(number), field, dataset.selection.preparations[field])


def _resolve(review: Review, call: Namespace, console: Console) -> None:
    if call.note not in [note.id for note in review.notes]:
        raise WorkbenchError(
            f'There is no note "{call.note}". `workbench review show` lists their ids.'
        )
    review.add(Resolution, author=call.author, note=call.note, is_resolved=not call.reopen)
    console.say(f"The note is {'open again' if call.reopen else 'resolved'}.")


def _verdict(review: Review, call: Namespace, console: Console) -> None:
    review.verdict(call.tokenizer, call.verdict, call.reason, author=call.author)
    console.say("The verdict is recorded.")


def _decide(review: Review, call: Namespace, console: Console) -> None:
    review.decide(
        author=call.author,
        choice=call.tokenizer,
        reasons=call.reasons,
        rejected=call.rejected,
        missing=call.missing,
    )
    console.say(f"Decided on {call.tokenizer}.")


def _show(review: Review, call: Namespace, console: Console) -> None:
    if call.json:
        console.json(report.as_json(review, changes_of(review)))
    else:
        report.add_review(text := Terminal(review.name), review, changes_of(review), briefly=True)
        console.draw(text.parts)


def _report(review: Review, call: Namespace, console: Console) -> None:
    is_markdown = Path(call.output).suffix.lower() in (".md", ".markdown")
    document = (Markdown if is_markdown else Html)(f"Review: {review.name}")
    report.add_review(document, review, changes_of(review), briefly=is_markdown)
    Path(call.output).write_bytes(str(document).encode())
    console.say(f"Wrote {call.output}.")


def _check(review: Review, call: Namespace, console: Console) -> None:
    if not review.examples:
        raise WorkbenchError(
            "No example is pinned, so there is nothing to check. See: workbench review pin"
        )
    if failures := [*failed_examples(review), *review.damaged]:
        raise WorkbenchError("\n".join([f"The review {review.name} fails its check:", *failures]))
    console.say(f"The pinned examples ({len(review.examples):,}) have the tokens that they had.")


def _export(review: Review, call: Namespace, console: Console) -> None:
    job = export_of(review, Path(call.output))
    job.overwrite, job.restart = bool(call.overwrite), bool(call.restart)
    carry_out(job, call, console)


_ACTIONS = {
    action.__name__.lstrip("_"): action
    for action in (_note, _pin, _resolve, _verdict, _decide, _show, _report, _check, _export)
}
