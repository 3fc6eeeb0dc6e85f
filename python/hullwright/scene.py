"""The scene: add files to it, build it, and then export, draw or simulate it."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._context import call, current_settings, produce
from ._keywords import NativeOptions, checked, names_in, suggests_keywords
from ._native import CData, StrPath, c_string, lib, text
from .entities import Entity
from .errors import InputError, OptionError, StateError
from .materials import Material
from .morphs import Morph
from .options import SimOptions, ViewerOptions
from .stages import deliver_picture

if TYPE_CHECKING:
    from .simulation import Simulation


def _require_mujoco(feature: str) -> None:
    if find_spec("mujoco") is None:
        raise ModuleNotFoundError(f"{feature} needs MuJoCo: pip install 'hullwright[sim]'", name="mujoco")


class Scene:
    """Threads may share a scene, and take turns at its slow calls. Separate scenes run at once."""

    @suggests_keywords
    def __init__(
        self,
        *,
        sim_options: SimOptions | None = None,
        viewer_options: ViewerOptions | None = None,
        show_viewer: bool = False,
    ) -> None:
        if show_viewer:
            _require_mujoco("show_viewer=True")
        self.sim_options = sim_options or SimOptions()
        self.viewer_options = viewer_options or ViewerOptions()
        self.entities: list[Entity] = []
        self._show_viewer = show_viewer
        self._native: CData = produce("hw_scene", lib.hw_scene_create)
        self._lock = threading.RLock()
        self._simulation: Simulation | None = None
        self._is_built = False

    @suggests_keywords
    def add_entity(self, morph: Morph, material: Material | None = None, *, vis_mode: str = "visual") -> Entity:
        """Loads a mesh, a robot, or the one entity of a USD stage at `prim_path` or else at the default prim."""
        added = self._add(lib.hw_scene_add_entity, morph, material, vis_mode)
        if not added:
            raise InputError(f"{morph.file}: it has no body or shape")
        return added[0]

    @suggests_keywords
    def add_stage(self, morph: Morph, material: Material | None = None, *, vis_mode: str = "visual") -> list[Entity]:
        """Loads every entity of a USD stage."""
        return self._add(lib.hw_scene_add_stage, morph, material, vis_mode)

    def _add(self, function: Callable[..., int], morph: Morph, material: Material | None, mode: str) -> list[Entity]:
        if not isinstance(morph, Morph):
            raise TypeError(f"the morph must be one of hullwright.morphs, such as Mesh(file=...), not {morph!r}")
        if material is not None and not isinstance(material, Material):
            raise TypeError(f"the material must be one of hullwright.materials, such as Rigid(), not {material!r}")
        if mode not in ("visual", "collision"):
            raise OptionError(f"vis_mode must be 'visual' or 'collision', not {mode!r}")
        values = {"seed": current_settings().seed, **morph.all_values(), **(material.values if material else {})}
        native = NativeOptions({**values, "vis_mode": mode})
        with self._lock:
            first = len(self.entities)
            try:
                call(function, self._native, c_string(morph.file), native.pointer)
            finally:  # Ctrl-C, or a warning that is made an error, can follow a success.
                self.entities += (Entity(self, index, mode) for index in range(first, self._native.entity_count))
                self._is_built &= len(self.entities) == first
            return self.entities[first:]

    @property
    def is_built(self) -> bool:
        return self._is_built

    def build(self) -> None:
        """Processes what was added since the last build, and opens the viewer if one was asked for."""
        with self._lock:
            if self._is_built:
                return
            self.close()
            call(lib.hw_scene_build, self._native)
            if self.sim_options.gravity is not None:
                self._native.gravity = [float(value) for value in self.sim_options.gravity]
            self._is_built = True
            if self._show_viewer:
                self.simulation.open_viewer(self.viewer_options)

    def export(self, path: StrPath, **options: object) -> None:
        """Builds the scene if need be, and writes it as .xml (MJCF), .urdf, .usda, .usdz, .glb or .obj."""
        native = checked("export", options, names_in("output"))
        with self._lock:
            call(lib.hw_check_export_path, c_string(path))
            self.build()
            call(lib.hw_scene_export, self._native, c_string(path), native.pointer)

    def render(self, path: StrPath | None = None, **options: object) -> NDArray[np.uint8]:
        """Draws the scene as it starts, with no need of a display. Returns RGBA rows, and writes a PNG to `path`."""
        native = checked("render", {**self.viewer_options.values, **options}, names_in("render"))
        with self._lock:
            if native["vis_mode"] != "visual" or any(entity.vis_mode != "visual" for entity in self.entities):
                self.build()
            pixels = produce("hw_pixels", lib.hw_render, self._native, native.pointer)
        return deliver_picture(pixels, path)

    def _describe(self, layout: int) -> str:
        with self._lock:
            report = produce("hw_report", lib.hw_scene_report, self._native, layout)
        return text(report.text)

    def report(self) -> dict[str, Any]:
        """The scene as `hullwright inspect --json` describes it."""
        return dict(json.loads(self._describe(lib.HW_REPORT_JSON)))

    def __str__(self) -> str:
        return self._describe(lib.HW_REPORT_TREE)

    def _require_simulator(self, feature: str) -> None:
        _require_mujoco(feature)
        if not self._is_built:
            raise StateError(f"{feature} needs a built scene; call scene.build() first")

    def to_mujoco(self) -> Any:
        """A new `mujoco.MjModel` of the MJCF that `export` writes."""
        self._require_simulator("to_mujoco")
        from .simulation import compile_scene

        return compile_scene(self)

    @property
    def simulation(self) -> Simulation:
        """What `step` runs, with MuJoCo's `model`, `data` and `viewer`. It is made when first needed."""
        if self._simulation is None or not self._is_built:
            self._require_simulator("simulation")
            from .simulation import Simulation

            self._simulation = Simulation(self)
        return self._simulation

    def step(self) -> None:
        """Advances by `sim_options.dt`. With a viewer open, it keeps to real time."""
        self.simulation.step()

    def reset(self) -> None:
        """Puts the simulation back at the start, with the drives of the files."""
        self.simulation.reset()

    def close(self) -> None:
        """Ends the simulation and closes the viewer."""
        simulation, self._simulation = self._simulation, None
        if simulation:
            simulation.close_viewer()
