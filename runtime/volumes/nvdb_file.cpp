// The .nvdb file format: segments, each with a header, an entry and a name for each grid, and then the grids.
#include <blosc.h>
#include <zlib.h>

#include <cstring>

#include "runtime/array/array.h"
#include "runtime/core/errors.h"
#include "runtime/volumes/nanovdb.h"
#include "weft/files.h"
#include "weft/volume.h"

namespace weft {

using runtime::throw_argument_error;
using runtime::with_error_context;
using namespace runtime::nanovdb;

namespace {

struct SegmentHeader {
    uint64_t magic;
    uint32_t version;
    uint16_t grid_count;
    uint16_t codec;
};

struct GridEntry {
    uint64_t grid_size;
    uint64_t encoded_size;
    uint64_t name_hash;
    uint64_t voxel_count;
    uint32_t grid_type;
    uint32_t grid_class;
    std::array<double, 6> world_bounds;
    std::array<int32_t, 6> index_bounds;
    std::array<double, 3> voxel_size;
    uint32_t name_size;
    std::array<uint32_t, 4> node_counts;
    std::array<uint32_t, 3> tile_counts;
    uint16_t codec;
    uint16_t feature_count;
    uint32_t version;
};
static_assert(sizeof(GridEntry) == 176);

constexpr size_t max_blosc_chunk_size = 1 << 30;

class Reader {
public:
    explicit Reader(std::string_view contents) : rest_(contents) {}

    bool is_at_end() const { return rest_.empty(); }
    std::string_view read_bytes(uint64_t size, std::string_view what) {
        if (size > rest_.size())
            throw_argument_error("truncated .nvdb file: expected {} bytes of {}, found {}", size, what, rest_.size());
        return std::exchange(rest_, rest_.substr(size)).substr(0, size);
    }
    template <class T>
    T read(std::string_view what) {
        T object;
        read_bytes(sizeof object, what).copy(reinterpret_cast<char*>(&object), sizeof object);
        return object;
    }

private:
    std::string_view rest_;
};

/// The stored form of a grid: the grid itself, or the compressed chunks of it.
struct EncodedGrid {
    VolumeCodec codec;
    size_t size;
    std::vector<std::string_view> chunks;
};

size_t get_blosc_size(std::string_view chunk) {
    size_t size = 0;
    if (blosc_cbuffer_validate(chunk.data(), chunk.size(), &size) != 0 || size == 0)
        throw_argument_error("invalid .nvdb file: a Blosc chunk is corrupt");
    return size;
}

/// The chunks' own sizes are used, because writers disagree on whether `GridEntry::encoded_size` includes them.
void read_chunks(Reader& reader, EncodedGrid& grid) {
    for (size_t decoded_size = 0; decoded_size < grid.size;) {
        const uint64_t size = grid.codec == VolumeCodec::None ? grid.size : reader.read<uint64_t>("a chunk's size");
        grid.chunks.push_back(reader.read_bytes(size, "a grid"));
        decoded_size += grid.codec == VolumeCodec::Blosc ? get_blosc_size(grid.chunks.back()) : grid.size;
    }
}

std::vector<EncodedGrid> read_segments(Reader reader) {
    std::vector<EncodedGrid> grids;
    do {
        const auto header = reader.read<SegmentHeader>("a header");
        if (header.magic != file_magic && header.magic != legacy_magic)
            throw_argument_error("invalid .nvdb file: it does not have the signature 'NanoVDB'");
        validate_version(header.version);
        if (header.codec > std::to_underlying(VolumeCodec::Blosc))
            throw_argument_error("unsupported .nvdb codec {}; expected 0 (none), 1 (zip) or 2 (Blosc)", header.codec);
        for (int index = 0; index < header.grid_count; ++index) {
            const auto entry = reader.read<GridEntry>("a grid's metadata");
            reader.read_bytes(entry.name_size, "a grid's name");
            grids.push_back({static_cast<VolumeCodec>(header.codec), entry.grid_size});
        }
        for (EncodedGrid& grid : std::span(grids).last(header.grid_count)) read_chunks(reader, grid);
    } while (!reader.is_at_end());
    return grids;
}

void decode(const EncodedGrid& grid, std::span<std::byte> output) {
    for (const std::string_view chunk : grid.chunks) {
        uLongf size = output.size();
        if (grid.codec == VolumeCodec::None) {
            std::memcpy(output.data(), chunk.data(), size);
        } else if (grid.codec == VolumeCodec::Zip) {
            const int status = uncompress(reinterpret_cast<Bytef*>(output.data()), &size,
                                          reinterpret_cast<const Bytef*>(chunk.data()), chunk.size());
            if (status != Z_OK || size != output.size())
                throw_argument_error("invalid .nvdb file: a zip chunk is corrupt");
        } else {
            size = get_blosc_size(chunk);
            if (std::cmp_not_equal(blosc_decompress_ctx(chunk.data(), output.data(), output.size(), 1), size))
                throw_argument_error("invalid .nvdb file: a Blosc chunk is corrupt");
        }
        output = output.subspan(size);
    }
}

template <class T>
void append(std::string& text, const T& object) {
    text.append(reinterpret_cast<const char*>(&object), sizeof object);
}

void encode(std::span<const std::byte> grid, VolumeCodec codec, std::string& output) {
    if (codec == VolumeCodec::None) {
        output.append(reinterpret_cast<const char*>(grid.data()), grid.size());
        return;
    }
    while (!grid.empty()) {
        const size_t size = codec == VolumeCodec::Zip ? grid.size() : std::min(grid.size(), max_blosc_chunk_size);
        std::string chunk(compressBound(size) + BLOSC_MAX_OVERHEAD, '\0');
        uLongf chunk_size = chunk.size();
        bool succeeded = false;
        if (codec == VolumeCodec::Zip) {
            succeeded = compress(reinterpret_cast<Bytef*>(chunk.data()), &chunk_size,
                                 reinterpret_cast<const Bytef*>(grid.data()), size) == Z_OK;
        } else {
            const int result = blosc_compress_ctx(9, BLOSC_SHUFFLE, sizeof(float), size, grid.data(), chunk.data(),
                                                  chunk.size(), BLOSC_LZ4_COMPNAME, 0, 1);
            succeeded = result > 0;
            chunk_size = result;
        }
        if (!succeeded) throw DeviceError("cannot compress the volume: out of memory");
        append(output, uint64_t{chunk_size});
        output.append(chunk, 0, chunk_size);
        grid = grid.subspan(size);
    }
}

/// Numbers the grid at the start of `buffer` as one of `count`, and returns its header.
GridHeader set_grid_index(std::span<std::byte> buffer, size_t index, size_t count) {
    GridHeader header = read_header(buffer);
    if (header.grid_index != index || header.grid_count != count) header.checksum = no_checksum;
    header.grid_index = index;
    header.grid_count = count;
    std::memcpy(buffer.data(), &header, sizeof header);
    return header;
}

GridEntry create_entry(const GridHeader& header, std::span<const std::byte> grid, VolumeCodec codec) {
    const std::string name = read_name(header.name);
    GridEntry entry{.grid_size = header.grid_size,
                    .voxel_count = header.voxel_count,
                    .grid_type = header.grid_type,
                    .grid_class = header.grid_class,
                    .world_bounds = header.world_bounds,
                    .voxel_size = header.voxel_size,
                    .name_size = static_cast<uint32_t>(name.size() + 1),
                    .node_counts = {header.node_counts[Leaf], header.node_counts[Lower], header.node_counts[Upper], 1},
                    .tile_counts = header.tile_counts,
                    .codec = std::to_underlying(codec),
                    .feature_count = static_cast<uint16_t>(header.feature_count),
                    .version = header.version};
    for (const unsigned char character : name)
        entry.name_hash = entry.name_hash * 67 + character + (entry.name_hash >> 56);
    std::memcpy(entry.index_bounds.data(), grid.data() + header.get_root(), sizeof entry.index_bounds);
    return entry;
}

}  // namespace

Volume from_nvdb(const weft::Device& device, std::string_view contents) {
    // A buffer that was written as it is in memory has no segment header.
    const bool is_raw = Reader(contents).read<uint64_t>("a header") == grid_magic;
    const std::vector<EncodedGrid> grids =
        is_raw ? std::vector<EncodedGrid>{{VolumeCodec::None, contents.size(), {contents}}}
               : read_segments(Reader(contents));
    if (grids.empty()) throw_argument_error("the .nvdb file has no grids");
    size_t size = 0;
    for (const EncodedGrid& grid : grids) {
        if (grid.size > max_buffer_size - size)
            throw_argument_error("the .nvdb file exceeds the limit of 2 GiB when decoded");
        size += grid.size;
    }
    const Array bytes = weft::Device().zeros<uint8_t>(size);
    std::span buffer(bytes.state().data(), size);
    for (const auto& [index, grid] : llvm::enumerate(grids)) {
        decode(grid, buffer.first(grid.size));
        if (!is_raw) set_grid_index(buffer.first(grid.size), index, grids.size());
        buffer = buffer.subspan(grid.size);
    }
    return Volume(device.is_cpu() ? bytes : bytes.to(device));
}

std::string to_nvdb(const Volume& volume, VolumeCodec codec) {
    size_t grid_count = 0;
    for (std::optional<Volume> grid = volume; grid; grid = grid->get_next_grid()) ++grid_count;
    if (grid_count > UINT16_MAX) throw_argument_error("cannot save {} grids; the limit is {}", grid_count, UINT16_MAX);
    const Array bytes = volume.bytes().to(weft::Device());
    std::span buffer(bytes.state().data(), bytes.size());

    std::string entries, grids;
    append(entries, SegmentHeader{legacy_magic, read_header(buffer).version, static_cast<uint16_t>(grid_count),
                                  std::to_underlying(codec)});
    for (size_t index = 0; index < grid_count; ++index) {
        const GridHeader header = set_grid_index(buffer, index, grid_count);
        validate_grid(header, buffer);
        GridEntry entry = create_entry(header, buffer, codec);
        const size_t start = grids.size();
        encode(buffer.first(header.grid_size), codec, grids);
        entry.encoded_size = grids.size() - start;
        append(entries, entry);
        entries += read_name(header.name) + '\0';
        buffer = buffer.subspan(header.grid_size);
    }
    return entries + grids;
}

Volume load_nvdb(const weft::Device& device, const std::string& path) {
    const std::string contents = read_file(path);
    return with_error_context("file", path, [&] { return from_nvdb(device, contents); });
}

void save_nvdb(const Volume& volume, const std::string& path, VolumeCodec codec) {
    write_file(path, to_nvdb(volume, codec));
}

}  // namespace weft
