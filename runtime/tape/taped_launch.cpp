#include "runtime/tape/taped_launch.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cstring>

#include "runtime/core/errors.h"
#include "runtime/tape/snapshot.h"

namespace weft::runtime {

using namespace ir::autodiff;

namespace {

/// Contiguous, with one axis or two.
ir::ArrayDescriptor descriptor(void* data, int32_t element_size, int64_t rows, std::optional<int64_t> columns = {}) {
    if (rows > INT32_MAX || columns.value_or(0) > INT32_MAX) throw DeviceError("a launch has too much to record");
    ir::ArrayDescriptor array{.data = data, .shape = {int32_t(rows)}, .strides = {element_size}, .rank = 1};
    if (!columns) return array;
    array.shape[1] = array.strides[0] = static_cast<int32_t>(*columns);
    array.strides[1] = element_size;
    array.rank = 2;
    return array;
}

/// Rows that are a power of two apart would conflict in the same cache sets.
int64_t get_row_pitch(int64_t threads) { return threads < 64 ? threads : llvm::alignTo(threads, 16) | 16; }

/// The maximum size of a row-layout loop stack whose frames total `total` bytes.
int64_t get_max_row_bytes(int64_t total) { return std::max<int64_t>(8 * total, 16 << 20); }

}  // namespace

std::byte* Buffer::reserve(Device& device, size_t bytes) {
    if (bytes > size) {
        *this = {};
        *this = {device.allocate(bytes), bytes};
    }
    return memory.get();
}

TapedLaunch::TapedLaunch(LaunchState launch, Scratch& scratch)
    : launch_(std::move(launch)),
      scratch_(scratch),
      threads_(count_threads(launch_)),
      buffers_(get_launch_buffers(launch_)) {
    if (threads_ > 0) written = get_written_arrays(launch_);
    std::ranges::copy(launch_.grid, workspace_.grid);
    workspace_.opaque_zero = -0.0F;
    differentiate();
}

void TapedLaunch::differentiate() {
    used.clear();
    block_.clear();
    selected_code_ = {};
    for (const std::vector<Array>& buffer : buffers_) used.append_range(buffer);
    if (llvm::none_of(written, is_differentiable)) return;
    const Request previous = std::exchange(request_, make_request(launch_, buffers_, is_differentiable));
    for (auto [facts, old] : llvm::zip(request_.buffers, previous.buffers)) facts.is_volatile = old.is_volatile;
    choose_derivative(previous.layout);
    const Derivative& code = derivative_->code;
    if (threads_ > INT32_MAX - 32 &&
        (code.thread_bytes || code.max_frame_bytes || code.race_check_bytes || code.block_bytes))
        throw_argument_error("kernel '{}' has too many threads to record: {}", kernel().name(), threads_);
    // Where a variable may hold several arrays, the derivative knows better which of them are written.
    ArraySet reached;
    for (const Array& array : find_arrays(&BufferUsage::is_written)) reached.add(array);
    std::erase_if(written, [&](const Array& array) { return !reached.overlaps_any(array); });
    read_by_adjoint = find_arrays(&BufferUsage::is_read_by_adjoint);
}

void TapedLaunch::choose_derivative(LoopStackLayout layout) {
    request_.layout = layout;
    derivative_ = &get_derivative(launch_, request_);
}

void TapedLaunch::save_sparse_reads(llvm::function_ref<bool(const Array&)> is_volatile) {
    constexpr int64_t min_elements_per_thread = 16, min_bytes = 16 << 10;
    if (!derivative_ || derivative_->code.max_frame_bytes || launch_.variant.kernel.options.block_dim > 0) return;
    Request request = request_;
    size_t volatile_bytes = 0;
    for (auto [facts, usage, arrays] : llvm::zip_equal(request.buffers, derivative_->code.buffers, buffers_)) {
        if (!usage.is_read_by_adjoint || usage.is_written || arrays.size() != 1) continue;
        const size_t bytes = MemoryRange(arrays[0]).size();
        facts.is_volatile =
            bytes >= min_bytes && arrays[0].size() / min_elements_per_thread >= threads_ && is_volatile(arrays[0]);
        volatile_bytes += facts.is_volatile ? bytes : 0;
    }
    if (volatile_bytes == 0) return;
    const LoadedDerivative& saving = get_derivative(launch_, request);
    if (saving.code.max_frame_bytes || saving.code.thread_bytes * size_t(threads_) > volatile_bytes / 2) return;
    request_ = std::move(request);
    derivative_ = &saving;
    read_by_adjoint = find_arrays(&BufferUsage::is_read_by_adjoint);
}

std::string TapedLaunch::describe() const { return fmt::format("kernel '{}'", kernel().name()); }

std::unique_ptr<Step> TapedLaunch::rebind(ArrayMap map) const {
    auto step = std::make_unique<TapedLaunch>(*this);
    std::ranges::transform(written, step->written.begin(), map);
    for (auto [index, arrays] : llvm::enumerate(step->buffers_)) {
        for (Array& array : arrays) {
            const Array old = std::exchange(array, map(array));
            if (&old.state() != &array.state() && BufferKind(index % buffers_per_array) == BufferKind::Inner) {
                throw_argument_error("cannot replace the gradients of {}, which {} reaches through another array",
                                     describe_array(old), describe());
            }
        }
    }
    step->differentiate();
    if (step->derivative_ == derivative_) return step;
    const Derivative& code = step->derivative_->code;
    if (code.race_check_bytes || (!code.recorder && (code.thread_bytes || code.max_frame_bytes))) {
        throw_argument_error(
            "an array was given gradients after {} was recorded, and its adjoint now needs values that the launch did "
            "not save; give the array gradients before recording",
            describe());
    }
    return step;
}

std::vector<Array> TapedLaunch::find_arrays(bool BufferUsage::* property) const {
    std::vector<Array> arrays;
    for (const auto [usage, buffer] : llvm::zip_equal(derivative_->code.buffers, buffers_)) {
        if (usage.*property) arrays.append_range(buffer);
    }
    return arrays;
}

Dispatch TapedLaunch::dispatch(const LaunchOptions& options) {
    const std::span<const ir::Field> fields = derivative_->argument_block.fields();
    if (block_.empty()) {
        block_.assign(launch_.arguments.bytes.begin(), launch_.arguments.bytes.end());
        block_.resize(derivative_->argument_block.size());
        const ir::Field* next = &fields[launch_.arguments.type.fields().size()];
        for (const size_t number : derivative_->code.gradients) {
            const Array gradient = buffers_[get_buffer_index(number, BufferKind::Elements)].front().grad();
            std::memcpy(&block_[next++->offset], &gradient.state().descriptor.array, sizeof(ir::ArrayDescriptor));
        }
    }
    std::memcpy(&block_[fields.back().offset], &workspace_, sizeof workspace_);
    return {block_, {launch_.grid.data(), launch_.grid.size()}, options, kernel().state().device->stream()};
}

void TapedLaunch::run_kernel(Executable& executable, Dispatch arguments, bool is_backward) {
    SelectedCode& selected = selected_code_[is_backward];
    selected.workspace.epoch = workspace_.epoch;
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): there is no padding, and the only float is a constant.
    if (selected.executable != &executable || std::memcmp(&selected.workspace, &workspace_, sizeof workspace_) != 0) {
        // Most steps run only once.
        selected = {&executable, workspace_};
    } else if (!selected.code) {
        selected.code = executable.select_code(arguments);
    }
    arguments.selected_code = selected.code.get();
    launch_.run(executable, arguments, is_backward);
}

void TapedLaunch::prepare() {
    if (!derivative_) return launch_.variant.executable->prepare(launch_.dispatch());
    for (const auto& executable : {derivative_->forward, derivative_->recorder, derivative_->backward}) {
        if (executable) executable->prepare(dispatch(kernel().options()));
    }
}

void TapedLaunch::run_forward() {
    if (!derivative_) return run_kernel(*launch_.variant.executable, launch_.dispatch());
    if (derivative_->code.race_check_bytes) allocate_race_records();
    if (!derivative_->recorder) return record(saved_, frames_);
    workspace_.epoch = ++scratch_.epoch;
    run_kernel(*derivative_->forward, dispatch(kernel().options()));
}

void TapedLaunch::run_again() {
    LaunchOptions options = kernel().options();
    options.output = [](std::string_view) {};
    launch_.kernel = kernel().with(std::move(options));
    run_forward();
}

void TapedLaunch::run_backward() { has_changed_inputs_ ? run_backward_alone() : run_backward_kernels(); }

void TapedLaunch::run_backward_kernels() {
    if (!derivative_) return;
    if (derivative_->recorder) record(scratch_.saved, scratch_.frames);
    if (const int64_t bytes = derivative_->code.block_bytes) {
        const auto block_count = llvm::divideCeilSigned(threads_, int64_t{launch_.variant.kernel.options.block_dim});
        workspace_.saved =
            descriptor(scratch_.saved.reserve(*kernel().state().device, block_count * bytes), 1, block_count, bytes);
    }
    run_kernel(*derivative_->backward, dispatch(kernel().options()), true);
}

void TapedLaunch::run_backward_alone() {
    if (!derivative_) return;
    const Derivative& code = derivative_->code;
    const bool saves_in_forward = !code.recorder && (code.thread_bytes || code.max_frame_bytes);
    if (saves_in_forward && !code.is_repeatable) {
        throw_argument_error(
            "the adjoint of kernel '{}' needs values that the kernel overwrites, so it must run on a tape",
            kernel().name());
    }
    // Only a forward run tells which writes won, and that threads did not race. It is then undone.
    const auto is_result = [](const BufferUsage& use) { return use.is_written && use.is_read_by_adjoint; };
    const bool runs_forward = saves_in_forward || code.race_check_bytes || llvm::any_of(code.buffers, is_result);
    run_and_restore(runs_forward ? take_snapshots(written) : std::vector<Snapshot>(), [&] {
        if (runs_forward) run_again();
        run_backward_kernels();
    });
}

void TapedLaunch::allocate_race_records() {
    const uint32_t race_check_bytes = derivative_->code.race_check_bytes;
    MemoryRangeSet race_checked;
    for (const Array& array : find_arrays(&BufferUsage::is_race_checked)) race_checked.add(MemoryRange(array));
    std::vector<RaceCheckRange> ranges;
    uint64_t count = 0;
    const std::byte* max_end = nullptr;
    for (const MemoryRange& range : race_checked.all()) {
        // An element may lie across two adjacent ranges.
        if (range.begin != max_end) ranges.push_back({reinterpret_cast<uintptr_t>(range.begin), count});
        count += llvm::divideCeil(range.size(), race_check_bytes);
        max_end = range.end;
    }
    Device& device = *kernel().state().device;
    // Every attempt at this launch needs an epoch that no race record has.
    if (scratch_.epoch > last_epoch / 2) scratch_.race_records = {}, scratch_.epoch = 0;
    const std::span<const std::byte> table = std::as_bytes(std::span(ranges));
    workspace_.race_records =
        descriptor(scratch_.race_records.reserve(device, count * sizeof count), sizeof count, count);
    workspace_.ranges =
        descriptor(scratch_.ranges.reserve(device, table.size()), sizeof(RaceCheckRange), ranges.size());
    device.stream().copy({scratch_.ranges.memory.get(), table.data(), table.size()});
}

void TapedLaunch::run_recording(Buffer& saved, const LaunchOptions& options) {
    if (const int64_t rows = derivative_->code.thread_bytes) {
        const int64_t pitch = get_row_pitch(threads_);
        workspace_.saved = descriptor(saved.reserve(*kernel().state().device, rows * pitch), 1, rows, pitch);
    }
    workspace_.epoch = ++scratch_.epoch;
    run_kernel(derivative_->recorder ? *derivative_->recorder : *derivative_->forward, dispatch(options));
}

void TapedLaunch::record(Buffer& saved, Buffer& frames) {
    if (derivative_->code.max_frame_bytes == 0) return run_recording(saved, kernel().options());

    // Trip counts are known only after the launch. If the loop stack overflows, the launch is undone and repeated.
    const std::vector<Snapshot> before = derivative_->recorder ? std::vector<Snapshot>() : take_snapshots(written);
    const auto printed = std::make_shared<std::string>();
    LaunchOptions options = kernel().options();
    options.output = [printed](std::string_view text) { *printed += text; };
    const auto flush = [&] {
        if (!printed->empty()) kernel().options().output(*printed);
    };

    choose_derivative(LoopStackLayout::Rows);
    const LoadedDerivative& in_rows = *derivative_;
    const int64_t pitch = get_row_pitch(threads_);
    StackCapacity capacity{
        std::min<int64_t>(in_rows.last_max_thread_bytes, get_max_row_bytes(in_rows.last_total) / pitch / 8 * 8), 0};
    // Loops that atomics steer may go further on each run, so the margin grows.
    for (int64_t margin = 0;; margin = 2 * margin + 1) {
        StackCapacity needed;
        try {
            needed = record_with_capacity(capacity, saved, frames, options);
        } catch (const Error&) {
            flush();
            throw;
        }
        const bool is_pool = request_.layout == LoopStackLayout::Pool;
        if (!is_pool) in_rows.last_max_thread_bytes = needed.max_thread_bytes, in_rows.last_total = needed.total;
        if (is_pool ? needed.total <= capacity.total : needed.max_thread_bytes <= capacity.max_thread_bytes)
            return flush();
        for (const Snapshot& snapshot : before) snapshot.restore();
        printed->clear();
        capacity = {needed.max_thread_bytes + needed.max_thread_bytes / 64 * 8 * margin,
                    needed.total + needed.total / 64 * 8 * margin};
        if (is_pool || capacity.max_thread_bytes <= get_max_row_bytes(capacity.total) / pitch) continue;
        choose_derivative(LoopStackLayout::Pool);
        frames = {};
        capacity.total = 0;
    }
}

auto TapedLaunch::record_with_capacity(StackCapacity& capacity, Buffer& saved, Buffer& frames,
                                       const LaunchOptions& options) -> StackCapacity {
    Device& device = *kernel().state().device;
    const int64_t min_bytes = derivative_->code.max_frame_bytes;
    capacity = {std::max(capacity.max_thread_bytes, min_bytes), std::max(capacity.total, min_bytes)};
    workspace_.frames = request_.layout == LoopStackLayout::Pool
                            ? descriptor(nullptr, 1, llvm::divideCeil(capacity.total, pool_unit), pool_unit)
                            : descriptor(nullptr, 1, capacity.max_thread_bytes, get_row_pitch(threads_));
    workspace_.frames.data = frames.reserve(device, size_t(workspace_.frames.shape[0]) * workspace_.frames.shape[1]);

    StackCapacity needed;
    std::byte* counters = scratch_.counters.reserve(device, sizeof needed);
    workspace_.max_thread_bytes = descriptor(counters + offsetof(StackCapacity, max_thread_bytes), sizeof(int64_t), 1);
    workspace_.total = descriptor(counters + offsetof(StackCapacity, total), sizeof(int64_t), 1);
    device.stream().fill(counters, std::array{std::byte{0}}, sizeof needed);
    run_recording(saved, options);
    device.stream().copy({reinterpret_cast<std::byte*>(&needed), counters, sizeof needed});
    device.stream().synchronize();
    return needed;
}

}  // namespace weft::runtime
