"""Compares convex decomposition with CoACD's and V-HACD's: speed, hulls, error, and simulation speed.

    bench_decompose.py [--threshold T]... [--vhacd N] [--work DIR] [--plot PNG] MESH_OR_FOLDER...

Hullwright is timed as a whole process with the cache off (the median of three runs), and each peer on its
decomposition alone, one after the other on two threads. V-HACD takes every Nth mesh, and gets CoACD's hull count
since it has no tolerance.
score.py then measures every result. What is already in --work is reused, so a long run can be resumed.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import mujoco
import numpy as np
import score
import trimesh

BENCH = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("HULLWRIGHT_BUILD", BENCH.parent / "build"))
THREADS = "2"
COACD_ATTEMPTS = 3  # It crashes now and then.
PILE_SIZE, PILE_STEPS, PILE_SHUFFLES = 16, 1500, 3

Record = dict[str, float]
Results = dict[str, dict[Path, Record]]  # By tool, then by mesh.


class PeerFailure(Exception):
    """The mesh is then left out of the comparison."""


def run_hullwright(mesh: Path, hulls: Path, threshold: float) -> float:
    command = [BUILD / "hullwright", "decompose", mesh, "-o", hulls, "--threshold", str(threshold)]
    seconds = []
    for _ in range(3):
        hulls.unlink(missing_ok=True)  # Replacing a file makes ext4 wait for the disk.
        start = time.perf_counter()
        subprocess.run([*command, "--threads", THREADS, "--no-cache", "--quiet"], check=True)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def run_coacd(mesh: Path, hulls: Path, threshold: float) -> float:
    command = [sys.executable, BENCH / "run_coacd.py", mesh, hulls, str(threshold)]
    for _ in range(COACD_ATTEMPTS):
        run = subprocess.run(command, env={**os.environ, "OMP_NUM_THREADS": THREADS}, capture_output=True, check=False)
        if run.returncode == 0:
            return json.loads(run.stdout.splitlines()[-1])["wall_s"]
        print(f"CoACD failed on {mesh.name}, with status {run.returncode}")
    raise PeerFailure


def run_vhacd(mesh: Path, hulls: Path, threshold: float) -> float:
    count = len(score.load_hulls(hulls.with_name(hulls.name.replace("V-HACD", "CoACD", 1))))
    source = trimesh.load(mesh, force="mesh")
    start = time.perf_counter()
    parts = trimesh.decomposition.convex_decomposition(source, maxConvexHulls=count)
    seconds = time.perf_counter() - start
    scene = trimesh.Scene([trimesh.Trimesh(**part) for part in parts])
    hulls.write_text(trimesh.exchange.obj.export_obj(scene, include_normals=False))
    return seconds


TOOLS = {"Hullwright": run_hullwright, "CoACD": run_coacd, "V-HACD": run_vhacd}


def hulls_path(work: Path, tool: str, mesh: Path, threshold: float) -> Path:
    return work / f"{tool}-{threshold}-{mesh.name}.obj"


def read_record(hulls: Path) -> Record:
    return json.loads(hulls.with_suffix(".json").read_text())


def write_record(hulls: Path, record: Record) -> None:
    hulls.with_suffix(".json").write_text(json.dumps(record, default=float))


def score_results(mesh: Path, results: list[Path]) -> None:
    unscored = [hulls for hulls in results if "error" not in read_record(hulls)]
    if unscored:
        reference = score.Reference(*score.load(mesh))
        for hulls in unscored:
            write_record(hulls, read_record(hulls) | score.score_hulls(reference, score.load_hulls(hulls)))


def measure(meshes: list[Path], tools: list[str], threshold: float, work: Path) -> Results:
    paths = {mesh: [hulls_path(work, tool, mesh, threshold) for tool in tools] for mesh in meshes}
    for mesh in meshes:
        try:
            for tool, hulls in zip(tools, paths[mesh]):
                if not hulls.with_suffix(".json").exists():
                    write_record(hulls, {"seconds": TOOLS[tool](mesh, hulls, threshold)})
        except PeerFailure:
            del paths[mesh]
    with ProcessPoolExecutor() as pool:
        list(pool.map(score_results, paths.keys(), paths.values()))
    return {tool: {mesh: read_record(paths[mesh][i]) for mesh in paths} for i, tool in enumerate(tools)}


def pile_steps_per_second(results: list[Path]) -> float:
    """Drops the shapes, each 20 cm long, into a heap."""
    spec = mujoco.MjSpec()
    spec.memory = 1 << 28
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[1, 1, 1])
    for number, path in enumerate(results):
        hulls = [np.unique(hull.reshape(-1, 3), axis=0) for hull in score.load_hulls(path)]
        low, high = np.concatenate(hulls).min(0), np.concatenate(hulls).max(0)
        position = [0.22 * (number % 2), 0.22 * (number // 2 % 2), 0.11 + 0.22 * (number // 4)]
        body = spec.worldbody.add_body(
            pos=position, mass=0.2, inertia=[1e-3] * 3, ipos=[0, 0, 0], explicitinertial=True
        )
        body.add_freejoint()
        for index, points in enumerate(hulls):
            vertices = (points - (low + high) / 2) * (0.2 / (high - low).max())
            mesh = spec.add_mesh(name=f"{number}_{index}", uservert=vertices.ravel())
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name)
    model = spec.compile()
    data = mujoco.MjData(model)
    start = time.perf_counter()
    mujoco.mj_step(model, data, PILE_STEPS)
    return PILE_STEPS / (time.perf_counter() - start)


def print_piles(tool: str, results: list[Path]) -> None:
    """A pile's speed depends on how it falls, so every shape is dropped several times, in other company."""
    rates = []
    for seed in range(PILE_SHUFFLES):
        shuffled = random.Random(seed).sample(results, len(results))
        piles = math.ceil(len(results) / PILE_SIZE)
        rates += [pile_steps_per_second(shuffled[first::piles]) for first in range(piles)]
    print(f"{tool}: {statistics.harmonic_mean(rates):.0f} steps a second in MuJoCo, over piles of", *map(round, rates))


def print_comparison(results: Results, threshold: float) -> None:
    ours, theirs = results["Hullwright"], results["CoACD"]
    ratios = {mesh: theirs[mesh]["seconds"] / ours[mesh]["seconds"] for mesh in ours}
    print(f"\nThreshold {threshold}, Hullwright / CoACD\n{'':32}{'seconds':>17}{'':8}{'hulls':>9}{'error':>14}")
    for mesh, ratio in ratios.items():
        a, b = ours[mesh], theirs[mesh]
        print(
            f"{mesh.name:32}{a['seconds']:8.3f} /{b['seconds']:7.2f}{ratio:7.0f}x"
            f"{a['hulls']:4} /{b['hulls']:3}{a['error']:7.3f} /{b['error']:.3f}"
        )
    print(
        f"Speed-up: geometric mean {statistics.geometric_mean(ratios.values()):.0f}x, least {min(ratios.values()):.0f}x"
    )
    print_totals(results, threshold)


def print_totals(results: Results, threshold: float) -> None:
    for tool, records in results.items():
        column = {key: [record[key] for record in records.values()] for key in next(iter(records.values()))}
        print(
            f"{tool}: median {statistics.median(column['seconds']):.3f} s, worst {max(column['seconds']):.3f} s, "
            f"{sum(column['hulls'])} hulls ({sum(column['not_convex'])} not convex), "
            f"{sum(column['hull_vertices'])} vertices, excess volume {sum(column['excess_volume']):.2f}, "
            f"worst error {max(column['error']):.4f}, {sum(e > threshold for e in column['error'])} over the threshold"
        )


def plot(runs: list[Results], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, key in zip(figure.subplots(1, 2), ("seconds", "hulls")):
        for tool in runs[0]:
            records = [record for results in runs for record in results[tool].values()]
            axes.scatter([r["error"] for r in records], [r[key] for r in records], s=14, alpha=0.7, label=tool)
        axes.set(xlabel="measured error (longest side = 2)", ylabel=key, yscale="log")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--threshold", type=float, action="append", help="0.1 and 0.05 unless given")
    parser.add_argument("--vhacd", type=int, metavar="N")
    parser.add_argument("--work", type=Path, default=BUILD / "bench" / "decompose")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    files = [file for path in arguments.paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    meshes = [file for file in files if file.suffix.lower() in (".obj", ".stl")]
    rivals = ["Hullwright", "CoACD"]

    runs = []
    for threshold in arguments.threshold or [0.1, 0.05]:
        runs.append(measure(meshes, rivals, threshold, arguments.work))
        print_comparison(runs[-1], threshold)
        compared = list(runs[-1]["CoACD"])
        for tool in rivals:
            print_piles(tool, [hulls_path(arguments.work, tool, mesh, threshold) for mesh in compared])
        if arguments.vhacd:
            runs[-1] = measure(compared[:: arguments.vhacd], list(TOOLS), threshold, arguments.work)
            print("\nOn the meshes that V-HACD takes")
            print_totals(runs[-1], threshold)
    if arguments.plot:
        plot(runs, arguments.plot)


if __name__ == "__main__":
    main()
