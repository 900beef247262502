// Measures the machine's memory bandwidth and FMA peak in C++, and what Weft makes of the same two jobs.
#include <oneapi/tbb/parallel_for.h>
#include <weft/weft.h>

#include <cstdio>

#include "stopwatch.h"

namespace {

#ifdef __AVX512F__
constexpr int lanes = 16;
#else
constexpr int lanes = 8;
#endif
using Vector = float __attribute__((vector_size(lanes * sizeof(float))));

constexpr int chains = 12;  // Enough independent ones to hide an FMA's latency.
constexpr int steps = 4096;

constexpr const char* source = R"(
    @wp.kernel
    def triad(s: float, a: wp.array[float], b: wp.array[float], c: wp.array[float]):
        i = wp.tid()
        a[i] = b[i] + s * c[i]

    Chains = wp.types.vector(12, float)

    @wp.kernel
    def fma(steps: int, s: float, out: wp.array[float]):
        x = Chains()
        for chain in range(12):
            x[chain] = out[wp.tid()] + float(chain)
        for _ in range(steps):
            x = x * s + Chains(s)
        out[wp.tid()] = wp.dot(x, Chains(1.0))
)";

template <class Body>
void parallel(int count, const Body& body) {
    tbb::parallel_for(tbb::blocked_range<int>(0, count), [&](const auto& range) {
        for (int i = range.begin(), end = range.end(); i < end; ++i) body(i);
    });
}

template <class Native, class Compiled>
void print_rates(const char* name, double amount, const Native& native, const Compiled& compiled) {
    std::printf("| %-22s | %5.1f | %5.1f |\n", name, amount / median_milliseconds(9, 1, native) / 1e6,
                amount / median_milliseconds(9, 1, compiled) / 1e6);
}

void bandwidth(const weft::Module& module) {
    constexpr int count = 1 << 26;
    const auto filled = [&] {
        weft::Array array = module.device().zeros<float>(count);
        array.fill(1.0F);
        return array;
    };
    const weft::Array a = filled(), b = filled(), c = filled();
    auto *to = static_cast<float*>(a.data()), *left = static_cast<float*>(b.data()),
         *right = static_cast<float*>(c.data());
    const weft::Launch launch = module["triad"].bind(count, 2.0F, a, b, c);
    print_rates(
        "memory (triad), GB/s", 3.0 * sizeof(float) * count,
        [=] { parallel(count, [=](int i) { to[i] = left[i] + 2 * right[i]; }); }, [&] { launch.run(); });
}

void fma_peak(const weft::Module& module, float s) {
    constexpr int count = 1 << 16;
    const weft::Array out = module.device().zeros<float>(count);
    auto* vectors = static_cast<Vector*>(out.data());
    const auto chained = [=](int i) {
        Vector x[chains], total{};
        for (int chain = 0; chain < chains; ++chain) x[chain] = vectors[i] + static_cast<float>(chain);
        for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 12
            for (Vector& link : x) link = link * s + s;
        }
        for (const Vector& link : x) total += link;
        vectors[i] = total;
    };
    const weft::Launch launch = module["fma"].bind(count, steps, s, out);
    print_rates(
        "float32 FMA, GFLOP/s", 2.0 * count * chains * steps, [&] { parallel(count / lanes, chained); },
        [&] { launch.run(); });
}

}  // namespace

int main() try {
    const weft::Module module = weft::compile(weft::Device(), source);
    std::puts("| limit                  |   C++ |  weft |\n| ---------------------- | ----: | ----: |");
    bandwidth(module);
    fma_peak(module, 0.75F);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
