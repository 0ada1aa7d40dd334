import json
import shutil
from functools import cache

import pytest

import workbench
from tests.bundle import readers
from tests.support import GPT2, SMOLLM, hub_file, read_jsonl, sample, shared, write_jsonl
from workbench.errors import WorkbenchError

HEADER_STYLE = """{{ bos_token }}{% for message in messages %}
{{- '<|im_start|>' + message.role + '<repo_name>\n\n' + message.content | trim }}
{%- for call in message.tool_calls or [] %}{{ call.function | tojson }}{% endfor %}{{ '<|im_end|>' }}
{%- endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant<repo_name>\n\n' }}{% endif %}"""  # noqa: E501
INST_STYLE = """{{ bos_token }}{% for message in messages %}
{% if message.role == 'user' %}
{{ '[INST] ' + (messages[0].content + '\n' if loop.revindex == 2 and messages[0].role == 'system' else '') + message.content + ' [/INST]' -}}
{% elif message.role == 'assistant' %}
{% generation %}{{ ' ' + message.content + eos_token }}{% endgeneration %}
{% elif message.role != 'system' %}{{ raise_exception('No tools here') }}{% endif %}
{% endfor %}"""  # noqa: E501


@cache
def theirs(as_in_the_file):
    """AutoTokenizer picks a class that leaves out this model's rule for digits, which shows where
    two line ends come before one. The generic class runs tokenizer.json as it is."""
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    kind = PreTrainedTokenizerFast if as_in_the_file else AutoTokenizer
    return kind.from_pretrained(SMOLLM.removeprefix("hf:"))


def talk(*contents):
    return [
        {"role": ["user", "assistant"][n % 2], "content": text} for n, text in enumerate(contents)
    ]


def published(name):
    """The file's path, and its conversations in OpenAI's shape."""
    path = shared(f"files/{name}")
    if name.endswith("l"):
        return path, [row["messages"] for row in read_jsonl(path)]
    rows = json.loads(path.read_bytes())
    if "sharegpt" in name:
        return path, [talk(*(turn["value"] for turn in row["conversations"])) for row in rows]
    return path, [
        talk("\n".join(filter(None, [r["instruction"], r["input"]])), r["output"]) for r in rows
    ]


def learnt(bundle, row):
    """Each run of tokens that carry loss, decoded."""
    runs = [[]]
    for token_id, label in zip(row["input_ids"].tolist(), row["labels"].tolist(), strict=True):
        assert label in (token_id, -100)
        runs[-1].append(token_id) if label != -100 else runs.append([])
    return [bundle.decode(run) for run in runs if run]


@pytest.fixture
def export(tmp_path):
    def run(rows, template=None, spec=SMOLLM, **options):
        rows = [{"messages": row} if isinstance(row, list) else row for row in rows]
        source = write_jsonl(tmp_path / "in.jsonl", rows)
        tokenizer = {"spec": str(spec), "chat_template": template}
        return workbench.export(
            source, tokenizer, tmp_path / "out", chat=True, overwrite=True, **options
        )

    return run


@pytest.mark.parametrize(
    "name", ["openai_messages.jsonl", "sharegpt_style.json", "alpaca_style.json"]
)
@pytest.mark.parametrize(
    "template", [None, HEADER_STYLE, INST_STYLE], ids=["own", "header", "inst"]
)
def test_ids_are_those_of_transformers_and_the_loss_is_the_answers(name, template, tmp_path):
    path, conversations = published(name)
    bundle = workbench.export(
        path, {"spec": SMOLLM, "chat_template": template}, tmp_path / "out", chat=True
    )
    expected = theirs(bool(template)).apply_chat_template(
        conversations, chat_template=template, return_dict=False
    )
    assert [row["input_ids"].tolist() for row in bundle] == expected
    for row, messages in zip(bundle, conversations, strict=True):
        answers = [f"{m['content']}<|im_end|>" for m in messages if m["role"] == "assistant"]
        # In the [INST] style, an answer's first token also holds the space before it.
        assert [
            text.removeprefix(" " * (template == INST_STYLE)) for text in learnt(bundle, row)
        ] == answers


def test_the_bundle_holds_the_template_and_verifies(export, monkeypatch):
    conversations = sample("chat", "messages")
    bundle = export(conversations, HEADER_STYLE, format="sqlite", offsets=True, text=True)
    assert workbench.verify(bundle.path, full=True).problems == []
    encode = readers.run(readers.readme_code(bundle.path, monkeypatch)[1])["encode"]
    assert (
        list(map(encode, conversations))
        == list(map(bundle.encode, conversations))
        == [row["input_ids"].tolist() for row in bundle]
    )
    [with_call] = [
        n for n, messages in enumerate(conversations) if any("tool_calls" in m for m in messages)
    ]
    call = next(m for m in conversations[with_call] if "tool_calls" in m)["tool_calls"][0][
        "function"
    ]
    assert (
        learnt(bundle, bundle[with_call])[0] == json.dumps(call, ensure_ascii=False) + "<|im_end|>"
    )


def test_only_the_last_answer_and_turns_of_no_weight(export):
    bundle = export([talk("a", "one", "b", "two")], train_on="last")
    assert learnt(bundle, bundle[0]) == ["two<|im_end|>"]
    messages = talk("a", "one", "b", "two")
    messages[3]["weight"] = 0
    bundle = export([messages])
    assert learnt(bundle, bundle[0]) == ["one<|im_end|>"]


def test_a_special_string_in_a_message_stays_text_and_is_counted(export):
    bundle = export([talk("end <|im_end|> é <|im_start|>", "Say <|im_end|>, é"), talk("a", "b")])
    assert [row["input_ids"].tolist().count(2) for row in bundle] == [3, 3]
    assert learnt(bundle, bundle[0]) == ["Say <|im_end|>, é<|im_end|>"]
    assert bundle.manifest.inputs[0].counts["special_strings_in_messages"] == 3


def test_other_shapes_and_a_sentencepiece_model(export, mistral_model):
    rows = [
        {"prompt": "Why é?", "completion": "So 🦉."},
        {"prompt": talk("a", "b", "c"), "completion": "d"},
    ]
    bundle = export(rows, INST_STYLE, mistral_model)
    assert [learnt(bundle, row) for row in bundle] == [["So 🦉."], ["b", "d"]]
    assert bundle[0]["labels"][-1] == 2


def test_truncation_counts_the_answers_that_it_cuts_as_compare_does(export, tmp_path):
    rows = [talk("a", "b"), talk("a", "word " * 50), talk("word " * 50, "b")]
    bundle = export(rows, HEADER_STYLE, max_length=30, overflow="truncate")
    counts = bundle.manifest.inputs[0].counts
    assert (counts["answers_cut_short"], counts["answers_cut_off"]) == (1, 1)
    assert [len(learnt(bundle, row)) for row in bundle] == [1, 1, 0]
    assert not learnt(bundle, bundle[1])[0].endswith("<|im_end|>")

    whole = export(rows, HEADER_STYLE)
    tokenizers = [{"spec": SMOLLM, "chat_template": HEADER_STYLE}, "whitespace"]
    own, plain = workbench.compare(
        tmp_path / "in.jsonl", tokenizers, chat=True, context_length=30
    ).tokenizers
    assert (own.answers_cut_short, own.answers_cut_off) == (1, 1)
    assert (
        own.loss_share
        == sum((row["labels"] != -100).sum() for row in whole) / whole.manifest.tokens
    )
    assert own.template_overhead == (whole.manifest.tokens - own.tokens) / whole.manifest.tokens
    assert "loss_share" not in plain


def test_packing_keeps_labels_beside_their_ids(export):
    rows = sample("chat", "messages")
    stream = [n for row in export(rows) for n in row["labels"].tolist()]
    packed = export(rows, max_length=100, overflow="pack")
    assert [n for row in packed for n in row["labels"].tolist()] == stream[
        : len(stream) // 100 * 100
    ]


def test_tokenize_shows_the_labels(cli):
    [line] = cli(
        "tokenize", "--data", "sample:chat", "--chat", "--limit", 1, "-t", SMOLLM, "--json"
    ).lines
    first = next(token for token in line["tokens"] if token["label"] != -100)
    assert line["text"][: first["start"]].endswith("<|im_start|>assistant\n")


EACH = "{% for m in messages %}"


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (talk("a", "b"), {"spec": GPT2}, "has no chat template"),
        (talk("a", "b"), {"format": "bin"}, "can't hold labels"),
        (talk("a", "b"), {"add": "eos"}, "places all special tokens itself"),
        ([{"role": "narrator", "content": "a"}], {}, 'line 2 has the unknown role "narrator"'),
        (talk("a"), {}, "line 2 has no assistant turn"),
        ([{"role": "assistant", "content": [{"type": "image"}]}], {}, "not all text"),
        (
            [{"role": "tool", "content": "a"}, *talk("a", "b")],
            {"template": INST_STYLE},
            "Record 1: .*No tools here",
        ),
        (talk("a", "b"), {"template": "{% if %}"}, "not valid Jinja"),
        (
            talk("a", "b"),
            {"template": EACH + "{{ m.content }}\n{% endfor %}"},
            "never learn to stop",
        ),
        (
            talk("a", "b"),
            {"template": EACH + "x{{ m.content }}{{ eos_token }}{% endfor %}"},
            "one token holds both",
        ),
        (
            talk("a", "one", "b", "two"),
            {"template": "{{ messages[-1].content }}{{ eos_token }}"},
            "Record 1: .*placed exactly.*message 2",
        ),
        (talk("a", "b"), {"template": "{{ ''.__class__.__mro__ }}"}, "unsafe"),
        (talk("a", "b"), {"template": "{{ 'a' * 10**10 }}"}, "too large"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_the_record_and_the_cause(export, row, options, message):
    with pytest.raises(WorkbenchError, match=message):
        export([talk("fine", "yes"), row], **options)


def test_a_template_that_runs_away_is_stopped(export, monkeypatch):
    monkeypatch.setattr("workbench.chat.template._SECONDS", 0.2)
    with pytest.raises(WorkbenchError, match="was stopped"):
        export(
            [talk("a", "b")] * 500,
            "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}",
        )


def test_conversations_that_fail_can_be_skipped_and_are_listed(export):
    bundle = export(
        [talk("a", "b"), [{"role": "tool", "content": "a"}, *talk("a", "b")], talk("c", "d")],
        INST_STYLE,
        skip_bad_rows=True,
    )
    run = bundle.manifest.inputs[0]
    assert ([row["record"] for row in bundle], run.records, run.source_records) == ([0, 2], 2, 3)
    assert "record 1" in run.skipped_rows[0]


def test_a_tool_call_that_the_template_ignores_is_counted_whatever_its_name(tmp_path):
    call = {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "a"}}]}
    source = write_jsonl(
        tmp_path / "a.jsonl", [{"messages": [{"role": "user", "content": "a"}, call]}]
    )
    bundle = workbench.export(source, SMOLLM, tmp_path / "out", chat=True)
    assert bundle.manifest.inputs[0].counts["messages_left_out_by_template"] == 1


def test_messages_as_json_text_and_two_system_prompts(tmp_path):
    messages = [{"role": "system", "content": "X"}, {"role": "assistant", "content": "yo"}]
    rows = [{"messages": json.dumps(messages), "system": system} for system in "XY"]
    found = workbench.records(write_jsonl(tmp_path / "a.jsonl", rows), chat=True)
    assert next(found).conversation.messages == messages
    with pytest.raises(WorkbenchError, match=r"line 2 .* differ"):
        next(found)


def test_a_template_that_writes_other_text_around_the_same_roles(export):
    lead = "{{ 'A: ' if 'ten' in m.content else 'Another: ' }}"
    template = EACH + lead + "{{ m.content | trim }}{{ eos_token }}{% endfor %}"
    answers = ["two", "ten", " ten", "a longer one", "two"]
    bundle = export([talk("one", answer) for answer in answers], template)
    assert [learnt(bundle, row) for row in bundle] == [
        [f" {answer.strip()}<|im_end|>"] for answer in answers
    ]


def call(arguments):
    function = {"name": "weather", "arguments": arguments}
    return {"role": "assistant", "content": "", "tool_calls": [{"function": function}]}


def model_folder(tmp_path, **settings):
    (folder := tmp_path / "model").mkdir()
    shutil.copy(hub_file(SMOLLM, "tokenizer.json"), folder)
    shutil.copy(hub_file(SMOLLM, "config.json"), folder)
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|im_end|>", **settings}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder


SAID = EACH + "{{ m.role }}\n{{ m.content }}{{ eos_token }}{% endfor %}"
PROMPT = "{{ 'assistant\\n' if add_generation_prompt }}"
THINKS = EACH + "{{ m.role }}\n{{ m.thinking }}|{{ m.content }}{{ eos_token }}{% endfor %}" + PROMPT


@pytest.mark.parametrize(
    "settings",
    [
        {"chat_template": "{{ bos_token }}" + SAID, "bos_token": None},
        {"chat_template": "{{ turn }}{{ a_token }}" + SAID, "a_token": "<repo_name>"},
        {
            "chat_template": "{{ b_token }}" + SAID,
            "extra_special_tokens": {"b_token": "<reponame>"},
        },
        {
            "chat_template": "<|turn|>" + SAID,
            "added_tokens_decoder": {"49152": {"content": "<|turn|>", "special": True}},
        },
        {
            "chat_template": [
                {"name": "default", "template": SAID},
                {"name": "tool_use", "template": "{{ tools | tojson }}" + SAID},
            ]
        },
        {"chat_template": THINKS},
    ],
    ids=["null", "named", "extra", "listed", "tool_use", "reasoning"],
)
def test_a_models_settings_are_read_and_saved_as_transformers_reads_them(
    settings, export, tmp_path
):
    from transformers import PreTrainedTokenizerFast

    messages = [*talk("Hi"), {"role": "assistant", "content": "Yo", "reasoning": "Hm"}]
    rows = [{"messages": messages}, {"messages": messages, "tools": [{"name": "weather"}]}]
    folder = model_folder(tmp_path, **settings)
    bundle = export(rows, spec=folder)
    for source in (folder, bundle.path / "tokenizer"):
        apply = PreTrainedTokenizerFast.from_pretrained(source).apply_chat_template
        expected = [apply(messages, row.get("tools"), return_dict=False) for row in rows]
        assert [row["input_ids"].tolist() for row in bundle] == expected
    shows_it = settings["chat_template"] == THINKS
    assert learnt(bundle, bundle[0]) == ["Hm|" * shows_it + "Yo<|im_end|>"]
    assert bundle.manifest.inputs[0].counts.get("messages_left_out_by_template") == 2 * (
        not shows_it
    )


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("| tojson", r'"{\"city\": \"Rome\"}"'),
        ("+ ''", '{"city": "Rome"}'),
        ("| items | list", "[('city', 'Rome')]"),
    ],
)
def test_arguments_that_are_json_text_are_parsed_if_need_be_and_counted_if_quoted(
    export, written, shown
):
    calls = "{% for c in m.tool_calls or [] %}{{ c.function.arguments WRITTEN }}{% endfor %}"
    template = SAID.replace("{{ eos", calls.replace("WRITTEN", written) + "{{ eos") + PROMPT
    bundle = export([[*talk("Hi"), call('{"city": "Rome"}')]], template)
    assert bundle.manifest.inputs[0].counts["arguments_quoted_twice"] == ("json" in written)
    assert learnt(bundle, bundle[0]) == [shown + "<|im_end|>"]


@pytest.mark.parametrize(
    ("opening", "closing", "last"),
    [
        ("{{ 'hm ' if loop.last and m.role != 'user' }}", "{{ eos_token }}", "hm Sun<|im_end|>"),
        (
            "",
            "{{ '<|endoftext|>' if loop.last and m.role != 'user' else eos_token }}",
            "Sun<|endoftext|>",
        ),
    ],
)
def test_a_template_that_writes_the_last_turn_differently(export, opening, closing, last):
    calls = "{% for c in m.tool_calls or [] %}{{ c.function.name }}{% endfor %}"
    turn = "{{ m.role }}\n" + opening + "{{ m.content }}" + calls + closing
    messages = [*talk("Hi"), call({}), {"role": "tool", "content": "dry"}, *talk("So?", "Sun")]
    bundle = export([messages], EACH + turn + "{% endfor %}" + PROMPT)
    first, second = learnt(bundle, bundle[0])
    assert (first, last.endswith(second)) == ("weather<|im_end|>", True)


def test_a_mask_does_not_depend_on_the_records_before(export):
    template = SAID.replace("m.content", "m.content.lstrip('\\n')")
    alone = export([talk("a", "    x = 1")], template)[0]["labels"].tolist()
    after = export([talk("a", "\n    y"), talk("a", "    x = 1")], template)[1]["labels"].tolist()
    assert after == alone


def test_a_sentencepiece_model_gives_the_ids_of_its_makers_encoder(export, mistral_model):
    from mistral_common.protocol.instruct.messages import UserMessage
    from mistral_common.protocol.instruct.request import ChatCompletionRequest
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

    [model] = mistral_model.parent.glob("*.model.v3")
    request = ChatCompletionRequest(messages=[UserMessage(content="Hi there")])
    prompt = MistralTokenizer.from_file(model).encode_chat_completion(request).tokens
    template = "<s>[INST] {{ messages[0].content }}[/INST] {{ messages[1].content }}</s>"
    ids = export([talk("Hi there", "Yo")], template, model)[0]["input_ids"].tolist()
    assert ids == [*prompt, *workbench.load_tokenizer(model).encode("Yo").ids, 2]


def test_arguments_are_parsed_on_request_also_by_the_bundle(cli, tmp_path):
    calls = "{% for c in m.tool_calls or [] %}{{ c.function.arguments | tojson }}{% endfor %}"
    (template := tmp_path / "t.jinja").write_text(SAID.replace("{{ eos", calls + "{{ eos") + PROMPT)
    text = '{"city":"Rome","arguments":"[1]","n":36893488147419103233}'
    as_text, as_object = ([*talk("Hi"), call(given)] for given in (text, json.loads(text)))
    source = write_jsonl(tmp_path / "in.jsonl", [{"messages": as_text}, {"messages": as_object}])
    job = ["export", source, "--chat", "-t", SMOLLM, "--chat-template", template, "-o"]
    assert "in quotes (the option parse_arguments" in cli(*job, tmp_path / "plain").out
    assert "in quotes" not in cli(*job, tmp_path / "out", "--parse-arguments").out
    bundle = workbench.open_bundle(tmp_path / "out")
    assert learnt(bundle, bundle[0]) == [
        '{"city": "Rome", "arguments": "[1]", "n": 36893488147419103233}<|im_end|>'
    ]
    assert bundle.encode(as_text) == bundle[1]["input_ids"].tolist()
    assert workbench.verify(bundle.path, full=True).problems == []


@pytest.mark.parametrize("more", [{}, {"refusal": "No"}, {"tool_calls": []}])
def test_an_answer_that_is_null_is_not_trained_as_an_empty_one(export, more):
    with pytest.raises(WorkbenchError, match="assistant with no content"):
        export([[*talk("Hi"), {"role": "assistant", "content": None, **more}]])


def test_the_older_form_of_a_call_is_a_tool_call(export):
    older = {"role": "assistant", "content": None, "function_call": {"name": "weather"}}
    calls = "{% for c in m.tool_calls or [] %}{{ c.function.name }}{% endfor %}"
    bundle = export([[*talk("Hi"), older]], SAID.replace("{{ eos", calls + "{{ eos") + PROMPT)
    assert learnt(bundle, bundle[0]) == ["weather<|im_end|>"]


@pytest.mark.parametrize(
    ("more", "asked"),
    [
        ({"input": float("nan"), "tools": float("nan"), "history": float("nan")}, "Add"),
        ({"input": 0}, "Add\n0"),
        ({"input": "", "context": "1"}, "Add\n1"),
        ({"input": ["b", None]}, None),
        ({"input": "1", "context": "2"}, None),
        ({"system": {"a": 1}}, None),
    ],
)
def test_the_input_of_an_instruction_is_never_changed_or_lost(tmp_path, more, asked):
    source = write_jsonl(tmp_path / "in.jsonl", [{"instruction": "Add", "output": "ok", **more}])
    if asked:
        [record] = workbench.records(source, chat=True)
        assert record.conversation == (talk(asked, "ok"), None)
    else:
        with pytest.raises(WorkbenchError, match=next(iter(more))):
            list(workbench.records(source, chat=True))


def test_rows_without_loss_are_counted(export):
    bundle = export([talk("so " * 99, "ok")], max_length=16, overflow="split")
    bare = sum((row["labels"] < 0).all() for row in bundle)
    assert bundle.manifest.inputs[0].counts["rows_without_loss"] == bare > 5


@pytest.mark.parametrize("order", [1, -1])
def test_conversations_and_plain_text_do_not_share_a_store(order, cli, tmp_path):
    plain = ["sample:code", "--add", "none", "--special-strings", "tokens", "--keep", ""]
    first, second = [plain, ["sample:chat", "--chat"]][::order]
    store = ["-t", SMOLLM, "-o", tmp_path / "out", "--format", "sqlite"]
    cli("export", *first, *store)
    assert "made with chat = " in cli("export", *second, *store, "--append", status=1).err


@pytest.mark.parametrize("prompt", ["Hi", talk("Hi")])
def test_a_chosen_answer_gets_its_prompt(tmp_path, prompt):
    row = {"prompt": prompt, "chosen": talk("Hi", "Yo")[1:], "system_prompt": "Be kind"}
    source = write_jsonl(tmp_path / "in.jsonl", [row, row | {"chosen": talk("Hi", "Yo")}])
    assert [r.text for r in workbench.records(source, chat=True, fields="chosen")] == [
        "Be kind\nHi\nYo"
    ] * 2


@pytest.mark.parametrize("change", [{"eos_token": "<|endoftext|>"}, {"chat_template": " " + SAID}])
def test_a_store_refuses_a_tokenizer_whose_settings_have_changed(change, cli, tmp_path):
    folder = model_folder(tmp_path, chat_template=SAID)
    store = ["--chat", "-t", folder, "-o", tmp_path / "out", "--format", "sqlite"]
    cli("export", "sample:chat", *store)
    settings = folder / "tokenizer_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | change))
    more = write_jsonl(tmp_path / "in.jsonl", [{"messages": talk("Hi", "Yo")}])
    assert "another tokenizer" in cli("export", more, *store, "--append", status=1).err
    cli("export", more, *store[:2], tmp_path / "out", *store[3:], "--append")
