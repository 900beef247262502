#include "runtime/kernel/kernel.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cstdio>

#include "ir/analysis/alias.h"
#include "ir/analysis/native_snippet.h"
#include "ir/autodiff/differentiate.h"
#include "ir/launch/target_info.h"
#include "ir/passes/pipeline.h"
#include "runtime/core/errors.h"
#include "runtime/kernel/object_access.h"

namespace weft {

using runtime::KernelSettings;
using runtime::throw_argument_error;
using runtime::translate_compile_errors;
using runtime::Variant;

namespace {

constexpr int max_block_dim = 1024;

void print_to_stdout(std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
}

Kernel kernel_with(KernelSettings settings) {
    runtime::validate_launch_options(settings.options);
    if (settings.options.check_races && !settings.device->is_host)
        throw_argument_error("races can be checked only on the CPU, but the device is {}", settings.device->name);
    return Kernel(std::make_shared<const runtime::KernelState>(std::move(settings)));
}

/// WEFT_PERF applies to every kernel of the process, so that perf can profile a program that is not modified.
Debugging get_debugging(const LaunchOptions& options) {
    static const bool uses_perf = std::getenv("WEFT_PERF") != nullptr;
    return uses_perf ? Debugging::Perf : options.debugging;
}

Variant::Key key_of(const KernelSettings& kernel) {
    const LaunchOptions& options = kernel.options;
    Variant::Key key{.device = kernel.device,
                     .code = {options.processor, options.width, options.block_dim, get_debugging(options),
                              kernel.source->host_functions, options.check_races},
                     .deterministic = options.deterministic,
                     .unchecked = options.unchecked,
                     .is_for_cpu = kernel.device->is_host && !options.processor.starts_with("sm_")};
    if (std::ranges::any_of(kernel.source->signature.parameters, [](const auto& declared) { return !declared.type; })) {
        for (const Parameter& parameter : kernel.parameters)
            key.argument_types.push_back(runtime::to_ir(*parameter.type));
    }
    return key;
}

Variant lower(const runtime::KernelSource& source, const Variant::Key& key) {
    frontend::KernelRequest request{key.argument_types, key.code.block_dim, key.backward};
    frontend::LoweredKernel lowered = source.module->lower(source.name, request);
    std::vector<ir::Diagnostic> remarks;
    const ir::Op* cooperative_call = find_snippet_call(*lowered.kernel.entry, &ir::SnippetTraits::needs_one_lane);
    if (cooperative_call && key.is_for_cpu && request.block_dim > 1) {
        remarks.push_back({ir::Severity::Remark, cooperative_call->location,
                           fmt::format("'{}' runs with one lane per block, which the CPU branch of '{}' assumes",
                                       source.name, cooperative_call->callee->info.name)});
        request.block_dim = 1;
        lowered = source.module->lower(source.name, request);
    }
    lowered.kernel.options.deterministic |= key.deterministic;
    lowered.kernel.options.checked &= !key.unchecked;
    lowered.kernel = ir::convert_to_ssa(lowered.kernel);
    // Differentiation optimizes the kernel before it is known whether a launch's arguments alias objects.
    if (key.backward) lowered.kernel = runtime::set_object_aliasing(lowered.kernel, true);
    llvm::append_range(lowered.warnings, ir::get_race_warnings(lowered.kernel));
    Variant variant = runtime::load_variant(key, lowered.kernel, std::move(lowered.warnings));
    variant.block_dim = request.block_dim;
    variant.remarks = std::move(remarks);
    return variant;
}

const Variant& find_variant(const KernelSettings& kernel, bool backward, std::optional<bool> is_for_cpu = {}) {
    runtime::KernelSource& source = *kernel.source;
    if (kernel.is_generic)
        throw_argument_error("kernel '{}' is generic, so it needs its arguments' types first", source.name);
    Variant::Key key = key_of(kernel);
    key.backward = backward;
    key.is_for_cpu = is_for_cpu.value_or(key.is_for_cpu);
    const std::scoped_lock lock(source.mutex);
    const auto found = std::ranges::find(source.variants, key, &Variant::key);
    return found != source.variants.end()
               ? *found
               : source.variants.emplace_back(translate_compile_errors([&] { return lower(source, key); }));
}

runtime::Backend& get_backend(Listing kind) {
    switch (kind) {
        case Listing::Ir:
        case Listing::Llvm:
        case Listing::Assembly: return runtime::cpu_backend();
        case Listing::Cuda:
        case Listing::Ptx:
        case Listing::Cubin: return runtime::cuda_backend();
    }
    throw_argument_error("invalid listing kind {}", std::to_underlying(kind));
}

}  // namespace

Variant runtime::load_variant(const Variant::Key& key, const ir::Kernel& kernel, std::vector<ir::Diagnostic> warnings) {
    const ir::Type block = ir::get_argument_block_type(*kernel.entry);
    std::shared_ptr<Executable> executable = load_kernel(*key.device, kernel, key.code);
    std::vector<ir::ArrayArgument> written;
    const std::vector<bool> is_written = ir::find_written_arrays(*kernel.entry);
    for (const auto& [array, is] : llvm::zip(ir::get_array_arguments(*kernel.entry), is_written)) {
        if (is) written.push_back(array);
    }
    return {.key = key,
            .kernel = kernel,
            .warnings = std::move(warnings),
            .argument_block = block,
            .executable = std::move(executable),
            .written = std::move(written),
            .block_dim = key.code.block_dim,
            .uses_objects = uses_objects(kernel),
            .writes_objects = writes_objects(kernel)};
}

void runtime::validate_launch_options(LaunchOptions& options) {
    if (options.threads < 0) throw_argument_error("the number of threads cannot be {}", options.threads);
    if (options.block_dim < 1 || options.block_dim > max_block_dim) {
        throw_argument_error("block_dim is from 1 to {}, not {}", max_block_dim, options.block_dim);
    }
    if (options.width < 0 || options.width > ir::max_vector_width || (options.width & (options.width - 1)) != 0) {
        throw_argument_error("the vector width is a power of two up to {}, not {}", ir::max_vector_width,
                             options.width);
    }
    if (!options.output) options.output = print_to_stdout;
}

void runtime::require_argument_count(const Kernel& kernel, size_t count) {
    if (count == kernel.parameters().size()) return;
    throw_argument_error("kernel '{}' takes {}, but was given {} argument{}", kernel.name(),
                         format_quoted_list(get_names(kernel.parameters())), count, count == 1 ? "" : "s");
}

const Variant& runtime::KernelState::variant() const {
    if (const Variant* cached = variant_.load(std::memory_order_acquire)) return *cached;
    const Variant& variant = find_variant(*this, false);
    variant_.store(&variant, std::memory_order_release);
    return variant;
}

const Variant& runtime::KernelState::backward_variant() const { return find_variant(*this, true); }

Kernel runtime::make_kernel(std::shared_ptr<frontend::Module> module, std::string name, Device& device,
                            std::shared_ptr<const HostFunctions> host_functions) {
    const auto source = std::make_shared<KernelSource>();
    source->signature = translate_compile_errors([&] { return module->signature(name); });
    source->module = std::move(module);
    source->name = std::move(name);
    source->host_functions = std::move(host_functions);
    KernelSettings settings{source, &device};
    for (const frontend::KernelParameter& declared : source->signature.parameters) {
        settings.parameters.push_back({declared.name});
        if (declared.type) settings.parameters.back().type = to_public(*declared.type);
        settings.is_generic |= !declared.type;
    }
    return kernel_with(std::move(settings));
}

const std::string& Kernel::name() const { return state().source->name; }
Device Kernel::device() const { return state().device->handle(); }
const LaunchOptions& Kernel::options() const { return state().options; }
const std::vector<Parameter>& Kernel::parameters() const { return state().parameters; }

Kernel Kernel::with(LaunchOptions options) const {
    KernelSettings settings = state();
    settings.options = std::move(options);
    return kernel_with(std::move(settings));
}

Kernel Kernel::on(const Device& device) const {
    KernelSettings settings = state();
    settings.device = &device.state();
    return kernel_with(std::move(settings));
}

Kernel Kernel::instantiate(const std::vector<Type>& types) const {
    KernelSettings settings = state();
    runtime::require_argument_count(*this, types.size());
    for (size_t n = 0; n < types.size(); ++n) {
        Parameter& parameter = settings.parameters[n];
        if (parameter.type && *parameter.type != types[n]) {
            throw_argument_error("parameter '{}' is {}, not {}", parameter.name, parameter.type->name(),
                                 types[n].name());
        }
        parameter.type = types[n];
    }
    settings.is_generic = false;
    return kernel_with(std::move(settings));
}

std::vector<Kernel> Kernel::instances() const {
    if (!state().is_generic) return {*this};
    std::vector<Kernel> kernels;
    for (const std::vector<ir::Type>& overload : state().source->signature.overloads) {
        std::vector<Type> types;
        std::ranges::transform(overload, std::back_inserter(types),
                               [](const auto& type) { return runtime::to_public(type); });
        kernels.push_back(instantiate(types));
    }
    return kernels;
}

void Kernel::prepare() const {
    translate_compile_errors([&] { state().variant().executable->prepare(); });
}

std::string Kernel::listing(Listing kind) const {
    const Variant& variant = find_variant(state(), false, &get_backend(kind) == &runtime::cpu_backend());
    return translate_compile_errors([&] { return get_backend(kind).listing(variant.kernel, variant.key.code, kind); });
}

std::string Kernel::backward_listing(Listing kind) const {
    const Variant& variant = find_variant(state(), true, &get_backend(kind) == &runtime::cpu_backend());
    return translate_compile_errors([&] {
        const ir::autodiff::Derivative derived =
            ir::autodiff::differentiate(variant.kernel, ir::autodiff::get_default_request(*variant.kernel.entry));
        const auto list = [&](const ir::Kernel& kernel) {
            return get_backend(kind).listing(kernel, variant.key.code, kind);
        };
        if (kind == Listing::Cubin) return list(derived.backward);
        return list(derived.forward) + (derived.recorder ? list(*derived.recorder) : "") + list(derived.backward);
    });
}

std::vector<std::string> Kernel::written() const { return runtime::get_names(state().variant().written); }

std::vector<Diagnostic> Kernel::warnings() const { return runtime::to_public(state().variant().warnings); }

std::vector<Diagnostic> Kernel::remarks() const {
    const Variant& variant = state().variant();
    std::vector<ir::Diagnostic> remarks = variant.remarks;
    translate_compile_errors([&] {
        runtime::Backend& backend = get_backend(variant.key.is_for_cpu ? Listing::Ir : Listing::Cuda);
        remarks.append_range(backend.remarks(variant.kernel, variant.key.code));
    });
    return runtime::to_public(remarks);
}

}  // namespace weft
