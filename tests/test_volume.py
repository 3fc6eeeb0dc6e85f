"""Tetrahedra, distance grids and particles, through the command line and against other programs."""

import meshio
import mujoco
import numpy as np
import pytest
import score
import trimesh
from bench_sdf import grid_nodes, libigl_distance
from surfaces import is_closed, load_welded, mesh_files


@pytest.fixture
def ring(tmp_path):
    path = tmp_path / "ring.obj"
    trimesh.creation.torus(0.1, 0.04).export(path)
    return path


def volumes(points, tets):
    return np.linalg.det(points[tets[:, 1:]] - points[tets[:, :1]]) / 6


@pytest.mark.parametrize("extension", [".mesh", ".msh", ".vtk"])
def test_meshio_reads_the_tetrahedra(cli, ring, tmp_path, extension):
    out = tmp_path / f"ring{extension}"
    report = cli("tetrahedralize", ring, "-o", out)
    mesh = meshio.read(out, "gmsh" if extension == ".msh" else None)
    sizes = volumes(mesh.points, mesh.cells_dict["tetra"])
    assert len(sizes) == report["tetrahedra"]
    assert sizes.min() > 0
    assert sizes.sum() == pytest.approx(load_welded(ring).volume, rel=0.01)


def test_mujoco_reads_the_gmsh_file(cli, ring, tmp_path):
    report = cli("tetrahedralize", ring, "-o", tmp_path / "ring.msh", "--max-tets", 600)
    flex = f'<flexcomp name="ring" type="gmsh" dim="3" rigid="true" file="{tmp_path}/ring.msh"/>'
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{flex}</worldbody></mujoco>")
    assert model.nflexelem == report["tetrahedra"] <= 600


def test_a_thickened_sheet_is_reported(cli, tmp_path):
    (tmp_path / "sheet.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 0.5 0\nf 1 2 3\n")
    report = cli("tetrahedralize", tmp_path / "sheet.obj", "-o", tmp_path / "sheet.vtk")
    assert report["thickened_to"] == pytest.approx(0.008)
    assert "thickened to 0.008 m" in report["warnings"][0]


def test_too_many_tetrahedra_are_refused(cli, ring, tmp_path):
    message = cli.error("tetrahedralize", ring, "-o", tmp_path / "ring.mesh", "--tet-size", 1e-5)
    assert "GB" in message
    assert "--tet-size" in message
    assert not (tmp_path / "ring.mesh").exists()


def test_corpus_tetrahedra(cli, corpus, corpus_sample, tmp_path):
    paths = sorted(mesh_files([corpus / "mesh" / "shapes"]), key=lambda path: path.stat().st_size)
    for path in corpus_sample(paths, 1):
        report = cli("tetrahedralize", path, "-o", tmp_path / "out.mesh")
        result = score.score("tets", path, tmp_path / "out.mesh")
        assert (result["inverted"], result["overshared_faces"]) == (0, 0), path
        assert result["error"] <= 0.02, path
        assert result["min_dihedral"] >= 10, path
        assert result["tets"] <= 1_000_000, path
        mesh = load_welded(path)
        if is_closed(mesh) and mesh.body_count == 1:
            assert report["volume"] == pytest.approx(mesh.volume, rel=0.05), path


def check_sdf(cli, path, out):
    cli("sdf", path, "-o", out, "--sdf-min-res", 16, "--sdf-max-res", 24)
    grid, mesh = np.load(out), load_welded(path)
    nodes, distance = grid_nodes(grid), grid["distance"].ravel()
    tolerance = 1e-5 * mesh.extents.max()
    assert np.abs(distance - libigl_distance(mesh, nodes)).max() < tolerance, path
    feet = nodes - distance[:, None] * grid["gradient"].reshape(-1, 3)
    assert score.distance(feet, np.asarray(mesh.vertices), np.asarray(mesh.faces)).max() < tolerance, path


def test_sdf_agrees_with_libigl(cli, ring, tmp_path):
    check_sdf(cli, ring, tmp_path / "ring.npz")


def test_corpus_sdf_agrees_with_libigl(cli, corpus, corpus_sample, tmp_path):
    closed = [p for p in corpus_sample(mesh_files([corpus / "mesh" / "shapes"]), 5) if is_closed(load_welded(p))]
    assert closed
    for path in closed:
        check_sdf(cli, path, tmp_path / "out.npz")


@pytest.mark.parametrize("sampler", ["regular", "random", "relaxed"])
def test_particles_are_inside_and_sum_to_the_volume(cli, ring, tmp_path, sampler):
    cli("sample", ring, "-o", tmp_path / "ring.ply", "--sampler", sampler)
    cloud, mesh = meshio.read(tmp_path / "ring.ply"), load_welded(ring)
    assert cloud.point_data["volume"].sum() == pytest.approx(mesh.volume)
    assert len(cloud.points) == pytest.approx(mesh.volume / 0.01**3, rel=0.06)
    assert libigl_distance(mesh, np.ascontiguousarray(cloud.points)).max() <= 0
