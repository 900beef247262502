#include "tests/support/kernels.h"

namespace weft::test {
namespace {

using Files = std::initializer_list<std::pair<const char*, const char*>>;

/// `RESULT` as the first of the files has it, or the errors with the directory's name taken out.
std::string result_of(Files files) {
    const TemporaryDirectory directory;
    for (const auto& [name, contents] : files) directory.write(name, contents);
    try {
        const Module module = compile_file(Device("cpu"), directory.path(files.begin()->first),
                                           {.import_roots = {directory.path("lib")}});
        return module.type("wp.types.vector(RESULT, int)").name();
    } catch (const std::exception& error) {
        std::string message = error.what();
        const std::string root = directory.path("x").substr(0, directory.path("x").size() - 1);
        for (size_t at = 0; (at = message.find(root)) != std::string::npos;) message.erase(at, root.size());
        return message;
    }
}

std::string is(int value) { return "vector(" + std::to_string(value) + ", int32)"; }

TEST_CASE("imports find neighbours, packages and roots", "[imports]") {
    CHECK(result_of({{"main.py", "import a, p.q as q, far\nfrom p import B\nRESULT = a.A + q.Q + B + far.F"},
                     {"a.py", "A = 1"},
                     {"p/__init__.py", "from .b import B\nfrom . import q"},
                     {"p/b.py", "B = 10"},
                     {"p/q.py", "from p.b import B\nQ = B * 10"},
                     {"lib/far.py", "F = 1000"}}) == is(1111));
    CHECK(result_of({{"p/inner/main.py",
                      "from .. import top\nfrom p.other import O\nfrom .n import N\nRESULT = top.T + O + N"},
                     {"p/__init__.py", ""},
                     {"p/top.py", "T = 1"},
                     {"p/other.py", "O = 10"},
                     {"p/inner/n.py", "N = 100"}}) == is(111));
}

TEST_CASE("a star import gives the public names, in its turn", "[imports]") {
    CHECK(result_of({{"main.py",
                      "A = B = C = _D = 5\nfrom a import *\nfrom b import *\nfrom absent import *\nA = 1\nRESULT = A + "
                      "B + C + _D"},
                     {"a.py", "from main import *\nA = B = _D = 10"},
                     {"b.py", "__all__ = ['C']\nB = C = 100"}}) == is(116));
}

TEST_CASE("only what is needed is read", "[imports]") {
    CHECK(result_of({{"main.py", "import broken\nfrom p import A\nRESULT = A"},
                     {"broken.py", "def ("},
                     {"p/__init__.py", "from .gone import B\nfrom .a import A"},
                     {"p/a.py", "try:\n  from .fast import A\nexcept ImportError:\n  A = 9"}}) == is(9));
}

TEST_CASE("modules may import each other, unless nothing defines the name", "[imports]") {
    CHECK(result_of({{"main.py", "from a import A\nBASE = 5\nRESULT = A"},
                     {"a.py", "import main\nA = main.BASE + 1"}}) == is(6));
    CHECK(result_of({{"main.py", "from a import RESULT"}, {"a.py", "from main import RESULT"}}) == text(R"(
        main.py:1:15: error: 'RESULT' is imported in a cycle, and no module in it defines the name
            1 | from a import RESULT
              |               ^~~~~~
        a.py:1:18: note: imported again here
            1 | from main import RESULT
              |                  ^~~~~~
    )"));
}

TEST_CASE("modules change each other's globals in the order of their imports", "[imports]") {
    const std::pair settings{"settings.py", "N = 1\nEARLY = N\nL = []\ndef set(n):\n  global N\n  N = n"};
    CHECK(result_of({{"main.py", "import settings\nfrom settings import N\nsettings.set(20)\nRESULT = N + settings.N"},
                     settings}) == is(21));
    CHECK(result_of({{"main.py", "import plugin\nfrom settings import *\nRESULT = N + EARLY + len(L)"},
                     {"plugin.py", "import settings\nsettings.N = 10\nsettings.L.extend([0, 0])"},
                     settings}) == is(13));
    CHECK(result_of({{"p/main.py", "from .settings import N as RESULT"},
                     {"p/__init__.py", "from . import settings\nsettings.N = 7\nfrom .main import RESULT"},
                     {"p/settings.py", "N = 1"}}) == is(7));
    CHECK(result_of({{"main.py", "import settings, engine\nsettings.set(engine.size() + 1)\nRESULT = settings.N"},
                     settings}) == text(R"(
        main.py:2:1: error: this statement may change a value that a kernel reads, and Weft cannot evaluate it
            2 | settings.set(engine.size() + 1)
              | ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
        main.py:2:14: note: this needs 'engine.size', but Weft cannot find the source of 'engine'
            2 | settings.set(engine.size() + 1)
              |              ^~~~~~~~~~~~~~~~~
        help: move it under 'if __name__ == "__main__":', or give the value with -D NAME=VALUE
    )"));
}

TEST_CASE("the body of an imported function is parsed when it is needed", "[imports]") {
    const char* module =
        "def broken():\n  1 +\nclass A:\n  def f(self,\n):  # note\n    text = '''\ndef g():\n'''\n"
        "# comment\n    return len(text) + \\\nN\nN = 5\ndef h(): return A().f()";
    CHECK(result_of({{"main.py", "import a\nRESULT = a.h()"}, {"a.py", module}}) == is(15));
    CHECK(result_of({{"main.py", "import a\nRESULT = a.broken()"}, {"a.py", module}}).contains("a.py:2:"));
}

TEST_CASE("a wrong import says what is missing", "[imports]") {
    CHECK(result_of({{"main.py", "from a import RESULTS as RESULT"}, {"a.py", "RESULT = 1"}}) == text(R"(
        main.py:1:15: error: the module 'a' has no attribute 'RESULTS'
            1 | from a import RESULTS as RESULT
              |               ^~~~~~~~~~~~~~~~~
        help: did you mean 'RESULT'?
    )"));
    CHECK(result_of({{"main.py", "from .gone import RESULT"}})
              .starts_with("main.py:1:19: error: cannot find the module '.gone'"));
}

}  // namespace
}  // namespace weft::test
