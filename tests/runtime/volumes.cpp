#include <cmath>
#include <cstring>
#include <map>
#include <random>
#include <ranges>
#include <set>

#include "tests/support/kernels.h"
#include "weft/c_api.h"
#include "weft/volume.h"

using namespace weft;
using namespace weft::test;

namespace {

using Voxel = std::array<int, 3>;
using Point = std::array<float, 3>;

constexpr std::string_view volume_source = R"(
    from typing import Any

    @wp.kernel
    def store(volume: wp.uint64, voxels: wp.array[wp.vec3i], values: wp.array[Any]):
        voxel = voxels[wp.tid()]
        wp.volume_store(volume, voxel.x, voxel.y, voxel.z, values[wp.tid()])

    @wp.kernel
    def lookup(volume: wp.uint64, voxels: wp.array[wp.vec3i], values: wp.array[Any]):
        voxel = voxels[wp.tid()]
        values[wp.tid()] = wp.volume_lookup(volume, voxel.x, voxel.y, voxel.z, dtype=values.dtype)

    @wp.kernel
    def lookup_index(volumes: wp.array[wp.uint64], voxels: wp.array[wp.vec3i], indices: wp.array[int]):
        voxel = voxels[wp.tid()]
        indices[wp.tid()] = wp.volume_lookup_index(volumes[wp.tid() % len(volumes)], voxel.x, voxel.y, voxel.z)

    @wp.kernel
    def sample(volume: wp.uint64, mode: int, points: wp.array[wp.vec3], results: wp.array[wp.vec4]):
        gradient = wp.vec3()
        value = wp.volume_sample_grad_f(volume, points[wp.tid()], mode, gradient)
        results[wp.tid()] = wp.vec4(value, gradient.x, gradient.y, gradient.z)

    @wp.kernel
    def sample_index(volume: wp.uint64, points: wp.array[wp.vec3], data: wp.array[wp.vec2], results: wp.array[wp.vec2]):
        jacobian = wp.matrix(0.0, shape=(2, 3))
        uvw = wp.volume_world_to_index(volume, points[wp.tid()])
        value = wp.volume_sample_grad_index(volume, uvw, wp.Volume.LINEAR, data, data[0], jacobian)
        results[wp.tid()] = value + jacobian * wp.vec3(1.0, 2.0, 3.0)

    @wp.kernel
    def transform(volume: wp.uint64, point: wp.vec3d, results: wp.array[wp.vec3d]):
        results[0] = wp.volume_index_to_world(volume, point)
        results[1] = wp.volume_index_to_world_dir(volume, point)
        results[2] = wp.vec3d(wp.volume_world_to_index(volume, wp.vec3(results[0])))
        results[3] = wp.vec3d(wp.volume_world_to_index_dir(volume, wp.vec3(results[1])))
        results[4] = wp.vec3d(wp.float64(wp.volume_voxel_count(volume)))
)";

Kernel get_kernel(const Device& device, std::string_view name) {
    static const Module& module = *new Module(module_of(Device(), volume_source));
    return module[name].on(device);
}

/// Clusters around the origin, the borders of internal nodes, and the ends of the coordinate range.
std::vector<Voxel> generate_voxels(size_t count, unsigned seed) {
    constexpr std::array centers{0, 0, 128, -4096, INT32_MAX - 9, INT32_MIN + 9};
    std::mt19937 random(seed);
    std::vector<Voxel> voxels(count);
    for (Voxel& voxel : voxels) {
        for (const int center = centers[random() % centers.size()]; int& coordinate : voxel)
            coordinate = center + (static_cast<int>(random() % 12) - 6);
    }
    return voxels;
}

Voxel get_tile(Voxel voxel) { return {voxel[0] & -8, voxel[1] & -8, voxel[2] & -8}; }

std::vector<Voxel> read_voxels(const Volume& volume) {
    const Array voxels = volume.device().zeros<Voxel>(volume.info().capacity.voxels);
    volume.write_voxels(voxels);
    return voxels.to_vector<Voxel>();
}

std::vector<int> lookup_indices(const std::vector<uint64_t>& ids, const Device& device,
                                const std::vector<Voxel>& voxels) {
    const Array indices = device.zeros<int>(voxels.size());
    get_kernel(device, "lookup_index").launch(voxels.size(), device.array(ids), device.array(voxels), indices);
    return indices.to_vector<int>();
}

/// Returns the trilinear interpolant of `get_value` at `point`, and its derivatives.
std::array<double, 4> interpolate(Point point, const auto& get_value) {
    std::array<double, 4> result{};
    for (int corner = 0; corner < 8; ++corner) {
        Voxel voxel;
        std::array<double, 4> weights{1, 1, 1, 1};
        for (int axis = 0; axis < 3; ++axis) {
            const int is_high = corner >> axis & 1;
            const double fraction = point[axis] - std::floor(point[axis]);
            voxel[axis] = static_cast<int>(std::floor(point[axis])) + is_high;
            for (int index = 0; index < 4; ++index)
                weights[index] *= index == axis + 1 ? 2 * is_high - 1 : is_high ? fraction : 1 - fraction;
        }
        for (int index = 0; index < 4; ++index) result[index] += weights[index] * get_value(voxel);
    }
    return result;
}

template <class T>
void patch(std::string& contents, size_t offset, T value) {
    std::memcpy(contents.data() + offset, &value, sizeof value);
}

Volume create_ramp(const Device& device) {
    return Volume::from_dense(device.array(Scalar::Float32, {1, 2, 2}, std::vector{1, 2, 3, 4}), -1);
}

}  // namespace

TEST_CASE("an index grid numbers each distinct voxel once", "[volumes]") {
    const Device device = GENERATE(from_range(available_devices()));
    const std::vector<Voxel> points = generate_voxels(600, 1), probes = generate_voxels(600, 2);
    const Volume volume = Volume::from_voxels({device.array(points)});
    const std::vector<Voxel> voxels = read_voxels(volume);
    CHECK(std::multiset(voxels.begin(), voxels.end()) ==
          (points | std::ranges::to<std::set>() | std::ranges::to<std::multiset>()));
    CHECK(volume.read_active_counts() == volume.info().capacity);

    // The ids differ between lanes.
    const Volume empty = Volume::from_voxels({device.zeros<Voxel>(0)});
    std::vector<int> expected;
    for (const Voxel& probe : probes) {
        const auto found = std::ranges::find(voxels, probe);
        expected.push_back(found == voxels.end() || expected.size() % 3 == 2 ? -1 : found - voxels.begin());
    }
    CHECK(lookup_indices({volume.id(), volume.id(), empty.id()}, device, probes) == expected);
}

TEST_CASE("a grid of tiles stores each value type", "[volumes]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Type type = GENERATE(Type(Scalar::Int64), Type::vector(Scalar::Float32, 3), Type::vector(Scalar::Float64, 4));
    const int width = type.shape().empty() ? 1 : type.shape()[0];
    const std::vector<Voxel> points = generate_voxels(12, 3);
    const auto probes = generate_voxels(200, 4) | std::ranges::to<std::set>() | std::ranges::to<std::vector>();
    const auto tiles = points | std::views::transform(get_tile) | std::ranges::to<std::set>();
    std::vector<int> stored, expected;
    for (const Voxel& probe : probes) {
        for (int component = 0; component < width; ++component) {
            stored.push_back(static_cast<int>(stored.size()));
            expected.push_back(tiles.contains(get_tile(probe)) ? stored.back() : -1 - component);
        }
    }
    const Module module = module_of(device, "");
    const Value background = module.evaluate(width == 1   ? "-1"
                                             : width == 3 ? "[-1, -2, -3]"
                                                          : "[-1, -2, -3, -4]",
                                             type);
    const Volume volume = Volume::from_tiles({device.array(points)}, background);
    const Array values = device.array(type, probes.size(), stored), origins = device.zeros<Voxel>(tiles.size());
    get_kernel(device, "store").launch(probes.size(), volume.id(), device.array(probes), values);
    const Volume loaded = from_nvdb(device, to_nvdb(volume));
    get_kernel(device, "lookup").launch(probes.size(), loaded.id(), device.array(probes), values);
    expect_array(values, expected);
    loaded.write_tiles(origins);
    CHECK((origins.to_vector<Voxel>() | std::ranges::to<std::set>()) == tiles);
}

TEST_CASE("sampling matches brute force across node boundaries", "[volumes]") {
    const Device device = GENERATE(from_range(available_devices()));
    // The second is compact, so it has a block cache.
    const auto tiles = GENERATE(generate_voxels(14, 5), std::vector<Voxel>{{0, 0, 0}, {-1, 0, 0}, {0, -1, -1}});
    const Volume volume = Volume::from_tiles({device.array(tiles)}, Value(Scalar::Float32, 2));
    const std::vector<Voxel> voxels = read_voxels(volume);
    std::mt19937 random(6);
    std::map<Voxel, float> model;
    std::vector<float> values;
    values.reserve(voxels.size());
    for (const Voxel& voxel : voxels) values.push_back(model[voxel] = static_cast<float>(random() % 16));
    get_kernel(device, "store").launch(voxels.size(), volume.id(), device.array(voxels), device.array(values));
    const auto get_value = [&](const Voxel& voxel) { return model.contains(voxel) ? model[voxel] : 2; };

    std::vector<Point> points(400);
    std::vector<double> linear, closest;
    for (Point& point : points) {
        Voxel rounded;
        const double center = std::array{0, 128, -4096}[random() % 3];
        for (int axis = 0; axis < 3; ++axis) {
            point[axis] = static_cast<float>(center + static_cast<double>(random() % 24) / 8 - 2);
            rounded[axis] = static_cast<int>(std::round(point[axis]));
        }
        linear.append_range(interpolate(point, get_value));
        closest.append_range(std::array<double, 4>{get_value(rounded)});
    }
    const Array results = device.zeros<std::array<float, 4>>(points.size());
    const Kernel sample = get_kernel(device, "sample");
    sample.launch(points.size(), volume.id(), 1, device.array(points), results);
    expect_array(results, linear);
    sample.launch(points.size(), volume.id(), 0, device.array(points), results);
    expect_array(results, closest);

    sample.launch(3, volume.id(), 1, device.array<Point>({{1e30F, -1e30F, 0}, {NAN, 0, 0}, {0, INFINITY, 0}}), results);
    const std::vector<float> extremes = results.to_vector<float>();
    CHECK((extremes[0] == 2 && std::isnan(extremes[4]) && std::isnan(extremes[8])));
}

TEST_CASE("the gradients of sampling match finite differences", "[volumes]") {
    const Device device = GENERATE(from_range(available_devices()));
    const VolumeTransform transform{{2, 0.25, 0, 0, 2, 0, 0, 0, 4}, {1, 0, 0}};
    const Volume volume = Volume::from_voxels(
        {device.array<Voxel>({{0, 0, 0}, {-1, 0, 0}, {0, -1, 0}, {0, 0, 1}, {-1, -1, 1}})}, {transform});
    const Array points = device.array<Point>({{0.2F, -0.7F, 1.5F}, {1.9F, 0.6F, 2.6F}}, requires_grad);
    const Array data = device.array<std::array<float, 2>>({{1, 2}, {-3, 5}, {4, 0}, {2, 2}, {0, -1}}, requires_grad);
    const Array results = device.zeros<std::array<float, 2>>(2, requires_grad);
    const Kernel sample_index = get_kernel(device, "sample_index");
    const auto launch = [&] { sample_index.launch(2, volume.id(), points, data, results); };
    for (const GradientComparison& comparison : check_gradients(launch, {points, data, results})) {
        CAPTURE(comparison.array, comparison.gradient, comparison.difference);
        CHECK(comparison.agrees);
    }

    const Array transformed = device.zeros<std::array<double, 3>>(5);
    get_kernel(device, "transform").launch(1, volume.id(), std::array{1.0, 4.0, 3.0}, transformed);
    expect_array(transformed, {4, 8, 12, 3, 8, 12, 1, 4, 3, 1, 4, 3, 5, 5, 5});
}

TEST_CASE("a backward pass reads the values that the volume had when it was sampled", "[volumes]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Volume volume = create_ramp(device);
    const Array points = device.array<Point>({{0, 0.5, 0.5}}, requires_grad);
    const Array results = device.zeros<std::array<float, 4>>(1, requires_grad);
    const Tape tape;
    tape.record([&] { get_kernel(device, "sample").launch(1, volume.id(), 1, points, results); });
    get_kernel(device, "store").launch(1, volume.id(), device.array<Voxel>({{0, 0, 0}}), device.array<float>({50}));
    tape.backward({{results, device.array<std::array<float, 4>>({{1, 0, 0, 0}})}});
    expect_array(points.grad(), {-3.5, 2, 1});
}

TEST_CASE("a graph rebuilds a volume within its capacity", "[volumes]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array points = device.array<Point>({{0.5, -0.5, 1.5}, {-1.5, 2.5, 0.25}, {90, 0, 0}});
    const Array mask = device.array<int>({1, 1, 0}), status = device.zeros<uint32_t>(1);
    const Volume volume = Volume::from_voxels({points, mask, status}, {.capacity = VolumeCounts{.leaves = 2}});
    CHECK(volume.info().capacity == VolumeCounts{3, 2, 2, 2});
    CHECK(read_voxels(volume) == std::vector<Voxel>{{-1, 3, 0}, {1, 0, 2}, {}});
    CHECK(volume.read_bounds() == std::array<Voxel, 2>{{{-1, 0, 0}, {1, 3, 2}}});

    const Graph graph(device, [&] { volume.rebuild({points, mask, status}); });
    mask.assign<int>({1, 1, 1});
    graph.launch();
    expect_array(status, {static_cast<int>(VolumeOverflow::Leaves)});
    CHECK(volume.read_active_counts() == VolumeCounts{});
    mask.assign<int>({1, 0, 1});
    graph.launch();
    expect_array(status, {0});
    CHECK(lookup_indices({volume.id()}, device, {{90, 0, 0}, {-1, 3, 0}, {1, 0, 2}}) == std::vector{1, -1, 0});
}

TEST_CASE("a .nvdb file keeps its grids with each codec", "[volumes]") {
    const VolumeCodec codec = GENERATE(VolumeCodec::None, VolumeCodec::Zip, VolumeCodec::Blosc);
    const Volume indices = Volume::from_voxels({Device().array<Voxel>({{1, 2, 3}})});
    // Each of the two segments has one grid.
    const std::string contents = to_nvdb(create_ramp(Device()), codec) + to_nvdb(indices, codec);
    CHECK((codec == VolumeCodec::None) == (contents.size() > 100'000));
    const TemporaryDirectory directory;
    save_nvdb(from_nvdb(Device(), contents), directory.path("two.nvdb"), codec);
    const Volume first = load_nvdb(Device(), directory.path("two.nvdb")), second = first.get_next_grid().value();
    expect_array(first.to_dense({0, 0, -1}, {1, 2, 3}), {-1, 1, 2, -1, 3, 4});
    CHECK((second.info().type_name == "OnIndex" && !second.get_next_grid()));
    CHECK(read_voxels(second) == std::vector<Voxel>{{1, 2, 3}});

    for (size_t size = 1; size < contents.size() / 3; size += 1 + size / 3)
        CHECK_THROWS_AS(from_nvdb(Device(), contents.substr(0, size)), ArgumentError);
}

TEST_CASE("a malformed .nvdb file is an error that names the cause", "[volumes]") {
    const std::string contents = to_nvdb(create_ramp(Device()));
    constexpr size_t grid = 16 + 176 + 1, tree = grid + 672, root_tile = tree + 128;
    const auto load_patched = [&](size_t offset, auto value) {
        std::string patched = contents;
        patch(patched, offset, value);
        return from_nvdb(Device(), patched);
    };
    CHECK_THROWS_WITH(load_patched(0, 'X'), "invalid .nvdb file: it does not have the signature 'NanoVDB'");
    CHECK_THROWS_WITH(load_patched(8, 29 << 21), "unsupported NanoVDB version 29; expected 32");
    CHECK_THROWS_WITH(load_patched(14, uint16_t{7}),
                      "unsupported .nvdb codec 7; expected 0 (none), 1 (zip) or 2 (Blosc)");
    CHECK_THROWS_WITH(load_patched(grid + 636, 16), "unsupported NanoVDB grid type 16 (FloatN)");
    CHECK_THROWS_WITH(load_patched(tree + 32, 2), "invalid NanoVDB grid: the leaf level is outside its 307232 bytes");
    CHECK_THROWS_WITH(load_patched(root_tile + 8, int64_t{-64}),
                      "invalid NanoVDB grid: the node at byte 736 has a child that is not in the upper level");
    CHECK_THROWS_WITH(from_nvdb(Device(), contents.substr(0, 1000)),
                      "truncated .nvdb file: expected 307232 bytes of a grid, found 807");

    // Whatever one corrupt header byte does, the result is an error or a volume that can be read.
    std::mt19937 random(7);
    int error_count = 0;
    for (int trial = 0; trial < 150; ++trial) {
        try {
            load_patched(random() % (root_tile + 32), static_cast<uint8_t>(random())).to_dense({}, {2, 2, 2});
        } catch (const ArgumentError&) {
            ++error_count;
        }
    }
    CHECK(error_count > 5);
}

TEST_CASE("a constant tile has one value and no indices", "[volumes]") {
    std::string contents = to_nvdb(create_ramp(Device()));
    constexpr size_t root_tile = 16 + 176 + 1 + 672 + 128;
    patch(contents, root_tile + 8, int64_t{0});
    patch(contents, root_tile + 20, 7.0F);
    const Volume volume = from_nvdb(Device(), contents);
    expect_array(volume.to_dense({4095, 0, 0}, {2, 1, 1}), {7, -1});
    CHECK(lookup_indices({volume.id()}, Device(), {{0, 0, 0}}) == std::vector{-1});
}

TEST_CASE("a wrong id, type or mode is a fault at the line", "[volumes]") {
    const Device device = GENERATE(from_range(available_devices()));
    const auto get_fault = [&](uint64_t id, int mode) {
        try {
            get_kernel(device, "sample")
                .launch(1, id, mode, device.zeros<Point>(1), device.zeros<std::array<float, 4>>(1));
            device.synchronize();
        } catch (const KernelFault& fault) {
            CHECK(fault.diagnostics()[0].line == 21);
            return fault.diagnostics()[0].message;
        }
        return std::string();
    };
    const Volume volume = create_ramp(device), indices = Volume::from_voxels({device.zeros<Voxel>(1)});
    const uint64_t stale_id = create_ramp(device).id();
    CHECK(get_fault(0, 1).contains("Volume"));
    CHECK(get_fault(stale_id, 1).contains("Volume"));
    CHECK(get_fault(indices.id(), 1).starts_with("the volume stores values of another type"));
    CHECK(
        get_fault(volume.id(), 2).starts_with("invalid sampling mode; expected wp.Volume.CLOSEST or wp.Volume.LINEAR"));
}

TEST_CASE("allocation rejects invalid arguments", "[volumes]") {
    const Array points = Device().zeros<Voxel>(2);
    CHECK_THROWS_WITH(
        Volume::from_voxels({Device().zeros<int>(6)}),
        "'positions' is array[int32] of shape (6,); expected vec3i or vec3f, or their scalars in shape (N, 3)");
    CHECK_THROWS_WITH(Volume::from_voxels({points, Device().zeros<int>(1)}),
                      "invalid shape (1,) of 'mask'; expected (2,)");
    CHECK_THROWS_WITH(Volume::from_voxels({points}, {{.matrix = {1, 1, 0, 1, 1, 0, 0, 0, 1}}}),
                      "invalid volume transform; expected finite numbers and an invertible matrix");
    CHECK_THROWS_WITH(Volume::from_voxels({points}).rebuild({points}),
                      "the volume is not rebuildable: it was allocated without a capacity");
    CHECK_THROWS_WITH(Volume::from_box(Device(), {}, {9999, 9999, 9999}, std::nullopt),
                      "a volume of 1953125000 leaves exceeds the limit of 2^31 voxels");
}

TEST_CASE("the C API builds volumes and textures, and runs the primitives", "[volumes]") {
    weft_module* module = nullptr;
    weft_type* int32 = nullptr;
    weft_array *points = nullptr, *voxels = nullptr, *total = nullptr, *texels = nullptr;
    weft_volume* volume = nullptr;
    weft_texture* texture = nullptr;
    std::array<int, 9> point_data{9, 0, 0, 1, 2, 3, 9, 0, 0};
    std::array<int, 6> voxel_data{};
    int total_data = 0;
    REQUIRE(weft_compile("cpu", "", nullptr, &module) == WEFT_OK);
    REQUIRE(weft_module_type(module, "int", &int32) == WEFT_OK);
    REQUIRE(weft_array_wrap("cpu", point_data.data(), int32, {2, {3, 3}}, nullptr, &points) == WEFT_OK);
    REQUIRE(weft_array_wrap("cpu", voxel_data.data(), int32, {2, {2, 3}}, nullptr, &voxels) == WEFT_OK);
    REQUIRE(weft_array_wrap("cpu", &total_data, int32, {1, {1}}, nullptr, &total) == WEFT_OK);

    REQUIRE(weft_volume_from_voxels({points}, nullptr, &volume) == WEFT_OK);
    weft_volume_counts counts{};
    CHECK(weft_volume_get_counts(volume, nullptr, &counts) == WEFT_OK);
    CHECK((counts.voxels == 2 && counts.leaves == 2 && weft_volume_id(volume) != 0));
    CHECK(weft_volume_write_coordinates(volume, nullptr, voxels) == WEFT_OK);
    CHECK(voxel_data == std::array{1, 2, 3, 9, 0, 0});
    CHECK(weft_volume_rebuild(volume, {points}) == WEFT_ARGUMENT_ERROR);

    CHECK(weft_sort_pairs(voxels, points, -1, 0, -1) == WEFT_OK);
    CHECK(weft_scan(voxels, voxels, true) == WEFT_OK);
    CHECK(voxel_data == std::array{0, 0, 1, 3, 6, 15});
    const weft_texture_options options{.max_mip_level = -1};
    REQUIRE(weft_texture_create(voxels, &options, &texture) == WEFT_OK);
    REQUIRE(weft_texture_texels(texture, 1, &texels) == WEFT_OK);
    CHECK(weft_sum(texels, total, -1, nullptr) == WEFT_OK);
    CHECK(total_data == 2);
    for (void* object : std::initializer_list<void*>{module, int32, points, voxels, total, texels, volume, texture})
        weft_release(object);
}
