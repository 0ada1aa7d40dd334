"""The Hub's refusals, from a stand-in for it on loopback."""

import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import GPT2
from workbench.backends import load_tokenizer


class Refusing(BaseHTTPRequestHandler):
    def do_GET(self):
        codes = {"gated": (401, "GatedRepo"), "revision": (404, "RevisionNotFound")}
        status, code = next((v for k, v in codes.items() if k in self.path), (404, "RepoNotFound"))
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def tokenize(spec, port, **environment):
    environment = {**os.environ, "HF_ENDPOINT": f"http://127.0.0.1:{port}", **environment}
    command = [sys.executable, "-m", "workbench", "tokenize", "ok", "-t", spec, "--json"]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=60, check=False
    )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("hf:team/gated", "hf auth login"),
        ("hf:openai-community/gpt3", "Did you mean openai-community/gpt2"),
        ("hf:team/model@v9", 'no revision "v9"'),
    ],
)
def test_a_refusal_says_what_to_do(spec, message, hub, tmp_path):
    result = tokenize(spec, hub, HF_HOME=str(tmp_path))
    assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (
        1,
        True,
        False,
    )


@pytest.mark.long
@pytest.mark.long
def test_a_hub_that_never_answers(tmp_path):
    load_tokenizer(GPT2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        assert "can't be reached" in tokenize(GPT2, port, HF_HOME=str(tmp_path)).stderr
        assert '"id":482' in tokenize(GPT2, port, HF_ASSETS_CACHE=str(tmp_path)).stdout


def test_only_tokenizer_files_are_fetched_and_a_commit_can_be_named(tmp_path):
    origin = load_tokenizer(GPT2).origin
    assert len(origin.partition("@")[2]) == 40
    command = [sys.executable, "-m", "workbench", "tokenize", "ok", "-t", origin]
    subprocess.run(
        command, env={**os.environ, "HF_HOME": str(tmp_path)}, check=True, capture_output=True
    )
    fetched = {path.name for path in tmp_path.glob("hub/*/snapshots/*/*")}
    assert fetched == {"tokenizer.json", "tokenizer_config.json", "config.json"}
