"""The main job from an installed package, far from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.ui.browser import Tab, server
from tests.ui.test_jobs import the_main_job

pytestmark = pytest.mark.long
UV = Path(sys.executable).with_name("uv")


def run(*command, **settings):
    return subprocess.run(command, check=True, capture_output=True, text=True, **settings).stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A new environment with only the dependencies that the package declares: from the wheel, or
    for `make test-install` from the last commit's git URL, on another Python."""
    folder, other = tmp_path_factory.mktemp("installed"), os.environ.get("OTHER_PYTHON")
    run(UV, "venv", "-p", other or sys.executable, folder / "env")
    if not other:
        run(UV, "build", "--wheel", "-o", folder, ROOT)
    package = f"git+{ROOT.as_uri()}" if other else next(folder.glob("*.whl"))
    run(UV, "pip", "install", "-p", folder / "env", "-c", ROOT / "requirements.txt", package)
    return folder / "env" / "bin"


def test_the_installed_package_does_the_main_job(installed, browser, tmp_path):
    with server(tmp_path, command=[installed / "workbench", "--no-browser", "--port"]) as address:
        tab = Tab(browser, address).open().sees("60 records")
        the_main_job(tab, tmp_path)
        assert tab.errors == []


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        (["records", "hf:a/b"], "hf"),
        (["compare", "sample:posts", "-t", "bytes", "--scheduler", "127.0.0.1:1"], "cluster"),
    ],
)
def test_a_missing_extra_gives_its_install_command(installed, arguments, extra):
    result = subprocess.run(
        [installed / "workbench", *arguments], capture_output=True, text=True, check=False
    )
    assert (result.returncode, f'pip install ".[{extra}]"' in result.stderr) == (1, True)


def test_a_plug_in_of_one_file_as_the_docs_show_it(installed, tmp_path):
    from tests.test_docs import blocks

    (tmp_path / "syllables.py").write_text(
        next(b for b in blocks("architecture.md", "python") if "WordTokenizer" in b)
    )
    (tmp_path / "pyproject.toml").write_text(
        next(b for b in blocks("architecture.md", "toml") if "entry-points" in b)
    )
    run(UV, "pip", "install", "-p", installed / "python", tmp_path)
    assert "│to│ke│ni│zer│" in run(
        installed / "workbench", "tokenize", "tokenizer", "-t", "syllables"
    )
    run(
        installed / "workbench",
        "export",
        "sample:news",
        "-t",
        "syllables",
        "--min-count",
        "2",
        "-o",
        tmp_path / "out",
    )
    assert "All 60 records" in run(installed / "workbench", "verify", "--full", tmp_path / "out")
