#pragma once

#include <deque>
#include <mutex>

#include "frontend/frontend.h"
#include "frontend/request_mutex.h"
#include "ir/launch/specialization.h"
#include "runtime/core/backend.h"
#include "runtime/core/types.h"

namespace weft::runtime {

struct LoadedDerivative;
struct LoadedTangentKernel;

/// A kernel's IR for some argument types and options, and its code on one device.
struct Variant {
    /// All that can make two variants of a kernel differ.
    struct Key {
        std::vector<ir::Type> argument_types;  ///< Empty unless the kernel is generic.
        Device* device;
        CodeOptions code;
        bool deterministic;
        bool unchecked;
        bool is_for_cpu;        ///< False for the listings of GPU code that a kernel on the CPU can give.
        bool backward = false;  ///< Lowered for autodiff, with custom gradients and builtins' rules.

        bool operator==(const Key&) const = default;
    };

    Key key;
    ir::Kernel kernel;
    std::vector<ir::Diagnostic> warnings;
    ir::Type argument_block;
    std::shared_ptr<Executable> executable;
    std::vector<ir::ArrayArgument> written;
    /// The key's, or 1 if a native function assumes one lane per block.
    int block_dim;
    std::vector<ir::Diagnostic> remarks;
    /// Whether the kernel looks up object ids, and whether it may write to the objects' arrays.
    bool uses_objects, writes_objects;
    /// Guarded by the source's mutex.
    mutable std::vector<std::shared_ptr<const LoadedDerivative>> derivatives;
    mutable std::vector<std::shared_ptr<const LoadedTangentKernel>> tangent_kernels;
};

/// Loads `kernel`, which is in SSA form, on the device of `key`.
Variant load_variant(const Variant::Key& key, const ir::Kernel& kernel, std::vector<ir::Diagnostic> warnings);

/// One kernel of a source, shared by its handles with whatever options.
struct KernelSource {
    std::shared_ptr<frontend::Module> module;
    std::string name;
    frontend::KernelSignature signature;
    std::shared_ptr<const HostFunctions> host_functions;

    frontend::RequestMutex mutex;  ///< Guards the list; a variant does not move once it is there.
    std::deque<Variant> variants;
};

/// What a `Kernel` is, apart from its cache.
struct KernelSettings {
    std::shared_ptr<KernelSource> source;
    Device* device;
    LaunchOptions options;
    std::vector<Parameter> parameters;
    /// Whether a parameter still lacks its type.
    bool is_generic;
};

struct KernelState : KernelSettings {
    explicit KernelState(KernelSettings settings) : KernelSettings(std::move(settings)) {}

    /// Lowers the kernel the first time. The result lives as long as `source`.
    const Variant& variant() const;
    const Variant& backward_variant() const;

private:
    mutable std::atomic<const Variant*> variant_ = nullptr;
};

/// Rejects options that are out of range, and sets a default `output` if there is none.
void validate_launch_options(LaunchOptions& options);

void require_argument_count(const Kernel& kernel, size_t count);

Kernel make_kernel(std::shared_ptr<frontend::Module> module, std::string name, Device& device,
                   std::shared_ptr<const HostFunctions> host_functions = {});

}  // namespace weft::runtime
