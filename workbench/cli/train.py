"""workbench train"""

from argparse import Namespace
from pathlib import Path

from workbench.backends import TokenizerConfig
from workbench.backends.training import HELD_OUT, TrainOptions, train
from workbench.cli.configuring import config_of, given
from workbench.cli.console import Console
from workbench.comparison.running import Compare
from workbench.config import MAX_TOKENIZERS, Config
from workbench.data import Dataset
from workbench.errors import UsageError, WorkbenchError
from workbench.paths import absolute
from workbench.progress import counted


def run(call: Namespace, console: Console) -> int:
    config = config_of(call, console)
    try:
        options = TrainOptions.parse(given(call, TrainOptions), "train")
    except WorkbenchError as wrong:
        raise UsageError(str(wrong)) from wrong
    rivals = [entry for entry in config.tokenizers if entry.label != call.output]
    del rivals[MAX_TOKENIZERS - 1 :]
    for rival in rivals:
        rival.load()  # now, not after the training
    trained = train(
        Dataset(config.data), config.splitting, options, Path(call.output), console.progress
    )
    console.notices(trained.notices)
    if trained.vocab_size != options.vocab_size:
        console.notice(
            f"This data gives {counted(trained.vocab_size, 'token')}, not the "
            f"{options.vocab_size:,} asked for."
        )
    console.say(
        f"Trained {call.output}: {counted(trained.vocab_size, 'token')}, from "
        f"{counted(trained.trained_on, 'text')}."
    )

    own = TokenizerConfig(spec=absolute(call.output), name=call.output)
    unseen = Config(tokenizers=(*rivals, own)).but(data={"source": str(trained.folder / HELD_OUT)})
    console.say(f"{trained.held_out:,} texts were held out. On those, in {HELD_OUT}:")
    for sentence in Compare(unseen, on_progress=console.progress).run().sentences():
        console.say(sentence)
    return 0
