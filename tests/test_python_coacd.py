"""hullwright.coacd stands in for the coacd package."""

import inspect
import sys

import coacd as original
import hullwright
import numpy as np
import pytest
import trimesh
from boxes import ELL, write_obj
from hullwright import coacd
from hullwright.options import from_coacd


@pytest.fixture
def ell(tmp_path):
    return coacd.Mesh(*hullwright.load_mesh(write_obj(tmp_path / "ell.obj", ELL)))


def volume(parts):
    return sum(trimesh.Trimesh(*part).volume for part in parts)


def test_the_signature_is_the_originals():
    def described(function):
        parameters = inspect.signature(function).parameters.values()
        return [(each.name, each.default) for each in parameters]

    assert described(coacd.run_coacd) == described(original.run_coacd)


def test_parts_are_lists_of_arrays_that_the_caller_owns(ell):
    parts = coacd.run_coacd(ell)
    assert len(parts) == 2 and volume(parts) == pytest.approx(0.005, rel=0.02)
    vertices, triangles = parts[0]
    assert type(parts[0]) is list and (vertices.dtype, triangles.dtype) == (np.float64, np.int32)
    assert vertices.flags.writeable and triangles.flags.writeable


def test_each_option_has_its_effect(ell):
    assert len(coacd.run_coacd(ell, max_convex_hull=1)) == 1
    assert len(coacd.run_coacd(ell, threshold=0.9)) == 1
    assert len(coacd.run_coacd(ell, threshold=0.2)) == 2
    assert len(coacd.run_coacd(ell, threshold=0.2, real_metric=True)) == 1
    assert volume(coacd.run_coacd(ell, extrude=True, extrude_margin=0.1)) > 1.01 * volume(coacd.run_coacd(ell))

    turned = trimesh.creation.box((1, 0.3, 0.1), trimesh.transformations.euler_matrix(0.4, 0.5, 0.6))
    box = coacd.Mesh(turned.vertices, turned.faces)
    aligned = coacd.run_coacd(box, apx_mode="box", max_convex_hull=1, pca=True)
    assert volume(aligned) == pytest.approx(0.03, rel=0.02)
    assert volume(coacd.run_coacd(box, apx_mode="box", max_convex_hull=1)) > 0.1


def test_the_vertex_cap_holds_only_with_decimate():
    sphere = trimesh.creation.icosphere(3)
    ball = coacd.Mesh(sphere.vertices, sphere.faces)
    assert len(coacd.run_coacd(ball, threshold=0.2, max_ch_vertex=40)[0][0]) > 40
    assert all(len(vertices) <= 40 for vertices, _ in coacd.run_coacd(ball, 0.2, decimate=True, max_ch_vertex=40))


def test_the_tree_search_sets_the_effort():
    assert from_coacd({"mcts_nodes": 20, "mcts_iterations": 150, "mcts_max_depth": 3}) == {"effort": 1}
    assert from_coacd({"mcts_nodes": 40, "mcts_iterations": 300}) == {"effort": 4}
    assert from_coacd({"mcts_iterations": 1, "mcts_max_depth": 1}) == {"effort": 0.01}
    with pytest.raises(ValueError, match="mcts_nodes"):
        from_coacd({"mcts_nodes": 0})


def test_install_redirects_imports_made_before_and_after(monkeypatch):
    monkeypatch.setitem(sys.modules, "coacd", original)
    for name in ["Mesh", "run_coacd", "set_log_level"]:
        monkeypatch.setattr(original, name, getattr(original, name))
    coacd.install()
    assert __import__("coacd") is coacd
    assert original.run_coacd is coacd.run_coacd


def test_an_unknown_log_level_is_refused():
    coacd.set_log_level("info")
    with pytest.raises(ValueError, match="log level"):
        coacd.set_log_level("loud")
