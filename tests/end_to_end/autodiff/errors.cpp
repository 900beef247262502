// What has no right gradient is an error that says where and why.
#include "tests/end_to_end/autodiff/gradients.h"

using namespace weft;
using namespace weft::test;

namespace {

std::string get_default_gradient_error(std::string_view source) {
    return get_gradient_error(source, 2, {in({1, 2}), in({3, 4})});
}

}  // namespace

TEST_CASE("no gradient goes through an atomic's old value or a swap", "[autodiff]") {
    CHECK(get_default_gradient_error(R"(
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            out[wp.tid()] = wp.atomic_sub(x, 0, 1.0)
    )") == text(R"(
        test.py:3:21: error: cannot differentiate through the value that atomic_sub returns
            3 |     out[wp.tid()] = wp.atomic_sub(x, 0, 1.0)
              |                     ^~~~~~~~~~~~~~~~~~~~~~~~
        note: that value depends on the order of threads
        help: use it only in comparisons and indices, or read the array in a later launch
    )"));
    CHECK(get_default_gradient_error(R"(
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            wp.atomic_cas(out, 0, 3.0, x[0])
    )") == text(R"(
        test.py:3:5: error: cannot differentiate through atomic_cas
            3 |     wp.atomic_cas(out, 0, 3.0, x[0])
              |     ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
        note: which swaps succeed depends on the order of threads
        help: use atomic_add, atomic_min, atomic_max or atomic_exch, or give the function a @wp.func_grad
    )"));
}

TEST_CASE("a kernel that turns gradients off has none", "[autodiff]") {
    CHECK(get_default_gradient_error(R"(
        @wp.kernel(enable_backward=False)
        def k(x: wp.array[float], out: wp.array[float]):
            out[0] = x[0]
    )") == text(R"(
        test.py:2:5: error: kernel 'k' has enable_backward=False, so it has no gradient
            2 | def k(x: wp.array[float], out: wp.array[float]):
              |     ^
        help: remove the option, or let the kernel write only to arrays without gradients
    )"));
}

TEST_CASE("memory that the tape cannot follow is refused", "[autodiff]") {
    CHECK(get_default_gradient_error(R"(
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            raw = wp.array(ptr=x.ptr + wp.uint64(4), shape=(1,), dtype=float)
            out[0] = raw[0]
    )") == text(R"(
        test.py:4:14: error: cannot differentiate through an array made from an address
            4 |     out[0] = raw[0]
              |              ^~~~~~
        note: its gradients, if any, are not known
        help: pass the array as an argument
    )"));
    CHECK(get_default_gradient_error(R"(
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            raw = wp.array(ptr=x.ptr + wp.uint64(4), shape=(1,), dtype=float)
            raw[0] = 0.0
    )") == text(R"(
        test.py:4:5: error: cannot differentiate a kernel that writes to an array made from an address
            4 |     raw[0] = 0.0
              |     ^~~~~~
        note: the write may change any array, and the tape would not know which
        help: pass the array as an argument
    )"));
}

TEST_CASE("a custom gradient may not read what the kernel overwrites", "[autodiff]") {
    CHECK(get_default_gradient_error(R"(
        @wp.func
        def scaled(by: wp.array[float], a: float):
            return by[0] * a
        @wp.func_grad(scaled)
        def scaled_grad(by: wp.array[float], a: float, seed: float):
            wp.adjoint[a] += by[0] * seed
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            out[0] = scaled(out, x[0])
    )") == text(R"(
        test.py:9:14: error: the custom gradient of 'scaled' reads an array that will have changed by then
            9 |     out[0] = scaled(out, x[0])
              |              ^~~~~~~~~~~~~~~~~
        test.py:9:5: note: the kernel writes to it here
            9 |     out[0] = scaled(out, x[0])
              |     ^~~~~~
        help: pass the function the elements that it needs, not the array
    )"));
}

TEST_CASE("threads that read what others write are found out as they run", "[autodiff]") {
    for (const char* body :
         {"out[i] = out[1 - i] * x[i]", "out[0] = out[0] * x[i]", "out[2 * i - i] = out[2 * i + (1 - 3 * i)] * x[i]",
          "wp.atomic_add(out, 0, x[i])\n    wp.atomic_min(out, 0, x[i])",
          "wp.atomic_add(out, i, x[i])\n    x[i] = out[1 - i]"}) {
        for (const Device& device : available_devices()) {
            CAPTURE(body, device.name());
            const Differentiated run(
                device,
                "@wp.kernel\ndef k(x: wp.array[float], out: wp.array[float]):\n    i = wp.tid()\n    " +
                    std::string(body),
                2, {in({1, 2}), in({3, 4})}, {.unchecked = true});
            std::string said;
            try {
                run.backward();
            } catch (const KernelFault& fault) {
                said = fault.diagnostics()[0].message;
            }
            CHECK(
                said.starts_with("cannot differentiate this launch: two threads use this element and one of them "
                                 "changes it, so the gradient would depend on their order"));
        }
    }
}
