#include <llvm/ADT/DenseSet.h>

#include "ir/analysis/ranges.h"
#include "ir/core/rewriter.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/uniformity.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

constexpr int word_size = 4, max_group_size = 4;

/// An address as `terms[0] + terms[1] * terms[2] + terms[3] * terms[4] + ... + offset`.
struct SplitAddress {
    Values terms;
    int64_t offset = 0;
};

class GatherMerger : public Rewriter {
public:
    GatherMerger(const Function& from, Builder& into) : Rewriter(from, into), lanes_(analyze_vector_lanes(from)) {
        find_groups(from.body);
    }

private:
    struct Candidate {
        const Op* load;
        SplitAddress address;
    };
    /// The loads of consecutive words, by address.
    using Group = llvm::SmallVector<const Op*, 4>;

    void find_groups(const Region& region) {
        std::vector<Candidate> candidates;
        for (const Op* op : region.ops) {
            for (const Region& inner : op->regions) find_groups(inner);
            if (is_word_gather(*op)) {
                candidates.push_back({op, split_address(op->operands[0])});
                candidates.back().address.offset += op->offsets[0];
            } else if (!is_expression(op->code) && op->code != Load) {
                group_candidates(std::exchange(candidates, {}));
            }
        }
        group_candidates(std::move(candidates));
    }

    bool is_word_gather(const Op& op) const {
        if (op.code != Load || op.results.size() != 1 || size_of(source.type(op.result())) != word_size) return false;
        const LaneShape shape = lanes_.get_shape(op.operands[0]);
        return shape.kind == LaneShape::Varying || shape.stride >= max_group_size * word_size;
    }

    SplitAddress split_address(Value address) const {
        const Op* step = source.defined_by(address, ElementPtr);
        if (!step) return {{address}};
        SplitAddress split = split_address(step->operands[0]);
        Value index = step->operands[1];
        const Value stride = step->operands[2];
        if (const std::optional<Constant> bytes = source.constant(stride)) {
            // A check that does not wrap returns its index.
            const Op* check = source.defined_by(index, BoundsCheck);
            if (check && !check->has(OpFlag::Wraps) && is_available_everywhere(check->operands[1]) &&
                source.type(check->operands[0]) == Scalar::I32)
                index = check->operands[0];
            if (const std::optional<Constant> constant = source.constant(index)) {
                split.offset += constant->as_int() * bytes->as_int();
                return split;
            }
            const auto [variable, addend] = split_constant_addend(source, index);
            index = variable;
            split.offset += addend * bytes->as_int();
        }
        split.terms.append({index, stride});
        return split;
    }

    bool is_available_everywhere(Value value) const {
        return source.constant(value) || llvm::is_contained(source.body.params, value);
    }

    void group_candidates(std::vector<Candidate> candidates) {
        std::ranges::stable_sort(candidates, [](const Candidate& left, const Candidate& right) {
            if (left.address.terms == right.address.terms) return left.address.offset < right.address.offset;
            return std::ranges::lexicographical_compare(left.address.terms, right.address.terms, {}, &Value::id,
                                                        &Value::id);
        });
        for (size_t first = 0, end = 0; first < candidates.size(); first = end) {
            const SplitAddress& lowest = candidates[first].address;
            Group group;
            for (; end < candidates.size() && group.size() < max_group_size; ++end) {
                const SplitAddress& next = candidates[end].address;
                if (next.terms != lowest.terms || next.offset != lowest.offset + word_size * std::ssize(group)) break;
                group.push_back(candidates[end].load);
            }
            for (const Op* load : group.size() > 1 ? group : Group()) groups_[load] = group;
        }
    }

    void rewrite(const Op& op) override {
        if (!emitted_.insert(&op).second) return;
        const auto found = groups_.find(&op);
        if (found == groups_.end()) return copy(op);
        const Group& group = found->second;
        llvm::SmallVector<ScalarField, max_group_size> fields;
        Values results;
        for (const Op* load : group) {
            emit_early(load->operands[0]);
            emitted_.insert(load);
            const auto offset = static_cast<uint32_t>(group[0]->offsets[0] + word_size * fields.size());
            fields.push_back({source.type(load->result()), offset});
            results.push_back(load->result());
        }
        bind(results, b.load(map(group[0]->operands[0]), fields));
    }

    /// Emits the checks and the arithmetic of a later load's address. Its terms are those of the first load.
    void emit_early(Value value) {
        const Op* op = source.definition(value);
        if (!op || !emitted_.insert(op).second) return;
        for (const Value operand : op->operands) emit_early(operand);
        copy(*op);
    }

    const UniformityAnalysis lanes_;
    llvm::DenseMap<const Op*, Group> groups_;
    llvm::DenseSet<const Op*> emitted_;
};

}  // namespace

Function merge_gathers(const Function& fn) { return rewrite_with<GatherMerger>(fn); }

}  // namespace weft::ir::tiles
