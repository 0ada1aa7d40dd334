"""Choose what to export, see it on a real record, and run it."""

import shlex
from pathlib import Path

import streamlit as st

from workbench.bundle.staging import Staging
from workbench.config import Config
from workbench.confinement import allowed
from workbench.errors import QuestionError, WorkbenchError, library_faults
from workbench.paths import CONFIG_FILE, MANIFEST_FILE, free_name
from workbench.render.markdown import plain
from workbench.ui import (
    calls,
    export_options,
    export_preview,
    held_out,
    jobs,
    messages,
    reading,
    state,
    tokenizing,
    widgets,
)
from workbench.ui.job_view import show_jobs
from workbench.ui.reading import Overview
from workbench.ui.workspace import EXPORTS


def show() -> None:
    show_jobs("export", offer_to_browse)
    held_out.remind()
    config = state.config_to_export()
    if config.tokenizers:
        with messages.showing_errors():
            _exporting(config, calls.reading_call(reading.overview, config.data))
    else:
        widgets.ask_for_a_tokenizer()
    with st.expander("The config alone"):
        _config_alone(config)


def _exporting(config: Config, overview: Overview) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        export_options.show(config, overview)
    with right:
        is_ready = False
        try:
            with st.spinner("Trying it on the first records"):
                label = str(config.export.tokenizer)
                expected = calls.tokenizing_call(label, 60, tokenizing.forecast_export, config)
            export_preview.show(expected, config, overview)
            is_ready = True
        except QuestionError as question:
            export_options.ask(question, config)
        except WorkbenchError as fault:
            messages.error(fault)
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
        flags, may_write = _about_what_is_there(allowed(folder), config)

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
        _without_the_browser(config, [f"--output={folder}", *flags])


def _about_what_is_there(target: Path, config: Config) -> tuple[list[str], bool]:
    """The flags that the user's answers stand for, and whether they let the export go ahead."""
    flags, may_write = [], True
    if (target / MANIFEST_FILE).is_file():
        ways = {"Leave it": [], "Replace it": ["--overwrite"]}
        ways |= {"Append to it": ["--append"]} if config.export.format == "sqlite" else {}
        # An answer is for this bundle alone, and not for the one that replaces it.
        key = f"there {target} {(target / MANIFEST_FILE).stat().st_mtime_ns}"
        flags = ways[st.radio("A bundle is there already", list(ways), key=key, horizontal=True)]
        may_write = bool(flags)
    is_unfinished = target.name and Staging(target).folder.is_dir()
    if is_unfinished and st.checkbox(
        "Start over, and not from the unfinished export there", key=f"restart {target}"
    ):
        flags.append("--restart")
    return flags, may_write


def _without_the_browser(config: Config, flags: list[str]) -> None:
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
