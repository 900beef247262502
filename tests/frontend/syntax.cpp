#include <fmt/core.h>

#include "tests/frontend/support.h"

namespace weft::test {
namespace {

/// Each error as `LINE:COLUMN message`.
std::string syntax_errors(std::string_view source) {
    frontend::Module module;
    std::string found;
    try {
        module.load_string("test.py", std::string(source));
    } catch (const ir::CompileError& error) {
        for (const ir::Diagnostic& each : error.diagnostics()) {
            found += fmt::format("{}{}:{} {}", found.empty() ? "" : "; ", each.location.line(), each.location.column(),
                                 each.message);
        }
    }
    return found;
}

TEST_CASE("all of Python's grammar parses", "[syntax]") {
    const char* source = GENERATE(
        "", "\n\n# only a remark", "x = yield", "a = b = *c, d", "a: list[int]", "(a): int = 1", "a @= b; a //= c;",
        "[a, *b], c.d, e[1:2, ::3, ...] = f", "del a, b[0], (c.d,)", "x = a if b else lambda c=1, /, *d, e, **f: c",
        "print(*a, b, c=1, *d, **e)", "f(x for x in y if x if y for z, in x)",
        "{**a, b: c}, {a, *b}, {a: b for a in c}", "a[b := 1], (c := 2), a[*b]", "not a in b is not c not in d",
        "-a ** -b ** ~c", "0_0, 1_0.e-1_0j, 0XF_F, 0b1, 1or 2",
        "from .... import (a as b, c,)\nfrom .a.b import *\nimport a.b as c, d",
        "@a.b[c](d)\n@(lambda f: f)\nasync def f[T: int, *U, **V](a: 'T' = 1, *b: *U) -> T:\n  await a; yield from b",
        "class A[T](B, metaclass=C, **d): pass",
        "type A[T] = list[T]\ntype = match = case = 1\nmatch(a)\nmatch[a]: int",
        "try: a\nexcept* (A, B) as e: raise C from e\nelse: b\nfinally: c",
        "with a as (b, c), d: pass\nwith (a as b, c,): pass\nwith (a, b) as c: pass\nwith (a for a in b): pass",
        "async def f():\n async with a: pass\n async for a in b: pass\n [a async for a in b]",
        "match a, b:\n case [1, *r] | {'k': -1 + 2j, **s} | A.B(c, d=e) as f if f: pass\n case (x), None: pass",
        "while a:\n  break\nelse:\n  pass\nfor a, b in c, d: continue", "global a, b\nassert a, b",
        R"(f"{a!r:>{w}.{p}} {{}} {b=} {c["k"]} {'\n'.join(d)} {e:%H:%M} {(f:=1)} {g != h} \N{BULLET}" rf'\{a}' "b")",
        "f'''{\n a # remark\n}'''", R"(rb'\'' b"\x00" u'\
a')",
        "a = (1 +\n\t2) \\\n  + 3", "if a:\n\tb\n\n   # remark\n\tc\n\f\nd", "\xEF\xBB\xBFif a:\r\n  b\r\n",
        "if a:\r  b\r", "größe = 位置 = Δt = 1", "# caf\xE9 in Latin-1\na = 1");
    CAPTURE(source);
    CHECK(syntax_errors(source).empty());
}

TEST_CASE("a syntax error names its place and its cause", "[syntax]") {
    const auto [source, expected] = GENERATE(table<std::string, std::string>({
        {"if a\n  b", "1:5 expected ':' before the end of the line"},
        {"if a = 1: b", "1:6 expected ':', found '='"},
        {"if a:\nb", "2:1 expected an indented block"},
        {"a\n  b", "2:3 this line is indented, but no block begins before it"},
        {"if a:\n    b\n  c", "3:3 this line's indentation matches no enclosing block"},
        {"if a:\n\tb\n        c", "3:9 this line mixes tabs and spaces differently from those before it"},
        {"a = f((b)\nc = 1", "1:6 this '(' is never closed"},
        {"a = (b]", "1:7 this ']' does not match the open '('"},
        {"a = b)", "1:6 this ')' closes nothing"},
        {"a = 'b\nc'", "1:5 this string is never closed"},
        {"a = f'{x'", "1:9 this string is never closed"},
        {"a = f'}'", "1:7 a '}' in an f-string must be doubled"},
        {"a = 1.0f", "1:5 '1.0f' is not a number"},
        {"a = 007", "1:5 '007' is not a number"},
        {"ä = “b”", "1:5 the character U+201C has no meaning in Python"},
        {"caf\xE9 = 1", "1:4 the byte 0xE9 is not valid UTF-8"},
        {std::string("a\0=\0", 4), "1:2 the file holds a zero byte, so it is not UTF-8 text"},
        {"a = b \\ c", "1:7 a backslash must be the last thing on its line"},
        {"f(a) = 1", "1:1 cannot assign to 'f(a)'"},
        {"f(a b)", "1:5 expected ',' or ')', found 'b'"},
        {"f(a=1, b)", "1:8 a positional argument cannot follow a keyword argument"},
        {"f(a=1, a=2)", "1:8 'a' is given twice"},
        {"def f(a, a): pass", "1:10 two parameters are called 'a'"},
        {"try: a\nb", "2:1 expected 'except' or 'finally', found 'b'"},
        {"a = \r\nif b\r\n  c\r\nelse:\r\n  d\r\ndef f():\r\n  e +\r\n  g",
         "1:4 expected an expression before the end of the line; 2:5 expected ':' before the end of the line; "
         "7:6 expected an expression before the end of the line"},
    }));
    CAPTURE(source);
    CHECK(syntax_errors(source) == expected);
}

}  // namespace
}  // namespace weft::test
