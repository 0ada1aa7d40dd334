"""workbench records"""

from argparse import Namespace

from workbench.cli.configuring import config_of
from workbench.cli.console import Console
from workbench.data import Dataset
from workbench.render.visible import printable


def run(call: Namespace, console: Console) -> int:
    dataset = Dataset(config_of(call, console).data)
    for record in dataset.sample(call.sample, call.sample_seed) if call.sample else dataset:
        if call.json:
            several: dict[str, object] = {"texts": record.texts} if len(record.texts) > 1 else {}
            several |= {"messages": record.conversation.messages} if record.conversation else {}
            console.json(
                {"index": record.number, "text": record.text, **several, "fields": record.fields}
            )
        else:
            console.say(
                f"{record.number:<6} " + "\n       ".join(map(printable, record.texts.values()))
            )
    console.notices(dataset.notices(listed=1000))
    return 0
