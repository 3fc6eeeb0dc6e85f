"""Drops a mug on a cabinet and opens the door. It needs the sim extra: python simulate.py [--viewer]"""

import sys
from pathlib import Path

import hullwright as hw

here = Path(__file__).parent
scene = hw.Scene(
    viewer_options=hw.options.ViewerOptions(camera_pos=(0.9, -1.4, 1.0), camera_lookat=(0, 0, 0.35), camera_fov=40),
    show_viewer="--viewer" in sys.argv,
)
scene.add_entity(hw.morphs.Plane())
cabinet = scene.add_entity(hw.morphs.USD(file=here / "cabinet.usda"))
mug = scene.add_entity(hw.morphs.Mesh(file=here / "mug.obj", pos=(0, 0, 0.7)), vis_mode="collision")
scene.build()

hinge = cabinet.get_joint("Hinge").dofs_idx_local
cabinet.control_dofs_position([-1.8], hinge)
for _ in range(300):
    scene.step()
print(f"the door is at {cabinet.get_dofs_position(hinge)[0]:.2f} rad, the mug at {mug.get_pos()[2]:.2f} m")
