"""A real server and a real Chromium, for the tests and the benchmarks."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

PATIENCE = int(os.environ.get("PATIENCE_MS", 60_000))
expect.set_options(timeout=PATIENCE)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def server(workspace, *arguments, command=None, environment=None):
    """Yields the address that the server prints."""
    command = command or [sys.executable, "-m", "workbench", "--no-browser", "--port"]
    with subprocess.Popen(
        [*command, str(free_port()), *arguments],
        cwd=workspace,
        env={**os.environ, **(environment or {})},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield next(
                found[1]
                for line in process.stdout
                if (found := re.search(r"workbench is at (\S+)", line))
            )
        finally:
            process.terminate()


@contextmanager
def chromium():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


class Tab:
    """One person's browser."""

    def __init__(self, browser, address, width=1280, height=800, scheme="light"):
        viewport = {"width": width, "height": height}
        self.page = page = browser.new_context(viewport=viewport, color_scheme=scheme).new_page()
        self.address, self.errors, self.requests = address, [], []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on(
            "console",
            lambda m: m.type == "error" and self.errors.append(f"{m.text} {m.location['url']}"),
        )
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", self._follow_runs)
        self._awaits_a_run = False

    def _follow_runs(self, connection):
        """A busy server may not even have begun the run that a click asked for."""

        def sent(frame):
            asked = BackMsg.FromString(frame)
            if asked.HasField("rerun_script") and not asked.rerun_script.is_auto_rerun:
                self._awaits_a_run = True

        def received(frame):
            told = ForwardMsg.FromString(frame)
            is_cut_short = told.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
            if told.HasField("script_finished") and not is_cut_short:
                self._awaits_a_run = False

        connection.on("framesent", sent)
        connection.on("framereceived", received)

    def open(self, page="", data=None, tokenizers=None, config=None, **query):
        if data or tokenizers or config:
            entries = [
                {"spec": t} if isinstance(t, str) else t for t in tokenizers or ["whitespace"]
            ]
            data = data if isinstance(data, dict) else {"source": str(data or "sample:news")}
            query["config"] = json.dumps({"data": data, "tokenizers": entries, **(config or {})})
        root, _, token = self.address.partition("?")
        self.page.goto(f"{root}{page}?{'&'.join(filter(None, [token, urlencode(query)]))}")
        expect(
            self.page.get_by_test_id("stSidebar").get_by_text("Upload a tokenizer")
        ).to_be_visible()
        return self.settle()

    def settle(self):
        self.page.wait_for_timeout(250)
        deadline = time.monotonic() + PATIENCE / 1000
        while self._awaits_a_run:
            assert time.monotonic() < deadline, "The server did not finish a run."
            self.page.wait_for_timeout(20)
        expect(self.page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "notRunning"
        )
        expect(self.page.get_by_test_id("stException")).to_have_count(0, timeout=100)
        return self

    def go(self, name):
        self.page.get_by_test_id("stTopNavLink").filter(has_text=name).first.click()
        return self.settle()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=re.compile(f"(^| ){re.escape(name)}( |$)")).first.click()
        return self.settle()

    def unfold(self, name):
        self.page.locator("summary").filter(has_text=name).first.click()
        return self.settle()

    def switch(self, label):
        self.page.get_by_test_id("stCheckbox").filter(has_text=label).locator("label").first.click()
        return self.settle()

    def enter(self, label, text):
        box = self.page.locator(
            f"input[aria-label={json.dumps(label)}], textarea[aria-label={json.dumps(label)}]"
        ).last
        box.fill(text)
        box.press("Control+Enter" if box.evaluate("box => box.tagName") == "TEXTAREA" else "Enter")
        return self.settle()

    def choose(self, label, text):
        """In a select box: one of its options, or a new one."""
        box = self.page.locator(f"input[role=combobox][aria-label$={json.dumps(label)}]").last
        box.click()
        box.fill(text)
        options = self.page.get_by_role("option")
        takes_several = box.evaluate("box => !!box.closest('[data-testid=stMultiSelect]')")
        options.filter(has_text=re.compile(f"^(Add: )?{re.escape(text)}$")).first.click()
        # A list of several choices stays open. In a single box, Escape would take the choice back.
        if takes_several:
            self.settle().page.keyboard.press("Escape")
        return self.settle()

    def upload(self, name, *paths):
        self.click(name)
        self.page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(paths)
        self.page.wait_for_timeout(500)
        self.settle().page.keyboard.press("Escape")
        return self

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()
        return self

    def pane(self, name):
        return self.page.locator(".pane").filter(
            has=self.page.locator(f"header [title={json.dumps(name)}]")
        )

    def fact(self, name):
        return self.page.locator(f'.details [data-fact="{name}"] > span')

    def type(self, text):
        self.page.locator(".editor").fill(text)
        return self.settle()
