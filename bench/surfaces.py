"""What the benchmarks and tests of the surface stages share: running a stage, and measuring its result."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import score
import trimesh

BUILD = Path(os.environ.get("HULLWRIGHT_BUILD", Path(__file__).resolve().parent.parent / "build"))
SAMPLES = 5000


def mesh_files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        yield from (
            sorted(p for p in path.iterdir() if p.suffix.lower() in (".obj", ".stl")) if path.is_dir() else [path]
        )


def load_welded(path: Path) -> trimesh.Trimesh:
    """The mesh with equal positions merged, and its vertices still in the file's order."""
    vertices, faces = score.load(path)
    _, first, merged = np.unique(vertices, axis=0, return_index=True, return_inverse=True)
    mesh = trimesh.Trimesh(vertices, first[merged.reshape(-1)][faces], process=False)
    mesh.update_faces((mesh.faces != np.roll(mesh.faces, 1, axis=1)).all(axis=1))
    mesh.remove_unreferenced_vertices()
    return mesh


def run_stage(stage: str, path: Path, *flags: object, runs: int = 1) -> tuple[trimesh.Trimesh, float]:
    """The result of one command, and the least time that its stage took."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out.obj"
        command = [str(word) for word in (BUILD / "hullwright", stage, path, "-o", out, "--no-cache", "--json", *flags)]
        seconds = min(json.loads(subprocess.check_output(command))["seconds"][stage] for _ in range(runs))
        return load_welded(out), seconds


def hausdorff(original: trimesh.Trimesh, result: trimesh.Trimesh) -> float:
    """The furthest that a vertex or a sample of either is from the other, as a share of the longest side."""

    def one_way(source: trimesh.Trimesh, target: trimesh.Trimesh) -> float:
        points = np.vstack(
            [source.vertices[np.unique(source.faces)], score.sample(source.vertices, source.faces, SAMPLES)]
        )
        return float(score.distance(points, np.asarray(target.vertices), np.asarray(target.faces)).max())

    return max(one_way(original, result), one_way(result, original)) / float(original.extents.max())


def is_closed(mesh: trimesh.Trimesh) -> bool:
    return bool(mesh.is_watertight and mesh.is_winding_consistent)


def smallest_angles(mesh: trimesh.Trimesh) -> np.ndarray:
    """Of each triangle, in degrees."""
    return np.degrees(mesh.face_angles.min(axis=1))
