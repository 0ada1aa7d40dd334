"""What people come to do, from start to end in the browser."""

import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

import workbench
from tests.support import GPT2, SMOLLM, T5, read_jsonl, reference_ids, sample, shared, write_jsonl
from tests.ui.browser import PATIENCE


def the_main_job(tab, workspace):
    path = shared("text/wikinews.jsonl")
    articles = [row["article"] for row in read_jsonl(path)]
    tab.open().choose("Data", str(path))
    expect(tab.page.locator(".editor")).to_have_value(articles[0])
    tab.pane(GPT2).locator(".token").first.hover()
    first = workbench.load_tokenizer(GPT2).encode(articles[0])
    expect(tab.fact("bytes")).to_have_text(f"0–{first.ends[0]}")
    expect(tab.fact("id")).to_have_text(str(reference_ids(GPT2, articles)[0][0]))
    tab.go("Export").click("Export").sees("Exported 122 of 122 records")
    bundle = workspace / "exports" / "wikinews-gpt2"
    assert pq.read_table(bundle / "train-00000.parquet")["input_ids"].to_pylist() == reference_ids(
        GPT2, articles
    )
    return bundle


@pytest.mark.long
def test_open_inspect_export_and_the_same_without_the_browser(tab, workspace, cli, tmp_path):
    bundle = the_main_job(tab, workspace)
    with tab.page.expect_download() as download:
        tab.click("Download the config")
    download.value.save_as(tmp_path / "workbench.toml")
    for number, config in enumerate([tmp_path / "workbench.toml", bundle / "workbench.toml"]):
        cli("export", "--config", config, "-o", tmp_path / str(number))
        assert (tmp_path / str(number) / "train-00000.parquet").read_bytes() == (
            bundle / "train-00000.parquet"
        ).read_bytes()
    tab.click("Browse the bundle").sees(
        read_jsonl(shared("text/wikinews.jsonl"))[0]["article"][:30]
    )
    tab.click("Verify every record").sees("All 122 records encode to what is stored")
    tab.choose("Bundle", str(tmp_path / "0"))
    expect(tab.page.get_by_text("have their hashes")).to_have_count(0)


@pytest.mark.long
def test_an_upload_in_another_encoding_and_a_sample(tab, tmp_path):
    (path := tmp_path / "My notes.csv").write_bytes(
        "id;text\n1;£5 “cheap”\n2;b c\n3;d e\n".encode("cp1252")
    )
    tab.open().upload("Upload data", path).sees("is not UTF-8").click("Change how it is read")
    tab.enter("Encoding", "cp1252").sees("3 of 3 records are used")
    tab.unfold("Look at a sample").enter("Records", "2").click("Draw the sample").sees(
        "1 of 2 listed"
    )
    tab.go("Export").click("Export").sees("Exported 3 of 3 records")


@pytest.mark.long
def test_job_1_special_tokens_around_highlights(tab, workspace):
    workbench.export(
        "sample:news", "bytes", workspace / "news", format="tfds", text=True, keep=["highlights"]
    )
    tfds = {"spec": "tfds", "alphanum_only": False, "strip_whitespace": True}
    tab.open("data", data={"source": "news", "fields": ["text"]}, tokenizers=[tfds])
    tab.choose("Text fields", "highlights").unfold("Prepare the text").choose(
        "Field to prepare", "highlights"
    )
    tab.enter("Prefix", "<start> ").enter("Suffix", " <end>")
    expect(tab.page.locator("ins")).to_have_text(["<start>·", "·<end>"])
    tab.unfold("tfds").choose("Reserved tokens", "<start>").choose("Reserved tokens", "<end>")
    tab.go("Export").choose("Format", "tfds").enter("Folder", "job1").click("Export").sees(
        "job1 (train)"
    )
    bundle = workbench.open_bundle(workspace / "job1")
    assert bundle.decode(next(iter(bundle))["highlights_ids"]).startswith(
        "<start> A goat took the morning ferry without a ticket . Her"
    )


def held_export(workspace):
    """Stopped while it is still starting, so that it can't end before it is cancelled."""
    deadline = time.monotonic() + PATIENCE / 1000
    while time.monotonic() < deadline:
        for process in psutil.process_iter(["cmdline", "cwd"]):
            if process.info["cwd"] == str(workspace) and "export" in (
                process.info["cmdline"] or ()
            ):
                process.suspend()
                return process
    raise TimeoutError("No export was started.")


@pytest.mark.long
def test_job_3_one_file_appended_to_and_queried(tab, workspace):
    write_jsonl(
        workspace / "first.jsonl", [{"text": text} for text in sample("news", "article")] * 10
    )
    tab.open("export", data="first.jsonl", tokenizers=["spacy:en"])
    tab.choose("Format", "sqlite").enter("Folder", "store")
    with ThreadPoolExecutor(1) as watcher:
        export = watcher.submit(held_export, workspace)
        tab.click("Export")
    try:
        tab.sees("Cancel").page.reload()
        tab.click("Cancel").sees("store: Stopping")
    finally:
        export.result().resume()
    tab.sees("store was cancelled")
    assert not (workspace / "store").exists()
    tab.enter("Folder", "store").click("Export").sees("store (train): 600 rows")
    tab.choose("Data", "sample:posts").sees("A bundle is there already")
    tab.page.get_by_text("Append to it").click()
    tab.settle().click("Export").sees("store (train): 640 rows")
    [(short,)] = sqlite3.connect(workspace / "store" / "tokens.sqlite").execute(
        "SELECT count(*) FROM train WHERE length <= 50"
    )
    assert short == len(list(workbench.open_bundle(workspace / "store").query(max_length=50))) >= 39
    tab.click("Browse the bundle").unfold("Find rows by length").enter("At most", "50")
    tab.sees(re.compile(f"^{short} rows$"))


@pytest.mark.long
def test_from_a_failed_check_to_the_lost_bytes(tab):
    tab.open("compare", data=shared("text/udhr.jsonl"), tokenizers=[GPT2, T5])
    tab.choose("Slice by", "lang").sees("for 900 records").sees(f"{T5} loses text").settle()
    for name in (
        "Metrics",
        "Lengths and cost",
        "Slices",
        "Records",
        "Words",
        "Agreement",
        "Health",
    ):
        tab.click(name, "tab")
    tab.click("Inspect")
    expect(tab.page.locator(".details")).to_contain_text("zero width")
    expect(tab.pane(T5).locator(".lost.held")).to_be_visible()

    tab.go("Compare").click("Words", "tab").page.locator(".dvn-scroller").first.click(
        position={"x": 30, "y": 50}
    )
    expect(tab.page.locator(".details .pin")).to_be_visible()
    tab.go("Compare")
    with tab.page.expect_download() as download:
        tab.click("Download as one page")
    assert download.value.path().read_text(encoding="utf-8").count("<svg") == 5


@pytest.mark.long
def test_job_4_two_people_take_a_review_to_a_verified_bundle(new_tab, workspace, browser):
    first, second = new_tab(), new_tab()
    tokenizers = [GPT2, T5, "hf:google-bert/bert-base-multilingual-cased", SMOLLM]
    first.open(
        "review",
        data=shared("text/udhr.jsonl"),
        tokenizers=tokenizers,
        config={"compare": {"by": "lang", "aligned_by": "article"}},
    )
    first.enter("Your name", "First").enter("Name", "languages").enter(
        "Question", "Which for 30 languages?"
    )
    first.click("Start the review").sees("Failed checks").settle().click("Inspect")
    expect(first.page.locator(".details .pin")).to_be_visible()
    span = first.fact("bytes").inner_text()

    second.page.goto(first.page.url)
    expect(second.fact("bytes")).to_have_text(span)
    second.settle().enter("Your name", "Second")
    second.page.get_by_label("Note on the selected bytes").fill("T5 drops <b>this</b>")
    second.click("Add the note").click("Pin as an example").sees("Pinned, with")
    first.sees("T5 drops <b>this</b>")
    expect(first.pane(GPT2).locator(".noted").first).to_be_attached()
    second.click("Next")
    expect(first.fact("bytes")).to_have_text(span)

    second.go("Review").click("Verdicts", "tab").enter("Reason", "It loses nothing").click(
        "Record the verdict"
    )
    first.go("Review").click("Resolve").sees("Open notes (0)").click("Examples", "tab")
    expect(first.page.locator(".pane")).to_have_count(4)
    first.click("Decision", "tab").page.get_by_test_id("stRadio").get_by_text(GPT2).click()
    first.settle().enter("Reasons", "The only lossless one")
    first.click("Verdicts", "tab").click("Decision", "tab").click("Record the decision")
    second.sees(f"Decided on {GPT2} by First").click("Decision", "tab").click(
        "Export this decision"
    ).sees("languages (train): 900 rows")
    assert workbench.verify(workspace / "exports" / "languages", full=True)
    assert (
        workbench.open_bundle(workspace / "exports" / "languages").manifest.review["name"]
        == "languages"
    )

    with first.click("Report", "tab").page.expect_download() as download:
        first.click("One HTML page")
    download.value.save_as(report := workspace / "report.html")
    page = browser.new_context(offline=True).new_page()
    page.goto(report.as_uri())
    expect(page.get_by_role("cell", name="T5 drops <b>this</b>")).to_be_visible()
    page.locator(".flow .token").first.hover()
    expect(page.locator('[data-fact="id"]')).to_be_visible()


@pytest.mark.long
def test_job_5_train_and_compare_on_unseen_text(tab):
    tab.open("train", data=shared("text/alice.jsonl"), tokenizers=[GPT2])
    tab.enter("Vocab size", "2000").click("Train").sees("Trained tokenizers/bpe-2000").settle()
    tab.click("Compare on the held-out records").sees("bpe-2000 needs")
    assert "held_out.jsonl" in tab.page.url
    tab.go("Export").sees("only the records that were held out").click("Go back to")
    assert "held_out.jsonl" not in tab.page.url


@pytest.mark.long
def test_job_6_the_loss_mask_and_its_export(tab, workspace):
    plain = {
        "spec": GPT2,
        "name": "plain",
        "chat_template": "{% for m in messages %}{{ m.content + eos_token }}{% endfor %}",
    }
    tab.open(data="sample:chat", tokenizers=[plain, SMOLLM]).switch("Read as conversations")
    expect(tab.pane(SMOLLM).locator(".role").first).to_have_text("system")
    tab.pane(SMOLLM).locator(".learnt").filter(has_text="rice").first.hover()
    expect(tab.fact("loss")).to_have_text("yes")
    expect(tab.pane("plain").locator(".lit")).to_have_text(" rice")
    tab.go("Export").sees("the template leaves out").enter("Folder", "job6").click("Export").sees(
        "job6 (train): 8 rows"
    )
    row = workbench.open_bundle(workspace / "job6")[0]
    answers = [
        m["content"] + "<|im_end|>"
        for m in sample("chat", "messages")[0]
        if m["role"] == "assistant"
    ]
    assert workbench.load_tokenizer(SMOLLM).decode(row["labels"][row["labels"] >= 0]) == "".join(
        answers
    )


@pytest.mark.long
def test_choices_outlast_a_typo_a_new_baseline_and_a_quick_click(tab, workspace):
    data = {"source": "sample:news", "fields": ["highlights"], "limit": 7}
    tab.open("compare", data, ["whitespace", "chars", "bytes"]).click("Metrics", "tab")
    total = sum(map(len, sample("news", "highlights")[:7]))
    expect(
        tab.page.get_by_role("gridcell", name=str(total), include_hidden=True).first
    ).to_be_attached()
    tab.choose("Baseline", "bytes").choose("Data", "sample:new").sees("There is no sample:new")
    tab.choose("Data", "sample:news").go("Export")
    tab.page.get_by_label("Folder").fill("exports/quick")
    tab.click("Export").sees("Exported 7 of 60 records")
    manifest = workbench.open_bundle(workspace / "exports" / "quick").manifest
    assert (manifest.tokenizer.name, manifest.id_columns) == ("bytes", {"input_ids": "highlights"})
