"""The USD importer beside OpenUSD and Python's `re`."""

import random
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from pxr import Gf, Usd, UsdGeom, UsdPhysics
from scipy.spatial.transform import Rotation

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "bench"))
import check_scene

DATA = Path(__file__).parent / "data" / "physics"


def links_of(report):
    return {link["name"]: link for entity in report["entities"] for link in entity["links"]}


def new_stage(path):
    stage = Usd.Stage.CreateNew(str(path))
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdGeom.SetStageUpAxis(stage, "Z")
    return stage


def add_random_ops(xformable, rng, scaled):
    kinds = ["Translate", "TranslateX", "TranslateZ", "RotateX", "RotateY", "RotateZ", "Orient", "Transform"]
    kinds += ["RotateXYZ", "RotateXZY", "RotateYXZ", "RotateYZX", "RotateZXY", "RotateZYX"]
    kinds += ["Scale", "ScaleY"] * scaled
    for index, kind in enumerate(rng.choices(kinds, k=4)):
        vector = Gf.Vec3d(*(rng.choice([-1, 1]) * rng.uniform(0.5, 2) for _ in range(3)))
        turn = Gf.Rotation(vector, rng.uniform(-180, 180))
        vector *= 80 if kind.startswith("Rotate") else 1
        if kind == "Orient":
            value = turn.GetQuat()
        elif kind == "Transform":
            value = Gf.Matrix4d(turn, vector)
        else:
            value = vector[0] if re.fullmatch("[A-Z][a-z]+[XYZ]", kind) else vector
        add = getattr(xformable, f"Add{kind}Op")
        add(UsdGeom.XformOp.PrecisionDouble, f"op{index}").Set(value)
        if index == 0:
            undo = add if kind != "ScaleY" else None  # OpenUSD negates this one in place of inverting it.
    if undo and rng.random() < 0.3:
        undo(UsdGeom.XformOp.PrecisionDouble, "op0", True)
    xformable.SetResetXformStack(rng.random() < 0.1)


def test_link_poses_match_openusd_for_every_transform_op(cli, tmp_path):
    rng = random.Random(1)
    stage = new_stage(tmp_path / "ops.usda")
    for index in range(100):
        add_random_ops(UsdGeom.Xform.Define(stage, f"/Group{index}"), rng, scaled=False)
        cube = UsdGeom.Cube.Define(stage, f"/Group{index}/Body")
        add_random_ops(cube, rng, scaled=False)
        UsdPhysics.RigidBodyAPI.Apply(cube.GetPrim())
    stage.Save()
    links = links_of(cli("inspect", tmp_path / "ops.usda"))
    assert len(links) == 100
    for name, link in links.items():
        matrix = np.array(UsdGeom.XformCache().GetLocalToWorldTransform(stage.GetPrimAtPath(name)))
        assert link["world_pos"] == pytest.approx(matrix[3, :3], abs=1e-6)
        rotation = Rotation.from_quat(np.roll(link["world_quat"], -1)).as_matrix()
        assert rotation == pytest.approx(matrix[:3, :3].T, abs=1e-6)


def test_sheared_and_mirrored_colliders_are_where_openusd_puts_them(cli, tmp_path):
    rng = random.Random(2)
    stage = new_stage(tmp_path / "ops.usdc")
    corners = np.array([[x, y, z, 1] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    expected = []
    for index in range(40):
        body = UsdGeom.Xform.Define(stage, f"/Body{index}")
        UsdPhysics.RigidBodyAPI.Apply(body.GetPrim())
        cube = UsdGeom.Cube.Define(stage, f"/Body{index}/Shape")
        add_random_ops(body, rng, scaled=True)
        add_random_ops(cube, rng, scaled=True)
        expected.extend((corners @ np.array(cube.ComputeLocalToWorldTransform(Usd.TimeCode.Default())))[:, :3])
    stage.Save()
    cli("convert", tmp_path / "ops.usdc", "-o", tmp_path / "ops.obj")
    lines = (tmp_path / "ops.obj").read_text().splitlines()
    actual = np.array([line.split()[1:4] for line in lines if line.startswith("v ")], dtype=float)
    distances = np.linalg.norm(actual[:, None] - np.array(expected), axis=2)
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-4


@pytest.mark.parametrize("pattern", ["col", r".*_col$", r"(?i)COL\d+", "a|col", r"\w+é", r"(?P<x>.)(?P=x)", r"(?!v)"])
def test_patterns_mean_what_re_match_does(cli, tmp_path, pattern):
    names = ["col", "Col7", "a_col", "x_col", "x_col_2", "café", "ool", "vis"]
    stage = new_stage(tmp_path / "names.usda")
    for name in names:
        UsdGeom.Cube.Define(stage, f"/{name}")
    stage.Save()
    (link,) = links_of(cli("inspect", tmp_path / "names.usda", "--collision-mesh-prim-patterns", pattern)).values()
    assert [geom["name"] for geom in link["visual_geoms"]] == [f"/{n}" for n in names if not re.match(pattern, n)]


@pytest.mark.parametrize("name", ["units", "mass", "structure", "couplings", "filters", "roles_by_api"])
def test_fixtures_agree_with_openusd(cli, name):
    path = str(DATA / f"{name}.usda")
    assert list(check_scene.differences(path, cli("inspect", path))) == []


def test_corpus_agrees_with_openusd(cli, corpus, corpus_sample):
    rows = (corpus / "usd" / "index.tsv").read_text().splitlines()
    roots = [str(corpus / "usd" / row.split("\t")[0]) for row in rows if row.startswith("physics/")]
    for root in corpus_sample(roots, 16):
        assert list(check_scene.differences(root, cli("inspect", root))) == [], root
