#include "ir/passes/specialize_extents.h"

#include <llvm/ADT/DenseMap.h>

#include "ir/core/rewriter.h"
#include "ir/launch/arguments.h"

namespace weft::ir {
namespace {

/// An extent among the parameters of a kernel's entry.
struct ExtentParameter {
    uint32_t index;
    uint32_t offset;
    bool is_one = false;
    /// Its parent in the union-find forest of equal extents. Null for a root.
    ExtentParameter* parent = nullptr;

    ExtentParameter& find_root() { return parent ? parent->find_root() : *this; }
};

/// By the id of the parameter.
llvm::DenseMap<uint32_t, ExtentParameter> find_extent_parameters(const Function& entry) {
    const Type block = get_argument_block_type(entry);
    llvm::DenseMap<uint32_t, ExtentParameter> extents;
    for (const ArrayArgument& array : get_array_arguments(entry)) {
        for (uint32_t index = array.first_scalar + 1; index <= array.first_scalar + array.type.rank(); ++index)
            extents.try_emplace(entry.body.params[index].id, ExtentParameter{index, block.scalars()[index].offset});
    }
    return extents;
}

/// Replaces each comparison of one of some pointers with null by its outcome.
class NullTestFolder : public Rewriter {
public:
    NullTestFolder(const Function& from, Builder& into, ValueList null_pointers)
        : Rewriter(from, into), null_pointers_(null_pointers) {}

    /// Returns the pointer that `op` compares with null, if it does that.
    static Value find_tested_pointer(const Function& fn, const Op& op) {
        if (op.code != Opcode::Eq && op.code != Opcode::Ne) return {};
        const std::optional<Constant> literal = fn.constant(op.operands[1]);
        const Op* cast = fn.defined_by(op.operands[0], Opcode::Bitcast);
        const Value tested = cast ? cast->operands[0] : op.operands[0];
        return literal && literal->bits == 0 && fn.type(tested) == Scalar::Ptr ? tested : Value{};
    }

private:
    void rewrite(const Op& op) override {
        if (!llvm::is_contained(null_pointers_, find_tested_pointer(source, op))) return copy(op);
        bind(op.result(), b.boolean(op.code == Opcode::Eq));
    }

    ValueList null_pointers_;
};

}  // namespace

FunctionRef specialize_extents(const FunctionRef& entry, GuardPredicate is_satisfied, std::vector<SizeGuard>& guards) {
    llvm::DenseMap<uint32_t, ExtentParameter> extents = find_extent_parameters(*entry);
    const size_t previous_guard_count = guards.size();
    const auto try_assume = [&](SizeGuard guard) {
        if (!is_satisfied(guard)) return false;
        guards.push_back(guard);
        return true;
    };
    const auto find_extent = [&](const Op& op, Opcode code) {
        const auto found = op.code == code ? extents.find(op.operands[1].id) : extents.end();
        return found == extents.end() || found->second.is_one ? nullptr : &found->second;
    };
    const Type block = get_argument_block_type(*entry);
    Values null_pointers;
    walk(entry->body, [&](const Op& op) {
        if (const Value pointer = NullTestFolder::find_tested_pointer(*entry, op);
            pointer && !llvm::is_contained(null_pointers, pointer)) {
            const size_t index = llvm::find(entry->body.params, pointer) - entry->body.params.begin();
            if (index < block.scalars().size() && try_assume({SizeGuard::Kind::IsNull, block.scalars()[index].offset}))
                null_pointers.push_back(pointer);
        }
        if (ExtentParameter* divisor = find_extent(op, Opcode::Rem))
            divisor->is_one = try_assume({SizeGuard::Kind::IsOne, divisor->offset});
    });

    // By the id of an index, the unequal extents that it has been checked against.
    llvm::DenseMap<uint32_t, llvm::SmallVector<ExtentParameter*, 2>> checked_extents;
    walk(entry->body, [&](const Op& op) {
        ExtentParameter* extent = find_extent(op, Opcode::BoundsCheck);
        // The check of a constant is cheap, and that of a coordinate moves to the host.
        if (!extent || entry->constant(op.operands[0]) || entry->defined_by(op.operands[0], Opcode::Tid)) return;
        ExtentParameter& root = extent->find_root();
        auto& others = checked_extents[op.operands[0].id];
        for (ExtentParameter* other : others) {
            ExtentParameter& other_root = other->find_root();
            if (&other_root == &root) return;
            if (!try_assume({SizeGuard::Kind::Equals, root.offset, other_root.offset})) continue;
            root.parent = &other_root;
            return;
        }
        others.push_back(extent);
    });
    if (guards.size() == previous_guard_count) return entry;

    return std::make_shared<const Function>(rebuild(*entry, [&](Builder& b, ValueList params) {
        Values arguments(params);
        for (ExtentParameter& extent : llvm::make_second_range(extents))
            arguments[extent.index] = extent.is_one ? b.i32(1) : params[extent.find_root().index];
        return NullTestFolder(*entry, b, null_pointers).inline_region(entry->body, arguments);
    }));
}

}  // namespace weft::ir
