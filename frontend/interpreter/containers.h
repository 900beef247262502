#pragma once

#include "frontend/interpreter/context.h"

namespace weft::frontend {

/// A tuple, list or set. At compile time, ranges and generators are tuples.
class Sequence final : public HeapObject {
public:
    enum class Kind : uint8_t { Tuple, List, Set };

    Sequence(Kind of, Objects initial) : kind(of), values(std::move(initial)) {}

    std::string describe() const override;
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    Object subscript(const EvalContext& here, const Object& index) override;
    std::optional<Objects> items(const EvalContext&) override { return values; }
    void iterate(const EvalContext& here, ItemVisitor visit) override;
    std::optional<int64_t> get_length(const EvalContext&) override { return values.size(); }
    void set_item(const EvalContext& here, const Object& index, const Object& value) override;
    void delete_item(const EvalContext& here, const Object& index) override;
    std::optional<Object> apply_operator(const EvalContext& here, Operator op, OperandRole role,
                                         const Object& other) override;
    void visit_references(ReferenceVisitor visit) override { llvm::for_each(values, visit); }

    bool contains(const EvalContext& here, const Object& item);
    /// Must precede each change of `values`, except appending to a set in a running program.
    Objects& get_mutable_values(const EvalContext& here);

    const Kind kind;
    Objects values;

private:
    /// For a set, the `equality_key` of each of its first values.
    llvm::StringSet<> keys_;
};

/// `start:stop:step`.
class SliceObject final : public HeapObject {
public:
    struct Span {
        int64_t start, step, count;
    };

    explicit SliceObject(std::array<Object, 3> given) : bounds(std::move(given)) {}

    std::string describe() const override { return "a slice"; }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;

    /// The indices that it selects from `size` items.
    Span get_span(const EvalContext& here, size_t size) const;
    /// Applies the slice to a string, or to the items of `whole`.
    Object select(const EvalContext& here, const Object& whole) const;

    const std::array<Object, 3> bounds;
};

class Dictionary final : public HeapObject {
public:
    std::string describe() const override { return "a dictionary"; }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    Object subscript(const EvalContext& here, const Object& key) override;
    std::optional<Objects> items(const EvalContext&) override { return keys_; }
    std::optional<int64_t> get_length(const EvalContext&) override { return keys_.size(); }
    void set_item(const EvalContext& here, const Object& key, const Object& value) override { set(here, key, value); }
    void delete_item(const EvalContext& here, const Object& key) override;
    std::optional<Object> apply_operator(const EvalContext& here, Operator op, OperandRole role,
                                         const Object& other) override;
    void visit_references(ReferenceVisitor visit) override;

    const Object* find(const EvalContext& here, const Object& key) const;
    void set(const EvalContext& here, const Object& key, const Object& value);
    /// From a dictionary or a sequence of pairs.
    void update(const EvalContext& here, const Object& other);
    const Objects& keys() const { return keys_; }
    const Objects& values() const { return values_; }

    /// Set for a `collections.defaultdict`.
    Object default_factory;

private:
    Objects keys_, values_;
    llvm::StringMap<size_t> positions_;
};

/// A set drops its duplicates.
Object new_sequence(const EvalContext& here, Sequence::Kind kind, Objects values);
Object new_tuple(const EvalContext& here, Objects values);

/// Returns a deep copy of a vector, matrix or list, so that later changes do not reach it. Returns any other object
/// itself.
Object copy_mutable_value(const EvalContext& here, const Object& object);

/// Text that is the same for objects that Python finds equal.
std::string equality_key(const EvalContext& here, const Object& object);

/// An index into `size` items, counted from the end if negative.
size_t position(const EvalContext& here, const Object& index, size_t size);
SliceObject::Span get_slice_span(Location at, std::optional<int64_t> start, std::optional<int64_t> stop,
                                 std::optional<int64_t> step, size_t size);
/// The positions that `start:stop:step` picks from `size` items.
std::vector<size_t> slice_positions(Location at, std::optional<int64_t> start, std::optional<int64_t> stop,
                                    std::optional<int64_t> step, size_t size);
/// The length of Python's `range`, or 0 for a zero step.
uint64_t range_length(int64_t start, int64_t stop, int64_t step);

/// A bound method of a string, int, sequence or dictionary.
std::optional<Object> method_of(const EvalContext& here, const Object& self, std::string_view name);

}  // namespace weft::frontend
