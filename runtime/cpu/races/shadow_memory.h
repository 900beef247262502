#pragma once

#include <llvm/ADT/DenseMap.h>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "ir/races/access_plan.h"

namespace weft::cpu::races {

/// One earlier access to a location.
struct ShadowSlot {
    /// From its lowest bit, a tag has `block_wide_bit`, a site index and a generation.
    static constexpr uint32_t block_wide_bit = 1;
    /// The tag of a location's first slot while a worker has locked the location. No launch has its generation, 0.
    static constexpr uint32_t locked_tag = 1;
    static constexpr int site_shift = 1, generation_shift = 22;
    static constexpr uint32_t max_site_count = 1 << (generation_shift - site_shift);

    /// The slot is empty unless its generation is the launch's. `block_wide_bit` says that the access is ordered before
    /// all the later ones of its block.
    uint32_t tag;
    uint32_t thread;
    /// The thread's `Agent::clock` at the access.
    uint32_t clock;
    uint32_t value_hash;
};

/// Maps addresses to shadow slots, for one launch at a time. Pages are reused without being cleared, since each launch
/// has its own generation.
class ShadowMemory {
public:
    /// Returns an unused object from a pool, to which it goes back when the pointer is destroyed.
    static std::shared_ptr<ShadowMemory> acquire();

    /// The generation bits of the tags of this launch.
    uint32_t get_generation() const { return generation_ << ShadowSlot::generation_shift; }

    /// Returns the first slot of location `address >> layout.address_shift`. Thread-safe.
    ShadowSlot* get_slots(uint64_t address, ir::races::ShadowLayout layout) {
        const uint64_t slot = (address >> layout.address_shift) * layout.slot_count;
        const uint64_t key =
            slot / page_slot_count | uint64_t{layout.address_shift} << 48 | uint64_t{layout.slot_count} << 56;
        Page* page = get_cache_entry(key).load(std::memory_order_acquire);
        if (!page || page->key != key) [[unlikely]]
            page = find_page(key);
        return &page->slots[slot % page_slot_count];
    }

private:
    static constexpr size_t page_slot_count = 4096;
    static constexpr int cache_bits = 16;

    /// Enough for the allocator to use huge pages.
    static constexpr size_t slab_page_count = 63;

    struct Page {
        uint64_t key;
        alignas(64) std::array<ShadowSlot, page_slot_count> slots;
    };

    std::atomic<Page*>& get_cache_entry(uint64_t key) { return cache_[(key + (key >> 48) * 7919) % cache_.size()]; }
    Page* find_page(uint64_t key);
    void begin_generation();

    uint32_t generation_ = 1;
    /// A direct-mapped cache of `used_pages_`.
    std::array<std::atomic<Page*>, 1 << cache_bits> cache_{};
    std::mutex mutex_;  ///< Guards the next two.
    llvm::DenseMap<uint64_t, Page*> used_pages_;
    /// Arrays of `slab_page_count` pages: the used ones, and then the free ones.
    std::vector<std::shared_ptr<std::byte>> slabs_;
};

}  // namespace weft::cpu::races
