"""The arguments of `workbench review`."""

from argparse import ArgumentParser, ArgumentTypeError

from workbench.cli import groups


def define(parser: ArgumentParser) -> None:
    """Review tokenizers as a team, and export what was decided."""
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    actions.add_parser("list", help="the reviews in this workspace")

    def action(name: str, about: str, signed: bool = False) -> ArgumentParser:
        own = actions.add_parser(name, help=about, description=about, allow_abbrev=False)
        own.add_argument("name", metavar="NAME")
        if signed:
            own.add_argument("--author", required=True, metavar="WHO")
        return own

    new = action("new", "freeze a config, and compare its tokenizers")
    new.add_argument("--question", default="", metavar="TEXT")
    new.add_argument("--author", metavar="WHO", help="by default your login")
    groups.slices(new)
    groups.tokenizers(new)
    groups.data(new)
    groups.workers(new)

    note = action("note", "write a note", signed=True)
    note.add_argument("text", metavar="TEXT")
    note.add_argument("--span", type=_span, metavar="START-END", help="in bytes")
    note.add_argument("-t", "--tokenizer", metavar="NAME", help="the one that it is about")
    pin = action("pin", "keep a record or a text as an example, with its tokens", signed=True)
    pin.add_argument("--text")
    pin.add_argument("--about", default="", metavar="TEXT")
    for placed in (note, pin):
        placed.add_argument("--record", type=int, metavar="N")
        placed.add_argument("--field", metavar="NAME")

    resolve = action("resolve", "mark a note as settled", signed=True)
    resolve.add_argument("note", metavar="NOTE_ID")
    groups.flag(resolve, "--reopen", "open it again")

    verdict = action("verdict", "give your verdict on one tokenizer", signed=True)
    verdict.add_argument("tokenizer", metavar="TOKENIZER")
    verdict.add_argument("verdict", choices=["accept", "reject", "unsure"])
    verdict.add_argument("reason", metavar="REASON")

    decide = action("decide", "close the review with a choice", signed=True)
    decide.add_argument("tokenizer", metavar="TOKENIZER")
    decide.add_argument("reasons", metavar="REASONS")
    decide.add_argument("--rejected", default="", metavar="TEXT", help="why not the others")
    decide.add_argument("--missing", default="", metavar="TEXT", help="what evidence is missing")

    groups.flag(action("show", "show the review"), "--json", "as JSON")
    action("report", "write a report: HTML, or Markdown if FILE ends in .md").add_argument(
        "-o", "--output", required=True, metavar="FILE"
    )
    action("check", "fail if a pinned example's tokens have changed")
    export = action("export", "export the decision, from exactly the reviewed config")
    export.add_argument("-o", "--output", required=True, metavar="DIR")
    groups.replacing(export)
    groups.workers(export)


def _span(text: str) -> tuple[int, int]:
    start, _, end = text.partition("-")
    if not (start.isdecimal() and end.isdecimal()):
        raise ArgumentTypeError(f"write it as 12-17, not {text}")
    return int(start), int(end)
