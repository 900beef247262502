#include "ir/passes/eliminate_redundant_loads.h"

#include <llvm/ADT/DenseMap.h>

#include "ir/analysis/alias.h"
#include "ir/core/rewriter.h"

namespace weft::ir {
namespace {

using enum Opcode;
using AliasSet = AliasAnalysis::AliasSet;

class RedundantLoadEliminator : public Rewriter {
public:
    RedundantLoadEliminator(const Function& from, Builder& into, const Specialization& specialization)
        : Rewriter(from, into), aliases_(from, specialization), uses_(count_uses(from)) {}

private:
    /// A new address and a byte offset from it.
    using AddressKey = std::pair<uint32_t, uint32_t>;
    struct Content {
        Value value;
        uint32_t time = 0;
        uint32_t scope = 0;
    };

    void rewrite(const Op& op) override {
        if (op.code == Load) return load(op);
        if (!op.regions.empty()) return control(op);
        if (op.code == Barrier) invalidate(AliasAnalysis::unknown_alias_set);
        copy(op);
        const bool may_lock = op.code == Atomic && llvm::any_of(op.results, [&](Value old) { return uses_[old.id]; });
        aliases_.for_each_access(op, [&](UnderlyingObject object, bool writes) {
            if (writes)
                invalidate(may_lock || op.code == Call ? AliasAnalysis::unknown_alias_set
                                                       : aliases_.get_alias_set(object));
        });
        if (op.code == Store) remember(op, map(ValueList(op.operands).drop_front()));
    }

    void control(const Op& op) {
        // An earlier iteration may have written, or the loop may be waiting for another thread to.
        if (op.code == Loop) invalidate(AliasAnalysis::unknown_alias_set);
        Op fresh = remap_operands(op);
        for (const Region& inner : op.regions) {
            const uint32_t outer = std::exchange(scope_, is_open_.size());
            is_open_.push_back(true);
            fresh.regions.push_back(
                b.region(source.types(inner.params), [&](ValueList in) { return inline_region(inner, in); }));
            is_open_[std::exchange(scope_, outer)] = false;
        }
        bind(op.results, b.emit(std::move(fresh), source.types(op.results)));
    }

    void load(const Op& op) {
        const Value address = map(op.operands[0]);
        const AliasSet alias_set = aliases_.get_alias_set(aliases_.get_object(op.operands[0]));
        Values found;
        for (size_t n = 0; n < op.offsets.size(); ++n) {
            const Content content = contents_.lookup({address.id, op.offsets[n]});
            const bool holds = content.value && is_open_[content.scope] && content.time >= last_write(alias_set);
            if (holds && b.type(content.value) == source.type(op.results[n])) found.push_back(content.value);
        }
        if (found.size() == op.results.size()) return bind(op.results, found);
        copy(op);
        remember(op, map(op.results));
    }

    void remember(const Op& op, ValueList values) {
        for (size_t n = 0; n < values.size(); ++n) {
            contents_[{map(op.operands[0]).id, op.offsets[n]}] = {values[n], now_, scope_};
        }
    }

    void invalidate(AliasSet alias_set) { last_writes_[alias_set] = ++now_; }

    uint32_t last_write(AliasSet alias_set) const {
        if (aliases_.is_read_only(alias_set)) return 0;
        if (alias_set == AliasAnalysis::unknown_alias_set) return now_;
        return std::max(last_writes_.lookup(alias_set), last_writes_.lookup(AliasAnalysis::unknown_alias_set));
    }

    AliasAnalysis aliases_;
    std::vector<uint32_t> uses_;
    llvm::DenseMap<AddressKey, Content> contents_;
    llvm::DenseMap<AliasSet, uint32_t> last_writes_;
    uint32_t now_ = 0;
    uint32_t scope_ = 0;
    std::vector<bool> is_open_{true};
};

}  // namespace

Function eliminate_redundant_loads(const Function& fn, const Specialization& specialization) {
    return rewrite_with<RedundantLoadEliminator>(fn, specialization);
}

}  // namespace weft::ir
