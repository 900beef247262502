#include "frontend/interpreter/classes.h"

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/modules.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/program.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"
#include "frontend/limits.h"

namespace weft::frontend {
namespace {

/// Counts a type's nesting against the limits, since whatever walks types recurses.
void check_nesting(const EvalContext& here, const ir::Type& type) {
    const InterpreterContext::RecursionGuard step(here);
    if (type.is(ir::Type::Kind::Array)) check_nesting(here, type.element());
    for (const ir::Field& field : type.fields()) check_nesting(here, field.type);
}

bool is_field(const Node& statement) { return statement.is(Syntax::Declaration) && statement[1].is(Syntax::Name); }

/// The attributes of an instance that the classes after one in its method resolution order define.
class SuperProxy final : public HeapObject {
public:
    SuperProxy(Instance& instance, llvm::ArrayRef<Class*> classes) : instance_(instance), classes_(classes) {}

    std::string describe() const override { return "the result of super()"; }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override {
        static constexpr LibraryEntry initialize_object{"__init__", 0, [](const Call&) { return Object(); }};
        for (Class* each : classes_) {
            if (const std::optional<Object> found = each->final_value(here, name))
                return bind_attribute(here, *found, instance_.type, &instance_);
        }
        if (name != initialize_object.name) return std::nullopt;
        return Object(here.session.make<LibraryFunction>(initialize_object));
    }

private:
    Instance& instance_;
    llvm::ArrayRef<Class*> classes_;
};

}  // namespace

Object bind_attribute(const EvalContext& here, const Object& found, Class& owner, Instance* instance) {
    if (const Descriptor* descriptor = found.as<Descriptor>()) {
        switch (descriptor->kind) {
            case Descriptor::Kind::Static: return descriptor->function;
            case Descriptor::Kind::OfClass: return here.session.make<Partial>(descriptor->function, Objects{owner});
            case Descriptor::Kind::Property: return instance ? call(descriptor->function, {here, {*instance}}) : found;
        }
    }
    const Function* function = found.as<Function>();
    const bool is_method = instance && function && function->role == Function::Role::Host;
    return is_method ? here.session.make<Partial>(found, Objects{*instance}) : found;
}

Object make_super(const Call& call) {
    const auto* frame = dynamic_cast<const Frame*>(call.caller);
    Instance* instance = frame ? frame->receiver.as<Instance>() : nullptr;
    const auto contains_call = [&](const Class* each) {
        return any_node(each->definition, [&](const Node& method) {
            return method.is(Syntax::Function) && any_node(call.session.get_definition(method),
                                                           [&](const Node& node) { return node.location == call.at; });
        });
    };
    if (instance && contains_call(&instance->type))
        return call.session.make<SuperProxy>(*instance, instance->type.get_bases());
    const auto bases = instance ? instance->type.get_bases().drop_until(contains_call) : llvm::ArrayRef<Class*>();
    if (bases.empty()) fail(call.at, "Weft evaluates super() only in a method of an instance");
    return call.session.make<SuperProxy>(*instance, bases.drop_front());
}

Class::Class(const EvalContext& here, const Node& node, Namespace& scope)
    : LazyScope(node.body(), scope.frozen(here)), definition(node), closure_(scope.enclosing()) {
    here.session.consume_steps(here.at, 4 * statement_count());
    here.session.heap.keep(scope.get_reference());
}

std::optional<std::string> Class::format(const EvalContext&, TextStyle) {
    if (is_enum()) return fmt::format("<enum '{}'>", definition.text);
    const bool is_builtin = !module() || module()->name == "builtins";
    return fmt::format("<class '{}{}'>", is_builtin ? "" : module()->name + ".", definition.text);
}

std::vector<std::string> Class::attribute_names() const {
    std::vector<std::string> names;
    for (const Class* each : mro_) llvm::append_range(names, each->own_names());
    return names;
}

std::string Class::describe() const {
    return fmt::format("the {} '{}'", is_enum() ? "enum" : "class", definition.text);
}

void Class::inherit(const EvalContext& here, const Class& base) {
    for (Class* each : base.mro_) {
        here.session.consume_steps(here.at, mro_.size());
        llvm::erase(mro_, each);
        mro_.push_back(each);
    }
    kind = std::max(kind, base.kind);
    has_builtin_base |= base.has_builtin_base;
    if (!numeric_base) numeric_base = base.numeric_base;
}

std::optional<Object> Class::find(const EvalContext& here, std::string_view name) {
    for (Class* each : mro_) {
        here.session.consume_steps(here.at, 1);
        if (std::optional<Object> assigned = find_in(each->assigned_, name)) return assigned;
        if (std::optional<Object> own = each->final_value(here, name)) return own;
    }
    return std::nullopt;
}

std::optional<Object> Class::attribute(const EvalContext& here, std::string_view name) {
    if (std::optional<Object> known = find_in(members_, name)) return known;
    if (name == "__name__") return definition.text;
    const std::optional<Object> found = find(here, name);
    if (!found) return numeric_base ? type_attribute(here, *numeric_base, name) : std::nullopt;
    const bool is_member = is_enum() && !name.starts_with('_') && !found->as<Function>() && !found->as<Descriptor>() &&
                           !found->as<Class>() && !assigned_.contains(name);
    return is_member ? member(here, name, *found) : bind_attribute(here, *found, *this, nullptr);
}

void Class::set_attribute(const EvalContext& here, std::string_view name, const Object& value) {
    here.session.save(assigned_);
    assigned_[name] = value;
}

Object Class::member(const EvalContext& here, std::string_view name, const Object& value) {
    require_known(here, value);
    auto& made = here.session.make<Instance>(*this);
    made.fields["name"] = here.session.intern(name);
    made.fields["value"] = as_number(value).value_or(value);
    made.number = as_number(value);
    return members_[name] = made;
}

std::string_view Class::member_at(size_t site) const {
    const Node& node = statement(site);
    const bool assigns = (node.is(Syntax::Assign) || node.is(Syntax::Declaration)) && node.children[0];
    return is_enum() && assigns && node[1].is(Syntax::Name) && !node[1].text.starts_with('_') ? node[1].text : "";
}

/// Numbers `enum.auto()`: the successor of the highest earlier member.
void Class::after_running(const EvalContext& here, size_t site, Frame& frame) {
    const std::string_view name = member_at(site);
    if (name.empty() || !is_library_function(frame.variables.lookup(name), "auto")) return;
    std::optional<Object> highest;
    for (size_t earlier = 0; earlier < site; ++earlier) {
        if (member_at(earlier).empty() || !is_reached(here, earlier)) continue;
        const Object value = run(here, earlier).variables.lookup(member_at(earlier));
        if (!highest || compare(here, Operator::Gt, value, *highest)) highest = value;
    }
    if (highest && kind == Kind::Flag) {
        const Integer bits(llvm::bit_width(static_cast<uint64_t>(to_integer(here, *highest))));
        frame.variables[name] = binary(here, Operator::Shl, Integer(1), bits);
    } else {
        frame.variables[name] = binary(here, Operator::Add, highest.value_or(Integer(0)), Integer(1));
    }
}

std::optional<Objects> Class::items(const EvalContext& here) {
    if (!is_enum()) return std::nullopt;
    Objects distinct;
    for (size_t site = 0; site < statement_count(); ++site) {
        if (member_at(site).empty() || !is_reached(here, site)) continue;
        const Object next = frontend::attribute(here, *this, member_at(site));
        const bool is_mixture = kind == Kind::Flag && !llvm::has_single_bit<uint64_t>(to_integer(here, next));
        if (!is_mixture && llvm::none_of(distinct, [&](const Object& each) { return equal(here, each, next); })) {
            distinct.push_back(next);
        }
    }
    return distinct;
}

Object Class::subscript(const EvalContext& here, const Object& index) {
    return is_enum() ? frontend::attribute(here, *this, to_text(here, index)) : *this;
}

Object Class::call(const Call& call) {
    if (numeric_base) return construct(call, *numeric_base);
    if (!is_enum()) return instantiate(call);
    call.require_max_arguments(1);
    const Object& expected = call.required(0, "value");
    for (const Object& each : frontend::items(call, *this)) {
        if (equal(call, frontend::attribute(call, each, "value"), expected)) return each;
    }
    if (kind != Kind::Flag) raise_error(call.at, "ValueError", "{} has no member of that value", describe());
    return Integer(to_integer(call, expected));
}

Object Class::instantiate(const Call& call) {
    auto& made = call.session.make<Instance>(*this);
    made.reject_if_defined(call, {"__new__", "__setattr__", "__getattribute__"});
    if (const std::optional<Object> initializer = find(call, "__init__")) {
        frontend::call(bind_attribute(call, *initializer, *this, &made), call);
        return made;
    }
    const std::vector<std::string_view> names = get_field_names(call);
    call.require_max_arguments(names.size());
    for (size_t n = 0; n < call.values.size(); ++n) {
        const std::string_view name = call.keyword_of(n).empty() ? names[n] : call.keyword_of(n);
        if (!llvm::is_contained(names, name))
            raise_error(call.at, "TypeError", "{} has no field '{}'", describe(), name);
        made.fields[name] = call.values[n];
    }
    for (const std::string_view name :
         call.session.program ? llvm::ArrayRef(names) : llvm::ArrayRef<std::string_view>()) {
        made.field_order.push_back(name);
        if (made.fields.contains(name)) continue;
        const std::optional<Object> fallback = find(call, name);
        if (!fallback) raise_error(call.at, "TypeError", "{} needs a value for '{}'", describe(), name);
        const DefaultFactory* deferred = fallback->as<DefaultFactory>();
        made.fields[name] = deferred ? frontend::call(deferred->factory, {{call.session, call.at}}) : *fallback;
    }
    if (const std::optional<Object> finish = find(call, "__post_init__"))
        frontend::call(*finish, {{call.session, call.at}, {made}});
    return made;
}

std::vector<std::string_view> Class::get_field_names(const EvalContext& here) const {
    std::vector<std::string_view> names;
    for (const Class* each : llvm::reverse(mro_)) {
        for (const Node* line : each->definition.body().children) {
            const bool is_new =
                each->kind == Kind::Fields && is_field(*line) && !llvm::is_contained(names, (*line)[1].text);
            if (is_new) names.push_back((*line)[1].text);
            here.session.consume_steps(here.at, 1);
        }
    }
    return names;
}

ir::Type Class::as_struct(const EvalContext& here) {
    if (mro_.size() > 1) fail(definition.location, "a struct cannot inherit from another class");
    std::vector<ir::Field> fields;
    size_t parts = 0;
    for (size_t site = 0; site < statement_count(); ++site) {
        const Node& line = statement(site);
        if (!is_field(line) || !is_reached(here, site)) continue;
        const Pattern pattern = evaluate_annotation(here.session, line[2], outer_);
        if (!pattern.is_exact() || pattern.type.is(ir::Type::Kind::Void)) {
            fail(line[2].location, "the field '{}' needs one concrete type", line[1].text);
        }
        // A field that is annotated again keeps its position, as a key of `__annotations__` does.
        const auto earlier = std::ranges::find(fields, line[1].text, &ir::Field::name);
        parts += std::max<size_t>(pattern.type.scalars().size(), 1);
        if (parts > limits::value_parts)
            fail(line.location, "a value may hold at most {} scalars", limits::value_parts);
        here.session.consume_steps(line.location, pattern.type.scalars().size());
        check_nesting({here.session, line.location}, pattern.type);
        (earlier == fields.end() ? fields.emplace_back(std::string(line[1].text)) : *earlier).type = pattern.type;
    }
    const Location at = definition.location;
    // Not the offset, so that the type stays the same when the text around it is edited and loaded again.
    const size_t ordinal =
        llvm::StringRef(at.file->text()).take_front(at.begin).count(fmt::format("class {}", definition.text));
    return checked_type(at, ir::Type::structure(std::string(definition.text), std::move(fields),
                                                fmt::format("{}:{}", at.file->path(), ordinal)));
}

std::optional<Object> Descriptor::attribute(const EvalContext& here, std::string_view name) {
    static constexpr LibraryEntry add_setter{"setter", 2, [](const Call& call) {
                                                 call.values[0].as<Descriptor>()->setter = call.required(1, "function");
                                                 return call.values[0];
                                             }};
    if (kind != Kind::Property || name != "setter") return std::nullopt;
    return Object(here.session.make<Partial>(here.session.make<LibraryFunction>(add_setter), Objects{*this}));
}

Object define_class(const EvalContext& here, const Node& node, Frame& frame) {
    auto& made = here.session.heap.keep(here.session.make<Class>(here, node, frame));
    for (const Node* written : node.parameters()) {
        if (written->is(Syntax::Keyword)) continue;
        const Object base = evaluate(here.session, *written, frame);
        const ir::Type* type = base.as<ir::Type>();
        if (type && !type->is_numeric()) fail(written->location, "a class cannot inherit from {}", describe(base));
        if (type) made.numeric_base = *type;
        if (const Class* parent = base.as<Class>()) made.inherit(here, *parent);
        const bool is_builtin = is_library_function(base, "NamedTuple") || is_library_function(base, "IntEnum") ||
                                is_library_function(base, "IntFlag");
        made.has_builtin_base |= is_builtin;
        const bool is_known = is_builtin || type || base.as<Class>() || is_library_function(base, "object") ||
                              is_library_function(base, "Enum") || is_library_function(base, "Flag");
        if (here.session.program && !is_known)
            fail(written->location, "Weft cannot define a class that inherits from '{}'", excerpt(written->location));
        if (is_library_function(base, "NamedTuple")) made.kind = Class::Kind::Fields;
        if (is_library_function(base, "Enum") || is_library_function(base, "IntEnum")) made.kind = Class::Kind::Enum;
        if (is_library_function(base, "Flag") || is_library_function(base, "IntFlag")) made.kind = Class::Kind::Flag;
    }
    made.initialize(here);
    return made;
}

}  // namespace weft::frontend
