#include "frontend/lower/operand.h"

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"

namespace weft::frontend {
namespace {

using Kind = ir::Type::Kind;

bool is_untyped_tuple(const Operand& operand) {
    const Sequence* sequence = operand.object() ? operand.object()->as<Sequence>() : nullptr;
    return operand.tuple() || (sequence && sequence->kind != Sequence::Kind::Set);
}

}  // namespace

Operand Converter::read(Operand operand) const {
    if (const LValue* lvalue = operand.lvalue()) {
        b_.location = operand.location;
        operand.value = lvalue->read(b_);
    }
    return operand;
}

std::optional<ir::TypedValue> Converter::materialize_default(const Operand& operand) const {
    const EvalContext here{session_, operand.location};
    if (const ir::TypedValue* term = std::get_if<ir::TypedValue>(&operand.value)) return *term;
    if (operand.lvalue()) return materialize_default(read(operand));
    if (!is_untyped_tuple(operand)) return as_term(here, b_, *operand.object());
    const InterpreterContext::RecursionGuard step(here);
    std::vector<ir::TypedValue> terms;
    for (const std::optional<Operand::Tuple> all = items(operand); const Operand& item : *all) {
        std::optional<ir::TypedValue> term = materialize_default(item);
        if (!term) return std::nullopt;
        session_.consume_steps(here.at, term->scalars.size());
        terms.push_back(std::move(*term));
    }
    return checked_tuple(here.at, terms);
}

ir::TypedValue Converter::term(const Operand& operand) const {
    if (std::optional<ir::TypedValue> term = materialize_default(operand)) return std::move(*term);
    if (!is_untyped_tuple(operand)) throw_type_error({session_, operand.location}, *operand.object(), "a value");
    const std::optional<Operand::Tuple> all = items(operand);
    return term(*llvm::find_if(*all, [&](const Operand& item) { return !materialize_default(item); }));
}

std::optional<ir::TypedValue> Converter::as(const Operand& operand, const ir::Type& expected) const {
    if (operand.exact && expected == ir::Type(operand.exact->type))
        return ir::make_scalar_value(b_, b_.constant(*operand.exact));
    if (const ir::Type* type = operand.type()) return *type == expected ? materialize_default(operand) : std::nullopt;
    if (!is_untyped_tuple(operand)) {
        const EvalContext here{session_, operand.location};
        require_known(here, *operand.object());
        return as_term(here, b_, *operand.object(), expected);
    }
    const Operand::Tuple all = *items(operand);
    if (!expected.is(Kind::Tuple) || expected.fields().size() != all.size()) return std::nullopt;
    ir::TypedValue whole{expected, {}};
    for (const auto& [item, field] : llvm::zip(all, expected.fields())) {
        const std::optional<ir::TypedValue> term = as(item, field.type);
        if (!term) return std::nullopt;
        llvm::append_range(whole.scalars, term->scalars);
    }
    return whole;
}

std::optional<Operand::Tuple> Converter::items(const Operand& operand) const {
    if (operand.tuple()) return *operand.tuple();
    Operand::Tuple all;
    if (is_untyped_tuple(operand)) {
        for (Object& item : frontend::items({session_, operand.location}, *operand.object())) {
            all.push_back({std::move(item), operand.location});
        }
        return all;
    }
    const std::optional<ir::TypedValue> whole = materialize_default(operand);
    if (!whole || !fixed_length(whole->type)) return std::nullopt;
    const ir::Type& type = whole->type;
    for (const ir::Field& field : type.fields()) all.push_back({whole->field(field), operand.location});
    if (type.is(Kind::Tuple)) return all;
    ir::Field item{.type = item_type(type)};
    for (; item.first_scalar < whole->scalars.size(); item.first_scalar += item.type.scalars().size()) {
        all.push_back({whole->field(item), operand.location});
    }
    return all;
}

std::optional<int64_t> Converter::constant(const Operand& operand) const {
    if (const Object* object = operand.object()) {
        const std::optional<Object> number = as_number(*object);
        return number && number->as<Integer>() ? number->as<Integer>()->small() : std::nullopt;
    }
    const ir::TypedValue* term = std::get_if<ir::TypedValue>(&operand.value);
    if (!term || !term->type.is(Kind::Scalar)) return std::nullopt;
    const std::optional<ir::Constant> known = b_.function().constant(term->value());
    return known && ir::is_integer(known->type) ? constant({python_number(*known)}) : std::nullopt;
}

std::string Converter::describe(const Operand& operand) const {
    if (const std::optional<ir::TypedValue> term = materialize_default(operand)) return term->type.name();
    return operand.object() ? frontend::describe(*operand.object()) : "a tuple";
}

}  // namespace weft::frontend
