// Compiling a module's CUDA C++ for the host, and launching its kernels.
#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <utility>

#include "driver.h"
#include "image.h"
#include "threads.h"

using namespace emulator;

struct CUfunc_st {
    const Entry* entry;
    CUcontext context;
    bool has_static_shared;
    std::weak_ptr<void> library;
    unsigned max_shared_bytes = 48 << 10;
};

struct CUmod_st {
    std::shared_ptr<void> library;
    CUcontext context;
    bool has_static_shared;
    std::map<std::string, CUfunc_st> functions;
};

namespace {

constexpr unsigned max_parameter_bytes = 32764;
/// Of one multiprocessor, as if registers limited every kernel.
constexpr int max_resident_threads = 384, max_resident_blocks = 16;

unsigned last_block_dim = 0;

/// The source that is attached to an image, without the prelude's inline PTX and with an `Entry` for each kernel.
std::string host_source(const char* image) {
    const char* const mark = std::strstr(image + get_cubin_size(image), std::string(source_mark).c_str());
    require(mark, CUDA_ERROR_INVALID_IMAGE, "the image is not from the emulated NVRTC");
    std::istringstream lines(mark + source_mark.size());
    std::string source, entries, space;
    bool is_in_ptx_function = false;
    for (std::string line; std::getline(lines, line);) {
        line.erase(0, 2);
        const std::string_view head = std::string_view(line).substr(0, line.find('('));
        const bool starts_ptx_function = head.starts_with("__device__") && head.contains(" hw_");
        if (const size_t previous = source.rfind('\n', source.size() - 2) + 1;
            starts_ptx_function && source.compare(previous, 9, "template ") == 0)
            source.erase(previous, source.size() - 1 - previous);
        if (starts_ptx_function || is_in_ptx_function) {
            is_in_ptx_function = starts_ptx_function ? !line.ends_with('}') : line != "}";
            line.clear();
        }
        if (space.empty() && line.starts_with("namespace ")) space = "using " + line.substr(0, line.size() - 2) + ";\n";
        if (line.starts_with("extern \"C\" __global__")) {
            const size_t end =
                line.find('(', line.starts_with("extern \"C\" __global__ void __launch_bounds__") ? line.find(')') : 0);
            const size_t start = line.rfind(' ', end) + 1;
            entries += "EMULATOR_ENTRY(" + line.substr(start, end - start) + ")\n";
        }
        source += line + '\n';
    }
    return source + space + entries;
}

/// The path of a shared library made of the source. Undefined arithmetic and misaligned accesses trap.
std::string compile(const std::string& source, int architecture) {
    const std::string command = "'" EMULATOR_COMPILER
                                "' -x c++ -std=c++17 -O0 -w -pipe -fPIC -shared -nostdinc -nostdlib "
                                "-fno-exceptions -fno-asynchronous-unwind-tables -fvisibility=hidden -ffp-contract=off "
                                "-fsanitize=alignment,signed-integer-overflow,shift-exponent "
                                "-fsanitize-undefined-trap-on-error -include '" EMULATOR_DIRECTORY
                                "/device.h' "
                                "-D__CUDA_ARCH__=" +
                                std::to_string(10 * architecture);
    const std::string path = cache_path(EMULATOR_HEADERS_HASH + command + source, ".so");
    if (std::filesystem::exists(path)) return path;
    const std::string draft = path + std::to_string(getpid()), input = draft + ".cu";
    std::ofstream(input) << source;
    // NOLINTNEXTLINE(bugprone-command-processor): the words come from the build.
    const int status = std::system((command + " '" + input + "' -o '" + draft + "'").c_str());
    require(status == 0, CUDA_ERROR_INVALID_IMAGE, "the host's compiler rejects the kernel");
    std::filesystem::remove(input);
    std::filesystem::rename(draft, path);
    return path;
}

/// A launch's own copy of its parameters.
struct Parameters {
    Parameters(const Entry& entry, void** given) {
        std::vector<size_t> offsets;
        size_t size = 0;
        for (int n = 0; n < entry.parameter_count; ++n) {
            offsets.push_back((size + entry.alignments[n] - 1) / entry.alignments[n] * entry.alignments[n]);
            size = offsets.back() + entry.sizes[n];
        }
        require(size <= max_parameter_bytes, CUDA_ERROR_INVALID_VALUE, "the parameters are too large");
        bytes.resize(size);
        for (size_t n = 0; n < offsets.size(); ++n)
            addresses.push_back(std::memcpy(&bytes[offsets[n]], given[n], entry.sizes[n]));
    }

    std::vector<char> bytes;
    std::vector<void*> addresses;
};

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    return call([&] {
        require_safe_to_call();
        const std::string source = host_source(static_cast<const char*>(image));
        void* library = dlopen(compile(source, current_context()->architecture).c_str(), RTLD_NOW | RTLD_LOCAL);
        if (!library) die(dlerror());
        *static_cast<Machine**>(dlsym(library, "emulator_machine")) = &machine();
        *module = new CUmod_st{{library, dlclose}, current_context(), source.find("__shared__") != std::string::npos};
    });
}

CUresult cuModuleUnload(CUmodule module) {
    return call([&] {
        require(module->context == current_context(), CUDA_ERROR_INVALID_CONTEXT, "the module is of another context");
        require_safe_to_call();
        delete module;
    });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    return call([&] {
        const auto* entry =
            static_cast<const Entry*>(dlsym(module->library.get(), (std::string("emulator_") + name).c_str()));
        require(entry && module->context == current_context(), CUDA_ERROR_NOT_FOUND, "this context has no such kernel");
        *function =
            &module->functions
                 .try_emplace(name, CUfunc_st{entry, module->context, module->has_static_shared, module->library})
                 .first->second;
    });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    return call([&] {
        require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_NOT_SUPPORTED,
                "that attribute is not emulated");
        require(value <= max_shared_bytes(*function->context), CUDA_ERROR_INVALID_VALUE,
                "no block can have that much shared memory");
        function->max_shared_bytes = value;
    });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int block_dim, size_t) {
    return call([&] {
        current_context();
        *blocks = std::clamp(max_resident_threads / block_dim, 1, max_resident_blocks);
    });
}

/// For tests: the block size of the latest launch.
extern "C" unsigned emulator_get_last_block_dim() { return last_block_dim; }

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned block_dim,
                        unsigned block_dim_y, unsigned block_dim_z, unsigned shared_bytes, CUstream stream,
                        void** parameters, void** extra) {
    return call([&] {
        require(function->context == current_context(), CUDA_ERROR_INVALID_HANDLE, "the kernel is of another context");
        require(block_dim_y * block_dim_z == 1 && !extra, CUDA_ERROR_NOT_SUPPORTED, "only flat blocks are emulated");
        require(blocks >= 1 && std::min(blocks_y, blocks_z) >= 1 && std::max(blocks_y, blocks_z) <= 65535 &&
                    std::cmp_less_equal(blocks, function->context->max_blocks) && block_dim >= 1 && block_dim <= 1024,
                CUDA_ERROR_INVALID_VALUE, "the grid or the block is out of range");
        require(shared_bytes <= function->max_shared_bytes, CUDA_ERROR_INVALID_VALUE,
                "the block asks for too much shared memory");
        last_block_dim = block_dim;
        const auto copied = std::make_shared<Parameters>(*function->entry, parameters);
        const Grid grid{function->entry, copied->addresses.data(),   {blocks, blocks_y, blocks_z}, block_dim,
                        shared_bytes,    function->has_static_shared};
        queue(
            stream,
            [grid, copied, library = function->library, gpu = function->context] {
                if (library.expired()) die("a kernel runs after its module was unloaded");
                const DeviceAccess access(*gpu);
                if (!run(grid)) die("a block's threads wait for each other for ever");
            },
            true);
    });
}
