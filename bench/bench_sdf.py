"""Times a 64 x 64 x 64 signed distance grid in Hullwright and libigl, on the same nodes.

    python bench/bench_sdf.py [--every N] MESH_OR_FOLDER...

libigl signs by the fast winding number, as in Genesis. The difference is the largest over all nodes, as a share of
the longest side, and is given for closed meshes alone.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import igl
import numpy as np
import trimesh
from surfaces import BUILD, is_closed, load_welded, mesh_files

RESOLUTION = "64"


def grid_nodes(grid: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.ascontiguousarray(
        grid["origin"] + np.indices(grid["distance"].shape).reshape(3, -1).T * grid["cell_size"]
    )


def libigl_distance(mesh: trimesh.Trimesh, points: np.ndarray) -> np.ndarray:
    """libigl scales a distance by its approximate winding number, so only the sign of that is kept."""
    vertices, faces = np.asarray(mesh.vertices), np.asarray(mesh.faces)
    signed, _, closest, _ = igl.signed_distance(points, vertices, faces, igl.SIGNED_DISTANCE_TYPE_FAST_WINDING_NUMBER)
    return np.sign(signed) * np.linalg.norm(points - closest, axis=1)


def run_hullwright(path: Path) -> tuple[dict[str, np.ndarray], float]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out.npz"
        flags = ["--sdf-min-res", RESOLUTION, "--sdf-max-res", RESOLUTION, "--no-cache", "--json"]
        report = json.loads(subprocess.check_output([BUILD / "hullwright", "sdf", path, "-o", out, *flags]))
        return dict(np.load(out)), report["seconds"]["sdf"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--every", type=int, default=3, help="take every Nth mesh")
    arguments = parser.parse_args()
    ratios = []
    print(f"{'mesh':30}{'Hullwright ms':>15}{'libigl ms':>11}{'ratio':>8}{'difference':>12}")
    for path in list(mesh_files(arguments.paths))[:: arguments.every]:
        grid, own = run_hullwright(path)
        mesh, nodes = load_welded(path), grid_nodes(grid)
        start = time.perf_counter()
        expected = libigl_distance(mesh, nodes)
        peer = time.perf_counter() - start
        ratios.append(peer / own)
        difference = np.abs(grid["distance"].ravel() - expected).max() / mesh.extents.max()
        line = f"{path.name:30}{1e3 * own:15.0f}{1e3 * peer:11.0f}{ratios[-1]:8.1f}"
        print(line + (f"{difference:12.1e}" if is_closed(mesh) else ""), flush=True)
    print(f"speed: {statistics.geometric_mean(ratios):.1f}x libigl (geometric mean), {min(ratios):.1f}x at least")


if __name__ == "__main__":
    main()
