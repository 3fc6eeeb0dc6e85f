"""Small meshes made of boxes, and the files that hold them."""

from hashlib import sha256
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"

QUADS = [(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5)]

BRICK = [((0, 0, 0), (0.1, 0.2, 0.3))]
# Its hull is 40% larger than it is.
ELL = [((0, 0, 0), (0.3, 0.1, 0.1)), ((0, 0, 0), (0.1, 0.3, 0.1))]
# Its hull is only 6% larger, but bridges a slot that is 0.3 wide where the longest side is 2.
SLOTTED = [((0, 0, 0), (1, 1, 0.6)), ((0, 0, 0), (0.425, 1, 1)), ((0.575, 0, 0), (1, 1, 1))]


def corners(box):
    return [tuple(box[i >> axis & 1][axis] for axis in range(3)) for i in range(8)]


def write_obj(path, boxes, as_objects=False):
    lines = []
    for index, box in enumerate(boxes):
        lines += [f"o box{index}"] if as_objects else []
        lines += [f"v {x} {y} {z}" for x, y, z in corners(box)]
        lines += ["f " + " ".join(str(8 * index + corner + 1) for corner in quad) for quad in QUADS]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def usd_mesh(name, boxes, attributes="", turn=lambda point: point):
    indices = [8 * index + corner for index in range(len(boxes)) for quad in QUADS for corner in quad]
    return f"""
        def Mesh "{name}" (prepend apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {{
            point3f[] points = {[turn(point) for box in boxes for point in corners(box)]}
            int[] faceVertexCounts = {[4] * 6 * len(boxes)}
            int[] faceVertexIndices = {indices}
            {attributes}
        }}"""


def write_usd(path, prims):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"""#usda 1.0
        (
            defaultPrim = "Body"
            metersPerUnit = 1
            upAxis = "Z"
        )
        def Xform "Body" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {{
            {prims}
        }}
        """
    )
    return path


def write_arm(path, mesh):
    """A URDF of two links that have the same mesh, of 1 and 3 kg."""
    links = "".join(
        f"""<link name="{name}">
          <inertial><mass value="{mass}"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
          <collision><geometry><mesh filename="{mesh}"/></geometry></collision>
        </link>"""
        for name, mass in [("base", 1), ("arm", 3)]
    )
    path.write_text(
        f"""<robot name="arm">{links}
          <joint name="hinge" type="continuous">
            <parent link="base"/><child link="arm"/><origin xyz="0 0 0.5"/>
          </joint>
        </robot>"""
    )
    return path


def read_vertices(path):
    return [tuple(map(float, line.split()[1:])) for line in path.read_text().splitlines() if line.startswith("v ")]


def snapshot(folder):
    """{relative path: bytes} of every file."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def models(folder):
    """A digest of each file that a batch has written, but for those that hold times."""
    timed = (".hullwright-batch", "report.jsonl", "index.html")
    files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {name: sha256(path.read_bytes()).digest() for name, path in files.items() if not name.startswith(timed)}
