#include "frontend/interpreter/evaluate.h"

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/formatting.h"
#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/iterators.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/modules.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/program.h"

namespace weft::frontend {
namespace {

class Evaluator {
public:
    Evaluator(InterpreterContext& session, Namespace& scope) : session_(session), scope_(scope) {}

    Object operator()(const Node& node) {
        const EvalContext here{session_, node.location};
        const InterpreterContext::RecursionGuard step(here);
        switch (node.kind) {
            case Syntax::Name: return name(here, node);
            case Syntax::Number: return number_literal(here, node.text);
            case Syntax::String: return node.text;
            case Syntax::True: return true;
            case Syntax::False: return false;
            case Syntax::None: return {};
            case Syntax::Ellipsis: return *python_builtins(session_).lookup(here, "...");
            case Syntax::FormatString: return format_string(here, node);
            case Syntax::Tuple: return sequence(here, node, Sequence::Kind::Tuple);
            case Syntax::List: return sequence(here, node, Sequence::Kind::List);
            case Syntax::Set: return sequence(here, node, Sequence::Kind::Set);
            case Syntax::Dict: return dictionary(here, node);
            case Syntax::Pair: return sequence(here, node, Sequence::Kind::Tuple);
            case Syntax::Comprehension: return comprehension(here, node);
            case Syntax::Attribute: return attribute(here, (*this)(node[0]), node.text);
            case Syntax::Subscript: return subscripted(here, node);
            case Syntax::Call: return called(here, node);
            case Syntax::Unary: return unary(here, node.op, (*this)(node[0]));
            case Syntax::Arithmetic:
            case Syntax::Comparison: return chain(node);
            case Syntax::And:
            case Syntax::Or: return logical(node);
            case Syntax::Conditional: return (*this)(node[holds(node[0]) ? 1 : 2]);
            case Syntax::Named: return named(node);
            case Syntax::Lambda: return make_function(here, node, scope_);
            case Syntax::Slice: return slice(node);
            case Syntax::Suspend: return yield(here, node);
            default: throw_unsupported(here);
        }
    }

private:
    [[noreturn]] void throw_unsupported(const EvalContext& here) const {
        fail(here.at, "Weft cannot evaluate '{}'{}", excerpt(here.at), session_.program ? "" : " at compile time");
    }

    bool holds(const Node& condition) { return truth({session_, condition.location}, (*this)(condition)); }

    Object name(const EvalContext& here, const Node& node) {
        std::optional<Object> found = scope_.lookup(here, node.text);
        if (!found) throw_unknown_name(here.at, node.text, scope_);
        return require_valid(std::move(*found));
    }

    Object named(const Node& node) {
        auto* frame = dynamic_cast<Frame*>(&scope_);
        if (!frame) fail(node.location, "':=' cannot be used here");
        const Object value = (*this)(node[1]);
        // In a comprehension, it binds in the enclosing scope.
        (outer_frame_ ? outer_frame_ : frame)->bind({session_, node.location}, node[0].text, value);
        return value;
    }

    Object format_string(const EvalContext& here, const Node& node) {
        std::string text;
        for (const Node* piece : node.children) {
            const Object added = piece->is(Syntax::Field) ? format_field(*piece) : piece->text;
            session_.consume_steps(here.at, to_text(here, added).size() / sizeof(Object));
            text += to_text(here, added);
        }
        return session_.string(here.at, text);
    }

    Object format_field(const Node& field) {
        const EvalContext here{session_, field.location};
        Object value = (*this)(field[0]);
        if (!field.text.empty())
            value =
                session_.string(here.at, to_string(here, value, field.text == "s" ? TextStyle::Str : TextStyle::Repr));
        const Object spec = field.children[1] ? (*this)(field[1]) : std::string_view();
        return session_.string(here.at, format_value(here, value, to_text(here, spec)));
    }

    Object yield(const EvalContext& here, const Node& node) {
        const auto* frame = dynamic_cast<Frame*>(&scope_);
        if (!frame || !frame->consumer || node.text == "await") throw_unsupported(here);
        const Object value = node.children[0] ? (*this)(node[0]) : Object();
        if (node.text == "yield") {
            (*frame->consumer)(value);
        } else {
            iterate(here, value, *frame->consumer);
        }
        return {};
    }

    void append(Objects& values, const Node& item) {
        if (!item.is(Syntax::Starred)) return values.push_back((*this)(item));
        llvm::append_range(values, items({session_, item.location}, (*this)(item[0])));
    }

    Object sequence(const EvalContext& here, const Node& node, Sequence::Kind kind) {
        Objects values;
        for (const Node* item : node.children) append(values, *item);
        return new_sequence(here, kind, std::move(values));
    }

    Object dictionary(const EvalContext& here, const Node& node) {
        auto& made = session_.make<Dictionary>();
        for (const Node* entry : node.children) {
            const Object first = (*this)((*entry)[0]);
            if (entry->is(Syntax::Pair)) {
                made.set(here, first, (*this)((*entry)[1]));
            } else {
                made.update(here, first);
            }
        }
        return made;
    }

    /// Returns false if `visit` ended the iteration. `iterable` is that of the first clause, if it has been evaluated.
    bool collect(const Node& element, llvm::ArrayRef<const Node*> clauses, const Object* iterable, ItemVisitor visit) {
        if (clauses.empty()) return visit((*this)(element));
        const Node& clause = *clauses.front();
        const EvalContext here{session_, clause.location};
        const InterpreterContext::RecursionGuard step(here);
        if (!clause.is(Syntax::ForClause))
            return !holds(clause) || collect(element, clauses.drop_front(), nullptr, visit);
        bool continues = true;
        iterate(here, iterable ? *iterable : (*this)(clause[1]), [&](const Object& item) {
            const Heap::Scope temporaries(session_.heap);
            check_interrupt(here);
            assign(session_, clause[0], item, static_cast<Frame&>(scope_));
            return continues = collect(element, clauses.drop_front(), nullptr, visit);
        });
        return continues;
    }

    Object comprehension(const EvalContext& here, const Node& node) {
        using enum Sequence::Kind;
        const Object iterable = (*this)(node[1][1]);
        Evaluator inner(session_, session_.make<Frame>(scope_));
        inner.outer_frame_ = outer_frame_ ? outer_frame_ : dynamic_cast<Frame*>(&scope_);
        if (session_.program && node.text == "(") {
            const auto run = [inner, &node](const Objects& captured, ItemVisitor visit) mutable {
                inner.collect(node[0], node.rest(), &captured[0], visit);
            };
            return session_.make<Generator>(Objects{iterable, inner.scope_.get_reference()}, run);
        }
        Objects values;
        inner.collect(node[0], node.rest(), &iterable,
                      [&](const Object& value) { return values.push_back(value), true; });
        if (!node[0].is(Syntax::Pair)) {
            return new_sequence(here, node.text == "[" ? List : node.text == "{" ? Set : Tuple, std::move(values));
        }
        auto& made = session_.make<Dictionary>();
        made.update(here, new_tuple(here, std::move(values)));
        return made;
    }

    Object subscripted(const EvalContext& here, const Node& node) {
        const Object whole = (*this)(node[0]);
        return subscript(here, whole, (*this)(node[1]));
    }

    Object slice(const Node& node) {
        const auto bound = [&](size_t index) { return node.children[index] ? (*this)(node[index]) : Object(); };
        return session_.make<SliceObject>(std::array{bound(0), bound(1), bound(2)});
    }

    Object called(const EvalContext& here, const Node& node) {
        const Object callee = (*this)(node[0]);
        Call arguments{here, {}, {}, &scope_};
        arguments.values.reserve(node.rest().size());
        for (const Node* argument : node.rest()) {
            if (!argument->is(Syntax::Keyword) && !argument->is(Syntax::DoubleStarred))
                append(arguments.values, *argument);
        }
        for (const Node* argument : node.rest()) {
            if (argument->is(Syntax::Keyword) && !ignores_keyword(callee, argument->text)) {
                arguments.keywords.push_back(argument->text);
                arguments.values.push_back((*this)((*argument)[0]));
            } else if (argument->is(Syntax::DoubleStarred)) {
                const Object mapping = (*this)((*argument)[0]);
                for (const Object& key : items(here, mapping)) {
                    if (to_text(here, key).empty()) fail(argument->location, "a keyword cannot be empty");
                    arguments.keywords.push_back(session_.intern(to_text(here, key)));
                    arguments.values.push_back(subscript(here, mapping, key));
                }
            }
        }
        return translate_host_errors(here, [&] { return call(callee, arguments); });
    }

    Object chain(const Node& node) {
        Object left = (*this)(node[0]);
        for (const Node* link : node.rest()) {
            const EvalContext here{session_, link->location};
            const Object right = (*this)((*link)[0]);
            if (!node.is(Syntax::Comparison)) {
                left = binary(here, link->op, left, right);
                continue;
            }
            const Object outcome = compare_rich(here, link->op, left, right);
            if (link == node.children.back() || !truth(here, outcome)) return outcome;
            left = right;
        }
        return left;
    }

    Object logical(const Node& node) {
        for (const Node* operand : node.children.drop_back()) {
            Object value = (*this)(*operand);
            if (truth({session_, operand->location}, value) == node.is(Syntax::Or)) return value;
        }
        return (*this)(*node.children.back());
    }

    InterpreterContext& session_;
    Namespace& scope_;
    /// Inside a comprehension, the frame around it.
    Frame* outer_frame_ = nullptr;
};

}  // namespace

std::optional<Object> Frame::lookup(const EvalContext& here, std::string_view name) {
    if (std::optional<Object> own = find_in(variables, name)) return own;
    return parent_.lookup(here, name);
}

void Frame::add_names(std::vector<std::string>& names) const {
    for (const llvm::StringRef name : variables.keys()) names.push_back(name.str());
    parent_.add_names(names);
}

void Frame::visit_references(ReferenceVisitor visit) {
    for (auto& variable : variables) visit(variable.second);
    visit(receiver);
    visit(parent_reference_);
}

Namespace& Frame::frozen(const EvalContext& here) {
    if (here.session.program) return *this;
    here.session.consume_steps(here.at, 1 + variables.size());
    auto& copy = here.session.make<Frame>(parent_.frozen(here));
    copy.variables = variables;
    return copy;
}

Frame* Frame::find_owner(std::string_view name) {
    if (variables.contains(name)) return this;
    auto* outer = dynamic_cast<Frame*>(&parent_);
    return outer ? outer->find_owner(name) : nullptr;
}

Frame& Frame::get_binding_frame(const EvalContext& here, std::string_view name) {
    const std::string_view declaration = transparent_ ? "" : declarations.lookup(name);
    if (declaration == "global" && module() && module()->globals) return *module()->globals;
    Frame* owner = declaration.empty() ? this : find_owner(name);
    if (!owner) fail(here.at, "no enclosing function has the variable '{}'", name);
    return *owner;
}

void Frame::bind(const EvalContext& here, std::string_view name, const Object& value) {
    if (!transparent_ && declarations.lookup(name) == "global" && module())
        return module()->set_attribute(here, name, value);
    if (!here.session.constants.empty() && module() && module()->globals == this)
        return module()->set_attribute(here, name, value);
    Frame& owner = get_binding_frame(here, name);
    if (&owner != this) here.session.save(owner.variables);
    owner.variables[name] = value;
}

void Frame::unbind(const EvalContext& here, std::string_view name) {
    if (!get_binding_frame(here, name).variables.erase(name)) throw_unknown_name(here.at, name, *this);
}

std::optional<Object> Frame::replaced(const EvalContext& here, std::string_view name) {
    return transparent_ ? lookup(here, name) : find_in(variables, name);
}

Object evaluate(InterpreterContext& session, const Node& expression, Namespace& scope) {
    if (session.program) return session.heap.retain(Evaluator(session, scope)(expression));
    std::optional<InterpreterContext::RewindScope> rewound;
    if (const ExecutionTime* time = scope.get_time()) rewound.emplace(session, *time);
    const Object value = Evaluator(session, scope)(expression);
    return rewound ? copy_mutable_value({session, expression.location}, value) : value;
}

}  // namespace weft::frontend
