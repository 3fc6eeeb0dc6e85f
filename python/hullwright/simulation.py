"""Runs a scene's MJCF in MuJoCo. Only this module and the viewer's import it."""

from __future__ import annotations

import math
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from ._native import Floats
from .entities import Entity, Joint, Link
from .errors import OptionError, StateError, UnsupportedError
from .options import ViewerOptions

if TYPE_CHECKING:
    from .scene import Scene
    from .viewer import Viewer

_FREE, _BALL = mujoco.mjtJoint.mjJNT_FREE, mujoco.mjtJoint.mjJNT_BALL
# Radians for each timestep. A critically damped servo of this frequency is stable even at its force limit.
_SERVO_FREQUENCY = 0.25


def _is_scalar(joint_type: int) -> bool:
    return joint_type not in (int(_FREE), int(_BALL))


def _add_idle_actuators(spec: Any) -> None:
    """Gives each hinge and slide an actuator, so that any can be driven later."""
    driven = {actuator.target for actuator in spec.actuators if actuator.trntype == mujoco.mjtTrn.mjTRN_JOINT}
    for joint in spec.joints:
        if joint.name and _is_scalar(int(joint.type)) and joint.name not in driven:  # A flex's have no names.
            spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    for key in spec.keys:
        if len(key.ctrl):
            key.ctrl = [*key.ctrl, *[0.0] * (len(spec.actuators) - len(key.ctrl))]


def compile_scene(scene: Scene, *, drivable: bool = False, **options: object) -> Any:
    with tempfile.TemporaryDirectory(prefix="hullwright-") as folder:
        path = Path(folder) / "model.xml"
        scene.export(path, **options)
        spec = mujoco.MjSpec.from_file(str(path))
        if drivable:
            _add_idle_actuators(spec)
        return spec.compile()


def _folded(name: str) -> bytes:
    """The exporter takes names that differ only in the case of ASCII letters to be the same."""
    return name.encode().lower()


def _finite(name: str, values: ArrayLike, count: int) -> Floats:
    array = np.asarray(values, np.float64)
    if array.shape not in ((), (count,)) or not np.isfinite(array).all():
        raise OptionError(f"{name} must be {count} finite numbers, not {values!r}")
    return np.broadcast_to(array, count)


class Body:
    """A link in the simulation."""

    def __init__(self, simulation: Simulation, index: int) -> None:
        self._simulation = simulation
        self.index = index

    def pos(self) -> Floats:
        return np.array(self._simulation.posed_data().xpos[self.index])

    def quat(self) -> Floats:
        return np.array(self._simulation.posed_data().xquat[self.index])

    def place(self, pos: ArrayLike | None = None, quat: ArrayLike | None = None) -> None:
        model, data = self._simulation.model, self._simulation.data
        pos = self.pos() if pos is None else _finite("pos", pos, 3)
        quat = self.quat() if quat is None else _finite("quat", quat, 4)
        joint, mocap = model.body_jntadr[self.index], model.body_mocapid[self.index]
        if mocap >= 0:
            data.mocap_pos[mocap], data.mocap_quat[mocap] = pos, quat
        elif joint >= 0 and model.jnt_type[joint] == _FREE:
            data.joint(joint).qpos[:] = np.concatenate([pos, quat])
            data.joint(joint).qvel[:] = 0
        else:
            raise UnsupportedError(f"{model.body(self.index).name} does not float; place it with its morph's pos")
        self._simulation.is_posed = False


def _product(*quats: Floats) -> Floats:
    result = np.array([1.0, 0, 0, 0])
    for quat in quats:
        mujoco.mju_mulQuat(result, result.copy(), quat)
    return result


def _turn(rotation_vector: Floats) -> Floats:
    result = np.array([1.0, 0, 0, 0])
    mujoco.mju_quatIntegrate(result, rotation_vector, 1)
    return result


def _inverse(quat: Floats) -> Floats:
    return quat * (1, -1, -1, -1)


class _Ball:
    """MuJoCo counts a ball's turn from the starting pose and in the link's frame; the scene, in the joint's."""

    def __init__(self, joint: Joint, state: Any) -> None:
        self.places = joint.dofs_idx_local
        self._state = state
        self._frame = joint.quat
        self._axes = joint.dofs_axis
        self._start = _turn(joint.dofs_position @ self._axes)

    def positions(self) -> Floats:
        turn = np.empty(3)
        mujoco.mju_quat2Vel(turn, _product(self._start, _inverse(self._frame), self._state.qpos, self._frame), 1)
        return self._axes @ turn

    def velocities(self) -> Floats:
        spin = np.empty(3)
        mujoco.mju_rotVecQuat(spin, self._state.qvel, _inverse(self._frame))
        return self._axes @ spin

    def set_positions(self, positions: Floats) -> None:
        turn = _turn(positions @ self._axes)
        self._state.qpos[:] = _product(self._frame, _inverse(self._start), turn, _inverse(self._frame))
        self._state.qvel[:] = 0


@dataclass
class _Servo:
    """One actuator, which follows the file until it is first commanded."""

    index: int
    kp: float
    kv: float
    damping: float
    mode: str | None

    def apply(self, model: Any) -> None:
        # A drive's damping that was too much for the timestep is in the joint, and counts here all the same.
        gain, stiffness, damping = {
            "position": (self.kp, self.kp, self.kv),
            "velocity": (self.kv + self.damping, 0, self.kv),
            "force": (1, 0, 0),
        }[self.mode or "force"]
        actuator = model.actuator(self.index)
        actuator.forcerange[:] = np.sort(actuator.forcerange * actuator.gear[0])
        actuator.gear[0] = 1
        actuator.ctrllimited[0] = False
        actuator.biastype[0] = mujoco.mjtBias.mjBIAS_AFFINE
        actuator.gainprm[0] = gain
        actuator.biasprm[:3] = 0, -stiffness, -damping


def _make_servo(model: Any, joint: int) -> _Servo:
    on_joint = (model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)) & (model.actuator_trnid[:, 0] == joint)
    index, dof = int(np.flatnonzero(on_joint)[0]), model.jnt_dofadr[joint]
    kp, kv = -model.actuator_biasprm[index, 1:3]
    mode = "position" if kp > 0 else "velocity" if kv > 0 else None
    if kp == 0:
        inertia, frequency = 1 / model.dof_invweight0[dof], _SERVO_FREQUENCY / model.opt.timestep
        kp, kv = inertia * frequency**2, kv or 2 * inertia * frequency
    return _Servo(index, kp, kv, model.dof_damping[dof], mode)


class Coordinates:
    """An entity's degrees of freedom in the simulation."""

    def __init__(self, simulation: Simulation, entity: Entity) -> None:
        self._simulation = simulation
        self._name = entity.name
        self._balls: list[_Ball] = []
        self._servos: dict[int, _Servo] = {}
        model = simulation.model
        joints: list[int] = []
        for link in entity.links if entity.n_dofs else ():
            # A body has MuJoCo's joints in the order of the link's own.
            following = model.body_jntadr[simulation.body(link).index]
            for joint in link.joints:
                if joint.type == "spherical":
                    self._balls.append(_Ball(joint, simulation.data.joint(following)))
                    joints += [following] * 3
                else:
                    joints += range(following, following + len(joint.dofs_idx_local))
                following = joints[-1] + 1 if joint.dofs_idx_local else following
        self._joints = np.array(joints, np.intp)

    def _chosen(self, indices: ArrayLike | None) -> Any:
        every = np.arange(len(self._joints))
        return every if indices is None else every[np.ravel(np.asarray(indices, np.intp))]

    def positions(self, indices: ArrayLike | None) -> Floats:
        values = self._simulation.data.qpos[self._simulation.model.jnt_qposadr[self._joints]]
        for ball in self._balls:
            values[ball.places] = ball.positions()
        return np.asarray(values[self._chosen(indices)])

    def velocities(self, indices: ArrayLike | None) -> Floats:
        values = self._simulation.data.qvel[self._simulation.model.jnt_dofadr[self._joints]]
        for ball in self._balls:
            values[ball.places] = ball.velocities()
        return np.asarray(values[self._chosen(indices)])

    def set_positions(self, positions: ArrayLike, indices: ArrayLike | None) -> None:
        model, data = self._simulation.model, self._simulation.data
        chosen, values = self._chosen(indices), self.positions(None)
        values[chosen] = _finite("position", positions, len(chosen))
        for joint, value in zip(self._joints[chosen], values[chosen]):
            if _is_scalar(model.jnt_type[joint]):
                data.joint(joint).qpos[0], data.joint(joint).qvel[0] = value, 0
        for ball in self._balls:
            if np.isin(ball.places, chosen).any():
                ball.set_positions(values[ball.places])
        self._simulation.is_posed = False

    def command(self, what: str, values: ArrayLike, indices: ArrayLike | None) -> None:
        """Sets a gain, "kp" or "kv", or else a target: "position", "velocity" or "force"."""
        model, chosen = self._simulation.model, self._chosen(indices)
        joints = self._joints[chosen].tolist()
        if not all(_is_scalar(model.jnt_type[joint]) for joint in joints):
            raise UnsupportedError(
                f"{self._name}: a spherical joint keeps the drive of its file; leave it out of dofs_idx_local"
            )
        for joint, value in zip(joints, _finite(what, values, len(chosen))):
            if joint not in self._servos:
                self._servos[joint] = _make_servo(model, joint)
                self._servos[joint].apply(model)
            servo = self._servos[joint]
            if what in ("kp", "kv"):
                setattr(servo, what, value)
                servo.apply(model)
                continue
            self._simulation.data.ctrl[servo.index] = value
            if servo.mode != what:
                servo.mode = what
                servo.apply(model)


class Simulation:
    """`model` and `data` are MuJoCo's. Controls are targets, and every hinge and slide has an actuator."""

    _DRIVE_FIELDS = ("forcerange", "gear", "ctrllimited", "biastype", "gainprm", "biasprm")

    def __init__(self, scene: Scene) -> None:
        self.model = compile_scene(scene, drivable=True, absolute_controls=True)
        self.data = mujoco.MjData(self.model)
        self.viewer: Viewer | None = None
        self.is_posed = False
        self._entities = list(scene.entities)
        self._bodies = self._match_bodies()
        # Gains are fitted to the model's timestep, so it may shrink but not grow.
        options = scene.sim_options
        self._substeps = max(options.substeps, math.ceil(options.dt / self.model.opt.timestep - 1e-9))
        self.model.opt.timestep = options.dt / self._substeps
        self._drives = {name: getattr(self.model, f"actuator_{name}").copy() for name in self._DRIVE_FIELDS}
        self.reset()

    def _match_bodies(self) -> dict[Link, Body]:
        """MJCF names each body after its link, and tells those of one name apart as name, name_2 and so on."""
        taken, bodies = Counter([b"world"]), {}
        for link in (link for entity in self._entities if not entity.is_deformable for link in entity.links):
            base = name = link.name or "body"
            while _folded(name) in taken:
                taken[_folded(base)] += 1
                name = f"{base}_{taken[_folded(base)]}"
            taken[_folded(name)] = 1
            bodies[link] = Body(self, self.model.body(name).id)
        return bodies

    def body(self, link: Link) -> Body:
        if link.entity.is_deformable:
            raise UnsupportedError(f"{link.name} is deformable and has no one pose; read scene.simulation.data")
        return self._bodies[link]

    def coordinates(self, entity: Entity) -> Coordinates:
        if entity not in self._coordinates:
            self._coordinates[entity] = Coordinates(self, entity)
        return self._coordinates[entity]

    def posed_data(self) -> Any:
        """A step leaves the bodies' poses one timestep behind the joints."""
        if not self.is_posed:
            mujoco.mj_kinematics(self.model, self.data)
            self.is_posed = True
        return self.data

    def reset(self) -> None:
        self._coordinates: dict[Entity, Coordinates] = {}
        for name, values in self._drives.items():
            getattr(self.model, f"actuator_{name}")[:] = values
        mujoco.mj_resetData(self.model, self.data)
        if self.model.nkey:
            mujoco.mj_resetDataKeyframe(self.model, self.data, 0)
        mujoco.mj_forward(self.model, self.data)
        self.is_posed = True

    def step(self) -> None:
        diverged = self.data.warning[mujoco.mjtWarning.mjWARN_BADQACC]
        diverged.number = 0
        mujoco.mj_step(self.model, self.data, self._substeps)
        self.is_posed = False
        if diverged.number:  # MuJoCo has started again from time 0, and would go on as if all were well.
            raise StateError("the simulation diverged; lower the gains, or raise SimOptions.substeps")
        if self.viewer:
            self.viewer.follow(self._substeps * self.model.opt.timestep)

    def open_viewer(self, options: ViewerOptions) -> None:
        from .viewer import Viewer

        as_colliders = [body.index for link, body in self._bodies.items() if link.entity.vis_mode == "collision"]
        self.viewer = Viewer(self.model, self.data, options, as_colliders)

    def close_viewer(self) -> None:
        viewer, self.viewer = self.viewer, None
        if viewer:
            viewer.close()
