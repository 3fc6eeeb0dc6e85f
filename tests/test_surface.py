"""The surface commands on real shapes, judged by the independent scorer."""

import os

import pytest
import score
from surfaces import hausdorff, is_closed, load_welded, mesh_files, run_stage, smallest_angles


@pytest.fixture
def shapes(corpus):
    """The named shapes, or all of them when HULLWRIGHT_FULL is set."""
    files = list(mesh_files([corpus / "mesh" / "shapes"]))
    return lambda *names: [path for path in files if path.stem in names or os.environ.get("HULLWRIGHT_FULL")]


def test_watertighten_closes_dirty_shapes_without_inflating_them(shapes):
    for path in shapes("boat", "coacd_kettle", "panda_hand"):
        result, _ = run_stage("watertighten", path)
        scored = score.score_surface(score.Reference(*score.load(path)), result.vertices, result.faces)
        assert scored["watertight"] and scored["error"] <= 0.02, (path.name, scored)


def test_decimate_keeps_its_default_error_and_closed_shapes_closed(shapes):
    for path in shapes("cad_differential_carrier", "teapot", "vhacd_pig", "warehouse_shelf_pod"):
        mesh, (result, _) = load_welded(path), run_stage("decimate", path)
        assert hausdorff(mesh, result) <= 0.005, path.name
        assert is_closed(result) or not is_closed(mesh), path.name
        assert len(result.faces) < len(mesh.faces) or len(mesh.faces) < 1000, path.name


def test_remesh_follows_the_shape_with_even_triangles(shapes):
    for path in shapes("cad_differential_carrier", "teapot", "vhacd_pig"):
        mesh, (result, _) = load_welded(path), run_stage("remesh", path)
        assert hausdorff(mesh, result) <= 0.01, path.name
        assert is_closed(result) or not is_closed(mesh), path.name
        assert smallest_angles(result).mean() > min(45, smallest_angles(mesh).mean()), path.name
