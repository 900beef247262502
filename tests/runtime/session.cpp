#include "tests/runtime/c_objects.h"
#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

TEST_CASE("a session frees the arrays that are no longer referenced", "[session]") {
    const Session session{Device()};
    std::array<float, 2> elements{};
    const auto share_array = [&] {
        const auto owner = std::make_shared<int>();
        const Array array = Device().wrap({elements.data(), Scalar::Float32, 2, {}, owner});
        session.set_variable("a", {array.type(), array});
        return std::weak_ptr(owner);
    };
    session.execute("import gc\n@wp.kernel\ndef increment(x: wp.array[float]):\n    x[wp.tid()] += 1.0\n");

    std::weak_ptr<int> memory = share_array();
    session.execute("def step(x):\n    wp.launch(increment, 2, [x])\nstep(a)\nviews = [a[1:].numpy()]\ndel a");
    CHECK(elements == std::array{1.0F, 1.0F});
    CHECK(!memory.expired());
    session.execute("views.clear()");
    CHECK(memory.expired());

    // The nested function and its frame form a cycle, which is collected without a request.
    memory = share_array();
    session.execute(
        "def enclose(x):\n    def inner():\n        return x\nenclose(a)\na = None\nfor _ in range(20000):\n    "
        "enclose(0)");
    CHECK(memory.expired());
}

TEST_CASE("a session frees a deeply nested list, and rejects unbounded recursion", "[session]") {
    const Session session{Device()};
    session.execute(
        "chain = None\nfor _ in range(200000):\n    chain = [chain]\ndef recurse():\n    return [recurse() for _ in "
        "(0,)]");
    CHECK_THROWS_WITH(session.execute("print(chain)"),
                      Catch::Matchers::StartsWith("<source>:1:1: error: maximum recursion depth"));
    CHECK_THROWS_AS(session.execute("recurse()"), CompileError);
    session.execute("chain = 3");
    CHECK(session.evaluate("chain").as<int>() == 3);
}

TEST_CASE("a host runs a script, and uses its variables and kernels", "[session]") {
    const Device device = GENERATE(from_range(available_devices()));
    const TemporaryDirectory directory;
    directory.write("model.py", text(R"(
        import sys
        import warp as wp
        @wp.kernel
        def scale(x: wp.array[float]):
            x[wp.tid()] *= FACTOR
        FACTOR = float(sys.argv[1])
        result = data + 1.0
        wp.launch(scale, len(result), [result])
        print(result, wp.atomic_add(data, 0, 1.0))
        sys.exit(4)
    )"));
    std::string output;
    std::optional<Session> session =
        Session(device, {.launch = {.output = [&](std::string_view text) { output += text; }}});
    const Array data = device.array<float>({1, 2});
    session->set_variable("data", {data.type(), data});
    CHECK(session->run_script(directory.path("model.py"), {"3"}) == 4);
    CHECK(output == "[6. 9.] 1.0\n");
    CHECK(session->evaluate("result").array()->to_vector<float>() == std::vector<float>{6, 9});
    CHECK_THROWS_AS(session->execute("wp.launch(scale, 3, [result])"), KernelFault);

    const Kernel scale = session->kernel("scale");
    session.reset();
    scale.launch(2, data);
    CHECK(data.to_vector<float>() == std::vector<float>{6, 6});
}

TEST_CASE_METHOD(Objects, "the C API runs scripts and statements in a session", "[session]") {
    const TemporaryDirectory directory;
    directory.write("count.py",
                    "import sys, warnings\ncount = len(sys.argv)\nwarnings.warn('deprecated')\nsys.exit(5)\n");
    const weft_session* session = make<weft_session>(weft_session_create, "cpu", nullptr, nullptr);
    const char* const arguments[] = {"a", "b", nullptr};
    CHECK(get<int>(weft_session_run_script, session, directory.path("count.py").c_str(), arguments) == 5);
    weft_diagnostic warning;
    REQUIRE(weft_diagnostics_get(make<weft_diagnostics>(weft_session_take_warnings, session), 0, &warning));
    CHECK(std::string(warning.message) == "deprecated");

    require_ok(
        weft_session_set_variable(session, "double", make<weft_value>(weft_session_evaluate, session, "2 * count")));
    require_ok(weft_session_execute(session, "def get_double():\n    return double"));
    CHECK(get_text(weft_session_get_source, session) == "double = 6\ndef get_double():\n    return double\n");
    CHECK(std::string(weft_names_get(make<weft_names>(weft_session_get_completions, session, "get_d"), 0)) ==
          "get_double");
    CHECK(weft_session_execute(session, "absent") != WEFT_OK);
    CHECK(weft_session_execute(nullptr, "1") != WEFT_OK);
}

TEST_CASE("lines are classified by how they end", "[session]") {
    for (const char* line : {"x = {1: 2}", "x = 'a:' # b:", "x = 'never closed", "x = )", "if x: y", ""})
        CHECK(classify_line(line) == LineEnding::Statement);
    for (const char* line : {"  if x:  # comment", "def f(a,\n  b):"})
        CHECK(classify_line(line) == LineEnding::BlockHeader);
    for (const char* line : {"x = (1,", "x = '''a", "x = 1 + \\", "x = f'{a[1]}' + f(')'"})
        CHECK(classify_line(line) == LineEnding::Open);
}
