"""The manual's examples run, and it names every option."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support import ROOT
from workbench.backends.families import FILES, NAMED
from workbench.config import CompareOptions, Config
from workbench.data import DataOptions, Preparation
from workbench.formats import ExportOptions

DOCS = ROOT / "docs"


def text_of(page):
    return (DOCS / page).read_text(encoding="utf-8")


def blocks(page, language=r"\w+"):
    return re.findall(rf"(?s)```{language}\n(.*?)```", text_of(page))


@pytest.mark.parametrize("page", [pytest.param("guide.md", marks=pytest.mark.long), "../README.md"])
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
    assert commands >= 4


def test_the_config_page_has_every_option_and_its_example_runs(cli, tmp_path):
    [example] = blocks("config.md", "toml")
    for model in (DataOptions, Preparation, CompareOptions, ExportOptions):
        assert [name for name in model.model_fields if not re.search(rf"\b{name}\b", example)] == []
    Config.from_toml(example, "config.md").save(tmp_path / "workbench.toml")
    cli("export", "--config", tmp_path / "workbench.toml", "-o", tmp_path / "out")


def test_the_tokenizers_page_has_every_option():
    options = {
        name for family in NAMED + FILES for name in family.backend.options_model.model_fields
    }
    assert [name for name in options if f"`{name}`" not in text_of("tokenizers.md")] == []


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


def test_each_flag_that_a_message_advises_is_real_and_has_a_name_in_the_app():
    from workbench.ui.messages import CONTROLS, in_app_words

    def flags_in(*patterns):
        paths = [path for pattern in patterns for path in (ROOT / "workbench").glob(pattern)]
        source = "".join(path.read_text(encoding="utf-8") for path in paths)
        return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", source))

    named = {flag.split()[0] for flag in CONTROLS}
    advised = flags_in("*.py", "backends/*.py", "bundle/*.py", "c[ho]*/*.py", "data/**/*.py")
    not_in_the_app = {"--allow-folder", "--append", "--config", "--data", "--fail-on"}
    assert advised - named == not_in_the_app | {"--scheduler", "--workers"}
    assert {flag.replace("--no-", "--") for flag in named} <= flags_in("cli/*.py")
    assert in_app_words("use --split-by or --split.") == "use “Split by” or “Split”."
