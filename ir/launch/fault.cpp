#include "ir/launch/fault.h"

#include <fmt/format.h>

namespace weft::ir {

int32_t FaultSites::add(const Function& fn, const Op& op) {
    const bool is_index = op.code == Opcode::BoundsCheck;
    sites.push_back({op.location, op.text, is_index ? std::optional(fn.type(op.operands[0])) : std::nullopt});
    return static_cast<int32_t>(sites.size());
}

Diagnostic FaultSites::describe(const FaultRecord& record, int grid_rank) const {
    const Site& site = sites.at(record.site - 1);
    Diagnostic fault{.location = site.location, .message = site.text};
    if (site.index_type) {
        const Constant index = Constant::of_int(*site.index_type, record.index);
        fault.message = fmt::format("index {} is out of range for {}, which has {} element{}",
                                    is_signed(index.type) ? std::to_string(index.as_int()) : std::to_string(index.bits),
                                    site.text, record.extent, record.extent == 1 ? "" : "s");
    }
    const std::string thread = fmt::to_string(fmt::join(record.thread, record.thread + grid_rank, ", "));
    fault.note(grid_rank == 1 ? "in thread " + thread : "in thread (" + thread + ")");
    return fault;
}

}  // namespace weft::ir
