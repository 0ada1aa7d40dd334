"""Show how tokenizers split a text, or each record of a dataset."""

from argparse import BooleanOptionalAction, Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from workbench.cli.arguments import Parser, add_data, add_options, add_tokenizers, config_of
from workbench.cli.console import Console
from workbench.config import Config, ExportOptions, Preparation, TokenizerConfig
from workbench.config.data import EVERY_FIELD
from workbench.errors import UsageError, WorkbenchError

if TYPE_CHECKING:
    from workbench.backends import Tokenizer
    from workbench.chat.panes import TextLocation
    from workbench.render.token_view import Pane


def add_arguments(parser: Parser) -> None:
    parser.add_argument("text", nargs="?", metavar="TEXT", help="The text, unless --data is given.")
    add_tokenizers(parser)
    add_data(parser, "--data")
    add_options(parser, ExportOptions, "reading the data", ["train_on", "split_by"])
    add = parser.add_argument
    add("--ids", action=BooleanOptionalAction, help="Also list each token's id, offsets and kind.")
    add(
        "--json",
        action=BooleanOptionalAction,
        help="Print a line of JSON for each record and tokenizer.",
    )


def run(call: Namespace, console: Console) -> None:
    from workbench.backends import Affixes, load_entry
    from workbench.chat.panes import TextLocation, pane_of
    from workbench.data.preparation import prepare_text
    from workbench.pipeline.special_tokens import with_reserved_tokens
    from workbench.render.terminal import drawn_panes

    has_text = call.text is not None
    if (has_text and call.source) or not (has_text or call.source or call.config):
        raise UsageError("Give either a TEXT, or --data DATA.")
    config = config_of(call, console, needs_data=not has_text)
    config.require_tokenizers()
    entries = [with_reserved_tokens(entry, config.export) for entry in config.tokenizers]
    load_once = cache(lambda entry: load_entry(TokenizerConfig.model_validate_json(entry)))

    def load(entry: TokenizerConfig) -> "Tokenizer":
        return load_once(entry.model_dump_json())

    tokenizers = list(map(load, entries))
    console.notices(
        f"{loaded.name}: {notice}" for loaded in tokenizers for notice in loaded.notices
    )
    if has_text:
        how = config.data.prepare.get(EVERY_FIELD, Preparation())
        places = iter([TextLocation(prepare_text(how, call.text), affixes=Affixes.of(how))])
    else:
        places = _texts_of(config, tokenizers, console)
    for place in places:
        content = place.conversation or place.text
        where = "" if place.record is None else f"Record {place.record}"
        try:
            panes = [
                pane_of(e, load, content, place.affixes, config.export.train_on) for e in entries
            ]
        except WorkbenchError as error:
            raise WorkbenchError(f"{where}: " if where else "", error.message) from error
        if call.json:
            field = {"field": place.field} if place.field else {}
            for pane in panes:
                console.json({"record": place.record or 0, **field, **_as_dict(pane)})
        else:
            title = " ".join(filter(None, [where, place.field]))
            console.draw(drawn_panes(title, panes, call.ids, console.word))


def _texts_of(
    config: Config, tokenizers: "list[Tokenizer]", console: Console
) -> "Iterator[TextLocation]":
    from workbench.chat.panes import TextLocation
    from workbench.data import Dataset
    from workbench.pipeline.fitting import fit_on_dataset

    dataset = Dataset(config.data)
    fit_on_dataset([t for t in tokenizers if t.needs_vocabulary], dataset, config, console.progress)
    for record in dataset:
        for field, preparation in dataset.selection.preparations.items():
            place = TextLocation.of(record, field, preparation)
            yield place if len(record.texts) > 1 else replace(place, field=None)
    console.notices(dataset.notices(listed=1000))


def _as_dict(pane: "Pane") -> dict[str, object]:
    encoding, columns = pane.encoding, pane.columns()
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
