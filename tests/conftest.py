import base64
import json
import os
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from tests.support import GPT2, hub_file, sample_texts

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", 100)),
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test is skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def mistral_model():
    """A SentencePiece model with byte fallback."""
    return Path(find_spec("mistral_common").origin).parent / "data" / "tokenizer.model.v1"


@pytest.fixture(scope="session")
def r50k_file(tmp_path_factory):
    """OpenAI's r50k_base.tiktoken, rebuilt from GPT-2's vocabulary."""
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    byte_of = {character: byte for byte, character in bytes_to_unicode().items()}
    vocabulary = json.loads(hub_file(GPT2, "vocab.json").read_bytes())
    del vocabulary["<|endoftext|>"]
    path = tmp_path_factory.mktemp("tiktoken") / "r50k_base.tiktoken"
    path.write_bytes(
        b"".join(
            b"%s %d\n" % (base64.b64encode(bytes(byte_of[c] for c in token)), rank)
            for token, rank in sorted(vocabulary.items(), key=lambda entry: entry[1])
        )
    )
    return path


@pytest.fixture(scope="session")
def subwords_file(tmp_path_factory):
    from workbench.data.sources.tfds_catalogue import text_module

    encoder = text_module("subword_text_encoder").SubwordTextEncoder.build_from_corpus(
        sample_texts(), 900, reserved_tokens=["<start>"]
    )
    path = tmp_path_factory.mktemp("subwords") / "news.subwords"
    lines = [f"'{subword}'" for subword in encoder.subwords if "\n" not in subword]
    text_module("text_encoder").write_lines_to_file("SubwordTextEncoder", str(path), lines, {})
    return path


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""
    from workbench.cli import run

    def call(*arguments, status=0):
        try:
            found = run([str(argument) for argument in arguments])
        except SystemExit as ended:
            found = ended.code
        out, err = capsys.readouterr()
        assert found == status, err
        lines = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else []
        return SimpleNamespace(out=out, err=err, lines=lines)

    return call


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a few kilobytes of data many shards."""
    from workbench.data import blocks
    from workbench.data.readers import arrow, file, parquet
    from workbench.data.sources import files

    for module in (blocks, arrow, file, files, parquet):
        monkeypatch.setattr(module, "BLOCK_BYTES", 3000)
