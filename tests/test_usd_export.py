"""Exported USD passes OpenUSD's validators, and reads back as the same scene."""

import shutil

import numpy as np
import pytest
import trimesh
from PIL import Image
from pxr import Usd, UsdGeom, UsdPhysics, UsdShade
from simulation import (
    body,
    drive,
    joint,
    joints_of,
    links_of,
    physics_roots,
    prim,
    start,
    step,
    usd_complaints,
    write_cup,
    write_stage,
)


def assert_close(actual, expected, where):
    if isinstance(expected, list):
        assert len(actual) == len(expected), where
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, where)
    else:
        assert actual == (
            pytest.approx(expected, rel=1e-4, abs=1e-5) if isinstance(expected, float | int) else expected
        ), where


def check_round_trip(cli, source, out):
    before = cli("convert", source, "-o", out, "--allow-missing")
    assert usd_complaints(out) == [], source
    after = cli("inspect", out)
    links, joints = links_of(after), joints_of(after)
    assert joints.keys() == joints_of(before).keys(), source
    for name, expected in joints_of(before).items():
        for field in expected:
            if field.startswith("dofs_") or field in ("type", "parent", "child", "closes_loop"):
                assert_close(joints[name][field], expected[field], (source, name, field))
    assert links.keys() == links_of(before).keys(), source
    for name, expected in links_of(before).items():
        for field in ("parent", "fixed", "world_pos"):
            assert_close(links[name][field], expected[field], (source, name, field))
        if expected["collision_geoms"] or not expected["fixed"]:  # Scenery takes the stage's own frame.
            assert abs(np.dot(links[name]["world_quat"], expected["world_quat"])) == pytest.approx(1)
        if links[name]["mass"] is not None or not expected["fixed"]:
            assert_close(links[name]["mass"], expected["mass"], (source, name))
        for found in (links[name], expected):
            found["drawn"] = sum(geom["triangles"] for geom in found["visual_geoms"])
        assert links[name]["drawn"] == expected["drawn"], (source, name)


def locked(*axes):
    return "\n".join(f"float limit:{axis}:physics:low = 1\nfloat limit:{axis}:physics:high = -1" for axis in axes)


MECHANISM = (
    prim("PhysicsScene", "scene", "vector3f physics:gravityDirection = (1, -2, 0)",
         "float physics:gravityMagnitude = 300"),
    prim("Plane", "ground", 'uniform token axis = "Y"', "double3 xformOp:translate = (0, -500, 0)",
         'uniform token[] xformOpOrder = ["xformOp:translate"]', api=["PhysicsCollisionAPI"]),
    body("base", (0, 0, 0), "bool physxArticulation:enabledSelfCollisions = 0", size=10,
         api=["PhysicsArticulationRootAPI", "PhysxArticulationAPI"]),
    *(body(name, (20 * (i + 1), 0, 0), size=10, mass=i + 2) for i, name in enumerate("abcde")),
    body("loose", (0, 0, 50), "vector3f physics:velocity = (5, 0, 0)", "rel physics:filteredPairs = </World/a>",
         "bool physxRigidBody:disableGravity = 1", size=10, turn=(10, 20, 30), api=["PhysicsFilteredPairsAPI"]),
    body("carried", (0, 0, 90), "bool physics:kinematicEnabled = 1", size=10),
    joint("Fixed", "pin", None, "base"),
    joint("Revolute", "swapped", "a", "base", "float physics:lowerLimit = -20\nfloat physics:upperLimit = 70",
          drive(stiffness=2e3, damping=300, targetPosition=15, maxForce=9e5), "float physxJoint:armature = 100",
          at=((0, 0, 0), (20, 0, 0)), axis="Z", api=["PhysicsDriveAPI:angular"]),
    joint("Prismatic", "slide", "a", "b", "float physics:upperLimit = 7", "double mjc:damping = 3",
          "double mjc:stiffness = 40\ndouble mjc:springref = 2\ndouble mjc:frictionloss = 9",
          "rel physxMimicJoint:rotY:referenceJoint = </World/swapped>\nfloat physxMimicJoint:rotY:gearing = -0.1",
          at=((20, 0, 0), (0, 0, 0)), axis="Y", api=["PhysxMimicJointAPI:rotY"]),
    joint("", "d6", "b", "c", locked("transX", "transY", "rotX"), "float limit:rotY:physics:low = -5",
          drive("transZ", "acceleration", stiffness=50, damping=5, targetPosition=3), at=((20, 0, 0), (0, 0, 0)),
          api=[*(f"PhysicsLimitAPI:{axis}" for axis in ("transX", "transY", "rotX", "rotY")),
               "PhysicsDriveAPI:transZ"]),
    joint("Spherical", "ball", "c", "d", "float physics:coneAngle0Limit = 25\nfloat physics:coneAngle1Limit = 25",
          at=((10, 0, 0), (-10, 0, 0))),
    joint("Revolute", "wheel", "d", "e", "float physxJoint:jointFriction = 0.1", at=((20, 0, 0), (0, 0, 0))),
    joint("Distance", "rope", "base", "e", "float physics:maxDistance = 101"),
    prim("MjcActuator", "motor", "rel mjc:target = </World/wheel>", "double[] mjc:gear = [3]"),
    prim("MjcTendon", "cord", "rel mjc:path = [</World/wheel>, </World/swapped>]", "double mjc:stiffness = 0.2"),
)  # fmt: skip


@pytest.mark.parametrize("extension", ["usda", "usdz"])
def test_a_mechanism_reads_back_and_moves_the_same(cli, tmp_path, extension):
    source, out = write_stage(tmp_path, *MECHANISM, unit=0.01, up="Y"), tmp_path / f"out.{extension}"
    check_round_trip(cli, source, out)
    poses = []
    for path in (source, out):
        cli("convert", path, "-o", tmp_path / "model.xml")
        model, data = start(tmp_path / "model.xml")
        data.qvel, data.ctrl = model.key_qvel[0], 0.01
        step(model, data, 200)
        poses.append([data.body(name).xpos for name in sorted(links_of(cli("inspect", source)))])
    np.testing.assert_allclose(*poses, atol=1e-4)


def test_corpus_stages_read_back(cli, corpus, corpus_sample, tmp_path):
    for source in corpus_sample(physics_roots(corpus), 6):
        check_round_trip(cli, source, tmp_path / source.stem / "model.usda")


def prims_of(stage, kind):
    return [kind(found) for found in stage.Traverse() if found.IsA(kind)]


@pytest.mark.parametrize(
    ("flags", "approximation"),
    [([], "convexHull"), (["--no-convexify"], "sdf"), (["--no-convexify", "--fixed"], "none")],
)
def test_colliders_are_hulls_or_the_surface(cli, tmp_path, flags, approximation):
    cli("convert", write_cup(tmp_path / "1 cup.stl"), "-o", tmp_path / "cup.usda", "--friction", 0.7, *flags)
    stage = Usd.Stage.Open(str(tmp_path / "cup.usda"))
    colliders = [mesh for mesh in prims_of(stage, UsdGeom.Mesh) if mesh.GetPrim().HasAPI(UsdPhysics.CollisionAPI)]
    assert (len(colliders) > 1) == (approximation == "convexHull")
    for mesh in colliders:
        shape = trimesh.Trimesh(mesh.GetPointsAttr().Get(), np.reshape(mesh.GetFaceVertexIndicesAttr().Get(), (-1, 3)))
        assert shape.is_convex == (approximation == "convexHull")
        assert UsdPhysics.MeshCollisionAPI(mesh).GetApproximationAttr().Get() == approximation
        material, _ = UsdShade.MaterialBindingAPI(mesh).ComputeBoundMaterial("physics")
        assert UsdPhysics.MaterialAPI(material).GetDynamicFrictionAttr().Get() == pytest.approx(0.7)


@pytest.mark.parametrize("extension", ["usda", "usdz"])
def test_visuals_come_out_as_they_went_in(cli, tmp_path, extension):
    (tmp_path / "a.obj").write_text(
        "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 1 2 0\nv 0 2 1\nvn 0 0 1\nvn 0 1 0\n"
        "vt 0 0\nvt 1 0\nvt 1 1\nvt .25 .5\nvt .5 .75\nf 1/1/1 2/2/1 3/3/1\nf 1/4/2 3/5/2 4/1/2\n"
    )
    (tmp_path / "a.mtl").write_text("newmtl m\nKd 1 1 1\nd 0.5\nmap_Kd -s 2 3 1 a.jpg\nnorm a.jpg\nmap_Pr a.jpg\n")
    Image.new("RGB", (8, 8), (128, 128, 255)).save(tmp_path / "a.jpg")
    cli("convert", tmp_path / "a.obj", "-o", tmp_path / f"out/a.{extension}")
    out = shutil.move(tmp_path / "out", tmp_path / "moved") / f"a.{extension}"
    assert usd_complaints(out) == []
    assert len(list(out.parent.iterdir())) == (1 if extension == "usdz" else 2)

    stage = Usd.Stage.Open(str(out))
    mesh = prims_of(stage, UsdGeom.Mesh)[0]
    corners = np.array(mesh.GetPointsAttr().Get())[mesh.GetFaceVertexIndicesAttr().Get()]
    assert corners.tolist() == [[0, 0, 0], [1, 0, 0], [1, 2, 0], [0, 0, 0], [1, 2, 0], [0, 2, 1]]
    primvars = UsdGeom.PrimvarsAPI(mesh)
    uvs, normals = (np.array(primvars.GetPrimvar(name).ComputeFlattened()).tolist() for name in ("st", "normals"))
    assert uvs == [[0, 0], [1, 0], [1, 1], [0.25, 0.5], [0.5, 0.75], [0, 0]]
    assert normals == 3 * [[0, 0, 1]] + 3 * [[0, 1, 0]]

    surface = UsdShade.MaterialBindingAPI(mesh).ComputeBoundMaterial()[0].ComputeSurfaceSource()[0]
    assert surface.GetInput("opacity").Get() == 0.5
    texture = UsdShade.Shader(surface.GetInput("diffuseColor").GetConnectedSource()[0].GetPrim())
    assert texture.GetInput("file").Get().resolvedPath.rstrip("]").endswith(".jpg")
    assert texture.GetInput("st").GetConnectedSource()[0].GetInput("scale").Get() == (2, 3)


def test_a_shared_mesh_is_written_once_with_its_colours(cli, tmp_path):
    ball = trimesh.creation.icosphere(1)
    ball.visual.vertex_colors = (255, 0, 0, 255)
    scene = trimesh.Scene({"ball": ball})
    scene.graph.update("copy", matrix=trimesh.transformations.translation_matrix((3, 0, 0)), geometry="ball")
    scene.export(tmp_path / "a.glb")
    cli("convert", tmp_path / "a.glb", "-o", tmp_path / "a.usda", "--no-merge-submeshes-for-collision")
    assert (tmp_path / "a.usda").read_text().count("point3f[] points") == 2 and usd_complaints(
        tmp_path / "a.usda"
    ) == []
    stage = Usd.Stage.Open(str(tmp_path / "a.usda"))
    meshes = prims_of(stage, UsdGeom.Mesh)
    assert len(meshes) == 4 and meshes[1].GetDisplayColorAttr().Get()[0] == (1, 0, 0)


def test_deformables_are_tetrahedra_or_points(cli, tmp_path):
    trimesh.creation.box([0.1] * 3).export(tmp_path / "a.stl")
    cli(
        "convert",
        tmp_path / "a.stl",
        "-o",
        tmp_path / "a.usda",
        "--body-type",
        "fem",
        "--youngs-modulus",
        2e5,
        "--edge-length",
        0.05,
    )
    assert usd_complaints(tmp_path / "a.usda") == []
    stage = Usd.Stage.Open(str(tmp_path / "a.usda"))
    (tets,) = prims_of(stage, UsdGeom.TetMesh)
    corners = np.array(tets.GetPointsAttr().Get())[np.array(tets.GetTetVertexIndicesAttr().Get())]
    assert np.linalg.det(corners[:, 1:] - corners[:, :1]).sum() / 6 == pytest.approx(1e-3, rel=1e-3)
    assert len(UsdGeom.TetMesh.FindInvertedElements(tets, Usd.TimeCode.Default())) == 0
    material, _ = UsdShade.MaterialBindingAPI(tets).ComputeBoundMaterial("physics")
    assert material.GetPrim().GetAttribute("physics:youngsModulus").Get() == 2e5

    cli("convert", tmp_path / "a.stl", "-o", tmp_path / "b.usda", "--body-type", "particles", "--particle-size", 0.025)
    stage = Usd.Stage.Open(str(tmp_path / "b.usda"))
    assert len(prims_of(stage, UsdGeom.Points)[0].GetPointsAttr().Get()) == 64
