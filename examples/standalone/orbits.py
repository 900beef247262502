"""Bodies that circle a unit mass at the origin."""

import warp as wp


@wp.struct
class Body:
    position: wp.vec2
    velocity: wp.vec2


@wp.kernel
def place(bodies: wp.array[Body]) -> None:
    i = wp.tid()
    outward = wp.vec2(wp.cos(float(i)), wp.sin(float(i)))
    bodies[i].position = outward
    bodies[i].velocity = wp.vec2(-outward.y, outward.x)


@wp.kernel
def step(bodies: wp.array[Body], dt: float, farthest: wp.array[float]) -> None:
    body = bodies[wp.tid()]
    radius = wp.length(body.position)
    body.velocity -= body.position * (dt / (radius * radius * radius))
    body.position += body.velocity * dt
    bodies[wp.tid()] = body
    wp.atomic_max(farthest, 0, radius)
