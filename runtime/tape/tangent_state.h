#pragma once

#include "runtime/kernel/launch.h"
#include "runtime/tape/tangent_guard.h"

namespace weft::runtime {

/// Shadow memory for tangents. It mirrors address ranges, so views that share elements share their tangents too. All
/// arrays here are strided.
struct TangentState {
    explicit TangentState(int count) : direction_count(count) {}

    const int direction_count;
    TangentGuard guard;

    /// Whether memory for the tangent of `array` exists. If not, that tangent is zero.
    bool has_tangent(const Array& array) const;
    /// Makes one region cover `array`, with zeros for its new part. If the tangent `is_written` on a tape, the region
    /// gains gradients. Views from before may no longer be part of it.
    void allocate(const Array& array, bool is_written);
    /// The tangent of `array`, which must have been allocated.
    Array get_view(const Array& array, int direction) const;
    /// The arrays that have tangents: all of them, or those that may share an element with `array`.
    std::vector<Array> get_arrays() const;
    std::vector<Array> find_arrays(const Array& array) const;

private:
    struct Region {
        std::byte* begin;
        std::byte* end;
        /// The arrays that it covers.
        ArraySet arrays;
        /// One block for each direction. `gradients` is empty until a tape needs it.
        std::vector<std::shared_ptr<std::byte>> tangents, gradients;

        Array get_view(const Array& array, int direction) const;
    };

    std::map<std::byte*, Region> by_end_;
};

/// Derives from `launch` a launch that also computes tangents, and passes it to `run`. Returns false, and does nothing,
/// if `launch` cannot change a tangent.
bool run_tangent_launch(TangentState& tangents, const LaunchState& launch,
                        llvm::function_ref<void(const LaunchState&)> run);

/// Replaces the tangents of `array` by those of `source`, or by zeros if it is null.
void transfer_tangents(TangentState& tangents, const Array& array, const Array* source);

/// Whether a write of values with tangents gives `array` tangents. On a tape, an array without gradients is a constant.
bool accepts_tangents(const Array& array);

}  // namespace weft::runtime
