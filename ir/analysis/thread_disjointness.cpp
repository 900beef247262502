#include "ir/analysis/thread_disjointness.h"

#include "ir/core/op_views.h"

namespace weft::ir {

using enum Opcode;

constexpr size_t max_terms = 8;

ThreadDisjointnessAnalysis::ThreadDisjointnessAnalysis(const Function& fn, const Specialization& specialization,
                                                       const AliasAnalysis& aliases)
    : fn_(fn), specialization_(specialization), aliases_(aliases), arrays_(get_array_arguments(fn)) {
    walk(fn.body, [&](const Op& op) {
        aliases.for_each_access(op, [&](UnderlyingObject object, bool writes) {
            accesses_[aliases.get_alias_set(object)].push_back({&op, object, writes});
        });
    });
}

std::vector<Access> ThreadDisjointnessAnalysis::get_accesses(AliasAnalysis::AliasSet alias_set) const {
    std::vector<Access> accesses = accesses_.lookup(alias_set);
    if (alias_set != AliasAnalysis::unknown_alias_set)
        llvm::append_range(accesses, accesses_.lookup(AliasAnalysis::unknown_alias_set));
    return accesses;
}

const RangeAnalysis& ThreadDisjointnessAnalysis::get_ranges() const {
    return ranges_ ? *ranges_ : ranges_.emplace(fn_);
}

/// The array argument that `object` is, if its elements are distinct.
const ArrayArgument* ThreadDisjointnessAnalysis::find_array(UnderlyingObject object) const {
    if (!object || !(aliases_.get_facts(object.base) & Specialization::distinct_elements)) return nullptr;
    const auto array = std::ranges::find(arrays_, *aliases_.get_parameter_index(object), &ArrayArgument::first_scalar);
    return array == arrays_.end() ? nullptr : &*array;
}

/// The grid axis that an index follows one to one, and the constant that it adds.
std::optional<std::pair<int, int64_t>> ThreadDisjointnessAnalysis::find_shifted_axis(Value index) const {
    const auto [start, shift] = split_constant_addend(fn_, index);
    const Op* tid = fn_.defined_by(start, Tid);
    return tid ? std::optional(std::pair<int, int64_t>(tid->immediate, shift)) : std::nullopt;
}

/// The grid axis whose threads `step` separates, each at one index or in a range such as `3 * i + k`.
std::optional<std::pair<int, Value>> ThreadDisjointnessAnalysis::find_partition(Step step) const {
    if (const auto shifted = find_shifted_axis(step.index))
        return step.may_wrap ? std::nullopt : std::optional(std::pair(shifted->first, step.index));
    if (fn_.type(step.index) != Scalar::I32) return std::nullopt;
    Values terms{step.index};
    for (size_t n = 0; n < terms.size() && terms.size() <= max_terms;) {
        const Op* sum = fn_.defined_by(terms[n], Add);
        if (sum) terms[n] = sum->operands[0], terms.push_back(sum->operands[1]);
        n += !sum;
    }
    for (const Value start : terms) {
        const Op* product = fn_.defined_by(start, Mul);
        for (int side = 0; product && side < 2; ++side) {
            const Op* tid = fn_.defined_by(product->operands[side], Tid);
            const Value length = product->operands[1 - side];
            if (!tid || !(fn_.constant(length) || llvm::is_contained(fn_.body.params, length))) continue;
            Values rest = terms;
            rest.erase(llvm::find(rest, start));
            if (stays_below(rest, length)) return std::pair<int, Value>(tid->immediate, start);
        }
    }
    return std::nullopt;
}

/// Whether the sum of `terms` is always in [0, `limit`).
bool ThreadDisjointnessAnalysis::stays_below(ValueList terms, Value limit) const {
    const RangeAnalysis& ranges = get_ranges();
    if (terms.size() == 1) return ranges.is_below(terms[0], limit);
    int64_t upper_bound = 0;
    for (const Value term : terms) {
        if (ranges.range(term).low < 0) return false;
        upper_bound += ranges.range(term).high;
    }
    return upper_bound < ranges.range(limit).low;
}

/// The axis that a step with this stride moves along, and whether it moves by one element.
std::optional<std::pair<int, bool>> ThreadDisjointnessAnalysis::find_array_axis(Value stride,
                                                                                const ArrayArgument& array) const {
    const int rank = array.type.rank(), size = array.type.element().size();
    const size_t first_stride = array.first_scalar + 1 + rank;
    if (const std::optional<Constant> bytes = fn_.constant(stride)) {
        if (!(specialization_.fact(first_stride + rank - 1) & Specialization::default_layout) ||
            bytes->as_int() % size != 0)
            return std::nullopt;
        return std::pair(rank - 1, bytes->as_int() == size);
    }
    // A slice multiplies the stride by its step.
    const Op* scaled = fn_.defined_by(stride, Mul);
    for (int axis = 0; axis < rank; ++axis) {
        const Value own = fn_.body.params[first_stride + axis];
        if (stride == own || (scaled && scaled->operands[0] == own && fn_.constant(scaled->operands[1])))
            return std::pair(axis, stride == own);
    }
    return std::nullopt;
}

/// Decomposes `address` by axis. An axis has an index only if that index alone determines the position along it.
auto ThreadDisjointnessAnalysis::decompose_address(Value address, const ArrayArgument& array) const
    -> std::optional<Steps> {
    Steps steps{};
    std::array<bool, max_rank> has_moved{};
    for (const Op* step; (step = fn_.defined_by(address, ElementPtr)); address = step->operands[0]) {
        if (get_offsets_in_element(*step, array)) continue;
        const auto moved = find_array_axis(step->operands[2], array);
        if (!moved) return std::nullopt;
        const auto [axis, is_by_one] = *moved;
        const Value index = step->operands[1];
        const Op* checked = fn_.defined_by(index, BoundsCheck);
        steps[axis] = {checked ? checked->operands[0] : index, checked && checked->has(OpFlag::Wraps)};
        if (std::exchange(has_moved[axis], true) || !is_by_one) steps[axis] = {};
    }
    return address == fn_.body.params[array.first_scalar] ? std::optional(steps) : std::nullopt;
}

/// The byte offsets that the `ElementPtr` `step` can add, if it selects a field or a component of an element.
std::optional<Range> ThreadDisjointnessAnalysis::get_offsets_in_element(const Op& step,
                                                                        const ArrayArgument& array) const {
    const std::optional<Constant> stride = fn_.constant(step.operands[2]);
    if (!stride || stride->as_int() < 0) return std::nullopt;
    const Range index = get_ranges().range(step.operands[1]);
    const Range offsets{index.low * stride->as_int(), index.high * stride->as_int()};
    return offsets.within({0, array.type.element().size() - 1}) ? std::optional(offsets) : std::nullopt;
}

/// The bytes of an element of `array` that `access` may touch.
llvm::BitVector ThreadDisjointnessAnalysis::get_accessed_bytes(const Access& access, const ArrayArgument& array) const {
    const int64_t size = array.type.element().size();
    const bool is_known = is_access(access.op->code) && decompose_address(access.op->operands[0], array);
    llvm::BitVector bytes(size, !is_known);
    if (!is_known) return bytes;
    Range start{0, 0};
    Value address = access.op->operands[0];
    for (const Op* step; (step = fn_.defined_by(address, ElementPtr)); address = step->operands[0]) {
        const Range offsets = get_offsets_in_element(*step, array).value_or(Range{0, 0});
        start = {start.low + offsets.low, start.high + offsets.high};
    }
    for (const auto [offset, value] : llvm::zip(access.op->offsets, AccessOp{*access.op}.get_values())) {
        const int64_t end = start.high + offset + size_of(fn_.type(value));
        end > size ? bytes.set() : bytes.set(start.low + offset, end);
    }
    return bytes;
}

bool ThreadDisjointnessAnalysis::is_thread_private(const Op& access) const {
    const Access own{&access, aliases_.get_object(AccessOp{access}.get_address())};
    const ArrayArgument* array = find_array(own.object);
    if (!array || !is_thread_private(llvm::ArrayRef(own))) return false;
    const llvm::BitVector bytes = get_accessed_bytes(own, *array);
    std::vector<Access> overlapping{own};
    for (const Access& other : get_accesses(aliases_.get_alias_set(own.object))) {
        if (get_accessed_bytes(other, *array).anyCommon(bytes)) overlapping.push_back(other);
    }
    return is_thread_private(overlapping);
}

auto ThreadDisjointnessAnalysis::decompose_address(llvm::ArrayRef<Access> accesses) const
    -> std::optional<std::vector<Steps>> {
    const UnderlyingObject object = accesses.front().object;
    const ArrayArgument* array = find_array(object);
    if (!array) return std::nullopt;
    std::vector<Steps> all;
    for (const Access& access : accesses) {
        const bool is_plain = access.object == object && is_access(access.op->code);
        const std::optional<Steps> steps = is_plain ? decompose_address(access.op->operands[0], *array) : std::nullopt;
        if (!steps) return std::nullopt;
        all.push_back(*steps);
    }
    return all;
}

bool ThreadDisjointnessAnalysis::is_thread_private(llvm::ArrayRef<Access> accesses) const {
    // Reads count too: a thread that reads another's element may be waiting for it, and must then see it in order.
    const std::optional<std::vector<Steps>> all = decompose_address(accesses);
    if (!all) return false;
    std::optional<Ownership> shared;
    for (const Steps& steps : *all) {
        Ownership own{};
        for (int axis = 0; axis < max_rank; ++axis) {
            const auto found = steps[axis].index ? find_partition(steps[axis]) : std::nullopt;
            if (found && !own[found->first].second) own[found->first] = {axis, found->second};
        }
        const bool covers_grid = std::all_of(own.begin(), own.begin() + specialization_.grid_rank,
                                             [](const auto& pair) { return static_cast<bool>(pair.second); });
        if (!covers_grid || (shared && own != shared)) return false;
        shared = own;
    }
    return true;
}

std::optional<int64_t> ThreadDisjointnessAnalysis::get_stencil_radius(llvm::ArrayRef<Access> accesses) const {
    const std::optional<std::vector<Steps>> all = decompose_address(accesses);
    for (int axis = 0; all && axis < max_rank; ++axis) {
        int64_t min_shift = 0, max_shift = 0;
        const auto follows = [&](const Steps& steps) {
            const auto shifted = steps[axis].index ? find_shifted_axis(steps[axis].index) : std::nullopt;
            if (!shifted || shifted->first != 0) return false;
            min_shift = std::min(min_shift, shifted->second);
            max_shift = std::max(max_shift, shifted->second);
            return true;
        };
        if (llvm::all_of(*all, follows)) return max_shift - min_shift;
    }
    return std::nullopt;
}

bool ThreadDisjointnessAnalysis::is_row_local(const Access& access, const ArrayArgument& array) const {
    if (!is_access(access.op->code)) return false;
    const std::optional<Steps> steps = decompose_address(access.op->operands[0], array);
    if (!steps || !steps->front().index || find_shifted_axis(steps->front().index) != std::pair(0, int64_t{0}))
        return false;
    // One access may cover several elements of the last axis.
    return array.type.rank() > 1 || std::cmp_less(*llvm::max_element(access.op->offsets), array.type.element().size());
}

std::optional<std::vector<ArrayUse>> ThreadDisjointnessAnalysis::summarize_array_uses() const {
    std::vector<ArrayUse> uses(arrays_.size());
    for (const std::vector<Access>& accesses : llvm::make_second_range(accesses_)) {
        for (const Access& access : accesses) {
            if (access.object && llvm::is_contained({AddressSpace::Stack, AddressSpace::Shared}, access.object.space))
                continue;
            const std::optional<size_t> index =
                access.object ? aliases_.get_parameter_index(access.object) : std::nullopt;
            const auto array = std::ranges::find(arrays_, index, &ArrayArgument::first_scalar);
            if (array == arrays_.end() || array->type.array_kind() != ArrayKind::Plain) return std::nullopt;
            ArrayUse& use = uses[array - arrays_.begin()];
            use = {true, use.is_written || access.writes, use.is_row_local && is_row_local(access, *array)};
        }
    }
    return uses;
}

}  // namespace weft::ir
