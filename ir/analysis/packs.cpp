#include "ir/analysis/packs.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/Sequence.h>

#include <algorithm>
#include <bit>

#include "ir/core/matrix_product.h"
#include "ir/core/op_views.h"

namespace weft::ir {
namespace {

using enum Opcode;

/// Bounds the recursion. Deeper operands remain scalar code.
constexpr int max_pack_depth = 200;
constexpr int unused_offset = -1;

size_t count_defined(ValueList values) { return values.size() - llvm::count(values, Value{}); }

/// Finds a layout that gives `offsets`, and that stays within [`lowest`, `highest`] at each `unused_offset` too.
std::optional<PackLayout> fit_layout(llvm::ArrayRef<int> offsets, int lowest, int highest) {
    const int size = static_cast<int>(offsets.size());
    for (int column_count = size; column_count > 1; --column_count) {
        if (size % column_count != 0) continue;
        const auto find_stride = [&](int distance) {
            for (int n = 0; n + distance < size; ++n) {
                const bool wraps = distance == 1 && (n + 1) % column_count == 0;
                if (!wraps && offsets[n] != unused_offset && offsets[n + distance] != unused_offset)
                    return offsets[n + distance] - offsets[n];
            }
            return 0;
        };
        PackLayout layout{0, column_count, find_stride(column_count), find_stride(1)};
        const auto get_offset = [&](int n) {
            return layout.offset + int64_t{n / column_count} * layout.row_stride +
                   int64_t{n % column_count} * layout.column_stride;
        };
        const auto first = llvm::find_if(offsets, [](int offset) { return offset != unused_offset; }) - offsets.begin();
        layout.offset = static_cast<int>(offsets[first] - get_offset(static_cast<int>(first)));
        const auto fits = [&](int n) {
            return offsets[n] == unused_offset ? get_offset(n) >= lowest && get_offset(n) <= highest
                                               : get_offset(n) == offsets[n];
        };
        if (llvm::all_of(llvm::seq(size), fits)) return layout;
    }
    return std::nullopt;
}

/// The key that more than half of the defined `values` have, by Boyer and Moore's vote.
std::optional<uint64_t> find_majority_key(ValueList values, llvm::function_ref<uint64_t(Value)> get_key) {
    uint64_t candidate = 0;
    int lead = 0;
    for (const Value value : values) {
        if (!value) continue;
        if (lead == 0) candidate = get_key(value);
        lead += get_key(value) == candidate ? 1 : -1;
    }
    const size_t count = llvm::count_if(values, [&](Value value) { return value && get_key(value) == candidate; });
    return 2 * count > count_defined(values) ? std::optional(candidate) : std::nullopt;
}

llvm::StringRef get_bytes(ValueList values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

bool is_large_write(const Op& op) {
    return (op.code == Store || op.code == Atomic) && op.offsets.size() >= min_pack_size;
}

}  // namespace

llvm::SmallVector<ScalarField> make_strided_fields(Scalar type, size_t count, int stride) {
    llvm::SmallVector<ScalarField> fields;
    for (uint32_t n = 0; n < count; ++n) fields.push_back({type, n * stride});
    return fields;
}

bool PackAnalysis::is_applicable(const Function& fn) {
    bool is_found = false;
    walk(fn.body, [&](const Op& op) { is_found |= op.code == MatrixProduct || is_large_write(op); });
    return is_found;
}

PackAnalysis::PackAnalysis(const Function& fn, const Specialization& specialization)
    : fn_(fn),
      aliases_(fn, specialization),
      use_counts_(count_uses(fn)),
      points_(fn.value_count()),
      origins_(fn.value_count()) {
    number_points(fn.body, nullptr);
    std::vector<const Op*> roots;
    walk(fn.body, [&](const Op& op) {
        if (op.code == MatrixProduct || is_large_write(op)) roots.push_back(&op);
        if (op.code != MatrixProduct) return;
        Pack& result = create_pack(op.results);
        result.kind = Pack::Kind::Result;
        result.has_buffer = true;
        for (const auto [index, value] : llvm::enumerate(op.results))
            result_slots_[value.id] = {&result, static_cast<int>(index)};
        products[&op][2] = &result;
    });
    // In reverse, so that the operands of computations partition a loop's state before a checkpoint stores all of it.
    for (const Op* op : llvm::reverse(roots)) {
        op->code == MatrixProduct ? analyze_product(*op) : analyze_access(*op);
        while (!pending_results_.empty()) {
            const auto [control, position] = pending_results_.back();
            pending_results_.pop_back();
            analyze_sources(*control, position);
        }
    }
}

void PackAnalysis::number_points(const Region& region, const Op* loop) {
    const auto add_point = [&](ValueList values) {
        for (const Value value : values) points_[value.id] = point_loops_.size();
        point_loops_.push_back(loop);
    };
    add_point(region.params);
    for (const Op* op : region.ops) {
        if (!is_arithmetic(op->code)) op_loops_[op] = loop;
        for (const Region& inner : op->regions) number_points(inner, op->code == Loop ? op : loop);
        add_point(op->results);
        for (const auto [index, result] : llvm::enumerate(op->results)) {
            origins_[result.id] = {op, index};
            if (op->code == Loop) origins_[LoopOp{*op}.get_carried_values()[index].id] = {op, index};
        }
    }
}

void PackAnalysis::analyze_access(const Op& op) {
    if (op.atomic == AtomicOp::CompareAndSwap ||
        llvm::any_of(op.results, [&](Value old) { return use_counts_[old.id]; }))
        return;
    const ValueList values = ValueList(op.operands).drop_front();
    for (size_t begin = 0, end = 0; begin < values.size(); begin = end) {
        const Scalar type = fn_.type(values[begin]);
        const auto continues_run = [&] {
            const Pack* owner = result_slots_.lookup(values[end].id).owner;
            const Pack* previous_owner = result_slots_.lookup(values[end - 1].id).owner;
            if (owner && previous_owner && owner != previous_owner && end - begin >= min_pack_size) return false;
            return fn_.type(values[end]) == type && op.offsets[end] == op.offsets[end - 1] + size_of(type);
        };
        for (++end; end < values.size() && continues_run();) ++end;
        if (end - begin < min_pack_size || type == Scalar::Ptr) continue;
        Pack& pack = analyze(values.slice(begin, end - begin));
        if (!pack.has_buffer && pack.store_count >= end - begin) continue;
        add_user(pack, {&op, op_loops_.lookup(&op)});
        accesses[&op].push_back({begin, &pack});
    }
}

void PackAnalysis::analyze_product(const Op& op) {
    const MatrixProductOp product{op};
    const auto analyze_operand = [&](ValueList values, size_t column_count) {
        Pack& pack = analyze(values);
        const bool has_rows = std::cmp_equal(pack.layout.column_count, column_count) ||
                              std::cmp_equal(pack.layout.column_count, values.size());
        pack.kind == Pack::Kind::View&& has_rows ? add_user(pack, {&op}) : add_buffer(pack);
        return &pack;
    };
    products[&op][0] = analyze_operand(product.get_left(), product.get_depth());
    products[&op][1] = analyze_operand(product.get_right(), product.get_column_count());
}

void PackAnalysis::analyze_sources(const Op& op, size_t position) {
    const std::array lists = op.code == If ? std::array<ValueList, 2>{op.regions[0].yields, op.regions[1].yields}
                                           : std::array{LoopOp{op}.get_initial_values(), LoopOp{op}.get_next_values()};
    for (const size_t side : {0, 1}) {
        Values values;
        for (const int index : buffered_results[&op][position].indices)
            values.push_back(index < 0 ? Value{} : lists[side][index]);
        Pack& source = analyze(values);
        add_user(source, {&lists[side].front(), op.code == Loop && side == 1 ? &op : op_loops_.lookup(&op)});
        buffered_results[&op][position].sources[side] = &source;
    }
}

Pack& PackAnalysis::create_pack(ValueList values) {
    const Value first = *llvm::find_if(values, [](Value value) { return static_cast<bool>(value); });
    Pack& pack = packs_.emplace_back(Pack{.type = fn_.type(first), .values = Values(values), .first = first});
    for (const Value value : values) pack.point = std::max(pack.point, points_[value.id]);
    return pack;
}

Pack& PackAnalysis::analyze(ValueList values, int depth) {
    if (Pack* known = packs_by_values_.lookup(get_bytes(values))) return *known;
    Pack& pack = create_pack(values);
    packs_by_values_[get_bytes(pack.values)] = &pack;
    classify(pack, depth + 1);
    return pack;
}

void PackAnalysis::classify(Pack& pack, int depth) {
    if (llvm::all_of(pack.values, [&](Value value) { return !value || value == pack.first; })) {
        pack.kind = Pack::Kind::Broadcast;
        return;
    }
    if (match_view(pack, result_slots_) || match_view(pack, buffer_slots_)) return;
    const size_t count = count_defined(pack.values);
    const uint64_t key = get_shape_key(pack.first);
    const bool is_isomorphic =
        llvm::all_of(pack.values, [&](Value value) { return !value || get_shape_key(value) == key; });
    if (2 * count >= min_pack_size && depth <= max_pack_depth &&
        (match_repetition(pack, depth) ||
         (is_isomorphic && (match_load(pack) || match_arithmetic(pack, depth) || match_control(pack))) ||
         match_majority(pack, depth))) {
        for (const Pack* operand : pack.operands) pack.store_count += operand->has_buffer ? 0 : operand->store_count;
        if (pack.store_count < count) return;
    }
    pack.kind = Pack::Kind::Insertion;
    pack.operands.clear();
    pack.store_count = count;
}

uint64_t PackAnalysis::get_shape_key(Value value) const {
    const Op* op = origins_[value.id].first;
    if (!op) return 0;
    // A loop's carried values differ from its results.
    if (!is_arithmetic(op->code)) return std::bit_cast<uintptr_t>(op) + (fn_.definition(value) ? 0 : 1);
    return 1 + (uint64_t{std::to_underlying(op->code)} << 8 | std::to_underlying(fn_.type(op->operands[0])));
}

bool PackAnalysis::match_view(Pack& pack, const Slots& slots) {
    Pack* owner = slots.lookup(pack.first.id).owner;
    if (!owner || (owner->kind != Pack::Kind::Result && owner->point != pack.point)) return false;
    const int size = size_of(pack.type);
    std::vector<int> offsets;
    for (const Value value : pack.values) {
        const Slot slot = slots.lookup(value.id);
        // A loop overwrites its carried values with its results, but no pack can have both.
        if (value && slot.owner != owner) return false;
        offsets.push_back(value ? slot.index * size : unused_offset);
    }
    const std::optional<PackLayout> layout = fit_layout(offsets, 0, static_cast<int>(owner->values.size() - 1) * size);
    if (!layout) return false;
    pack.kind = Pack::Kind::View;
    pack.operands = {owner};
    pack.layout = *layout;
    return true;
}

/// Matches a matrix whose rows or columns are all equal, as are the operands of an outer product.
bool PackAnalysis::match_repetition(Pack& pack, int depth) {
    const int count = static_cast<int>(pack.values.size()), size = size_of(pack.type);
    for (int column_count = 2; 2 * column_count <= count; ++column_count) {
        if (count % column_count != 0) continue;
        for (const bool repeats_row : {true, false}) {
            Values vector(repeats_row ? column_count : count / column_count);
            const auto agrees = [&](int index) {
                Value& component = vector[repeats_row ? index % column_count : index / column_count];
                if (!component) component = pack.values[index];
                return !pack.values[index] || pack.values[index] == component;
            };
            if (!llvm::all_of(llvm::seq(count), agrees) || 2 * count_defined(vector) > count_defined(pack.values))
                continue;
            pack.kind = Pack::Kind::View;
            pack.operands = {&analyze(vector, depth)};
            pack.layout = {0, column_count, repeats_row ? 0 : size, repeats_row ? size : 0};
            return true;
        }
    }
    return false;
}

/// Matches a pack in which most scalars are equal or isomorphic, as after an assignment to a few components.
bool PackAnalysis::match_majority(Pack& pack, int depth) {
    const auto match = [&](llvm::function_ref<uint64_t(Value)> get_key) {
        const std::optional<uint64_t> key = find_majority_key(pack.values, get_key);
        if (!key) return false;
        Values majority = pack.values;
        std::ranges::replace_if(majority, [&](Value value) { return value && get_key(value) != *key; }, Value{});
        if (majority == pack.values) return false;
        pack.operands = {&analyze(majority, depth)};
        pack.store_count = count_defined(pack.values) - count_defined(majority);
        return true;
    };
    return match([](Value value) { return value.id; }) || match([&](Value value) { return get_shape_key(value); });
}

bool PackAnalysis::match_load(Pack& pack) {
    const Op* load = fn_.defined_by(pack.first, Load);
    if (!load) return false;
    std::vector<int> offsets;
    for (const Value value : pack.values)
        offsets.push_back(value ? static_cast<int>(load->offsets[origins_[value.id].second]) : unused_offset);
    const auto [lowest, highest] = std::ranges::minmax(load->offsets);
    const std::optional<PackLayout> layout = fit_layout(offsets, static_cast<int>(lowest), static_cast<int>(highest));
    if (!layout) return false;
    pack.kind = Pack::Kind::Load;
    pack.layout = *layout;
    return true;
}

bool PackAnalysis::match_arithmetic(Pack& pack, int depth) {
    const Op* model = fn_.definition(pack.first);
    if (!model || !is_arithmetic(model->code) || fn_.type(model->operands[0]) == Scalar::Ptr) return false;
    // A loop would compute a scalar again for each time that it occurs.
    const llvm::DenseSet<uint32_t> distinct(llvm::from_range,
                                            llvm::map_range(pack.values, [](Value v) { return v.id; }));
    if (3 * distinct.size() < count_defined(pack.values)) return false;
    // The unused scalars are computed from undefined operands, and an integer division by zero traps.
    if ((model->code == Div || model->code == Rem) && is_integer(pack.type) && llvm::is_contained(pack.values, Value{}))
        return false;
    const bool commutes = model->code == Fma || is_commutative(model->code, fn_.type(model->operands[0]));
    const auto get_similarity = [&](Value value, Value previous) {
        return value == previous || value.id == previous.id + 1 ? 2
                                                                : int{get_shape_key(value) == get_shape_key(previous)};
    };
    std::vector<Values> columns(model->operands.size(), Values(pack.values.size()));
    Values previous = model->operands;
    for (const auto [index, value] : llvm::enumerate(pack.values)) {
        if (!value) continue;
        Values in = fn_.definition(value)->operands;
        // The builder sorts commutative operands by id.
        if (commutes && get_similarity(in[1], previous[0]) + get_similarity(in[0], previous[1]) >
                            get_similarity(in[0], previous[0]) + get_similarity(in[1], previous[1]))
            std::swap(in[0], in[1]);
        for (auto [column, operand] : llvm::zip_equal(columns, in)) column[index] = operand;
        previous = std::move(in);
    }
    pack.kind = Pack::Kind::Arithmetic;
    for (const Values& column : columns) pack.operands.push_back(&analyze(column, depth));
    return true;
}

bool PackAnalysis::match_control(Pack& pack) {
    const Op* op = origins_[pack.first.id].first;
    if (!op || (op->code != If && op->code != Loop)) return false;
    if (llvm::any_of(pack.values, [&](Value value) { return result_slots_.contains(value.id); })) return false;
    BufferedResults buffered{&create_pack(pack.values)};
    buffered.result->kind = Pack::Kind::Result;
    buffered.result->has_buffer = true;
    for (const auto [position, value] : llvm::enumerate(pack.values)) {
        const int index = value ? origins_[value.id].second : -1;
        buffered.indices.push_back(index);
        if (index < 0) continue;
        const Slot slot{buffered.result, static_cast<int>(position)};
        result_slots_[op->results[index].id] = slot;
        if (op->code == Loop) result_slots_[LoopOp{*op}.get_carried_values()[index].id] = slot;
    }
    pack.kind = Pack::Kind::View;
    pack.operands = {buffered.result};
    pack.layout = {0, static_cast<int>(pack.values.size()), 0, size_of(pack.type)};
    unused_results_[buffered.result] = std::move(buffered);
    return true;
}

void PackAnalysis::add_user(Pack& pack, User user) {
    if (const auto found = unused_results_.find(&pack); found != unused_results_.end()) {
        const Op* op = origins_[pack.first.id].first;
        pending_results_.emplace_back(op, buffered_results[op].size());
        buffered_results[op].push_back(std::move(found->second));
        unused_results_.erase(found);
    }
    if (pack.has_buffer || pack.kind == Pack::Kind::Broadcast) return;
    if (pack.kind == Pack::Kind::View) return add_buffer(*pack.operands[0]);
    if (pack.kind == Pack::Kind::Insertion) return add_buffer(pack);
    if (pack.kind == Pack::Kind::Load) {
        // Memory that is written may differ by the time of the user.
        if (!aliases_.is_read_only(fn_.definition(pack.first)->operands[0])) add_buffer(pack);
        return;
    }
    // An expression is computed once, and outside the loops that it is invariant in.
    const auto [entry, is_first] = users_.try_emplace(&pack, user);
    if (entry->second.id != user.id || point_loops_[pack.point] != user.loop) return add_buffer(pack);
    for (Pack* operand : is_first ? pack.operands : decltype(pack.operands)()) add_user(*operand, user);
}

void PackAnalysis::add_buffer(Pack& pack) {
    if (pack.has_buffer) return add_user(pack, {});
    pack.has_buffer = true;
    const User user = users_.lookup_or(&pack, User{&pack});
    for (Pack* operand : pack.operands) {
        pack.kind == Pack::Kind::View ? add_buffer(*operand) : add_user(*operand, {user.id, point_loops_[pack.point]});
    }
    fills[pack.point].push_back(&pack);
    for (const auto [index, value] : llvm::enumerate(pack.values)) {
        if (value) buffer_slots_[value.id] = {&pack, static_cast<int>(index)};
    }
}

}  // namespace weft::ir
