"""Times isotropic remeshing in Hullwright and PyMeshLab, at the same edge length.

    python bench/bench_remesh.py [--ratio R] [--every N] MESH_OR_FOLDER...

PyMeshLab runs at its defaults on a welded mesh. The angles are the mean and the first percentile of each
triangle's smallest. An error is the two-way Hausdorff distance, in percent of the longest side.
"""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
import pymeshlab
import trimesh
from surfaces import hausdorff, load_welded, mesh_files, run_stage, smallest_angles


def run_pymeshlab(mesh: trimesh.Trimesh, length: float) -> tuple[trimesh.Trimesh, float]:
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(mesh.vertices, mesh.faces))
    start = time.perf_counter()
    meshes.meshing_isotropic_explicit_remeshing(targetlen=pymeshlab.PureValue(length))
    seconds = time.perf_counter() - start
    result = meshes.current_mesh()
    return trimesh.Trimesh(result.vertex_matrix(), result.face_matrix(), process=False), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--ratio", type=float, default=0.02, help="edge length as a share of the longest side")
    parser.add_argument("--every", type=int, default=1, help="take every Nth mesh")
    arguments = parser.parse_args()
    ours, theirs = [], []
    print(f"{'':30}{'Hullwright':>36}{'PyMeshLab':>36}")
    print(f"{'mesh':30}" + f"{'ms':>8}{'faces':>7}{'mean':>7}{'1%':>7}{'error':>7}" * 2)
    for path in list(mesh_files(arguments.paths))[:: arguments.every]:
        mesh = load_welded(path)
        length = arguments.ratio * mesh.extents.max()
        line = f"{path.name:30}"
        for rows, (result, seconds) in (
            (ours, run_stage("remesh", path, "--edge-length", length)),
            (theirs, run_pymeshlab(mesh, length)),
        ):
            angles = smallest_angles(result)
            mean, low, error = angles.mean(), np.percentile(angles, 1), 100 * hausdorff(mesh, result)
            rows.append((seconds, mean, low, error))
            line += f"{1e3 * seconds:8.0f}{len(result.faces):7}{mean:7.1f}{low:7.1f}{error:7.2f}"
        print(line, flush=True)
    speedup = statistics.geometric_mean(peer[0] / own[0] for own, peer in zip(ours, theirs))
    print(f"speed: {speedup:.1f}x PyMeshLab (geometric mean)")
    for column, name in enumerate(("mean smallest angle", "first percentile", "error"), 1):
        print(f"{name}: {np.mean(ours, axis=0)[column]:.2f} against {np.mean(theirs, axis=0)[column]:.2f}")


if __name__ == "__main__":
    main()
