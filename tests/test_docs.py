"""The manual's examples run, and it names every option."""

import ast
import doctest
import importlib
import re
import shlex
from pathlib import Path

import pytest

from scripts import reference
from tests.support import ROOT
from workbench.cli import build_parser
from workbench.config import CompareOptions, DataOptions, Preparation
from workbench.config.export import ExportOptions
from workbench.config.families import FILES, NAMED
from workbench.config.file import Config
from workbench.config.option_names import option_info

DOCS = ROOT / "docs"


def text_of(page):
    return (DOCS / page).read_text(encoding="utf-8")


def blocks(page, language=r"\w+"):
    return re.findall(rf"(?s)```{language}\n(.*?)```", text_of(page))


RELEASED = "../tests/released/0.1.0/manual"


@pytest.mark.parametrize(
    "page",
    [
        "../README.md",
        "python.md",
        *(
            pytest.param(page, marks=pytest.mark.long)
            for page in ("guide.md", f"{RELEASED}/README.txt", f"{RELEASED}/guide.txt")
        ),
    ],
)
def test_the_examples_run_in_order(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, commands = {}, 0
    for language, code in re.findall(r"(?s)```(\w*)\n(.*?)```", text_of(page)):
        if language == "toml":
            Path("news.toml").write_text(code)
        elif language == "python":
            exec(code, names)
        for line in code.replace("\\\n", "").splitlines():
            if line.startswith("workbench "):
                commands += 1
                cli(*shlex.split(line)[1:])
    assert "workbench" in names and (commands >= 4 or page == "python.md")


def test_the_config_page_has_every_option_and_its_example_runs(cli, tmp_path):
    [example] = blocks("config.md", "toml")
    for model in (DataOptions, Preparation, CompareOptions, ExportOptions):
        assert [name for name in model.describe() if not re.search(rf"\b{name}\b", example)] == []
    Config.from_toml(example, "config.md").save(tmp_path / "workbench.toml")
    cli("export", "--config", tmp_path / "workbench.toml", "-o", tmp_path / "out")


@pytest.mark.parametrize("path", reference.GENERATED, ids=lambda path: path.name)
def test_generated_files_are_up_to_date(path):
    assert path.read_text(encoding="utf-8") == reference.GENERATED[path](), "Run: make reference"


def test_every_command_and_option_has_help_and_is_in_the_reference():
    for command in reference.commands(build_parser()):
        assert command.description
        assert [action.dest for action in command.documented if not action.help] == []
    for model in [*reference.SECTIONS, *(family.backend.options_model for family in NAMED + FILES)]:
        for name, option in model.describe().items():
            assert option.help.endswith(".") and f"| `{name}` |" in text_of("reference.md"), name


@pytest.mark.parametrize("module", ["api", "backends.base", "backends.word.base", "config.file"])
def test_the_examples_in_docstrings(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(importlib.import_module(f"workbench.{module}"))
    assert (results.failed, results.attempted > 0) == (0, True)


def test_messages_name_options_and_never_flags():
    """Or a Python caller would be told a flag. The server's own flags are for its operator."""
    sources = [
        p for p in (ROOT / "workbench").rglob("*.py") if p.parent.name not in ("cli", "server")
    ]
    trees = {path: ast.parse(path.read_text(encoding="utf-8")) for path in sources}
    calls = [n for tree in trees.values() for n in ast.walk(tree) if isinstance(n, ast.Call)]
    messages = [ast.unparse(c) for c in calls if re.search("(Error|Message)$", ast.unparse(c.func))]
    assert set(re.findall(r" (--[a-z-]+)", " ".join(messages))) == {"--allow-folder"}
    named = set(re.findall(r"Option\('(\w+)'", " ".join(map(ast.unparse, calls))))
    assert {name for name in named if not option_info(name).help} == {"data", "appended", "fail_on"}


def test_links_lead_somewhere():
    for page in [*DOCS.glob("*.md"), ROOT / "README.md"]:
        for target, anchor in re.findall(
            r"\]\(([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(
                    r"(?m)^#+ (.*)", (page.parent / target).read_text(encoding="utf-8")
                )
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
