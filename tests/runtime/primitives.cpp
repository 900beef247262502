#include "weft/primitives.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

using Ints = std::vector<int>;

Ints get_indices(size_t count) {
    Ints indices(count);
    std::ranges::iota(indices, 0);
    return indices;
}

template <class T, class Generate>
std::vector<T> generate_values(size_t count, Generate generate) {
    std::mt19937_64 random(count);
    std::vector<T> values(count);
    std::ranges::generate(values, [&] { return static_cast<T>(generate(random)); });
    return values;
}

template <class T>
std::vector<T> gather(const std::vector<T>& values, const Ints& indices) {
    std::vector<T> result;
    result.reserve(indices.size());
    for (const int index : indices) result.push_back(values[index]);
    return result;
}

/// Compares `sort_pairs` with a stable sort by `project(key)`. `bool` keeps Catch2 from printing large vectors.
template <class T, class Project = std::identity>
void check_sort(const Device& device, const std::vector<T>& keys, BitRange bits = {}, Project project = {}) {
    Ints expected = get_indices(keys.size());
    const Array key_array = device.array(keys), value_array = device.array(expected);
    sort_pairs(key_array, value_array, std::ssize(keys), bits);
    std::ranges::stable_sort(expected, {}, [&](int index) { return project(keys[index]); });
    CAPTURE(device.name(), keys.size(), key_array.type().name());
    CHECK(bool(value_array.to_vector<int>() == expected));
    CHECK(bool(key_array.to_vector<T>() == gather(keys, expected)));
}

}  // namespace

TEST_CASE("sort_pairs is a stable sort of each key type", "[primitives]") {
    const Device device = GENERATE(from_range(available_devices()));
    const size_t count = GENERATE(0, 1, 23, 300, 2500);
    check_sort(device, generate_values<int32_t>(count, [](auto& random) { return random(); }));
    check_sort(device, generate_values<uint32_t>(count, [](auto& random) { return random() % 7 << 29; }));
    check_sort(device, generate_values<float>(count, std::normal_distribution()));
    check_sort(device, generate_values<int8_t>(count, [](auto& random) { return random(); }));
    check_sort(device, generate_values<int32_t>(count, [](auto& random) { return random(); }), {3, 14},
               [](int32_t key) { return key & 0x3ff8; });
    if (count > 300 && !device.is_cpu()) return;
    check_sort(device, generate_values<int64_t>(count, [](auto& random) { return random() >> random() % 64; }));
    check_sort(device, generate_values<uint64_t>(count, [](auto& random) { return random(); }));
    check_sort(device, generate_values<double>(count, std::cauchy_distribution()));
}

TEST_CASE("the CPU's sort partitions large and skewed inputs", "[primitives]") {
    constexpr size_t count = 150'000;
    check_sort(Device(), generate_values<int32_t>(count, [](auto& random) { return random(); }));
    check_sort(Device(), generate_values<uint64_t>(
                             count, [](auto& random) { return random() % 99 ? random() % 5000 : random(); }));
    check_sort(Device(), std::vector<float>(count, -2.5F));
}

TEST_CASE("sort_pairs accepts any values and views, and leaves the rest", "[primitives]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array keys = device.array(Scalar::BFloat16, 8, std::vector<float>{3, 9, -1, 9, 2, 9, -7, 9});
    const Array values = device.array<std::array<float, 3>>({{1, 1, 1}, {2, 2, 2}, {3, 3, 3}, {4, 4, 4}});
    sort_pairs(keys.slice(0, {.step = 2}), values, 3);
    expect_array(keys, {-1, 9, 2, 9, 3, 9, -7, 9});
    expect_array(values, {2, 2, 2, 3, 3, 3, 1, 1, 1, 4, 4, 4});
}

TEST_CASE("segmented_sort_pairs sorts each segment and skips the gaps", "[primitives]") {
    const Device device = GENERATE(from_range(available_devices()));
    const int scale = device.is_cpu() ? 700 : 5;
    const auto keys =
        generate_values<float>(120 * scale, [](auto& random) { return static_cast<int>(random() % 50) - 25; });
    const Ints starts{110 * scale, 2, 30, 30, 4 * scale + 30}, ends{120 * scale, 9, 30, 4 * scale + 30, 105 * scale};
    Ints expected = get_indices(keys.size());
    const Array key_array = device.array(keys), value_array = device.array(expected);
    segmented_sort_pairs(key_array, value_array, std::ssize(keys), device.array(starts), device.array(ends));
    for (size_t index = 0; index < starts.size(); ++index) {
        std::ranges::stable_sort(expected.begin() + starts[index], expected.begin() + ends[index], {},
                                 [&](int position) { return keys[position]; });
    }
    CHECK(bool(value_array.to_vector<int>() == expected));
    CHECK(bool(key_array.to_vector<float>() == gather(keys, expected)));

    const Array small = device.array<int>({3, 1, 4, 2, 0}), payload = device.array<int>({30, 10, 40, 20, 0});
    segmented_sort_pairs(small, payload, 4, device.array<int>({0, 2, 4}));
    expect_array(payload, {10, 30, 20, 40, 0});

    const auto sort_segments = [&](const Ints& first, const Ints& last) {
        try {
            segmented_sort_pairs(small, payload, 4, device.array(first), device.array(last));
            device.synchronize();
        } catch (const Error& error) {
            return error.diagnostics()[0].message;
        }
        return std::string();
    };
    CHECK(sort_segments({1}, {5}).contains("within 0 to"));
    CHECK(sort_segments({0, 2}, {3, 4}).contains("overlap"));
}

TEST_CASE("scan matches a serial prefix sum", "[primitives]") {
    const Device device = GENERATE(from_range(available_devices()));
    const size_t count = GENERATE_COPY(as<size_t>(), 0, 1, 7, 1793, device.is_cpu() ? 300'001 : 4000);
    const auto values = generate_values<int>(2 * count, [](auto& random) { return random() % 9; });
    for (const Type& element : {Type(Scalar::Int32), Type(Scalar::Float64), Type::vector(Scalar::Float32, 2)}) {
        const size_t width = element.shape().empty() ? 1 : 2;
        Ints inclusive = values, exclusive(values.size());
        for (size_t index = width; index < values.size(); ++index)
            inclusive[index] += exclusive[index] = inclusive[index - width];
        const Array input = device.array(element, values.size() / width, values), output = input.clone();
        scan(input, output);
        scan(input, input, ScanKind::Exclusive);
        CAPTURE(device.name(), count, element.name());
        CHECK(bool(output.to_vector<double>() == std::vector<double>(inclusive.begin(), inclusive.end())));
        CHECK(bool(input.to_vector<double>() == std::vector<double>(exclusive.begin(), exclusive.end())));
    }
}

TEST_CASE("scan accepts narrow types and overlapping views", "[primitives]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array halves = device.array(Scalar::BFloat16, 3, std::vector<float>{1, 2, 3});
    scan(halves, halves.slice(0, {.step = -1}));
    expect_array(halves, {6, 3, 1});
    const Array counts = device.array<int>({1, 2, 3, 4, 5});
    scan(counts.slice(0, {0, 4}), counts.slice(0, {1}));
    expect_array(counts, {1, 1, 3, 6, 10});
}

TEST_CASE("sum and inner_product reduce all elements or one axis", "[primitives]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Shape shape = GENERATE(Shape(2, 3, 2), Shape(3, 150, 5), Shape(1, 2200, 1));
    const std::optional<int> axis = GENERATE(as<std::optional<int>>(), std::nullopt, 0, 1, -1);
    const auto values = generate_values<int>(2 * shape.size(), [](auto& random) { return random() % 9; });
    const Array input = device.array(Type::vector(Scalar::Float32, 2), shape, values);
    const Shape result_shape = get_reduction_shape(input, axis);
    const int64_t count = std::max<int64_t>(1, (axis ? shape[(*axis + 3) % 3] : shape.size()) - 1);

    Ints sums(2 * result_shape.size()), squares(result_shape.size());
    for (int index = 0; index < shape.size(); ++index) {
        std::array position{index / shape[2] / shape[1], index / shape[2] % shape[1], index % shape[2]};
        if ((axis ? std::exchange(position[(*axis + 3) % 3], 0) : index) >= count) continue;
        const int target = axis ? (position[0] * result_shape[1] + position[1]) * result_shape[2] + position[2] : 0;
        for (const int component : {0, 1}) {
            sums[2 * target + component] += values[2 * index + component];
            squares[target] += values[2 * index + component] * values[2 * index + component];
        }
    }
    const Array sum_array = device.zeros(input.element(), result_shape),
                product_array = device.zeros<float>(result_shape);
    sum(input, sum_array, {count, axis});
    inner_product(input, input, product_array, {count, axis});
    expect_array(sum_array, sums, 0);
    expect_array(product_array, squares, 0);
}

TEST_CASE("a sum of 16-bit floats accumulates in float32", "[primitives]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array ones = device.zeros(Scalar::BFloat16, 4096), total = device.zeros(Scalar::BFloat16, 1);
    ones.fill(1);
    sum(ones, total);
    expect_array(total, {4096});
    sum(ones, total, {.count = 0});
    expect_array(total, {0});
}

TEST_CASE("cast converts components, and run_length_encode finds runs", "[primitives]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array integers = device.array<int>({9, 9, 9, 9, 9});
    cast(device.array<std::array<float, 2>>({{1.5, -2.5}, {1e20F, 4}, {5, 6}}), integers, 2);
    expect_array(integers, {1, -2, INT32_MAX, 4, 9});

    const Array values = device.zeros<int>(7), lengths = device.zeros<int>(7), count = device.zeros<int>(1);
    run_length_encode(device.array<int>({4, 4, 4, -1, 4, 2, 2, 8}), values, lengths, count, 7);
    expect_array(values, {4, -1, 4, 2, 0, 0, 0});
    expect_array(lengths, {3, 1, 1, 2, 0, 0, 0});
    expect_array(count, {4});
}

TEST_CASE("gradients flow through casts, scans and reductions", "[primitives]") {
    const Device device = GENERATE(from_range(available_devices()));
    constexpr int count = 2000;
    const Array x = device.zeros<double>(count, requires_grad), y = device.zeros<float>(count, requires_grad);
    const Array weights = device.zeros<float>(count), loss = device.zeros<float>(1, requires_grad);
    weights.fill(2);
    const Tape tape;
    tape.record([&] {
        cast(x, y);
        scan(y, y);
        inner_product(y, weights, loss);
        CHECK_THROWS_WITH(sort_pairs(y, weights, count),
                          "a sort has no gradient; on a tape, sort keys and indices that have no gradients");
    });
    tape.backward(loss);
    Ints expected(count);
    for (int index = 0; index < count; ++index) expected[index] = 2 * (count - index);
    expect_array(x.grad(), expected);
}

TEST_CASE("a graph replays the primitives on the current contents", "[primitives]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array keys = device.zeros<int>(4), values = device.zeros<int>(4), total = device.zeros<int>(1);
    const Graph graph(device, [&] {
        sort_pairs(keys, values, 4);
        scan(values, values);
        inner_product(keys, values, total);
    });
    for (const int factor : {1, -1}) {
        keys.assign(Ints{3 * factor, factor, 2 * factor, 0});
        values.assign(Ints{1, 2, 3, 4});
        graph.launch();
        expect_array(total, {factor > 0 ? 54 : -17});
    }
}

TEST_CASE("the primitives reject invalid arguments", "[primitives]") {
    const Array three = Device().zeros<int>(3), one = Device().zeros<int>(1), floats = Device().zeros<float>(3);
    CHECK_THROWS_WITH(sum(three, one, {.count = 4}), "invalid count 4; expected 0 to 3, the size of 'input'");
    CHECK_THROWS_WITH(sum(three, one, {.axis = 1}), "invalid axis 1; expected -1 to 0");
    CHECK_THROWS_WITH(sum(three, three), "invalid shape (3,) of 'output'; expected (1,)");
    CHECK_THROWS_WITH(scan(three, floats), "invalid element type float32 of 'output'; expected int32");
    CHECK_THROWS_WITH(scan(Device().zeros<bool>(1), one),
                      "invalid element type bool of 'input'; expected integers or floats");
    CHECK_THROWS_WITH(cast(floats, one), "cannot cast 3 elements of float32 to 1 elements of int32");
    CHECK_THROWS_WITH(sort_pairs(three, one, 2), "invalid count 2; expected 0 to 1, the size of 'values'");
    CHECK_THROWS_WITH(sort_pairs(three, floats, 3, {0, 33}),
                      "invalid bit range 0 to 33; expected a range within 0 to 32");
    CHECK_THROWS_WITH(run_length_encode(three, three, one, one), "'run_lengths' has 1 elements; expected at least 3");
    CHECK_THROWS_WITH(color_graph(Device().array(Scalar::Int32, {1, 2}, Ints{0, 3}), three),
                      "edge 0 has the node 3, but the graph has 3 nodes");
}

TEST_CASE("graph coloring separates neighbors, and balancing keeps that", "[primitives]") {
    constexpr int node_count = 400;
    const auto endpoints = generate_values<int>(2000, [](auto& random) { return random() % node_count; });
    const Array edges = Device().array(Scalar::Int32, {endpoints.size() / 2, 2}, endpoints),
                colors = Device().zeros<int>(node_count);
    const int color_count = color_graph(
        edges, colors, GENERATE(ColoringAlgorithm::MaximumCardinalitySearch, ColoringAlgorithm::LargestDegreeFirst));
    const auto measure_ratio = [&] {
        const Ints assigned = colors.to_vector<int>();
        for (size_t index = 0; index < endpoints.size(); index += 2) {
            if (endpoints[index] != endpoints[index + 1])
                REQUIRE(assigned[endpoints[index]] != assigned[endpoints[index + 1]]);
        }
        std::vector<float> sizes(color_count);
        for (const int color : assigned) ++sizes.at(color);
        return std::ranges::max(sizes) / std::ranges::min(sizes);
    };
    CHECK(color_count <= 6);
    CHECK(measure_ratio() > 2);
    CHECK(balance_colors(edges, colors, color_count, 1.1F, 3).has_reached_move_limit);
    const ColorBalance balance = balance_colors(edges, colors, color_count, 1.1F);
    CHECK(balance.ratio == measure_ratio());
    CHECK(balance.ratio <= 1.1F);
}
