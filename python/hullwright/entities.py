"""Read-only views of a scene's entities, links, joints and geoms. They follow the scene as it is built.

Everything is in SI units and radians, with Z up, and quaternions are (w, x, y, z).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._context import produce
from ._native import HW_NONE, CData, Floats, enum_word, lib, optional_text, quaternion, text, vector, view
from .errors import OptionError, StateError
from .geometry import (
    DistanceGrid,
    Mesh,
    Particles,
    Tetrahedra,
    view_grid,
    view_mesh,
    view_particles,
    view_pixels,
    view_tets,
)

if TYPE_CHECKING:
    from .scene import Scene
    from .simulation import Body, Coordinates


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


@dataclass(frozen=True, eq=False)
class Texture:
    """Its value is `texel * scale + bias`, where the texel is from 0 to 1, and is made linear first if `srgb`."""

    name: str
    path: str | None
    """None for an image that is packed in another file, or baked."""
    channel: str
    scale: Floats
    bias: Floats
    srgb: bool
    uv_transform: Floats
    _image: CData = field(repr=False)
    _owner: CData = field(repr=False)

    def pixels(self) -> NDArray[np.uint8]:
        """Reads or bakes the image: rows from the top, of RGBA."""
        return view_pixels(produce("hw_pixels", lib.hw_image_pixels, self._image))


@dataclass(frozen=True, eq=False)
class SurfaceMaterial:
    """How a geom looks, as UsdPreviewSurface has it. Colours are linear RGB."""

    name: str
    diffuse_color: Floats
    emissive_color: Floats
    opacity: float
    metallic: float
    roughness: float
    ior: float
    textures: dict[str, Texture]
    """Those that replace the values above, by their names, and "occlusion" and "normal"."""


def _view_texture(owner: CData, texture: CData) -> Texture:
    return Texture(
        text(texture.image.name),
        optional_text(texture.image.path),
        enum_word("hw_channel", texture.channel, "HW_CHANNEL_"),
        vector(texture.scale),
        vector(texture.bias),
        texture.srgb,
        np.array([list(row) for row in texture.uv_transform.m]),
        texture.image,
        owner,
    )


def _view_material(owner: CData, material: CData) -> SurfaceMaterial:
    inputs = ("diffuse_color", "emissive_color", "opacity", "metallic", "roughness", "occlusion")
    textures = {name: getattr(material, name).texture for name in inputs} | {"normal": material.normal}
    return SurfaceMaterial(
        optional_text(material.name) or "",
        vector(material.diffuse_color.value),
        vector(material.emissive_color.value),
        material.opacity.value,
        material.metallic.value,
        material.roughness.value,
        material.ior,
        {name: _view_texture(owner, texture) for name, texture in textures.items() if texture},
    )


class _Part:
    """Adding and building move the library's structs, so a part finds its own again at each use."""

    _scene: Scene

    def _find(self) -> CData:
        raise NotImplementedError

    @property
    def name(self) -> str:
        """From USD, the prim path."""
        return text(self._find().name)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class Geom(_Part):
    """A shape that is drawn or that collides."""

    def __init__(self, link: Link, role: str, index: int) -> None:
        self._scene, self._link, self._role, self._index = link._scene, link, role, index

    def _find(self) -> CData:
        return getattr(self._link._find(), self._role)[self._index]

    @property
    def type(self) -> str:
        """One of mesh, box, sphere, capsule, cylinder, cone and plane."""
        return text(lib.hw_geom_type_name(self._find().type))

    @property
    def pos(self) -> Floats:
        """In the link's frame, as `quat` is."""
        return vector(self._find().pose.pos)

    @property
    def quat(self) -> Floats:
        return quaternion(self._find().pose.quat)

    @property
    def size(self) -> Floats:
        """Of a primitive: half its extent along each axis, without a capsule's caps."""
        return vector(self._find().size)

    @property
    def mesh(self) -> Mesh | None:
        """As it was loaded, before `scale`. None for a primitive."""
        mesh = self._find().mesh
        return view_mesh(self._scene._native, mesh) if mesh else None

    @property
    def scale(self) -> Floats:
        return vector(self._find().scale)

    @property
    def uvs(self) -> NDArray[np.float32] | None:
        """Texture coordinates at each corner of each triangle, from the bottom left of the image."""
        return self._corner_values("uvs", 2)

    @property
    def normals(self) -> NDArray[np.float32] | None:
        """The file's normals, at each corner of each triangle."""
        return self._corner_values("normals", 3)

    def _corner_values(self, name: str, width: int) -> NDArray[np.float32] | None:
        geom, owner = self._find(), self._scene._native
        attribute = getattr(geom.attributes, name) if geom.attributes else None
        if attribute is None or not attribute.values:
            return None
        corners = view(owner, attribute.indices or geom.mesh.triangles, (geom.mesh.triangle_count, 3), np.uint32)
        values: NDArray[np.float32] = view(owner, attribute.values, (attribute.count, width), np.float32)
        return values.take(corners, axis=0)

    @property
    def surface(self) -> SurfaceMaterial | None:
        material = self._find().material
        return _view_material(self._scene._native, material) if material else None

    @property
    def friction(self) -> float | None:
        """The dynamic coefficient, if the file or the options give one."""
        return _known(self._find().contact.dynamic_friction)

    @property
    def route(self) -> str | None:
        """What the build made of a collision mesh, such as "hull" or "decomposition"."""
        collider = self._find().collider
        return text(lib.hw_route_name(collider.route)) if collider else None

    @property
    def error(self) -> float | None:
        """How far what collides strays from the mesh, where its longest side is 2."""
        collider = self._find().collider
        return collider.error if collider else None

    @property
    def hulls(self) -> list[Mesh]:
        """The convex meshes that collide, in the geom's frame. Empty until the scene is built."""
        collider = self._find().collider
        return [self._scaled(collider.hulls[i]) for i in range(collider.hull_count if collider else 0)]

    @property
    def concave_mesh(self) -> Mesh | None:
        """What collides in place of hulls when the mesh is not convexified, in the geom's frame."""
        collider = self._find().collider
        return self._scaled(collider.surface) if collider and collider.route == lib.HW_ROUTE_SURFACE else None

    @property
    def sdf(self) -> DistanceGrid | None:
        """The grid that the `sdf` option asks for, before `collider_scale`."""
        collider = self._find().collider
        return view_grid(self._scene._native, collider.sdf) if collider and collider.sdf else None

    @property
    def collider_scale(self) -> Floats:
        """Geoms share processed meshes, and each scales its own by this."""
        return vector(self._find().collider_scale)

    def _scaled(self, shared: CData) -> Mesh:
        mesh, scale = view_mesh(self._scene._native, shared), self.collider_scale
        if (scale == 1).all():
            return mesh
        return Mesh(mesh.vertices * scale, mesh.triangles if scale.prod() > 0 else mesh.triangles[:, ::-1])


class Link(_Part):
    """A rigid body."""

    def __init__(self, entity: Entity, index: int) -> None:
        self._scene = entity._scene
        self.entity = entity
        self.idx_local = index

    def _find(self) -> CData:
        return self.entity._find().links[self.idx_local]

    @property
    def parent(self) -> Link | None:
        return self.entity._link_at(self._find().parent)

    @property
    def joints(self) -> list[Joint]:
        """Those between it and its parent. A root that has none floats, unless it is `fixed`."""
        link = self._find()
        return self.entity.joints[link.first_joint : link.first_joint + link.joint_count]

    @property
    def fixed(self) -> bool:
        return bool(self._find().fixed)

    @property
    def world_pos(self) -> Floats:
        """At the start. `get_pos` follows the simulation."""
        return vector(self._find().world.pos)

    @property
    def world_quat(self) -> Floats:
        return quaternion(self._find().world.quat)

    @property
    def _inertial(self) -> CData:
        link = self._find()
        return link.authored if math.isnan(link.inertial.mass) else link.inertial

    @property
    def mass(self) -> float | None:
        """None until it is authored or the scene is built. The two below are NaN until then."""
        return _known(self._inertial.mass)

    @property
    def centre_of_mass(self) -> Floats:
        return vector(self._inertial.centre)

    @property
    def inertia(self) -> Floats:
        """About the centre of mass, along the link's axes."""
        return np.array([list(row) for row in self._inertial.inertia])

    @property
    def geoms(self) -> list[Geom]:
        """Those that collide."""
        return [Geom(self, "collision_geoms", i) for i in range(self._find().collision_geom_count)]

    @property
    def vgeoms(self) -> list[Geom]:
        """Those that are drawn."""
        return [Geom(self, "visual_geoms", i) for i in range(self._find().visual_geom_count)]

    collision_geoms = geoms
    visual_geoms = vgeoms

    @property
    def _body(self) -> Body:
        return self._scene.simulation.body(self)

    def get_pos(self) -> Floats:
        return self._body.pos()

    def get_quat(self) -> Floats:
        return self._body.quat()


class _HasDofs(Protocol):
    def _dofs(self) -> list[CData]: ...


class _DofArray:
    """An attribute that gathers fields of `hw_dof`: a value, or a row, for each degree of freedom."""

    def __init__(self, *fields: str) -> None:
        self._read = attrgetter(*fields)
        self._shape = (-1,) if len(fields) == 1 else (-1, len(fields))

    @overload
    def __get__(self, owner: None, _class: type) -> _DofArray: ...
    @overload
    def __get__(self, owner: _HasDofs, _class: type) -> Floats: ...
    def __get__(self, owner: _HasDofs | None, _class: type) -> Floats | _DofArray:
        if owner is None:
            return self
        return np.array([self._read(dof) for dof in owner._dofs()], np.float64).reshape(self._shape)

    def __set__(self, _owner: object, _value: object) -> None:
        raise AttributeError("the dofs_* arrays are what the file gives, and cannot be set")


class _Jointed(_Part):
    dofs_limit = _DofArray("limit.low", "limit.high")
    dofs_position = _DofArray("position")
    dofs_axis = _DofArray("axis.x", "axis.y", "axis.z")
    dofs_frictionloss = _DofArray("frictionloss")
    dofs_armature = _DofArray("armature")
    dofs_stiffness = _DofArray("stiffness")
    dofs_damping = _DofArray("damping")
    dofs_kp = _DofArray("drive.kp")
    dofs_kv = _DofArray("drive.kv")
    dofs_target = _DofArray("drive.target")
    dofs_force_range = _DofArray("drive.force_range.low", "drive.force_range.high")

    def _dofs(self) -> list[CData]:
        raise NotImplementedError

    @property
    def n_dofs(self) -> int:
        return len(self._dofs())


class Joint(_Jointed):
    def __init__(self, entity: Entity, index: int) -> None:
        self._scene = entity._scene
        self.entity = entity
        self.idx_local = index

    def _find(self) -> CData:
        return self.entity._find().joints[self.idx_local]

    def _dofs(self) -> list[CData]:
        joint = self._find()
        return [joint.dofs[i] for i in range(joint.dof_count)]

    @property
    def type(self) -> str:
        """One of fixed, revolute, prismatic, spherical, free, d6 and distance."""
        return text(lib.hw_joint_type_name(self._find().type))

    @property
    def parent(self) -> Link | None:
        """None is the world."""
        return self.entity._link_at(self._find().parent)

    @property
    def child(self) -> Link:
        return self.entity.links[int(self._find().child)]

    @property
    def closes_loop(self) -> bool:
        return bool(self._find().closes_loop)

    @property
    def pos(self) -> Floats:
        """Of the joint's frame in the child's, as `quat` is. `dofs_axis` is in the joint's frame."""
        return vector(self._find().child_frame.pos)

    @property
    def quat(self) -> Floats:
        return quaternion(self._find().child_frame.quat)

    @property
    def dofs_idx_local(self) -> list[int]:
        """Its places in the entity's arrays. A free joint, and one that closes a loop, have none."""
        return list(self.entity._dof_ranges[self.idx_local])


_Named = TypeVar("_Named", bound=_Part)


class _Directory(Generic[_Named]):
    """Links or joints by their whole names, and by the ends of their paths."""

    def __init__(self, kind: str, parts: Sequence[_Named]) -> None:
        self._kind, self._parts = kind, parts
        self._by_last_name: dict[str, list[_Named]] = {}
        for part in parts:
            self._by_last_name.setdefault(part.name.rpartition("/")[2], []).append(part)

    def find(self, name: str) -> _Named:
        candidates = self._by_last_name.get(name.rpartition("/")[2], [])
        matches = [part for part in candidates if part.name == name]
        matches = matches or [part for part in candidates if part.name.endswith(f"/{name}")]
        if len(matches) == 1:
            return matches[0]
        listed = ", ".join(part.name for part in matches or self._parts) or "none"
        raise OptionError(f"{'several' if matches else 'no'} {self._kind}s are named {name!r}; there are {listed}")


class Entity(_Jointed):
    """Links that joints connect, or one link alone.

    Its `dofs_*` arrays cover its joints in order, except free ones and those that close loops. The methods that start
    with get_dofs, set_ or control_, and `get_pos` and `get_quat`, need MuJoCo and a built scene.
    """

    def __init__(self, scene: Scene, index: int, vis_mode: str) -> None:
        self._scene = scene
        self.idx = index
        self.vis_mode = vis_mode

    def _find(self) -> CData:
        return self._scene._native.entities[self.idx]

    @cached_property
    def links(self) -> list[Link]:
        """Depth first."""
        return [Link(self, i) for i in range(self._find().link_count)]

    @cached_property
    def joints(self) -> list[Joint]:
        return [Joint(self, i) for i in range(self._find().joint_count)]

    @property
    def geoms(self) -> list[Geom]:
        return [geom for link in self.links for geom in link.geoms]

    @property
    def vgeoms(self) -> list[Geom]:
        return [geom for link in self.links for geom in link.vgeoms]

    @property
    def surfaces(self) -> list[SurfaceMaterial]:
        """Each material of `vgeoms`, once."""
        materials = dict.fromkeys(geom._find().material for geom in self.vgeoms)
        return [_view_material(self._scene._native, material) for material in materials if material]

    @property
    def n_links(self) -> int:
        return len(self.links)

    @property
    def n_joints(self) -> int:
        return len(self.joints)

    @property
    def is_deformable(self) -> bool:
        return bool(self._find().body.type != lib.HW_AS_RIGID)

    @property
    def tets(self) -> Tetrahedra | None:
        """Of a built FEM body, in the frame of its first link."""
        tets = self._find().body.tets
        return view_tets(self._scene._native, tets) if tets else None

    @property
    def particles(self) -> Particles | None:
        particles = self._find().body.particles
        return view_particles(self._scene._native, particles) if particles else None

    @cached_property
    def _link_directory(self) -> _Directory[Link]:
        return _Directory("link", self.links)

    @cached_property
    def _joint_directory(self) -> _Directory[Joint]:
        return _Directory("joint", self.joints)

    def get_link(self, name: str) -> Link:
        """Takes a whole name, or the end of a prim path."""
        return self._link_directory.find(name)

    def get_joint(self, name: str) -> Joint:
        return self._joint_directory.find(name)

    def get_mass(self) -> float:
        if not self._find().built:
            raise StateError("masses are known once the scene is built; call scene.build() first")
        return sum(link.mass or 0.0 for link in self.links)

    def _link_at(self, index: int) -> Link | None:
        return None if index == HW_NONE else self.links[index]

    @cached_property
    def _dof_ranges(self) -> list[range]:
        ranges, start = [], 0
        for joint in self.joints:
            ranges.append(range(start, start + (0 if joint.closes_loop or joint.type == "free" else joint.n_dofs)))
            start = ranges[-1].stop
        return ranges

    def _dofs(self) -> list[CData]:
        return [dof for joint, places in zip(self.joints, self._dof_ranges) if places for dof in joint._dofs()]

    @property
    def _coordinates(self) -> Coordinates:
        return self._scene.simulation.coordinates(self)

    def get_pos(self) -> Floats:
        """Of the first link, as the three below are."""
        return self.links[0].get_pos()

    def get_quat(self) -> Floats:
        return self.links[0].get_quat()

    def set_pos(self, pos: ArrayLike) -> None:
        self.links[0]._body.place(pos=pos)

    def set_quat(self, quat: ArrayLike) -> None:
        self.links[0]._body.place(quat=quat)

    def get_dofs_position(self, dofs_idx_local: ArrayLike | None = None) -> Floats:
        return self._coordinates.positions(dofs_idx_local)

    def get_dofs_velocity(self, dofs_idx_local: ArrayLike | None = None) -> Floats:
        return self._coordinates.velocities(dofs_idx_local)

    def set_dofs_position(self, position: ArrayLike, dofs_idx_local: ArrayLike | None = None) -> None:
        """Puts the joints there at once, and at rest."""
        self._coordinates.set_positions(position, dofs_idx_local)

    def set_dofs_kp(self, kp: ArrayLike, dofs_idx_local: ArrayLike | None = None) -> None:
        self._coordinates.command("kp", kp, dofs_idx_local)

    def set_dofs_kv(self, kv: ArrayLike, dofs_idx_local: ArrayLike | None = None) -> None:
        self._coordinates.command("kv", kv, dofs_idx_local)

    def control_dofs_position(self, position: ArrayLike, dofs_idx_local: ArrayLike | None = None) -> None:
        """Drives the joints towards these positions, from now on."""
        self._coordinates.command("position", position, dofs_idx_local)

    def control_dofs_velocity(self, velocity: ArrayLike, dofs_idx_local: ArrayLike | None = None) -> None:
        self._coordinates.command("velocity", velocity, dofs_idx_local)

    def control_dofs_force(self, force: ArrayLike, dofs_idx_local: ArrayLike | None = None) -> None:
        self._coordinates.command("force", force, dofs_idx_local)
