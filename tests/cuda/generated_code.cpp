#include <numeric>
#include <random>

#include "codegen/cuda/abi.h"
#include "tests/cuda/gpus.h"

namespace weft::test {
namespace {

std::string listing(std::string_view source, Listing kind, const LaunchOptions& options = {}) {
    return module_of(Device(), source)["k"].with(options).listing(kind);
}

bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

constexpr std::string_view scale = R"(
    @wp.kernel
    def k(factor: float, x: wp.array[float], unused: wp.array[int]):
        i = wp.tid()
        x[i] = factor * x[i + 1] + 1.0
)";

TEST_CASE("CUDA C++ keeps the source's names and lines") {
    const std::string code = listing(scale, Listing::Cuda);
    CHECK_FALSE(has(code, "#include"));
    const std::string expected = text(R"code(
        #line 2 "test.py"
        extern "C" __global__ void __launch_bounds__(block_dim) k_kernel(const __grid_constant__ LaunchRange range, f32 factor_1, char* x_2, i32 x_shape0_3) {
            const u32 thread = blockIdx.x * blockDim.x + threadIdx.x;
            if (thread < range.threads) {
                u32 position = thread;
                const i32 tid0 = i32(position + range.axes[0].start);
                Fault fault; if (false) { failed: fail(range, thread, fault); }
        #line 4
                const i32 v_10 = i32(u32(tid0) + u32(1));
        #line 4
                if (u32(v_10) >= u32(x_shape0_3)) FAIL(1, v_10, x_shape0_3);
        #line 4
                const f32 v_15 = *(f32*)(x_2 + i64(v_10) * 4);
        #line 4
                *(f32*)(x_2 + i64(tid0) * 4) = fmaf(factor_1, v_15, 1.0f);
            }
        }

        }
    )code");
    CHECK(code.substr(code.find("#line")) == expected);
}

TEST_CASE("PTX and cubins are made for the architecture that is named") {
    CHECK(has(listing(scale, Listing::Ptx), ".target sm_75"));
    CHECK(has(listing(scale, Listing::Ptx, {.processor = "sm_90a"}), ".target sm_90a"));
    CHECK(listing(scale, Listing::Cubin, {.processor = "sm_86"}).starts_with("\177ELF"));
    CHECK_THROWS_WITH(listing(scale, Listing::Cubin), "a cubin runs on one architecture; name it, such as sm_90");
    CHECK_THROWS_WITH(listing(scale, Listing::Cuda, {.processor = "hopper"}),
                      "invalid GPU architecture 'hopper'; expected a name such as sm_90");
    CHECK_THROWS_WITH(listing(scale, Listing::Ptx, {.processor = "sm_70"}),
                      "sm_70 is too old; Weft needs sm_75 or later");
    CHECK_THROWS_AS(listing(scale, Listing::Ptx, {.processor = "sm_999"}), ArgumentError);
}

TEST_CASE("only the IR fuses a multiplication and an addition") {
    CHECK(has(listing(scale, Listing::Ptx), "fma.rn.f32"));
    CHECK_FALSE(has(listing(R"(
        @wp.kernel(module_options={"fuse_fp": False})
        def k(x: wp.array[float]):
            x[0] = x[1] * x[2] + x[3]
    )",
                            Listing::Ptx),
                    "fma.rn"));
}

TEST_CASE("lanes are matched only where they may share an address") {
    const auto matches = [](const std::string& index) {
        const std::string head = "@wp.kernel\ndef k(x: wp.array[float]):\n    i = wp.tid()\n    x[i + 1] += 1.0\n";
        return has(listing(head + "    x[" + index + "] += 2.0", Listing::Ptx), "match.any");
    };
    CHECK(matches("i // 2"));
    CHECK_FALSE(matches("i - 1"));
}

TEST_CASE("a neighbour needs no check behind a test for its edge") {
    const auto [condition, is_checked] = GENERATE(
        std::pair("0 < i and i < x.shape[0] - 1", false), std::pair("not (i == 0 or i >= x.shape[0] - 1)", false),
        std::pair("i != 0 or i != x.shape[0] - 1", true), std::pair("i <= x.shape[0] - 1", true),
        std::pair("i < y.shape[0] - 1", true), std::pair("i == x.shape[0] - 1", true));
    const std::string source =
        std::string("@wp.kernel\ndef k(x: wp.array[int], y: wp.array[int]):\n    i = wp.tid()\n    if ") + condition +
        ":\n        y[i] = x[i - 1] + x[i + 1]";
    CHECK(has(listing(source, Listing::Cuda), "FAIL(") == is_checked);
    CHECK(fault(source, 3, {in({1, 2, 3}), "zeros(5)"}).empty() != is_checked);
}

TEST_CASE("aligned elements move whole, and others still move") {
    constexpr std::string_view source = R"(
        @wp.kernel
        def k(x: wp.array[wp.vec4], y: wp.array[wp.vec4]):
            y[wp.tid()] = 2.0 * x[wp.tid()]
    )";
    const std::string ptx = listing(source, Listing::Ptx);
    CHECK(has(ptx, "ld.global.nc.v4"));
    CHECK(has(ptx, "st.global.v4"));

    const Device gpu = gpus()[0];
    const Array floats = gpu.array<float>({0, 1, 2, 3, 4, 5, 6, 7, 8});
    const Type vec4 = Type::vector(Scalar::Float32, 4);
    const Array y = gpu.zeros(vec4, 2);
    const Kernel kernel = module_of(gpu, source)["k"];
    for (const int skip : {0, 1}) {
        kernel.launch(2, gpu.wrap({static_cast<float*>(floats.data()) + skip, vec4, 2}), y);
        CHECK(y.to_vector<float>()[7] == 2 * (7 + skip));
    }
}

TEST_CASE("names and strings from the source stay text") {
    const std::string source = R"(
        @wp.struct
        class LaunchRange:
            thread: int

        @wp.kernel
        def k(range: LaunchRange, fail: wp.array[int], __global__: int, größe: int, 位置: int):
            template = range.thread + __global__ + größe + 位置
            fail[0] = template
            wp.printf("\"); } ??/ \\ é %d\n", template)
    )";
    for (const Device& gpu : gpus()) {
        const Module module = compile(gpu, source, {.name = "a\"b\\\n#error c.py"});
        std::string said;
        const Array result = gpu.zeros<int>(1);
        module["k"]
            .with({.output = [&](std::string_view piece) { said += piece; }})
            .launch(1, module.evaluate("LaunchRange(1)"), result, 2, 3, 4);
        expect_array(result, {10});
        CHECK(said == "\"); } ?\?/ \\ é 10\n");
    }
}

TEST_CASE("a kernel past CUDA's limits is refused with the figures") {
    const auto get_error = [](std::string_view source) {
        try {
            listing(source, Listing::Cuda);
        } catch (const CompileError& error) {
            return error.diagnostics()[0].message;
        }
        return std::string();
    };
    CHECK(get_error(R"(
        big = wp.types.vector(4096, wp.float64)
        @wp.kernel
        def k(v: big, x: wp.array[big]):
            x[0] = v
    )") == "the kernel uses 32908 bytes of arguments, and CUDA allows 32764");
    CHECK(get_error(R"(
        @wp.kernel
        def k(x: wp.array[int]):
            for n in range(10):
                scratch = wp.zeros(shape=16000, dtype=int)
                scratch[x[0]] = 1
                x[1] = scratch[x[2]]
    )") == "the kernel's local arrays take 640000 bytes, and a CUDA thread can have 512000");
}

TEST_CASE("a slice finds the coordinates of threads far past 2^32") {
    std::mt19937_64 random(Catch::rngSeed());
    for (int trial = 0; trial < 20000; ++trial) {
        const auto extent = [&] { return static_cast<int32_t>(random() % INT32_MAX >> random() % 31) + 1; };
        const int32_t grid[] = {extent(), extent()};
        const uint64_t size = static_cast<uint64_t>(grid[0]) * grid[1], first = random() % size;
        const auto thread = static_cast<uint32_t>(random() % std::min(size - first, cuda::max_range_threads));
        const cuda::LaunchRange slice = cuda::make_launch_range(grid, first, thread + 1);
        int32_t found[2];
        get_coordinates(slice.fault_context, thread, found);
        const cuda::Axis& axis = slice.axes[1];
        const uint64_t sum = thread + axis.start, quotient = (sum + (sum * axis.magic >> 32)) >> axis.shift;
        if (static_cast<uint64_t>(found[0]) * grid[1] + found[1] != first + thread ||
            slice.axes[0].start + quotient != static_cast<uint64_t>(found[0])) {
            FAIL("thread " << first + thread << " of " << grid[0] << " by " << grid[1]);
        }
    }
    SUCCEED();
}

TEST_CASE("the text of a native function runs on a GPU") {
    constexpr std::string_view source = R"py(
        @wp.struct
        class Pair:
            weight: float
            count: int

        @wp.func_native("""
            __shared__ int values[64];
            values[threadIdx.x] = x[i];
            __syncthreads();
            x[i] = values[63 - threadIdx.x];""")
        def mirror(x: wp.array[int], i: int): ...

        @wp.func_native("v[2] = pair.weight * pair.count + wp::index(grid, 1, 0) + grid.shape[1]; return v;")
        def mix(v: wp.vec3, pair: Pair, grid: wp.array2d[float]) -> wp.vec3: ...

        @wp.kernel
        def k(x: wp.array[int], grid: wp.array2d[float], y: wp.array[wp.vec3]):
            mirror(x, wp.tid())
            y[0] = mix(wp.vec3(1.0, 2.0, 3.0), Pair(0.5, 8), grid)
    )py";
    std::vector<int> numbers(128);
    std::iota(numbers.begin(), numbers.end(), 0);
    for (const Device& gpu : gpus()) {
        const Array x = gpu.array(numbers), y = gpu.zeros(Type::vector(Scalar::Float32, 3), 1);
        module_of(gpu, source)["k"]
            .with({.block_dim = 64})
            .launch(128, x, gpu.array<float>(Scalar::Float32, {2, 2}, {0, 0, 10, 0}), y);
        CHECK(x.to_vector<int>()[0] == 63);
        CHECK(x.to_vector<int>()[127] == 64);
        expect_array(y, {1, 2, 16});
    }
}

TEST_CASE("what NVRTC rejects in a native function is an error at that function") {
    try {
        listing(R"py(
            @wp.func_native("#if __CUDA_ARCH__\nreturn 1;\n#endif")
            def fine() -> int: ...

            @wp.func_native("return absent;")
            def broken() -> int: ...

            @wp.kernel
            def k(x: wp.array[int]):
                x[0] = fine() + broken()
        )py",
                Listing::Ptx);
        FAIL("it compiled");
    } catch (const CompileError& error) {
        const Diagnostic& said = error.diagnostics()[0];
        CHECK(said.line == 5);
        CHECK(said.message == "NVRTC rejects the text of a native function");
        CHECK(has(said.notes.at(0).message, "absent"));
    }
}

}  // namespace
}  // namespace weft::test
