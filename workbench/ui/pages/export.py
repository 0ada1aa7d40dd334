"""Choose what to export, see it on a real record, and run it."""

import shlex
from functools import partial
from pathlib import Path

import streamlit as st

from workbench.bundle.writer.preview import ExportPreview
from workbench.bundle.writer.work_dir import WorkDir
from workbench.config.export import FORMATS
from workbench.config.file import Config
from workbench.config.option_names import option_info
from workbench.data.fields import Row
from workbench.errors import QuestionError, WorkbenchError, library_errors
from workbench.paths import CONFIG_FILE, MANIFEST_FILE, allowed, free_name
from workbench.progress import count_of, duration, size
from workbench.render.escaping import code, plain
from workbench.ui.components import held_out, messages, widgets
from workbench.ui.components.job_view import show_jobs
from workbench.ui.components.tables import table
from workbench.ui.components.widgets import form
from workbench.ui.session import state
from workbench.ui.session.state import EXPORTS
from workbench.ui.workers import calls, jobs, reading, tokenizing
from workbench.ui.workers.reading import Overview

_change = partial(state.change, "export")
_SHOWN_TOKENS = 7
# The options that have a place in `_options`. Any other gets a control under "More options".
_PLACED = {
    *("tokenizer", "format", "add", "eos_token", "bos_token", "train_on", "offsets", "text"),
    *("pieces", "compress", "max_length", "overflow", "stride", "splits", "seed", "split_by"),
}


def show() -> None:
    show_jobs("export", offer_to_browse)
    held_out.remind()
    config = state.config_to_export()
    if config.tokenizers:
        with messages.showing_errors():
            _exporting(config, calls.reading_call(reading.overview, config.data))
    else:
        widgets.ask_for_a_tokenizer()
    with st.expander("Config file"):
        _config_file(config)


def _exporting(config: Config, overview: Overview) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        _options(config, overview)
    with right:
        is_ready = False
        try:
            with st.spinner("Trying it on the first records"):
                label = str(config.export.tokenizer)
                expected = calls.tokenizing_call(label, 60, tokenizing.export_preview, config)
            _preview(expected, config, overview)
            is_ready = True
        except QuestionError as question:
            _ask(question, config)
        except WorkbenchError as error:
            messages.error(error.message)
        _starting(config, is_ready)


def _starting(config: Config, is_ready: bool) -> None:
    source = Path(config.data.source.removeprefix("sample:")).name.partition(".")[0]
    suggested = (
        f"{EXPORTS}/{free_name(EXPORTS, f'{source}-{Path(str(config.export.tokenizer)).name}')}"
    )
    view = state.view()
    folder = (view.output or "").strip() or suggested
    with st.container(horizontal=True, vertical_alignment="bottom"):
        widgets.control(
            st.text_input,
            "Folder",
            view.output or "",
            lambda entered: setattr(view, "output", entered or None),
            key="export folder",
            placeholder=suggested,
        )
        starter = st.container(width="content")
    with messages.showing_errors():
        flags, may_write = _existing_output_controls(allowed(folder), config)

        def start() -> None:
            # A value may arrive together with the click, after this page was drawn.
            state.set_config(state.config_to_export())
            entered = st.session_state["export folder"].strip() or suggested
            chosen = flags if entered == folder else []
            jobs.start(["export", f"--output={entered}", *chosen], entered, state.config())
            st.toast("Exporting. The progress is at the top of this page.")

        with starter:
            widgets.button(
                "Export",
                start,
                type="primary",
                disabled=not (is_ready and may_write),
                icon=":material/output:",
            )
        _equivalent_command(config, [f"--output={folder}", *flags])


def _existing_output_controls(target: Path, config: Config) -> tuple[list[str], bool]:
    """The flags that the user's answers stand for, and whether they let the export go ahead."""
    flags, may_write = [], True
    if (target / MANIFEST_FILE).is_file():
        ways = {"Leave it": [], "Replace it": ["--overwrite"]}
        if config.export.format == "sqlite":
            ways["Append to it"] = ["--append"]
        # An answer is for this bundle alone, and not for the one that replaces it.
        key = f"there {target} {(target / MANIFEST_FILE).stat().st_mtime_ns}"
        flags = ways[st.radio("A bundle is there already", list(ways), key=key, horizontal=True)]
        may_write = bool(flags)
    is_unfinished = target.name and WorkDir(target).folder.is_dir()
    if is_unfinished and st.checkbox(
        "Start over, and not from the unfinished export there", key=f"restart {target}"
    ):
        flags.append("--restart")
    return flags, may_write


def _equivalent_command(config: Config, flags: list[str]) -> None:
    st.caption(plain(f"The same without the browser, once the config is saved as {CONFIG_FILE}:"))
    st.code(
        shlex.join(["workbench", "export", "--config", CONFIG_FILE, *flags]),
        "bash",
        wrap_lines=True,
    )
    with st.container(horizontal=True):
        saved = "Replace" if Path(CONFIG_FILE).exists() else "Save"
        widgets.button(f"{saved} {plain(CONFIG_FILE)}", _save, icon=":material/save:")
        st.download_button(
            "Download the config",
            config.to_toml(),
            CONFIG_FILE,
            on_click="ignore",
            icon=":material/download:",
        )


def _save() -> None:
    state.config_to_export().save(allowed(CONFIG_FILE))
    st.toast("Saved. The app starts with this config from now on.")


def _config_file(config: Config) -> None:
    st.code(config.to_toml(), "toml")

    def load() -> None:
        if file := st.session_state["config upload"]:
            with library_errors(f"{file.name} can't be read"):
                state.set_config(Config.from_toml(file.getvalue().decode("utf-8-sig"), file.name))

    st.file_uploader(
        "Load a config",
        "toml",
        key="config upload",
        on_change=state.attempt,
        args=(load,),
        max_upload_size=1,
    )


def offer_to_browse(job: jobs.Job) -> None:
    def browse() -> None:
        state.view().bundle = job.title
        state.go_to_page("bundles")

    st.button("Browse the bundle", on_click=browse, key=f"browse {job.folder.name}")


def _options(config: Config, overview: Overview) -> None:
    options = config.export
    labels = [tokenizer.label for tokenizer in config.tokenizers]
    widgets.control(
        st.selectbox,
        "Tokenizer",
        options.tokenizer,
        lambda label: _change(tokenizer=label),
        key="exported",
        options=labels,
    )
    widgets.control(
        st.multiselect,
        "Text fields",
        overview.fields,
        lambda fields: state.change("data", fields=fields),
        key="exported fields",
        options=overview.text_paths,
        select_all=False,
    )
    widgets.control(
        st.selectbox,
        "Format",
        options.format,
        lambda name: _change(format=name, compress=False),
        key="format",
        options=list(FORMATS),
    )
    messages.caption(FORMATS[options.format])
    _option_expanders(config, overview)


def _option_expanders(config: Config, overview: Overview) -> None:
    options = config.export
    with st.expander("Loss" if config.data.chat else "Special tokens"):
        form(
            options,
            ["train_on"] if config.data.chat else ["add", "eos_token", "bos_token"],
            _change,
            "specials",
        )
    with st.expander("Columns"):
        widgets.control(
            st.multiselect,
            option_info("keep").label,
            overview.kept,
            lambda fields: state.change("data", keep=fields),
            key="kept fields",
            options=list(dict.fromkeys([*overview.kept, *overview.paths])),
            select_all=False,
        )
        columns = ["offsets", "text", "pieces"]
        if options.format == "sqlite":
            columns.append("compress")
        form(
            options,
            columns,
            _change,
            "columns",
        )
    with st.expander("Length"):
        names = ["max_length", "overflow"]
        if options.overflow == "split":
            names.append("stride")
        form(
            options,
            names,
            _change_length,
            "length",
        )
    with st.expander("Splits"):
        for name in ("validation", "test"):
            widgets.control(
                st.number_input,
                f"Set aside for {name}, in percent",
                100.0 * options.splits.get(name, 0),
                partial(_set_aside, name),
                key=f"share of {name}",
                min_value=0.0,
                step=1.0,
                format="%g",
            )
        form(options, ["seed", "split_by"], _change, "splits")
    if others := [name for name in options.describe() if name not in _PLACED]:
        with st.expander("More options"):
            form(options, others, _change, "more")


def _change_length(**values: object) -> None:
    """A length and what to do about it go together, and are entered one at a time."""
    options = state.config().export
    if None in values.values():
        _change(max_length=None, overflow=None, stride=0)
    else:
        both = {
            "max_length": options.max_length or 1024,
            "overflow": options.overflow or "truncate",
            **values,
        }
        _change(**both | ({} if both["overflow"] == "split" else {"stride": 0}))


def _set_aside(name: str, percent: float) -> None:
    shares = {**state.config().export.splits, name: round(percent / 100, 10)}
    _change(splits={split: share for split, share in shares.items() if share})


def _ask(question: QuestionError, config: Config) -> None:
    messages.warning(question.message)
    if question.option != "parse_special":
        form(config.export, [str(question.option)], _change, "answer")
        if question.option != "split_by":
            st.button(
                "Add none", on_click=lambda: _change(add="none", eos_token=None, bos_token=None)
            )
        return

    def answer(are_tokens: bool) -> None:
        chosen = config.tokenizer(config.export.tokenizer)
        entries = [
            t.replace(parse_special=are_tokens) if t == chosen else t for t in config.tokenizers
        ]
        state.set_config(config.replace(tokenizers=entries))

    with st.container(horizontal=True):
        widgets.button("They are tokens", answer, True)
        widgets.button("They are text", answer, False)


def _preview(expected: ExportPreview, config: Config, overview: Overview) -> None:
    scale = expected.scale
    about = "" if scale == 1 else "≈ "
    if scale:
        records = f"{about}{expected.records * scale:,.0f}"
        if config.data.limit or config.data.filters:
            records += f" of {overview.records:,}" if overview.records else " (not all)"
        figures = {
            "Records": records,
            "Tokens": f"{about}{expected.tokens * scale:,.0f}",
            "Size": f"≈ {size(expected.stored_bytes * scale)}",
            "Time": f"≈ {duration(1 + expected.seconds * scale)}",
        }
        with st.container(horizontal=True):
            for name, figure in figures.items():
                st.markdown(f":gray[{name}]  \n**{figure}**", width="stretch")
    for sentence in expected.warnings():
        messages.warning(sentence)
    for notice in [*expected.notices, *overview.notices]:
        messages.caption(notice)
    if expected.first_row:
        _first_row(expected, expected.first_row)
    if expected.overflows:
        tried = count_of(expected.records, "record")
        st.caption(f"What each overflow does at {config.export.max_length:,} ids, on {tried}")
        columns = "overflow", "rows", "records cut or dropped", "tokens lost"
        costs = expected.overflows.items()
        table([dict(zip(columns, (name, *cost), strict=True)) for name, cost in costs], "overflow")


def _first_row(expected: ExportPreview, row: Row) -> None:
    before, after = (" ".join(map(code, markers)) or "nothing" for markers in expected.added_tokens)
    length = count_of(len(row["input_ids"]), "id")
    with st.container(border=True):
        st.markdown(f"**The first row**: {length}, with {before} added before and {after} after")
        for column, pieces in expected.first_pieces.items():
            ids = row[column].tolist() if expected.has_true_ids else [None] * len(pieces)
            name = f":small[{plain(column)}]  \n" if len(expected.first_pieces) > 1 else ""
            st.markdown(name + _both_ends(list(zip(pieces, ids, strict=True))))
        later = "" if expected.has_true_ids else ". The words get their ids during the export."
        messages.caption(f"Columns: {', '.join(row)}{later}")


def _both_ends(tokens: list[tuple[str, int | None]]) -> str:
    def shown(piece: str, token_id: int | None) -> str:
        return code(piece) + ("" if token_id is None else f"&nbsp;:gray[:small[{token_id}]]")

    is_long = len(tokens) > 3 * _SHOWN_TOKENS
    parts = [tokens[: 2 * _SHOWN_TOKENS], tokens[-_SHOWN_TOKENS:]] if is_long else [tokens]
    return " … ".join(" ".join(shown(*token) for token in part) for part in parts)
