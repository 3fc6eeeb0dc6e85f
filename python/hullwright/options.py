"""Groups of options, under the names that Genesis gives them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ._keywords import Keywords, names_in, suggests_keywords
from .errors import OptionError

# The search that counts as an `effort` of 1, and the range of that option.
_USUAL_SEARCH = {"mcts_nodes": 20, "mcts_iterations": 150, "mcts_max_depth": 3}
_LEAST_EFFORT, _MOST_EFFORT = 0.01, 100.0
_COACD_ONLY = frozenset({*_USUAL_SEARCH, "decimate", "preprocess_resolution"})
_NO_VERTEX_CAP = 2**31


def from_coacd(values: dict[str, Any]) -> dict[str, Any]:
    """Turns the keywords that only CoACD has into the library's. Keywords that are absent stay so."""
    options = {name: value for name, value in values.items() if name not in _COACD_ONLY}
    search = {name: values[name] for name in _USUAL_SEARCH if name in values}
    if search:
        effort = options.get("effort", 1.0)
        for name, value in search.items():
            if not value > 0:
                raise OptionError(f"{name} must be at least 1, not {value}")
            effort *= value / _USUAL_SEARCH[name]
        options["effort"] = min(max(effort, _LEAST_EFFORT), _MOST_EFFORT)
    if not values.get("decimate", True):
        options["max_ch_vertex"] = _NO_VERTEX_CAP
    return options


class CoacdOptions(Keywords):
    """How a mesh is decomposed: `threshold`, `max_convex_hull`, and every other keyword of CoACD's."""

    def __init__(self, **options: Any) -> None:
        super().__init__(names_in("decompose"), from_coacd(options), also_known=_COACD_ONLY)


class ViewerOptions(Keywords):
    """The camera of the viewer and of `Scene.render`: `camera_pos`, `camera_lookat` and `camera_fov`.

    `res` is the width and height of pictures. The viewer is redrawn at most `max_FPS` times a second.
    """

    def __init__(self, *, res: Sequence[int] | None = None, max_FPS: float = 60, **options: object) -> None:
        known = names_in("render") - {"vis_mode"}
        if not max_FPS > 0:
            raise OptionError(f"max_FPS must be above 0, not {max_FPS}")
        self.max_FPS = max_FPS
        size = {} if res is None else {"width": res[0], "height": res[1]}
        super().__init__(known, {**size, **options}, also_known=("res", "max_FPS"))


class SimOptions:
    """`dt` is the seconds in one `Scene.step`. MuJoCo takes at least `substeps` steps in it, and more if it must.

    Unset, `gravity` is the file's, or Earth's.
    """

    @suggests_keywords
    def __init__(self, *, dt: float = 0.01, substeps: int = 1, gravity: Sequence[float] | None = None) -> None:
        if not (dt > 0 and substeps >= 1):
            raise OptionError(f"dt must be above 0 and substeps at least 1, not {dt} and {substeps}")
        if gravity is not None and (len(gravity) != 3 or not all(map(math.isfinite, gravity))):
            raise OptionError(f"gravity must be 3 finite numbers, not {gravity!r}")
        self.dt = dt
        self.substeps = substeps
        self.gravity = gravity
