#include "tests/frontend/support.h"

namespace weft::test {
namespace {

struct Loaded : frontend::Module {
    explicit Loaded(std::string_view source) { load_string("test.py", unindented(source)); }
};

std::vector<const ir::Op*> ops_of(const ir::Function& function, ir::Opcode code) {
    std::vector<const ir::Op*> found;
    ir::walk(function.body, [&](const ir::Op& op) {
        if (op.code == code) found.push_back(&op);
    });
    return found;
}

/// How many ops of a kind one statement becomes.
size_t count(ir::Opcode code, const std::string& statement) {
    Loaded module("@wp.kernel\ndef k(x: wp.array[float], v: wp.array2d[wp.vec3], b: wp.array[wp.int8], n: int):\n " +
                  statement);
    return ops_of(*module.lower("k").kernel.entry, code).size();
}

TEST_CASE("elements and their parts are updated atomically", "[lowering]") {
    for (const char* atomic : {"x[n] += 1.0", "x[n] -= 1", "v[n, 0] += wp.vec3(1.0)", "v[n][0] -= v[0, 0]",
                               "x[1:][n] += 1.0", "v[n, 0].x += 1.0", "v[n, 0][n] += 1.0", "b[n] += wp.int8(1)"}) {
        CAPTURE(atomic);
        CHECK(count(ir::Opcode::Atomic, atomic) == 1);
    }
    for (const char* plain : {"x[n] *= 2.0", "x[n] = x[n] + 1.0"}) {
        CAPTURE(plain);
        CHECK(count(ir::Opcode::Atomic, plain) == 0);
        CHECK(count(ir::Opcode::Store, plain) == 1);
    }
}

TEST_CASE("short constant loops unroll, and others where wp.static needs it", "[lowering]") {
    CHECK(count(ir::Opcode::Store, "for i in range(16): x[i] = 0.0") == 16);
    CHECK(count(ir::Opcode::Store, "for i in range(17): x[i] = 0.0") == 1);
    CHECK(count(ir::Opcode::Store, "for i in range(n): x[i] = 0.0") == 1);
    CHECK(count(ir::Opcode::Store, "for i in range(4):\n  x[i] = 0.0\n  if n: break") == 1);
    CHECK(count(ir::Opcode::Store, "for i in range(40): x[i] = wp.static(i / 2)") == 40);
    CHECK(count(ir::Opcode::Store, "for i in range(40): x[i] = wp.static(1 / 2)") == 1);
}

TEST_CASE("many copies of a run-time loop stay rolled, unless they need constant indices", "[lowering]") {
    const auto count_stores = [](const std::string& value) {
        return count(ir::Opcode::Store,
                     "for i in range(16):\n  for j in range(16):\n   for m in range(n):\n"
                     "    x[i + j + m] = " +
                         value);
    };
    CHECK(count_stores("0.0") <= 16);
    CHECK(count_stores("wp.mat44(x[m])[i % 4, j % 4]") == 256);
    CHECK(count_stores("wp.static(i / (j + 1))") == 256);
    CHECK(count_stores("float(len(wp.vector(length=i + 1, dtype=float)))") == 256);
    CHECK(count(ir::Opcode::Store, "for i in range(16):\n  for j in range(16): x[i + j] = x[n] * float(j)") == 256);
}

TEST_CASE("only a large value with a run-time index lives in memory", "[lowering]") {
    CHECK(count(ir::Opcode::Alloca, "m = wp.mat44(x[0]); x[0] = m[n, n]") == 0);
    CHECK(count(ir::Opcode::Alloca, "m = wp.spatial_matrix(x[0]); x[0] = m[1, 2] + m[1, n]") == 0);
    CHECK(count(ir::Opcode::Alloca, "m = wp.spatial_matrix(x[0]); x[0] = m[n, n]") == 1);
}

TEST_CASE("a function is lowered once for each list of types", "[lowering]") {
    Loaded module(R"(
        from typing import Any
        @wp.func
        def twice(a: Any): return a + a
        @wp.kernel
        def k(x: wp.array[float]): x[twice(1)] = twice(twice(x[0]))
    )");
    const ir::Kernel kernel = module.lower("k").kernel;
    const auto calls = ops_of(*kernel.entry, ir::Opcode::Call);
    REQUIRE(calls.size() == 3);
    CHECK(calls[0]->callee == calls[1]->callee);
    CHECK(calls[0]->callee->info.result == ir::Scalar::F32);
    CHECK(calls[2]->callee->info.result == ir::Scalar::I32);
}

TEST_CASE("custom gradients and replays are lowered only for the backward pass", "[lowering]") {
    Loaded module(R"(
        @wp.func
        def f(a: wp.vec2, n: int): return a.x
        @wp.func_grad(f)
        def adj_f(a: wp.vec2, n: int, seed: float):
            if n == 0: return
            wp.adjoint[a].y += seed * f(a, n)
        @wp.func_replay(f)
        def again(a: wp.vec2, n: int): return a.y
        @wp.kernel
        def k(x: wp.array[float]): x[0] = f(wp.vec2(x[0]), 1)
    )");
    const auto info = [&](bool backward) {
        return ops_of(*module.lower("k", {.backward = backward}).kernel.entry, ir::Opcode::Call).at(0)->callee->info;
    };
    CHECK_FALSE((info(false).adjoint || info(false).replay));
    const ir::FunctionInfo both = info(true);
    REQUIRE((both.adjoint && both.replay));
    CHECK(both.replay->info.name == "again");
    using enum ir::Scalar;
    CHECK(both.adjoint->types(both.adjoint->body.params) == llvm::SmallVector<ir::Scalar, 4>{F32, F32, I32, F32});
    CHECK(both.adjoint->types(both.adjoint->body.yields) == llvm::SmallVector<ir::Scalar, 4>{F32, F32, I32});
}

TEST_CASE("a custom gradient that reaches an array's gradient takes a pointer for each array", "[lowering]") {
    Loaded module(R"(
        @wp.func
        def f(a: wp.array[float], b: wp.array[float]): return a[0]
        @wp.func_grad(f)
        def adj_f(a: wp.array[float], b: wp.array[float], seed: float):
            wp.adjoint[a][0] += seed
        @wp.kernel
        def k(x: wp.array[float]): x[1] = f(x, x)
    )");
    const ir::Kernel kernel = module.lower("k", {.backward = true}).kernel;
    const ir::Function& adjoint = *ops_of(*kernel.entry, ir::Opcode::Call).at(0)->callee->info.adjoint;
    using enum ir::Scalar;
    CHECK(adjoint.types(adjoint.body.params) ==
          llvm::SmallVector<ir::Scalar, 4>{Ptr, I32, I32, Ptr, I32, I32, F32, Ptr, Ptr});
    CHECK(ops_of(adjoint, ir::Opcode::Atomic).size() == 1);
}

TEST_CASE("a native function carries its text", "[lowering]") {
    Loaded module(R"(
        LANES = 32
        @wp.func_native(f"return a % {LANES};")
        def lane(a: int) -> int: ...
        @wp.kernel
        def k(x: wp.array[int]): x[0] = lane(wp.block_dim())
    )");
    const frontend::LoweredKernel lowered = module.lower("k", {.block_dim = 64});
    const ir::Op& call = *ops_of(*lowered.kernel.entry, ir::Opcode::Call).at(0);
    CHECK(call.callee->info.native.value_or("") == "return a % 32;");
    CHECK(lowered.kernel.entry->constant(call.operands[0])->as_int() == 64);
    CHECK(lowered.uses_block_dim);
}

TEST_CASE("a kernel's options come from its decorator, then its module, then wp.config", "[lowering]") {
    Loaded module(R"(
        import absent
        wp.config.enable_backward = False
        @wp.kernel
        def plain(): pass
        @wp.kernel(enable_backward=True, module=absent.name([]), module_options={"deterministic": wp.DeterministicMode.NOT_GUARANTEED})
        def own(): pass
        wp.set_module_options({"deterministic": wp.DeterministicMode.RUN_TO_RUN, "fuse_fp": False})
    )");
    const ir::KernelOptions plain = module.lower("plain").kernel.options, own = module.lower("own").kernel.options;
    CHECK((plain.deterministic && !plain.enable_backward && !plain.fuse_multiply_add));
    CHECK((!own.deterministic && own.enable_backward && !own.fuse_multiply_add));
}

TEST_CASE("kernels are listed however they are made, with their overloads", "[lowering]") {
    Loaded module(R"(
        from typing import Any
        from warp import kernel as device_code
        @device_code
        def renamed(): pass
        def make(dtype):
            @wp.kernel
            def inner(x: wp.array[dtype]): pass
            return inner
        made = make(int)
        @wp.kernel
        def generic(x: wp.array[Any], n: int): pass
        for dtype in (float, wp.vec3):
            wp.overload(generic, {"x": wp.array[dtype]})
        @wp.overload
        def generic(x: wp.array[int], n: int): ...
        if __name__ == "__main__":
            @wp.kernel
            def hidden(): pass
    )");
    CHECK(module.kernel_names() == std::vector<std::string>{"renamed", "made", "generic"});
    CHECK(module.signature("made").parameters.at(0).type->name() == "array[int32]");
    const frontend::KernelSignature signature = module.signature("generic");
    CHECK_FALSE(signature.parameters.at(0).type);
    std::vector<std::string> declared;
    declared.reserve(signature.overloads.size());
    for (const std::vector<ir::Type>& types : signature.overloads) declared.push_back(types.at(0).name());
    llvm::sort(declared);
    CHECK(declared == std::vector<std::string>{"array[float32]", "array[int32]", "array[vec3f]"});
    CHECK_THROWS_AS(module.lower("generic"), ir::CompileError);
    CHECK_THROWS_AS(module.lower("generic", {{ir::Scalar::F32, ir::Scalar::I32}}), ir::CompileError);
}

}  // namespace
}  // namespace weft::test
