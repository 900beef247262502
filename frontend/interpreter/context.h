#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Support/Allocator.h>

#include <deque>
#include <map>

#include "frontend/frontend.h"
#include "frontend/interpreter/heap.h"
#include "frontend/interpreter/mutation_log.h"
#include "frontend/interpreter/object.h"
#include "frontend/syntax/ast.h"

namespace weft::frontend {

class ProgramHost;

using Attributes = llvm::StringMap<Object>;

/// The value that a kernel of a running program found for a free name.
struct CapturedName {
    Namespace* scope;
    std::string_view name;
    Object value;
};

/// Owns the files, syntax trees and objects behind one `Module` or running program, and counts work against the limits.
class InterpreterContext {
public:
    /// One level of evaluation or lowering, for as long as it lives.
    class RecursionGuard {
    public:
        explicit RecursionGuard(const EvalContext& here);
        ~RecursionGuard() { --session_.depth_; }
        RecursionGuard(const RecursionGuard&) = delete;
        RecursionGuard& operator=(const RecursionGuard&) = delete;

    private:
        InterpreterContext& session_;
    };

    /// Logs changes to objects while it lives.
    class RecordScope {
    public:
        explicit RecordScope(InterpreterContext& session);
        ~RecordScope();
        RecordScope(const RecordScope&) = delete;
        RecordScope& operator=(const RecordScope&) = delete;

    private:
        InterpreterContext& session_;
        ExecutionTime outer_time_;
        bool was_recording_;
    };

    /// Puts objects in their state at `time` while it lives.
    class RewindScope {
    public:
        RewindScope(InterpreterContext& session, const ExecutionTime& time);
        ~RewindScope();
        RewindScope(const RewindScope&) = delete;
        RewindScope& operator=(const RewindScope&) = delete;

    private:
        InterpreterContext& session_;
        ExecutionTime outer_time_;
        bool was_recording_;
        llvm::SmallVector<std::pair<MutationLog*, size_t>, 2> outer_counts_;
    };

    /// Gives one top-level statement its own budget of steps, so that it cannot use up a kernel's.
    class StatementBudget {
    public:
        explicit StatementBudget(InterpreterContext& session);
        ~StatementBudget();
        StatementBudget(const StatementBudget&) = delete;
        StatementBudget& operator=(const StatementBudget&) = delete;

    private:
        InterpreterContext& session_;
        size_t outer_steps_, initial_steps_;
    };

    /// Applies the compile-time limits to a running program while it lives. Free names are looked up in `captures`
    /// first, and added to it, so that all variants and gradients of a kernel agree.
    class CompilationScope {
    public:
        CompilationScope(InterpreterContext& session, std::vector<CapturedName>* captures);
        ~CompilationScope();
        CompilationScope(const CompilationScope&) = delete;
        CompilationScope& operator=(const CompilationScope&) = delete;

    private:
        InterpreterContext& session_;
        Heap::Scope temporaries_;
        std::vector<CapturedName>* outer_captures_;
        size_t outer_steps_;
        int outer_depth_;
        bool was_compiling_;
    };

    explicit InterpreterContext(ModuleOptions given, ProgramHost* host = nullptr)
        : options(std::move(given)), program(host), is_compiling_(!host) {}

    template <class T, class... Args>
    T& make(Args&&... args) {
        auto* made = new T(std::forward<Args>(args)...);
        if constexpr (std::is_base_of_v<HeapObject, T>) {
            constexpr bool is_container =
                !std::is_same_v<decltype(&T::visit_references), decltype(&HeapObject::visit_references)>;
            if (program) {
                heap.adopt(made, is_container);
            } else {
                heap_objects_.emplace_back(made);
            }
        } else {
            scopes_.emplace_back(made);
        }
        return *made;
    }
    Object string(Location at, std::string_view text);
    /// Returns a copy of `text` that lives as long as the context.
    std::string_view intern(std::string_view text) { return interned_.insert(text).first->first(); }
    /// Allocates a syntax node that is in no file's tree.
    const Node& make_node(Syntax kind, Location at, llvm::ArrayRef<const Node*> children = {},
                          std::string_view text = {});
    /// Looks up a name that a kernel or a device function does not bind.
    std::optional<Object> find_free_name(Location at, Namespace& scope, std::string_view name);

    const Node& parse_module(std::string path, std::string text);
    /// Like `parse_module`, but leaves the bodies of functions for `get_definition` to parse.
    const Node& parse_outline(std::string path, std::string_view text);
    /// Parses the text of a `def` at its `line` and columns in a file. Returns null if `text` has none.
    const Node* parse_definition(std::string path, int line, std::string_view text);
    /// Returns the Function or Lambda `node` with its body.
    const Node& get_definition(const Node& node);
    const Node& get_definition(Node&&) = delete;
    /// `origin` stands for the file in diagnostics.
    const Node& parse_text(std::string origin, std::string_view expression);

    void consume_steps(Location at, size_t steps);
    /// Like `consume_steps`, but returns false when the limit is exceeded.
    bool try_consume_steps(size_t steps);
    /// Each request gets the whole budget.
    void begin_request() { steps_ = 0; }
    /// False while a running program executes its host code, which has no limit on steps.
    bool is_compiling() const { return is_compiling_; }

    /// Must precede each change of `state`, a member of an object.
    template <class T>
    void save(T& state) {
        if (!is_recording_ || !time_.log->save(state)) return;
        if constexpr (requires { state.size(); }) try_consume_steps(state.size());
    }
    ExecutionTime get_time();
    size_t get_statement_number() const { return time_.statement_number; }
    size_t begin_statement() { return time_.statement_number = ++statement_count_; }

    const ModuleOptions options;
    /// Null unless the context runs a whole program.
    ProgramHost* const program;
    /// The host's constants by name, parsed.
    llvm::StringMap<const Node*> constants;
    /// Searched in order.
    std::vector<std::string> import_roots;
    /// The modules loaded so far: in order, and by path or library name.
    std::vector<SourceModule*> sources;
    llvm::StringMap<HeapObject*> modules;
    /// By top-level name, the imports of installed packages that nothing has needed yet, and their importers.
    llvm::StringMap<std::vector<std::pair<const Node*, SourceModule*>>> deferred_imports;
    /// What the files assign to `wp.config`.
    Attributes config;
    /// Every parsed text. Lowered kernels share it.
    const std::shared_ptr<ir::SourceFiles> files = std::make_shared<ir::SourceFiles>();
    /// The objects of a running program.
    Heap heap;

private:
    llvm::BumpPtrAllocator arena_;
    llvm::StringSet<> interned_;
    std::vector<CapturedName>* captures_ = nullptr;
    bool is_compiling_;
    std::vector<std::unique_ptr<HeapObject>> heap_objects_;
    std::vector<std::unique_ptr<Namespace>> scopes_;
    /// The `Outline::definitions` of each file that `parse_outline` read, and those that have been parsed.
    std::map<const ir::SourceFile*, std::map<int, std::string>> omitted_definitions_;
    llvm::DenseMap<const Node*, const Node*> parsed_definitions_;
    std::deque<MutationLog> logs_;
    ExecutionTime time_;
    bool is_recording_ = false;
    size_t statement_count_ = 0;
    /// The steps of the current request, and those of all top-level statements with side effects.
    size_t steps_ = 0, statement_steps_ = 0;
    int depth_ = 0;
};

std::optional<Object> find_in(const Attributes& attributes, std::string_view name);

}  // namespace weft::frontend
