#pragma once

#include <llvm/ADT/SmallBitVector.h>

#include "builtins/core/call.h"

// The tile abstraction of the builtins and the front end. Every operation on many elements is a collective op.
namespace weft::builtins::tiles {

using Shape = llvm::SmallVector<int, 4>;
/// Returns the element at the given indices.
using ElementGenerator = llvm::function_ref<ir::TypedValue(ir::ValueList)>;

constexpr size_t max_rank = 5;

/// A strided view of block-shared memory. A view of rank 0 is a single element.
class Tile {
public:
    Tile(const Context& context, const ir::TypedValue& term);
    /// Returns a new dense tile with undefined contents. Throws `ir::CompileError` if it is too large.
    static Tile allocate(const Context& context, const ir::Type& element, const Shape& shape);
    /// Returns a new tile of the elements that `generator` returns. If `per_lane`, it is zero beyond the active lanes.
    static Tile generate(const Context& context, const Shape& shape, ElementGenerator generator, bool per_lane = false);
    /// Returns a tile of one element, the uniform `value`.
    static Tile single(const Context& context, const ir::TypedValue& value);

    const Context* context;
    ir::Value data;
    ir::Type element;
    Shape shape;
    /// In bytes.
    Shape strides;
    /// Whether the last axis is indexed by lane, so that only the elements of active lanes are valid.
    bool per_lane = false;

    ir::TypedValue term() const;
    std::string name() const { return term().type.name(); }
    size_t rank() const { return shape.size(); }
    int count() const;
    bool is_dense() const;
    /// Whether several indices name one element, as in a broadcast view.
    bool has_repeated_elements() const;
    /// Returns the shape, with the active lane count for an axis that is indexed by lane.
    ir::Values get_active_extents() const;

    ir::Value address(ir::ValueList at) const;
    ir::TypedValue get(ir::ValueList at) const;
    void set(ir::ValueList at, const ir::TypedValue& value) const;
    /// `get` and `set` for a tile of scalars.
    ScalarExpr number(ir::ValueList at) const { return {*context, get(at).value()}; }
    void set(ir::ValueList at, ScalarExpr value) const { set(at, ir::TypedValue{element, {value.value()}}); }

    void for_each(llvm::function_ref<void(ir::ValueList)> body) const;
    void fill(ElementGenerator generator) const;
    /// Replaces each element by `function(element, indices)`, which must not read this tile. A repeated element is
    /// updated once for each of its indices, in row-major order.
    void update(llvm::function_ref<ir::TypedValue(const ir::TypedValue&, ir::ValueList)> function) const;
    /// Copies `source`, which has the same shape and may overlap this tile.
    void assign(const Tile& source) const;
    Tile copy() const;
    /// Returns this tile if it is dense, and otherwise a copy.
    Tile dense() const { return is_dense() ? *this : copy(); }

    // Views. Indices are in range.
    Tile selected(int axis, ir::Value index) const;
    Tile narrowed(int axis, ir::Value first, int length, int step = 1) const;
    Tile transposed() const;
    /// The tile must be dense.
    Tile reshaped(const Shape& to) const;

private:
    Tile(const Context& in, ir::Value address, ir::Type of) : context(&in), data(address), element(std::move(of)) {}
};

/// Returns a copy of the slices of `source` along `axis` that `indices` selects. Negative indices count from the end.
Tile gather(const Tile& source, int axis, const Tile& indices, std::string_view name);
/// Returns the name of a tile's axis in fault messages.
std::string axis_name(std::string_view tile, size_t axis, size_t rank);

bool is_tile(const Argument& argument);
/// Applies `function` to each element of the `arguments` that are tiles. Other arguments are passed unchanged.
Tile map(const Context& context, std::string_view name, llvm::ArrayRef<Argument> arguments,
         llvm::function_ref<ir::TypedValue(llvm::ArrayRef<Argument>)> function);
/// Lowers an operator that has a tile operand.
ir::TypedValue operate(const Context& context, const Builtin& builtin, llvm::ArrayRef<Argument> arguments);

/// Lowers `target OP= operand` for a view with repeated elements, which accumulate the updates of all their indices.
void update_repeated(const Tile& target, const Builtin& builtin, const Argument& operand);

/// Returns which scalars of `type` take part in sums. In a struct those are the ones that atomics can add.
llvm::SmallBitVector get_additive_scalars(const ir::Type& type);
/// Applies `Add`, `Sub` or `Neg` to the additive scalars of `operands`. The other scalars are the first operand's.
ir::TypedValue apply_additive(ir::Builder& b, ir::Opcode code, llvm::ArrayRef<ir::TypedValue> operands);
inline ir::TypedValue add_scalars(ir::Builder& b, const ir::TypedValue& left, const ir::TypedValue& right) {
    return apply_additive(b, ir::Opcode::Add, {left, right});
}
/// Atomically adds the scalars of `amount` that support it to `address`. Returns the old value.
ir::TypedValue atomic_add_scalars(ir::Builder& b, ir::Value address, const ir::TypedValue& amount);
/// Converts each scalar of `value` as `Convert` does. Returns nothing unless the types differ only in their scalar
/// type.
std::optional<ir::TypedValue> convert_scalars(ir::Builder& b, const ir::TypedValue& value, const ir::Type& to);
/// Returns `value()` if `condition` holds, and otherwise zeros.
ir::TypedValue evaluate_or_zero(ir::Builder& b, ir::Value condition, const ir::Type& type,
                                llvm::function_ref<ir::TypedValue()> value);
/// Returns the inclusive prefix sums of the flattened `tile`.
Tile compute_prefix_sums(const Tile& tile);

/// Returns the type of `wp.tile_stack(capacity, element)`: a struct of two tiles, the items and their count.
ir::Type get_stack_type(const ir::Type& element, int capacity);

// Accessors for the arguments of a call, by parameter index.

inline Tile get_tile(const Call& c, size_t index) { return {c.context, c.term(index)}; }
inline Vec set_tile_result(Call& c, const Tile& tile) { return c.set_result(tile.term()); }
/// Returns an integer or a tuple of integers as int32 values, or none if the argument is omitted.
ir::Values get_integers(const Call& c, size_t index);
/// As `get_integers`, for compile-time constants.
Shape get_constants(const Call& c, size_t index, std::string_view what);
Shape get_shape(const Call& c, size_t index);
/// Returns an offset for each of `rank` axes, or zeros if the argument is omitted.
ir::Values get_offsets(const Call& c, size_t index, size_t rank);
/// Checks `axis`, and counts it from the end if it is negative.
int normalize_axis(const Call& c, size_t index, int axis, const Tile& tile);
/// Returns the index of a string argument in `words`, or 0 if it is omitted.
size_t get_choice(const Call& c, size_t index, std::initializer_list<std::string_view> words);
void check_storage(const Call& c, size_t index);
/// Returns an argument of type `type`, to which a literal adapts.
ir::TypedValue get_value(const Call& c, size_t index, const ir::Type& type);
/// Reports an error that shows the types of both tiles, unless `fits`.
void require_fit(const Call& c, bool fits, std::string_view need, const Tile& first, const Tile& second);

}  // namespace weft::builtins::tiles
