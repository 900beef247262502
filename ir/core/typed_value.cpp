#include "ir/core/typed_value.h"

namespace weft::ir {
namespace {

/// Names the parts of a parameter, so that printed IR and generated CUDA can be read.
void name_parts(Function& fn, const TypedValue& term, const std::string& name) {
    if (term.type.is(Type::Kind::Array)) {
        const int rank = term.type.rank();
        fn.suggest_name(term.scalars[0], name);
        for (int axis = 0; axis < rank; ++axis) {
            fn.suggest_name(term.scalars[1 + axis], name + ".shape" + std::to_string(axis));
            fn.suggest_name(term.scalars[1 + rank + axis], name + ".stride" + std::to_string(axis));
        }
    }
    for (const Field& field : term.type.fields()) name_parts(fn, term.field(field), name + "." + field.name);
    for (const Value part : term.scalars) fn.suggest_name(part, name);
}

}  // namespace

TypedValue TypedValue::field(const Field& field) const {
    return {field.type, Values(ValueList(scalars).slice(field.first_scalar, field.type.scalars().size()))};
}

TypedValue make_scalar_value(const Builder& b, Value value) { return {b.type(value), {value}}; }

TypedValue make_zero_value(Builder& b, const Type& type) {
    TypedValue term{type, {}};
    for (const ScalarField& part : type.scalars()) term.scalars.push_back(b.zero(part.type));
    return term;
}

TypedValue make_tuple_value(llvm::ArrayRef<TypedValue> items) {
    std::vector<Type> types;
    Values scalars;
    for (const TypedValue& item : items) {
        types.push_back(item.type);
        llvm::append_range(scalars, item.scalars);
    }
    return {Type::tuple(types), std::move(scalars)};
}

TypedValue add_parameter(Builder& b, std::string name, const Type& type) {
    TypedValue term{type, {}};
    for (const ScalarField& part : type.scalars()) term.scalars.push_back(b.parameter(part.type));
    name_parts(b.function(), term, name);
    b.function().info.parameters.push_back({std::move(name), type});
    return term;
}

TypedValue load(Builder& b, Value address, const Type& type) { return {type, b.load(address, type.scalars())}; }

void store(Builder& b, Value address, const TypedValue& term) { b.store(address, term.type.scalars(), term.scalars); }

Value offset_address(Builder& b, Value address, int bytes) { return b.element(address, b.i32(bytes), b.i32(1)); }

Values extract_dynamic(Builder& b, ValueList scalars, Value index, size_t width) {
    if (const std::optional<Constant> literal = b.function().constant(index)) {
        return Values(scalars.slice(literal->bits * width, width));
    }
    Values picked(scalars.take_front(width));
    for (size_t n = width; n < scalars.size(); ++n) {
        picked[n % width] = b.select(b.eq(index, b.i32(n / width)), scalars[n], picked[n % width]);
    }
    return picked;
}

Values insert_dynamic(Builder& b, ValueList scalars, Value index, ValueList group) {
    Values replaced;
    for (size_t n = 0; n < scalars.size(); ++n) {
        replaced.push_back(b.select(b.eq(index, b.i32(n / group.size())), group[n % group.size()], scalars[n]));
    }
    return replaced;
}

}  // namespace weft::ir
