"""Show a dataset's records, as the tokenizers get them."""

from argparse import BooleanOptionalAction, Namespace

from workbench.cli.arguments import Parser, add_data, config_of, whole_number
from workbench.cli.console import Console


def add_arguments(parser: Parser) -> None:
    add_data(parser)
    add = parser.add_argument
    add("--sample", type=whole_number, metavar="N", help="Show N records drawn from all the data.")
    add("--seed", type=int, default=0, metavar="N", help="The seed of that sample. Default: 0.")
    add("--json", action=BooleanOptionalAction, help="Print a line of JSON for each record.")


def run(call: Namespace, console: Console) -> None:
    from workbench.data import Dataset
    from workbench.render.escaping import printable

    dataset = Dataset(config_of(call, console).data)
    for record in dataset.sample(call.sample, call.seed) if call.sample else dataset:
        if not call.json:
            texts = "\n       ".join(map(printable, record.texts.values()))
            console.say(f"{record.number:<6} {texts}")
            continue
        line: dict[str, object] = {"index": record.number, "text": record.text}
        if len(record.texts) > 1:
            line["texts"] = record.texts
        if record.conversation:
            line["messages"] = record.conversation.messages
        console.json(line | {"fields": record.fields})
    console.notices(dataset.notices(listed=1000))
