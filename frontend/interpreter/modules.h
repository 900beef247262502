#pragma once

#include "frontend/interpreter/lazy_scope.h"

namespace weft::frontend {

/// The result of `globals()`.
class GlobalsView final : public HeapObject {
public:
    explicit GlobalsView(SourceModule& of) : module(of) {}

    std::string describe() const override { return "the result of globals()"; }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    Object subscript(const EvalContext& here, const Object& index) override;
    void set_item(const EvalContext& here, const Object& index, const Object& value) override;

    SourceModule& module;
};

/// A Python file, or a directory of them.
class SourceModule final : public HeapObject, public LazyScope {
public:
    /// `path` is empty for source that is in no file, and names a directory for a package without `__init__.py`.
    SourceModule(InterpreterContext& session, const Node& body, std::string dotted_name, std::string file,
                 bool package);

    std::string describe() const override { return fmt::format("the module '{}'", name); }
    std::optional<Object> attribute(const EvalContext& here, std::string_view member_name) override;
    void set_attribute(const EvalContext& here, std::string_view member_name, const Object& value) override;
    std::vector<std::string> attribute_names() const override;
    SourceModule* module() override { return this; }

    GlobalsView& get_globals(const EvalContext& here);
    /// The module `member_name` in this package, or null.
    SourceModule* submodule(const EvalContext& here, std::string_view member_name) const;
    /// Runs the statements that call, decorate with or assign to something called `word`, for their effect.
    /// Returns the errors of those that could not be run.
    std::vector<Diagnostic> run_mentions(const EvalContext& here, std::string_view word);

    const std::string name;
    const std::string path;
    /// Where relative imports start: the file's directory, or the package itself.
    const std::string directory;
    const bool is_package;
    /// What `wp.set_module_options` has set.
    Attributes options;
    /// Names that hold unless the source binds them.
    Attributes predefined;
    /// In a running program, the module's variables. Its statements then run in order, and none on demand.
    Frame* globals = nullptr;

private:
    class Outside;
    std::optional<Object> overridden(const EvalContext& here, std::string_view member_name) override;
    std::optional<Object> find_host_value(const EvalContext& here, std::string_view member_name);

    std::string_view text_;
    GlobalsView* globals_view_ = nullptr;
};

/// Parses the main file, and sets the import roots. An empty `path` is no file.
SourceModule& load_main(InterpreterContext& session, const std::string& path, std::string shown_as, std::string text);

/// Creates an empty module of a running program. `path` is as for `SourceModule`.
SourceModule& make_program_module(InterpreterContext& session, const std::string& name, const std::string& path,
                                  bool is_package = false);
/// Parses the host's constants.
void load_constants(InterpreterContext& session);

/// Initializes the modules that an Import or ImportFrom loads, and ignores errors, which matter only to its names.
/// An installed package other than the importer's waits until something needs it.
void initialize_imported_modules(const EvalContext& here, const Node& statement, SourceModule* importer);
/// The value that an Import or ImportFrom binds.
Object import(const EvalContext& here, const Node& statement, SourceModule* importer);
/// Runs an Import or ImportFrom of a running program. A module that does not exist raises `ImportError` if
/// `is_guarded`, and is otherwise reported where it is used.
void run_import(const EvalContext& here, const Node& statement, Frame& frame, bool is_guarded);
/// What `from ... import *` gives for one name.
std::optional<Object> import_starred(const EvalContext& here, const Node& statement, SourceModule* importer,
                                     std::string_view name);
/// Whether Python would get through the imports of a block. Fails if that depends on what is installed.
bool imports_succeed(const EvalContext& here, const Node& block, SourceModule* importer);

/// The value that the host gives to a plain or dotted name.
std::optional<Object> host_constant(const EvalContext& here, std::string_view name);

}  // namespace weft::frontend
