"""What the stages return. Arrays are read-only views of the library's memory, which they keep alive."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from ._native import CData, Floats, Indices, ffi, vector, view


class Mesh(NamedTuple):
    """Triangles are counter-clockwise seen from outside."""

    vertices: Floats
    triangles: Indices


@dataclass(frozen=True, eq=False)
class Surface:
    """A repaired, decimated or remeshed surface. It unpacks as `vertices, triangles`."""

    vertices: Floats
    triangles: Indices
    error_metres: float
    """How far it strays from the input."""

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.vertices, self.triangles))


@dataclass(frozen=True, eq=False)
class Decomposition(Sequence[Mesh]):
    """A sequence of closed convex meshes."""

    hulls: list[Mesh]
    error: float
    """The furthest that a hull reaches into empty space or the input sticks out, where the longest side is 2."""
    error_metres: float

    @overload
    def __getitem__(self, index: int) -> Mesh: ...
    @overload
    def __getitem__(self, index: slice) -> list[Mesh]: ...
    def __getitem__(self, index: int | slice) -> Mesh | list[Mesh]:
        return self.hulls[index]

    def __len__(self) -> int:
        return len(self.hulls)


@dataclass(frozen=True, eq=False)
class Tetrahedra:
    vertices: Floats
    tets: Indices
    boundary: Indices
    """Triangles that index `vertices` and face outwards."""
    embedding_tets: Indices
    """For each vertex of the input, the tetrahedron that carries it,"""
    embedding_weights: Floats
    """and the weights of that tetrahedron's four corners."""
    volume: float
    min_dihedral: float
    """Degrees."""
    error: float
    error_metres: float


@dataclass(frozen=True, eq=False)
class DistanceGrid:
    """Node `[x, y, z]` is at `origin + (x, y, z) * cell_size`."""

    distance: NDArray[np.float32]
    """Negative inside."""
    gradient: NDArray[np.float32]
    origin: Floats
    cell_size: Floats


@dataclass(frozen=True, eq=False)
class Particles:
    positions: Floats
    particle_volume: float
    particle_size: float


_EMBEDDING = np.dtype(
    {
        "names": ["tet", "weights"],
        "formats": [np.uint32, (np.float64, 4)],
        "offsets": [ffi.offsetof("hw_embedding", "tet"), ffi.offsetof("hw_embedding", "weights")],
        "itemsize": ffi.sizeof("hw_embedding"),
    }
)


def view_mesh(owner: CData, mesh: CData) -> Mesh:
    return Mesh(
        view(owner, mesh.vertices, (mesh.vertex_count, 3), np.float64),
        view(owner, mesh.triangles, (mesh.triangle_count, 3), np.uint32),
    )


def view_tets(owner: CData, tets: CData) -> Tetrahedra:
    embedding = view(owner, tets.embedding, (tets.embedding_count,), _EMBEDDING)
    return Tetrahedra(
        view(owner, tets.vertices, (tets.vertex_count, 3), np.float64),
        view(owner, tets.tets, (tets.tet_count, 4), np.uint32),
        view(owner, tets.boundary, (tets.boundary_count, 3), np.uint32),
        embedding["tet"],
        embedding["weights"],
        tets.volume,
        tets.min_dihedral,
        tets.error,
        tets.error_metres,
    )


def view_grid(owner: CData, sdf: CData) -> DistanceGrid:
    shape = tuple(sdf.resolution)
    return DistanceGrid(
        view(owner, sdf.distance, shape, np.float32),
        view(owner, sdf.gradient, (*shape, 3), np.float32),
        vector(sdf.origin),
        vector(sdf.cell_size),
    )


def view_particles(owner: CData, particles: CData) -> Particles:
    positions = view(owner, particles.positions, (particles.count, 3), np.float64)
    return Particles(positions, particles.particle_volume, particles.particle_size)


def view_pixels(pixels: CData) -> NDArray[np.uint8]:
    return view(pixels, pixels.rgba, (pixels.height, pixels.width, 4), np.uint8)
