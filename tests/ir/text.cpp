#include "ir/text/text.h"

#include "ir/core/builder.h"
#include "tests/ir/support.h"

using namespace weft::ir;

TEST_CASE("printed IR parses back to itself", "[ir]") {
    const std::string source = dedent(R"ir(
        func @twice(%x: f32) -> f32 {
          %0: f32 = add %x, %x
          yield %0
        }

        func @stub(%n: i32) native "return \22\0a\22;" {
        }

        kernel @k(p: struct<"P", v: vec<f32, 2>, on: bool> = (%p.v, %p.v.1, %p.on), x: array<f16> = (%x, %n, %stride)) unchecked deterministic {
          var "größe": f64
          %i: i32 = tid<0>
          %0: i32 = bounds_check<wraps, "'x'"> %i, %n
          %1: ptr = element_ptr %x, %0, %stride
          %old: f16 = atomic<cas, hardware, 0> %1, 1.5:f16, -inf:f16
          %2: f32 = call<@twice> 0x7fc00001:f32
          call<@stub> -3
          %sum: u64 = loop true, 18446744073709551615:u64 (%step: i32, %s: u64) {
            if %p.on {
              set<0> 1e-300:f64
              break
            }
            yield %p.on, %s
          }
          while {
            yield false
          } do {
            print<"%lld\0a"> %sum
            return
          }
        }
    )ir");
    CHECK(print(parse(SourceFile("test.ir", source))) == source);
}

TEST_CASE("malformed IR is rejected at its line", "[ir]") {
    const auto [body, message] = GENERATE(table<std::string, std::string>({
        {"%a: i32 = add %x, 1.0", "2:1: error: 'add' has the wrong operands, results or regions"},
        {"%a: f16 = add 1.0:f16, 1.0:f16", "2:1: error: 'add' has the wrong operands, results or regions"},
        {"%a: i32 = add %y, 1", "2:17: error: expected a value defined earlier before this"},
        {"%x: i32 = tid<0>", "2:17: error: '%x' is defined twice"},
        {"if true {\n%a: i32 = tid<0>\n}\n%b: i32 = neg %a",
         "5:1: error: a value is used outside the region that defines it, or before its definition"},
        {"break", "2:1: error: there is no loop to leave"},
        {"%a: f32 = atomic<and, hardware, 0> 0:ptr, 1.0",
         "2:1: error: 'atomic' has the wrong operands, results or regions"},
        {"frobnicate", "2:11: error: expected an op before this"},
    }));
    const SourceFile file("test.ir", "kernel @k(%x: i32) {\n" + body + "\n}\n");
    CHECK_THROWS_MATCHES(parse(file), CompileError,
                         Catch::Matchers::Predicate<CompileError>([expected = message](const CompileError& error) {
                             const std::string text = error.what();
                             return text.substr(0, text.find('\n')) == "test.ir:" + expected;
                         }));
}

TEST_CASE("the builder rejects operands of the wrong type", "[ir]") {
    Function fn;
    Builder b(fn);
    CHECK_THROWS_WITH(b.add(b.i32(1), b.number(Scalar::F32, 1)), "internal error in Weft: 'add' cannot take i32 f32");
    CHECK_THROWS_WITH(b.sqrt(b.i32(4)), "internal error in Weft: 'sqrt' cannot take i32");
}
