"""The examples behave in MuJoCo, and the C one builds against an install."""

import os
import re
import shlex
import subprocess
import sys

import mujoco
import pytest
from boxes import BRICK, EXAMPLES, snapshot, write_arm, write_obj


def settle_ball(cli, folder, example, start, radius):
    """Returns the simulation two seconds after a ball is let go."""
    cli("convert", EXAMPLES / example, "-o", folder / "model.xml", "--scene-xml")
    spec = mujoco.MjSpec.from_file(str(folder / "scene.xml"))
    ball = spec.worldbody.add_body(name="ball", pos=start)
    ball.add_freejoint()
    ball.add_geom(size=[radius, 0, 0])
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 1000)
    assert not data.warning.number.any()
    return data


def test_a_ball_rests_in_the_mug(cli, tmp_path):
    data = settle_ball(cli, tmp_path, "mug.obj", [0.005, 0, 0.12], 0.015)
    x, y, z = data.body("ball").xpos - data.body("mug").xpos
    # The floor of the mug is 6 mm thick, and the tolerance is 5.6 mm.
    assert x * x + y * y < 0.022**2
    assert z == pytest.approx(0.006 + 0.015, abs=0.006)


def test_a_ball_rests_on_the_cabinets_shelf(cli, tmp_path):
    data = settle_ball(cli, tmp_path, "cabinet.usda", [0, 0, 0.45], 0.04)
    assert data.body("ball").xpos == pytest.approx([0, 0, 0.31 + 0.04], abs=0.03)


def run(*command, **environment):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(cli, tmp_path_factory):
    if "HULLWRIGHT_SANITIZE:STRING=\n" not in (cli.path.parent / "CMakeCache.txt").read_text():
        pytest.skip("a sanitized library needs a sanitized program")
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", cli.path.parent, "--prefix", folder)
    return folder


def check_example(program, folder, **environment):
    brick = write_obj(folder / "brick.obj", BRICK)
    assert run(program, brick, folder / "brick.xml", **environment) == "brick: 6.000 kg, 1 hulls\n"


def test_the_c_example_builds_with_pkg_config(prefix, tmp_path):
    folder = next(prefix.rglob("hullwright.pc")).parent
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "hullwright", PKG_CONFIG_PATH=str(folder)))
    run(
        "cc",
        "-std=c11",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        EXAMPLES / "convert.c",
        *flags,
        "-o",
        tmp_path / "convert",
    )
    check_example(tmp_path / "convert", tmp_path, LD_LIBRARY_PATH=str(folder.parent))


SET_LOCALE = """
#include <locale.h>
#include <stdlib.h>
__attribute__((constructor)) static void set_locale(void) { if (!setlocale(LC_ALL, "")) abort(); }
"""
PYTHON_HOST = """
import locale, sys, hullwright
locale.setlocale(locale.LC_ALL, "")
for source, output in zip(sys.argv[1::2], sys.argv[2::2]):
    hullwright.convert(source, output, threshold=0.05)
print(locale.str(0.5))
"""


def test_the_locale_of_the_host_changes_no_byte(prefix, tmp_path):
    # Turkish has decimal commas, and its capital of "i" is not "I".
    run("localedef", "-i", "tr_TR", "-f", "ISO-8859-9", tmp_path / "tr_TR")
    library = next(prefix.rglob("libhullwright.so"))
    (tmp_path / "locale.c").write_text(SET_LOCALE)
    program = tmp_path / "convert"
    run("cc", EXAMPLES / "convert.c", tmp_path / "locale.c", f"-I{prefix}/include", library, "-o", program)
    meshes = EXAMPLES.parent / "tests/data/meshes"
    write_obj(tmp_path / "BRICK.OBJ", BRICK)
    sources = [EXAMPLES / "cabinet.usda", write_arm(tmp_path / "arm.urdf", "brick.obj")]
    sources += [meshes / name for name in ("crate.obj", "wedge.stl", "features.gltf", "bracket.dae")]
    for name, point in (("C", "."), ("tr_TR", ",")):
        environment = {
            "LC_ALL": name,
            "LOCPATH": str(tmp_path),
            "HULLWRIGHT_CACHE_DIR": str(tmp_path / f"{name}.cache"),
        }
        jobs = []
        for source, extension in zip(sources, ("xml", "urdf", "usda", "obj", "glb", "xml"), strict=True):
            output = f"{source.stem}.{extension}"
            printed = run(
                program,
                source,
                tmp_path / "out" / name / "c" / output,
                LD_LIBRARY_PATH=str(library.parent),
                **environment,
            )
            assert re.search(rf"\d[{point}]\d+ kg", printed)
            jobs += [source, tmp_path / "out" / name / "python" / output]
        environment["PYTHONPATH"] = str(EXAMPLES.parent / "python")
        assert run(sys.executable, "-c", PYTHON_HOST, *jobs, **environment) == f"0{point}5\n"
    assert snapshot(tmp_path / "out/tr_TR") == snapshot(tmp_path / "out/C")


def test_the_c_example_builds_with_cmake(prefix, tmp_path):
    for linkage in ["shared", "static"]:
        run("cmake", "-S", EXAMPLES, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DLINKAGE={linkage}")
        run("cmake", "--build", tmp_path)
        check_example(tmp_path / "convert", tmp_path)


def test_the_installed_program_finds_its_helper(prefix, tmp_path):
    header = "ply\nformat ascii 1.0\nelement vertex 3\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    faces = "element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"
    (tmp_path / "one.ply").write_text(header + faces)
    assert "1 triangle" in run(prefix / "bin" / "hullwright", "inspect", tmp_path / "one.ply")


def test_a_missing_library_is_named_with_the_line_that_installs_it(tmp_path):
    result = subprocess.run(
        ["cmake", "-S", EXAMPLES.parent, "-B", tmp_path],
        capture_output=True,
        text=True,
        env=os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""},
    )
    assert result.returncode != 0
    assert "sudo apt-get install liblz4-dev" in result.stderr
