// The kernels of kernels.py in plain CUDA: a thread for each element, an atomic for each thread, no bounds checks.
// Each takes the same arrays and then the grid's last extent. Its other axes are the blocks' y and z.

struct Vec3 { float x, y, z; };
struct alignas(16) Quat { float x, y, z, w; };
struct alignas(8) Ends { int a, b; };

#define FOR_THIS_THREAD(i) const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i >= n) return

extern "C" __global__ void saxpy(const float* x, const float* y, float* out, int n) {
    FOR_THIS_THREAD(i);
    out[i] = 2.5f * x[i] + y[i];
}

extern "C" __global__ void stencil(const float* u, float* out, int n) {
    FOR_THIS_THREAD(m);
    const int j = blockIdx.y, i = blockIdx.z, plane = gridDim.y * n, at = i * plane + j * n + m;
    if (i == 0 || j == 0 || m == 0 || i == gridDim.z - 1 || j == gridDim.y - 1 || m == n - 1) return;
    out[at] = 0.4f * u[at] + 0.1f * (u[at - plane] + u[at + plane] + u[at - n] + u[at + n] + u[at - 1] + u[at + 1]);
}

__device__ float normal_cdf(float d) {
    const float t = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    const float p = t * (0.31938153f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
    const float tail = 0.39894228f * expf(-0.5f * d * d) * p;
    return d > 0 ? 1 - tail : tail;
}

extern "C" __global__ void black_scholes(const float* spot, const float* strike, const float* years, float* out, int n) {
    FOR_THIS_THREAD(i);
    const float s = 0.3f * sqrtf(years[i]), d = (logf(spot[i] / strike[i]) + 0.065f * years[i]) / s;
    out[i] = spot[i] * normal_cdf(d) - strike[i] * expf(-0.02f * years[i]) * normal_cdf(d - s);
}

extern "C" __global__ void mandelbrot(float* out, int n) {
    FOR_THIS_THREAD(j);
    const float step = 2.5f / gridDim.y, cx = j * step - 2, cy = blockIdx.y * step - 1.25f;
    float x = 0, y = 0;
    int count = 0;
    for (; count < 256 && x * x + y * y < 4; ++count) {
        const float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    out[blockIdx.y * n + j] = count;
}

extern "C" __global__ void nbody(const Vec3* p, Vec3* out, int n) {
    FOR_THIS_THREAD(i);
    const Vec3 own = p[i];
    Vec3 pull = {0, 0, 0};
    for (int j = 0; j < n; ++j) {
        const float x = p[j].x - own.x, y = p[j].y - own.y, z = p[j].z - own.z;
        const float r2 = x * x + y * y + z * z + 0.01f, w = 1 / (r2 * sqrtf(r2));
        pull = {pull.x + x * w, pull.y + y * w, pull.z + z * w};
    }
    out[i] = pull;
}

extern "C" __global__ void rigid_step(const Quat* qs, const Vec3* ws, const Vec3* arms, Vec3* out, int n) {
    FOR_THIS_THREAD(i);
    const Quat q = qs[i];
    const Vec3 w = {ws[i].x * 0.005f, ws[i].y * 0.005f, ws[i].z * 0.005f}, a = arms[i];
    Quat t = {q.x + w.x * q.w + w.y * q.z - w.z * q.y, q.y + w.y * q.w + w.z * q.x - w.x * q.z,
              q.z + w.z * q.w + w.x * q.y - w.y * q.x, q.w - w.x * q.x - w.y * q.y - w.z * q.z};
    const float r = 1 / sqrtf(t.x * t.x + t.y * t.y + t.z * t.z + t.w * t.w);
    t = {t.x * r, t.y * r, t.z * r, t.w * r};
    const float c = 2 * t.w * t.w - 1, d = 2 * (t.x * a.x + t.y * a.y + t.z * a.z), s = 2 * t.w;
    out[i] = {a.x * c + t.x * d + (t.y * a.z - t.z * a.y) * s, a.y * c + t.y * d + (t.z * a.x - t.x * a.z) * s,
              a.z * c + t.z * d + (t.x * a.y - t.y * a.x) * s};
}

extern "C" __global__ void springs(const Vec3* p, const Ends* ends, Vec3* out, int n) {
    FOR_THIS_THREAD(i);
    const Ends e = ends[i];
    const float x = p[e.a].x - p[e.b].x, y = p[e.a].y - p[e.b].y, z = p[e.a].z - p[e.b].z;
    const float length = sqrtf(x * x + y * y + z * z), f = (length - 0.5f) / length;
    atomicAdd(&out[e.a].x, -x * f);
    atomicAdd(&out[e.a].y, -y * f);
    atomicAdd(&out[e.a].z, -z * f);
    atomicAdd(&out[e.b].x, x * f);
    atomicAdd(&out[e.b].y, y * f);
    atomicAdd(&out[e.b].z, z * f);
}

extern "C" __global__ void histogram(const float* x, int* out, int n) {
    FOR_THIS_THREAD(i);
    atomicAdd(&out[int(x[i] * 256)], 1);
}

// Floats that are not negative are ordered as their bits are.
extern "C" __global__ void nearest(const Vec3* p, int* out, int n) {
    FOR_THIS_THREAD(i);
    const float x = p[i].x - 2, y = p[i].y - 2, z = p[i].z - 2;
    atomicMin(out, __builtin_bit_cast(int, sqrtf(x * x + y * y + z * z)));
}

extern "C" __global__ void csr_product(const int* starts, const int* columns, const float* values, const float* x, float* out, int n) {
    FOR_THIS_THREAD(i);
    float total = 0;
    for (int e = starts[i]; e < starts[i + 1]; ++e) total += values[e] * x[columns[e]];
    out[i] = total;
}
