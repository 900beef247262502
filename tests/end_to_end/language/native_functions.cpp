#include <cstdlib>

#include "tests/support/kernels.h"

namespace weft::test {
namespace {

/// Returns the message of the error from compiling `k` for the CPU, or an empty string.
std::string get_cpu_error(std::string_view source) {
    try {
        module_of(Device("cpu"), source)["k"].prepare();
        return "";
    } catch (const CompileError& error) {
        return std::to_string(error.diagnostics()[0].line) + ": " + error.diagnostics()[0].message;
    }
}

TEST_CASE("a snippet accepts and returns values, for the active threads only", "[native]") {
    expect(R"py(
        @wp.struct
        class Pair:
            weight: wp.float16
            grid: wp.array2d[float]
        @wp.func_native("""
        #if defined(__CUDA_ARCH__)
            return __popc(bits >> 40);
        #else
            return __builtin_popcountll(bits);
        #endif""")
        def count(bits: wp.uint64) -> int: ...
        @wp.func_native("return wp::vec3(pair.grid.ndim, wp::index(pair.grid, 1, -1), pair.weight) * 2.0f + v;")
        def mix(v: wp.vec3, pair: Pair) -> wp.vec3: ...
        @wp.func_native("marks[i] = 7; return !flag;")
        def mark(marks: wp.array[int], i: int, flag: bool) -> bool: ...
        @wp.kernel
        def k(grid: wp.array2d[float], counts: wp.array[int], marks: wp.array[int], y: wp.array[wp.vec3]):
            i = wp.tid()
            counts[i] = count(wp.uint64(i) << wp.uint64(40))
            if i % 2 == 1 and mark(marks, i, i == 3):
                counts[i] += 10
            y[0] = mix(wp.vec3(1.0), Pair(wp.float16(0.25), grid))
    )py",
           5, {in({1, 2, 3, 4}).shaped({2, 2}), out({0, 11, 1, 2, 1}), out({0, 7, 0, 7, 0}), out({5, 9, 1.5})});
}

TEST_CASE("a snippet writes through references and addresses", "[native]") {
    expect(R"py(
        @wp.func_native("v[1] = 5.0f;")
        def set_y(v: wp.ref[wp.vec2]): ...
        @wp.func_native("*(int32_t*)address = value;")
        def poke(address: wp.uint64, value: int): ...
        @wp.kernel
        def k(x: wp.array[int], y: wp.array[wp.vec2]):
            i = wp.tid()
            before = x[i]
            poke(wp.address_of(x[i]), i + 10)
            own = int(1)
            poke(wp.address_of(own), x[i] + before)
            v = wp.vec2(float(own), 0.0)
            set_y(v)
            y[i] = v
    )py",
           3, {inout({1, 2, 3}, {10, 11, 12}), out({11, 5, 13, 5, 15, 5})});
}

TEST_CASE("a snippet that is only a barrier synchronizes the block, and others can write tiles", "[native]") {
    const std::string barrier = GENERATE("WP_TILE_SYNC();", "#if defined(__CUDA_ARCH__)\\n__syncthreads();\\n#endif",
                                         "#ifdef __CUDA_ARCH__\\n__syncwarp(0xffffffffu); // all\\n#endif");
    expect("@wp.func_native('" + barrier + "')\n" + text(R"py(
        def synchronize(): ...
        @wp.func_native("t.data(wp::tile_coord(i)) = value;")
        def set_element(t: wp.tile[int, 4], i: int, value: int): ...
        @wp.kernel
        def k(x: wp.array[int], y: wp.array[int]):
            block, lane = wp.tid()
            shared = wp.tile_zeros(4, dtype=int, storage="shared")
            set_element(shared, lane, lane + 1)
            x[lane] = lane * 10
            synchronize()
            y[lane] = x[3 - lane] + shared[3 - lane]
    )py"),
           1, {out({0, 10, 20, 30}), out({34, 23, 12, 1})}, {.tiled = true, .block_dim = 4});
}

TEST_CASE("a CPU kernel that reaches a cooperative snippet has one lane per block", "[native]") {
    constexpr std::string_view source = R"py(
        @wp.func_native("""
        #if defined(__CUDA_ARCH__)
            for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffffu, value, offset);
        #endif
            return value;""")
        def sum_lanes(value: int) -> int: ...
        @wp.kernel
        def k(y: wp.array[int]):
            block, lane = wp.tid()
            partial = int(0)
            for j in range(lane, 100, wp.block_dim()):
                partial += j
            total = sum_lanes(partial)
            if lane == 0:
                y[block] = total
    )py";
    const LaunchOptions options{.tiled = true, .block_dim = 32};
    expect(source, 2, {out({4950, 4950})}, options);
    CHECK(module_of(Device("cpu"), source)["k"].with(options).remarks().at(0).message ==
          "'k' runs with one lane per block, which the CPU branch of 'sum_lanes' assumes");
}

TEST_CASE("a snippet with a plain update runs serially on the CPU", "[native]") {
    const Device cpu("cpu");
    const Kernel kernel = module_of(cpu, R"py(
        @wp.func_native("total[0] += 1;")
        def increment(total: wp.array[int]): ...
        @wp.kernel
        def k(total: wp.array[int]):
            increment(total)
    )py")["k"];
    const Array total = cpu.zeros(Scalar::Int32, 1);
    kernel.launch(2'000'000, total);
    expect_array(total, {2'000'000});
    CHECK(kernel.remarks().at(0).message ==
          "'k' runs as a scalar loop on one worker: the text of 'increment' may update shared state without an atomic");
}

TEST_CASE("a snippet that cannot run on the CPU is an error at its function", "[native]") {
    const auto get_error = [](const std::string& snippet, const std::string& result) {
        return get_cpu_error("@wp.func_native('return 1;')\ndef valid() -> int: ...\n@wp.func_native('" + snippet +
                             "')\ndef invalid()" + result + ": ...\n@wp.kernel\ndef k():\n  valid()\n  invalid()\n");
    };
    CHECK(get_error("return absent;", " -> int") == "4: the text of 'invalid' does not compile for the CPU");
    CHECK(get_error("#if __CUDA_ARCH__\\nreturn 1;\\n#endif", " -> int") ==
          "4: the text of 'invalid' does not compile for the CPU");
    CHECK(get_error("#if __CUDA_ARCH__\\n__shared__ int a;\\n#endif", "") ==
          "4: 'invalid' has only CUDA code, so it cannot run on the CPU");
    setenv("WEFT_CXX", "absent-compiler", 1);
    const std::string error = get_error("return 2;", " -> int");
    unsetenv("WEFT_CXX");
    CHECK(error.contains("cannot find the C++ compiler 'absent-compiler'"));
}

}  // namespace
}  // namespace weft::test
