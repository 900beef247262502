#pragma once

#include <vector>

#include "runtime/core/capture.h"

namespace weft::runtime {

using CommandList = std::vector<Command>;

inline void run_commands(const CommandList& commands) {
    for (const Command& command : commands) command();
}

/// Work that a GPU has captured as one native graph.
struct DeviceSegment {
    /// Queues the graph on the current stream of `device`.
    void launch(Device& device) const;

    std::shared_ptr<DeviceGraph> graph;
    /// Each tells tapes of the writes of one captured operation.
    CommandList announcements;
};

struct GraphState : std::enable_shared_from_this<GraphState> {
    GraphState(Device& on, CommandList list, CommandList handlers, std::shared_ptr<const DeviceSegment> segment)
        : device(on),
          commands(std::move(list)),
          failure_handlers(std::move(handlers)),
          only_segment(std::move(segment)) {}

    void replay() const;

    Device& device;
    CommandList commands, failure_handlers;
    /// Set if one native graph is all of `commands`, so that it can be nested in another.
    std::shared_ptr<const DeviceSegment> only_segment;
};

}  // namespace weft::runtime
