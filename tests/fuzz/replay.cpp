// Runs a fuzz target without libFuzzer, on each file of a corpus and on a fixed set of its mutations.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace {

void run_input(const std::string& input) {
    LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(input.data()), input.size());
}

/// Runs `input`, and then for each of its lines the input without that line and the input truncated within it.
void run_with_mutations(const std::string& input) {
    run_input(input);
    for (size_t begin = 0, end = 0; begin < input.size(); begin = end) {
        end = std::min(input.find('\n', begin), input.size() - 1) + 1;
        run_input(input.substr(0, begin) + input.substr(end));
        run_input(input.substr(0, (begin + end) / 2));
    }
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2 || std::filesystem::is_empty(argv[1])) {
        std::cerr << "expected one argument, a non-empty corpus directory\n";
        return 2;
    }
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(argv[1])) {
        std::cerr << path.string() << '\n';
        std::ostringstream contents;
        contents << std::ifstream(path, std::ios::binary).rdbuf();
        run_with_mutations(contents.str());
    }
}
