"""Exported MJCF models behave in MuJoCo as mechanics says they should."""

import math
import shutil

import mujoco
import numpy as np
import pytest
import trimesh
from PIL import Image
from simulation import (
    body,
    body_matrix,
    drive,
    geom_points,
    joint,
    joints_of,
    links_of,
    physics_roots,
    prim,
    start,
    step,
    write_cup,
    write_stage,
)

G = 9.81
FLOOR = prim("Plane", "floor", api=["PhysicsCollisionAPI"])
NO_GRAVITY = prim("PhysicsScene", "scene", "float physics:gravityMagnitude = 0")
DRIVEN = ["PhysicsDriveAPI:angular"]
ARM_INERTIA = 1 + 0.1**2 / 6  # Of `body` at 1 m from its hinge.


@pytest.fixture
def convert(cli, tmp_path):
    """Converts a stage of these prims, and returns the model and its data. Warnings are kept."""

    def run(*prims, flags=(), **stage):
        report = cli("convert", write_stage(tmp_path, *prims, **stage), "-o", tmp_path / "model.xml", *flags)
        run.warnings = "\n".join(report["warnings"])
        return start(tmp_path / "model.xml")

    return run


def arm(*lines, api=()):
    """A cube held out level, 1 m from a hinge on the world. Gravity turns it the positive way."""
    return body("arm", (1, 0, 2)), joint(
        "Revolute", "hinge", None, "arm", *lines, at=((0, 0, 2), (-1, 0, 0)), axis="Y", api=api
    )


def trace(model, data, read, steps):
    values = []
    for _ in range(steps):
        mujoco.mj_step(model, data)
        values.append(np.copy(read()))
    assert not data.warning.number.any()
    return np.array(values)


def test_a_pendulum_has_its_period(convert):
    angle = 0.05
    bob = body("bob", (-math.sin(angle), 0, -math.cos(angle)), turn=(0, math.degrees(angle), 0))
    model, data = convert(bob, joint("Revolute", "pivot", None, "bob", at=((0, 0, 0), (0, 0, 1)), axis="Y"))
    assert data.qpos[0] == pytest.approx(angle)
    crossings = np.flatnonzero(np.diff(np.sign(trace(model, data, lambda: data.qpos[0], 3000))))
    period = 2 * np.diff(crossings).mean() * model.opt.timestep
    assert period == pytest.approx(2 * math.pi * math.sqrt(ARM_INERTIA / G), rel=2e-3)


def test_units_and_up_axis_do_not_change_the_model(convert):
    limits = "float physics:lowerLimit = -10\nfloat physics:upperLimit = 80"
    metres = convert(*arm(limits, drive(stiffness=1, damping=0.1, maxForce=50), api=DRIVEN))
    centimetres = convert(
        body("arm", (100, 200, 0), size=10, turn=(-90, 0, 0)),
        joint(
            "Revolute", "hinge", None, "arm", limits, drive(stiffness=1e4, damping=1e3, maxForce=5e5),
            "quatf physics:localRot0 = (0.70710678, -0.70710678, 0, 0)",
            at=((0, 200, 0), (-100, 0, 0)), axis="Y", api=DRIVEN,
        ),
        unit=0.01,
        up="Y",
    )  # fmt: skip
    for field in ("body_pos", "body_quat", "body_inertia", "jnt_pos", "jnt_axis", "jnt_range", "geom_size",
                  "actuator_biasprm", "actuator_forcerange"):  # fmt: skip
        np.testing.assert_allclose(getattr(centimetres[0], field), getattr(metres[0], field), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("kind", ["force", "acceleration"])
def test_a_drive_reaches_its_target_less_its_sag(convert, kind):
    model, data = convert(*arm(drive(kind=kind, stiffness=10, damping=1, targetPosition=-30), api=DRIVEN))
    step(model, data, 2000)
    kp = math.degrees(10) * (ARM_INERTIA if kind == "acceleration" else 1)
    assert data.qpos[0] == pytest.approx(math.radians(-30) + G * math.cos(data.qpos[0]) / kp, abs=1e-6)


def test_absolute_controls_are_targets(convert):
    prims = arm(drive(stiffness=10, damping=1, targetPosition=-30), api=DRIVEN)
    model, data = convert(NO_GRAVITY, *prims, flags=["--absolute-controls"])
    assert model.key("model_start").ctrl == pytest.approx([math.radians(-30)])
    data.ctrl = 0.4
    step(model, data)
    assert data.qpos[0] == pytest.approx(0.4, abs=1e-5)


@pytest.mark.parametrize("damping", [1, 1e6])
def test_a_velocity_drive_reaches_its_speed(convert, damping):
    model, data = convert(NO_GRAVITY, *arm(drive(damping=damping, targetVelocity=90), api=DRIVEN))
    step(model, data)
    assert data.qvel[0] == pytest.approx(math.pi / 2, rel=1e-4)


def test_a_weak_drive_gives_way(convert):
    model, data = convert(*arm(drive(stiffness=100, damping=1, maxForce=2), api=DRIVEN))
    step(model, data, 100)
    assert data.actuator_force == pytest.approx([-2]) and data.qpos[0] > 0.1


@pytest.mark.parametrize("integrator", [mujoco.mjtIntegrator.mjINT_IMPLICITFAST, mujoco.mjtIntegrator.mjINT_EULER])
@pytest.mark.parametrize("limit", [{}, {"maxForce": 500}])
def test_huge_gains_are_bounded_and_hold(convert, integrator, limit):
    model, data = convert(*arm(drive(stiffness=1e10, damping=1e5, targetPosition=5, **limit), api=DRIVEN))
    assert "timestep cannot carry" in convert.warnings
    model.opt.integrator = integrator
    step(model, data)
    assert data.qpos[0] == pytest.approx(math.radians(5), abs=1e-3) and abs(data.qvel[0]) < 1e-6


def test_gain_bounds_follow_the_inverse_mass_matrix(convert):
    stiff = drive(stiffness=1e10, maxForce=1)
    model, data = convert(
        body("a", (0, 0, 0), mass=3),
        body("b", (0.5, 0.2, 0), mass=0.2, turn=(0, 0, 20)),
        body("c", (0.9, 0.3, 0.4), mass=2),
        joint("Revolute", "ab", "a", "b", stiff, at=((0.5, 0.2, 0), (0, 0, 0)), axis="Z", api=DRIVEN),
        joint("Revolute", "ac", "a", "c", stiff, at=((0.4, 0.3, 0.4), (-0.5, 0, 0)), axis="Y", api=DRIVEN),
    )
    inverse = np.zeros((model.nv, model.nv))
    mujoco.mj_solveM(model, data, inverse, np.eye(model.nv))
    assert not model.dof_armature.any()
    np.testing.assert_allclose(model.actuator_gainprm[:, 0], 0.25 / np.diag(inverse)[6:] / 0.002**2, rtol=1e-6)


def test_a_drive_on_a_light_link_still_carries_the_arm(convert):
    stiff = drive(stiffness=400, damping=80, maxForce=87)
    model, data = convert(
        body("ring", (0, 0, 0), mass=1e-3, size=0.01),
        body("arm", (1, 0, 0)),
        joint("Revolute", "first", None, "ring", stiff, axis="Y", api=DRIVEN),
        joint("Revolute", "second", "ring", "arm", stiff, at=((0, 0, 0), (-1, 0, 0)), axis="Y", api=DRIVEN),
    )
    step(model, data)
    assert "armature" in convert.warnings and np.abs(data.qpos).max() < 0.005 and np.abs(data.qvel).max() < 1e-3


def test_a_joint_state_is_in_the_keyframe(convert):
    model, data = convert(
        body("loose", (0, 0, 9)),
        *arm("float state:angular:physics:position = 30", api=["PhysicsJointStateAPI:angular"]),
    )
    assert data.joint("/World/hinge").qpos == 0
    mujoco.mj_resetDataKeyframe(model, data, 0)
    assert data.qpos == pytest.approx([0, 0, 9, 1, 0, 0, 0, math.radians(30)])


def test_three_hinges_pass_through_gimbal_lock(convert):
    axes = ("transX", "transY", "transZ")
    lines = [f"float limit:{axis}:physics:low = 1\nfloat limit:{axis}:physics:high = -1" for axis in axes]
    schemas = [f"PhysicsLimitAPI:{axis}" for axis in (*axes, "rotY")]
    d6 = joint(
        "", "d6", None, "a", *lines, "float limit:rotY:physics:high = 170", at=((0, 0, 0), (-1, 0, 0)), api=schemas
    )
    model, data = convert(body("a", (1, 0, 0)), d6)
    data.qvel = (1e-3, 0, 1e-3)
    heights = trace(model, data, lambda: data.xpos[1, 2], 2000)
    assert heights.min() < -0.99 and heights.max() < 0.02


def test_a_door_stops_at_its_limit(convert):
    model, data = convert(*arm("float physics:upperLimit = 45"))
    angles = trace(model, data, lambda: data.qpos[0], 1000)
    assert angles[-1] == pytest.approx(math.pi / 4, abs=1e-4) and angles.max() < math.pi / 4 + 0.02


def test_a_soft_limit_is_a_spring_only_past_the_limit(convert):
    soft = "float physxLimit:angular:stiffness = 5\nfloat physxLimit:angular:damping = 1"
    model, data = convert(*arm("float physics:lowerLimit = -45\nfloat physics:upperLimit = 45", soft))
    assert model.jnt_stiffness[0] == 0 and model.dof_damping[0] == 0
    step(model, data, 4000)
    assert data.qpos[0] - math.pi / 4 == pytest.approx(G * math.cos(data.qpos[0]) / math.degrees(5), rel=0.1)


def four_bar(*closing, api=()):
    """A parallelogram that hangs from the world and swings."""
    spin = "float state:angular:physics:velocity = {}"
    state = ["PhysicsJointStateAPI:angular"]
    return (
        body("left", (0, 0, -0.5)),
        body("bar", (0.5, 0, -1)),
        body("right", (1, 0, -0.5)),
        joint("Revolute", "a", None, "left", spin.format(90), at=((0, 0, 0), (0, 0, 0.5)), axis="Y", api=state),
        joint("Revolute", "b", "left", "bar", spin.format(-90), at=((0, 0, -0.5), (-0.5, 0, 0)), axis="Y", api=state),
        joint("Revolute", "c", None, "right", spin.format(90), at=((1, 0, 0), (0, 0, 0.5)), axis="Y", api=state),
        joint("Revolute", "d", "right", "bar", "uniform bool physics:excludeFromArticulation = 1", *closing,
              at=((0, 0, -0.5), (0.5, 0, 0)), axis="Y", api=api),
    )  # fmt: skip


def loop_gap(data):
    return np.linalg.norm(
        body_matrix(data, "/World/right") @ [0, 0, -0.5, 1] - body_matrix(data, "/World/bar") @ [0.5, 0, 0, 1]
    )


@pytest.mark.parametrize(
    ("limits", "swing"), [("", 0.44), ("float physics:lowerLimit = -10\nfloat physics:upperLimit = 10", 0.18)]
)
def test_a_four_bar_stays_closed(convert, limits, swing):
    model, data = convert(*four_bar(limits))
    assert model.nv == 3
    mujoco.mj_resetDataKeyframe(model, data, 0)
    gaps, angles = trace(model, data, lambda: (loop_gap(data), data.qpos[0]), 1000).T
    assert gaps.max() < 1e-3 and angles.max() == pytest.approx(swing, abs=0.02)


def test_a_drive_works_on_the_joint_that_closes_a_loop(convert):
    model, data = convert(NO_GRAVITY, *four_bar(drive(stiffness=5, damping=1, targetPosition=20), api=DRIVEN))
    step(model, data, 2000)
    assert data.joint("/World/a").qpos == pytest.approx(math.radians(-20), abs=1e-3) and loop_gap(data) < 1e-4
    assert model.body_mass.sum() == pytest.approx(3)


def test_a_d6_is_slides_then_hinges_at_the_authored_pose(convert):
    locked = ("transY", "transZ", "rotZ")
    lines = [f"float limit:{axis}:physics:low = 1\nfloat limit:{axis}:physics:high = -1" for axis in locked]
    turned = prim(
        "Cube", "a", "double3 xformOp:translate = (0.3, 0, 0)",
        "double xformOp:rotateX = 20", "double xformOp:rotateY = 35",
        'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateX", "xformOp:rotateY"]',
        api=["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"],
    )  # fmt: skip
    model, data = convert(
        turned, joint("", "d6", None, "a", *lines, api=[f"PhysicsLimitAPI:{axis}" for axis in locked])
    )
    assert [model.joint(i).name[len("/World/d6_") :] for i in range(3)] == ["transX", "rotX", "rotY"]
    assert data.qpos == pytest.approx([0.3, math.radians(20), math.radians(35)])
    data.qpos = 0
    mujoco.mj_forward(model, data)
    np.testing.assert_allclose(body_matrix(data, "/World/a"), np.eye(4), atol=1e-7)


def test_joints_between_one_pair_are_stacked(convert):
    model, _ = convert(
        body("a", (0, 0, 0)),
        body("b", (0, 0, 0)),
        joint("Prismatic", "slide", "a", "b"),
        joint("Revolute", "turn", "a", "b"),
    )
    assert (model.nv, model.neq) == (8, 0)


def test_a_distance_joint_is_a_rope(convert):
    model, data = convert(
        body("a", (0, 0, -0.2)), joint("Distance", "rope", None, "a", "float physics:maxDistance = 0.5")
    )
    step(model, data)
    assert model.nv == 6 and data.qpos[2] == pytest.approx(-0.5, abs=1e-3)


def test_a_rope_too_short_for_a_straight_chain_stays_finite(convert):
    rope = joint("Distance", "rope", None, "arm", "float physics:maxDistance = 0.5", at=((0, 0, 2), (0, 0, 0)))
    model, data = convert(*arm(), rope)
    assert trace(model, data, lambda: data.qvel[0], 1000).max() == pytest.approx(
        math.sqrt(2 * G / ARM_INERTIA), rel=0.01
    )


def test_a_cone_limits_swing_but_not_twist(convert):
    cone = "float physics:coneAngle0Limit = 30\nfloat physics:coneAngle1Limit = 30"
    model, data = convert(
        body("a", (1, 0, 0)), joint("Spherical", "ball", None, "a", cone, at=((0, 0, 0), (-1, 0, 0)), axis="X")
    )
    data.qvel[0] = 3
    step(model, data)
    assert data.body("/World/a").xpos[0] == pytest.approx(math.cos(math.radians(30)), abs=2e-3)
    assert data.qvel[0] == pytest.approx(3, rel=0.02)


def test_a_tendon_couples_its_joints(convert):
    tendon = prim(
        "MjcTendon", "cord", "rel mjc:path = [</World/x>, </World/y>]", "double[] mjc:path:coef = [1, 2]",
        "double mjc:stiffness = 100", "double mjc:damping = 10", "double[] mjc:springlength = [0.5, 0.5]",
    )  # fmt: skip
    slides = (
        body("a", (0, 0, 0)),
        body("b", (0, 0, 1)),
        joint("Prismatic", "x", None, "a"),
        joint("Prismatic", "y", None, "b", at=((0, 0, 1), (0, 0, 0))),
    )
    model, data = convert(*slides, tendon)
    step(model, data)
    assert data.qpos == pytest.approx([0.1, 0.2], abs=1e-4)


def test_starting_velocities_are_in_the_keyframe(convert):
    lines = "vector3f physics:velocity = (1, 0, 0)", "vector3f physics:angularVelocity = (0, 0, 90)"
    model, data = convert(NO_GRAVITY, body("a", (0, 0, 0), *lines, "point3f physics:centerOfMass = (0.02, 0, 0)"))
    mujoco.mj_resetDataKeyframe(model, data, 0)
    step(model, data, 500)
    assert data.body("/World/a").xipos == pytest.approx([1.02, 0, 0], abs=1e-3)
    assert data.qvel[3:] == pytest.approx([0, 0, math.pi / 2])


def test_jointed_filtered_and_overlapping_links_do_not_collide(convert):
    filtered = "rel physics:filteredPairs = </World/base>"
    model, data = convert(
        body("base", (0, 0, 0), size=1),
        body("door", (0.5, 0, 0)),
        body("handle", (0.52, 0, 0)),
        body("clear", (0.7, 0, 0)),
        body("ghost", (0, 0, 0), filtered, api=["PhysicsFilteredPairsAPI"]),
        joint("Fixed", "pin", None, "base"),
        joint("Revolute", "hinge", "base", "door", at=((0.5, 0, 0), (0, 0, 0))),
        joint("Revolute", "latch", "door", "handle", at=((0.02, 0, 0), (0, 0, 0))),
        joint("Prismatic", "rail", "handle", "clear", at=((0.18, 0, 0), (0, 0, 0))),
    )
    assert data.ncon == 0 and "/World/base with /World/handle" in convert.warnings
    data.joint("/World/rail").qpos = -0.2
    mujoco.mj_forward(model, data)
    touching = {model.body(model.geom_bodyid[geom]).name for contact in data.contact for geom in contact.geom}
    assert {"/World/clear", "/World/base"} <= touching


@pytest.mark.parametrize("count", [5, 140])
def test_self_collision_can_be_off(convert, count):
    off = "bool physxArticulation:enabledSelfCollisions = 0"
    links = [body("l0", (0, 0, 0.04), off, api=["PhysicsArticulationRootAPI", "PhysxArticulationAPI"])]
    links += [body(f"l{i}", (i, 0, 1)) for i in range(1, count)]
    rails = [joint("Prismatic", f"j{i}", "l0", f"l{i}", at=((i, 0, 0.96), (0, 0, 0))) for i in range(1, count)]
    model, data = convert(FLOOR, *links, *rails)
    data.joint("/World/j2").qpos = -1.01
    mujoco.mj_forward(model, data)
    assert data.ncon > 0 and all(
        model.geom_type[contact.geom[0]] == mujoco.mjtGeom.mjGEOM_PLANE for contact in data.contact
    )


def test_an_impossible_inertia_is_made_possible(convert):
    model, data = convert(body("a", (0, 0, 0), "float3 physics:diagonalInertia = (1, 0.1, 0)"))
    low, middle, high = sorted(model.body("/World/a").inertia)
    assert low > 0 and low + middle >= high == 1 and "impossible" in convert.warnings
    step(model, data, 10)


def test_friction_and_restitution_act(convert):
    rubber = prim(
        "Material",
        "rubber",
        "float physics:dynamicFriction = 1.5",
        "float physics:restitution = 0.6",
        api=["PhysicsMaterialAPI"],
    )
    ball = prim(
        "Sphere", "ball", "double radius = 0.1", "double3 xformOp:translate = (0, 0, 1.1)",
        'uniform token[] xformOpOrder = ["xformOp:translate"]', "rel material:binding:physics = </World/rubber>",
        api=["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "MaterialBindingAPI"],
    )  # fmt: skip
    model, data = convert(FLOOR, rubber, ball)
    speeds = trace(model, data, lambda: data.qvel[2], 300)
    assert model.geom("/World/ball").friction[0] == 1.5
    assert speeds.max() / -speeds.min() == pytest.approx(0.6, abs=0.1)


@pytest.mark.parametrize("kind", ["Cube", "Sphere", "Capsule", "Cylinder", "Cone", "Plane"])
def test_every_primitive_rests_on_the_floor(convert, kind):
    height = {"Plane": 0.02}.get(kind, 1)
    placed = (
        f'double3 xformOp:translate = (0, 0, {height + 0.01})\nuniform token[] xformOpOrder = ["xformOp:translate"]'
    )
    model, data = convert(FLOOR, prim(kind, "a", placed, api=["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]))
    step(model, data, 300)
    assert data.qpos[2] == pytest.approx(height, abs=2e-3)


@pytest.mark.parametrize("flags", [[], ["--no-convexify"]])
def test_a_ball_rests_inside_a_cup(cli, tmp_path, flags):
    cli("convert", write_cup(tmp_path / "cup.stl"), "-o", tmp_path / "cup.xml", "--scene-xml", *flags)
    spec = mujoco.MjSpec.from_file(str(tmp_path / "scene.xml"))
    ball = spec.worldbody.add_body(name="ball", pos=(0, 0, 0.25))
    ball.add_freejoint()
    ball.add_geom(size=(0.04, 0, 0))
    model, data = start(spec.compile())
    step(model, data)
    assert data.body("ball").xpos[2] == pytest.approx(0.06, abs=0.011) and abs(data.body("cup").xpos[2]) < 1e-3


@pytest.mark.parametrize("flags", [[], ["--obj-meshes"]])
def test_a_mirrored_texture_keeps_its_corners(cli, tmp_path, flags):
    (tmp_path / "a.obj").write_text(
        "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 1 2 0\nv 0 2 0\nv 0 1 0\nv 1 1 0\nvn 0 0 1\n"
        "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nvt 0 .5\nvt 1 .5\nf 1/1/1 2/2/1 6/6/1 5/5/1\nf 5/5/1 6/6/1 3/3/1 4/4/1\n"
    )
    (tmp_path / "a.mtl").write_text("newmtl m\nKd 1 1 1\nmap_Kd a.bmp\n")
    Image.fromarray(np.uint8([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [9, 9, 9]]])).save(tmp_path / "a.bmp")
    mirrored = '<link name="a"><visual><geometry><mesh filename="a.obj" scale="-1 1 1"/></geometry></visual></link>'
    (tmp_path / "a.urdf").write_text(f'<robot name="a">{mirrored}</robot>')
    cli("convert", tmp_path / "a.urdf", "-o", tmp_path / "out/a.xml", *flags)
    model, data = start(shutil.move(tmp_path / "out", tmp_path / "moved") / "a.xml")
    assert list(model.tex_data[:3]) == [255, 0, 0]
    geom = model.geom("a_visual").id
    mesh = model.geom_dataid[geom]
    faces = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
    corners = geom_points(model, data, geom)[model.mesh_face[faces]]
    uvs = model.mesh_texcoord[model.mesh_facetexcoord[faces]]
    np.testing.assert_allclose(uvs, np.dstack([-corners[..., 0], 1 - corners[..., 1] / 2]), atol=1e-6)
    assert (np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2] > 0).all()


@pytest.mark.parametrize("size", [1e-4, 1, 100])
def test_one_triangle_loads_at_any_size(cli, tmp_path, size):
    (tmp_path / "a.obj").write_text(f"v 0 0 0\nv {size} 0 0\nv 0 {size} 0\nf 1 2 3\n")
    cli("convert", tmp_path / "a.obj", "-o", tmp_path / "a.xml")
    step(*start(tmp_path / "a.xml"), 10)


def test_a_shared_mesh_is_written_once(cli, tmp_path):
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.creation.icosphere(1), geom_name="ball")
    for i in range(1, 6):
        scene.graph.update(
            f"copy{i}", matrix=trimesh.transformations.translation_matrix((3 * i, 0, 0)), geometry="ball"
        )
    scene.export(tmp_path / "a.glb")
    cli("convert", tmp_path / "a.glb", "-o", tmp_path / "a.xml", "--no-merge-submeshes-for-collision")
    assert len(list((tmp_path / "a_xml_assets").iterdir())) == 2 and start(tmp_path / "a.xml")[0].ngeom == 12


@pytest.mark.filterwarnings("ignore:Attach")
def test_models_share_a_folder_and_a_scene(cli, tmp_path):
    names = ["a b", "a_b", 'é"<&', "scene"]
    for index, name in enumerate(names):
        trimesh.creation.box([0.1 * (index + 1)] * 3).export(tmp_path / f"{name}.stl")
        cli("convert", tmp_path / f"{name}.stl", "-o", tmp_path / "out" / f"{name}.xml")
    scene = mujoco.MjSpec()
    for name in names:
        scene.attach(
            mujoco.MjSpec.from_file(str(tmp_path / "out" / f"{name}.xml")), prefix="", frame=scene.worldbody.add_frame()
        )
    model, data = start(scene.compile())
    assert [np.ptp(geom_points(model, data, model.geom(name).id)) for name in names] == pytest.approx(
        [0.1, 0.2, 0.3, 0.4]
    )


@pytest.mark.filterwarnings("ignore:Attach")
def test_fifty_objects_and_a_robot_attach(cli, convert, tmp_path):
    convert(*arm(drive(stiffness=1e6, damping=1e4), api=DRIVEN))
    scene = mujoco.MjSpec()
    scene.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    scene.attach(
        mujoco.MjSpec.from_file(str(tmp_path / "model.xml")), prefix="robot/", frame=scene.worldbody.add_frame()
    )
    for index in range(50):
        folder = tmp_path / str(index)
        folder.mkdir()
        trimesh.creation.box([0.1 + index / 500] * 3).export(folder / "part.stl")
        cli("convert", folder / "part.stl", "-o", folder / "part.xml")
        frame = scene.worldbody.add_frame(pos=(index, 0, 0.11))
        scene.attach(mujoco.MjSpec.from_file(str(folder / "part.xml")), prefix=f"{index}/", frame=frame)
    model, data = start(scene.compile())
    step(model, data, 300)
    assert [data.body(f"{i}/part").xpos[2] for i in range(50)] == pytest.approx(0.05 + np.arange(50) / 1000, abs=1e-3)
    assert abs(data.qpos[0]) < 1e-3


def drop_soft_body(cli, source, folder, *flags):
    cli("convert", source, "-o", folder / "soft.xml", "--body-type", "fem", "--scene-xml", "--pos", 0, 0, 0.3, *flags)
    model, data = start(folder / "scene.xml")
    before = data.flexvert_xpos.copy()
    step(model, data, 700)
    assert model.flex_dim[0] == 3 and np.abs(data.qvel).max() < 0.02
    assert before[:, 2].min() > 0.05 and abs(data.flexvert_xpos[:, 2].min()) < 2e-3
    return model, data


@pytest.mark.parametrize("edge", [0.1, 0.025])
def test_a_soft_block_settles_under_its_weight(cli, tmp_path, edge):
    trimesh.creation.box([0.2] * 3).export(tmp_path / "block.stl")
    flags = "--youngs-modulus", 5e4, "--poissons-ratio", 0, "--edge-length", edge
    model, data = drop_soft_body(cli, tmp_path / "block.stl", tmp_path, *flags)
    assert model.body_mass.sum() == pytest.approx(8, rel=0.01)
    top = data.flexvert_xpos[model.flex_vert0[:, 2] > 0.999, 2].mean()
    assert 0.2 - top == pytest.approx(1000 * G * 0.2**2 / (2 * 5e4), rel=0.3)


def test_a_corpus_soft_body_settles(cli, corpus, tmp_path):
    drop_soft_body(cli, corpus / "mesh/shapes/ycb_mustard_bottle.obj", tmp_path)


def test_particles_are_balls_with_the_solids_mass(cli, tmp_path):
    trimesh.creation.box([0.1] * 3).export(tmp_path / "a.stl")
    cli("convert", tmp_path / "a.stl", "-o", tmp_path / "a.xml", "--body-type", "particles", "--particle-size", 0.025)
    model, data = start(tmp_path / "a.xml")
    assert model.ngeom == 64 and model.body_mass.sum() == pytest.approx(1)
    step(model, data, 10)


def expected_dofs(report):
    """Those of the tree, and of each loop joint that the exporter says it gave a body."""
    moved = {found["child"] for found in joints_of(report).values() if not found["closes_loop"]}
    floating = [link for name, link in links_of(report).items() if name not in moved and not link["fixed"]]
    extra = "".join(line for line in report["warnings"] if "extra body" in line)
    counted = [found for name, found in joints_of(report).items() if not found["closes_loop"] or name in extra]
    return 6 * len(floating) + sum(len(found["dofs_limit"]) for found in counted)


def test_corpus_stages_start_right_and_run(cli, corpus, corpus_sample, tmp_path):
    for source in corpus_sample(physics_roots(corpus), 6):
        report = cli("convert", source, "-o", tmp_path / source.stem / "model.xml", "--allow-missing")
        model, data = start(tmp_path / source.stem / "model.xml")
        assert model.nv == expected_dofs(report), source
        for name, link in links_of(report).items():
            np.testing.assert_allclose(data.body(name).xpos, link["world_pos"], atol=1e-6, err_msg=name)
        for contact in data.contact:
            first, second = model.body_rootid[model.geom_bodyid[contact.geom]]
            assert first != second or contact.dist > -1e-4, source
        step(model, data)


def test_corpus_shapes_run_on_a_floor(cli, corpus, corpus_sample, tmp_path):
    rows = (line.split("\t")[0] for line in (corpus / "mesh/index.tsv").read_text().splitlines())
    for name in corpus_sample([row for row in rows if row.startswith("shapes/")], 3):
        cli("convert", corpus / "mesh" / name, "-o", tmp_path / "model.xml", "--scene-xml")
        mujoco.mj_clearCache(mujoco.mj_getCache())
        model, data = start(tmp_path / "scene.xml")
        step(model, data)
        # The others may be modelled in millimetres or far above the floor, and still be on their way.
        if "ycb" in name:
            assert data.ncon > 0, name
            # MuJoCo keeps three contacts for a hull on a plane, and swaps them, so speeds need not reach zero.
            resting = data.qpos.copy()
            for _ in range(500):
                mujoco.mj_step(model, data)
                assert abs(data.qpos - resting)[:3].max() < 1e-4 and abs(data.qpos - resting)[3:].max() < 1e-3, name
