#include "runtime/kernel/module.h"

#include <llvm/ADT/StringExtras.h>

#include "frontend/syntax/parse.h"
#include "runtime/core/errors.h"
#include "weft/files.h"

namespace weft {
namespace {

/// Takes the indentation of the first line that has text from every line.
std::string dedented(llvm::StringRef source) {
    if (!source.consume_front("\n")) source.consume_front("\r\n");
    const llvm::StringRef lead = source.take_while(llvm::isSpace);
    const llvm::StringRef indentation = lead.substr(lead.find_last_of("\r\n") + 1);
    std::string text;
    for (llvm::StringRef line : llvm::split(source, '\n')) {
        if (!line.consume_front(indentation) && line.trim().empty()) line = "";
        text.append(line).push_back('\n');
    }
    text.pop_back();
    return text;
}

}  // namespace

runtime::ModuleState::ModuleState(Device& device, const ModuleOptions& options)
    : device(device),
      source(std::make_shared<frontend::Module>(
          frontend::ModuleOptions{.import_roots = options.import_roots, .constants = options.constants})),
      host_functions(std::make_shared<const HostFunctions>(options.host_functions)) {
    // A constant that does not parse is the caller's mistake, not the source's.
    for (const auto& [name, expression] : options.constants) {
        const ir::SourceFile text(fmt::format("<constant {}>", name), expression);
        llvm::BumpPtrAllocator arena;
        try {
            frontend::parse_expression(text, arena);
        } catch (const ir::CompileError& error) {
            throw ArgumentError(to_public(error.diagnostics()));
        }
    }
}

std::string runtime::read_input(ModuleState& module, const std::string& path) {
    std::string contents = read_file(path);
    const std::scoped_lock lock(module.mutex);
    if (!llvm::is_contained(module.files, path)) module.files.push_back(path);
    return contents;
}

frontend::EvaluatedValue runtime::evaluate_text(ModuleState& module, std::string_view expression,
                                                llvm::ArrayRef<std::string_view> functions) {
    try {
        return module.source->evaluate(expression, functions);
    } catch (const ir::CompileError& error) {
        throw ArgumentError(to_public(error.diagnostics()));
    }
}

Module compile(const Device& device, std::string_view source, const ModuleOptions& options) {
    auto module = std::make_shared<runtime::ModuleState>(device.state(), options);
    runtime::translate_compile_errors([&] { module->source->load_string(options.name, dedented(source)); });
    return Module(std::move(module));
}

Module compile_file(const Device& device, const std::string& path, const ModuleOptions& options) {
    auto module = std::make_shared<runtime::ModuleState>(device.state(), options);
    runtime::translate_compile_errors([&] { module->source->load_file(path, read_file(path)); });
    return Module(std::move(module));
}

Device Module::device() const { return state().device.handle(); }

std::vector<std::string> Module::kernel_names() const {
    return runtime::translate_compile_errors([&] { return state().source->kernel_names(); });
}

Kernel Module::operator[](std::string_view name) const {
    const std::scoped_lock lock(state().mutex);
    if (const auto cached = state().kernels.find(name); cached != state().kernels.end()) return cached->second;
    if (const std::vector<std::string> names = kernel_names(); !llvm::is_contained(names, name)) {
        runtime::throw_argument_error("no kernel is called '{}'; the source has {}", name,
                                      runtime::format_quoted_list(names));
    }
    const Kernel kernel =
        runtime::make_kernel(state().source, std::string(name), state().device, state().host_functions);
    state().kernels.emplace(name, kernel);
    return kernel;
}

Type Module::type(std::string_view expression) const {
    const frontend::EvaluatedValue datum = runtime::evaluate_text(state(), expression);
    const auto* type = std::get_if<ir::Type>(&datum.value);
    if (!type) runtime::throw_argument_error("'{}' is not a type", expression);
    return runtime::to_public(*type);
}

std::vector<std::string> Module::files() const {
    const std::scoped_lock lock(state().mutex);
    std::vector<std::string> files = state().source->files();
    llvm::append_range(files, state().files);
    return files;
}

const char* version() { return WEFT_VERSION; }

}  // namespace weft
