#include "frontend/interpreter/object.h"
#include "tests/frontend/support.h"

namespace weft::test {
namespace {

using Cases = std::initializer_list<std::pair<const char*, const char*>>;

void check_all(Cases cases, std::string_view source = "") {
    for (const auto& [expression, expected] : cases) {
        CAPTURE(expression);
        CHECK(evaluated(expression, source) == expected);
    }
}

TEST_CASE("numbers follow Python", "[evaluation]") {
    check_all({
        {"-7 // 2, -7 % 2, 7 % -2, 7 / 2", "[-4, 1, -1, 3.5]"},
        {"-7.5 // 2, -7.5 % 2, 1 // 0.1", "[-4.0, 0.5, 9.0]"},
        {"2 ** 100 // 2 ** 98, (1 << 64) - 1, -1 >> 200, 2 ** -1", "[4, 18446744073709551615, -1, 0.5]"},
        {"-2 ** 2, 2 ** 3 ** 2, 1 + 2 * 3 - 4, 1 | 6 ^ 3 & 5, ~5", "[-4, 512, 3, 7, -6]"},
        {"0x_fF, 0o17, 0b101, 1_000, .5, 1e999, 1e-999", "[255, 15, 5, 1000, 0.5, inf, 0.0]"},
        {"True + True, True & False, 1 < 2 <= 2 != 3, 0 or 5, 1 and 0.0", "[2, False, True, 5, 0.0]"},
        {"int(-2.9), float(3), round(2.5), abs(-3), max(1, 2.5), min([4, 2]), int(1e19)",
         "[-2, 3.0, 2, 3, 2.5, 2, 10000000000000000000]"},
        {"1 // 0", "error: division by zero"},
        {"1 << 64", "error: this number does not fit in 64 bits"},
        {"1.5 & 1", "error: cannot apply '&' to a float and an int"},
    });
}

TEST_CASE("strings and containers follow Python", "[evaluation]") {
    check_all({
        {R"('a' "b\x41\101\u00e9\N{DEGREE SIGN}\q" r'\n')", R"('abAAé°\q\n')"},
        {"f'{1 + 1}{{{2.0}}} {3.14159:.2f} {7:03d} {\"a\"}'", "'2{2.0} 3.14 007 a'"},
        {"'-'.join('a b'.upper().split()), 'aXbX'.replace('X', '', 1), 'éa'[0], 'b' in 'abc'",
         "['A-B', 'abX', 'é', True]"},
        {"(1, 2, 3, 4)[::-2], [0] * 2 + [1], [*range(5, 0, -2)][-1]", "[[4, 2], [0, 0, 1], 1]"},
        {"[a * b for a, b in zip((1, 2, 3), (4, 5, 6)) if a != 2]", "[4, 18]"},
        {"{1: 'a', **{2.0: 'b'}}[2], len({1, 1.0, True}), dict(a=1).get('b', 7)", "['b', 1, 7]"},
        {"sorted([3, 1, 2]), sum(n for n, _ in enumerate('abc')), (1, 2) < (1, 3), (1,) == [1]",
         "[[1, 2, 3], 3, True, False]"},
        {"(1, 2)[2]", "error: index 2 is out of range for 2 items"},
    });
}

TEST_CASE("the builtins compute typed constants", "[evaluation]") {
    check_all({
        {"wp.vec3(0, 1, 2) * 2.0 + wp.vec3(1.0)", "vec3f(1.0, 3.0, 5.0)"},
        {"wp.cross(wp.vec3(1, 0, 0), wp.vec3([0, 1, 0])).z, wp.sqrt(4.0)", "[1.0, 2.0]"},
        {"wp.mat22((1, 2), wp.vec2(3, 4))[1], wp.mat22(1, 2, 3, 4)[0, 1]", "[vec2f(3.0, 4.0), 2.0]"},
        {"wp.uint8(250) + wp.uint8(10), int(wp.uint8(7)), wp.constant(5)", "[uint8(4), 7, 5]"},
        {"wp.transform_identity().q", "quatf(0.0, 0.0, 0.0, 1.0)"},
        {"wp.tid()", "error: 'tid' has no value outside a kernel's own code"},
    });
}

TEST_CASE("typed constants can be filled in, also from NumPy", "[evaluation]") {
    check_all({{"V, M", "[vec3f(4.0, 2.0, 5.0), mat22f(1.0, 7.0, 0.0, 1.0)]"},
               {"np.array([[1, 2.5]])[0, 0], np.array([2.9], dtype=np.int8)[0]", "[1.0, 2]"},
               {"np.array([1]) * 2", "error: cannot apply '*' to a NumPy array and an int"},
               {"LOST", "error: this statement may change a value that a kernel reads, and Weft cannot evaluate it"}},
              R"(
        import numpy as np
        V = wp.vec3(np.array([1, 2, 3]))
        V.x = 4
        V[-1] = 5
        M = wp.mat22(np.eye(2))
        M[0, 1] = 7
        LOST = wp.mat22()
        LOST[0][1] = 7
    )");
}

TEST_CASE("types are spelled in all of Warp's ways", "[evaluation]") {
    check_all({
        {"int, float, bool, wp.vec3", "[int32, float32, bool, vec3f]"},
        {"wp.array2d[float], wp.array3d(dtype=int), wp.indexedarray(dtype=wp.vec2, ndim=2)",
         "[array2d[float32], array3d[int32], indexedarray2d[vec2f]]"},
        {"wp.fabricarray[int], wp.indexedfabricarray(dtype=int, ndim=4), wp.fabricarrayarray[int]",
         "[fabricarray[int32], indexedfabricarray4d[int32], fabricarray[array[int32]]]"},
        {"wp.types.vector(5, float), wp.types.matrix(shape=(2, 3), dtype=wp.float64)",
         "[vector(5, float32), matrix((2, 3), float64)]"},
        {"wp.types.quaternion(wp.float64), wp.vec3d.dtype, wp.mat33._shape_", "[quatd, float64, [3, 3]]"},
        {"wp.indexedarray(dtype=int, ndim=5)", "error: the rank of an array must be from 1 to 4, not 5"},
        {"wp.types.vector(3, wp.vec2)", "error: expected a scalar type, found the type vec2f"},
    });
}

TEST_CASE("the caller gives its own functions their meaning", "[evaluation]") {
    check_all(
        {{"P(x=zeros(8), dt=0.5)", "P(dt=0.5, x=call zeros(8))"},
         {"wp.array([1], dtype=int), wp.array[int], k", "[call wp.array([1], dtype=int32), array[int32], kernel k]"},
         {"P(td=1)", "error: the struct P has no field 'td'"}},
        R"(
        @wp.struct
        class P:
            dt: float
            x: wp.array[float]
        @wp.kernel
        def k(): pass
    )");
}

TEST_CASE("each statement of a module sees the names as they were at its place", "[evaluation]") {
    check_all({{"A, B, N, C", "[1, 1, 3, 3]"},
               {"L, SIZE, ALIAS", "[[1, 2, 3], 1, [1, 2, 3]]"},
               {"ALIAS", "[1, 2, 3]"},
               {"TABLE['a'], TABLE['b'], TOTAL", "[1, 2, 6]"},
               {"MODE, FOUND", "['small', True]"},
               {"SET_BY_CALL", "1"},
               {"BROKEN", "error: division by zero"}},
              R"(
        N = 1
        def n(): return N
        A = N
        B = n()
        N += 2
        C = n()
        BROKEN = 1 / 0
        L = [1]
        ALIAS = L
        SIZE = len(L)
        L.append(2)
        def grow(items): items.append(3)
        grow(L)
        TABLE = {}
        TABLE['a'] = 1
        def register(f): TABLE['b'] = f()
        @register
        def two(): return 2
        TOTAL = 0
        for step in range(4): TOTAL += step
        if N > 5: MODE = 'large'
        elif N > 2: MODE = 'small'
        else: MODE = 'tiny'
        try:
            import math
            FOUND = True
        except ImportError:
            FOUND = False
        SET_BY_CALL = 0
        def configure():
            global SET_BY_CALL
            SET_BY_CALL = 1
        configure()
        if __name__ == '__main__':
            N = 99
    )");
}

TEST_CASE("enums, classes and factories are evaluated", "[evaluation]") {
    check_all(
        {{"Kind.GAS, Kind.GAS.name, Kind(1).is_solid, len(Kind), ~Kind.SOLID", "[6, 'GAS', True, 3, -2]"},
         {"Bits.C.value, Bits.BOTH, Bits.A | Bits.C", "[4, 3, 5]"},
         {"Sizes.DOUBLE, Sizes.half(8), Wider.BASE, Config(steps=2).total(), Config().steps", "[8, 4, 4, 1.0, 10]"},
         {"scaler(3)(2), scaler('x', 1, 2, by=4)(1), pick(2), pick(9)", "[6, 7, 'few', 9]"},
         {"scaler(-1)", "error: evaluation reached 'raise ValueError('negative')'"}},
        R"(
        import dataclasses, enum, functools
        class Kind(enum.IntEnum):
            SOLID = 1
            FLUID = 5
            GAS = enum.auto()
            @property
            def is_solid(self): return self is Kind.SOLID
        class Bits(enum.IntFlag):
            A = enum.auto()
            B = enum.auto()
            BOTH = A | B
            C = enum.auto()
        class Sizes:
            BASE = 4
            DOUBLE = BASE * 2
            UNUSED = open('absent')
            @staticmethod
            def half(n): return n // 2
        class Wider(Sizes): pass
        @dataclasses.dataclass(frozen=True)
        class Config:
            steps: int = 10
            dt: float = 0.5
            def total(self): return self.steps * self.dt
        @functools.cache
        def scaler(factor, *extra, by=None):
            if isinstance(factor, str): factor = sum(extra) + by
            if factor < 0: raise ValueError('negative')
            return lambda x: x * factor
        def pick(n):
            match n:
                case 1 | 2: return 'few'
                case other if other > 5: return other
    )");
}

TEST_CASE("packages that cannot be read matter only where their values do", "[evaluation]") {
    const std::string_view source = R"(
        import enum, math, engine, numpy as np
        LOG = engine.logger(__name__)
        class Shape(enum.IntEnum):
            BOX = engine.shapes.BOX
            OWN = 7
        N = 2
        M = N + 1
        try:
            import speedups
            FAST = True
        except ImportError:
            FAST = False
    )";
    check_all({{"Shape.OWN, math.floor(math.tau), np.finfo(np.float32).eps * 2 ** 23, np.iinfo(np.int8).min",
                "[7, 6, 1.0, -128]"},
               {"Shape.BOX", "error: this needs 'engine.shapes.BOX', but Weft cannot find the source of 'engine'"},
               {"1 if LOG else 2", "error: this needs 'engine.logger', but Weft cannot find the source of 'engine'"},
               {"np.linspace(0, 1)[2] + 1", "error: this needs 'numpy.linspace', which Weft cannot evaluate"},
               {"FAST", "error: a kernel depends on whether Python can import 'speedups', which Weft cannot find"}},
              source);
    const frontend::ModuleOptions options{
        .constants = {{"engine.shapes.BOX", "1 + 2"}, {"N", "N * 5"}, {"FAST", "False"}}};
    CHECK(evaluated("Shape.BOX, N, M, FAST", source, options) == "[3, 10, 11, False]");
}

TEST_CASE("a host answers free names before the file does", "[evaluation]") {
    struct Host final : frontend::Namespace {
        std::optional<frontend::Object> lookup(const frontend::EvalContext&, std::string_view name) override {
            return name == "GAIN" ? std::optional<frontend::Object>(2.5) : std::nullopt;
        }
    };
    CHECK(evaluated("GAIN * TWO", "GAIN = 1.0\nTWO = 2", {.host = std::make_shared<Host>()}) == "5.0");
}

}  // namespace
}  // namespace weft::test
