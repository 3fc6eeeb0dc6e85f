"""Converting one file, or many on any `concurrent.futures` executor."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from ._context import Progress, Settings, current_settings, use_settings
from ._keywords import OPTIONS, NativeOptions, check_names, names_in
from ._native import NATIVE_FOLDER, StrPath
from .errors import HullwrightError, InputError, OptionError
from .morphs import Morph
from .options import CoacdOptions
from .scene import Scene

_Result = TypeVar("_Result")

_EXTENSIONS = {"mjcf": ".xml", "urdf": ".urdf", "usda": ".usda", "usdz": ".usdz", "glb": ".glb", "obj": ".obj"}
_OUTPUT_KEYWORDS = names_in("output")
_CONVERT_KEYWORDS = Morph._keywords | _OUTPUT_KEYWORDS | {"coacd_options"}
_FOLDER_KEYWORDS = frozenset({"include", "exclude", "asset_options", "asset_seconds", "asset_memory", "pictures"})
_MOST_TASKS_IN_FLIGHT = 1024  # Enough for a large cluster, while memory stays flat.
_USAGE_STATUS = 2
_EMPTY_SHARD = "2147483646/2147483647"


@dataclass(frozen=True)
class Conversion:
    """What became of one asset."""

    source: Path
    output: Path | None
    """None if it failed,"""
    failure: str | None
    """and then this says why."""
    warnings: list[str]
    seconds: float

    @property
    def ok(self) -> bool:
        return self.failure is None


def convert(file: StrPath, output: StrPath, **options: Any) -> None:
    """Does what `hullwright convert` does. Takes the keywords of a morph and those of `Scene.export`."""
    check_names("convert", options, _CONVERT_KEYWORDS)
    exporting = {name: options.pop(name) for name in _OUTPUT_KEYWORDS & options.keys()}
    scene = Scene()
    if not scene.add_stage(Morph(file, **options)):
        raise InputError(f"{os.fspath(file)}: it has no body or shape")
    scene.export(output, **exporting)


def convert_many(
    assets: StrPath | Iterable[StrPath],
    output_dir: StrPath,
    executor: Executor | None = None,
    *,
    format: str = "mjcf",
    shards: int = 32,
    **options: Any,
) -> list[Conversion]:
    """Converts a folder as `hullwright batch` does, in `shards` tasks, or a list of files, in a task for each.

    The models mirror the tree of the assets under `output_dir`. An asset that fails never stops the rest. Workers
    must see the same paths as the caller, and take its `init` settings. Without an executor, this machine does it all.
    """
    if format not in _EXTENSIONS:
        raise OptionError(f"format must be one of {', '.join(_EXTENSIONS)}, not {format!r}")
    if shards < 1:
        raise OptionError(f"shards must be at least 1, not {shards}")
    settings, target = replace(current_settings(), progress=False), Path(os.path.abspath(output_dir))
    if executor:
        settings = _one_thread_each(settings)
    known = _CONVERT_KEYWORDS - {"scene_xml"}
    if isinstance(assets, (str, os.PathLike)):
        check_names("convert_many", options, known | _FOLDER_KEYWORDS)
        flags = _flags({"format": format, "seed": settings.seed, **_plain(options)}, settings)
        return _convert_folder(Path(os.path.abspath(assets)), target, flags, executor, shards)
    check_names("convert_many of a list", options, known)
    plan = _plan_outputs(assets, target, _EXTENSIONS[format])
    if len(plan) > (os.cpu_count() or 1):
        settings = _one_thread_each(settings)
    return _run_all(partial(_convert_file, options=_plain(options), settings=settings), plan, executor)


def _one_thread_each(settings: Settings) -> Settings:
    """For tasks that fill the cores between them."""
    return replace(settings, config={"threads": 1, **settings.config})


def _plain(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, checked, as values that can be pickled or made flags."""
    coacd_options: CoacdOptions | None = options.get("coacd_options")
    values = {name: value for name, value in options.items() if name != "coacd_options"}
    loading = {name: values.pop(name) for name in Morph._keywords & values.keys()}
    NativeOptions({name: values[name] for name in _OUTPUT_KEYWORDS & values.keys()})
    return {**Morph("", coacd_options=coacd_options, **loading).all_values(), **values}


def _run_all(work: Callable[[Any], _Result], items: list[Any], executor: Executor | None) -> list[_Result]:
    results: list[Any] = [None] * len(items)
    running: dict[Future[_Result], int] = {}
    finished: SimpleQueue[Future[_Result]] = SimpleQueue()
    waiting = enumerate(items)
    pool_context = nullcontext(executor) if executor else ThreadPoolExecutor(os.cpu_count())
    with pool_context as pool, closing(Progress(shows_time_left=True)) as progress:
        try:
            for count in range(1, len(items) + 1):
                for index, item in islice(waiting, _MOST_TASKS_IN_FLIGHT - len(running)):
                    future = pool.submit(work, item)
                    running[future] = index
                    future.add_done_callback(finished.put)
                future = finished.get()
                results[running.pop(future)] = future.result()
                progress.report("converting", count / len(items))
        finally:
            for future in running:
                future.cancel()
    return results


# A list of files


def _plan_outputs(assets: Iterable[StrPath], folder: Path, extension: str) -> list[tuple[str, str]]:
    """Paths are strings here, which take a fraction of the time and the memory."""
    sources = [os.path.abspath(asset) for asset in assets]
    if not sources:
        return []
    root = os.path.commonpath(list({os.path.dirname(source) for source in sources}))
    stems = Counter(os.path.splitext(source)[0] for source in sources)
    taken = set(map(os.path.realpath, sources))
    plan = []
    for source in sources:
        stem = os.path.splitext(source)[0]
        output = os.path.join(folder, os.path.relpath(stem if stems[stem] == 1 else source, root) + extension)
        if (real := os.path.realpath(output)) in taken:
            raise OptionError(f"{output} is an asset, or the model of two; list each once, and choose another folder")
        taken.add(real)
        plan.append((source, output))
    return plan


def _convert_file(paths: tuple[str, str], options: dict[str, Any], settings: Settings) -> Conversion:
    source, output = map(Path, paths)
    start, warnings = time.perf_counter(), list[str]()
    try:
        with use_settings(settings, warnings):
            convert(source, output, **options)
    except (HullwrightError, MemoryError) as error:
        return Conversion(source, None, str(error), warnings, time.perf_counter() - start)
    return Conversion(source, output, None, warnings, time.perf_counter() - start)


# A folder


def _flag_values(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, tuple) and name in OPTIONS:
        yield ",".join(map(repr, value))
    elif isinstance(value, (list, tuple)):
        yield from value or [""]
    elif value is not None:
        yield os.path.abspath(value) if name == "asset_options" else str(value)


def _flags(options: Mapping[str, Any], settings: Settings) -> list[str]:
    values = {**settings.config, **settings.limits, "cache_dir": settings.cache_dir, **options}
    return [f"--{name}={word}" for name, value in values.items() for word in _flag_values(name, value)]


def _run_shard(shard: str, arguments: list[str], shows_progress: bool = False) -> None:
    command = [os.fspath(NATIVE_FOLDER / "hullwright"), "batch", *arguments, f"--shard={shard}", "--json"]
    messages = sys.stderr if shows_progress else subprocess.PIPE
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=messages, text=True, errors="replace", check=False)
    totals = json.loads(result.stdout or "{}")
    if "assets" not in totals or (result.returncode != 0 and not totals["failed"]):
        error = OptionError if result.returncode == _USAGE_STATUS else HullwrightError
        message = (result.stderr or totals.get("failure", "")).strip()
        raise error(message or f"hullwright batch ended with status {result.returncode}")


def _convert_folder(
    folder: Path, target: Path, flags: list[str], executor: Executor | None, shards: int
) -> list[Conversion]:
    run = partial(_run_shard, arguments=[os.fspath(folder), f"--output={target}", *flags])
    if executor is None:
        run("0/1", shows_progress=Progress().is_bar_on_terminal)
    else:
        _run_all(run, [f"{index}/{shards}" for index in range(shards)], executor)
        # Shards that end together can each miss the other's last asset. One with no assets only writes the report.
        executor.submit(run, _EMPTY_SHARD).result()
    with open(target / "report.jsonl", encoding="utf-8") as report:
        return [_read_record(json.loads(line), folder, target) for line in report]


def _read_record(record: dict[str, Any], folder: Path, target: Path) -> Conversion:
    output = target / record["output"] if record["output"] else None
    seconds = record["seconds"].get("total", 0.0)
    return Conversion(folder / record["asset"], output, record["failure"], record["warnings"], seconds)
