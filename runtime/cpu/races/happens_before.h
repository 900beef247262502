#pragma once

#include <llvm/ADT/DenseMap.h>

#include <memory>
#include <mutex>

namespace weft::cpu::races {

/// What takes part in synchronization: a thread or, in a kernel with blocks, a block.
struct Agent {
    /// Increases at each barrier, release and acquire. If the kernel has the last two, it is the latest event's index.
    uint32_t clock = 0;
    /// The `clock` that the latest barrier set.
    uint32_t barrier_clock = 0;
    uint32_t last_acquire = 0;
    /// The latest release, or 0 if the agent has since done anything that another release would publish.
    uint32_t current_release = 0;
};

/// The happens-before relation of one launch, as a graph of synchronization events. Vector clocks would need an entry
/// for each of millions of threads, so the graph is instead searched when two accesses conflict.
class HappensBefore {
public:
    HappensBefore(size_t agent_count, bool has_synchronization);

    /// Only the worker that runs an agent may use it.
    Agent& get_agent(uint32_t index) { return agents_[index]; }

    void add_barrier(uint32_t agent);
    /// A release is added before its atomic runs, and an acquire after it. Both need `mutex`.
    void add_release(uint32_t agent, uint64_t address);
    void add_acquire(uint32_t agent, uint64_t address);

    /// Whether a chain of releases and acquires leads from the access of `earlier` at `clock` to the present of
    /// `later`. A search that is too long answers true, so that no race is reported falsely.
    bool is_synchronized(uint32_t earlier, uint32_t clock, uint32_t later);

    std::mutex mutex;

private:
    /// Events refer to each other by index, where 0 means none.
    struct Event {
        uint64_t address = 0;
        /// The agent's previous event, and the previous release of the address.
        uint32_t previous = 0, source = 0;
        uint32_t agent = 0;
        bool is_release = false;
    };

    uint32_t add_event(uint32_t agent, Event event);

    const bool has_synchronization_;
    /// These use `allocate_host`, which spares repeated launches their page faults.
    std::shared_ptr<Agent[]> agents_;
    std::shared_ptr<Event[]> events_;
    size_t event_count_ = 1, event_capacity_;
    llvm::DenseMap<uint64_t, uint32_t> last_releases_;
};

}  // namespace weft::cpu::races
