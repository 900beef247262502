#include "runtime/core/host_memory.h"

#include <fmt/core.h>
#include <llvm/Support/MathExtras.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <vector>

#include "codegen/cpu/abi.h"
#include "runtime/core/fork.h"
#include "runtime/core/workers.h"
#include "weft/error.h"

namespace weft::runtime {
namespace {

constexpr size_t cache_line = 64;
constexpr size_t huge_page = size_t{2} << 20;
constexpr size_t stagger_step = 17 * cache_line;
constexpr size_t max_stagger = 61 * stagger_step;

struct Mapping {
    void* address;
    size_t size;
};

[[noreturn]] void throw_out_of_memory(size_t bytes) {
    throw DeviceError(fmt::format("the CPU is out of memory: {} bytes were asked for", bytes));
}

/// Arrays that all began on a huge page would conflict in the same cache sets when a kernel traverses them together.
size_t next_stagger() {
    static std::atomic<size_t> count;
    return count++ * stagger_step % max_stagger;
}

/// Returns `data` or the next cache line, so that `bytes` from there do not end with a page. Kernels can then load the
/// last element of a `vec3` array as four words.
std::byte* avoid_page_end(std::byte* data, size_t bytes) {
    return (reinterpret_cast<uintptr_t>(data) + bytes) % cpu::min_page_size == 0 ? data + cache_line : data;
}

/// Recently freed blocks of huge pages. Reusing one avoids its page faults, which cost more than zeroing it.
class BlockCache {
public:
    std::optional<Mapping> acquire(size_t size) {
        const std::scoped_lock lock(mutex_);
        const auto found = std::ranges::find_last(blocks_, size, &Mapping::size).begin();
        if (found == blocks_.end()) return std::nullopt;
        const Mapping block = *found;
        blocks_.erase(found);
        total_size_ -= size;
        return block;
    }

    void release(Mapping block) {
        if (block.size > max_total_size) {
            munmap(block.address, block.size);
            return;
        }
        const std::scoped_lock lock(mutex_);
        blocks_.push_back(block);
        for (total_size_ += block.size; total_size_ > max_total_size; blocks_.erase(blocks_.begin())) {
            munmap(blocks_.front().address, blocks_.front().size);
            total_size_ -= blocks_.front().size;
        }
    }

private:
    static constexpr size_t max_total_size = size_t{128} << 20;

    Mutex mutex_;
    std::vector<Mapping> blocks_;  ///< The least recently freed comes first.
    size_t total_size_ = 0;
};

std::shared_ptr<std::byte> allocate_pages(size_t bytes, Initialization initialization) {
    // Never destroyed, because static objects may free arrays at exit.
    static auto& cache = *new BlockCache;
    const size_t size = llvm::alignTo(max_stagger + bytes, huge_page) + huge_page;
    const std::optional<Mapping> cached = cache.acquire(size);
    void* address =
        cached ? cached->address : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED) throw_out_of_memory(bytes);
    std::byte* const first_page = static_cast<std::byte*>(address) + -reinterpret_cast<uintptr_t>(address) % huge_page;
    std::byte* const data = avoid_page_end(first_page + next_stagger(), bytes);
    if (!cached) {
        madvise(first_page, max_stagger + bytes, MADV_HUGEPAGE);  // Only advice: the memory works without them.
    } else if (initialization == Initialization::Zeros) {
        parallel_for_ranges(bytes, 1, [&](size_t first, size_t count) { std::memset(data + first, 0, count); });
    }
    return {data, [=](std::byte*) { cache.release({address, size}); }};
}

}  // namespace

std::shared_ptr<std::byte> allocate_host(size_t bytes, Initialization initialization) {
    if (bytes > PTRDIFF_MAX) throw_out_of_memory(bytes);
    if (bytes >= huge_page) return allocate_pages(bytes, initialization);
    const size_t rounded = llvm::alignTo(std::max<size_t>(bytes, 1), cache_line);
    void* block = std::aligned_alloc(cache_line, rounded + cache_line);
    if (!block) throw_out_of_memory(bytes);
    std::byte* const data = avoid_page_end(static_cast<std::byte*>(block), bytes);
    if (initialization == Initialization::Zeros) std::memset(data, 0, rounded);
    return {data, [block](std::byte*) { std::free(block); }};
}

}  // namespace weft::runtime
