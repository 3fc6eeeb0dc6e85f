"""What a stage authors either reaches the output or is named in a warning."""

import math
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh
from boxes import SLOTTED, usd_mesh, write_usd
from PIL import Image
from pxr import Usd, UsdPhysics, UsdShade
from simulation import body, joint, joints_of, prim, start, usd_complaints, write_stage


def warned(report, *words):
    return any(all(word in line for word in words) for line in report["warnings"])


def test_each_axis_keeps_its_own_passive_values(cli, tmp_path):
    values = {"rotX:armature": 0.1, "rotY:armature": 0.2, "rotZ:dynamicFrictionEffort": 3}
    values["rotY:viscousFrictionCoefficient"] = 0.5
    lines = [f"float physxJointAxis:{name} = {value}" for name, value in values.items()]
    api = [f"PhysxJointAxisAPI:rot{axis}" for axis in "XYZ"]
    source = write_stage(tmp_path, body("a", (0, 0, 0)), joint("Spherical", "ball", None, "a", *lines, api=api))
    cli("convert", source, "-o", tmp_path / "out.usda")
    for path in (source, tmp_path / "out.usda"):
        ball = joints_of(cli("inspect", path))["/World/ball"]
        assert ball["dofs_armature"] == pytest.approx([0.1, 0.2, 0])
        assert ball["dofs_frictionloss"] == pytest.approx([0, 0, 3])
        assert ball["dofs_damping"] == pytest.approx([0, math.degrees(0.5), 0])


def test_a_spring_that_differs_between_axes_is_reported(cli, tmp_path):
    lines = "double mjc:stiffness = 2", "double mjc:springref = 5", "float limit:rotX:physics:high = 9"
    slack = joint("", "d6", None, "a", *lines, "float physxLimit:rotX:stiffness = 1", api=["PhysicsLimitAPI:rotX"])
    source = write_stage(tmp_path, body("a", (0, 0, 0)), slack)
    assert not warned(cli("convert", source, "-o", tmp_path / "out.usda"), "passive spring")
    # In metres, a rest position of 5 units is no longer the same number on the slides as on the hinges.
    source = write_stage(tmp_path, body("a", (0, 0, 0)), slack, unit=0.01)
    assert warned(cli("convert", source, "-o", tmp_path / "out.usda"), "passive spring", "/World/d6")


def test_a_position_drives_control_range_is_reported(cli, tmp_path):
    servo = prim(
        "MjcActuator",
        "servo",
        "rel mjc:target = </World/hinge>",
        "double[] mjc:gainPrm = [10]\ndouble[] mjc:biasPrm = [0, -10, -1]",
        'uniform token mjc:biasType = "affine"',
        "double mjc:ctrlRange:min = -1\ndouble mjc:ctrlRange:max = 1",
    )
    source = write_stage(tmp_path, body("a", (0, 0, 0)), joint("Revolute", "hinge", None, "a"), servo)
    assert warned(cli("convert", source, "-o", tmp_path / "out.usda"), "control range", "/World/hinge")


def test_body_damping_reaches_usd_and_is_reported_elsewhere(cli, tmp_path):
    lines = "float physxRigidBody:linearDamping = 0.25", "float physxRigidBody:angularDamping = 0"
    source = write_stage(tmp_path, body("a", (0, 0, 0), *lines), body("b", (1, 0, 0)))
    assert not warned(cli("convert", source, "-o", tmp_path / "out.usda"), "damping")
    stage = Usd.Stage.Open(str(tmp_path / "out.usda"))
    assert stage.GetAttributeAtPath("/World/a.physxRigidBody:linearDamping").Get() == 0.25
    assert stage.GetAttributeAtPath("/World/a.physxRigidBody:angularDamping").Get() == 0
    assert not stage.GetAttributeAtPath("/World/b.physxRigidBody:angularDamping")
    for name in ("out.xml", "out.urdf"):
        report = cli("convert", source, "-o", tmp_path / name)
        assert warned(report, "damping", "/World/a") and not warned(report, "damping", "/World/b")


def test_cooking_caps_hold_for_each_prim(cli, tmp_path):
    asked = 'uniform token physics:approximation = "convexDecomposition"\n'
    cooking = {"maxConvexHulls": 2, "hullVertexLimit": 8, "voxelResolution": 500000}
    caps = "\n".join(f"int physxConvexDecompositionCollision:{name} = {value}" for name, value in cooking.items())
    source = write_usd(
        tmp_path / "a.usda", usd_mesh("capped", SLOTTED, asked + caps) + usd_mesh("free", SLOTTED, asked)
    )
    assert warned(cli("convert", source, "-o", tmp_path / "a.xml"), "voxelResolution")
    model, _ = start(tmp_path / "a.xml")
    hulls = [geom for geom in map(model.geom, range(model.ngeom)) if geom.contype]
    capped = [model.mesh_vertnum[geom.dataid[0]] for geom in hulls if "capped" in geom.name]
    assert len(capped) <= 2 and max(capped) <= 8 and len(hulls) - len(capped) >= 3


def test_a_soft_bodys_texture_is_reported(cli, tmp_path):
    box = trimesh.creation.box([0.1] * 3)
    box.visual = trimesh.visual.TextureVisuals(box.vertices[:, :2], image=Image.new("RGB", (2, 2), "red"))
    box.export(tmp_path / "a.glb")
    report = cli("convert", tmp_path / "a.glb", "-o", tmp_path / "a.xml", "--body-type", "fem", "--edge-length", 0.05)
    assert warned(report, "without textures")


def convert_painted(cli, folder, shader, *inputs):
    Image.new("RGB", (2, 2), "red").save(folder / "a.png")
    paint = prim(
        "Material",
        "paint",
        "token outputs:mdl:surface.connect = </World/paint/shader.outputs:out>",
        prim("Shader", "shader", f"asset info:mdl:sourceAsset = @{shader}.mdl@", *inputs),
    )
    source = write_stage(folder, paint, body("a", (0, 0, 0), "rel material:binding = </World/paint>"))
    return cli("convert", source, "-o", folder / "out.usda")


IMAGE = "asset inputs:diffuse_reflection_color_image = @a.png@\n"


@pytest.mark.parametrize(
    ("shader", "inputs", "word"),
    [
        ("OmniPBR", "asset inputs:detail_normalmap_texture = @a.png@", "detail normal"),
        ("OmniPBR", "asset inputs:detail_normalmap_texture = @@", None),
        ("OmniSurface", "float inputs:specular_retro_reflection_weight = 0.5", "sheen"),
        ("OmniSurface", "float inputs:specular_reflection_anisotropy = 0.5", "anisotropy"),
        ("OmniSurface", "float inputs:specular_reflection_anisotropy = 0", None),
        ("OmniSurface", IMAGE + "float inputs:uvw_s_offset = 0.5", "uvw"),
    ],
)
def test_effects_that_a_material_loses_are_reported(cli, tmp_path, shader, inputs, word):
    report = convert_painted(cli, tmp_path, shader, inputs)
    assert warned(report, word, "/World/paint") if word else report["warnings"] == []


def test_omnisurface_keeps_its_tiling(cli, tmp_path):
    report = convert_painted(cli, tmp_path, "OmniSurface", IMAGE + "float inputs:uvw_s_scale = 4")
    stage = Usd.Stage.Open(str(tmp_path / "out.usda"))
    shaders = [UsdShade.Shader(found) for found in stage.Traverse() if found.IsA(UsdShade.Shader)]
    (placement,) = [shader for shader in shaders if shader.GetShaderId() == "UsdTransform2d"]
    assert tuple(placement.GetInput("scale").Get()) == (4, 1) and report["warnings"] == []


def write_environments(folder, count):
    """Cloned environments that collide only with themselves and the floor. The first two are in one place."""

    def group(name, member, *others):
        targets = ", ".join(f"</World/{other}>" for other in others)
        lines = f"rel collection:colliders:includes = </World/{member}>", f"rel physics:filteredGroups = [{targets}]"
        return prim("PhysicsCollisionGroup", name, *lines)

    return write_stage(
        folder,
        prim("PhysicsScene", "scene", "bool physxScene:invertCollisionGroupFilter = 1"),
        prim("Plane", "floor", api=["PhysicsCollisionAPI"]),
        group("shared", "floor", *(f"g{i}" for i in range(count))),
        *(
            prim("Xform", f"env{i}", *(body(name, (max(i, 1), y, 1)) for name, y in (("a", 0), ("b", 0.1))))
            + "\n"
            + group(f"g{i}", f"env{i}", f"g{i}", "shared")
            for i in range(count)
        ),
    )


def test_thousands_of_environments_reach_mjcf(cli, tmp_path):
    report = cli("convert", write_environments(tmp_path, 4096), "-o", tmp_path / "a.xml")
    assert warned(report, "start near each other")
    excluded = {tuple(pair.attrib.values()) for pair in ElementTree.parse(tmp_path / "a.xml").iter("exclude")}
    assert excluded == {(f"/World/env0/{a}", f"/World/env1/{b}") for a in "ab" for b in "ab"}


def test_many_environments_stay_groups_in_usd(cli, tmp_path):
    cli("convert", write_environments(tmp_path, 510), "-o", tmp_path / "a.usda")
    assert usd_complaints(tmp_path / "a.usda") == []
    stage = Usd.Stage.Open(str(tmp_path / "a.usda"))
    table = UsdPhysics.CollisionGroup.ComputeCollisionGroupTable(stage)
    groups = [UsdPhysics.CollisionGroup.Get(stage, path) for path in table.GetGroups()]
    homes = [
        {str(path).split("/")[2] for path in g.GetCollidersCollectionAPI().GetIncludesRel().GetTargets()}
        for g in groups
    ]
    assert len(homes) == 511 and all(len(home) == 1 for home in homes)
    expected = [[a == b or "floor" in a | b for b in homes] for a in homes]
    expected[homes.index({"floor"})][homes.index({"floor"})] = False
    found = [[table.IsCollisionEnabled(i, k) for k in range(len(homes))] for i in range(len(homes))]
    np.testing.assert_array_equal(found, expected)
