// The statements of host Python.

#include <llvm/Support/SaveAndRestore.h>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/evaluate.h"
#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/modules.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/program.h"
#include "frontend/interpreter/typed_constant.h"

namespace weft::frontend {
namespace {

/// A name, attribute or item to assign to. Its subexpressions are evaluated once.
class Target {
public:
    Target(InterpreterContext& session, const Node& node, Frame& frame)
        : here_{session, node.location}, node_(node), frame_(frame) {
        if (node.is(Syntax::Name)) return;
        if (session.program && (node[0].is(Syntax::Attribute) || node[0].is(Syntax::Subscript)))
            parent_ = std::make_unique<Target>(session, node[0], frame);
        whole_ = parent_ ? parent_->load() : evaluate(session, node[0], frame);
        if (node.is(Syntax::Subscript)) index_ = evaluate(session, node[1], frame);
    }

    Object load() const {
        if (node_.is(Syntax::Name)) return evaluate(here_.session, node_, frame_);
        return node_.is(Syntax::Attribute) ? attribute(here_, whole_, node_.text) : subscript(here_, whole_, index_);
    }

    void store(const Object& value) const {
        if (node_.is(Syntax::Name)) return frame_.bind(here_, node_.text, value);
        if (!whole_.as<HeapObject>()) throw_type_error(here_, whole_, "something that can be changed");
        const bool stores_whole = is_whole_a_copy();
        if (TypedConstant* typed = whole_.as<TypedConstant>(); typed && stores_whole) typed->is_component_copy = false;
        if (node_.is(Syntax::Attribute)) {
            set_attribute(here_, whole_, node_.text, value);
        } else {
            whole_.as<HeapObject>()->set_item(here_, index_, value);
        }
        if (stores_whole) parent_->store(whole_);
    }

private:
    /// True of `m[0]` in `m[0][1] = x`, and of `particles[0].position` in `particles[0].position.y = x`.
    bool is_whole_a_copy() const {
        if (!parent_ || (!whole_.as<TypedConstant>() && !whole_.as<StructConstant>())) return false;
        const HeapObject* container = parent_->whole_.as<HeapObject>();
        return (container && container->returns_copies()) || parent_->is_whole_a_copy();
    }

    EvalContext here_;
    const Node& node_;
    Frame& frame_;
    std::unique_ptr<Target> parent_;
    Object whole_, index_;
};

class Executor {
public:
    enum class Exit : uint8_t { None, Break, Continue, Return };

    Executor(InterpreterContext& session, Frame& frame) : session_(session), frame_(frame) {}

    Exit run(const Node* statement) {
        if (!statement) return Exit::None;
        const Node& node = *statement;
        const EvalContext here{session_, node.location};
        const InterpreterContext::RecursionGuard step(here);
        const Heap::Scope temporaries(session_.heap);
        return translate_host_errors(here, [&] { return dispatch(here, node); });
    }

    Object result;

private:
    Exit dispatch(const EvalContext& here, const Node& node) {
        if (session_.program && node.is(Syntax::With)) return run_with(node[0], node.rest());
        switch (node.kind) {
            case Syntax::Block: return run_sequence(node.children);
            case Syntax::If: return branch(node);
            case Syntax::While:
            case Syntax::For: return loop(node);
            case Syntax::Try: return session_.program ? run_try(here, node) : run_try_at_compile_time(here, node);
            case Syntax::Match: return match(node);
            case Syntax::Break: return Exit::Break;
            case Syntax::Continue: return Exit::Continue;
            case Syntax::Return:
                if (node.children[0]) result = value(node[0]);
                return Exit::Return;
            default: simple(here, node); return Exit::None;
        }
    }

    Object value(const Node& node) { return evaluate(session_, node, frame_); }
    bool holds(const Node& node) { return truth({session_, node.location}, value(node)); }

    Exit run_sequence(llvm::ArrayRef<const Node*> statements) {
        for (const Node* statement : statements) {
            if (const Exit exit = run(statement); exit != Exit::None) return exit;
        }
        return Exit::None;
    }

    Exit branch(const Node& node) {
        for (size_t n = 0; n < node.children.size(); n += 2) {
            if (!node.children[n] || holds(node[n])) return run(node.children[n + 1]);
        }
        return Exit::None;
    }

    bool fits(const Node& pattern, const Object& subject) {
        if (pattern.is(Syntax::Or))
            return llvm::any_of(pattern.children, [&](const Node* each) { return fits(*each, subject); });
        if (pattern.is(Syntax::Name)) return frame_.variables[pattern.text] = subject, true;
        const bool is_singleton = pattern.kind >= Syntax::True && pattern.kind <= Syntax::None;
        return compare({session_, pattern.location}, is_singleton ? Operator::Is : Operator::Eq, subject,
                       value(pattern));
    }

    Exit match(const Node& node) {
        const Object subject = value(node[0]);
        for (const Node* arm : node.rest()) {
            const Node *pattern = arm->children[0], *guard = arm->children[1];
            if (!pattern)
                fail(arm->location, "{}Weft matches only values and names",
                     session_.program ? "" : "at compile time, ");
            if (fits(*pattern, subject) && (!guard || holds(*guard))) return run(arm->children[2]);
        }
        return Exit::None;
    }

    /// Returns the exit of the whole loop, if this iteration ends it.
    std::optional<Exit> run_iteration(const Node& loop) {
        check_interrupt({session_, loop.location});
        const Exit exit = run(loop.children[1]);
        if (exit == Exit::Break) return Exit::None;
        return exit == Exit::Return ? std::optional(exit) : std::nullopt;
    }

    Exit loop(const Node& node) {
        std::optional<Exit> exit;
        if (node.is(Syntax::For)) {
            iterate({session_, node[0].location}, value(node[0]), [&](const Object& item) {
                const Heap::Scope temporaries(session_.heap);
                assign(session_, node[3], item, frame_);
                return !(exit = run_iteration(node));
            });
        }
        while (node.is(Syntax::While) && !exit) {
            const Heap::Scope temporaries(session_.heap);
            if (!holds(node[0])) break;
            exit = run_iteration(node);
        }
        return exit ? *exit : run(node.children[2]);
    }

    /// Only a failed import reaches a handler. Any other error is reported, since it may be Weft's and not Python's.
    Exit run_try_at_compile_time(const EvalContext& here, const Node& node) {
        const bool succeeds = node.children.size() == 3 || imports_succeed(here, node[0], frame_.module());
        const Exit exit = succeeds ? run_sequence(node.children.take_front(2)) : run(node[3].children[0]);
        const Exit last = run(node.children[2]);
        return last == Exit::None ? exit : last;
    }

    Exit run_try(const EvalContext& here, const Node& node) {
        Exit exit = Exit::None;
        try {
            exit = run_with_handlers(here, node);
        } catch (...) {
            if (const Exit last = run(node.children[2]); last != Exit::None) return last;
            throw;
        }
        const Exit last = run(node.children[2]);
        return last == Exit::None ? exit : last;
    }

    Exit run_with_handlers(const EvalContext& here, const Node& node) {
        const auto handlers = node.children.drop_front(3);
        try {
            const llvm::SaveAndRestore guarded(is_guarded_, is_guarded_ || !handlers.empty());
            if (const Exit exit = run(node.children[0]); exit != Exit::None) return exit;
        } catch (const ProgramError& failure) {
            const Object exception = failure.get_value(here);
            for (const Node* handler : handlers) {
                const Node *type = handler->children[1], *alias = handler->children[2];
                if (!failure.is_catchable() || (type && !is_instance(here, exception, value(*type)))) continue;
                if (alias) frame_.bind(here, alias->text, exception);
                const llvm::SaveAndRestore handling(handled_error_, &failure);
                return run(handler->children[0]);
            }
            throw;
        }
        return run(node.children[1]);
    }

    Exit run_with(const Node& body, llvm::ArrayRef<const Node*> items) {
        if (items.empty()) return run(&body);
        const Node& item = *items.front();
        const EvalContext here{session_, item.location};
        const Object manager = value(item.is(Syntax::Assign) ? item[0] : item);
        const Object exit_method = attribute(here, manager, "__exit__");
        const Object entered = call(attribute(here, manager, "__enter__"), {here});
        Exit exit = Exit::None;
        try {
            if (item.is(Syntax::Assign)) assign(session_, item[1], entered, frame_);
            exit = run_with(body, items.drop_front());
        } catch (const ProgramError& failure) {
            const Object exception = failure.get_value(here);
            const Object suppresses =
                call(exit_method, {here, {attribute(here, exception, "__class__"), exception, {}}});
            if (!failure.is_catchable() || !truth(here, suppresses)) throw;
            return Exit::None;
        } catch (const CompileError& failure) {
            const Object exception = ProgramError("BaseException", failure.diagnostics().front()).get_value(here);
            call(exit_method, {here, {attribute(here, exception, "__class__"), exception, {}}});
            throw;
        } catch (...) {
            call(exit_method, {here, Objects(3)});
            throw;
        }
        call(exit_method, {here, Objects(3)});
        return exit;
    }

    void run_raise(const EvalContext& here, const Node& node) {
        if (!session_.program) fail(here.at, "evaluation reached '{}'", excerpt(here.at));
        if (node.children[0]) raise_exception(here, value(node[0]));
        if (!handled_error_) raise_error(here.at, "RuntimeError", "no exception is being handled");
        throw ProgramError(*handled_error_);
    }

    void run_assert(const EvalContext& here, const Node& node) {
        if (holds(node[0])) return;
        if (!session_.program) fail(here.at, "this assertion fails");
        const Object type = *python_builtins(session_).lookup(here, "AssertionError");
        raise_exception(here, node.children[1] ? call(type, {here, {value(node[1])}}) : type);
    }

    void run_delete(const Node& target) {
        const EvalContext here{session_, target.location};
        if (target.is(Syntax::Name)) return frame_.unbind(here, target.text);
        if (target.is(Syntax::Tuple) || target.is(Syntax::List)) {
            for (const Node* item : target.children) run_delete(*item);
            return;
        }
        const Object whole = value(target[0]);
        if (Instance* instance = whole.as<Instance>(); instance && target.is(Syntax::Attribute))
            return instance->delete_attribute(here, target.text);
        if (!whole.as<HeapObject>() || !target.is(Syntax::Subscript))
            throw_type_error(here, whole, "something that can be changed");
        whole.as<HeapObject>()->delete_item(here, value(target[1]));
    }

    void simple(const EvalContext& here, const Node& node) {
        switch (node.kind) {
            case Syntax::Pass: return;
            case Syntax::Declaration:
                if (node.children[0]) assign(session_, node[1], value(node[0]), frame_);
                return;
            case Syntax::Assign: {
                const Object given = value(node[0]);
                for (const Node* target : node.rest()) assign(session_, *target, given, frame_);
                return;
            }
            case Syntax::AugAssign: return update(here, node);
            case Syntax::Function:
            case Syntax::Class: return define(here, node);
            case Syntax::Import:
            case Syntax::ImportFrom:
                if (session_.program) return run_import(here, node, frame_, is_guarded_);
                return visit_bound_names(node, [&](std::string_view name) {
                    const Object imported = import(here, node, frame_.module());
                    frame_.bind(here, name, imported);
                });
            case Syntax::Assert: return run_assert(here, node);
            case Syntax::Raise: return run_raise(here, node);
            case Syntax::Global:
                for (const Node* name : node.children) frame_.declarations[name->text] = node.text;
                return;
            case Syntax::Delete:
                if (session_.program) return run_delete(node[0]);
                [[fallthrough]];
            case Syntax::With:
                fail(error(here.at, "Weft cannot run '{}' at compile time", excerpt(here.at))
                         .help("give the constant that depends on it with -D NAME=VALUE"));
            default:
                if (const Object discarded = value(node); session_.program)
                    session_.program->show_value(node, discarded, frame_);
        }
    }

    void update(const EvalContext& here, const Node& node) {
        const Target target(session_, node[1], frame_);
        const Object old = target.load(), given = value(node[0]);
        HeapObject* entity = old.as<HeapObject>();
        const std::optional<Object> changed =
            entity ? entity->apply_operator(here, node.op, OperandRole::InPlace, given) : std::nullopt;
        target.store(changed ? *changed : binary(here, node.op, old, given));
    }

    void define(const EvalContext& here, const Node& node) {
        Object defined = node.is(Syntax::Class) ? define_class(here, node, frame_) : make_function(here, node, frame_);
        for (const Node* decorator : llvm::reverse(node.decorators())) {
            defined = call(value(*decorator), {{session_, decorator->location}, {defined}, {}, &frame_});
        }
        if (Function* function = defined.as<Function>();
            function && &function->definition == &session_.get_definition(node)) {
            if (function->is_device_function()) function->overload_of(here, frame_.replaced(here, node.text));
        }
        frame_.bind(here, node.text, defined);
    }

    InterpreterContext& session_;
    Frame& frame_;
    /// Whether the statement is in a `try` block that has handlers.
    bool is_guarded_ = false;
    const ProgramError* handled_error_ = nullptr;
};

void unpack(const EvalContext& here, const Node& target, Objects values, Frame& frame) {
    const auto& parts = target.children;
    const size_t star =
        llvm::find_if(parts, [](const Node* part) { return part->is(Syntax::Starred); }) - parts.begin();
    if (star < parts.size() && values.size() + 1 >= parts.size()) {
        const auto first = values.begin() + star, last = first + (values.size() + 1 - parts.size());
        const Object gathered = new_sequence(here, Sequence::Kind::List, Objects(first, last));
        values.insert(values.erase(first, last), gathered);
    }
    if (values.size() != parts.size()) {
        raise_error(here.at, "ValueError", "cannot unpack {} into {}", pluralize(values.size(), "value"),
                    pluralize(parts.size(), "name"));
    }
    for (size_t n = 0; n < parts.size(); ++n)
        assign(here.session, n == star ? (*parts[n])[0] : *parts[n], values[n], frame);
}

}  // namespace

std::optional<Object> execute(InterpreterContext& session, const Node& statement, Frame& frame) {
    Executor executor(session, frame);
    return executor.run(&statement) == Executor::Exit::Return ? std::optional(executor.result) : std::nullopt;
}

void assign(InterpreterContext& session, const Node& target, const Object& value, Frame& frame) {
    const EvalContext here{session, target.location};
    const InterpreterContext::RecursionGuard step(here);
    if (target.is(Syntax::Name)) return frame.bind(here, target.text, value);
    if (target.is(Syntax::Tuple) || target.is(Syntax::List)) return unpack(here, target, items(here, value), frame);
    Target(session, target, frame).store(value);
}

}  // namespace weft::frontend
