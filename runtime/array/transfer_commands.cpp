#include "runtime/array/transfer_commands.h"

#include "runtime/array/array.h"
#include "runtime/array/row_access.h"
#include "runtime/core/profile.h"
#include "runtime/core/recorder.h"

namespace weft::runtime {
namespace {

/// The time to write one byte that is in a core's L2 cache.
constexpr double transfer_ns_per_byte = 0.05;

/// Returns the access to `array` by rows, if it is on the CPU and each of its rows is contiguous.
std::optional<RowAccess> find_contiguous_rows(const Array& array, bool writes) {
    const ArrayState& state = array.state();
    if (!state.device->is_host || state.type.array_kind() != ir::ArrayKind::Plain || array.size() == 0)
        return std::nullopt;
    const RowAccess access = describe_access(state.descriptor.array, state.type, writes, true);
    const bool has_contiguous_rows = access.row_pitch != 0 && array.slice(0, {0, 1}).is_contiguous();
    return has_contiguous_rows ? std::optional(access) : std::nullopt;
}

std::byte* get_row(const RowAccess& access, int64_t row) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::byte*>(access.bytes.begin + row * access.row_pitch);
}

/// `run_observed` does the same as `run_rows` for all rows, and reports it to tapes and profiles.
template <class RunRows>
RowCommand create_row_command(const Command& run_observed, int64_t row_count, const std::vector<RowAccess>& accesses,
                              RunRows run_rows) {
    const auto run = [=] {
        get_active_recorder() || ProfileScope::is_profiling() ? run_observed() : run_rows(0, row_count);
    };
    const auto create_task = [=] {
        return RowTask{
            .row_count = row_count,
            .estimated_ns = transfer_ns_per_byte * row_count * accesses[0].row_size * accesses.size(),
            .accesses = accesses,
            .run_rows = [=](int64_t first, int64_t count, const RowTask::Output&) { run_rows(first, count); }};
    };
    return {run, create_task};
}

/// `fill` does the work if it is observed or the rows are not contiguous. It keeps `array` and `value` alive.
Command create_row_fill_command(const Array& array, const Value& value, Command fill) {
    const std::optional<RowAccess> rows = find_contiguous_rows(array, true);
    if (!rows) return fill;
    const auto fill_rows = [rows = *rows, &stream = get_host_stream(), pattern = value.bytes(),
                            row_length = rows->row_size / value.bytes().size()](int64_t first, int64_t count) {
        if (rows.row_size == rows.row_pitch) return stream.fill(get_row(rows, first), pattern, count * row_length);
        for (int64_t row = first; row < first + count; ++row) stream.fill(get_row(rows, row), pattern, row_length);
    };
    return create_row_command(fill, array.shape()[0], {*rows}, fill_rows);
}

}  // namespace

Command create_fill_command(const Array& array, const Value& value) {
    return create_row_fill_command(array, value, [array, value] { array.fill(value); });
}

Command create_clear_command(const Array& array) {
    const Value zero(array.element());
    return create_row_fill_command(array, zero, [array, zero] {
        const PauseRecordingScope paused;
        array.fill(zero);
    });
}

Command create_copy_command(const Array& array, const Array& source) {
    Command copy = [array, source] { array.copy_from(source); };
    const std::optional<RowAccess> to = find_contiguous_rows(array, true), from = find_contiguous_rows(source, false);
    if (!to || !from || (to->bytes.begin < from->bytes.end && from->bytes.begin < to->bytes.end)) return copy;
    const auto copy_rows = [to = *to, from = *from, &stream = get_host_stream()](int64_t first, size_t count) {
        const bool is_packed = to.row_size == to.row_pitch && from.row_size == from.row_pitch;
        stream.copy({get_row(to, first), get_row(from, first), is_packed ? count * to.row_size : to.row_size,
                     is_packed ? 1 : count, to.row_pitch, from.row_pitch});
    };
    return create_row_command(copy, array.shape()[0], {*to, *from}, copy_rows);
}

}  // namespace weft::runtime
