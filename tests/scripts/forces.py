"""Imported by simulation.py."""

import warp as wp

GRAVITY = wp.constant(wp.vec3(0.0, -9.8, 0.0))


@wp.func
def compute_drag(velocity: wp.vec3, coefficient: float):
    return -coefficient * velocity


if __name__ == "__main__":
    print(GRAVITY, repr(GRAVITY), compute_drag(GRAVITY, 0.5), wp.length(GRAVITY), GRAVITY[1:])
    matrix = wp.mat22(1.0, 2.0, 3.0, 4.0)
    matrix[0][1] = 5.0
    print(
        matrix, [matrix * wp.vec2(1.0, 1.0)], wp.determinant(matrix), wp.float64(0.1), [wp.uint8(3)], wp.quat_identity()
    )
    print(wp.transform(), wp.quat(), wp.mat22(), wp.float32 is float, wp.zeros(1).dtype == wp.float32)
    print([wp.array([1.5]), wp.array([1]), wp.array([GRAVITY])])
    state = wp.rand_init(3)
    print(wp.randf(state), wp.randf(state), wp.transform(wp.vec3(1.0), wp.quat_identity()).p, wp.pi)
