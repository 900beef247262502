#pragma once

#include <thread>

#include "runtime/core/fork.h"
#include "runtime/tape/host_writes.h"
#include "runtime/tape/snapshot.h"
#include "runtime/tape/step.h"

namespace weft::runtime {

/// The arrays with gradients that the steps of a tape use.
struct GradientArrays {
    /// All of them, and those that steps write.
    ArraySet all, outputs;

    /// Throws `ArgumentError` if `step` overlaps arrays that have other gradients.
    void add(const Step& step);
};

/// The history of the memory that a tape uses: it preserves the contents that adjoints need, and rejects the writes
/// that gradients cannot follow. It is notified of the writes of every thread, and locks itself. All arrays here are
/// strided.
class WriteTracker {
public:
    /// The gradients of the arrays on the tape, and of those that it writes.
    struct Gradients {
        std::vector<Array> all, outputs;
        /// Whether they are contiguous and the steps use none of their memory, so that writing them changes no history.
        bool are_independent = true;
    };
    struct Saved {
        /// The number of steps before it was taken.
        size_t time;
        bool is_trimmable;
        Snapshot snapshot;
    };
    /// The state at the end of a recording that can be repeated.
    struct Baseline {
        size_t saved_count, off_tape_write_count;
        ArraySet changed_off_tape;
    };
    struct Contents {
        size_t step_count = 0, saved_bytes = 0, trimmed_bytes = 0, off_tape_write_count = 0;
        bool is_checkpointed = false, trims_snapshots = true;
        std::optional<Baseline> baseline;
        GradientArrays gradients;
        /// Derived from the other members on demand.
        std::shared_ptr<const Gradients> gradient_cache;
        ArraySet used, read_by_adjoint, snapshotted;
        /// The part of `read_by_adjoint` that has had no snapshot since an adjoint last read it. Trimming the snapshot
        /// of any other array would only make each later write copy it again.
        ArraySet newly_read;
        /// The part of `read_by_adjoint` that still holds what adjoints need.
        MemoryRangeSet unsaved;
        std::vector<Saved> saved;
        ArraySet changed_off_tape;
        /// The arrays with gradients that other threads computed during the recording, and their inputs.
        ArraySet foreign_outputs, foreign_inputs;
        /// The arrays in which host writes matter.
        ArraySet watchable;
        HostWriteDetector host_writes;
        /// An array whose contents an adjoint needs, and the host overwrote.
        std::optional<Array> clobbered;
        /// During `rewind`, the arrays that the host received pointers to.
        std::optional<std::vector<Array>> deferred_accesses;
    };

    /// Creates a tracker that is notified of every write during its lifetime. The writes that it records count as
    /// recorded for `parent` too.
    static std::shared_ptr<WriteTracker> make(const WriteTracker* parent = nullptr);
    /// Whether any tracker needs those notifications. This costs one load.
    static bool is_any_active();
    /// Precedes Weft's own writes to `written`, which are computed from `used`. `recording` is the tracker of the tape
    /// that records them, or null.
    static void before_write(const std::vector<Array>& written, const WriteTracker* recording,
                             const std::vector<Array>& used = {});
    /// Precedes giving the host a pointer to the elements of `array`.
    static void before_host_access(const Array& array);

    WriteTracker() = default;
    ~WriteTracker();
    WriteTracker(const WriteTracker&) = delete;
    WriteTracker& operator=(const WriteTracker&) = delete;

    /// Sets the thread that records on the tape, or a default id for none.
    void set_recording_thread(std::thread::id thread);
    /// Precedes `step`. Throws `ArgumentError` if the gradients of its arrays could not be correct. Host writes since
    /// the last step are looked for in the arrays that the backward pass reads, and in others of up to
    /// `max_checked_bytes`.
    void begin_step(const Step& step, size_t max_checked_bytes);
    /// Ends a step that uses `used`, and preserves `read_by_adjoint` from now on. Host writes are detected in those
    /// arrays, and in those of `watched`.
    void end_step(const std::vector<Array>& used, const std::vector<Array>& read_by_adjoint,
                  const std::vector<Array>& watched = {});
    /// Treats the writes to `array` since the start of `step` as made just before it, so that `rewind` undoes them
    /// later.
    void backdate_writes(const Array& array, size_t step);
    /// Preserves the present contents of `arrays` as part of a checkpoint, which is the last step.
    void require_unchanged(const std::vector<Array>& arrays);
    /// Marks `arrays` as changed in a way that no adjoint reverses.
    void invalidate(const std::vector<Array>& arrays);
    /// The inverse of `invalidate`, for changes that the next step accounts for.
    void revalidate(const std::vector<Array>& arrays);
    /// Once a step has run, frees the parts of its snapshots that it did not change.
    void trim();
    void set_trimming(bool trims_snapshots);
    /// Frees all snapshots, after which `rewind` cannot be used, and returns their size.
    size_t discard_snapshots();
    /// Merges consecutive steps, and frees the snapshots of the contents between them. `new_indices` has the index of
    /// each step after that.
    void merge_steps(std::span<const size_t> new_indices);
    /// Replaces the arrays with gradients after `Step::rebind`. Adjoints now also read `read_by_adjoint`.
    void rebind(GradientArrays gradients, const std::vector<Array>& read_by_adjoint);
    Contents exchange_contents(Contents contents);

    /// Notes the present state, which has no trimmed snapshot, as the one that a repetition leads to.
    void mark_repeatable();
    /// Between these calls, this thread makes the writes that it made before `mark_repeatable`, in the same order.
    void begin_repetition();
    void end_repetition();

    /// Throws `ArgumentError` if a backward pass could not be correct.
    void verify();
    /// Calls `undo` for each step, from the last, with memory as that step left it. Then restores memory.
    void rewind(llvm::function_ref<void(size_t step)> undo);

    std::vector<Array> get_differentiable() const;
    /// Precedes writes to the gradients of the tape's arrays, and returns those. `recording` is as for `before_write`.
    std::shared_ptr<const Gradients> before_gradient_writes(const WriteTracker* recording);
    /// Whether the tape uses elements of `array` with its gradients.
    bool involves(const Array& array) const;
    /// Whether a write has forced a snapshot of elements of `array`.
    bool has_snapshot(const Array& array) const;
    /// Whether elements of `array` have been written outside the tape since it used them.
    bool is_changed_off_tape(const Array& array) const;
    size_t count_off_tape_writes() const;
    size_t get_saved_bytes() const;
    size_t get_trimmed_bytes() const;
    /// The most bytes of snapshots that were taken between the ends of two steps.
    size_t get_max_step_bytes() const;

private:
    struct Repetition {
        std::thread::id thread;
        size_t step_count = 0, retaken_count = 0;
    };

    /// Retakes the snapshots that precede the end of the repetition's next step.
    void retake_snapshots();
    void handle_write(const std::vector<Array>& written, const WriteTracker* recording, const std::vector<Array>& used);
    const Gradients& get_gradients();
    void handle_host_access(const Array& array);
    void preserve(const Array& array, bool is_trimmable);
    void check_host_write(const Array& watched);
    void require(const std::vector<Array>& read_by_adjoint);
    void update_activity();

    mutable Mutex mutex_;
    const WriteTracker* parent_ = nullptr;
    Contents contents_;
    std::optional<Repetition> repetition_;
    /// The thread that records, and the one that is in `rewind`.
    std::thread::id recording_thread_, rewinding_thread_;
    bool is_active_ = false;
};

}  // namespace weft::runtime
