#include "codegen/cuda/translation_unit.h"

#include <fmt/core.h>

#include "codegen/cuda/cuda_syntax.h"

namespace weft::cuda {

void SourceWriter::locate(ir::Location location) {
    if (!location) return;
    file_ = location.file;
    line_ = location.line();
}

void SourceWriter::line(std::string_view text) {
    if (file_ && !text.starts_with('}') && (file_ != named_file_ || line_ != counted_line_)) {
        text_ += fmt::format("#line {}{}\n", line_, file_ == named_file_ ? "" : " " + quote_string(file_->path()));
        named_file_ = file_;
        counted_line_ = line_;
    }
    ++counted_line_;
    // Deep nests would otherwise be mostly spaces.
    constexpr int max_indent_depth = 24;
    text_.append(4 * std::min(depth_, max_indent_depth), ' ').append(text) += '\n';
}

void SourceWriter::open(std::string_view head) {
    line(fmt::format("{} {{", head));
    ++depth_;
}

void SourceWriter::close(std::string_view tail) {
    --depth_;
    line(fmt::format("}}{}", tail));
    if (tail.ends_with('{')) ++depth_;
}

std::string TranslationUnit::define(std::string name, llvm::function_ref<std::string(const std::string&)> make) {
    if (defined_.insert(name).second) {
        const std::string text = make(name);
        definitions_ += text + '\n';
    }
    return name;
}

size_t TranslationUnit::number_of(const void* identity) {
    return numbers_.try_emplace(identity, numbers_.size()).first->second;
}

}  // namespace weft::cuda
