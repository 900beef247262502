#include "frontend/interpreter/modules.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/interpreter/library.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/program.h"
#include "frontend/limits.h"

namespace weft::frontend {
namespace {

namespace fs = llvm::sys::fs;
namespace paths = llvm::sys::path;

std::string joined(llvm::StringRef directory, const llvm::Twine& name) {
    llvm::SmallString<128> path(directory);
    paths::append(path, name);
    paths::remove_dots(path, true);
    return path.empty() ? "." : path.str().str();
}

std::string dotted(std::string_view outer, std::string_view inner) {
    return fmt::format("{}{}{}", outer, outer.empty() || inner.empty() ? "" : ".", inner);
}

/// Resolving a path takes a system call for each component, and a package's imports name the same files thousands of
/// times. So a result is reused for as long as the path leads to the same inode.
std::string real_path(llvm::StringRef path) {
    thread_local llvm::StringMap<std::pair<fs::UniqueID, std::string>> resolved_paths;
    fs::UniqueID id;
    if (fs::getUniqueID(path, id)) return path.str();
    auto& [resolved_id, resolved] = resolved_paths[path];
    if (llvm::SmallString<128> real; resolved.empty() || resolved_id != id) {
        resolved = fs::real_path(path, real) ? path.str() : real.str().str();
        resolved_id = id;
    }
    return resolved;
}

std::string get_directory(const std::string& path, bool is_package) {
    if (path.empty() || (is_package && paths::filename(path) != "__init__.py")) return path;
    return joined(paths::parent_path(path), "");
}

bool is_package_directory(llvm::StringRef directory) { return fs::is_regular_file(joined(directory, "__init__.py")); }

/// Reads a file or registers a directory, once for each real path.
SourceModule& load(const EvalContext& here, const std::string& path, const std::string& name, bool is_package) {
    InterpreterContext& session = here.session;
    const std::string key = real_path(path);
    if (auto* known = dynamic_cast<SourceModule*>(session.modules.lookup(key))) {
        known->initialize(here);
        return *known;
    }
    std::string text;
    if (!fs::is_directory(path)) {
        const auto buffer = llvm::MemoryBuffer::getFile(path, false, false);
        if (!buffer) fail(here.at, "cannot read '{}': {}", path, buffer.getError().message());
        text = (*buffer)->getBuffer().take_front(limits::source_bytes + 1);
    }
    if (session.program) {
        const Node& body = session.parse_module(path, std::move(text));
        SourceModule& module = make_program_module(session, name, path, is_package);
        session.modules[key] = &module;
        try {
            session.program->run_module(body, module);
        } catch (const CompileError&) {
            session.modules.erase(key);
            throw;
        }
        return module;
    }
    auto& loaded = session.make<SourceModule>(session, session.parse_outline(path, text), name, path, is_package);
    session.modules[key] = &loaded;
    loaded.initialize(here);
    return loaded;
}

SourceModule* find_in_directory(const EvalContext& here, llvm::StringRef directory, llvm::StringRef leaf,
                                const std::string& name, bool accept_namespace_package) {
    const std::string stem = joined(directory, leaf);
    if (is_package_directory(stem)) return &load(here, joined(stem, "__init__.py"), name, true);
    if (fs::is_regular_file(stem + ".py")) return &load(here, stem + ".py", name, false);
    return accept_namespace_package && fs::is_directory(stem) ? &load(here, stem, name, true) : nullptr;
}

bool is_installed_package(const InterpreterContext& session, std::string_view name) {
    return llvm::any_of(session.import_roots, [&](const std::string& root) {
        return (fs::exists(joined(root, name)) || fs::exists(joined(root, name) + ".py")) &&
               llvm::StringRef(real_path(root)).ends_with("-packages");
    });
}

void load_imported_modules(const EvalContext& here, const Node& statement, SourceModule* importer);

Object top_level(const EvalContext& here, const std::string& name) {
    if (std::optional<Object> library = library_module(here.session, name)) return *library;
    if (ProgramHost* program = here.session.program) {
        if (std::optional<Object> library = program->find_module(here, name)) return *library;
    }
    for (const auto& [statement, importer] : std::exchange(here.session.deferred_imports[name], {}))
        load_imported_modules(here, *statement, importer);
    for (const bool accept_namespace_package : {false, true}) {
        for (const std::string& root : here.session.import_roots) {
            if (SourceModule* found = find_in_directory(here, root, name, name, accept_namespace_package))
                return *found;
        }
    }
    return here.session.make<UnresolvedImport>(name);
}

/// The module that an import names. Nullopt if it should be a file in a package that Weft reads, but is not.
std::optional<Object> find_module(const EvalContext& here, llvm::StringRef path, SourceModule* importer) {
    const size_t dots = std::min(path.find_first_not_of('.'), path.size());
    llvm::SmallVector<llvm::StringRef> parts;
    path.drop_front(dots).split(parts, '.', -1, false);
    Object current;
    if (dots == 0) {
        current = top_level(here, parts.front().str());
        parts.erase(parts.begin());
    } else {
        if (!importer || importer->directory.empty())
            fail(here.at, "source that is in no file has no relative imports");
        std::string directory = importer->directory;
        llvm::StringRef name = importer->name;
        for (size_t level = importer->is_package ? 1 : 0; level < dots; ++level) {
            name = name.contains('.') ? name.rsplit('.').first : "";
            if (level > 0) directory = joined(directory, "..");
        }
        current = load(here, is_package_directory(directory) ? joined(directory, "__init__.py") : directory, name.str(),
                       true);
    }
    for (const llvm::StringRef part : parts) {
        if (const SourceModule* package = current.as<SourceModule>()) {
            if (package->globals && is_library_code(package->path)) {
                current = attribute(here, current, part);
                continue;
            }
            SourceModule* inner = package->submodule(here, part);
            if (!inner) return std::nullopt;
            current = *inner;
        } else {
            current = attribute(here, current, part);
        }
    }
    return current;
}

void load_imported_modules(const EvalContext& here, const Node& statement, SourceModule* importer) {
    try {
        const SourceModule* module = find_module(here, statement.text, importer).value_or(Object()).as<SourceModule>();
        if (!module || !statement.is(Syntax::ImportFrom)) return;
        if (!module->find_last_definition(statement[0].text) || module == importer)
            module->submodule(here, statement[0].text);
    } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): reported if a kernel needs the module.
    }
}

Object required_module(const EvalContext& here, std::string_view path, SourceModule* importer) {
    if (std::optional<Object> found = find_module(here, path, importer)) return *found;
    raise_error(here.at, "ModuleNotFoundError", "cannot find the module '{}'", path);
}

}  // namespace

/// What a module sees beyond its own names.
class SourceModule::Outside final : public Namespace {
public:
    explicit Outside(SourceModule& of, Namespace& builtins) : module_(of), builtins_(builtins) {}

    std::optional<Object> lookup(const EvalContext& here, std::string_view name) override {
        if (name == "__name__") return std::string_view(module_.name);
        std::optional<Object> given = find_in(module_.predefined, name);
        return given ? given : builtins_.lookup(here, name);
    }
    void add_names(std::vector<std::string>& names) const override { builtins_.add_names(names); }

private:
    SourceModule& module_;
    Namespace& builtins_;
};

SourceModule::SourceModule(InterpreterContext& session, const Node& body, std::string dotted_name, std::string file,
                           bool package)
    : LazyScope(body, session.make<Outside>(*this, python_builtins(session))),
      name(std::move(dotted_name)),
      path(std::move(file)),
      directory(get_directory(path, package)),
      is_package(package),
      text_(body.location.file->text()) {
    session.sources.push_back(this);
}

std::optional<Object> SourceModule::overridden(const EvalContext& here, std::string_view member_name) {
    if (globals && globals->variables.contains(member_name)) return globals->variables[member_name];
    return find_host_value(here, member_name);
}

std::optional<Object> SourceModule::find_host_value(const EvalContext& here, std::string_view member_name) {
    InterpreterContext& session = here.session;
    if (this == session.sources.front()) {
        std::optional<Object> given =
            session.options.host ? session.options.host->lookup(here, member_name) : std::nullopt;
        if (!given) given = host_constant(here, member_name);
        if (given) return given;
    }
    if (!session.constants.empty()) {
        if (std::optional<Object> given = host_constant(here, dotted(name, member_name))) return given;
    }
    return std::nullopt;
}

std::optional<Object> SourceModule::attribute(const EvalContext& here, std::string_view member_name) {
    // A package's `from . import x` asks the package itself for x.
    if (SourceModule* inner = is_being_defined(member_name) ? submodule(here, member_name) : nullptr)
        return Object(*inner);
    if (std::optional<Object> own = final_value(here, member_name)) return own;
    if (SourceModule* inner = submodule(here, member_name)) return Object(*inner);
    if (is_library_code(path) && !member_name.starts_with('_'))
        return UnresolvedImport(name).attribute(here, member_name);
    return member_name == "__name__" ? outer_.lookup(here, member_name) : std::nullopt;
}

void SourceModule::set_attribute(const EvalContext& here, std::string_view member_name, const Object& value) {
    if (!globals) return assign_externally(here, member_name, value);
    // The host's constant may refer to the module's own value.
    globals->variables[member_name] = value;
    if (const std::optional<Object> given = find_host_value(here, member_name))
        globals->variables[member_name] = *given;
}

std::vector<std::string> SourceModule::attribute_names() const {
    return globals ? std::vector<std::string>(globals->variables.keys().begin(), globals->variables.keys().end())
                   : own_names();
}

GlobalsView& SourceModule::get_globals(const EvalContext& here) {
    if (!globals_view_) globals_view_ = &here.session.heap.keep(here.session.make<GlobalsView>(*this));
    return *globals_view_;
}

void GlobalsView::set_item(const EvalContext& here, const Object& index, const Object& value) {
    module.set_attribute(here, to_text(here, index), value);
}

Object GlobalsView::subscript(const EvalContext& here, const Object& index) {
    std::optional<Object> found = module.lookup(here, to_text(here, index));
    if (!found) throw_unknown_name(here.at, to_text(here, index), module);
    return std::move(*found);
}

std::optional<Object> GlobalsView::attribute(const EvalContext& here, std::string_view name) {
    static constexpr LibraryEntry update{"update", LibraryEntry::any_number, [](const Call& call) {
                                             Call arguments = call;
                                             arguments.values.erase(arguments.values.begin());
                                             const Object added = frontend::call(
                                                 *python_builtins(call.session).lookup(call, "dict"), arguments);
                                             for (const Object& key : frontend::items(call, added))
                                                 call.values[0].as<GlobalsView>()->module.set_attribute(
                                                     call, to_text(call, key), frontend::subscript(call, added, key));
                                             return Object();
                                         }};
    if (name != update.name) return std::nullopt;
    return Object(here.session.make<Partial>(here.session.make<LibraryFunction>(update), Objects{*this}));
}

SourceModule* SourceModule::submodule(const EvalContext& here, std::string_view member_name) const {
    const auto is_separator = [](char c) { return c == '.' || c == '\0' || paths::is_separator(c); };
    if (!is_package || member_name.empty() || llvm::any_of(member_name, is_separator)) return nullptr;
    return find_in_directory(here, directory, member_name, dotted(name, member_name), true);
}

std::vector<Diagnostic> SourceModule::run_mentions(const EvalContext& here, std::string_view word) {
    std::vector<Diagnostic> failures;
    if (text_.find(word) == std::string_view::npos) return failures;
    const auto has_word = [&](const Node& node) {
        if (node.is(Syntax::Assign)) return node[1].is(Syntax::Attribute) && node[1].text == word;
        return (node.is(Syntax::Call) && last_name(node) == word) ||
               (is_definition(node.kind) &&
                llvm::any_of(node.decorators(), [&](const Node* decorator) { return last_name(*decorator) == word; }));
    };
    for (size_t site = 0; site < statement_count(); ++site) {
        const Node& node = statement(site);
        try {
            const bool is_selected = is_definition(node.kind) ? has_word(node) : any_node(node, has_word);
            if (is_selected && is_reached(here, site)) run(here, site);
        } catch (const CompileError& failure) {
            failures.push_back(failure.diagnostics().front());
        }
    }
    return failures;
}

void load_constants(InterpreterContext& session) {
    for (const auto& [name, expression] : session.options.constants) {
        session.constants[name] = &session.parse_text(fmt::format("<constant {}>", name), expression);
    }
}

SourceModule& make_program_module(InterpreterContext& session, const std::string& name, const std::string& path,
                                  bool is_package) {
    auto& module =
        session.heap.keep(session.make<SourceModule>(session, session.parse_module(path, ""), name, path, is_package));
    module.globals = &session.heap.keep(session.make<Frame>(module));
    module.predefined["__file__"] = session.intern(path);
    return module;
}

SourceModule& load_main(InterpreterContext& session, const std::string& path, std::string shown_as, std::string text) {
    const Node& body = session.parse_module(std::move(shown_as), std::move(text));
    load_constants(session);
    const bool is_package = paths::filename(path) == "__init__.py";
    std::string name = is_package ? "" : paths::stem(body.location.file->path()).str();
    if (!path.empty()) {
        const std::string own = get_directory(path, is_package);
        std::string root = own;
        // One level may lack `__init__.py`, as directories of examples and tests often do.
        const auto is_inside_package = [&] {
            return is_package_directory(root) || is_package_directory(joined(root, ".."));
        };
        while (is_inside_package() && real_path(root) != real_path(joined(root, ".."))) {
            name = dotted(paths::filename(real_path(root)), name);
            root = joined(root, "..");
        }
        // A module of a package sees the package before its neighbours; a script, its neighbours first.
        session.import_roots = is_package_directory(own) ? std::vector{root, own} : std::vector{own, root};
    }
    llvm::append_range(session.import_roots, session.options.import_roots);
    // The file is imported, not run, whatever it is called.
    auto& main = session.make<SourceModule>(session, body, name == "__main__" ? "main" : name, path, is_package);
    if (path.empty()) {
        main.predefined["wp"] = *library_module(session, "warp");
    } else {
        session.modules[real_path(path)] = &main;
    }
    const EvalContext here{session, body.location};
    const InterpreterContext::RecordScope recording(session);
    try {
        // Python initializes the packages around a module first, and those may import it.
        if (!path.empty() && is_package_directory(main.directory) && !name.empty()) find_module(here, name, nullptr);
    } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): reported if a kernel needs the package.
    }
    main.initialize(here);
    return main;
}

void initialize_imported_modules(const EvalContext& here, const Node& statement, SourceModule* importer) {
    const llvm::StringRef package = llvm::StringRef(statement.text).split('.').first;
    const bool is_own = package.empty() || package == llvm::StringRef(importer->name).split('.').first;
    if (is_own || !is_installed_package(here.session, package)) return load_imported_modules(here, statement, importer);
    here.session.deferred_imports[package].emplace_back(&statement, importer);
}

Object import(const EvalContext& here, const Node& statement, SourceModule* importer) {
    if (statement.is(Syntax::ImportFrom)) {
        const Object from = required_module(here, statement.text, importer);
        if (!from.as<SourceModule>()) return attribute(here, from, statement[0].text);
        const bool was_running = from.as<SourceModule>()->is_being_defined(statement[0].text);
        try {
            return attribute(here, from, statement[0].text);
        } catch (const CompileError& failure) {
            if (!was_running) throw;
            throw with_note(failure, "imported again here", here.at);
        }
    }
    return required_module(
        here, statement.children[0] ? statement.text : statement.text.substr(0, statement.text.find('.')), importer);
}

void run_import(const EvalContext& here, const Node& statement, Frame& frame, bool is_guarded) {
    const bool is_star = statement.is(Syntax::ImportFrom) && statement[0].text == "*";
    const Object module = required_module(here, statement.text, frame.module());
    const Object imported = is_star ? module : import(here, statement, frame.module());
    for (const Object* object : {&module, &imported}) {
        const UnresolvedImport* missing = object->as<UnresolvedImport>();
        if (missing && is_guarded && !missing->has_constants(here.session))
            raise_error(here.at, "ModuleNotFoundError", "No module named '{}'", missing->name);
    }
    if (!is_star) return visit_bound_names(statement, [&](std::string_view name) { frame.bind(here, name, imported); });
    require_known(here, module);
    for (const std::string& name : module.as<HeapObject>()->attribute_names()) {
        if (name.starts_with('_') && !module.as<SourceModule>()) continue;
        if (const std::optional<Object> value = import_starred(here, statement, frame.module(), name))
            frame.bind(here, name, *value);
    }
}

std::optional<Object> import_starred(const EvalContext& here, const Node& statement, SourceModule* importer,
                                     std::string_view name) {
    if (name == "__all__") return std::nullopt;
    const EvalContext there{here.session, statement.location};
    const InterpreterContext::RecursionGuard step(there);
    const Object from = required_module(there, statement.text, importer);
    SourceModule* source = from.as<SourceModule>();
    if (!source) {
        std::optional<Object> found = find_attribute(there, from, name);
        return found && found->as<UnresolvedImport>() ? std::nullopt : found;
    }
    if (const std::optional<Object> listed =
            source->is_being_defined("__all__") ? std::nullopt : source->final_value(there, "__all__")) {
        return compare(there, Operator::In, name, *listed) ? source->attribute(there, name) : std::nullopt;
    }
    return name.starts_with('_') || source->is_being_defined(name) ? std::nullopt : source->final_value(there, name);
}

bool imports_succeed(const EvalContext& here, const Node& block, SourceModule* importer) {
    for (const Node* statement : block.children) {
        if (!statement->is(Syntax::Import) && !statement->is(Syntax::ImportFrom)) continue;
        const EvalContext there{here.session, statement->location};
        const std::optional<Object> found = find_module(there, statement->text, importer);
        if (!found) return false;
        if (const UnresolvedImport* foreign = found->as<UnresolvedImport>();
            foreign && !foreign->has_constants(here.session)) {
            fail(
                error(there.at, "a kernel depends on whether Python can import '{}', which Weft cannot find",
                      statement->text)
                    .help("add its directory with -I DIR, or give the constant that depends on it with -D NAME=VALUE"));
        }
        const bool names_one = statement->is(Syntax::ImportFrom) && (*statement)[0].text != "*";
        if (names_one && !find_attribute(there, *found, (*statement)[0].text)) return false;
    }
    return true;
}

std::optional<Object> host_constant(const EvalContext& here, std::string_view name) {
    InterpreterContext& session = here.session;
    const auto found = session.constants.find(name);
    if (found == session.constants.end() || !found->second) return std::nullopt;
    // Hidden meanwhile, so that `-D N=N*2` means the file's own N.
    const Node* expression = found->second;
    const llvm::SaveAndRestore<const Node*> hidden(found->second, nullptr);
    auto& scope = session.make<Frame>(session.sources.front()->frozen(here));
    scope.variables["wp"] = *library_module(session, "warp");
    return evaluate(session, *expression, scope);
}

}  // namespace weft::frontend
