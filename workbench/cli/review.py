"""Review tokenizers as a team, and export what was decided."""

import getpass
from argparse import ArgumentTypeError, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.cli.arguments import (
    Parser,
    add_command,
    add_options,
    add_workers,
    config_of,
    options_of,
)
from workbench.cli.compare import add_comparing
from workbench.cli.console import Console
from workbench.cli.export import add_output, run_export
from workbench.config import OutputOptions, WorkerOptions
from workbench.errors import UsageError, WorkbenchError

if TYPE_CHECKING:
    from workbench.review.store import Review


def add_arguments(parser: Parser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True, help="One of:")
    add_command(actions, "list", "List the reviews in this workspace.")

    def action(name: str, about: str, function: Any = None, signed: bool = False) -> Parser:
        subparser = add_command(actions, name, about)
        subparser.set_defaults(function=function)
        subparser.add_argument("name", metavar="NAME", help="The review's name.")
        if signed:
            subparser.add_argument("--author", required=True, metavar="WHO", help="Your name.")
        return subparser

    new = action("new", "Freeze a config, and compare its tokenizers.")
    new.add_argument("--question", default="", metavar="TEXT", help="What is to be decided.")
    new.add_argument("--author", metavar="WHO", help="Your name. Default: your login.")
    add_comparing(new)

    note = action("note", "Write a note.", _note, signed=True)
    note.add_argument("text", metavar="TEXT", help="The note.")
    note.add_argument("--span", type=_span, metavar="START-END", help="The bytes that it is about.")
    note.add_argument("-t", "--tokenizer", metavar="NAME", help="The tokenizer that it is about.")
    pin = action(
        "pin", "Keep a record or a text as an example, with its tokens.", _pin, signed=True
    )
    pin.add_argument("--text", metavar="TEXT", help="The text, unless --record is given.")
    pin.add_argument("--about", default="", metavar="TEXT", help="What the example shows.")
    for subparser in (note, pin):
        subparser.add_argument(
            "--record", type=int, metavar="N", help="The record's number, from 0."
        )
        subparser.add_argument(
            "--field", metavar="NAME", help="Its text field. Default: the first."
        )

    add = action("resolve", "Mark a note as resolved.", _resolve, signed=True).add_argument
    add("note", metavar="NOTE_ID", help="The note's id, which `review show` lists.")
    add("--reopen", action=BooleanOptionalAction, help="Open it again.")

    add = action(
        "verdict", "Give your verdict on one tokenizer.", _verdict, signed=True
    ).add_argument
    add("tokenizer", metavar="TOKENIZER", help="Its name in the review.")
    add("verdict", choices=["accept", "reject", "unsure"], help="The verdict.")
    add("reason", metavar="REASON", help="The reason for it.")

    add = action("decide", "Close the review with a choice.", _decide, signed=True).add_argument
    add("tokenizer", metavar="TOKENIZER", help="The chosen tokenizer's name in the review.")
    add("reasons", metavar="REASONS", help="Why it was chosen.")
    add("--rejected", default="", metavar="TEXT", help="Why the others were not.")
    add("--missing", default="", metavar="TEXT", help="What evidence is missing.")

    add = action("show", "Show the review.", _show).add_argument
    add("--json", action=BooleanOptionalAction, help="Print it as JSON.")
    add = action("report", "Write a report.", _report).add_argument
    add("-o", "--output", required=True, metavar="FILE", help="HTML, or Markdown for a .md file.")
    action("check", "Fail if a pinned example's tokens have changed.", _check)
    export = action("export", "Export the decision, from exactly the reviewed config.", _export)
    add_output(export)
    add_options(export, OutputOptions, "an earlier export in the folder", ["overwrite", "restart"])
    add_workers(export)


def _span(text: str) -> tuple[int, int]:
    start, _, end = text.partition("-")
    if not (start.isdecimal() and end.isdecimal()):
        raise ArgumentTypeError(f"write it as 12-17, not {text}")
    return int(start), int(end)


def run(call: Namespace, console: Console) -> None:
    from workbench.comparison.job import Compare
    from workbench.review.store import Review, names
    from workbench.review.workflow import start

    if call.action == "list":
        for name in names():
            console.say(name)
    elif call.action == "new":
        job = Compare(config_of(call, console), options_of(call, WorkerOptions), console.progress)
        review = start(call.name, job, call.question, call.author or getpass.getuser())
        console.say(f"Started the review {call.name} in {review.folder}.")
    else:
        review = Review(call.name)
        console.notices(review.damaged)
        call.function(review, call, console)


def _note(review: "Review", call: Namespace, console: Console) -> None:
    from workbench.review.notes import add_note, location_in, panes_at

    if call.record is None and (call.span or call.field):
        raise UsageError("--span and --field need --record.")
    place = None if call.record is None else location_in(review, call.record, call.field)
    shown = None
    if place and place.conversation and call.span:  # a span points into the baseline's rendering
        encoding = panes_at(review, place)[0].encoding
        shown = encoding.text if encoding else None
    note = add_note(review, call.author, call.text, place, call.span, call.tokenizer, shown)
    console.say(f"Added the note {note.id}.")


def _pin(review: "Review", call: Namespace, console: Console) -> None:
    from workbench.chat.panes import TextLocation
    from workbench.review.notes import location_in, panes_at, pin_example

    if (call.record is None) == (call.text is None):
        raise UsageError("Give either --record or --text.")
    place = (
        TextLocation(call.text)
        if call.record is None
        else location_in(review, call.record, call.field)
    )
    example = pin_example(review, call.author, call.about, place, panes_at(review, place))
    console.say(f"Pinned the example {example.id}.")


def _resolve(review: "Review", call: Namespace, console: Console) -> None:
    from workbench.review.entries import Resolution

    if call.note not in [note.id for note in review.notes]:
        raise WorkbenchError(
            f'There is no note "{call.note}". `workbench review show` lists their ids.'
        )
    review.add(Resolution, author=call.author, note=call.note, is_resolved=not call.reopen)
    console.say(f"The note is {'open again' if call.reopen else 'resolved'}.")


def _verdict(review: "Review", call: Namespace, console: Console) -> None:
    review.verdict(call.tokenizer, call.verdict, call.reason, author=call.author)
    console.say("The verdict is recorded.")


def _decide(review: "Review", call: Namespace, console: Console) -> None:
    review.decide(
        author=call.author,
        choice=call.tokenizer,
        reasons=call.reasons,
        rejected=call.rejected,
        missing=call.missing,
    )
    console.say(f"Decided on {call.tokenizer}.")


def _show(review: "Review", call: Namespace, console: Console) -> None:
    from workbench.render.document import Terminal
    from workbench.review import report
    from workbench.review.changes import changes_of

    if call.json:
        console.json(report.as_json(review, changes_of(review)))
    else:
        report.add_review(text := Terminal(review.name), review, changes_of(review), briefly=True)
        console.draw(text.parts)


def _report(review: "Review", call: Namespace, console: Console) -> None:
    from workbench.render.document import Html, Markdown
    from workbench.review import report
    from workbench.review.changes import changes_of

    is_markdown = Path(call.output).suffix.lower() in (".md", ".markdown")
    document = (Markdown if is_markdown else Html)(f"Review: {review.name}")
    report.add_review(document, review, changes_of(review), briefly=is_markdown)
    Path(call.output).write_bytes(str(document).encode())
    console.say(f"Wrote {call.output}.")


def _check(review: "Review", call: Namespace, console: Console) -> None:
    from workbench.review.changes import failed_examples

    if not review.examples:
        raise WorkbenchError(
            "No example is pinned, so there is nothing to check. See: workbench review pin"
        )
    if failures := [*failed_examples(review), *review.damaged]:
        raise WorkbenchError("\n".join([f"The review {review.name} fails its check:", *failures]))
    console.say(f"The pinned examples ({len(review.examples):,}) have the tokens that they had.")


def _export(review: "Review", call: Namespace, console: Console) -> None:
    from workbench.review.workflow import export_of

    run_export(export_of(review, Path(call.output)), call, console)
