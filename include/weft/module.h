#pragma once

#include "weft/host_function.h"
#include "weft/kernel.h"

namespace weft {

struct ModuleOptions {
    /// What diagnostics call source that is given as a string.
    std::string name = "<source>";
    /// Directories in which to look for imports, after the file's own.
    std::vector<std::string> import_roots;
    /// Constants, each a name and an expression. A dotted name replaces a package that Weft cannot read.
    std::vector<std::pair<std::string, std::string>> constants;
    /// The host's own functions, for kernels on the CPU to call.
    HostFunctions host_functions;
};

/// A parsed source file. Its code is freed when it and its kernels are gone.
class WEFT_API Module : public Handle<runtime::ModuleState> {
public:
    using Handle::Handle;

    Device device() const;
    /// In the order of the source.
    std::vector<std::string> kernel_names() const;
    Kernel operator[](std::string_view kernel) const;

    /// The type that an expression in the module's scope names, such as `Particle` or `wp.vec3`.
    Type type(std::string_view expression) const;
    /// An expression in the module's scope, as a value of a type. Arrays are written `[1, 2, 3]`, `zeros(64, 64)`,
    /// `"x.npy"`, `indexed(array, indices...)` or `fabric(buckets...)`, and are made on the module's device.
    /// Text that ends in `.npy` is a path. Without a type, the expression decides, with `dtype=` where it must.
    Value evaluate(std::string_view expression, const std::optional<Type>& type = {}) const;

    /// The files that the module and `evaluate` have read so far.
    std::vector<std::string> files() const;
};

/// Parses source, throwing `CompileError` if it is not Python. The text may be indented as a whole, loses a first
/// line that is empty, and need not import `wp`.
WEFT_API Module compile(const Device& device, std::string_view source, const ModuleOptions& options = {});
/// Parses a file, which may import its neighbours.
WEFT_API Module compile_file(const Device& device, const std::string& path, const ModuleOptions& options = {});

/// Such as `0.1.0`.
WEFT_API const char* version();

}  // namespace weft
