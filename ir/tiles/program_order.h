#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/core/function.h"

namespace weft::ir::tiles {

/// Numbers the ops of a function in program order, to tell which may run after which.
class ProgramOrder {
public:
    explicit ProgramOrder(const Function& fn) { visit(fn.body, nullptr); }

    /// Whether `later` may run after `op` has started, and before the `Tile` op `tile` runs again.
    bool may_follow(const Op& later, const Op& op, const Op& tile) const {
        const Op* start = &op;
        for (const Op* loop; (loop = positions_.at(start).loop) && get_number(*loop) > get_number(tile);) start = loop;
        return get_number(later) >= get_number(*start);
    }

private:
    struct Position {
        size_t number;
        /// The innermost enclosing loop, or null.
        const Op* loop;
    };

    size_t get_number(const Op& op) const { return positions_.at(&op).number; }

    void visit(const Region& region, const Op* loop) {
        for (const Op* op : region.ops) {
            positions_.try_emplace(op, Position{positions_.size(), loop});
            for (const Region& inner : op->regions) visit(inner, op->code == Opcode::Loop ? op : loop);
        }
    }

    llvm::DenseMap<const Op*, Position> positions_;
};

}  // namespace weft::ir::tiles
