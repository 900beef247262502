// The CLI's options. This is the only file that sees CLI11, which is slow to compile.

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <csignal>

#include "tools/cli/commands.h"
#include "tools/console.h"

namespace weft::cli {
namespace {

constexpr int max_threads = 1024;

/// Adds a repeatable option that accepts one value per occurrence.
template <class Item>
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<Item>& items, const std::string& help) {
    return app.add_option(name, items, help)->allow_extra_args(false);
}

void add_common(CLI::App& app, CommonOptions& options) {
    add_list(app, "-I", options.module.import_roots, "Look for imports in this directory too")
        ->check(CLI::ExistingDirectory.description(""))
        ->type_name("DIR");
    const auto define = [&](const std::vector<std::string>& words) {
        for (const std::string& word : words) options.module.constants.push_back(split_assignment(word));
    };
    app.add_option_function<std::vector<std::string>>("-D", define, "Set a constant; NAME may be package.name")
        ->allow_extra_args(false)
        ->type_name("NAME=VALUE");
    app.add_option("--block-dim", options.launch.block_dim, "Threads in a block (default 256)")->type_name("N");
    app.add_flag("--deterministic", options.launch.deterministic, "The same bits on every run and at any --threads");
    app.add_flag("--unchecked", options.launch.unchecked, "Do not check indices, integer division or assertions");
    app.add_option("--cpu", options.launch.processor, "Generate code for this processor, such as x86-64-v3")
        ->type_name("NAME");
    app.add_option("--width", options.launch.width, "CPU lanes that run together (default: Weft chooses)")
        ->type_name("N");
    app.add_flag_callback(
        "-g", [&] { options.launch.debugging = std::max(options.launch.debugging, Debugging::Lines); },
        "Give CPU code line tables, for gdb");
    app.add_flag("--remarks", options.remarks, "Say what the compiler made of atomics, loads and loops");
}

void add_device(CLI::App& app, CommonOptions& options) {
    app.add_option("--device", options.device, "cpu (default), cuda or cuda:N")->type_name("NAME");
}

void add_threads(CLI::App& app, CommonOptions& options) {
    app.add_option("--threads", options.launch.threads, "CPU workers (default: every core)")
        ->check(CLI::Range(1, max_threads).description(""))
        ->type_name("N");
    app.add_flag("--check-races", options.launch.check_races, "Report data races between threads, on the CPU");
}

void add_architectures(CLI::App& app, std::vector<std::string>& architectures, const std::string& help) {
    add_list(app, "--arch", architectures, help)->delimiter(',')->type_name("sm_XX[,...]");
}

CLI::App& add_run(CLI::App& weft, RunOptions& options) {
    CLI::App& app = *weft.add_subcommand("run", "Compile a kernel and launch it");
    app.add_option("FILE", options.file, "Python source with Warp kernels")->required()->type_name("");
    app.add_option("KERNEL", options.kernel, "The kernel to launch")->required()->type_name("");
    app.add_option("NAME=VALUE", options.arguments, "One for each of its parameters")->type_name("");
    const auto set_grid = [&](const std::string& word) {
        for (const std::string& extent : CLI::detail::split(word, ',')) {
            const char* end = extent.data() + extent.size();
            const auto [stop, error] = std::from_chars(extent.data(), end, options.grid.emplace_back());
            if (error != std::errc() || stop != end) throw ArgumentError("--dim: '" + extent + "' is not an extent");
        }
    };
    app.add_option_function<std::string>("--dim", set_grid, "The grid: one to four extents")
        ->required()
        ->type_name("N[,M,...]");
    app.add_flag("--tiled", options.launch.tiled, "The grid counts blocks, and a last axis of lanes is added");
    add_device(app, options);
    add_threads(app, options);
    add_list(app, "--adj", options.seeds, "Seed the gradient of array NAME, and run the backward pass")
        ->type_name("NAME=VALUE");
    add_list(app, "--tangent", options.tangents, "Set the tangent of array NAME, and differentiate in forward mode")
        ->type_name("NAME=VALUE");
    app.add_option("--out", options.out, "Write each array to DIR/NAME.npy instead of printing")->type_name("DIR");
    app.add_option("--repeat", options.repeat, "Launch this many times on the same arrays")
        ->check(CLI::Range(1, INT32_MAX).description(""))
        ->type_name("N");
    app.add_option("--report", options.report, "Write compile and launch times as JSON")->type_name("FILE");
    app.add_flag("--check-gradients", options.check_gradients, "Compare gradients with finite differences")
        ->excludes("--adj", "--tangent", "--out", "--repeat", "--report");
    app.add_flag("--check-tangents", options.check_tangents, "Also check forward mode and Hessian-vector products")
        ->needs("--check-gradients");
    app.add_flag_callback(
        "--perf", [&] { options.launch.debugging = Debugging::Perf; }, "Describe CPU code to perf, in a jitdump file");
    app.add_flag("--no-cache", options.no_cache, "Neither read nor write the kernel cache");
    add_common(app, options);
    app.footer(R"(A VALUE is a .npy file or an expression in the scope of FILE:
  2.5   True   wp.vec3(0.0, 1.0, 0.0)   Params(dt=0.1, steps=4)
  x.npy   [[1, 0], [0, 1]]   zeros(64, 64)
  indexed("x.npy", None, "j.npy")   fabric("b0.npy", "b1.npy")

Example:
  weft run saxpy.py saxpy a=2 x=x.npy 'y=zeros(1000)' --dim 1000 --out results)");
    return app;
}

CLI::App& add_check(CLI::App& weft, CheckOptions& options) {
    CLI::App& app = *weft.add_subcommand("check", "Compile every kernel and run nothing");
    app.add_option("FILE", options.paths, "Source files, or directories of them")->required()->type_name("");
    add_device(app, options);
    app.add_flag("--json", options.writes_json, "Print the diagnostics and counts as one JSON object");
    add_architectures(app, options.architectures, "Compile for these GPUs too; none need be present");
    add_common(app, options);
    return app;
}

CLI::App& add_compile(CLI::App& weft, CompileOptions& options) {
    static const std::map<std::string, std::optional<Listing>> kinds{
        {"ir", Listing::Ir},     {"llvm", Listing::Llvm}, {"asm", Listing::Assembly}, {"obj", std::nullopt},
        {"cuda", Listing::Cuda}, {"ptx", Listing::Ptx},   {"cubin", Listing::Cubin}};
    const auto choose = [&](const std::string& name) {
        if (!kinds.contains(name)) throw ArgumentError("--emit is ir, llvm, asm, obj, cuda, ptx or cubin, not " + name);
        options.emit = kinds.at(name);
    };
    CLI::App& app = *weft.add_subcommand("compile", "Write the code that kernels compile to");
    app.add_option("FILE", options.file, "Python source with Warp kernels")->required()->type_name("");
    app.add_option_function<std::string>("--emit", choose, "ir, llvm, asm, obj, cuda, ptx or cubin")
        ->required()
        ->type_name("KIND");
    add_list(app, "--kernel", options.kernels, "Only this kernel (default: all)")->type_name("NAME");
    app.add_flag("--backward", options.backward, "The forward and backward kernels that a tape would run");
    add_architectures(app, options.architectures, "GPUs to compile for; none need be present");
    app.add_option("--grid-rank", options.grid_rank, "For obj: the grid has this many extents, if wp.tid() has fewer")
        ->type_name("N");
    app.add_flag("--time", options.times, "Say how long each stage took");
    CLI::Option* out = app.add_option("-o", options.out, "Write here, not to standard output")->type_name("OUT");
    app.add_option("--depfile", options.depfile, "Write a Make rule listing the sources")
        ->needs(out)
        ->type_name("FILE");
    add_common(app, options);
    return app;
}

CLI::App& add_repl(CLI::App& weft, ReplOptions& options) {
    CLI::App& app = *weft.add_subcommand("repl", "Define, launch and inspect kernels interactively");
    app.add_option("FILE", options.files, "Start with the definitions in these files")->type_name("");
    add_device(app, options);
    add_threads(app, options);
    add_common(app, options);
    return app;
}

CLI::App& add_script(CLI::App& weft, ScriptOptions& options) {
    CLI::App& app = *weft.add_subcommand("script", "Run a Warp program without Python");
    app.positionals_at_end();
    app.add_option("FILE", options.file, "The program; Weft's own options come before it")->required()->type_name("");
    app.add_option("ARGUMENT", options.arguments, "The rest of sys.argv")->type_name("");
    add_device(app, options);
    add_threads(app, options);
    app.add_flag("--no-cache", options.no_cache, "Neither read nor write the kernel cache");
    add_common(app, options);
    return app;
}

int dispatch(int argc, char** argv) {
    RunOptions run_options;
    CheckOptions check_options;
    CompileOptions compile_options;
    ReplOptions repl_options;
    ScriptOptions script_options;
    CLI::App weft("Weft compiles kernels in NVIDIA Warp's language and runs them on CPUs and GPUs.", "weft");
    weft.set_version_flag("--version", std::string("weft ") + version());
    weft.require_subcommand(0, 1);
    const CLI::App& run_command = add_run(weft, run_options);
    const CLI::App& check_command = add_check(weft, check_options);
    const CLI::App& compile_command = add_compile(weft, compile_options);
    const CLI::App& repl_command = add_repl(weft, repl_options);
    const CLI::App& script_command = add_script(weft, script_options);
    weft.footer(
        "Exit status: 0 done, 1 wrong source, 2 wrong argument or input, 3 kernel fault, 4 no such device,\n5 a "
        "gradient check failed.");
    try {
        weft.parse(argc, argv);
    } catch (const CLI::Success& request) {
        return weft.exit(request);
    } catch (const CLI::ParseError& error) {
        throw ArgumentError(std::string(error.what()) + " (see --help)");
    }

    if (run_command.parsed() && !run_options.no_cache) enable_cache();
    if (run_command.parsed()) return run(run_options);
    if (check_command.parsed()) return check(check_options);
    if (compile_command.parsed()) return compile(compile_options);
    if (repl_command.parsed()) return repl(repl_options);
    if (script_command.parsed() && !script_options.no_cache) enable_cache();
    if (script_command.parsed()) return run_script(script_options);
    std::cerr << weft.help();
    return InvalidArgument;
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) {
    // A closed pipe or a file over its size limit is then an error with a message.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        return weft::cli::dispatch(argc, argv);
    } catch (const std::exception&) {
        return weft::cli::report_failure();
    }
}
