"""Tests between two triangles or two edges."""


@wp.func
def separates(axis: Any, a: Any, b: Any, c: Any, p: Any, q: Any, r: Any, tolerance: Any):
    """Whether the projections of the triangles on `axis` are more than `tolerance` apart."""
    da, db, dc = wp.dot(axis, a), wp.dot(axis, b), wp.dot(axis, c)
    dp, dq, dr = wp.dot(axis, p), wp.dot(axis, q), wp.dot(axis, r)
    above = wp.min(wp.min(dp, dq), dr) - wp.max(wp.max(da, db), dc)
    below = wp.min(wp.min(da, db), dc) - wp.max(wp.max(dp, dq), dr)
    return wp.max(above, below) > tolerance * wp.max(wp.abs(axis))


@wp.func
def intersect_tri_tri(v0: Any, v1: Any, v2: Any, u0: Any, u1: Any, u2: Any):
    """The separating axis test: the two normals, nine products of edges, and six edge normals within the plane."""
    a, b, c, p, q, r = v0 - v0, v1 - v0, v2 - v0, u0 - v0, u1 - v0, u2 - v0
    lower, upper = wp.min(wp.min(p, q), r), wp.max(wp.max(p, q), r)
    own_lower, own_upper = wp.min(wp.min(a, b), c), wp.max(wp.max(a, b), c)
    epsilon = v0.dtype(wp.static(1e-15 if v0.dtype == wp.float64 else 5e-7))
    tolerance = epsilon * wp.max(wp.max(upper, own_upper) - wp.min(lower, own_lower))
    if wp.max(wp.max(lower - own_upper, own_lower - upper)) > tolerance:
        return 0
    first_normal, second_normal = wp.cross(b, c), wp.cross(q - p, r - p)
    if separates(first_normal, a, b, c, p, q, r, tolerance) or separates(second_normal, a, b, c, p, q, r, tolerance):
        return 0
    normal = wp.where(wp.length_sq(first_normal) > wp.length_sq(second_normal), first_normal, second_normal)
    for _ in range(3):
        edge = b - a
        if (
            separates(wp.cross(edge, q - p), a, b, c, p, q, r, tolerance)
            or separates(wp.cross(edge, r - q), a, b, c, p, q, r, tolerance)
            or separates(wp.cross(edge, p - r), a, b, c, p, q, r, tolerance)
            or separates(wp.cross(edge, normal), a, b, c, p, q, r, tolerance)
            or separates(wp.cross(q - p, normal), a, b, c, p, q, r, tolerance)
        ):
            return 0
        a, b, c, p, q, r = b, c, a, q, r, p
    return 1


@wp.func
def project_on_edge(offset: wp.vec3, edge: wp.vec3, epsilon: float):
    fraction = 0.0
    if wp.length_sq(edge) > wp.max(epsilon, 0.0):
        fraction = wp.clamp(wp.dot(offset, edge) / wp.length_sq(edge), 0.0, 1.0)
    return fraction


@wp.func
def closest_point_edge_edge(p1: wp.vec3, q1: wp.vec3, p2: wp.vec3, q2: wp.vec3, epsilon: float):
    """Starts at the closest point of the first edge to the second's line, and projects back and forth once."""
    first, second, offset = q1 - p1, q2 - p2, p2 - p1
    normal = wp.cross(first, second)
    s = 0.0
    if wp.min(wp.length_sq(first), wp.length_sq(second)) > epsilon and wp.length_sq(normal) > 0.0:
        s = wp.clamp(wp.dot(wp.cross(offset, second), normal) / wp.length_sq(normal), 0.0, 1.0)
    t = project_on_edge(first * s - offset, second, epsilon)
    if t == 0.0 or t == 1.0:
        s = project_on_edge(offset + second * t, first, epsilon)
    return wp.vec3(s, t, wp.length(offset + second * t - first * s))
