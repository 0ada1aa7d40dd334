"""The app in real Chromium, with its four first tokenizers."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import orjson

from benchmarks import corpus
from benchmarks.measuring import workbench
from benchmarks.targets import Rows
from tests.ui.browser import Tab, chromium, server

FOUR = ["whitespace", "tfds", "spacy:en", "hf:openai-community/gpt2"]
# From an edit until the frame after the one in which the view shows it.
EDIT = """(box, text) => new Promise((done) => {
  const body = box.getRootNode().querySelector(".body"), started = performance.now();
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
  }).observe(body, {childList: true});
  box.value = text;
  box.dispatchEvent(new Event("input"));
})"""
HOVER = """(body) => [...body.querySelectorAll(".token")].slice(0, 40).map((token) => {
  const started = performance.now();
  token.dispatchEvent(new PointerEvent("pointermove", {bubbles: true}));
  body.offsetHeight;
  return performance.now() - started;
})"""
SCROLL = """async (box) => {
  const frames = [];
  for (let last = await new Promise(requestAnimationFrame); frames.length < 120; ) {
    box.scrollTop += 60;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames;
}"""


def _seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _row(what: str, figure: str, target: str = "") -> dict[str, object]:
    return {"what": what, "measured": figure, "target": target}


def _prose(size: int) -> str:
    texts = (t for t in corpus.texts_of(corpus.of_kind("english", 50)) if t.count(" ") > len(t) / 8)
    return " ".join(
        word for text, _ in zip(texts, range(3000), strict=False) for word in text.split()
    )[:size]


def _edit(tab: Tab, tokens: int) -> float:
    text = " ".join(_prose(100_000).split()[:tokens])
    times = []
    for turn in range(15):
        times.append(tab.page.locator(".editor").evaluate(EDIT, f"{text} {turn}"))
        tab.page.wait_for_timeout(200)
    return statistics.median(times)


def pages() -> Rows:
    yield _row("`workbench --help`", f"{workbench('--help', times=5).seconds:.2f} s", "0.4 s")
    with tempfile.TemporaryDirectory() as workspace, chromium() as browser:
        tab, started = Tab(browser, ""), time.perf_counter()
        with server(workspace) as tab.address:
            tab.page.goto(tab.address)
            tab.page.locator(".token").first.wait_for()
            yield _row(
                "command to first tokens on screen", f"{time.perf_counter() - started:.1f} s", "5 s"
            )
            yield from _inspecting(tab, Path(workspace))
            yield from _other_pages(tab)
            yield from _reviewing(tab, Path(workspace))
            others = [Tab(browser, tab.address).open() for _ in range(10)]
            for other in others:
                other.page.locator(".editor").evaluate(
                    f"box => window.edit = (text) => ({EDIT})(box, text)"
                )
            text, times = " ".join(_prose(100_000).split()[:500]), []
            for turn in range(5):
                at = time.time() * 1000 + 700
                for number, other in enumerate(others):
                    other.page.evaluate(
                        (
                            "([text, at]) => { window.took = new Promise((go) => setTimeout(go, "
                            "at - Date.now())).then(() => edit(text)) }"
                        ),
                        [f"{text} {turn} {number}", at],
                    )
                times += [other.page.evaluate("window.took") for other in others]
            yield _row(
                "ten browsers edit at the same instant: median, worst",
                f"{statistics.median(times):.0f} ms, {max(times):.0f} ms",
            )


def _inspecting(tab: Tab, workspace: Path) -> Rows:
    tab.settle()
    for tokens, target in ((500, 150), (5000, 250)):
        yield _row(
            f"edit to paint, {tokens:,} words", f"{_edit(tab, tokens):.0f} ms", f"{target} ms"
        )
    yield _row(
        "hover, the worst of 40",
        f"{max(tab.page.locator('.body').evaluate(HOVER)):.1f} ms",
        "16 ms",
    )
    rows = [{"text": "A short one."}] * 150_000 + [{"text": _prose(1_000_000)}]
    (workspace / "long.jsonl").write_bytes(b"\n".join(map(orjson.dumps, rows)))
    tab.open(data="long.jsonl", tokenizers=FOUR, record=149_999)
    shown = tab.pane(FOUR[-1]).locator("header", has_text=",")
    took = _seconds(
        lambda: (
            tab.page.get_by_role("button", name="Next", exact=False).first.click(),
            shown.wait_for(),
        )
    )
    yield _row("a record of 1 MB opens", f"{took:.1f} s", "2 s")
    frames = sorted(tab.page.locator(".flow").first.evaluate(SCROLL))
    yield _row(
        "scrolling it: median frame, 95th percentile",
        f"{frames[60]:.0f} ms, {frames[114]:.0f} ms",
        "17 ms",
    )


def _other_pages(tab: Tab) -> Rows:
    tab.open(data=corpus.documents(100), tokenizers=FOUR)
    for page, text, target in (
        ("Data", "Prepare the text", ""),
        ("Export", "The first row", ""),
        ("Compare", "The baseline", "2 s"),
    ):
        link = tab.page.get_by_test_id("stTopNavLink").filter(has_text=page).first
        result = tab.page.get_by_text(text).first
        took = _seconds(lambda link=link, result=result: (link.click(), result.wait_for()))
        yield _row(f"{page}: first results on 100 MB", f"{took:.1f} s", target)
    tab.click("Cancel")


def _reviewing(tab: Tab, workspace: Path) -> Rows:
    from workbench.cli import run
    from workbench.review.entries import Note
    from workbench.review.store import Review

    before = Path.cwd()
    os.chdir(workspace)
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):  # noqa: PTH123
        run(["review", "new", "large", "sample:news", *(f"-t{spec}" for spec in FOUR)])
    review = Review("large")
    for number in range(5000):
        review.add(Note, author="A", text=f"Note {number}", record=number % 60)
    os.chdir(before)
    tab.open("review").page.locator("input[aria-label=Review]").click()
    option, result = tab.page.get_by_role("option", name="large"), tab.page.get_by_text("Note 4999")
    yield _row(
        "a review of 5,000 notes opens",
        f"{_seconds(lambda: (option.click(), result.wait_for())):.1f} s",
        "1 s",
    )
