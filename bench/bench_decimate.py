"""Times decimation in Hullwright and fast-simplification, and compares their errors with meshoptimizer's.

    python bench/bench_decimate.py [--triangles N] MESH_OR_FOLDER...

All three aim for the target at any cost. The peers are given a welded mesh; Hullwright's time includes
welding, and measuring its own error. An error is the two-way Hausdorff distance, in percent of the longest
side. Errors are compared only where the peer came within 10% of the target, or below it.
"""

import argparse
import ctypes
import ctypes.util
import statistics
import time
from pathlib import Path

import fast_simplification
import numpy as np
import trimesh
from surfaces import hausdorff, is_closed, load_welded, mesh_files, run_stage

RUNS = 3
PEERS = ("fast-simplification", "meshoptimizer")


def run_fast_simplification(mesh: trimesh.Trimesh, target: int) -> tuple[trimesh.Trimesh, float]:
    vertices, faces, times = np.asarray(mesh.vertices), np.asarray(mesh.faces), []
    for _ in range(RUNS):
        start = time.perf_counter()
        result = fast_simplification.simplify(vertices, faces, target_count=target, agg=8)
        times.append(time.perf_counter() - start)
    return trimesh.Trimesh(*result, process=False), min(times)


def run_meshoptimizer(mesh: trimesh.Trimesh, target: int) -> trimesh.Trimesh:
    simplify = ctypes.CDLL(ctypes.util.find_library("meshoptimizer")).meshopt_simplify
    pointer, size = ctypes.c_void_p, ctypes.c_size_t
    simplify.argtypes = [pointer, pointer, size, pointer, size, size, size, ctypes.c_float, ctypes.c_uint, pointer]
    simplify.restype = size
    faces, points = np.array(mesh.faces, np.uint32), np.array(mesh.vertices, np.float32)
    kept = np.empty_like(faces)
    count = simplify(
        kept.ctypes.data, faces.ctypes.data, faces.size, points.ctypes.data, len(points), 12, 3 * target, 1, 0, None
    )
    return trimesh.Trimesh(mesh.vertices, kept[: count // 3], process=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--triangles", type=int, default=500)
    arguments = parser.parse_args()
    target = arguments.triangles
    speedups, stayed_closed = [], []
    error_ratios: dict[str, list[float]] = {peer: [] for peer in PEERS}
    print(f"{'':38}{'Hullwright':>22}{PEERS[0]:>22}{PEERS[1]:>14}")
    print(f"{'mesh':30}{'faces':>8}" + f"{'ms':>8}{'faces':>7}{'error':>7}" * 2 + f"{'faces':>7}{'error':>7}")
    for path in mesh_files(arguments.paths):
        mesh = load_welded(path)
        if len(mesh.faces) <= 2 * target:
            continue
        ours, seconds = run_stage(
            "decimate", path, "--decimate-face-num", target, "--decimate-aggressiveness", 8, runs=RUNS
        )
        fast, fast_seconds = run_fast_simplification(mesh, target)
        results = (ours, fast, run_meshoptimizer(mesh, target))
        errors = [100 * hausdorff(mesh, result) for result in results]
        cells = [f"{len(result.faces):7}{error:7.2f}" for result, error in zip(results, errors)]
        timed = f"{1e3 * seconds:8.1f}{cells[0]}{1e3 * fast_seconds:8.1f}{cells[1]}"
        print(f"{path.name:30}{len(mesh.faces):8}{timed}{cells[2]}")
        speedups.append(fast_seconds / seconds)
        if is_closed(mesh):
            stayed_closed.append(is_closed(ours))
        for peer, result, error in zip(PEERS, results[1:], errors[1:]):
            if len(result.faces) <= 1.1 * target:
                error_ratios[peer].append(max(errors[0], 1e-4) / max(error, 1e-4))
    print(f"speed: {statistics.geometric_mean(speedups):.2f}x {PEERS[0]} (geometric mean)")
    for peer, ratios in error_ratios.items():
        if ratios:
            worse = sum(ratio > 1 for ratio in ratios)
            print(f"error: {statistics.geometric_mean(ratios):.2f}x {peer}, and greater on {worse} of {len(ratios)}")
    print(f"closed meshes that stayed closed: {sum(stayed_closed)} of {len(stayed_closed)}")


if __name__ == "__main__":
    main()
