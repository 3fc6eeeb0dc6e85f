"""Times loading OBJ, STL and GLB files in Hullwright, Assimp and trimesh.

    python bench/bench_readers.py [--triangles N] MESH_OR_FOLDER...

Each mesh is timed as it is, and as a binary STL and a GLB that trimesh makes of it. --triangles adds
a generated surface of about that size. All three readers run in this process, with normals, UVs and
materials; the peers skip their optional processing. A time is the best of several runs.
"""

import argparse
import ctypes
import ctypes.util
import logging
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import trimesh

BUILD = Path(os.environ.get("HULLWRIGHT_BUILD", Path(__file__).resolve().parent.parent / "build"))
FORMATS = (".obj", ".stl", ".glb")
RUNS, SECONDS_FOR_RUNS = 7, 0.1

Reader = Callable[[Path], object]


def hullwright_reader() -> Reader:
    library = ctypes.CDLL(str(BUILD / "libhullwright.so"))
    library.hw_context_create.restype = ctypes.c_void_p
    library.hw_error_message.restype = ctypes.c_char_p
    context = ctypes.c_void_p(library.hw_context_create(None))

    def read(path: Path) -> None:
        scene = ctypes.c_void_p()
        library.hw_scene_create(context, ctypes.byref(scene))
        if library.hw_scene_add_entity(context, scene, bytes(path), None):
            raise RuntimeError(library.hw_error_message(context).decode())
        library.hw_free(scene)
        library.hw_clear_reports(context)

    return read


def assimp_reader() -> Reader:
    library = ctypes.CDLL(ctypes.util.find_library("assimp"))
    library.aiImportFile.restype = ctypes.c_void_p

    def read(path: Path) -> None:
        scene = library.aiImportFile(bytes(path), 0)
        if not scene:
            raise RuntimeError(f"Assimp cannot read {path}")
        library.aiReleaseImport(ctypes.c_void_p(scene))

    return read


def read_with_trimesh(path: Path) -> object:
    return trimesh.load(path, process=False)


def best_time(read: Reader, path: Path) -> float:
    times: list[float] = []
    while len(times) < 2 or (len(times) < RUNS and sum(times) < SECONDS_FOR_RUNS):
        start = time.perf_counter()
        read(path)
        times.append(time.perf_counter() - start)
    return min(times)


def rough_torus(triangles: int) -> trimesh.Trimesh:
    side = round((triangles / 2) ** 0.5)
    mesh = trimesh.creation.torus(1, 0.4, major_sections=side, minor_sections=side, process=False)
    mesh.vertices += np.random.default_rng(0).normal(scale=0.1 / side, size=mesh.vertices.shape)
    return mesh


def cases(paths: list[Path], triangles: int, folder: Path) -> Iterator[Path]:
    found = [file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    for source in (file for file in found if file.suffix.lower() in FORMATS):
        yield source
        mesh = trimesh.load_mesh(source, process=False, skip_materials=True)
        for extension in {".stl", ".glb"} - {source.suffix.lower()}:
            copy = folder / (source.stem + extension)
            trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).export(copy)
            yield copy
    if triangles:
        mesh = rough_torus(triangles)
        for extension in FORMATS:
            copy = folder / f"torus_{len(mesh.faces)}{extension}"
            mesh.export(copy)
            yield copy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--triangles", type=int, default=0)
    arguments = parser.parse_args()
    logging.getLogger("trimesh").setLevel(logging.ERROR)

    readers = (hullwright_reader(), assimp_reader(), read_with_trimesh)
    ratios: dict[str, list[float]] = {}
    print(f"{'file':36} {'ours ms':>9} {'Assimp':>9} {'trimesh':>9} {'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        for path in cases(arguments.paths, arguments.triangles, Path(folder)):
            ours, *peers = (1000 * best_time(read, path) for read in readers)
            ratios.setdefault(path.suffix.lower(), []).append(min(peers) / ours)
            print(f"{path.name:36} {ours:9.3f} {peers[0]:9.3f} {peers[1]:9.3f} {min(peers) / ours:7.1f}")
    for extension, values in sorted(ratios.items()):
        print(
            f"{extension}: {statistics.geometric_mean(values):.1f}x the faster peer "
            f"(geometric mean of {len(values)}; least {min(values):.1f}x)"
        )


if __name__ == "__main__":
    main()
