// Each pass, with the IR before and after it.

#include <fmt/format.h>

#include "ir/core/verify.h"
#include "ir/passes/build_ssa.h"
#include "ir/passes/eliminate_redundant_loads.h"
#include "ir/passes/fuse_multiply_add.h"
#include "ir/passes/hoist_invariants.h"
#include "ir/passes/inline_calls.h"
#include "ir/passes/legalize.h"
#include "ir/passes/remove_dead_code.h"
#include "ir/passes/reroll_loops.h"
#include "ir/passes/simplify.h"
#include "ir/passes/simplify_with_ranges.h"
#include "ir/text/text.h"
#include "tests/ir/support.h"

using namespace weft::ir;

namespace {

using Pass = Function (*)(const Function& fn, const Specialization& specialization);

/// Dead code is removed before comparing.
void check_pass(Pass pass, std::string_view before, std::string_view after) {
    const SourceFile file("test.ir", dedent(before));
    const Kernel kernel = parse(file);
    Function result = pass(*kernel.entry, get_default_specialization(*kernel.entry));
    remove_dead_code(result);
    verify(result, Stage::Ssa, "the pass");
    const Kernel rewritten{std::make_shared<Function>(std::move(result))};
    CHECK(print(rewritten) == dedent(after));
}

}  // namespace

TEST_CASE("build_ssa turns a variable into what a branch yields", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) { return build_ssa(fn); };
    check_pass(pass, R"(
        kernel @k(%c: bool, %a: f32, %p: ptr) {
          var "v": f32
          set<0> %a
          if %c {
            %0: f32 = get<0>
            %1: f32 = sqrt %0
            set<0> %1
          }
          %2: f32 = get<0>
          store<0> %p, %2
        }
    )",
               R"(
        kernel @k(%c: bool, %a: f32, %p: ptr) {
          %v: f32 = if %c {
            %v.1: f32 = sqrt %a
            yield %v.1
          } else {
            yield %a
          }
          store<0> %p, %v
        }
    )");
}

TEST_CASE("build_ssa sinks what follows a return into the other arm", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) { return build_ssa(fn); };
    check_pass(pass, R"(
        kernel @k(%c: bool, %p: ptr) {
          if %c {
            return
          }
          store<0> %p, 1
        }
    )",
               R"(
        kernel @k(%c: bool, %p: ptr) {
          if %c {
          } else {
            store<0> %p, 1
          }
        }
    )");
}

TEST_CASE("build_ssa makes conditions of break and continue, and tests a while loop at its end", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) { return build_ssa(fn); };
    check_pass(pass, R"(
        kernel @k(%n: i32, %p: ptr) {
          var "i": i32
          while {
            %0: i32 = get<0>
            %1: bool = lt %0, %n
            yield %1
          } do {
            %2: i32 = get<0>
            %3: i32 = add %2, 1
            set<0> %3
            %4: bool = eq %3, 3
            if %4 {
              continue
            }
            %5: bool = eq %3, 7
            if %5 {
              break
            }
            store<0> %p, %3
          }
        }
    )",
               R"(
        kernel @k(%n: i32, %p: ptr) {
          %0: bool = lt 0, %n
          if %0 {
            %i: i32 = loop true, 0 (%1: i32, %i.1: i32) {
              %i.2: i32 = add %i.1, 1
              %2: bool = eq %i.2, 3
              %3: bool = if %2 {
                yield true
              } else {
                %4: bool = eq %i.2, 7
                %5: bool = ne %i.2, 7
                if %4 {
                } else {
                  store<0> %p, %i.2
                }
                yield %5
              }
              %6: bool = if %3 {
                %7: bool = lt %i.2, %n
                yield %7
              } else {
                yield false
              }
              yield %6, %i.2
            }
          }
        }
    )");
}

TEST_CASE("simplify collects like terms of integers, but not of floats", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) { return simplify(fn); };
    check_pass(pass, R"(
        kernel @k(%a: f32, %i: i32, %p: ptr) {
          %0: i32 = add %i, %i
          %1: i32 = add %0, %i
          %2: i32 = add %i, %1
          %3: f32 = mul %a, 3.0
          %4: f32 = add %a, %3
          store<0, 4> %p, %2, %4
        }
    )",
               R"(
        kernel @k(%a: f32, %i: i32, %p: ptr) {
          %0: i32 = mul %i, 4
          %1: f32 = mul %a, 3.0
          %2: f32 = add %a, %1
          store<0, 4> %p, %0, %2
        }
    )");
}

TEST_CASE("simplify applies only the identities that hold for NaN and signed zero", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) { return simplify(fn); };
    check_pass(pass, R"(
        kernel @k(%a: f32, %i: u32, %p: ptr) {
          %0: f32 = mul %a, 1.0
          %1: f32 = mul %0, 0.0
          %2: f32 = add %0, 0.0
          %3: f32 = div %a, 4.0
          %4: f32 = div %a, 3.0
          %5: u32 = rem %i, 8:u32
          %6: u32 = sub %i, %i
          store<0, 4, 8, 12, 16, 20> %p, %1, %2, %3, %4, %5, %6
        }
    )",
               R"(
        kernel @k(%a: f32, %i: u32, %p: ptr) {
          %0: f32 = mul %a, 0.0
          %1: f32 = add %a, 0.0
          %2: f32 = mul %a, 0.25
          %3: f32 = div %a, 3.0
          %4: u32 = and %i, 7:u32
          store<0, 4, 8, 12, 16, 20> %p, %0, %1, %2, %3, %4, 0:u32
        }
    )");
}

TEST_CASE("simplify flattens a cheap branch, folds a repeated condition and unrolls a short loop", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) { return simplify(fn); };
    check_pass(pass, R"(
        kernel @k(%c: bool, %a: f32, %p: ptr) {
          %0: f32 = if %c {
            %1: f32 = neg %a
            yield %1
          } else {
            yield %a
          }
          if %c {
            if %c {
              store<0> %p, %0
            }
          }
          %2: f32 = loop 2, %a (%i: i32, %s: f32) {
            %3: f32 = mul %s, %s
            yield true, %3
          }
          store<4> %p, %2
        }
    )",
               R"(
        kernel @k(%c: bool, %a: f32, %p: ptr) {
          %0: f32 = neg %a
          %1: f32 = select %c, %0, %a
          if %c {
            store<0> %p, %1
          }
          %s: f32 = mul %a, %a
          %2: f32 = mul %s, %s
          store<4> %p, %2
        }
    )");
}

TEST_CASE("specialize fixes the innermost stride and absent grid axes, and can drop the checks", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization& specialization) {
        return specialize(fn, specialization, false);
    };
    check_pass(pass, R"(
        kernel @k(x: array<f32> = (%x, %n, %xs)) {
          %i: i32 = tid<0>
          %0: i32 = bounds_check<"'x'"> %i, %n
          %1: ptr = element_ptr %x, %0, %xs
          %2: bool = lt %i, 5
          check<"assertion failed"> %2
          store<0> %1, 1.0
        }
    )",
               R"(
        kernel @k(x: array<f32> = (%x, %n, %xs)) {
          %i: i32 = tid<0>
          %0: ptr = element_ptr %x, %i, 4
          store<0> %0, 1.0
        }
    )");
}

TEST_CASE("simplify_with_ranges drops a check that a loop's count proves, and the wrap of a coordinate", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) { return simplify_with_ranges(fn); };
    check_pass(pass, R"(
        kernel @k(x: array<f32> = (%x, %n, %xs)) {
          %i: i32 = tid<0>
          %0: i32 = bounds_check<wraps, "'x'"> %i, %n
          %1: i32 = add %i, -1
          %2: i32 = bounds_check<wraps, "'x'"> %1, %n
          %3: i32 = add %i, 2
          %4: i32 = bounds_check<wraps, "'x'"> %3, %n
          %5: i32 = max %n, 0
          loop %5 (%j: i32) {
            %6: i32 = bounds_check<wraps, "'x'"> %j, %n
            %7: ptr = element_ptr %x, %6, %xs
            store<0> %7, 0.0
            yield true
          }
        }
    )",
               R"(
        kernel @k(x: array<f32> = (%x, %n, %xs)) {
          %i: i32 = tid<0>
          %0: i32 = bounds_check<"'x'"> %i, %n
          %1: i32 = add %i, -1
          %2: i32 = bounds_check<wraps, "'x'"> %1, %n
          %3: i32 = add %i, 2
          %4: i32 = bounds_check<wraps, "'x'"> %3, %n
          loop %n (%j: i32) {
            %5: ptr = element_ptr %x, %j, %xs
            store<0> %5, 0.0
            yield true
          }
        }
    )");
}

TEST_CASE("eliminate_redundant_loads looks past a store to another array", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization& specialization) {
        return eliminate_redundant_loads(fn, specialization);
    };
    check_pass(pass, R"(
        kernel @k(x: array<f32> = (%x, %n, %xs), y: array<f32> = (%y, %m, %ys)) {
          %0: f32 = load<0> %x
          store<0> %y, %0
          %1: f32 = load<0> %x
          %2: f32 = load<0> %y
          store<4, 8> %y, %1, %2
        }
    )",
               R"(
        kernel @k(x: array<f32> = (%x, %n, %xs), y: array<f32> = (%y, %m, %ys)) {
          %0: f32 = load<0> %x
          store<0> %y, %0
          store<4, 8> %y, %0, %0
        }
    )");
}

TEST_CASE("eliminate_redundant_loads reads again if the arrays may overlap", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) { return eliminate_redundant_loads(fn, {}); };
    check_pass(pass, R"(
        kernel @k(x: array<f32> = (%x, %n, %xs), y: array<f32> = (%y, %m, %ys)) {
          %0: f32 = load<0> %x
          store<0> %y, 2.0
          %1: f32 = load<0> %x
          store<4, 8> %y, %0, %1
        }
    )",
               R"(
        kernel @k(x: array<f32> = (%x, %n, %xs), y: array<f32> = (%y, %m, %ys)) {
          %0: f32 = load<0> %x
          store<0> %y, 2.0
          %1: f32 = load<0> %x
          store<4, 8> %y, %0, %1
        }
    )");
}

TEST_CASE("eliminate_redundant_loads reads again after taking a lock", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization& specialization) {
        return eliminate_redundant_loads(fn, specialization);
    };
    check_pass(pass, R"(
        kernel @k(x: array<f32> = (%x, %n, %xs), y: array<f32> = (%y, %m, %ys)) {
          %0: f32 = load<0> %x
          %1: f32 = atomic<exch, hardware, 0> %y, 1.0
          %2: f32 = load<0> %x
          store<4, 8, 12> %x, %0, %1, %2
        }
    )",
               R"(
        kernel @k(x: array<f32> = (%x, %n, %xs), y: array<f32> = (%y, %m, %ys)) {
          %0: f32 = load<0> %x
          %1: f32 = atomic<exch, hardware, 0> %y, 1.0
          %2: f32 = load<0> %x
          store<4, 8, 12> %x, %0, %1, %2
        }
    )");
}

TEST_CASE("hoist_invariants moves a check and a load only under a test that the loop runs", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization& specialization) {
        return hoist_invariants(fn, specialization);
    };
    check_pass(pass, R"(
        kernel @k(x: array<f32> = (%x, %n, %xs), y: array<f32> = (%y, %m, %ys), %at: i32) {
          loop %m (%j: i32) {
            %0: i32 = mul %at, 2
            %1: i32 = bounds_check<"'x'"> %0, %n
            %2: ptr = element_ptr %x, %1, %xs
            %3: f32 = load<0> %2
            %4: f32 = load<0> %y
            %5: f32 = add %3, %4
            store<0> %y, %5
            yield true
          }
        }
    )",
               R"(
        kernel @k(x: array<f32> = (%x, %n, %xs), y: array<f32> = (%y, %m, %ys), %at: i32) {
          %0: i32 = mul %at, 2
          %1: bool = ne %m, 0
          if %1 {
            %2: i32 = bounds_check<"'x'"> %0, %n
            %3: ptr = element_ptr %x, %2, %xs
            %4: f32 = load<0> %3
            loop %m (%j: i32) {
              %5: f32 = load<0> %y
              %6: f32 = add %4, %5
              store<0> %y, %6
              yield true
            }
          }
        }
    )");
}

TEST_CASE("remove_dead_code keeps what can fault or wait, and trims loads and loops", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) { return build_ssa(fn); };
    check_pass(pass, R"(
        kernel @k(x: array<f32> = (%x, %n, %xs)) {
          %0: i32 = bounds_check<"'x'"> 7, %n
          %a: f32, %b: f32 = load<0, 4> %x
          %1: f32, %2: f32 = loop %n, %a, %b (%i: i32, %s: f32, %t: f32) {
            %3: f32 = sqrt %s
            %4: f32 = sqrt %t
            yield true, %3, %4
          }
          store<0> %x, %2
          loop true (%j: i32) {
            %5: bool = load<8> %x
            yield %5
          }
        }
    )",
               R"(
        kernel @k(x: array<f32> = (%x, %n, %xs)) {
          %0: i32 = bounds_check<"'x'"> 7, %n
          %b: f32 = load<4> %x
          %1: f32 = loop %n, %b (%i: i32, %t: f32) {
            %2: f32 = sqrt %t
            yield true, %2
          }
          store<0> %x, %1
          loop true (%j: i32) {
            %3: bool = load<8> %x
            yield %3
          }
        }
    )");
}

TEST_CASE("legalize guards division and shifts", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) { return legalize(fn, true); };
    check_pass(pass, R"(
        kernel @k(%a: i32, %b: i32, %p: ptr) {
          %0: i32 = div %a, %b
          %1: i32 = shl %a, %b
          %2: i32 = shr %a, 40
          store<0, 4, 8> %p, %0, %1, %2
        }
    )",
               R"(
        kernel @k(%a: i32, %b: i32, %p: ptr) {
          %0: bool = eq %b, 0
          %1: bool = eq %b, -1
          %2: bool = or %0, %1
          %3: i32 = select %2, 1, %b
          %4: i32 = div %a, %3
          %5: i32 = neg %a
          %6: i32 = select %1, %5, %4
          %7: u32 = convert %b
          %8: u32 = min %7, 31:u32
          %9: i32 = convert %8
          %10: i32 = shl %a, %9
          %11: bool = eq %b, %9
          %12: i32 = select %11, %10, 0
          %13: i32 = shr %a, 31
          store<0, 4, 8> %p, %6, %12, %13
        }
    )");
}

TEST_CASE("fuse_multiply_add leaves a product that is used twice", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) { return fuse_multiply_add(fn); };
    check_pass(pass, R"(
        kernel @k(%a: f32, %b: f32, %p: ptr) {
          %0: f32 = mul %a, %b
          %1: f32 = sub %a, %0
          %2: f32 = mul %a, %a
          %3: f32 = sub %2, %2
          store<0, 4> %p, %1, %3
        }
    )",
               R"(
        kernel @k(%a: f32, %b: f32, %p: ptr) {
          %0: f32 = neg %a
          %1: f32 = fma %0, %b, %a
          %2: f32 = mul %a, %a
          %3: f32 = sub %2, %2
          store<0, 4> %p, %1, %3
        }
    )");
}

TEST_CASE("reroll_loops turns element-wise code into a loop, and leaves an inserted scalar", "[passes]") {
    constexpr int count = 160;
    std::string loaded, offsets, products, stored;
    for (int n = 0; n < count; ++n) {
        const std::string separator = n == 0 ? "" : ", ", index = std::to_string(n);
        loaded += fmt::format("{}%x{}: f32", separator, index);
        offsets += separator + std::to_string(4 * n);
        products += fmt::format("  %y{0}: f32 = mul %x{0}, %scale\n", index);
        stored += n == 7 ? ", 1.0" : ", %y" + index;
    }
    const Pass pass = [](const Function& fn, const Specialization& facts) {
        return reroll_loops(simplify(fn, true), facts, true);
    };
    check_pass(pass,
               "\nkernel @k(%scale: f32, %p: ptr) {\n  " + loaded + " = load<" + offsets + "> %p\n" + products +
                   "  store<" + offsets + "> %p" + stored + "\n}\n",
               R"(
        kernel @k(%scale: f32, %p: ptr) {
          %0: ptr = alloca<uninitialized, 640>
          %1: ptr = alloca<uninitialized, 640>
          loop 40 (%2: i32) {
            %3: i32 = mul %2, 4
            %4: ptr = element_ptr %p, %3, 4
            %5: f32, %6: f32, %7: f32, %8: f32 = load<0, 4, 8, 12> %4
            %9: ptr = element_ptr %0, %3, 4
            store<0, 4, 8, 12> %9, %5, %6, %7, %8
            yield true
          }
          loop 40 (%10: i32) {
            %11: i32 = mul %10, 4
            %12: ptr = element_ptr %0, %11, 4
            %13: f32, %14: f32, %15: f32, %16: f32 = load<0, 4, 8, 12> %12
            %17: f32 = mul %scale, %13
            %18: f32 = mul %scale, %14
            %19: f32 = mul %scale, %15
            %20: f32 = mul %scale, %16
            %21: ptr = element_ptr %1, %11, 4
            store<0, 4, 8, 12> %21, %17, %18, %19, %20
            yield true
          }
          store<28> %1, 1.0
          loop 40 (%22: i32) {
            %23: i32 = mul %22, 4
            %24: ptr = element_ptr %1, %23, 4
            %25: f32, %26: f32, %27: f32, %28: f32 = load<0, 4, 8, 12> %24
            %29: ptr = element_ptr %p, %23, 4
            store<0, 4, 8, 12> %29, %25, %26, %27, %28
            yield true
          }
        }
    )");
}

TEST_CASE("inline_calls simplifies across the call", "[passes]") {
    const Pass pass = [](const Function& fn, const Specialization&) {
        return inline_calls(fn, [](const Function&) { return false; });
    };
    check_pass(pass, R"(
        func @scale(%a: f32, %by: f32) {
          %0: f32 = mul %a, %by
          yield %0
        }

        kernel @k(%a: f32, %p: ptr) {
          %0: f32 = call<@scale> %a, -1.0
          store<0> %p, %0
        }
    )",
               R"(
        kernel @k(%a: f32, %p: ptr) {
          %0: f32 = neg %a
          store<0> %p, %0
        }
    )");
}
