#include <filesystem>
#include <thread>

#include "tests/tools/process.h"

using namespace weft;
using namespace weft::test;

namespace {

namespace fs = std::filesystem;

struct Cached : TemporaryDirectory {
    Cached() {
        write("constants.py", "STEP = 1\n");
        write("count.py",
              "import warp as wp\nfrom constants import STEP\n@wp.kernel\ndef k(x: wp.array[int]):\n"
              "    x[wp.tid()] = wp.tid() * STEP\n");
    }

    std::string run(std::vector<std::string> more = {}) const {
        more.insert(more.begin(), {"run", "count.py", "k", "x=zeros(3)", "--dim", "3"});
        const ProcessResult outcome = run_weft(*this, more);
        return outcome.out + outcome.err;
    }

    std::vector<fs::path> entries() const {
        std::vector<fs::path> files;
        std::error_code absent;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path("cache"), absent)) {
            if (entry.is_regular_file()) files.push_back(entry.path());
        }
        return files;
    }
};

constexpr const char* by_one = "x = [0 1 2]\n";

}  // namespace

TEST_CASE_METHOD(Cached, "the cache is keyed by what the code depends on", "[cache]") {
    CHECK(run({"--no-cache"}) == by_one);
    CHECK(entries().empty());
    CHECK(run() == by_one);
    REQUIRE(entries().size() == 1);

    // A second name keeps the same file unless a miss replaces it.
    fs::create_hard_link(entries()[0], path("first"));
    write("constants.py", "# Only a comment.\nSTEP = 1\n");
    CHECK(run() == by_one);
    CHECK(fs::hard_link_count(path("first")) == 2);
    CHECK(entries().size() == 1);

    write("constants.py", "STEP = 2\n");
    CHECK(run() == "x = [0 2 4]\n");
    CHECK(run({"--cpu", "x86-64-v2"}) == "x = [0 2 4]\n");
    CHECK(entries().size() == 3);
}

TEST_CASE_METHOD(Cached, "a damaged or unusable cache costs only a compile", "[cache]") {
    run();
    const fs::path entry = entries().at(0);
    const std::string whole = read_file(entry);
    std::string flipped = whole;
    flipped[whole.size() / 2] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, whole.size() / 2), std::string()}) {
        write_file(entry, damaged);
        CHECK(run() == by_one);
        CHECK(read_file(entry) == whole);
    }
    fs::remove(entry);
    fs::create_directory(entry);
    CHECK(run() == by_one);
    fs::remove_all(path("cache"));
    write("cache", "a file in the directory's place");
    CHECK(run() == by_one);
}

TEST_CASE_METHOD(Cached, "sixteen processes share one cold cache", "[cache]") {
    std::vector<std::string> results(16);
    {
        std::vector<std::jthread> threads;
        threads.reserve(results.size());
        for (std::string& result : results) threads.emplace_back([&] { result = run(); });
    }
    CHECK(results == std::vector<std::string>(16, by_one));
    CHECK(entries().size() == 1);
}

TEST_CASE_METHOD(Cached, "the cache drops what was used longest ago", "[cache]") {
    run();
    const fs::path entry = entries().at(0);
    const uint64_t size = fs::file_size(entry);
    fs::remove(entry);
    const fs::path old = entry.string() + ".killed.tmp", recent = entry.parent_path() / "recent";
    for (const fs::path& other : {old, recent}) write_file(other, std::string(size, 'x'));
    fs::last_write_time(old, fs::last_write_time(recent) - std::chrono::hours(1));

    // Each of the cache's 256 directories has capacity for two such entries.
    enable_cache({path("cache"), size * 2 * 256});
    compile_file(Device(), path("count.py"))["k"].launch(3, Device().zeros<int>(3));
    disable_cache();
    CHECK(fs::exists(entry));
    CHECK(fs::exists(recent));
    CHECK(!fs::exists(old));
}

TEST_CASE_METHOD(Cached, "cached code reports a fault at the line where the source now has it", "[cache]") {
    const auto run_pair = [&](const std::string& header, const char* second) {
        write("pair.py", header +
                             "import warp as wp\n@wp.kernel\ndef k(a: wp.array[int], b: wp.array[int]):\n"
                             "    i = a[0]\n    b[i] = a[i]\n");
        const ProcessResult outcome = run_weft(*this, {"run", "pair.py", "k", "a=[2, 0, 5]", second, "--dim", "1"});
        return outcome.out + outcome.err;
    };
    CHECK(run_pair("", "b=zeros(3)") == "b = [0 0 5]\n");
    CHECK(run_pair("", "b=zeros(2)").starts_with("pair.py:5:5: error: index 2 is out of range for 'b', which has 2"));
    CHECK(run_pair("\n\n", "b=zeros(2)").starts_with("pair.py:7:5: error: index 2 is out of range for 'b'"));
    CHECK(run_pair("\n", "b=zeros(3)") == "b = [0 0 5]\n");
    CHECK(entries().size() == 2);
}
