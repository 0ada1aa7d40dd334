"""What holds for every backend. A new family joins by a line in EXAMPLES."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.backends.rules import check_batch_agrees
from tests.support import BERT, GPT2, SERVED, T5, hard_text, hub_file, rows_of, sample_texts
from workbench.backends import Affixes, WordTokenizer, load_entry
from workbench.config import TokenizerConfig
from workbench.config.families import FILES, NAMED, family_of
from workbench.errors import WorkbenchError
from workbench.tokens import WHITESPACE
from workbench.tokens.trace import Trace

EVERY_OPTION = {
    "reserved_tokens": ["<start>", "</s>"],
    "lower": True,
    "strip_whitespace": True,
    "drop_punctuation": True,
    "min_count": 2,
}
WORD_LEVEL = ["whitespace", r"regex:\w+|\W", "graphemes", "words", "script", "tfds", "keras"]
EXAMPLES = [
    *[(spec, options) for spec in [*WORD_LEVEL, "spacy:en"] for options in ({}, EVERY_OPTION)],
    ("whitespace", {"lower": True, "max_size": 50}),
    ("tfds", {"alphanum_only": False, "drop_whitespace": True}),
    ("keras", {"oov_token": "<oov>", "num_words": 99, "filters": ""}),
    ("script", {"keep_whitespace": True}),
    ("spacy:zh", {}),
    ("bytes", {}),
    ("chars", {}),
    *[(spec, {}) for spec in SERVED],
    (BERT, {"added_tokens": ["<tool>", "Fox"], "parse_special": True}),
    (T5, {"added_tokens": ["<tool>"], "pad_token": "<nothing>"}),
    *[(name, {}) for name in ["vocab.txt", "vocab.json", "spiece.model", "mistral.model"]],
    *[(name, {}) for name in ["r50k.tiktoken", "news.subwords", "llama.json", "plain_bpe.json"]],
    ("mistral.model", {"parse_special": True}),
    ("r50k.tiktoken", {"parse_special": True}),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, mistral_model, r50k_file, subwords_file):
    import tokenizers as t

    folder = tmp_path_factory.mktemp("tokenizers")
    for spec, name in [
        (BERT, "vocab.txt"),
        (GPT2, "vocab.json"),
        (GPT2, "merges.txt"),
        (T5, "spiece.model"),
    ]:
        shutil.copy(hub_file(spec, name), folder / name)
    shutil.copy(mistral_model, folder / "mistral.model")
    shutil.copy(r50k_file, folder / "r50k.tiktoken")
    shutil.copy(subwords_file, folder / "news.subwords")

    # Two common pipelines that no served model has: Llama 2's, and BPE with word endings.
    llama = t.Tokenizer(t.models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    marks = [t.normalizers.Prepend("▁"), t.normalizers.Replace(" ", "▁")]
    llama.normalizer = t.normalizers.Sequence(marks)
    specials = ["<unk>", "</s>", *[f"<0x{byte:02X}>" for byte in range(256)]]
    trainer = t.trainers.BpeTrainer(vocab_size=900, special_tokens=specials, limit_alphabet=80)
    llama.train_from_iterator(sample_texts(), trainer)
    definition = json.loads(llama.to_str())
    del definition["added_tokens"][2:]
    (folder / "llama.json").write_text(json.dumps(definition))

    plain = t.Tokenizer(t.models.BPE(unk_token="<unk>"))
    spaces = t.normalizers.Replace(t.Regex(r"\s+"), " ")
    dots = t.normalizers.Replace("...", "…")
    steps = [t.normalizers.NFKC(), spaces, dots, t.normalizers.Lowercase(), t.normalizers.Strip()]
    plain.normalizer = t.normalizers.Sequence(steps)
    plain.pre_tokenizer = t.pre_tokenizers.Whitespace()
    trainer = t.trainers.BpeTrainer(
        vocab_size=900, special_tokens=["<unk>"], end_of_word_suffix="</w>"
    )
    plain.train_from_iterator(sample_texts(), trainer)
    plain.save(str(folder / "plain_bpe.json"))
    return folder


def config_of(example, folder):
    spec, options = example
    path = folder / spec
    return TokenizerConfig(spec=str(path) if path.is_file() else spec, **options)


@pytest.fixture(scope="module", params=EXAMPLES, ids=lambda e: " ".join([e[0], *e[1]]))
def config(request, folder):
    return config_of(request.param, folder)


@pytest.fixture(scope="module")
def tokenizer(config):
    tokenizer = load_entry(config)
    if isinstance(tokenizer, WordTokenizer):
        tokenizer.fit(sample_texts())
    return tokenizer


def test_every_family_is_under_contract(folder):
    tested = {family_of(config_of(example, folder).spec)[0].usage for example in EXAMPLES}
    # tiktoken by name shares its backend with rank files; tf-text is in tests/with_tf.
    elsewhere = {"tiktoken:NAME", "tf-text:NAME", "vocab.json"}
    assert tested | elsewhere == {family.usage for family in NAMED + FILES}


def test_sample_text(tokenizer):
    check_batch_agrees(tokenizer, [*sample_texts(), "", " ", "\n"])


@given(texts=st.lists(hard_text, max_size=3))
def test_hard_text(tokenizer, texts):
    for encoding in check_batch_agrees(tokenizer, texts):
        if encoding.text.isascii() and encoding.text.isprintable():
            check_tokens_spell_their_spans(tokenizer, encoding)


def check_tokens_spell_their_spans(tokenizer, encoding):
    def letters(text):
        return "".join(c for c in text.lower() if c not in WHITESPACE)

    for token_id, piece, start, end, kind in zip(*encoding.columns().values(), strict=True):
        if kind not in ("unknown", "bytes"):
            source = encoding.text[start:end]
            if isinstance(tokenizer, WordTokenizer):
                assert letters(piece) == letters(source)
            else:
                normalized = tokenizer.normalize(Trace.of(source)).text
                assert letters(tokenizer.surface(token_id).decode()) == letters(normalized)


@given(text=hard_text)
def test_hard_text_between_control_tokens(tokenizer, text):
    marker = next(iter(getattr(tokenizer, "controls", {})), "<start>")
    affixes = Affixes(f"{marker} ", marker)
    check_batch_agrees(tokenizer, [affixes.prefix + text + affixes.suffix], affixes)


def test_saved_files_give_the_same_ids(config, tokenizer, tmp_path):
    loaded = load_entry(config.replace(**tokenizer.save(tmp_path)))
    texts = [*sample_texts(), "<tool> <|endoftext|> [CLS] </s>"]
    assert rows_of(loaded.encode_batch(texts)) == rows_of(tokenizer.encode_batch(texts))
    assert (loaded.roles, loaded.vocab_size) == (tokenizer.roles, tokenizer.vocab_size)


def test_decoding_gives_the_words_back(tokenizer):
    assert "the" in tokenizer.decode(tokenizer.encode("the").ids).replace(" ", "")
    with pytest.raises(WorkbenchError, match="has no id"):
        tokenizer.decode([tokenizer.vocab_size])


def test_a_lone_surrogate_is_refused(tokenizer):
    with pytest.raises(WorkbenchError, match="surrogate"):
        tokenizer.encode("cut \ud83d")
