// Many launches, and what happens to arrays between them.
#include <cmath>
#include <thread>

#include "tests/end_to_end/autodiff/gradients.h"

using namespace weft;
using namespace weft::test;

namespace {

constexpr const char* source = R"(
    f = wp.float64
    @wp.kernel
    def multiply(a: wp.array[f], b: wp.array[f], out: wp.array[f]):
        i = wp.tid()
        out[i] = a[i] * b[i]
    @wp.kernel
    def add_up(x: wp.array[f], total: wp.array[f]):
        wp.atomic_add(total, 0, x[wp.tid()])
    @wp.kernel
    def gather(x: wp.array[f], at: wp.array[int], out: wp.array[f]):
        out[wp.tid()] = x[at[wp.tid()]]
    @wp.kernel(enable_backward=False)
    def advance(at: wp.array[int]):
        at[wp.tid()] = (at[wp.tid()] + 1) % 3
    @wp.kernel
    def push(path: wp.array2d[f], t: int, force: wp.array[f]):
        force[wp.tid()] = wp.sin(path[t, wp.tid()])
    @wp.kernel
    def move(path: wp.array2d[f], t: int, force: wp.array[f]):
        path[t + 1, wp.tid()] = path[t, wp.tid()] + f(0.01) * force[wp.tid()]
    @wp.kernel
    def scatter(x: wp.array[f], at: wp.array[int], out: wp.array[f]):
        out[at[wp.tid()]] = x[wp.tid()] * x[wp.tid()]
    @wp.struct
    class Rope:
        weight: f
        nodes: wp.array[f]
    @wp.kernel
    def weigh(ropes: wp.array[Rope], total: wp.array[f]):
        rope = ropes[wp.tid()]
        for j in range(rope.nodes.shape[0]):
            total[0] += rope.weight * rope.nodes[j] * rope.nodes[j]
)";

struct Setting {
    explicit Setting(const Device& on) : device(on), module(module_of(on, source)) {}

    Array array(const std::vector<double>& numbers) const { return device.array(numbers, requires_grad); }
    void multiply(const Array& a, const Array& b, const Array& out) const {
        module["multiply"].launch(out.size(), a, b, out);
    }
    void add_up(const Array& of) const { module["add_up"].launch(of.size(), of, loss); }

    Device device;
    Module module;
    Array x = array({2, 3, 4}), y = array({0, 0, 0}), loss = array({0});
    Tape tape;
};

void on_each_device(const std::function<void(Setting&)>& test) {
    for (const Device& device : available_devices()) {
        CAPTURE(device.name());
        Setting setting(device);
        test(setting);
    }
}

}  // namespace

TEST_CASE("a tape runs backward any number of times, and can be used again", "[tape]") {
    on_each_device([](Setting& s) {
        for (int round = 0; round < 2; ++round) {
            s.tape.record([&] {
                s.multiply(s.x, s.x, s.y);
                s.add_up(s.y);
                s.add_up(s.x);
            });
            CHECK(s.tape.saved_bytes() == 0);
            s.tape.backward(s.loss);
            expect_array(s.x.grad(), {5, 7, 9});
            s.tape.backward({{s.y, s.array({1, 0, -1})}});
            expect_array(s.x.grad(), {9, 7, 1});
            s.tape.zero();
            s.tape.backward(s.loss);
            expect_array(s.x.grad(), {5, 7, 9});
            s.tape.reset();
            expect_array(s.x.grad(), {0, 0, 0});
        }
    });
}

TEST_CASE("arrays that later launches overwrite give the right gradient, and keep their last contents", "[tape]") {
    on_each_device([](Setting& s) {
        s.tape.record([&] {
            s.multiply(s.x, s.x, s.y);
            s.multiply(s.y, s.x, s.x);
            s.multiply(s.x, s.y, s.y);
            s.add_up(s.y);
        });
        for (int round = 0; round < 2; ++round) {
            s.tape.backward(s.loss);
            expect_array(s.x.grad(), {5 * 16, 5 * 81, 5 * 256});
            expect_array(s.x, {8, 27, 64});
            expect_array(s.y, {32, 243, 1024});
        }
    });
}

TEST_CASE("so do arrays that the host overwrites, on the tape or after it", "[tape]") {
    on_each_device([](Setting& s) {
        const Array factor = s.device.array<double>({1, 2, 3}), at = s.device.array<int>({0, 0, 1});
        s.tape.record([&] {
            s.multiply(s.x, factor, s.y);
            s.add_up(s.y);
            factor.fill(10);
            s.multiply(s.x, factor, s.y);
            s.y.slice(0, {2}).zero();
            s.add_up(s.y);
            s.module["gather"].launch(3, s.x, at, s.y);
            s.module["advance"].launch(3, at);
            s.add_up(s.y);
            s.multiply(s.x, s.x, s.y);
            s.add_up(s.y);
        });
        std::thread([&] { factor.assign(std::vector<double>{7, 7, 7}); }).join();
        s.multiply(factor, factor, s.x);
        s.tape.backward(s.loss);
        expect_array(s.x.grad(), {1 + 10 + 2 + 4, 2 + 10 + 1 + 6, 3 + 8});
        expect_array(s.x, {49, 49, 49});
    });
}

TEST_CASE("the host can announce a write of its own", "[tape]") {
    Setting s{Device()};
    s.tape.record([&] { s.multiply(s.x, s.x, s.y); });
    announce_write(s.x);
    static_cast<double*>(s.x.data())[0] = 100;
    s.tape.backward({{s.y, s.array({1, 1, 1})}});
    expect_array(s.x.grad(), {4, 6, 8});
}

TEST_CASE("copies pass gradients on", "[tape]") {
    on_each_device([](Setting& s) {
        const Array twice = Array::indexed(s.x, {s.device.array<int>({2, 2, 0})});
        const auto work = [&] {
            s.y.copy_from(twice);
            s.y.slice(0, {1}).copy_from(s.y.slice(0, {0, 2}));
            s.multiply(s.x.to(Device()).to(s.device), s.y.clone(), s.y);
            s.x.copy_from(s.x.slice(0, {.step = -1}));
            s.add_up(s.y);
        };
        for (const GradientComparison& result : check_gradients(work, {s.x, s.y, s.loss})) CHECK(result.agrees);
        s.tape.record(work);
        s.tape.backward(s.loss);
        expect_array(s.x.grad(), {4, 4, 2 + 3 + 8});
        CHECK(get_argument_error([&] { s.tape.record([&] { twice.copy_from(s.y); }); }) ==
              "cannot differentiate a copy to an array that has an element twice");
    });
}

TEST_CASE("arguments may be views of one array", "[tape]") {
    on_each_device([](Setting& s) {
        const Array all = s.array({1, 2, 3, 4, 5, 6});
        const auto work = [&] {
            s.multiply(all.slice(0, {0, 6, 2}), all.slice(0, {1, 6, 2}), all.slice(0, {1, 6, 2}));
            s.multiply(all.slice(0, {0, 3}), all.slice(0, {1, 4}), s.y);
            s.multiply(all, all, all);
        };
        for (const GradientComparison& result : check_gradients(work, {all, s.y})) CHECK(result.agrees);
        const auto shifted = [&] {
            s.multiply(all.slice(0, {0, 3}), s.x, all.slice(0, {1, 4}));
            s.device.synchronize();
        };
        CHECK_THROWS_AS(s.tape.record(shifted), KernelFault);
    });
}

TEST_CASE("fields of the host's own structs have gradients of their own", "[tape]") {
    Setting s{Device()};
    std::array<double, 6> pairs{1, 2, 3, 4, 5, 6};
    const auto field = [&](int n) { return s.device.wrap({&pairs[n], Scalar::Float64, 3, {16}}).with_grad(); };
    const Array first = field(0), second = field(1);
    s.tape.record([&] {
        s.multiply(first, second, s.y);
        s.multiply(s.y, second, first);
        s.add_up(first);
    });
    s.tape.backward(s.loss);
    expect_array(first.grad(), {4, 16, 36});
    expect_array(second.grad(), {4, 24, 60});
    CHECK(pairs == std::array<double, 6>{4, 2, 48, 4, 180, 6});
}

TEST_CASE("arrays inside arrays have gradients if they were given any", "[tape]") {
    on_each_device([](Setting& s) {
        const Type rope = s.module.type("Rope");
        const Array bare = s.device.array<double>({5, 6});
        const Array ropes = s.device.array_of(rope, {Value(rope).with("weight", 2).with("nodes", s.x),
                                                     Value(rope).with("weight", 3).with("nodes", bare)});
        s.tape.record([&] { s.module["weigh"].launch(2, ropes, s.loss); });
        s.x.zero();
        s.tape.backward(s.loss);
        expect_array(s.x.grad(), {8, 12, 16});
    });
}

TEST_CASE("a trajectory in one array is not copied whole at each step", "[tape]") {
    constexpr int steps = 100, count = 64;
    Setting s{Device()};
    const Array path = s.device.zeros<double>({steps + 1, count}, requires_grad);
    const Array force = s.device.zeros<double>(count, requires_grad);
    path.at(0, 0).fill(0.5);
    const auto work = [&] {
        for (int t = 0; t < steps; ++t) {
            s.module["push"].launch(count, path, t, force);
            s.module["move"].launch(count, path, t, force);
        }
    };
    s.tape.record(work);
    CHECK(s.tape.saved_bytes() <= 3 * path.size() * sizeof(double));
    s.tape.backward({{path.at(0, steps), path.at(0, 0).clone()}});
    // x' = sin(x) has dx(t)/dx(0) = sin(x(t)) / sin(x(0)).
    const double slope = std::sin(path.at(0, steps).to_vector<double>()[0]) / std::sin(0.5);
    expect_array(path.grad().at(0, 0), std::vector(count, 0.5 * slope), 0.01);
}

TEST_CASE("inputs keep adding up their gradients when a kernel chooses among its outputs", "[tape]") {
    const Differentiated run(Device(), R"(
        @wp.kernel
        def k(x: wp.array[float], other: wp.array[float], out: wp.array[float]):
            i = wp.tid()
            target = out if i == 0 else other
            target[i] = 3.0 * x[i]
    )",
                             2, {in({1, 2}), in({0, 0}), in({0, 0})});
    run.backward();
    run.tape.backward({{run["out"], Device().array<float>({1, 1})}});
    expect_array(run["x"].grad(), {6, 0});
}

TEST_CASE("a custom adjoint runs in its turn", "[tape]") {
    on_each_device([](Setting& s) {
        s.tape.record([&] { s.multiply(s.x, s.x, s.y); });
        s.tape.record_adjoint([&] { s.y.grad().copy_from(s.y); }, {s.y});
        s.tape.record([&] {
            s.multiply(s.x, s.y, s.y);
            s.add_up(s.y);
        });
        s.tape.backward(s.loss);
        expect_array(s.x.grad(), {4 + 16, 9 + 54, 16 + 128});
    });
}

TEST_CASE("a custom adjoint accounts for writes to its arrays off the tape", "[tape]") {
    Setting s{Device()};
    s.tape.record([&] { s.multiply(s.x, s.x, s.y); });
    s.multiply(s.y, s.array({2, 2, 2}), s.y);
    s.tape.record_adjoint([&] { s.multiply(s.y.grad(), s.array({2, 2, 2}), s.y.grad()); }, {s.y});
    s.tape.record([&] { s.add_up(s.y); });
    s.tape.backward(s.loss);
    expect_array(s.x.grad(), {8, 12, 16});
}

TEST_CASE("an adjoint runs without a tape if it needs nothing saved", "[tape]") {
    on_each_device([](Setting& s) {
        s.y.grad().fill(1);
        s.module["multiply"].launch_adjoint(3, s.x, s.x, s.y);
        expect_array(s.x.grad(), {4, 6, 8});
        s.y.grad().assign(std::vector<double>{1, 10, 100});
        s.module["scatter"].launch_adjoint(3, s.x, s.device.array<int>({2, 0, 1}), s.y);
        expect_array(s.x.grad(), {404, 12, 88});
        expect_array(s.y, {0, 0, 0});
        CHECK(get_argument_error([&] { s.module["multiply"].launch_adjoint(3, s.x, s.x, s.x); }) ==
              "the adjoint of kernel 'multiply' needs values that the kernel overwrites, so it must run on a tape");
    });
}

TEST_CASE("a tape rejects what would make its gradients wrong", "[tape]") {
    Setting s{Device()};
    const auto recorded = [&](const std::function<void()>& work) {
        return get_argument_error([&] { s.tape.record(work); });
    };
    const Array bare = s.device.wrap(static_cast<double*>(s.x.data()), 3);
    s.tape.record([&] { s.multiply(s.x, bare, s.y); });
    CHECK(
        recorded([&] { bare.zero(); }) ==
        "a transfer writes to array[float64] of shape (3,), which has no gradients, but shares elements with an array "
        "on the tape that has");
    CHECK(recorded([&] { s.add_up(bare.with_grad()); }) ==
          "kernel 'add_up' uses array[float64] of shape (3,), which shares elements with another array on the tape but "
          "not their gradients");
    CHECK(recorded([&] { s.tape.record([] {}); }) == "this thread is recording already, and recordings do not nest");
    CHECK(get_argument_error([&] { s.tape.backward(s.y); }) ==
          "a loss is one float, not array[float64] of shape (3,); give seeds for that");
    CHECK(get_argument_error([&] { s.tape.backward(s.loss); }) ==
          "cannot seed array[float64]: nothing on the tape uses it");
    CHECK(get_argument_error([&] { s.tape.backward({{bare, s.x}}); }) ==
          "cannot seed array[float64]: it has no gradients; create it with requires_grad");
    CHECK(get_argument_error([&] { s.tape.backward({{s.y, s.loss}}); }) ==
          "array[float64] of shape (1,) cannot seed array[float64] of shape (3,)");
    s.multiply(s.y, s.y, s.y);
    CHECK(recorded([&] { s.add_up(s.y); }) ==
          "kernel 'add_up' uses array[float64] of shape (3,), which was changed off the tape after the tape last used "
          "it; record that change too, or reset the tape");

    s.tape.backward({{s.y, s.array({1, 1, 1})}});
    expect_array(s.x.grad(), {2, 3, 4});
    s.tape.reset();
    s.tape.record([&] { s.multiply(s.x, s.x.grad(), s.y); });
    CHECK(get_argument_error([&] { s.tape.backward(); }) ==
          "the backward pass would change the gradients of array[float64] of shape (3,) while it needs that memory as "
          "a launch read it; launch on a clone of them");
}

TEST_CASE("a gradient check finds a wrong custom gradient, and changes nothing", "[tape]") {
    const Differentiated run(Device(), R"(
        @wp.func
        def cube(a: wp.vec2):
            return a[0] * a[0] * a[0] + wp.abs(a[1])
        @wp.func_grad(cube)
        def cube_grad(a: wp.vec2, seed: float):
            wp.adjoint[a] += seed * wp.vec2(3.0 * a[0] * wp.abs(a[0]), wp.sign(a[1]))
        @wp.kernel
        def k(x: wp.array[wp.vec2], out: wp.array[float]):
            out[wp.tid()] += cube(x[wp.tid()])
    )",
                             3, {in({1, 0, -2, 1, 3, -1}), in({5, 6, 7})});
    run["x"].grad().fill(9);
    const std::vector<GradientComparison> results = check_gradients([&] { run.launch.run(); }, {run["x"], run["out"]});
    REQUIRE(results.size() == 2);
    CHECK_FALSE(results[0].agrees);
    CHECK(std::tuple(results[0].tried, results[0].element, results[0].component) == std::tuple(6, 1, 0));
    CHECK(results[0].gradient * results[0].difference < 0);
    CHECK(results[1].agrees);
    expect_array(run["out"], {5, 6, 7});
    expect_array(run["x"].grad(), std::vector(6, 9));
}

TEST_CASE("a host write that is not announced is an error if the backward pass needs the contents", "[tape]") {
    const std::string message =
        "the backward pass needs the recorded contents of array[float64] of shape (3,), which the host has since "
        "overwritten through a pointer or a NumPy or DLPack view; write it with assign(), or record again";
    Setting s{Device()};
    const auto run = [&](const Array& factor, const std::function<void()>& between) {
        s.tape.reset();
        s.tape.record([&] {
            s.multiply(s.x, factor, s.y);
            between();
            s.add_up(s.y);
        });
        return get_argument_error([&] { s.tape.backward(s.loss); });
    };
    std::array<double, 3> numbers{1, 2, 3};
    const Array wrapped = s.device.wrap(numbers.data(), 3), owned = s.device.array<double>({1, 2, 3});
    CHECK(run(wrapped, [&] { wrapped.slice(0, {1}).fill(5); }).empty());
    expect_array(s.x.grad(), {1, 2, 3});
    CHECK(run(wrapped, [&] { numbers[0] = 7; }) == message);
    CHECK(run(wrapped, [&] { numbers[0] = 8, wrapped.zero(); }) == message);
    CHECK(run(owned, [&] { share_data(owned); }).empty());
    CHECK(run(owned, [&] { *static_cast<double*>(share_data(owned.slice(0, {2})).get()) = 9; }) == message);
    auto* const held = static_cast<double*>(owned.data());
    CHECK(run(owned, [&] { held[1] = 10; }) == message);
    CHECK(get_argument_error([&] { run(owned, [&] { *static_cast<double*>(s.y.data()) = -1; }); }) ==
          "kernel 'add_up' uses array[float64] of shape (3,), which was changed off the tape after the tape last used "
          "it; record that change too, or reset the tape");
}

TEST_CASE("a host write is found in a large strided array", "[tape]") {
    Setting s{Device()};
    std::vector<double> numbers(1 << 18, 1.0);
    const Array even = s.device.wrap(numbers.data(), std::ssize(numbers)).slice(0, {.step = 2});
    const Array x = s.device.zeros<double>(even.size(), requires_grad);
    s.tape.record([&] { s.multiply(x, even, x); });
    numbers[1001] = 2;
    s.tape.backward();
    numbers[1000] = -1;
    CHECK_THROWS_AS(s.tape.backward(), ArgumentError);
}

TEST_CASE("a host write to a large array is found even if the host restores it before the backward pass", "[tape]") {
    Setting s{Device()};
    std::vector<double> numbers(1 << 14, 1.0);
    const Array table = s.device.wrap(numbers.data(), std::ssize(numbers));
    const Kernel scale = module_of(s.device, R"(
        @wp.kernel
        def k(table: wp.array[wp.float64], count: int, x: wp.array[wp.float64]):
            for n in range(count):
                x[wp.tid()] *= table[n]
    )")["k"];
    s.tape.record([&] {
        scale.launch(3, table, 2, s.x);
        numbers[1] = 5;
        scale.launch(3, table, 2, s.x);
        numbers[1] = 1;
    });
    CHECK_THAT(get_argument_error([&] { s.tape.backward(); }),
               Catch::Matchers::StartsWith("the backward pass needs the recorded contents of"));
}

TEST_CASE("each replay of a graph records a tape again and runs it backward", "[tape]") {
    on_each_device([](Setting& s) {
        const Array is_squared = s.device.array<int>({1});
        const Graph graph(s.device, [&] {
            s.x.grad().zero();
            s.tape.record([&] {
                s.loss.zero();
                const Array copy = s.x.clone();
                s.multiply(copy, copy, s.y);
                run_if(is_squared, [&] { s.multiply(s.y, s.y, s.y); });
            });
            s.tape.record([&] { s.add_up(s.y); });
            s.tape.backward(s.loss);
            s.multiply(s.x, s.x, s.y);
        });
        expect_array(s.loss, {0});
        graph.launch();
        expect_array(s.x.grad(), {32, 108, 256});
        s.x.assign(std::vector<double>{1, -2, 5});
        is_squared.zero();
        graph.launch();
        expect_array(s.loss, {30});
        expect_array(s.x.grad(), {2, -4, 10});
        expect_array(s.y, {1, 4, 25});

        // The recording of the last replay stays on the tape.
        const Graph backward(s.device, [&] { s.tape.zero(), s.tape.backward(s.loss), s.tape.backward(s.loss); });
        backward.launch();
        expect_array(s.x.grad(), {4, -8, 20});
    });
}

TEST_CASE("a repeated recording follows the data of each replay", "[tape]") {
    const bool resets = GENERATE(false, true);
    on_each_device([&](Setting& s) {
        const Array at = s.device.array<int>({0, 1, 2}), gathered = s.array({0, 0, 0});
        const Graph graph(s.device, [&] {
            s.tape.record([&] {
                s.loss.zero();
                s.multiply(s.x, s.x, s.y);
                s.multiply(s.y, s.y, s.y);
                s.module["gather"].launch(3, s.y, at, gathered);
            });
            s.module["advance"].launch(3, at);
            s.tape.record([&] {
                s.multiply(gathered, s.x, s.y);
                s.add_up(s.y);
            });
        });
        for (int shift = 0; shift < 5; ++shift) {
            CAPTURE(shift);
            const std::vector<double> x{1.0 + shift, 2, -1.0 - shift};
            s.x.assign(x);
            graph.launch();
            // The loss is the sum of x[i + shift]^4 * x[i].
            std::vector<double> expected(3);
            for (int i = 0; i < 3; ++i) {
                const int other = (i + shift) % 3;
                expected[i] += std::pow(x[other], 4);
                expected[other] += 4 * std::pow(x[other], 3) * x[i];
            }
            s.x.fill(7);
            s.tape.backward(s.loss);
            CHECK(s.x.grad().to_vector<double>() == expected);
            resets ? s.tape.reset() : s.tape.zero();
        }

        at.fill(3);
        CHECK_THROWS_AS((graph.launch(), s.device.synchronize()), KernelFault);
        at.zero();
        graph.launch();
        s.tape.backward(s.loss);
        CHECK(s.x.grad().to_vector<double>() == std::vector<double>{2401 * 13, 2401, 2401});
    });
}

TEST_CASE("a repeated recording saves the rows that each replay changes", "[tape]") {
    on_each_device([](Setting& s) {
        constexpr int row_count = 400;
        const Array x = s.array(std::vector<double>(row_count, 2)), at = s.device.array<int>({0});
        const Array total = s.array(std::vector<double>(row_count));
        const Graph graph(s.device, [&] {
            s.tape.record([&] {
                s.loss.zero();
                s.multiply(x, x, total);
                s.module["scatter"].launch(1, s.x, at, x);
                s.add_up(total);
            });
            s.tape.backward(s.loss);
        });
        for (const int row : {0, 100, 399, 250}) {
            x.fill(3);
            at.fill(row);
            graph.launch();
            CHECK(x.grad().to_vector<double>() == std::vector<double>(row_count, 6));
        }
    });
}

TEST_CASE("a replay that fails ends its recording", "[tape]") {
    on_each_device([](Setting& s) {
        const Graph graph(s.device,
                          [&] { s.tape.record([&] { run_on_host([] { throw std::runtime_error("stop"); }); }); });
        CHECK_THROWS_WITH(graph.launch(), "stop");
        CHECK_NOTHROW(s.tape.record([] {}));

        const Capture capture(s.device);
        const Recording recording(s.tape);
        CHECK(get_argument_error([&] { capture.end(); }) ==
              "a capture cannot end before a recording that began during it");
    });
}

TEST_CASE("gradients can be replaced or added after recording", "[tape]") {
    on_each_device([](Setting& s) {
        const Array bare = s.device.zeros<double>(3), gradient = s.array({0, 0, 0}), seed = s.array({1, 10, 100});
        s.tape.record([&] {
            s.y.slice(0, {1}).copy_from(s.x.slice(0, {1}));
            s.multiply(s.x, s.y, bare);
        });
        s.tape.replace_gradients({{s.x, s.x.with_grad(gradient)}, {bare, bare.with_grad(seed)}});
        s.tape.backward();
        expect_array(gradient, {0, 60, 800});
        expect_array(s.x.grad(), {0, 0, 0});
        expect_array(seed, {0, 0, 0});

        s.tape.reset();
        s.tape.record([&] { s.multiply(s.x, s.x, bare); });
        s.x.zero();
        CHECK(get_argument_error([&] { s.tape.replace_gradients({{bare, bare.with_grad()}}); }) ==
              "an array was given gradients after kernel 'multiply' was recorded, and its adjoint now needs "
              "array[float64] of shape (3,), which has since been overwritten; give the array gradients before "
              "recording");
    });
}

TEST_CASE("a tape rejects what another thread computed during the recording", "[tape]") {
    Setting s{Device()};
    const std::string advice = "a tape records only the thread that opened it, so do that work on the recording thread";
    const auto square_on_thread = [&](const Array& from, const Array& to) {
        std::thread([&] { s.multiply(from, from, to); }).join();
    };
    CHECK(get_argument_error([&] { s.tape.record([&] { square_on_thread(s.x, s.y), s.add_up(s.y); }); }) ==
          "kernel 'add_up' uses array[float64] of shape (3,), which another thread computed during the recording; " +
              advice);
    s.tape.reset();
    s.tape.record([&] { s.multiply(s.x, s.x, s.y), square_on_thread(s.y, s.array({0, 0, 0})); });
    CHECK(get_argument_error([&] { s.tape.backward(); }) ==
          "another thread computed an array with gradients from array[float64] of shape (3,) during the recording; " +
              advice);
    s.tape.reset();
    s.tape.record([&] { square_on_thread(s.x, s.y), s.add_up(s.x); });
    s.tape.backward(s.loss);
    expect_array(s.x.grad(), {1, 1, 1});
}

TEST_CASE("a custom adjoint cannot change its own tape", "[tape]") {
    Setting s{Device()};
    s.tape.record([&] { s.add_up(s.x); });
    s.tape.record_adjoint(
        [&] {
            CHECK(get_argument_error([&] { s.tape.reset(); }) == "cannot reset a tape during its backward pass");
            CHECK(get_argument_error([&] { s.tape.record([] {}); }) ==
                  "cannot record on a tape during its backward pass");
            CHECK(get_argument_error([&] { s.tape.backward(); }) ==
                  "cannot run a tape backward during its backward pass");
        },
        {});
    s.tape.backward(s.loss);
    expect_array(s.x.grad(), {1, 1, 1});
}

TEST_CASE("a tape warns of a gradient that an array without gradients makes zero", "[tape]") {
    Setting s{Device()};
    const Array bare = s.device.zeros<double>(3);
    s.tape.record([&] { s.multiply(s.x, s.x, s.y), bare.copy_from(s.y), s.add_up(bare); });
    s.tape.backward(s.loss);
    REQUIRE(s.tape.get_warnings().size() == 1);
    CHECK(s.tape.get_warnings()[0].message ==
          "the gradient of array[float64] of shape (3,) is zero: a transfer passes it through array[float64] of shape "
          "(3,), which has no gradients and is therefore a constant");
    s.tape.record([&] { s.add_up(s.x); });
    s.tape.backward(s.loss);
    CHECK(s.tape.get_warnings().empty());
}

TEST_CASE("a trajectory whose steps are columns costs memory in proportion to its size", "[tape]") {
    on_each_device([](Setting& s) {
        constexpr int steps = 200, count = 16;
        const Array path = s.device.zeros<double>({count, steps + 1}, requires_grad).transposed();
        const Array force = s.device.zeros<double>(count, requires_grad);
        path.at(0, 0).fill(0.5);
        s.tape.record([&] {
            for (int t = 0; t < steps; ++t) {
                s.module["push"].launch(count, path, t, force);
                s.module["move"].launch(count, path, t, force);
            }
        });
        CHECK(s.tape.saved_bytes() <= 3 * path.size() * sizeof(double));
        s.tape.backward({{path.at(0, steps), path.at(0, 0).clone()}});
        const double derivative = std::sin(path.at(0, steps).to_vector<double>()[0]) / std::sin(0.5);
        expect_array(path.grad().at(0, 0), std::vector(count, 0.5 * derivative), 0.01);
    });
}

TEST_CASE("a gradient check is inconclusive if rounding hides the differences", "[tape]") {
    Setting s{Device()};
    for (const double total : {1e13, 1e30}) {
        s.loss.fill(total);
        const GradientComparison result = check_gradients([&] { s.add_up(s.x); }, {s.x, s.loss})[0];
        CHECK(result.agrees);
        CHECK(result.is_conclusive == (total < 1e20));
    }
}

TEST_CASE("a tape with a memory budget computes the same gradients from checkpoints", "[tape]") {
    on_each_device([](Setting& s) {
        const int step_count = s.device.is_cpu() ? 600 : 200;
        const Array factor = s.device.array<double>({1.001, 0.999, 1});
        const auto differentiate = [&](size_t budget) {
            s.tape.reset();
            s.tape.set_memory_budget(budget);
            s.x.assign(std::vector<double>{0.5, 1, 2});
            s.tape.record([&] {
                factor.fill(1.001);
                for (int step = 0; step < step_count; ++step) {
                    s.module["push"].launch(3, s.x.reshaped({1, 3}), 0, s.y);
                    s.multiply(s.y, factor, s.x);
                    if (step % 100 == 0) s.loss.zero(), s.add_up(s.x);
                    if (step == 50) factor.assign(std::vector<double>{1.002, 1.001, 1});
                    if (step == 150) std::thread([&] { factor.fill(1.003); }).join();
                }
            });
            const std::vector<double> last = s.x.to_vector<double>();
            s.tape.backward(s.loss);
            CHECK(s.x.to_vector<double>() == last);
            return s.x.grad().to_vector<double>();
        };
        const std::vector<double> expected = differentiate(0);
        const size_t unlimited = s.tape.saved_bytes();
        const std::string message = get_argument_error([&] { differentiate(500); });
        REQUIRE_THAT(message,
                     Catch::Matchers::StartsWith(
                         "the tape cannot meet its memory budget of 500 bytes; this recording needs at least "));
        const size_t budget = std::stoul(message.substr(message.rfind(' ')));
        CHECK(budget < unlimited / (s.device.is_cpu() ? 4 : 2));
        CHECK(differentiate(budget) == expected);
        CHECK(s.tape.saved_bytes() == budget);
        CHECK_THAT(get_argument_error([&] { differentiate(budget - 1); }),
                   Catch::Matchers::EndsWith(" " + std::to_string(budget)));
    });
}
