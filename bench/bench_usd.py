#!/usr/bin/env python3
"""Time the reading of USD stages beside OpenUSD, and compare peak memory.

    bench_usd.py [--prims N] [--format usda|usdc] STAGE...

read_stage.c and run_openusd.py each open a stage and read its transforms and mesh arrays. "Read" is the time that they
report, without start-up, and "MB" is their peak memory. "Process" is a whole `hullwright inspect`, which also builds
links, joints and materials, beside the whole script. After the given stages comes a generated one of N prims: half are
written out, a quarter are referenced and a quarter are instanced. Each time is the best of three, unless one is long.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
BUILD = Path(os.environ.get("HULLWRIGHT_BUILD", ROOT / "build"))
LIBRARIES = ("lz4", "minizip", "z", "pcre2-8", "expat", "stdc++", "m", "pthread")
REPEATS = 3
LONG_SECONDS = 2
PARTS_PER_GROUP = 50  # Of two prims each.

PLACEMENT = 'double3 xformOp:translate = ({}, {}, 0)\nuniform token[] xformOpOrder = ["xformOp:translate"]\n'
MESH = """def Mesh "Shape" {{
point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, {})]
int[] faceVertexCounts = [3, 3, 3, 3]
int[] faceVertexIndices = [1, 2, 3, 0, 3, 2, 0, 1, 3, 0, 2, 1]
}}
"""
CONVERT = "import sys; from pxr import Sdf; Sdf.Layer.FindOrOpen(sys.argv[1]).Export(sys.argv[2])"


class Run(NamedTuple):
    process: float
    read: float
    megabytes: float


def parts(group: int) -> str:
    return "".join(
        f'def Xform "Part{i}" {{\n{PLACEMENT.format(i, 0)}{MESH.format(1 + i + group / 1024)}}}\n'
        for i in range(PARTS_PER_GROUP)
    )


def generate(folder: Path, prims: int, extension: str) -> Path:
    (folder / "asset.usda").write_text(f'#usda 1.0\n(defaultPrim = "Asset")\ndef Xform "Asset" {{\n{parts(0)}}}\n')
    text = folder / f"generated_{prims}.usda"
    with text.open("w") as file:
        file.write('#usda 1.0\n(\nmetersPerUnit = 1\nupAxis = "Z"\n)\ndef Xform "World" {\n')
        for group in range(-(-prims // (2 * PARTS_PER_GROUP + 1))):
            arcs = f"(references = @./asset.usda@; instanceable = {group % 4 // 2})" if group % 2 else ""
            file.write(f'def Xform "Group{group}" {arcs} {{\n{PLACEMENT.format(0, group)}')
            file.write("}\n" if arcs else parts(group) + "}\n")
        file.write("}\n")
    if extension == "usdc":
        subprocess.run([sys.executable, "-c", CONVERT, text, text.with_suffix(".usdc")], check=True)
    return text.with_suffix(f".{extension}")


def build_reader(folder: Path) -> Path:
    reader = folder / "read_stage"
    sources = (BENCH / "read_stage.c", BUILD / "libhullwright.a", f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}")
    subprocess.run(["cc", "-O2", "-o", reader, *sources, *(f"-l{name}" for name in LIBRARIES)], check=True)
    return reader


def measure(*command: object) -> Run:
    start = time.perf_counter()
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        output = b"".join(child.stdout or ())
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words)
    seconds = time.perf_counter() - start
    return Run(seconds, json.loads(output)["wall_s"] if output.startswith(b"{") else seconds, usage.ru_maxrss / 1024)


def best_run(*command: object) -> Run:
    runs = [measure(*command)]
    while len(runs) < REPEATS and runs[0].process < LONG_SECONDS:
        runs.append(measure(*command))
    return Run(*map(min, zip(*runs, strict=True)))


def compare(reader: Path, stage: Path) -> list[float]:
    ours = best_run(reader, stage)._replace(process=best_run(BUILD / "hullwright", "inspect", stage).process)
    peer = best_run(sys.executable, BENCH / "run_openusd.py", stage)
    cells = (f"{a:11.4g}{b:10.4g}{b / a:7.1f}" for a, b in zip(ours, peer, strict=True))
    print(f"{stage.name[:31]:32}", *cells, sep="", flush=True)
    return [b / a for a, b in zip(ours, peer, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("stages", nargs="*", type=Path)
    parser.add_argument("--prims", type=int, default=500_000)
    parser.add_argument("--format", choices=("usda", "usdc"), default="usdc")
    arguments = parser.parse_args()
    print(
        f"{'stage':32}", *(f"{title:>11}{'OpenUSD':>10}{'ratio':>7}" for title in ("process s", "read s", "MB")), sep=""
    )
    with tempfile.TemporaryDirectory() as folder:
        reader = build_reader(Path(folder))
        ratios = [compare(reader, stage) for stage in arguments.stages]
        if ratios:
            means = map(statistics.geometric_mean, zip(*ratios, strict=True))
            print(f"{'geometric mean':32}", *(f"{mean:28.1f}" for mean in means), sep="")
        if arguments.prims:
            compare(reader, generate(Path(folder), arguments.prims, arguments.format))


if __name__ == "__main__":
    main()
