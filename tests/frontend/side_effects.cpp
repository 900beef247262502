#include <cstdlib>

#include "tests/frontend/support.h"

namespace weft::test {
namespace {

using Programs = std::initializer_list<const char*>;

TEST_CASE("a constant sees every top-level effect", "[side effects]") {
    for (const char* source : Programs{
             "L = []\ndef add(x):\n  L.append(x)\n  return len(L)\nA = add(0)\nS = add(0)",
             "L = [2, 1]\nLAST = L.pop()\nS = L[-1]",
             "L = [1]\nALIAS = L\nALIAS[0] = 2\nS = L[0]",
             "L = [1]\nALIAS = L\nALIAS *= 2\nS = len(L)",
             "C = {'a': {'b': 1}}\ninner = C['a']\ninner['b'] = 2\nS = C['a']['b']",
             "C = {'a': [1]}\nC.get('a').append(1)\nS = len(C['a'])",
             "ROWS = [[1]]\nfor row in ROWS:\n  row[0] = 2\nS = ROWS[0][0]",
             "ROWS = [[1]]\n[row.append(1) for row in ROWS]\nS = len(ROWS[0])",
             "L = []\nadd = L.append\nadd(2)\nS = L[0]",
             "class C:\n  def __init__(self): self.n = 1\n  def bump(self): self.n += 1\nc = C()\nc.bump()\nS = c.n",
             "class C:\n  n = 0\n  def __init__(self): C.n += 1\na = C()\nb = C()\nS = C.n",
             "L = [1]\nclass C:\n  def __init__(self): self.l = L\n  def set(self): self.l[0] = 2\nC().set()\nS = L[0]",
             "class A:\n  def __init__(self):\n    super().__init__()\n    self.n = 1\nclass B(A):\n  def "
             "__init__(self):\n    super().__init__()\n    self.n += 1\nS = B().n",
             "L = []\nclass C:\n  A = L.append(2)\nS = L[0]",
             "class C:\n  n = 1\nsetattr(C, 'n', 2)\nS = C.n",
             "S = 1\nglobals().update(S=2)",
             "for name in 'RS': globals()[name] = 2",
             "S = 1\nprint(S := 2)",
             "S = 1\nif (S := 2) > 1: pass",
             "S = 1\ndef inner():\n  global S\n  S += 1\ndef outer(): inner()\nouter()",
             "S = 1\ndef set():\n  global S\n  S = 5\nset()\nS = 2",
             "L = [1]\ndef get(): return L\nget()[0] = 2\nS = L[0]",
             "L = []\ndef add():\n  L.append(0)\n  return True\nif add(): add()\nS = len(L)",
             "L = []\nACTIONS = {'a': lambda: L.append(2)}\nACTIONS['a']()\nS = L[0]",
             "def make():\n  n = 0\n  def next():\n    nonlocal n\n    n += 1\n    return n\n  return next\nf = "
             "make()\nf()\nS = f()",
             "def add(seen=[]):\n  seen.append(0)\n  return len(seen)\nadd()\nS = add()",
             "import functools\n@functools.cache\ndef get(): return [1]\nget()[0] = 2\nS = get()[0]",
             "V = wp.vec2i()\ndef set(v): v.y = 2\nset(V)\nS = V.y",
             "import os\nos.environ['WEFT_TEST_WIDTH'] = '2'\nS = int(os.getenv('WEFT_TEST_WIDTH', 4))",
         }) {
        CAPTURE(source);
        CHECK(evaluated("S", source) == "2");
    }
}

TEST_CASE("a constant does not see the effects that follow it", "[side effects]") {
    for (const char* source : Programs{
             "L = [2]\nALIAS = L\nS = L[0]\nALIAS[0] = 3",
             "L = [2]\nclass C:\n  A = L[0]\nL[0] = 3\nS = C.A",
             "N = 2\ndef get(): return N\nclass C:\n  A = get()\nN = 3\nS = C.A",
             "class C:\n  L = [2]\n  A = L[0]\n  L[0] = 3\nS = C.A",
             "N = 2\ndef set():\n  global N\n  N = 3\nS = N\nset()",
             "import random\nL = [2]\nS = L[0]\nrandom.shuffle(L)",
             "import os\nS = int(os.environ.get('WEFT_TEST_ABSENT', '2'))",
         }) {
        CAPTURE(source);
        CHECK(evaluated("S", source) == "2");
    }
}

TEST_CASE("a statement that cannot be evaluated is named if it may change a constant", "[side effects]") {
    const std::pair<const char*, const char*> cases[] = {
        {"random.shuffle(L)", "L[0]"},
        {"X = random.shuffle((ROWS, 1))", "len(L)"},
        {"L.sort(key=abs)", "ROWS[0][0]"},
        {"del ROWS[0][0]", "L[0]"},
        {"configure()", "N"},
        {"Derived().update()", "C.n"},
        {"exec('N = 2')", "N"},
        {"setattr(sys.modules[__name__], 'N', 2)", "N"},
        {"for _ in range(10 ** 9): ROWS[0][0] += 1", "L[0]"},
    };
    for (const auto& [statement, expression] : cases) {
        CAPTURE(statement);
        CHECK(evaluated(expression, unindented(R"(
            import random, sys
            N = 1
            L = [1]
            ROWS = [L]
            class C:
                n = 1
                def update(self, file): C.n = 2
            class Derived(C):
                def update(self): super().update(open(L))
            def configure():
                global N
                with open('settings') as file: N = int(file.read())
        )") + statement) ==
              "error: this statement may change a value that a kernel reads, and Weft cannot evaluate it");
    }
}

TEST_CASE("host code that only reads constants need not be evaluated", "[side effects]") {
    CHECK(evaluated("G.y, SIZES[1], C.n", R"(
        import json, engine, numpy as np
        G = wp.vec3(0.0, -1.0, 0.0)
        SIZES = [1, 2]
        class C:
            n = 3
        class Simulator:
            def __init__(self):
                self.gravity = G
                self.sizes = np.array(SIZES)
                self.steps = []
            def step(self):
                moved = self.gravity * 2.0
                moved[0] = 1.0
                self.steps.append(SIZES)
                wp.launch(engine.kernel, dim=SIZES, inputs=[G])
                engine.draw(G, SIZES[0], C)
        C.label = engine.name()
        simulator = Simulator()
        simulator.step()
        print(json.dumps(SIZES))
    )") == "[-1.0, 2, 3]");
}

}  // namespace
}  // namespace weft::test
