#include <fmt/core.h>

#include "tests/frontend/support.h"

namespace weft::test {
namespace {

const std::string too_much = "compiling this exceeds the limit of 4000000 steps";
const std::string too_deep = "blocks, calls and definitions depend on each other more than 1000 deep";

std::string kernel(const std::string& body) { return "@wp.kernel\ndef k(x: wp.array[int], a: int):\n " + body + "\n"; }

TEST_CASE("deep nesting is refused without exhausting the stack", "[limits]") {
    constexpr size_t deep = 20000;
    CHECK(first_error(kernel(repeated("(", deep) + repeated(")", deep))) == "brackets are nested more than 200 deep");
    CHECK(first_error(kernel(repeated("f'{", deep))) == "brackets are nested more than 200 deep");
    for (const char* piece : {"-", "not ", "lambda: ", "a if a else ", "a ** ", "x[0].", "f()."}) {
        CAPTURE(piece);
        CHECK(first_error(kernel(repeated(piece, deep) + "a")) == "this is nested more than 500 deep");
    }
    std::string blocks;
    for (size_t level = 0; level < 200; ++level) blocks += "if a:\n" + repeated(" ", level + 2);
    CHECK(first_error(kernel(blocks + "pass")) == "blocks are nested more than 100 deep");
    CHECK(first_error(kernel("if a: pass\n" + repeated(" elif a: pass\n", 2000))) == too_deep);

    std::string constants = "C0 = 0\n", functions = "@wp.func\ndef f0(a: int): return a\n";
    for (size_t n = 1; n <= 2000; ++n) {
        constants += fmt::format("C{} = C{} + 1\n", n, n - 1);
        functions += fmt::format("@wp.func\ndef f{}(a: int): return f{}(a)\n", n, n - 1);
    }
    CHECK(evaluated("C200", constants) == "200");
    CHECK(evaluated("C2000", constants) == "error: " + too_deep);
    CHECK(first_error(functions + kernel("x[0] = f200(a)")).empty());
    CHECK(first_error(functions + kernel("x[0] = f2000(a)")) == too_deep);
    CHECK(evaluated("f(1)", "def f(n): return f(n + 1)") == "error: " + too_deep);
    CHECK(evaluated("S", "S = int\nfor _ in range(100000):\n @wp.struct\n class S: inner: S") == "error: " + too_deep);
    CHECK(evaluated("L == L", "L = []\nL.append(L)") == "error: " + too_deep);
}

TEST_CASE("long flat code is not deep", "[limits]") {
    CHECK(first_error(kernel("x[0] = a" + repeated(" + a", 20000))).empty());
    CHECK(first_error(kernel("x[0] = int(a > 0" + repeated(" and x[a] > 0", 2000) + ")")).empty());
    CHECK(first_error(kernel("if a: pass\n" + repeated(" elif a: x[a] = 1\n", 500))).empty());
}

TEST_CASE("endless or enormous work is refused", "[limits]") {
    CHECK(evaluated("f()", "def f():\n while True: pass") == "error: " + too_much);
    CHECK(evaluated("f", "for _ in range(200000):\n @wp.func\n def f(): pass") == "error: " + too_much);
    CHECK(evaluated("C", "C = object\nfor _ in range(200000):\n class C(C): pass") == "error: " + too_much);
    CHECK(evaluated("range(10 ** 15)") == "error: " + too_much);
    CHECK(evaluated("'abcdefgh' * 1000 * 10 ** 12") == "error: " + too_much);
    CHECK(evaluated("9 ** 9 ** 9") == "error: this integer is wider than the limit of 4096 bits");
    CHECK(evaluated("wp.types.matrix((100, 100), float)") == "error: a value may hold at most 4096 scalars, not 10000");
    CHECK(first_error(kernel("for i in range(1000000000): x[0] = wp.static(i)")) == too_much);
    CHECK(first_error(repeated(" ", (16 << 20) + 1)) == "the file is larger than the limit of 16 MiB");
}

TEST_CASE("nested short loops stop unrolling before they explode", "[limits]") {
    std::string loops;
    for (size_t level = 0; level < 8; ++level)
        loops += fmt::format("for i{} in range(16):\n{}", level, repeated(" ", level + 2));
    CHECK(first_error(kernel(loops + "x[i7] = a")).empty());
}

}  // namespace
}  // namespace weft::test
