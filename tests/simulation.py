"""What the tests of exported models share: MuJoCo, OpenUSD's validators and small input files."""

import mujoco
import numpy as np
import trimesh
from pxr import Usd, UsdValidation

HEADER = '#usda 1.0\n(\n defaultPrim = "World"\n metersPerUnit = {unit}\n upAxis = "{up}"\n)\n'


def write_stage(folder, *prims, unit=1, up="Z", name="stage.usda"):
    path = folder / name
    path.write_text(HEADER.format(unit=unit, up=up) + 'def Xform "World" {\n' + "\n".join(prims) + "\n}\n")
    return path


def prim(kind, name, *lines, api=()):
    schemas = ", ".join(f'"{schema}"' for schema in api)
    return f'def {kind} "{name}" (prepend apiSchemas = [{schemas}]) {{\n' + "\n".join(lines) + "\n}"


def body(name, at, *lines, mass=1, size=0.1, turn=(0, 0, 0), api=()):
    """A rigid cube."""
    return prim(
        "Cube",
        name,
        f"double size = {size}",
        f"float physics:mass = {mass}",
        f"double3 xformOp:translate = {at}",
        f"double3 xformOp:rotateXYZ = {turn}",
        'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateXYZ"]',
        *lines,
        api=("PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI", *api),
    )


def joint(kind, name, parent, child, *lines, at=((0, 0, 0), (0, 0, 0)), axis=None, api=()):
    """`parent` may be None, the world. `at` has the joint's place in each body."""
    return prim(
        f"Physics{kind}Joint",
        name,
        f"rel physics:body0 = </World/{parent}>" if parent else "",
        f"rel physics:body1 = </World/{child}>",
        f"point3f physics:localPos0 = {at[0]}",
        f"point3f physics:localPos1 = {at[1]}",
        f'uniform token physics:axis = "{axis}"' if axis else "",
        *lines,
        api=api,
    )


def drive(axis="angular", kind="force", **values):
    """The lines of a DriveAPI."""
    numbers = (f"float drive:{axis}:physics:{name} = {value}" for name, value in values.items())
    return "\n".join([f'uniform token drive:{axis}:physics:type = "{kind}"', *numbers])


def write_cup(path):
    """A square cup, 0.2 m wide, that stands on z = 0."""
    walls = [((0.2, 0.2, 0.02), (0, 0, 0.01))]
    for side in (-0.09, 0.09):
        walls += [((0.02, 0.2, 0.2), (side, 0, 0.1)), ((0.2, 0.02, 0.2), (0, side, 0.1))]
    trimesh.util.concatenate([trimesh.creation.box(size).apply_translation(at) for size, at in walls]).export(path)
    return path


def start(model):
    """A model, or the one in a file, and its data at the start."""
    model = model if isinstance(model, mujoco.MjModel) else mujoco.MjModel.from_xml_path(str(model))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


def step(model, data, steps=1000):
    mujoco.mj_step(model, data, steps)
    assert not data.warning.number.any()
    assert np.isfinite(data.qpos).all()
    mujoco.mj_forward(model, data)


def body_matrix(data, name):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = data.body(name).xmat.reshape(3, 3), data.body(name).xpos
    return matrix


def geom_points(model, data, geom):
    """The vertices of a mesh geom, in the world."""
    mesh = model.geom_dataid[geom]
    points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    return points @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]


def usd_complaints(path):
    """What all of OpenUSD's validators say, but that usd-core ships no definitions of shaders."""
    context = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    errors = context.Validate(Usd.Stage.Open(str(path)))
    return [error.GetMessage() for error in errors if error.GetName() != "MissingShaderIdInRegistry"]


def links_of(report):
    return {link["name"]: link for entity in report["entities"] for link in entity["links"]}


def joints_of(report):
    return {found["name"]: found for entity in report["entities"] for found in entity["joints"]}


def physics_roots(corpus):
    rows = (line.split("\t") for line in (corpus / "usd" / "index.tsv").read_text().splitlines())
    return [corpus / "usd" / row[0] for row in rows if row[0].startswith("physics/")]
