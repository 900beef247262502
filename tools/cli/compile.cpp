#include <fmt/core.h>

#include <filesystem>

#include "tools/cli/commands.h"
#include "tools/cli/outputs.h"
#include "tools/console.h"

namespace weft::cli {
namespace {

struct Output {
    std::string path;  ///< Empty for standard output.
    std::string contents;
};

std::vector<Kernel> select_kernels(const Module& module, const CompileOptions& options) {
    std::vector<Kernel> kernels;
    for (const std::string& name : options.kernels.empty() ? module.kernel_names() : options.kernels) {
        const std::vector<Kernel> instances = module[name].with(options.launch).instances();
        if (instances.empty() && !options.kernels.empty()) {
            throw ArgumentError(fmt::format("kernel '{}' is generic, and no wp.overload gives its types", name));
        }
        kernels.insert(kernels.end(), instances.begin(), instances.end());
    }
    if (kernels.empty()) throw ArgumentError(fmt::format("'{}' has no kernel to compile", options.file));
    return kernels;
}

/// With several targets, `k.ptx` becomes `k.sm_90.ptx` and so on.
std::string get_output_path(const CompileOptions& options, const std::string& target) {
    if (options.out.empty() || options.architectures.size() < 2) return options.out;
    std::filesystem::path path = options.out;
    return path.replace_extension(target + path.extension().string()).string();
}

std::string escape_for_make(const std::string& path) {
    std::string text;
    for (const char c : path) {
        if (c == ' ' || c == '#') text += '\\';
        text.append(c == '$' ? 2 : 1, c);
    }
    return text;
}

/// Returns a dependency rule in Make's syntax, which Ninja and CMake read too.
std::string format_dependency_rule(const std::vector<Output>& outputs, const Module& module) {
    std::string rule;
    for (const Output& output : outputs) rule += (rule.empty() ? "" : " ") + escape_for_make(output.path);
    rule += ':';
    for (const std::string& input : module.files())
        rule += ' ' + escape_for_make(std::filesystem::absolute(input).string());
    return rule + '\n';
}

std::vector<Output> generate_listings(const std::vector<Kernel>& kernels, const CompileOptions& options) {
    if (kernels.size() > 1 && options.emit == Listing::Cubin) throw ArgumentError("choose one kernel with --kernel");
    std::vector<Output> outputs;
    for (const std::string& target :
         options.architectures.empty() ? std::vector{options.launch.processor} : options.architectures) {
        LaunchOptions for_target = options.launch;
        for_target.processor = target;
        outputs.push_back({get_output_path(options, target)});
        for (const Kernel& kernel : kernels) {
            const Kernel chosen = kernel.with(for_target);
            outputs.back().contents +=
                options.backward ? chosen.backward_listing(*options.emit) : chosen.listing(*options.emit);
            if (options.remarks) report(chosen.remarks());
        }
    }
    return outputs;
}

/// For the output `k.o`, the header is `k.h` and its names begin with `k_`.
std::vector<Output> generate_object_and_header(const std::vector<Kernel>& kernels, const CompileOptions& options) {
    if (options.backward)
        throw ArgumentError("a backward pass needs Weft's runtime, so it cannot go in an object file");
    std::filesystem::path path = options.out;
    if (path.extension() == ".h") throw ArgumentError("-o names the object file; the header is written beside it");
    Standalone made = compile_standalone(kernels, path.stem().string(), options.grid_rank);
    const std::string header = path.replace_extension(".h").string();
    if (std::error_code absent; is_regular_file(path, absent) && !read_file(header).starts_with("/* Written by Weft")) {
        throw ArgumentError(fmt::format("cannot write '{}': a header that Weft did not write is there", header));
    }
    return {{options.out, std::move(made.object)}, {header, std::move(made.header)}};
}

}  // namespace

int compile(const CompileOptions& options) {
    if (options.out.empty() && (!options.emit || options.emit == Listing::Cubin)) {
        throw ArgumentError("that is not text; name a file with -o");
    }
    if (!options.architectures.empty() && options.emit < Listing::Cuda) {
        throw ArgumentError("--arch is for cuda, ptx and cubin; choose a processor with --cpu");
    }
    Stopwatch parsing, lowering, generating;
    const Module module = parsing.time([&] { return compile_file(Device(), options.file, options.module); });
    const std::vector<Kernel> kernels = lowering.time([&] { return select_kernels(module, options); });
    for (const Kernel& kernel : kernels) report(lowering.time([&] { return kernel.warnings(); }));
    std::vector<Output> outputs = generating.time([&] {
        return options.emit ? generate_listings(kernels, options) : generate_object_and_header(kernels, options);
    });
    if (options.times) {
        fmt::print(stderr, "{:8.2f} ms parsing\n{:8.2f} ms lowering to IR\n{:8.2f} ms optimising and generating code\n",
                   parsing.milliseconds(), lowering.milliseconds(), generating.milliseconds());
    }
    if (!options.depfile.empty()) outputs.push_back({options.depfile, format_dependency_rule(outputs, module)});

    for (const Output& output : outputs) {
        if (!output.path.empty()) require_writable(output.path, module);
    }
    for (const Output& output : outputs) {
        if (output.path.empty()) {
            print(output.contents);
        } else {
            create_parent_directories(output.path);
            write_file(output.path, output.contents);
        }
    }
    return Success;
}

}  // namespace weft::cli
