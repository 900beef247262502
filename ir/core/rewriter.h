#pragma once

#include "ir/core/builder.h"

namespace weft::ir {

/// Copies ops of one function through a builder, which simplifies them on the way. A pass overrides `rewrite`
/// for the ops that it changes. Values of `source` are "old", and those of the builder's function "new".
class Rewriter {
public:
    Rewriter(const Function& from, Builder& into);
    virtual ~Rewriter() = default;

    /// Rewrites the ops of `region` at the builder's insertion point, with `arguments` for its parameters. Returns the
    /// new values of its yields.
    Values inline_region(const Region& region, ValueList arguments = {});

protected:
    /// Emits the replacement of `op`, and binds its results.
    virtual void rewrite(const Op& op) { copy(op); }
    /// Emits the same op over new values, rewriting its regions, and binds its results. A branch on a constant
    /// becomes one arm, and a loop stops carrying what it does not change.
    void copy(const Op& op);
    /// A copy of `op` with new operands, and without regions or results.
    Op remap_operands(const Op& op);

    Value map(Value old);
    Values map(ValueList old);
    void bind(Value old, Value replacement);
    void bind(ValueList old, ValueList replacements);

    const Function& source;
    Builder& b;

private:
    void copy_loop(const Op& op);

    std::vector<Value> mapped_;
};

/// A function like `source`, whose body `build` makes from the new parameters.
Function rebuild(const Function& source, llvm::function_ref<Values(Builder&, ValueList)> build);

/// Applies a pass once to each function that `root` reaches through calls, callees first, and links the results.
FunctionRef transform_all(const FunctionRef& root, llvm::function_ref<Function(const Function&)> pass);

/// Runs a pass whose constructor takes the source, the builder and then `arguments`.
template <class Pass, class... Arguments>
Function rewrite_with(const Function& source, Arguments&&... arguments) {
    return rebuild(source, [&](Builder& b, ValueList params) {
        return Pass(source, b, std::forward<Arguments>(arguments)...).inline_region(source.body, params);
    });
}

}  // namespace weft::ir
