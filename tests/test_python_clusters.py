"""convert_many gives the models of `hullwright batch` on any executor."""

import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import hullwright as hw
import pytest
from boxes import BRICK, ELL, EXAMPLES, models, write_arm, write_obj
from distributed import Client, LocalCluster


@pytest.fixture
def assets(tmp_path):
    folder = tmp_path / "assets"
    for index in range(5):
        write_obj(folder / "props" / f"ell {index}.obj", [*ELL, ((0, 0, 0), (0.1, 0.1, 0.2 + index / 10))])
    write_obj(folder / "robot" / "link.obj", BRICK)
    write_arm(folder / "robot" / "arm.urdf", "link.obj")
    shutil.copy(EXAMPLES / "cabinet.usda", folder)
    (folder / "broken.stl").write_text("solid nothing\nfacet")
    return folder


@pytest.fixture
def expected(cli, assets, tmp_path):
    cli.error("batch", assets, "-o", tmp_path / "batch", "--no-pictures", "--no-cache", "--scale", 2)
    return models(tmp_path / "batch")


def listed(assets):
    return sorted(path for path in assets.rglob("*.*") if path.name != "link.obj")


def check(results, folder, expected):
    assert [result.source.name for result in results if not result.ok] == ["broken.stl"]
    assert "broken.stl" in results[0].failure
    assert len(results) == 8 and all(result.output.is_file() for result in results[1:])
    assert models(folder) == expected


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "make_executor",
    [
        lambda: None,
        partial(ThreadPoolExecutor, 2),
        partial(ProcessPoolExecutor, 2, multiprocessing.get_context("fork")),
    ],
    ids=["none", "threads", "processes"],
)
def test_a_folder_and_a_list_give_the_models_of_a_batch(make_executor, assets, expected, tmp_path):
    executor = make_executor()
    results = hw.convert_many(assets, tmp_path / "folder", executor, shards=3, scale=2, pictures=False)
    check(results, tmp_path / "folder", expected)
    check(hw.convert_many(listed(assets), tmp_path / "list", executor, scale=2), tmp_path / "list", expected)
    if executor:
        executor.shutdown()


def test_options_reach_the_batch(assets, tmp_path):
    options = {"include": ["props"], "exclude": "*[1-4].obj", "coacd_options": hw.options.CoacdOptions(threshold=0.3)}
    (result,) = hw.convert_many(assets, tmp_path / "out", format="urdf", fixed=True, pos=(-1, 0, 0.5), **options)
    assert result.output == tmp_path / "out/props/ell 0.urdf"
    record = json.loads((tmp_path / "out/report.jsonl").read_text())
    assert record["options"] == {"threshold": "0.3", "fixed": "on", "pos": "-1 0 0.5"}


def test_mistakes_stop_the_run(assets, tmp_path):
    for source in [assets, listed(assets)]:
        with pytest.raises(TypeError, match="did you mean 'scale'"):
            hw.convert_many(source, tmp_path / "out", sclae=2)
        with pytest.raises(hw.OptionError, match="density"):
            hw.convert_many(source, tmp_path / "out", density=-1)
    with pytest.raises(hw.HullwrightError, match="absent"):
        hw.convert_many(tmp_path / "absent", tmp_path / "out")
    with pytest.raises(hw.OptionError, match="is an asset"):
        hw.convert_many(listed(assets), assets, format="obj")
    # An option that suits some assets and not others fails only those.
    mixed = hw.convert_many([assets / "cabinet.usda", assets / "robot/link.obj"], tmp_path / "mixed", scale=(1, 2, 3))
    assert [result.ok for result in mixed] == [False, True]
    assert hw.convert_many([], tmp_path / "out") == []


@contextmanager
def dask_client(folder):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(folder)}
    loopback = {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings, **loopback) as cluster, Client(cluster) as client:
        yield client


def wait_for_models(folder, count, is_running):
    while is_running() and sum(1 for _ in folder.rglob("*.xml")) < count:
        time.sleep(0.02 * max(1, count / 10))
    assert is_running(), "the run ended before it could be disturbed"


def convert_and_kill_a_worker(client, assets, folder, models_first, **options):
    """Kills a worker in the middle of a shard, once some models are there."""
    workers = client.run(os.getpid)
    with ThreadPoolExecutor(1) as background:
        run = background.submit(hw.convert_many, assets, folder, client.get_executor(), shards=4, **options)
        wait_for_models(folder, models_first, lambda: not run.done())
        busy = next(address for address, tasks in client.processing().items() if tasks)
        os.kill(workers[busy], signal.SIGKILL)
        return run.result()


def test_a_dask_cluster_gives_the_same_models_though_a_worker_is_killed(assets, expected, tmp_path):
    with dask_client(tmp_path / "dask") as client:
        results = convert_and_kill_a_worker(client, assets, tmp_path / "folder", 1, scale=2)
        shutil.rmtree(tmp_path / "folder" / "review")
        check(results, tmp_path / "folder", expected)
        results = hw.convert_many(listed(assets), tmp_path / "list", client.get_executor(), scale=2)
        check(results, tmp_path / "list", expected)


def outcome(folder):
    """The files of a batch, and all of its report but the times."""
    records = map(json.loads, (folder / "report.jsonl").read_text().splitlines())
    return models(folder), [{**record, "seconds": None} for record in records]


@pytest.fixture(scope="module")
def corpus_batch(cli, corpus, corpus_sample, tmp_path_factory):
    """The patterns that choose some of the corpus, and the outcome of a batch over them that nothing disturbs."""
    kinds = [sorted(kind.iterdir()) for kind in sorted(corpus.glob("*/*/")) if kind.name != "LICENSES"]
    chosen = [path for kind in kinds for path in corpus_sample(kind, 3)]
    patterns = [] if len(chosen) == sum(map(len, kinds)) else [str(path.relative_to(corpus)) for path in chosen]
    folder = tmp_path_factory.mktemp("corpus")
    subprocess.run(batch_command(cli, corpus, folder, patterns, "--no-cache"), check=False)
    files, records = outcome(folder)
    converted = sum(record["status"] == "ok" for record in records)
    assert converted >= len(kinds)
    return patterns, converted, (files, records)


def batch_command(cli, corpus, folder, patterns, *flags):
    return [
        cli.path,
        "batch",
        corpus,
        "-o",
        folder,
        "--no-pictures",
        "-q",
        *flags,
        *(f"--include={p}" for p in patterns),
    ]


def test_a_batch_of_the_corpus_that_is_killed_and_rerun_gives_the_same_models(cli, corpus, corpus_batch, tmp_path):
    patterns, converted, expected = corpus_batch
    command = batch_command(cli, corpus, tmp_path, patterns, "--threads=2")
    with subprocess.Popen(command, start_new_session=True) as run:
        wait_for_models(tmp_path, converted // 5, lambda: run.poll() is None)
        os.killpg(run.pid, signal.SIGKILL)
    totals = json.loads(subprocess.run([*command, "--json"], capture_output=True, check=False).stdout)
    assert 0 < totals["converted"] <= converted == totals["converted"] + totals["unchanged"]
    assert outcome(tmp_path) == expected


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_models_of_the_corpus(corpus, corpus_batch, tmp_path):
    patterns, converted, expected = corpus_batch
    with dask_client(tmp_path / "dask") as client:
        convert_and_kill_a_worker(client, corpus, tmp_path / "out", converted // 5, include=patterns, pictures=False)
    assert outcome(tmp_path / "out") == expected
