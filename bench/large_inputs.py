"""Writes the generated inputs of bench_scale.py. Each is the same at every run.

large_inputs.py NAME COUNT PATH
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from bench_usd_import import write_instances
from pxr import Usd, UsdGeom, Vt
from scipy.spatial.transform import Rotation

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

import hullwright

STAGE_HEADER = '#usda 1.0\n(\n    metersPerUnit = 1\n    upAxis = "Z"\n)\n'
PART_PRIM = """def Mesh "Part{index}" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {{
    point3f[] points = [{points}]
    int[] faceVertexCounts = {counts}
    int[] faceVertexIndices = {corners}
    double3 xformOp:translate = {position}
    uniform token[] xformOpOrder = ["xformOp:translate"]
}}
"""
PART_LINK = """<link name="part{index}">
  <visual><geometry><mesh filename="{mesh}"/></geometry></visual>
  <collision><geometry><mesh filename="{mesh}"/></geometry></collision>
</link>
"""
PART_JOINT = """<joint name="joint{index}" type="revolute">
  <parent link="part{parent}"/><child link="part{index}"/><origin xyz="{x} {y} {z}"/>
  <limit lower="-1" upper="1" effort="10" velocity="1"/>
</joint>
"""
LINKS_ON_A_LINK = 3
POINT_INSTANCER = """def PointInstancer "Rocks" {{
    point3f[] positions = [{positions}]
    int[] protoIndices = {prototypes}
    rel prototypes = </Rocks/Rock>
    def Mesh "Rock" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {{
        point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
        int[] faceVertexCounts = [3, 3, 3, 3]
        int[] faceVertexIndices = [1, 2, 3, 0, 3, 2, 0, 1, 3, 0, 2, 1]
    }}
}}
"""
NOISY_TILE = """def Mesh "Tile" (prepend apiSchemas = ["MaterialBindingAPI"]) {
    point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
    int[] faceVertexCounts = [4]
    int[] faceVertexIndices = [0, 1, 2, 3]
    texCoord2f[] primvars:st = [(0, 0), (8, 0), (8, 8), (0, 8)] (interpolation = "vertex")
    rel material:binding = </Stone>
}
def Material "Stone" {
    token outputs:mtlx:surface.connect = </Stone/Surface.outputs:out>
    def Shader "Surface" {
        uniform token info:id = "ND_standard_surface_surfaceshader"
        color3f inputs:base_color.connect = </Stone/Noise.outputs:out>
        token outputs:out
    }
    def Shader "Noise" {
        uniform token info:id = "ND_fractal2d_color3"
        color3f outputs:out
    }
}
"""


def scan(triangles: int) -> trimesh.Trimesh:
    """A bent ring with lobes and fine ripples."""
    side = round((triangles / 2) ** 0.5)
    around, across = 2 * np.pi * np.mgrid[0:side, 0:side] / side
    radius = 0.22 + 0.05 * np.sin(5 * around) * np.cos(3 * across) + 0.004 * np.sin(90 * around) * np.sin(40 * across)
    reach, height = 0.7 + radius * np.cos(across), radius * np.sin(across) + 0.2 * np.sin(2 * around)
    points = np.stack([reach * np.cos(around), reach * np.sin(around), height], -1).astype(np.float32)
    grid = np.arange(side * side).reshape(side, side)
    a, b, c, d = (np.roll(grid, shift, (0, 1)) for shift in [(0, 0), (-1, 0), (-1, -1), (0, -1)])
    return trimesh.Trimesh(points.reshape(-1, 3), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3), process=False)


def heap(parts: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pins that lie across each other on a wall: the position and the vertices of each, and the faces of all."""
    random = np.random.default_rng(0)
    pin = trimesh.creation.cylinder(0.01, 0.08, sections=12)
    angles = random.uniform(0, 2 * np.pi, parts)
    positions = np.stack([0.9 * np.cos(angles), 0.6 * np.sin(angles), random.uniform(-0.4, 0.4, parts)], 1)
    turns = Rotation.random(parts, random_state=1).as_matrix()
    return positions, np.einsum("nij,vj->nvi", turns, pin.vertices), pin.faces


def assembly(parts: int) -> trimesh.Trimesh:
    positions, vertices, faces = heap(parts)
    corners = faces + vertices.shape[1] * np.arange(parts)[:, None, None]
    return trimesh.Trimesh((vertices + positions[:, None]).reshape(-1, 3), corners.reshape(-1, 3), process=False)


def write_mesh(make: Callable[[int], trimesh.Trimesh], count: int, path: Path) -> None:
    mesh = make(count)
    if path.suffix == ".obj":
        hullwright.write_obj(path, [(mesh.vertices, mesh.faces)])
    elif path.suffix == ".usdc":
        stage = Usd.Stage.CreateInMemory()
        UsdGeom.SetStageMetersPerUnit(stage, 1)
        UsdGeom.SetStageUpAxis(stage, "Z")
        prim = UsdGeom.Mesh.Define(stage, "/Scan")
        prim.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(mesh.vertices))
        prim.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(mesh.faces), 3)))
        prim.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(mesh.faces.ravel()))
        stage.GetRootLayer().Export(str(path))
    else:
        mesh.export(path)


def write_prims(parts: int, path: Path) -> None:
    positions, vertices, faces = heap(parts)
    shared = {"counts": [3] * len(faces), "corners": faces.ravel().tolist()}
    with path.open("w") as file:
        file.write(STAGE_HEADER)
        for index, (position, points) in enumerate(zip(positions.tolist(), vertices.round(7).tolist(), strict=True)):
            listed = ", ".join(str(tuple(point)) for point in points)
            file.write(PART_PRIM.format(index=index, points=listed, position=tuple(position), **shared))


def write_links(parts: int, path: Path) -> None:
    positions, vertices, faces = heap(parts)
    with path.open("w") as file:
        file.write('<robot name="assembly">\n')
        for index in range(parts):
            mesh = f"pins{parts}/{index}.obj"
            hullwright.write_obj(path.parent / mesh, [(vertices[index], faces)])
            file.write(PART_LINK.format(index=index, mesh=mesh))
            if (parent := (index - 1) // LINKS_ON_A_LINK) >= 0:
                x, y, z = positions[index] - positions[parent]
                file.write(PART_JOINT.format(index=index, parent=parent, x=x, y=y, z=z))
        file.write("</robot>\n")


def write_points(count: int, path: Path) -> None:
    positions = ", ".join(f"({2 * (index % 300)}, {2 * (index // 300)}, 0)" for index in range(count))
    path.write_text(STAGE_HEADER + POINT_INSTANCER.format(positions=positions, prototypes=[0] * count))


def write_tile(_pixels: int, path: Path) -> None:
    path.write_text(STAGE_HEADER + NOISY_TILE)


WRITERS = {
    "scan": partial(write_mesh, scan),
    "assembly": partial(write_mesh, assembly),
    "prims": write_prims,
    "links": write_links,
    "instances": write_instances,
    "points": write_points,
    "texture": write_tile,
}

if __name__ == "__main__":
    name, count, target = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
    unfinished = target.with_stem(f"unfinished{os.getpid()}")
    WRITERS[name](count, unfinished)
    unfinished.rename(target)
