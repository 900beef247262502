// Times the kernels of kernels.py on the first GPU, beside hand-written reference kernels and a copy, having checked
// that they agree.
#include <cuda.h>
#include <weft/weft.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "nvrtc_program.h"

namespace {

using weft::Array;
using weft::Scalar;
using weft::Type;

struct Workload {
    const char* name;
    weft::Shape grid;
    /// The last is the result.
    std::vector<Array> arrays;
    /// Whether it reads or writes each array once, so that the memory's speed is its limit.
    bool streams = false;
};

void check(CUresult result) {
    if (result != CUDA_SUCCESS) throw std::runtime_error("the driver failed with code " + std::to_string(result));
}

class Inputs {
public:
    Inputs(weft::Device gpu, double scale) : gpu_(std::move(gpu)), scale_(scale) {}

    std::vector<std::function<Workload()>> workloads() {
        const int n = scaled(64e6, 1), m = scaled(16e6, 1), side = scaled(512, 3), pixels = scaled(4096, 2),
                  bodies = scaled(131072, 2);
        const weft::Shape cube(side, side, side);
        return {
            [=, this] { return Workload{"saxpy", n, {random(n), random(n), zeros(n)}, true}; },
            [=, this] { return Workload{"stencil", cube, {random(cube), zeros(cube)}, true}; },
            [=, this] {
                return Workload{
                    "black_scholes", m, {random(m, real_, 1), random(m, real_, 1), random(m, real_, 1), zeros(m)}};
            },
            [=, this] { return Workload{"mandelbrot", {pixels, pixels}, {zeros({pixels, pixels})}}; },
            [=, this] { return Workload{"nbody", bodies, {random(bodies, vec3_), gpu_.zeros(vec3_, bodies)}}; },
            [=, this] {
                const Array turns = random(m, Type::quaternion(Scalar::Float32));
                return Workload{"rigid_step", m, {turns, random(m, vec3_), random(m, vec3_), gpu_.zeros(vec3_, m)}};
            },
            [=, this] { return springs(m / 2); },
            [=, this] { return Workload{"histogram", n, {random(n), gpu_.zeros<int>(256)}}; },
            [=, this] { return Workload{"nearest", m, {random(m, vec3_), gpu_.array<float>({1e9F})}}; },
            [=, this] { return csr_product(m / 8); },
        };
    }

    int scaled(double extent, int rank) const {
        return std::max(static_cast<int>(extent * std::pow(scale_, 1.0 / rank)), 16);
    }

private:
    Array zeros(const weft::Shape& shape) const { return gpu_.zeros<float>(shape); }

    Array random(const weft::Shape& shape, const Type& element = Scalar::Float32, float lowest = 0) {
        std::vector<float> numbers(shape.size() * element.size() / sizeof(float));
        for (float& number : numbers) number = lowest + static_cast<float>(random_() >> 8) * 0x1p-24F;
        return gpu_.array(element, shape, numbers);
    }

    int below(int limit) { return static_cast<int>(random_() % limit); }

    Workload springs(int points) {
        std::vector<int> ends;
        for (int n = 0; n < 2 * points; ++n)
            ends.insert(ends.end(), {n / 2, (n / 2 + 1 + below(std::min(63, points - 1))) % points});
        return {"springs",
                2 * points,
                {random(points, vec3_), gpu_.array(Type::vector(Scalar::Int32, 2), 2 * points, ends),
                 gpu_.zeros(vec3_, points)}};
    }

    Workload csr_product(int rows) {
        std::vector<int> starts{0}, columns;
        for (int row = 0; row < rows; ++row) {
            for (int count = 1 + below(23); count > 0; --count) columns.push_back((row + below(2000)) % rows);
            starts.push_back(static_cast<int>(columns.size()));
        }
        return {"csr_product",
                rows,
                {gpu_.array(starts), gpu_.array(columns), random(columns.size()), random(rows), zeros(rows)}};
    }

    weft::Device gpu_;
    double scale_;
    std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): every run has the same inputs.
    Type real_ = Scalar::Float32, vec3_ = Type::vector(Scalar::Float32, 3);
};

/// Makes the first GPU's primary context current, and loads the reference kernels in it.
CUmodule load_references(const std::string& path) {
    CUcontext context = nullptr;
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxPushCurrent(context));
    int major = 0, minor = 0;
    check(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    check(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    const std::string target = "-arch=sm_" + std::to_string(10 * major + minor);
    CUmodule module = nullptr;
    check(cuModuleLoadData(&module, NvrtcProgram(weft::read_file(path), {target.c_str()}).cubin().c_str()));
    return module;
}

void launch_reference(CUfunction reference, const weft::Shape& grid, const std::vector<Array>& arrays) {
    std::vector<void*> pointers, parameters;
    std::ranges::transform(arrays, std::back_inserter(pointers), &Array::data);
    std::ranges::transform(pointers, std::back_inserter(parameters),
                           [](void*& pointer) { return static_cast<void*>(&pointer); });
    const auto extent = [&](int from_end) { return from_end < grid.rank() ? grid[grid.rank() - 1 - from_end] : 1; };
    int last = extent(0);
    parameters.push_back(&last);
    check(cuLaunchKernel(reference, (last + 255) / 256, extent(1), extent(2), 256, 1, 1, 0, nullptr, parameters.data(),
                         nullptr));
}

/// A few numbers may differ: where one rounding is fused, a point can leave the Mandelbrot set at another step.
bool agree(const std::vector<float>& a, const std::vector<float>& b) {
    size_t different = 0;
    for (size_t n = 0; n < a.size(); ++n) different += !(std::abs(a[n] - b[n]) <= 1e-3F * (1 + std::abs(b[n])));
    return different <= a.size() / 100;
}

double median_milliseconds(const weft::Device& gpu, int repeats, const std::function<void()>& work) {
    std::vector<weft::Event> marks;
    // The first keeps the GPU busy while the others are queued.
    for (int n = 0; n <= repeats; ++n) {
        work();
        marks.emplace_back(gpu);
    }
    gpu.synchronize();
    std::vector<double> times;
    for (int n = 1; n <= repeats; ++n) times.push_back(marks[n].milliseconds_since(marks[n - 1]));
    std::ranges::sort(times);
    return times[times.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2 && argc != 3)
        throw std::runtime_error("usage: gpu_speed DIRECTORY [SCALE]; DIRECTORY has kernels.py and reference.cu");
    const std::string directory = argv[1];
    const double scale = argc == 3 ? std::stod(argv[2]) : 1;
    const int repeats = scale < 0.01 ? 1 : 21;
    const weft::Device gpu("cuda");
    const weft::Module module = weft::compile_file(gpu, directory + "/kernels.py");
    const CUmodule references = load_references(directory + "/reference.cu");
    Inputs inputs(gpu, scale);

    const Array from = gpu.zeros<float>(inputs.scaled(128e6, 1)), to = from.clone();
    const double copy_speed =
        2.0 * sizeof(float) * from.size() / median_milliseconds(gpu, repeats, [&] { to.copy_from(from); });
    char name[128];
    check(cuDeviceGetName(name, sizeof name, 0));
    std::printf("%s, copying %.1f GB/s\n%-14s %9s %9s %8s %8s\n", name, copy_speed / 1e6, "workload", "Weft ms",
                "CUDA ms", "speed-up", "of copy");

    for (const std::function<Workload()>& make : inputs.workloads()) {
        const Workload workload = make();
        std::vector<Array> reference_arrays = workload.arrays;
        reference_arrays.back() = reference_arrays.back().clone();
        CUfunction reference = nullptr;
        check(cuModuleGetFunction(&reference, references, workload.name));
        const weft::Launch launch = module[workload.name].bind_all(
            workload.grid, std::vector<weft::Argument>(workload.arrays.begin(), workload.arrays.end()));
        launch.run();
        launch_reference(reference, workload.grid, reference_arrays);
        if (!agree(workload.arrays.back().to_vector<float>(), reference_arrays.back().to_vector<float>())) {
            throw std::runtime_error(std::string(workload.name) + " differs from its reference");
        }
        const double own = median_milliseconds(gpu, repeats, [&] { launch.run(); });
        const double other =
            median_milliseconds(gpu, repeats, [&] { launch_reference(reference, workload.grid, reference_arrays); });
        std::printf("%-14s %9.3f %9.3f %8.2f", workload.name, own, other, other / own);
        const auto bytes = static_cast<double>(workload.arrays.size() * workload.grid.size() * sizeof(float));
        if (workload.streams) std::printf(" %7.0f%%", 100 * bytes / own / copy_speed);
        std::puts("");
    }
    check(cuModuleUnload(references));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
