#include "runtime/cuda/nvrtc.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "runtime/core/code_cache.h"
#include "runtime/core/errors.h"
#include "runtime/cuda/driver.h"
#include "weft/gpu.h"

namespace weft::cuda {
namespace {

using ProgramHandle = struct OpaqueProgram*;

/// From here on NVRTC keeps a cache of its own, and starts the driver to do so, unless it is told not to.
constexpr int first_caching_version = 12090;
/// From here on its optimiser can be shortened, while ptxas keeps all of its own.
constexpr int first_version_with_levels = 13000;
constexpr int compilation_failed = 6;

struct ExtraDirectories {
    std::mutex mutex;
    std::vector<std::string> paths;
};

ExtraDirectories& get_extra_directories() {
    static ExtraDirectories& directories = *new ExtraDirectories;
    return directories;
}

/// A driver rejects the code of a later major version, so such an NVRTC comes last. It can still write listings.
std::vector<std::string> get_nvrtc_search_paths() {
    std::vector<std::string> directories{""};
    {
        const std::scoped_lock lock(get_extra_directories().mutex);
        for (const std::string& path : get_extra_directories().paths) directories.push_back(path + '/');
    }
    const char* home = std::getenv("CUDA_HOME");
    directories.push_back(fmt::format("{}/lib64/", home ? home : "/usr/local/cuda"));

    std::array majors{13, 12};
    try {
        if (get_driver_version() / 1000 < majors[0]) std::ranges::reverse(majors);
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): without a driver, any version will do.
    }
    std::vector<std::string> paths;
    for (const int major : majors) {
        for (const std::string& directory : directories)
            paths.push_back(fmt::format("{}libnvrtc.so.{}", directory, major));
    }
    return paths;
}

int get_version(const Library& library) {
    int major = 0, minor = 0;
    reinterpret_cast<int (*)(int*, int*)>(library.find("nvrtcVersion"))(&major, &minor);
    return 1000 * major + 10 * minor;
}

void require_supported_version(const Library& library) {
    if (const int version = get_version(library); version < min_cuda_version) {
        throw DeviceError(fmt::format("NVRTC {} is too old; Weft needs CUDA {} or later", format_version(version),
                                      format_version(min_cuda_version)));
    }
}

class Nvrtc {
public:
    Nvrtc() {
        // NVRTC opens this by name, which does not search its own directory in every distribution.
        const std::filesystem::path builtins =
            std::filesystem::path(library.path()).replace_filename("libnvrtc-builtins.so." + format_version(version));
        dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
        int count = 0;
        call("nvrtcGetNumSupportedArchs", &count);
        architectures.resize(count);
        call("nvrtcGetSupportedArchs", architectures.data());
        std::erase_if(architectures, [](int known) { return known < min_architecture; });
    }

    template <class... Arguments>
    int attempt(const char* name, Arguments... arguments) const {
        return reinterpret_cast<int (*)(Arguments...)>(library.find(name))(arguments...);
    }

    template <class... Arguments>
    void call(const char* name, Arguments... arguments) const {
        if (const int result = attempt(name, arguments...))
            throw DeviceError(fmt::format("{} failed: {}", name, describe(result)));
    }

    const char* describe(int result) const {
        return reinterpret_cast<const char* (*)(int)>(library.find("nvrtcGetErrorString"))(result);
    }

    /// Calls `nvrtcGet<what>Size` and `nvrtcGet<what>`, and returns the bytes.
    std::string fetch(ProgramHandle program, const std::string& what, bool is_text) const {
        size_t size = 0;
        call(("nvrtcGet" + what + "Size").c_str(), program, &size);
        std::string bytes(size, '\0');
        call(("nvrtcGet" + what).c_str(), program, bytes.data());
        if (is_text && bytes.ends_with('\0')) bytes.pop_back();
        return bytes;
    }

    Library library{"NVRTC, the CUDA toolkit's compiler,", "WEFT_NVRTC", get_nvrtc_search_paths(),
                    require_supported_version};
    int version = get_version(library);
    std::vector<int> architectures;  ///< In rising order.
};

const Nvrtc& nvrtc() {
    static const Nvrtc& opened = *new Nvrtc;
    return opened;
}

std::string run_nvrtc(const Program& program, const std::vector<const char*>& options, bool as_cubin) {
    ProgramHandle handle = nullptr;
    nvrtc().call("nvrtcCreateProgram", &handle, program.source.c_str(), "kernel.cu", 0, nullptr, nullptr);
    const llvm::scope_exit destroy([&] { nvrtc().attempt("nvrtcDestroyProgram", &handle); });
    const int result = nvrtc().attempt("nvrtcCompileProgram", handle, static_cast<int>(options.size()), options.data());
    if (result == 0) return nvrtc().fetch(handle, as_cubin ? "CUBIN" : "PTX", !as_cubin);

    const std::string log = llvm::StringRef(nvrtc().fetch(handle, "ProgramLog", true)).trim().str();
    if (result != compilation_failed)
        throw DeviceError(fmt::format("NVRTC failed: {}\n{}", nvrtc().describe(result), log));
    if (program.natives.empty()) throw ir::InternalError("NVRTC rejected the generated code:\n" + log);
    const auto named =
        llvm::find_if(program.natives, [&](const NativeText& text) { return log.starts_with(text.label); });
    const ir::Location at = (named == program.natives.end() ? program.natives.front() : *named).location;
    throw ir::CompileError(
        ir::Diagnostic{.location = at, .message = "NVRTC rejects the text of a native function"}.note(log));
}

}  // namespace

Target Target::named(std::string_view name, bool as_cubin) {
    llvm::StringRef rest = name;
    uint16_t number = 0;
    if (!rest.consume_front("sm_") || rest.consumeInteger(10, number) ||
        !(rest.empty() || rest == "a" || rest == "f")) {
        runtime::throw_argument_error("invalid GPU architecture '{}'; expected a name such as sm_90", name);
    }
    if (number < min_architecture)
        runtime::throw_argument_error("{} is too old; Weft needs sm_{} or later", name, min_architecture);
    return {number, rest.str(), as_cubin};
}

Target Target::for_gpu(int architecture) {
    const int known = *std::prev(llvm::upper_bound(nvrtc().architectures, architecture));
    return {known, "", known == architecture};
}

std::string compile(const Program& program, const Target& target) {
    if (!llvm::is_contained(nvrtc().architectures, target.architecture)) {
        const auto names =
            llvm::map_range(nvrtc().architectures, [](int known) { return fmt::format("sm_{}", known); });
        runtime::throw_argument_error("NVRTC {}.{} does not know the architecture sm_{}; it knows {}",
                                      nvrtc().version / 1000, nvrtc().version % 1000 / 10, target.architecture,
                                      llvm::join(names, ", "));
    }
    const std::string architecture =
        fmt::format("-arch={}_{}{}", target.is_cubin ? "sm" : "compute", target.architecture, target.suffix);
    // The IR has already decided where to fuse.
    std::vector<const char*> options{architecture.c_str(), "-std=c++17", "-minimal", "-fmad=false", "-w"};
    if (nvrtc().version >= first_caching_version) options.push_back("-no-cache");
    if (nvrtc().version >= first_version_with_levels && !program.needs_optimizer) {
        options.insert(options.end(), {"-Ofc=min", "-Xptxas=-Ofc=0"});
    }
    if (target.has_lines) options.push_back("-lineinfo");

    const auto produce = [&] { return run_nvrtc(program, options, target.is_cubin); };
    if (!runtime::cache_is_enabled()) return produce();
    std::string key = fmt::format("{} {}", nvrtc().library.path(), nvrtc().version);
    for (const char* option : options) key.append(" ").append(option);
    return runtime::cached_code(key + '\n' + program.source, produce);
}

void require_driver_accepts(const Target& target) {
    // A driver loads the cubins of its own major version, but no PTX that is newer than itself.
    const int required = target.is_cubin ? nvrtc().version / 1000 * 1000 : nvrtc().version;
    if (get_driver_version() >= required) return;
    throw DeviceError(
        fmt::format("the driver is for CUDA {}, and NVRTC's code needs {}; update the driver, or set "
                    "WEFT_NVRTC to an older NVRTC",
                    format_version(get_driver_version()), format_version(required)));
}

}  // namespace weft::cuda

int weft::get_nvrtc_version() { return cuda::nvrtc().version; }

void weft::add_nvrtc_directory(std::string directory) {
    const std::scoped_lock lock(cuda::get_extra_directories().mutex);
    cuda::get_extra_directories().paths.push_back(std::move(directory));
}
