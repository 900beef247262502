#include "ir/analysis/ranges.h"

#include <algorithm>

namespace weft::ir {
namespace {

using enum Opcode;

constexpr Range any_extent{0, INT32_MAX}, any_position{0, INT32_MAX - 1};

bool is_tracked(Scalar type) { return is_integer(type) && size_of(type) <= 4; }

Range get_type_range(Scalar type) {
    return is_tracked(type) ? Range{Constant::lowest(type).as_int(), Constant::highest(type).as_int()} : Range{};
}

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

}  // namespace

std::pair<Value, int64_t> split_constant_addend(const Function& fn, Value value) {
    const Op* sum = fn.defined_by(value, Add);
    const std::optional<Constant> step = sum ? fn.constant(sum->operands[1]) : std::nullopt;
    return step ? std::pair(sum->operands[0], step->as_int()) : std::pair(value, int64_t{0});
}

RangeAnalysis::RangeAnalysis(const Function& fn) : fn_(fn), ranges_(fn.value_count()), limits_(fn.value_count()) {
    ValueList params = fn.body.params;
    for (const Parameter& parameter : fn.info.parameters) {
        note_extents(parameter.type, params);
        params = params.drop_front(parameter.type.scalars().size());
    }
    visit(fn.body);
}

void RangeAnalysis::note_extents(const Type& type, ValueList parts) {
    for (int axis = 0; type.is(Type::Kind::Array) && axis < type.rank(); ++axis)
        ranges_[parts[1 + axis].id] = any_extent;
    for (const Field& field : type.fields()) note_extents(field.type, parts.drop_front(field.first_scalar));
}

Range RangeAnalysis::range(Value value) const {
    const Scalar type = fn_.type(value);
    if (!is_tracked(type)) return {};
    if (const std::optional<Constant> literal = fn_.constant(value)) return {literal->as_int(), literal->as_int()};
    // A result that may not fit wraps, and can then be anything.
    return ranges_[value.id].within(get_type_range(type)) ? ranges_[value.id] : get_type_range(type);
}

void RangeAnalysis::visit(const Region& region) {
    for (const Op* op : region.ops) {
        if (op->code == Loop && is_counted(fn_, *op) && range(op->operands[0]).low >= 0) {
            const Value iteration = op->regions[0].params[0];
            ranges_[iteration.id] = {0, std::max<int64_t>(range(op->operands[0]).high - 1, 0)};
            limits_[iteration.id] = op->operands[0];
        }
        for (size_t n = 0; op->code == ForAll && n < op->regions[0].params.size(); ++n) {
            ranges_[op->regions[0].params[n].id] = {0, std::max<int64_t>(range(op->operands[n]).high - 1, 0)};
            limits_[op->regions[0].params[n].id] = op->operands[n];
        }
        for (const Region& inner : op->regions) visit(inner);
        for (size_t n = 0; op->code == If && n < op->results.size(); ++n) {
            ranges_[op->results[n].id] = hull(range(op->regions[0].yields[n]), range(op->regions[1].yields[n]));
        }
        if (is_expression(op->code) && is_tracked(fn_.type(op->result()))) ranges_[op->result().id] = compute(*op);
        if (op->code == BoundsCheck) limits_[op->result().id] = op->operands[1];
    }
}

Range RangeAnalysis::compute(const Op& op) const {
    if (op.code == Tid) return any_position;
    const Range a = range(op.operands.front()), b = range(op.operands.back());
    const bool a_natural = a.low >= 0, b_natural = b.low >= 0;
    switch (op.code) {
        case LaneId: return {0, a.high - 1};
        case ActiveLaneCount: return {1, a.high};
        case Extent: return {1, INT32_MAX};
        case BoundsCheck: return {0, std::max<int64_t>(b.high - 1, 0)};
        case Convert: return a;
        case Select: return hull(range(op.operands[1]), b);
        case Add: return {a.low + b.low, a.high + b.high};
        case Sub: return {a.low - b.high, a.high - b.low};
        case Mul:
            return a_natural && b_natural && a.high <= INT32_MAX ? Range{a.low * b.low, a.high * b.high} : Range{};
        case Div: return a_natural && b_natural ? Range{0, a.high / std::max<int64_t>(b.low, 1)} : Range{};
        case Rem: return a_natural ? Range{0, b.low > 0 ? std::min(a.high, b.high - 1) : a.high} : Range{};
        case Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
        case Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
        case And: return a_natural || b_natural ? Range{0, b_natural ? b.high : a.high} : Range{};
        case Shr: return a_natural ? Range{0, a.high >> std::clamp<int64_t>(b.low, 0, 32)} : Range{};
        default: return {};
    }
}

bool RangeAnalysis::is_at_most(Value value, Value limit) const {
    if (value == limit || range(value).high <= range(limit).low) return true;
    const Op* op = fn_.defined_by(value, Max);
    return op && op->operands[0] == limit && range(op->operands[1]).high <= range(limit).low;
}

bool RangeAnalysis::is_below(Value value, Value limit) const {
    if (range(value).low < 0) return false;
    return range(value).high < range(limit).low || (limits_[value.id] && is_at_most(limits_[value.id], limit));
}

}  // namespace weft::ir
