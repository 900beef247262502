// The cost of `LaunchOptions::check_races`: the time of a checked launch over that of an ordinary one.

#include <numeric>
#include <print>
#include <random>

#include "stopwatch.h"
#include "weft/weft.h"

namespace {

constexpr int thread_count = 1 << 20, row_length = 256;

constexpr const char* source = R"(
    Floats, Ints, Points = wp.array[float], wp.array[int], wp.array[wp.vec3]

    @wp.kernel
    def axpy(x: Floats, y: Floats, order: Ints, points: Points, count: Ints):
        i = wp.tid()
        y[i] = 2.0 * x[i] + y[i]

    @wp.kernel
    def histogram(x: Floats, y: Floats, order: Ints, points: Points, count: Ints):
        y[order[wp.tid()] % 1024] += 1.0

    @wp.kernel
    def scatter(x: Floats, y: Floats, order: Ints, points: Points, count: Ints):
        i = wp.tid()
        y[order[i]] = x[i]

    @wp.kernel
    def indirect_update(x: Floats, y: Floats, order: Ints, points: Points, count: Ints):
        i = wp.tid()
        points[order[i]] = wp.normalize(points[order[i]] + wp.vec3(x[i], 1.0, 0.0))

    @wp.kernel
    def compaction(x: Floats, y: Floats, order: Ints, points: Points, count: Ints):
        i = wp.tid()
        if order[i] % 4 == 0:
            y[wp.atomic_add(count, 0, 1) % y.shape[0]] = x[i]

    @wp.kernel
    def compaction_in_loop(x: Floats, y: Floats, order: Ints, points: Points, count: Ints):
        i = wp.tid()
        for _ in range(order[i] % 2):
            y[wp.atomic_add(count, 0, 1) % y.shape[0]] = x[i]

    @wp.kernel
    def red_black(x: Floats, y: Floats, order: Ints, points: Points, count: Ints):
        i = wp.tid()
        if i % 2 == 1 and i + 1 < y.shape[0]:
            y[i] = 0.5 * (y[i - 1] + y[i + 1] - x[i])

    @wp.kernel
    def tile_softmax(x: Floats, y: Floats, order: Ints, points: Points, count: Ints):
        row = wp.tid()
        t = wp.tile_load(x, shape=256, offset=row * 256)
        e = wp.tile_map(wp.exp, t - wp.tile_max(t)[0])
        wp.tile_store(y, e / wp.tile_sum(e)[0], offset=row * 256)
)";

}  // namespace

int main() {
    const weft::Device cpu;
    std::vector<int> permutation(thread_count);
    std::iota(permutation.begin(), permutation.end(), 0);
    std::ranges::shuffle(permutation, std::mt19937(1));
    const weft::Array x = cpu.zeros<float>(thread_count), y = x.clone(), order = cpu.array(permutation),
                      points = cpu.zeros<std::array<float, 3>>(thread_count), count = cpu.zeros<int>(1);
    const weft::Module module = weft::compile(cpu, source);
    std::println("{:<20} {:>10} {:>10} {:>7}", "kernel", "ms", "checked", "ratio");
    for (const std::string& name : module.kernel_names()) {
        const bool is_tiled = name.starts_with("tile");
        const auto measure = [&](bool check_races) {
            const weft::Launch launch =
                module[name]
                    .with({.tiled = is_tiled, .check_races = check_races})
                    .bind(thread_count / (is_tiled ? row_length : 1), x, y, order, points, count);
            return median_milliseconds(21, 1, [&] { launch.run(); });
        };
        const double plain = measure(false), checked = measure(true);
        std::println("{:<20} {:>10.3f} {:>10.3f} {:>7.1f}", name, plain, checked, checked / plain);
    }
}
