#pragma once

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>

// What the two emulators share.
namespace emulator {

/// An image is what the real NVRTC made, then this, then the source with `//` before each line, then a zero.
constexpr std::string_view source_mark = "\n// The source, for the emulated driver:\n";

/// The size of the cubin at `image`, from its ELF header, or zero if `image` is PTX.
inline size_t get_cubin_size(const char* image) {
    if (std::strncmp(image, ELFMAG, SELFMAG) != 0) return 0;
    Elf64_Ehdr header{};
    std::memcpy(&header, image, sizeof header);
    return std::max(header.e_shoff + size_t{header.e_shnum} * header.e_shentsize,
                    header.e_phoff + size_t{header.e_phnum} * header.e_phentsize);
}

/// Where something that depends only on `key` is kept between runs.
inline std::string cache_path(const std::string& key, std::string_view extension) {
    std::filesystem::create_directories(EMULATOR_CACHE);
    return std::string(EMULATOR_CACHE "/") + std::to_string(std::hash<std::string>()(key)) + std::string(extension);
}

}  // namespace emulator
