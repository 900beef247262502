"""Reference implementations in Taichi, with its default settings."""

from typing import Any

import taichi as ti
from taichi.math import clamp, cross, dot, length, mix

Vec3: Any = ti.math.vec3
Vec4: Any = ti.math.vec4
Halves: Any = ti.types.ndarray(ti.f16)
Floats: Any = ti.types.ndarray(ti.f32)
Doubles: Any = ti.types.ndarray(ti.f64)
Bytes: Any = ti.types.ndarray(ti.u8)
SignedBytes: Any = ti.types.ndarray(ti.i8)
Ints: Any = ti.types.ndarray(ti.i32)
Longs: Any = ti.types.ndarray(ti.i64)
Keys: Any = ti.types.ndarray(ti.u64)
Vec2s: Any = ti.types.ndarray(ti.math.vec2)
Vec3s: Any = ti.types.ndarray(Vec3)
Vec4s: Any = ti.types.ndarray(Vec4)
Vec3ds: Any = ti.types.ndarray(ti.types.vector(3, ti.f64))
Vec3is: Any = ti.types.ndarray(ti.math.ivec3)
Vec4is: Any = ti.types.ndarray(ti.math.ivec4)
Poses: Any = ti.types.ndarray(ti.types.vector(7, ti.f32))
Mat33s: Any = ti.types.ndarray(ti.math.mat3)
Mat44s: Any = ti.types.ndarray(ti.math.mat4)

DIFFERENTIABLE = ("actuators", "advect", "skinning", "spline", "tone_map", "transpose", "vertex_normals")
"""Taichi 1.7.4 crashes in the backward pass of an inner loop, and takes minutes to compile that of a matrix product."""


@ti.kernel
def lennard_jones_f64(box: ti.f64, x: Vec3ds, neighbours: Ints, force: Vec3ds):
    for i in range(x.shape[0]):
        total = ti.Vector.zero(ti.f64, 3)
        for n in range(neighbours.shape[1]):
            d = x[i] - x[neighbours[i, n]]
            d -= box * ti.round(d / box)
            r2 = dot(d, d) + 0.5
            if r2 < 6.25:
                s2 = 1 / r2
                s6 = s2 * s2 * s2
                total += d * (24 * s2 * s6 * (2 * s6 - 1))
        force[i] = total


@ti.kernel
def kepler_f64(mean: Doubles, eccentricity: Doubles, anomaly: Doubles):
    for i in range(mean.shape[0]):
        m, e = mean[i], eccentricity[i]
        angle = m + 0.5 * e
        for _ in range(50):
            step = (angle - e * ti.sin(angle) - m) / (1 - e * ti.cos(angle))
            angle -= step
            if abs(step) < 1e-12:
                break
        anomaly[i] = angle


@ti.kernel
def adam_f16(rate: float, g: Halves, m: Floats, v: Floats, w: Halves):
    for i in range(g.shape[0]):
        slope = float(g[i])
        m[i] = 0.9 * m[i] + 0.1 * slope
        v[i] = 0.999 * v[i] + 0.001 * slope * slope
        w[i] = ti.f16(float(w[i]) - rate * m[i] / (ti.sqrt(v[i]) + 1e-8))


@ti.kernel
def rms_norm_f16(x: Halves, gain: Floats, y: Halves):
    for row in range(x.shape[0]):
        squares = 0.0
        for c in range(64):
            squares += float(x[row, c]) ** 2
        inverse = 1 / ti.sqrt(squares / 64 + 1e-5)
        for c in range(64):
            value = float(x[row, c]) * inverse * gain[c]
            y[row, c] = ti.f16(value / (1 + ti.exp(-value)))


@ti.func
def spread(cell: int) -> ti.u64:
    v = ti.u64(cell)
    v = (v | (v << 32)) & ti.u64(0x1F00000000FFFF)
    v = (v | (v << 16)) & ti.u64(0x1F0000FF0000FF)
    v = (v | (v << 8)) & ti.u64(0x100F00F00F00F00F)
    v = (v | (v << 4)) & ti.u64(0x10C30C30C30C30C3)
    return (v | (v << 2)) & ti.u64(0x1249249249249249)


@ti.kernel
def morton_u64(slots: int, cells: Vec3is, keys: Keys, slot: Ints):
    for i in range(cells.shape[0]):
        key = spread(cells[i].x) | (spread(cells[i].y) << 1) | (spread(cells[i].z) << 2)
        keys[i] = key
        slot[i] = int(((key ^ (key >> 31)) * ti.u64(0x2545F4914F6CDD1D)) >> 33) % slots


@ti.kernel
def life_u8(cells: Bytes, following: Bytes):
    for i, j in cells:
        alive = 0
        for di, dj in ti.static(ti.ndrange((-1, 2), (-1, 2))):
            alive += int(cells[(i + di) % cells.shape[0], (j + dj) % cells.shape[1]])
        following[i, j] = ti.u8(1 if alive == 3 or (alive == 4 and cells[i, j] != 0) else 0)


@ti.kernel
def covariance_mat44(noise: float, model: Mat44s, prior: Mat44s, predicted: Mat44s):
    for i in range(model.shape[0]):
        predicted[i] = model[i] @ prior[i] @ model[i].transpose() + noise * ti.Matrix.identity(float, 4)


@ti.kernel
def transpose(a: Floats, symmetric: Floats):
    for i, j in a:
        symmetric[i, j] = 0.5 * (a[i, j] + a[j, i])


@ti.kernel
def column_views(samples: Floats, roughness: Floats):
    for channel in range(roughness.shape[0]):
        total = 0.0
        for t in range(samples.shape[0] // 2):
            total += (samples[2 * t, channel] - samples[2 * t + 1, channel]) ** 2
        roughness[channel] = total


@ti.kernel
def tone_map(image: Floats, balance: Floats, shown: Floats):
    for y, x, c in image:
        v = image[y, x, c] * balance[c]
        shown[y, x, c] = ti.sqrt(clamp(v * (2.5 * v + 0.03) / (v * (2.4 * v + 0.6) + 0.14), 0, 2))


@ti.kernel
def indexed(dt: float, v: Vec3s, v_rows: Ints, x: Vec3s, x_rows: Ints):
    for i in range(x_rows.shape[0]):
        x[x_rows[i]] = x[x_rows[i]] + v[v_rows[i]] * dt


@ti.func
def rotate(q: Vec4, v: Vec3) -> Vec3:
    twice = 2 * cross(q.xyz, v)
    return v + q.w * twice + cross(q.xyz, twice)


@ti.kernel
def fabric(turn: Vec4s, offset: Vec3s, tip: Vec3s):
    for i in range(tip.shape[0]):
        tip[i] = offset[i] + rotate(turn[i], Vec3(0.1, 0.2, 1))


@ti.kernel
def advect(flow: Vec2s, smoke: Floats, moved: Floats):
    for i, j in smoke:
        p = ti.Vector([i, j]) - flow[i, j]
        corner = ti.floor(p, int)
        last = ti.Vector([smoke.shape[0] - 1, smoke.shape[1] - 1])
        low, high, t = clamp(corner, 0, last), clamp(corner + 1, 0, last), p - corner
        near = mix(smoke[low.x, low.y], smoke[low.x, high.y], t.y)
        far = mix(smoke[high.x, low.y], smoke[high.x, high.y], t.y)
        moved[i, j] = mix(near, far, t.x)


@ti.kernel
def table_search(knots: Floats, values: Floats, x: Floats, y: Floats):
    for i in range(x.shape[0]):
        low, high = 0, knots.shape[0] - 1
        while high - low > 1:
            middle = (low + high) // 2
            if knots[middle] <= x[i]:
                low = middle
            else:
                high = middle
        y[i] = mix(values[low], values[low + 1], (x[i] - knots[low]) / (knots[low + 1] - knots[low]))


@ti.kernel
def skinning(bones: Mat44s, which: Vec4is, weights: Vec4s, rest: Vec3s, posed: Vec3s):
    for i in range(rest.shape[0]):
        total = Vec3(0)
        for n in ti.static(range(4)):
            total += weights[i][n] * (bones[which[i][n]] @ Vec4(rest[i], 1)).xyz
        posed[i] = total


@ti.kernel
def sph_density(side: int, starts: Ints, x: Vec3s, density: Floats):
    for i in range(x.shape[0]):
        p, total = x[i], 0.0
        low, high = ti.max(int(p) - 1, 0), ti.min(int(p) + 2, side)
        for a in range(low.x, high.x):
            for b in range(low.y, high.y):
                for c in range(low.z, high.z):
                    cell = (a * side + b) * side + c
                    for j in range(starts[cell], starts[cell + 1]):
                        gap = 1 - (p - x[j]).norm_sqr()
                        if gap > 0:
                            total += gap * gap * gap
        density[i] = total


@ti.kernel
def collatz(start: Longs, steps: Ints):
    for i in range(start.shape[0]):
        n, count = start[i], 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            count += 1
        steps[i] = count


@ti.kernel
def compaction(x: Vec3s, count: Ints, kept: Ints):
    for i in range(x.shape[0]):
        if x[i].norm_sqr() < 0.6875:
            slot = ti.atomic_add(count[0], 1)
            kept[slot % kept.shape[0]] = i


@ti.kernel
def hash_grid(x: Vec3s, counts: Ints, cell: Ints, rank: Ints):
    for i in range(x.shape[0]):
        p = ti.floor(x[i] * 4, int)
        c = abs((p.x * 92837) ^ (p.y * 689287) ^ (p.z * 283923)) % counts.shape[0]
        cell[i] = c
        rank[i] = ti.atomic_add(counts[c], 1)


@ti.kernel
def tetrahedra(x: Vec3s, v: Vec3s, nodes: Ints, rest: Mat33s, material: Floats, force: Vec3s):
    for t in range(nodes.shape[0]):
        a, b, c, d = nodes[t, 0], nodes[t, 1], nodes[t, 2], nodes[t, 3]
        shear, bulk, damping, inverse = material[t, 0], material[t, 1], material[t, 2], rest[t]
        f = ti.Matrix.cols([x[b] - x[a], x[c] - x[a], x[d] - x[a]]) @ inverse
        rate = ti.Matrix.cols([v[b] - v[a], v[c] - v[a], v[d] - v[a]]) @ inverse
        cofactor = ti.Matrix.cols([cross(f[:, 1], f[:, 2]), cross(f[:, 2], f[:, 0]), cross(f[:, 0], f[:, 1])])
        pressure = bulk * (f.determinant() - 1) - 0.75 * shear
        stress = f * (shear * (1 - 1 / (f.norm_sqr() + 1))) + cofactor * pressure + rate * damping
        pulls = inverse @ stress.transpose() / (6 * inverse.determinant())
        force[a] += pulls[0, :] + pulls[1, :] + pulls[2, :]
        force[b] -= pulls[0, :]
        force[c] -= pulls[1, :]
        force[d] -= pulls[2, :]


@ti.func
def closest(a: Vec3, b: Vec3, c: Vec3, p: Vec3) -> Vec3:
    s1, s2, s3 = dot(b - a, p - a), dot(b - a, p - b), dot(b - a, p - c)
    t1, t2, t3 = dot(c - a, p - a), dot(c - a, p - b), dot(c - a, p - c)
    w = Vec3(s2 * t3 - s3 * t2, s3 * t1 - s1 * t3, s1 * t2 - s2 * t1)
    if s1 <= 0 and t1 <= 0:
        w = Vec3(1, 0, 0)
    elif s2 >= 0 and t2 <= s2:
        w = Vec3(0, 1, 0)
    elif t3 >= 0 and s3 <= t3:
        w = Vec3(0, 0, 1)
    elif w.z <= 0 and s1 >= 0 and s2 <= 0:
        w = Vec3(-s2, s1, 0)
    elif w.y <= 0 and t1 >= 0 and t3 <= 0:
        w = Vec3(-t3, 0, t1)
    elif w.x <= 0 and t2 >= s2 and s3 >= t3:
        w = Vec3(0, s3 - t3, t2 - s2)
    return w / w.sum()


@ti.kernel
def cloth_contact(margin: float, x: Vec3s, v: Vec3s, pairs: Vec4is, force: Vec3s):
    for i in range(pairs.shape[0]):
        a, b, c, p = pairs[i]
        w = closest(x[a], x[b], x[c], x[p])
        gap = x[p] - (x[a] * w.x + x[b] * w.y + x[c] * w.z)
        distance, total = length(gap), Vec3(0)
        if 0.01 <= distance < margin:
            normal = gap / distance
            relative = v[p] - (v[a] * w.x + v[b] * w.y + v[c] * w.z)
            approach = dot(relative, normal)
            push = (margin - distance) * (100 - 10 * ti.min(approach, 0))
            slip = relative - normal * approach
            total = normal * push - slip * ti.min(20, 0.5 * push / (length(slip) + 0.001))
        force[i] = total


@ti.kernel
def particle_to_grid(x: Vec3s, v: Vec3s, affine: Mat33s, momentum: Vec3s, mass: Floats):
    for p in range(x.shape[0]):
        base = int(x[p] - 0.5)
        f = x[p] - base
        w = [0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]
        for a, b, c in ti.static(ti.ndrange(3, 3, 3)):
            offset, weight = ti.Vector([a, b, c]), w[a].x * w[b].y * w[c].z
            momentum[base + offset] += weight * (v[p] + affine[p] @ (offset - f))
            mass[base + offset] += weight


@ti.kernel
def actuators(
    joint: Ints, kind: Ints, gains: Vec2s, limit: Floats, q: Floats, qd: Floats, control: Floats, torque: Floats
):
    for world, motor in torque:
        j, gain, requested = joint[motor], gains[world % gains.shape[0], motor], control[world, motor]
        if kind[motor] == 1:
            requested = gain.x * (requested - q[world, j]) - gain.y * qd[world, j]
        elif kind[motor] == 2:
            requested = gain.y * (requested - qd[world, j])
        torque[world, motor] = clamp(requested, -limit[motor], limit[motor])


@ti.kernel
def kinematics(parent: Ints, anchor: Vec3s, axis: Vec3s, q: Floats, pose: Poses):
    for world in range(q.shape[0]):
        for link in range(parent.shape[0]):
            half = 0.5 * q[world, link]
            p, r = anchor[link], Vec4(axis[link] * ti.sin(half), ti.cos(half))
            if parent[link] >= 0:
                above = pose[world, parent[link]]
                s = above[3:]
                p = above[:3] + rotate(s, p)
                r = Vec4(s.w * r.xyz + r.w * s.xyz + cross(s.xyz, r.xyz), s.w * r.w - dot(s.xyz, r.xyz))
            pose[world, link] = ti.Vector([p.x, p.y, p.z, r.x, r.y, r.z, r.w])


@ti.kernel
def cholesky(mass: Floats, lower: Floats):
    for world in range(mass.shape[0]):
        for i in range(mass.shape[1]):
            for j in range(i + 1):
                rest = mass[world, i, j]
                for m in range(j):
                    rest -= lower[world, i, m] * lower[world, j, m]
                if i == j:
                    lower[world, i, j] = ti.sqrt(rest)
                else:
                    lower[world, i, j] = rest / lower[world, j, j]


@ti.kernel
def rollout(start: Floats, control: Floats, cost: Floats):
    for world in range(start.shape[0]):
        angle, speed, total = start[world], 0.0, 0.0
        for t in range(control.shape[1]):
            u = control[world, t]
            speed += 0.02 * (u - 9.8 * ti.sin(angle) - 0.1 * speed)
            angle += 0.02 * speed
            total += angle * angle + 0.01 * u * u
        cost[world] = total


@ti.kernel
def lattice_boltzmann(rate: float, f: Floats, following: Floats):
    for i, j in ti.ndrange(f.shape[1], f.shape[2]):
        pulled, momentum = ti.Vector.zero(float, 9), ti.Vector.zero(float, 2)
        for q in ti.static(range(9)):
            pulled[q] = f[q, (i - q // 3 + 1) % f.shape[1], (j - q % 3 + 1) % f.shape[2]]
            momentum += pulled[q] * ti.Vector([q // 3 - 1, q % 3 - 1])
        density = pulled.sum()
        u = momentum / density
        for q in ti.static(range(9)):
            weight = ti.static((4 if q // 3 == 1 else 1) * (4 if q % 3 == 1 else 1) / 36)
            along = 3 * (u.x * (q // 3 - 1) + u.y * (q % 3 - 1))
            calm = weight * density * (1 + along + 0.5 * along * along - 1.5 * dot(u, u))
            following[q, i, j] = mix(pulled[q], calm, rate)


@ti.kernel
def k_means(points: Floats, centres: Floats, label: Bytes, error: Floats):
    for i in range(points.shape[0]):
        best, nearest = 1e30, 0
        for c in range(centres.shape[0]):
            distance = 0.0
            for d in range(points.shape[1]):
                distance += (points[i, d] - centres[c, d]) ** 2
            if distance < best:
                best, nearest = distance, c
        label[i], error[i] = ti.u8(nearest), best


@ti.kernel
def tree_query(reach: float, low: Vec3s, high: Vec3s, probes: Vec3s, hits: Ints):
    for i in range(probes.shape[0]):
        p, stack, depth, count = probes[i], ti.Vector.zero(int, 24), 1, 0
        stack[0] = 1
        while depth > 0:
            depth -= 1
            node = stack[depth]
            if ti.max(low[node] - p, p - high[node]).max() > reach:
                continue
            if 2 * node >= low.shape[0]:
                count += 1
            else:
                stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
                depth += 2
        hits[i] = count


@ti.kernel
def capsules(pairs: Ints, size: Vec2s, centre: Vec3s, axis: Vec3s, gap: Floats, normal: Vec3s):
    for world, pair in gap:
        a, b = pairs[pair, 0], pairs[pair, 1]
        u, v, d = axis[world, a], axis[world, b], centre[world, b] - centre[world, a]
        cosine = dot(u, v)
        s = clamp((dot(d, u) - cosine * dot(d, v)) / (1.01 - cosine * cosine), -size[a].y, size[a].y)
        t = clamp(s * cosine - dot(d, v), -size[b].y, size[b].y)
        between = d + v * t - u * clamp(dot(d, u) + t * cosine, -size[a].y, size[a].y)
        gap[world, pair] = length(between) - size[a].x - size[b].x
        normal[world, pair] = between / (length(between) + 0.01)


@ti.kernel
def tridiagonal_f64(mixing: Doubles, heat: Doubles, upper: Doubles, solved: Doubles):
    for column in range(heat.shape[1]):
        factor, carried = ti.f64(0.0), ti.f64(0.0)
        for level in range(heat.shape[0]):
            m = mixing[level, column]
            pivot = 1 + m * (2 - factor)
            factor, carried = m / pivot, (heat[level, column] + m * carried) / pivot
            upper[level, column], solved[level, column] = factor, carried
        for back in range(2, heat.shape[0] + 1):
            level = heat.shape[0] - back
            carried = solved[level, column] + upper[level, column] * carried
            solved[level, column] = carried


@ti.kernel
def red_black(colour: int, solid: SignedBytes, source: Floats, p: Floats):
    for i, j in ti.ndrange((1, p.shape[0] - 1), (1, p.shape[1] - 1)):
        if (i + j) % 2 == colour and solid[i, j] == 0:
            p[i, j] = 0.25 * (p[i - 1, j] + p[i + 1, j] + p[i, j - 1] + p[i, j + 1] - source[i, j])


@ti.kernel
def fir_filter(taps: Floats, sound: Floats, halved: Floats):
    for channel, t in halved:
        total = 0.0
        for n in range(taps.shape[0]):
            total += taps[n] * sound[channel, 2 * t + n]
        halved[channel, t] = total


@ti.kernel
def depth_splat(focal: float, points: Vec3s, depth: Floats):
    for i in points:
        p = points[i]
        u = ti.floor(focal * p.x / p.z, int) + depth.shape[1] // 2
        v = ti.floor(focal * p.y / p.z, int) + depth.shape[0] // 2
        if 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0]:
            ti.atomic_min(depth[v, u], p.z)


@ti.kernel
def edit_distance(query: Bytes, words: Bytes, lengths: Ints, distance: Ints):
    for w in lengths:
        row = ti.Vector.zero(int, 16)
        for j in range(query.shape[0] + 1):
            row[j] = j
        for i in range(lengths[w]):
            diagonal = row[0]
            row[0] = i + 1
            for j in range(query.shape[0]):
                replaced = diagonal + ti.select(words[w, i] == query[j], 0, 1)
                diagonal = row[j + 1]
                row[j + 1] = ti.min(replaced, ti.min(diagonal, row[j]) + 1)
        distance[w] = row[query.shape[0]]


@ti.kernel
def spline(control: Vec3s, at: Floats, points: Vec3s):
    for i in at:
        span = int(at[i])
        t = at[i] - span
        s = 1 - t
        ends = control[span] * (s * s * s) + control[span + 3] * (t * t * t)
        middle = control[span + 1] * (4 + t * t * (3 * t - 6)) + control[span + 2] * (4 + s * s * (3 * s - 6))
        points[i] = (ends + middle) / 6


@ti.kernel
def bilateral(radius: int, image: Floats, smooth: Floats):
    for y, x in image:
        total, weights = 0.0, 0.0
        for v in range(ti.max(y - radius, 0), ti.min(y + radius + 1, image.shape[0])):
            for u in range(ti.max(x - radius, 0), ti.min(x + radius + 1, image.shape[1])):
                step = image[v, u] - image[y, x]
                weight = ti.exp(-0.2 * ((u - x) * (u - x) + (v - y) * (v - y)) - 8 * step * step)
                total += weight * image[v, u]
                weights += weight
        smooth[y, x] = total / weights


@ti.kernel
def vertex_normals(x: Vec3s, corners: Ints, normals: Vec3s):
    for t in range(corners.shape[0]):
        normal = cross(x[corners[t, 1]] - x[corners[t, 0]], x[corners[t, 2]] - x[corners[t, 0]])
        for c in ti.static(range(3)):
            normals[corners[t, c]] += normal


@ti.kernel
def ray_spheres(spheres: Vec4s, rays: Vec3s, hit: Ints, depth: Floats):
    for i in rays:
        direction, nearest, found = rays[i].normalized(), 100.0, -1
        for s in range(spheres.shape[0]):
            centre = spheres[s].xyz
            along = dot(centre, direction)
            inside = spheres[s].w * spheres[s].w - dot(centre, centre) + along * along
            if inside > 0 and 0 < along - ti.sqrt(inside) < nearest:
                nearest, found = along - ti.sqrt(inside), s
        hit[i], depth[i] = found, nearest


@ti.kernel
def dense_layer(weights: Floats, bias: Floats, x: Floats, y: Floats):
    for sample, unit in y:
        total = bias[unit]
        for n in range(x.shape[1]):
            total += weights[unit, n] * x[sample, n]
        y[sample, unit] = ti.tanh(total)


@ti.kernel
def reactions_f64(heat: Doubles, mixture: Doubles, burnt: Doubles):
    for i in heat:
        fuel, ash, left = mixture[i, 0], mixture[i, 1], ti.f64(1.0)
        while left > 0:
            rate = 20 * ti.exp(-2 / (heat[i] + ash))
            dt = ti.min(left, ti.f64(0.3) / rate)
            fuel, ash, left = fuel - fuel * (rate * dt), ash + fuel * (rate * dt), left - dt
        burnt[i, 0], burnt[i, 1] = fuel, ash
