#include "runtime/cpu/races/shadow_memory.h"

#include "runtime/core/fork.h"
#include "runtime/core/host_memory.h"

namespace weft::cpu::races {

std::shared_ptr<ShadowMemory> ShadowMemory::acquire() {
    struct Pool {
        runtime::Mutex mutex;
        std::vector<std::unique_ptr<ShadowMemory>> unused;
    };
    static Pool& pool = *new Pool;
    const auto release = [](ShadowMemory* memory) {
        memory->begin_generation();
        const std::scoped_lock lock(pool.mutex);
        pool.unused.emplace_back(memory);
    };
    std::unique_lock lock(pool.mutex);
    if (pool.unused.empty()) pool.unused.push_back(std::make_unique<ShadowMemory>());
    ShadowMemory* memory = pool.unused.back().release();
    pool.unused.pop_back();
    lock.unlock();
    return {memory, release};
}

ShadowMemory::Page* ShadowMemory::find_page(uint64_t key) {
    const std::scoped_lock lock(mutex_);
    Page* page = used_pages_.lookup(key);
    if (!page) {
        const size_t slab = used_pages_.size() / slab_page_count;
        if (slab == slabs_.size()) slabs_.push_back(runtime::allocate_host(slab_page_count * sizeof(Page)));
        page = reinterpret_cast<Page*>(slabs_[slab].get()) + used_pages_.size() % slab_page_count;
        page->key = key;
        used_pages_[key] = page;
    }
    get_cache_entry(key).store(page, std::memory_order_release);
    return page;
}

void ShadowMemory::begin_generation() {
    for (const auto& [key, page] : used_pages_) get_cache_entry(key).store(nullptr, std::memory_order_relaxed);
    used_pages_.clear();
    if (++generation_ < 1U << (32 - ShadowSlot::generation_shift)) return;
    slabs_.clear();
    generation_ = 1;
}

}  // namespace weft::cpu::races
