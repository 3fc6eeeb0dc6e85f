"""Times every feature through C, Python and the command line, on generated inputs of three sizes.

    bench_scale.py [--only PATTERN] [--scale FACTOR] [--interfaces c,python,cli] [--processor] [--inputs FOLDER]

The large inputs are a scan of 5 million triangles; an assembly of 10,000 parts as one mesh, as USD prims and as URDF
links; 100,000 instances, as instanceable rigid bodies and as the points of an instancer; and a texture of 4 million
pixels. The small ones are a thousandth of that.

C and Python are the feature alone, and their memory is what it adds. The command line is a whole process, which also
reads the file and writes a result; for an export or a picture it finds the colliders in the cache. On a large input,
Python and the command line run only where they could differ from C in a way that no other row shows. Growth is C's,
from an input a tenth of the size, and is marked past 13. "2 threads" is the gain over one. A short time is the best of
several.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bench_usd_import import BENCH, PROGRAM

THREADS = 2
MOST_GROWTH = 13
MOST_RUNS, SECONDS_FOR_RUNS = 3, 0.25
REPEATED_SECONDS = 1  # The first run of a feature may pay the system for fresh pages, which would count as growth.
LEAST_MEGABYTES = 2  # Below this, a process's own pages hide what a feature takes.
INTERFACES = ("c", "python", "cli")


class Feature(NamedTuple):
    name: str
    kind: str
    """A method of time_feature.py, which takes `arguments`."""
    arguments: tuple[Any, ...]
    command: str
    cache: bool = False
    compared: bool = True
    """Whether Python and the command line run on the large input too."""


class Input(NamedTuple):
    name: str
    extension: str
    count: int
    features: list[Feature]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def stage(name: str, command: str, **options: object) -> Feature:
    return Feature(command.split()[0], "stage", (name, options), " ".join([command, *flags(options)]))


def c_alone(features: list[Feature]) -> list[Feature]:
    """For features in which the interfaces add nothing that another row does not show."""
    return [feature._replace(compared=False) for feature in features]


def export(name: str, extension: str) -> Feature:
    return Feature(f"to {name}", "export", (extension,), f"convert -o model{extension}", cache=True)


def flags(options: dict[str, Any]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


READ = [Feature("read", "read", (), "inspect")]
FLATTEN = [Feature("flatten", "flatten", (), "flatten -o flat.usda", compared=False)]
BAKE = [Feature("bake", "bake", (), "convert -o model.glb")]
STAGES = [
    stage("watertighten", "watertighten -o mesh.obj"),
    stage("decimate", "decimate -o mesh.obj", decimate_aggressiveness=8),
    stage("decompose", "decompose -o mesh.obj"),
]
SLOW_STAGES = [
    stage("remesh", "remesh -o mesh.obj"),
    stage("tetrahedralize", "tetrahedralize -o mesh.vtk"),
    stage("signed_distance", "sdf -o grid.npz"),
    stage("sample", "sample -o points.ply"),
]
BUILD = [
    Feature("build", "build", (), "convert -o model.xml"),
    Feature("cache hit", "build", (), "convert -o model.obj", cache=True),
]
OUTPUTS = [
    export("mjcf", ".xml"),
    *c_alone([export(name, f".{name}") for name in ("urdf", "usda", "usdz", "glb", "obj")]),
    Feature("to json", "report", (), "convert -o model.obj --json", cache=True),
    Feature("render", "render", (), "render -o picture.png --vis-mode both", cache=True, compared=False),
]
SCENE = BUILD + OUTPUTS
INPUTS = [
    Input("scan", ".stl", 5_000_000, READ + STAGES + c_alone(SLOW_STAGES) + SCENE),
    *(Input("scan", extension, 5_000_000, READ) for extension in (".obj", ".glb", ".ply", ".usdc")),
    Input("assembly", ".stl", 10_000, READ + c_alone(STAGES + SLOW_STAGES) + BUILD),
    Input("prims", ".usda", 10_000, READ + FLATTEN + SCENE),
    Input("links", ".urdf", 10_000, READ + c_alone(BUILD) + OUTPUTS),
    Input("instances", ".usda", 100_000, READ + FLATTEN + SCENE),
    Input("points", ".usda", 100_000, READ + c_alone(SCENE)),
    Input("texture", ".usda", 2048 * 2048, BAKE),
]


class Sample:
    """One size of an input, with the process that times the library on it."""

    def __init__(self, source: Input, count: int, inputs: Path, clock: str, cleanup: ExitStack) -> None:
        self.path, self.clock = inputs / f"{source.name}{count}{source.extension}", clock
        if not self.path.exists():
            subprocess.run([sys.executable, BENCH / "large_inputs.py", source.name, str(count), self.path], check=True)
        self.options = {"bake_resolution": round(count**0.5)} if source.name == "texture" else {}
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.folder = home / "outputs"
        self.folder.mkdir()
        self.environment = os.environ | {"HULLWRIGHT_CACHE_DIR": str(home / "cache")}
        command = [sys.executable, BENCH / "time_feature.py", self.path, self.folder, json.dumps(self.options)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.timer = cleanup.enter_context(subprocess.Popen(command, env=self.environment, **pipes))

    def run_library(self, feature: Feature, interface: str, threads: int) -> dict[str, Any]:
        request = {**feature._asdict(), "interface": interface, "threads": threads}
        print(json.dumps(request), file=self.timer.stdin, flush=True)
        return json.loads(self.timer.stdout.readline())

    def run_program(self, feature: Feature, threads: int) -> dict[str, Any]:
        options = {**self.options, "threads": threads, "cache": feature.cache}
        command = [PROGRAM, *feature.command.split(), self.path, "--quiet", *flags(options)]
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            return {"failure": f"the command ended with status {process.returncode}"}
        seconds, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        return {"seconds": seconds, "processor": processor, "megabytes": usage.ru_maxrss / 1024}

    def cost_of(self, run: Callable[[], dict[str, Any]]) -> Cost:
        result = run()
        shutil.rmtree(self.folder)  # Replacing files is slower than making them, and the next run would pay.
        self.folder.mkdir()
        if "failure" in result:
            raise RuntimeError(result["failure"])
        return Cost(result[self.clock], result["megabytes"])

    def cost(self, feature: Feature, interface: str, threads: int = THREADS) -> Cost:
        run: Callable[[], dict[str, Any]] = partial(self.run_library, feature, interface, threads)
        if interface == "cli":
            run = partial(self.run_program, feature, threads)
        costs: list[Cost] = []
        while len(costs) < MOST_RUNS and sum(cost.seconds for cost in costs) < SECONDS_FOR_RUNS:
            costs.append(self.cost_of(run))
        if len(costs) == 1 and interface == "c" and costs[0].seconds < REPEATED_SECONDS:
            costs.append(self.cost_of(run))
        return min(costs)


def growth(large: float, tenth: float) -> str:
    return f"{large / tenth:6.1f}{'!' if large > MOST_GROWTH * tenth else ' '}"


def cells(feature: Feature, samples: list[Sample], interfaces: list[str], compares_threads: bool) -> Iterator[str]:
    small, tenth, large = samples
    yield from (f"{1000 * small.cost(feature, interface).seconds:8.1f}" for interface in interfaces)
    costs = [large.cost(feature, name) if feature.compared or name == "c" else None for name in interfaces]
    yield from (f"{cost.seconds:8.3f}" if cost else " " * 8 for cost in costs)
    yield from (f"{cost.megabytes:8.0f}" if cost else " " * 8 for cost in costs)
    before = tenth.cost(feature, "c")
    yield " " + growth(costs[0].seconds, before.seconds)
    yield " " + growth(*(max(cost.megabytes, LEAST_MEGABYTES) for cost in (costs[0], before)))
    if compares_threads:
        yield f"{large.cost(feature, 'c', threads=1).seconds / costs[0].seconds:9.2f}"


def print_heading(interfaces: list[str]) -> None:
    width = 8 * len(interfaces)
    print(f"{'':32}{'small, ms':>{width}}{'large, s':>{width}}{'large, MB':>{width}}{'growth':>15}")
    print(f"{'':32}{''.join(f'{name:>8}' for name in interfaces) * 3}{'time':>7}{'memory':>8}{'2 threads':>10}")


def time_input(source: Input, inputs: Path, arguments: argparse.Namespace) -> int:
    """Prints a row for each feature that is wanted, and returns how many failed."""
    rows = {f"{source.name}{source.extension} {feature.name}": feature for feature in source.features}
    rows = {label: feature for label, feature in rows.items() if re.search(arguments.only, label)}
    counts = [source.count // 1000, *(max(1, round(source.count * arguments.scale / part)) for part in (10, 1))]
    clock, failures = "processor" if arguments.processor else "seconds", 0
    with ExitStack() as cleanup:
        samples = [Sample(source, count, inputs, clock, cleanup) for count in counts if rows]
        for label, feature in rows.items():
            try:
                row = "".join(
                    cells(feature, samples, arguments.interfaces, source.name == "scan" and clock == "seconds")
                )
            except RuntimeError as error:
                row, failures = f"failed: {error}", failures + 1
            print(f"{label:32}{row}", flush=True)
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="a regular expression for the rows to run, such as 'scan.* read'")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the large inputs")
    parser.add_argument("--interfaces", default=",".join(INTERFACES), help="to compare with C, which always runs")
    parser.add_argument("--processor", action="store_true", help="give processor time, for a machine that is busy")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the inputs for later runs")
    arguments = parser.parse_args()
    arguments.interfaces = [name for name in INTERFACES if name in ["c", *arguments.interfaces.split(",")]]
    print_heading(arguments.interfaces)
    with tempfile.TemporaryDirectory() as temporary:
        inputs = (arguments.inputs or Path(temporary)).resolve()
        inputs.mkdir(parents=True, exist_ok=True)
        return min(1, sum(time_input(source, inputs, arguments) for source in INPUTS))


if __name__ == "__main__":
    sys.exit(main())
