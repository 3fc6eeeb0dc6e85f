"""Times single features on one file, for bench_scale.py.

    time_feature.py PATH FOLDER OPTIONS

Each line of standard input is a JSON request, and is answered by a line. What a feature starts from, such as a built
scene, is made once and is not timed. The feature then runs in a forked process, whose growth in memory is its own.
"""

import ctypes
import json
import os
import re
import sys
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

import hullwright as hw
from hullwright._keywords import NativeOptions
from hullwright._native import c_string, ffi, lib, text
from hullwright.stages import _NativeMeshes

Work = Callable[[], object]
RESULT_TYPES = {
    "decompose": "hw_hulls",
    "tetrahedralize": "hw_tets",
    "signed_distance": "hw_sdf",
    "sample": "hw_particles",
}
RESET_PEAK_MEMORY = "5"


class Subject:
    """A file, and what features start from."""

    def __init__(self, path: str, folder: str, options: dict[str, Any]) -> None:
        self.path, self.folder, self.options = path, folder, options

    def load(self) -> hw.Scene:
        scene = hw.Scene()
        scene.add_stage(hw.morphs.Morph(self.path, **self.options))
        return scene

    @cached_property
    def mesh(self) -> hw.Mesh:
        return hw.load_mesh(self.path)

    @cached_property
    def loaded(self) -> hw.Scene:
        return self.load()

    @cached_property
    def built(self) -> hw.Scene:
        scene = self.load()
        scene.build()
        return scene


class FromPython:
    """Each method returns the work of one kind of feature."""

    def __init__(self, subject: Subject, threads: int, cache: bool) -> None:
        self.subject = subject
        self.config = {"threads": threads, "cache": cache}

    def read(self) -> Work:
        return self.subject.load

    def stage(self, name: str, options: dict[str, Any]) -> Work:
        mesh = self.subject.mesh
        return lambda: getattr(hw, name)(*mesh, **options)

    def build(self) -> Work:
        return self.subject.loaded.build

    def export(self, extension: str) -> Work:
        scene = self.subject.built
        return lambda: scene.export(f"{self.subject.folder}/model{extension}")

    def report(self) -> Work:
        return self.subject.built.report

    def render(self) -> Work:
        scene = self.subject.built
        return lambda: scene.render(f"{self.subject.folder}/picture.png", vis_mode="both")

    def bake(self) -> Work:
        return self.subject.loaded.entities[0].surfaces[0].textures["diffuse_color"].pixels

    def flatten(self) -> Work:
        return lambda: hw.flatten(self.subject.path, f"{self.subject.folder}/flat.usda")


class FromC(FromPython):
    """The same as bare calls of the library, with their arguments and their context made beforehand."""

    def bare(self, function: Callable[..., int], *arguments: object) -> Work:
        config = ffi.new("hw_config *", lib.hw_default_config())
        config.threads, config.cache = self.config["threads"], self.config["cache"]
        context = ffi.gc(lib.hw_context_create(config), lib.hw_context_destroy)

        def work() -> None:
            if function(context, *arguments) != lib.HW_OK:
                raise RuntimeError(text(lib.hw_error_message(context)))

        return work

    def output(self, name: str) -> object:
        return c_string(f"{self.subject.folder}/{name}")

    def read(self) -> Work:
        self.scene, options = hw.Scene(), NativeOptions(self.subject.options)
        return self.bare(lib.hw_scene_add_stage, self.scene._native, c_string(self.subject.path), options.pointer)

    def stage(self, name: str, options: dict[str, Any]) -> Work:
        mesh, result = _NativeMeshes([self.subject.mesh]), ffi.new(f"{RESULT_TYPES.get(name, 'hw_surface')} **")
        return self.bare(getattr(lib, f"hw_{name}"), mesh.pointer, NativeOptions(options).pointer, result)

    def build(self) -> Work:
        return self.bare(lib.hw_scene_build, self.subject.loaded._native)

    def export(self, extension: str) -> Work:
        return self.bare(lib.hw_scene_export, self.subject.built._native, self.output(f"model{extension}"), ffi.NULL)

    def report(self) -> Work:
        return self.bare(lib.hw_scene_report, self.subject.built._native, lib.HW_REPORT_JSON, ffi.new("hw_report **"))

    def render(self) -> Work:
        pixels, options = ffi.new("hw_pixels **"), NativeOptions({"vis_mode": "both"})
        draw = self.bare(lib.hw_render, self.subject.built._native, options.pointer, pixels)
        save = self.bare(lambda context, path: lib.hw_write_png(context, pixels[0], path), self.output("picture.png"))
        return lambda: (draw(), save())

    def bake(self) -> Work:
        image = self.subject.loaded.entities[0].surfaces[0].textures["diffuse_color"]._image
        return self.bare(lib.hw_image_pixels, image, ffi.new("hw_pixels **"))

    def flatten(self) -> Work:
        return self.bare(lib.hw_usd_flatten, c_string(self.subject.path), self.output("flat.usda"), ffi.NULL)


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def processor_seconds() -> float:
    """With those of the process that reads PLY files."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def measure(work: Work) -> dict[str, float]:
    Path("/proc/self/clear_refs").write_text(RESET_PEAK_MEMORY)
    before = megabytes("VmRSS")
    start, processor_start = time.perf_counter(), processor_seconds()
    _result = work()  # Freeing it is no part of the feature.
    seconds, processor = time.perf_counter() - start, processor_seconds() - processor_start
    return {"seconds": seconds, "processor": processor, "megabytes": megabytes("VmHWM") - before}


def answer(subject: Subject, request: dict[str, Any]) -> None:
    interface = {"c": FromC, "python": FromPython}[request["interface"]](subject, request["threads"], request["cache"])
    if request["cache"]:
        _ = subject.built  # That fills the cache.
    work = getattr(interface, request["kind"])(*request["arguments"])
    ctypes.CDLL(None).malloc_trim(0)  # Else the feature could use memory that counts as taken already.
    if os.fork() == 0:
        hw.init(progress=False, logging_level="error", **interface.config)
        try:
            print(json.dumps(measure(work)), flush=True)
        except (RuntimeError, hw.HullwrightError) as error:
            print(json.dumps({"failure": str(error)}), flush=True)
        os._exit(0)
    if status := os.wait()[1]:
        print(json.dumps({"failure": f"its process ended with status {status}"}), flush=True)


if __name__ == "__main__":
    hw.init(progress=False, logging_level="error")
    timed = Subject(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]))
    for line in sys.stdin:
        answer(timed, json.loads(line))
