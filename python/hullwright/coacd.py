"""The interface of the `coacd` package: `from hullwright import coacd`, or `install()` for code that imports it."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import stages
from ._context import QUIET_LOG_LEVELS, current_settings, use_settings
from ._keywords import suggests_keywords
from .errors import OptionError
from .options import from_coacd

__all__ = ["Mesh", "install", "run_coacd", "set_log_level"]

_LOG_LEVELS = ("debug", "info", "warn", "warning", *QUIET_LOG_LEVELS)
_log_level = "info"


class Mesh:
    def __init__(self, vertices: ArrayLike | None = None, indices: ArrayLike | None = None) -> None:
        self.vertices = np.ascontiguousarray(np.empty((0, 3)) if vertices is None else vertices, dtype=np.float64)
        self.indices = np.ascontiguousarray(np.empty((0, 3)) if indices is None else indices, dtype=np.int32)


@suggests_keywords
def run_coacd(
    mesh: Mesh,
    threshold: float = 0.05,
    max_convex_hull: int = -1,
    preprocess_mode: str = "auto",
    preprocess_resolution: int = 50,
    resolution: int = 2000,
    mcts_nodes: int = 20,
    mcts_iterations: int = 150,
    mcts_max_depth: int = 3,
    pca: int = False,
    merge: bool = True,
    decimate: bool = False,
    max_ch_vertex: int = 256,
    extrude: bool = False,
    extrude_margin: float = 0.01,
    apx_mode: str = "ch",
    seed: int = 0,
    real_metric: bool = False,
) -> list[list[NDArray[Any]]]:
    """Returns `[vertices, triangles]` for each hull, as float64 and int32 arrays that the caller may change."""
    keywords = {name: value for name, value in locals().items() if name != "mesh"}
    settings = current_settings()
    with use_settings(replace(settings, warns=settings.warns and _log_level not in QUIET_LOG_LEVELS)):
        indices = np.asarray(mesh.indices, dtype=np.int32)
        hulls = stages.decompose(mesh.vertices, indices, **from_coacd(keywords), decimate=False)
    return [[hull.vertices.copy(), hull.triangles.astype(np.int32)] for hull in hulls]


def set_log_level(level: str) -> None:
    """From "error" up, `run_coacd` gives no warnings. It prints no log at any level."""
    global _log_level
    if level not in _LOG_LEVELS:
        raise OptionError(f"the log level must be one of {', '.join(_LOG_LEVELS)}, not {level!r}")
    _log_level = level


def install() -> None:
    """Makes `import coacd` give this module, and redirects the real package if it has been imported already."""
    this = sys.modules[__name__]
    earlier = sys.modules.get("coacd")
    if earlier is not None:
        vars(earlier).update(Mesh=Mesh, run_coacd=run_coacd, set_log_level=set_log_level)
    sys.modules["coacd"] = this
