#include "frontend/interpreter/side_effects.h"

#include <llvm/ADT/PointerIntPair.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringSet.h>

#include <map>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/modules.h"
#include "frontend/interpreter/typed_constant.h"

namespace weft::frontend {
namespace {

/// How a value relates to an object that exists before the statement runs.
enum class Relation : uint8_t {
    Same,
    Contains,     ///< The value is a new container, with the object at any depth.
    InstanceOf,   ///< The value is a new instance of the class.
    BoundMethod,  ///< The value is the function, whose first parameter is already bound.
};
using Alias = llvm::PointerIntPair<HeapObject*, 2, Relation>;
using AliasSet = llvm::SmallSetVector<Alias, 4>;

template <class T>
T* get_if_same(Alias alias) {
    return alias.getInt() == Relation::Same ? dynamic_cast<T*>(alias.getPointer()) : nullptr;
}

/// `words` are separated by spaces.
bool is_one_of(std::string_view name, std::string_view words) {
    return words.contains(name) && llvm::is_contained(llvm::split(words, ' '), llvm::StringRef(name));
}

bool is_mutating_method(std::string_view name) {
    return is_one_of(name,
                     "append extend insert pop popitem remove clear sort reverse add discard setdefault update "
                     "difference_update intersection_update symmetric_difference_update __setitem__ __delitem__");
}

/// Whether a function that Weft cannot read is known to leave its arguments unchanged.
bool preserves_arguments(const UnresolvedImport& function) {
    const llvm::StringRef name = function.name;
    if (name.ends_with(".shuffle")) return false;
    return is_one_of(name.split('.').first,
                     "warp builtins numpy scipy torch jax matplotlib math json logging warnings pprint argparse os sys "
                     "pathlib re copy itertools typing enum dataclasses collections unittest pytest functools inspect "
                     "contextlib atexit importlib ctypes textwrap struct types weakref");
}

bool is_mutable_container(const HeapObject& object) {
    const auto* sequence = dynamic_cast<const Sequence*>(&object);
    return (sequence && sequence->kind != Sequence::Kind::Tuple) || dynamic_cast<const Dictionary*>(&object);
}

AliasSet get_aliases(llvm::ArrayRef<Object> objects) {
    AliasSet aliases;
    for (const Object& object : objects) {
        if (HeapObject* heap_object = object.as<HeapObject>()) aliases.insert({heap_object, Relation::Same});
    }
    return aliases;
}

AliasSet get_aliases(const std::optional<Object>& object) {
    return object ? get_aliases(llvm::ArrayRef(*object)) : AliasSet();
}

AliasSet wrap_in_container(const AliasSet& items) {
    AliasSet container;
    for (const Alias item : items)
        container.insert(item.getInt() == Relation::Same ? Alias(item.getPointer(), Relation::Contains) : item);
    return container;
}

/// What subscripting or iterating may yield.
AliasSet get_elements(const AliasSet& containers) {
    AliasSet elements;
    for (const Alias alias : containers) {
        if (alias.getInt() == Relation::Contains) elements.insert({alias.getPointer(), Relation::Same});
        if (const auto* sequence = get_if_same<Sequence>(alias)) {
            elements.set_union(get_aliases(sequence->values));
        } else if (const auto* dictionary = get_if_same<Dictionary>(alias)) {
            elements.set_union(get_aliases(dictionary->values()));
        } else if (alias.getInt() != Relation::Same || get_if_same<TypedConstant>(alias) ||
                   get_if_same<Function>(alias) || get_if_same<UnresolvedImport>(alias)) {
            elements.insert(alias);
        }
    }
    return elements;
}

class SideEffectAnalysis {
public:
    explicit SideEffectAnalysis(const EvalContext& here) : here_(here) {}

    std::vector<SideEffect> run(const Node& statement, Namespace& scope) {
        Body& root = bodies_.emplace_back(&statement, &scope);
        do {
            is_changed_ = false;
            // Visiting a body may add others.
            for (size_t n = 0; n < bodies_.size(); ++n) {  // NOLINT(modernize-loop-convert)
                body_ = &bodies_[n];
                const bool is_plain_assignment = statement.is(Syntax::Assign) && statement[1].is(Syntax::Name);
                if (body_ == &root && is_plain_assignment && statement.rest().size() == 1) {
                    visit(statement[0], false);
                } else {
                    visit(*body_->code, false);
                }
            }
        } while (is_changed_);
        return std::move(effects_);
    }

private:
    /// A top-level statement, or the block of a function for all of its calls.
    struct Body {
        const Node* code;
        /// Answers the names that are not in `variables`.
        Namespace* scope;
        /// The body that defines this function, if the statement itself defines it.
        Body* parent = nullptr;
        bool is_function = false;
        llvm::StringMap<AliasSet> variables;
        /// The keyword, `global` or `nonlocal`, of each name that is declared so.
        llvm::StringMap<std::string_view> declarations;
        AliasSet results;
    };
    struct Argument {
        std::string_view keyword;
        AliasSet aliases;
        bool is_unpacked = false;
    };

    void merge(AliasSet& target, const AliasSet& added) {
        here_.session.consume_steps(here_.at, added.size());
        is_changed_ |= target.set_union(added);
    }

    void add_effect(const SideEffect& effect) {
        if (!llvm::is_contained(effects_, effect)) effects_.push_back(effect);
    }

    /// Visits a statement or an expression. Returns the aliases of an expression if `is_used`.
    AliasSet visit(const Node& node, bool is_used = true) {
        const InterpreterContext::RecursionGuard guard({here_.session, node.location});
        switch (node.kind) {
            case Syntax::Name: return is_used ? find_variable(node.text) : AliasSet();
            case Syntax::Attribute: return get_attribute(visit(node[0], is_used), node.text);
            case Syntax::Subscript:
                visit(node[1], false);
                if (last_name(node[0]) == "modules") return {get_module()};
                return get_elements(visit(node[0], is_used));
            case Syntax::Call: return visit_call(node, is_used);
            case Syntax::Lambda: return is_used ? define_function(node) : AliasSet();
            case Syntax::Function:
            case Syntax::Class: visit_definition(node); return {};
            case Syntax::Named: return assign(node[0], visit(node[1]));
            case Syntax::ForClause: assign(node[0], get_elements(visit(node[1]))); return {};
            case Syntax::For: assign(node[3], get_elements(visit(node[0]))); break;
            case Syntax::Assign:
                for (const AliasSet value = visit(node[0]); const Node* target : node.rest()) assign(*target, value);
                return {};
            case Syntax::Declaration:
                if (node.children[0])
                    assign(node[1], visit(node[0], body_ != &bodies_[0] || !node[1].is(Syntax::Name)));
                return {};
            case Syntax::AugAssign:
                mutate_containers(visit(node[1]));
                assign(node[1], wrap_in_container(get_elements(visit(node[0]))));
                return {};
            case Syntax::Delete:
                for (const Node* target : node.children) assign(*target, {});
                return {};
            case Syntax::Return:
                if (node.children[0]) merge(body_->results, visit(node[0]));
                return {};
            case Syntax::Suspend:
                if (node.children[0]) merge(body_->results, wrap_in_container(visit(node[0])));
                return {};
            case Syntax::With:
                for (const Node* item : node.rest()) {
                    const AliasSet manager = visit(item->is(Syntax::Assign) ? (*item)[0] : *item);
                    for (const std::string_view method : {"__enter__", "__exit__"})
                        call(get_attribute(manager, method), {});
                }
                break;
            case Syntax::Import:
            case Syntax::ImportFrom:
                visit_bound_names(node, [&](std::string_view name) {
                    assign_variable(
                        name, evaluate_once(&node, name, [&] { return import(here_, node, body_->scope->module()); }));
                });
                return {};
            default: break;
        }
        const bool is_choice =
            node.is(Syntax::Conditional) || node.is(Syntax::And) || node.is(Syntax::Or) || node.is(Syntax::Link);
        is_used &= node.kind < Syntax::Lambda && !node.is(Syntax::Comparison) && !node.is(Syntax::FormatString);
        AliasSet operands;
        for (const Node* child : node.children) {
            if (child) operands.set_union(visit(*child, is_used));
        }
        if (node.is(Syntax::Arithmetic) || node.is(Syntax::Starred) || node.is(Syntax::DoubleStarred)) {
            operands = get_elements(operands);
            // Arithmetic on a vector makes a new one.
            if (node.is(Syntax::Arithmetic))
                operands.remove_if([](Alias alias) { return get_if_same<TypedConstant>(alias); });
        }
        return is_choice ? operands : wrap_in_container(operands);
    }

    /// Evaluates once for each `owner` and `name`, since a new object each time would prevent a fixed point.
    /// Returns nullopt if that fails.
    std::optional<AliasSet> try_evaluate(const void* owner, std::string_view name,
                                         llvm::function_ref<std::optional<Object>()> evaluate) {
        const auto [entry, is_new] = evaluated_.try_emplace({owner, name});
        try {
            if (is_new) entry->second = get_aliases(evaluate());
        } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): reported if a kernel needs the value.
        }
        return entry->second;
    }

    AliasSet evaluate_once(const void* owner, std::string_view name,
                           llvm::function_ref<std::optional<Object>()> evaluate) {
        return try_evaluate(owner, name, evaluate).value_or(AliasSet());
    }

    AliasSet get_module() {
        SourceModule* module = body_->scope->module();
        return module ? get_aliases(std::optional<Object>(*module)) : AliasSet();
    }

    AliasSet find_variable(std::string_view name) {
        AliasSet aliases;
        for (Body* body = body_; body; body = body->parent) {
            const auto found = body->variables.find(name);
            if (found == body->variables.end()) continue;
            aliases.set_union(found->second);
            if (body->is_function && !body->declarations.contains(name)) return aliases;
        }
        aliases.set_union(
            find_global(body_->scope, body_->scope->module(), name, [&] { return body_->scope->lookup(here_, name); }));
        return aliases;
    }

    /// A global that cannot be evaluated may still alias others, which the statement that defines it shows.
    AliasSet find_global(const void* owner, SourceModule* module, std::string_view name,
                         llvm::function_ref<std::optional<Object>()> evaluate) {
        if (std::optional<AliasSet> aliases = try_evaluate(owner, name, evaluate)) return *aliases;
        const Node* definition = module ? module->find_last_definition(name) : nullptr;
        if (!definition) return {};
        Body*& body = failed_definitions_[definition];
        if (!body) body = &bodies_.emplace_back(definition, module);
        return body->variables.lookup(name);
    }

    AliasSet get_attribute(const AliasSet& owners, std::string_view name) {
        if (name == "__dict__") return owners;
        if (is_mutating_method(name)) mutate_containers(owners);
        AliasSet aliases = fields_.lookup(name);
        for (const Alias owner : owners) {
            HeapObject* object = owner.getPointer();
            auto* instance = get_if_same<Instance>(owner);
            Class* type = instance                               ? &instance->type
                          : owner.getInt() == Relation::Contains ? nullptr
                                                                 : dynamic_cast<Class*>(object);
            if (instance && instance->fields.contains(name)) {
                aliases.set_union(get_aliases(find_in(instance->fields, name)));
            } else if (type) {
                for (const Alias member : evaluate_once(type, name, [&] { return type->find(here_, name); }))
                    aliases.set_union(bind_member(member, owner, *type));
            } else if (auto* module = get_if_same<SourceModule>(owner)) {
                aliases.set_union(find_global(module, module, name, [&] { return module->attribute(here_, name); }));
            } else if (get_if_same<UnresolvedImport>(owner) && name != "shuffle") {
                // Only its package matters.
                aliases.insert(owner);
            } else if (owner.getInt() == Relation::Same && !is_mutable_container(*object) &&
                       !get_if_same<TypedConstant>(owner)) {
                aliases.set_union(evaluate_once(object, name, [&] { return object->attribute(here_, name); }));
            } else {
                // A method such as `get` or `values`, whose call returns these, or a field of a new dataclass instance.
                const AliasSet elements = get_elements({llvm::from_range, llvm::ArrayRef(owner)});
                aliases.set_union(elements);
                aliases.set_union(wrap_in_container(elements));
            }
        }
        return aliases;
    }

    AliasSet bind_member(Alias member, Alias owner, Class& type) {
        const auto* descriptor = get_if_same<Descriptor>(member);
        Function* function = descriptor ? descriptor->function.as<Function>() : get_if_same<Function>(member);
        const bool is_class_method = descriptor && descriptor->kind == Descriptor::Kind::OfClass;
        const bool is_static = descriptor && descriptor->kind == Descriptor::Kind::Static;
        AliasSet aliases;
        if (!function || is_static || (get_if_same<Class>(owner) && !is_class_method)) {
            aliases.insert(function ? Alias(function, Relation::Same) : member);
            return aliases;
        }
        const auto parameters = function->definition.parameters();
        if (!parameters.empty())
            is_changed_ |= receivers_[function].insert(is_class_method ? Alias(&type, Relation::Same) : owner);
        aliases.insert({function, Relation::BoundMethod});
        return descriptor && descriptor->kind == Descriptor::Kind::Property ? call(aliases, {}) : aliases;
    }

    void mutate_containers(const AliasSet& aliases) {
        for (const Alias alias : aliases) {
            HeapObject* object = get_if_same<HeapObject>(alias);
            if (object && (is_mutable_container(*object) || get_if_same<GlobalsView>(alias))) mutate(alias);
        }
    }

    /// An empty `name` is any attribute or item.
    void mutate(Alias alias, std::string_view name = {}) {
        HeapObject* object = get_if_same<HeapObject>(alias);
        if (const auto* view = get_if_same<GlobalsView>(alias)) object = &view->module;
        if (object && !is_library(*object)) add_effect({.object = object, .name = name});
    }

    /// For the arguments of a function that Weft cannot read.
    void escape(AliasSet aliases) {
        for (size_t n = 0; n < aliases.size(); ++n) {
            here_.session.consume_steps(here_.at, 1);
            const Alias alias = aliases[n];
            const AliasSet single(llvm::from_range, llvm::ArrayRef(alias));
            aliases.set_union(get_elements(single));
            mutate_containers(single);
            if (dynamic_cast<Function*>(alias.getPointer())) call(single, {});
            const auto* instance = get_if_same<Instance>(alias);
            if (!instance || instance->type.is_enum()) continue;
            mutate(alias);
            for (const auto& [name, field] : instance->fields) aliases.set_union(get_aliases(std::optional(field)));
        }
    }

    AliasSet assign(const Node& target, const AliasSet& value) {
        if (target.is(Syntax::Name)) {
            assign_variable(target.text, value);
        } else if (target.is(Syntax::Attribute) || target.is(Syntax::Subscript)) {
            const bool is_attribute = target.is(Syntax::Attribute);
            for (const Alias owner : visit(target[0])) mutate(owner, is_attribute ? target.text : "");
            if (is_attribute) merge(fields_[target.text], value);
            if (!is_attribute) visit(target[1], false);
            if (!is_attribute) add_contents(target[0], value);
        } else {
            for (const Node* item : target.children)
                assign(*item, target.is(Syntax::Starred) ? wrap_in_container(value) : get_elements(value));
        }
        return value;
    }

    /// Records that the value of the expression `container` now holds `items`.
    void add_contents(const Node& container, const AliasSet& items) {
        if (container.is(Syntax::Subscript)) return add_contents(container[0], items);
        if (container.is(Syntax::Attribute)) merge(fields_[container.text], wrap_in_container(items));
        for (Body* body = body_; body && container.is(Syntax::Name); body = body->parent) {
            if (!body->is_function || body->variables.contains(container.text))
                return merge(body->variables[container.text], wrap_in_container(items));
        }
    }

    void assign_variable(std::string_view name, const AliasSet& value) {
        merge(body_->variables[name], value);
        const std::string_view declaration = body_->declarations.lookup(name);
        if (declaration == "global") {
            for (const Alias module : get_module()) mutate(module, name);
        } else if (auto* closure = dynamic_cast<Frame*>(body_->scope); closure && !declaration.empty()) {
            if (Frame* owner = closure->find_owner(name)) add_effect({.frame = owner, .name = name});
        }
    }

    AliasSet define_function(const Node& node) {
        Function*& function = defined_functions_[&node];
        if (!function) {
            function = &here_.session.make<Function>(node, body_->scope->enclosing(), *body_->scope);
            parents_[function] = body_;
        }
        return get_aliases(std::optional<Object>(*function));
    }

    void visit_definition(const Node& node) {
        AliasSet defined;
        if (node.is(Syntax::Function)) defined = define_function(node);
        if (node.is(Syntax::Class)) visit(node.body(), false);
        for (const Node* decorator : llvm::reverse(node.decorators())) {
            AliasSet callees = visit(*decorator);
            if (llvm::any_of(callees, [](Alias callee) { return is_warp_decorator(callee); })) defined.clear();
            // A decorator of another package may keep the function, but is assumed not to call it.
            callees.remove_if([](Alias callee) { return get_if_same<UnresolvedImport>(callee); });
            defined.set_union(call(callees, {{.aliases = defined}}));
        }

        assign_variable(node.text, defined);
    }

    static bool is_warp_decorator(Alias callee) {
        const auto* function = get_if_same<LibraryFunction>(callee);
        return function && is_one_of(function->entry.name, "kernel func");
    }

    AliasSet visit_call(const Node& node, bool is_used) {
        const AliasSet callees = visit(node[0]);
        const bool is_insertion = node[0].is(Syntax::Attribute) && is_mutating_method(node[0].text);
        const bool needs_arguments =
            is_used || is_insertion || is_one_of(last_name(node), "setattr delattr map filter") ||
            llvm::any_of(callees, [](Alias callee) {
                const auto* unresolved = get_if_same<UnresolvedImport>(callee);
                return unresolved ? !preserves_arguments(*unresolved)
                                  : !get_if_same<LibraryFunction>(callee) && !get_if_same<BuiltinFunction>(callee);
            });
        std::vector<Argument> arguments;
        for (const Node* argument : node.rest()) {
            const bool is_keyword = argument->is(Syntax::Keyword);
            const bool is_unpacked = argument->is(Syntax::Starred) || argument->is(Syntax::DoubleStarred);
            const AliasSet aliases = visit(is_keyword || is_unpacked ? (*argument)[0] : *argument, needs_arguments);
            arguments.push_back(
                {is_keyword ? argument->text : "", is_unpacked ? get_elements(aliases) : aliases, is_unpacked});
            if (is_insertion) add_contents(node[0][0], aliases);
            if (is_insertion && node[0].text != "append") add_contents(node[0][0], get_elements(aliases));
        }
        if (!node[0].is(Syntax::Name) || llvm::any_of(callees, get_if_same<Function>)) return call(callees, arguments);

        // Python's reflective builtins.
        const std::string_view name = node[0].text;
        AliasSet first = arguments.empty() ? AliasSet() : arguments[0].aliases;
        const std::string_view attribute = arguments.size() > 1 && node[2].is(Syntax::String) ? node[2].text : "";
        if (is_one_of(name, "setattr delattr exec")) {
            for (const Alias owner : name == "exec" ? get_module() : first)
                mutate(owner, name == "exec" ? "" : attribute);
        }
        if (is_one_of(name, "map filter"))
            call(first, {{.aliases = get_elements(arguments.empty() ? first : arguments.back().aliases)}});
        if (name == "getattr" && !attribute.empty()) return get_attribute(first, attribute);
        if (name == "vars" && !arguments.empty()) return first;
        if (SourceModule* module = body_->scope->module();
            module && (name == "globals" || (is_one_of(name, "vars locals") && !body_->is_function)))
            return get_aliases(std::optional<Object>(module->get_globals(here_)));
        if (name == "super" && body_->is_function) return get_base_instances();
        return call(callees, arguments);
    }

    AliasSet get_base_instances() {
        AliasSet instances;
        for (const auto& [function, receivers] : receivers_) {
            for (const Alias receiver : function_bodies_.lookup(function) == body_ ? receivers : AliasSet()) {
                auto* instance = get_if_same<Instance>(receiver);
                const Class* type = instance ? &instance->type : dynamic_cast<Class*>(receiver.getPointer());
                for (Class* base : type->get_bases()) instances.insert({base, Relation::InstanceOf});
                instances.insert(receiver);
            }
        }
        return instances;
    }

    AliasSet call(const AliasSet& callees, std::vector<Argument> arguments) {
        const InterpreterContext::RecursionGuard guard(here_);
        AliasSet results, all_arguments;
        for (const Argument& argument : arguments) all_arguments.set_union(argument.aliases);
        for (const Alias callee : callees) {
            auto* function =
                callee.getInt() == Relation::Contains ? nullptr : dynamic_cast<Function*>(callee.getPointer());
            if (function) {
                if (function->role == Function::Role::Host)
                    results.set_union(call_function(*function, callee.getInt() == Relation::BoundMethod, arguments));
                if (function->cached_results) results.insert({function, Relation::Same});
            } else if (auto* type = get_if_same<Class>(callee)) {
                AliasSet instance = wrap_in_container(type->kind == Class::Kind::Fields ? all_arguments : AliasSet());
                instance.insert({type, Relation::InstanceOf});
                results.set_union(instance);
                instance = {llvm::from_range, llvm::ArrayRef(Alias(type, Relation::InstanceOf))};
                for (const std::string_view method : {"__new__", "__init__", "__post_init__"})
                    call(get_attribute(instance, method), arguments);
            } else if (const auto* partial = get_if_same<Partial>(callee)) {
                std::vector<Argument> bound = arguments;
                for (const Object& leading : llvm::reverse(partial->leading))
                    bound.insert(bound.begin(), {.aliases = get_aliases(std::optional(leading))});
                results.set_union(call(get_aliases(std::optional(partial->function)), bound));
            } else if (const auto* library_function = get_if_same<LibraryFunction>(callee)) {
                const std::string_view name = library_function->entry.name;
                if (is_mutating_method(name) && !arguments.empty()) mutate_containers(arguments[0].aliases);
                if (is_one_of(name, "constant cast")) results.set_union(all_arguments);
                if (is_one_of(name, "get pop setdefault min max")) results.set_union(get_elements(all_arguments));
                if (is_one_of(name, "kernel func")) results.insert(callee);
                results.set_union(wrap_in_container(get_elements(all_arguments)));
            } else if (const auto* unresolved = get_if_same<UnresolvedImport>(callee)) {
                if (!preserves_arguments(*unresolved)) escape(all_arguments);
                results.insert(callee);
            } else if (get_if_same<Instance>(callee) || callee.getInt() == Relation::InstanceOf) {
                AliasSet methods = get_attribute({llvm::from_range, llvm::ArrayRef(callee)}, "__call__");
                methods.remove_if([](Alias method) { return method.getInt() != Relation::BoundMethod; });
                results.set_union(call(methods, arguments));
                results.insert(callee);
            } else {
                results.insert(callee);
            }
        }
        return results;
    }

    AliasSet call_function(Function& function, bool is_bound, llvm::ArrayRef<Argument> arguments) {
        const auto parameters = function.definition.parameters();
        Body*& body = function_bodies_[&function];
        const bool is_new = !body;
        if (is_new)
            body = &bodies_.emplace_back(&here_.session.get_definition(function.definition).body(), &function.closure,
                                         parents_.lookup(&function), true);
        Body& callee = *body;
        if (is_new) {
            is_changed_ = true;
            visit_bound_names(*callee.code, [&](std::string_view name) { callee.variables.try_emplace(name); });
            any_node(*callee.code, [&](const Node& node) {
                for (const Node* name : node.is(Syntax::Global) ? node.children : llvm::ArrayRef<const Node*>())
                    callee.declarations[name->text] = node.text;
                return false;
            });
        }
        for (const auto [index, parameter] : llvm::enumerate(parameters)) {
            AliasSet values = is_bound && index == 0 ? receivers_[&function] : AliasSet();
            const bool is_variadic = parameter->op != Operator::Add;
            bool follows_unpacked = false;
            for (const auto [position, argument] : llvm::enumerate(arguments)) {
                follows_unpacked |= argument.is_unpacked;
                const bool is_match = argument.keyword.empty() ? position + is_bound == index || follows_unpacked
                                                               : argument.keyword == parameter->text;
                if (is_match || is_variadic) values.set_union(argument.aliases);
            }
            if (parameter->children[1] && !callee.parent)
                values.set_union(
                    evaluate_once(&function, parameter->text, [&] { return function.get_default(here_, *parameter); }));
            merge(callee.variables[parameter->text], is_variadic ? wrap_in_container(values) : values);
        }
        return callee.results;
    }

    const EvalContext& here_;
    std::deque<Body> bodies_;
    Body* body_ = nullptr;
    bool is_changed_ = false;
    std::vector<SideEffect> effects_;

    /// What the code stores in attributes of each name, of any object.
    llvm::StringMap<AliasSet> fields_;
    llvm::DenseMap<const Function*, Body*> function_bodies_, parents_;
    llvm::DenseMap<const Function*, AliasSet> receivers_;
    llvm::DenseMap<const Node*, Function*> defined_functions_;
    /// The statements that define globals which cannot be evaluated.
    llvm::DenseMap<const Node*, Body*> failed_definitions_;
    std::map<std::pair<const void*, std::string_view>, std::optional<AliasSet>> evaluated_;
};

/// Replaces an attribute or variable whose value is unknown.
class InvalidValue final : public HeapObject {
public:
    std::string describe() const override { return "an unknown value"; }
};

}  // namespace

bool may_have_side_effects(const Node& statement) {
    if (is_definition(statement.kind)) {
        return !statement.decorators().empty() ||
               (statement.is(Syntax::Class) && llvm::any_of(statement.body().children, [](const Node* inner) {
                    return may_have_side_effects(*inner);
                }));
    }
    const auto is_store = [](const Node* target) { return !target->is(Syntax::Name); };
    return any_node(statement, [&](const Node& node) {
        return node.is(Syntax::Call) || node.is(Syntax::AugAssign) || node.is(Syntax::Delete) ||
               (node.is(Syntax::Assign) && llvm::any_of(node.rest(), is_store)) ||
               (node.is(Syntax::Declaration) && is_store(node.children[1])) ||
               (node.is(Syntax::Function) && !node.decorators().empty());
    });
}

std::vector<SideEffect> find_side_effects(const EvalContext& here, const Node& statement, Namespace& scope) {
    return SideEffectAnalysis(here).run(statement, scope);
}

void invalidate(const EvalContext& here, const SideEffect& effect, const Node& statement, const CompileError& failure) {
    const Diagnostic& cause = failure.diagnostics().front();
    const auto diagnostic = std::make_shared<const Diagnostic>(
        error(statement.location, "this statement may change a value that a kernel reads, and Weft cannot evaluate it")
            .note(cause.message, cause.location)
            .help("move it under 'if __name__ == \"__main__\":', or give the value with -D NAME=VALUE"));
    HeapObject* object = effect.object;
    auto* module = dynamic_cast<SourceModule*>(object);
    const bool has_attributes =
        dynamic_cast<Instance*>(object) || dynamic_cast<Class*>(object) || dynamic_cast<Function*>(object);
    if (object && !module && (effect.name.empty() || !has_attributes)) {
        here.session.save(object->invalidation);
        object->invalidation = diagnostic;
        return;
    }
    auto& value = here.session.make<InvalidValue>();
    value.invalidation = diagnostic;
    if (object) return object->set_attribute(here, effect.name, value);
    here.session.save(effect.frame->variables);
    effect.frame->variables[effect.name] = value;
}

}  // namespace weft::frontend
