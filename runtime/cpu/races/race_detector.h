#pragma once

#include <exception>

#include "runtime/cpu/races/happens_before.h"
#include "runtime/cpu/races/race.h"
#include "runtime/cpu/races/shadow_memory.h"

namespace weft::cpu::races {

/// Receives the callbacks of one launch of an instrumented kernel, from all of its workers.
class RaceDetector {
public:
    RaceDetector(const ir::races::InstrumentedKernel& kernel, uint32_t thread_count);

    /// An `ir::Callback`, whose `detector_operand` is the address of a `RaceDetector`.
    static void handle_callback(const std::byte* operands, int32_t operand_bytes, uint64_t lanes,
                                const std::byte* scratch, uint64_t scratch_bytes) noexcept;

    /// Returns the first race of each pair of sites, or rethrows an exception from a callback.
    std::vector<Race> finish();

private:
    struct Operands;
    struct CurrentAccess;

    uint32_t get_agent_index(uint32_t thread) const { return block_dim_ > 1 ? thread / block_dim_ : thread; }
    ir::races::AccessKind get_kind(uint32_t tag) const;
    void handle_event(const Operands& operands, uint64_t lanes);
    template <int slot_count>
    void check_lanes(const Operands& operands, uint64_t lanes);
    template <int slot_count>
    void check_location(ShadowSlot* slots, const CurrentAccess& access);
    bool can_replace(ShadowSlot& slot, uint32_t& tag, const CurrentAccess& access);
    void add_race(const ShadowSlot& slot, uint32_t tag, const CurrentAccess& access);

    const std::vector<ir::races::Site>& sites_;
    const uint32_t block_dim_;
    const bool has_agents_;
    const std::shared_ptr<ShadowMemory> shadow_ = ShadowMemory::acquire();
    const uint32_t generation_ = shadow_->get_generation();
    HappensBefore order_;

    /// For each site, one more than the index of the last site that it raced with, to skip repetitions without a lock.
    std::vector<std::atomic<uint32_t>> last_racing_sites_;
    std::atomic<bool> has_failed_ = false;
    std::mutex mutex_;  ///< Guards the rest.
    llvm::DenseSet<std::pair<uint32_t, uint32_t>> racing_sites_;
    std::vector<Race> races_;
    std::exception_ptr error_;
};

}  // namespace weft::cpu::races
