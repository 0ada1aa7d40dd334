"""Ids against each family's own library, and spans against values worked out by hand."""

import json
from functools import cache

import pytest
from hypothesis import given

from tests.backends.rules import check_spans
from tests.support import (
    BERT,
    CASES,
    GPT2,
    SERVED,
    T5,
    hard_text,
    hub_file,
    read_jsonl,
    reference,
    reference_ids,
    rows_of,
    sample_texts,
    shared,
    udhr,
)
from workbench.backends import Affixes, load_tokenizer
from workbench.backends.subword.tiktoken import KNOWN_ENCODINGS
from workbench.backends.word.spacy import languages
from workbench.tokens import WHITESPACE

load = cache(load_tokenizer)


@pytest.mark.parametrize("case", read_jsonl(CASES / "tokens.jsonl"), ids=lambda case: case["about"])
def test_known_hard_cases(case):
    encoding = load(case["tokenizer"]).encode(case["text"])
    columns = encoding.columns()
    found = {
        "ids": columns["id"],
        "spans": [list(span) for span in zip(columns["start"], columns["end"], strict=True)],
        "ends": columns["end"],
        "gaps": encoding.gaps.tolist(),
        "kinds": columns["kind"],
    }
    expected = {key: case[key] for key in found if key in case}
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("spec", SERVED)
def test_thirty_languages(spec):
    encodings = [load(spec).encode(text) for text in udhr()]
    assert [encoding.ids.tolist() for encoding in encodings] == reference_ids(spec, udhr())
    for encoding in encodings:
        check_spans(encoding)


@pytest.mark.parametrize("spec", SERVED)
def test_the_template_is_the_librarys(spec):
    specials, [content] = load(spec).roles, reference_ids(spec, ["so it goes"])
    marked = [*specials.before, *content, *specials.after]
    assert [marked] == reference_ids(spec, ["so it goes"], template=True)


@pytest.mark.parametrize("spec", [BERT, T5])
def test_spans_are_the_librarys_where_those_are_right(spec):
    for text in filter(str.isascii, udhr()):
        ends = [end for _, end in reference(spec).encode(text, add_special_tokens=False).offsets]
        encoding = load(spec).encode(text)
        solid = encoding.kinds != 4
        assert encoding.ends[solid].tolist() == [e for e, s in zip(ends, solid, strict=True) if s]


def test_lost_text_is_found_in_gaps_and_inside_spans():
    encoding = load(BERT).encode("re\x04d \u200d fox")
    assert encoding.pieces == ["red", "fox"]
    assert encoding.lost.tolist() == [[2, 3], [5, 8]]


@pytest.mark.parametrize("name", ["vocab.txt", "vocab.json"])
def test_vocabulary_files_equal_the_models_tokenizer_json(name):
    spec = BERT if name == "vocab.txt" else "hf:FacebookAI/roberta-base"
    if spec != BERT:
        hub_file(spec, "merges.txt")
    tokenizer, texts = load_tokenizer(hub_file(spec, name)), [*udhr(), *sample_texts()]
    assert rows_of(tokenizer.encode_batch(texts)) == reference_ids(spec, texts)
    assert tokenizer.roles.after == load(spec).roles.after


def test_a_cased_vocabulary_alone_is_not_lower_cased(tmp_path):
    spec = "hf:google-bert/bert-base-multilingual-cased"
    (tmp_path / "vocab.txt").write_bytes(hub_file(spec, "vocab.txt").read_bytes())
    assert rows_of(load_tokenizer(tmp_path).encode_batch(udhr())) == reference_ids(spec, udhr())


@pytest.mark.parametrize("model", ["t5", "xlm-r", "mistral"])
def test_sentencepiece(model, mistral_model):
    from sentencepiece import SentencePieceProcessor

    path = {
        "t5": lambda: hub_file(T5, "spiece.model"),
        "xlm-r": lambda: hub_file("hf:FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
        "mistral": lambda: mistral_model,
    }[model]()
    encodings = [load(path).encode(text) for text in udhr()]
    assert [e.ids.tolist() for e in encodings] == SentencePieceProcessor(str(path)).encode(udhr())
    for encoding in encodings:
        check_spans(encoding)


def test_byte_fallback_pieces_span_their_own_byte(mistral_model):
    encoding = load(mistral_model).encode("a𓀀")
    assert encoding.pieces == ["▁a", "<0xF0>", "<0x93>", "<0x80>", "<0x80>"]
    assert encoding.ends.tolist() == [1, 2, 3, 4, 5]


def test_openais_rank_file_is_known_by_its_hash(r50k_file):
    tokenizer = load_tokenizer(r50k_file)
    assert rows_of(tokenizer.encode_batch(udhr())) == reference_ids(GPT2, udhr())
    assert tokenizer.roles.eos == 50256


@pytest.mark.parametrize("name", ["r50k_base", "davinci"])
def test_tiktoken_by_encoding_or_model(name, r50k_file, tmp_path, monkeypatch):
    import hashlib

    address = "https://openaipublic.blob.core.windows.net/encodings/r50k_base.tiktoken"
    (tmp_path / hashlib.sha1(address.encode()).hexdigest()).write_bytes(r50k_file.read_bytes())
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    assert load_tokenizer(f"tiktoken:{name}").encode("ok 🦉!").ends.tolist() == [2, 5, 6, 7, 8]


@given(text=hard_text)
def test_spacy(text):
    expected = [token.text for token in blank_spacy()(text * 9)]
    assert load("spacy:en").encode(text * 9).pieces == expected


@cache
def blank_spacy():
    import spacy

    return spacy.blank("en")


def test_spacy_on_real_text_and_long_suffixes():
    for text in [*udhr(), *sample_texts(), "wait" + "." * 300, "a" * 99 + "'s)!", "!?" * 200]:
        assert load("spacy:en").encode(text).pieces == [token.text for token in blank_spacy()(text)]


@pytest.mark.parametrize(("spec", "file"), [("graphemes", "Grapheme"), ("words", "Word")])
def test_unicodes_own_tests(spec, file):
    lines = shared(f"unicode/{file}BreakTest.txt").read_text(encoding="utf-8").split("\n")
    cases = [case for line in lines if (case := line.partition("#")[0].strip("÷ \t"))]
    assert len(cases) > 800
    for case in cases:
        parts = [part.replace("×", " ").split() for part in case.split("÷")]
        expected = ["".join(chr(int(point, 16)) for point in part) for part in parts]
        assert load(spec).encode("".join(expected)).pieces == expected
        assert list(filter(None, load(spec).words("".join(expected)))) == expected


@pytest.mark.parametrize("spec", ["whitespace", "tfds", "keras"])
def test_both_doors_cut_every_code_point_alike(spec):
    import regex

    everything = [chr(point) for point in range(0x33000) if not 0xD800 <= point < 0xE000]
    assert set(WHITESPACE) == set(regex.findall(r"\p{White_Space}", "".join(everything)))
    cut = load(spec).split_batch([text := "x".join(everything)])
    assert cut.pieces.take(cut.indices).to_pylist() == load(spec).encode(text).pieces


def test_markers_of_the_prefix_are_control_tokens_and_the_datas_are_text():
    affixes = Affixes("<|endoftext|>", "<|endoftext|>")
    encoding = load(GPT2).encode("<|endoftext|>a<|endoftext|>b<|endoftext|>", affixes=affixes)
    assert encoding.ids.tolist() == [50256, *reference_ids(GPT2, ["a<|endoftext|>b"])[0], 50256]
    assert encoding.columns()["kind"][0] == "special"


def test_text_after_a_marker_is_cut_as_the_library_cuts_it(tmp_path):
    from tokenizers import Tokenizer

    definition = json.loads(hub_file(T5, "tokenizer.json").read_bytes())
    definition["pre_tokenizer"] = {
        "type": "Metaspace",
        "replacement": "▁",
        "prepend_scheme": "first",
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(definition))
    expected = Tokenizer.from_str(json.dumps(definition)).encode("<extra_id_0>hello").ids[:-1]
    encoding = load_tokenizer(tmp_path).encode("<extra_id_0>hello", affixes=Affixes("<extra_id_0>"))
    assert encoding.ids.tolist() == expected


@pytest.mark.long
def test_the_faster_search_for_suffixes_finds_spacys_own_in_every_language():
    import spacy

    from workbench.backends.word.spacy import Suffixes

    lists = {tuple(spacy.util.get_lang_class(code).Defaults.suffixes) for code in languages()}
    ends = ["", ".", "...", "'s", "5km", "5US$", "°C.", "AB.", ")", "…", "🦉", "\n", "9+", "-nya"]
    starts = ["", "a", "12", "Éé", "x" * 40, *(text.split()[-1] for text in udhr()[::30])]
    words = [start + one + other for start in starts for one in ends for other in ends[:4]]
    unanchored, of_any_length = ("a|bc", r"\."), (r"\{x*\}", "}")
    words.append("see{" + "x" * 40 + "}")
    for rules in map(spacy.util.compile_suffix_regex, [*lists, unanchored, of_any_length]):
        ours, theirs = (
            [len(found[0]) if (found := search(word)) else 0 for word in words]
            for search in (Suffixes(rules).search, rules.search)
        )
        assert ours == theirs


def test_spacy_in_bulk_with_its_cache_filled_beforehand():
    texts = [*udhr(), *sample_texts(), "a\n(U.S.) don't: ) :) (U.S.) don't: ) :)"]
    cut = load("spacy:en").split_batch(texts)
    expected = [token.text for text in texts for token in blank_spacy()(text)]
    assert cut.pieces.take(cut.indices).to_pylist() == expected


def test_our_table_of_openais_encodings_is_tiktokens(monkeypatch):
    from tiktoken_ext import openai_public

    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda _, expected_hash: expected_hash)
    builders = openai_public.ENCODING_CONSTRUCTORS
    theirs = {name: build() for name, build in builders.items() if name.endswith("_base")}
    assert {
        name: (own["mergeable_ranks"], own["pat_str"], own["special_tokens"])
        for name, own in theirs.items()
    } == KNOWN_ENCODINGS
