#include "runtime/cpu/races/race.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

#include <cstring>
#include <numeric>

namespace weft::cpu::races {
namespace {

using ir::races::AccessKind;
using ir::races::Site;

/// The subscript or attribute that selects the scalar at byte `offset` of a `type`.
std::string format_member(const ir::Type& type, int64_t offset) {
    for (const ir::Field& field : llvm::reverse(type.fields())) {
        if (field.offset <= offset) return "." + field.name + format_member(field.type, offset - field.offset);
    }
    if (!type.is_numeric() || type.shape().empty()) return "";
    const int64_t component = offset / size_of(type.scalar()), column_count = type.shape().back();
    return type.shape().size() == 1 ? fmt::format("[{}]", component)
                                    : fmt::format("[{}, {}]", component / column_count, component % column_count);
}

/// Returns the indices of the element that holds `address`, and the offset in it, unless it is outside the array.
std::optional<std::pair<std::vector<int64_t>, int64_t>> find_element(const ir::ArrayDescriptor& array,
                                                                     const ir::Type& type, uint64_t address) {
    std::vector<int> axes(type.rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::sort(axes, std::greater(), [&](int axis) { return std::abs(int64_t{array.strides[axis]}); });
    auto offset = static_cast<int64_t>(address - ir::get_byte_range(array, type).begin);
    if (offset < 0) return std::nullopt;
    std::vector<int64_t> indices(type.rank());
    for (const int axis : axes) {
        const int64_t stride = std::abs(int64_t{array.strides[axis]}), last = array.shape[axis] - 1;
        if (last < 0) return std::nullopt;
        const int64_t step_count = stride == 0 ? 0 : std::min(offset / stride, last);
        offset -= step_count * stride;
        indices[axis] = array.strides[axis] < 0 ? last - step_count : step_count;
    }
    if (offset >= type.element().size()) return std::nullopt;
    return std::pair(std::move(indices), offset);
}

/// Such as `bodies[3].mass`. For an indexed array, the indices are those of its base.
std::optional<std::string> format_element(const Site& site, const std::byte* arguments, uint64_t address) {
    if (!site.array) return std::nullopt;
    const ir::Type& type = site.array->type;
    ir::ArrayDescriptor array{};
    std::memcpy(&array, arguments + site.array->offset, sizeof array);
    const ir::Bucket whole{.data = array.data, .end = array.shape[0]};
    const std::span buckets = is_fabric(type.array_kind())
                                  ? std::span(static_cast<const ir::Bucket*>(array.data), array.bucket_count)
                                  : std::span(&whole, 1);
    for (const ir::Bucket& bucket : buckets) {
        array.data = bucket.data;
        array.shape[0] = bucket.end - bucket.begin;
        auto found = find_element(array, type, address);
        if (!found) continue;
        found->first[0] += bucket.begin;
        return fmt::format("{}{}[{}]{}", site.array->name, is_indexed(type.array_kind()) ? ".data" : "",
                           fmt::join(found->first, ", "),
                           site.access.layout.has_whole_elements ? "" : format_member(type.element(), found->second));
    }
    return std::nullopt;
}

/// Such as "thread (1, 2) reads".
std::string format_action(Race::Access access, std::span<const int32_t> grid) {
    std::vector<uint32_t> coordinates(grid.size());
    for (size_t axis = grid.size(); axis-- > 0; access.thread /= grid[axis])
        coordinates[axis] = access.thread % grid[axis];
    const std::string thread = fmt::to_string(fmt::join(coordinates, ", "));
    const AccessKind kind = access.site->access.kind;
    return fmt::format(
        "{}thread {} {}", access.site->access.is_collective ? "the block of " : "",
        grid.size() == 1 ? thread : "(" + thread + ")",
        kind == AccessKind::Read ? "reads" : (kind == AccessKind::Write ? "writes" : "atomically updates"));
}

}  // namespace

ir::Diagnostic describe_race(const Race& race, const std::byte* arguments, std::span<const int32_t> grid) {
    const Site &earlier = *race.earlier.site, &later = *race.later.site;
    const std::optional<std::string> earlier_element = format_element(earlier, arguments, race.address);
    std::optional<std::string> element = format_element(later, arguments, race.address);
    if (!element && later.index_count > 0)
        element = fmt::format("{}{}]", later.element_prefix, fmt::join(race.indices, ", "));
    if (!element) element = earlier_element;

    ir::Diagnostic diagnostic{
        .location = later.location,
        .message = fmt::format("data race: {} {}", format_action(race.later, grid),
                               element ? "'" + *element + "'" : fmt::format("the address {:#x}", race.address))};
    const bool is_overwrite = earlier.access.kind == AccessKind::Write && later.access.kind == AccessKind::Write;
    diagnostic.note(
        fmt::format("{} {} here{}", format_action(race.earlier, grid), is_overwrite ? "a different value to it" : "it",
                    earlier_element && earlier_element != element ? ", as '" + *earlier_element + "'" : ""),
        earlier.location);
    return diagnostic;
}

}  // namespace weft::cpu::races
