"""Times each stage called from Python and from C, on a torus of 20,000 triangles or on the meshes given.

    python bench/bench_python.py [--seconds S] [MESH...]

The two take turns, on one thread and without the cache. A time is the least processor time of its turns.
"""

import argparse
import ctypes
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "python"))

import hullwright  # noqa: E402
from hullwright._native import NATIVE_FOLDER  # noqa: E402

STAGES = ("watertighten", "decimate", "decompose", "remesh", "tetrahedralize", "signed_distance", "sample")
LEAST_TURNS = 3


def build_timer(folder: str) -> ctypes.CDLL:
    timer = f"{folder}/timer.so"
    linking = [f"-L{NATIVE_FOLDER}", "-lhullwright", f"-Wl,-rpath,{NATIVE_FOLDER}"]
    source = [f"-I{ROOT}/include", f"{ROOT}/bench/time_calls.c"]
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", *source, *linking, "-o", timer], check=True)
    library = ctypes.CDLL(timer)
    library.time_stage.restype = ctypes.c_double
    return library


def compare(timer: ctypes.CDLL, stage: str, mesh: hullwright.Mesh, seconds: float) -> tuple[float, float]:
    vertices, triangles = mesh
    c_mesh = (ctypes.c_size_t * 4)(vertices.ctypes.data, len(vertices), triangles.ctypes.data, len(triangles))
    from_c, from_python = [], []
    while len(from_c) < LEAST_TURNS or sum(from_c + from_python) < seconds:
        from_c.append(timer.time_stage(getattr(timer, f"hw_{stage}"), c_mesh))
        start = time.thread_time()
        getattr(hullwright, stage)(vertices, triangles)
        from_python.append(time.thread_time() - start)
    return min(from_c), min(from_python)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--seconds", type=float, default=3, help="to spend on each stage of each mesh")
    arguments = parser.parse_args()
    hullwright.init(threads=1, cache=False, progress=False, logging_level="error")
    torus = trimesh.creation.torus(0.2, 0.06, major_sections=200, minor_sections=50)
    meshes = {path.name: hullwright.load_mesh(path) for path in arguments.paths}
    meshes = meshes or {"torus": hullwright.Mesh(np.array(torus.vertices), np.array(torus.faces, np.uint32))}
    ratios = []
    print(f"{'mesh':24}{'triangles':>10}  {'stage':18}{'C ms':>10}{'Python ms':>10}{'more':>8}")
    with tempfile.TemporaryDirectory() as folder:
        timer = build_timer(folder)
        for name, mesh in meshes.items():
            for stage in STAGES:
                c, python = compare(timer, stage, mesh, arguments.seconds)
                ratios.append(python / c)
                times = f"{1e3 * c:10.2f}{1e3 * python:10.2f}{ratios[-1] - 1:8.1%}"
                print(f"{name:24}{len(mesh.triangles):10}  {stage:18}{times}", flush=True)
    print(
        f"Python takes {statistics.geometric_mean(ratios):.3f} of C's time (geometric mean), at most {max(ratios):.3f}"
    )


if __name__ == "__main__":
    main()
