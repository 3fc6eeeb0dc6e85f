"""Morph options, the routes that a collision mesh takes, and mass."""

import math

import numpy as np
import pytest
import trimesh
from boxes import BRICK, ELL, EXAMPLES, SLOTTED, read_vertices, usd_mesh, write_arm, write_obj, write_usd
from pytest import approx


@pytest.fixture
def convert(cli, tmp_path):
    """Converts a file or boxes to out.obj, and returns the report."""

    def run(source, flags=""):
        source = write_obj(tmp_path / "in.obj", source) if isinstance(source, list) else source
        return cli("convert", source, "-o", tmp_path / "out.obj", *flags.split())

    return run


def link(report):
    return report["entities"][0]["links"][0]


def collider(report):
    return link(report)["collision_geoms"][0]


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    path = tmp_path_factory.mktemp("ball") / "ball.stl"
    trimesh.creation.icosphere(subdivisions=4, radius=0.1).export(path)
    return path


@pytest.mark.parametrize(
    ("boxes", "flags", "route", "is_exception"),
    [
        (BRICK, "", "hull", False),
        (ELL, "", "decomposition", False),
        (SLOTTED, "", "decomposition", True),
        (SLOTTED, "--threshold 0.3", "hull", False),
        (SLOTTED, "--threshold 0.1 --real-metric", "hull", False),
        (SLOTTED, "--decompose-object-error-threshold 0.15", "hull", False),
        (BRICK, "--decompose-object-error-threshold 0", "decomposition", False),
        (ELL, "--decompose-object-error-threshold 0.35", "decomposition", False),
        (ELL, "--decompose-object-error-threshold 0.45", "hull", False),
        (ELL, "--decompose-object-error-threshold inf", "hull", False),
        (ELL, "--decompose-robot-error-threshold inf", "decomposition", False),
        (ELL, "--no-convexify", "surface", False),
    ],
)
def test_route_of_an_object(convert, boxes, flags, route, is_exception):
    geom = collider(convert(boxes, flags))
    assert (geom["route"], geom["reason"] is not None) == (route, is_exception)
    assert route == "hull" or geom["error"] <= 0.1


def test_a_single_hull_reports_its_error(convert):
    geom = collider(convert(ELL, "--decompose-object-error-threshold inf"))
    assert (geom["error_metres"], geom["error"]) == approx((0.1, 0.1 / 0.15), rel=0.1)


@pytest.mark.parametrize(
    ("mesh", "flags", "route"),
    [
        ("ell.obj", "", "hull"),
        ("ell.obj", "--decompose-object-error-threshold 0", "hull"),
        ("ell.obj", "--decompose-robot-error-threshold 0.15", "decomposition"),
        (EXAMPLES / "mug.obj", "", "decomposition"),
        (EXAMPLES / "mug.obj", "--decompose-robot-error-threshold inf", "hull"),
    ],
)
def test_route_of_a_robot_link(convert, tmp_path, mesh, flags, route):
    write_obj(tmp_path / "ell.obj", ELL)
    assert collider(convert(write_arm(tmp_path / "arm.urdf", mesh), flags))["route"] == route


@pytest.mark.parametrize(
    ("approximation", "route", "kind"),
    [
        ("convexHull", "hull", "mesh"),
        ("convexDecomposition", "decomposition", "mesh"),
        ("none", "surface", "mesh"),
        ("meshSimplification", "surface", "mesh"),
        ("sdf", "surface", "mesh"),
        ("boundingCube", "bounding_box", "box"),
        ("boundingSphere", "bounding_sphere", "sphere"),
    ],
)
def test_an_authored_approximation_is_honoured(convert, tmp_path, approximation, route, kind):
    stage = write_usd(tmp_path / "in.usda", usd_mesh("Ell", ELL, f'token physics:approximation = "{approximation}"'))
    report = convert(stage, "--decompose-object-error-threshold inf --sdf-max-res 32")
    geom = collider(report)
    assert (geom["route"], geom["type"], "sdf_resolution" in geom) == (route, kind, approximation == "sdf")
    assert link(report)["mass"] == approx(5, rel=0.02)


def test_a_bounding_box_is_turned_to_fit(convert, tmp_path):
    def turn(point):
        x, y, z = point
        return 0.8 * x - 0.6 * y, 0.6 * x + 0.8 * y, z

    mesh = usd_mesh("Brick", BRICK, 'token physics:approximation = "boundingCube"', turn)
    geom = collider(convert(write_usd(tmp_path / "in.usda", mesh)))
    assert sorted(geom["size"]) == approx([0.05, 0.1, 0.15])
    assert geom["pos"] == approx(turn((0.05, 0.1, 0.15)), abs=1e-6)
    assert geom["error_metres"] < 1e-6
    assert np.max(read_vertices(tmp_path / "out.obj"), axis=0) == approx([0.08, 0.22, 0.3])


def test_copies_of_a_mesh_are_processed_once(convert, tmp_path, cache_dir):
    def scaled(name, *scale):
        attributes = f'float3 xformOp:scale = {scale}\nuniform token[] xformOpOrder = ["xformOp:scale"]'
        return usd_mesh(name, ELL, attributes)

    meshes = scaled("A", 1, 1, 1) + scaled("B", 1, 1, 1) + scaled("Big", 2, 2, 2) + scaled("Mirrored", -1, 1, 1)
    report = convert(write_usd(tmp_path / "in.usda", meshes), "--decompose-object-error-threshold 0")
    assert len(list(cache_dir.glob("*.cvx"))) == 2
    assert "cache_read" not in report["seconds"]
    assert link(report)["mass"] == approx(5 * (1 + 1 + 8 + 1), rel=0.02)
    vertices = np.array(read_vertices(tmp_path / "out.obj"))
    assert [*vertices.min(axis=0), *vertices.max(axis=0)] == approx([-0.3, 0, 0, 0.6, 0.6, 0.2], abs=0.02)


def test_a_collapsed_prim_does_not_stop_the_scene(convert, tmp_path):
    report = convert(write_usd(tmp_path / "in.usda", usd_mesh("Dot", [((0, 0, 0),) * 2]) + usd_mesh("Brick", BRICK)))
    assert [geom["name"] for geom in link(report)["collision_geoms"]] == ["/Body/Brick"]
    assert any("/Body/Dot" in warning for warning in report["warnings"])


def test_missing_layers_stop_convert_but_not_inspect(cli, convert, tmp_path):
    absent = "".join(f'def "{name}" (references = @{name}.usda@) {{}}\n' for name in ["left", "right"])
    stage = write_usd(tmp_path / "in.usda", absent + usd_mesh("Brick", BRICK))
    for command in ["convert", "decompose"]:
        error = cli.error(command, stage, "-o", tmp_path / "out.obj", "--quiet")
        assert all(word in error for word in ["left.usda", "right.usda", "--allow-missing"])
    assert len(cli("inspect", stage)["missing_layers"]) == 2
    assert collider(convert(stage, "--allow-missing"))["route"] == "hull"


def test_decimation_follows_convexify(convert, ball):
    kept = convert(ball, "--no-convexify")
    assert collider(kept)["triangles"] == 5120
    assert any("5000" in warning and "decimate" in warning for warning in kept["warnings"])
    light = convert(ball, "--no-convexify --decimate --decimate-aggressiveness 8")
    assert (collider(light)["triangles"], light["warnings"]) == (500, [])
    assert link(light)["visual_geoms"][0]["triangles"] == 5120


def test_the_face_target_caps_each_hull(convert, ball):
    report = convert(ball, "--decimate-face-num 60")
    assert collider(report)["triangles"] <= 60 * collider(report)["hulls"]
    assert any("below 100" in warning for warning in report["warnings"])
    assert collider(convert(ball, "--max-ch-vertex 1000"))["triangles"] <= 500
    assert collider(convert(ball, "--max-ch-vertex 1000 --no-decimate"))["triangles"] > 500


def test_a_kept_mesh_can_carry_a_distance_grid(convert):
    geom = collider(convert(ELL, "--sdf --sdf-max-res 32"))
    assert (geom["route"], geom["sdf_resolution"]) == ("surface", [32, 32, 32])


def test_mass_of_a_brick(convert):
    brick = link(convert(BRICK))
    assert (brick["mass"], brick["centre_of_mass"]) == (approx(6), approx([0.05, 0.1, 0.15]))
    assert np.array(brick["inertia"]) == approx(np.diag([0.13, 0.10, 0.05]) * 6 / 12)


def test_mass_comes_from_the_solid_and_not_from_hulls(convert):
    assert link(convert(ELL, "--decompose-object-error-threshold inf"))["mass"] == approx(5, rel=0.02)


def test_mass_density_and_friction_override(cli, convert, tmp_path):
    assert link(convert(BRICK, "--density 500"))["mass"] == approx(3)
    report = convert(BRICK, "--mass 2 --density 500 --friction 0.25")
    assert (link(report)["mass"], link(report)["inertia"][2][2]) == approx((2, 0.05 * 2 / 12))
    assert collider(report)["dynamic_friction"] == collider(report)["static_friction"] == 0.25
    assert link(cli("inspect", tmp_path / "in.obj"))["mass"] is None
    assert link(cli("inspect", tmp_path / "in.obj", "--mass", 2))["mass"] == 2


@pytest.mark.parametrize(
    ("flags", "masses"),
    [
        ("", [1, 3]),
        ("--mass 8", [2, 6]),
        ("--scale 2", [8, 24]),
        ("--density 1", [1, 3]),
        ("--recompute-inertia", [6, 6]),
    ],
)
def test_masses_of_a_robot(convert, tmp_path, flags, masses):
    write_obj(tmp_path / "brick.obj", BRICK)
    links = convert(write_arm(tmp_path / "arm.urdf", "brick.obj"), flags)["entities"][0]["links"]
    assert [each["mass"] for each in links] == approx(masses)


def test_geometry_can_be_left_out(cli, convert, tmp_path):
    assert link(convert(BRICK, "--no-visualization"))["visual_geoms"] == []
    drawn = link(cli("convert", tmp_path / "in.obj", "-o", tmp_path / "out.xml", "--no-collision", "--scale", 2))
    assert (drawn["collision_geoms"], drawn["mass"]) == ([], approx(48))
    assert "has none" in cli.error("convert", tmp_path / "in.obj", "-o", tmp_path / "out.obj", "--no-collision")


@pytest.mark.parametrize(
    ("flags", "low", "high"),
    [
        ("--scale 1 2 3", (0, 0, 0), (0.1, 0.4, 0.9)),
        ("--no-file-meshes-are-zup", (0, -0.3, 0), (0.1, 0, 0.2)),
        ("--no-file-meshes-are-zup --scale 1 1 10", (0, -0.3, 0), (0.1, 0, 2)),
        ("--euler 90 0 90 --pos 1 0 0", (1, 0, 0), (1.3, 0.1, 0.2)),
        ("--quat 0 0 0 2", (-0.1, -0.2, 0), (0, 0, 0.3)),
    ],
)
def test_placement(convert, tmp_path, flags, low, high):
    convert(BRICK, flags)
    vertices = np.array(read_vertices(tmp_path / "out.obj"))
    assert [*vertices.min(axis=0), *vertices.max(axis=0)] == approx([*low, *high], abs=1e-9)


def test_gltf_is_y_up_unless_told(convert, tmp_path):
    trimesh.creation.box(bounds=BRICK[0]).export(tmp_path / "brick.glb")
    assert link(convert(tmp_path / "brick.glb"))["centre_of_mass"] == approx([0.05, -0.15, 0.1])
    assert link(convert(tmp_path / "brick.glb", "--file-meshes-are-zup"))["centre_of_mass"] == approx([0.05, 0.1, 0.15])


def test_only_a_mesh_takes_an_uneven_scale(cli):
    assert "only a mesh file" in cli.error("inspect", EXAMPLES / "cabinet.usda", "--scale", 1, 2, 3, status=2)


def test_objects_can_collide_one_by_one(convert, tmp_path):
    source = write_obj(tmp_path / "in.obj", ELL, as_objects=True)
    assert len(link(convert(source))["collision_geoms"]) == 1
    geoms = link(convert(source, "--no-merge-submeshes-for-collision"))["collision_geoms"]
    assert [(geom["name"], geom["route"]) for geom in geoms] == [("box0", "hull"), ("box1", "hull")]


@pytest.mark.parametrize(
    ("flags", "warns"), [("--scale 1000", True), ("--scale 1000 --fixed", False), ("--scale 0.001", True), ("", False)]
)
def test_an_implausible_size_is_pointed_out(convert, flags, warns):
    assert any("implausible" in warning for warning in convert(BRICK, flags)["warnings"]) == warns


def test_deformables_are_filled_and_not_convexified(cli, convert, tmp_path):
    report = convert(BRICK, "--body-type fem --tet-size 0.05 --youngs-modulus 1e5 --mass 3")
    entity = report["entities"][0]
    assert (entity["youngs_modulus"], entity["density"]) == approx((1e5, 500), rel=0.01)
    assert (collider(report)["route"], link(report)["mass"]) == ("fem", approx(3))
    assert trimesh.load(tmp_path / "out.obj").volume == approx(0.006, rel=0.01)

    report = convert(BRICK, "--body-type particles --particle-size 0.05 --sampler regular")
    assert (report["entities"][0]["particles"], link(report)["mass"]) == (2 * 4 * 6, approx(6))

    arm = write_arm(tmp_path / "arm.urdf", "in.obj")
    assert "has 2 links" in cli.error("convert", arm, "-o", tmp_path / "out.xml", "--body-type", "fem")


def test_inspect_reports_a_joint(cli):
    entity = cli("inspect", EXAMPLES / "cabinet.usda")["entities"][0]
    hinge = next(joint for joint in entity["joints"] if joint["type"] == "revolute")
    assert (hinge["name"], hinge["parent"], hinge["child"]) == ("/Cabinet/Hinge", "/Cabinet/Body", "/Cabinet/Door")
    assert hinge["dofs_limit"] == [approx([math.radians(-110), 0])]
    assert hinge["dofs_force_range"] == [[None, None]]
    assert all(
        hinge[f"dofs_{name}"] == [0] for name in ["kp", "kv", "stiffness", "damping", "armature", "frictionloss"]
    )
    tree = cli.run("inspect", EXAMPLES / "cabinet.usda").stdout
    assert "\n      joint /Cabinet/Hinge: revolute, -1.92 to 0 rad, starts at -1.222\n" in tree


def test_corpus_shapes_keep_the_tolerance_at_the_defaults(convert, corpus, corpus_sample):
    for path in corpus_sample(sorted((corpus / "mesh" / "shapes").iterdir()), 4):
        report = convert(path)
        assert collider(report)["error"] <= 0.1, path
        assert link(report)["mass"] > 0, path
