#include "runtime/cpu/races/happens_before.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallVector.h>

#include "runtime/core/errors.h"
#include "runtime/core/host_memory.h"

namespace weft::cpu::races {
namespace {

constexpr size_t max_event_count = 1 << 27;
constexpr size_t max_searched_events = 128;

template <class T>
std::shared_ptr<T[]> allocate_array(size_t count, runtime::Initialization initialization) {
    return std::reinterpret_pointer_cast<T[]>(runtime::allocate_host(count * sizeof(T), initialization));
}

}  // namespace

HappensBefore::HappensBefore(size_t agent_count, bool has_synchronization)
    : has_synchronization_(has_synchronization),
      agents_(allocate_array<Agent>(agent_count, runtime::Initialization::Zeros)),
      event_capacity_(has_synchronization ? std::min(2 * agent_count + 1, max_event_count) : 1) {
    events_ = allocate_array<Event>(event_capacity_, runtime::Initialization::None);
    events_[0] = {};
}

uint32_t HappensBefore::add_event(uint32_t agent, Event event) {
    if (event_count_ == max_event_count)
        throw DeviceError(fmt::format("cannot check a launch that synchronizes more than {} times", max_event_count));
    if (event_count_ == event_capacity_) {
        event_capacity_ = std::min(2 * event_capacity_, max_event_count);
        auto grown = allocate_array<Event>(event_capacity_, runtime::Initialization::None);
        std::copy_n(events_.get(), event_count_, grown.get());
        events_ = std::move(grown);
    }
    event.agent = agent;
    event.previous = agents_[agent].clock;
    events_[event_count_] = event;
    return agents_[agent].clock = event_count_++;
}

void HappensBefore::add_barrier(uint32_t agent) {
    Agent& state = agents_[agent];
    if (!has_synchronization_) {
        state.barrier_clock = ++state.clock;
    } else {
        const std::scoped_lock lock(mutex);
        state.barrier_clock = add_event(agent, {});
    }
}

void HappensBefore::add_release(uint32_t agent, uint64_t address) {
    Agent& state = agents_[agent];
    // This test, and the one in `add_acquire`, keep a spin loop from adding events.
    if (events_[state.current_release].address == address) return;
    uint32_t& last_release = last_releases_[address];
    last_release = state.current_release =
        add_event(agent, {.address = address, .source = last_release, .is_release = true});
}

void HappensBefore::add_acquire(uint32_t agent, uint64_t address) {
    Agent& state = agents_[agent];
    const uint32_t source = last_releases_.lookup(address);
    if (source == 0 || source == events_[state.last_acquire].source) return;
    if (events_[state.current_release].address != address) state.current_release = 0;
    state.last_acquire = add_event(agent, {.address = address, .source = source});
}

bool HappensBefore::is_synchronized(uint32_t earlier, uint32_t clock, uint32_t later) {
    if (!has_synchronization_ || agents_[later].last_acquire == 0) return false;
    const std::scoped_lock lock(mutex);
    const uint32_t acquire = agents_[later].last_acquire;
    uint32_t first_release = 0;
    size_t searched_count = 0;
    for (uint32_t index = agents_[earlier].clock; index > clock; index = events_[index].previous) {
        if (++searched_count > max_searched_events) return true;
        if (!events_[index].is_release || index > acquire) continue;
        if (events_[index].address == events_[acquire].address) return true;
        first_release = index;
    }
    if (first_release == 0) return false;

    llvm::SmallDenseSet<uint32_t, 32> visited;
    for (llvm::SmallVector<uint32_t> pending{acquire}; !pending.empty();) {
        const uint32_t index = pending.pop_back_val();
        if (index < first_release || !visited.insert(index).second) continue;
        const Event& event = events_[index];
        if ((event.is_release && event.agent == earlier) || visited.size() > max_searched_events) return true;
        pending.append({event.previous, event.source});
    }
    return false;
}

}  // namespace weft::cpu::races
