// The functions that are predefined in library modules, and in no others.
#include <fmt/core.h>

#include "builtins/library/library.h"
#include "ir/core/arrays.h"
#include "ir/core/objects.h"
#include "ir/core/tile_ops.h"

namespace weft::builtins {
namespace {

using ir::Scalar;

const std::string& get_text(const Call& c, size_t index) { return std::get<std::string>(c.argument(index)->value); }

Vec lookup_object(Call& c) {
    constexpr std::string_view kind_names[] = {"", "Bvh", "Mesh", "HashGrid", "Volume", "Texture"};
    const std::string& name = get_text(c, 1);
    const int64_t kind = std::ranges::find(kind_names, name) - kind_names;
    ir::Builder& b = c.b;
    const ir::Value id = c.term(0).value(), low = b.convert(id, Scalar::I32);
    const ir::Value table = b.emit({.code = ir::Opcode::ObjectTable}, Scalar::Ptr)[0];
    const ir::Value slot =
        b.element(table, b.and_(low, b.i32(ir::object_slot_count - 1)), b.i32(ir::object_slot_bytes));
    const ir::Value is_live = b.eq(ir::load(b, slot, Scalar::U64).value(), id);
    b.check(b.and_(is_live, b.eq(b.shr(low, b.i32(ir::object_kind_shift)), b.i32(kind))),
            fmt::format("invalid {} id: it is zero, its object was destroyed, or it belongs to another kind of object "
                        "or another device",
                        name));
    return {c.context, ir::load(b, ir::offset_address(b, slot, ir::object_descriptor_offset), c.result_type).scalars};
}

Vec reinterpret_array(Call& c) {
    const ir::TypedValue& array = c.term(0);
    const ir::Type& element = *c.type_argument(1);
    const ScalarExpr bytes = ScalarExpr(c.context, ir::extent(array, 0)).to(Scalar::I64) * array.type.element().size();
    const ir::Value extent = (bytes / element.size()).to(Scalar::I32).value();
    return c.set_result(ir::contiguous_array(c.b, array.scalars[0], element, extent));
}

Vec load_unchecked(Call& c) {
    const ir::Value address = c.b.element(c.term(0).scalars[0], c.term(1).value(), c.b.i32(c.result_type.size()));
    return {c.context, ir::load(c.b, address, c.result_type).scalars};
}

Vec call_routine(Call& c) {
    ir::Op op{.code = ir::Opcode::Routine, .text = get_text(c, 0)};
    for (const Call::Input& input : c.rest) {
        for (const ir::Value value : input.term.scalars) {
            if (c.b.type(value) != Scalar::U64) {
                op.operands.push_back(value);
                continue;
            }
            op.operands.push_back(c.b.convert(value, Scalar::U32));
            op.operands.push_back(c.b.convert(c.b.shr(value, c.b.integer(Scalar::U64, 32)), Scalar::U32));
        }
    }
    llvm::SmallVector<Scalar> types;
    for (const ir::ScalarField& field : c.result_type.scalars()) types.push_back(field.type);
    return {c.context, c.b.emit(std::move(op), types)};
}

Vec check_condition(Call& c) {
    c.b.check(c.term(0).value(), get_text(c, 1));
    return {};
}

constexpr Builtin intrinsics[] = {
    {"lookup_object",
     "The descriptor of the object `id`, as the struct `dtype`. Faults unless `id` names a live object of that `kind`.",
     {"(id: uint64, kind: str, dtype: type[Any]) -> Any"},
     lookup_object},
    {"reinterpret_array",
     "A view of the bytes of a contiguous array of rank 1, with another element type.",
     {"(array: array, dtype: type[Any]) -> Value"},
     reinterpret_array},
    {"load_unchecked",
     "An element of a contiguous array of rank 1, at an index that must be in range.",
     {"(array: array[Any], index: int32) -> Any"},
     load_unchecked},
    {"call_routine",
     "Calls a function of codegen/routines. `arguments` and `dtype` have the layouts of its input and its result.",
     {"(name: str, dtype: type[Any], *arguments: Value) -> Any"},
     call_routine},
    {"require",
     "Faults with `message` unless `condition` holds.",
     {"(condition: bool, message: str)"},
     check_condition},
    {"needs_gradient",
     "Whether the kernel is being lowered for differentiation. A compile-time constant.",
     {"() -> bool"},
     [](Call& c) -> Vec { return ScalarExpr(c.context, c.b.boolean(c.context.backward)); }},
    {"get_lane",
     "The thread's index in its block.",
     {"() -> int32"},
     [](Call& c) -> Vec { return ScalarExpr(c.context, ir::tiles::emit_lane_id(c.b, c.context.block_dim)); }},
    {"get_lane_count",
     "The number of active threads in the block.",
     {"() -> int32"},
     [](Call& c) -> Vec { return ScalarExpr(c.context, ir::tiles::emit_active_lane_count(c.b, c.context.block_dim)); }},
};

}  // namespace

std::span<const Builtin> get_library_intrinsics() { return intrinsics; }

}  // namespace weft::builtins
