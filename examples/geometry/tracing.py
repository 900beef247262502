"""A path tracer for a mesh and some spheres on a plane, and a knotted tube to use as the mesh."""

import warp as wp

SUN = wp.normalize(wp.vec3(-0.6, -0.5, 0.8))
EYE, TARGET = wp.vec3(1.2, -4.6, 3.0), wp.vec3(0.0, 0.0, 0.45)


@wp.func
def trace_knot(angle: float) -> wp.vec3:
    radius = 0.9 + 0.38 * wp.cos(3.0 * angle)
    return wp.vec3(radius * wp.cos(2.0 * angle), radius * wp.sin(2.0 * angle), 0.6 + 0.36 * wp.sin(3.0 * angle))


@wp.kernel
def make_knot(points: wp.array2d[wp.vec3], indices: wp.array3d[int]) -> None:
    i, j = wp.tid()
    rings, sides = points.shape[0], points.shape[1]
    along, around = wp.tau * float(i) / float(rings), wp.tau * float(j) / float(sides)
    tangent = wp.normalize(trace_knot(along + 0.01) - trace_knot(along - 0.01))
    side = wp.normalize(wp.cross(tangent, wp.vec3(0.0, 0.0, 1.0)))
    radius = 0.22 + 0.012 * wp.sin(24.0 * along + 6.0 * around)
    points[i, j] = trace_knot(along) + radius * (wp.cos(around) * side + wp.sin(around) * wp.cross(side, tangent))
    next_i, next_j = (i + 1) % rings, (j + 1) % sides
    quad = wp.vec4i(i * sides + j, next_i * sides + j, next_i * sides + next_j, i * sides + next_j)
    for k in range(3):
        indices[i, j, k] = quad[k]
        indices[i, j, 3 + k] = quad[(k + 2) % 4]


@wp.struct
class Scene:
    mesh: wp.uint64
    spheres: wp.uint64
    centers: wp.array[wp.vec3]
    radius: float


@wp.func
def find_hit(scene: Scene, origin: wp.vec3, direction: wp.vec3) -> tuple[float, wp.vec3, wp.vec3]:
    """Returns the distance, which is infinite for a miss, the normal and the albedo."""
    t, normal, albedo = float(wp.inf), wp.vec3(0.0, 0.0, 1.0), wp.vec3(0.62, 0.6, 0.56)
    if direction[2] < 0.0:
        t = -origin[2] / direction[2]
    hit = wp.mesh_query_ray(scene.mesh, origin, direction, t)
    if hit.result:
        t, normal, albedo = hit.t, hit.normal * hit.sign, wp.vec3(0.8, 0.27, 0.08)
    query, sphere = wp.bvh_query_ray(scene.spheres, origin, direction), int(0)
    while wp.bvh_query_next(query, sphere, t):
        offset = scene.centers[sphere] - origin
        along = wp.dot(offset, direction)
        distance = along - wp.sqrt(scene.radius * scene.radius - wp.length_sq(offset - along * direction))
        if distance > 0.0 and distance < t:
            t, normal, albedo = distance, wp.normalize(distance * direction - offset), wp.vec3(0.12, 0.42, 0.85)
    return t, normal, albedo


@wp.kernel
def render(scene: Scene, sample_count: int, image: wp.array2d[wp.vec3ub]) -> None:
    y, x = wp.tid()
    height, width = float(image.shape[0]), float(image.shape[1])
    forward = wp.normalize(TARGET - EYE)
    right = wp.normalize(wp.cross(forward, wp.vec3(0.0, 0.0, 1.0)))
    state, total = wp.rand_init(1, y * image.shape[1] + x), wp.vec3()
    for _ in range(sample_count):
        u, v = float(x) + wp.randf(state) - 0.5 * width, float(y) + wp.randf(state) - 0.5 * height
        direction = wp.normalize(1.9 * height * forward + u * right + v * wp.cross(forward, right))
        origin, weight, bounce_count = EYE, wp.vec3(1.0), int(0)
        while bounce_count < 3:
            t, normal, albedo = find_hit(scene, origin, direction)
            if t == wp.inf:
                total += wp.cw_mul(weight, wp.vec3(0.42, 0.52, 0.68))
                break
            origin, weight = origin + t * direction + 1e-3 * normal, wp.cw_mul(weight, albedo)
            if find_hit(scene, origin, wp.normalize(SUN + 0.08 * wp.sample_unit_sphere(state)))[0] == wp.inf:
                total += wp.cw_mul(weight, wp.vec3(1.0, 0.88, 0.7)) * wp.max(wp.dot(normal, SUN), 0.0)
            direction = wp.normalize(normal + wp.sample_unit_sphere_surface(state))
            bounce_count += 1
    for channel in range(3):
        image[y, x][channel] = wp.uint8(255.0 * wp.sqrt(total[channel] / float(sample_count)))
