"""Special tokens: text never yields one, and a saved tokenizer treats them as its original does."""

import inspect
import json

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

import workbench
from tests.backends.rules import check_batch_agrees
from tests.bundle import readers
from tests.support import SERVED, SMOLLM, T5, reference_ids, rows_of, sample_texts, write_jsonl
from workbench.backends import Affixes, load_tokenizer
from workbench.backends.subword.huggingface.saving import CLASS_OF_MODEL, IMPLIED

XLM_R = "hf:FacebookAI/xlm-roberta-base"
SPELLED = ["was <s>10</s> now 5 <pad> ok", "<unk><mask><extra_id_0>", "wide ＜/s＞ and a</s>b"]


@pytest.mark.parametrize("spec", [T5, pytest.param(XLM_R, marks=pytest.mark.long)])
def test_text_never_yields_a_special_token(spec, tmp_path, monkeypatch):
    # The fast engine starts once there has been enough text, so the last records go through it.
    texts = [*SPELLED, *sample_texts() * (99 if spec == XLM_R else 20), *SPELLED]
    source = write_jsonl(tmp_path / "in.jsonl", [{"text": text} for text in texts])
    bundle = workbench.export(source, spec, tmp_path / "out", add="none")
    stored, tokenizer = [row["input_ids"].tolist() for row in bundle], bundle.tokenizer
    assert stored[:200] == reference_ids(spec, texts[:200])
    assert {n for ids in stored for n in ids} & tokenizer.special_token_ids <= {
        tokenizer.roles.unknown
    }
    assert "splintr-rs" in bundle.manifest.inputs[0].engine and stored[-3:] == stored[:3]
    check_batch_agrees(tokenizer, SPELLED)
    serving = readers.run(readers.readme_code(bundle.path, monkeypatch)[1])
    assert list(map(serving["encode"], SPELLED)) == stored[:3]


def test_t5_has_the_pieces_that_sentencepiece_gives_such_text():
    from sentencepiece import SentencePieceProcessor

    from tests.support import hub_file

    theirs = SentencePieceProcessor(str(hub_file(T5, "spiece.model"))).encode(SPELLED)
    assert rows_of(load_tokenizer(T5).encode_batch(SPELLED)) == theirs


def test_a_suffix_and_parse_special_still_give_the_token():
    [plain] = reference_ids(T5, ["a</s>b"])
    [framed] = check_batch_agrees(load_tokenizer(T5), ["a</s>b</s>"], Affixes(suffix="</s>"))
    assert framed.ids.tolist() == [*plain, 1]
    assert 1 in load_tokenizer(T5, parse_special=True).encode("a</s>b").ids


LETTERS = {"<unk>": 0, "<s>": 1, "<": 2, "s": 3, ">": 4, "<s": 5, "##s": 6, "##>": 7}


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (models.BPE(LETTERS, [("<", "s"), ("<s", ">")], unk_token="<unk>"), [5, 4, 0]),
        (models.BPE(LETTERS, [], unk_token="<unk>", ignore_merges=True), [2, 3, 4, 0]),
        (models.WordPiece(LETTERS, unk_token="<unk>"), [5, 7, 0]),
        (models.WordLevel(LETTERS, unk_token="<unk>"), [0, 0]),
    ],
    ids=["merges", "ignore_merges", "WordPiece", "WordLevel"],
)
def test_other_models_that_can_spell_a_special_token(model, expected, tmp_path):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(["<unk>", "<s>"])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    [encoding] = check_batch_agrees(load_tokenizer(tmp_path), ["<s> x"])
    assert encoding.ids.tolist() == expected


@pytest.mark.long
@pytest.mark.parametrize("spec", SERVED)
def test_a_saved_tokenizer_gives_what_its_original_gives(spec, tmp_path):
    from transformers import AutoTokenizer

    load_tokenizer(spec).save(tmp_path)
    saved, original = map(AutoTokenizer.from_pretrained, (tmp_path, spec.removeprefix("hf:")))
    # It also names a BOS and an EOS that only the model's config.json has, as ModernBERT's does.
    assert saved.special_tokens_map.items() >= original.special_tokens_map.items()
    assert set(saved.all_special_tokens) == set(original.all_special_tokens)
    for name in ("padding_side", "model_max_length", "clean_up_tokenization_spaces"):
        assert getattr(saved, name) == getattr(original, name)
    assert len(saved) == len(original)
    for token in original.special_tokens_map.values():
        assert dict(saved(f"so{token}", "a pair")) == dict(original(f"so{token}", "a pair"))
    if spec == SMOLLM:
        chat = [{"role": "user", "content": "Hi"}]
        assert saved.apply_chat_template(chat) == original.apply_chat_template(chat)


def test_what_a_models_class_implies_is_what_transformers_has():
    import transformers
    from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES

    for name, implied in IMPLIED.items():
        theirs = getattr(transformers, f"{name}Tokenizer")
        defaults = {
            key: str(parameter.default)
            for base in theirs.__mro__[1::-1]
            for key, parameter in inspect.signature(base.__init__).parameters.items()
        }
        assert implied.get("padding_side", "right") == theirs.padding_side
        assert ("model_input_names" in implied) == ("token_type_ids" in theirs.model_input_names)
        tokens = {key: token for key, token in implied.items() if key.endswith("_token")}
        assert tokens == {key: defaults[key] for key in tokens}
    for model, name in CLASS_OF_MODEL.items():
        assert TOKENIZER_MAPPING_NAMES[model] == f"{name}Tokenizer"


def test_settings_of_the_original_reach_the_saved_tokenizer(tmp_path):
    from transformers import AutoTokenizer

    load_tokenizer(SMOLLM).save(tmp_path)
    settings = json.loads((path := tmp_path / "tokenizer_config.json").read_bytes())
    path.write_text(json.dumps(settings | {"padding_side": "left", "truncation_side": "left"}))
    (again := tmp_path / "again").mkdir()
    load_tokenizer(tmp_path).save(again)
    saved = AutoTokenizer.from_pretrained(again)
    assert (saved.padding_side, saved.truncation_side) == ("left", "left")


@pytest.mark.parametrize("word", ["<end_date>", "<endpoint>", "endorsement", "stop"])
def test_a_reserved_word_that_only_looks_like_an_end_is_content(word, tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", [{"text": f"a b c {word}"}])
    tokenizer = {"spec": "whitespace", "reserved_tokens": [word]}
    bundle = workbench.export(source, tokenizer, tmp_path / "o", max_length=2, overflow="split")
    assert [bundle.decode(row["input_ids"]) for row in bundle] == ["a b", f"c {word}"]
