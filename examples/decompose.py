"""Covers a mug with convex hulls, as arrays: python decompose.py [FOLDER]"""

import sys
from pathlib import Path

import hullwright as hw

vertices, triangles = hw.load_mesh(Path(__file__).with_name("mug.obj"))
hulls = hw.decompose(vertices, triangles, threshold=0.006, real_metric=True)
print(f"{len(hulls)} hulls, within {1000 * hulls.error_metres:.1f} mm")
hw.write_obj(Path(sys.argv[1] if len(sys.argv) > 1 else "out") / "hulls.obj", hulls)
