"""The cache as users meet it. tests/unit/test_cache.c damages its entries."""

import ctypes
import os
import resource
import subprocess

import pytest
from boxes import BRICK, ELL, snapshot, write_obj

# Command, output, entry, flags, a flag that matters, and flags that do not.
KINDS = [
    ("decompose", ".obj", ".cvx", "", "--threshold 0.2", "--particle-size 1 --decimate-aggressiveness 3"),
    ("remesh", ".obj", ".rm", "--edge-length 0.05", "--edge-length 0.06", "--threshold 1 --edge-length-ratio 0.5"),
    ("tetrahedralize", ".mesh", ".tet", "--tet-size 0.05", "--tet-size 0.06", "--threshold 1"),
    ("sdf", ".npz", ".gsd", "--sdf-max-res 32", "--sdf-max-res 33", "--threshold 1 --sdf"),
    ("sample", ".ply", ".ptc", "--particle-size 0.03", "--seed 1", "--threshold 1"),
    ("sample", ".ply", ".ptc", "--sampler regular", "--particle-size 0.02", "--seed 1"),
]


@pytest.fixture
def ell(tmp_path):
    return write_obj(tmp_path / "ell.obj", ELL)


@pytest.mark.parametrize(("command", "extension", "entry", "flags", "relevant", "irrelevant"), KINDS)
def test_hits_and_misses(cli, ell, tmp_path, cache_dir, command, extension, entry, flags, relevant, irrelevant):
    def run(more=""):
        report = cli(command, ell, "-o", tmp_path / f"out{extension}", *flags.split(), *more.split())
        seconds = report.pop("seconds")
        assert (command in seconds) != ("cache_read" in seconds)
        return "cache_read" in seconds, report, (tmp_path / f"out{extension}").read_bytes()

    hit, *first = run()
    assert not hit
    assert run() == (True, *first)
    assert run("--no-cache") == (False, *first)
    assert run(f"{irrelevant} --threads 1 --no-simd")[::2] == (True, first[1])
    assert not run(relevant)[0]
    assert not run("--scale 1.001")[0]
    assert len(list(cache_dir.glob(f"*{entry}"))) == 3


def fill(cli, folder, scale, *flags):
    """Returns whether it was a hit. Each entry has the same size, about 64 KiB."""
    source = write_obj(folder / "brick.obj", BRICK)
    resolution = ["--sdf-min-res", 16, "--sdf-max-res", 16]
    return (
        "cache_read" in cli("sdf", source, "-o", folder / "out.npz", "--scale", scale, *resolution, *flags)["seconds"]
    )


def test_the_cap_evicts_the_least_recently_used(cli, tmp_path, cache_dir):
    for scale in [1, 2, 3]:
        fill(cli, tmp_path, scale)
        newest = max(cache_dir.glob("*.gsd"), key=os.path.getmtime)
        os.utime(newest, (scale, scale))
    assert fill(cli, tmp_path, 1)
    fill(cli, tmp_path, 4, "--cache-size", "230K")
    assert cli("cache", "info")["entries"] == 3
    assert [fill(cli, tmp_path, scale) for scale in [1, 3, 4, 2]] == [True, True, True, False]


def test_an_entry_larger_than_the_cap_evicts_nothing(cli, ell, tmp_path):
    cli("decompose", ell, "-o", tmp_path / "out.obj")
    fill(cli, tmp_path, 1, "--cache-size", "32K")
    assert {name: kind["entries"] for name, kind in cli("cache", "info")["kinds"].items() if kind["entries"]} == {
        "cvx": 1
    }


def test_prune_and_clear_touch_only_our_entries(cli, tmp_path, cache_dir):
    digest = "0" * 64
    foreign = [cache_dir / name for name in ["notes.cvx", f"{digest}.gsd", f"hw-{digest}.txt", ".hullwright-1.tmp"]]
    for path in foreign:
        path.write_text("kept")
    link = cache_dir / f"hw-{digest}.tet"
    link.symlink_to(foreign[0])
    abandoned = cache_dir / ".hullwright-2.tmp"
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    for scale in [1, 2, 3]:
        fill(cli, tmp_path, scale)

    info = cli("cache", "info")
    assert (info["folder"], info["entries"]) == (str(cache_dir), 3)
    assert info["bytes"] == sum(path.stat().st_size for path in cache_dir.glob("hw-*.gsd"))
    assert cli("cache", "prune")["removed_entries"] == 0
    assert cli("cache", "prune", "--cache-size", "150K")["entries"] == 2
    assert "Removed 2" in cli.run("cache", "clear").stdout
    assert set(cache_dir.iterdir()) == {*foreign, link}


def test_where_the_cache_is(cli, tmp_path, monkeypatch):
    assert cli("cache", "info", "--cache-dir", tmp_path / "flag")["folder"] == str(tmp_path / "flag")
    monkeypatch.delenv("HULLWRIGHT_CACHE_DIR")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert cli("cache", "info")["folder"] == str(tmp_path / "xdg" / "hullwright")
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert cli("cache", "info")["folder"] == str(tmp_path / ".cache" / "hullwright")
    monkeypatch.delenv("HOME")
    assert "HULLWRIGHT_CACHE_DIR" in cli.error("cache", "info")
    assert not fill(cli, tmp_path, 1)


def test_an_unwritable_cache_only_costs_speed(cli, ell, tmp_path):
    # No permission stops the superuser, but a file in the folder's place stops anyone.
    report = cli("decompose", ell, "-o", tmp_path / "out.obj", "--cache-dir", ell / "cache")
    assert (report["hulls"], report["warnings"]) == (2, [])


def test_a_read_only_cache_is_left_as_it_is(cli, ell, tmp_path, cache_dir):
    def obey_permissions():
        """Gives up the superuser's right to write anywhere. For other users the call fails, harmlessly."""
        drop_capability, write_anywhere = 24, 1
        ctypes.CDLL(None).prctl(drop_capability, write_anywhere, 0, 0, 0)

    cli("decompose", ell, "-o", tmp_path / "out.obj")
    before = snapshot(cache_dir)
    cache_dir.chmod(0o555)
    for scale in (1, 2):
        report = cli("decompose", ell, "-o", tmp_path / "out.obj", "--scale", scale, preexec_fn=obey_permissions)
        assert (report["hulls"], report["warnings"]) == (2, [])
    cache_dir.chmod(0o755)
    assert before and snapshot(cache_dir) == before


def test_a_cache_on_a_full_disk_keeps_its_entries(cli, ell, tmp_path, cache_dir):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    cli("decompose", ell, "-o", tmp_path / "out.obj")
    before = snapshot(cache_dir)
    # The model fits, and its distance grid does not.
    cli(
        "convert", ell, "-o", tmp_path / "out.obj", "--no-convexify", "--sdf", "--watertighten", 0, preexec_fn=fill_disk
    )
    assert before and snapshot(cache_dir) == before


def test_eight_processes_share_one_cache_while_it_evicts(cli, ell, tmp_path, cache_dir):
    def start(scale, output, *flags):
        grid = ["--sdf-min-res", "16", "--sdf-max-res", "16", "--scale", str(1 + scale)]
        return subprocess.Popen([cli.path, "sdf", ell, "-o", tmp_path / f"{output}.npz", "-q", *grid, *flags])

    assert [start(scale, f"alone{scale}", "--no-cache").wait() for scale in range(3)] == [0] * 3
    for _ in range(3):
        processes = [start(index % 3, index, "--cache-size", "150K") for index in range(8)]
        assert [process.wait() for process in processes] == [0] * 8
        for index in range(8):
            assert (tmp_path / f"{index}.npz").read_bytes() == (tmp_path / f"alone{index % 3}.npz").read_bytes()
    assert not list(cache_dir.glob("*.tmp"))
