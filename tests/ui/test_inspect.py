import re

import pytest
from playwright.sync_api import expect

import workbench
from tests.support import BERT, GPT2, hub_file, sample, write_jsonl


def test_it_opens_on_a_news_record_and_steps_and_searches(tab):
    tab.open()
    expect(tab.page.locator(".pane header .whose")).to_have_text(
        ["whitespace", "tfds", "spacy:en", GPT2]
    )
    expect(tab.pane("spacy:en").locator(".token").nth(2)).to_have_text("goat")
    tab.click("Next")
    expect(tab.page.locator(".editor")).to_have_value(sample("news", "article")[1])
    tab.enter("Search the records", "SNAILS remember")
    expect(tab.fact("text")).to_have_text("Snails remember")
    tab.choose("Text field", "highlights").enter("Record", "59")
    expect(tab.page.locator(".editor")).to_have_value(sample("news", "highlights")[59])


def test_job_2_the_offset_of_each_emoji_and_how_gpt2_cuts_them(tab):
    tab.open(tokenizers=["chars", GPT2]).type("🎈🎉🎊")
    for position, (token_id, span) in enumerate(
        [("127880", "0–4"), ("127881", "4–8"), ("127882", "8–12")]
    ):
        tab.pane("chars").locator(".token").nth(position).hover()
        expect(tab.fact("id")).to_have_text(token_id)
        expect(tab.fact("bytes")).to_have_text(span)
    expect(tab.page.locator(".details")).to_contain_text("U+1F38A confetti ball")
    expect(tab.fact("characters")).to_have_text("2–3")
    expect(tab.pane(GPT2).locator(".flow")).to_have_text("🎈🎉🎊")
    pieces = tab.pane(GPT2).locator(".lit")
    assert [piece.get_attribute("data-hex") for piece in pieces.all()] == ["f09f", "8e", "8a"]


@pytest.mark.long
def test_the_keyboard_the_aligned_view_and_the_address(tab, new_tab):
    tab.open(tokenizers=["whitespace", "spacy:en"], text="so don't go (now)")
    tab.pane("whitespace").locator(".flow").focus()
    for key in ("ArrowRight", "ArrowDown", "ArrowRight", "Enter"):
        tab.page.keyboard.press(key)
    expect(tab.fact("piece")).to_have_text("n't")
    tab.settle().click("Aligned")
    expect(tab.page.locator(".disputed")).to_have_count(2)
    tab.click("Next disagreement")
    expect(tab.fact("bytes")).to_have_text("12–17")
    colleague = new_tab()
    colleague.page.goto(tab.page.url)
    expect(colleague.page.locator(".aligned-view .held")).to_have_count(4)
    expect(colleague.fact("bytes")).to_have_text("12–17")


@pytest.mark.long
def test_fast_typing_loses_nothing(tab):
    tab.open(tokenizers=["whitespace"], text="a")
    tab.page.locator(".editor").click()
    tab.page.keyboard.type(" quick brown owl" * 3, delay=5)
    expect(tab.pane("whitespace").locator(".token")).to_have_count(10)
    tab.click("Back to the record")
    expect(tab.page.locator(".editor")).to_have_value(sample("news", "article")[0])


@pytest.mark.long
def test_options_take_effect_at_once(tab):
    tfds = {"spec": "tfds", "reserved_tokens": ["<start>"]}
    tab.open(tokenizers=[tfds], text="<start> she said . so").unfold("tfds").switch("Alphanum only")
    expect(tab.pane("tfds").locator(".token.whitespace")).to_have_count(2)
    tab.switch("Strip whitespace")
    expect(tab.pane("tfds").locator(".token")).to_have_text(["<start>", "she", "said", ".", "so"])
    tab.enter("Min count", "0").sees("greater than or equal to 1")
    tab.click("Copy").enter("Name", "plain")
    expect(tab.page.locator(".pane header .whose")).to_have_text(["plain", "tfds 2"])
    tab.click("Remove").choose("Add a tokenizer", "whitspace").sees("Did you mean whitespace")
    tab.upload("Upload a tokenizer", hub_file(BERT, "vocab.txt"))
    expect(tab.page.locator(".pane header .whose")).to_have_text(["tfds 2", "vocab.txt"])
    expect(tab.pane("vocab.txt").locator(".token").nth(3)).to_have_text("she")


@pytest.mark.long
def test_the_details_of_a_token(tab):
    def cell(text):
        expect(tab.page.locator("td").filter(has_text=text).first).to_be_attached()

    tab.open(tokenizers=[BERT, "whitespace"], text="Owlet re\x04d")
    expect(tab.pane(BERT).locator(".lost")).to_have_count(1)
    tab.click("Tokens", "radio"), cell("##et")
    tab.click("Code points", "radio"), cell("U+0004")
    tab.click("Round trip", "radio")
    expect(tab.page.locator("ins")).to_have_text(["owlet", "red"])
    tab.click("Why this split?", "radio"), cell("pre-tokenizer: BertPreTokenizer")
    tab.click("Decode ids", "radio").enter(
        "Ids to decode", "tensor([13547, 3388], dtype=torch.int64)"
    )
    expect(tab.page.get_by_test_id("stCode")).to_have_text("owlet")
    tab.click("Vocabulary", "radio").enter("Search the 30,522 ids", "owl"), cell("13547")
    tab.choose("Tokenizer to look at", "whitespace").sees("What the most frequent words cover")


def test_one_tokenizers_failure_leaves_the_others(tab, r50k_file):
    tokenizers = ["missing.json", "regex:(a|aa)+$", "whitespace", "tfds"]
    tab.open(tokenizers=tokenizers, text="a" * 80 + "!")
    expect(tab.pane("missing.json")).to_contain_text("There is no tokenizer or file")
    expect(tab.pane("regex:(a|aa)+$")).to_contain_text("was stopped after")
    expect(tab.page.locator(".flow .token")).to_have_count(2)


@pytest.mark.long
def test_a_long_record_draws_only_what_is_in_view(tab, workspace):
    write_jsonl(workspace / "long.jsonl", [{"text": " ".join(f"w{n}" for n in range(150_000))}])
    tab.open(data="long.jsonl", tokenizers=["whitespace", "words"])
    expect(tab.pane("whitespace")).to_contain_text("150,000 tokens")
    assert tab.page.locator(".token").count() < 3000
    for _ in range(3):
        tab.pane("whitespace").locator(".flow").evaluate("box => box.scrollTop = box.scrollHeight")
        tab.page.wait_for_timeout(100)
    expect(tab.pane("whitespace").locator(".token").last).to_have_text("w149999")
    expect(tab.pane("words").locator(".flow")).to_contain_text("w1499")


def test_text_stays_text_everywhere(tab, workspace):
    hostile = (
        '<img src=x onerror="throw 1"> ![i](http://example.org/i.png) **b** :red[r] $x$ '
        "http://example.org"
    )
    write_jsonl(workspace / "hostile.jsonl", [{"text": hostile, hostile: hostile}])
    tab.open(
        data="hostile.jsonl",
        tokenizers=[{"spec": "whitespace", "name": hostile}, "chars"],
        config={"compare": {"by": hostile}},
    )
    expect(tab.page.locator(".flow").first).to_have_text(hostile)
    for page in ("Inspect", "Data", "Compare", "Export", "Review"):
        tab.go(page)
        expect(
            tab.page.locator("img, a[href*='example.org'], .katex, strong:text-is('b')")
        ).to_have_count(0)


def test_an_encoding_draws_itself_with_scripts_or_without(browser):
    html = workbench.load_tokenizer(GPT2).encode("ok </script>🦉")._repr_html_()
    page = browser.new_page()
    page.set_content(html)
    page.locator(".flow .token").first.hover()
    expect(page.locator(".details")).to_contain_text("482")
    page = browser.new_context(java_script_enabled=False).new_page()
    page.set_content(html)
    expect(page.locator("code").first).to_have_attribute(
        "title", re.compile("id 482.*bytes 0 to 2")
    )


@pytest.mark.long
def test_back_and_reload_keep_what_was_chosen(tab):
    editor, articles = tab.page.locator(".editor"), sample("news", "article")
    tab.open(tokenizers=["missing.json", "whitespace"]).click("Next").click("Next")
    tab.type("one").type("one two").go("Compare").sees("missing.json is left out")
    tab.sees("The baseline whitespace").click("Metrics", "tab").go("Train")
    tab.enter("Vocab size", "777").page.reload()
    expect(tab.page.get_by_label("Vocab size", exact=True)).to_have_value("777")
    tab.go("Review").enter("Your name", "Zoë; B").page.reload()
    expect(tab.page.get_by_label("Your name")).to_have_value("Zoë; B")

    def back(steps):
        for _ in range(steps):
            tab.page.go_back()
            tab.settle()

    back(3)
    expect(tab.page.get_by_role("tab", name="Metrics")).to_have_attribute("aria-selected", "true")
    back(2)
    expect(editor).to_have_value("one two")
    back(1)
    expect(editor).to_have_value(articles[1])
    tab.page.go_forward()
    expect(editor).to_have_value("one two")
