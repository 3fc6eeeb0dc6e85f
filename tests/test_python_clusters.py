"""convert_many gives the models of `hullwright batch` on any executor."""

import json
import multiprocessing
import os
import shutil
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import hullwright as hw
import pytest
from boxes import BRICK, ELL, EXAMPLES, snapshot, write_arm, write_obj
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


def models(folder):
    own = ("index.html", "report.jsonl", "review", ".hullwright-batch")
    return {name: data for name, data in snapshot(folder).items() if not name.startswith(own)}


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


class KillsAWorker:
    """An executor whose second task kills its worker with SIGKILL, once, after doing its work."""

    def __init__(self, executor, marker):
        self.executor, self.marker, self.count = executor, marker, 0

    def submit(self, work, *arguments):
        self.count += 1
        marker = self.marker if self.count == 2 else None

        def task():
            result = work(*arguments)
            if marker and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return self.executor.submit(task)


def test_a_dask_cluster_gives_the_same_models_though_a_worker_is_killed(assets, expected, tmp_path):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "dask")}
    loopback = {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings, **loopback) as cluster, Client(cluster) as client:
        executor = KillsAWorker(client.get_executor(), tmp_path / "killed")
        results = hw.convert_many(assets, tmp_path / "folder", executor, shards=4, scale=2, pictures=False)
        assert (tmp_path / "killed").exists()
        check(results, tmp_path / "folder", expected)
        results = hw.convert_many(listed(assets), tmp_path / "list", client.get_executor(), scale=2)
        check(results, tmp_path / "list", expected)
