"""The Python package: keywords, arrays, errors, threads, and the calls of Genesis's manual."""

import gc
import math
import multiprocessing
import os
import pickle
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import hullwright as gs
import numpy as np
import pytest
import trimesh
from boxes import BRICK, ELL, EXAMPLES, snapshot, write_arm, write_obj
from hullwright._keywords import OPTIONS, NativeOptions
from PIL import Image

DATA = EXAMPLES.parent / "tests" / "data"
CABINET = EXAMPLES / "cabinet.usda"


@pytest.fixture(autouse=True)
def default_settings():
    yield
    gs.init()


@pytest.fixture
def ell(tmp_path):
    return write_obj(tmp_path / "ell.obj", ELL)


@pytest.fixture
def brick(tmp_path):
    return gs.load_mesh(write_obj(tmp_path / "brick.obj", BRICK))


def built(morph, **arguments):
    scene = gs.Scene()
    entity = scene.add_entity(morph, **arguments)
    scene.build()
    return entity


def volume(mesh):
    return trimesh.Trimesh(*mesh, process=False).volume


# The manual's page on meshes


def test_a_mesh_is_scaled_fixed_and_drawn_as_it_collides(ell):
    def load(vis_mode):
        scene = gs.Scene()
        tank = scene.add_entity(gs.morphs.Mesh(file=ell, scale=5.0, fixed=True), vis_mode=vis_mode)
        scene.build()
        return scene, tank

    scene, tank = load("collision")
    assert tank.links[0].fixed
    assert tank.get_mass() == pytest.approx(1000 * 0.005 * 5**3, rel=1e-3)
    assert sum(map(volume, tank.geoms[0].hulls)) == pytest.approx(0.005 * 5**3, rel=0.05)
    picture = scene.render(width=48, height=32)
    plain, _ = load("visual")
    assert np.array_equal(picture, plain.render(width=48, height=32, vis_mode="collision"))
    assert not np.array_equal(picture, plain.render(width=48, height=32))


def test_decimation_reaches_its_target(tmp_path):
    trimesh.creation.icosphere(4).export(tmp_path / "high_poly.obj")
    morph = gs.morphs.Mesh(
        file=tmp_path / "high_poly.obj", decimate=True, decimate_face_num=500, decimate_aggressiveness=2
    )
    entity = built(morph)
    assert len(entity.geoms[0].hulls[0].triangles) <= 500
    assert len(entity.vgeoms[0].mesh.triangles) == 5120


def test_convexify_and_its_threshold(ell):
    assert built(gs.morphs.Mesh(file=ell, convexify=True)).geoms[0].route == "decomposition"
    assert len(built(gs.morphs.Mesh(file=ell, decompose_object_error_threshold=float("inf"))).geoms[0].hulls) == 1
    surface = built(gs.morphs.Mesh(file=ell, convexify=False, sdf=True)).geoms[0]
    assert surface.hulls == [] and len(surface.concave_mesh.triangles) == 24
    assert surface.sdf.distance.min() < 0 < surface.sdf.distance.max()


def test_coacd_options_reach_the_decomposition(ell):
    tuned = gs.options.CoacdOptions(threshold=0.05, max_convex_hull=-1, resolution=1000, preprocess_mode="auto")
    assert built(gs.morphs.Mesh(file=ell, convexify=True, coacd_options=tuned)).geoms[0].error <= 0.05
    capped = gs.options.CoacdOptions(max_convex_hull=1, mcts_iterations=100, preprocess_resolution=30)
    assert len(built(gs.morphs.Mesh(file=ell, coacd_options=capped)).geoms[0].hulls) == 1


@pytest.mark.filterwarnings("ignore:MuJoCo has no particle solver")
def test_an_elastic_material_fills_the_mesh(tmp_path):
    file = write_obj(tmp_path / "model.obj", BRICK)
    scene = gs.Scene()
    entity = scene.add_entity(
        morph=gs.morphs.Mesh(file=file, tet_size_ratio=0.3), material=gs.materials.FEM.Elastic(E=1e5, nu=0.4)
    )
    grains = scene.add_entity(gs.morphs.Mesh(file=file), gs.materials.MPM.Elastic(particle_size=0.05))
    assert entity.tets is None
    scene.export(tmp_path / "model.xml")
    assert entity.tets.volume == pytest.approx(0.006)
    assert len(grains.particles.positions) * grains.particles.particle_volume == pytest.approx(0.006)
    elasticity = (tmp_path / "model.xml").read_text().split("<elasticity")[1].split(">")[0].split('"')
    assert [float(value) for value in elasticity[1:4:2]] == [1e5, 0.4]


# The manual's page on USD. test_python_simulation.py has the example with a viewer.


def test_a_stage_exposes_links_joints_and_surfaces():
    gs.init(backend=gs.cpu)
    scene = gs.Scene()
    (cabinet,) = scene.add_stage(morph=gs.morphs.USD(file=f"{EXAMPLES}/cabinet.usda"))
    door, hinge = cabinet.get_link("Door"), cabinet.get_joint("/Cabinet/Hinge")
    assert door.mass is None
    scene.build()
    assert door.mass == pytest.approx(600 * (0.5 * 0.018 * 0.59 + 4 / 3 * math.pi * 0.018**3), rel=0.01)
    assert (hinge.type, hinge.parent, hinge.child) == ("revolute", door.parent, door)
    assert door.joints == [hinge] and hinge.dofs_idx_local == [0]
    assert cabinet.dofs_limit == pytest.approx(np.radians([[-110, 0]]))
    assert door.world_pos == pytest.approx([-0.25, -0.202, 0.3])
    assert [geom.type for geom in door.geoms] == ["box", "sphere"]
    assert door.geoms[0].size == pytest.approx([0.25, 0.009, 0.295])
    assert door.vgeoms[0].surface.diffuse_color == pytest.approx([0.75, 0.58, 0.38])
    assert len(cabinet.surfaces) == 3
    assert "/Cabinet/Hinge" in str(scene)
    with pytest.raises(gs.OptionError, match="no links are named 'Lid'; there are /Cabinet/Body, /Cabinet/Door"):
        cabinet.get_link("Lid")


def test_friction_candidates_are_tried_in_order(tmp_path):
    text = CABINET.read_text().replace(
        "float physics:upperLimit = 0", "float physics:upperLimit = 0\nfloat friction = 3\nfloat jointFriction = 2"
    )
    (tmp_path / "robot.usd").write_text(text)
    usual = ["physxJoint:jointFriction", "physics:jointFriction", "jointFriction", "friction"]
    for candidates, expected in [(usual, 2), (usual[::-1], 3), ([], 0)]:
        morph = gs.morphs.USD(file=tmp_path / "robot.usd", joint_friction_attr_candidates=candidates)
        assert gs.Scene().add_entity(morph).dofs_frictionloss.tolist() == [expected]


TETRAHEDRON = """point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
    int[] faceVertexCounts = [3, 3, 3, 3]
    int[] faceVertexIndices = [0, 2, 1, 0, 1, 3, 1, 2, 3, 0, 3, 2]"""
STRUCTURES = f"""
    def Cube "Cube" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {{}}
    def Xform "ObjectA" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {{
        def Cube "Visual" {{}}
        def Cube "Collision" {{}}
    }}
    def Xform "ObjectB" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {{
        def Xform "Visual" {{
            def Mesh "Cube" {{ {TETRAHEDRON}
            }}
            def Mesh "Sphere" {{ {TETRAHEDRON}
            }}
        }}
        def Xform "Collision" {{
            def Cube "Cube" {{}}
        }}
    }}
    def Xform "ObjectC" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {{
        def Mesh "Whatever" {{ {TETRAHEDRON}
        }}
    }}"""


def test_patterns_decide_what_collides(tmp_path):
    path = tmp_path / "robot.usd"
    path.write_text(f'#usda 1.0\n(metersPerUnit = 1\nupAxis = "Z")\n{STRUCTURES}\n')
    morph = gs.morphs.USD(
        file=path, collision_mesh_prim_patterns=[r"^([cC]ollision).*"], visual_mesh_prim_patterns=[r"^([vV]isual).*"]
    )
    roles = [
        ([g.name for g in entity.vgeoms], [g.name for g in entity.geoms]) for entity in gs.Scene().add_stage(morph)
    ]
    assert roles == [
        (["/Cube"], ["/Cube"]),
        (["/ObjectA/Visual"], ["/ObjectA/Collision"]),
        (["/ObjectB/Visual/Cube", "/ObjectB/Visual/Sphere"], ["/ObjectB/Collision/Cube"]),
        (["/ObjectC/Whatever"], ["/ObjectC/Whatever"]),
    ]
    assert gs.Scene().add_entity(gs.morphs.USD(file=path, prim_path="/ObjectB")).name == "/ObjectB"


# Scenes


def test_python_writes_the_bytes_that_the_command_line_does(cli, tmp_path, ell):
    for index, file in enumerate([CABINET, ell, write_arm(tmp_path / "arm.urdf", "ell.obj")]):
        cli("convert", file, "-o", tmp_path / f"c{index}/m.xml", "--pos", "1,2,3", "--density", 500, "--scene-xml")
        gs.convert(file, tmp_path / f"python{index}/m.xml", pos=np.array([1, 2, 3]), density=500, scene_xml=True)
        assert snapshot(tmp_path / f"python{index}") == snapshot(tmp_path / f"c{index}")


@pytest.mark.filterwarnings("ignore::hullwright.HullwrightWarning")
def test_joint_arrays_match_the_report():
    scene = gs.Scene()
    entities = scene.add_stage(gs.morphs.USD(file=DATA / "physics" / "joints.usda"))
    described = [joint for entity in scene.report()["entities"] for joint in entity["joints"]]
    joints = [joint for entity in entities for joint in entity.joints]
    assert len(joints) == len(described) > 10
    for joint, expected in zip(joints, described):
        assert (joint.name, joint.type) == (expected["name"], expected["type"])
        for name in ["limit", "force_range", "kp", "kv", "stiffness", "damping", "armature", "frictionloss"]:
            values = getattr(joint, f"dofs_{name}").ravel()
            wanted = np.array(expected[f"dofs_{name}"], float).ravel()
            assert np.where(np.isinf(values), np.nan, values) == pytest.approx(wanted, nan_ok=True)


def test_views_survive_additions_and_the_scene(tmp_path, ell):
    scene = gs.Scene()
    arm = scene.add_entity(gs.morphs.URDF(file=write_arm(tmp_path / "arm.urdf", "ell.obj")))
    geom, vertices = arm.geoms[1], arm.geoms[1].mesh.vertices
    before = vertices.copy()
    for _ in range(40):
        scene.add_entity(gs.morphs.Plane())
    scene.build()
    assert [link.mass for link in arm.links] == [1, 3] and len(geom.hulls) == 1
    del scene, arm, geom
    gc.collect()
    built(gs.morphs.Mesh(file=ell, scale=7))
    assert np.array_equal(vertices, before)


def test_textures_and_their_coordinates():
    entity = gs.Scene().add_entity(gs.morphs.Mesh(file=DATA / "meshes" / "crate.obj"))
    geom = next(geom for geom in entity.vgeoms if geom.surface and geom.surface.textures)
    texture = geom.surface.textures["diffuse_color"]
    assert np.array_equal(texture.pixels(), Image.open(DATA / "meshes" / "tiles.png").convert("RGBA"))
    assert geom.uvs.shape == (len(geom.mesh.triangles), 3, 2)


def test_a_picture_is_returned_and_written(tmp_path, brick):
    scene = gs.Scene(viewer_options=gs.options.ViewerOptions(res=(40, 30), camera_pos=(2, -2, 1)))
    scene.add_stage(gs.morphs.USD(file=CABINET))
    picture = scene.render(tmp_path / "a.png")
    assert picture.shape == (30, 40, 4) and picture.std() > 10
    assert np.array_equal(picture, Image.open(tmp_path / "a.png").convert("RGBA"))
    assert gs.render_meshes([brick], width=8, height=6).shape == (6, 8, 4)


# Keywords and errors


def test_every_option_of_the_tables_reads_back_as_it_was_set():
    defaults = NativeOptions({})
    again = NativeOptions({name: defaults[name] for name in OPTIONS})
    assert [again[name] for name in OPTIONS] == [defaults[name] for name in OPTIONS]
    morph = pickle.loads(pickle.dumps(gs.morphs.USD("a.usd", scale=2, variant={"/A:size": "big"}, up_axis="y")))
    morph.fixed = True
    assert (morph.scale, morph.variant, morph.up_axis, morph.fixed) == ((2, 2, 2), ["/A:size=big"], "Y", True)
    assert (morph.decimate_face_num, morph.convexify) == (500, None)
    assert gs.morphs.Mesh("a.obj", watertighten=None).watertighten == 0
    assert gs.materials.FEM.Elastic(E=5).E == 5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gs.morphs.Mesh(file="a.obj", convexfy=True), "did you mean 'convexify'"),
        (lambda: gs.morphs.Mesh(file="a.obj", coacd_option=None), "did you mean 'coacd_options'"),
        (lambda: gs.morphs.Mesh(fiel="a.obj"), "'file'"),
        (lambda: gs.morphs.Mesh(file="a.obj", prim_path="/A"), "does not apply to Mesh"),
        (lambda: gs.options.CoacdOptions(mcts_iteration=5), "did you mean 'mcts_iterations'"),
        (lambda: gs.options.ViewerOptions(camera_look_at=(0, 0, 0)), "did you mean 'camera_lookat'"),
        (lambda: gs.options.SimOptions(substep=2), "did you mean 'substeps'"),
        (lambda: gs.materials.FEM.Elastic(nuu=0.3), "did you mean 'nu'"),
        (lambda: gs.init(thread=1), "did you mean 'threads'"),
        (lambda: gs.Scene(show_veiwer=True), "did you mean 'show_viewer'"),
        (lambda: gs.Scene().add_entity(gs.morphs.Plane(), vismode="visual"), "did you mean 'vis_mode'"),
        (lambda: gs.coacd.run_coacd(gs.coacd.Mesh(), treshold=1), "did you mean 'threshold'"),
        (lambda: gs.decompose([[0, 0, 0]], [[0, 0, 0]], treshold=1), "did you mean 'threshold'"),
        (lambda: gs.morphs.Mesh(file="a.obj", fixed="no"), "fixed must be True or False"),
        (lambda: gs.morphs.Mesh(file="a.obj", pos=(1, 2)), "pos must be 3 numbers"),
        (lambda: gs.morphs.Mesh(file="a.obj", decimate_face_num=100.5), "must be a whole number"),
        (lambda: gs.Scene().add_entity("a.obj"), "hullwright.morphs"),
    ],
)
def test_a_mistake_in_a_keyword_is_explained(make, message):
    with pytest.raises(TypeError, match=message):
        make()


def test_failures_are_exceptions_that_name_the_cause(tmp_path, brick):
    scene = gs.Scene()
    with pytest.raises(OSError, match="absent.obj"):
        scene.add_entity(gs.morphs.Mesh(file=tmp_path / "absent.obj"))
    (tmp_path / "bad.usda").write_text("#usda 1.0\ndef {")
    with pytest.raises(gs.InputError, match="bad.usda"):
        scene.add_stage(gs.morphs.USD(file=tmp_path / "bad.usda"))
    assert scene.entities == []
    with pytest.raises(gs.OptionError, match="threshold must be at least"):
        gs.decompose(*brick, threshold=-1)
    with pytest.raises(gs.OptionError, match="'auto', 'on', 'off'"):
        gs.decompose(*brick, preprocess_mode="yes")
    gs.init(max_triangles=5)
    with pytest.raises(gs.LimitError, match="max_triangles"):
        gs.load_mesh(tmp_path / "brick.obj")


@pytest.mark.parametrize("index", [-1, 8, 2**32])
def test_an_index_out_of_range_is_refused(brick, index):
    triangles = brick.triangles.astype(np.int64)
    triangles[0, 0] = index
    with pytest.raises(ValueError):
        gs.decimate(brick.vertices, triangles)


def test_warnings_point_at_the_caller_and_can_be_errors(tmp_path):
    (tmp_path / "bare.usda").write_text('#usda 1.0\ndef Cube "A" {}\n')
    morph, scene = gs.morphs.USD(file=tmp_path / "bare.usda"), gs.Scene()
    with pytest.warns(gs.HullwrightWarning, match="bare.usda") as caught:
        scene.add_stage(morph)
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(gs.HullwrightWarning):
            scene.add_stage(morph)
        gs.init(logging_level="error")
        scene.add_stage(morph)
    assert [entity.idx for entity in scene.entities] == [0, 1, 2]


# Stages


def test_each_stage_gives_the_known_answer_for_a_brick(brick, tmp_path):
    assert volume(gs.watertighten(brick.vertices, brick.triangles[1:])) == pytest.approx(0.006)
    fine = gs.remesh(*brick, edge_length=0.03)
    assert len(fine.triangles) > 300
    assert len(gs.decimate(*fine, decimate_face_num=100).triangles) <= 100
    (hull,) = gs.decompose(*brick)
    gs.write_obj(tmp_path / "hüll.obj", [hull])
    assert volume(gs.load_mesh(tmp_path / "hüll.obj", scale=2)) == pytest.approx(0.048)

    solid = gs.tetrahedralize(*brick, tet_size=0.1)
    corners = solid.vertices[solid.tets]
    assert np.linalg.det(corners[:, 1:] - corners[:, :1]).sum() / 6 == pytest.approx(0.006)
    embedded = np.einsum("ij,ijk->ik", solid.embedding_weights, corners[solid.embedding_tets])
    assert embedded == pytest.approx(brick.vertices, abs=1e-9)

    grid = gs.signed_distance(*brick, sdf_min_res=16, sdf_cell_size=0.015)
    nodes = grid.origin + np.moveaxis(np.indices(grid.distance.shape), 0, -1) * grid.cell_size
    past = np.abs(nodes - (0.05, 0.1, 0.15)) - (0.05, 0.1, 0.15)
    exact = np.linalg.norm(np.maximum(past, 0), axis=-1) + np.minimum(past.max(axis=-1), 0)
    np.testing.assert_allclose(grid.distance, exact, atol=2e-3)

    assert len(gs.sample(*brick, particle_size=0.05, sampler="regular").positions) == 2 * 4 * 6


def test_flatten_writes_one_layer(tmp_path):
    gs.flatten(CABINET, tmp_path / "flat.usda")
    assert gs.Scene().add_entity(gs.morphs.USD(tmp_path / "flat.usda")).n_links == 2


def test_arrays_are_not_copied_and_any_layout_is_taken(brick):
    native = gs.stages._NativeMeshes([brick])
    assert int(gs._native.ffi.cast("uintptr_t", native.pointer[0].vertices)) == brick.vertices.ctypes.data
    assert not brick.vertices.flags.owndata and not brick.vertices.flags.writeable
    for vertices, triangles in [
        (np.asfortranarray(brick.vertices), brick.triangles.astype(">i8")),
        (brick.vertices.tolist(), np.repeat(brick.triangles.astype(np.uint8), 2, axis=0)[::2]),
    ]:
        assert np.array_equal(gs.decompose(vertices, triangles)[0].vertices, gs.decompose(*brick)[0].vertices)
    with pytest.raises(gs.InputError, match=r"shape \(N, 3\)"):
        gs.decompose(brick.vertices.T, brick.triangles)
    with pytest.raises(gs.InputError, match="float64"):
        gs.decompose(brick.vertices, brick.triangles + 0.5)


def hull_bytes(file):
    return [hull.vertices.tobytes() for hull in gs.decompose(*gs.load_mesh(file))]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_threads_and_forked_workers_agree(ell):
    gs.init(cache=False, threads=2)
    expected = hull_bytes(ell)
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(hull_bytes, [ell] * 3)) == [expected] * 3
    with multiprocessing.get_context("fork").Pool(2) as workers:
        assert workers.map(hull_bytes, [ell] * 2) == [expected] * 2


def endless_work():
    gs.decompose(*gs.load_mesh(EXAMPLES / "mug.obj"), threshold=0.002, effort=100)


def test_ctrl_c_stops_the_work_and_other_threads_run_meanwhile(brick):
    # The timer's thread can send the signal only if the call has let go of the GIL.
    timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            endless_work()
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert len(gs.decompose(*brick)) == 1


def test_a_progress_function_hears_of_the_work_and_can_stop_it():
    def stop(stage, fraction):
        raise InterruptedError(stage, fraction)

    gs.init(progress=stop)
    with pytest.raises(InterruptedError) as caught:
        endless_work()
    stage, fraction = caught.value.args
    assert stage and 0 <= fraction <= 1


def test_a_progress_bar_is_drawn(capsys, monkeypatch):
    monkeypatch.setattr(gs._context, "SECONDS_BEFORE_BAR", 0)
    gs.init(progress=True)
    progress = gs._context.Progress()
    progress.report("decompose", 0.5)
    progress.close()
    assert "%|" in capsys.readouterr().err
