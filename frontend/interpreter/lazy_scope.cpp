#include "frontend/interpreter/lazy_scope.h"

#include <llvm/Support/SaveAndRestore.h>

#include "frontend/interpreter/modules.h"
#include "frontend/interpreter/side_effects.h"

namespace weft::frontend {

/// The scope as one statement saw it. Later names are found too, as postponed annotations need.
class LazyScope::Snapshot final : public Namespace {
public:
    Snapshot(LazyScope& scope, size_t position, ExecutionTime time) : scope_(scope), position_(position), time_(time) {}

    std::optional<Object> lookup(const EvalContext& here, std::string_view name) override {
        const InterpreterContext::RewindScope rewound(here.session, time_);
        std::optional<Object> found = scope_.lookup_at(here, name, position_);
        return found ? found : scope_.final_value(here, name);
    }
    void add_names(std::vector<std::string>& names) const override { scope_.add_names(names); }
    SourceModule* module() override { return scope_.module(); }
    const ExecutionTime* get_time() const override { return &time_; }

private:
    LazyScope& scope_;
    size_t position_;
    ExecutionTime time_;
};

LazyScope::LazyScope(const Node& body, Namespace& outer) : outer_(outer) { add(body, {}); }

void LazyScope::add(const Node& statement, Guard guard) {
    const auto& children = statement.children;
    switch (statement.kind) {
        case Syntax::Block:
            for (const Node* child : children) add(*child, guard);
            return;
        case Syntax::If:
            for (size_t n = 0; n < children.size(); n += 2) {
                if (children[n]) guard = {add_site(statement[n], guard, true)};
                add(statement[n + 1], guard);
                guard.outcome = false;
            }
            return;
        case Syntax::Try: {
            // The body counts as run, so that a name which only it binds needs no verdict on its imports.
            add(statement[0], guard);
            const size_t condition = add_site(statement, guard, true);
            if (children[1]) add(statement[1], {condition, true});
            if (children.size() > 3) add(statement[3][0], {condition, false});
            if (children[2]) add(statement[2], guard);
            return;
        }
        case Syntax::With:
            for (const Node* context : statement.rest()) add(*context, guard);
            return add(statement[0], guard);
        default: add_site(statement, guard, false);
    }
}

size_t LazyScope::add_site(const Node& statement, Guard guard, bool is_condition) {
    const size_t site = sites_.size();
    sites_.push_back({&statement, guard, is_condition});
    if (statement.is(Syntax::ImportFrom) && statement[0].text == "*") {
        stars_.push_back(site);
    } else if (!statement.is(Syntax::Try)) {
        const auto bind = [&](std::string_view name) {
            auto& sites = bindings_[name];
            if (sites.empty() || sites.back() != site) sites.push_back(site);
        };
        visit_bound_names(statement, bind);
        if (is_definition(statement.kind)) return site;
        any_node(statement, [&](const Node& node) {
            if (node.is(Syntax::Named)) bind(node[0].text);
            return false;
        });
    }
    return site;
}

bool LazyScope::is_module() { return module() && static_cast<LazyScope*>(module()) == this; }

void LazyScope::initialize(const EvalContext& here) {
    if (started_count_) return;
    if (here.session.program) {
        started_count_ = 0;
        for (size_t site = 0; site < sites_.size(); ++site) {
            if (is_reached(here, site)) run(here, site);
        }
        return;
    }
    const InterpreterContext::RecursionGuard guard(here);
    const InterpreterContext::RecordScope recording(here.session);
    for (started_count_ = 0; *started_count_ < sites_.size();) {
        const size_t site = (*started_count_)++;
        // A class is part of the statement that defines it.
        if (is_module()) here.session.begin_statement();
        const llvm::SaveAndRestore at_position(position_, site);
        sites_[site].time.statement_number = here.session.get_statement_number();
        initialize_site({here.session, statement(site).location}, site);
        if (!sites_[site].result) sites_[site].time = here.session.get_time();
    }
    if (is_module()) end_number_ = here.session.begin_statement();
}

void LazyScope::initialize_site(const EvalContext& here, size_t site) {
    const Node& node = statement(site);
    const bool is_import = node.is(Syntax::Import) || node.is(Syntax::ImportFrom);
    if (node.is(Syntax::Try) || sites_[site].result || (!is_import && !may_have_side_effects(node))) return;
    try {
        const InterpreterContext::StatementBudget budget(here.session);
        if (!is_reached(here, site)) return;
    } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): the statement may be reached.
    }
    if (!is_import) return run_for_effects(here, site);
    initialize_imported_modules(here, node, module());
}

void LazyScope::run_for_effects(const EvalContext& here, size_t site) {
    std::vector<SideEffect> effects{{.object = module()}};
    try {
        {
            const InterpreterContext::StatementBudget budget(here.session);
            effects = find_side_effects(here, statement(site), *this);
        }
        const InterpreterContext::StatementBudget budget(here.session);
        if (!effects.empty() && !sites_[site].result && is_reached(here, site)) execute_site(here, site);
    } catch (const CompileError& failure) {
        sites_[site].failure = failure;
        for (const SideEffect& effect : effects) invalidate(here, effect, statement(site), failure);
    }
}

bool LazyScope::is_reached(const EvalContext& here, size_t site) {
    llvm::SmallVector<Guard> guards;
    for (Guard guard = sites_[site].guard; guard.site != none; guard = sites_[guard.site].guard) {
        guards.push_back(guard);
        // The guards of a condition that has run hold.
        if (sites_[guard.site].result) break;
    }
    return llvm::all_of(llvm::reverse(guards), [&](Guard guard) {
        run(here, guard.site);
        return sites_[guard.site].outcome == guard.outcome;
    });
}

Frame& LazyScope::run(const EvalContext& here, size_t site) {
    const Site& entry = sites_[site];
    if (entry.result) return *entry.result;
    if (entry.failure) throw CompileError(*entry.failure);
    const InterpreterContext::RewindScope rewound(here.session, entry.time);
    return execute_site(here, site);
}

Frame& LazyScope::execute_site(const EvalContext& here, size_t site) {
    Site& entry = sites_[site];
    const Node& node = *entry.statement;
    if (entry.is_running) {
        fail(node.location, "'{}' {}", excerpt(node.location),
             node.is(Syntax::ImportFrom) ? "is imported in a cycle, and no module in it defines the name"
                                         : "depends on itself");
    }
    auto& frame = here.session.heap.keep(here.session.make<Frame>(*this, true));
    const llvm::SaveAndRestore while_running(entry.is_running, true);
    const llvm::SaveAndRestore at_position(position_, site);
    const llvm::SaveAndRestore in_frame(frame_, &frame);
    if (!entry.is_condition) {
        execute(here.session, node, frame);
    } else if (node.is(Syntax::Try)) {
        entry.outcome = imports_succeed(here, node[0], module());
    } else {
        entry.outcome = truth({here.session, node.location}, evaluate(here.session, node, frame));
    }
    after_running(here, site, frame);
    return *(entry.result = &frame);
}

size_t LazyScope::get_position(const EvalContext& here) {
    if (!is_module()) return position_;
    const size_t now = here.session.get_statement_number();
    const auto started = llvm::ArrayRef(sites_).take_front(started_count_.value_or(0));
    const size_t count =
        llvm::partition_point(started, [&](const Site& site) { return site.time.statement_number <= now; }) -
        started.begin();
    return count == 0 || now >= end_number_ ? none : count - 1;
}

void LazyScope::assign_externally(const EvalContext& here, std::string_view name, const Object& value) {
    const size_t position = get_position(here);
    if (frame_ && position == position_ && frame_->variables.contains(name)) frame_->variables[name] = value;
    here.session.save(external_assignments_);
    if (name.empty()) external_assignments_.clear();
    external_assignments_[name] = {value, position};
}

std::optional<Object> LazyScope::value_before(const EvalContext& here, std::string_view name, size_t position) {
    auto external = external_assignments_.find(name);
    if (external == external_assignments_.end()) external = external_assignments_.find("");
    std::optional<Object> assigned;
    size_t first = 0;
    if (external != external_assignments_.end() && external->second.position <= position) {
        assigned = external->second.value;
        first = external->second.position;
    }
    llvm::ArrayRef<size_t> sites;
    if (const auto found = bindings_.find(name); found != bindings_.end()) sites = found->second;
    for (const size_t site : llvm::reverse(sites.take_front(llvm::lower_bound(sites, position) - sites.begin()))) {
        if (site < first) break;
        here.session.consume_steps(here.at, 1);
        if (std::optional<Object> value = starred(here, name, site, std::exchange(position, site))) return value;
        if (!is_reached(here, site)) continue;
        if (std::optional<Object> value = find_in(run(here, site).variables, name)) return value;
    }
    return starred(here, name, first, position).or_else([&] { return assigned; });
}

/// What the last `import *` among the sites in [first, end) binds to the name.
std::optional<Object> LazyScope::starred(const EvalContext& here, std::string_view name, size_t first, size_t end) {
    for (const size_t site : llvm::reverse(stars_)) {
        here.session.consume_steps(here.at, 1);
        if (site < first || site >= end || sites_[site].is_running || !is_reached(here, site)) continue;
        const llvm::SaveAndRestore while_running(sites_[site].is_running, true);
        const InterpreterContext::RewindScope rewound(here.session, sites_[site].time);
        if (std::optional<Object> found = import_starred(here, statement(site), module(), name)) return found;
    }
    return std::nullopt;
}

std::optional<Object> LazyScope::lookup_at(const EvalContext& here, std::string_view name, size_t position) {
    if (std::optional<Object> given = overridden(here, name)) return given;
    if (std::optional<Object> own = value_before(here, name, position)) return own;
    return outer_.lookup(here, name);
}

std::optional<Object> LazyScope::lookup(const EvalContext& here, std::string_view name) {
    const size_t position = get_position(here);
    if (frame_ && position == position_ && frame_->variables.contains(name)) return frame_->variables[name];
    return lookup_at(here, name, position);
}

std::optional<Object> LazyScope::final_value(const EvalContext& here, std::string_view name) {
    if (std::optional<Object> given = overridden(here, name)) return given;
    return value_before(here, name, none);
}

bool LazyScope::is_being_defined(std::string_view name) const {
    const auto found = bindings_.find(name);
    return found != bindings_.end() &&
           llvm::any_of(found->second, [&](size_t site) { return sites_[site].is_running; });
}

const Node* LazyScope::find_last_definition(std::string_view name) const {
    const auto found = bindings_.find(name);
    return found == bindings_.end() ? nullptr : &statement(found->second.back());
}

std::vector<std::string> LazyScope::own_names() const { return {bindings_.keys().begin(), bindings_.keys().end()}; }

void LazyScope::add_names(std::vector<std::string>& names) const {
    llvm::append_range(names, own_names());
    outer_.add_names(names);
}

Namespace& LazyScope::frozen(const EvalContext& here) {
    if (here.session.program) return *this;
    const size_t position = get_position(here);
    auto& snapshot = here.session.make<Snapshot>(*this, position, here.session.get_time());
    if (!frame_ || position != position_ || frame_->variables.empty()) return snapshot;
    here.session.consume_steps(here.at, frame_->variables.size());
    auto& copy = here.session.make<Frame>(snapshot);
    copy.variables = frame_->variables;
    return copy;
}

}  // namespace weft::frontend
