#pragma once

#include <llvm/ADT/DenseSet.h>

#include "ir/launch/specialization.h"

namespace weft::ir {

enum class AddressSpace : uint8_t {
    Unknown,
    Argument,     ///< Memory that a parameter points to.
    Stack,        ///< An `Alloca`, which is private to the thread.
    Shared,       ///< A `Tile`, which is private to the block.
    ObjectTable,  ///< The descriptors of geometry objects, which are read-only.
    ObjectData,   ///< The arrays that those descriptors point to, if they alias no argument.
};

/// The allocation that a pointer points into.
struct UnderlyingObject {
    /// A parameter, or the result of an `Alloca`, `Tile` or `ObjectTable`. Empty if there are several candidates, or
    /// none is known.
    Value base;
    /// False if the pointer was loaded from the memory of `base`, and so points elsewhere.
    bool is_direct = true;
    AddressSpace space = AddressSpace::Unknown;

    explicit operator bool() const { return base && is_direct; }
    bool operator==(const UnderlyingObject&) const = default;
};

/// Flow-insensitive alias analysis: the memory that each op of a function in SSA form may access.
class AliasAnalysis {
public:
    /// Pointers in different alias sets do not alias. `unknown_alias_set` may alias every set.
    using AliasSet = uint32_t;
    static constexpr AliasSet unknown_alias_set = 0;
    static constexpr AliasSet object_table_alias_set = UINT16_MAX - 1, object_data_alias_set = UINT16_MAX;

    /// `specialization` describes the parameters; for a function other than a kernel's entry, it is the default.
    AliasAnalysis(const Function& fn, const Specialization& specialization);

    const Specialization& get_specialization() const { return specialization_; }
    UnderlyingObject get_object(Value pointer) const { return objects_[pointer.id]; }
    /// The index of the base of `object` among the body's parameters, if it is one of them.
    std::optional<size_t> get_parameter_index(UnderlyingObject object) const;
    /// The launch's facts about the array that `pointer` points into.
    uint16_t get_facts(Value pointer) const;
    AliasSet get_alias_set(UnderlyingObject object) const;
    static bool may_alias(AliasSet a, AliasSet b) { return a == b || a == unknown_alias_set || b == unknown_alias_set; }

    /// Reports each object that `op` or its callee may access, and whether it may write to it. Ignores its regions.
    void for_each_access(const Op& op, llvm::function_ref<void(UnderlyingObject, bool writes)> report) const;
    /// Whether it is certain that no thread writes to `alias_set` during the launch.
    bool is_read_only(AliasSet alias_set) const;
    /// Whether it is certain that no thread writes to the object of `pointer` during the launch.
    bool is_read_only(Value pointer) const { return is_read_only(get_alias_set(get_object(pointer))); }

private:
    void find_objects();

    const Function& fn_;
    const Specialization& specialization_;
    std::vector<UnderlyingObject> objects_;
    bool has_merged_stack_ = false;
    llvm::SmallDenseSet<AliasSet, 8> written_;
};

/// The mod/ref summary of `callee`, including its own callees. It is computed once for each function.
const CallEffects& get_call_effects(const Function& callee);

/// For each of `get_array_arguments`, whether a kernel in SSA form may write to its elements.
std::vector<bool> find_written_arrays(const Function& entry);

}  // namespace weft::ir
