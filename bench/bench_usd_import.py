#!/usr/bin/env python3
"""Time the import of USD physics scenes beside OpenUSD.

    bench_usd_import.py [--instances N] STAGE...

For each stage, a whole `hullwright convert` to MJCF with the cache off runs beside a Python script on usd-core and
trimesh that only reads the colliders and takes their hulls. The script is timed as a process, and without its imports.
Then stages of N and N / 10 instanced rigid bodies are loaded by `hullwright inspect` and by run_openusd.py, whose
imports are not timed. Each time is the best of three, unless one run is long.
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

BENCH = Path(__file__).resolve().parent
PROGRAM = Path(os.environ.get("HULLWRIGHT_BUILD", BENCH.parent / "build")) / "hullwright"
REPEATS = 3
LONG_SECONDS = 3

INSTANCED_STAGE = """#usda 1.0
(
    metersPerUnit = 1
    upAxis = "Z"
)
class Xform "Rock" {
    def Mesh "Body" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
        point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
        int[] faceVertexCounts = [3, 3, 3, 3]
        int[] faceVertexIndices = [1, 2, 3, 0, 3, 2, 0, 1, 3, 0, 2, 1]
    }
}
"""
INSTANCE = """def Xform "Rock{index}" (instanceable = true; references = </Rock>) {{
    double3 xformOp:translate = ({x}, {y}, 0)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}}
"""


def hull_colliders(path: str) -> None:
    """The peer: what a user would write to get a hull for each collider."""
    import numpy as np
    import trimesh
    from pxr import Usd, UsdGeom, UsdPhysics

    primitives = {
        "Cube": lambda prim: trimesh.creation.box([prim.GetAttribute("size").Get()] * 3),
        "Sphere": lambda prim: trimesh.creation.icosphere(2, prim.GetAttribute("radius").Get()),
        "Capsule": lambda prim: trimesh.creation.capsule(
            *(prim.GetAttribute(a).Get() for a in ("height", "radius")), count=[16, 16]
        ),
        "Cylinder": lambda prim: trimesh.creation.cylinder(*(prim.GetAttribute(a).Get() for a in ("radius", "height"))),
    }
    start = time.perf_counter()
    stage = Usd.Stage.Open(path)
    transforms = UsdGeom.XformCache()
    covered = set()
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if not prim.HasAPI(UsdPhysics.CollisionAPI) and prim.GetParent() not in covered:
            continue
        covered.add(prim)
        if prim.GetTypeName() in primitives:
            points = primitives[prim.GetTypeName()](prim).vertices
        elif not (points := prim.IsA(UsdGeom.Mesh) and UsdGeom.Mesh(prim).GetPointsAttr().Get()):
            continue
        matrix = np.array(transforms.GetLocalToWorldTransform(prim)).T
        trimesh.convex.convex_hull(trimesh.transform_points(np.array(points), matrix))
    print(json.dumps({"wall_s": time.perf_counter() - start}))


def best_run(*command: object) -> tuple[float, str]:
    """The shortest time of a process, and what it printed then."""
    runs = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True)
        runs.append((time.perf_counter() - start, result.stdout))
        if min(runs)[0] > LONG_SECONDS:
            break
    return min(runs)


def compare_conversions(stages: list[str], folder: Path) -> None:
    print(f"{'stage':32}{'ours s':>9}{'script s':>10}{'ratio':>8}{'no imports s':>14}{'ratio':>8}")
    ratios = []
    for stage in stages:
        ours, _ = best_run(PROGRAM, "convert", stage, "-o", folder / "model.xml", "--no-cache", "--allow-missing")
        peer, report = best_run(sys.executable, __file__, "--peer", stage)
        work = json.loads(report)["wall_s"]
        ratios.append((peer / ours, work / ours))
        print(f"{Path(stage).name:32}{ours:9.3f}{peer:10.3f}{peer / ours:8.1f}{work:14.3f}{work / ours:8.1f}")
    whole, without_imports = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"{'geometric mean':51}{whole:8.1f}{without_imports:22.1f}")


def write_instances(count: int, stage: Path) -> None:
    instances = (INSTANCE.format(index=i, x=2 * (i % 300), y=2 * (i // 300)) for i in range(count))
    stage.write_text(INSTANCED_STAGE + "".join(instances))


def compare_instances(most: int, folder: Path) -> None:
    print(f"{'instances':32}{'ours s':>9}{'OpenUSD s':>10}{'ratio':>8}")
    for count in (most // 10, most):
        stage = folder / "instances.usda"
        write_instances(count, stage)
        ours, _ = best_run(PROGRAM, "inspect", stage)
        peer = json.loads(best_run(sys.executable, BENCH / "run_openusd.py", stage)[1])["wall_s"]
        print(f"{count:<32}{ours:9.3f}{peer:10.3f}{peer / ours:8.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("stages", nargs="*")
    parser.add_argument("--instances", type=int, default=100_000)
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        hull_colliders(arguments.peer)
        return
    with tempfile.TemporaryDirectory() as folder:
        if arguments.stages:
            compare_conversions(arguments.stages, Path(folder))
        if arguments.instances:
            compare_instances(arguments.instances, Path(folder))


if __name__ == "__main__":
    main()
