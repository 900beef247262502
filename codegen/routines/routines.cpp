#include "codegen/routines/routines.h"

#include <ranges>

#include "ir/core/objects.h"

namespace weft::routines {
namespace {

constexpr std::pair<std::string_view, std::string_view> device_files[] = {
#include "device_files.inc"
};

}  // namespace

void* find_host_symbol(std::string_view symbol) {
    if (symbol == object_table_symbol) return get_host_object_table();
    if (!symbol.starts_with(routine_symbol_prefix)) return nullptr;
    const std::string name(symbol.substr(routine_symbol_prefix.size()));
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
    return reinterpret_cast<void*>((has_avx2 ? find_avx2_routine : find_sse_routine)(name.c_str()));
}

std::byte* get_host_object_table() {
    // Pages that no object has used are never touched.
    alignas(64) static std::byte table[size_t{ir::object_slot_count} * ir::object_slot_bytes];
    return table;
}

const std::string& get_device_source() {
    static const std::string source = [] {
        std::string joined;
        for (const auto& [name, text] : device_files) {
            for (const auto range : std::views::split(text, '\n')) {
                const std::string_view line(range);
                if (!line.starts_with("#include") && line != "#pragma once") joined.append(line).push_back('\n');
            }
        }
        return joined;
    }();
    return source;
}

}  // namespace weft::routines
