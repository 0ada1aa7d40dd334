"""workbench tokenize"""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from workbench.backends import Frame, Tokenizer, WordTokenizer
from workbench.cli.configuring import config_of
from workbench.cli.console import Console
from workbench.config import Config
from workbench.data import Dataset, Preparation
from workbench.data.options import EVERY_FIELD
from workbench.errors import UsageError
from workbench.render.colours import colour_of
from workbench.render.visible import printable
from workbench.tokens import Encoding

Text = tuple[int, str | None, str, Preparation]  # a record's number, a field's name, its text


def run(call: Namespace, console: Console) -> int:
    has_text = call.text_given is not None
    if (has_text and call.source) or not (has_text or call.source or call.config):
        raise UsageError("Give either a TEXT, or --data DATA.")
    config = config_of(call, console, needs_data=not has_text)
    if not config.tokenizers:
        config.tokenizer(None)
    tokenizers = [entry.load() for entry in config.tokenizers]
    console.notices(f"{t.name}: {notice}" for t in tokenizers for notice in t.notices)
    if has_text:
        preparation = config.data.prepare.get(EVERY_FIELD, Preparation())
        texts = iter([(0, None, preparation.apply(call.text_given), preparation)])
    else:
        texts = _texts_of(config, tokenizers, console)  # type: ignore[assignment]
    for number, field, text, preparation in texts:
        frame = Frame(preparation.prefix, preparation.suffix)
        encodings = [tokenizer.encode(text, frame=frame) for tokenizer in tokenizers]
        if call.json:
            for encoding in encodings:
                console.json(
                    {"record": number, **({"field": field} if field else {}), **_as_dict(encoding)}
                )
        else:
            title = "" if has_text else " ".join(filter(None, [f"record {number}", field]))
            _draw(title, encodings, with_ids=bool(call.ids))
    return 0


def _texts_of(config: Config, tokenizers: list[Tokenizer], console: Console) -> Iterator[Text]:
    dataset = Dataset(config.data)
    unfitted = {
        t: Counter[str]() for t in tokenizers if isinstance(t, WordTokenizer) and not t.vocabulary
    }
    for batch in dataset.batches() if unfitted else ():
        console.progress(dataset.ledger.progress("Fitting vocabularies"))
        for tokenizer, counts in unfitted.items():
            counts.update(tokenizer.count(batch.all_texts()))
    for tokenizer, counts in unfitted.items():
        tokenizer.vocabulary = tokenizer.number(counts)
    for record in dataset:
        for field, text in record.texts.items():
            named = field if len(record.texts) > 1 else None
            yield record.number, named, text, dataset.selection.preparations[field]
    console.notices(dataset.notices(listed=1000))


def _as_dict(encoding: Encoding) -> dict[str, object]:
    columns = encoding.columns()
    return {
        "tokenizer": encoding.tokenizer,
        "gaps": encoding.gaps.tolist(),
        "lost": encoding.lost.tolist(),
        "tokens": [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ],
    }


def _draw(title: str, encodings: list[Encoding], with_ids: bool) -> None:
    from rich.console import Console as Terminal
    from rich.table import Table
    from rich.text import Text as Styled

    from workbench.render.terminal import token_line

    terminal = Terminal(highlight=False, markup=False, emoji=False)
    if title:
        terminal.rule(Styled(printable(title)), align="left", style="dim")
    for position, encoding in enumerate(encodings):
        count = f"  {len(encoding):,} token{'s' * (len(encoding) != 1)}"
        terminal.print(Styled.assemble((printable(encoding.tokenizer), "bold"), (count, "dim")))
        terminal.print(token_line(encoding, colour_of(position)), soft_wrap=True)
        if with_ids:
            columns = encoding.columns()
            table = Table(*columns, box=None)
            for row in zip(*columns.values(), strict=True):
                table.add_row(*("" if cell is None else printable(str(cell)) for cell in row))
            terminal.print(table)
