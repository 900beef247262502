// The instructions that tile kernels become.
#include <regex>

#include "tests/cuda/gpus.h"

namespace weft::test {
namespace {

std::string get_ptx(std::string_view source, int block_dim) {
    return module_of(Device(), source)["k"]
        .with({.tiled = true, .block_dim = block_dim, .processor = "sm_90"})
        .listing(Listing::Ptx);
}

ptrdiff_t count_matches(const std::string& text, const char* pattern) {
    const std::regex expression(pattern);
    return std::distance(std::sregex_iterator(text.begin(), text.end(), expression), std::sregex_iterator());
}

TEST_CASE("a float16 product copies 16 bytes at a time, and keeps its accumulator in registers", "[tiles]") {
    const std::string ptx = get_ptx(R"(
        @wp.kernel
        def k(a: wp.array2d[wp.float16], b: wp.array2d[wp.float16], out: wp.array2d[float]):
            i, j = wp.tid()
            total = wp.tile_zeros(shape=(128, 128), dtype=float)
            for first in range(0, a.shape[1], 32):
                left = wp.tile_load(a, shape=(128, 32), offset=(128 * i, first))
                right = wp.tile_load(b, shape=(32, 128), offset=(first, 128 * j))
                wp.tile_matmul(left, right, total)
            wp.tile_store(out, total, offset=(128 * i, 128 * j))
    )",
                                    256);
    CHECK(count_matches(ptx, R"(\tcp\.async\.cg\.shared\.global .*, 16,)") > 0);
    CHECK(count_matches(ptx, R"(\tmma\.sync\.aligned\.m16n8k16)") * 12 == count_matches(ptx, R"(\tldmatrix)") * 32);
    CHECK(count_matches(ptx, R"(st\.global\.v2)") == 32);
    CHECK(count_matches(ptx, R"(\b(ld\.global|(ld|st)\.(shared|local))\.)") == 0);
}

TEST_CASE("a softmax moves 16 bytes at a time, and uses shared memory only for its reductions", "[tiles]") {
    const std::string ptx = get_ptx(R"(
        @wp.kernel
        def k(x: wp.array2d[float], out: wp.array2d[float]):
            i = wp.tid()
            row = wp.tile_load(x[i], shape=1024)
            e = wp.tile_map(wp.exp, row - wp.tile_max(row)[0])
            wp.tile_store(out[i], e / wp.tile_sum(e)[0])
    )",
                                    128);
    CHECK(count_matches(ptx, R"((ld|st)\.global(\.nc)?\.v4)") == 4);
    CHECK(count_matches(ptx, R"(st\.shared)") == 2);
}

}  // namespace
}  // namespace weft::test
