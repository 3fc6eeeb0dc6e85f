"""What to load, and how to process it. Keywords are the options of docs/options.md."""

from __future__ import annotations

import os
from pathlib import Path

from ._keywords import Keywords, names_in
from ._native import StrPath
from .options import CoacdOptions

_SHARED = names_in("morph", "material", "collision", "repair", "decimate", "decompose")
_SHARED |= names_in("remesh", "tet", "sdf", "particle")


class Morph(Keywords):
    """A file of any format that Hullwright reads, with the options to load it by."""

    _keywords = _SHARED | names_in("stage", "physics")

    def __init__(self, file: StrPath, *, coacd_options: CoacdOptions | None = None, **options: object) -> None:
        self.file = os.fspath(file)
        self.coacd_options = coacd_options
        if "watertighten" in options and options["watertighten"] is None:
            options["watertighten"] = 0  # As in Genesis.
        super().__init__(self._keywords, options, also_known=("coacd_options",))

    def all_values(self) -> dict[str, object]:
        """The options that were given, those of `coacd_options` among them."""
        return {**(self.coacd_options.values if self.coacd_options else {}), **self.values}

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self.all_values().items())
        return f"{type(self).__name__}({self.file!r}{given})"


class Mesh(Morph):
    """An OBJ, STL, glTF, GLB, DAE, PLY or FBX file, as one body."""

    _keywords = _SHARED


class USD(Morph):
    """A USD stage: all of it for `Scene.add_stage`, or `prim_path` for `Scene.add_entity`."""


class URDF(Morph):
    """A robot."""

    _keywords = _SHARED | names_in("stage")


class Plane(Morph):
    """The ground: fixed, endless, and facing up."""

    _keywords = frozenset({"pos", "euler", "quat", "friction", "visualization", "collision"})

    def __init__(self, **options: object) -> None:
        super().__init__(Path(__file__).with_name("plane.usda"), coacd_options=None, **options)
