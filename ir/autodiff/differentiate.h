#pragma once

#include "ir/launch/specialization.h"

// Reverse-mode automatic differentiation by source transformation. The results are ordinary kernels, so every pass and
// both back ends apply to them. The runtime uses only this header.
namespace weft::ir::autodiff {

/// Each array argument refers to three buffers, any of which may be empty.
enum class BufferKind : uint8_t {
    Elements,  ///< Of a fabric array, its table.
    Indices,
    Inner,  ///< Whatever pointers in the elements lead to: buckets, and arrays inside arrays.
};
constexpr size_t buffers_per_array = 3;
constexpr size_t get_buffer_index(size_t array, BufferKind buffer) {
    return array * buffers_per_array + static_cast<size_t>(buffer);
}

struct BufferFacts {
    /// The lowest index of a buffer that this one overlaps, directly or transitively. It may be its own index.
    uint32_t group = 0;
    bool has_gradient = false;
    bool distinct_elements = false;
    /// Whether the forward kernel saves what the adjoints need from it, so that the backward kernel need not read it.
    bool is_volatile = false;

    bool operator==(const BufferFacts&) const = default;
};

/// The memory layout of the loop stack. A frame holds the values that one iteration saves.
enum class LoopStackLayout : uint8_t {
    /// Every thread has the capacity of the thread that needs most, and the values of adjacent threads are adjacent.
    Rows,
    /// Each frame is taken from one pool, in units of `pool_unit` bytes. Slower, but wastes nothing on uneven loops.
    Pool,
};
constexpr int pool_unit = 8;

/// What a derivative is compiled for.
struct Request {
    /// Indexed by `get_buffer_index`, for each of `get_array_arguments`.
    /// The object table follows them, as an array of the objects' descriptors.
    std::vector<BufferFacts> buffers;
    int grid_rank = 1;
    bool has_one_thread = false;
    LoopStackLayout layout = LoopStackLayout::Rows;

    bool operator==(const Request&) const = default;
};

/// The last parameter of each derived kernel. What a derivative does not use may be left zero.
struct Workspace {
    /// Bytes, shaped (`thread_bytes`, at least the threads): what each thread saves outside loops. For a kernel with
    /// tiles, shaped (blocks, `block_bytes`): the checkpoints of its loops.
    ArrayDescriptor saved;
    /// Bytes, shaped (capacity of each thread, at least the thread count) or (units, `pool_unit`). Frames that do not
    /// fit overwrite others, and the launch must then be recorded again with a larger capacity.
    ArrayDescriptor frames;
    /// Two int64 counters that start at zero: the maximum bytes of frames of one thread, and the sum over all threads.
    ArrayDescriptor max_thread_bytes, total;
    /// A uint64 record for each `race_check_bytes` of the race-checked buffers, which says which threads accessed them.
    ArrayDescriptor race_records;
    /// `RaceCheckRange`s in ascending address order.
    ArrayDescriptor ranges;
    int32_t grid[max_rank];
    /// Race records with a different epoch are stale. From 1 to `last_epoch`.
    uint32_t epoch;
    /// Always -0.0: a number that no pass can fold.
    float opaque_zero;
};
constexpr uint32_t last_epoch = (1U << 29) - 1;

struct RaceCheckRange {
    uint64_t address;
    uint64_t first_record;
};

/// How the derived kernels use one buffer.
struct BufferUsage {
    bool is_written = false;
    /// The backward kernel reads the buffer, which must hold what the forward kernel left in it.
    bool is_read_by_adjoint = false;
    /// Threads may share elements in a way that has no gradient, so the forward kernel checks for races.
    bool is_race_checked = false;
};

/// The kernels take the original's parameters, then a plain array for each of `gradients`, then a `Workspace`.
struct Derivative {
    /// Runs in place of the original. It saves what the backward kernel needs, unless there is a `recorder`.
    Kernel forward;
    /// If every saved value can be recomputed, this kernel recomputes them just before the backward kernel runs.
    std::optional<Kernel> recorder;
    /// Transforms the gradients with respect to the arrays' final contents into those with respect to their initial
    /// ones.
    Kernel backward;

    /// The array arguments whose elements' gradients are parameters.
    std::vector<size_t> gradients;
    std::vector<BufferUsage> buffers;
    /// Whether running `forward` again saves the same values, as long as no mesh or BVH has changed.
    bool is_repeatable = true;
    uint32_t thread_bytes = 0;
    /// The temporary memory that each block of the backward kernel needs in `Workspace::saved`.
    int64_t block_bytes = 0;
    /// The minimum capacity of `frames`, in bytes. Zero if no loop saves anything.
    uint32_t max_frame_bytes = 0;
    /// The bytes that one race record covers. Zero if no buffer is race-checked.
    uint32_t race_check_bytes = 0;
};

/// Accepts a kernel in SSA form and returns kernels in SSA form. Throws `CompileError` if no gradient would be correct.
Derivative differentiate(const Kernel& kernel, const Request& request);

/// Converts the facts of `request` to the form that the ordinary passes accept.
Specialization make_specialization(llvm::ArrayRef<ArrayArgument> arrays, const Request& request);
/// The indices of those of `arrays` whose elements have gradients.
std::vector<size_t> find_differentiable_arrays(llvm::ArrayRef<ArrayArgument> arrays, const Request& request);

/// The request for the common case: arrays that do not overlap, with gradients if they hold floats.
Request get_default_request(const Function& entry);

}  // namespace weft::ir::autodiff
