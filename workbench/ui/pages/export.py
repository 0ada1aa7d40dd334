"""Choose what to export, see it on a real record, and run it."""

import shlex
from functools import partial
from pathlib import Path

import streamlit as st

from workbench.bundle import manifest
from workbench.bundle.forecast import Forecast
from workbench.config import FILE_NAME, Config
from workbench.confinement import allowed
from workbench.errors import QuestionError, WorkbenchError, library_faults
from workbench.formats import FORMATS
from workbench.progress import duration, size
from workbench.render.markdown import code, plain
from workbench.ui import calls, jobs, messages, reading, state, tokenizing, widgets
from workbench.ui.job_view import show_jobs
from workbench.ui.naming import free_name
from workbench.ui.reading import Overview
from workbench.ui.tables import table

FOLDER = Path("exports")
_change = partial(state.change, "export")
_SHOWN_TOKENS = 7


def show() -> None:
    show_jobs("export", offer_to_browse)
    config = state.config_to_export()
    if config.tokenizers:
        with messages.showing_errors():
            _exporting(config, calls.reading_call(reading.overview, config.data))
    else:
        st.info("Add a tokenizer in the sidebar.")
    with st.expander("The config alone"):
        _config_alone(config)


def _exporting(config: Config, overview: Overview) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        _options(config, overview)
    with right:
        is_ready = False
        try:
            with st.spinner("Trying it on the first records"):
                label = str(config.export.tokenizer)
                _preview(
                    calls.tokenizing_call(label, 60, tokenizing.forecast_export, config),
                    config,
                    overview,
                )
            is_ready = True
        except QuestionError as question:
            _ask(question, config)
        except WorkbenchError as fault:
            messages.error(fault)
        _starting(config, is_ready)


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
    with st.expander("Loss" if config.data.chat else "Special tokens"):
        widgets.form(
            options,
            ["train_on"] if config.data.chat else ["add", "eos_token", "bos_token"],
            _change,
            "specials",
        )
    with st.expander("Columns"):
        widgets.control(
            st.multiselect,
            "Other fields to carry along",
            overview.kept,
            lambda fields: state.change("data", keep=fields),
            key="kept fields",
            options=list(dict.fromkeys([*overview.kept, *overview.paths])),
            select_all=False,
        )
        widgets.form(
            options,
            ["offsets", "text", "pieces"] + ["compress"] * (options.format == "sqlite"),
            _change,
            "columns",
        )
    with st.expander("Length"):
        widgets.form(
            options,
            ["max_length", "overflow"] + ["stride"] * (options.overflow == "split"),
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
            )
        widgets.form(options, ["seed", "split_by"], _change, "splits")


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
    messages.warning(str(question))
    if question.option != "parse_special":
        widgets.form(config.export, [question.option], _change, "answer")
        st.button("Add none", on_click=lambda: _change(add="none", eos_token=None, bos_token=None))
        return

    def answer(are_tokens: bool) -> None:
        chosen = config.tokenizer(config.export.tokenizer)
        entries = [t.but(parse_special=are_tokens) if t == chosen else t for t in config.tokenizers]
        state.set_config(config.but(tokenizers=entries))

    with st.container(horizontal=True):
        widgets.button("They are tokens", answer, True)
        widgets.button("They are text", answer, False)


def _preview(expected: Forecast, config: Config, overview: Overview) -> None:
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
        ids, pieces = expected.first_row["input_ids"].tolist(), expected.first_pieces
        tokens = [
            f"{code(piece)}&nbsp;:gray[:small[{n}]]"
            for piece, n in zip(
                pieces[:2000] + pieces[2000:][-20:], ids[:2000] + ids[2000:][-20:], strict=True
            )
        ]
        if len(tokens) > 3 * _SHOWN_TOKENS:
            tokens[2 * _SHOWN_TOKENS : -_SHOWN_TOKENS] = ["…"]
        before, after = (" ".join(map(code, markers)) or "nothing" for markers in expected.markers)
        with st.container(border=True):
            st.markdown(
                f"**The first row**: {len(ids):,} ids, with {before} added before and {after} after"
            )
            st.markdown(" ".join(tokens))
            messages.caption(f"Columns: {', '.join(expected.first_row)}")
    if expected.overflows:
        st.caption(
            f"What each way to {config.export.max_length:,} ids does to the first "
            f"{expected.records:,} records"
        )
        table([{"overflow": name, **cost} for name, cost in expected.overflows.items()], "overflow")


def _starting(config: Config, is_ready: bool) -> None:
    source = Path(config.data.source.removeprefix("sample:")).name.partition(".")[0]
    suggested = (
        f"{FOLDER}/{free_name(FOLDER, f'{source}-{Path(str(config.export.tokenizer)).name}')}"
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        folder = (
            st.text_input("Folder", placeholder=suggested, key="export folder").strip() or suggested
        )
        flags, starter = [], st.container(width="content")
    with messages.showing_errors():
        target = allowed(folder)
        if (target / manifest.FILE_NAME).is_file():
            ways = {"Leave it": "", "Replace it": "--overwrite", "Append to it": "--append"}
            way = st.radio(
                "A bundle is there already",
                list(ways)[: 2 + (config.export.format == "sqlite")],
                horizontal=True,
            )
            flags, is_ready = [ways[way]] * bool(ways[way]), is_ready and bool(ways[way])
        is_unfinished = target.name and target.with_name(f".{target.name}.partial").is_dir()
        if is_unfinished and st.checkbox("Start over, and not from the unfinished export there"):
            flags.append("--restart")

        def start() -> None:
            # A value may arrive together with the click, after this page was drawn.
            state.set_config(state.config_to_export())
            entered = st.session_state["export folder"].strip() or suggested
            chosen = flags if entered == folder else []
            jobs.start(["export", f"--output={entered}", *chosen], entered, state.config())

        with starter:
            widgets.button(
                "Export", start, type="primary", disabled=not is_ready, icon=":material/output:"
            )
        st.caption(plain(f"The same without the browser, once the config is saved as {FILE_NAME}:"))
        st.code(
            shlex.join(
                ["workbench", "export", "--config", FILE_NAME, f"--output={folder}", *flags]
            ),
            "bash",
            wrap_lines=True,
        )
        with st.container(horizontal=True):
            saved = "Replace" if Path(FILE_NAME).exists() else "Save"
            widgets.button(f"{saved} {plain(FILE_NAME)}", _save, icon=":material/save:")
            st.download_button(
                "Download the config",
                config.to_toml(),
                FILE_NAME,
                on_click="ignore",
                icon=":material/download:",
            )


def _save() -> None:
    state.config_to_export().save(allowed(FILE_NAME))
    st.toast("Saved. The app starts with this config from now on.")


def _config_alone(config: Config) -> None:
    st.code(config.to_toml(), "toml")

    def load() -> None:
        if file := st.session_state["config upload"]:
            with library_faults(f"{file.name} can't be read"):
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
