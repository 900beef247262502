#include "tests/tools/process.h"

using namespace weft;
using namespace weft::test;

namespace {

struct Product : TemporaryDirectory {
    Product() {
        write("product.py", text(R"(
            import warp as wp
            @wp.struct
            class Model:
                scale: wp.array[float]
            @wp.func
            def twice(a: float):
                return 2.0 * a
            @wp.func_grad(twice)
            def twice_grad(a: float, seed: float):
                wp.adjoint[a] += 3.0 * seed
            @wp.kernel
            def product(model: Model, x: wp.array[float], n: wp.array[int], out: wp.array[float]):
                p = model.scale[0]
                for j in range(n[0]):
                    p *= x[j]
                out[0] = p
            @wp.kernel
            def wrong(x: wp.array[float]):
                x[0] = twice(x[0])
            @wp.kernel
            def offset(x: wp.array[float]):
                x[0] += 1e20
        )"));
    }

    ProcessResult product(std::vector<std::string> more) const {
        more.insert(more.begin(), {"run", "product.py", "product", "model=Model(scale=[1])", "x=[2, 3, 4]", "n=[3]",
                                   "out=zeros(1)", "--dim", "1"});
        return run_weft(*this, more);
    }
};

}  // namespace

TEST_CASE_METHOD(Product, "run --adj gives every array of floats its gradient", "[run]") {
    CHECK(product({"--adj", "out=[1]", "--repeat", "3"}).out ==
          "out = [24.]\nmodel.scale.grad = [24.]\nx.grad = [12.  8.  6.]\nout.grad = [0.]\n");
    CHECK(product({"--adj", "out=[2]", "--adj", "x=[1, 0, 0]", "--out", "results"}).status == 0);
    expect_array(load_npy(Device(), path("results/x.grad.npy")), {25, 16, 12});
}

TEST_CASE_METHOD(Product, "run --adj names a seed that is wrong", "[run]") {
    for (const auto& [seed, complaint] : std::vector<std::pair<std::string, std::string>>{
             {"y=[1]", "--adj 'y': no array argument has that name"},
             {"n=[1]", "--adj 'n': array[int32] holds no floats, so it has no gradients"},
             {"out=None", "--adj 'out': a seed is an array, not None"},
             {"out=[1, 2]", "--adj 'out': the seed has shape (2,), but the array (1,)"}}) {
        const ProcessResult outcome = product({"--adj", seed});
        CHECK(outcome.status == 2);
        CHECK_THAT(outcome.err, Catch::Matchers::EndsWith(complaint + "\n"));
    }
}

TEST_CASE_METHOD(Product, "run --check-gradients fails for a wrong gradient", "[run]") {
    const ProcessResult right = product({"--check-gradients"});
    CHECK(right.status == 0);
    CHECK_THAT(right.out, Catch::Matchers::StartsWith("model.scale: agrees with finite differences (1 tried)\n"));
    const ProcessResult wrong =
        run_weft(*this, {"run", "product.py", "wrong", "x=[1]", "--dim", "1", "--check-gradients"});
    CHECK(wrong.status == 5);
    CHECK_THAT(wrong.out, Catch::Matchers::StartsWith("x: the gradient by x[0] is "));
}

TEST_CASE_METHOD(Product, "run --tangent prints the tangent of each array that is written", "[run]") {
    CHECK(product({"--tangent", "x=[1, 0, 1]"}).out == "out = [24.]\nout.tangent = [18.]\n");
    CHECK_THAT(product({"--tangent", "y=[1]"}).err,
               Catch::Matchers::EndsWith("--tangent 'y': no array argument has that name\n"));
    const ProcessResult checked = product({"--check-gradients", "--check-tangents"});
    CHECK(checked.status == 0);
    CHECK(checked.out.contains("x (second order): agrees with finite differences (3 tried)\n"));
}

TEST_CASE_METHOD(Product, "run --check-gradients is inconclusive if rounding hides the gradient", "[run]") {
    const ProcessResult result =
        run_weft(*this, {"run", "product.py", "offset", "x=[1]", "--dim", "1", "--check-gradients"});
    CHECK(result.status == 6);
    CHECK(result.out == "x: inconclusive: the rounding error of finite differences is as large as the gradient\n");
}

TEST_CASE_METHOD(Product, "compile --backward lists the kernels of a tape", "[compile]") {
    const std::string ir =
        run_weft(*this, {"compile", "product.py", "--kernel", "product", "--emit", "ir", "--backward"}).out;
    for (const char* name : {"@product(", "@product_recorder(", "@product_backward("})
        CHECK(ir.find(name) != std::string::npos);
}
