#pragma once

#include <functional>

#include "frontend/interpreter/context.h"

// The lazy sequences of a running program.
namespace weft::frontend {

class RangeObject final : public HeapObject {
public:
    RangeObject(int64_t start, int64_t stop, int64_t step) : start_(start), stop_(stop), step_(step) {}

    std::string describe() const override { return "a range"; }
    Object subscript(const EvalContext& here, const Object& index) override;
    std::optional<Objects> items(const EvalContext& here) override;
    void iterate(const EvalContext& here, ItemVisitor visit) override;
    std::optional<int64_t> get_length(const EvalContext& here) override;
    std::optional<std::string> format(const EvalContext& here, TextStyle style) override;

private:
    Object get_item(uint64_t index) const { return Integer(static_cast<int64_t>(start_ + index * step_)); }

    int64_t start_, stop_, step_;
};

/// A generator expression, or the call of a function that yields. It cannot be suspended: each `yield` calls the body
/// of the consuming loop. So it can be iterated only once, and not resumed after that loop ends early.
class Generator final : public HeapObject {
public:
    using Body = std::function<void(const Objects& captured, ItemVisitor visit)>;

    Generator(Objects captured, Body body) : captured_(std::move(captured)), body_(std::move(body)) {}

    std::string describe() const override { return "a generator"; }
    std::optional<Objects> items(const EvalContext& here) override;
    void iterate(const EvalContext& here, ItemVisitor visit) override;
    void visit_references(ReferenceVisitor visit) override { llvm::for_each(captured_, visit); }

private:
    enum class State : uint8_t { Created, Started, Finished };

    Objects captured_;
    Body body_;
    State state_ = State::Created;
};

/// The items that `object.iterate` visits.
Objects collect_items(const EvalContext& here, HeapObject& object);

}  // namespace weft::frontend
