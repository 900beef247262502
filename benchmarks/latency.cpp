// What a host pays for a launch and for a new kernel, as JSON; latency.py sets it beside Warp.
// With a number of cycles, it instead prints the resident memory as kernels are compiled, launched and dropped.
#include <unistd.h>
#include <weft/weft.h>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "stopwatch.h"

namespace {

double resident_megabytes() {
    long total = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> total >> resident;
    return static_cast<double>(resident * sysconf(_SC_PAGESIZE)) / 1e6;
}

/// `source` has a kernel `k(a, x, y)` that adds `a * x + NUMBER.0` to `y`.
void measure(const std::string& source, int cycles) {
    const weft::Device cpu;
    const weft::Array x = cpu.array<float>({1}), y = cpu.zeros<float>(1);
    int made = 0;
    const auto new_kernel = [&] {
        std::string text = source;
        text.replace(text.find("NUMBER"), 6, std::to_string(++made));
        weft::Kernel kernel = weft::compile(cpu, text)["k"];
        y.zero();
        kernel.launch(1, 2.0F, x, y);
        if (y.to_vector<float>()[0] != static_cast<float>(2 + made)) throw std::runtime_error("wrong result");
        return kernel;
    };
    if (cycles > 0) {
        while (made < cycles) {
            new_kernel();
            if (made % std::max(cycles / 10, 1) == 0) std::printf("%d cycles: %.1f MB\n", made, resident_megabytes());
        }
        return;
    }
    const weft::Kernel kernel = new_kernel();
    const weft::Launch prepared = kernel.bind(1, 2.0F, x, y);
    std::printf("{\"launch_us\": %g, ", 1e3 * median_milliseconds(21, 10'000, [&] { kernel.launch(1, 2.0F, x, y); }));
    std::printf("\"prepared_launch_us\": %g, ", 1e3 * median_milliseconds(21, 10'000, [&] { prepared.run(); }));
    std::printf("\"new_kernel_ms\": %g}\n", median_milliseconds(21, 1, new_kernel));
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2 && argc != 3) throw std::runtime_error("usage: latency SOURCE [CYCLES]");
    measure(argv[1], argc == 3 ? std::stoi(argv[2]) : 0);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
