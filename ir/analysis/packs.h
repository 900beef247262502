#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringRef.h>

#include <deque>

#include "ir/analysis/alias.h"

// Superword-level analysis: recovers, from scalar IR, the large vectors and matrices of the source and the element-wise
// expressions over them.
namespace weft::ir {

/// Values with fewer scalars are faster as straight-line code.
constexpr size_t min_pack_size = 145;

/// `count` scalars of `type` that are `stride` bytes apart.
llvm::SmallVector<ScalarField> make_strided_fields(Scalar type, size_t count, int stride);

/// The byte offsets of a sequence of scalars, which is viewed as a row-major matrix with `column_count` columns.
struct PackLayout {
    int offset = 0, column_count = 1, row_stride = 0, column_stride = 0;
};

/// A list of scalars of one type, with a rule that computes the scalar at a run-time index.
struct Pack {
    enum class Kind : uint8_t {
        Broadcast,   ///< Every scalar is `first`.
        Arithmetic,  ///< The op that defines `first`, applied to `operands` element by element.
        Load,        ///< Results of the load that defines `first`, at `layout` from its address.
        View,        ///< Scalars at `layout` in the buffer of `operands[0]`.
        Insertion,   ///< The scalars of `operands[0]`, if there is one. The others are stored one at a time.
        Result,      ///< Results of a matrix product, branch or loop, which writes them to the buffer.
    };

    Kind kind = Kind::Insertion;
    Scalar type = Scalar::Bool;
    /// The null `Value` marks a scalar that no user reads.
    Values values;
    /// The first of `values` that is not null.
    Value first;
    llvm::SmallVector<Pack*, 3> operands;
    PackLayout layout;
    /// The program point from which all `values` are defined; see `PackAnalysis::get_definition_point`.
    uint32_t point = 0;
    /// Whether the scalars are kept in a stack buffer, in order. Otherwise each user computes them.
    bool has_buffer = false;
    /// How many scalar stores it needs, including those of its operands.
    size_t store_count = 0;

    /// Whether the scalar at `index` of an `Insertion` is stored individually.
    bool is_inserted(size_t index) const { return values[index] && (operands.empty() || !operands[0]->values[index]); }
};

/// Results of a branch or loop that are passed in the buffer of `result`.
struct BufferedResults {
    Pack* result = nullptr;
    /// For each scalar of `result`, its index among the op's results, or -1.
    std::vector<int> indices;
    /// What the two arms yield, or the loop's initial and next values.
    std::array<Pack*, 2> sources{};
};

/// Consecutive scalars of a store or atomic, from its scalar `first_index` on.
struct PackedAccess {
    size_t first_index = 0;
    Pack* values = nullptr;
};

/// Finds packs top-down, from the operands of large stores, atomics and matrix products. Needs SSA form.
class PackAnalysis {
public:
    PackAnalysis(const Function& fn, const Specialization& specialization);

    /// Whether `fn` has an op from which the analysis would start.
    static bool is_applicable(const Function& fn);

    /// Program points ascend in program order. Constants and the function's parameters have point 0.
    uint32_t get_definition_point(Value value) const { return points_[value.id]; }

    llvm::DenseMap<const Op*, llvm::SmallVector<PackedAccess, 1>> accesses;
    /// The left operand, the right operand and the result of each matrix product. An operand has a buffer, or is a
    /// `View` whose rows are those of the matrix.
    llvm::DenseMap<const Op*, std::array<Pack*, 3>> products;
    llvm::DenseMap<const Op*, llvm::SmallVector<BufferedResults, 1>> buffered_results;
    /// By program point, the packs whose buffers are filled there. A pack comes after the buffers that it views.
    llvm::DenseMap<uint32_t, llvm::SmallVector<const Pack*, 1>> fills;

private:
    /// The index of a scalar in the buffer of `owner`.
    struct Slot {
        Pack* owner = nullptr;
        int index = 0;
    };
    using Slots = llvm::DenseMap<uint32_t, Slot>;
    /// The first op or buffer that computes a pack.
    struct User {
        const void* id = nullptr;
        const Op* loop = nullptr;
    };

    void number_points(const Region& region, const Op* loop);
    void analyze_access(const Op& op);
    void analyze_product(const Op& op);
    void analyze_sources(const Op& op, size_t position);

    Pack& create_pack(ValueList values);
    Pack& analyze(ValueList values, int depth = 0);
    void classify(Pack& pack, int depth);
    bool match_view(Pack& pack, const Slots& slots);
    bool match_repetition(Pack& pack, int depth);
    bool match_majority(Pack& pack, int depth);
    bool match_load(Pack& pack);
    bool match_arithmetic(Pack& pack, int depth);
    bool match_control(Pack& pack);
    /// Values with equal keys may be computed by the same code.
    uint64_t get_shape_key(Value value) const;

    void add_user(Pack& pack, User user);
    void add_buffer(Pack& pack);

    const Function& fn_;
    const AliasAnalysis aliases_;
    const std::vector<uint32_t> use_counts_;
    std::vector<uint32_t> points_;
    /// By program point, the innermost loop around it.
    std::vector<const Op*> point_loops_;
    llvm::DenseMap<const Op*, const Op*> op_loops_;
    /// By value id, the op whose result or carried value it is, and its index among the op's results.
    std::vector<std::pair<const Op*, int>> origins_;

    std::deque<Pack> packs_;
    /// By the bytes of their values.
    llvm::DenseMap<llvm::StringRef, Pack*> packs_by_values_;
    llvm::DenseMap<const Pack*, User> users_;
    /// The slots in `Result` packs, and those in the other buffers.
    Slots result_slots_, buffer_slots_;
    /// The `Result` packs of branches and loops that have no user yet.
    llvm::DenseMap<const Pack*, BufferedResults> unused_results_;
    /// Positions in `buffered_results` whose sources are not analyzed yet.
    std::vector<std::pair<const Op*, size_t>> pending_results_;
};

}  // namespace weft::ir
