// Splits a plate's rows among MPI ranks, each relaxing its own with a kernel over the very buffers that MPI exchanges.
// The first rank then solves the whole plate alone, and the two results must be the same to the bit.
#include <mpi.h>
#include <weft/weft.h>

#include <cstdio>

namespace {

constexpr int rows = 61, columns = 96;  // Not counting the fixed rows above and below.
constexpr float tolerance = 1e-4F;

struct Solution {
    std::vector<float> heat;  ///< Whole only on the first rank.
    int sweeps = 0;
};

Solution solve(const weft::Kernel& relax, MPI_Comm ranks) {
    int rank = 0, count = 0;
    MPI_Comm_rank(ranks, &rank);
    MPI_Comm_size(ranks, &count);
    if (count > rows) throw std::runtime_error("there are more ranks than rows");
    std::vector<int> starts, sizes;
    for (int n = 0; n < count; ++n) {
        starts.push_back(rows * n / count * columns);
        sizes.push_back(rows * (n + 1) / count * columns - starts.back());
    }
    const int own_rows = sizes[rank] / columns;
    const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL, below = rank + 1 < count ? rank + 1 : MPI_PROC_NULL;

    // One more row on each side holds the neighbour's edge, or the plate's, of which the top one is hot.
    const weft::Device cpu;
    weft::Array heat = cpu.zeros<float>({own_rows + 2, columns});
    if (rank == 0) heat.at(0, 0).fill(1);
    weft::Array relaxed = heat.clone();
    const auto row = [&](int index) { return heat.at(0, index).data(); };

    Solution solution{std::vector<float>(rows * columns)};
    for (float change = 1; change > tolerance; ++solution.sweeps) {
        MPI_Sendrecv(row(1), columns, MPI_FLOAT, above, 0, row(-1), columns, MPI_FLOAT, below, 0, ranks,
                     MPI_STATUS_IGNORE);
        MPI_Sendrecv(row(-2), columns, MPI_FLOAT, below, 0, row(0), columns, MPI_FLOAT, above, 0, ranks,
                     MPI_STATUS_IGNORE);
        change = 0;
        relax.launch({own_rows, columns - 2}, heat, relaxed, cpu.wrap(&change, 1));
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_FLOAT, MPI_MAX, ranks);
        std::swap(heat, relaxed);
    }
    MPI_Gatherv(row(1), sizes[rank], MPI_FLOAT, solution.heat.data(), sizes.data(), starts.data(), MPI_FLOAT, 0, ranks);
    return solution;
}

void compare(const char* source) {
    const weft::Kernel relax = weft::compile_file(weft::Device(), source)["relax"].with({.threads = 1});
    const Solution together = solve(relax, MPI_COMM_WORLD);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 0) return;
    if (together.heat != solve(relax, MPI_COMM_SELF).heat)
        throw std::runtime_error("the ranks disagree with one process");
    std::printf("%d sweeps leave %.3f in the middle, as in one process\n", together.sweeps,
                together.heat[rows / 2 * columns + columns / 2]);
}

}  // namespace

int main(int argc, char** argv) try {
    MPI_Init(&argc, &argv);
    if (argc != 2) throw std::runtime_error("usage: mpirun -n RANKS jacobi jacobi.py");
    compare(argv[1]);
    return MPI_Finalize();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return MPI_Abort(MPI_COMM_WORLD, 1);
}
