#include "runtime/kernel/launch.h"

#include <llvm/Support/Path.h>

#include "runtime/array/array.h"
#include "runtime/core/capture.h"
#include "runtime/core/errors.h"
#include "runtime/core/profile.h"
#include "runtime/core/recorder.h"

namespace weft {

using runtime::throw_argument_error;

namespace {

/// The type that an argument gives a generic parameter.
Type type_of_argument(const Argument& argument) {
    if (argument.array) return argument.array->type();
    if (argument.value) return argument.value->type();
    if (!argument.host.scalar)
        throw_argument_error("the parameter is generic, so a C++ object must come as a weft::Value");
    const Type scalar = *argument.host.scalar;
    const int count = static_cast<int>(argument.host.size) / scalar.size();
    return count == 1 ? scalar : Type::vector(*argument.host.scalar, count);
}

Kernel instance_for(const Kernel& generic, std::span<const Argument> arguments) {
    std::vector<Type> types;
    for (const Parameter& parameter : generic.parameters()) {
        types.push_back(runtime::with_error_context("argument", parameter.name, [&] {
            return parameter.type ? *parameter.type : type_of_argument(arguments[types.size()]);
        }));
    }
    return generic.instantiate(types);
}

void require_on(const runtime::Device& device, const Array& array) {
    const runtime::Device& found = *array.state().device;
    if (&found != &device && !device.can_access(found))
        throw_argument_error("the array is on {}, but the kernel runs on {}", found.name, device.name);
}

void set_argument(runtime::LaunchState& launch, const ir::Field& parameter, const Argument& argument) {
    runtime::with_error_context("argument", parameter.name, [&] {
        const runtime::Device& device = *launch.kernel.state().device;
        if (argument.array) require_on(device, *argument.array);
        if (argument.value) {
            for (const runtime::HeldArray& held : argument.value->state().arrays) require_on(device, held.array);
        }
        launch.arguments.set(parameter.offset, parameter.type, argument);
    });
}

}  // namespace

runtime::Dispatch runtime::LaunchState::dispatch() const {
    const KernelState& about = kernel.state();
    return {{arguments.bytes.data(), arguments.bytes.size()},
            {grid.data(), grid.size()},
            about.options,
            about.device->stream()};
}

std::string runtime::LaunchState::get_profile_name(bool is_backward) const {
    const ir::Location location = variant.kernel.entry->info.location;
    std::string name = kernel.name() + (is_backward ? ".backward" : "");
    if (!location) return name;
    return fmt::format("{} ({}:{})", name, llvm::sys::path::filename(location.file->path()).str(), location.line());
}

void runtime::LaunchState::run(Executable& executable, const Dispatch& with, bool is_backward) const {
    if (!with.stream.device.is_host) {
        for (const HeldArray& held : arguments.arrays) with.stream.retain(held.array);
    }
    translate_compile_errors([&] {
        if (!ProfileScope::is_profiling()) return executable.run(with);
        const std::string name = get_profile_name(is_backward);
        if (!with.selected_code) {
            const ProfileScope compilation(ProfileEvent::Kind::Compile, name, get_host_stream());
            executable.prepare(with);
        }
        const ProfileScope launch(ProfileEvent::Kind::Launch, name, with.stream);
        executable.run(with);
    });
    const std::atomic<bool>* cancel = with.options.cancel.get();
    if (cancel && *cancel) throw Cancelled(fmt::format("the launch of '{}' was cancelled", kernel.name()));
}

void runtime::LaunchState::record_or_run(const Dispatch& with) const {
    if (Recorder* recorder = get_active_recorder(); recorder && recorder->run_launch(*this)) return;
    run(*variant.executable, with);
}

Launch Kernel::bind_all(const Shape& grid, std::span<const Argument> arguments) const {
    runtime::require_argument_count(*this, arguments.size());
    const Launch launch(
        std::make_shared<runtime::LaunchState>(state().is_generic ? instance_for(*this, arguments) : *this));
    launch.set_grid(grid);
    const std::span<const ir::Field> fields = launch.state().arguments.type.fields();
    for (size_t n = 0; n < arguments.size(); ++n) set_argument(launch.state(), fields[n], arguments[n]);
    return launch;
}

void Launch::set(std::string_view parameter, const Argument& argument) const {
    const ir::Type& block = state().arguments.type;
    if (const std::string_view name = parameter.substr(0, parameter.find('.')); !block.find_field(name)) {
        throw_argument_error("kernel '{}' has no parameter '{}'; it has {}", state().kernel.name(), name,
                             runtime::format_quoted_list(runtime::get_names(block.fields())));
    }
    set_argument(state(), runtime::get_nested_field(block, parameter), argument);
}

void Launch::set_grid(const Shape& grid) const {
    const LaunchOptions& options = state().kernel.options();
    if (options.tiled && grid.rank() == ir::max_rank) {
        throw_argument_error("a tiled launch has at most {} extents, as its lanes add one", ir::max_rank - 1);
    }
    if (options.tiled && grid.size() > INT64_MAX / options.block_dim)
        throw_argument_error("a grid cannot have 2^63 threads or more");
    state().grid.assign(grid.begin(), grid.end());
    if (options.tiled) state().grid.push_back(state().variant.block_dim);
}

void Launch::prepare() const {
    runtime::translate_compile_errors([&] { state().variant.executable->prepare(state().dispatch()); });
}

void Launch::run() const {
    if (runtime::CaptureTarget* capture = runtime::find_capture(*state().kernel.state().device))
        return capture->add_launch(state());
    state().record_or_run(state().dispatch());
}

}  // namespace weft
