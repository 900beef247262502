// The vectorizer's decisions. A kernel that falls back to scalar code or to gathers still computes the right result, so
// only these tests notice.

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

struct Case {
    const char* name;
    /// The kernel's statements, which may use the parameters that `get_remarks` declares.
    const char* body;
    std::vector<std::string> expected;
};

/// The messages of the remarks for AVX2, which do not depend on the host.
std::vector<std::string> get_remarks(const char* body) {
    const std::string source = R"(
        @wp.kernel
        def k(n: int, x: wp.array[float], y: wp.array[float], indices: wp.array[int], counts: wp.array[int],
              p: wp.array[wp.vec3], image: wp.array2d[float], filtered: wp.array2d[float]):)";
    const Kernel kernel = module_of(Device(), source + body)["k"].with({.processor = "x86-64-v3"});
    std::vector<std::string> messages;
    for (const Diagnostic& remark : kernel.remarks()) messages.push_back(remark.message);
    return messages;
}

constexpr const char* vectorized = "'k' runs 8 threads to a vector";
constexpr const char* vectorized_twice = "'k' runs 16 threads to a vector";
constexpr const char* gather = "this is a gather: neighboring threads are not known to use neighboring addresses";
constexpr const char* scatter = "this is a scatter: neighboring threads are not known to use neighboring addresses";
constexpr const char* spin_loop = "'k' runs as a scalar loop: it has a spin loop, which may wait for another thread";
constexpr const char* race = "'k' runs as a scalar loop on one worker: its threads read and write the same element";
constexpr const char* private_add = "atomic_add is a plain update: no other thread touches the element";
constexpr const char* deferred_add = "atomic_add is deferred: it is combined with others and applied in batches";

}  // namespace

TEST_CASE("each kind of kernel is vectorized as expected", "[cpu]") {
    const Case each = GENERATE(values<Case>({
        {"element-wise",
         R"(
            i = wp.tid()
            y[i] = 2.0 * x[i] + y[i])",
         {vectorized}},
        {"composites",
         R"(
            i = wp.tid()
            p[i] = wp.normalize(p[i]))",
         {vectorized}},
        {"divergent branch with library math",
         R"(
            i = wp.tid()
            if x[i] > 0.0:
                y[i] = wp.sin(x[i]))",
         {vectorized}},
        {"guarded stencil",
         R"(
            i, j = wp.tid()
            if i > 0 and j > 0:
                filtered[i, j] = image[i - 1, j] + image[i, j - 1])",
         {vectorized}},
        {"clamped and periodic indices",
         R"(
            i = wp.tid()
            y[i] = x[wp.max(i - 1, 0)] * wp.sqrt(x[(i + 1) % n]))",
         {vectorized}},
        {"gather and scatter",
         R"(
            i = wp.tid()
            y[counts[i]] = wp.sin(x[indices[i]]))",
         {vectorized, gather, scatter}},
        {"gathers and little else",
         R"(
            i = wp.tid()
            y[indices[i]] = x[indices[indices[i]]])",
         {"'k' runs as a scalar loop: vectors are estimated to be slower"}},
        {"long chain of dependent arithmetic",
         R"(
            i = wp.tid()
            y[i] = wp.exp(1.0 / wp.log(wp.sqrt(x[i]) / y[i])))",
         {vectorized_twice}},
        {"uniform loop",
         R"(
            i = wp.tid()
            for j in range(n):
                y[i] = y[i] * x[j])",
         {vectorized_twice}},
        {"divergent loop",
         R"(
            i = wp.tid()
            v = x[i]
            while v < 100.0:
                v = v * v + 1.0
            y[i] = v)",
         {vectorized_twice}},
        {"loop over the thread's own element",
         R"(
            i = wp.tid()
            while y[i] < 100.0:
                y[i] = wp.sqrt(y[i] * y[i]) + 1.0)",
         {vectorized_twice}},
        {"local array with a uniform index",
         R"(
            i = wp.tid()
            window = wp.zeros(shape=8, dtype=float)
            window[n] = x[i]
            y[i] = window[7 - n])",
         {vectorized}},
        {"update of the thread's own component",
         R"(
            i = wp.tid()
            p[i].x += x[i]
            p[i][wp.abs(n) & 1] += wp.sin(x[i]))",
         {vectorized, private_add, private_add}},
        {"update of a component that other threads do not read",
         R"(
            i = wp.tid()
            p[i].x += wp.sin(p[i + 1].y))",
         {vectorized, private_add}},
        {"sum",
         R"(
            y[0] += x[wp.tid()])",
         {vectorized, "these updates are reduced in registers first, since all lanes share the element", deferred_add}},
        {"adjoint of a stencil",
         R"(
            i = wp.tid()
            y[i + 1] += x[i]
            y[i + 2] += x[i])",
         {"'k' runs with grid coloring, so that its updates of neighboring elements need no batches", vectorized,
          deferred_add, deferred_add}},
        {"spin loop",
         R"(
            i = wp.tid()
            while counts[0] < i:
                pass
            counts[0] = i + 1)",
         {spin_loop}},
        {"loop that polls an element and sometimes resets it",
         R"(
            received = int(0)
            while received < n:
                if counts[wp.tid() // 2] != 0:
                    counts[wp.tid() // 2] = 0
                    received += 1)",
         {spin_loop}},
        {"loop that overwrites its element on each path",
         R"(
            i = wp.tid() + n
            while counts[i] > 1:
                if counts[i] % 2 == 0:
                    counts[i] = counts[i] // 2
                else:
                    counts[i] = 3 * counts[i] + 1)",
         {vectorized_twice}},
        {"loop that overwrites its element unless it exits",
         R"(
            i = wp.tid() + n
            while True:
                if y[i] > 100.0:
                    break
                y[i] = wp.sqrt(y[i] * y[i]) + 1.0)",
         {vectorized_twice}},
        {"update of one element by all threads",
         R"(
            y[0] = y[0] + x[wp.tid()])",
         {race}},
        {"update of one element by all threads of a row",
         R"(
            i, j = wp.tid()
            y[i] = wp.max(y[i], image[i, j]))",
         {race}},
        {"update of one element by one thread",
         R"(
            i = wp.tid()
            if i == 0:
                counts[0] = counts[0] + 1
            y[i] = wp.sin(x[i]))",
         {vectorized}},
    }));
    CAPTURE(each.name);
    CHECK(get_remarks(each.body) == each.expected);
}
