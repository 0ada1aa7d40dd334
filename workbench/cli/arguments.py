"""Every command's arguments. Nothing heavy is imported, so that --help answers at once.

An option's `dest` is its name in the config, where it has one.
"""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from typing import Any

import workbench

DATA_HELP = "a file, folder or glob, sample:NAME, tfds:NAME or hf:DATASET"
SPEC_HELP = (
    "whitespace, tfds, spacy:en, hf:HUB_ID, a file, a bundle, or a name in the config; "
    "`workbench tokenizers` lists all"
)


def parse(arguments: list[str]) -> Namespace:
    parser = ArgumentParser("workbench", description=workbench.__doc__)
    parser.add_argument("--version", action="version", version=workbench.__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for define in (_app, _records, _tokenize, _tokenizers, _train, _export, _verify, _download):
        name = define.__name__.lstrip("_")
        define(
            commands.add_parser(
                name, help=define.__doc__, description=define.__doc__, allow_abbrev=False
            )
        )
    opens_app = not arguments or (
        arguments[0].startswith("--") and arguments[0] not in ("--help", "--version")
    )
    return parser.parse_args(["app"] * opens_app + arguments)


def _app(parser: ArgumentParser) -> None:
    """Open the app, with this folder as its workspace (the default)."""
    add = parser.add_argument
    add("--port", type=_port, metavar="N", help="by default 8501, or the next that is free")
    add("--no-browser", action="store_true")
    add(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="beyond loopback, a token is required",
    )
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a name that it is reached by, as through a proxy; a token is then required",
    )
    add(
        "--allow-folder",
        action="append",
        default=[],
        metavar="DIR",
        help="a folder that a shared server may use, beside the workspace",
    )


def _records(parser: ArgumentParser) -> None:
    """Show a dataset's records, as the tokenizers get them."""
    _with_data(parser)
    parser.add_argument("--sample", type=_count, metavar="N", help="N records drawn from all")
    parser.add_argument("--seed", type=int, default=0, dest="sample_seed", metavar="N")
    _flag(parser, "--json", "a line of JSON for each record")


def _tokenize(parser: ArgumentParser) -> None:
    """Show how tokenizers cut a text, or each record."""
    parser.add_argument("text_given", nargs="?", metavar="TEXT")
    _with_tokenizers(parser)
    _with_data(parser, "--data")
    _flag(parser, "--json", "a line of JSON for each record and tokenizer")
    _flag(parser, "--ids", "also list each token's id, offsets and kind")


def _tokenizers(parser: ArgumentParser) -> None:
    """List the tokenizer families, or one's options."""
    parser.add_argument("spec", nargs="?", metavar="SPEC")


def _train(parser: ArgumentParser) -> None:
    """Train a tokenizer, and compare it on records that it has not seen."""
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="DIR")
    add("--model", choices=["bpe", "wordpiece", "unigram"])
    add("--vocab-size", type=int, metavar="N")
    add("--eos-token", metavar="TOKEN")
    add("--pad-token", metavar="TOKEN")
    add("--special-token", action="append", dest="special_tokens", metavar="TOKEN")
    _flag(parser, "--split-digits", "make each digit a token")
    add("--held-out", type=float, metavar="SHARE", help="by default 0.1")
    add("--seed", type=int, metavar="N")
    add(
        "-t",
        "--tokenizer",
        action="append",
        default=[],
        dest="specs",
        metavar="SPEC",
        help="one to compare it with",
    )
    _with_data(parser)
    add("--progress", help=SUPPRESS)


def _export(parser: ArgumentParser) -> None:
    """Encode a dataset into a bundle for training."""
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="DIR")
    add("--format", choices=["parquet", "sqlite", "bin", "tfds", "jsonl", "docbin"])
    add(
        "--add",
        choices=["template", "none", "eos", "bos-eos"],
        help="special tokens around each record; by default the tokenizer's template",
    )
    add("--eos-token", metavar="TOKEN", help="where the tokenizer names none")
    add("--bos-token", metavar="TOKEN")
    _flag(parser, "--offsets", "write each token's byte offsets")
    _flag(parser, "--text", "write the text too")
    _flag(parser, "--pieces", "write each token's string too")
    add(
        "--keep",
        action="append",
        metavar="FIELD",
        help="carry a field along; by default label or labels",
    )
    add("--max-length", type=int, metavar="N")
    add(
        "--overflow",
        choices=["truncate", "drop", "split", "pack"],
        help="what to do about --max-length",
    )
    add("--stride", type=int, metavar="N", help="tokens that the rows of a split record share")
    add(
        "--set-aside",
        action="append",
        type=_share,
        metavar="NAME=SHARE",
        help="a seeded split, such as validation=0.01",
    )
    add("--split-by", metavar="FIELD", help="a field that names each record's split")
    add("--seed", type=int, metavar="N")
    _flag(parser, "--compress", "for sqlite: zstd blocks")
    _flag(parser, "--append", "add to a sqlite bundle")
    _flag(parser, "--overwrite", "replace the bundle that is there")
    _flag(parser, "--restart", "give up an unfinished export that had another config or input")
    _with_tokenizers(parser)
    _with_data(parser)
    _with_workers(parser)


def _verify(parser: ArgumentParser) -> None:
    """Check a bundle's files and its tokenizer."""
    parser.add_argument("bundle", metavar="DIR")
    _flag(parser, "--full", "encode every record again with the reference library")
    parser.add_argument(
        "--data", action="append", default=[], help="where an input is now, if it has moved"
    )
    _with_workers(parser)


def _download(parser: ArgumentParser) -> None:
    """Download and prepare a dataset of the TensorFlow Datasets catalogue."""
    parser.add_argument("source", metavar="tfds:NAME")
    parser.add_argument("--progress", help=SUPPRESS)


def _with_data(parser: ArgumentParser, flag: str | None = None) -> None:
    if flag:
        parser.add_argument(flag, dest="source", metavar="DATA", help=DATA_HELP)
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
    add("--limit", type=_count, metavar="N", help="only the first N records")
    add("--split", metavar="NAME", help="a dataset's split, several with commas, or all")
    add("--prefix", metavar="TEXT")
    add("--suffix", metavar="TEXT")
    add("--normal-form", choices=["NFC", "NFD", "NFKC", "NFKD"])
    add("--replace", nargs=2, action="append", metavar=("REGEX", "TEXT"))
    _flag(group, "--fold-whitespace", "make each run of whitespace one space")
    _flag(group, "--lower", "lower-case the text")
    group = parser.add_argument_group("reading files")
    add = group.add_argument
    add("--encoding", metavar="NAME", help="by default UTF-8")
    _flag(group, "--skip-bad-rows", "go on past rows that can't be read, and list them")
    add("--read-as", metavar="FORMAT", help="text, csv, jsonl, json, parquet, arrow or xlsx")
    add("--unit", choices=["line", "paragraph", "file"], help="a record of plain text")
    add(
        "--separator",
        type=lambda text: "\t" if text in ("\\t", "tab") else text,
        metavar="CHARACTER",
    )
    add("--header", action=BooleanOptionalAction)
    add("--quotes", action=BooleanOptionalAction, help="whether double quotes enclose cells")
    add("--skip-rows", type=int, metavar="N", help="rows above a table")
    add("--table", metavar="NAME", help="a sheet, a JSON object's key, or a Hub dataset's subset")


def _with_tokenizers(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-t",
        "--tokenizer",
        action="append",
        default=[],
        dest="specs",
        metavar="SPEC",
        help=SPEC_HELP,
    )
    group = parser.add_argument_group("tokenizer options (each applies to those that have it)")
    add = group.add_argument
    add(
        "--reserved",
        action="append",
        dest="reserved_tokens",
        metavar="TOKEN",
        help="a string that stays whole",
    )
    _flag(group, "--strip-whitespace", "strip whitespace from word tokens")
    _flag(group, "--drop-whitespace", "drop whitespace tokens")
    _flag(group, "--drop-punctuation", "drop punctuation tokens")
    add("--min-count", type=int, metavar="N", help="for a word to get an id")
    add("--max-size", type=int, metavar="N", help="of a fitted vocabulary")
    add(
        "--special-strings",
        choices=["text", "tokens"],
        help="what data that spells a special token is",
    )
    add(
        "--set",
        action="append",
        default=[],
        dest="settings",
        metavar="OPTION=VALUE",
        help="any other, such as alphanum_only=false",
    )


def _with_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=_count, metavar="N", help="by default one for each core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument("--progress", help=SUPPRESS)  # a file, which the app reads


def _flag(parser: Any, name: str, about: str) -> None:
    parser.add_argument(name, action="store_true", default=None, help=about)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text} is not a whole number from 1")
    return int(text)


def _port(text: str) -> int:
    if _count(text) > 65535:
        raise ArgumentTypeError("ports end at 65535")
    return int(text)


def _share(text: str) -> tuple[str, float]:
    name, _, share = text.partition("=")
    try:
        return name, float(share)
    except ValueError:
        raise ArgumentTypeError(f"write it as validation=0.01, not {text}") from None
