"""Scenes run in MuJoCo through the Python package, and its examples work."""

import os
import runpy
import shutil
import subprocess
import sys

import hullwright as gs
import mujoco
import numpy as np
import pytest
from boxes import BRICK, EXAMPLES, write_arm, write_obj
from PIL import Image
from scipy.spatial.transform import Rotation

CABINET = EXAMPLES / "cabinet.usda"
pytestmark = pytest.mark.filterwarnings("ignore::hullwright.HullwrightWarning")


def run(scene, steps):
    for _ in range(steps):
        scene.step()


def load(*morphs, **arguments):
    scene = gs.Scene(**arguments)
    entities = [scene.add_entity(morph) for morph in morphs]
    scene.build()
    return scene, *entities


def test_a_body_falls_by_the_scenes_gravity_and_can_be_put_back(tmp_path):
    options = gs.options.SimOptions(dt=0.005, gravity=(0, 0, -2))
    scene, brick = load(gs.morphs.Mesh(write_obj(tmp_path / "b.obj", BRICK), pos=(0, 0, 5)), sim_options=options)
    run(scene, 200)
    assert brick.get_pos() == pytest.approx([0, 0, 4], abs=0.005)
    brick.set_pos((1, 2, 3))
    brick.set_quat((0, 1, 0, 0))
    assert [*brick.get_pos(), *brick.get_quat()] == [1, 2, 3, 0, 1, 0, 0]
    scene.reset()
    assert brick.get_pos() == pytest.approx([0, 0, 5])


def test_two_copies_of_a_robot_are_driven_apart():
    scene, first, second = load(gs.morphs.USD(CABINET), gs.morphs.USD(CABINET, pos=(3, 0, 0)))
    first.control_dofs_position([-0.5])
    second.set_dofs_position([-1.7])
    run(scene, 100)
    assert [*first.get_dofs_position(), *second.get_dofs_position()] == pytest.approx([-0.5, -1.7], abs=1e-3)
    assert second.get_link("Door").get_quat() == pytest.approx([np.cos(0.85), 0, 0, -np.sin(0.85)], abs=1e-3)
    assert second.get_pos() == pytest.approx([3, 0, 0])
    with pytest.raises(gs.UnsupportedError, match="does not float"):
        first.set_pos((0, 0, 1))
    with pytest.raises(gs.OptionError, match="1 finite numbers"):
        first.control_dofs_position([0, 0])
    scene.reset()
    run(scene, 20)
    assert first.get_dofs_position() == pytest.approx(np.radians([-70]))


def test_force_velocity_and_gains(tmp_path):
    write_obj(tmp_path / "b.obj", BRICK)
    morph = gs.morphs.URDF(write_arm(tmp_path / "arm.urdf", "b.obj"), fixed=True)
    scene, arm = load(morph)
    arm.control_dofs_force([2])
    run(scene, 50)
    assert arm.get_dofs_velocity() == pytest.approx([2 * 0.5 / 1], rel=0.01)
    arm.control_dofs_velocity(-3)
    run(scene, 20)
    assert arm.get_dofs_velocity() == pytest.approx([-3], rel=0.01)
    # Undamped, a spring of 4 on an inertia of 1 has a period of pi.
    arm.set_dofs_position([0])
    arm.set_dofs_kp([4])
    arm.set_dofs_kv([0])
    arm.control_dofs_position([0.5])
    run(scene, 157)
    assert arm.get_dofs_position() == pytest.approx([1], rel=0.01)


def test_every_kind_of_joint_is_read_and_set():
    scene = gs.Scene()
    entities = scene.add_stage(gs.morphs.USD(EXAMPLES.parent / "tests/data/physics/joints.usda"))
    scene.build()
    mujoco.mj_resetData(scene.simulation.model, scene.simulation.data)  # To the poses, without the joint states.
    random = np.random.default_rng(0)
    for entity in entities:
        assert entity.get_dofs_position() == pytest.approx(entity.dofs_position, abs=1e-6)
        wanted = random.uniform(-0.5, 0.5, entity.n_dofs)
        entity.set_dofs_position(wanted)
        assert entity.get_dofs_position() == pytest.approx(wanted)
        assert not entity.get_dofs_velocity().any()

    def turn(quat):
        return Rotation.from_quat(quat, scalar_first=True)

    ball = next(joint for entity in entities for joint in entity.joints if joint.type == "spherical")

    def frame_at(position):
        ball.entity.set_dofs_position(position, ball.dofs_idx_local)
        return turn(ball.child.get_quat()) * turn(ball.quat)

    moved = frame_at([0, 0, 0]).inv() * frame_at([0.1, 0.2, 0.3])
    assert moved.as_rotvec() == pytest.approx(np.array([0.1, 0.2, 0.3]) @ ball.dofs_axis)
    with pytest.raises(gs.UnsupportedError, match="spherical"):
        ball.entity.control_dofs_position(0, ball.dofs_idx_local)


def test_corpus_robots_start_where_their_files_say_and_take_commands(corpus, corpus_sample):
    for path in corpus_sample(sorted(corpus.glob("mesh/robots/**/*.urdf")), 1):
        scene, robot = load(gs.morphs.URDF(path, fixed=True, collision=False))
        for link in robot.links:
            assert link.get_pos() == pytest.approx(link.world_pos, abs=1e-6), path
        robot.control_dofs_position(np.clip(0.1, *robot.dofs_limit.T))
        run(scene, 10)
        assert robot.get_dofs_position().any(), path


def test_an_elastic_body_falls(tmp_path):
    scene = gs.Scene()
    morph = gs.morphs.Mesh(write_obj(tmp_path / "b.obj", BRICK), tet_size_ratio=0.5)
    jelly = scene.add_entity(morph, gs.materials.FEM.Elastic(E=1e5, nu=0.4))
    scene.build()
    run(scene, 10)
    assert scene.simulation.data.flexvert_xpos[:, 2].min() == pytest.approx(-9.81 * 0.1**2 / 2, rel=0.1)
    with pytest.raises(gs.UnsupportedError, match="deformable"):
        jelly.get_pos()


def test_to_mujoco_needs_a_build_and_gives_the_exported_model(tmp_path):
    scene = gs.Scene()
    scene.add_entity(gs.morphs.USD(CABINET))
    with pytest.raises(gs.StateError, match="scene.build"):
        scene.step()
    scene.export(tmp_path / "m.xml")
    model, exported = scene.to_mujoco(), mujoco.MjModel.from_xml_path(str(tmp_path / "m.xml"))
    assert (model.ngeom, model.nu, model.body_mass.tolist()) == (exported.ngeom, 0, exported.body_mass.tolist())


def test_without_mujoco_the_calls_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    scene, cabinet = load(gs.morphs.USD(CABINET))
    for call in [scene.step, scene.to_mujoco, cabinet.get_dofs_position, lambda: gs.Scene(show_viewer=True)]:
        with pytest.raises(ImportError, match=r"pip install 'hullwright\[sim\]'"):
            call()


def test_without_a_display_the_viewer_says_so(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.raises(gs.StateError, match="needs a display"):
        load(gs.morphs.Plane(), show_viewer=True)


VIEWER_SCRIPT = """
import sys, time
import numpy as np
from PIL import ImageGrab
import hullwright as gs

gs.init(backend=gs.cpu)
scene = gs.Scene(
    viewer_options=gs.options.ViewerOptions(camera_pos=(3.5, 0.0, 2.5), camera_lookat=(0.0, 0.0, 0.5), camera_fov=40),
    show_viewer=True,
)
entities = scene.add_stage(morph=gs.morphs.USD(file=sys.argv[1]))
scene.build()
for _ in range(300):
    scene.step()
    screen = ImageGrab.grab()
    red, _, blue = np.moveaxis(np.array(screen, int), -1, 0)
    if (red > blue + 25).sum() > 500:
        break
    time.sleep(0.2)
screen.save(sys.argv[2])
"""


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="no xvfb-run")
def test_the_viewer_shows_the_stage(tmp_path):
    command = ["xvfb-run", "-a", "-s", "-screen 0 640x480x24", sys.executable, "-c", VIEWER_SCRIPT]
    environment = os.environ | {"PYTHONPATH": str(EXAMPLES.parent / "python")}
    subprocess.run([*command, CABINET, tmp_path / "screen.png"], env=environment, check=True, timeout=200)
    red, _, blue = np.moveaxis(np.array(Image.open(tmp_path / "screen.png"), int), -1, 0)
    assert (red > blue + 25).sum() > 500  # The cabinet's wood.


@pytest.mark.parametrize(
    ("example", "printed", "written"),
    [
        ("convert.py", "/Cabinet/Hinge: revolute, limits [[-1.92, 0.0]]", ["cabinet.xml", "cabinet.png"]),
        ("decompose.py", "hulls, within", ["hulls.obj"]),
        ("simulate.py", "the door is at -1.80 rad, the mug at 0.60 m", []),
    ],
)
def test_the_examples_run(example, printed, written, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example, str(tmp_path)])
    runpy.run_path(str(EXAMPLES / example))
    assert printed in capsys.readouterr().out
    assert all((tmp_path / name).stat().st_size > 0 for name in written)
