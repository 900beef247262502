// Launches the kernel `k` of kernel.py through the C++ API, as a host program would, and prints its times as JSON.
// A VALUE is as for `weft run`, and an array's may end in `[::2]` or `.T` for a view. With OUT, the arrays are saved
// there after one launch.
#include <weft/weft.h>

#include <cstdio>
#include <optional>
#include <sstream>

#include "stopwatch.h"

namespace {

struct Input {
    weft::Value whole, passed;
};

Input evaluate(const weft::Module& module, std::string_view text, const weft::Type& type) {
    const bool is_transposed = text.ends_with(".T"), is_strided = text.ends_with("[::2]");
    if (is_transposed || is_strided) text = text.substr(0, text.rfind(is_transposed ? '.' : '['));
    const weft::Value whole = module.evaluate(text, type);
    const std::optional<weft::Array> array = whole.array();
    if (!array || (!is_transposed && !is_strided)) return {whole, whole};
    return {whole, weft::Value(type, is_transposed ? array->transposed() : array->slice(0, {{}, {}, 2}))};
}

weft::Shape parse_grid(const std::string& text) {
    std::vector<int64_t> extents;
    std::istringstream stream(text);
    for (std::string extent; std::getline(stream, extent, ',');) extents.push_back(std::stoll(extent));
    return extents;
}

void measure(const std::string& out, int repeat, const weft::Shape& grid, std::span<char*> texts) {
    const weft::Device cpu;
    std::optional<weft::Module> module;
    double compile_ms = median_milliseconds(1, 1, [&] { module = weft::compile_file(cpu, "kernel.py"); });
    const weft::Kernel kernel = module.value()["k"];
    std::vector<Input> inputs;
    for (const char* text : texts) {
        inputs.push_back(evaluate(module.value(), text, kernel.parameters().at(inputs.size()).type.value()));
    }
    std::vector<weft::Argument> arguments;
    arguments.reserve(inputs.size());
    for (const Input& input : inputs) arguments.emplace_back(input.passed);

    compile_ms += median_milliseconds(1, 1, [&] { kernel.bind_all(grid, arguments).prepare(); });
    const auto launch = [&] { kernel.bind_all(grid, arguments).run(); };
    launch();
    for (size_t n = 0; n < inputs.size() && !out.empty(); ++n) {
        if (const auto array = inputs[n].whole.array())
            weft::save_npy(array->base(), out + "/" + kernel.parameters()[n].name + ".npy");
    }
    std::printf("{\"compile_ms\": %g, \"run_ms\": %g}\n", compile_ms, median_milliseconds(repeat, 1, launch));
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 4) throw std::runtime_error("usage: host OUT|'' REPEAT N[,M,...] VALUE...");
    measure(argv[1], std::max(std::stoi(argv[2]), 1), parse_grid(argv[3]), {argv + 4, argv + argc});
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
