#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringSet.h>

#include "codegen/cuda/program.h"

namespace weft::cuda {

/// Indented lines of C++, with `#line` directives that tie them to the kernel's source.
class SourceWriter {
public:
    /// Attributes the following lines to `location`, unless it is null.
    void locate(ir::Location location);
    /// Attributes the following lines to no source location.
    void unlocate() { file_ = nullptr; }
    void line(std::string_view text);
    /// A line that ends in an opening brace, and the one that closes it.
    void open(std::string_view head);
    void close(std::string_view tail = "");

    std::string take() { return std::move(text_); }

private:
    std::string text_;
    int depth_ = 0;
    const ir::SourceFile *file_ = nullptr, *named_file_ = nullptr;
    int line_ = 0, counted_line_ = 0;
};

/// A program while it is being written.
class TranslationUnit {
public:
    Program program;
    /// Whether the kernel has memory of its threads' own, which atomic instructions cannot reach.
    bool has_locals = false;

    /// Adds a definition the first time that its name is asked for, after those that making it asks for.
    std::string define(std::string name, llvm::function_ref<std::string(const std::string& name)> make);
    /// A number for a function or type, to tell it from others of its name.
    size_t number_of(const void* identity);

    const std::string& definitions() const { return definitions_; }

private:
    llvm::StringSet<> defined_;
    llvm::DenseMap<const void*, size_t> numbers_;
    std::string definitions_;
};

}  // namespace weft::cuda
