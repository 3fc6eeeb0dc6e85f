"""Times how long Genesis takes to load assets, on its own and with Hullwright.

    python bench/bench_genesis.py [--simulate] ASSET...

It needs genesis-world, torch and usd-core, which the tests do not. The time is that of `Scene.add_entity`, in which
Genesis reads a file and makes its colliders, with empty caches. `Scene.build`, which compiles kernels, is left out.
The three ways are Genesis alone, Genesis after `hullwright.coacd.install()`, and `hullwright.convert` followed by
Genesis's loading of that MJCF. Each runs in a process of its own. With --simulate, Genesis also steps our models.
The first run after an install also pays for code that Genesis compiles once, so discard it.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

WAYS = ("alone", "coacd.install", "our MJCF")
STEPS = 50


def make_morph(gs, way: str, path: Path, folder: Path, place: int):
    if way == "our MJCF":
        import hullwright

        model = folder / f"{place}.xml"
        hullwright.convert(path, model, obj_meshes=True, pos=(0, 3 * place, 0))
        return gs.morphs.MJCF(file=str(model))
    return (gs.morphs.USD if path.suffix.startswith(".usd") else gs.morphs.Mesh)(file=str(path))


def load_all(way: str, paths: list[Path], simulate: bool) -> list[tuple[float, float, int] | str]:
    """For each asset: seconds, seconds of processor time and collision geoms, or else what went wrong."""
    rows: list[tuple[float, float, int] | str] = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(GS_CACHE_FILE_PATH=f"{folder}/genesis", HULLWRIGHT_CACHE_DIR=f"{folder}/hullwright")
        if way != "alone":
            import hullwright

            hullwright.init(logging_level="error")
            hullwright.coacd.install()
        import genesis as gs

        gs.init(backend=gs.cpu, logging_level="error")
        scene = gs.Scene()
        scene.add_entity(gs.morphs.Box(size=(1, 1, 1), pos=(0, -9, 0)))  # Pays for what Genesis does only once.
        for place, path in enumerate(paths):
            start, processor_start = time.perf_counter(), time.process_time()
            try:
                entity = scene.add_entity(make_morph(gs, way, path, Path(folder), place))
                rows.append((time.perf_counter() - start, time.process_time() - processor_start, entity.n_geoms))
            except Exception as error:
                rows.append(f"{type(error).__name__}: {error}")
            print(f"{way}: {path.name}: {rows[-1]}", file=sys.stderr, flush=True)
        if simulate and way == "our MJCF":
            scene.build()
            for _ in range(STEPS):
                scene.step()
            finite = all(entity.get_links_pos().isfinite().all() for entity in scene.entities)
            print(f"after {STEPS} steps in Genesis, all poses are finite: {finite}", flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--simulate", action="store_true")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    arguments = parser.parse_args()
    columns = {}
    for way in arguments.ways:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            columns[way] = process.submit(load_all, way, arguments.paths, arguments.simulate).result()
    print(f"{'':28}" + "".join(f"{way:>24}" for way in columns))
    print(f"{'asset':28}" + f"{'s':>8}{'CPU s':>8}{'geoms':>8}" * len(columns))
    for path, *rows in zip(arguments.paths, *columns.values()):
        cells = (f"{'failed':>24}" if isinstance(row, str) else "{:8.2f}{:8.2f}{:8}".format(*row) for row in rows)
        print(f"{path.name:28}{''.join(cells)}")
    for way in list(columns)[1:] if "alone" in columns else ():
        pairs = zip(columns["alone"], columns[way])
        ratios = [alone[0] / ours[0] for alone, ours in pairs if not (isinstance(alone, str) or isinstance(ours, str))]
        print(f"{way}: {statistics.geometric_mean(ratios):.1f}x Genesis alone (geometric mean of {len(ratios)})")


if __name__ == "__main__":
    main()
