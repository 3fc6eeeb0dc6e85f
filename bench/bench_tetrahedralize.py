"""Times tetrahedralisation in Hullwright and TetGen, on the same remeshed surface.

    python bench/bench_tetrahedralize.py [--ratio R] [--every N] MESH_OR_FOLDER...

Each mesh is repaired and remeshed by Hullwright, to edges of R times its longest side. Hullwright fills that with
tetrahedra of the same size, and TetGen fills it with Genesis's settings, in a child process because it may crash or
hang. The means leave out the meshes on which TetGen fails.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import tetgen
import trimesh
from surfaces import BUILD, load_welded, mesh_files

TETGEN_TIMEOUT = 10


def hullwright(stage: str, source: Path, result: Path, *flags: object) -> dict:
    command = [BUILD / "hullwright", stage, source, "-o", result, "--no-cache", "--json", *flags]
    return json.loads(subprocess.check_output([str(word) for word in command]))


def time_tetgen(mesh: trimesh.Trimesh, folder: Path, pipe: Connection) -> None:
    os.chdir(folder)  # It leaves files behind when it fails, and prints.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    mesher = tetgen.TetGen(np.asarray(mesh.vertices), np.asarray(mesh.faces, np.int32))
    start = time.perf_counter()
    tets = mesher.tetrahedralize(quality=True, minratio=1.1, mindihedral=10, nobisect=True)[1]
    pipe.send((len(tets), time.perf_counter() - start))


def run_tetgen(mesh: trimesh.Trimesh, folder: Path) -> tuple[int, float] | None:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.Process(target=time_tetgen, args=(mesh, folder, sender))
    child.start()
    child.join(TETGEN_TIMEOUT)
    child.kill()
    return receiver.recv() if receiver.poll() else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--ratio", type=float, default=0.02, help="edge length as a share of the longest side")
    parser.add_argument("--every", type=int, default=1, help="take every Nth mesh")
    arguments = parser.parse_args()
    paths = list(mesh_files(arguments.paths))[:: arguments.every]
    times, rates = [], []
    print(f"{'':30}{'Hullwright':>26}{'TetGen':>26}")
    print(f"{'mesh':30}" + f"{'tets':>9}{'ms':>7}{'tets/s':>10}" * 2)
    for path in paths:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            surface = folder / "surface.obj"
            hullwright("watertighten", path, folder / "closed.obj")
            hullwright("remesh", folder / "closed.obj", surface, "--edge-length-ratio", arguments.ratio)
            report = hullwright("tetrahedralize", surface, folder / "out.mesh", "--tet-size-ratio", arguments.ratio)
            peer = run_tetgen(load_welded(surface), folder)
        own = report["tetrahedra"], report["seconds"]["tetrahedralize"]
        cells = (
            f"{row[0]:9}{1e3 * row[1]:7.0f}{row[0] / row[1]:10.0f}" if row else f"{'fails':>26}" for row in (own, peer)
        )
        print(f"{path.name:30}" + "".join(cells), flush=True)
        if peer:
            times.append(peer[1] / own[1])
            rates.append(times[-1] * own[0] / peer[0])
    print(f"TetGen fails on {len(paths) - len(times)} of {len(paths)}")
    if times:
        print(f"time to fill: {statistics.geometric_mean(times):.1f}x as fast as TetGen (geometric mean)")
        print(f"tetrahedra a second: {statistics.geometric_mean(rates):.1f}x TetGen's (geometric mean)")


if __name__ == "__main__":
    main()
