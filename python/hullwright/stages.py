"""Each mesh stage as a function on arrays. Keywords are the options of docs/options.md.

Every stage takes any triangle soup and answers in its frame. C-contiguous float64 vertices and 32-bit triangles are
read in place; other arrays are converted.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._context import call, current_settings, produce
from ._keywords import checked, names_in
from ._native import CData, StrPath, c_string, ffi, lib
from .errors import InputError
from .geometry import (
    Decomposition,
    DistanceGrid,
    Mesh,
    Particles,
    Surface,
    Tetrahedra,
    view_grid,
    view_mesh,
    view_particles,
    view_pixels,
    view_tets,
)

_KEYWORDS = {
    "watertighten": names_in("repair"),
    "decimate": names_in("decimate"),
    "decompose": names_in("decompose") | {"shell_thickness", "decimate", "decimate_face_num"},
    "remesh": names_in("remesh"),
    "tetrahedralize": names_in("tet") | {"shell_thickness"},
    "signed_distance": names_in("sdf") | {"shell_thickness"},
    "sample": names_in("particle") | {"shell_thickness", "seed"},
}


def _rows_of_three(name: str, values: ArrayLike, kinds: str) -> NDArray[np.generic]:
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"{name} must have the shape (N, 3), not {array.shape}")
    if array.dtype.kind not in kinds:
        raise InputError(f"{name} cannot be of type {array.dtype}")
    return array


def _packed(array: NDArray[np.generic], dtype: DTypeLike) -> NDArray[np.generic]:
    return array.astype(dtype, order="C", copy=not array.flags.aligned)


class _NativeMeshes:
    """An array of `hw_mesh`, with the NumPy arrays that it borrows."""

    def __init__(self, meshes: Iterable[Iterable[ArrayLike]]) -> None:
        self._borrowed = [self._buffers(*mesh) for mesh in meshes]
        self.pointer: CData = ffi.new("hw_mesh[]", [(v, len(v), t, len(t)) for v, t in self._borrowed])

    @staticmethod
    def _buffers(vertices: ArrayLike, triangles: ArrayLike) -> tuple[CData, CData]:
        points = _packed(_rows_of_three("vertices", vertices, "fiu"), np.float64)
        corners = _rows_of_three("triangles", triangles, "iu")
        # The library checks indices, but narrowing them could wrap a bad one into range.
        if corners.itemsize > 4 and corners.size and int(np.bitwise_or.reduce(corners, axis=None)) >> 32:
            raise InputError(f"triangles must index the {len(points)} vertices")
        corners = _packed(corners, np.int32 if corners.dtype == np.int32 else np.uint32)
        return ffi.from_buffer("hw_vec3[]", points), ffi.from_buffer("hw_triangle[]", corners)


def _run(stage: str, c_type: str, mesh: tuple[ArrayLike, ArrayLike], options: Mapping[str, object]) -> CData:
    known = _KEYWORDS[stage]
    seeded = {"seed": current_settings().seed, **options} if "seed" in known else options
    native_options = checked(stage, seeded, known)
    native_mesh = _NativeMeshes([mesh])
    function: Callable[..., int] = getattr(lib, f"hw_{stage}")
    return produce(c_type, function, native_mesh.pointer, native_options.pointer)


def _surface(stage: str, mesh: tuple[ArrayLike, ArrayLike], options: Mapping[str, object]) -> Surface:
    result = _run(stage, "hw_surface", mesh, options)
    return Surface(*view_mesh(result, result.mesh), result.error_metres)


def watertighten(vertices: ArrayLike, triangles: ArrayLike, **options: object) -> Surface:
    """Makes a closed manifold. Takes `watertighten` and `shell_thickness`."""
    return _surface("watertighten", (vertices, triangles), options)


def decimate(vertices: ArrayLike, triangles: ArrayLike, **options: object) -> Surface:
    """Reduces the mesh towards `decimate_face_num` triangles, as far as `decimate_aggressiveness` allows."""
    return _surface("decimate", (vertices, triangles), options)


def remesh(vertices: ArrayLike, triangles: ArrayLike, **options: object) -> Surface:
    """Makes even triangles, of `edge_length` or `edge_length_ratio`."""
    return _surface("remesh", (vertices, triangles), options)


def decompose(vertices: ArrayLike, triangles: ArrayLike, **options: object) -> Decomposition:
    """Covers the mesh with few convex hulls, to within `threshold`."""
    result = _run("decompose", "hw_hulls", (vertices, triangles), options)
    hulls = [view_mesh(result, result.hulls[i]) for i in range(result.count)]
    return Decomposition(hulls, result.error, result.error_metres)


def tetrahedralize(vertices: ArrayLike, triangles: ArrayLike, **options: object) -> Tetrahedra:
    """Fills the mesh with tetrahedra, of `tet_size` or `tet_size_ratio`."""
    result = _run("tetrahedralize", "hw_tets", (vertices, triangles), options)
    return view_tets(result, result)


def signed_distance(vertices: ArrayLike, triangles: ArrayLike, **options: object) -> DistanceGrid:
    """Makes a grid of distances, with cells of `sdf_cell_size`."""
    result = _run("signed_distance", "hw_sdf", (vertices, triangles), options)
    return view_grid(result, result)


def sample(vertices: ArrayLike, triangles: ArrayLike, **options: object) -> Particles:
    """Fills the mesh with particles of `particle_size`."""
    result = _run("sample", "hw_particles", (vertices, triangles), options)
    return view_particles(result, result)


def load_mesh(file: StrPath, **options: object) -> Mesh:
    """All the triangles of a mesh file in its own frame, or what is drawn of a USD or URDF file."""
    native = checked("load_mesh", options, names_in("stage", "physics") | {"scale"})
    result = produce("hw_mesh", lib.hw_load_mesh, c_string(file), native.pointer)
    return view_mesh(result, result)


def write_obj(path: StrPath, meshes: Iterable[Iterable[ArrayLike]]) -> None:
    """Writes an OBJ object for each pair of vertices and triangles."""
    native = _NativeMeshes(meshes)
    call(lib.hw_write_obj, native.pointer, len(native.pointer), c_string(path))


def render_meshes(
    meshes: Iterable[Iterable[ArrayLike]], path: StrPath | None = None, **options: object
) -> NDArray[np.uint8]:
    """Draws each pair of vertices and triangles in its own colour. Returns RGBA rows, and writes a PNG to `path`."""
    native_options = checked("render_meshes", options, names_in("render") - {"vis_mode"})
    native = _NativeMeshes(meshes)
    pixels = produce("hw_pixels", lib.hw_render_meshes, native.pointer, len(native.pointer), native_options.pointer)
    return deliver_picture(pixels, path)


def deliver_picture(pixels: CData, path: StrPath | None) -> NDArray[np.uint8]:
    if path is not None:
        call(lib.hw_write_png, pixels, c_string(path))
    return view_pixels(pixels)


def flatten(file: StrPath, output: StrPath, **options: object) -> None:
    """Composes a USD stage, and writes it as one text layer."""
    native = checked("flatten", options, names_in("stage"))
    call(lib.hw_usd_flatten, c_string(file), c_string(output), native.pointer)
