"""The arguments that several commands share."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from typing import Any

DATA_HELP = "a file, folder, archive or glob, sample:NAME, tfds:NAME or hf:DATASET"
SPEC_HELP = (
    "whitespace, tfds, spacy:en, hf:HUB_ID, a file, a bundle, or a name in the config; "
    "`workbench tokenizers` lists all"
)


def slices(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--by", metavar="FIELD", help="also give every figure for each of its values")
    add(
        "--aligned-by", metavar="FIELD", help="for parallel text: the field that translations share"
    )
    add("--reference", metavar="SLICE", help="for premiums; by default en")


def replacing(parser: ArgumentParser) -> None:
    flag(parser, "--overwrite", "replace the bundle that is there")
    flag(parser, "--restart", "give up an unfinished export that had another config or input")


def data(parser: ArgumentParser, option: str | None = None) -> None:
    if option:
        parser.add_argument(option, dest="source", metavar="DATA", help=DATA_HELP)
    else:
        parser.add_argument("source", nargs="?", metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--config", metavar="FILE", help="a workbench.toml; what is given here overrides it"
    )
    group = parser.add_argument_group("choosing and preparing records")
    add = group.add_argument
    add(
        "--field",
        action="append",
        dest="fields",
        metavar="NAME",
        help="a text field, such as messages[].content; may be repeated",
    )
    add(
        "--where",
        action="append",
        dest="filters",
        metavar="FILTER",
        help="such as lang=de, 'len(text)>=20' or 'text~regex'",
    )
    add("--limit", type=count, metavar="N", help="only the first N records of each split")
    add("--split", metavar="NAME", help="a dataset's split, several with commas, or all")
    add(
        "--split-by",
        metavar="FIELD",
        help="a field that names each record's split; by default one called split. _split: none",
    )
    flag(group, "--chat", "read conversations, and render them with the chat template")
    add("--prefix", metavar="TEXT")
    add("--suffix", metavar="TEXT")
    add("--normal-form", choices=["NFC", "NFD", "NFKC", "NFKD"])
    add("--replace", nargs=2, action="append", metavar=("REGEX", "TEXT"))
    flag(group, "--fold-whitespace", "make each run of whitespace one space")
    flag(group, "--lower", "lower-case the text")
    group = parser.add_argument_group("reading files")
    add = group.add_argument
    add("--encoding", metavar="NAME", help="by default UTF-8")
    flag(group, "--skip-bad-rows", "go on past rows that can't be read, and list them")
    add("--read-as", metavar="FORMAT", help="text, csv, jsonl, json, parquet, arrow or xlsx")
    add("--unit", choices=["line", "paragraph", "file"], help="a record of plain text")
    flag(group, "--keep-blank-lines", "read a blank line as a record, as parallel text needs")
    add(
        "--separator",
        type=lambda text: "\t" if text in ("\\t", "tab") else text,
        metavar="CHARACTER",
    )
    add("--header", action=BooleanOptionalAction)
    add("--quotes", action=BooleanOptionalAction, help="whether double quotes enclose cells")
    add("--skip-rows", type=int, metavar="N", help="rows above a table")
    add("--table", metavar="NAME", help="a sheet, a JSON object's key, or a Hub dataset's subset")


def specs(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "-t", "--tokenizer", action="append", default=[], dest="specs", metavar="SPEC", help=purpose
    )


def tokenizers(parser: ArgumentParser) -> None:
    specs(parser, SPEC_HELP)
    group = parser.add_argument_group("tokenizer options (each applies to those that have it)")
    add = group.add_argument
    add(
        "--reserved",
        action="append",
        dest="reserved_tokens",
        metavar="TOKEN",
        help="a string that stays whole",
    )
    flag(group, "--strip-whitespace", "strip whitespace from word tokens")
    flag(group, "--drop-whitespace", "drop whitespace tokens")
    flag(group, "--drop-punctuation", "drop punctuation tokens")
    add("--min-count", type=int, metavar="N", help="for a word to get an id")
    add("--max-size", type=int, metavar="N", help="of a fitted vocabulary")
    add(
        "--special-strings",
        choices=["text", "tokens"],
        help="what data that spells a special token is",
    )
    add("--chat-template", metavar="FILE", help="a Jinja template, in place of the tokenizer's own")
    flag(group, "--parse-arguments", "give the template tool calls' arguments as objects")
    add("--train-on", choices=["all", "last"], help="which of the assistant's turns carry loss")
    add(
        "--accelerate", action=BooleanOptionalAction, help="use the fast engine, checked as it runs"
    )
    add(
        "--set",
        action="append",
        default=[],
        dest="settings",
        metavar="OPTION=VALUE",
        help="any other, such as alphanum_only=false",
    )


def workers(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=count, metavar="N", help="by default one for each core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument("--progress", help=SUPPRESS)  # a file, which the app reads


def flag(parser: Any, name: str, about: str) -> None:
    parser.add_argument(name, action="store_true", default=None, help=about)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text} is not a whole number from 1")
    return int(text)
