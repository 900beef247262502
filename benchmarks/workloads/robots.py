"""Batched robotics: the first axis of every array is the world, and the others are short."""

from dataclasses import replace

import numpy as np
from numba import prange

from benchmarks.toolkit import F, add, clamp, compose, load, mul, parallel, rotate, uniform, unit_vectors, zeros
from benchmarks.workload import Array, Builder, Workload, backward


def actuators(rng: np.random.Generator, scale: float) -> Workload:
    """A thread for each motor of each world, which looks up its joint and its kind in the model."""
    source = """
@wp.kernel
def k(joint: wp.array[int], kind: wp.array[int], gains: wp.array2d[wp.vec2], limit: wp.array[float],
      q: wp.array2d[float], qd: wp.array2d[float], control: wp.array2d[float], torque: wp.array2d[float]):
    world, motor = wp.tid()
    j = joint[motor]
    gain = gains[world % gains.shape[0], motor]
    requested = control[world, motor]
    if kind[motor] == 1:
        requested = gain[0] * (requested - q[world, j]) - gain[1] * qd[world, j]
    elif kind[motor] == 2:
        requested = gain[1] * (requested - qd[world, j])
    torque[world, motor] = wp.clamp(requested, -limit[motor], limit[motor])
"""

    def reference(
        joint: Array, kind: Array, gains: Array, limit: Array, q: Array, qd: Array, control: Array, torque: Array
    ) -> None:
        for world in prange(len(q)):
            gain = gains[world % len(gains)]
            for motor in range(len(joint)):
                j, requested = joint[motor], control[world, motor]
                if kind[motor] == 1:
                    requested = gain[motor, 0] * (requested - q[world, j]) - gain[motor, 1] * qd[world, j]
                elif kind[motor] == 2:
                    requested = gain[motor, 1] * (requested - qd[world, j])
                torque[world, motor] = clamp(requested, -limit[motor], limit[motor])

    n = int(200_000 * scale)
    arguments = {"joint": 6 + rng.permutation(12).astype(np.int32), "kind": np.arange(12, dtype=np.int32) % 3}
    arguments |= {"gains": uniform(rng, 1, 3, 1, 12, 2), "limit": uniform(rng, 1, 2, 12)}
    arguments |= {"q": uniform(rng, -1, 1, n, 18), "qd": uniform(rng, -1, 1, n, 18)}
    arguments |= {"control": uniform(rng, -1, 1, n, 12), "torque": zeros(n, 12)}
    return Workload(source, (n, 12), arguments, reference=parallel(reference))


def kinematics(rng: np.random.Generator, scale: float) -> Workload:
    """A thread walks down each world's tree of links, reading the poses that it has written."""
    source = """
@wp.kernel
def k(parent: wp.array[int], anchor: wp.array[wp.vec3], axis: wp.array[wp.vec3], q: wp.array2d[float],
      pose: wp.array2d[wp.transform]):
    world = wp.tid()
    for link in range(parent.shape[0]):
        local = wp.transform(anchor[link], wp.quat_from_axis_angle(axis[link], q[world, link]))
        if parent[link] >= 0:
            pose[world, link] = pose[world, parent[link]] * local
        else:
            pose[world, link] = local
"""

    def reference(parent: Array, anchor: Array, axis: Array, q: Array, pose: Array) -> None:
        for world in prange(len(q)):
            for link in range(len(parent)):
                half = F(0.5) * q[world, link]
                x, y, z = mul(load(axis, link), np.sin(half))
                position, turn = load(anchor, link), (x, y, z, np.cos(half))
                if parent[link] >= 0:
                    p = pose[world, parent[link]]
                    above = (p[3], p[4], p[5], p[6])
                    position, turn = add((p[0], p[1], p[2]), rotate(above, position)), compose(above, turn)
                out = pose[world, link]
                out[0], out[1], out[2] = position
                out[3], out[4], out[5], out[6] = turn

    n = int(60_000 * scale)
    parent = np.array([-1, 0, 1, 2, 0, 4, 5, 0, 7, 8, 0, 10, 11], np.int32)
    arguments = {"parent": parent, "anchor": rng.random((13, 3), F), "axis": unit_vectors(rng, 13, 3)}
    arguments |= {"q": uniform(rng, -2, 2, n, 13), "pose": zeros(n, 13, 7)}
    return Workload(source, (n,), arguments, reference=parallel(reference))


def cholesky(rng: np.random.Generator, scale: float) -> Workload:
    """Factors each world's mass matrix."""
    source = """
@wp.kernel
def k(mass: wp.array3d[float], lower: wp.array3d[float]):
    world = wp.tid()
    for i in range(mass.shape[1]):
        for j in range(i + 1):
            rest = mass[world, i, j]
            for m in range(j):
                rest -= lower[world, i, m] * lower[world, j, m]
            if i == j:
                lower[world, i, j] = wp.sqrt(rest)
            else:
                lower[world, i, j] = rest / lower[world, j, j]
"""

    def reference(mass: Array, lower: Array) -> None:
        for world in prange(len(mass)):
            for i in range(mass.shape[1]):
                for j in range(i + 1):
                    rest = mass[world, i, j]
                    for m in range(j):
                        rest -= lower[world, i, m] * lower[world, j, m]
                    lower[world, i, j] = np.sqrt(rest) if i == j else rest / lower[world, j, j]

    n = int(20_000 * scale)
    mass = 18 * np.eye(18, dtype=F) + uniform(rng, -0.5, 0.5, n, 18, 18)
    return Workload(source, (n,), {"mass": mass, "lower": zeros(n, 18, 18)}, reference=parallel(reference))


def rollout(rng: np.random.Generator, scale: float) -> Workload:
    """Steps a driven pendulum through a sequence of controls, and sums a cost."""
    source = """
@wp.kernel
def k(start: wp.array[float], control: wp.array2d[float], cost: wp.array[float]):
    world = wp.tid()
    angle = start[world]
    speed = float(0.0)
    total = float(0.0)
    for t in range(control.shape[1]):
        u = control[world, t]
        speed += 0.02 * (u - 9.8 * wp.sin(angle) - 0.1 * speed)
        angle += 0.02 * speed
        total += angle * angle + 0.01 * u * u
    cost[world] = total
"""

    def reference(start: Array, control: Array, cost: Array) -> None:
        for world in prange(len(start)):
            angle, speed, total = start[world], F(0), F(0)
            for t in range(control.shape[1]):
                u = control[world, t]
                speed += F(0.02) * (u - F(9.8) * np.sin(angle) - F(0.1) * speed)
                angle += F(0.02) * speed
                total += angle * angle + F(0.01) * u * u
            cost[world] = total

    n = int(40_000 * scale)
    arguments = {"start": uniform(rng, -2, 2, n), "control": uniform(rng, -1, 1, n, 50), "cost": zeros(n)}
    return Workload(source, (n,), arguments, reference=parallel(reference))


def rollout_backward(rng: np.random.Generator, scale: float) -> Workload:
    """Warp does not restore the variables that a dynamic loop overwrites, so NumPy gives the gradient."""
    workload = backward(rollout, "cost")(rng, scale)
    control, seed = workload.array("control").T, workload.adjoints["cost"]
    angles, speed = [workload.array("start").astype(np.float64)], np.zeros(len(seed))
    for u in control:
        speed = speed + 0.02 * (u - 9.8 * np.sin(angles[-1]) - 0.1 * speed)
        angles.append(angles[-1] + 0.02 * speed)
    by_angle, by_speed, by_control = np.zeros(len(seed)), np.zeros(len(seed)), np.zeros_like(control)
    for t in reversed(range(len(control))):
        by_angle += 2 * seed * angles[t + 1]
        by_speed += 0.02 * by_angle
        by_control[t] = 0.02 * (by_speed + seed * control[t])
        by_angle -= 0.02 * 9.8 * np.cos(angles[t]) * by_speed
        by_speed *= 1 - 0.02 * 0.1
    return replace(workload, expected={"start.grad": by_angle, "control.grad": by_control.T})


WORKLOADS: dict[str, Builder] = {
    "actuators": actuators,
    "actuators_backward": backward(actuators, "torque", tolerance=1e-2),
    "kinematics": kinematics,
    "kinematics_backward": backward(kinematics, "pose"),
    "cholesky": cholesky,
    "rollout": rollout,
    "rollout_backward": rollout_backward,
}
