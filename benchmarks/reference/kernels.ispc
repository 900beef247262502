// Reference implementations. None checks an index. Each runs the range [begin, end) of its grid's first axis.

#define ARRAY(Name, T) struct Name { uniform T* uniform at; uniform int shape[4]; }
ARRAY(Floats, float);
ARRAY(Doubles, double);
ARRAY(Halves, unsigned int16);
ARRAY(Ints, int);
ARRAY(Longs, int64);

// The arguments come as one struct, `a`, whose fields are those of the Warp kernel.
#define REFERENCE(name, ...) \
    struct name##_arguments { __VA_ARGS__; }; \
    static inline void name##_body(uniform name##_arguments a, uniform int begin, uniform int end); \
    export void name(uniform name##_arguments* uniform a, uniform int begin, uniform int end) { \
        name##_body(*a, begin, end); \
    } \
    static inline void name##_body(uniform name##_arguments a, uniform int begin, uniform int end)

typedef float<3> Vec3;

static inline float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static inline Vec3 vec3(float x, float y, float z) {
    Vec3 v = {x, y, z};
    return v;
}

static inline Vec3 load3(uniform Floats a, int i) { return vec3(a.at[3 * i], a.at[3 * i + 1], a.at[3 * i + 2]); }

static inline uniform bool is_full_gang() { return popcnt(lanemask()) == programCount; }

// These two are for consecutive `i`. A full gang transposes in registers, rather than gathering or scattering.
static inline void load_row(uniform int* uniform at, uniform int width, int i, int v[]) {
    if (is_full_gang()) {
        uniform int* uniform first = at + width * extract(i, 0);
        if (width == 2) aos_to_soa2(first, &v[0], &v[1]);
        if (width == 3) aos_to_soa3(first, &v[0], &v[1], &v[2]);
        if (width == 4) aos_to_soa4(first, &v[0], &v[1], &v[2], &v[3]);
    } else {
        for (uniform int n = 0; n < width; ++n) v[n] = at[width * i + n];
    }
}

static inline void store3(uniform Floats a, int i, Vec3 v) {
    if (is_full_gang()) {
        soa_to_aos3(v.x, v.y, v.z, a.at + 3 * extract(i, 0));
    } else {
        a.at[3 * i] = v.x, a.at[3 * i + 1] = v.y, a.at[3 * i + 2] = v.z;
    }
}

REFERENCE(lennard_jones_f64, float box; Doubles x; Ints neighbours; Doubles force) {
    const uniform double box = a.box;
    const uniform int count = a.neighbours.shape[1];
    foreach (i = begin ... end) {
        const double<3> p = {a.x.at[3 * i], a.x.at[3 * i + 1], a.x.at[3 * i + 2]};
        double<3> total = 0;
        for (uniform int n = 0; n < count; ++n) {
            const int j = 3 * a.neighbours.at[i * count + n];
            double<3> d;
            for (uniform int axis = 0; axis < 3; ++axis) {
                d[axis] = p[axis] - a.x.at[j + axis];
                d[axis] -= box * round(d[axis] * (1 / box));
            }
            const double r2 = d.x * d.x + d.y * d.y + d.z * d.z + 0.5;
            const double s2 = 1 / r2;
            const double s6 = s2 * s2 * s2;
            if (r2 < 6.25) total += d * (24 * s2 * s6 * (2 * s6 - 1));
        }
        for (uniform int axis = 0; axis < 3; ++axis) a.force.at[3 * i + axis] = total[axis];
    }
}

REFERENCE(adam_f16, float rate; Halves g; Floats m, v; Halves w) {
    foreach (i = begin ... end) {
        const float slope = half_to_float(a.g.at[i]);
        const float m = 0.9 * a.m.at[i] + 0.1 * slope, v = 0.999 * a.v.at[i] + 0.001 * slope * slope;
        a.m.at[i] = m;
        a.v.at[i] = v;
        a.w.at[i] = float_to_half(half_to_float(a.w.at[i]) - a.rate * m / (sqrt(v) + 1e-8));
    }
}

// The lanes run along a row.
REFERENCE(rms_norm_f16, Halves x; Floats gain; Halves y) {
    for (uniform int row = begin; row < end; ++row) {
        float squares = 0;
        foreach (c = 0 ... 64) squares += half_to_float(a.x.at[64 * row + c]) * half_to_float(a.x.at[64 * row + c]);
        const uniform float inverse = 1 / sqrt(reduce_add(squares) / 64 + 1e-5);
        foreach (c = 0 ... 64) {
            const float value = half_to_float(a.x.at[64 * row + c]) * inverse * a.gain.at[c];
            a.y.at[64 * row + c] = float_to_half(value / (1 + exp(-value)));
        }
    }
}

static inline unsigned int64 spread(int cell) {
    unsigned int64 v = cell;
    v = (v | (v << 32)) & 0x1F00000000FFFFull;
    v = (v | (v << 16)) & 0x1F0000FF0000FFull;
    v = (v | (v << 8)) & 0x100F00F00F00F00Full;
    v = (v | (v << 4)) & 0x10C30C30C30C30C3ull;
    return (v | (v << 2)) & 0x1249249249249249ull;
}

// There is no vector integer division, so the remainder goes through doubles, where it is exact.
REFERENCE(morton_u64, int slots; Ints cells; Longs keys; Ints slot) {
    foreach (i = begin ... end) {
        int c[3];
        load_row(a.cells.at, 3, i, c);
        const unsigned int64 key = spread(c[0]) | (spread(c[1]) << 1) | (spread(c[2]) << 2);
        a.keys.at[i] = key;
        const int mixed = (int)(((key ^ (key >> 31)) * 0x2545F4914F6CDD1Dull) >> 33);
        a.slot.at[i] = mixed - a.slots * (int)((double)mixed / a.slots);
    }
}

REFERENCE(column_views, Floats samples, roughness) {
    const uniform int64 channels = a.samples.shape[1];
    foreach (channel = begin ... end) {
        float total = 0;
        for (uniform int t = 0; t < a.samples.shape[0]; t += 2) {
            const float d = (a.samples.at + t * channels)[channel] - (a.samples.at + (t + 1) * channels)[channel];
            total += d * d;
        }
        a.roughness.at[channel] = total;
    }
}

// The lanes run along a whole row of the image, through its channels.
REFERENCE(tone_map, Floats image, balance, shown) {
    const uniform int row = 3 * a.image.shape[1];
    const float red = a.balance.at[0], green = a.balance.at[1], blue = a.balance.at[2];
    foreach (i = begin * row ... end * row) {
        const unsigned int c = (unsigned int)i % 3u;
        const float v = a.image.at[i] * select(c == 0, red, select(c == 1, green, blue));
        a.shown.at[i] = sqrt(clamp(v * (2.5 * v + 0.03) / (v * (2.4 * v + 0.6) + 0.14), 0.0, 2.0));
    }
}

REFERENCE(advect, Floats flow, smoke, moved) {
    const uniform int rows = a.smoke.shape[0], columns = a.smoke.shape[1];
    for (uniform int i = begin; i < end; ++i) {
        foreach (j = 0 ... columns) {
            int flow[2];
            load_row((uniform int* uniform)a.flow.at, 2, i * columns + j, flow);
            const float x = i - floatbits(flow[0]), y = j - floatbits(flow[1]);
            const int r = floor(x), c = floor(y);
            const float s = x - r, t = y - c;
            const int top = clamp(r, 0, rows - 1) * columns, bottom = clamp(r + 1, 0, rows - 1) * columns;
            const int left = clamp(c, 0, columns - 1), right = clamp(c + 1, 0, columns - 1);
            const float near = a.smoke.at[top + left] * (1 - t) + a.smoke.at[top + right] * t;
            const float far = a.smoke.at[bottom + left] * (1 - t) + a.smoke.at[bottom + right] * t;
            a.moved.at[i * columns + j] = near * (1 - s) + far * s;
        }
    }
}

REFERENCE(table_search, Floats knots, values, x, y) {
    foreach (i = begin ... end) {
        const float x = a.x.at[i];
        int low = 0, high = a.knots.shape[0] - 1;
        while (high - low > 1) {
            const int middle = (low + high) >> 1;
            const bool below = a.knots.at[middle] <= x;
            low = select(below, middle, low);
            high = select(below, high, middle);
        }
        const float t = (x - a.knots.at[low]) / (a.knots.at[low + 1] - a.knots.at[low]);
        a.y.at[i] = a.values.at[low] * (1 - t) + a.values.at[low + 1] * t;
    }
}

REFERENCE(sph_density, int side; Ints starts; Floats x, density) {
    foreach (i = begin ... end) {
        const Vec3 p = load3(a.x, i);
        float total = 0;
        for (int u = max((int)p.x - 1, 0); u < min((int)p.x + 2, a.side); ++u) {
            for (int v = max((int)p.y - 1, 0); v < min((int)p.y + 2, a.side); ++v) {
                for (int w = max((int)p.z - 1, 0); w < min((int)p.z + 2, a.side); ++w) {
                    const int cell = (u * a.side + v) * a.side + w;
                    const int last = a.starts.at[cell + 1];
                    for (int j = a.starts.at[cell]; j < last; ++j) {
                        const Vec3 d = p - load3(a.x, j);
                        const float gap = max(1 - dot(d, d), 0.0);
                        total += gap * gap * gap;
                    }
                }
            }
        }
        a.density.at[i] = total;
    }
}

REFERENCE(collatz, Longs start; Ints steps) {
    foreach (i = begin ... end) {
        int count = 0;
        for (int64 n = a.start.at[i]; n != 1; ++count) n = select((n & 1) == 0, n >> 1, 3 * n + 1);
        a.steps.at[i] = count;
    }
}

// Returns weights that are yet to be divided by their sum.
static inline Vec3 closest(Vec3 a, Vec3 b, Vec3 c, Vec3 p) {
    const float s1 = dot(b - a, p - a), s2 = dot(b - a, p - b), s3 = dot(b - a, p - c);
    const float t1 = dot(c - a, p - a), t2 = dot(c - a, p - b), t3 = dot(c - a, p - c);
    const Vec3 areas = vec3(s2 * t3 - s3 * t2, s3 * t1 - s1 * t3, s1 * t2 - s2 * t1);
    Vec3 w = areas;
    if ((areas.x <= 0) & (t2 >= s2) & (s3 >= t3)) w = vec3(0, s3 - t3, t2 - s2);
    if ((areas.y <= 0) & (t1 >= 0) & (t3 <= 0)) w = vec3(-t3, 0, t1);
    if ((areas.z <= 0) & (s1 >= 0) & (s2 <= 0)) w = vec3(-s2, s1, 0);
    if ((t3 >= 0) & (s3 <= t3)) w = vec3(0, 0, 1);
    if ((s2 >= 0) & (t2 <= s2)) w = vec3(0, 1, 0);
    if ((s1 <= 0) & (t1 <= 0)) w = vec3(1, 0, 0);
    return w;
}

REFERENCE(cloth_contact, float margin; Floats x, v; Ints pairs; Floats force) {
    foreach (i = begin ... end) {
        int n[4];
        load_row(a.pairs.at, 4, i, n);
        const Vec3 q = load3(a.x, n[0]), r = load3(a.x, n[1]), s = load3(a.x, n[2]), p = load3(a.x, n[3]);
        Vec3 w = closest(q, r, s, p), force = 0;
        w *= 1 / (w.x + w.y + w.z);
        const Vec3 gap = p - (q * w.x + r * w.y + s * w.z);
        const float distance = sqrt(dot(gap, gap));
        if ((distance < a.margin) & (distance >= 0.01)) {
            const Vec3 normal = gap * (1 / distance);
            const Vec3 relative =
                load3(a.v, n[3]) - (load3(a.v, n[0]) * w.x + load3(a.v, n[1]) * w.y + load3(a.v, n[2]) * w.z);
            const float approach = dot(relative, normal);
            const float push = (a.margin - distance) * (100 - 10 * min(approach, 0.0));
            const Vec3 slip = relative - normal * approach;
            force = normal * push - slip * min(20.0, 0.5 * push / (sqrt(dot(slip, slip)) + 0.001));
        }
        store3(a.force, i, force);
    }
}

// The lanes run over a world's motors, whose part of the model stays in registers.
REFERENCE(actuators, Ints joint, kind; Floats gains, limit, q, qd, control, torque) {
    const uniform int motors = a.joint.shape[0], joints = a.q.shape[1];
    foreach (motor = 0 ... motors) {
        const int j = a.joint.at[motor], kind = a.kind.at[motor];
        const float limit = a.limit.at[motor];
        for (uniform int world = begin; world < end; ++world) {
            const uniform float* uniform gains = a.gains.at + 2 * motors * (world % a.gains.shape[0]);
            const float stiffness = gains[2 * motor], damping = gains[2 * motor + 1];
            const float control = (a.control.at + world * motors)[motor], speed = (a.qd.at + world * joints)[j];
            const float servo = stiffness * (control - (a.q.at + world * joints)[j]) - damping * speed;
            const float requested = select(kind == 1, servo, select(kind == 2, damping * (control - speed), control));
            (a.torque.at + world * motors)[motor] = clamp(requested, -limit, limit);
        }
    }
}

REFERENCE(rollout, Floats start, control, cost) {
    const uniform int steps = a.control.shape[1];
    foreach (world = begin ... end) {
        float angle = a.start.at[world], speed = 0, total = 0;
        for (uniform int t = 0; t < steps; ++t) {
            const float u = a.control.at[world * steps + t];
            speed += 0.02 * (u - 9.8 * sin(angle) - 0.1 * speed);
            angle += 0.02 * speed;
            total += angle * angle + 0.01 * u * u;
        }
        a.cost.at[world] = total;
    }
}
