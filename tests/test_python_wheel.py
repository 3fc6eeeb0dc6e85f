"""A wheel and a git URL install into a fresh environment. Each compiles the library, so they need HULLWRIGHT_FULL."""

import os
import shutil
import subprocess
import sys

import pytest
from boxes import EXAMPLES

ROOT = EXAMPLES.parent
SYSTEM_RUNTIMES = ("libc.", "libm.", "libstdc++.", "libgcc_s.", "libdl.", "libpthread.", "librt.", "libz.", "ld-")

pytestmark = pytest.mark.skipif(not os.environ.get("HULLWRIGHT_FULL"), reason="set HULLWRIGHT_FULL to build a wheel")


def run(*command, folder):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "HULLWRIGHT_BUILD")}
    result = subprocess.run(list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(requirement, folder):
    run(sys.executable, "-m", "venv", "venv", folder=folder)
    run(folder / "venv/bin/pip", "install", "--no-compile", requirement, folder=folder)
    shutil.copytree(EXAMPLES, folder / "examples")
    assert "revolute" in run(folder / "venv/bin/python", "examples/convert.py", "python", folder=folder)
    run(folder / "venv/bin/hullwright", "convert", "examples/cabinet.usda", "-o", "c/cabinet.xml", folder=folder)
    assert (folder / "python/cabinet.xml").read_text() == (folder / "c/cabinet.xml").read_text()


def test_the_wheel_is_self_contained(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, folder=tmp_path)
    install(next(tmp_path.glob("hullwright-*.whl")), tmp_path)
    for name in ["bracket.dae", "wedge_draco.glb", "grid_meshopt.glb"]:
        file = ROOT / "tests/data/meshes" / name
        run(tmp_path / "venv/bin/hullwright", "inspect", file, folder=tmp_path)
        run(tmp_path / "venv/bin/python", "-c", f"import hullwright; hullwright.load_mesh('{file}')", folder=tmp_path)
    native = next(tmp_path.glob("venv/lib/*/site-packages/hullwright/lib"))
    for binary in [*native.glob("hullwright*"), native / "libhullwright.so"]:
        for line in run("ldd", binary, folder=tmp_path).splitlines():
            assert "=>" not in line or str(native) in line or line.strip().startswith(SYSTEM_RUNTIMES), line


@pytest.mark.parametrize("requirement", [f"git+file://{ROOT}", f"--editable={ROOT}[usd]"], ids=["git", "editable"])
def test_the_source_installs(requirement, tmp_path):
    install(requirement, tmp_path)
