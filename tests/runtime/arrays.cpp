#include <cmath>
#include <numeric>

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

using Ints = std::vector<int>;
using Vec2 = std::array<float, 2>;

Array counting(const Device& device, const Shape& shape) {
    Ints numbers(shape.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    return device.array(Scalar::Int32, shape, numbers);
}

}  // namespace

TEST_CASE("an array gives back what it was given", "[array]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array points = device.array<Vec2>({{1, 2}, {3, 4}, {5, 6}});
    CHECK(points.type().name() == "array[vec2f]");
    CHECK(points.shape() == Shape(3));
    CHECK(points.to_vector<Vec2>()[1] == Vec2{3, 4});
    CHECK(points.to_vector<double>() == std::vector<double>{1, 2, 3, 4, 5, 6});
    CHECK(device.array<bool>({true, false}).to_vector<bool>() == std::vector{true, false});
    CHECK(device.zeros<float>({0, 3}).to_vector<float>().empty());
    CHECK(device.zeros<float>(0).data() == nullptr);

    struct Point {
        float x, y;
    };
    CHECK(points.to_vector<Point>()[2].y == 6);
    CHECK_THROWS_WITH(points.to_vector<Slice>(), "expected vec2f (8 bytes), got an object of 40 bytes");
    CHECK_THROWS_WITH((points.to_vector<std::array<float, 3>>()), "expected vec2f, got 3 values of float32");
    CHECK_THROWS_WITH(points.assign<float>({1, 2}), "array[vec2f] of shape (3,) needs 6 items, not 2");
}

TEST_CASE("numbers convert only where they fit", "[array]") {
    const Device cpu;
    const Array bytes = cpu.array<uint8_t>({7, 8});
    CHECK_THROWS_WITH(bytes.assign<int>({1, 256}), "uint8 cannot hold 256");
    CHECK_THROWS_WITH(bytes.assign<int8_t>({1, -1}), "uint8 cannot hold -1");
    CHECK_THROWS_WITH(bytes.assign<double>({1.5, 2}), "expected uint8, got the float 1.5");
    CHECK(bytes.to_vector<int>() == Ints{7, 8});

    CHECK_THROWS_WITH(cpu.zeros<float>(1).fill(16777217), "float32 cannot hold 16777217");
    CHECK_THROWS_WITH(cpu.zeros<float>(1).fill(1e300), "float32 cannot hold 1e+300");
    CHECK_THROWS_WITH(cpu.zeros<int64_t>(1).fill(UINT64_MAX), "int64 cannot hold 18446744073709551615");
    CHECK_THROWS_WITH(cpu.zeros<int>(1).fill(int64_t{1} << 31), "int32 cannot hold 2147483648");
    CHECK_THROWS_WITH(cpu.zeros<bool>(1).fill(2), "bool cannot hold 2");
    expect_array(cpu.array<double>(Scalar::Float32, 3, {-INFINITY, 0.5, NAN}), {-INFINITY, 0.5, NAN});
    CHECK(cpu.array<double>(Scalar::Float16, 1, {0.1}).to_vector<double>()[0] == 0.0999755859375);
}

TEST_CASE("views share the elements and gradients", "[array]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array grid = counting(device, {3, 4}).with_grad();
    CHECK(grid.at(0, -1).to_vector<int>() == Ints{8, 9, 10, 11});
    CHECK(grid.at(1, 1).to_vector<int>() == Ints{1, 5, 9});
    CHECK(grid.slice(1, {1, 3}).to_vector<int>() == Ints{1, 2, 5, 6, 9, 10});
    CHECK(grid.slice(0, {.step = -2}).slice(1, {-1, -100, -3}).to_vector<int>() == Ints{11, 8, 3, 0});
    CHECK(grid.slice(0, {2, 1}).size() == 0);
    CHECK(grid.slice(0, {.step = INT64_MAX}).to_vector<int>() == Ints{0, 1, 2, 3});
    CHECK(grid.transposed().at(0, 2).to_vector<int>() == Ints{2, 6, 10});
    CHECK(grid.reshaped({2, 3, 2}).at(0, 1).at(1, 0).to_vector<int>() == Ints{6, 8, 10});

    grid.at(1, 3).fill(-1);
    grid.slice(0, {1, 2}).grad().fill(7);
    CHECK(grid.to_vector<int>() == Ints{0, 1, 2, -1, 4, 5, 6, -1, 8, 9, 10, -1});
    CHECK(grid.grad().to_vector<int>() == Ints{0, 0, 0, 0, 7, 7, 7, 7, 0, 0, 0, 0});

    CHECK_THROWS_WITH(grid.at(0, 3), "index 3 is out of range for an extent of 3");
    CHECK_THROWS_WITH(grid.slice(2, {}), "an array of rank 2 has no axis 2");
    CHECK_THROWS_WITH(grid.reshaped(5), "cannot reshape (3, 4) to (5,)");
    CHECK_THROWS_WITH(grid.transposed().reshaped(12), "only a contiguous array can be reshaped; clone it first");
}

TEST_CASE("a copy may overlap its source", "[array]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array row = counting(device, 5);
    row.slice(0, {1}).copy_from(row.slice(0, {0, -1}));
    CHECK(row.to_vector<int>() == Ints{0, 0, 1, 2, 3});
    row.slice(0, {.step = -1}).copy_from(row);
    CHECK(row.to(Device()).to_vector<int>() == Ints{3, 2, 1, 0, 0});
    CHECK_THROWS_WITH(row.copy_from(counting(device, 4)),
                      "cannot copy array[int32] of shape (4,) to array[int32] of shape (5,)");
}

TEST_CASE("fill repeats an element over any length", "[array]") {
    const Device device = GENERATE(from_range(available_devices()));
    const int count = GENERATE(1, 2, 3, 1000, 200'001);
    const std::array<int, 3> element{1, -2, 3};
    const Array array = device.zeros<std::array<int, 3>>(count + 1);
    array.slice(0, {0, count}).fill(element);
    std::vector expected(count, element);
    expected.emplace_back();
    CHECK((array.to_vector<std::array<int, 3>>() == expected));
    CHECK(reinterpret_cast<uintptr_t>(array.data()) % 64 == 0);
}

TEST_CASE("the host's memory is used in place, and its owner kept", "[array]") {
    auto numbers = std::make_shared<Ints>(Ints{0, 1, 2, 3, 4, 5});
    const std::weak_ptr<Ints> watcher = numbers;
    std::optional<Array> odd = Device().wrap({numbers->data() + 5, Scalar::Int32, 3, {-8}, numbers}).with_grad();
    odd->assign<int>({50, 30, 10});
    odd->grad().assign<int>({1, 2, 3});
    CHECK(*numbers == Ints{0, 10, 2, 30, 4, 50});
    CHECK(odd->grad().to_vector<int>() == Ints{1, 2, 3});

    auto* misaligned = reinterpret_cast<char*>(numbers->data()) + 1;
    CHECK_THROWS_WITH(Device().wrap({misaligned, Scalar::Int32, 1}), "int32 needs an address that is a multiple of 4");
    CHECK_THROWS_WITH(Device().wrap({numbers->data(), Scalar::Int32, 2, {6}}),
                      "a stride of 6 bytes misaligns int32, which needs a multiple of 4");
    CHECK_THROWS_WITH(Device().wrap<int>(nullptr, 1), "cannot wrap a null pointer");

    numbers.reset();
    CHECK(!watcher.expired());
    odd.reset();
    CHECK(watcher.expired());
}

TEST_CASE("indexed and fabric arrays are read and written like any other", "[array]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array grid = counting(device, {3, 2});
    const Array picked = Array::indexed(grid, {device.array<int>({2, -3}), device.array<int>({1})});
    CHECK(picked.type().name() == "indexedarray2d[int32]");
    CHECK(picked.to_vector<int>() == Ints{5, 1});
    picked.fill(9);
    CHECK(grid.to_vector<int>() == Ints{0, 9, 2, 3, 4, 9});

    const Array fabric = Array::fabric({device.zeros<int>({0, 2}), grid, counting(device, {1, 2})}).with_grad();
    CHECK(fabric.shape() == Shape(4, 2));
    CHECK(fabric.to_vector<int>() == Ints{0, 9, 2, 3, 4, 9, 0, 1});
    const Array both = Array::indexed(fabric, {device.array<int>({3, 0})});
    CHECK(both.type().name() == "indexedfabricarray2d[int32]");
    CHECK(both.clone().to_vector<int>() == Ints{0, 1, 0, 9});
    both.grad().assign<int>({1, 2, 3, 4});
    CHECK(fabric.grad().to_vector<int>() == Ints{3, 4, 0, 0, 0, 0, 1, 2});

    const auto zero_out_of_range = [&] {
        Array::indexed(grid, {device.array<int>({3})}).zero();
        device.synchronize();
    };
    CHECK_THROWS_WITH(zero_out_of_range(), device.is_cpu()
                                               ? "index 3 is out of range for an extent of 3"
                                               : "error: index 3 is out of range for axis 0 of 'destination', which "
                                                 "has 3 elements\nnote: in thread (0, 0)\n");
    CHECK_THROWS_WITH(Array::indexed(grid, {device.array<int64_t>({0})}), "indices are array[int32], not array[int64]");
    CHECK_THROWS_WITH(Array::fabric({grid, counting(device, {1, 3})}),
                      "buckets may differ only in their first extent, not as (3, 2) and (1, 3)");
    CHECK_THROWS_WITH(fabric.slice(0, {}), "cannot take a view of fabricarray2d[int32]: it is not a plain array");
}

TEST_CASE("sizes past the limits are refused", "[array]") {
    const Device cpu;
    CHECK_THROWS_WITH(Shape(-1), "an extent is from 0 to 2147483647, not -1");
    CHECK_THROWS_WITH(Shape(1, 2, 3, 4, 5), "a shape has 1 to 4 extents, not 5");
    CHECK_THROWS_WITH(Shape(INT32_MAX, INT32_MAX, 4), "a shape cannot have 2^63 elements or more");
    CHECK_THROWS_WITH(cpu.zeros<float>({2, 1 << 29}), "a stride of 2147483648 bytes is over the limit of 2 GiB");
    CHECK_THROWS_AS(cpu.zeros<float>({INT32_MAX, 1 << 28}), DeviceError);
    CHECK_THROWS_WITH(Device("gpu"), "no device is called 'gpu'; the names are cpu, cuda and cuda:N");
    CHECK_THROWS_AS(Device("cuda:999"), DeviceError);
}

TEST_CASE("arrays print as NumPy's do", "[array]") {
    const Device cpu;
    CHECK(to_string(cpu.array<float>({10, 20, 30, 40})) == "[10. 20. 30. 40.]");
    CHECK(to_string(cpu.array<float>({0.1F, -2.25F, NAN})) == "[ 0.1  -2.25   nan]");
    CHECK(to_string(cpu.array<double>({1e-5, 1.25})) == "[1.00e-05 1.25e+00]");
    CHECK(to_string(cpu.array<double>({1.0 / 3, 2})) == "[0.33333333 2.        ]");
    CHECK(to_string(cpu.array<bool>({true, false})) == "[ True False]");
    CHECK(to_string(cpu.array<Vec2>({{1, 2}, {3, 40}})) == "[[ 1.  2.]\n [ 3. 40.]]");
    CHECK(to_string(counting(cpu, {2, 1, 2})) == "[[[0 1]]\n\n [[2 3]]]");
    CHECK(to_string(cpu.zeros<int>({2, 0})) == "[]");
    CHECK(to_string(Value(Scalar::Float32, 0.5)) == "0.5");
    CHECK(to_string(counting(cpu, 30)) + "\n" == text(R"(
        [ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23
         24 25 26 27 28 29]
    )"));
    CHECK(to_string(counting(cpu, {100, 100})) + "\n" == text(R"(
        [[   0    1    2 ...   97   98   99]
         [ 100  101  102 ...  197  198  199]
         [ 200  201  202 ...  297  298  299]
         ...
         [9700 9701 9702 ... 9797 9798 9799]
         [9800 9801 9802 ... 9897 9898 9899]
         [9900 9901 9902 ... 9997 9998 9999]]
    )"));
}
