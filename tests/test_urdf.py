"""URDF in and out, against yourdfpy, MuJoCo and OpenUSD."""

import shutil
import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import pytest
import trimesh
import yourdfpy
from PIL import Image
from pxr import Gf, Usd, UsdPhysics
from scipy.spatial.transform import Rotation
from simulation import (
    body,
    body_matrix,
    geom_points,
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

INERTIAL = """<inertial><origin xyz="0 0 0.1" rpy="0.3 0 0"/><mass value="2"/>
<inertia ixx="0.02" iyy="0.03" izz="0.04" ixy="0.001" ixz="0" iyz="0"/></inertial>"""

ARM = f"""<?xml version="1.0"?>
<!-- A licence. -->
<robot name="arm" xmlns:drake="http://drake.mit.edu">
  <material name="red"><color rgba="1 0 0 1"/></material>
  <link name="base">{INERTIAL}
    <visual><geometry><mesh filename="package://kit/meshes/panel.obj"/></geometry></visual>
    <collision name="shell"><origin xyz="0 0 -0.5" rpy="0 0 0.4"/>
      <geometry><mesh filename="package://kit/meshes/cup.stl" scale="1 -2 1"/></geometry>
      <drake:proximity_properties><drake:mu value="0.4"/></drake:proximity_properties>
    </collision>
    <collision><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <link name="upper">{INERTIAL}
    <visual><geometry><box size="0.1 0.2 0.3"/></geometry><material name="red"/></visual>
    <collision><geometry><cylinder radius="0.03" length="0.2"/></geometry></collision>
  </link>
  <link name="ring"/>
  <link name="lower">{INERTIAL}</link>
  <link name="finger">{INERTIAL}</link>
  <link name="tool"/>
  <joint name="elbow" type="continuous"><parent link="upper"/><child link="ring"/>
    <origin xyz="0 0.1 0.4" rpy="0.1 0.2 0.3"/><axis xyz="0 -1 0"/></joint>
  <joint name="shoulder" type="revolute"><parent link="base"/><child link="upper"/>
    <origin xyz="0 0 0.3" rpy="1.5707963 0 0"/><axis xyz="0.6 0 0.8"/>
    <limit lower="0.25" upper="2" effort="30" velocity="2"/><dynamics damping="0.5" friction="0.1"/>
    <safety_controller k_velocity="10"/></joint>
  <joint name="reach" type="prismatic"><parent link="ring"/><child link="lower"/><origin xyz="0.2 0 0"/>
    <limit lower="-0.1" upper="0.2" effort="100" velocity="1"/></joint>
  <joint name="grip" type="revolute"><parent link="lower"/><child link="finger"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="1" velocity="1"/>
    <mimic joint="shoulder" multiplier="-0.5" offset="0.2"/></joint>
  <joint name="flange" type="fixed"><parent link="lower"/><child link="tool"/><origin xyz="0 0 0.1"/></joint>
  <gazebo reference="base"><mu1>0.2</mu1><plugin name="p" filename="libp.so"><topic>a &amp; b</topic></plugin></gazebo>
</robot>
"""


@pytest.fixture
def arm(tmp_path):
    package = tmp_path / "download-main"
    for folder in ("urdf", "meshes", "images"):
        (package / folder).mkdir(parents=True)
    (package / "package.xml").write_text("<package><name>kit</name></package>")
    write_cup(package / "meshes/cup.stl")
    (package / "meshes/panel.obj").write_text(
        "mtllib panel.mtl\nusemtl paint\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n"
    )
    (package / "meshes/panel.mtl").write_text("newmtl paint\nKd 1 1 1\nmap_Kd ../images/paint.png\n")
    Image.new("RGB", (4, 4), "blue").save(package / "images/paint.png")
    (package / "urdf/arm.urdf").write_text(ARM)
    return package / "urdf/arm.urdf"


def write_robot(folder, text):
    (folder / "robot.urdf").write_text(f'<robot name="r">\n{text}</robot>')
    return folder / "robot.urdf"


def read_robot(path):
    return yourdfpy.URDF.load(str(path), load_meshes=False)


def pose_at_random(robot, random):
    """Poses the robot, and returns the position of every joint that moves."""
    angles = {found.name: random.uniform(-1, 1) for found in robot.actuated_joints}
    robot.update_cfg(angles)
    followers = [found for found in robot.robot.joints if found.mimic and found.type != "fixed"]
    return angles | {f.name: angles[f.mimic.joint] * f.mimic.multiplier + f.mimic.offset for f in followers}


def mujoco_poses(model, data, angles, names):
    for name, angle in angles.items():
        data.joint(name).qpos = angle
    mujoco.mj_kinematics(model, data)
    return {name: body_matrix(data, name) for name in names}


def usd_poses(path, angles, root):
    """Forward kinematics from the joints of a stage, as UsdPhysics defines them."""
    stage = Usd.Stage.Open(str(path))
    poses = {root: np.eye(4)}
    for found in (UsdPhysics.Joint(p) for p in stage.Traverse() if p.IsA(UsdPhysics.Joint)):
        if not found.GetBody0Rel().GetTargets():
            continue
        get = {attribute.GetBaseName(): attribute.Get() for attribute in found.GetPrim().GetAttributes()}.get
        frames = [
            np.array(Gf.Matrix4d(Gf.Rotation(Gf.Quatd(get(f"localRot{i}"))), Gf.Vec3d(get(f"localPos{i}")))).T
            for i in (0, 1)
        ]
        motion = np.eye(4)
        vector = np.eye(3)["XYZ".index(get("axis") or "X")] * angles.get(found.GetPrim().GetName(), 0)
        if found.GetPrim().IsA(UsdPhysics.RevoluteJoint):
            motion[:3, :3] = Rotation.from_rotvec(vector).as_matrix()
        else:
            motion[:3, 3] = vector
        parent, child = found.GetBody0Rel().GetTargets()[0].name, found.GetBody1Rel().GetTargets()[0].name
        poses[child] = poses[parent] @ frames[0] @ motion @ np.linalg.inv(frames[1])
    return poses


def check_every_format(cli, source, folder):
    outputs = {name: folder / name for name in ("model.xml", "model.usda", "kept.urdf", "again.urdf")}
    for name in ("model.xml", "model.usda", "kept.urdf"):
        cli("convert", source, "-o", outputs[name])
    cli("convert", outputs["model.usda"], "-o", outputs["again.urdf"])
    assert usd_complaints(outputs["model.usda"]) == []
    model, data = start(outputs["model.xml"])
    assert all(contact.dist > -1e-4 for contact in data.contact)
    step(model, data)
    mujoco.mj_resetData(model, data)

    robot, random = read_robot(source), np.random.default_rng(0)
    copies = [read_robot(outputs[name]) for name in ("kept.urdf", "again.urdf")]
    for _ in range(3):
        angles = pose_at_random(robot, random)
        results = [mujoco_poses(model, data, angles, robot.link_map)]
        results.append(usd_poses(outputs["model.usda"], angles, robot.base_link))
        for copy in copies:
            copy.update_cfg({name: angles[name] for name in copy.actuated_joint_names})
            results.append({name: copy.get_transform(name) for name in robot.link_map})
        for poses in results:
            for name in robot.link_map:
                np.testing.assert_allclose(poses[name], robot.get_transform(name), atol=1e-5, err_msg=name)


def test_poses_match_in_every_format(cli, arm, tmp_path):
    check_every_format(cli, arm, tmp_path)


def test_corpus_robots_match_in_every_format(cli, corpus, corpus_sample, tmp_path):
    robots = sorted(p for p in (corpus / "mesh/robots").rglob("*") if p.suffix.lower() == ".urdf")
    for index, source in enumerate(corpus_sample(robots, 2)):
        check_every_format(cli, source, tmp_path / str(index))


def test_dynamics_reach_mujoco(cli, arm, tmp_path):
    cli("convert", arm, "-o", tmp_path / "arm.xml", "--fixed")
    model, data = start(tmp_path / "arm.xml")
    shoulder = model.joint("shoulder")
    assert model.nv == 4
    assert list(shoulder.range) == [0.25, 2] and shoulder.qpos0 == 0.25
    assert (shoulder.damping, shoulder.frictionloss) == (0.5, 0.1)
    assert list(model.actuator("shoulder").forcerange) == [-30, 30]
    assert model.body("tool").mass == 0 and model.body("ring").mass < 1e-3

    upper = model.body("upper")
    axes = Rotation.from_quat(upper.iquat, scalar_first=True).as_matrix()
    turn = Rotation.from_euler("x", 0.3).as_matrix()
    expected = turn @ [[0.02, 0.001, 0], [0.001, 0.03, 0], [0, 0, 0.04]] @ turn.T
    np.testing.assert_allclose(axes @ np.diag(upper.inertia) @ axes.T, expected, atol=1e-8)
    assert list(model.material(model.geom("upper_visual").matid[0]).rgba) == [1, 0, 0, 1]

    hull = geom_points(model, data, next(i for i in range(model.ngeom) if model.geom(i).name.startswith("shell")))
    local = Rotation.from_euler("z", -0.4).apply(hull - [0, 0, -0.5])
    assert (np.abs(local - [0, 0, 0.1]) < np.array([0.1, 0.2, 0.1]) + 0.01).all()
    data.actuator("shoulder").ctrl = 30
    step(model, data, 300)
    assert data.joint("grip").qpos == pytest.approx(0.2 - 0.5 * data.joint("shoulder").qpos, abs=0.01)


def without_colliders(path):
    root = ET.parse(path).getroot()
    for link in root.iter("link"):
        for collision in link.findall("collision"):
            link.remove(collision)
    for mesh in root.iter("mesh"):
        mesh.set("filename", mesh.get("filename").rpartition("/")[2])
    return ET.canonicalize(ET.tostring(root), strip_text=True)


def test_urdf_to_urdf_changes_only_colliders(cli, arm, tmp_path):
    cli("convert", arm, "-o", tmp_path / "out/arm.urdf", "--decompose-robot-error-threshold", 0.1)
    result = shutil.move(tmp_path / "out", tmp_path / "moved") / "arm.urdf"
    assert without_colliders(result) == without_colliders(arm)
    assert "<!-- A licence. -->" in result.read_text()
    shutil.rmtree(arm.parent.parent)

    *hulls, sphere = ET.parse(result).find("link").findall("collision")
    assert sphere.find("geometry/sphere").get("radius") == "0.02"
    assert len(hulls) >= 4 and hulls[0].get("name") == "shell"
    for hull in hulls:
        assert hull.find("{*}proximity_properties/{*}mu").get("value") == "0.4"
        assert trimesh.load(result.parent / hull.find("geometry/mesh").get("filename")).is_convex
    assert not [line for line in cli("convert", result, "-o", tmp_path / "a.xml")["warnings"] if "missing" in line]
    assert start(tmp_path / "a.xml")[0].ntex == 1


def test_a_mesh_cannot_have_any_file_copied(cli, arm, tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    (arm.parent.parent / "meshes/panel.obj").write_text("mtllib ../../notes.txt\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    cli("convert", arm, "-o", tmp_path / "out/arm.urdf")
    assert not list((tmp_path / "out").rglob("notes.txt"))


def test_options_reach_a_rewritten_robot(cli, arm, tmp_path):
    out = tmp_path / "out.urdf"
    cli("convert", arm, "-o", out, "--fixed", "--pos", 0, 0, 1, "--mass", 4, "--friction", 0.3, "--no-visualization")
    root = ET.parse(out).getroot()
    assert sum(float(mass.get("value")) for mass in root.iter("mass")) == pytest.approx(4)
    assert root.find("link/contact/lateral_friction").get("value") == "0.3"
    assert root.find("link/visual") is None and root.find("gazebo") is not None
    base = links_of(cli("inspect", out))["base"]
    assert base["fixed"] and base["world_pos"] == [0, 0, 1]

    assert "extension tags" in str(cli("convert", arm, "-o", out, "--scale", 2)["warnings"])
    assert links_of(cli("inspect", out))["upper"]["world_pos"] == pytest.approx([0, 0, 0.6])


def test_planar_and_floating_joints(cli, tmp_path):
    links = "".join(f'<link name="{name}">{INERTIAL}</link>' for name in ("puck", "drone"))
    source = write_robot(
        tmp_path,
        f"""<link name="world"/>{links}
        <joint name="table" type="planar"><parent link="world"/><child link="puck"/><axis xyz="0 0.6 0.8"/></joint>
        <joint name="air" type="floating"><parent link="puck"/><child link="drone"/><origin xyz="0 0 2"/></joint>""",
    )
    cli("convert", source, "-o", tmp_path / "model.usda")
    for path in (source, tmp_path / "model.usda"):
        cli("convert", path, "-o", tmp_path / "model.xml")
        model, data = start(tmp_path / "model.xml")
        step(model, data, 100)
        assert model.nv == 9
        puck, drone = data.xpos[-2:]
        assert puck @ [0, 0.6, 0.8] == pytest.approx(0, abs=1e-6) and np.linalg.norm(puck) > 0.1
        assert drone[2] == pytest.approx(2 - 9.81 * 0.2**2 / 2, abs=0.01)


@pytest.mark.parametrize(
    ("folder", "reference", "variable"),
    [
        ("ws/src/vendor/parts", "package://parts/cup.stl", None),
        ("ws/src/robot/urdf/parts", "package://parts/cup.stl", None),
        ("ws/src/robot", "package://renamed/cup.stl", None),
        ("ws/src/parts", "$(find parts)/cup.stl", None),
        ("elsewhere/deep/parts", "package://parts/cup.stl", "ROS_PACKAGE_PATH"),
        ("elsewhere/share/parts", "package://parts/cup.stl", "AMENT_PREFIX_PATH"),
        ("elsewhere", "file://{root}/elsewhere/cup.stl", None),
        ("ws/src/robot/meshes", "..\\Meshes\\cup.STL", None),
        ("ws/src/robot/meshes", "package://robot\\meshes\\cup.stl", None),
        ("ws/src/robot/my meshes", "package://robot/my%20meshes/cup.stl", None),
        ("ws/src/robot/meshes", "C:\\Users\\me\\robot\\meshes\\cup.STL", None),
        ("ws/src/robot/my meshes", "file:///C:/robot/my%20meshes/cup.stl", None),
        ("ws/src/parts/meshes", "file:///gone/install/parts/share/parts/meshes/cup.stl", None),
        ("mapped", "https://example.com/kit/cup.stl", None),
    ],
)
def test_finds_meshes(cli, tmp_path, monkeypatch, folder, reference, variable):
    for made in (folder, "ws/src/robot/urdf"):
        (tmp_path / made).mkdir(parents=True, exist_ok=True)
    write_cup(tmp_path / folder / "cup.stl")
    if variable:
        monkeypatch.setenv(variable, f"{tmp_path}/nothing::{tmp_path}/elsewhere")
    mesh = f'<geometry><mesh filename="{reference.format(root=tmp_path)}"/></geometry>'
    source = write_robot(tmp_path / "ws/src/robot/urdf", f'<link name="a"><visual>{mesh}</visual></link>')
    report = cli("inspect", source, "--asset-map", f"https://example.com/kit={tmp_path}/mapped")
    assert links_of(report)["a"]["visual_geoms"][0]["triangles"] == 60


def test_a_missing_mesh_stops_unless_allowed(cli, arm, tmp_path):
    (arm.parent.parent / "meshes/cup.stl").unlink()
    assert "package://kit/meshes/cup.stl" in cli.error("convert", arm, "-o", tmp_path / "a.xml")
    assert not (tmp_path / "a.xml").exists()
    assert "cup.stl" in str(cli("convert", arm, "-o", tmp_path / "a.xml", "--allow-missing")["warnings"])


def test_a_file_of_closed_parts_stays_in_parts(cli, tmp_path):
    boxes = {f"part{i}": trimesh.creation.box().apply_translation((2 * i, 0, 0)) for i in range(3)}
    trimesh.Scene(boxes).export(tmp_path / "parts.obj")
    (tmp_path / "patches.obj").write_text(
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\no a\nf 1 3 2\no b\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"
    )
    for name, count in (("parts", 3), ("patches", 1)):
        mesh = f'<geometry><mesh filename="{name}.obj"/></geometry>'
        source = write_robot(tmp_path, f'<link name="a"><collision>{mesh}</collision></link>')
        assert len(links_of(cli("inspect", source))["a"]["collision_geoms"]) == count


def hinge(parent, child, inside="", kind="revolute"):
    return (
        f'<joint name="{parent}{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>{inside}</joint>'
    )


TWO = '<link name="a"/><link name="b"/>'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no <link>"),
        ("<link", "line 2: bad XML"),
        ("<link/>", "line 2: <link> needs the attribute name"),
        ('<link name="a"/><link name="a"/>', "repeats the name"),
        (TWO, "second root"),
        (TWO + hinge("a", "c"), 'names the link "c"'),
        (TWO + hinge("a", "a"), "to itself"),
        (TWO + hinge("a", "b") + hinge("b", "a"), "loop"),
        (TWO + '<link name="c"/>' + hinge("b", "c") + hinge("c", "b"), "loop"),
        (TWO + '<link name="c"/>' + hinge("a", "b") + hinge("c", "b"), "second parent"),
        (TWO + hinge("a", "b", kind="screw"), "unknown type"),
        (TWO + hinge("a", "b", '<axis xyz="0 0 0"/>'), "is zero"),
        (TWO + hinge("a", "b", '<origin xyz="0 nan 0"/>'), "not 3 finite numbers"),
        (TWO + hinge("a", "b", '<origin xyz="0,5 0 0"/>'), "not 3 finite numbers"),
        (TWO + hinge("a", "b", '<origin xyz="0 0 ${h}"/>'), "xacro"),
        ('<xacro:include filename="x"/>', "xacro"),
        ('<link name="a"><visual><geometry><torus/></geometry></visual></link>', "is no shape"),
        ('<link name="a"><visual><geometry><sphere radius="-1"/></geometry></visual></link>', "negative radius"),
    ],
)
def test_bad_robots_are_refused(cli, tmp_path, text, message):
    error = cli.error("inspect", write_robot(tmp_path, text))
    assert "robot.urdf" in error and message in error


def test_a_stage_becomes_a_robot_that_moves_the_same(cli, tmp_path):
    """Joints away from the links' origins, a ball and a capsule, none of which URDF has."""
    capsule = prim("Capsule", "pill", "double radius = 0.1", "double height = 0.4", api=["PhysicsCollisionAPI"])
    stage = write_stage(
        tmp_path,
        body("arm", (0.5, 0, 1), capsule),
        body("hand", (1.5, 0, 1)),
        joint("Revolute", "shoulder", None, "arm", at=((0, 0, 1), (-0.5, 0, 0)), axis="Y"),
        joint("Spherical", "wrist", "arm", "hand", at=((0.5, 0, 0), (-0.5, 0, 0))),
    )
    assert "three hinges" in str(cli("convert", stage, "-o", tmp_path / "a.urdf")["warnings"])
    cli("convert", stage, "-o", tmp_path / "a.xml")
    spec = mujoco.MjSpec.from_file(str(tmp_path / "a.urdf"))
    spec.compiler.fusestatic = False
    ours, theirs = start(tmp_path / "a.xml"), start(spec.compile())
    for model, data in (ours, theirs):
        step(model, data, 150)
    np.testing.assert_allclose(body_matrix(theirs[1], "hand"), body_matrix(ours[1], "/World/hand"), atol=5e-3)
    assert theirs[0].body("arm").geomnum == 4


def test_a_placed_object_stays_loose(cli, tmp_path):
    cli("convert", write_cup(tmp_path / "cup.stl"), "-o", tmp_path / "cup.urdf", "--pos", 1, 2, 3)
    report = cli("inspect", tmp_path / "cup.urdf")
    assert links_of(report)["cup"]["world_pos"] == [1, 2, 3] and not links_of(report)["cup"]["fixed"]
    assert [found["type"] for found in joints_of(report).values()] == ["fixed"]


def test_corpus_stages_open_in_mujoco_as_urdf(cli, corpus, corpus_sample, tmp_path):
    for source in corpus_sample(physics_roots(corpus), 4):
        out = tmp_path / source.stem / "model.urdf"
        report = cli("convert", source, "-o", out, "--allow-missing")
        spec = mujoco.MjSpec.from_file(str(out))
        spec.compiler.fusestatic = False
        _, data = start(spec.compile())
        if "no starting state" not in str(report["warnings"]) and "disagree" not in str(report["warnings"]):
            for name, link in links_of(report).items():
                assert np.linalg.norm(data.xpos - link["world_pos"], axis=1).min() < 1e-3, (source, name)
