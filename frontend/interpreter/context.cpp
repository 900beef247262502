#include "frontend/interpreter/context.h"

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/program.h"
#include "frontend/limits.h"
#include "frontend/syntax/outline.h"
#include "frontend/syntax/parse.h"

namespace weft::frontend {

InterpreterContext::RecursionGuard::RecursionGuard(const EvalContext& here) : session_(here.session) {
    session_.consume_steps(here.at, 1);
    if (!session_.is_compiling_) {
        if (session_.depth_ == limits::program_depth)
            raise_error(here.at, "RecursionError", "maximum recursion depth exceeded");
    } else if (session_.depth_ == limits::evaluation_depth) {
        fail(here.at, "blocks, calls and definitions depend on each other more than {} deep", limits::evaluation_depth);
    }
    ++session_.depth_;
}

InterpreterContext::RecordScope::RecordScope(InterpreterContext& session)
    : session_(session), outer_time_(session.time_), was_recording_(std::exchange(session.is_recording_, true)) {
    if (!was_recording_) session.time_.log = &session.logs_.emplace_back(outer_time_);
}

InterpreterContext::RecordScope::~RecordScope() {
    session_.time_ = outer_time_;
    session_.is_recording_ = was_recording_;
}

InterpreterContext::RewindScope::RewindScope(InterpreterContext& session, const ExecutionTime& time)
    : session_(session),
      outer_time_(std::exchange(session.time_, time)),
      was_recording_(std::exchange(session.is_recording_, false)) {
    for (const ExecutionTime* each = &time; each->log; each = &each->log->start)
        outer_counts_.emplace_back(each->log, each->log->seek(each->entry_count));
}

InterpreterContext::RewindScope::~RewindScope() {
    for (const auto& [log, count] : outer_counts_) log->seek(count);
    session_.time_ = outer_time_;
    session_.is_recording_ = was_recording_;
}

InterpreterContext::StatementBudget::StatementBudget(InterpreterContext& session)
    : session_(session),
      outer_steps_(session.steps_),
      initial_steps_(session.statement_steps_ < limits::evaluation_steps
                         ? 0
                         : limits::evaluation_steps - limits::late_statement_steps) {
    session.steps_ = initial_steps_;
}

InterpreterContext::StatementBudget::~StatementBudget() {
    session_.statement_steps_ += std::exchange(session_.steps_, outer_steps_) - initial_steps_;
}

InterpreterContext::CompilationScope::CompilationScope(InterpreterContext& session, std::vector<CapturedName>* captures)
    : session_(session),
      temporaries_(session.heap),
      outer_captures_(std::exchange(session.captures_, captures)),
      outer_steps_(std::exchange(session.steps_, 0)),
      outer_depth_(std::exchange(session.depth_, 0)),
      was_compiling_(std::exchange(session.is_compiling_, true)) {}

InterpreterContext::CompilationScope::~CompilationScope() {
    session_.captures_ = outer_captures_;
    session_.steps_ = outer_steps_;
    session_.depth_ = outer_depth_;
    session_.is_compiling_ = was_compiling_;
}

ExecutionTime InterpreterContext::get_time() {
    if (is_recording_) time_.entry_count = time_.log->mark();
    return time_;
}

Object InterpreterContext::string(Location at, std::string_view text) {
    consume_steps(at, text.size() / sizeof(Object) + 1);
    return program ? heap.make_string(text) : Object(std::string_view(llvm::StringRef(text).copy(arena_)));
}

const Node& InterpreterContext::make_node(Syntax kind, Location at, llvm::ArrayRef<const Node*> children,
                                          std::string_view text) {
    auto** copy = arena_.Allocate<const Node*>(children.size());
    llvm::copy(children, copy);
    return *new (arena_) Node{.kind = kind, .location = at, .text = intern(text), .children = {copy, children.size()}};
}

std::optional<Object> InterpreterContext::find_free_name(Location at, Namespace& scope, std::string_view name) {
    if (!captures_) return scope.lookup({*this, at}, name);
    for (const CapturedName& captured : *captures_) {
        if (captured.scope == &scope && captured.name == name) return captured.value;
    }
    std::optional<Object> found = scope.lookup({*this, at}, name);
    if (found) captures_->push_back({&scope, name, copy_mutable_value({*this, at}, *found)});
    return found;
}

const Node& InterpreterContext::parse_module(std::string path, std::string text) {
    return parse_file(files->emplace_back(std::move(path), std::move(text)), arena_);
}

const Node& InterpreterContext::parse_outline(std::string path, std::string_view text) {
    // The lexer rejects a file that is too large.
    Outline outline = text.size() > limits::source_bytes ? Outline{std::string(text)} : make_outline(text);
    const Node& body = parse_module(std::move(path), std::move(outline.text));
    omitted_definitions_[body.location.file] = std::move(outline.definitions);
    return body;
}

const Node* InterpreterContext::parse_definition(std::string path, int line, std::string_view text) {
    std::string padded(std::max(line - 1, 0), '\n');
    const bool is_indented = text.starts_with(' ') || text.starts_with('\t');
    if (is_indented && !padded.empty()) padded.insert(padded.size() - 1, "if True:");
    const Node* found = nullptr;
    any_node(parse_module(std::move(path), std::move(padded.append(text))), [&](const Node& node) {
        if (node.is(Syntax::Function)) found = &node;
        return found != nullptr;
    });
    return found;
}

const Node& InterpreterContext::get_definition(const Node& node) {
    const auto file = omitted_definitions_.find(node.location.file);
    if (!node.is(Syntax::Function) || file == omitted_definitions_.end()) return node;
    const auto omitted = file->second.find(node.location.line());
    if (omitted == file->second.end()) return node;
    const Node*& parsed = parsed_definitions_[&node];
    if (!parsed) parsed = parse_definition(std::string(node.location.file->path()), omitted->first, omitted->second);
    return *parsed;
}

const Node& InterpreterContext::parse_text(std::string origin, std::string_view expression) {
    return parse_expression(files->emplace_back(std::move(origin), std::string(expression)), arena_);
}

void InterpreterContext::consume_steps(Location at, size_t steps) {
    if (!try_consume_steps(steps)) fail(at, "compiling this exceeds the limit of {} steps", limits::evaluation_steps);
}

bool InterpreterContext::try_consume_steps(size_t steps) {
    if (!is_compiling_) return true;
    steps_ += std::min(steps, limits::evaluation_steps + 1);
    return steps_ <= limits::evaluation_steps;
}

std::optional<Object> find_in(const Attributes& attributes, std::string_view name) {
    const auto found = attributes.find(name);
    return found == attributes.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace weft::frontend
