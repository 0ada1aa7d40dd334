"""A plug-in's options count wherever a built-in tokenizer's do."""

import json
import re
from importlib.metadata import EntryPoint

import pytest

import workbench
from tests.support import write_jsonl
from workbench.backends import SubwordOptions, SubwordTokenizer, WordOptions, WordTokenizer
from workbench.backends.version_1 import fingerprint_in_version_1
from workbench.config import families
from workbench.errors import WorkbenchError


class RunsOptions(SubwordOptions):
    width: int = 1


class Runs(SubwordTokenizer):
    """A token for each run of so many a's."""

    options_model, vocab_size = RunsOptions, 9

    def ids_of(self, texts):
        return [list(map(len, re.findall(f"a{{1,{self.options.width}}}", t))) for t in texts]

    def surface(self, token_id):
        return b"a" * token_id


class Ended(SubwordTokenizer):
    vocab_size, special_tokens = 2, {"<end>": 1}

    def ids_of(self, texts):
        return [[0] * len(text) for text in texts]

    def surface(self, token_id):
        return [b"a", b"<end>"][token_id]


class PlainOptions(WordOptions):
    lower: bool = True
    drop_punctuation: bool = True


class Plain(WordTokenizer):
    options_model = PlainOptions

    def spans(self, text):
        return (match.span() for match in re.finditer(r"\w+|\S", text))


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    points = [
        EntryPoint(kind.__name__.lower(), f"{__name__}:{kind.__name__}", "")
        for kind in (Runs, Ended, Plain)
    ]
    monkeypatch.setattr(families, "entry_points", lambda group: points)
    families.named_families.cache_clear()
    yield
    families.named_families.cache_clear()


def test_a_subword_plug_ins_options_are_in_its_fingerprint(tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", [{"text": "aaaa"}])
    entries = [{"spec": "runs"}, {"spec": "runs", "width": 2}]
    assert [workbench.compare(source, [entry]).summary.tokens[0] for entry in entries] == [4, 2]
    store = workbench.export(source, entries[0], tmp_path / "out", format="sqlite").path
    assert "width = 1" in (store / "workbench.toml").read_text()
    with pytest.raises(WorkbenchError, match="another tokenizer or other options"):
        workbench.export(write_jsonl(source, [{"text": "aa"}]), entries[1], store, append=True)


def test_a_word_plug_ins_defaults_apply_in_an_export(tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", [{"text": "Tea, tea!"}])
    bundle = workbench.export(source, "plain", tmp_path / "out")
    assert (
        bundle[0]["input_ids"].tolist()
        == bundle.tokenizer.encode("Tea, tea!").ids.tolist()
        == [2, 2]
    )


def test_renaming_its_class_changes_no_fingerprint(monkeypatch):
    before = [workbench.load_tokenizer(spec).fingerprint for spec in ("runs", "whitespace")]
    for spec in ("runs", "whitespace"):
        kind = type(workbench.load_tokenizer(spec))
        monkeypatch.setattr(f"{kind.__module__}.{kind.__name__}", type("Renamed", (kind,), {}))
    assert [workbench.load_tokenizer(spec).fingerprint for spec in ("runs", "whitespace")] == before


def test_the_fingerprints_that_release_0_1_0_gave_them_are_still_known():
    loaded = [
        workbench.load_tokenizer("runs", width=2),
        workbench.load_tokenizer("plain", min_count=2),
    ]
    assert [fingerprint_in_version_1(tokenizer)[:16] for tokenizer in loaded] == [
        "ebe5bd671dff8aed",
        "f82a82abe2dbb3f6",
    ]


def test_an_old_bundle_that_ignored_the_defaults_keeps_its_ids(tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", [{"text": "Tea, tea!"}])
    off = {"spec": "plain", "lower": False, "drop_punctuation": False}
    store = workbench.export(source, off, tmp_path / "out", format="sqlite").path
    # Release 0.1.0 stored these rows, under a config that left the defaults on.
    config = store / "workbench.toml"
    config.write_text(re.sub(r"(lower|drop_punctuation) = false\n", "", config.read_text()))
    manifest = json.loads((store / "manifest.json").read_bytes())
    manifest["inputs"][0]["version"] = 1
    manifest["tokenizer"]["fingerprint"] = workbench.load_tokenizer("plain").fingerprint
    del manifest["files"]["workbench.toml"]
    (store / "manifest.json").write_text(json.dumps(manifest))

    bundle = workbench.open_bundle(store)
    assert bundle.encode("Tea, tea!") == bundle[0]["input_ids"].tolist()
    with pytest.raises(WorkbenchError, match="without the plug-in's default"):
        workbench.export(write_jsonl(source, [{"text": "More"}]), "plain", store, append=True)


def test_a_plug_ins_file_is_in_its_fingerprint(tmp_path):
    (path := tmp_path / "table").write_text("one")
    store = workbench.export(["a"], f"runs:{path}", tmp_path / "out", format="sqlite")
    path.write_text("two")
    with pytest.raises(WorkbenchError, match="another tokenizer"):
        workbench.export(["aa"], f"runs:{path}", store.path, append=True)


def test_special_tokens_need_no_options_model():
    assert workbench.load_tokenizer("ended").encode_batch(["aa"]).tolist() == [[0, 0]]
    tokenizer = workbench.load_tokenizer("ended", parse_special=True)
    assert tokenizer.encode_batch(["a<end>"]).tolist() == [[0, 1]]
