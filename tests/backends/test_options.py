import json
from collections import Counter

import pytest

from tests.support import BERT, GPT2, hub_file, sample_texts
from workbench.backends import load_tokenizer
from workbench.backends.word import batch as word_counts
from workbench.backends.word.batch import WordCounts
from workbench.errors import WorkbenchError

HEADLINE = "<start> mother announced as imedeen ambassador . she said <end>"
MARKERS = ["<start>", "<end>"]


def test_tfds_drops_punctuation_by_default():
    encoding = load_tokenizer("tfds").encode("<start> she said. <end>")
    assert encoding.pieces == ["start", "she", "said", "end"]
    assert encoding.ids is None
    assert encoding.drops_punctuation


def test_one_switch_turns_tfds_runs_into_plain_words():
    options = {"alphanum_only": False, "reserved_tokens": MARKERS}
    assert {" ", " . "} < set(load_tokenizer("tfds", **options).encode(HEADLINE).pieces)
    encoding = load_tokenizer("tfds", **options, strip_whitespace=True).encode(HEADLINE)
    assert encoding.pieces == HEADLINE.split()
    assert (encoding.starts[6], encoding.ends[6]) == (47, 48)
    assert encoding.columns()["kind"][::3] == ["special", "word", "punctuation", "special"]


@pytest.mark.parametrize(
    ("spec", "options", "text", "pieces"),
    [
        ("words", {"drop_whitespace": True}, "a,  b", ["a", ",", "b"]),
        ("words", {"drop_punctuation": True}, "a, $b", ["a", " ", "$", "b"]),
        ("spacy:en", {"lower": True}, "The U.S. Won't", ["the", "u.s.", "wo", "n't"]),
        ("spacy:en", {"reserved_tokens": MARKERS}, "<start> a <end>", ["<start>", "a", "<end>"]),
        ("spacy:en", {"special_cases": {"gimme": ["gim", "me"]}}, "gimme!", ["gim", "me", "!"]),
        ("whitespace", {"reserved_tokens": ["<a>", "<a>>"]}, "x<a>>y", ["x", "<a>>", "y"]),
        ("whitespace", {"reserved_tokens": ["<A>"], "lower": True}, "B <A>", ["b", "<A>"]),
        ("keras", {"filters": ""}, HEADLINE, HEADLINE.split()),
        (r"regex:(\d)\d*", {}, "a 12 b 3", ["12", "3"]),
        ("script", {}, "tea中文, 1 a", ["tea", "中文", ",1", "a"]),
    ],
)
def test_word_options(spec, options, text, pieces):
    assert load_tokenizer(spec, **options).encode(text).pieces == pieces


def fitted(spec, texts, **options):
    tokenizer = load_tokenizer(spec, **options)
    tokenizer.fit(texts)
    return tokenizer


def test_a_vocabulary_is_ordered_by_count_then_code_point_whatever_the_record_order():
    texts = ["c b b", "a <unk>"]
    expected = {"b": 2, "<unk>": 3, "a": 4, "c": 5}
    assert fitted("whitespace", texts).vocabulary.ids == expected
    assert fitted("whitespace", texts[::-1]).vocabulary.ids == expected


@pytest.mark.parametrize(
    ("spec", "options", "ids", "size"),
    [
        ("whitespace", {"min_count": 2}, [2, 3, 1, 1], 4),
        ("whitespace", {"max_size": 3}, [2, 1, 1, 1], 3),
        ("whitespace", {"max_size": 4, "reserved_tokens": ["new"]}, [3, 1, 1, 2], 4),
        ("tfds", {}, [1, 2, 3, 4], 5),
        ("keras", {}, [1, 2, 3], 4),
        ("keras", {"num_words": 3, "oov_token": "?"}, [2, 1, 1, 1], 3),
    ],
)
def test_numbering(spec, options, ids, size):
    tokenizer = fitted(spec, ["a a a b b c"], **options)
    assert (tokenizer.encode("a b c new").ids.tolist(), tokenizer.vocab_size) == (ids, size)


def test_a_word_that_keras_drops_is_lost_text():
    assert fitted("keras", ["a"]).encode("a new").lost.tolist() == [[2, 5]]


def test_coverage_curve():
    counts = WordCounts()
    for texts in (["a a b c"], ["a a a", "b b a"]):
        counts.add(load_tokenizer("whitespace").split_batch(texts))
    assert counts.coverage_curve() == [(1, 0.6), (2, 0.9), (3, 1.0)]


def test_added_tokens_grow_the_vocabulary():
    tokenizer = load_tokenizer(GPT2, added_tokens=["<tool>"], pad_token="<pad>")
    assert tokenizer.encode("a<tool>").ids.tolist() == [64, 50257]
    assert (tokenizer.vocab_size, tokenizer.roles.pad) == (50259, 50258)
    assert "from 50,257 to 50,259" in tokenizer.notices[0]


def test_special_strings_become_tokens_on_request():
    assert load_tokenizer(GPT2, parse_special=True).encode("<|endoftext|>").ids.tolist() == [50256]


def test_saved_dropout_and_truncation_are_switched_off_and_told(tmp_path):
    definition = json.loads(hub_file(GPT2, "tokenizer.json").read_bytes())
    definition["model"]["dropout"] = 0.99
    definition["truncation"] = {"max_length": 1, "strategy": "LongestFirst", "stride": 0}
    (tmp_path / "tokenizer.json").write_text(json.dumps(definition))
    tokenizer = load_tokenizer(tmp_path / "tokenizer.json")
    assert tokenizer.encode("hello world").ids.tolist() == [31373, 995]
    assert "truncation, dropout" in tokenizer.notices[0]


def test_why_this_split():
    assert load_tokenizer("spacy:en").explain("(don't") == [
        ("PREFIX", ["("]),
        ("SPECIAL-1", ["do"]),
        ("SPECIAL-2", ["n't"]),
    ]
    assert load_tokenizer(BERT).explain("Owlet!") == [
        ("normalizer: BertNormalizer", ["owlet!"]),
        ("pre-tokenizer: BertPreTokenizer", ["owlet", "!"]),
        ("model: WordPiece", ["owl", "##et", "!"]),
    ]


def test_an_installed_spacy_pipeline_keeps_its_own_rules(tmp_path, monkeypatch):
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.tokenizer.add_special_case("ab", [{"ORTH": "a"}, {"ORTH": "b"}])
    package = tmp_path / "en_team"
    package.mkdir()
    nlp.meta |= {"name": "team", "version": "1.0"}
    nlp.to_disk(package / "en_team-1.0")
    (package / "meta.json").write_text(json.dumps(nlp.meta))
    (package / "__init__.py").write_text(
        "from spacy.util import load_model_from_init_py\n"
        "def load(**overrides): return load_model_from_init_py(__file__, **overrides)\n"
    )
    (info := tmp_path / "en_team-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: en_team\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[spacy_models]\nen_team = en_team\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(spacy.util, "get_installed_models", lambda: ["en_team"])
    assert load_tokenizer("spacy:en_team").encode("ab").pieces == ["a", "b"]
    assert load_tokenizer(package / "en_team-1.0").encode("ab").pieces == ["a", "b"]


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("whitspace", {}, "Did you mean whitespace"),
        ("spcy:en", {}, "Did you mean spacy:en"),
        ("gpt2", {}, "Did you mean hf:openai-community/gpt2"),
        ("spacy", {}, "Write it as spacy:LANG_OR_PIPELINE"),
        ("spacy:eng", {}, "Did you mean en"),
        ("spacy:os", {}, "no language or installed pipeline"),
        ("spacy:ja", {}, "pip install"),
        ("tiktoken:cl100k", {}, "Did you mean cl100k_base"),
        ("tf-text:Whitespace", {}, r'pip install "\.\[tf\]"'),
        ("tf-text:WhitspaceTokenizer", {}, "Did you mean WhitespaceTokenizer"),
        ("regex:(", {}, "not a valid regex"),
        ("tfds", {"alphanum": False}, "Did you mean alphanum_only"),
        ("chars", {"lower": True}, "It takes none"),
        ("tfds", {"min_count": 0}, "min_count: Input should be greater"),
        ("spacy:en", {"special_cases": {"ab": ["x"]}}, "must join to that string"),
    ],
)
def test_a_wrong_name_or_option(spec, options, message):
    with pytest.raises(WorkbenchError, match=message):
        load_tokenizer(spec, **options)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", '{"model": {', "not valid JSON"),
        ("tokenizer.json", '{"model": {}}', "not a whole tokenizer"),
        ("tokenizer.json", '{"version": "2.0", "model": {}}', "tokenizers 1.0 writes"),
        ("other.json", '{"a": "b"}', "neither"),
        ("vocab.json", '{"a": 0}', "merges.txt"),
        ("vocab.txt", "just\nwords\n", "not a WordPiece vocabulary"),
        ("x.model", "junk", "not a SentencePiece model"),
        ("x.model", "", "not a SentencePiece model"),
        ("x.tiktoken", "junk", "not a tiktoken file"),
        ("x.tiktoken", "YQ== 0", "incomplete"),
        ("x.subwords", "junk\n", "can't be loaded"),
        ("x.pkl", "junk", "not a kind of tokenizer file"),
    ],
)
def test_a_corrupt_file(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(WorkbenchError, match=message):
        load_tokenizer(tmp_path / name)


def test_an_unknown_rank_file_needs_its_pattern(r50k_file, tmp_path):
    path = tmp_path / "ours.tiktoken"
    path.write_bytes(b"\n".join(r50k_file.read_bytes().splitlines()[:5000]))
    with pytest.raises(WorkbenchError, match='"pattern"'):
        load_tokenizer(path)
    assert load_tokenizer(path, pattern="r50k_base").encode("a the").ids.tolist() == [64, 262]


def test_a_runaway_regex_is_stopped():
    with pytest.raises(WorkbenchError, match="was stopped after"):
        load_tokenizer("regex:(a|aa)+$").encode("a" * 80 + "!")


def test_a_panic_becomes_a_message(r50k_file):
    with pytest.raises(WorkbenchError, match=r"failed: .*StackOverflow"):
        load_tokenizer(r50k_file, pattern=r"a+(?!b)|.").encode("a" * 2_000_000)


@pytest.mark.parametrize("pattern", ["r50k_base", "cl100k_base", "o200k_base"])
def test_tiktoken_on_long_runs_of_whitespace(r50k_file, pattern, cli, tmp_path):
    tokenizer = load_tokenizer(r50k_file, pattern=pattern, accelerate=False)
    text = "It's 12345 🦉\n" + " " * 100_000 + "and\n" + "\n" * 100_001 + "end "
    assert tokenizer.encode(text).ids.tolist() == tokenizer._encoding.encode_ordinary(text)
    (tmp_path / "run.txt").write_text(" " * 1_000_000 + "a")
    cli(
        "export",
        tmp_path / "run.txt",
        "-t",
        r50k_file,
        f"--set=pattern={pattern}",
        "-o",
        tmp_path / "out",
    )
    assert "Panic" not in cli("verify", tmp_path / "out", "--full").err


def test_spacy_on_runs_of_punctuation():
    tokenizer = load_tokenizer("spacy:en")
    assert len(tokenizer.encode("!" * 20_000)) == 20_000
    with pytest.raises(WorkbenchError, match="run of over 20,000 punctuation marks"):
        tokenizer.encode("so " + "!" * 500_000)


def test_a_mistyped_name_of_a_pattern_is_not_taken_for_a_regex(r50k_file):
    with pytest.raises(WorkbenchError, match="neither a regex nor one of: r50k_base"):
        load_tokenizer(r50k_file, pattern="cl100k")


def test_a_saved_bert_names_the_tokens_that_masking_needs(tmp_path):
    from transformers import AutoTokenizer

    load_tokenizer("hf:google-bert/bert-base-uncased").save(tmp_path)
    saved = AutoTokenizer.from_pretrained(tmp_path)
    assert (saved.mask_token_id, saved.cls_token_id, saved.pad_token_id) == (103, 101, 0)


@pytest.mark.parametrize("ties_as_seen", [False, True])
def test_counts_that_are_summed_in_parts_rank_as_a_plain_count(ties_as_seen, monkeypatch):
    monkeypatch.setattr(word_counts, "_ROWS_A_PART", 50)
    monkeypatch.setattr(word_counts, "_MOST_UNSUMMED", 300)
    texts, counts = [*sample_texts(), "\x00 \uffff 🦉 é"], WordCounts()
    tokenizer = load_tokenizer("whitespace")
    for start in range(0, len(texts), 7):
        counts.add(tokenizer.split_batch(texts[start : start + 7]))
    plain = Counter(word for text in texts for word in tokenizer.words(text))
    expected = sorted(plain if ties_as_seen else sorted(plain), key=lambda word: -plain[word])
    assert counts.ranked(1, ties_as_seen=ties_as_seen).to_pylist() == expected
