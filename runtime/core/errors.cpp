#include "runtime/core/errors.h"

#include <algorithm>

#include "runtime/core/backend.h"
#include "runtime/core/stack.h"

namespace weft {
namespace {

static_assert(static_cast<int>(Severity::Help) == static_cast<int>(ir::Severity::Help));

std::string joined_text(const std::vector<Diagnostic>& diagnostics) {
    std::string text;
    for (const Diagnostic& diagnostic : diagnostics) text += diagnostic.text;
    return text;
}

}  // namespace

Error::Error(const std::string& message)
    : std::runtime_error(message), diagnostics_(runtime::to_public({{.message = message}})) {}

Error::Error(std::vector<Diagnostic> diagnostics)
    : std::runtime_error(joined_text(diagnostics)), diagnostics_(std::move(diagnostics)) {}

namespace runtime {

std::vector<Diagnostic> to_public(const std::vector<ir::Diagnostic>& diagnostics) {
    std::vector<Diagnostic> copies;
    for (const ir::Diagnostic& diagnostic : diagnostics) {
        const ir::Location at = diagnostic.location;
        copies.push_back({.severity = static_cast<Severity>(diagnostic.severity),
                          .file = at ? at.file->path() : "",
                          .line = at ? at.line() : 0,
                          .column = at ? at.column() : 0,
                          .message = diagnostic.message,
                          .notes = to_public(diagnostic.notes),
                          .text = ir::render(diagnostic),
                          .coloured_text = ir::render(diagnostic, true)});
    }
    return copies;
}

void throw_public(const ir::CompileError& error) {
    const std::vector<ir::Diagnostic>& all = error.diagnostics();
    if (std::ranges::count(all, ir::DiagnosticCategory::Determinism, &ir::Diagnostic::category) > 0) {
        throw DeterminismError(to_public(all));
    }
    throw CompileError(to_public(all));
}

void run_compiler(llvm::function_ref<void()> work) {
    try {
        has_sufficient_stack() ? work() : run_on_large_stack(work);
    } catch (const ir::CompileError& error) {
        throw_public(error);
    } catch (const std::invalid_argument& error) {
        throw ArgumentError(error.what());
    }
}

void throw_fault(const ir::Diagnostic& fault) { throw KernelFault(to_public({fault})); }

std::string format_tuple(const std::vector<int64_t>& items) {
    std::string text;
    for (const int64_t item : items) text += fmt::format("{}{}", text.empty() ? "" : ", ", item);
    return fmt::format("({}{})", text, items.size() == 1 ? "," : "");
}

std::string format_quoted_list(const std::vector<std::string>& names) {
    std::string text;
    for (size_t n = 0; n < names.size(); ++n) {
        text += fmt::format("{}'{}'", n == 0 ? "" : (n + 1 == names.size() ? " and " : ", "), names[n]);
    }
    return names.empty() ? "none" : text;
}

}  // namespace runtime
}  // namespace weft
