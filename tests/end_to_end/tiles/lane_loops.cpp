// The patterns of a block's lanes that the CPU compiles specially.
#include <numeric>

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

std::vector<int> make_sequence(int count, int first = 0) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

}  // namespace

TEST_CASE("a block-stride loop gives each index to its lane, in order", "[tiles]") {
    const int block_dim = GENERATE(12, 16, 24), count = GENERATE(-3, 5, 53);
    std::vector<int> owners(60), history(block_dim), shifted(60);
    for (int index = 0; index < count; ++index) {
        owners[index] = index % block_dim + 1;
        history[index % block_dim] = history[index % block_dim] * 10 + index % 7;
        if (index >= 2) shifted[index] = (index - 2) % block_dim + 1;
    }
    expect(R"(
        @wp.kernel
        def k(count: int, owners: wp.array[int], history: wp.array[int], shifted: wp.array[int]):
            block, lane = wp.tid()
            wp.block_sync()
            for i in range(lane, count, wp.block_dim()):
                owners[i] = lane + 1
                history[lane] = history[lane] * 10 + i % 7
            for i in range(lane + 2, count, wp.block_dim()):
                shifted[i] = lane + 1
    )",
           1, {count, out(owners), out(history), out(shifted)}, tiled(block_dim));
}

TEST_CASE("a branch on the lane runs only in the lanes that take it", "[tiles]") {
    const int limit = GENERATE(-1, 11, 40);
    std::vector<int> below(16), odd(16), remaining(16);
    for (int lane = 0; lane < std::min(limit, 16); ++lane) {
        below[lane] = 3 * lane + 1;
        odd[lane] = lane % 2;
        remaining[lane] = lane + 1;
    }
    expect(R"(
        @wp.kernel
        def k(limit: int, first: wp.array[int], below: wp.array[int], odd: wp.array[int], remaining: wp.array[int]):
            block, lane = wp.tid()
            scaled = 3 * lane + 1
            wp.block_sync()
            if lane == 0:
                wp.atomic_add(first, 0, scaled)
            if lane < limit:
                below[lane] = scaled
            if lane < limit and lane % 2 == 1:
                odd[lane] = 1
            if lane >= limit:
                return
            remaining[lane] = lane + 1
    )",
           1, {limit, out({1}), out(below), out(odd), out(remaining)}, tiled(16));
}

TEST_CASE("a fault in a block-stride loop names its lane", "[tiles]") {
    // The inner loop makes the CPU run the lanes as scalars.
    const std::string update = GENERATE("total = x[i]", "for j in range(x[i], x[i + 1]): total += x[x[x[j]]]");
    const std::string message = fault(text(R"(
        @wp.kernel
        def k(count: int, x: wp.array[int], y: wp.array[int]):
            block, lane = wp.tid()
            wp.block_sync()
            for i in range(lane, count, wp.block_dim()):
                total = int(0)
    )") + "        " + update + "\n        y[i] = total\n",
                                      1, {28, in(make_sequence(30)), "zeros(27)"}, tiled(16));
    CHECK(message == text(R"(
        test.py:8:9: error: index 27 is out of range for 'y', which has 27 elements
            8 |         y[i] = total
              |         ^~~~
        note: in thread (0, 11)
    )"));
}

TEST_CASE("lanes read runs of consecutive elements from anywhere in a tile", "[tiles]") {
    constexpr std::string_view source = R"(
        @wp.kernel
        def k(starts: wp.array[int], digits: wp.array[int]):
            block, lane = wp.tid()
            t = wp.tile_arange(10, dtype=int)
            i = starts[lane]
            if i >= 0:
                number = 0
                for offset in range(6):
                    number = number * 10 + wp.tile_extract(t, i + 5 - offset)
                digits[lane] = number
    )";
    expect(source, 1, {in({4, -1, 0, 2}), out({987654, 0, 543210, 765432})}, tiled(4));
    CHECK(fault(source, 1, {in({4, -1, 5, 2}), "zeros(4)"}, tiled(4)) == text(R"(
        test.py:9:36: error: index 10 is out of range for 't', which has 10 elements
            9 |             number = number * 10 + wp.tile_extract(t, i + 5 - offset)
              |                                    ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
        note: in thread (0, 2)
    )"));
}

TEST_CASE("blocks that update one row atomically lose no update", "[tiles][atomics]") {
    constexpr int block_count = 3000, row_count = 3, block_dim = 16;
    std::vector<int> rows(block_count);
    for (int block = 0; block < block_count; ++block) rows[block] = block % row_count;
    std::vector<int> expected(row_count * block_dim, block_count / row_count);
    for (int row = 0; row < row_count; ++row) {
        for (int column = 0; column < 4; ++column) expected[row * block_dim + column] *= 1 + 2 * block_dim / 4;
    }
    expect(R"(
        @wp.kernel
        def k(rows: wp.array[int], totals: wp.array2d[int], errors: wp.array[int]):
            block, lane = wp.tid()
            wp.block_sync()
            totals[rows[block], lane] += 1
            if wp.atomic_add(totals, rows[block], lane % 4, 2) < 0:
                errors[0] = 1
    )",
           block_count, {in(rows), out(expected).shaped({row_count, block_dim}), out({0})},
           {.threads = 4, .tiled = true, .block_dim = block_dim});
}

TEST_CASE("a tile whose rows do not fill whole vectors is updated once, and its neighbors stay", "[tiles]") {
    std::vector<int> expected = make_sequence(3 * 13);
    for (int column = 0; column < 11; ++column) expected[13 + 1 + column] *= 2;
    expect(R"(
        @wp.kernel
        def k(x: wp.array2d[int], y: wp.array2d[int]):
            t = wp.tile_load(x, shape=(3, 13))
            middle = t[1, 1:12]
            middle += middle
            wp.tile_store(y, t)
    )",
           1, {in(make_sequence(3 * 13)).shaped({3, 13}), out(expected).shaped({3, 13})}, tiled(8));
}

TEST_CASE("lanes gather the columns of a tile with few rows", "[tiles]") {
    constexpr int column_count = 16, count = 400;
    std::vector<int> expected(count);
    for (int index = 0; index < count; ++index) {
        const int column = (index * 7 % 31 - 15 + column_count) % column_count;
        expected[index] = column + 100 * (column + column_count) + 10000 * (column + 2 * column_count);
    }
    expect(R"(
        @wp.kernel
        def k(x: wp.array2d[int], y: wp.array[int]):
            block, lane = wp.tid()
            t = wp.tile_load(x, shape=(3, 16))
            for i in range(lane, 400, wp.block_dim()):
                column = i * 7 % 31 - 15
                y[i] = t[0, column] + 100 * t[1, column] + 10000 * t[2, column]
    )",
           1, {in(make_sequence(3 * column_count)).shaped({3, column_count}), out(expected)}, tiled(32));
}

TEST_CASE("a loop may swap two tile variables while it renews a third", "[tiles]") {
    expect(R"(
        @wp.kernel
        def k(steps: int, result: wp.array2d[int]):
            older = wp.tile_zeros(3, dtype=int)
            newer = wp.tile_ones(3, dtype=int)
            total = wp.tile_arange(3, dtype=int)
            for step in range(steps):
                total = total + newer
                previous = older
                older = newer
                newer = previous + newer
            wp.tile_store(result[0], older)
            wp.tile_store(result[1], newer)
            wp.tile_store(result[2], total)
    )",
           1, {5, out({5, 5, 5, 8, 8, 8, 12, 13, 14}).shaped({3, 3})}, tiled(8));
}

TEST_CASE("each lane reads its own row in order, for any length", "[tiles]") {
    constexpr int row_count = 5, column_count = 9;
    const int count = GENERATE(0, 3, 4, 9);
    std::vector<int> expected(row_count);
    for (int row = 0; row < row_count; ++row) {
        for (int column = 0; column < count; ++column) expected[row] = 3 * expected[row] + row * column_count + column;
    }
    expect(R"(
        @wp.kernel
        def k(count: int, a: wp.array2d[int], y: wp.array[int]):
            block, lane = wp.tid()
            wp.block_sync()
            if lane < a.shape[0]:
                total = int(0)
                for j in range(count):
                    total = 3 * total + a[lane, j]
                y[lane] = total
    )",
           1, {count, in(make_sequence(row_count * column_count)).shaped({row_count, column_count}), out(expected)},
           tiled(8));
}
