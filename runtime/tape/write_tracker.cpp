#include "runtime/tape/write_tracker.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/ScopeExit.h>

#include <atomic>

#include "runtime/core/errors.h"
#include "runtime/tape/array_buffers.h"

namespace weft::runtime {
namespace {

std::atomic<int> active_tracker_count = 0;

struct Registry {
    Mutex mutex;
    std::vector<std::weak_ptr<WriteTracker>> trackers;
};

Registry& get_registry() {
    // Never destroyed, so that a host's static objects may use Weft in their destructors.
    static Registry& instance = *new Registry;
    return instance;
}

void for_each_tracker(llvm::function_ref<void(WriteTracker&)> visit) {
    std::unique_lock lock(get_registry().mutex);
    const std::vector<std::weak_ptr<WriteTracker>> trackers = get_registry().trackers;
    lock.unlock();
    for (const std::weak_ptr<WriteTracker>& entry : trackers) {
        if (const std::shared_ptr<WriteTracker> tracker = entry.lock()) visit(*tracker);
    }
}

constexpr std::string_view foreign_thread_advice =
    "a tape records only the thread that opened it, so do that work on the recording thread";

}  // namespace

void GradientArrays::add(const Step& step) {
    ArraySet own;
    const auto overlaps_any = [&](const Array& array, ArraySet::Predicate predicate) {
        return all.overlaps_any(array, predicate) || own.overlaps_any(array, predicate);
    };
    for (const Array& array : step.used) {
        if (!is_differentiable(array)) continue;
        if (overlaps_any(
                array, [&](const Array& other) { return get_gradient_offset(other) != get_gradient_offset(array); })) {
            throw_argument_error(
                "{} uses {}, which shares elements with another array on the tape but not their gradients",
                step.describe(), describe_array(array));
        }
        own.add(array);
    }
    for (const Array& array : step.written) {
        if (!is_differentiable(array) && overlaps_any(array, nullptr)) {
            throw_argument_error(
                "{} writes to {}, which has no gradients, but shares elements with an array on the tape that has",
                step.describe(), describe_array(array));
        }
    }
    for (const Array& array : own.all()) all.add(array);
    for (const Array& array : step.written) {
        if (is_differentiable(array)) outputs.add(array);
    }
}

std::shared_ptr<WriteTracker> WriteTracker::make(const WriteTracker* parent) {
    auto created = std::make_shared<WriteTracker>();
    created->parent_ = parent;
    Registry& registry = get_registry();
    const std::scoped_lock lock(registry.mutex);
    std::erase_if(registry.trackers, [](const std::weak_ptr<WriteTracker>& tracker) { return tracker.expired(); });
    registry.trackers.push_back(created);
    return created;
}

WriteTracker::~WriteTracker() { active_tracker_count -= is_active_; }

bool WriteTracker::is_any_active() { return active_tracker_count.load(std::memory_order_relaxed) > 0; }

void WriteTracker::update_activity() {
    const bool is_active = recording_thread_ != std::thread::id() || contents_.step_count > 0;
    active_tracker_count += is_active - std::exchange(is_active_, is_active);
}

void WriteTracker::set_recording_thread(std::thread::id thread) {
    const std::scoped_lock lock(mutex_);
    recording_thread_ = thread;
    update_activity();
}

void WriteTracker::before_write(const std::vector<Array>& written, const WriteTracker* recording,
                                const std::vector<Array>& used) {
    for_each_tracker([&](WriteTracker& tracker) { tracker.handle_write(written, recording, used); });
}

void WriteTracker::handle_write(const std::vector<Array>& written, const WriteTracker* recording,
                                const std::vector<Array>& used) {
    const std::scoped_lock lock(mutex_);
    // With checkpoints, the backward pass repeats recorded writes, which `rewind` then undoes.
    if (contents_.is_checkpointed && rewinding_thread_ == std::this_thread::get_id()) return;
    if (repetition_ && repetition_->thread == std::this_thread::get_id()) {
        retake_snapshots();
        repetition_->step_count += recording == this;
        return;
    }
    const bool is_recorded = recording == this || (recording && recording->parent_ == this);
    for (const Array& array : written) {
        // This write makes a checksum useless for the rest of its array too.
        for (const Array& watched : contents_.host_writes.find_watched(array)) {
            if (contents_.unsaved.overlaps(MemoryRange(watched))) check_host_write(watched);
            preserve(watched, is_recorded);
            contents_.host_writes.unwatch(watched);
        }
        preserve(array, is_recorded);
        if (is_recorded || !contents_.used.overlaps_any(array)) continue;
        contents_.changed_off_tape.add(array);
        ++contents_.off_tape_write_count;
    }
    if (recording_thread_ == std::thread::id() || recording_thread_ == std::this_thread::get_id()) return;
    for (const Array& input : used) {
        const auto is_input = [&](const Array& array) { return has_same_elements(array, input); };
        if (!is_differentiable(input) || llvm::any_of(written, is_input)) continue;
        for (const Array& output : llvm::make_filter_range(written, is_differentiable)) {
            contents_.foreign_inputs.add(input);
            contents_.foreign_outputs.add(output);
        }
    }
}

void WriteTracker::preserve(const Array& array, bool is_trimmable) {
    if (!contents_.read_by_adjoint.overlaps_any(array)) return;
    const std::vector<Array> newly_read = contents_.newly_read.find_overlapping(array);
    for (const Array& read : newly_read) contents_.newly_read.remove(read);
    is_trimmable &= contents_.trims_snapshots && !newly_read.empty();
    // Only once the copies are made, which may fail, are those bytes free to change.
    MemoryRangeSet& unsaved = contents_.unsaved;
    const std::vector<MemoryRange> ranges = unsaved.remove(MemoryRange(array));
    for (const MemoryRange& range : ranges) unsaved.add(range);
    for (const MemoryRange& range : ranges) {
        contents_.saved.push_back({contents_.step_count, is_trimmable, Snapshot(range)});
        contents_.saved_bytes += range.size();
        contents_.snapshotted.add(array);
        unsaved.remove(range);
    }
}

void WriteTracker::before_host_access(const Array& array) {
    for_each_tracker([&](WriteTracker& tracker) {
        const std::scoped_lock lock(tracker.mutex_);
        tracker.handle_host_access(array);
    });
}

void WriteTracker::handle_host_access(const Array& array) {
    if (contents_.deferred_accesses) return contents_.deferred_accesses->push_back(array);
    for (const Array& watchable : contents_.watchable.find_overlapping(array)) contents_.host_writes.watch(watchable);
}

void WriteTracker::check_host_write(const Array& watched) {
    if (contents_.deferred_accesses || !contents_.host_writes.has_changed(watched)) return;
    if (contents_.unsaved.overlaps(MemoryRange(watched)) && contents_.read_by_adjoint.overlaps_any(watched))
        contents_.clobbered = watched;
    contents_.changed_off_tape.add(watched);
    ++contents_.off_tape_write_count;
}

void WriteTracker::invalidate(const std::vector<Array>& arrays) {
    const std::scoped_lock lock(mutex_);
    for (const Array& array : arrays) contents_.changed_off_tape.add(array);
    ++contents_.off_tape_write_count;
}

void WriteTracker::revalidate(const std::vector<Array>& arrays) {
    const std::scoped_lock lock(mutex_);
    for (const Array& array : arrays) {
        for (const Array& watched : contents_.host_writes.find_watched(array)) check_host_write(watched);
        for (const Array& changed : contents_.changed_off_tape.find_overlapping(array))
            contents_.changed_off_tape.remove(changed);
    }
}

void WriteTracker::begin_step(const Step& step, size_t max_checked_bytes) {
    const std::scoped_lock lock(mutex_);
    for (const Array& array : step.used) {
        // The host might restore such an array before the backward pass checks it.
        const auto is_array = [&](const Array& read) { return has_same_elements(read, array); };
        const bool is_read_again = contents_.is_checkpointed || llvm::any_of(step.read_by_adjoint, is_array);
        for (const Array& watched : contents_.host_writes.find_watched(array)) {
            if (is_read_again || MemoryRange(watched).size() <= max_checked_bytes) check_host_write(watched);
        }
        if (!is_differentiable(array)) continue;
        if (contents_.foreign_outputs.overlaps_any(array)) {
            throw_argument_error("{} uses {}, which another thread computed during the recording; {}", step.describe(),
                                 describe_array(array), foreign_thread_advice);
        }
        const auto is_on_tape = [&](const Array& changed) { return contents_.gradients.all.overlaps_any(changed); };
        if (contents_.changed_off_tape.overlaps_any(array, is_on_tape)) {
            throw_argument_error(
                "{} uses {}, which was changed off the tape after the tape last used it; record that change too, or "
                "reset the tape",
                step.describe(), describe_array(array));
        }
    }
    contents_.gradient_cache = nullptr;
    contents_.gradients.add(step);
}

void WriteTracker::backdate_writes(const Array& array, size_t step) {
    const std::scoped_lock lock(mutex_);
    const MemoryRange range(array);
    for (Saved& saved : contents_.saved) {
        const MemoryRange& covered = saved.snapshot.range();
        if (covered.begin < range.end && range.begin < covered.end && may_share_elements(covered.array, array))
            saved.time = std::min(saved.time, step);
    }
    std::ranges::stable_sort(contents_.saved, {}, &Saved::time);
}

void WriteTracker::require(const std::vector<Array>& read_by_adjoint) {
    contents_.gradient_cache = nullptr;
    for (const Array& array : read_by_adjoint) {
        contents_.read_by_adjoint.add(array);
        contents_.newly_read.add(array);
        contents_.unsaved.add(MemoryRange(array));
        contents_.watchable.add(array);
        contents_.host_writes.watch(array);
    }
}

void WriteTracker::require_unchanged(const std::vector<Array>& arrays) {
    const std::scoped_lock lock(mutex_);
    contents_.is_checkpointed = true;
    require(arrays);
    for (const Array& array : arrays) contents_.used.add(array);
}

void WriteTracker::end_step(const std::vector<Array>& used, const std::vector<Array>& read_by_adjoint,
                            const std::vector<Array>& watched) {
    const std::scoped_lock lock(mutex_);
    require(read_by_adjoint);
    for (const Array& array : watched) {
        contents_.watchable.add(array);
        contents_.host_writes.watch(array);
    }
    for (const Array& array : used) contents_.used.add(array);
    ++contents_.step_count;
    update_activity();
}

void WriteTracker::rebind(GradientArrays gradients, const std::vector<Array>& read_by_adjoint) {
    const std::scoped_lock lock(mutex_);
    contents_.gradients = std::move(gradients);
    require(read_by_adjoint);
}

/// A step often changes one row of an array that holds a whole trajectory. Only that row need stay saved.
void WriteTracker::trim() {
    const std::scoped_lock lock(mutex_);
    for (Saved& saved : llvm::reverse(contents_.saved)) {
        if (saved.time < contents_.step_count) break;
        if (!std::exchange(saved.is_trimmable, false)) continue;
        const MemoryRange whole = saved.snapshot.range();

        saved.snapshot = saved.snapshot.get_changed_part();
        const size_t trimmed_bytes = whole.size() - saved.snapshot.range().size();
        contents_.saved_bytes -= trimmed_bytes;
        contents_.trimmed_bytes += trimmed_bytes;
        contents_.unsaved.add(whole);
        contents_.unsaved.remove(saved.snapshot.range());
        if (saved.snapshot.range().size() < whole.size()) contents_.host_writes.watch(whole.array);
    }
}

void WriteTracker::set_trimming(bool trims_snapshots) {
    const std::scoped_lock lock(mutex_);
    contents_.trims_snapshots = trims_snapshots;
}

size_t WriteTracker::discard_snapshots() {
    // Arrays are released outside the lock, since their owners may be the host's.
    std::vector<Saved> released;
    const std::scoped_lock lock(mutex_);
    std::swap(contents_.saved, released);
    return std::exchange(contents_.saved_bytes, 0);
}

void WriteTracker::merge_steps(std::span<const size_t> new_indices) {
    std::vector<Saved> released;
    const std::scoped_lock lock(mutex_);
    std::swap(contents_.saved, released);
    // `rewind` restores a step's snapshots from the last, so one that earlier ones cover has no effect.
    MemoryRangeSet covered;
    for (const Saved& saved : released) {
        const size_t time = new_indices[saved.time - 1] + 1;
        if (!contents_.saved.empty() && contents_.saved.back().time != time) covered = {};
        const MemoryRange& range = saved.snapshot.range();
        size_t covered_bytes = 0;
        for (const MemoryRange& part : covered.remove(range)) covered_bytes += part.size();
        covered.add(range);
        if (covered_bytes == range.size()) {
            contents_.saved_bytes -= range.size();
        } else {
            contents_.saved.push_back({time, saved.is_trimmable, saved.snapshot});
        }
    }
    contents_.step_count = new_indices.back() + 1;
}

// The caller releases the arrays outside the lock, since their owners may be the host's.
WriteTracker::Contents WriteTracker::exchange_contents(Contents contents) {
    const std::scoped_lock lock(mutex_);
    std::swap(contents_, contents);
    update_activity();
    return contents;
}

void WriteTracker::mark_repeatable() {
    const std::scoped_lock lock(mutex_);
    contents_.baseline = {contents_.saved.size(), contents_.off_tape_write_count, contents_.changed_off_tape};
}

void WriteTracker::begin_repetition() {
    std::vector<Saved> released;
    const std::scoped_lock lock(mutex_);
    const Baseline& baseline = *contents_.baseline;
    for (; contents_.saved.size() > baseline.saved_count; contents_.saved.pop_back()) {
        const MemoryRange& range = released.emplace_back(contents_.saved.back()).snapshot.range();
        contents_.unsaved.add(range);
        contents_.saved_bytes -= range.size();
    }
    contents_.off_tape_write_count = baseline.off_tape_write_count;
    contents_.changed_off_tape = baseline.changed_off_tape;
    contents_.foreign_inputs = contents_.foreign_outputs = {};
    contents_.host_writes = {};
    contents_.clobbered.reset();
    repetition_ = {std::this_thread::get_id()};
}

// Nothing has changed the range of such a snapshot since the last step.
void WriteTracker::retake_snapshots() {
    size_t& index = repetition_->retaken_count;
    for (; index < contents_.baseline->saved_count && contents_.saved[index].time <= repetition_->step_count; ++index)
        contents_.saved[index].snapshot.retake();
}

void WriteTracker::end_repetition() {
    const std::scoped_lock lock(mutex_);
    repetition_.reset();
    for (const Array& array : contents_.watchable.all()) contents_.host_writes.watch(array);
}

void WriteTracker::verify() {
    const std::scoped_lock lock(mutex_);
    for (const Array& watched : contents_.host_writes.get_watched()) {
        if (contents_.unsaved.overlaps(MemoryRange(watched))) check_host_write(watched);
    }
    if (contents_.clobbered) {
        throw_argument_error(
            "the backward pass needs the recorded contents of {}, which the host has since overwritten through a "
            "pointer or a NumPy or DLPack view; write it with assign(), or record again",
            describe_array(*contents_.clobbered));
    }
    for (const Array& input : contents_.foreign_inputs.all()) {
        if (contents_.step_count > 0 && !contents_.gradients.outputs.overlaps_any(input)) continue;
        throw_argument_error("another thread computed an array with gradients from {} during the recording; {}",
                             describe_array(input), foreign_thread_advice);
    }
    if (get_gradients().are_independent) return;
    for (const Array& array : contents_.gradients.all.all()) {
        const MemoryRange gradients(array.grad());
        const auto overlaps = [&](const Saved& saved) {
            return saved.snapshot.range().begin < gradients.end && gradients.begin < saved.snapshot.range().end;
        };
        if (contents_.read_by_adjoint.overlaps_any(array.grad()) ||
            (!array.is_contiguous() && llvm::any_of(contents_.saved, overlaps))) {
            throw_argument_error(
                "the backward pass would change the gradients of {} while it needs that memory as a launch read it; "
                "launch on a clone of them",
                describe_array(array));
        }
    }
}

void WriteTracker::rewind(llvm::function_ref<void(size_t)> undo) {
    std::unique_lock lock(mutex_);
    std::vector<Saved> saved = contents_.saved;
    const size_t step_count = contents_.step_count;
    contents_.deferred_accesses.emplace();
    rewinding_thread_ = std::this_thread::get_id();
    lock.unlock();
    std::vector<Array> accesses;
    {
        const llvm::scope_exit resume([&] {
            const std::scoped_lock relock(mutex_);
            rewinding_thread_ = {};
            accesses = *std::exchange(contents_.deferred_accesses, std::nullopt);
        });
        MemoryRangeSet touched;
        for (const Saved& earlier : saved) touched.add(earlier.snapshot.range());
        std::vector<Snapshot> latest;
        for (const MemoryRange& range : touched.all()) latest.emplace_back(range);
        run_and_restore(latest, [&] {
            for (size_t step = step_count; step-- > 0;) {
                std::vector<Snapshot> later;
                for (; !saved.empty() && saved.back().time > step; saved.pop_back())
                    later.push_back(std::move(saved.back().snapshot));
                restore_snapshots(later);
                undo(step);
            }
        });
    }
    lock.lock();
    for (const Array& array : accesses) handle_host_access(array);
}

std::vector<Array> WriteTracker::get_differentiable() const {
    const std::scoped_lock lock(mutex_);
    return contents_.gradients.all.all();
}

const WriteTracker::Gradients& WriteTracker::get_gradients() {
    if (contents_.gradient_cache) return *contents_.gradient_cache;
    Gradients gradients;
    for (const Array& array : contents_.gradients.outputs.all()) gradients.outputs.push_back(array.grad());
    for (const Array& array : contents_.gradients.all.all()) {
        const Array& gradient = gradients.all.emplace_back(array.grad());
        gradients.are_independent &= gradient.is_contiguous() && !contents_.used.overlaps_any(gradient);
    }
    return *(contents_.gradient_cache = std::make_shared<const Gradients>(std::move(gradients)));
}

std::shared_ptr<const WriteTracker::Gradients> WriteTracker::before_gradient_writes(const WriteTracker* recording) {
    std::unique_lock lock(mutex_);
    const bool are_independent = get_gradients().are_independent;
    const std::shared_ptr<const Gradients> gradients = contents_.gradient_cache;
    lock.unlock();
    for_each_tracker([&](WriteTracker& tracker) {
        if (&tracker != this || !are_independent) tracker.handle_write(gradients->all, recording, {});
    });
    return gradients;
}

bool WriteTracker::involves(const Array& array) const {
    const std::scoped_lock lock(mutex_);
    return contents_.gradients.all.overlaps_any(
        array, [&](const Array& other) { return get_gradient_offset(other) == get_gradient_offset(array); });
}

bool WriteTracker::has_snapshot(const Array& array) const {
    const std::scoped_lock lock(mutex_);
    return contents_.snapshotted.overlaps_any(array);
}

bool WriteTracker::is_changed_off_tape(const Array& array) const {
    const std::scoped_lock lock(mutex_);
    return contents_.changed_off_tape.overlaps_any(array);
}

size_t WriteTracker::count_off_tape_writes() const {
    const std::scoped_lock lock(mutex_);
    return contents_.off_tape_write_count;
}

size_t WriteTracker::get_saved_bytes() const {
    const std::scoped_lock lock(mutex_);
    return contents_.saved_bytes;
}

size_t WriteTracker::get_trimmed_bytes() const {
    const std::scoped_lock lock(mutex_);
    return contents_.trimmed_bytes;
}

size_t WriteTracker::get_max_step_bytes() const {
    const std::scoped_lock lock(mutex_);
    std::vector<size_t> bytes(contents_.step_count + 1);
    for (const Saved& saved : contents_.saved) bytes[saved.time] += saved.snapshot.range().size();
    return std::ranges::max(bytes);
}

}  // namespace weft::runtime
