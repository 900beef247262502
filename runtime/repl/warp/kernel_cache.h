#pragma once

#include <map>

#include "frontend/interpreter/functions.h"
#include "weft/kernel.h"

namespace weft::repl {

class ProgramKernel;

/// The compiled kernels of a session.
class KernelCache {
public:
    /// Returns `function` with the session's launch options. If `follows_globals`, or in the REPL, it is compiled again
    /// when a free name has changed. Otherwise, as in Warp, it keeps the values that it was first compiled with.
    Kernel get_kernel(const frontend::EvalContext& here, frontend::Function& function, const Device& device,
                      bool follows_globals = false);

    /// Discards the kernels that use the free name `name`.
    void erase_users(std::string_view name);
    void clear() {
        entries_.clear();
        wrappers.clear();
    }

    /// A kernel that makes one call; see call_kernels.cpp.
    struct Wrapper {
        frontend::Object kernel;
        ir::Type result;
    };
    /// By everything that distinguishes their code.
    std::map<std::string, Wrapper> wrappers;

private:
    struct Entry {
        std::shared_ptr<ProgramKernel> provider;
        Kernel kernel;
    };

    std::map<const frontend::Function*, Entry> entries_;
};

/// Returns a kernel for the host, which keeps the session alive.
Kernel make_detached_kernel(const frontend::EvalContext& here, frontend::Function& function);

/// Whether a kernel compiles to the same code with either value for a free name.
bool is_same_constant(const frontend::EvalContext& here, const frontend::Object& a, const frontend::Object& b);

}  // namespace weft::repl
