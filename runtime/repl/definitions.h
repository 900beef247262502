#pragma once

#include <string>
#include <vector>

#include "frontend/syntax/ast.h"

namespace weft::repl {

/// The parameter annotations of a `@wp.func`, which tell its overloads apart. Empty for any other statement.
std::string get_overload_key(const frontend::Node& statement);

/// A top-level statement that defines a function, a class, a type alias or an import, or that sets an option.
struct Definition {
    explicit Definition(const frontend::Node& of);

    bool mentions(std::string_view mentioned) const;
    /// Whether running the statement reads the name `dependency`, as an annotation does but a function's body does not.
    bool depends_on(std::string_view dependency) const;

    const frontend::Node* statement;
    std::string name, overload_key, text;
    /// Whether it defines part of the kernel language, and so runs again when something that it depends on changes.
    bool follows_dependencies = false;
};

/// The definitions of a session, in an order in which they can run.
struct Definitions {
    /// Replaces any entry that binds the same name; a function with other parameter types is an overload.
    void add(Definition added);
    void remove(std::string_view name);

    bool contains(std::string_view name) const;
    bool mentions(std::string_view name) const;
    /// Returns the source of the entries that bind `name`, or of all entries if `name` is empty.
    std::string get_text(std::string_view name = {}) const;

    std::vector<Definition> entries;
};

}  // namespace weft::repl
