"""A rope of point masses and springs, which hangs from a cart."""

import warp as wp

LINK = 0.1
STIFFNESS = 2000.0
DRAG = 0.2
GRAVITY = wp.vec2(0.0, -9.8)
DT = 0.004


@wp.kernel
def pull(position: wp.array[wp.vec2], force: wp.array[wp.vec2]) -> None:
    """One thread for each spring."""
    i = wp.tid()
    link = position[i + 1] - position[i]
    tension = STIFFNESS * (link - LINK * wp.normalize(link))
    force[i] += tension
    force[i + 1] -= tension


@wp.kernel
def move(
    position: wp.array[wp.vec2],
    velocity: wp.array[wp.vec2],
    force: wp.array[wp.vec2],
    speeds: wp.array[float],
    phase: int,
) -> None:
    """One thread for each mass, in place. The first is the cart, which has a speed for each phase."""
    i = wp.tid()
    if i == 0:
        velocity[i] = wp.vec2(speeds[phase], 0.0)
    else:
        velocity[i] += DT * (force[i] + GRAVITY - DRAG * velocity[i])
    position[i] += DT * velocity[i]


@wp.kernel
def miss(position: wp.array[wp.vec2], target: wp.vec2, loss: wp.array[float]) -> None:
    loss[0] = wp.length_sq(position[-1] - target)
