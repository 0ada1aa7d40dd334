"""Train a tokenizer, and compare it on records that it has not seen."""

from argparse import Namespace
from pathlib import Path

from workbench.cli.arguments import (
    Parser,
    add_data,
    add_options,
    add_progress_file,
    add_specs,
    config_of,
    options_of,
)
from workbench.cli.console import Console
from workbench.config import Config, ExportOptions, TokenizerConfig, TrainOptions
from workbench.config.file import MAX_TOKENIZERS
from workbench.paths import absolute
from workbench.progress import count_of


def add_arguments(parser: Parser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="A new folder for it.")
    add_specs(parser, "A tokenizer to compare it with.")
    add_data(parser)
    add_options(parser, ExportOptions, "reading the data", ["split_by"])
    add_options(parser, TrainOptions, "training")
    add_progress_file(parser)


def run(call: Namespace, console: Console) -> None:
    from workbench.backends import load_entry
    from workbench.comparison.job import Compare
    from workbench.training.trainer import HELD_OUT, train

    config, options = config_of(call, console), options_of(call, TrainOptions)
    rivals = [entry for entry in config.tokenizers if entry.label != call.output]
    del rivals[MAX_TOKENIZERS - 1 :]
    for rival in rivals:
        load_entry(rival)  # now, not after the training
    trained = train(config, options, Path(call.output), console.progress)
    console.notices(trained.notices)
    if trained.vocab_size != options.vocab_size:
        console.notice(
            f"This data gives {count_of(trained.vocab_size, 'token')}, not the "
            f"{options.vocab_size:,} asked for."
        )
    console.say(
        f"Trained {call.output}: {count_of(trained.vocab_size, 'token')}, from "
        f"{count_of(trained.trained_on, 'text')}."
    )

    trained_entry = TokenizerConfig(spec=absolute(call.output), name=call.output)
    unseen = Config(tokenizers=(*rivals, trained_entry)).replace(
        data={"source": str(trained.folder / HELD_OUT)}
    )
    console.say(f"{trained.held_out:,} texts were held out. On those, in {HELD_OUT}:")
    for sentence in Compare(unseen, on_progress=console.progress).run().sentences():
        console.say(sentence)
