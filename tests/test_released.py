"""What release 0.1.0 stored opens whole, verifies, takes appends and can be exported again."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

import workbench
from tests.support import BERT, GPT2, ROOT, SMOLLM, T5, write_jsonl
from workbench.backends import load_entry
from workbench.config import CompareOptions, DataOptions, Preparation, stored_defaults
from workbench.config.export import ExportOptions
from workbench.config.families import FILES, NAMED
from workbench.config.file import Config
from workbench.config.tokenizers import KerasOptions
from workbench.errors import WorkbenchError

RELEASED = ROOT / "tests" / "released" / "0.1.0"
ROWS = json.loads((RELEASED / "rows.json").read_bytes())
BUNDLES = sorted({name.partition("/")[0] for name in ROWS})
CHANGED = {
    "set-aside": "set aside by their text",
    "decided": "set aside by their text",
    "unknown-ends": "no longer taken for a record's opening or closing token",
    "special-pieces": "now encoded as ordinary pieces",
    "whole-text": "its own part of the text",
    "nested": "the outermost folder counts",
    "column": 'The field "split" now names',
    "limit": "counts for each split",
}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "workspace"))


def rows_in(folder, split="train"):
    rows = list(workbench.open_bundle(folder, split))
    return json.loads(json.dumps(rows, default=lambda array: array.tolist()))


def sources_of(name):
    """The fixtures were made in /workspace, and have moved since."""
    runs = workbench.open_bundle(f"bundles/{name}").manifest.inputs
    return [run.data["source"].removeprefix("/workspace/") for run in runs]


def verify_in_full(cli, name, status=0):
    moved = [f"--data={source}" for source in sources_of(name)]
    return cli("verify", f"bundles/{name}", "--full", "--workers", 1, *moved, status=status)


@pytest.mark.parametrize("name", BUNDLES)
def test_each_bundle_reads_and_verifies(name, cli):
    for split in workbench.open_bundle(f"bundles/{name}").splits:
        assert rows_in(f"bundles/{name}", split) == ROWS[f"{name}/{split}"]
    cli("verify", f"bundles/{name}")
    if name == "code":  # it lost text, and the way of reading that lost it is gone
        assert "separator and title rows" in verify_in_full(cli, name, status=1).out
    else:
        told = [
            line for line in verify_in_full(cli, name).out.splitlines() if "has changed" in line
        ]
        assert [CHANGED.get(name, "?") in line for line in told] == [True] * (name in CHANGED)


def test_a_wrong_row_in_an_old_bundle_is_still_found(cli):
    manifest = Path("bundles/set-aside/manifest.json")
    config = Path("bundles/set-aside/workbench.toml")
    config.write_text(config.read_text().replace("0.25", "0.5"))
    stored = json.loads(manifest.read_bytes())
    del stored["files"]["workbench.toml"]
    manifest.write_text(json.dumps(stored))
    assert "is not what its record encodes to" in verify_in_full(cli, "set-aside", status=1).err


@pytest.mark.parametrize("name", sorted(set(BUNDLES) - {"store", "code"}))
def test_exporting_again_gives_the_same_rows_or_says_what_differs(name, cli):
    config = ["--config", f"bundles/{name}/workbench.toml"]
    told = cli("export", *sources_of(name), *config, "-o", "again").err
    again = {f"{name}/{s}": rows_in("again", s) for s in workbench.open_bundle("again").splits}
    is_same = again == {key: rows for key, rows in ROWS.items() if key.startswith(f"{name}/")}
    assert is_same == (name not in CHANGED) == ("will differ" not in told)
    assert CHANGED.get(name, "") in told
    assert "will differ" not in cli("export", "--config", "again/workbench.toml", "-o", "third").err


@pytest.mark.parametrize("name", ["store", "compressed", "set-aside", "quoting"])
def test_an_append_changes_no_stored_row(name, cli):
    rows = [{"text": f"A vole hid by the mill, {n} times.", "label": 0} for n in range(9)]
    source = write_jsonl(Path("new.jsonl"), rows)
    store = f"bundles/{name}"
    told = cli("export", source, "--config", f"{store}/workbench.toml", "--append", "-o", store).err
    assert ("New rows follow a corrected rule" in told) == (name in CHANGED)
    added = 0
    for split in workbench.open_bundle(store).splits:
        before, after = ROWS[f"{name}/{split}"], rows_in(store, split)
        assert after[: len(before)] == before
        added += len(after) - len(before)
    assert added == 9
    verify_in_full(cli, name)
    assert not any(word in Path(store, "manifest.json").read_text() for word in ("secret", "kim@"))


def test_the_inputs_of_an_old_store_are_known_again():
    posts = Path("data/posts.jsonl").read_bytes()
    Path("posts.jsonl.gz").write_bytes(gzip.compress(posts))
    Path("grown.jsonl").write_bytes(posts + b'{"text": "More.", "label": 0}\n')
    Path("more.jsonl").write_bytes(gzip.decompress(Path("data/more.jsonl.gz").read_bytes()))
    manifest = Path("bundles/store/manifest.json")
    for name in ("posts.jsonl.gz", "grown.jsonl", "more.jsonl"):
        if name == "more.jsonl":  # known only while the compressed file is where it was
            manifest.write_text(manifest.read_text().replace("/workspace/data", "data"))
        with pytest.raises(WorkbenchError, match="starts with the records of"):
            workbench.export(name, "whitespace", "bundles/store", append=True)


@pytest.mark.parametrize(
    ("tokenizer", "like"),
    [
        ("tokenizers/bpe", "parquet"),
        ("bundles/store", "store"),
        ({"spec": "tfds", "vocabulary": "bundles/tfds/tokenizer/vocabulary.json"}, "tfds"),
    ],
)
def test_its_tokenizers_and_vocabularies_give_the_same_ids(tokenizer, like):
    workbench.export("data/posts.jsonl", tokenizer, "again")
    expected = [row["input_ids"] for row in ROWS[f"{like}/train"][:24]]
    assert [row["input_ids"] for row in rows_in("again")] == expected


def test_its_review_opens_and_is_exported(cli):
    review = workbench.open_review("choice")
    assert (review.decision.choice, review.notes[0].excerpt) == ("tokenizers/bpe", "The")
    assert (len(review.examples), len(review.verdicts), review.damaged) == (1, 1, [])
    assert len(review.comparison.summary) == 2
    cli("review", "check", "choice")
    cli("review", "report", "choice", "-o", "report.html")
    assert "set aside by their text" in cli("review", "export", "choice", "-o", "out").err
    assert workbench.open_bundle("out").manifest.review["name"] == "choice"


def test_a_new_default_does_not_change_what_a_stored_file_means(monkeypatch):
    def meaning():
        config, review = Config.load("workbench.toml"), workbench.open_review("choice")
        bundle = workbench.open_bundle("bundles/jsonl")
        tokenizers = (
            load_entry(config.tokenizers[0]),
            load_entry(review.config.tokenizers[0]),
            bundle.tokenizer,
        )
        tables = config.data, config.export, review.config.export, bundle.manifest.options
        return [t.model_dump() for t in tables], [t.fingerprint for t in tokenizers]

    before = meaning()
    changes = {
        KerasOptions: "lower",
        ExportOptions: "offsets",
        DataOptions: "chat",
        Preparation: "lower",
    }
    models = [Preparation, DataOptions, ExportOptions, KerasOptions, Config]
    try:
        for model, name in changes.items():
            option = model.model_fields[name]
            monkeypatch.setattr(option, "default", not option.default)
        for model in models:
            model.model_rebuild(force=True)
        assert (ExportOptions().offsets, KerasOptions().lower) == (True, False)
        assert meaning() == before
    finally:
        monkeypatch.undo()
        for model in models:
            model.model_rebuild(force=True)


def test_every_option_has_a_stored_default():
    tables = [
        (DataOptions, stored_defaults.DATA),
        (Preparation, stored_defaults.PREPARE),
        (CompareOptions, stored_defaults.COMPARE),
        (ExportOptions, stored_defaults.EXPORT),
        *(
            (f.backend.options_model, stored_defaults.of_tokenizer(f.stored_name))
            for f in NAMED + FILES
        ),
    ]
    assert [name for model, table in tables for name in model.describe() if name not in table] == []


@pytest.mark.parametrize(
    ("spec", "options", "fingerprint"),
    [
        ("whitespace", {}, "e88edcfda2abbc78"),
        (r"regex:\w+", {"lower": True}, "9cb293b45158cd8b"),
        ("bytes", {}, "39ab8d650fe06d80"),
        ("chars", {}, "ceb5fbc6d532243a"),
        ("graphemes", {}, "1e94311ab66918e7"),
        ("words", {}, "b8fb10ae96e0e728"),
        ("script", {"keep_whitespace": True}, "5c2ebc08b5ab3d51"),
        ("tfds", {"alphanum_only": False}, "e2c92fc513b33823"),
        ("keras", {}, "2adb29f6dc640343"),
        ("keras", {"lower": False, "num_words": 9}, "a6ce36e8fb1fc245"),
        ("spacy:xx", {}, "659624509c2a1d4d"),
        (GPT2, {}, "49e50a33dd0d34c8"),
        (BERT, {"parse_special": True}, "c5a0bbe543f2d4dc"),
        (T5, {}, "721398c7613ce273"),
        (SMOLLM, {"added_tokens": ["<tool>"]}, "82aacaf073dbfab7"),
        ("mistral_model", {}, "5b4333f0ca28ceef"),
    ],
)
def test_fingerprints_are_those_that_it_stored(spec, options, fingerprint, mistral_model):
    spec = mistral_model if spec == "mistral_model" else spec
    assert workbench.load_tokenizer(spec, **options).fingerprint[:16] == fingerprint


def test_an_old_bundles_tokenizer_is_saved_again_with_its_special_tokens():
    from transformers import AutoTokenizer

    workbench.export("data/posts.jsonl", "bundles/unknown-ends", "again")
    saved = AutoTokenizer.from_pretrained("again/tokenizer")
    assert saved(saved.eos_token)["input_ids"] == [saved.eos_token_id]

    old = workbench.export("data/posts.jsonl", BERT, "bert").path
    shutil.copy("bundles/unknown-ends/tokenizer/tokenizer_config.json", old / "tokenizer")
    workbench.export("data/posts.jsonl", old, "third")
    assert "token_type_ids" in AutoTokenizer.from_pretrained("third/tokenizer")("a")


def test_an_old_config_says_that_its_file_is_read_differently(cli):
    config = ["--config", "bundles/code/workbench.toml", "--no-header", "--field", "column_1"]
    told = cli("export", *sources_of("code"), *config, "-o", "again").err
    assert "keeps what looks like a separator" in told


def test_a_compressed_input_of_an_old_store_that_was_rewritten_is_refused():
    manifest = Path("bundles/store/manifest.json")
    manifest.write_text(manifest.read_text().replace("/workspace/", f"{Path.cwd()}/"))
    more = Path("data/more.jsonl.gz")
    grown = gzip.decompress(more.read_bytes()) + b'{"text": "More.", "label": 0}\n'
    more.write_bytes(gzip.compress(grown))
    with pytest.raises(WorkbenchError, match="may still hold those records"):
        workbench.export(more, "whitespace", "bundles/store", append=True)
