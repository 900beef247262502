// How the lanes of a block work together, and what happens when they do not.
#include <algorithm>
#include <numeric>

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

/// The first line of each error of a kernel that has loaded `t` and `v`.
std::string error_in(std::string_view statement) {
    const std::string all = diagnostics(text(R"(
        @wp.kernel
        def k(a: wp.array2d[float], n: int):
            t = wp.tile_load(a, shape=(3, 5))
            v = t[0]
    )") + "    " + std::string(statement) + "\n",
                                        tiled(32));
    return all.substr(0, all.find('\n'));
}

}  // namespace

TEST_CASE("lanes keep their variables and local arrays across collective ops, at every width", "[tiles]") {
    const auto [lanes, width] =
        GENERATE(std::pair(1, 0), std::pair(21, 1), std::pair(21, 4), std::pair(70, 64), std::pair(1024, 0));
    std::vector<int> x(lanes), history(lanes);
    std::iota(x.begin(), x.end(), 1);
    for (int step = 0; step < 3; ++step) {
        const std::vector<int> before = x;
        const int sum = std::accumulate(x.begin(), x.end(), 0);
        for (int lane = 0; lane < lanes; ++lane) {
            history[lane] += before[lane];
            x[lane] = ((before[lane] % 2 ? before[(lane + 1) % lanes] : 0) + sum) % 101;
        }
    }
    expect(R"(
        @wp.func
        def total(t: wp.tile[int, Any]):
            return wp.tile_sum(t)[0]

        from typing import Any

        @wp.kernel
        def k(steps: int, final: wp.array[int], history: wp.array[int]):
            b, lane = wp.tid()
            x = lane + 1
            seen = wp.zeros(shape=4, dtype=int)
            for step in range(steps):
                seen[step] = x
                t = wp.tile(x)
                neighbour = int(0)
                if x % 2 == 1:
                    neighbour = t[(lane + 1) % wp.block_dim()]
                x = (neighbour + total(t)) % 101
            final[lane] = x
            for step in range(steps + 1):
                history[lane] += seen[step]
    )",
           1, {3, out(x), out(history)}, {.tiled = true, .block_dim = lanes, .width = width});
}

TEST_CASE("a short last block counts only its live lanes, in a grid of any shape", "[tiles]") {
    const Shape grid = GENERATE(Shape{3, 2, 7}, Shape{1, 1, 42});
    const int lanes = GENERATE(5, 40);
    std::vector<int> peaks, products, sums(42);
    for (int first = 0; first < 42; first += lanes) {
        const int last = std::min(first + lanes, 42) - 1;
        peaks.push_back(last - 100);
        products.push_back(last - first + 1);
        for (int n = first; n <= last; ++n) sums[n] = (first + n) * (n - first + 1) / 2;
    }
    expect(R"(
        @wp.kernel
        def k(rows: int, columns: int, peaks: wp.array[int], counts: wp.array[int], sums: wp.array[int]):
            i, j, l = wp.tid()
            n = (i * rows + j) * columns + l
            t = wp.tile(n - 100)
            block = n // wp.block_dim()
            wp.tile_store(peaks, wp.tile_max(t), offset=block)
            wp.tile_store(counts, wp.tile_reduce(wp.add, t / t), offset=block)
            sums[n] = wp.untile(wp.tile_scan_inclusive(t + 100))
    )",
           grid, {grid[1], grid[2], out(peaks), out(products), out(sums)}, {.block_dim = lanes});
}

TEST_CASE("a variable keeps its tile when a later iteration makes another", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(steps: int, out: wp.array2d[int]):
            b = wp.tid()
            older = wp.tile_zeros(2, dtype=int)
            newer = wp.tile_arange(1, 3, dtype=int)
            for step in range(steps):
                older, newer = newer, older + newer[::-1]
            picked = older
            if b == 1:
                picked = newer * 100
            wp.tile_store(out[b], picked)
    )",
           2, {4, out({6, 3, 500, 1000}).shaped({2, 2})}, tiled(3));
}

TEST_CASE("a name may go on to another tile, while its views keep the old one", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array2d[int], first: wp.array[int], out: wp.array2d[int]):
            t = wp.tile_load(a, shape=(2, 3))
            row = t[0]
            t = t * 2
            t = wp.tile_transpose(t)
            t += wp.tile_ones((3, 2), dtype=int)
            wp.tile_store(first, row)
            wp.tile_store(out, t)
    )",
           1, {in({1, 2, 3, 4, 5, 6}).shaped({2, 3}), out({1, 2, 3}), out({3, 9, 5, 11, 7, 13}).shaped({3, 2})},
           tiled(4));
}

TEST_CASE("a variable that held a contiguous tile shares the view that it is assigned", "[tiles]") {
    const auto make_source = [](const std::string& last_statement) {
        return text(R"(
            @wp.kernel
            def k(flips: bool, out: wp.array2d[int]):
                t = wp.tile_zeros((2, 2), dtype=int)
                u = wp.tile_ones((2, 2), dtype=int)
                u = wp.tile_transpose(t)
                u[0, 1] = 5
                v = t * 2
                if flips:
                    v = wp.tile_transpose(t)
                )" + last_statement +
                    R"(
                wp.tile_store(out, t + v)
        )");
    };
    expect(make_source("pass"), 1, {true, out({0, 5, 5, 0}).shaped({2, 2})}, tiled(3));
    CHECK_THROWS_WITH(module_of(Device("cpu"), make_source("v[0, 0] = 1"))["k"].with(tiled(3)).prepare(), text(R"(
        test.py:9:13: error: a variable that holds a contiguous tile on another path cannot share this view
            9 |         v = wp.tile_transpose(t)
              |             ^~~~~~~~~~~~~~~~~~~~
        test.py:10:5: note: this write would change only one of the variable and the viewed tile
           10 |     v[0, 0] = 1
              |     ^~~~~~~
        help: assign the view to a variable of its own
    )"));
}

TEST_CASE("block_sync and tile ops order the lanes' accesses to arrays", "[tiles]") {
    std::vector<int> mirrored(40);
    std::iota(mirrored.rbegin(), mirrored.rend(), 0);
    expect(R"(
        @wp.kernel
        def k(buffer: wp.array[int], out: wp.array[int], sum: wp.array[int]):
            b, lane = wp.tid()
            buffer[lane] = lane
            wp.block_sync()
            out[lane] = buffer[39 - lane]
            wp.tile_store(buffer, wp.tile_load(out, shape=40) * 0 + 2)
            wp.atomic_add(sum, 0, buffer[39 - lane])
    )",
           1, {out(std::vector<int>(40, 2)), out(mirrored), out({80})}, tiled(40));
}

TEST_CASE("lanes that happen to take one path see each other's writes on it", "[tiles]") {
    std::vector<int> mirrored(40), later(40);
    std::iota(mirrored.rbegin(), mirrored.rend(), 0);
    std::copy_n(mirrored.begin(), 20, later.begin());
    expect(R"(
        @wp.kernel
        def k(limit: int, both: wp.array[int], some: wp.array[int]):
            b, lane = wp.tid()
            t = wp.tile_zeros(40, dtype=int)
            if lane < limit:
                t[lane] = lane
                both[lane] = t[39 - lane]
            if lane < limit // 2:
                t[lane] = -1
                some[lane] = t[39 - lane]
    )",
           1, {40, out(mirrored), out(later)}, tiled(40));
}

TEST_CASE("lanes see each other's writes in the iterations that all of them run", "[tiles]") {
    const char* header = GENERATE("while step < counts[lane]:", "for _ in range(counts[lane]):");
    std::vector<int> counts(40, 3), rotated(40), iterations(40, 3), turns(40, 7);
    counts[5] = iterations[5] = 6;
    for (int lane = 0; lane < 40; ++lane) rotated[lane] = (lane + 3) % 40;
    expect(text(R"(
        @wp.kernel
        def k(counts: wp.array[int], rotated: wp.array[int], iterations: wp.array[int], turns: wp.array[int]):
            b, lane = wp.tid()
            t = wp.tile_zeros(40, dtype=int)
            cell = wp.tile_zeros(1, dtype=int)
            value = lane
            step = int(0)
            )" + std::string(header) +
                R"(
                if step < 3:
                    t[lane] = value
                    value = t[(lane + 1) % 40]
                    if lane == 39 - 16 * step:
                        cell[0] = 2 * cell[0] + 1
                    turns[lane] = cell[0]
                step += 1
            rotated[lane] = value
            iterations[lane] = step
    )"),
           1, {in(counts), out(rotated), out(iterations), out(turns)}, tiled(40));
}

TEST_CASE("a variable that a loop sets to new tiles still shares the tiles that it is assigned", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(steps: int, out: wp.array2d[int]):
            first = wp.tile_zeros(2, dtype=int)
            other = wp.tile_zeros(2, dtype=int)
            current = first
            alias = first
            for step in range(steps):
                current += wp.tile_arange(1, 3, dtype=int)
                alias[0] = alias[0] + 10
                current = current * 2
                alias = current
                if step == 1:
                    current = other
            wp.tile_store(out[0], first)
            wp.tile_store(out[1], other)
            wp.tile_store(out[2], current)
    )",
           1, {4, out({11, 2, 1, 2, 26, 12}).shaped({3, 2})}, tiled(3));
}

TEST_CASE("a tile that is unset on the path taken is zero", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(out: wp.array2d[int]):
            b = wp.tid()
            t = wp.tile_arange(1, 3, dtype=int)
            if b == 0:
                r = t + t
                flipped = t[::-1]
            elif b == 1:
                r = t * t
            wp.tile_store(out[b], r + flipped)
    )",
           3, {out({4, 5, 1, 4, 0, 0}).shaped({3, 2})}, tiled(3));
}

TEST_CASE("the first lane alone may add a tile of one element", "[tiles]") {
    const char* source = R"(
        @wp.kernel
        def k(chosen: int, totals: wp.array[int]):
            b, lane = wp.tid()
            total = wp.tile_sum(wp.tile(lane + b))
            if lane == chosen:
                wp.tile_atomic_add(totals, total, offset=b)
    )";
    expect(source, 2, {0, inout({1, 1}, {781, 821})}, tiled(40));
    CHECK_THAT(fault(source, 1, {3, in({0})}, tiled(40)),
               Catch::Matchers::StartsWith("test.py:6:9: error: only some lanes of the block reach this operation"));
}

TEST_CASE("lanes may leave the last iteration of a loop with a collective op in different ways", "[tiles]") {
    const char* source = R"(
        @wp.kernel
        def k(count: int, totals: wp.array[int]):
            b, lane = wp.tid()
            total = int(0)
            for _ in range(count):
                total += wp.tile_sum(wp.tile(lane + b))[0]
                if lane != 0:
                    return
                if total > 800:
                    break
            totals[b] = total
    )";
    expect(source, 2, {1, out({780, 820})}, tiled(40));
    CHECK(fault(source, 1, {2, in({0})}, tiled(40)).contains("only some lanes of the block reach this operation"));
}

TEST_CASE("deterministic mode orders the atomics of a kernel with tiles", "[tiles]") {
    constexpr int block_count = 3, lane_count = 40;
    std::vector<int> slots(block_count * lane_count);
    std::iota(slots.begin(), slots.end(), 0);
    // In any other order the 1 survives.
    expect(R"(
        @wp.kernel
        def k(counter: wp.array[int], slots: wp.array[int], sums: wp.array[float]):
            b, lane = wp.tid()
            t = wp.tile_zeros(1, dtype=float)
            t[0] += wp.where(lane == 0, 1e20, wp.where(lane == 39, -1e20, 1.0))
            wp.tile_store(sums, t + 5.0, offset=b)
            slots[b * 40 + lane] = wp.atomic_add(counter, 0, 1)
    )",
           block_count, {out({120}), out(slots), out({5, 5, 5})},
           {.deterministic = true, .tiled = true, .block_dim = lane_count});
}

TEST_CASE("a counted loop that the block leaves together is no spin loop", "[tiles]") {
    const Module module = module_of(Device("cpu"), R"(
        @wp.kernel
        def k(n: int, counts: wp.array[int], slots: wp.array[int]):
            b, lane = wp.tid()
            for step in range(n):
                slots[wp.atomic_add(counts, b, 1)] = lane
                wp.block_sync()
                if counts[b] > 100:
                    break
    )");
    CHECK(module["k"].with({.tiled = true, .block_dim = 32, .width = 8}).listing(Listing::Llvm).contains("<8 x i32>"));
}

TEST_CASE("a lane's fault names its line and its thread", "[tiles]") {
    CHECK(fault(R"(
        @wp.kernel
        def k(out: wp.array[float]):
            b, lane = wp.tid()
            t = wp.tile_zeros((2, 77))
            out[0] = wp.tile_extract(t, 1, lane + 38 * b)
    )",
                2, {in({0})}, tiled(40)) == text(R"(
        test.py:5:14: error: index 77 is out of range for axis 1 of 't', which has 77 elements
            5 |     out[0] = wp.tile_extract(t, 1, lane + 38 * b)
              |              ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
        note: in thread (1, 39)
    )"));
}

TEST_CASE("a collective op that lanes disagree about is a fault, not a hang", "[tiles]") {
    const auto fault_of = [](std::string_view body) {
        const std::string all =
            fault("@wp.kernel\ndef k(a: wp.array[float]):\n    b, lane = wp.tid()\n" + std::string(body), 1,
                  {in({1, 2})}, tiled(40));
        return all.substr(0, all.find('\n'));
    };
    const std::string unreached = ": error: only some lanes of the block reach this operation, which needs all of them";
    CHECK(fault_of("    if lane > 34:\n        return\n    wp.block_sync()\n") == "test.py:6:5" + unreached);
    CHECK(fault_of("    n = int(0)\n    while n <= lane:\n        n += 1\n        wp.block_sync()\n") ==
          "test.py:7:9" + unreached);
    CHECK(fault_of("    a[0] = wp.tile_sum(wp.tile_load(a, shape=2, offset=lane // 39))[0] * 0.0 + 1.0\n") ==
          "test.py:4:24: error: the lanes of the block pass different values to this operation, which needs one");
    CHECK(fault_of("    if lane < 40 + b:\n        wp.block_sync()\n").empty());
}

TEST_CASE("misused tiles are compile errors that show the shapes", "[tiles]") {
    const std::pair<const char*, const char*> cases[] = {
        {"u = t + v", "'+' expects tiles of one shape, but received tile[float32, 3, 5] and tile[float32, 5]"},
        {"u = wp.tile_matmul(t, t)",
         "tile_matmul expects matrices of floats, with as many columns in the first as rows in the "
         "second, but received tile[float32, 3, 5] and tile[float32, 3, 5]"},
        {"u = wp.tile_zeros(n)", "the shape of a tile must be known at compile time"},
        {"u = wp.tile_zeros((3, 0))", "a tile cannot have an extent of 0"},
        {"u = wp.tile_zeros((65536, 65536))", "the tile is larger than the limit of 1073741824 bytes"},
        {"u = wp.tile_zeros(3, storage='heap')",
         R"(invalid argument "heap" of tile_zeros; expected "register" or "shared")"},
        {"u = wp.tile_load(a, shape=3)",
         "tile_load expects a tile with as many axes as 'a', which is array2d[float32], but this one has 1"},
        {"u = wp.tile_reshape(t, (4, -1))", "tile_reshape cannot reshape tile[float32, 3, 5] to (4, -1)"},
        {"u = wp.tile_reshape(t[:, 1:], (12,))", "tile_reshape expects a tile whose elements are contiguous"},
        {"u = wp.tile_view(t, (2, 0), (2, 2))",
         "at this offset, a shape of (2, 2) exceeds axis 0 of tile[float32, 3, 5]"},
        {"u = wp.tile_broadcast(v, (5, 3))", "tile_broadcast cannot repeat tile[float32, 5] to fill a shape of (5, 3)"},
        {"u = wp.tile_cholesky(t)",
         "tile_cholesky expects a square tile of float32 or float64, but this is tile[float32, 3, 5]"},
        {"u = wp.tile_sum(t, axis=2)", "tile[float32, 3, 5] has no axis 2"},
        {"u = wp.tile_arange(3, 3)", "the range of tile_arange is empty or too long"},
        {"u = wp.tile_map(wp.max, t, 'x')", "tile_map cannot pass a string to its function"},
        {"u = wp.tile_arange(250, 260, dtype=wp.uint8)",
         "the range of tile_arange includes 259, which uint8 cannot hold"},
        {"u = wp.tile_arange(0, 3, 0.5, dtype=int)", "invalid argument 0.5 of tile_arange; expected an integer"},
        {"u = wp.tile_view(t, (slice(2, 1, 1),))", "slice(2, 1, 1) selects no element of tile[float32, 3, 5]"},
        {"u = wp.tile_matmul(t, wp.tile_ones((5, 2), dtype=wp.float64), precision='tf32')",
         R"(precision="tf32" expects tiles of float32, but received tile[float64, 5, 2])"},
        {"u = wp.tile(t)", "a tile cannot hold tile[float32, 3, 5]"},
        {"u = t[0, 1, 2]", "'t' is tile[float32, 3, 5] and expects 2 indices, not 3"},
        {"t[:, 0] = v", "cannot store tile[float32, 5] in 't[:, 0]', which is tile[float32, 3]"},
        {"t[wp.tile_zeros(3, dtype=int)] = t", "cannot assign to 't[wp.tile_zeros(3, dtype=int)]'"},
    };
    for (const auto& [statement, message] : cases) {
        const std::string line = error_in(statement);
        CHECK(line.starts_with("test.py:5:"));
        CHECK(line.substr(line.find(" error: ") + 8) == message);
    }
}

TEST_CASE("a block that needs too much shared memory is rejected with its largest tiles", "[tiles]") {
    const Module module = module_of(Device("cpu"), R"(
        @wp.kernel
        def k(a: wp.array2d[float]):
            t = wp.tile_load(a, shape=(4096, 4096))
            u = wp.tile_load(a, shape=(4096, 8))
            wp.tile_store(a, t @ u)
    )");
    CHECK_THROWS_WITH(module["k"].with(tiled(32)).prepare(), text(R"(
        test.py:2:5: error: a block of this kernel needs 67371008 bytes of shared memory, and the CPU has 67108864
            2 | def k(a: wp.array2d[float]):
              |     ^
        test.py:3:9: note: tile[float32, 4096, 4096] takes 67108864 bytes
            3 |     t = wp.tile_load(a, shape=(4096, 4096))
              |         ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
        test.py:4:9: note: tile[float32, 4096, 8] takes 131072 bytes
            4 |     u = wp.tile_load(a, shape=(4096, 8))
              |         ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
        test.py:5:22: note: tile[float32, 4096, 8] takes 131072 bytes
            5 |     wp.tile_store(a, t @ u)
              |                      ^~~~~
        help: use smaller tiles, or fewer at a time
    )"));
}

TEST_CASE("a block may have more shared memory than a GPU gives unasked", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(out: wp.array[int]):
            b, lane = wp.tid()
            out[lane] = wp.tile_arange(15000, dtype=int)[14999 - lane]
    )",
           1, {out({14999, 14998})}, tiled(2));
}
