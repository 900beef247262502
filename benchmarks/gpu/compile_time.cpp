// Times each kernel of a file from source to PTX, beside NVRTC on an empty kernel. Needs no GPU.
#include <weft/weft.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "nvrtc_program.h"

namespace {

struct Job {
    std::string name;
    std::function<void()> work;
    std::vector<double> milliseconds;

    double median() {
        std::ranges::sort(milliseconds);
        return milliseconds[milliseconds.size() / 2];
    }
};

Job empty_kernel(std::string name, const std::vector<const char*>& options) {
    return {std::move(name), [=] { NvrtcProgram("extern \"C\" __global__ void k() {}", options).ptx(); }};
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2) throw std::runtime_error("usage: gpu_compile_time KERNELS.py");
    const std::string source = weft::read_file(argv[1]);
    std::vector<Job> jobs{empty_kernel("empty", {"-arch=compute_90"}),
                          empty_kernel("empty, -minimal", {"-arch=compute_90", "-minimal"})};
    for (const std::string& name : weft::compile(weft::Device(), source).kernel_names()) {
        jobs.push_back(
            {name, [&source, name] {
                 weft::compile(weft::Device(), source)[name].with({.processor = "sm_90"}).listing(weft::Listing::Ptx);
             }});
    }
    for (int round = 0; round < 15; ++round) {
        for (Job& job : jobs) {
            const auto start = std::chrono::steady_clock::now();
            job.work();
            job.milliseconds.push_back(
                std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
        }
    }
    std::printf("%-16s %8s %10s %12s\n", "kernel", "ms", "of empty", "of -minimal");
    for (Job& job : jobs) {
        std::printf("%-16s %8.1f %10.2f %12.2f\n", job.name.c_str(), job.median(), job.median() / jobs[0].median(),
                    job.median() / jobs[1].median());
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
