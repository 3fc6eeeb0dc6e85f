"""What commonly goes wrong when people prepare assets, tried as they would try it."""

import mujoco
import numpy as np
import pytest
import trimesh
from boxes import BRICK, ELL, EXAMPLES, usd_mesh, write_obj, write_usd
from PIL import Image
from scipy.spatial import ConvexHull
from simulation import body, joint, joints_of, links_of, start, step, write_cup, write_stage


def read_hulls(path):
    """The vertices of each object of an OBJ file."""
    parts = ("\n" + path.read_text()).split("\no ")[1:]
    return [np.array([line.split()[1:] for line in part.splitlines() if line[:2] == "v "], float) for part in parts]


def decompose(cli, source, *flags):
    cli("decompose", source, "-o", source.with_name("hulls.obj"), *flags)
    return read_hulls(source.with_name("hulls.obj"))


def height_above(hulls, points):
    """For each point, how far it is past the planes of the nearest hull; negative within one."""
    planes = [ConvexHull(hull).equations for hull in hulls]
    return np.min([(points @ each[:, :3].T + each[:, 3]).max(1) for each in planes], 0)


def first_hit(path, x, y, top=5):
    """The height at which MuJoCo's colliders stop a ray straight down, or None."""
    model, data = start(path)
    colliders = np.uint8([1, 0, 0, 1, 0, 0])
    distance = mujoco.mj_ray(model, data, np.array([x, y, top], float), np.array([0, 0, -1.0]), colliders, 1, -1, None)
    return top - distance if distance >= 0 else None


def plate_with_holes(count, radius=0.3, height=0.5):
    """Unit squares in a row along X, each with a round hole, as one closed surface."""
    ring = trimesh.creation.annulus(radius, 1, height, sections=16)
    reach = np.abs(ring.vertices[:, :2]).max(1, keepdims=True)
    ring.vertices[:, :2] = np.where(reach > 0.5, ring.vertices[:, :2] * 0.5 / reach, ring.vertices[:, :2])
    plate = trimesh.util.concatenate([ring.copy().apply_translation((i, 0, 0)) for i in range(count)])
    inner = (np.abs(plate.face_normals[:, 0]) > 0.999) & (
        np.abs(plate.triangles_center[:, 0] - (count - 1) / 2) < count / 2 - 0.4
    )
    plate.update_faces(~inner)
    plate.merge_vertices(digits_vertex=6)
    return plate


def write_link(path, *meshes):
    shapes = "".join(
        f'<{role}><geometry><mesh filename="{mesh}"/></geometry></{role}>'
        for mesh in meshes
        for role in ("visual", "collision")
    )
    path.write_text(f'<robot name="a"><link name="a">{shapes}</link></robot>')
    return path


# Openings and cavities


@pytest.mark.parametrize("flags", [[], ["--decompose-object-error-threshold", 0]])
def test_a_box_that_is_one_urdf_link_stays_hollow(cli, tmp_path, flags):
    source = write_link(tmp_path / "a.urdf", write_cup(tmp_path / "cup.stl").name)
    report = cli("convert", source, "-o", tmp_path / "a.xml", *flags)
    assert links_of(report)["a"]["collision_geoms"][0]["route"] == "decomposition"
    assert first_hit(tmp_path / "a.xml", 0, 0) == pytest.approx(0.02, abs=0.01)


@pytest.mark.parametrize("flags", [[], ["--no-convexify"]])
def test_the_holes_of_a_rack_stay_open(cli, tmp_path, flags):
    plate_with_holes(3).apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))).export(
        tmp_path / "rack.glb"
    )
    cli("convert", tmp_path / "rack.glb", "-o", tmp_path / "a.xml", *flags)
    assert [first_hit(tmp_path / "a.xml", x, 0) for x in range(3)] == [None] * 3
    assert first_hit(tmp_path / "a.xml", 0.45, 0.4) == pytest.approx(0.25, abs=0.01)


def test_narrow_holes_stay_open_though_they_hold_little_volume(cli, tmp_path):
    plate_with_holes(2, radius=0.08).export(tmp_path / "block.stl")
    cli("convert", tmp_path / "block.stl", "-o", tmp_path / "a.obj", "--threshold", 0.02)
    assert (height_above(read_hulls(tmp_path / "a.obj"), np.array([[0, 0, 0], [1, 0, 0]])) > 0.05).all()


def test_a_house_keeps_its_door_and_window_and_its_walls_whole(cli, tmp_path):
    slabs = [((0, 0, 0), (4, 4, 0.2)), ((0, 0, 3), (4, 4, 3.2)), ((0, 0, 0), (0.2, 4, 3)), ((3.8, 0, 0), (4, 4, 3))]
    for y, sill in ((0, 0.2), (3.8, 1)):
        slabs += [
            ((x, y, low), (x2, y + 0.2, high))
            for x, x2, low, high in [(0, 1.5, 0, 3), (2.5, 4, 0, 3), (1.5, 2.5, 2.2, 3), (1.5, 2.5, 0, sill)]
        ]
    hulls = decompose(cli, write_obj(tmp_path / "house.obj", slabs))
    assert len(hulls) <= len(slabs)
    assert (height_above(hulls, np.array([[2, 0.1, 1.2], [2, 3.9, 1.6], [2, 2, 1.5]])) > 0.25).all()


def test_a_fine_threshold_keeps_fine_slots_in_a_mesh_that_needs_repair(cli, tmp_path):
    comb = [((0, 0, 0), (1, 0.2, 0.1))] + [((0.1 * i, 0, 0), (0.1 * i + 0.09, 0.2, 0.2)) for i in range(10)]
    hulls = decompose(cli, write_obj(tmp_path / "comb.obj", comb), "--threshold", 0.004, "--preprocess-mode", "on")
    assert (height_above(hulls, np.array([[0.1 * i + 0.095, 0.1, 0.15] for i in range(9)])) > 0.002).all()


def test_a_triangle_collider_on_a_moving_body_is_decomposed_and_reported(cli, tmp_path):
    source = write_usd(tmp_path / "a.usda", usd_mesh("ell", ELL, 'uniform token physics:approximation = "none"'))
    assert any("decomposition" in line for line in cli("convert", source, "-o", tmp_path / "a.xml")["warnings"])
    assert first_hit(tmp_path / "a.xml", 0.15, 0.15) is None


def test_terrain_is_a_concave_static_collider(cli, tmp_path):
    x, y = np.mgrid[-2:2:13j, -2:2:13j]
    corners = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    faces = np.vstack([corners + np.array([0, 13, 14]), corners + np.array([0, 14, 1])])
    trimesh.Trimesh(np.column_stack([x.flat, y.flat, (0.2 * (x**2 + y**2)).flat]), faces).export(tmp_path / "map.stl")
    cli("convert", tmp_path / "map.stl", "-o", tmp_path / "a.xml", "--fixed", "--threshold", 0.05, "--real-metric")
    for at in ((0.01, 0.02), (1.1, 0.5), (-1.5, 1.4)):
        assert first_hit(tmp_path / "a.xml", *at) == pytest.approx(0.2 * np.dot(at, at), abs=0.08)


# The fit of hulls


def test_hulls_keep_the_faces_and_sharp_edges_of_a_machined_part(cli, tmp_path):
    hulls = decompose(cli, write_obj(tmp_path / "ell.obj", ELL), "--preprocess-mode", "on")
    points = np.vstack(hulls)
    assert np.ptp(points, axis=0) == pytest.approx([0.3, 0.3, 0.1], abs=1e-6)
    assert height_above(hulls, trimesh.load(tmp_path / "ell.obj").vertices).max() < 1e-5


def test_a_generous_cap_on_hulls_is_not_spent(cli, tmp_path):
    assert len(decompose(cli, write_obj(tmp_path / "ell.obj", ELL), "--max-convex-hull", 1024)) == 2


@pytest.mark.parametrize("flags", [[], ["--extrude"]])
def test_a_thin_tube_has_no_cracks_between_its_hulls(cli, tmp_path, flags):
    trimesh.creation.annulus(0.48, 0.5, 2, sections=48).export(tmp_path / "tube.stl")
    hulls = decompose(cli, tmp_path / "tube.stl", "--threshold", 0.03, *flags)
    angle, z = np.random.default_rng(1).uniform((0, -0.99), (2 * np.pi, 0.99), (20000, 2)).T
    rays = [np.column_stack([r * np.cos(angle), r * np.sin(angle), z]) for r in (0.48, 0.485, 0.49, 0.495)]
    assert np.min([height_above(hulls, points) for points in rays], 0).max() < 1e-6
    assert height_above(hulls, np.zeros((1, 3))) > 0.4


def test_no_hull_of_many_is_a_sliver_that_mujoco_refuses(cli, tmp_path):
    report = cli("convert", EXAMPLES / "mug.obj", "-o", tmp_path / "a.xml", "--threshold", 0.02, "--scale", 0.1)
    assert report["entities"][0]["links"][0]["collision_geoms"][0]["hulls"] > 20
    step(*start(tmp_path / "a.xml"), 5)


# Meshes as they come


def test_a_cube_with_split_corners_is_closed(cli, tmp_path):
    cube = trimesh.creation.box()
    cube.unmerge_vertices()
    cube.export(tmp_path / "a.obj", include_normals=True)
    report = cli("watertighten", tmp_path / "a.obj", "-o", tmp_path / "b.obj")
    assert (report["vertices"], report["triangles"], report["warnings"]) == (8, 12, [])


def test_faces_that_point_both_ways_are_mended(cli, tmp_path):
    ball = trimesh.creation.icosphere(2, radius=0.1)
    faces = np.where(np.arange(len(ball.faces))[:, None] % 3, ball.faces, ball.faces[:, ::-1])
    trimesh.Trimesh(ball.vertices, faces).export(tmp_path / "a.obj")
    cli("convert", tmp_path / "a.obj", "-o", tmp_path / "a.xml")
    assert start(tmp_path / "a.xml")[0].body_mass.sum() == pytest.approx(1000 * ball.volume, rel=1e-3)
    report = cli("watertighten", tmp_path / "a.obj", "-o", tmp_path / "b.obj")
    assert trimesh.load(tmp_path / "b.obj").volume == pytest.approx(ball.volume, rel=1e-3)
    assert any("wrong way" in line for line in report["warnings"]), report


def test_repair_does_not_depend_on_scale(cli, tmp_path):
    craft = trimesh.creation.icosphere(2) + trimesh.creation.box((4, 0.5, 0.1))
    craft.update_faces(np.arange(len(craft.faces)) > 2)
    volumes = []
    for scale in (0.001, 1, 1000):
        craft.copy().apply_scale(scale).export(tmp_path / "a.obj", digits=12)
        cli("watertighten", tmp_path / "a.obj", "-o", tmp_path / "b.obj")
        closed = trimesh.load(tmp_path / "b.obj", process=False)
        assert closed.is_watertight and closed.is_winding_consistent
        volumes.append(closed.volume / scale**3)
    assert volumes == pytest.approx([volumes[1]] * 3, rel=1e-3)


def test_a_flat_part_of_a_link_loads_and_weighs_little(cli, tmp_path):
    (tmp_path / "label.obj").write_text("v 0 0 .4\nv .1 0 .4\nv .1 .1 .4\nv 0 .1 .4\nf 1 2 3 4\n")
    source = write_link(tmp_path / "a.urdf", write_obj(tmp_path / "brick.obj", BRICK).name, "label.obj")
    cli("convert", source, "-o", tmp_path / "a.xml")
    model, data = start(tmp_path / "a.xml")
    step(model, data, 5)
    assert model.body_mass.sum() == pytest.approx(6, rel=0.01)


def test_a_thin_tank_has_walls_in_its_distance_grid(cli, tmp_path):
    walls = [((0, 0, 0), (1, 1, 0.02))]
    for side in (0, 0.98):
        walls += [((side, 0, 0), (side + 0.02, 1, 0.5)), ((0, side, 0), (1, side + 0.02, 0.5))]
    cli("sdf", write_obj(tmp_path / "tank.obj", walls), "-o", tmp_path / "a.npz")
    grid = np.load(tmp_path / "a.npz")
    x, y, z = np.round((np.array([0.5, 0.5, 0.25]) - grid["origin"]) / grid["cell_size"]).astype(int)
    distance = grid["distance"]
    assert distance[x, y, z] > 0.2
    assert max(distance[x, y, :z].min(), distance[:x, y, z].min(), distance[x, y:, z].min()) < 0


def test_open_and_crossing_parts_become_tetrahedra(cli, tmp_path):
    parts = trimesh.creation.icosphere(2) + trimesh.creation.icosphere(2).apply_translation((1, 0, 0))
    parts.update_faces(np.arange(len(parts.faces)) % 40 > 0)
    parts.export(tmp_path / "a.stl")
    report = cli("tetrahedralize", tmp_path / "a.stl", "-o", tmp_path / "a.mesh", "--tet-size", 0.4)
    assert report["volume"] == pytest.approx(9 * np.pi / 4, rel=0.06)


# Robots


def test_a_disabled_body_holds_its_hinge_in_mujoco(cli, tmp_path):
    rail = body("rail", (0, 0, 1), "bool physics:rigidBodyEnabled = 0")
    source = write_stage(tmp_path, rail, body("pole", (0, 0, 1)), joint("Revolute", "hinge", "rail", "pole"))
    cli("convert", source, "-o", tmp_path / "a.xml")
    assert list(start(tmp_path / "a.xml")[0].jnt_type) == [mujoco.mjtJoint.mjJNT_HINGE]


ARM = """<?xml version="1.0"?>
<robot name="arm">
  <link name="base"><collision><geometry><mesh filename="pièce 1.OBJ"/></geometry></collision></link>
  <link name="épaule"><collision><geometry><box size="0.1 0.2
    0.3"/></geometry></collision></link>
  <joint name="hinge" type="continuous">
    <parent link="base"/><child link="épaule"/><origin xyz="0 0 0.5"/><dynamics damping="0.25"/>
  </joint>
</robot>
"""


def test_hinge_damping_keeps_its_size_through_usd(cli, tmp_path):
    write_obj(tmp_path / "pièce 1.OBJ", BRICK)
    (tmp_path / "a.urdf").write_text(ARM, encoding="utf-8")
    cli("convert", tmp_path / "a.urdf", "-o", tmp_path / "a.usda")
    joints = joints_of(cli("inspect", tmp_path / "a.usda"))
    assert joints["/a/Joints/hinge"]["dofs_damping"] == [0.25]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_robots_and_stages_read_alike_however_they_are_saved(cli, tmp_path, encoding, newline):
    write_obj(tmp_path / "pièce 1.OBJ", BRICK)
    stage = write_stage(tmp_path, "# A comment", body("épaule", (0, 0, 0.5))).read_text()
    for extension, text in (("urdf", ARM), ("usda", stage)):
        (tmp_path / f"a.{extension}").write_text(text, encoding="utf-8")
        saved = tmp_path / f"mön fichier.{extension.upper()}"
        saved.write_text(text, encoding=encoding, newline=newline)
        assert links_of(cli("inspect", saved)) == links_of(cli("inspect", tmp_path / f"a.{extension}"))


def test_a_mesh_barely_sticks_out_of_its_hulls(cli, tmp_path):
    plate = plate_with_holes(3)
    plate.export(tmp_path / "a.stl")
    points = trimesh.sample.sample_surface(plate, 3000, seed=0)[0]
    hulls = decompose(cli, tmp_path / "a.stl", "--real-metric", "--threshold", 0.1)
    assert height_above(hulls, np.vstack([points, plate.vertices])).max() < 0.01


def test_repair_does_not_make_hulls_stand_proud(cli, tmp_path):
    mesh = trimesh.load(write_obj(tmp_path / "a.obj", ELL))
    trimesh.Trimesh(mesh.vertices, mesh.faces[1:]).export(tmp_path / "a.obj")
    corners = np.vstack(decompose(cli, tmp_path / "a.obj", "--preprocess-mode", "on"))
    assert np.abs([corners.min(0), corners.max(0)] - mesh.bounds).max() < 1e-6


def test_the_distance_grid_of_a_large_link_is_bounded(cli, tmp_path):
    write_obj(tmp_path / "a.obj", [((0, 0, 0), (9, 9, 0.1))])
    report = cli(
        "convert", write_link(tmp_path / "a.urdf", "a.obj"), "-o", tmp_path / "a.xml", "--no-convexify", "--sdf"
    )
    assert links_of(report)["a"]["collision_geoms"][0]["sdf_resolution"] == [128] * 3


def test_a_dense_mesh_becomes_tetrahedra(cli, tmp_path):
    ring = trimesh.creation.torus(1, 0.4, major_sections=450, minor_sections=200)
    ring.export(tmp_path / "a.stl")
    report = cli("tetrahedralize", tmp_path / "a.stl", "-o", tmp_path / "a.mesh")
    assert report["source_triangles"] == 180_000
    assert report["volume"] == pytest.approx(ring.volume, rel=0.02)


def test_a_link_with_a_mass_and_no_inertia_takes_it_from_its_shape(cli, tmp_path):
    source = write_usd(tmp_path / "a.usda", "float physics:mass = 12" + usd_mesh("brick", BRICK))
    source.write_text(source.read_text().replace('BodyAPI"', 'BodyAPI", "PhysicsMassAPI"'))
    cli("convert", source, "-o", tmp_path / "a.xml")
    model, _ = start(tmp_path / "a.xml")
    assert sorted(model.body_inertia[-1]) == pytest.approx([0.05, 0.1, 0.13], rel=1e-5)


def test_an_empty_result_says_why(cli, tmp_path):
    source = write_usd(tmp_path / "a.usda", "")
    source.write_text(source.read_text().replace('apiSchemas = ["PhysicsRigidBodyAPI"]', "payload = @gone.usd@"))
    warnings = str(cli("inspect", source)["warnings"])
    assert "gone.usd" in warnings and "no body and no visible shape" in warnings


# Files as other programs write them

CORNERS = ["0 0 0", "1 0 0", "0 1 0", "0 0 1"]
FACES = [(1, 3, 2), (1, 2, 4), (2, 3, 4), (3, 1, 4)]


def lines(template, rows):
    return "".join(template.format(*([row] if isinstance(row, str) else row)) + "\n" for row in rows)


# An OBJ file of a tetrahedron, and the "my part.mtl" that gives it the image "textures/my tiles.png".
EXPORTED = {
    "Blender": (
        "# Blender 4.2.0\nmtllib my part.mtl\no Cube.001\n" + lines("v {}", CORNERS) + "vn -0.0000 1.0000 -0.0000\n"
        "vt 0.625000 0.500000\ns 0\nusemtl Material.001\n" + lines("f {}/1/1 {}/1/1 {}/1/1", FACES) + "l 1 2\n",
        "newmtl Material.001\nNs 250.000000\nNi 1.450000\nd 1.000000\nillum 2\nmap_Kd /home/me/textures/my tiles.png\n",
    ),
    "MeshLab": (
        "####\n#\nmtllib ./my part.mtl\n\n"
        + lines("vn 0 0 1\nv {} 0.752941 0.752941 0.752941", CORNERS)
        + "\nusemtl material_0\nvt 0 0\n"
        + lines("f {0}/1/{0} {1}/1/{1} {2}/1/{2}", FACES)
        + "\n# End of File",
        "newmtl material_0\nKd 1.0 1.0 1.0\nTr 1.000000\nillum 2\nNs 0.000000\nmap_Kd textures/my tiles.png\n",
    ),
    "3ds Max": (
        "# Größe\nmtllib My Part.MTL\n" + lines("v  {}", CORNERS) + "vt 0.0000 0.0000 0.0000\ng Box001\n"
        "usemtl 01___Grün\ns 2\n" + lines("f {}/1 {}/1 {}/1 ", FACES),
        "newmtl 01___Grün\n\tTr 0.0000\n\tTf 1.0 1.0 1.0 \n\tmap_Kd C:\\Users\\me\\Textures\\My Tiles.PNG\n",
    ),
}


@pytest.mark.parametrize("program", EXPORTED)
def test_an_obj_file_as_it_is_exported(cli, tmp_path, program):
    (tmp_path / "textures").mkdir()
    Image.new("RGB", (2, 2), (10, 200, 30)).save(tmp_path / "textures/my tiles.png")
    for name, text in zip(("a.obj", "my part.mtl"), EXPORTED[program], strict=True):
        (tmp_path / name).write_text(text, encoding="cp1252", newline="\r\n")
    report = cli("convert", tmp_path / "a.obj", "-o", tmp_path / "a.glb")
    assert report["warnings"] == [] and links_of(report)["a"]["mass"] == pytest.approx(1000 / 6)
    (mesh,) = trimesh.load(tmp_path / "a.glb").geometry.values()
    assert mesh.visual.material.baseColorTexture.convert("RGB").getpixel((0, 0)) == (10, 200, 30)


def test_a_robot_as_solidworks_exports_it(cli, tmp_path):
    for folder in ("urdf", "meshes"):
        (tmp_path / folder).mkdir()
    stl = trimesh.creation.box().export(file_type="stl")
    (tmp_path / "meshes/Link 1.STL").write_bytes(b"solid Link 1".ljust(80) + stl[80:])
    shape = '<geometry><mesh\n filename="package://Arm.SLDASM/meshes/Link 1.STL" /></geometry>'
    paint = '<material\n name=""><color rgba="0.79 0.82 0.93 1" /><texture filename="" /></material>'
    inertial = '<origin xyz="1.2E-17 0 5E-02" /><mass value="2" />'
    inertial += '<inertia ixx="1" ixy="-3.3E-21" ixz="0" iyy="1" iyz="0" izz="1" />'
    link = f"<inertial>{inertial}</inertial><visual>{shape}{paint}</visual><collision>{shape}</collision>"
    (tmp_path / "urdf/Arm.SLDASM.urdf").write_text(
        f"""<?xml version="1.0" encoding="utf-8"?>
        <robot\n name="Arm.SLDASM"><link name="a">{link}</link><link name="b">{link}</link><link name="c">{link}</link>
          <joint name="weld" type="fixed"><parent link="a" /><child link="b" /><axis xyz="0 0 0" /></joint>
          <joint name="hinge" type="revolute"><parent link="b" /><child link="c" /><axis xyz="0 0 -1" />
            <limit lower="0" upper="0" effort="0" velocity="0" /></joint>
        </robot>""",
        encoding="utf-8-sig",
        newline="\r\n",
    )
    report = cli("inspect", tmp_path / "urdf/Arm.SLDASM.urdf")
    assert [link["collision_geoms"][0]["triangles"] for link in links_of(report).values()] == [12] * 3
    assert links_of(report)["c"]["centre_of_mass"] == pytest.approx([0, 0, 0.05])
    (warning,) = report["warnings"]
    assert "hinge cannot move" in warning
