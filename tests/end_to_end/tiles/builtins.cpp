// The expected results of each tile builtin.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

std::vector<int> make_range(int count, int first = 0) {
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

}  // namespace

TEST_CASE("tile_extract takes a uniform index, or each lane's own", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array[float], shifted: wp.array[float], mirrored: wp.array2d[float]):
            block, lane = wp.tid()
            t = wp.tile_load(a, shape=5)
            value = wp.tile_extract(t, block + 1)
            if lane == 0:
                shifted[block] = value
            if block == 0:
                mirrored[0, lane] = t[-1 - lane]
    )",
           4, {in({0, 10, 20, 30, 40}), out({10, 20, 30, 40}), out({40, 30, 20, 10}).shaped({1, 4})}, tiled(4));
}

TEST_CASE("further indices reach into vectors, matrices and structs", "[tiles]") {
    expect(R"(
        @wp.struct
        class Body:
            mass: float
            hits: int
            alive: bool

        @wp.kernel
        def k(m: wp.array[wp.mat22], out: wp.array[float]):
            b, lane = wp.tid()
            t = wp.tile_load(m, shape=2)
            u = wp.tile_reshape(t, shape=(1, 2, 1, 1))
            bodies = wp.tile(Body(0.5, lane, True))
            total = wp.tile_sum(bodies + bodies)[0]
            t[0][1, 1] += 10.0
            out[0] = wp.tile_extract(t, 1, 0)[1]
            out[1] = wp.tile_extract(u, 0, 1, 0, 0, 1, 0)
            out[2] = t[0, 1, 1]
            out[3] = total.mass
            out[4] = float(total.hits) + float(bodies[2].alive)
    )",
           1, {in(make_range(8)), out({5, 6, 33, 3, 7})}, tiled(3));
}

TEST_CASE("loads read zeros past every edge, and stores and sums drop what lies there", "[tiles]") {
    const int lanes = GENERATE(1, 33);
    expect(
        R"(
        @wp.kernel
        def k(a: wp.array2d[int], around: wp.array2d[int], moved: wp.array2d[int], old: wp.array[int], sums: wp.array[int]):
            t = wp.tile_load(a, shape=(3, 4), offset=(-1, -1))
            wp.tile_store(around, t)
            wp.tile_store(moved, t, offset=(-1, -2))
            wp.tile_store(old, wp.tile_atomic_add(sums, t[1], offset=-1))
    )",
        1,
        {in({1, 2, 3, 4}).shaped({2, 2}), out({0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4, 0}).shaped({3, 4}),
         inout({9, 9, 9, 9, 9, 9}, {2, 0, 9, 4, 0, 9}).shaped({2, 3}), out({0, 10, 20, 0}), inout({10, 20}, {11, 22})},
        tiled(lanes));
}

TEST_CASE("a large tile is loaded whole only where it lies inside the array", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array2d[int], offsets: wp.array[wp.vec2i], counts: wp.array[int]):
            b = wp.tid()
            t = wp.tile_load(a[1:-1, 1:-1], shape=(8, 16), offset=(offsets[b][0], offsets[b][1]))
            wp.tile_store(counts, wp.tile_sum(t), offset=b)
    )",
           5,
           {in(std::vector<int>(11 * 19, 1)).shaped({11, 19}), in({1, 1, -1, 0, 0, -1, 2, 0, 0, 2}),
            out({128, 112, 120, 112, 120})},
           tiled(8));
}

TEST_CASE("a tile of indices picks rows or columns", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array2d[float], at: wp.array[int], rows: wp.array2d[float], columns: wp.array2d[float],
              stored: wp.array2d[float], added: wp.array2d[float]):
            picks = wp.tile_load(at, shape=2)
            t = wp.tile_load_indexed(a, picks, shape=(2, 2), offset=(0, 1))
            wp.tile_store(rows, t)
            whole = wp.tile_load(a, shape=(2, 3))
            wp.tile_store(columns, whole[:, picks] + wp.tile_slice_indexed(whole, (picks,))[:, :2])
            wp.tile_store_indexed(stored, picks, t + 1.0, axis=1)
            wp.tile_atomic_add_indexed(added, picks * 0, t + 1.0)
    )",
           1,
           {in(make_range(6, 1)).shaped({2, 3}), in({1, -1}), out({5, 6, 0, 0}).shaped({2, 2}),
            out({6, 8, 9, 11}).shaped({2, 2}), out({0, 6, 0, 1}).shaped({2, 2}), out({7, 8}).shaped({1, 2})},
           tiled(8));
}

TEST_CASE("tiles are made from constants, ranges and one lane's value", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(out: wp.array2d[float], v: wp.array[wp.vec2d], third: wp.array[int]):
            b, lane = wp.tid()
            wp.tile_store(out[0], wp.tile_empty(3) + wp.tile_ones(3, dtype=float) * 2.0)
            wp.tile_store(out[1], wp.tile_arange(1.0, 0.0, -0.4))
            wp.tile_store(out[2], wp.tile_astype(wp.tile_arange(2, 11, 4, dtype=wp.uint8), dtype=float))
            t = wp.tile_full(3, 7, dtype=float)
            wp.tile_axpy(0.5, wp.tile_arange(3), t)
            wp.tile_store(out[3], t)
            wp.tile_store(v, wp.tile_full(1, 0.1, dtype=wp.vec2d))
            wp.tile_store(third, wp.tile_from_thread(2, lane * lane, 3) + (len(t) + t.shape[0]))
    )",
           1,
           {out({2, 2, 2, 1, 0.6, 0.2, 2, 6, 10, 7, 7.5, 8}).shaped({4, 3}), out({0.1, 0.1}).within(0), out({15, 15})},
           tiled(5));
}

TEST_CASE("random tiles are spread evenly and do not depend on the number of lanes", "[tiles]") {
    const int lanes = GENERATE(1, 40);
    expect(R"(
        @wp.kernel
        def k(mean: wp.array[float], ends: wp.array[int], differ: wp.array[int]):
            b, lane = wp.tid()
            rng = wp.rand_init(7, lane)
            t = wp.tile_randf((32, 64), rng, 1.0, 3.0)
            n = wp.tile_randi(2048, rng, -2, 5)
            mean[0] = wp.tile_sum(t)[0] / 2048.0
            ends[0] = wp.tile_min(n)[0]
            ends[1] = wp.tile_max(n)[0]
            same = wp.tile_randf((32, 64), wp.rand_init(7, 0), 1.0, 3.0)
            differ[0] = int(wp.tile_max(wp.tile_map(wp.abs, t - same))[0] > 0.0)
    )",
           1, {out({2}).within(0.03), out({-2, 4}), inout({9}, {0})}, tiled(lanes));
}

TEST_CASE("views share their tile, and assignments may overlap", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array2d[int], shifted: wp.array[int], table: wp.array2d[int]):
            t = wp.tile_load(a, shape=(3, 3))
            flat = wp.tile_reshape(t, shape=(-1,))
            wp.tile_assign(t, wp.tile_transpose(t))
            flat[1:] = flat[:-1]
            t[2, ::-2] += wp.tile_squeeze(wp.tile_view(t, offset=(0, 1), shape=(2, 1)))
            t[1, 1:] = 0
            wp.tile_store(shifted, flat)
            wp.tile_store(table, wp.tile_broadcast(wp.tile_view(t, offset=(2,)), shape=(2, 3)))
    )",
           1,
           {in(make_range(9, 1)).shaped({3, 3}), out({1, 1, 4, 7, 0, 0, 10, 3, 7}),
            out({10, 3, 7, 10, 3, 7}).shaped({2, 3})},
           tiled(2));
}

TEST_CASE("an update of a broadcast view accumulates over the indices of each element", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array2d[float], out: wp.array2d[float]):
            rows = wp.tile_load(a, shape=(3, 2))
            totals = wp.tile_ones((5, 2), dtype=float)
            wp.tile_axpy(2.0, rows, wp.tile_broadcast(totals[0], (3, 2)))
            view = wp.tile_broadcast(totals[1], (3, 2))
            view *= rows
            wp.tile_assign(wp.tile_broadcast(totals[2], (3, 2)), rows)
            wp.tile_matmul(rows, rows[:2], wp.tile_broadcast(totals[3], (3, 2)))
            view = wp.tile_broadcast(totals[4], (3, 2))
            view -= 1.0
            wp.tile_store(out, totals)
    )",
           1, {in(make_range(6, 1)).shaped({3, 2}), out({19, 25, 15, 48, 5, 6, 46, 67, -2, -2}).shaped({5, 2})},
           tiled(4));
}

TEST_CASE("tile_view and tile_slice_indexed accept slice objects", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array2d[int], row: wp.array[int], columns: wp.array2d[int]):
            t = wp.tile_load(a, shape=(3, 3))
            wp.tile_store(row, wp.tile_view(t, offset=(1, slice(-1, -9, -2))))
            wp.tile_store(columns, wp.tile_slice_indexed(t, (slice(0, 9, 2), wp.tile_arange(2, 0, -1, dtype=int))))
    )",
           1, {in(make_range(9)).shaped({3, 3}), out({5, 3}), out({2, 1, 8, 7}).shaped({2, 2})}, tiled(2));
}

TEST_CASE("integer ranges are exact in every type", "[tiles]") {
    expect(R"(
        STEP = 2**62
        LOWEST, PAST_STEP = -2 * STEP, STEP + 1
        START, STOP = 2**64 - 3, 2**64 - 1

        @wp.kernel
        def k(wide: wp.array[wp.int64], top: wp.array[wp.uint64], falling: wp.array[wp.uint8]):
            wp.tile_store(wide, wp.tile_arange(LOWEST, PAST_STEP, STEP, dtype=wp.int64) / wp.int64(STEP))
            wp.tile_store(top, wp.tile_arange(START, STOP, dtype=wp.uint64))
            wp.tile_store(falling, wp.tile_arange(2, -1, -1, dtype=wp.uint8))
    )",
           1,
           {inout({9, 9, 9, 9, 9}, {-2, -1, 0, 1, 9}), out({UINT64_MAX - 2, UINT64_MAX - 1}),
            inout({9, 9, 9, 9}, {2, 1, 0, 9})},
           tiled(2));
}

TEST_CASE("arithmetic on structs keeps the fields that atomics cannot add", "[tiles]") {
    expect(R"(
        @wp.struct
        class Particle:
            is_active: bool
            material: wp.int8
            mass: float

        @wp.func
        def count_items(stack: wp.tile_stack(capacity=8, dtype=Particle)):
            return wp.tile_stack_count(stack)

        @wp.kernel
        def k(out: wp.array[float]):
            b, lane = wp.tid()
            t = wp.tile(Particle(True, wp.int8(5), float(lane)))
            total = wp.tile_sum(-t - t)[0]
            stack = wp.tile_stack(8, Particle)
            wp.tile_stack_push(stack, total, lane > 0)
            out[0] = float(total.is_active)
            out[1] = float(total.material)
            out[2] = total.mass
            out[3] = float(count_items(stack))
    )",
           1, {out({1, 5, -12, 3})}, tiled(4));
}

TEST_CASE("reductions, scans and sorting agree with the host at any length", "[tiles][property]") {
    const auto [count, lanes] = GENERATE(std::pair(1, 7), std::pair(2, 1), std::pair(67, 100), std::pair(1000, 33));
    std::mt19937 random(count);
    std::vector<int> x(count), sums(count), before(count), peaks(count);
    for (int& item : x) item = static_cast<int>(random() % 2001) - 3000;
    std::inclusive_scan(x.begin(), x.end(), sums.begin());
    std::exclusive_scan(x.begin(), x.end(), before.begin(), 0);
    std::inclusive_scan(x.begin(), x.end(), peaks.begin(), [](int a, int b) { return std::max(a, b); });
    std::vector<int> sorted = x;
    std::ranges::sort(sorted);
    const auto low = std::ranges::min_element(x), high = std::ranges::max_element(x);
    const int parity = std::accumulate(x.begin(), x.end(), 0, std::bit_xor());
    expect("N = " + std::to_string(count) + "\n" + text(R"(
        @wp.kernel
        def k(x: wp.array[int], one: wp.array[int], sums: wp.array[int], before: wp.array[int], peaks: wp.array[int],
              keys: wp.array[int], followed: wp.array[int]):
            t = wp.tile_load(x, shape=N)
            wp.tile_store(one, wp.tile_sum(t), 0)
            wp.tile_store(one, wp.tile_min(t), 1)
            wp.tile_store(one, wp.tile_max(t), 2)
            wp.tile_store(one, wp.tile_argmin(t), 3)
            wp.tile_store(one, wp.tile_argmax(t), 4)
            wp.tile_store(one, wp.tile_reduce(wp.bit_xor, t), 5)
            wp.tile_store(sums, wp.tile_scan_inclusive(t))
            wp.tile_store(before, wp.tile_scan_exclusive(t))
            wp.tile_store(peaks, -wp.tile_scan_min_inclusive(-t))
            sorted = t + 0
            order = wp.tile_arange(N, dtype=int)
            wp.tile_sort(sorted, order)
            wp.tile_store(keys, sorted)
            wp.tile_store(followed, t[order])
    )"),
           1,
           {in(x), out({sums.back(), *low, *high, low - x.begin(), high - x.begin(), parity}), out(sums), out(before),
            out(peaks), out(sorted), out(sorted)},
           tiled(lanes));
}

TEST_CASE("reductions along an axis, of halves, and past NaN", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array2d[float], rows: wp.array[float], columns: wp.array[float], other: wp.array[float], keys: wp.array[float]):
            t = wp.tile_load(a, shape=(2, 3))
            wp.tile_store(rows, wp.tile_sum(t, axis=-1))
            wp.tile_store(columns, wp.tile_reduce(wp.max, t, axis=0))
            other[0] = float(wp.tile_sum(wp.tile_ones(4096, dtype=wp.float16))[0])
            other[1] = wp.tile_dot(t, t)[0]
            holes = wp.tile_map(wp.sqrt, t[0])
            other[2] = wp.tile_min(holes)[0]
            other[3] = float(wp.tile_argmax(holes)[0])
            wp.tile_sort(holes, wp.tile_zeros(3))
            wp.tile_store(keys, holes[:2])
    )",
           1,
           {in({-1, 9, 4, 2, 3, 5}).shaped({2, 3}), out({12, 10}), out({2, 9, 5}), out({4096, 136, 2, 1}), out({2, 3})},
           tiled(64));
}

TEST_CASE("lanes scatter into a tile and share a stack", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(bins: wp.array[int], marks: wp.array2d[int], slots: wp.array[int], popped: wp.array[int], counts: wp.array[int]):
            b, lane = wp.tid()
            t = wp.tile_zeros(2, dtype=int)
            u = wp.tile_zeros((2, 2), dtype=int)
            wp.tile_scatter_add(t, lane % 2, lane, lane != 4)
            wp.tile_scatter_masked(u, lane, 1 - lane, lane + 5, lane < 2)
            wp.tile_store(bins, t)
            wp.tile_store(marks, u)
            s = wp.tile_stack(capacity=7, dtype=int)
            wp.tile_stack_push(s, lane, lane % 2 == 1)
            slots[lane] = wp.tile_stack_push(s, 10 + lane, True)
            counts[0] = wp.tile_stack_count(s)
            wp.tile_stack_pop(s)
            value, slot = wp.tile_stack_pop(s)
            popped[lane] = value * 10 + slot
            wp.tile_stack_push(s, 1, True)
            wp.tile_stack_clear(s)
            counts[1] = wp.tile_stack_count(s) + 1
    )",
           1,
           {out({2, 9}), out({0, 5, 6, 0}).shaped({2, 2}), out({3, 4, 5, 6, -1, -1}), out({10, -1, -1, -1, -1, -1}),
            out({7, 1})},
           tiled(6));
}

TEST_CASE("products agree with the host for any shape, layout and type", "[tiles][property]") {
    struct Case {
        int rows, depth, columns, lanes;
        std::string type;
    };
    const Case item =
        GENERATE(Case{1, 1, 1, 4, "float32"}, Case{19, 7, 64, 32, "float32"}, Case{9, 5, 21, 3, "float64"},
                 Case{32, 16, 24, 64, "float16"}, Case{64, 32, 32, 32, "float16"}, Case{5, 3, 7, 32, "float16"},
                 Case{16, 24, 8, 96, "bfloat16"}, Case{128, 2, 128, 32, "float32"});
    std::mt19937 random(item.rows);
    std::vector<int> a(item.rows * item.depth), b(item.columns * item.depth), c(item.rows * item.columns);
    for (std::vector<int>* numbers : {&a, &b, &c})
        std::ranges::generate(*numbers, [&] { return static_cast<int>(random() % 5) - 2; });
    std::vector<int> product(c.size()), summed = c, scaled = c;
    for (size_t n = 0; n < c.size(); ++n) {
        for (int k = 0; k < item.depth; ++k)
            product[n] += a[n / item.columns * item.depth + k] * b[n % item.columns * item.depth + k];
        summed[n] += product[n];
        scaled[n] = 2 * product[n] - summed[n];
    }
    const std::string constants = "M = " + std::to_string(item.rows) + "\nK = " + std::to_string(item.depth) +
                                  "\nN = " + std::to_string(item.columns) + "\nT = wp." + item.type + "\n";
    const Shape shape{item.rows, item.columns};
    expect(constants + text(R"(
        @wp.kernel
        def k(a: wp.array2d[T], b: wp.array2d[T], c: wp.array2d[float], product: wp.array2d[T], scaled: wp.array2d[float]):
            left = wp.tile_load(a, shape=(M, K))
            right = wp.tile_transpose(wp.tile_load(b, shape=(N, K)))
            total = wp.tile_load(c, shape=(M, N))
            wp.tile_store(product, left @ right)
            wp.tile_matmul(left, right, total)
            wp.tile_store(c, total)
            wp.tile_matmul(left, right, total, alpha=2.0, beta=-1.0)
            wp.tile_store(scaled, total)
    )"),
           1,
           {in(a).shaped({item.rows, item.depth}), in(b).shaped({item.columns, item.depth}),
            inout(c, summed).shaped(shape), out(product).shaped(shape), out(scaled).shaped(shape)},
           tiled(item.lanes));
}

TEST_CASE("a loop of products covers matrices that the tiles do not divide", "[tiles][property]") {
    // Rows of 40 and 72 halves are aligned to 16 bytes, which allows asynchronous copies. The others are not.
    const auto [type, depth, columns] =
        GENERATE(std::tuple("float16", 72, 40), std::tuple("float16", 35, 33), std::tuple("float32", 50, 36));
    constexpr int rows = 37;
    std::mt19937 random(depth);
    std::vector<int> a(rows * depth), b(depth * columns), expected(rows * columns, 1);
    for (std::vector<int>* numbers : {&a, &b})
        std::ranges::generate(*numbers, [&] { return static_cast<int>(random() % 5) - 2; });
    for (int n = 0; n < rows * columns * depth; ++n)
        expected[n / depth] +=
            2 * a[n / depth / columns * depth + n % depth] * b[n % depth * columns + n / depth % columns];
    expect("T = wp." + std::string(type) + "\n" + text(R"(
        @wp.kernel
        def k(a: wp.array2d[T], b: wp.array2d[T], out: wp.array2d[float]):
            i, j = wp.tid()
            total = wp.tile_zeros((32, 32), dtype=float)
            for first in range(0, a.shape[1], 16):
                left = wp.tile_load(a, shape=(32, 16), offset=(32 * i, first))
                right = wp.tile_load(b, shape=(16, 32), offset=(first, 32 * j))
                wp.tile_matmul(left, right, total)
            wp.tile_store(out, total * 2.0 + 1.0, offset=(32 * i, 32 * j))
    )"),
           {2, 2}, {in(a).shaped({rows, depth}), in(b).shaped({depth, columns}), out(expected).shaped({rows, columns})},
           tiled(64));
}

TEST_CASE("tiles in registers stop at the edges of aligned arrays", "[tiles]") {
    std::vector<double> x(3 * 520), expected(x.size());
    for (size_t n = 0; n < x.size(); ++n) x[n] = static_cast<double>(n % 7);
    for (size_t n = 0; n < x.size(); ++n) {
        const auto row = x.begin() + static_cast<ptrdiff_t>(n / 520 * 520);
        expected[n] = x[n] + std::accumulate(row, row + 520, 0.0);
    }
    expect(R"(
        @wp.kernel
        def k(x: wp.array2d[wp.float16], out: wp.array2d[float]):
            i = wp.tid()
            row = wp.tile_astype(wp.tile_load(x[i], shape=648, offset=-8), dtype=float)
            wp.tile_store(out[i], row + wp.tile_sum(row)[0], offset=-8)
    )",
           3, {in(x).shaped({3, 520}), out(expected).shaped({3, 520})}, tiled(64));
}

TEST_CASE("pivoted factorizations pack their factors and report zero pivots", "[tiles]") {
    const auto check = [](const std::string& call, const Numbers& matrix, const Numbers& factors, const Numbers& pivots,
                          int info) {
        expect(text(R"(
            @wp.kernel
            def k(a: wp.array2d[wp.float64], factors: wp.array2d[wp.float64], pivots: wp.array[int], info: wp.array[int]):
                t = wp.tile_load(a, shape=(3, 3))
                packed, swaps, status = )" +
                    call + R"(
                wp.tile_store(factors, packed)
                wp.tile_store(pivots, swaps)
                wp.tile_store(info, status)
        )"),
               1, {in(matrix).shaped({3, 3}), out(factors).shaped({3, 3}), out(pivots), inout({9}, {info})}, tiled(2));
    };
    check("wp.tile_lu(t)", {1, 4, 2, 2, 2, 1, -4, 0, 8}, {-4, 0, 8, -0.25, 4, 4, -0.5, 0.5, 3}, {2, 2, 2}, 0);
    check("wp.tile_lu(t)", {2, 4, 1, 1, 2, 1, 0, 0, 3}, {2, 4, 1, 0.5, 0, 0.5, 0, 0, 3}, {0, 1, 2}, 2);
    // A swap for a 1 by 1 block, then a zero pivot; a swap for a 2 by 2 block.
    check("wp.tile_ldlt(t)", {1, 99, 99, 0, 0, 99, 2, 0, 8}, {8, 0, 0, 0, 0, 0, 0.25, 0, 0.5}, {2, 1, 2}, 2);
    check("wp.tile_ldlt(t, 'upper')", {0, 1, 4, 99, 3, 2, 99, 99, 0}, {0, 4, 0.5, 0, 0, 0.25, 0, 0, 2}, {-3, -3, 2}, 0);
}

TEST_CASE("a product may overwrite its operand", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array2d[float]):
            t = wp.tile_load(a, shape=(2, 2))
            wp.tile_matmul(t, t, t, beta=0.0)
            wp.tile_store(a, t)
    )",
           1, {inout({1, 2, 3, 4}, {7, 10, 15, 22}).shaped({2, 2})}, tiled(4));
}

TEST_CASE("factors and solves read only their triangle", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array2d[float], y: wp.array[float], lower: wp.array2d[float], upper: wp.array2d[float], x: wp.array2d[float]):
            t = wp.tile_diag_add(wp.tile_load(a, shape=(3, 3)), wp.tile_ones(3, dtype=float))
            L = wp.tile_cholesky(t)
            U = wp.tile_transpose(t)
            wp.tile_cholesky_inplace(U, fill_mode="upper", zero_opposite=False)
            wp.tile_store(lower, L)
            wp.tile_store(upper, U)
            known = wp.tile_load(y, shape=3)
            wp.tile_store(x[0], wp.tile_cholesky_solve(L, known))
            wp.tile_store(x[1], wp.tile_upper_solve(U, wp.tile_lower_solve(L, known)))
            again = known * 1.0
            wp.tile_cholesky_solve_inplace(U, again, fill_mode="upper")
            wp.tile_store(x[2], again)
            L[0, 2] = 99.0
            wp.tile_lower_solve_inplace(L, known)
            wp.tile_upper_solve_inplace(wp.tile_transpose(L), known)
            wp.tile_store(x[3], known)
    )",
           1,
           {in({3, 99, 99, 2, 9, 99, -2, 5, 5}).shaped({3, 3}), in({2, 37, 26}),
            out({2, 0, 0, 1, 3, 0, -1, 2, 1}).shaped({3, 3}), out({2, 1, -1, 99, 3, 2, 99, 99, 1}).shaped({3, 3}),
            out({1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3}).shaped({4, 3}).within(1e-5)},
           tiled(8));
}

TEST_CASE("Cholesky factors and solves of any size recover what the matrix was made from", "[tiles][property]") {
    const int size = GENERATE(1, 8, 22);
    std::mt19937 random(size);
    std::vector<double> lower(size * size), matrix(lower.size()), x(2 * size), y(x.size()), first_column;
    for (int n = 0; n < size * size; ++n) {
        if (n % size <= n / size) lower[n] = n % size == n / size ? 3 : static_cast<double>(random() % 5) / 4 - 0.5;
    }
    for (int n = 0; n < size * size * size; ++n)
        matrix[n / size] += lower[n / size / size * size + n % size] * lower[n / size % size * size + n % size];
    for (double& item : x) item = static_cast<double>(random() % 9);
    for (int n = 0; n < 2 * size * size; ++n)
        y[n / size] += matrix[n / size / 2 * size + n % size] * x[n % size * 2 + n / size % 2];
    for (int row = 0; row < size; ++row) first_column.push_back(x[2 * row]);
    expect("N = " + std::to_string(size) + "\nD = wp.float64\n" + text(R"(
        @wp.kernel
        def k(a: wp.array2d[D], y: wp.array2d[D], lower: wp.array2d[D], x: wp.array2d[D], column: wp.array[D]):
            L = wp.tile_cholesky(wp.tile_load(a, shape=(N, N)))
            right_side = wp.tile_load(y, shape=(N, 2))
            wp.tile_store(lower, L)
            wp.tile_store(x, wp.tile_cholesky_solve(L, right_side))
            wp.tile_store(column, wp.tile_cholesky_solve(L, right_side[:, 0]))
    )"),
           1,
           {in(matrix).shaped({size, size}), in(y).shaped({size, 2}), out(lower).shaped({size, size}),
            out(x).shaped({size, 2}), out(first_column)},
           tiled(32));
}

TEST_CASE("Fourier transforms of any length match their definition", "[tiles][property]") {
    const int size = GENERATE(1, 2, 13, 32, 90, 100, 512);
    std::vector<double> x(2 * size), transformed(x.size()), back(x.size());
    for (size_t n = 0; n < x.size(); ++n) back[n] = size * (x[n] = std::sin(static_cast<double>(n * n + 1)));
    for (int k = 0; k < size; ++k) {
        for (int n = 0; n < size; ++n) {
            const double angle = -2 * std::acos(-1.0) * k * n / size;
            transformed[2 * k] += x[2 * n] * std::cos(angle) - x[2 * n + 1] * std::sin(angle);
            transformed[2 * k + 1] += x[2 * n] * std::sin(angle) + x[2 * n + 1] * std::cos(angle);
        }
    }
    expect("N = " + std::to_string(size) + "\n" + text(R"(
        @wp.kernel
        def k(x: wp.array[wp.vec2d], transformed: wp.array[wp.vec2d], back: wp.array[wp.vec2d]):
            t = wp.tile_load(x, shape=N)
            wp.tile_fft(t)
            wp.tile_store(transformed, t)
            wp.tile_ifft(t)
            wp.tile_store(back, t)
    )"),
           1, {in(x), out(transformed).within(1e-11), out(back).within(1e-11)}, tiled(16));
}
