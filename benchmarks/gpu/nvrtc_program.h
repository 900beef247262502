#pragma once

#include <nvrtc.h>

#include <stdexcept>
#include <string>
#include <vector>

/// Hand-written CUDA C++, compiled straight through NVRTC.
class NvrtcProgram {
public:
    NvrtcProgram(const std::string& source, std::vector<const char*> options) {
        int major = 0, minor = 0;
        nvrtcVersion(&major, &minor);
        if (std::pair(major, minor) >= std::pair(12, 9)) options.push_back("-no-cache");
        nvrtcCreateProgram(&program_, source.c_str(), "reference.cu", 0, nullptr, nullptr);
        if (nvrtcCompileProgram(program_, static_cast<int>(options.size()), options.data()) == NVRTC_SUCCESS) return;
        const std::string log = fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog);
        nvrtcDestroyProgram(&program_);
        throw std::runtime_error(log);
    }
    ~NvrtcProgram() { nvrtcDestroyProgram(&program_); }
    NvrtcProgram(const NvrtcProgram&) = delete;
    NvrtcProgram& operator=(const NvrtcProgram&) = delete;

    std::string ptx() const { return fetch(nvrtcGetPTXSize, nvrtcGetPTX); }
    std::string cubin() const { return fetch(nvrtcGetCUBINSize, nvrtcGetCUBIN); }

private:
    std::string fetch(nvrtcResult (*get_size)(nvrtcProgram, size_t*), nvrtcResult (*get)(nvrtcProgram, char*)) const {
        size_t size = 0;
        get_size(program_, &size);
        std::string bytes(size, '\0');
        get(program_, bytes.data());
        return bytes;
    }

    nvrtcProgram program_ = nullptr;
};
