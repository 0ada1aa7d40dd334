"""Each fault is really caused, on a real process."""

import json
import os
import pickle
import re
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

import workbench
from tests.support import BERT, sample, write_jsonl
from workbench.bundle.writer.job import Export
from workbench.config import OutputOptions, WorkerOptions
from workbench.errors import WorkbenchError

IN_PROCESSES = r"regex:\S+"  # a tokenizer that holds the GIL
# Small blocks, so that a small file is a long job of many shards.
COMMAND = (
    "from workbench.data.readers import file; file.BLOCK_BYTES = 3000; from workbench.cli import "
    "main; main()"
)


def start(*arguments, **settings):
    command = [sys.executable, "-c", COMMAND, "export", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **settings)


def midway(process, folder):
    """Stop the process once it has staged some shards."""
    while len(list(folder.glob(".out.partial/shards/*.arrow"))) < 8:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    process.send_signal(signal.SIGSTOP)
    return process


@pytest.fixture
def job(tmp_path, small_blocks):
    rows = [{"text": f"{n} {text}"} for n in range(15) for text in sample("news", "article")]
    return [write_jsonl(tmp_path / "in.jsonl", rows), "-t", IN_PROCESSES, "-o", tmp_path / "out"]


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def killed_midway(job, tmp_path, *more):
    process = midway(start(*job, "--workers", 1, *more), tmp_path)
    process.kill()
    process.communicate()


@pytest.mark.parametrize("error", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.long
def test_a_stopped_export_leaves_the_old_bundle_and_resumes_to_the_same_bytes(
    job, error, cli, tmp_path
):
    workbench.export("sample:posts", "bytes", tmp_path / "out")
    old = files(tmp_path / "out")
    process = midway(start(*job, "--overwrite", "--workers", 2), tmp_path)
    workers = psutil.Process(process.pid).children()
    process.send_signal(error)
    process.send_signal(signal.SIGCONT)
    assert "Traceback" not in process.communicate()[1]
    psutil.wait_procs(workers, 5, None)
    assert workers
    assert not [worker for worker in workers if worker.is_running() and worker.status() != "zombie"]
    assert files(tmp_path / "out") == old

    damaged, kept, *_ = sorted(tmp_path.glob(".out.partial/shards/*.arrow"))
    damaged.write_bytes(damaged.read_bytes()[:100] + bytes(500))
    os.link(kept, tmp_path / "witness")
    kept_until = []
    job_again = workbench.Config.of(job[0], [IN_PROCESSES])
    export = Export(
        job_again, tmp_path / "out", OutputOptions(overwrite=True), workers=WorkerOptions(workers=1)
    )
    export.on_progress = lambda _: kept_until.append(kept.samefile(tmp_path / "witness"))
    export.run()
    assert all(kept_until)
    cli("export", *job[:-1], tmp_path / "unbroken", "--workers", 1)
    assert files(tmp_path / "out") == files(tmp_path / "unbroken")
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("kind", ["parquet", "sqlite", "bin"])
def test_a_full_disk(job, kind, cli, tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    job += ["--format", kind, "--add", "none", "--workers", 1]
    process = start(*job, preexec_fn=no_room)
    message = process.communicate()[1]
    assert (process.returncode, "Traceback" in message, "can't be written" in message) == (
        1,
        False,
        True,
    )
    assert not (tmp_path / "out").exists()
    assert list(tmp_path.glob(".out.partial/shards/*"))
    cli("export", *job)
    cli("verify", tmp_path / "out", "--full", "--workers", 1)


def test_a_killed_append_leaves_the_store_as_it_was(job, cli, tmp_path):
    workbench.export("sample:posts", IN_PROCESSES, tmp_path / "out", format="sqlite")
    old = files(tmp_path / "out")
    killed_midway(job, tmp_path, "--append")
    assert files(tmp_path / "out") == old
    cli("export", *job, "--append", "--workers", 1)
    assert len(workbench.open_bundle(tmp_path / "out")) == 40 + 900


def test_changed_input_or_config_is_never_mixed_in(job, cli, tmp_path):
    job += ["--workers", 1]
    killed_midway(job, tmp_path)
    assert "The config changed" in cli("export", *job, "--lower", status=1).err
    before = job[0].stat()
    job[0].write_text(job[0].read_text().replace("goat", "boat"))
    os.utime(job[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "in.jsonl has changed" in cli("export", *job, status=1).err
    assert "Starting over" in cli("export", *job, "--restart").err
    cli("verify", tmp_path / "out", "--full", "--workers", 1)


def test_two_exports_to_one_place(job, cli, tmp_path):
    process = midway(start(*job, "--workers", 1), tmp_path)
    try:
        assert "Another export" in cli("export", *job, "--overwrite", status=1).err
    finally:
        process.send_signal(signal.SIGCONT)
    process.communicate()
    assert process.returncode == 0
    assert workbench.verify(tmp_path / "out")


def test_overwrite_replaces_a_bundle_and_nothing_else(tmp_path):
    out = tmp_path / "out"
    workbench.export("sample:posts", BERT, out, format="jsonl")
    (out / "notes.txt").write_text("mine")
    (out / "tokenizer" / "mine.txt").write_text("mine")
    with pytest.raises(WorkbenchError, match="overwrite=True"):
        workbench.export("sample:posts", "bytes", out)
    workbench.export("sample:posts", "bytes", out, overwrite=True)
    assert set(map(str, files(out))) == {
        *["notes.txt", "tokenizer/mine.txt", "README.md", "manifest.json", "workbench.toml"],
        "train-00000.parquet",
    }
    for other in (out / "tokenizer", out / "notes.txt"):
        with pytest.raises(WorkbenchError, match="is not a bundle"):
            workbench.export("sample:posts", "bytes", other, overwrite=True)


def test_a_kill_between_the_two_renames_loses_no_bundle(tmp_path):
    out = workbench.export("sample:posts", "bytes", tmp_path / "out").path
    old = files(out)
    dying = (
        "import os, pathlib, sys, workbench; rename = pathlib.Path.rename\n"
        "pathlib.Path.rename = lambda a, b: os._exit(9) if a.name == 'draft' else rename(a, b)\n"
        "workbench.export('sample:code', 'bytes', sys.argv[1], overwrite=True)"
    )
    assert subprocess.run([sys.executable, "-c", dying, out], check=False).returncode == 9
    with pytest.raises(WorkbenchError, match="already holds a bundle"):
        workbench.export("sample:code", "bytes", out)
    assert files(out) == old


@pytest.mark.parametrize("folder", ["deleted", "shards"])
def test_a_kill_while_the_old_bundle_or_the_shards_are_deleted(folder, tmp_path):
    out = workbench.export("sample:posts", "bytes", tmp_path / "out").path
    dying = f"""import os, shutil, sys, workbench
remove = shutil.rmtree
def dying(path, **settings):
    if path.name == "deleted" and path.exists() and {folder == "deleted"}:
        os._exit(9)
    if path.name == ".out.partial" and (path / "export.json").exists():
        remove(path / "shards")
        os._exit(9)
    remove(path, **settings)
shutil.rmtree = dying
workbench.export("sample:code", "bytes", sys.argv[1], overwrite=True)"""
    assert subprocess.run([sys.executable, "-c", dying, out], check=False).returncode == 9
    assert len(workbench.export("sample:code", "bytes", out, overwrite=True)) == 16
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_verify_finds_damage_drift_and_wrong_ids(cli, tmp_path, monkeypatch):
    from workbench.backends.word.simple import Whitespace
    from workbench.bundle.manifest import sha256_of

    out = workbench.export(
        "sample:posts", "whitespace", tmp_path / "out", format="bin", add="none"
    ).path
    with monkeypatch.context() as drifted:
        drifted.setattr(Whitespace, "_word", re.compile(r"[^ ]+"))
        assert "now gives other tokens" in cli("verify", out, status=1).err

    (out / "train.bin").write_bytes(b"\x01\x00" + (out / "train.bin").read_bytes()[2:])
    assert "train.bin was changed or damaged" in cli("verify", out, status=1).err
    manifest = json.loads((out / "manifest.json").read_bytes())
    manifest["files"]["train.bin"] = sha256_of(out / "train.bin")
    (out / "manifest.json").write_text(json.dumps(manifest))
    cli("verify", out)
    assert (
        "Row 0 of train is not what its record encodes to"
        in cli("verify", out, "--full", status=1).err
    )


def test_a_bundle_from_a_later_release_or_with_a_path_outside_is_refused(tmp_path):
    out = workbench.export("sample:posts", "bytes", tmp_path / "out").path
    manifest = json.loads((out / "manifest.json").read_bytes())
    for change, message in [
        ({"version": 3}, "newer workbench"),
        ({"files": {"../x": ""}}, "outside"),
    ]:
        (out / "manifest.json").write_text(json.dumps(manifest | change))
        with pytest.raises(WorkbenchError, match=message):
            workbench.open_bundle(out)


@pytest.mark.parametrize("kind", ["parquet", "jsonl"])
def test_datasets_does_not_serve_the_bundle_that_was_there_before(kind, tmp_path):
    import datasets

    for text in ("a", "bc"):
        rows = [{"text": text, "label": "x", "scores": [0.5], "no": None}]
        source = write_jsonl(tmp_path / "in.jsonl", rows)
        options = {"format": kind, "keep": ["label", "scores", "no"], "overwrite": True}
        workbench.export(source, "bytes", tmp_path / "out", **options)
        [row] = datasets.load_dataset(str(tmp_path / "out"), cache_dir=tmp_path / "cache")["train"]
        assert (bytes(row["input_ids"]).decode(), row["label"]) == (text, "x")


@pytest.mark.parametrize("kind", ["parquet", "sqlite"])
def test_an_open_bundle_does_not_read_its_replacement(kind, tmp_path):
    def export(text):
        source = write_jsonl(tmp_path / "in.jsonl", [{"text": text}])
        return workbench.export(source, "whitespace", tmp_path / "out", format=kind, overwrite=True)

    bundle = export("a a b")
    export("a a b")
    assert bundle[0]["input_ids"].tolist() == [2, 2, 3]
    export("x y x")
    for stale in (bundle, pickle.loads(pickle.dumps(bundle))):
        for read in (lambda b: b[0], list, lambda b: list(b[:1]), lambda b: b.decode([2])):
            with pytest.raises(WorkbenchError, match="was replaced after it was opened"):
                read(stale)


@pytest.mark.parametrize("name", ["tokenizer/chat_template.jinja", "test-00000.parquet"])
def test_verify_finds_a_file_that_would_be_read_with_the_bundle(name, tmp_path):
    out = workbench.export("sample:posts", BERT, tmp_path / "out").path
    (out / name).write_text("mine")
    assert name in workbench.verify(out).problems[0]


@pytest.mark.parametrize("change", [{"after": [5]}, {"vocab_size": 9}])
def test_verify_does_not_take_the_manifests_word_for_the_tokenizer(change, tmp_path):
    out = workbench.export("sample:posts", BERT, tmp_path / "out").path
    manifest = json.loads((out / "manifest.json").read_bytes())
    manifest["tokenizer"] |= change
    (out / "manifest.json").write_text(json.dumps(manifest))
    assert "manifest" in workbench.verify(out, full=True).problems[0]
