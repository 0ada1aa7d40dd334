"""Who is served, and what they can reach. All on loopback."""

import http.client
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

import workbench
from tests.support import GPT2, ROOT, hub_file, write_jsonl
from tests.ui.browser import Tab, free_port, server
from workbench.backends import load_tokenizer
from workbench.errors import WorkbenchError
from workbench.ui.workers.jobs import Job
from workbench.ui.workers.process import StoppedError, Worker

WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}
ROUTES = [
    ("GET", "/", {}),
    ("GET", "/export", {}),
    ("GET", "/_stcore/stream", WEBSOCKET),
    ("GET", "/_stcore/health", {}),
    ("PUT", "/_stcore/upload_file/a/b", {}),
    ("GET", "/media/a.csv", {}),
]


def statuses(address, routes=ROUTES, **headers):
    found = []
    for method, path, own in routes:
        connection = http.client.HTTPConnection("127.0.0.1", urlsplit(address).port, timeout=20)
        connection.request(method, path, headers=own | headers)
        found.append(connection.getresponse().status)
        connection.close()
    return found


@pytest.mark.parametrize("way", ["workbench", "streamlit"])
def test_however_it_is_started_it_serves_only_this_machine(way, tmp_path):
    streamlit = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        ROOT / "app.py",
        "--server.headless=true",
        "--server.port",
    ]
    with server(tmp_path, command=streamlit if way == "streamlit" else None) as address:
        assert statuses(address, ROUTES[:4]) == [200, 200, 101, 200]
        assert set(statuses(address, Host="rebound.example.org")) == {403}
        assert set(statuses(address, Origin="http://localhost:1")) == {403}
        sockets = [c for child in psutil.Process().children() for c in child.net_connections()]
        port = urlsplit(address).port
        assert {c.laddr.ip for c in sockets if c.status == "LISTEN" and c.laddr.port == port} == {
            "127.0.0.1"
        }


def test_a_shared_server_needs_its_token_and_keeps_to_its_folders(browser, tmp_path):
    for name in ("workspace", "corpora", "private"):
        (tmp_path / name).mkdir()
        write_jsonl(tmp_path / name / "a.jsonl", [{"text": f"in {name}"}])
    (tmp_path / "workspace" / "link.jsonl").symlink_to(tmp_path / "private" / "a.jsonl")
    with server(
        tmp_path / "workspace",
        "--allow-host",
        "team.example.org",
        "--allow-folder",
        tmp_path / "corpora",
    ) as address:
        bearer = {"Authorization": f"Bearer {address.partition('token=')[2]}"}
        assert (
            set(statuses(address)) == set(statuses(address, Authorization="Bearer wrong")) == {403}
        )
        assert statuses(address, ROUTES[:4], **bearer, Host="team.example.org") == [
            200,
            200,
            101,
            200,
        ]
        assert set(statuses(address, **bearer, Host="other.example.org")) == {403}
        assert set(statuses(address, **bearer, Origin="https://other.example.org")) == {403}

        tab = Tab(browser, address).open(data="../corpora/a.jsonl")
        assert "token=" not in tab.page.url
        expect(tab.page.locator(".editor")).to_have_value("in corpora")
        tab.go("Export").enter("Folder", "../private/out").sees("outside the folders")
        tab.open(data="link.jsonl").sees("outside the folders")
        expect(tab.page.get_by_text("in private")).to_have_count(0)


def test_every_kind_of_path_is_held_to_the_folders(tmp_path, monkeypatch):
    inside, outside = tmp_path / "inside", tmp_path / "outside"
    for folder in (inside / "data", inside / "model", outside):
        folder.mkdir(parents=True)
    secret = write_jsonl(outside / "a.jsonl", [{"text": "secret"}])
    bundle = workbench.export(
        secret, "whitespace", outside / "bundle", format="tfds", text=True
    ).path
    (inside / "data" / "a.jsonl").symlink_to(secret)
    (inside / "up").symlink_to(outside)
    (inside / "model" / "tokenizer.json").write_bytes(hub_file(GPT2, "tokenizer.json").read_bytes())
    (inside / "model" / "chat_template.jinja").symlink_to(secret)
    monkeypatch.chdir(inside)
    monkeypatch.setenv("WORKBENCH_FOLDERS", str(inside))
    sources = [
        "../outside/a.jsonl",
        "../out*/a.jsonl",
        "data",
        "*/a.jsonl",
        "*/../outside/a.jsonl",
        "up",
        f"tfds:{bundle}",
        f"hf:{outside}",
    ]
    attempts = [
        *(lambda source=source: list(workbench.records(source)) for source in sources),
        *(
            lambda spec=spec: load_tokenizer(spec)
            for spec in ["model", bundle, f"spacy:{outside}", f"tiktoken:{outside}/a.tiktoken"]
        ),
        lambda: load_tokenizer(
            "whitespace", vocabulary=str(bundle / "tokenizer" / "vocabulary.json")
        ),
        lambda: workbench.open_bundle("up/bundle"),
        lambda: workbench.Config.load(bundle),
        lambda: workbench.export("sample:posts", "bytes", "up/new"),
        lambda: workbench.train("sample:posts", "../new"),
    ]
    for attempt in attempts:
        with pytest.raises(WorkbenchError, match=r"outside the folders|only a Hub id"):
            attempt()


@pytest.mark.long
def test_with_no_network_it_opens_and_says_why_in_one_pane(browser, tmp_path):
    offline = {"HF_HOME": str(tmp_path / "empty"), "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    with server(tmp_path, environment=offline) as address:
        tab = Tab(browser, address).open()
        expect(tab.pane(GPT2)).to_contain_text("can't be reached")
        expect(tab.page.locator(".flow")).to_have_count(3)


def test_a_port_in_use(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in cli("--port", taken.getsockname()[1], status=1).err


def test_a_shared_job_runs_until_its_last_watcher_leaves():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        job = Job("key", "compare", "Comparing", Path(), process, watchers={"a", "b"})
        job.leave("a")
        assert not job.was_cancelled
        job.leave("b")
        assert job.was_cancelled


def test_a_worker_that_hangs_or_crashes_is_replaced():
    worker = Worker("workbench.ui.workers.reading")
    first = worker.call(30, os.getpid)
    with pytest.raises(StoppedError, match="was stopped"):
        worker.call(0.2, time.sleep, 60)
    with pytest.raises(StoppedError, match="crashed"):
        worker.call(30, os._exit, 1)
    assert worker.call(30, os.getpid) != first
