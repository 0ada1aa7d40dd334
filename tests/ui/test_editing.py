"""What the app must not change, lose or carry over behind its user's back."""

import json
import re
import zipfile
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

import workbench
from tests.support import write_jsonl

pytestmark = pytest.mark.long


def config_of(tab):
    return json.loads(parse_qs(urlsplit(tab.page.url).query)["config"][0])


def test_boxes_keep_a_huge_seed_and_backslashes(tab, workspace):
    (workspace / "caf\udce9.csv").touch()
    data = {"source": "sample:posts", "prepare": {"text": {"prefix": "\\n\n"}}}
    tab.open("export", data, [r"regex:\\text|\w+"], {"export": {"seed": 2**60 + 1}})
    tab.unfold("regex").enter("Spec", r"regex:\\text|\w+|x").enter("Folder", "out")
    tab.go("Data").unfold("Prepare the text")
    tab.enter("Prefix", tab.page.get_by_label("Prefix", exact=True).input_value() + r"\t\x")
    config = config_of(tab)
    assert config["export"]["seed"] == 2**60 + 1
    assert config["tokenizers"][0]["spec"] == r"regex:\\text|\w+|x"
    assert config["data"]["prepare"]["text"]["prefix"] == "\\n\n\t\\x"


def test_a_config_too_long_for_the_address_outlasts_a_reload(tab):
    tab.open("data", "sample:posts").unfold("Prepare the text").enter("Prefix", "é" * 20_000)
    tab.page.reload()
    tab.unfold("Prepare the text")
    expect(tab.page.get_by_label("Prefix", exact=True)).to_have_value("é" * 20_000)


def test_consent_to_replace_is_for_one_bundle(tab, workspace):
    for name in "ef":
        workbench.export("sample:posts", "bytes", workspace / name)
    tab.open("export", "sample:posts", output="e").page.get_by_text("Replace it").click()
    tab.settle().sees("--overwrite").enter("Folder", "f")
    expect(tab.page.get_by_role("button", name="Export").first).to_be_disabled()


def test_arrows_names_and_line_ends_are_shown_as_they_are(tab, workspace):
    note = "x -> y <- z -- w >= 1 <= 2 ~= 3 <-> :streamlit: :smile:"
    write_jsonl(workspace / "a.jsonl", [{"text": "a b", "note": note}])
    names = ["meta/bpe", "ours/bpe", "constructor"]
    tab.open(data="a.jsonl", tokenizers=[{"spec": "bytes", "name": name} for name in names])
    caption = tab.page.get_by_text("note: x").inner_text()
    assert caption.replace("\u2060", "") == f"note: {note}"
    tab.click("Decode ids", "radio").enter("Ids to decode", "10 65 10")
    assert tab.page.get_by_test_id("stCode").text_content() == "\nA\n"
    tab.go("Compare").click("Agreement", "tab")
    for name in names:  # once as a row and once as a column
        expect(tab.page.locator("svg text").filter(has_text=name)).to_have_count(2)


def test_notes_and_examples_of_two_people(new_tab):
    first, second = new_tab(), new_tab()
    first.open("review", "sample:posts").enter("Your name", "A").enter("Name", "two")
    first.enter("Question", "Which?").click("Start the review").sees("Open notes").go("Inspect")
    first.page.get_by_label("Note on").fill("Look")
    first.click("Add the note").enter("Your name", "").click("Resolve").sees("Enter your name")
    first.enter("Your name", "A").click("Show").go("Data")
    expect(first.page).to_have_url(re.compile("/data"))
    first.go("Inspect")
    for text in ("first", "second"):
        first.type(text).click("Pin as an example")
    second.open("review", review="two", tab="Examples").choose("Example", "2. Typed text")
    expect(second.page.locator(".flow")).to_have_text("second")
    first.type("third").click("Pin as an example")
    second.click("Report", "tab").click("Examples", "tab")
    expect(second.page.locator(".flow")).to_have_text("second")


def test_an_archive_with_blank_lines_and_a_question_about_splits(tab, workspace):
    with zipfile.ZipFile(workspace / "lines.zip", "w") as archive:
        archive.writestr("corpus.en.txt", "Good morning.\n\nThe train is late.\n")
    tab.open("data", data="lines.zip").sees("Blank lines skipped").sees("2 of 2 records are used")
    tab.unfold("How the source is read").switch("Keep blank lines").sees("3 of 3 records are used")

    rows = [{"text": f"tea {split}", "split": split} for split in ("train", "calibration")]
    write_jsonl(workspace / "parts.jsonl", rows)
    tab.open("export", data="parts.jsonl").sees("names the split of some records")
    tab.enter("Split by", "split").click("Export").sees("Exported 2 of 2 records")
    bundle = workbench.open_bundle(workspace / "exports" / "parts-whitespace")
    assert bundle.splits == ["train", "calibration"]
