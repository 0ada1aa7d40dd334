"""workbench tokenize"""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from workbench.backends import Frame, Tokenizer, TokenizerConfig, WordTokenizer
from workbench.backends.fitting import fit_all
from workbench.chat import IGNORED
from workbench.chat.panes import pane_of
from workbench.cli.configuring import config_of
from workbench.cli.console import Console
from workbench.config import Config
from workbench.data import Dataset, Preparation
from workbench.data.options import EVERY_FIELD
from workbench.data.splits import Splitter
from workbench.errors import UsageError, WorkbenchError
from workbench.markers import with_markers
from workbench.progress import counted
from workbench.render.colours import colour_of
from workbench.render.payload import Pane
from workbench.render.visible import printable
from workbench.review.contributing import Place


def run(call: Namespace, console: Console) -> int:
    has_text = call.text_given is not None
    if (has_text and call.source) or not (has_text or call.source or call.config):
        raise UsageError("Give either a TEXT, or --data DATA.")
    config = config_of(call, console, needs_data=not has_text)
    config.require_tokenizers()
    loaded = {entry.label: with_markers(entry, config.export).load() for entry in config.tokenizers}
    console.notices(f"{name}: {notice}" for name, t in loaded.items() for notice in t.notices)
    for_chat_loaded = cache(lambda entry: TokenizerConfig.model_validate_json(entry).load())

    def load(entry: TokenizerConfig) -> Tokenizer:
        return for_chat_loaded(entry.model_dump_json()) if config.data.chat else loaded[entry.label]

    if has_text:
        how = config.data.prepare.get(EVERY_FIELD, Preparation())
        places = iter([Place(how.apply(call.text_given), frame=Frame.of(how))])
    else:
        places = _places_of(config, list(loaded.values()), console)
    for place in places:
        content = place.conversation or place.text
        where = "" if place.record is None else f"Record {place.record}"
        try:
            panes = [
                pane_of(e, load, content, place.frame, config.export.train_on)
                for e in config.tokenizers
            ]
        except WorkbenchError as fault:
            raise WorkbenchError(f"{where}: {fault}" if where else str(fault)) from fault
        if call.json:
            for pane in panes:
                field = {"field": place.field} if place.field else {}
                console.json({"record": place.record or 0, **field, **_as_dict(pane)})
        else:
            console.draw(
                _drawn(" ".join(filter(None, [where, place.field])), panes, bool(call.ids))
            )
    return 0


def _places_of(config: Config, tokenizers: list[Tokenizer], console: Console) -> Iterator[Place]:
    dataset = Dataset(config.data)
    unfitted = [t for t in tokenizers if isinstance(t, WordTokenizer) and not t.vocabulary]
    if unfitted:
        splitter = Splitter(config.splitting, dataset)
        fields = splitter.splitting.fields
        fit_all(
            unfitted, dataset.reported("Fitting vocabularies", console.progress, *fields), splitter
        )
    for record in dataset:
        for field, preparation in dataset.selection.preparations.items():
            place = Place.of(record, field, preparation)
            yield place if len(record.texts) > 1 else replace(place, field=None)
    console.notices(dataset.notices(listed=1000))


def _columns(pane: Pane) -> dict[str, list[Any]]:
    assert pane.encoding is not None
    columns = pane.encoding.columns()
    if "answers" in pane.extras:
        columns["label"] = [IGNORED] * len(pane.encoding)
        for start, end in pane.extras["answers"]:
            columns["label"][start:end] = columns["id"][start:end]
    return columns


def _as_dict(pane: Pane) -> dict[str, object]:
    encoding, columns = pane.encoding, _columns(pane)
    assert encoding is not None
    return {
        "tokenizer": pane.name,
        **({"text": encoding.text} if "label" in columns else {}),
        "gaps": encoding.gaps.tolist(),
        "lost": encoding.lost.tolist(),
        "tokens": [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ],
    }


def _drawn(title: str, panes: list[Pane], with_ids: bool) -> Iterator[Any]:
    from rich.rule import Rule
    from rich.table import Table
    from rich.text import Text

    from workbench.render.terminal import token_line

    if title:
        yield Rule(Text(printable(title)), align="left", style="dim")
    for position, pane in enumerate(panes):
        assert pane.encoding is not None
        count = f"  {counted(len(pane.encoding), 'token')}"
        yield Text.assemble(
            (printable(pane.name), "bold"), ("  ".join([count, *pane.notices]), "dim")
        )
        yield token_line(pane.encoding, colour_of(position), pane.extras.get("answers", ()))
        if with_ids:
            columns = _columns(pane)
            table = Table(*columns, box=None)
            for row in zip(*columns.values(), strict=True):
                table.add_row(*("" if cell is None else printable(str(cell)) for cell in row))
            yield table
