#include "ir/core/builder.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/ScopeExit.h>

#include "ir/core/algebraic_simplify.h"
#include "ir/core/constant_fold.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::ir {
namespace {

[[noreturn]] void throw_invalid_operands(const Function& fn, Opcode code, ValueList operands) {
    std::string message = "'" + std::string(name_of(code)) + "' cannot take";
    for (const Value operand : operands) message += " " + std::string(operand ? ir_name(fn.type(operand)) : "nothing");
    throw InternalError(message);
}

void require_types(const Function& fn, Opcode code, ValueList operands, llvm::ArrayRef<Scalar> types) {
    if (llvm::is_contained(operands, Value{}) || llvm::ArrayRef(fn.types(operands)) != types)
        throw_invalid_operands(fn, code, operands);
}

/// A load, store or atomic with its address and offsets, and the types that it moves.
std::pair<Op, llvm::SmallVector<Scalar, 4>> access(const Function& fn, Opcode code, Value address,
                                                   std::span<const ScalarField> scalars) {
    require_types(fn, code, address, Scalar::Ptr);
    std::pair<Op, llvm::SmallVector<Scalar, 4>> result{{.code = code, .operands = {address}}, {}};
    for (const ScalarField& part : scalars) {
        result.first.offsets.push_back(part.offset);
        result.second.push_back(part.type);
    }
    return result;
}

}  // namespace

/// The ops that a new op could reuse: those of the regions now open.
struct Builder::Scopes {
    using Key = std::pair<uint64_t, uint64_t>;
    llvm::DenseMap<Key, const Op*> visible;
    std::vector<Key> order;
};

Builder::Builder(Function& fn) : fn_(fn), current_(&fn.body), scopes_(std::make_unique<Scopes>()) {}
Builder::~Builder() = default;

Value Builder::parameter(Scalar type, std::string_view name) {
    const Value value = fn_.add_value(type);
    fn_.suggest_name(value, name);
    fn_.body.params.push_back(value);
    return value;
}

Values Builder::append(Op op, llvm::ArrayRef<Scalar> result_types) {
    if (!op.location) op.location = location;
    current_->ops.push_back(fn_.add_op(std::move(op), result_types));
    return current_->ops.back()->results;
}

/// Appends `op`, or reuses an equal one. It has at most three operands, one result, and flags or an immediate below
/// 256.
Value Builder::append_shared(Op op, std::optional<Scalar> type) {
    const auto id = [&](size_t n) -> uint64_t { return n < op.operands.size() ? op.operands[n].id : 0; };
    const uint64_t head = static_cast<uint64_t>(op.code) << 16 | static_cast<uint64_t>(type.value_or(Scalar::Bool))
                                                                     << 8;
    const Scopes::Key key{(head | op.immediate | std::to_underlying(op.flags)) << 32 | id(0), id(1) << 32 | id(2)};
    const auto [entry, is_new] = scopes_->visible.try_emplace(key);
    if (is_new) {
        append(std::move(op), type ? llvm::ArrayRef(*type) : llvm::ArrayRef<Scalar>());
        entry->second = current_->ops.back();
        scopes_->order.push_back(key);
    }
    return type ? entry->second->result() : Value{};
}

Value Builder::apply(Opcode code, ValueList given) {
    const std::optional<Scalar> result = get_arithmetic_type(code, fn_.types(given));
    if (!result || llvm::is_contained(given, Value{})) throw_invalid_operands(fn_, code, given);
    Values operands(given);
    const Scalar operand_type = type(operands[0]);
    if (is_half(operand_type)) {
        for (Value& operand : operands) operand = convert(operand, Scalar::F32);
        return convert(apply(code, operands), *result);
    }

    llvm::SmallVector<Constant, 3> constants;
    for (const Value operand : operands) {
        if (const std::optional<Constant> literal = fn_.constant(operand)) constants.push_back(*literal);
    }
    if (constants.size() == operands.size()) return constant(fold(code, constants));

    if (is_commutative(code, operand_type) && !fn_.constant(operands[1]) &&
        (!constants.empty() || operands[0].id > operands[1].id)) {
        std::swap(operands[0], operands[1]);
    }
    if (const Value simpler = apply_identities(*this, code, operands)) return simpler;
    return append_shared({.code = code, .operands = std::move(operands)}, result);
}

Value Builder::convert(Value value, Scalar to) {
    const Scalar from = type(value);
    if (from == to) return value;
    if (!value || from == Scalar::Ptr || to == Scalar::Ptr) throw_invalid_operands(fn_, Opcode::Convert, value);
    if (const std::optional<Constant> literal = fn_.constant(value)) return constant(literal->converted(to));
    if ((is_half(from) && to != Scalar::F32) || (is_half(to) && from != Scalar::F32)) {
        return convert(convert(value, Scalar::F32), to);
    }
    if (to == Scalar::Bool) return ne(value, zero(from));
    if (const Op* inner = fn_.defined_by(value, Opcode::Convert); inner && type(inner->operands[0]) == to) {
        const bool one_kind = is_float(from) == is_float(to);
        if (one_kind && size_of(from) >= size_of(to)) return inner->operands[0];
    }
    return append_shared({.code = Opcode::Convert, .operands = {value}}, to);
}

Value Builder::bitcast(Value value, Scalar to) {
    const Scalar from = type(value);
    if (from == to) return value;
    if (!value || size_of(from) != size_of(to)) throw_invalid_operands(fn_, Opcode::Bitcast, value);
    if (from == Scalar::Bool || to == Scalar::Bool || (is_integer(from) && is_integer(to))) return convert(value, to);
    if (const std::optional<Constant> literal = fn_.constant(value)) return constant({to, literal->bits});
    if (const Op* inner = fn_.defined_by(value, Opcode::Bitcast)) return bitcast(inner->operands[0], to);
    // A constant offset from the address of a local array stays within it, which alias analysis should see.
    if (const Op* sum = to == Scalar::Ptr ? fn_.defined_by(value, Opcode::Add) : nullptr) {
        const Op* address = fn_.defined_by(sum->operands[0], Opcode::Bitcast);
        const Op* local = address ? fn_.defined_by(address->operands[0], Opcode::Alloca) : nullptr;
        const std::optional<Constant> offset = fn_.constant(sum->operands[1]);
        if (local && offset && offset->bits < local->immediate)
            return element(local->result(), i32(1), i32(offset->bits));
    }
    return append_shared({.code = Opcode::Bitcast, .operands = {value}}, to);
}

Value Builder::tid(int axis) {
    return append_shared({.code = Opcode::Tid, .immediate = static_cast<uint32_t>(axis)}, Scalar::I32);
}

Value Builder::element(Value base, Value index, Value stride) {
    require_types(fn_, Opcode::ElementPtr, {base, index, stride}, {Scalar::Ptr, Scalar::I32, Scalar::I32});
    if (index == i32(0) || stride == i32(0)) return base;
    return append_shared({.code = Opcode::ElementPtr, .operands = {base, index, stride}}, Scalar::Ptr);
}

Value Builder::index(Value index, Value extent, std::string what, OpFlag flags) {
    if (!is_integer(type(index)) || type(extent) != Scalar::I32)
        throw_invalid_operands(fn_, Opcode::BoundsCheck, {index, extent});
    if (size_of(type(index)) < 4) index = convert(index, Scalar::I32);
    if (!is_signed(type(index))) flags &= ~OpFlag::Wraps;
    if (const std::optional<Constant> literal = fn_.constant(index)) {
        const double position = literal->as_float();
        if (position >= 0) flags &= ~OpFlag::Wraps;
        if (const std::optional<Constant> limit = fn_.constant(extent)) {
            const double wrapped = position + ((flags & OpFlag::Wraps) == OpFlag::Wraps ? limit->as_float() : 0);
            if (wrapped >= 0 && wrapped < limit->as_float()) return number(Scalar::I32, wrapped);
        }
    }
    if (flags == OpFlag::Unchecked) return convert(index, Scalar::I32);
    return append_shared(
        {.code = Opcode::BoundsCheck, .flags = flags, .operands = {index, extent}, .text = std::move(what)},
        Scalar::I32);
}

void Builder::check(Value condition, std::string message) {
    require_types(fn_, Opcode::Check, condition, Scalar::Bool);
    if (condition == boolean(true)) return;
    append_shared({.code = Opcode::Check, .operands = {condition}, .text = std::move(message)}, std::nullopt);
}

Value Builder::local(uint32_t bytes, OpFlag flags) {
    return append({.code = Opcode::Alloca, .flags = flags, .immediate = bytes}, Scalar::Ptr)[0];
}

Values Builder::load(Value address, std::span<const ScalarField> scalars) {
    auto [op, types] = access(fn_, Opcode::Load, address, scalars);
    return scalars.empty() ? Values{} : append(std::move(op), types);
}

void Builder::store(Value address, std::span<const ScalarField> scalars, ValueList values) {
    auto [op, types] = access(fn_, Opcode::Store, address, scalars);
    require_types(fn_, op.code, values, types);
    llvm::append_range(op.operands, values);
    if (!scalars.empty()) append(std::move(op), {});
}

Values Builder::atomic(AtomicOp kind, Value address, std::span<const ScalarField> scalars, ValueList operands) {
    if (!scalars.empty() && llvm::all_of(scalars, [](ScalarField field) { return field.type == Scalar::Bool; })) {
        // A bool is a byte in memory.
        const auto convert_all = [&](ValueList values, Scalar to) {
            return Values(llvm::map_range(values, [&](Value value) { return convert(value, to); }));
        };
        llvm::SmallVector<ScalarField, 4> bytes(scalars.begin(), scalars.end());
        for (ScalarField& field : bytes) field.type = Scalar::U8;
        return convert_all(atomic(kind, address, bytes, convert_all(operands, Scalar::U8)), Scalar::Bool);
    }
    auto [op, types] = access(fn_, Opcode::Atomic, address, scalars);
    if (operands.size() != scalars.size() * (kind == AtomicOp::CompareAndSwap ? 2 : 1))
        throw_invalid_operands(fn_, op.code, operands);
    require_types(fn_, op.code, operands.take_front(scalars.size()), types);
    require_types(fn_, op.code, operands.take_back(scalars.size()), types);
    op.atomic = kind;
    llvm::append_range(op.operands, operands);
    return scalars.empty() ? Values{} : append(std::move(op), types);
}

void Builder::print(std::string format, ValueList values) {
    append({.code = Opcode::Print, .operands = Values(values), .text = std::move(format)}, {});
}

Values Builder::call(FunctionRef callee, ValueList arguments) {
    require_types(fn_, Opcode::Call, arguments, callee->types(callee->body.params));
    const auto results = callee->types(callee->body.yields);
    return append({.code = Opcode::Call, .operands = Values(arguments), .callee = std::move(callee)}, results);
}

Region Builder::region(llvm::ArrayRef<Scalar> params, llvm::function_ref<Values(ValueList)> body) {
    Region built;
    for (const Scalar param : params) built.params.push_back(fn_.add_value(param));
    {
        const llvm::scope_exit close([this, outer = current_, at = location, kept = scopes_->order.size()] {
            for (; scopes_->order.size() > kept; scopes_->order.pop_back())
                scopes_->visible.erase(scopes_->order.back());
            current_ = outer;
            location = at;
        });
        current_ = &built;
        built.yields = body(built.params);
    }
    return built;
}

Values Builder::emit(Op op, llvm::ArrayRef<Scalar> result_types) {
    const llvm::scope_exit restore([this, at = location] { location = at; });
    if (op.location) location = op.location;
    const ValueList in = op.operands;
    switch (op.code) {
        case Opcode::Convert: return {convert(in[0], result_types[0])};
        case Opcode::Bitcast: return {bitcast(in[0], result_types[0])};
        case Opcode::Tid: return {tid(op.immediate)};
        case Opcode::LaneId:
        case Opcode::ActiveLaneCount:
        case Opcode::Extent: return {append_shared(std::move(op), Scalar::I32)};
        case Opcode::ObjectTable: return {append_shared(std::move(op), Scalar::Ptr)};
        case Opcode::ElementPtr: return {element(in[0], in[1], in[2])};
        case Opcode::BoundsCheck: return {index(in[0], in[1], std::move(op.text), op.flags)};
        case Opcode::Check: check(in[0], std::move(op.text)); return {};
        case Opcode::If: return emit_if(std::move(op));
        case Opcode::Loop:
            if (in[0] == i32(0)) return Values(in.drop_front());
            break;
        default:
            if (is_arithmetic(op.code)) return {apply(op.code, in)};
    }
    return append(std::move(op), result_types);
}

}  // namespace weft::ir
