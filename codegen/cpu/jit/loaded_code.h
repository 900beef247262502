#pragma once

#include <string_view>

#include "codegen/cpu/abi.h"

namespace llvm::orc {
class JITDylib;
}

namespace weft::cpu {

/// A kernel's object code, linked into this process until this is destroyed.
class LoadedCode {
public:
    explicit LoadedCode(std::string_view object, bool register_with_gdb = false, bool register_with_perf = false);
    ~LoadedCode();
    LoadedCode(const LoadedCode&) = delete;
    LoadedCode& operator=(const LoadedCode&) = delete;

    EntryPoint entry() const { return entry_; }

private:
    llvm::orc::JITDylib* library_ = nullptr;
    EntryPoint entry_ = nullptr;
};

}  // namespace weft::cpu
