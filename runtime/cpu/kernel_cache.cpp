// The cache is keyed by the build of Weft and checksummed, so the bytes of plain structs are a sufficient format.
#include "runtime/cpu/kernel_cache.h"

#include <llvm/Support/xxhash.h>

#include <cstring>
#include <map>

#include "ir/text/text.h"
#include "runtime/core/code_cache.h"

namespace weft::cpu {
namespace {

/// The code depends on which guards hold, which the passes decide to ask. So one key has several entries.
constexpr int entries_per_key = 4;

struct GuardQuery {
    ir::SizeGuard guard;
    bool is_satisfied = false;
};

/// Writes values to `bytes` or, if that is a view, reads them from it. It never copies padding.
template <class Bytes>
struct Archive {
    static constexpr bool is_reading = std::is_same_v<Bytes, std::string_view>;

    void operator()(auto&&... values) { (transfer(values), ...); }

    template <class T>
    void transfer(T& value) {
        if constexpr (std::ranges::range<T>) {
            size_t size = value.size();
            transfer(size);
            if constexpr (is_reading) value.resize(size);
            for (auto& element : value) transfer(element);
        } else if constexpr (is_reading) {
            std::memcpy(&value, bytes.data(), sizeof value);
            bytes.remove_prefix(sizeof value);
        } else {
            static_assert(std::has_unique_object_representations_v<T> || std::is_arithmetic_v<T>);
            bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
        }
    }

    template <class T>
    void transfer(std::optional<T>& value) {
        bool has_value = value.has_value();
        transfer(has_value);
        if (has_value) transfer(value ? *value : value.emplace());
    }

    // A member that is added to one of these structs fails to compile here.
    void transfer(GuardQuery& query) { (*this)(query.guard, query.is_satisfied); }
    void transfer(DeferredArray& array) {
        auto& [data_index, op, type, row] = array;
        (*this)(data_index, op, type, row);
    }
    void transfer(Strategy& strategy) {
        auto& [width, collapses_grid, privatizes_atomics, serializes_atomics, uses_nontemporal_stores] = strategy;
        (*this)(width, collapses_grid, privatizes_atomics, serializes_atomics, uses_nontemporal_stores);
    }
    void transfer(ir::Specialization& specialization) {
        auto& [grid_rank, interchanged_axis, short_rows, exceeds_caches, has_few_threads, allows_overread, blocks,
               facts] = specialization;
        (*this)(grid_rank, interchanged_axis, short_rows, exceeds_caches, has_few_threads, allows_overread, blocks,
                facts);
    }

    Bytes bytes;
};

/// Numbers the source locations of a kernel, so that an entry is valid after the source has moved.
class LocationTable {
public:
    explicit LocationTable(const ir::Function& entry) {
        for (const ir::Function* fn : ir::get_call_graph_postorder(entry)) {
            op_indices.push_back(get_index(fn->info.location));
            walk(fn->body, [&](const ir::Op& op) { op_indices.push_back(get_index(op.location)); });
        }
    }

    uint32_t get_index(ir::Location location) {
        const auto [found, is_new] =
            indices_.try_emplace({location.file, location.begin, location.end}, locations.size());
        if (is_new) locations.push_back(location);
        return found->second;
    }

    /// Index 0 is no location.
    std::vector<ir::Location> locations{{}};
    std::vector<uint32_t> op_indices;

private:
    std::map<std::tuple<const ir::SourceFile*, uint32_t, uint32_t>, uint32_t> indices_{{{}, 0}};
};

/// Writes or reads all of `layout` but its host calls, which a cached kernel does not have.
void transfer_layout(auto& archive, KernelLayout& layout, LocationTable& table) {
    // A member that is added to `KernelLayout` fails to compile here.
    auto& [faults, deferred_arrays, host_calls, scratch_bytes, strategy, candidates, size_guards, block_dim,
           has_one_worker, stencil_radius, has_row_locks, has_spin_loop, is_deterministic, array_uses,
           nanoseconds_per_thread] = layout;
    size_t site_count = faults.sites.size();
    archive(deferred_arrays, scratch_bytes, strategy, candidates, size_guards, block_dim, has_one_worker,
            stencil_radius, has_row_locks, has_spin_loop, is_deterministic, nanoseconds_per_thread, array_uses,
            site_count);
    faults.sites.resize(site_count);
    for (auto& [location, text, index_type] : faults.sites) {
        uint32_t index = table.get_index(location);
        archive(index, text, index_type);
        location = table.locations.at(index);
    }
}

}  // namespace

Compiled compile_with_cache(const ir::Kernel& kernel, const ir::Specialization& specialization,
                            ir::GuardPredicate is_satisfied, const CpuTarget& processor, const Strategy& strategy,
                            CompileOptions options) {
    const auto is_native = [](const ir::Op& op) { return op.callee && op.callee->info.native; };
    const bool is_enabled = runtime::cache_is_enabled();
    if (!is_enabled || options.emit_line_tables || any_op(kernel.entry->body, is_native) ||
        std::getenv("WEFT_DUMP_IR")) {
        if (is_enabled) options.cache = runtime::cached_code;
        return compile(kernel, specialization, is_satisfied, processor, strategy, Output::Object, options);
    }
    LocationTable table(*kernel.entry);
    Archive<std::string> key;
    key(processor.name, processor.features, print(kernel), table.op_indices, auto(specialization), auto(strategy));
    std::vector<GuardQuery> queries;
    int slot = 0;
    for (; slot < entries_per_key; ++slot) {
        const std::optional<std::string> entry = runtime::load_cache_entry(key.bytes + std::to_string(slot));
        if (!entry) break;
        Archive<std::string_view> read{*entry};
        read(queries);
        if (!llvm::all_of(queries, [&](GuardQuery query) { return is_satisfied(query.guard) == query.is_satisfied; }))
            continue;
        Compiled compiled;
        transfer_layout(read, compiled.layout, table);
        compiled.code = read.bytes;
        if (options.on_planned) options.on_planned(compiled.layout);
        return compiled;
    }

    queries.clear();
    const auto record_query = [&](ir::SizeGuard guard) {
        return queries.emplace_back(guard, is_satisfied(guard)).is_satisfied;
    };
    Archive<std::string> write;
    const size_t location_count = table.locations.size();
    options.on_planned = [&, on_planned = std::move(options.on_planned)](KernelLayout& layout) {
        write(queries);
        transfer_layout(write, layout, table);
        if (on_planned) on_planned(layout);
    };
    Compiled compiled = compile(kernel, specialization, record_query, processor, strategy, Output::Object, options);
    if (slot == entries_per_key) slot = llvm::xxh3_64bits(compiled.code) % entries_per_key;
    // A pass that invented a location would make the entry unreadable.
    if (table.locations.size() == location_count)
        runtime::store_cache_entry(key.bytes + std::to_string(slot), write.bytes + compiled.code);
    return compiled;
}

}  // namespace weft::cpu
