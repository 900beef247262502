// Which launches of a graph may run without a barrier, and that they give the results of separate launches.

#include <fmt/format.h>

#include <random>

#include "runtime/cpu/executable.h"
#include "runtime/graph/row_group.h"
#include "runtime/kernel/launch.h"
#include "tests/support/catch.h"
#include "weft/weft.h"

using namespace weft;

namespace {

Module compile_row_kernels() {
    return compile(Device(), R"(
        @wp.kernel
        def scale(x: wp.array2d[float], y: wp.array2d[float]):
            i, j = wp.tid()
            y[i, j] = 0.75 * x[i, j] + 0.25
        @wp.kernel
        def reverse_row(x: wp.array2d[float], y: wp.array2d[float]):
            i, j = wp.tid()
            y[i, j] = x[i, -1 - j] - 0.5 * y[i, j]
        @wp.kernel
        def read_previous_row(x: wp.array2d[float], y: wp.array2d[float]):
            i, j = wp.tid()
            y[i, j] = x[i - 1, j] + float(i % 7)
        @wp.kernel
        def read_slice(x: wp.array2d[float], y: wp.array2d[float]):
            i, j = wp.tid()
            rows = x[i:]
            y[i, j] = rows[rows.shape[0] - 1, j]
        @wp.kernel
        def reduce_row(x: wp.array2d[float], y: wp.array2d[float]):
            i, j = wp.tid()
            wp.atomic_max(y, i, j // 2, x[i, j])
        @wp.kernel
        def reduce_column(x: wp.array2d[float], y: wp.array2d[float]):
            i, j = wp.tid()
            wp.atomic_min(y, i // 500, j, x[i, j])
    )");
}

std::optional<runtime::RowTask> create_row_task(const Launch& launch, std::shared_ptr<const void>& code) {
    auto& executable = dynamic_cast<cpu::Executable&>(*launch.state().variant.executable);
    runtime::Dispatch dispatch = launch.state().dispatch();
    code = executable.select_code(dispatch);
    dispatch.selected_code = code.get();
    return executable.create_row_task(dispatch);
}

bool can_share_group(const std::vector<Launch>& launches) {
    runtime::RowGroup group;
    std::vector<std::shared_ptr<const void>> codes;
    return std::ranges::all_of(launches, [&](const Launch& launch) {
        const std::optional<runtime::RowTask> task = create_row_task(launch, codes.emplace_back());
        return task && group.try_add(*task);
    });
}

}  // namespace

TEST_CASE("launches share a group only if their dependences stay within rows", "[graph]") {
    const Module module = compile_row_kernels();
    const Shape shape{4000, 16};
    const Array a = Device().zeros<float>(shape), b = a.clone(), c = a.clone(), d = a.clone();
    const Launch a_to_b = module["scale"].bind(shape, a, b);
    CHECK(can_share_group({a_to_b, module["reverse_row"].bind(shape, b, c), module["reduce_row"].bind(shape, c, a)}));
    CHECK(can_share_group({a_to_b, module["read_previous_row"].bind({77, 3}, c, d)}));
    CHECK(can_share_group({a_to_b, module["scale"].bind({4000, 4}, b.slice(1, {.start = 12}), c)}));
    CHECK_FALSE(can_share_group({a_to_b, module["read_previous_row"].bind(shape, b, c)}));
    CHECK_FALSE(can_share_group({module["read_previous_row"].bind(shape, b, c), a_to_b}));
    CHECK_FALSE(can_share_group({a_to_b, module["read_slice"].bind(shape, b, c)}));
    CHECK_FALSE(can_share_group({a_to_b, module["reduce_column"].bind(shape, c, d)}));
    CHECK_FALSE(can_share_group({a_to_b, module["scale"].bind({2000, 16}, b, c)}));
    CHECK_FALSE(can_share_group({a_to_b, module["scale"].bind(shape, b.slice(0, {.step = -1}), c)}));
    CHECK_FALSE(can_share_group(
        {module["scale"].bind({3999, 16}, a, b), module["scale"].bind({3999, 16}, b.slice(0, {.start = 1}), c)}));
}

TEST_CASE("a random graph gives the bits of its operations run one by one", "[graph]") {
    const Module module = compile_row_kernels();
    const int seed = GENERATE(range(0, 12));
    CAPTURE(seed);
    const Shape shape{seed % 2 == 0 ? 6001 : 301, seed % 3 == 0 ? 5 : 40};
    const auto run_operations = [&](const std::vector<Array>& arrays) {
        constexpr std::array names{"scale", "reverse_row", "scale", "reduce_row", "read_previous_row", "reduce_column"};
        std::mt19937 random(seed);
        for (int count = 0; count < 14; ++count) {
            const size_t from = random() % arrays.size(), to = (from + 1 + random() % 3) % arrays.size();
            const size_t kind = random() % (names.size() + 2);
            if (kind < names.size()) {
                module[names[kind]].launch(shape, arrays[from], arrays[to]);
            } else if (kind == names.size()) {
                arrays[to].slice(1, {1, 3}).fill(count);
            } else {
                arrays[to].copy_from(arrays[from]);
            }
        }
    };
    std::vector<Array> actual, expected;
    for (int n = 0; n < 4; ++n)
        actual.push_back(Device().zeros<float>(shape)), expected.push_back(actual.back().clone());
    const Graph graph(Device(), [&] { run_operations(actual); });
    for (int replay = 0; replay < 8; ++replay) {
        graph.launch();
        run_operations(expected);
        for (size_t n = 0; n < actual.size(); ++n)
            REQUIRE((actual[n].to_vector<float>() == expected[n].to_vector<float>()));
    }
}

TEST_CASE("a group prints in order, and finishes the tasks before its first error", "[graph]") {
    std::string printed;
    const runtime::RowTask::Output print = [&](std::string_view text) { printed += text; };
    runtime::RowGroup group;
    for (const char name : {'a', 'b', 'c'}) {
        const auto run_rows = [name](int64_t first, int64_t count, const runtime::RowTask::Output& output) {
            for (int64_t row = first; row < first + count; ++row) {
                if (name == 'a') output(fmt::format("{}", row));
                if ((name == 'b' && row >= 5) || name == 'c') throw std::runtime_error(fmt::format("{}{}", name, row));
            }
        };
        REQUIRE(group.try_add({.row_count = 8, .estimated_ns = 1e6, .output = &print, .run_rows = run_rows}));
    }
    CHECK_THROWS_WITH(group.run(), "b5");
    CHECK(printed == "01234567");
}
