#include "runtime/cpu/races/race_detector.h"

#include <immintrin.h>
#include <llvm/ADT/ScopeExit.h>

#include <bit>
#include <cstring>

#include "ir/launch/target_info.h"

namespace weft::cpu::races {

using ir::races::AccessKind;
using ir::races::Site;
using enum ir::races::CallbackOperand;

struct RaceDetector::Operands {
    const std::byte* data;
    int32_t operand_bytes;
    const std::byte* scratch;
    uint64_t scratch_bytes;

    template <class T>
    T get(int operand, int lane = 0) const {
        T value;
        std::memcpy(&value, data + operand * operand_bytes + lane * sizeof value, sizeof value);
        return value;
    }
};

struct RaceDetector::CurrentAccess {
    const Operands& operands;
    int lane;
    const Site& site;
    /// What the location will remember of it.
    ShadowSlot slot;
    uint64_t address;
};

namespace {

/// This many threads stand for any number that make the same access.
constexpr int min_redundant_count = 3;

uint32_t get_site_index(uint32_t tag) { return (tag >> ShadowSlot::site_shift) % ShadowSlot::max_site_count; }

/// Returns the tag of `slot` once this thread holds its lock.
uint32_t lock_location(ShadowSlot& slot) {
    const std::atomic_ref tag(slot.tag);
    while (true) {
        const uint32_t old = tag.exchange(ShadowSlot::locked_tag, std::memory_order_acquire);
        if (old != ShadowSlot::locked_tag) return old;
        _mm_pause();
    }
}

}  // namespace

RaceDetector::RaceDetector(const ir::races::InstrumentedKernel& kernel, uint32_t thread_count)
    : sites_(kernel.sites),
      block_dim_(std::max(kernel.kernel.options.block_dim, 1)),
      has_agents_(kernel.has_barriers || kernel.has_synchronization),
      order_(has_agents_ ? thread_count / block_dim_ + 1 : 0, kernel.has_synchronization),
      last_racing_sites_(sites_.size()) {}

AccessKind RaceDetector::get_kind(uint32_t tag) const { return sites_[get_site_index(tag)].access.kind; }

void RaceDetector::handle_callback(const std::byte* data, int32_t operand_bytes, uint64_t lanes,
                                   const std::byte* scratch, uint64_t scratch_bytes) noexcept {
    const Operands operands{data, operand_bytes, scratch, scratch_bytes};
    RaceDetector& detector = **reinterpret_cast<RaceDetector* const*>(data + detector_operand * operand_bytes);
    if (lanes == 0 || detector.has_failed_.load(std::memory_order_relaxed)) return;
    try {
        detector.handle_event(operands, lanes);
    } catch (...) {
        const std::scoped_lock lock(detector.mutex_);
        detector.error_ = std::current_exception();
        detector.has_failed_ = true;
    }
}

void RaceDetector::handle_event(const Operands& operands, uint64_t lanes) {
    const Site& site = sites_[operands.get<uint32_t>(site_operand)];
    if (site.event == Site::Event::Access) {
        switch (site.access.layout.slot_count) {
            case 1: return check_lanes<1>(operands, lanes);
            case 2: return check_lanes<2>(operands, lanes);
            default: return check_lanes<4>(operands, lanes);
        }
    }
    const auto get_agent = [&] {
        return get_agent_index(operands.get<uint32_t>(thread_operand, std::countr_zero(lanes)));
    };
    if (site.event == Site::Event::Barrier) return order_.add_barrier(get_agent());
    const std::scoped_lock lock(order_.mutex);
    for (; lanes != 0; lanes &= lanes - 1) {
        const auto address = operands.get<uint64_t>(address_operand, std::countr_zero(lanes));
        site.event == Site::Event::Release ? order_.add_release(get_agent(), address)
                                           : order_.add_acquire(get_agent(), address);
    }
}

template <int slot_count>
void RaceDetector::check_lanes(const Operands& operands, uint64_t lanes) {
    const auto site_index = operands.get<uint32_t>(site_operand);
    const Site& site = sites_[site_index];
    ir::races::ShadowLayout layout = site.access.layout;
    layout.slot_count = slot_count;

    // A locked instruction waits for its cache line, so the misses of all lanes are started first.
    std::array<ShadowSlot*, ir::max_vector_width> locations;
    uint64_t previous_address = 0;
    uint32_t previous_hash = 0;
    int repetition_count = 0;
    for (uint64_t rest = lanes; rest != 0; rest &= rest - 1) {
        const int lane = std::countr_zero(rest);
        const auto address = operands.get<uint64_t>(address_operand, lane);
        const auto hash = operands.get<uint32_t>(value_operand, lane);
        repetition_count = address == previous_address && hash == previous_hash ? repetition_count + 1 : 0;
        previous_address = address, previous_hash = hash;
        // An unknown pointer may point to the worker's own memory.
        if (repetition_count >= min_redundant_count ||
            address - reinterpret_cast<uint64_t>(operands.scratch) < operands.scratch_bytes) {
            lanes &= ~(uint64_t{1} << lane);
            continue;
        }
        locations[lane] = shadow_->get_slots(address, layout);
        __builtin_prefetch(locations[lane], 1);
    }

    const uint32_t tag = generation_ | site_index << ShadowSlot::site_shift |
                         (site.access.is_collective ? ShadowSlot::block_wide_bit : 0);
    for (; lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        CurrentAccess access{
            operands,
            lane,
            site,
            {tag, operands.get<uint32_t>(thread_operand, lane), 0, operands.get<uint32_t>(value_operand, lane)},
            operands.get<uint64_t>(address_operand, lane)};
        if (has_agents_) {
            Agent& agent = order_.get_agent(get_agent_index(access.slot.thread));
            access.slot.clock = agent.clock;
            agent.current_release = 0;
        }
        check_location<slot_count>(locations[lane], access);
        for (int count = 1; count < site.location_count; ++count) {
            access.address += uint64_t{1} << layout.address_shift;
            check_location<slot_count>(shadow_->get_slots(access.address, layout), access);
        }
    }
}

template <int slot_count>
[[gnu::always_inline]] inline void RaceDetector::check_location(ShadowSlot* slots, const CurrentAccess& access) {
    uint32_t first_tag = lock_location(slots[0]);
    const llvm::scope_exit unlock([&] { std::atomic_ref(slots[0].tag).store(first_tag, std::memory_order_release); });
    const auto get_tag = [&](int index) -> uint32_t& { return index == 0 ? first_tag : slots[index].tag; };
    const auto is_empty = [&](int index) {
        return (get_tag(index) ^ generation_) >> ShadowSlot::generation_shift != 0;
    };
    // A thread that reads back its own store adds no conflict to that of the store. If many threads have stored one
    // value, their slots have overflowed, and the reader may be one of them.
    if (slot_count > min_redundant_count && access.site.access.kind == AccessKind::Read) {
        for (int index = 0, store_count = 0; index < slot_count && !is_empty(index); ++index) {
            if (get_kind(get_tag(index)) != AccessKind::Write || slots[index].clock != access.slot.clock) continue;
            if (slots[index].thread == access.slot.thread || ++store_count == min_redundant_count) return;
        }
    }
    // Slots fill in order. If none can be replaced, the last one is, so that the first accesses are remembered.
    int chosen = -1;
    for (int index = 0; index < slot_count; ++index) {
        if ((is_empty(index) || can_replace(slots[index], get_tag(index), access)) && chosen < 0) chosen = index;
        if (is_empty(index)) break;
    }
    if (chosen < 0) chosen = slot_count - 1;
    get_tag(chosen) = access.slot.tag;
    slots[chosen].thread = access.slot.thread;
    slots[chosen].clock = access.slot.clock;
    slots[chosen].value_hash = access.slot.value_hash;
}

/// Reports a race with the access in `slot`, if there is one. Returns whether `access` makes that slot redundant.
bool RaceDetector::can_replace(ShadowSlot& slot, uint32_t& tag, const CurrentAccess& access) {
    const AccessKind kind = access.site.access.kind, earlier_kind = get_kind(tag);
    const bool has_conflict = is_conflicting(earlier_kind, kind);
    const uint32_t agent = get_agent_index(access.slot.thread), earlier_agent = get_agent_index(slot.thread);
    if (agent == earlier_agent) {
        // The compiler puts a barrier between a tile operation and a conflicting access of its block.
        if (access.site.access.is_collective && has_conflict) tag |= ShadowSlot::block_wide_bit;
        if (slot.thread == access.slot.thread || (tag & ShadowSlot::block_wide_bit) ||
            (has_agents_ && slot.clock < order_.get_agent(agent).barrier_clock))
            return earlier_kind == kind;
    }
    // It makes no difference which of two equal stores is last.
    if (!has_conflict || (earlier_kind == kind && slot.value_hash == access.slot.value_hash)) return false;
    if (order_.is_synchronized(earlier_agent, slot.clock, agent)) return kind == AccessKind::Write;
    add_race(slot, tag, access);
    return false;
}

void RaceDetector::add_race(const ShadowSlot& slot, uint32_t tag, const CurrentAccess& access) {
    const uint32_t earlier = get_site_index(tag), later = get_site_index(access.slot.tag);
    if (last_racing_sites_[later].load(std::memory_order_relaxed) == earlier + 1) return;
    last_racing_sites_[later].store(earlier + 1, std::memory_order_relaxed);
    const std::scoped_lock lock(mutex_);
    if (!racing_sites_.insert({earlier, later}).second) return;
    races_.push_back({{&sites_[earlier], slot.thread}, {&access.site, access.slot.thread}, access.address});
    for (int axis = 0; axis < access.site.index_count; ++axis)
        races_.back().indices.push_back(access.operands.get<int32_t>(first_index_operand + axis, access.lane));
}

std::vector<Race> RaceDetector::finish() {
    if (error_) std::rethrow_exception(error_);
    return std::move(races_);
}

}  // namespace weft::cpu::races
