// The decisions that the CPU back end takes for the lanes of a block.

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

/// The listing, for AVX2, of a tiled kernel that runs `statements` after a barrier.
std::string get_block_listing(Listing kind, const char* statements) {
    const std::string source = R"(
        @wp.kernel
        def k(n: int, indices: wp.array[int], x: wp.array[float], rows: wp.array2d[float]):
            block, lane = wp.tid()
            wp.block_sync())";
    const LaunchOptions options{.tiled = true, .block_dim = 32, .processor = "x86-64-v3"};
    return module_of(Device(), source + statements)["k"].with(options).listing(kind);
}

}  // namespace

TEST_CASE("lanes that mostly gather in a divergent loop run as scalars", "[cpu][tiles]") {
    CHECK(get_block_listing(Listing::Ir, R"(
            for i in range(lane, n, wp.block_dim()):
                rows[block, i] = 2.0 * x[i])")
              .contains("lane_id"));
    CHECK_FALSE(get_block_listing(Listing::Ir, R"(
            for i in range(lane, n, wp.block_dim()):
                total = float(0.0)
                for j in range(indices[i], indices[i + 1]):
                    total += x[indices[j]] * x[j]
                rows[block, i] = total)")
                    .contains("lane_id"));
}

TEST_CASE("a block's atomics take a lock for the vector only if its lanes share the row", "[cpu][tiles]") {
    const std::string shared_row = get_block_listing(Listing::Llvm, R"(
            rows[indices[block], lane] += rows[0, 0])");
    CHECK(shared_row.contains("atomicrmw xchg"));
    CHECK_FALSE(shared_row.contains("cmpxchg"));
    const std::string own_rows = get_block_listing(Listing::Llvm, R"(
            rows[indices[block], lane] += rows[0, 0]
            rows[indices[lane], 0] += 1.0)");
    CHECK_FALSE(own_rows.contains("atomicrmw xchg"));
    CHECK(own_rows.contains("cmpxchg"));
}

TEST_CASE("updates of a tile need no locked instruction and no masked store", "[cpu][tiles]") {
    const std::string assembly = get_block_listing(Listing::Assembly, R"(
            t = wp.tile_zeros(shape=40, dtype=float)
            t[indices[lane]] += 1.0
            if x[lane] > 0.0:
                t[lane] = 2.0
            x[0] = wp.tile_sum(t)[0])");
    CHECK_FALSE(assembly.contains("lock"));
    CHECK_FALSE(assembly.contains("vmaskmovps\t%ymm"));
}

TEST_CASE("lanes that read along their own rows load four words at a time", "[cpu][tiles]") {
    CHECK(get_block_listing(Listing::Ir, R"(
            total = float(0.0)
            for j in range(n):
                total += rows[lane, j] * x[j]
            x[lane] = total)")
              .contains("load<0, 4, 8, 12>"));
}
