#include <filesystem>

#include "tests/tools/process.h"

using namespace weft;
using namespace weft::test;
using Catch::Matchers::EndsWith;
using Catch::Matchers::StartsWith;

namespace {

using Words = std::vector<std::string>;

/// A directory with `axpy.py` and `x.npy` in it.
struct Project : TemporaryDirectory {
    Project() {
        write("axpy.py", text(R"(
            import warp as wp
            OFFSET = 0.0
            @wp.kernel
            def axpy(a: float, x: wp.array[float], y: wp.array[float]):
                i = wp.tid()
                y[i] += a * x[i] + OFFSET
        )"));
        save_npy(Device().array<double>({1, 2, 3}), path("x.npy"));
    }

    ProcessResult weft(const Words& words) const { return run_weft(*this, words); }
    ProcessResult axpy(Words more) const {
        more.insert(more.begin(), {"run", "axpy.py", "axpy", "a=2", "x=x.npy", "y=zeros(3)"});
        return weft(more);
    }
    bool exists(std::string_view name) const { return std::filesystem::exists(path(name)); }
};

}  // namespace

TEST_CASE_METHOD(Project, "run prints the arrays that the kernel wrote", "[run]") {
    const ProcessResult outcome = axpy({"--dim", "3", "-D", "OFFSET=0.5", "--threads", "5"});
    CHECK(outcome.status == 0);
    CHECK(outcome.out == "y = [2.5 4.5 6.5]\n");
    CHECK(outcome.err.empty());
}

TEST_CASE_METHOD(Project, "run writes every array, and a report", "[run]") {
    const ProcessResult outcome = axpy({"--dim", "2", "--repeat", "3", "--out", "new/out", "--report", "times.json"});
    CHECK(outcome.status == 0);
    CHECK(outcome.out.empty());
    expect_array(load_npy(Device(), path("new/out/y.npy")), {6, 12, 0});
    CHECK(load_npy(Device(), path("new/out/x.npy")).element() == Scalar::Float32);
    CHECK_THAT(read("times.json"),
               Catch::Matchers::Matches(
                   R"(\{"compile_ms": [^,]+, "forward_ms": \[[^,]+, [^,]+, [^,]+\], "backward_ms": \[\]\}\n)"));
}

TEST_CASE_METHOD(Project, "a report to standard output follows what is already there", "[run]") {
    std::filesystem::create_symlink("/proc/self/fd/1", path("stdout"));
    CHECK_THAT(axpy({"--dim", "3", "--report", "stdout"}).out, StartsWith("y = [2. 4. 6.]\n{\"compile_ms\""));
}

TEST_CASE_METHOD(Project, "arrays inside a struct are written too", "[run]") {
    write("model.py", text(R"(
        import warp as wp
        @wp.struct
        class Model:
            mass: wp.array[float]
        @wp.kernel
        def k(model: Model, picked: wp.indexedarray[float]):
            picked[0] = model.mass[2]
            print(model.mass[1])
    )"));
    const ProcessResult outcome = weft({"run", "model.py", "k", "--dim", "1", "model=Model(mass='x.npy')",
                                        "picked=indexed(zeros(3), [1])", "--out", "out"});
    CHECK(outcome.out == "2\n");
    expect_array(load_npy(Device(), path("out/model.mass.npy")), {1, 2, 3});
    expect_array(load_npy(Device(), path("out/picked.npy")), {0, 3, 0});
}

TEST_CASE_METHOD(Project, "a wrong command line gets status 2 and names the cause", "[run]") {
    const std::string kernel = "; the kernel is axpy(a: float32, x: array[float32], y: array[float32])";
    const std::vector<std::pair<Words, std::string>> cases{
        {{}, "--dim is required (see --help)"},
        {{"--dim", "1,1,1,1,1"}, "--dim: a shape has 1 to 4 extents, not 5"},
        {{"--dim", "3,1e6"}, "--dim: '1e6' is not an extent"},
        {{"--dim", "3", "b=1"}, "no parameter is called 'b'" + kernel},
        {{"--dim", "3", "a=1"}, "argument 'a' is given twice"},
        {{"--dim", "3", "oops"}, "expected NAME=VALUE, got 'oops'"},
        {{"--dim", "3", "--device", "tpu"}, "no device is called 'tpu'; the names are cpu, cuda and cuda:N"},
        {{"--dim", "3", "--out", "."}, "cannot write './x.npy': it is an input, and those are never changed"},
        {{"--dim", "3", "--report", "axpy.py"}, "cannot write 'axpy.py': it is an input, and those are never changed"},
    };
    for (const auto& [words, message] : cases) {
        const ProcessResult outcome = axpy(words);
        CHECK(outcome.status == 2);
        CHECK(outcome.err == "error: " + message + "\n");
    }
    CHECK(weft({"run", "axpy.py", "axpy", "--dim", "3"}).err == "error: argument 'a' is missing" + kernel + "\n");
    CHECK(weft({"run", "axpy.py", "axpy", "a=1", "x=axpy.npy", "y=[]", "--dim", "0"}).err ==
          "error: argument 'x': cannot read 'axpy.npy': No such file or directory\n");
    CHECK(axpy({"--dim", "3", "--out", "x.npy/out"}).status == 2);
    CHECK(axpy({"--dim", "3", "--dim", "1"}).status == 2);
    CHECK(axpy({"--dim", "3", "-D", "OFFSET=("}).status == 2);
    CHECK(weft({}).status == 2);
    CHECK(weft({"run", "--help"}).status == 0);
}

TEST_CASE_METHOD(Project, "wrong source, a fault and a missing device each have a status", "[run]") {
    const ProcessResult wrong = axpy({"--dim", "3", "-D", "OFFSET=wp.vec2()"});
    CHECK(wrong.status == 1);
    CHECK_THAT(wrong.err, StartsWith("axpy.py:6:"));

    const ProcessResult faulted = axpy({"--dim", "4", "--out", "out", "--report", "times.json"});
    CHECK(faulted.status == 3);
    CHECK_THAT(faulted.err, StartsWith("axpy.py:6:"));
    CHECK(!exists("out"));
    CHECK(!exists("times.json"));

    CHECK(axpy({"--dim", "3", "--device", "cuda:999"}).status == 4);
}

TEST_CASE_METHOD(Project, "check goes on after a failure and counts", "[check]") {
    write("lib/shapes.py", "import warp as wp\n@wp.func\ndef area(r: float):\n    return r * r\n");
    write("src/broken.py", "def (:\n");
    write("src/mixed.py", text(R"(
        import warp as wp
        from shapes import area
        @wp.kernel
        def bad(x: wp.array[float]):
            x[0] = absent
        @wp.kernel
        def good(x: wp.array[float]):
            x[0] = area(x[1])
    )"));
    const ProcessResult outcome = weft({"check", "-I", "lib", "src", "axpy.py"});
    CHECK(outcome.status == 1);
    CHECK(outcome.out == "2 kernels compiled, 2 failed\n");
    CHECK(has(outcome.err, "src/broken.py:1:"));
    CHECK(has(outcome.err, "src/mixed.py:5:12: error:"));
    CHECK(weft({"check", "axpy.py"}).status == 0);
    CHECK(weft({"check", "absent.py", "axpy.py"}).status == 2);
}

TEST_CASE_METHOD(Project, "check names nested kernels, and writes JSON", "[check]") {
    write("solver.py", text(R"(
        import warp as wp
        def create_kernel():
            @wp.kernel
            def created(a: wp.array[int]):
                a[0] = 1
            return created
        kernel = create_kernel()
        class Solver:
            def build(self):
                @wp.kernel
                def step(a: wp.array[int]):
                    a[0] = self.size
    )"));
    CHECK(weft({"check", "solver.py"}).out ==
          "1 nested kernels skipped: only host code creates them\n1 kernels compiled, 0 failed\n");
    const ProcessResult result = weft({"check", "solver.py", "--json"});
    CHECK(result.out + result.err ==
          R"({"compiled": 1, "failed": 0, "skipped": 1, "diagnostics": [{"severity": "note", "file": "solver.py", )"
          R"("line": 11, "column": 13, "message": "skipped 'step': only host code in 'Solver' creates it", )"
          R"("notes": []}]})"
          "\n");
}

TEST_CASE_METHOD(Project, "arguments come from .npz archives", "[run]") {
    save_npy(Device().array<float>({5, 6, 7}), path("Y.NPY"));
    REQUIRE(
        run_program(*this, CMAKE_COMMAND, {"-E", "tar", "cf", "data.npz", "--format=zip", "x.npy", "Y.NPY"}).status ==
        0);
    write("cut.npz", read("data.npz").substr(0, 100));
    const auto run_with = [&](const std::string& x) {
        const ProcessResult result = weft({"run", "axpy.py", "axpy", "a=2", "x=" + x, "y=Y.NPY", "--dim", "3"});
        return result.out + result.err;
    };
    CHECK(run_with("data.npz:x") == "y = [ 7. 10. 13.]\n");
    CHECK(run_with("array('data.npz:Y')") == "y = [15. 18. 21.]\n");
    CHECK(run_with("data.npz") ==
          "error: argument 'x': file 'data.npz': choose one of its arrays with 'data.npz:NAME'; it has 'x' and 'Y'\n");
    CHECK(run_with("cut.npz") ==
          "error: argument 'x': file 'cut.npz': invalid .npz file: it is not a zip archive, or it is truncated\n");
}

TEST_CASE_METHOD(Project, "compile writes each listing", "[compile]") {
    CHECK(has(weft({"compile", "axpy.py", "--emit", "ir"}).out, "@axpy("));
    CHECK(has(weft({"compile", "axpy.py", "--emit", "llvm"}).out, "define "));
    CHECK(has(weft({"compile", "axpy.py", "--emit", "asm", "--cpu", "x86-64-v3"}).out, "ymm"));
    CHECK(!has(weft({"compile", "axpy.py", "--emit", "asm", "--cpu", "x86-64-v2"}).out, "ymm"));
    CHECK(has(weft({"compile", "axpy.py", "--emit", "ir", "--remarks"}).err, "axpy.py:6:5: remark: atomic_add"));

    CHECK(has(weft({"compile", "axpy.py", "--emit", "llvm", "-g"}).out, "!DILocation(line: 6,"));
    CHECK(axpy({"--dim", "3", "-g"}).out == "y = [2. 4. 6.]\n");
    CHECK(has(weft({"compile", "axpy.py", "--emit", "asm", "--time"}).err, " ms lowering to IR\n"));

    CHECK(weft({"compile", "axpy.py", "--emit", "asm", "-o", "a b.s", "--depfile", "a.d"}).out.empty());
    CHECK(has(read("a b.s"), "ret"));
    CHECK_THAT(read("a.d"), StartsWith("a\\ b.s: /") && EndsWith("/axpy.py\n"));
    CHECK(weft({"compile", "axpy.py", "--emit", "asm", "-o", "axpy.py"}).status == 2);
    CHECK(weft({"compile", "axpy.py", "--emit", "asm", "--kernel", "absent"}).status == 2);
    CHECK(weft({"compile", "axpy.py", "--emit", "wasm"}).status == 2);
}

TEST_CASE_METHOD(Project, "a terminal gets colour and progress", "[run][terminal]") {
    Terminal wrong(*this, {"run", "axpy.py", "absent", "--dim", "1"});
    wrong.wait_for_text("\x1b[1;31merror:\x1b[0m no kernel is called 'absent'");
    CHECK(wrong.wait_for_exit() == 2);

    write("spin.py",
          "import warp as wp\n@wp.kernel\ndef k(x: wp.array[int]):\n    while wp.atomic_add(x, 0, 0) == 0:\n        "
          "pass\n");
    Terminal(*this, {"run", "spin.py", "k", "x=[0]", "--dim", "1"}).wait_for_text("k: 0 of 1 launches done, ");
}
