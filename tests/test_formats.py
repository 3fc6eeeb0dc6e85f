"""Mesh files against trimesh, in both directions."""

import csv
import json
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree

FIXTURES = Path(__file__).parent / "data" / "meshes"
Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
NO_COLLIDERS = ("--no-collision", "--mass", "1")


def load(path):
    return trimesh.load(path, force="mesh", process=False, skip_materials=True)


def in_z_up(mesh):
    return trimesh.Trimesh(mesh.vertices @ Y_UP_TO_Z_UP.T, mesh.faces, process=False)


def assert_same_surface(ours, theirs):
    """The same corners, and the same area facing each way."""
    assert len(ours.faces) == len(theirs.faces)
    points = [mesh.triangles.reshape(-1, 3) for mesh in (ours, theirs)]
    tolerance = 1e-5 * np.abs(points[1]).max()
    assert cKDTree(points[0]).query(points[1])[0].max() <= tolerance
    assert cKDTree(points[1]).query(points[0])[0].max() <= tolerance
    assert ours.area == pytest.approx(theirs.area, rel=1e-4)
    facing = [mesh.triangles_cross.sum(axis=0) for mesh in (ours, theirs)]
    assert facing[0] == pytest.approx(facing[1], abs=1e-4 * theirs.area)


def visual_triangles(report):
    links = [link for entity in report["entities"] for link in entity["links"]]
    return sum(geom["triangles"] for link in links for geom in link["visual_geoms"])


def format_files(corpus):
    with (corpus / "mesh" / "index.tsv").open() as index:
        rows = list(csv.reader(index, delimiter="\t"))
    return {corpus / "mesh" / row[0]: int(row[4]) for row in rows if row[0].startswith("formats/")}


def test_every_format_has_its_triangles(cli, corpus):
    for path, expected in format_files(corpus).items():
        # The index counts this file's cube once, and its nodes place it four times.
        repeats = 4 if path.parent.name == "gltf_scaled_instances" else 1
        assert visual_triangles(cli("inspect", path)) == repeats * expected, path


# Files with what trimesh leaves out or gets wrong: compression, instancing, deformation, fans,
# concave or bent polygons, UTF-16, escaped names, relative indices, units and several kinds of statement in one file.
BEYOND_TRIMESH = (
    *("dae_", "draco", "meshopt", "instanc", "morph", "skinned", "sparse", "primitive_modes", "fan_"),
    *("concave", "continuation", "long_line", "utf16", "unicode", "cornell", "ngons", "points_lines"),
)


def test_formats_reach_glb_as_trimesh_reads_them(cli, corpus, corpus_sample, tmp_path):
    paths = [path for path in format_files(corpus) if not any(w in path.parent.name for w in BEYOND_TRIMESH)]
    for path in corpus_sample(paths, 20):
        cli("convert", path, "-o", tmp_path / "out.glb", *NO_COLLIDERS)
        ours = load(tmp_path / "out.glb")
        assert_same_surface(ours if path.suffix in (".gltf", ".glb") else in_z_up(ours), load(path))


def test_glb_is_posed_and_textured(cli, tmp_path):
    pose = ("--pos", "1,2,3", "--euler", "0,0,90", "--scale", "2,1,1")
    cli("convert", FIXTURES / "crate.obj", "-o", tmp_path / "crate.glb", *pose)
    whole = in_z_up(load(tmp_path / "crate.glb"))
    assert whole.bounds == pytest.approx(np.array([[0, 2, 3], [1, 4, 4]]))
    assert whole.volume == pytest.approx(2)
    parts = trimesh.load(tmp_path / "crate.glb", process=False).geometry.values()
    wood = next(part for part in parts if part.visual.material.name == "wood")
    assert wood.visual.material.baseColorTexture.size == (2, 2)
    assert wood.visual.uv[wood.faces[0]].tolist() == [[0, 0], [1, 0], [1, 1]]


def test_collision_glb_has_the_hulls(cli, tmp_path):
    trimesh.creation.torus(1, 0.3).export(tmp_path / "ring.stl")
    cli("convert", tmp_path / "ring.stl", "-o", tmp_path / "ring.glb", "--vis-mode", "collision")
    cli("convert", tmp_path / "ring.stl", "-o", tmp_path / "ring.obj")
    assert len(trimesh.load(tmp_path / "ring.glb").geometry) > 3
    assert_same_surface(in_z_up(load(tmp_path / "ring.glb")), load(tmp_path / "ring.obj"))


def test_glb_follows_the_container_rules(cli, tmp_path):
    cli("convert", FIXTURES / "features.gltf", "-o", tmp_path / "out.glb", *NO_COLLIDERS)
    data = (tmp_path / "out.glb").read_bytes()
    size, json_size = struct.unpack_from("<II", data, 8)
    document = json.loads(data[20 : 20 + json_size])
    assert size == len(data) == 28 + json_size + document["buffers"][0]["byteLength"]
    assert all(view["byteOffset"] % 4 == 0 for view in document["bufferViews"])
    assert "KHR_texture_transform" in document["extensionsUsed"]
    for mesh in document["meshes"]:
        assert {"min", "max"} <= document["accessors"][mesh["primitives"][0]["attributes"]["POSITION"]].keys()


@pytest.mark.skipif(not shutil.which("assimp"), reason="needs the assimp program to write FBX")
def test_fbx_is_centimetres_and_y_up(cli, tmp_path):
    command = ["assimp", "export", FIXTURES / "wedge.stl", tmp_path / "wedge.fbx", "-ffbxa"]
    subprocess.run(command, check=True, capture_output=True)
    cli("convert", tmp_path / "wedge.fbx", "-o", tmp_path / "wedge.glb", *NO_COLLIDERS)
    assert in_z_up(load(tmp_path / "wedge.glb")).bounds == pytest.approx(
        np.array([[0, -0.03, 0], [0.01, 0, 0.02]]), abs=1e-7
    )


@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_a_truncated_ply_is_refused(cli, tmp_path, encoding):
    data = trimesh.creation.icosphere(2).export(file_type="ply", encoding=encoding)
    for kept in (0.02, 0.2, 0.9):
        (tmp_path / "cut.ply").write_bytes(data[: int(kept * len(data))])
        assert "truncated" in cli.error("inspect", tmp_path / "cut.ply")


def test_helpers_are_found_beside_a_moved_program(cli, tmp_path):
    (tmp_path / "bin").mkdir()
    helpers = tmp_path / "libexec" / "hullwright"
    helpers.mkdir(parents=True)
    (helpers / "hullwright-assimp").write_text("#!/bin/sh\n")
    (helpers / "hullwright-assimp").chmod(0o700)
    moved = shutil.copy(cli.path, tmp_path / "bin")
    result = subprocess.run([moved, "inspect", FIXTURES / "tile.ply"], capture_output=True, text=True, check=False)
    assert f"{tmp_path}/bin/../libexec/hullwright/hullwright-assimp stopped" in result.stderr
