#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "ir/core/verify.h"
#include "tests/builtins/cases.h"

using namespace weft::test;
namespace builtins = weft::builtins;
namespace ir = weft::ir;

TEST_CASE("docs/builtins.md is current") {
    const std::string path = WEFT_SOURCE_DIR "/docs/builtins.md";
    if (std::getenv("WEFT_UPDATE_DOCS")) std::ofstream(path) << builtins::reference();
    std::stringstream kept;
    kept << std::ifstream(path).rdbuf();
    INFO("run this program with WEFT_UPDATE_DOCS=1 to rewrite it");
    CHECK((kept.str() == builtins::reference()));
}

TEST_CASE("every builtin has one registration, a doc and signatures that parse") {
    std::set<std::string_view> seen;
    for (const builtins::BuiltinCategory& family : builtins::get_categories()) {
        for (const builtins::Builtin& builtin : family.builtins) {
            INFO(builtin.name);
            CHECK(seen.insert(builtin.name).second);
            CHECK(builtins::find(builtin.name) == &builtin);
            CHECK(builtin.doc.ends_with('.'));
            CHECK_FALSE(builtins::signatures(builtin).empty());
        }
    }
    for (const std::string& name : builtins::names()) {
        INFO(name);
        CHECK((builtins::find(name) || builtins::named_type(name) || builtins::named_constant(name)));
    }
    for (const char* name : {"eq", "mat22i", "vec5", "Pi", "ptr", ""}) {
        INFO(name);
        CHECK_FALSE((builtins::find(name) || builtins::named_type(name) || builtins::named_constant(name)));
    }
}

TEST_CASE("every overload lowers to valid IR for every element type") {
    const bool backward = GENERATE(false, true);
    int lowered = 0;
    for (const builtins::BuiltinCategory& family : builtins::get_categories()) {
        // These are written in the kernel language, so they need the front end.
        if (std::set<std::string_view>{"Meshes", "BVHs and hash grids", "Volumes", "Textures"}.contains(family.title))
            continue;
        for (const builtins::Builtin& builtin : family.builtins) {
            for (const builtins::Signature& signature : builtins::signatures(builtin)) {
                for (int n = static_cast<int>(ir::Scalar::I8); n <= static_cast<int>(ir::Scalar::F64); ++n) {
                    const std::optional<Instance> instance = instance_of(signature, static_cast<ir::Scalar>(n));
                    if (!instance || builtin.name == "range" || builtin.name == "slice") continue;
                    INFO(builtin.name << signature.head << " of " << instance->arguments[0].name());
                    ir::Function function;
                    ir::Builder b(function);
                    std::vector<builtins::Argument> arguments;
                    for (const ir::Type& type : instance->arguments)
                        arguments.push_back({ir::add_parameter(b, "a", type)});
                    const builtins::Result result = builtins::call({b, backward}, builtin, arguments);
                    function.body.yields = result.value.scalars;
                    CHECK(result.value.type == instance->result);
                    CHECK_NOTHROW(ir::verify(function, ir::Stage::PreSsa, builtin.name));
                    ++lowered;
                }
            }
        }
    }
    CHECK(lowered > 1500);
}
