#include "frontend/interpreter/containers.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

#include <cmath>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/program.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"

namespace weft::frontend {
namespace {

/// Set operations other than union. Returns nothing for any other `op`.
std::optional<Object> combine_sets(const EvalContext& here, Operator op, Sequence& left, Sequence& right) {
    Objects values;
    const auto add = [&](Sequence& from, Sequence& other, bool is_in_other) {
        llvm::copy_if(from.values, std::back_inserter(values),
                      [&](const Object& item) { return other.contains(here, item) == is_in_other; });
    };
    if (op != Operator::And && op != Operator::Sub && op != Operator::Xor) return std::nullopt;
    add(left, right, op == Operator::And);
    if (op == Operator::Xor) add(right, left, false);
    return new_sequence(here, Sequence::Kind::Set, std::move(values));
}

}  // namespace

std::string Sequence::describe() const {
    return kind == Kind::Tuple ? "a tuple" : kind == Kind::List ? "a list" : "a set";
}

std::optional<Object> Sequence::attribute(const EvalContext& here, std::string_view name) {
    return method_of(here, *this, name);
}

Object Sequence::subscript(const EvalContext& here, const Object& index) {
    return kind == Kind::Set ? HeapObject::subscript(here, index) : values[position(here, index, values.size())];
}

void Sequence::iterate(const EvalContext& here, ItemVisitor visit) {
    // The loop's body may change the list.
    for (size_t index = 0; index < values.size(); ++index) {  // NOLINT(modernize-loop-convert)
        here.session.consume_steps(here.at, 1);
        if (!visit(require_valid(values[index]))) return;
    }
}

Objects& Sequence::get_mutable_values(const EvalContext& here) {
    here.session.save(values);
    keys_.clear();
    return values;
}

void Sequence::set_item(const EvalContext& here, const Object& index, const Object& value) {
    if (kind != Kind::List) return HeapObject::set_item(here, index, value);
    const SliceObject* slice = index.as<SliceObject>();
    if (!slice) {
        get_mutable_values(here)[position(here, index, values.size())] = value;
        return;
    }
    const Objects added = frontend::items(here, value);
    const SliceObject::Span span = slice->get_span(here, values.size());
    get_mutable_values(here);
    if (span.step == 1) {
        const auto first = values.begin() + span.start;
        values.insert_range(values.erase(first, first + span.count), added);
        return;
    }
    if (std::ssize(added) != span.count)
        raise_error(here.at, "ValueError", "cannot assign {} to a slice of {}", pluralize(added.size(), "item"),
                    span.count);
    for (int64_t n = 0; n < span.count; ++n) values[span.start + n * span.step] = added[n];
}

void Sequence::delete_item(const EvalContext& here, const Object& index) {
    if (kind != Kind::List) return HeapObject::delete_item(here, index);
    if (index.as<SliceObject>()) return set_item(here, index, new_tuple(here, {}));
    get_mutable_values(here).erase(values.begin() + position(here, index, values.size()));
}

std::optional<Object> Sequence::apply_operator(const EvalContext& here, Operator op, OperandRole role,
                                               const Object& other) {
    if (role == OperandRole::InPlace && kind != Kind::Tuple) {
        const bool extends = kind == Kind::List && op == Operator::Add;
        const Objects added = frontend::items(here, extends ? other : binary(here, op, *this, other));
        get_mutable_values(here);
        if (!extends) values.clear();
        values.append_range(added);
        return Object(*this);
    }
    Sequence* right = other.as<Sequence>();
    const bool are_sets = role == OperandRole::Left && kind == Kind::Set && right && right->kind == Kind::Set;
    return are_sets ? combine_sets(here, op, *this, *right) : std::nullopt;
}

bool Sequence::contains(const EvalContext& here, const Object& item) {
    // At compile time, the mutation log may replace `values`.
    if (kind != Kind::Set || !here.session.program) {
        here.session.consume_steps(here.at, values.size());
        for (size_t index = 0; index < values.size(); ++index) {  // NOLINT(modernize-loop-convert)
            if (equal(here, require_valid(values[index]), item)) return true;
        }
        return false;
    }
    while (keys_.size() < values.size() && keys_.insert(equality_key(here, values[keys_.size()])).second) {
    }
    return keys_.contains(equality_key(here, item));
}

SliceObject::Span SliceObject::get_span(const EvalContext& here, size_t size) const {
    const auto bound = [&](const Object& given) {
        return given.is_none() ? std::nullopt : std::optional(to_integer(here, given));
    };
    return get_slice_span(here.at, bound(bounds[0]), bound(bounds[1]), bound(bounds[2]), size);
}

Object SliceObject::select(const EvalContext& here, const Object& whole) const {
    const Sequence* source = whole.as<Sequence>();
    const Objects converted = source ? Objects() : frontend::items(here, whole);
    const Objects& all = source ? source->values : converted;
    const Span span = get_span(here, all.size());
    Objects selected;
    for (int64_t n = 0; n < span.count; ++n) selected.push_back(require_valid(all[span.start + n * span.step]));
    if (whole.as<std::string_view>()) {
        std::string text;
        for (const Object& character : selected) text += to_text(here, character);
        return here.session.string(here.at, text);
    }
    const TypedConstant* typed = whole.as<TypedConstant>();
    if (here.session.program && typed && !typed->type.is(ir::Type::Kind::Matrix) && span.count > 0)
        return construct({here, selected}, ir::Type::vector(typed->type.scalar(), span.count));
    return new_sequence(here, source ? source->kind : Sequence::Kind::Tuple, std::move(selected));
}

std::optional<Object> SliceObject::attribute(const EvalContext&, std::string_view name) {
    constexpr std::array<std::string_view, 3> names{"start", "stop", "step"};
    const auto* found = llvm::find(names, name);
    return found == names.end() ? std::nullopt : std::optional(bounds[found - names.begin()]);
}

std::optional<Object> Dictionary::attribute(const EvalContext& here, std::string_view name) {
    return method_of(here, *this, name);
}

Object Dictionary::subscript(const EvalContext& here, const Object& key) {
    if (const Object* found = find(here, key)) return *found;
    if (!here.session.program) fail(here.at, "the dictionary has no such key");
    if (default_factory.is_none()) raise_error(here.at, "KeyError", "{}", to_string(here, key, TextStyle::Repr));
    const Object value = frontend::call(default_factory, {here});
    set(here, key, value);
    return value;
}

void Dictionary::delete_item(const EvalContext& here, const Object& key) {
    const auto found = positions_.find(equality_key(here, key));
    if (found == positions_.end()) raise_error(here.at, "KeyError", "{}", to_string(here, key, TextStyle::Repr));
    const size_t index = found->second;
    positions_.erase(found);
    keys_.erase(keys_.begin() + index);
    values_.erase(values_.begin() + index);
    for (auto& entry : positions_) entry.second -= entry.second > index;
}

std::optional<Object> Dictionary::apply_operator(const EvalContext& here, Operator op, OperandRole role,
                                                 const Object& other) {
    if (op != Operator::Or || role != OperandRole::InPlace) return std::nullopt;
    update(here, other);
    return Object(*this);
}

void Dictionary::visit_references(ReferenceVisitor visit) {
    llvm::for_each(keys_, visit);
    llvm::for_each(values_, visit);
    visit(default_factory);
}

const Object* Dictionary::find(const EvalContext& here, const Object& key) const {
    const auto found = positions_.find(equality_key(here, key));
    return found == positions_.end() ? nullptr : &values_[found->second];
}

void Dictionary::set(const EvalContext& here, const Object& key, const Object& value) {
    const std::string text = equality_key(here, key);
    here.session.save(keys_);
    here.session.save(values_);
    here.session.save(positions_);
    const auto [entry, is_new] = positions_.try_emplace(text, keys_.size());
    if (is_new) {
        keys_.push_back(key);
        values_.push_back(value);
    } else {
        values_[entry->second] = value;
    }
}

void Dictionary::update(const EvalContext& here, const Object& other) {
    Dictionary* source = other.as<Dictionary>();
    for (const Object& item : frontend::items(here, other)) {
        const Objects pair = source ? Objects{item, source->subscript(here, item)} : frontend::items(here, item);
        if (pair.size() != 2) throw_type_error(here, item, "a key and a value");
        set(here, pair[0], pair[1]);
    }
}

Object new_sequence(const EvalContext& here, Sequence::Kind kind, Objects values) {
    here.session.consume_steps(here.at, values.size());
    if (kind == Sequence::Kind::Set) {
        llvm::StringSet<> seen;
        llvm::erase_if(values, [&](const Object& value) { return !seen.insert(equality_key(here, value)).second; });
    }
    return here.session.make<Sequence>(kind, std::move(values));
}

Object new_tuple(const EvalContext& here, Objects values) {
    return new_sequence(here, Sequence::Kind::Tuple, std::move(values));
}

Object copy_mutable_value(const EvalContext& here, const Object& object) {
    const InterpreterContext::RecursionGuard guard(here);
    if (const TypedConstant* typed = object.as<TypedConstant>()) return here.session.make<TypedConstant>(*typed);
    const Sequence* sequence = object.as<Sequence>();
    if (!sequence) return object;
    Objects values = sequence->values;
    for (Object& value : values) value = copy_mutable_value(here, value);
    return here.session.make<Sequence>(sequence->kind, std::move(values));
}

std::string equality_key(const EvalContext& here, const Object& object) {
    const InterpreterContext::RecursionGuard step(here);
    require_known(here, object);
    if (const Integer* whole = object.as<Integer>(); whole && whole->small()) return std::to_string(*whole->small());
    if (const std::optional<Object> number = as_number(object)) {
        const double* real = number->as<double>();
        if (real && *real == std::floor(*real)) return fmt::format("{:.0f}", *real + 0.0);
        return number->as<bool>() ? std::to_string(*number->as<bool>()) : to_string(here, *number);
    }
    if (const auto* text = object.as<std::string_view>()) {
        here.session.consume_steps(here.at, text->size() / sizeof(Object));
        return fmt::format("'{}:{}", text->size(), *text);
    }
    const bool is_enum = object.as<Class>() && object.as<Class>()->is_enum();
    if (const std::optional<ir::Type> type = is_enum ? std::nullopt : as_type(object)) {
        return "type " + type->name();
    }
    if (Instance* instance = object.as<Instance>()) {
        if (const std::optional<Object> fields = instance->get_compared_fields(here))
            return equality_key(here, *fields);
    }
    std::vector<std::string> keys;
    if (const Dictionary* dictionary = object.as<Dictionary>()) {
        for (const auto& [key, value] : llvm::zip(dictionary->keys(), dictionary->values())) {
            keys.push_back(equality_key(here, key) + ":" + equality_key(here, value));
        }
        llvm::sort(keys);
    } else if (object.as<Sequence>() || object.as<TypedConstant>()) {
        for (const Object& item : items(here, object)) keys.push_back(equality_key(here, item));
        const Sequence* sequence = object.as<Sequence>();
        if (sequence && sequence->kind == Sequence::Kind::Set) llvm::sort(keys);
    } else {
        return fmt::format("@{}", static_cast<const void*>(object.as<HeapObject>()));
    }
    return describe(object) + "(" + llvm::join(keys, ",") + ")";
}

size_t position(const EvalContext& here, const Object& index, size_t size) {
    const int64_t given = to_integer(here, index), count = static_cast<int64_t>(size);
    if (given < -count || given >= count)
        raise_error(here.at, "IndexError", "index {} is out of range for {}", given, pluralize(size, "item"));
    return given < 0 ? given + count : given;
}

SliceObject::Span get_slice_span(Location at, std::optional<int64_t> start, std::optional<int64_t> stop,
                                 std::optional<int64_t> step, size_t size) {
    const int64_t stride = step.value_or(1), count = static_cast<int64_t>(size);
    if (stride == 0) fail(at, "the step of a slice is zero");
    const int64_t low = stride < 0 ? -1 : 0, high = count + low;
    const auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
        return given ? std::clamp(*given < 0 ? *given + count : *given, low, high) : otherwise;
    };
    const int64_t first = bound(start, stride < 0 ? high : low);
    return {first, stride, static_cast<int64_t>(range_length(first, bound(stop, stride < 0 ? low : high), stride))};
}

std::vector<size_t> slice_positions(Location at, std::optional<int64_t> start, std::optional<int64_t> stop,
                                    std::optional<int64_t> step, size_t size) {
    const SliceObject::Span span = get_slice_span(at, start, stop, step, size);
    std::vector<size_t> positions(span.count);
    for (size_t n = 0; n < positions.size(); ++n) positions[n] = span.start + n * span.step;
    return positions;
}

uint64_t range_length(int64_t start, int64_t stop, int64_t step) {
    if (step == 0 || (step > 0 ? start >= stop : start <= stop)) return 0;
    const uint64_t from = start, to = stop, stride = step;
    return step > 0 ? (to - from - 1) / stride + 1 : (from - to - 1) / -stride + 1;
}

}  // namespace weft::frontend
