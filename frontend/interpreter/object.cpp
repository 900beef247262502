#include "frontend/interpreter/object.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>

#include <cstdlib>

#include "builtins/core/registry.h"
#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/modules.h"
#include "frontend/interpreter/program.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"

namespace weft::frontend {

const Object* Call::find(size_t position, std::string_view keyword) const {
    if (position < positional().size()) return &values[position];
    const auto found = llvm::find(keywords, keyword);
    return found == keywords.end() ? nullptr : &values[positional().size() + (found - keywords.begin())];
}

const Object& Call::required(size_t position, std::string_view keyword) const {
    const Object* found = find(position, keyword);
    if (!found) raise_error(at, "TypeError", "the argument '{}' is missing", keyword);
    return *found;
}

void Call::require_max_arguments(size_t count) const {
    if (values.size() > count) fail(at, "Weft evaluates this call with at most {}", pluralize(count, "argument"));
}

std::optional<Object> HeapObject::attribute(const EvalContext&, std::string_view) { return std::nullopt; }

void HeapObject::set_attribute(const EvalContext& here, std::string_view name, const Object&) {
    fail(here.at, "cannot set '{}' of {}", name, describe());
}

Object HeapObject::call(const Call& call) { throw_type_error(call, *this, "something to call"); }
Object HeapObject::subscript(const EvalContext& here, const Object&) {
    throw_type_error(here, *this, "something to index");
}
std::optional<Objects> HeapObject::items(const EvalContext&) { return std::nullopt; }

void HeapObject::iterate(const EvalContext& here, ItemVisitor visit) {
    const std::optional<Objects> all = items(here);
    if (!all) throw_type_error(here, *this, "a sequence");
    here.session.consume_steps(here.at, all->size());
    for (const Object& item : *all) {
        if (!visit(require_valid(item))) return;
    }
}

void HeapObject::set_item(const EvalContext& here, const Object&, const Object&) {
    throw_type_error(here, *this, "something that can be changed");
}

void HeapObject::delete_item(const EvalContext& here, const Object&) {
    throw_type_error(here, *this, "a list or a dictionary");
}

std::string describe(const Object& object) {
    if (const HeapObject* entity = object.as<HeapObject>()) return entity->describe();
    if (const ir::Type* type = object.as<ir::Type>()) return "the type " + type->name();
    if (object.as<std::string_view>()) return "a string";
    return object.as<bool>() ? "a bool" : object.as<Integer>() ? "an int" : object.as<double>() ? "a float" : "None";
}

Object require_valid(Object object) {
    if (const HeapObject* entity = object.as<HeapObject>(); entity && entity->invalidation) fail(*entity->invalidation);
    return object;
}

void throw_type_error(const EvalContext& here, const Object& object, std::string_view expected) {
    require_known(here, object);
    raise_error(here.at, "TypeError", "expected {}, found {}", expected, describe(object));
}

void throw_unknown_name(Location at, std::string_view name, const Namespace& scope,
                        std::vector<std::string> other_names) {
    Diagnostic diagnostic = error(at, "unknown name '{}'", name);
    if (name == "wp") fail(diagnostic.help("add 'import warp as wp'"));
    if (builtins::named_type(name) || builtins::named_constant(name)) {
        fail(diagnostic.help(fmt::format("did you mean 'wp.{}'?", name)));
    }
    scope.add_names(other_names);
    throw ProgramError("NameError", add_typo_suggestion(std::move(diagnostic), name, other_names));
}

std::optional<Object> find_attribute(const EvalContext& here, const Object& object, std::string_view name) {
    if (HeapObject* entity = object.as<HeapObject>()) return entity->attribute(here, name).transform(require_valid);
    if (const ir::Type* type = object.as<ir::Type>()) return type_attribute(here, *type, name);
    return method_of(here, object, name);
}

Object attribute(const EvalContext& here, const Object& object, std::string_view name) {
    if (std::optional<Object> found = find_attribute(here, object, name)) return std::move(*found);
    const HeapObject* entity = object.as<HeapObject>();
    Diagnostic diagnostic = add_typo_suggestion(error(here.at, "{} has no attribute '{}'", describe(object), name),
                                                name, entity ? entity->attribute_names() : std::vector<std::string>());
    // Python's version of any other object may have the attribute, so a program must not catch the error.
    const Class* type = object.as<Instance>() ? &object.as<Instance>()->type : object.as<Class>();
    const SourceModule* module = object.as<SourceModule>();
    if (object.is_none() || (type && !is_library_code(type->definition.location)) ||
        (module && !is_library_code(module->path)))
        throw ProgramError("AttributeError", std::move(diagnostic));
    fail(std::move(diagnostic));
}

Object call(const Object& callee, const Call& call) {
    const InterpreterContext::RecursionGuard step(call);
    if (HeapObject* entity = callee.as<HeapObject>()) return call.session.heap.retain(entity->call(call));
    if (const ir::Type* type = callee.as<ir::Type>()) return construct(call, *type);
    throw_type_error(call, callee, "something to call");
}

Object subscript(const EvalContext& here, const Object& object, const Object& index) {
    HeapObject* entity = object.as<HeapObject>();
    if (const SliceObject* slice = index.as<SliceObject>(); slice && !(entity && entity->accepts_slices()))
        return slice->select(here, object);
    if (entity) return require_valid(entity->subscript(here, index));
    if (!object.as<std::string_view>()) throw_type_error(here, object, "something to index");
    const Objects characters = items(here, object);
    return characters[position(here, index, characters.size())];
}

Objects items(const EvalContext& here, const Object& object) {
    std::optional<Objects> found;
    if (HeapObject* entity = object.as<HeapObject>()) found = entity->items(here);
    if (const auto* text = object.as<std::string_view>()) {
        here.session.consume_steps(here.at, text->size());
        found.emplace();
        for (size_t at = 0; at < text->size(); at += found->back().as<std::string_view>()->size()) {
            found->emplace_back(text->substr(at, llvm::getNumBytesForUTF8((*text)[at]))).owner = object.owner;
        }
    }
    if (!found) throw_type_error(here, object, "a sequence");
    here.session.consume_steps(here.at, found->size());
    for (const Object& item : *found) require_valid(item);
    return std::move(*found);
}

void iterate(const EvalContext& here, const Object& object, ItemVisitor visit) {
    if (HeapObject* entity = object.as<HeapObject>()) return entity->iterate(here, visit);
    for (const Object& character : items(here, object)) {
        if (!visit(character)) return;
    }
}

void set_attribute(const EvalContext& here, const Object& object, std::string_view name, const Object& value) {
    HeapObject* entity = object.as<HeapObject>();
    if (!entity) throw_type_error(here, object, "something that can be changed");
    entity->set_attribute(here, name, value);
}

std::optional<Object> as_number(const Object& object) {
    if (object.as<Integer>() || object.as<double>() || object.as<bool>()) return object;
    const HeapObject* entity = object.as<HeapObject>();
    return entity ? entity->get_number() : std::nullopt;
}

int64_t to_integer(const EvalContext& here, const Object& object) {
    if (const Integer* whole = object.as<Integer>(); whole && whole->small()) return *whole->small();
    const std::optional<Object> number = as_number(object);
    if (!number || number->as<double>()) throw_type_error(here, object, "an integer");
    if (const bool* flag = number->as<bool>()) return *flag;
    const std::optional<int64_t> small = number->as<Integer>()->small();
    if (!small) fail(here.at, "this number does not fit in 64 bits");
    return *small;
}

double to_real(const EvalContext& here, const Object& object) {
    if (const double* real = object.as<double>()) return *real;
    const std::optional<Object> number = as_number(object);
    if (!number) throw_type_error(here, object, "a number");
    if (const Integer* whole = number->as<Integer>()) {
        // APInt's own conversion truncates.
        return whole->small() ? static_cast<double>(*whole->small())
                              : std::strtod(llvm::toString(whole->bits(), 10, true).c_str(), nullptr);
    }
    return number->as<bool>() ? *number->as<bool>() : *number->as<double>();
}

std::string_view to_text(const EvalContext& here, const Object& object) {
    if (const auto* text = object.as<std::string_view>()) return *text;
    throw_type_error(here, object, "a string");
}

bool truth(const EvalContext& here, const Object& object) {
    if (const bool* flag = object.as<bool>()) return *flag;
    require_known(here, object);
    if (as_number(object)) return to_real(here, object) != 0;
    if (const auto* text = object.as<std::string_view>()) return !text->empty();
    HeapObject* entity = object.as<HeapObject>();
    return entity ? entity->get_truth(here) : !object.is_none();
}

}  // namespace weft::frontend
