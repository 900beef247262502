#pragma once

#include <span>

#include "frontend/interpreter/context.h"

// The modules that Weft knows without reading them: Python's builtins, `warp`, and the few standard ones that
// constants are made with.
namespace weft::frontend {

struct LibraryEntry {
    static constexpr size_t any_number = SIZE_MAX;

    std::string_view name;
    size_t max_arguments = 0;
    /// Null for a name that only has to exist, such as `IntEnum`.
    Object (*call)(const Call&) = nullptr;
    Object (*subscript)(const EvalContext&, const Object&) = nullptr;
};

const LibraryEntry* find_entry(std::span<const LibraryEntry> table, std::string_view name);

/// A function or class of a library module.
class LibraryFunction final : public HeapObject {
public:
    explicit LibraryFunction(const LibraryEntry& of) : entry(of) {}

    std::string describe() const override { return fmt::format("the function '{}'", entry.name); }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    Object call(const Call& call) override;
    Object subscript(const EvalContext& here, const Object& index) override;
    std::optional<std::string> format(const EvalContext& here, TextStyle style) override;

    const LibraryEntry& entry;
};

bool is_library_function(const Object& object, std::string_view name);

/// A function with its first arguments given: a bound method, or a decorator with its options.
class Partial final : public HeapObject {
public:
    Partial(Object callee, Objects arguments) : function(std::move(callee)), leading(std::move(arguments)) {}

    std::string describe() const override { return "a method"; }
    Object call(const Call& call) override;
    void visit_references(ReferenceVisitor visit) override {
        visit(function);
        llvm::for_each(leading, visit);
    }

    Object function;
    Objects leading;
};

/// Something from a package that Weft cannot read. It may be passed around; using its value is an error.
class UnresolvedImport final : public HeapObject {
public:
    explicit UnresolvedImport(std::string dotted, bool computed = false)
        : name(std::move(dotted)), is_computed(computed) {}

    std::string describe() const override { return fmt::format("'{}'", name); }
    std::optional<Object> attribute(const EvalContext& here, std::string_view member_name) override;
    Object call(const Call& call) override;
    Object subscript(const EvalContext& here, const Object& index) override;
    void set_attribute(const EvalContext& here, std::string_view member_name, const Object& value) override;

    /// Whether the host supplies constants for some of its attributes.
    bool has_constants(const InterpreterContext& session) const;

    const std::string name;
    /// Whether it is the result of a call or a subscript, which no host constant can name.
    const bool is_computed;
};

/// What `wp.static` sees of a kernel's variable: its type, but not its value.
class RunTimeValue final : public HeapObject {
public:
    RunTimeValue(std::string_view variable, ir::Type of) : name(variable), type(std::move(of)) {}

    std::string describe() const override { return fmt::format("the variable '{}'", name); }
    std::optional<Object> attribute(const EvalContext& here, std::string_view member_name) override;

    const std::string_view name;
    const ir::Type type;
};

/// Throws an error that gives the cause if `object` is an `UnresolvedImport` or a `RunTimeValue`.
void require_known(const EvalContext& here, const Object& object);

/// A module of tables.
class Library final : public HeapObject, public Namespace {
public:
    struct Contents {
        std::string_view name;
        std::span<const LibraryEntry> natives;
        /// The names that are not natives.
        std::optional<Object> (*others)(const EvalContext&, std::string_view) = nullptr;
        std::vector<std::string> (*other_names)() = nullptr;
        /// Whether a name that is missing may yet exist in Python, and so is an `UnresolvedImport`.
        bool is_partial = true;
    };

    Library(const Contents& of, ProgramHost* program) : contents_(of), program_(program) {}

    std::string describe() const override { return fmt::format("the module '{}'", contents_.name); }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    void set_attribute(const EvalContext& here, std::string_view name, const Object& value) override;
    std::vector<std::string> attribute_names() const override;
    std::optional<Object> lookup(const EvalContext& here, std::string_view name) override {
        return attribute(here, name);
    }
    void add_names(std::vector<std::string>& names) const override { llvm::append_range(names, attribute_names()); }

private:
    const Contents& contents_;
    ProgramHost* program_;
    Attributes made_;
};

std::optional<Object> library_module(InterpreterContext& session, std::string_view name);
Namespace& python_builtins(InterpreterContext& session);
/// Whether the object is a library or foreign module, whose state the file's statements do not concern.
bool is_library(const Object& object);
/// Whether an argument changes nothing for Weft, and so need not be evaluated.
bool ignores_keyword(const Object& callee, std::string_view keyword);

/// The name of Python's own type of `value`, such as `list`, or nothing.
std::string_view get_builtin_type_name(const Object& value);

// The tables, one file each.
const Library::Contents& builtin_contents();
std::span<const Library::Contents> standard_contents();
std::span<const Library::Contents> warp_contents();

}  // namespace weft::frontend
