"""Every command's arguments. Nothing heavy is imported, so that --help answers at once.

An option's `dest` is its name in the config, where it has one.
"""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace

import workbench
from workbench.cli import groups, review_arguments


def parse(arguments: list[str]) -> Namespace:
    parser = ArgumentParser("workbench", description=workbench.__doc__)
    parser.add_argument("--version", action="version", version=workbench.__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    own = (_app, _records, _tokenize, _tokenizers, _compare, _train, _export, _verify, _download)
    definitions = {define.__name__.lstrip("_"): define for define in own}
    for name, define in (definitions | {"review": review_arguments.define}).items():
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
    groups.data(parser)
    parser.add_argument("--sample", type=groups.count, metavar="N", help="N records drawn from all")
    parser.add_argument("--seed", type=int, default=0, dest="sample_seed", metavar="N")
    groups.flag(parser, "--json", "a line of JSON for each record")


def _tokenize(parser: ArgumentParser) -> None:
    """Show how tokenizers cut a text, or each record."""
    parser.add_argument("text_given", nargs="?", metavar="TEXT")
    groups.tokenizers(parser)
    groups.data(parser, "--data")
    groups.flag(parser, "--json", "a line of JSON for each record and tokenizer")
    groups.flag(parser, "--ids", "also list each token's id, offsets and kind")


def _tokenizers(parser: ArgumentParser) -> None:
    """List the tokenizer families, or one's options."""
    parser.add_argument("spec", nargs="?", metavar="SPEC")


def _compare(parser: ArgumentParser) -> None:
    """Compare tokenizers over a whole corpus. The first is the baseline."""
    add = parser.add_argument
    groups.slices(parser)
    add("--context-length", type=groups.count, metavar="N", help="by default 1024")
    add("--width", type=groups.count, metavar="N", help="of the embeddings; by default 1024")
    add("--seed", type=int, dest="sample_seed", metavar="N")
    groups.flag(
        parser, "--full", "round trips, boundaries and words on every record, not on a sample"
    )
    add(
        "--fail-on",
        action="append",
        default=[],
        metavar="CONDITION",
        help="exit with 1 on: fail, warn, a check's name, or growth=PERCENT",
    )
    groups.flag(parser, "--json", "all figures as JSON")
    add("--html", metavar="FILE", help="write a self-contained page")
    groups.tokenizers(parser)
    groups.data(parser)
    groups.workers(parser)


def _train(parser: ArgumentParser) -> None:
    """Train a tokenizer, and compare it on records that it has not seen."""
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="DIR")
    add("--model", choices=["bpe", "wordpiece", "unigram"])
    add("--vocab-size", type=int, metavar="N")
    add("--eos-token", metavar="TOKEN")
    add("--pad-token", metavar="TOKEN")
    add("--special-token", action="append", dest="special_tokens", metavar="TOKEN")
    groups.flag(parser, "--split-digits", "make each digit a token")
    add("--held-out", type=float, metavar="SHARE", help="by default 0.1")
    add("--seed", type=int, metavar="N")
    groups.specs(parser, "one to compare it with")
    groups.data(parser)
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
    groups.flag(parser, "--offsets", "write each token's byte offsets")
    groups.flag(parser, "--text", "write the text too")
    groups.flag(parser, "--pieces", "write each token's string too")
    add(
        "--keep",
        action="append",
        metavar="FIELD",
        help="carry a field along; by default label or labels, and '' for none",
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
    add("--seed", type=int, metavar="N")
    groups.flag(parser, "--compress", "for sqlite: zstd blocks")
    groups.flag(parser, "--append", "add to a sqlite bundle")
    groups.replacing(parser)
    groups.tokenizers(parser)
    groups.data(parser)
    groups.workers(parser)


def _verify(parser: ArgumentParser) -> None:
    """Check a bundle's files and its tokenizer."""
    parser.add_argument("bundle", metavar="DIR")
    groups.flag(parser, "--full", "encode every record again with the reference library")
    parser.add_argument(
        "--data", action="append", default=[], help="where an input is now, if it has moved"
    )
    groups.workers(parser)


def _download(parser: ArgumentParser) -> None:
    """Download and prepare a dataset of the TensorFlow Datasets catalogue."""
    parser.add_argument("source", metavar="tfds:NAME")
    parser.add_argument("--progress", help=SUPPRESS)


def _port(text: str) -> int:
    if groups.count(text) > 65535:
        raise ArgumentTypeError("ports end at 65535")
    return int(text)


def _share(text: str) -> tuple[str, float]:
    name, _, share = text.partition("=")
    try:
        return name, float(share)
    except ValueError:
        raise ArgumentTypeError(f"write it as validation=0.01, not {text}") from None
