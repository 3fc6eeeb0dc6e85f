"""MuJoCo's interactive window on a simulation."""

from __future__ import annotations

import atexit
import colorsys
import math
import os
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any

import mujoco
import mujoco.viewer
import numpy as np

from .errors import StateError
from .options import ViewerOptions

# The geom groups of our MJCF. The window starts with 0 to 2 shown.
_SHOWN, _VISUAL, _COLLIDER, _HIDDEN = 0, 2, 3, 4
_HUE_STEP = (math.sqrt(5) - 1) / 2  # Keeps any run of hulls far apart in colour.
_SECONDS_TO_CLOSE = 5


def _show_colliders(model: Any, bodies: Sequence[int]) -> None:
    chosen = np.isin(model.geom_bodyid, bodies)
    model.geom_group[chosen & (model.geom_group == _VISUAL)] = _HIDDEN
    for geom in np.flatnonzero(chosen & np.isin(model.geom_group, (_SHOWN, _COLLIDER))):
        model.geom_group[geom] = _SHOWN
        model.geom_rgba[geom] = (*colorsys.hsv_to_rgb(geom * _HUE_STEP % 1, 0.55, 0.95), 1)


def _aim(camera: Any, options: ViewerOptions) -> None:
    if options.camera_lookat is not None:
        camera.lookat[:] = options.camera_lookat
    if options.camera_pos is not None:
        x, y, z = camera.lookat - options.camera_pos
        camera.distance = math.hypot(x, y, z)
        camera.azimuth = math.degrees(math.atan2(y, x))
        camera.elevation = math.degrees(math.atan2(z, math.hypot(x, y)))


class Viewer:
    """`handle` is that of `mujoco.viewer.launch_passive`."""

    def __init__(self, model: Any, data: Any, options: ViewerOptions, as_colliders: Sequence[int]) -> None:
        # Without a display, MuJoCo ends the process or waits for ever.
        if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise StateError("show_viewer=True needs a display; without one, use scene.render()")
        _show_colliders(model, as_colliders)
        if "camera_fov" in options.values:
            model.vis.global_.fovy = options.camera_fov
        model.vis.headlight.ambient[:] = 0.35  # The model has no light of its own.
        earlier = set(threading.enumerate())
        self.handle = mujoco.viewer.launch_passive(model, data, show_left_ui=False, show_right_ui=False)
        self._threads = set(threading.enumerate()) - earlier
        atexit.register(self.close)
        with self.handle.lock():
            _aim(self.handle.cam, options)
        self.handle.sync()
        self._frame_seconds = 1 / options.max_FPS
        self._drawn = self._due = time.monotonic()

    def is_alive(self) -> bool:
        """False once the window has been closed."""
        return bool(self.handle.is_running())

    def follow(self, seconds: float) -> None:
        """Shows a step of so many seconds, and waits out what is left of them."""
        if not self.is_alive():
            return
        now = time.monotonic()
        if now - self._drawn >= self._frame_seconds:
            self.handle.sync()
            self._drawn = now
        self._due = max(self._due + seconds, now)
        time.sleep(max(0, self._due - time.monotonic()))

    def close(self) -> None:
        atexit.unregister(self.close)
        self.handle.close()
        # A window that is still drawing when the interpreter ends crashes it.
        for thread in self._threads:
            thread.join(_SECONDS_TO_CLOSE)
