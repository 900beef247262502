#include <algorithm>
#include <cmath>
#include <random>

#include "tests/support/kernels.h"
#include "weft/texture.h"

using namespace weft;
using namespace weft::test;

namespace {

using TexturePoint = std::array<float, 3>;

constexpr std::string_view texture_source = R"(
    @wp.struct
    class Material:
        scale: float
        texture: wp.Texture1D

    @wp.kernel
    def sample_1d(materials: wp.array[Material], u: wp.array[float], results: wp.array[float]):
        material = materials[wp.tid() % len(materials)]
        results[wp.tid()] = material.scale * wp.texture_sample(material.texture, u[wp.tid()], dtype=float)

    @wp.kernel
    def sample_2d(texture: wp.Texture2D, points: wp.array[wp.vec3], results: wp.array[wp.vec2]):
        point = points[wp.tid()]
        results[wp.tid()] = wp.texture_sample(texture, point.x, point.y, dtype=wp.vec2, lod=point.z)

    @wp.kernel
    def sample_3d(texture: wp.Texture3D, points: wp.array[wp.vec3], results: wp.array[wp.vec4]):
        results[wp.tid()] = wp.texture_sample(texture, points[wp.tid()], dtype=wp.vec4)
)";

const Module& get_module() {
    static const Module& module = *new Module(module_of(Device(), texture_source));
    return module;
}

/// Returns the texel that an unbounded `index` reads, or -1 for the border.
int resolve_index(int index, int size, AddressMode mode) {
    if (mode == AddressMode::Clamp) return std::clamp(index, 0, size - 1);
    if (mode == AddressMode::Border) return index >= 0 && index < size ? index : -1;
    while (index < 0 || index >= size) {
        if (mode == AddressMode::Wrap) index += index < 0 ? size : -size;
        if (mode == AddressMode::Mirror) index = index < 0 ? -1 - index : 2 * size - 1 - index;
    }
    return index;
}

Array sample_1d(const std::vector<Texture>& textures, const std::vector<float>& coordinates) {
    const Device device = textures[0].get_texels().device();
    const Type type = get_module().type("Material");
    std::vector<Value> materials;
    materials.reserve(textures.size());
    for (const Texture& texture : textures)
        materials.push_back(Value(type).with("scale", 1).with("texture", texture.value()));
    Array results = device.zeros<float>(coordinates.size());
    get_module()["sample_1d"].on(device).launch(results.size(), device.array_of(type, materials),
                                                device.array(coordinates), results);
    return results;
}

}  // namespace

TEST_CASE("texture sampling matches brute force in each mode", "[textures]") {
    const Device device = GENERATE(from_range(available_devices()));
    const int seed = GENERATE(range(0, 16));
    std::mt19937 random(seed);
    const std::array size{5, 1 + seed % 3, 4};
    TextureOptions options{.filter = FilterMode(seed >> 2 & 1), .has_normalized_coordinates = seed < 8};
    for (int axis = 0; axis < 3; ++axis) options.address_modes[axis] = AddressMode((seed + axis) % 4);
    std::vector<int> texels(size_t{2} * size[0] * size[1] * size[2]);
    std::ranges::generate(texels, [&] { return random() % 100; });
    const Texture texture(device.array(Type::vector(Scalar::Float32, 2), {size[2], size[1], size[0]}, texels), options);

    const bool is_linear = options.filter == FilterMode::Linear;
    std::vector<TexturePoint> points(100);
    std::vector<double> expected;
    for (TexturePoint& point : points) {
        for (int axis = 0; axis < 3; ++axis) {
            const double range = random() % 3 == 0 ? 8 : 1,
                         position = (static_cast<double>(random() % 65) - 16) / 32 * range;
            point[axis] = static_cast<float>(options.has_normalized_coordinates ? position : position * size[axis]);
        }
        std::array<double, 4> sum{};
        for (int corner = 0; corner < (is_linear ? 8 : 1); ++corner) {
            double weight = 1;
            int offset = 0;
            for (int axis = 2; axis >= 0; --axis) {
                const double position =
                    point[axis] * (options.has_normalized_coordinates ? size[axis] : 1.0) - 0.5 * is_linear;
                const int index = static_cast<int>(std::floor(position)) + (corner >> axis & 1);
                const int texel = resolve_index(index, size[axis], options.address_modes[axis]);
                weight *= texel < 0 ? 0 : is_linear ? 1 - std::abs(position - index) : 1;
                offset = offset * size[axis] + std::max(texel, 0);
            }
            for (const int channel : {0, 1}) sum[channel] += weight * texels[2 * offset + channel];
        }
        expected.append_range(sum);
    }
    const Array results = device.zeros<std::array<float, 4>>(points.size());
    const Kernel kernel = get_module()["sample_3d"].on(device);
    kernel.launch(points.size(), texture.value(), device.array(points), results);
    expect_array(results, expected);

    kernel.launch(2, texture.value(), device.array<TexturePoint>({{NAN, INFINITY, -INFINITY}, {3e38F, -3e38F, 1e10F}}),
                  results);
    CHECK(std::ranges::all_of(results.to_vector<float>(), [](float value) { return value >= 0 && value < 100; }));
}

TEST_CASE("each texel format is decoded, with textures that differ between lanes", "[textures]") {
    const Device device = GENERATE(from_range(available_devices()));
    std::vector<Texture> textures;
    for (const auto& [scalar, value] : std::initializer_list<std::pair<Scalar, int64_t>>{{Scalar::UInt8, 51},
                                                                                         {Scalar::Int8, -128},
                                                                                         {Scalar::UInt16, 65535},
                                                                                         {Scalar::Int16, -16384},
                                                                                         {Scalar::UInt32, 1U << 31},
                                                                                         {Scalar::Int32, -70000},
                                                                                         {Scalar::Float16, -3},
                                                                                         {Scalar::Float32, 9}}) {
        textures.emplace_back(device.array(scalar, 4, std::vector<int64_t>{1, 1, 1, value}));
    }
    expect_array(sample_1d(textures, std::vector<float>(8, 0.875)),
                 {0.2, -1, 1, -16384 / 32767.0, 1U << 31, -70000, -3, 9});

    // The float32 that is nearest to 0.7 is below it.
    const Texture steps(device.array<int>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}), {.address_modes = {AddressMode::Wrap}});
    expect_array(sample_1d({steps}, {0.7F, -1e-9F, 1e6F + 0.25F}), {6, 9, 2});
    steps.get_texels().fill(4);
    expect_array(sample_1d({steps}, {0}), {4});
}

TEST_CASE("mipmaps are box-filtered, blended and differentiable", "[textures]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array texels = device.array(Scalar::Float32, {2, 5}, std::vector{0, 4, 8, 16, 99, 4, 8, 0, 24, 99});
    const Texture texture(texels, {.mip_level_count = 0});
    CHECK(texture.options().mip_level_count == 3);
    expect_array(texture.get_texels(1), {4, 12});
    expect_array(texture.get_texels(2), {8});
    expect_array(Texture(device.array<uint8_t>({255, 254, 0, 1}), {.mip_level_count = 2}).get_texels(1), {254, 0});

    const Kernel kernel = get_module()["sample_2d"].on(device);
    const Array results = device.zeros<std::array<float, 2>>(4, requires_grad);
    const Array levels =
        device.array<TexturePoint>({{0.1F, 0.25, -1}, {0.1F, 0.25, 0.25}, {0.1F, 0.25, 1.5}, {0.1F, 0.25, 9}});
    kernel.launch(4, texture.value(), levels, results);
    expect_array(results, {0, 0, 1, 0, 6, 0, 8, 0});
    const Texture stepped(texels, {.mip_filter = FilterMode::Closest, .mip_level_count = 3});
    kernel.launch(4, stepped.value(), levels, results);
    expect_array(results, {0, 0, 0, 0, 8, 0, 8, 0});

    const Array points = device.array<TexturePoint>({{0.4F, 0.5, 0.5}, {0.6F, 0.4F, 1.4F}}, requires_grad);
    const auto launch = [&] { kernel.launch(2, texture.value(), points, results); };
    for (const GradientComparison& comparison : check_gradients(launch, {points, results})) {
        CAPTURE(comparison.array, comparison.gradient, comparison.difference);
        CHECK(comparison.agrees);
    }
}

TEST_CASE("invalid textures are rejected", "[textures]") {
    const Array integers = Device().zeros<int>({4, 4});
    CHECK_THROWS_WITH(
        Texture(Device().zeros<TexturePoint>(4)),
        "invalid texel type vec3f; expected 1, 2 or 4 channels of float32, float16 or integers of up to 32 bits");
    CHECK_THROWS_WITH(Texture(Device().zeros<float>(0)),
                      "invalid texture shape (0,); expected one to three extents from 1 to 16777216");
    CHECK_THROWS_WITH(Texture(integers, {.filter = FilterMode::Linear}),
                      "a texture of int32 requires the closest filter mode");
    CHECK_THROWS_WITH(Texture(integers, {.mip_level_count = 4}), "invalid mipmap level count 4; expected 0 to 3");

    const Value stale = Texture(integers).value();
    for (const Value& texture : {stale, Value(stale.type())}) {
        CHECK_THROWS_AS(get_module()["sample_2d"].launch(1, texture, Device().zeros<TexturePoint>(1),
                                                         Device().zeros<std::array<float, 2>>(1)),
                        KernelFault);
    }
}
