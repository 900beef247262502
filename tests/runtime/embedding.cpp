#include <dlpack/dlpack.h>

#include "tests/runtime/c_objects.h"
#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

constexpr const char* source = R"(
    @wp.struct
    class Model:
        tag: wp.uint8
        gains: wp.array[wp.float64]
    @wp.kernel
    def k(model: Model, shift: wp.vec2, x: wp.indexedarray[wp.float64]):
        i = wp.tid()
        x[i] = model.gains[i] * wp.float64(shift.y)
        wp.printf("%d;", int(model.tag))
    @wp.kernel
    def wrong():
        print(absent)
)";

}  // namespace

TEST_CASE("DLPack shares memory both ways", "[dlpack]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Type vec2 = Type::vector(Scalar::Int16, 2);
    const Array whole = device.array<int>(vec2, 3, {0, 1, 2, 3, 4, 5});
    DLManagedTensor* tensor = to_dlpack(whole.slice(0, {.step = -2}));
    const DLTensor& about = tensor->dl_tensor;
    CHECK(std::vector(about.shape, about.shape + about.ndim) == std::vector<int64_t>{2, 2});
    CHECK(std::vector(about.strides, about.strides + about.ndim) == std::vector<int64_t>{-4, 1});
    CHECK(std::pair<int, int>(about.dtype.code, about.dtype.bits) == std::pair<int, int>(kDLInt, 16));

    CHECK_THROWS_WITH(from_dlpack(tensor, Scalar::Float32),
                      "a tensor of int16 with shape (2, 2) is not an array of float32");
    const Array back = from_dlpack(tensor, vec2);
    CHECK(back.device() == device);
    back.fill(7);
    expect_array(whole, {7, 7, 2, 3, 7, 7});

    tensor = to_dlpack(device.zeros<int16_t>({2, 2}).transposed());
    CHECK_THROWS_WITH(from_dlpack(tensor, vec2), "the components of each vec2s must be next to one another");
    CHECK(from_dlpack(tensor).type().name() == "array2d[int16]");
}

TEST_CASE_METHOD(Objects, "the C interface describes and launches a kernel", "[c]") {
    const auto* module = make<weft_module>(weft_compile, "cpu", source, nullptr);
    CHECK(weft_module_kernel_name(module, 1) == std::string("wrong"));
    CHECK(weft_module_kernel_name(module, 2) == nullptr);

    std::string output;
    const weft_launch_options options{
        .output = [](void* to, const char* text, size_t size) { static_cast<std::string*>(to)->append(text, size); },
        .context = &output};
    const auto* kernel = make<weft_kernel>(weft_module_kernel, module, "k", &options);
    CHECK(weft_kernel_parameter_name(kernel, 1) == std::string("shift"));
    const auto* model_type = make<weft_type>(weft_kernel_parameter_type, kernel, 0);
    weft_type_info info;
    REQUIRE(weft_type_describe(model_type, &info) == WEFT_OK);
    CHECK(std::tuple(std::string(info.name), info.size, info.field_count) == std::tuple("Model", 64U, 2U));
    const char* name = nullptr;
    size_t offset = 0;
    const auto* gains_type = make<weft_type>(weft_type_field, model_type, 1, &name, &offset);
    CHECK(std::pair(std::string(name), offset) == std::pair<std::string, size_t>("gains", 8));

    const auto* real = make<weft_type>(weft_type_element, gains_type);
    std::array<double, 4> numbers{1, 0, 2, 0};
    const int64_t stride = 16;
    const auto* gains = make<weft_array>(weft_array_wrap, "cpu", numbers.data(), real, weft_shape{1, {2}}, &stride);
    auto* model = make<weft_value>(weft_value_zeros, model_type);
    CHECK(weft_value_set(model, "gains", weft_array_argument(gains)) == WEFT_OK);
    CHECK(weft_value_set(model, "tag", weft_int_argument(9)) == WEFT_OK);

    const auto* x = make<weft_array>(weft_array_zeros, "cpu", real, weft_shape{1, {3}});
    auto* picks =
        make<weft_array>(weft_array_zeros, "cpu", make<weft_type>(weft_module_type, module, "int"), weft_shape{1, {2}});
    CHECK(weft_array_write(picks, std::array{2, 0}.data(), 8) == WEFT_OK);
    const std::array<float, 2> shift{0, 10};
    const std::array arguments{weft_value_argument(model), weft_bytes_argument(&shift, sizeof shift),
                               weft_array_argument(make<weft_array>(weft_array_indexed, x, &picks, 1))};
    CHECK(weft_launch_run(make<weft_launch>(weft_kernel_bind, kernel, weft_shape{1, {2}}, arguments.data(), 3)) ==
          WEFT_OK);
    std::array<double, 3> result{};
    CHECK(weft_array_read(x, result.data(), sizeof result) == WEFT_OK);
    CHECK(result == std::array<double, 3>{20, 0, 10});
    CHECK(output == "9;9;");

    CHECK(weft_array_read(x, result.data(), 8) == WEFT_ARGUMENT_ERROR);
    CHECK(weft_last_error() == std::string("the array has 24 bytes, not 8"));
    CHECK(weft_kernel_launch(kernel, {1, {3}}, arguments.data(), 3) == WEFT_KERNEL_FAULT);
}

TEST_CASE_METHOD(Objects, "the C interface gives a status for every error", "[c]") {
    const auto* module = make<weft_module>(weft_compile, "cpu", source, nullptr);
    CHECK(weft_kernel_launch(make<weft_kernel>(weft_module_kernel, module, "wrong", nullptr), {1, {1}}, nullptr, 0) ==
          WEFT_COMPILE_ERROR);
    weft_diagnostic diagnostic;
    REQUIRE(weft_last_diagnostic(0, &diagnostic));
    CHECK(std::pair(diagnostic.line, diagnostic.column) == std::pair(12, 11));
    CHECK(!weft_last_diagnostic(1, &diagnostic));

    weft_module* none = nullptr;
    CHECK(weft_compile("cpu", nullptr, nullptr, &none) == WEFT_ARGUMENT_ERROR);
    CHECK(weft_compile("cuda:999", source, nullptr, &none) == WEFT_DEVICE_ERROR);
    CHECK(weft_launch_run(nullptr) == WEFT_ARGUMENT_ERROR);
    CHECK(none == nullptr);

    auto* canceller = make<weft_canceller>(weft_canceller_create);
    const weft_launch_options options{.canceller = canceller};
    const auto* idle = make<weft_module>(weft_compile, "cpu", "@wp.kernel\ndef k():\n    pass", nullptr);
    const auto* kernel = make<weft_kernel>(weft_module_kernel, idle, "k", &options);
    weft_cancel(canceller, true);
    CHECK(weft_kernel_launch(kernel, {1, {1}}, nullptr, 0) == WEFT_CANCELLED);
    weft_cancel(canceller, false);
    CHECK(weft_kernel_launch(kernel, {1, {1}}, nullptr, 0) == WEFT_OK);
}

TEST_CASE_METHOD(Objects, "the C interface differentiates", "[c]") {
    const auto* module = make<weft_module>(weft_compile, "cpu",
                                           "@wp.kernel\ndef k(x: wp.array[float]):\n    x[0] = x[0] * x[0]", nullptr);
    const auto* kernel = make<weft_kernel>(weft_module_kernel, module, "k", nullptr);
    float number = 3;
    const weft_shape one{1, {1}};
    const auto* plain = make<weft_array>(weft_array_wrap, "cpu", &number,
                                         make<weft_type>(weft_module_type, module, "float"), one, nullptr);
    const auto* x = make<weft_array>(weft_array_with_grad, plain, nullptr);
    const weft_argument argument = weft_array_argument(x);
    auto* tape = make<weft_tape>(weft_tape_create);
    CHECK(weft_tape_begin(tape) == WEFT_OK);
    CHECK(weft_tape_begin(tape) == WEFT_ARGUMENT_ERROR);
    for (int n = 0; n < 2; ++n) CHECK(weft_kernel_launch(kernel, one, &argument, 1) == WEFT_OK);
    weft_tape_end();
    CHECK(weft_tape_backward(tape, x) == WEFT_OK);
    float gradient = 0;
    CHECK(weft_array_read(make<weft_array>(weft_array_grad, x), &gradient, sizeof gradient) == WEFT_OK);
    CHECK(std::pair(number, gradient) == std::pair(81.0F, 108.0F));
}
