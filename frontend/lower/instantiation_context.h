#pragma once

#include <llvm/ADT/DenseSet.h>

#include <deque>
#include <unordered_map>

#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/types.h"
#include "frontend/lower/local_arrays.h"

namespace weft::frontend {

/// What a function is instantiated for, one to a parameter: the type of a run-time value, or an object such as a
/// function or a type that exists only at compile time.
using Input = std::variant<ir::Type, Object>;

/// One kernel in the course of lowering, with the functions that it has reached.
class InstantiationContext {
public:
    InstantiationContext(InterpreterContext& of, const KernelRequest& asked, size_t unroll)
        : session(of), request(asked), max_unroll(unroll) {}

    /// The annotations of a function's parameters. One that has none accepts anything.
    const std::vector<Pattern>& parameters(const Function& function);
    /// Lowers a function once for each list of inputs. Errors get a note on the call.
    ir::FunctionRef instantiate(const Function& function, const std::vector<Input>& inputs, bool backward,
                                Location call);
    bool is_being_lowered(const Function& function) const { return llvm::is_contained(open_, &function); }
    /// Reports one warning for a source location, however often it is lowered.
    void warn(Diagnostic warning);

    InterpreterContext& session;
    const KernelRequest& request;
    const size_t max_unroll;
    std::vector<Diagnostic> warnings;
    bool uses_block_dim = false;
    /// The local arrays that each lowered function returns.
    llvm::DenseMap<const ir::Function*, LocalArrays::Layout> result_arrays;

private:
    struct Instance {
        std::vector<Input> inputs;
        bool backward = false;
        /// Neither is set while it is being lowered.
        ir::FunctionRef lowered;
        std::optional<CompileError> failure;
    };

    ir::FunctionRef lower(const Function& function, const std::vector<Input>& inputs, bool backward);
    std::shared_ptr<ir::Function> lower_native(const Function& function, const std::vector<Input>& inputs,
                                               bool backward);
    void attach_gradient_functions(const Function& function, const std::vector<Input>& inputs, ir::FunctionInfo& info);

    std::unordered_map<const Function*, std::vector<Pattern>> parameters_;
    std::unordered_map<const Function*, std::deque<Instance>> instances_;
    std::vector<const Function*> open_;
    llvm::DenseSet<std::pair<const ir::SourceFile*, uint32_t>> warned_;
    /// How many of the loaded modules have had their custom gradients registered.
    size_t searched_modules_ = 0;
};

/// `name(a: float, b: int = 1)` as the source has it.
std::string signature_text(const Function& function);

}  // namespace weft::frontend
