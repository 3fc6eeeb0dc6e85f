"""Reproduces the figures of docs/performance.md on any assets.

    run.py PATH...

Each path is a mesh, a USD stage, or a folder that holds some. Meshes go through every mesh benchmark, and stages
through the USD ones; the rest make their own inputs. The machine should be idle. A run takes about six minutes, and
with CoACD in it, a minute more for each mesh.
"""

import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parent

# Some peers are too slow to run on every mesh.
MESH_BENCHMARKS = [
    ["bench_readers.py"],
    ["bench_decimate.py"],
    ["bench_remesh.py", "--every", "8"],
    ["bench_tetrahedralize.py", "--every", "4"],
    ["bench_sdf.py", "--every", "8"],
    ["bench_decompose.py", "--vhacd", "4"],
]
STAGE_BENCHMARKS = [["bench_usd.py"], ["bench_usd_import.py"]]
GENERATED_BENCHMARKS = ["bench_python.py", "bench_scale.py"]


def main(paths: list[Path]) -> int:
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    meshes = [file for file in files if file.suffix.lower() in (".obj", ".stl")]
    stages = [file for file in files if file.suffix.lower().startswith(".usd")]
    if not meshes and not stages:
        sys.exit(__doc__)
    failures = 0
    for benchmarks, assets in ((MESH_BENCHMARKS, meshes), (STAGE_BENCHMARKS, stages)):
        for script, *flags in benchmarks if assets else []:
            print(f"\n== {script}", flush=True)
            failures += subprocess.run([sys.executable, BENCH / script, *flags, *assets], check=False).returncode != 0
    for script in GENERATED_BENCHMARKS:
        print(f"\n== {script}", flush=True)
        failures += subprocess.run([sys.executable, BENCH / script], check=False).returncode != 0
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
