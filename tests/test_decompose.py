"""The decomposition, through the command line, as bench/score.py judges it."""

import csv

import numpy as np
import pytest
import score
import trimesh
from conftest import ROOT
from scipy.spatial import ConvexHull

MUG = ROOT / "examples" / "mug.obj"


def scored(cli, source, folder, threshold):
    cli("decompose", source, "-o", folder / "hulls.obj", "--threshold", threshold)
    result = score.score("hulls", source, folder / "hulls.obj")
    assert result["error"] <= threshold, source
    assert result["not_convex"] == 0, source
    return result


def test_a_turned_and_scaled_mug_keeps_the_threshold(cli, tmp_path):
    mug = trimesh.load(MUG, force="mesh")
    mug.apply_transform(trimesh.transformations.euler_matrix(0.5, 0.3, 0.8)).apply_scale(1000)
    mug.export(tmp_path / "mug.stl")
    assert scored(cli, tmp_path / "mug.stl", tmp_path, 0.05)["uncovered"] < 0.01


@pytest.mark.parametrize("flags", [["--threads", 2], ["--threads", 5], ["--no-simd"]])
def test_bytes_depend_on_neither_threads_nor_simd(cli, tmp_path, flags):
    cli("decompose", MUG, "-o", tmp_path / "a.obj", "--no-cache", "--threads", 1)
    cli("decompose", MUG, "-o", tmp_path / "b.obj", "--no-cache", *flags)
    assert (tmp_path / "a.obj").read_bytes() == (tmp_path / "b.obj").read_bytes()


def test_every_face_of_a_hull_bounds_it(cli, tmp_path):
    """Simulators take planes from the faces, so a sliver with a stray normal would cut a hull in two."""
    cli("decompose", MUG, "-o", tmp_path / "hulls.obj")
    for corners in score.load_hulls(tmp_path / "hulls.obj"):
        normals, _ = trimesh.triangles.normals(corners)
        heights = corners.reshape(-1, 3) @ normals.T - (corners[:, 0] * normals).sum(1)
        assert heights.max() < 1e-3 * np.ptp(corners, axis=(0, 1)).max()


def test_corpus_shapes_take_fewer_hulls_than_coacd(cli, corpus, corpus_sample, tmp_path):
    with open(corpus / "coacd.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["threshold"] == "0.1"]
    rows = corpus_sample(rows, 2)
    results = [scored(cli, corpus / "mesh" / "shapes" / row["shape"], tmp_path, 0.1) for row in rows]
    for key, share in (("hulls", 0.8), ("hull_vertices", 0.5), ("excess_volume", 1)):
        assert sum(result[key] for result in results) <= share * sum(float(row[key]) for row in rows)


@pytest.mark.parametrize("seed", range(3))
def test_boxes_do_not_slice_a_mug_ever_thinner(cli, tmp_path, seed):
    cli("decompose", MUG, "-o", tmp_path / "boxes.obj", "--apx-mode", "box", "--seed", seed)
    assert 20 < len(score.load_hulls(tmp_path / "boxes.obj")) < 90


@pytest.mark.parametrize(
    "command", [["decompose"], ["convert"], ["convert", "--decompose-object-error-threshold", "inf"]], ids=" ".join
)
def test_enclosing_hulls_hold_every_point(cli, tmp_path, command):
    mug = trimesh.load(MUG, force="mesh")
    mug.apply_transform(trimesh.transformations.euler_matrix(0.5, 0.3, 0.8)).apply_translation([3, 0, 0])
    mug.export(tmp_path / "mug.stl")
    mug = trimesh.load(tmp_path / "mug.stl")
    cli(*command, tmp_path / "mug.stl", "-o", tmp_path / "hulls.obj", "--enclose")
    points = np.concatenate([mug.vertices, mug.triangles_center])
    planes = [ConvexHull(hull.reshape(-1, 3)).equations for hull in score.load_hulls(tmp_path / "hulls.obj")]
    heights = [(points @ faces[:, :3].T + faces[:, 3]).max(axis=1) for faces in planes]
    assert np.min(heights, axis=0).max() <= 0
