"""Jobs on a page: progress and cancel while they run, and then how they ended."""

from collections.abc import Callable

import streamlit as st

from workbench.render.escaping import plain
from workbench.ui.components import messages
from workbench.ui.workers import jobs
from workbench.ui.workers.jobs import Job


def show_jobs(
    command: str, on_success: Callable[[Job], None] | None = None, about: str | None = None
) -> None:
    """Show the running jobs and the last finished one. Earlier ones are in an expander."""
    listed = jobs.of(command, about)
    earlier = [job for job in listed if not job.is_running][1:]
    for job in listed:
        if job not in earlier:
            with st.container(border=True):
                if job.is_running:
                    running(job)
                else:
                    _ended(job, on_success)
    if earlier:
        with st.expander(f"Earlier ones ({len(earlier):,})"):
            for job in earlier:
                _ended(job, on_success)


@st.fragment(run_every=0.5)
def running(job: Job) -> None:
    if not job.is_running:
        st.rerun()
    reported = job.state
    with st.container(horizontal=True, vertical_alignment="center"):
        line = "Stopping" if job.was_cancelled else reported.get("line", "Starting")
        st.progress(reported.get("share") or 0, plain(f"{job.title}: {line}"))
        st.button("Cancel", on_click=job.cancel, key=f"cancel {job.folder.name}")
    for notice in reported.get("notices", []):
        messages.caption(notice)


def _ended(job: Job, on_success: Callable[[Job], None] | None) -> None:
    if job.has_succeeded:
        st.success(plain(job.output), icon=":material/check_circle:")
    elif job.was_cancelled:
        resumes = " Export again to resume it." if job.command == "export" else ""
        st.info(plain(f"{job.title} was cancelled.{resumes}"))
    else:
        messages.error(job.error)
    for notice in job.state.get("notices", []):
        messages.caption(notice)
    with st.container(horizontal=True):
        if job.has_succeeded and on_success:
            on_success(job)
        st.button("Dismiss", on_click=job.forget, key=f"dismiss {job.folder.name}", type="tertiary")
