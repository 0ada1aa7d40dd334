"""A real Dask scheduler with two worker processes on loopback."""

import os
import signal

import dask
import pytest
from distributed import Client, LocalCluster

import workbench
from tests.support import GPT2, sample, write_jsonl
from workbench.bundle.writer.job import Export
from workbench.config import WorkerOptions
from workbench.errors import WorkbenchError

ON_LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
}


@pytest.fixture(scope="module")
def cluster():
    soon = dask.config.set({"distributed.comm.timeouts.connect": "2s"})  # to give up on the dead
    with soon, LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as cluster:
        yield cluster


@pytest.fixture
def source(tmp_path, small_blocks):
    rows = [
        {"text": f"{n} {text}", "label": n} for n in range(4) for text in sample("news", "article")
    ]
    return write_jsonl(tmp_path / "in.jsonl", rows)


@pytest.mark.long
def test_an_export_with_a_worker_killed_midway_equals_the_local_one(cluster, source, tmp_path):
    with Client(cluster, set_as_default=False) as client:
        victims = [next(iter(client.run(os.getpid).values()))]

    def kill_one(progress):
        if progress.records > 80 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    config = workbench.Config.of(source, [GPT2])
    remote = Export(
        config,
        tmp_path / "remote",
        workers=WorkerOptions(scheduler=cluster.scheduler_address),
        on_progress=kill_one,
    ).run()
    assert not victims
    assert remote.manifest == workbench.export(source, GPT2, tmp_path / "local", workers=1).manifest


@pytest.mark.long
def test_a_comparison_equals_the_local_one(cluster, source, cli):
    def figures(*more):
        [found] = cli(
            "compare", source, "-t", GPT2, "-t", "words", "--by", "label", "--json", *more
        ).lines
        return found | {
            "tokenizers": [own | {"megabytes_per_second": 0} for own in found["tokenizers"]]
        }

    assert figures("--scheduler", cluster.scheduler_address) == figures("--workers", 1)


def test_a_scheduler_that_goes_away(source, tmp_path):
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **ON_LOOPBACK) as own:
        job = Export(workbench.Config.of(source, ["bytes"]), tmp_path / "out")
        job.workers = WorkerOptions(scheduler=own.scheduler_address)
        job.on_progress = lambda _: own.close()
        with pytest.raises(WorkbenchError, match="was lost"):
            job.run()


def test_a_cluster_whose_workers_have_all_died(source, tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.pipeline.workers.SECONDS_WITHOUT_WORKERS", 1)
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **ON_LOOPBACK) as own:
        job = Export(workbench.Config.of(source, ["bytes"]), tmp_path / "out")
        job.workers = WorkerOptions(scheduler=own.scheduler_address)
        job.on_progress = lambda _: own.scale(0)
        with pytest.raises(WorkbenchError, match="has had no worker for 1 s"):
            job.run()
