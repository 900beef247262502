// The analyses that decide which checks, atomics and vector code are safe. Values are found by their names.

#include "ir/analysis/spin_loops.h"
#include "ir/analysis/thread_disjointness.h"
#include "ir/analysis/uniformity.h"
#include "ir/core/verify.h"
#include "ir/text/text.h"
#include "tests/ir/support.h"

using namespace weft::ir;

namespace {

/// A parsed kernel with its default specialization.
struct Example {
    explicit Example(std::string_view text) : file("test.ir", dedent(text)) {}

    Value find_value(std::string_view name) const {
        for (Value value{1}; value.id < fn.value_count(); ++value.id) {
            if (fn.name(value) == name) return value;
        }
        throw std::invalid_argument("no value is named " + std::string(name));
    }
    const Op& find_op(std::string_view result) const { return *fn.definition(find_value(result)); }

    const SourceFile file;
    const Kernel kernel = parse(file);
    const Function& fn = *kernel.entry;
    const Specialization specialization = get_default_specialization(fn);
    const AliasAnalysis aliases{fn, specialization};
};

}  // namespace

TEST_CASE("range analysis bounds integers, and knows nothing of a result that may overflow", "[analysis]") {
    const Example example(R"(
        kernel @k(%n: i32, %byte: u8) {
          %i: i32 = tid<0>
          %masked: i32 = and %n, 7
          %scaled: i32 = mul %masked, 3
          %shifted: i32 = sub %scaled, 4
          %remainder: i32 = rem %i, 10
          %signed_remainder: i32 = rem %n, 10
          %overflow: i32 = add %i, 2
          %widened: i32 = convert %byte
          %checked: i32 = bounds_check<wraps, "x"> %n, %i
          loop %widened (%iteration: i32) {
            yield true
          }
        }
    )");
    const RangeAnalysis ranges(example.fn);
    const auto [name, low, high] = GENERATE(table<std::string, int64_t, int64_t>({
        {"i", 0, INT32_MAX - 1},
        {"masked", 0, 7},
        {"scaled", 0, 21},
        {"shifted", -4, 17},
        {"remainder", 0, 9},
        {"signed_remainder", INT32_MIN, INT32_MAX},
        {"overflow", INT32_MIN, INT32_MAX},
        {"widened", 0, 255},
        {"iteration", 0, 254},
    }));
    CAPTURE(name);
    CHECK(ranges.range(example.find_value(name)).low == low);
    CHECK(ranges.range(example.find_value(name)).high == high);
    CHECK(ranges.is_below(example.find_value("iteration"), example.find_value("widened")));
    CHECK(ranges.is_below(example.find_value("checked"), example.find_value("i")));
    CHECK_FALSE(ranges.is_below(example.find_value("masked"), example.find_value("i")));
}

TEST_CASE("uniformity follows data and control dependence, and keeps strides", "[analysis]") {
    const Example example(R"(
        kernel @k(%n: i32, %flag: bool) {
          %i: i32 = tid<0>
          %scaled: i32 = mul %i, 3
          %offset: i32 = sub %n, %scaled
          %square: i32 = mul %i, %i
          %is_low: bool = lt %i, %n
          %by_flag: i32 = if %flag {
            yield %i
          } else {
            %successor: i32 = add %i, 1
            yield %successor
          }
          %by_lane: i32 = if %is_low {
            yield %n
          } else {
            yield 0
          }
          %after_uniform: i32, %mixed: i32 = loop %n, 0, 0 (%a: i32, %b: i32, %c: i32) {
            %sum: i32 = add %a, %b
            yield true, %sum, %i
          }
          %after_divergent: i32 = loop %i, 0 (%d: i32, %inside_divergent: i32) {
            yield true, %d
          }
        }
    )");
    const auto classify = [](const Op& op, const UniformityAnalysis&) {
        return op.code == Opcode::Tid ? std::optional(LaneShape::make_affine(1)) : std::nullopt;
    };
    const UniformityAnalysis values(example.fn, {.classify = classify});
    const auto [name, expected] = GENERATE(table<std::string, LaneShape>({
        {"n", uniform_shape},
        {"scaled", LaneShape::make_affine(3)},
        {"offset", LaneShape::make_affine(-3)},
        {"square", varying_shape},
        {"by_flag", LaneShape::make_affine(1)},
        {"by_lane", varying_shape},
        {"after_uniform", uniform_shape},
        {"mixed", varying_shape},
        {"inside_divergent", uniform_shape},
        {"after_divergent", varying_shape},
    }));
    CAPTURE(name);
    CHECK(values.get_shape(example.find_value(name)) == expected);
}

TEST_CASE("alias analysis gives each pointer an address space", "[analysis]") {
    const Example example(R"(
        kernel @k(x: array<f32> = (%x, %x.n, %x.stride), y: array<f32> = (%y, %y.n, %y.stride), %flag: bool, %bits: u64) {
          %element: ptr = element_ptr %x, 1, 4
          %either: ptr = select %flag, %x, %y
          %stack: ptr = alloca<8>
          %nullable: ptr = select %flag, %stack, 0:ptr
          %second: ptr = alloca<8>
          %either_stack: ptr = select %flag, %stack, %second
          store<0> %either_stack, 1.0
          %mixed: ptr = select %flag, %stack, %x
          %cast: ptr = bitcast %bits
          %table: ptr = object_table<0>
          %points: ptr = load<0> %table
          %inner: ptr = load<0> %x
          store<0> %y, 1.0
          store<0> %points, 1.0
        }
    )");
    using enum AddressSpace;
    const auto [name, space, is_read_only] = GENERATE(table<std::string, AddressSpace, bool>({
        {"element", Argument, true},
        {"y", Argument, false},
        {"either", Argument, false},
        {"nullable", Stack, false},
        {"either_stack", Stack, false},
        {"mixed", Unknown, false},
        {"cast", Unknown, false},
        {"table", ObjectTable, true},
        {"points", ObjectData, false},
        {"inner", Unknown, false},
    }));
    CAPTURE(name);
    CHECK(example.aliases.get_object(example.find_value(name)).space == space);
    CHECK(example.aliases.is_read_only(example.find_value(name)) == is_read_only);
    CHECK(find_written_arrays(example.fn) == std::vector{false, true});
}

TEST_CASE("a call's effects are those on each argument, without the callee's own stack", "[analysis]") {
    const Example example(R"(
        func @copy(%from: ptr, %to: ptr, %unused: ptr) {
          %scratch: ptr = alloca<4>
          %value: f32 = load<0> %from
          store<0> %scratch, %value
          store<0> %to, %value
        }
        func @swapped(%to: ptr, %from: ptr) {
          call<@copy> %from, %to, %from
          yield 0
        }
        kernel @k(x: array<f32> = (%x, %x.n, %x.stride), y: array<f32> = (%y, %y.n, %y.stride)) {
          %result: i32 = call<@swapped> %x, %y
        }
    )");
    const CallEffects& effects = get_call_effects(*example.find_op("result").callee);
    CHECK((effects.parameters == llvm::SmallVector<Effect>{Effect::Writes, Effect::Reads}));
    CHECK(effects.unknown == Effect::None);
    CHECK(find_written_arrays(example.fn) == std::vector{true, false});
}

TEST_CASE("an access is private to its thread if no other thread's access overlaps it", "[analysis]") {
    const auto [other_index, other_offset, expected] = GENERATE(table<std::string, int, bool>({
        {"%i", 0, true},
        {"%next", 0, false},
        {"%n", 4, false},
        {"%next", 8, true},
        {"%n", 8, true},
    }));
    CAPTURE(other_index, other_offset);
    const Example example(R"(
        kernel @k(p: array<vec<f32, 3>> = (%p, %p.n, %p.stride), %n: i32) {
          %i: i32 = tid<0>
          %next: i32 = add %i, 1
          %element: ptr = element_ptr %p, %i, 12
          %axis: i32 = and %n, 1
          %component: ptr = element_ptr %element, %axis, 4
          %own: f32 = atomic<add, hardware, 0> %component, 1.0
          %address: ptr = element_ptr %p, )" +
                          other_index + R"(, 12
          %other: f32 = load<)" +
                          std::to_string(other_offset) + R"(> %address
        }
    )");
    const ThreadDisjointnessAnalysis disjointness(example.fn, example.specialization, example.aliases);
    CHECK(disjointness.is_thread_private(example.find_op("own")) == expected);
}

TEST_CASE("a spin loop polls shared memory and depends on it for its exit", "[analysis]") {
    const auto [index, compared, expected] = GENERATE(table<std::string, std::string, bool>({
        {"%n", "%polled", true},
        {"%i", "%polled", false},
        {"%cursor", "%polled", false},
        {"%iterated", "%polled", true},
        {"%n", "%next", false},
    }));
    CAPTURE(index, compared);
    const Example example(R"(
        kernel @k(x: array<i32> = (%x, %x.n, %x.stride), %n: i32) {
          %i: i32 = tid<0>
          %count: i32, %last: i32 = loop true, 0, 0 (%iteration: i32, %cursor: i32, %iterated: i32) {
            %address: ptr = element_ptr %x, )" +
                          index + R"(, 4
            %polled: i32 = load<0> %address
            %next: i32 = add %cursor, 1
            %continues: bool = lt )" +
                          compared + R"(, %n
            yield %continues, %next, %polled
          }
          %own: ptr = element_ptr %x, %i, 4
          store<0> %own, %last
        }
    )");
    const SpinLoopInfo spin_loops(example.fn, example.aliases);
    CHECK(spin_loops.loops.contains(&example.find_op("count")) == expected);
    CHECK(spin_loops.loads.contains(&example.find_op("polled")) == expected);
}

TEST_CASE("the verifier rejects an op outside its stages", "[ir]") {
    const auto [body, legal, illegal, message] = GENERATE(table<std::string, Stage, Stage, std::string>({
        {"return", Stage::PreSsa, Stage::Ssa, "this 'return' is not legal in the SSA stage"},
        {"%a: i32 = shuffle 1, 1", Stage::Lowered, Stage::Ssa, "this 'shuffle' is not legal in the SSA stage"},
        {"%a: bf16 = convert 1.0", Stage::Lowered, Stage::Legal, "this 'convert' is not legal in the legalized stage"},
    }));
    const Example example("\nkernel @k() {\n" + body + "\n}\n");
    CHECK_FALSE(find_verifier_error(example.fn, legal));
    CHECK_THROWS_WITH(verify(example.fn, illegal, "a pass"),
                      "internal error in Weft: after a pass, in 'k' at test.ir:2: " + message);
}
