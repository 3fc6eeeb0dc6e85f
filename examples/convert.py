"""Converts a USD stage to MJCF, and draws what is seen beside what collides: python convert.py [FOLDER]"""

import sys
from pathlib import Path

import hullwright as hw

output = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
scene = hw.Scene()
entities = scene.add_stage(hw.morphs.USD(file=Path(__file__).with_name("cabinet.usda")))
scene.build()

for entity in entities:
    print(f"{entity.name}: {entity.get_mass():.1f} kg")
    for joint in entity.joints:
        print(f"  {joint.name}: {joint.type}, limits {joint.dofs_limit.round(2).tolist()}")

scene.export(output / "cabinet.xml")
scene.render(output / "cabinet.png", vis_mode="both", width=400, height=300)
