// An emulator of NVRTC. The real one does the work, and also takes each cubin's source through ptxas for the oldest,
// a middle and the newest architecture. The source is attached to the result, for the emulated driver to run.
#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <vector>

#include "image.h"

namespace {

void* real_symbol(const char* name) {
    static void* const library = dlopen(EMULATOR_REAL_NVRTC, RTLD_NOW | RTLD_LOCAL);
    return dlsym(library, name);
}

#define REAL(function) reinterpret_cast<decltype(&(function))>(real_symbol(#function))

template <class Size, class Get>
std::string fetch(nvrtcProgram program, Size get_size, Get get) {
    size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    if (size > 0) get(program, bytes.data());
    return bytes;
}

std::vector<std::string> checked_architectures() {
    int count = 0;
    REAL(nvrtcGetNumSupportedArchs)(&count);
    std::vector<int> architectures(count);
    REAL(nvrtcGetSupportedArchs)(architectures.data());
    return {"-arch=sm_75", "-arch=sm_90", "-arch=sm_" + std::to_string(architectures.back())};
}

nvrtcResult give(const std::string& bytes, char* to) {
    std::copy_n(bytes.c_str(), bytes.size() + 1, to);
    return NVRTC_SUCCESS;
}

nvrtcResult give_size(const std::string& bytes, size_t* size) {
    *size = bytes.size() + 1;
    return NVRTC_SUCCESS;
}

}  // namespace

struct _nvrtcProgram {
    std::string source, name, log, ptx, cubin;

    nvrtcResult compile(const std::vector<const char*>& options) {
        nvrtcProgram real = nullptr;
        REAL(nvrtcCreateProgram)(&real, source.c_str(), name.c_str(), 0, nullptr, nullptr);
        const nvrtcResult result = REAL(nvrtcCompileProgram)(real, static_cast<int>(options.size()), options.data());
        log = fetch(real, REAL(nvrtcGetProgramLogSize), REAL(nvrtcGetProgramLog)).c_str();
        ptx = fetch(real, REAL(nvrtcGetPTXSize), REAL(nvrtcGetPTX)).c_str();
        cubin = fetch(real, REAL(nvrtcGetCUBINSize), REAL(nvrtcGetCUBIN));
        REAL(nvrtcDestroyProgram)(&real);
        return result;
    }

    /// Compiles for the architectures other than the one that the options name.
    nvrtcResult check_others(std::vector<const char*> options) {
        const auto target =
            std::ranges::find_if(options, [](std::string_view word) { return word.starts_with("-arch=sm_"); });
        const std::string passed = emulator::cache_path(source, ".passed");
        if (target == options.end() || std::filesystem::exists(passed)) return NVRTC_SUCCESS;
        const std::string asked = *target;
        for (const std::string& other : checked_architectures()) {
            *target = other.c_str();
            _nvrtcProgram trial{source, name};
            const nvrtcResult result = other == asked ? NVRTC_SUCCESS : trial.compile(options);
            if (result == NVRTC_SUCCESS) continue;
            log = trial.log + "with " + other;
            return result;
        }
        const std::ofstream mark(passed);
        return NVRTC_SUCCESS;
    }
};

const char* nvrtcGetErrorString(nvrtcResult result) { return REAL(nvrtcGetErrorString)(result); }
nvrtcResult nvrtcVersion(int* major, int* minor) {
    const char* text = std::getenv("EMULATOR_NVRTC_VERSION");
    if (!text) return REAL(nvrtcVersion)(major, minor);
    const auto version = static_cast<int>(std::strtol(text, nullptr, 10));
    *major = version / 1000;
    *minor = version % 1000 / 10;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int* architectures) { return REAL(nvrtcGetSupportedArchs)(architectures); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int header_count,
                               const char* const*, const char* const*) {
    if (header_count != 0) return NVRTC_ERROR_INVALID_INPUT;
    *program = new _nvrtcProgram{source, name};
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
    delete *program;
    *program = nullptr;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* words) {
    const std::vector<const char*> options(words, words + count);
    if (const nvrtcResult result = program->compile(options)) return result;
    std::string attachment(emulator::source_mark);
    std::istringstream lines(program->source);
    for (std::string line; std::getline(lines, line);) attachment += "//" + line + '\n';
    program->ptx += attachment;
    program->cubin += attachment;
    return program->check_others(options);
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) { return give_size(program->log, size); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* to) { return give(program->log, to); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) { return give_size(program->ptx, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* to) { return give(program->ptx, to); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) { return give_size(program->cubin, size); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* to) { return give(program->cubin, to); }
