import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import workbench
from tests.support import GPT2, hub_file, reference_ids, sample, write_jsonl
from workbench.render.escaping import code, plain

HOSTILE = "<img src=x onerror=alert(1)> **b** [l](http://a.example) `c` | @team #1 :smile: $x$\n# h"


@pytest.fixture
def review(cli, tmp_path, monkeypatch):
    """Runs `workbench review ACTION r …` in a workspace that has the review r."""
    (workspace := tmp_path / "team").mkdir()
    monkeypatch.chdir(workspace)
    write_jsonl(Path("posts.jsonl"), [{"text": text} for text in sample("posts")])
    shutil.copy(hub_file(GPT2, "tokenizer.json"), "ours.json")
    Path("workbench.toml").write_text(
        '[data]\nsource = "posts.jsonl"\n[[tokenizers]]\nspec = "whitespace"\n'
        '[[tokenizers]]\nspec = "ours.json"\nname = "ours"\n'
    )
    cli("review", "new", "r", "--config", "workbench.toml", "--question", "Which?", "--author", "A")
    return lambda action, *arguments, **settings: cli("review", action, "r", *arguments, **settings)


def shown(review):
    return review("show", "--json").lines[0]


def change_the_tokenizer():
    definition = json.loads(Path("ours.json").read_bytes())
    Path("ours.json").write_text(json.dumps(definition | {"normalizer": {"type": "Lowercase"}}))


def test_from_notes_to_a_verified_bundle(review, cli):
    review("note", "Odd cut", "--author", "B", "--record", 3, "--span", "0-4", "-t", "ours")
    [note] = shown(review)["notes"]
    assert (note["author"], note["text"], note["excerpt"]) == (
        "B",
        "Odd cut",
        sample("posts")[3][:4],
    )
    assert note["link"] == "?review=r&record=3&field=text&pin=0-4"
    review("resolve", note["id"], "--author", "A")
    review("verdict", "ours", "reject", "At first", "--author", "B")
    review("verdict", "ours", "accept", "After all", "--author", "B")
    assert "no decision yet" in review("export", "-o", "out", status=1).err
    review("decide", "ours", "It loses nothing", "--missing", "Code", "--author", "A")
    state = shown(review)
    assert (state["notes"][0]["resolved"], [v["reason"] for v in state["verdicts"]]) == (
        True,
        ["After all"],
    )
    assert "Decision: ours" in review("show").out

    review("export", "-o", "out")
    bundle = workbench.open_bundle("out")
    assert [row["input_ids"].tolist() for row in bundle] == reference_ids(GPT2, sample("posts"))
    assert (bundle.manifest.review["name"], bundle.manifest.review["decision"]["choice"]) == (
        "r",
        "ours",
    )
    cli("verify", "out", "--full")


def test_changed_data_makes_only_its_own_notes_stale_and_stops_the_export(review):
    for record in (0, 1):
        review("note", f"On {record}", "--author", "B", "--record", record)
    review("decide", "ours", "Fine", "--author", "A")
    write_jsonl(Path("posts.jsonl"), [{"text": text} for text in [sample("posts")[0], "edited"]])
    state = shown(review)
    assert ([note["stale"] for note in state["notes"]], state["changes"]) == (
        [False, True],
        ["The data has changed since the review began."],
    )
    assert "would not be what was decided" in review("export", "-o", "out", status=1).err


def test_a_changed_tokenizer_or_config(review):
    for name in ("ours", "whitespace"):
        review("note", "Hm", "--author", "B", "--record", 0, "-t", name)
    review("decide", "ours", "Fine", "--author", "A")
    change_the_tokenizer()
    assert [note["stale"] for note in shown(review)["notes"]] == [True, False]
    assert "ours has changed" in review("export", "-o", "out", status=1).err
    frozen = Path("reviews/r/workbench.toml")
    frozen.write_text(frozen.read_text().replace("[export]", '[export]\nadd = "eos"'))
    assert "was edited" in review("export", "-o", "out", status=1).err


def test_pinned_examples_guard_the_ids_and_need_no_data(review):
    assert "nothing to check" in review("check", status=1).err
    review("pin", "--text", "Mixed Case", "--author", "B")
    review("pin", "--record", 2, "--author", "B", "--about", "emoji")
    Path("posts.jsonl").unlink()
    review("check")
    review("report", "-o", "report.html")
    assert "Example. Record 2: emoji" in Path("report.html").read_text(encoding="utf-8")
    change_the_tokenizer()
    assert "Typed text" in review("check", status=1).err
    review("decide", "whitespace", "Simple", "--author", "A")
    review("check")


@pytest.mark.long
def test_twenty_writers_at_once_lose_no_note(review):
    writer = (
        "import sys; from workbench.review.store import Review, Note; review = "
        "Review('r'); input()\n"
        "for n in range(25): review.add(Note, author=sys.argv[1], text=str(n))"
    )
    writers = [
        subprocess.Popen([sys.executable, "-c", writer, str(n)], stdin=subprocess.PIPE)
        for n in range(20)
    ]
    for process in writers:
        process.stdin.write(b"\n")
        process.stdin.close()
    assert [process.wait() for process in writers] == [0] * 20
    assert len({(note["author"], note["text"]) for note in shown(review)["notes"]}) == 500


def test_two_clones_merge_and_two_decisions_must_be_settled(review, monkeypatch):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    first = Path.cwd()
    git("init", "-b", "main")
    git("add", "-A")
    git("commit", "-m", "Start")
    git("clone", ".", "../other")
    for clone, choice in [(first, "ours"), (first.parent / "other", "whitespace")]:
        monkeypatch.chdir(clone)
        review("note", choice, "--author", "B", "--record", 0)
        review("decide", choice, "Because", "--author", "B")
        git("add", "-A")
        git("commit", "-m", "Review")
    git("pull", "--no-rebase", "--no-edit")
    shutil.rmtree(first)
    state = shown(review)
    assert ([note["text"] for note in state["notes"]], state["changes"]) == (
        ["ours", "whitespace"],
        [],
    )
    assert "conflicting decisions" in review("export", "-o", "out", status=1).err
    review("decide", "ours", "Agreed", "--author", "A")
    review("export", "-o", "out")


@pytest.mark.parametrize(
    "content", ["{", "[]", '{"kind": "note", "id": 1, "time": 2}', '{"version": 9}']
)
def test_a_damaged_entry_is_named_and_hides_nothing(review, content):
    review("note", "Kept", "--author", "B")
    Path("reviews/r/entries/broken.json").write_text(content)
    result = review("show", "--json")
    assert "broken.json" in result.err
    assert [note["text"] for note in result.lines[0]["notes"]] == ["Kept"]


def test_wrong_names_are_refused(review, cli):
    assert "can't name a review" in cli("review", "show", "../r", status=1).err
    assert "already" in review("new", "--config", "workbench.toml", status=1).err
    assert "no record 999" in review("note", "x", "--author", "B", "--record", 999, status=1).err
    assert "not in this review" in review("decide", "other", "x", "--author", "B", status=1).err


def test_what_people_write_stays_text_in_markdown(review):
    from markdown_it import MarkdownIt

    review("note", HOSTILE, "--author", HOSTILE)
    review("pin", "--text", HOSTILE, "--about", HOSTILE, "--author", "B")
    review("decide", "ours", HOSTILE, "--author", "B")
    review("report", "-o", "report.md")
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    blocks = parser.parse(Path("report.md").read_text(encoding="utf-8"))
    assert {token.type for block in blocks for token in block.children or []} <= {
        "text",
        "code_inline",
        "hardbreak",
    }
    assert sum(block.tag == "h1" for block in blocks) == 2
    for text in (HOSTILE, "1. a", "- a", "a\n===", "`` ` ``", "    a", "\\*a\\*", "&amp;"):
        assert parser.parse(plain(text))[0].type == "paragraph_open"
        inline = parser.parse(plain(text))[1].children
        assert "".join(t.content or "\n" for t in inline).replace("\u2060", "") == text
        assert [t.type for t in parser.parse(code(text))[1].children] == ["code_inline"]


def test_a_decision_does_not_outlast_a_change_of_its_vocabulary(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workbench.export("sample:posts", "whitespace", "base")
    cli("review", "new", "r", "sample:posts", "-t", "./base", "--author", "A")
    cli("review", "decide", "r", "./base", "It fits", "--author", "A")
    workbench.export("sample:code", "whitespace", "base", overwrite=True)
    assert "./base has changed" in cli("review", "export", "r", "-o", "out", status=1).err
