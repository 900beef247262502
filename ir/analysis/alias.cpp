#include "ir/analysis/alias.h"

#include "ir/analysis/native_snippet.h"
#include "ir/analysis/pointer_flow.h"
#include "ir/core/tile_ops.h"

namespace weft::ir {
namespace {

using enum Opcode;

/// The alias set of all `Alloca`s, in a function in which some pointer may point to any of several.
constexpr AliasAnalysis::AliasSet stack_alias_set = AliasAnalysis::object_table_alias_set - 1;

UnderlyingObject join(UnderlyingObject a, UnderlyingObject b) {
    return {a.base == b.base ? a.base : Value{}, a.is_direct && b.is_direct,
            a.space == b.space ? a.space : AddressSpace::Unknown};
}

CallEffects compute_call_effects(const Function& fn) {
    CallEffects effects;
    effects.parameters.resize(fn.body.params.size(), fn.info.native ? Effect::Reads | Effect::Writes : Effect::None);
    if (fn.info.native && analyze_snippet(fn.info).accesses_any_memory)
        effects.unknown = Effect::Reads | Effect::Writes;
    const Specialization unspecialized;
    const AliasAnalysis aliases(fn, unspecialized);
    const auto record = [&](UnderlyingObject object, bool writes) {
        const Effect effect = writes ? Effect::Writes : Effect::Reads;
        if (object.space == AddressSpace::Unknown) effects.unknown |= effect;
        if (object.space == AddressSpace::ObjectData) effects.object_data |= effect;
        if (object.space != AddressSpace::Argument) return;
        if (const std::optional<size_t> index = aliases.get_parameter_index(object)) {
            effects.parameters[*index] |= effect;
        } else {
            for (Effect& parameter : effects.parameters) parameter |= effect;
        }
    };
    walk(fn.body, [&](const Op& op) { aliases.for_each_access(op, record); });
    return effects;
}

}  // namespace

AliasAnalysis::AliasAnalysis(const Function& fn, const Specialization& specialization)
    : fn_(fn), specialization_(specialization), objects_(fn.value_count()) {
    find_objects();
    has_merged_stack_ = std::ranges::any_of(
        objects_, [](UnderlyingObject object) { return object.space == AddressSpace::Stack && !object.base; });
    walk(fn.body, [&](const Op& op) {
        for_each_access(op, [&](UnderlyingObject object, bool writes) {
            if (writes) written_.insert(get_alias_set(object));
        });
    });
}

void AliasAnalysis::find_objects() {
    const PointerFlow flow(fn_);
    std::vector<bool> is_reached(fn_.value_count());
    bool has_changed = false;
    const auto merge = [&](Value pointer, UnderlyingObject object) {
        if (is_reached[pointer.id]) object = join(objects_[pointer.id], object);
        has_changed |= !is_reached[pointer.id] || object != objects_[pointer.id];
        is_reached[pointer.id] = true;
        objects_[pointer.id] = object;
    };
    for (const Value param : fn_.body.params) merge(param, {param, true, AddressSpace::Argument});

    bool objects_alias_arguments = false;
    Values loaded;
    for (const Value pointer : flow.origins) {
        const Op& op = *fn_.definition(pointer);
        objects_alias_arguments |= op.code == ObjectTable && op.immediate != 0;
        switch (op.code) {
            case Alloca: merge(pointer, {pointer, true, AddressSpace::Stack}); break;
            case Tile: merge(pointer, {pointer, true, AddressSpace::Shared}); break;
            case ObjectTable: merge(pointer, {pointer, true, AddressSpace::ObjectTable}); break;
            case Load: loaded.push_back(pointer); break;
            default: merge(pointer, {});
        }
    }
    const auto propagate = [&](Value from, llvm::function_ref<void(UnderlyingObject)> use) {
        // A null pointer, such as that of an unset variable, points to no object.
        const std::optional<Constant> literal = fn_.constant(from);
        if (literal ? literal->bits != 0 : is_reached[from.id]) use(objects_[from.id]);
    };
    while (std::exchange(has_changed, false)) {
        for (const PointerFlow::Edge& edge : flow.edges)
            propagate(edge.from, [&](UnderlyingObject object) { merge(edge.to, object); });
        for (const Value pointer : loaded) {
            propagate(fn_.definition(pointer)->operands[0], [&](UnderlyingObject holder) {
                if (holder.space != AddressSpace::ObjectTable) return merge(pointer, {holder.base, false});
                merge(pointer, {{}, false, objects_alias_arguments ? AddressSpace::Unknown : AddressSpace::ObjectData});
            });
        }
    }
}

std::optional<size_t> AliasAnalysis::get_parameter_index(UnderlyingObject object) const {
    if (!object.base || fn_.definition(object.base)) return std::nullopt;
    // Parameters are numbered in order, though not always without gaps.
    return std::ranges::lower_bound(fn_.body.params, object.base.id, {}, &Value::id) - fn_.body.params.begin();
}

uint16_t AliasAnalysis::get_facts(Value pointer) const {
    const UnderlyingObject object = get_object(pointer);
    const std::optional<size_t> index = get_parameter_index(object);
    return index && object ? specialization_.fact(*index) : 0;
}

AliasAnalysis::AliasSet AliasAnalysis::get_alias_set(UnderlyingObject object) const {
    if (object.space == AddressSpace::ObjectTable) return object_table_alias_set;
    if (object.space == AddressSpace::ObjectData) return object_data_alias_set;
    if (object.space == AddressSpace::Stack && has_merged_stack_) return stack_alias_set;
    if (!object) return unknown_alias_set;
    return object.space == AddressSpace::Argument ? get_facts(object.base) >> Specialization::alias_set_shift
                                                  : object_data_alias_set + object.base.id;
}

void AliasAnalysis::for_each_access(const Op& op, llvm::function_ref<void(UnderlyingObject, bool)> report) const {
    if (is_access(op.code) || op.code == LoadMatrix || op.code == AsyncCopy)
        report(get_object(op.operands[0]), has_any(get_effects(op), Effect::Writes));
    if (op.code == AsyncCopy) report(get_object(op.operands[1]), false);
    if (op.code == MatMul) {
        const tiles::MatMulOp product = tiles::MatMulOp::of(fn_, op);
        for (const Value read : {product.left.data, product.right.data}) report(get_object(read), false);
        report(get_object(product.out.data), true);
    }
    if (op.code != Call) return;
    const auto report_effect = [&](UnderlyingObject object, Effect effect) {
        if (effect != Effect::None) report(object, has_any(effect, Effect::Writes));
    };
    const CallEffects& effects = get_call_effects(*op.callee);
    report_effect({}, effects.unknown);
    report_effect({{}, false, AddressSpace::ObjectData}, effects.object_data);
    for (const auto [operand, effect] : llvm::zip(op.operands, effects.parameters)) {
        if (fn_.type(operand) == Scalar::Ptr && !fn_.constant(operand)) report_effect(get_object(operand), effect);
    }
}

bool AliasAnalysis::is_read_only(AliasSet alias_set) const {
    if (alias_set == object_table_alias_set) return true;
    // Without facts, this may be a function whose caller writes.
    if (specialization_.facts.empty()) return false;
    if (alias_set == unknown_alias_set) return written_.empty();
    return !written_.contains(alias_set) && !written_.contains(unknown_alias_set);
}

const CallEffects& get_call_effects(const Function& callee) {
    return callee.get_cached_effects([&] { return compute_call_effects(callee); });
}

std::vector<bool> find_written_arrays(const Function& entry) {
    const Specialization unspecialized;
    const AliasAnalysis aliases(entry, unspecialized);
    const std::vector<ArrayArgument> arrays = get_array_arguments(entry);
    std::vector<bool> is_written(arrays.size());
    const auto record = [&](UnderlyingObject object, bool writes) {
        if (!writes || (object.space != AddressSpace::Argument && object.space != AddressSpace::Unknown)) return;
        for (size_t n = 0; n < arrays.size(); ++n) {
            if (!object.base || aliases.get_parameter_index(object) == arrays[n].first_scalar) is_written[n] = true;
        }
    };
    walk(entry.body, [&](const Op& op) { aliases.for_each_access(op, record); });
    return is_written;
}

}  // namespace weft::ir
