#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/diagnostics/diagnostic.h"
#include "ir/launch/kernel.h"

// From Python source to IR in pre-SSA form. This header is all that the rest of Weft sees of the front end.
namespace weft::frontend {

class Namespace;

struct ModuleOptions {
    /// Searched after the file's own directory and the directory that holds its outermost package.
    std::vector<std::string> import_roots;
    /// Each a name and an expression. A plain name overrides the file's own; a dotted one, such as
    /// `mujoco.mjMINVAL`, substitutes for part of a package.
    std::vector<std::pair<std::string, std::string>> constants;
    /// Asked for free names before the file is (frontend/interpreter/object.h).
    std::shared_ptr<Namespace> host;
};

struct KernelParameter {
    std::string name;
    /// Absent if the parameter is generic.
    std::optional<ir::Type> type;
    /// The annotation, for messages.
    std::string annotation;
};

struct KernelSignature {
    ir::Location location;
    std::vector<KernelParameter> parameters;
    /// For a generic kernel, the argument types that `wp.overload` declares.
    std::vector<std::vector<ir::Type>> overloads;
};

struct KernelRequest {
    /// One for each parameter. May be left empty unless the kernel is generic.
    std::vector<ir::Type> argument_types;
    int block_dim = 256;
    /// Whether custom gradients and replays are lowered too.
    bool backward = false;
};

struct LoweredKernel {
    ir::Kernel kernel;
    std::vector<ir::Diagnostic> warnings;
    /// Whether another `block_dim` would give other IR.
    bool uses_block_dim = false;
};

/// What an expression evaluates to.
struct EvaluatedValue {
    struct None {};
    /// A Python number or bool, which has no kernel type yet: a Bool, an I64, a U64 if too large for that, or an F64.
    struct Number {
        ir::Constant constant;
    };
    /// A scalar, vector, matrix, quaternion or transform.
    struct TypedConstant {
        ir::Type type;
        std::vector<ir::Constant> parts;
    };
    /// A list or a tuple.
    struct List {
        std::vector<EvaluatedValue> items;
    };
    /// A call of a struct type. Each name is one of its fields; those left out are zero.
    struct StructConstant {
        ir::Type type;
        std::vector<std::string> names;
        std::vector<EvaluatedValue> values;
    };
    /// A call of one of the caller's functions. A positional argument has an empty keyword.
    struct Call {
        std::string function;
        std::vector<std::string> keywords;
        std::vector<EvaluatedValue> arguments;
    };

    /// A kernel of the main file.
    struct Kernel {
        std::string name;
    };

    std::variant<None, Number, TypedConstant, std::string, ir::Type, List, StructConstant, Call, Kernel> value;
};

/// One source file and whatever it imports. Methods throw `ir::CompileError`, and any thread may call them.
/// Locations in errors, warnings and IR point into the module, so it must outlive them.
class Module {
public:
    explicit Module(ModuleOptions options = {});
    ~Module();
    Module(const Module&) = delete;
    Module& operator=(const Module&) = delete;

    /// Parses the main file, once. `text` is its contents, and `path` tells where its imports are.
    void load_file(const std::string& path, std::string text);
    /// Like `load_file`, for text that is in no file: `wp` is predefined, and imports come from the import roots only.
    void load_string(const std::string& name, std::string text);

    /// The paths of the files read so far, the main one first.
    std::vector<std::string> files();

    /// In the order of the source.
    std::vector<std::string> kernel_names();
    /// `kernel` is one of those names.
    KernelSignature signature(std::string_view kernel);
    LoweredKernel lower(std::string_view kernel, const KernelRequest& request = {});

    /// Evaluates text in the module's scope. Calls of `functions`, such as `zeros`, come back as a `Call`, and
    /// so does a bare mention of one. A dotted name, such as `wp.array`, is matched as written.
    EvaluatedValue evaluate(std::string_view expression, llvm::ArrayRef<std::string_view> functions = {});

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace weft::frontend
