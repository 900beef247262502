#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tools/cli/commands.h"
#include "tools/cli/gradients.h"
#include "tools/cli/outputs.h"
#include "tools/cli/progress.h"
#include "tools/console.h"

namespace weft::cli {
namespace {

std::string format_signature(const Kernel& kernel) {
    std::vector<std::string> parameters;
    for (const Parameter& parameter : kernel.parameters()) {
        parameters.push_back(parameter.type ? parameter.name + ": " + parameter.type->name() : parameter.name);
    }
    return fmt::format("{}({})", kernel.name(), fmt::join(parameters, ", "));
}

/// Returns the text of each argument, in parameter order.
std::vector<std::string> match_arguments(const Kernel& kernel, const std::vector<std::string>& words) {
    std::map<std::string, std::string> given;
    for (const std::string& word : words) {
        const auto [name, text] = split_assignment(word);
        if (std::ranges::count(kernel.parameters(), name, &Parameter::name) == 0) {
            throw ArgumentError(
                fmt::format("no parameter is called '{}'; the kernel is {}", name, format_signature(kernel)));
        }
        if (!given.emplace(name, text).second) throw ArgumentError(fmt::format("argument '{}' is given twice", name));
    }
    std::vector<std::string> texts;
    for (const Parameter& parameter : kernel.parameters()) {
        if (!given.contains(parameter.name)) {
            throw ArgumentError(
                fmt::format("argument '{}' is missing; the kernel is {}", parameter.name, format_signature(kernel)));
        }
        texts.push_back(given[parameter.name]);
    }
    return texts;
}

std::vector<Value> evaluate_arguments(const Module& module, const Kernel& kernel,
                                      const std::vector<std::string>& words) {
    std::vector<Value> values;
    for (const std::string& text : match_arguments(kernel, words)) {
        const Parameter& parameter = kernel.parameters()[values.size()];
        try {
            values.push_back(module.evaluate(text, parameter.type));
        } catch (const Error& error) {
            rethrow_with_context(fmt::format("argument '{}'", parameter.name), error);
        }
    }
    return values;
}

Shape get_grid(const RunOptions& options) {
    try {
        return options.grid;
    } catch (const ArgumentError& error) {
        throw ArgumentError(fmt::format("--dim: {}", error.what()));
    }
}

std::string get_npy_path(const RunOptions& options, const NamedArray& output) {
    return fmt::format("{}/{}.npy", options.out, output.name);
}

void save_arrays(const std::vector<NamedArray>& outputs, const RunOptions& options) {
    for (const NamedArray& output : outputs) {
        create_parent_directories(get_npy_path(options, output));
        save_npy(output.array, get_npy_path(options, output));
    }
}

/// Returns the `outputs` that are named in `names`, or are nested in an argument that is.
std::vector<NamedArray> select_arrays(std::vector<NamedArray> outputs, const std::vector<std::string>& names) {
    std::erase_if(outputs, [&](const NamedArray& output) {
        const auto covers = [&](const std::string& name) { return (output.name + ".").starts_with(name + "."); };
        return std::ranges::none_of(names, covers);
    });
    return outputs;
}

void print_arrays(const std::vector<NamedArray>& outputs) {
    for (const NamedArray& output : outputs) {
        const std::string text = to_string(output.array);
        print(fmt::format("{} ={}{}\n", output.name, text.find('\n') == std::string::npos ? ' ' : '\n', text));
    }
}

/// The duration of each launch, in milliseconds.
struct Times {
    std::vector<double> forward, backward;
};

/// With seeds, each launch is followed by its backward pass.
Times repeat_launch(const std::function<void()>& launch, const Device& device, const std::vector<Seed>& seeds,
                    int count, Progress& progress) {
    const auto timed = [&](const auto& work) {
        device.synchronize();
        Stopwatch watch;
        watch.time([&] {
            work();
            device.synchronize();
        });
        return watch.milliseconds();
    };
    Times times;
    const Tape tape;
    for (int n = 0; n < count; ++n, progress.advance()) {
        if (seeds.empty()) {
            times.forward.push_back(timed(launch));
            continue;
        }
        tape.reset();
        times.forward.push_back(timed([&] { tape.record(launch); }));
        times.backward.push_back(timed([&] { tape.backward(seeds); }));
    }
    return times;
}

}  // namespace

int run(const RunOptions& options) {
    const Shape grid = get_grid(options);
    const Device device(options.device);
    std::optional<Progress> progress;
    LaunchOptions launch_options = options.launch;
    launch_options.output = [&](std::string_view text) { progress->print(text); };

    // Everything from the source's text to callable code counts as compiling; reading the arguments does not.
    Stopwatch compiling;
    const Module module = compiling.time([&] { return compile_file(device, options.file, options.module); });
    const Kernel declared = compiling.time([&] { return module[options.kernel].with(launch_options); });
    std::vector<Value> values = evaluate_arguments(module, declared, options.arguments);
    const bool differentiates = !options.seeds.empty() || options.check_gradients;
    if (differentiates) std::ranges::transform(values, values.begin(), with_gradients);

    std::vector<Type> types;
    std::vector<NamedArray> outputs;
    for (const Value& value : values) {
        std::ranges::move(collect_arrays(declared.parameters()[types.size()].name, value), std::back_inserter(outputs));
        types.push_back(value.type());
    }
    const std::vector<NamedArray> arrays = outputs, gradients = get_gradients(arrays);
    const std::vector<Seed> seeds = evaluate_seeds(module, arrays, "--adj", options.seeds);
    const Kernel kernel = declared.instantiate(types);
    std::optional<Tangents> tangents;
    std::vector<NamedArray> written_tangents;
    if (!options.tangents.empty()) {
        tangents.emplace();
        for (const auto& [array, tangent] : evaluate_seeds(module, arrays, "--tangent", options.tangents))
            tangents->set(array, tangent);
        written_tangents = get_tangents(*tangents, select_arrays(arrays, kernel.written()));
        outputs.append_range(written_tangents);
    }
    outputs.insert(outputs.end(), gradients.begin(), gradients.end());
    if (!options.report.empty()) require_writable(options.report, module);
    if (!options.out.empty()) {
        for (const NamedArray& output : outputs) require_writable(get_npy_path(options, output), module);
    }

    const Launch launch =
        compiling.time([&] { return kernel.bind_all(grid, std::vector<Argument>(values.begin(), values.end())); });
    report(kernel.warnings());
    compiling.time([&] { differentiates ? launch.prepare_backward() : launch.prepare(); });
    if (options.remarks) report(kernel.remarks());

    progress.emplace(kernel.name(), options.repeat);
    if (options.check_gradients) return report_gradient_check(launch, arrays, options.check_tangents, *progress);
    const auto run_launch = [&] { tangents ? tangents->propagate([&] { launch.run(); }) : launch.run(); };
    const Times times = repeat_launch(run_launch, device, seeds, options.repeat, *progress);
    progress.reset();

    if (options.out.empty()) {
        print_arrays(select_arrays(arrays, kernel.written()));
        print_arrays(written_tangents);
        print_arrays(gradients);
    } else {
        save_arrays(outputs, options);
    }
    if (!options.report.empty()) {
        create_parent_directories(options.report);
        write_file(options.report, fmt::format("{{\"compile_ms\": {}, \"forward_ms\": [{}], \"backward_ms\": [{}]}}\n",
                                               compiling.milliseconds(), fmt::join(times.forward, ", "),
                                               fmt::join(times.backward, ", ")));
    }
    return Success;
}

}  // namespace weft::cli
