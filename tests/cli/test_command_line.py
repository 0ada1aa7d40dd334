import re
import subprocess
import sys
import tomllib

import pytest

import workbench
from tests.support import GPT2, ROOT, write_jsonl
from workbench.cli import COMMANDS
from workbench.config.file import Config
from workbench.errors import WorkbenchError


def test_tokenize_as_json(cli):
    words, gpt2 = cli("tokenize", "ok 🦉", "-t", "whitespace", "-t", GPT2, "--json").lines
    assert (words["record"], words["tokenizer"], words["gaps"]) == (0, "whitespace", [[2, 3]])
    assert words["tokens"][0] == {"id": None, "piece": "ok", "start": 0, "end": 2, "kind": "word"}
    assert gpt2["tokens"][0] == {"id": 482, "piece": "ok", "start": 0, "end": 2, "kind": "word"}


def test_with_data_a_word_tokenizer_has_the_ids_of_the_export(cli, tmp_path):
    lines = cli("tokenize", "--data", "sample:posts", "-t", "tfds", "--json").lines
    bundle = workbench.export("sample:posts", "tfds", tmp_path / "out")
    assert [[t["id"] for t in line["tokens"]] for line in lines] == [
        row["input_ids"].tolist() for row in bundle
    ]


def test_tokens_in_a_terminal(cli):
    out = cli("tokenize", "ok 🦉\x1b[2J[red]", "-t", GPT2, "-t", "tfds").out
    assert "│ok│·‹f0 9f›│‹a6›│‹89›│\\x1b│" in out
    assert "│ok⟦🦉\\x1b[⟧│2J⟦[⟧│red│⟦]⟧" in out


def test_option_flags_reach_the_tokenizers_that_have_them(cli):
    flags = [
        "--set",
        "alphanum_only=false",
        "--reserved",
        "<s>",
        "--strip-whitespace",
        "--prefix",
        "<s> ",
    ]
    tfds, _ = cli("tokenize", "a . b", "-t", "tfds", "-t", "bytes", *flags, "--json").lines
    assert [token["piece"] for token in tfds["tokens"]] == ["<s>", "a", ".", "b"]
    assert "alphanum_only = true" in cli("tokenizers", "tfds").out


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["records"], 2, "Give DATA"),
        (["tokenize", "a"], 2, "-t"),
        (["tokenize", "-t", "bytes"], 2, "either a TEXT"),
        (["tokenize", "a", "-t", "bytes", "--set", "lower=true"], 2, "has the option"),
        (["export", "sample:posts", "-t", "bytes", "-t", "chars", "-o", "x"], 2, "Say which"),
        (["records", "sample:news", "--limit", "0"], 2, "Invalid value for --limit"),
        (["records", "sample:new"], 1, "sample:news"),
        (["records", "sample:news", "--encoding", "klingon"], 2, "not a text encoding"),
        (["records", "--config", "nowhere.toml"], 1, "can't be read"),
        (["verify", "nowhere"], 1, "not a complete bundle"),
        (["compare", "sample:posts", "-t", "bytes", "--by", "lang"], 1, "Choose one with --by"),
    ],
)
def test_a_wrong_call(cli, arguments, status, message):
    assert message in cli(*arguments, status=status).err


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_screen_and_names_every_flag(command, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    short, full = cli(command, "--help").out, cli(command, "--help-all").out
    flags = set(re.findall(r"(?m)^  (?:-\w \S+, )?(--[\w-]+)", full))
    assert len(short.splitlines()) <= 40
    assert flags - set(re.findall(r"--[\w-]+", short)) <= {"--help-all", "--traceback"}


def test_help_imports_nothing_heavy():
    script = (
        "import sys, workbench.cli as c; c.build_parser()\n"
        "print({'numpy', 'pyarrow', 'regex', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_switch_in_a_config_can_be_turned_off(cli, tmp_path):
    tokenizer = {"spec": "tfds", "drop_punctuation": True}
    Config.of("sample:posts", [tokenizer], lower=True, text=True).save(path := tmp_path / "a.toml")
    off = ["--no-lower", "--no-text", "--no-drop-punctuation"]
    cli("export", "--config", path, *off, "-o", tmp_path / "out")
    stored = Config.load(tmp_path / "out")
    assert (stored.data.prepare, stored.export.text) == ({}, False)
    assert "drop_punctuation" not in stored.tokenizers[0].options


def test_a_bug_is_not_passed_off_as_bad_input(cli, monkeypatch):
    monkeypatch.setattr("workbench.data.readers.json.parse_lines", lambda content: {}["bug"])
    with pytest.raises(KeyError):
        list(workbench.records("sample:posts"))
    told = cli("records", "sample:posts", status=1).err
    assert ("a bug in the workbench" in told, "Traceback" in told) == (True, False)
    assert "Traceback" in cli("records", "sample:posts", "--traceback", status=1).err


def test_an_export_imports_only_the_libraries_that_it_uses(tmp_path):
    script = (
        "import sys, workbench; workbench.export('sample:posts', 'whitespace', sys.argv[1])\n"
        "print({'spacy', 'streamlit', 'tensorflow_datasets', 'tokenizers', 'altair'} & "
        "set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, tmp_path / "out"], text=True)
        == "set()\n"
    )


def test_a_closed_pipe_is_no_error(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "word " * 20}] * 20_000)
    command = [sys.executable, "-m", "workbench", "records", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_config_finds_its_files_from_wherever_it_is_used(cli, tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    write_jsonl(tmp_path / "project" / "a.jsonl", [{"text": "A b"}])
    twice = ["whitespace", {"spec": "whitespace", "name": "low", "lower": True}]
    Config.of("a.jsonl", twice, limit=5, format="jsonl").save("workbench.toml")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "project").rename("moved")
    cli("export", "--config", "moved/workbench.toml", "-t", "low", "-o", "out")
    assert workbench.open_bundle("out").tokenizer.vocabulary.ids == {"a": 2, "b": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 3", "newer workbench"),
        ("[data]\nfeilds = []", "Did you mean fields"),
        ("[data.prepare.text]\nprefx = 'a'", "Did you mean prefix"),
        ("[export]\nformat = 'csv'", "is not one of"),
        ("[[tokenizers]]\nspec = 'a'\n[[tokenizers]]\nspec = 'a'", "two tokenizers are called"),
        ("data = [", "not valid TOML"),
    ],
)
def test_a_wrong_config(text, message):
    with pytest.raises(WorkbenchError, match=message):
        Config.from_toml(text, "workbench.toml")


def test_both_ways_to_start_the_app_have_the_same_safe_settings():
    text = (ROOT / ".streamlit" / "config.toml").read_text()
    assert text == (ROOT / "workbench" / "ui" / "server" / "streamlit.toml").read_text()
    settings = tomllib.loads(text)
    assert (settings["server"]["address"], settings["browser"]["gatherUsageStats"]) == (
        "127.0.0.1",
        False,
    )


def test_a_config_with_no_source_does_not_export_the_sample(cli, tmp_path):
    (config := tmp_path / "c.toml").write_text('[[tokenizers]]\nspec = "bytes"\n')
    job = ["--config", config, "-o", tmp_path / "out"]
    assert "names no data" in cli("export", *job, status=2).err
    assert "40 of 40" in cli("export", "sample:posts", *job).out
