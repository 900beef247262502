#pragma once

#include <llvm/ADT/DenseMap.h>

#include <deque>

#include "codegen/cpu/emit/emit_context.h"
#include "codegen/cpu/emit/simd_builder.h"

namespace weft::cpu {

class Emitter;

/// Combines the exclusive updates of `a[i - 1]`, `a[i]` and `a[i + 1]`, as in a stencil's adjoint, in registers. As
/// vectors they would overlap in part, and each load would stall until the store before it had reached the cache.
///
/// The updates are shifted into a window of two vectors. The first is applied, and the second waits in registers for
/// the next vector of threads, whose window usually starts there.
class UpdateWindows {
public:
    UpdateWindows(Emitter& emitter, SimdBuilder& builder, const FunctionAnalyses& analyses)
        : emitter_(emitter), b(builder), analyses_(analyses) {}

    /// Returns false unless `atomic` has neighbors. They take effect together, at the last of them.
    bool try_emit(const ir::Op& atomic);
    /// Applies the vectors that are still waiting.
    void flush_all();

private:
    struct Window {
        /// In program order, each with the distance in elements from the lowest.
        llvm::SmallVector<std::pair<const ir::Op*, int>, 4> updates;
        /// The variables of the waiting vector.
        llvm::AllocaInst *address = nullptr, *values = nullptr, *mask = nullptr;
    };

    void find_windows(const ir::Region& region);
    void emit_window(Window& window);
    void flush(const Window& window);
    void apply(const ir::Op& atomic, llvm::Value* address, llvm::Value* values, llvm::Value* mask);

    Emitter& emitter_;
    SimdBuilder& b;
    const FunctionAnalyses& analyses_;
    bool is_analyzed_ = false;
    std::deque<Window> windows_;
    llvm::DenseMap<const ir::Op*, Window*> window_of_update_;
};

}  // namespace weft::cpu
