"""Hullwright turns USD scenes, robots and mesh files into simulation-ready assets."""

from . import coacd, materials, morphs, options
from ._context import init
from ._native import lib as _lib
from ._native import text as _text
from .batch import Conversion, convert, convert_many
from .entities import Entity, Geom, Joint, Link
from .errors import (
    FileError,
    HullwrightError,
    HullwrightWarning,
    InputError,
    LimitError,
    OptionError,
    StateError,
    UnsupportedError,
)
from .geometry import Decomposition, DistanceGrid, Mesh, Particles, Surface, Tetrahedra
from .scene import Scene
from .stages import (
    decimate,
    decompose,
    flatten,
    load_mesh,
    remesh,
    render_meshes,
    sample,
    signed_distance,
    tetrahedralize,
    watertighten,
    write_obj,
)

__version__ = _text(_lib.hw_version())

# Backends, for `init` in scripts written for Genesis.
cpu = "cpu"
gpu = "gpu"

__all__ = [
    "Conversion",
    "Decomposition",
    "DistanceGrid",
    "Entity",
    "FileError",
    "Geom",
    "HullwrightError",
    "HullwrightWarning",
    "InputError",
    "Joint",
    "LimitError",
    "Link",
    "Mesh",
    "OptionError",
    "Particles",
    "Scene",
    "StateError",
    "Surface",
    "Tetrahedra",
    "UnsupportedError",
    "coacd",
    "convert",
    "convert_many",
    "cpu",
    "decimate",
    "decompose",
    "flatten",
    "gpu",
    "init",
    "load_mesh",
    "materials",
    "morphs",
    "options",
    "remesh",
    "render_meshes",
    "sample",
    "signed_distance",
    "tetrahedralize",
    "watertighten",
    "write_obj",
]
