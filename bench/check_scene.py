#!/usr/bin/env python3
"""Check a loaded scene against what OpenUSD reads from the same file.

    hullwright inspect STAGE --json | check_scene.py STAGE

Every rigid body must be a link at its authored position with its authored mass, every enabled collider
a collision geom, and every enabled joint a joint with its limits and drive gains in SI units.
Prints the first differences and exits 1 if there are any. Needs usd-core.
"""

import json
import math
import sys

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

SHAPES = {"Mesh", "Cube", "Sphere", "Capsule", "Cylinder", "Cone", "Plane"}


def close(expected, actual):
    if isinstance(expected, list):
        return isinstance(actual, list) and len(expected) == len(actual) and all(map(close, expected, actual))
    if isinstance(expected, float) and isinstance(actual, (int, float)):
        return math.isclose(expected, actual, rel_tol=1e-4, abs_tol=1e-6)
    return expected == actual


def is_in_rigid_body(prim):
    while prim and not prim.HasAPI(UsdPhysics.RigidBodyAPI):
        prim = prim.GetParent()
    return bool(prim)


def link_facts(prim, metres, kilograms):
    x, y, z = UsdGeom.XformCache().GetLocalToWorldTransform(prim).ExtractTranslation() * metres
    facts = {"world_pos": [x, -z, y] if UsdGeom.GetStageUpAxis(prim.GetStage()) == "Y" else [x, y, z]}
    if prim.HasAPI(UsdPhysics.MassAPI) and (mass := UsdPhysics.MassAPI(prim).GetMassAttr().Get()) > 0:
        facts["mass"] = mass * kilograms
    return facts


def joint_facts(prim, metres, kilograms):
    if prim.IsA(UsdPhysics.RevoluteJoint):
        kind, axis, unit, gain = "revolute", "angular", math.pi / 180, kilograms * metres**2 * 180 / math.pi
    elif prim.IsA(UsdPhysics.PrismaticJoint):
        kind, axis, unit, gain = "prismatic", "linear", metres, kilograms
    else:
        return {}
    facts = {"type": kind}
    low, high = (prim.GetAttribute(f"physics:{side}Limit").Get() for side in ("lower", "upper"))
    if low < high:
        facts["dofs_limit"] = [[bound * unit if math.isfinite(bound) else None for bound in (low, high)]]
    if prim.HasAPI(UsdPhysics.DriveAPI, axis):
        drive = UsdPhysics.DriveAPI(prim, axis)
        if drive.GetTypeAttr().Get() == "force":
            facts["dofs_kp"] = [drive.GetStiffnessAttr().Get() * gain]
            facts["dofs_kv"] = [drive.GetDampingAttr().Get() * gain]
    return facts


def expected_facts(path):
    """{(kind, prim path): {field: value}} for everything the scene must hold."""
    stage = Usd.Stage.Open(path)
    units = UsdGeom.GetStageMetersPerUnit(stage), UsdPhysics.GetStageKilogramsPerUnit(stage)
    facts = {}
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        name = str(prim.GetPath())
        if prim.HasAPI(UsdPhysics.RigidBodyAPI) and prim.IsA(UsdGeom.Xformable):
            facts["link", name] = link_facts(prim, *units)
        if prim.HasAPI(UsdPhysics.CollisionAPI) and prim.GetTypeName() in SHAPES:
            has_shape = prim.GetTypeName() != "Mesh" or UsdGeom.Mesh(prim).GetFaceVertexCountsAttr().Get()
            if has_shape and UsdPhysics.CollisionAPI(prim).GetCollisionEnabledAttr().Get():
                facts["collider", name] = {}
        elif prim.HasAPI(UsdPhysics.CollisionAPI) and UsdPhysics.CollisionAPI(prim).GetCollisionEnabledAttr().Get():
            shapes = [p for p in Usd.PrimRange(prim, Usd.TraverseInstanceProxies()) if p.GetTypeName() in SHAPES]
            if any(not shape.HasAPI(UsdPhysics.CollisionAPI) for shape in shapes):
                facts["collider group", name] = {}
        if prim.IsA(UsdPhysics.Joint) and (joint := UsdPhysics.Joint(prim)).GetJointEnabledAttr().Get():
            bodies = [
                stage.GetPrimAtPath(p) for p in joint.GetBody0Rel().GetTargets() + joint.GetBody1Rel().GetTargets()
            ]
            if all(body and body.IsDefined() for body in bodies) and any(map(is_in_rigid_body, bodies)):
                facts["joint", name] = joint_facts(prim, *units)
    return facts


def differences(path, report):
    links = [link for entity in report["entities"] for link in entity["links"]]
    actual = {("link", link["name"]): link for link in links}
    actual |= {("collider", geom["name"]): geom for link in links for geom in link["collision_geoms"]}
    actual |= {("joint", joint["name"]): joint for entity in report["entities"] for joint in entity["joints"]}
    colliders = [name for kind, name in actual if kind == "collider"]
    actual |= {("collider group", str(above)): {} for name in colliders for above in Sdf.Path(name).GetPrefixes()}
    stage = Usd.Stage.Open(path)
    for kind, name in actual:
        flag = {"collider": "physics:collisionEnabled", "joint": "physics:jointEnabled"}.get(kind)
        if flag and (prim := stage.GetPrimAtPath(name)) and prim.GetAttribute(flag).Get() is False:
            yield f"{name}: {kind} is disabled in the stage"
    for (kind, name), facts in expected_facts(path).items():
        if (kind, name) not in actual:
            yield f"{name}: {kind} missing"
            continue
        for field, value in facts.items():
            if not close(value, found := actual[kind, name].get(field)):
                yield f"{name}: {field} is {found}, expected {value}"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    found = list(differences(sys.argv[1], json.load(sys.stdin)))
    print(*found[:20], f"{len(found)} differences", sep="\n")
    sys.exit(bool(found))
