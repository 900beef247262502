"""A ray-marched Mandelbulb on a chequered floor, with soft shadows and ambient occlusion."""

import warp as wp

POWER = 8.0
SURFACE = 0.0007  # How near a ray must come to count as a hit.
BOUND = 1.2  # The fractal lies inside a sphere of this radius.
FLOOR = -1.1
EYE = wp.vec3(2.3, 1.15, 2.9)
SUN = wp.vec3(-0.28, 0.74, 0.61)


@wp.func
def mandelbulb(point: wp.vec3) -> wp.vec2:
    """A distance that is safe to step, and how near the point's orbit came to the origin."""
    z = point
    radius = wp.length(z)
    slope = float(1.0)
    nearest = radius
    for _ in range(8):
        if radius > 2.0:
            break
        polar = wp.acos(z.y / radius) * POWER
        azimuth = wp.atan2(z.x, z.z) * POWER
        scale = wp.pow(radius, POWER - 1.0)
        slope = POWER * scale * slope + 1.0
        turned = wp.vec3(wp.sin(polar) * wp.sin(azimuth), wp.cos(polar), wp.sin(polar) * wp.cos(azimuth))
        z = turned * (scale * radius) + point
        radius = wp.length(z)
        nearest = wp.min(nearest, radius)
    return wp.vec2(0.5 * wp.log(radius) * radius / slope, nearest)


@wp.func
def march(origin: wp.vec3, ray: wp.vec3) -> wp.vec2:
    """How far along the ray the fractal is (negative if it is missed), and by what angle the ray cleared it."""
    middle = -wp.dot(origin, ray)
    chord = middle * middle - wp.length_sq(origin) + 2.0 * BOUND * BOUND
    clearance = float(1.0)
    if chord > 0.0:
        travelled = wp.max(middle - wp.sqrt(chord), 0.01)
        while travelled < middle + wp.sqrt(chord):
            gap = mandelbulb(origin + ray * travelled).x
            if gap < SURFACE:
                return wp.vec2(travelled, 0.0)
            clearance = wp.min(clearance, gap / travelled)
            travelled += gap
    return wp.vec2(-1.0, clearance)


@wp.func
def surface_normal(point: wp.vec3) -> wp.vec3:
    slope = wp.vec3()
    for corner in range(4):
        offset = wp.vec3(float(corner & 1), float(corner >> 1), float((corner ^ corner >> 1) & 1)) - wp.vec3(0.5)
        slope += offset * mandelbulb(point + offset * SURFACE).x
    return wp.normalize(slope)


@wp.func
def shade(ray: wp.vec3) -> wp.vec3:
    sky = wp.lerp(wp.vec3(0.62, 0.66, 0.74), wp.vec3(0.16, 0.3, 0.62), wp.clamp(ray.y * 3.0, 0.0, 1.0))
    depth = march(EYE, ray).x
    normal = wp.vec3(0.0, 1.0, 0.0)
    if depth > 0.0:
        point = EYE + ray * depth
        normal = surface_normal(point)
        orbit = wp.smoothstep(0.55, 1.05, mandelbulb(point).y)
        colour = wp.lerp(wp.vec3(0.5, 0.04, 0.02), wp.vec3(0.95, 0.58, 0.16), orbit * orbit)
        openness = 0.1 + 0.9 * orbit
    elif ray.y < 0.0:
        depth = (FLOOR - EYE.y) / ray.y
        point = EYE + ray * depth
        colour = wp.vec3(0.2, 0.23, 0.28) * (1.0 + 0.6 * float(int(wp.floor(point.x) + wp.floor(point.z)) & 1))
        openness = 1.0 - 1.1 / wp.length_sq(point)
    else:
        return sky

    sunlit = wp.max(wp.dot(normal, SUN), 0.0) * wp.min(14.0 * march(point + normal * 0.003, SUN).y, 1.0)
    light = wp.vec3(1.5, 1.3, 1.05) * sunlit + wp.vec3(0.4, 0.48, 0.62) * (openness * (0.7 + 0.3 * normal.y))
    glint = 0.4 * sunlit * wp.pow(wp.max(wp.dot(normal, wp.normalize(SUN - ray)), 0.0), 48.0)
    return wp.lerp(sky, wp.cw_mul(colour, light) + wp.vec3(glint), wp.exp(-0.0006 * depth * depth * depth))


@wp.kernel
def render(samples: int, image: wp.array2d[wp.vec3ub]) -> None:
    """Averages samples x samples rays for each pixel."""
    row, column = wp.tid()
    forward = -wp.normalize(EYE + wp.vec3(0.0, 0.12, 0.0))
    right = wp.normalize(wp.cross(forward, wp.vec3(0.0, 1.0, 0.0)))
    down = wp.cross(forward, right)
    height = float(image.shape[0])

    total = wp.vec3()
    for sample in range(samples * samples):
        x = float(column) + float(sample % samples) / float(samples) - 0.5 * float(image.shape[1])
        y = float(row) + float(sample // samples) / float(samples) - 0.5 * height
        total += shade(wp.normalize(forward * (1.4 * height) + right * x + down * y))

    pixel = wp.vec3ub()
    for channel in range(3):
        pixel[channel] = wp.uint8(255.0 * wp.pow(wp.min(total[channel] / float(samples * samples), 1.0), 1.0 / 2.2))
    image[row, column] = pixel
