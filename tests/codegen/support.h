#pragma once

#include <sys/mman.h>

#include "tests/support/kernels.h"

namespace weft::test {

/// Each width and instruction set that this machine can run.
inline std::vector<LaunchOptions> settings() {
    std::vector<LaunchOptions> all{{}, {.width = 1}, {.width = 2}, {.width = 16}, {.width = 64}};
    all.push_back({.width = 4, .processor = "x86-64-v2"});
    if (__builtin_cpu_supports("avx2")) all.push_back({.width = 8, .processor = "x86-64-v3"});
    return all;
}

/// Memory that lies against an inaccessible page, at its start or its end.
inline Array fenced(const Type& element, int count, bool at_end) {
    constexpr size_t page = 4096, usable = 4 * page;
    auto* pages =
        static_cast<std::byte*>(mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    REQUIRE(mprotect(pages + page, usable, PROT_READ | PROT_WRITE) == 0);
    const std::shared_ptr<void> owner(pages, [](void* all) { munmap(all, usable + 2 * page); });
    return Device().wrap({pages + page + (at_end ? usable - count * element.size() : 0), element, count, {}, owner});
}

}  // namespace weft::test
