#include "tests/runtime/c_objects.h"
#include "tests/support/kernels.h"

using namespace weft::test;

namespace {

struct CApi : Objects {
    const weft_type* real = make<weft_type>(weft_type_create_scalar, WEFT_FLOAT32);
    const weft_module* module = make<weft_module>(weft_compile, "cpu", R"(
        from typing import Any
        @wp.struct
        class Scale:
            factor: float
        @wp.kernel
        def cube(scale: Scale, x: wp.array[float], y: wp.array[float]):
            i = wp.tid()
            y[i] = scale.factor * x[i] * x[i] * x[i]
        @wp.kernel
        def overwrite(x: wp.array[Any]):
            x[0] = x.dtype(wp.tid())
        wp.overload(overwrite, [wp.array[float]])
    )",
                                                  nullptr);
    weft_kernel* cube = make<weft_kernel>(weft_module_kernel, module, "cube", nullptr);

    weft_array* make_floats(const std::vector<float>& values, const char* device = "cpu") {
        auto* array = make<weft_array>(weft_array_zeros, device, real, weft_shape{1, {std::ssize(values)}});
        require_ok(weft_array_write(array, values.data(), values.size() * sizeof(float)));
        return array;
    }
    weft_array* make_variable(const std::vector<float>& values) {
        return make<weft_array>(weft_array_with_grad, make_floats(values), nullptr);
    }
    std::string format(const weft_array* array) { return get_text(weft_array_format, array); }
    std::string format_grad(const weft_array* array) { return format(make<weft_array>(weft_array_grad, array)); }

    weft_launch* bind_cube(const weft_array* x, const weft_array* y) {
        const float factor = 1;
        const std::array arguments{weft_bytes_argument(&factor, sizeof factor), weft_array_argument(x),
                                   weft_array_argument(y)};
        return make<weft_launch>(weft_kernel_bind, cube, weft_shape{1, {1}}, arguments.data(), 3);
    }
    static weft_status run_launch(void* launch) { return weft_launch_run(static_cast<weft_launch*>(launch)); }
};

}  // namespace

TEST_CASE_METHOD(CApi, "C creates and inspects types and values", "[c]") {
    auto* matrix = make<weft_type>(weft_type_create_matrix, WEFT_FLOAT64, 2, 3);
    weft_scalar scalar{};
    int rows = 0, columns = 0;
    require_ok(weft_type_get_components(matrix, &scalar, &rows, &columns));
    CHECK(std::tuple(scalar, rows, columns) == std::tuple(WEFT_FLOAT64, 2, 3));
    CHECK(weft_type_equals(make<weft_type>(weft_type_create_quaternion, WEFT_FLOAT32),
                           make<weft_type>(weft_module_type, module, "wp.quat")));
    CHECK(weft_type_get_kind(make<weft_type>(weft_type_create_transform, WEFT_FLOAT32)) == WEFT_TYPE_TRANSFORM);
    weft_type* invalid = nullptr;
    CHECK(weft_type_create_scalar(static_cast<weft_scalar>(13), &invalid) == WEFT_ARGUMENT_ERROR);

    const std::array names{"cell", "weights"};
    const std::array types{make<weft_type>(weft_type_create_vector, WEFT_INT32, 2),
                           make<weft_type>(weft_type_create_array, real, 1, WEFT_ARRAY_PLAIN)};
    CHECK(!weft_type_has_floats(types[0]));
    CHECK(get<weft_array_kind>(weft_type_get_array_kind, types[1]) == WEFT_ARRAY_PLAIN);
    const auto* record = make<weft_type>(weft_type_create_struct, "Record", names.data(), types.data(), 2);
    auto* value = make<weft_value>(weft_value_zeros, record);
    const std::array components{weft_int_argument(3), weft_int_argument(4)};
    const auto* cell = make<weft_value>(weft_value_construct, types[0], components.data(), 2);
    require_ok(weft_value_set(value, "cell", weft_value_argument(cell)));
    require_ok(weft_value_set(value, "weights", weft_array_argument(make_floats({5}))));

    const auto* records = make<weft_array>(weft_array_from_values, "cpu", record, &value, 1);
    const auto* member = make<weft_value>(weft_array_get_member, records, 0);
    CHECK(weft_type_equals(make<weft_type>(weft_value_get_type, member), record));
    std::array<int, 2> read{};
    require_ok(weft_value_read(make<weft_value>(weft_value_get_field, member, "cell"), &read, sizeof read));
    CHECK(read == std::array{3, 4});
    CHECK(format(make<weft_array>(weft_value_get_array, make<weft_value>(weft_value_get_field, member, "weights"))) ==
          "[5.]");
    CHECK(make<weft_array>(weft_value_get_array, cell) == nullptr);
}

TEST_CASE_METHOD(CApi, "C calls builtins", "[c]") {
    const std::array arguments{weft_value_argument(make<weft_value>(weft_value_create, real, weft_int_argument(3))),
                               weft_float_argument(2)};
    weft_value* result = nullptr;
    require_ok(weft_call_builtin("pow", arguments.data(), 2, &result, 1, nullptr));
    held.push_back(result);
    CHECK(get_text(weft_value_format, result) == "9.0");
    CHECK(weft_call_builtin("pow", arguments.data(), 2, nullptr, 0, nullptr) == WEFT_ARGUMENT_ERROR);
    CHECK(weft_names_get(make<weft_names>(weft_get_builtin_names), 100) != nullptr);
}

TEST_CASE_METHOD(CApi, "C takes views, copies and files of arrays on every device", "[c]") {
    const auto* devices = make<weft_names>(weft_get_available_devices);
    for (size_t index = 0; const char* device = weft_names_get(devices, index); ++index) {
        require_ok(weft_stream_push(make<weft_stream>(weft_stream_create, device)));
        const auto* start = make<weft_event>(weft_event_record, device);
        const auto* whole = make_floats({1, 2, 3, 4, 5, 6}, device);
        const auto* columns = make<weft_array>(
            weft_array_transpose, make<weft_array>(weft_array_reshape, whole, weft_shape{2, {2, 3}}), 0, 1);
        const auto* column = make<weft_array>(weft_array_select, columns, 0, 1);
        CHECK(std::pair(weft_array_is_contiguous(column), weft_array_has_grad(column)) == std::pair(false, false));
        std::array<int64_t, 4> strides{};
        require_ok(weft_array_get_strides(columns, strides.data()));
        CHECK(strides == std::array<int64_t, 4>{4, 12});
        const auto* saved = make<weft_array>(weft_array_clone, column, "cpu");
        require_ok(weft_array_fill(column, weft_int_argument(9)));
        const int64_t first = -2;
        require_ok(weft_array_copy(make<weft_array>(weft_array_slice, whole, 0, &first, nullptr, 1), saved));
        require_ok(weft_array_zero(saved));
        CHECK(format(whole) == "[1. 9. 3. 4. 2. 5.]");
        CHECK(format(saved) == "[0. 0.]");

        const TemporaryDirectory directory;
        require_ok(weft_array_save_npy(column, directory.path("a.npy").c_str()));
        const std::string bytes = get_text(weft_array_to_npy, column);
        CHECK(bytes == directory.read("a.npy"));
        CHECK(format(make<weft_array>(weft_array_from_npy, device, bytes.data(), bytes.size(), nullptr)) == "[9. 2.]");
        CHECK(weft_array_get_device(make<weft_array>(weft_array_load_npy, device, directory.path("a.npy").c_str(),
                                                     real)) == std::string(device));

        const auto* end = make<weft_event>(weft_event_record, device);
        CHECK(get<double>(weft_event_get_milliseconds_since, end, start) >= 0);
        CHECK(get<bool>(weft_event_is_done, end));
        require_ok(weft_stream_pop());
        if (index > 0) CHECK(get<weft_gpu_properties>(weft_get_gpu_properties, device).architecture >= 50);
    }
    CHECK(weft_stream_pop() == WEFT_ARGUMENT_ERROR);
}

TEST_CASE_METHOD(CApi, "C's memory is released with the last array that uses it", "[c]") {
    float number = 1;
    const auto negate = [](void* context) { *static_cast<float*>(context) *= -1; };
    auto* array =
        get<weft_array*>(weft_array_adopt, "cpu", &number, real, weft_shape{1, {1}}, nullptr, +negate, &number);
    void* data = nullptr;
    auto* pointer = get<weft_data_pointer*>(weft_array_get_data, array, &data);
    weft_release(array);
    CHECK(std::pair(data, number) == std::pair<void*, float>(&number, 1));
    weft_release(pointer);
    CHECK(number == -1);
}

TEST_CASE_METHOD(CApi, "C changes, captures and profiles a launch", "[c]") {
    const auto* y = make_floats({0, 0});
    const auto* launch = bind_cube(make_floats({2, 3}), y);
    const float factor = 10;
    require_ok(weft_launch_set(launch, "scale.factor", weft_bytes_argument(&factor, sizeof factor)));
    require_ok(weft_launch_set_grid(launch, {1, {2}}));
    require_ok(weft_launch_prepare(launch));
    const auto* capture = make<weft_capture>(weft_capture_begin, "cpu", false);
    require_ok(weft_launch_run(launch));
    const auto* graph = make<weft_graph>(weft_capture_end, capture);
    CHECK(format(y) == "[0. 0.]");

    auto* profile = make<weft_profile>(weft_profile_start);
    require_ok(weft_graph_launch(graph));
    require_ok(weft_profile_stop(profile, nullptr, nullptr));
    CHECK(format(y) == "[ 80. 270.]");
    bool has_launch = false;
    weft_profile_event event;
    for (size_t index = 0; weft_profile_get_event(profile, index, &event); ++index)
        has_launch |= event.kind == std::string("launch") && std::string(event.name).starts_with("cube");
    CHECK(has_launch);
}

TEST_CASE_METHOD(CApi, "C inspects kernels and checks races", "[c]") {
    CHECK(weft_names_get(make<weft_names>(weft_kernel_get_written_arrays, cube), 0) == std::string("y"));
    CHECK(get_text(weft_kernel_get_listing, cube, WEFT_LISTING_CUDA).contains("__global__"));
    weft_diagnostic remark;
    REQUIRE(weft_diagnostics_get(make<weft_diagnostics>(weft_kernel_get_remarks, cube), 0, &remark));
    CHECK(remark.severity == WEFT_REMARK);
    weft_text* object = nullptr;
    CHECK(get_text(weft_compile_standalone, &cube, 1, "math", 1, &object).contains("math_cube("));
    held.push_back(object);
    CHECK(std::string(weft_text_get_data(object)).starts_with("\177ELF"));

    const auto* generic = make<weft_kernel>(weft_module_kernel, module, "overwrite", nullptr);
    CHECK(make<weft_kernel>(weft_kernel_get_instance, generic, 1) == nullptr);
    const auto* instance = make<weft_kernel>(weft_kernel_get_instance, generic, 0);
    std::string race;
    weft_launch_options options{.threads = 1, .context = &race, .check_races = true};
    const weft_argument x = weft_array_argument(make_floats({0}));
    const auto launch = [&] {
        return weft_kernel_launch(make<weft_kernel>(weft_kernel_with_options, instance, &options), {1, {2}}, &x, 1);
    };
    CHECK(launch() == WEFT_KERNEL_FAULT);
    options.on_race = [](void* text, const weft_diagnostic* found) {
        *static_cast<std::string*>(text) = found->message;
    };
    CHECK(launch() == WEFT_OK);
    CHECK(race == "data race: thread 1 writes 'x[0]'");
}

TEST_CASE_METHOD(CApi, "C computes and checks derivatives", "[c]") {
    const std::array arrays{make_variable({2}), make_variable({0})};
    const auto [x, y] = arrays;
    weft_launch* launch = bind_cube(x, y);
    auto* tape = make<weft_tape>(weft_tape_create);
    require_ok(weft_tape_begin(tape));
    require_ok(weft_launch_run(launch));
    weft_tape_end();
    CHECK(get<bool>(weft_tape_uses_array, tape, x));
    weft_array* three = make_floats({3});
    require_ok(weft_tape_backward_from_seeds(tape, &y, &three, 1));
    CHECK(format_grad(x) == "[36.]");
    require_ok(weft_tape_clear(tape));

    auto* product = get<weft_array*>(weft_compute_hessian_vector_product, run_launch, launch, y, &x, &three, 1);
    held.push_back(product);
    CHECK(format(product) == "[36.]");

    static int agreeing_count;
    agreeing_count = 0;
    const auto report = [](void*, const weft_gradient_comparison* comparison) { agreeing_count += comparison->agrees; };
    require_ok(weft_check_gradients(run_launch, report, launch, arrays.data(), 2, nullptr));
    CHECK(agreeing_count == 2);
}

TEST_CASE_METHOD(CApi, "C appends a replay to a tape, except for unrecorded work", "[c]") {
    const std::array inputs{make_variable({2}), make_variable({3}), make_variable({4})};
    static std::array<weft_launch*, 3> launches;
    for (size_t index = 0; index < inputs.size(); ++index)
        launches[index] = bind_cube(inputs[index], make_variable({0}));
    auto* tape = make<weft_tape>(weft_tape_create);
    require_ok(weft_tape_begin(tape));
    require_ok(weft_launch_run(launches[0]));
    weft_tape_end();
    const weft_work record = [](void* context) {
        require_ok(weft_tape_begin_appending(static_cast<weft_tape*>(context)));
        require_ok(weft_launch_run(launches[1]));
        require_ok(weft_run_unrecorded(run_launch, launches[2]));
        weft_tape_end();
        return WEFT_OK;
    };
    require_ok(weft_graph_launch(make<weft_graph>(weft_graph_create, "cpu", record, tape)));
    CHECK(get<bool>(weft_tape_uses_array, tape, inputs[0]));
    CHECK(get<bool>(weft_tape_uses_array, tape, inputs[1]));
    CHECK_FALSE(get<bool>(weft_tape_uses_array, tape, inputs[2]));
}

TEST_CASE_METHOD(CApi, "C builds, encodes and describes a volume", "[c]") {
    const std::array min{0, 0, 0}, max{8, 0, 0};
    const auto* background = make<weft_value>(weft_value_create, real, weft_float_argument(1));
    const auto* built = make<weft_volume>(weft_volume_from_box, "cpu", min.data(), max.data(), background, nullptr);
    const std::string file = get_text(weft_volume_to_nvdb, built, WEFT_CODEC_BLOSC);
    const auto* volume = make<weft_volume>(weft_volume_from_nvdb, "cpu", file.data(), file.size());
    CHECK(get<weft_volume_info>(weft_volume_describe, volume).type_name == std::string("float"));
    CHECK(weft_type_equals(make<weft_type>(weft_volume_get_value_type, volume), real));
    std::array<int, 3> lowest{}, highest{};
    require_ok(weft_volume_read_bounds(volume, lowest.data(), highest.data()));
    CHECK(highest == std::array{15, 7, 7});
}
