// Random kernels whose statements take their indices from a table. The table is race-free by construction, until one
// conflict is seeded in it.

#include <fmt/format.h>

#include <numeric>
#include <random>
#include <ranges>

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

enum class Action { Read, Write, Update };

struct Statement {
    Action action;
    /// Of two parameters that are given the same array.
    char array;
    bool is_in_loop;
    /// The number of barriers before it.
    int phase;
    int line;
};

struct Element {
    const char* type;
    /// What a read and an update select of an element, and the value that a store writes.
    const char *part, *stored;
};

constexpr std::array<Element, 4> elements{{{"float", "", "v"},
                                           {"wp.vec3", "[1]", "wp.vec3(v)"},
                                           {"wp.float64", "", "wp.float64(v)"},
                                           {"Body", ".mass", "Body(wp.uint8(1), v)"}}};

/// The elements that the threads only read or only update, one for the seeded race, and then the threads' own.
constexpr int read_element = 0, updated_element = 1, seeded_element = 2, first_owned_element = 3;
constexpr int block_dim = 16;

class RandomProgram {
public:
    explicit RandomProgram(unsigned seed) : random_(seed) {
        const Element& element = elements[draw(elements.size())];
        const bool has_barriers = draw(2) == 0;
        source_ = fmt::format(
            "@wp.struct\nclass Body:\n    tag: wp.uint8\n    mass: float\n"
            "@wp.kernel\n"
            "def k(a: wp.array[{0}], b: wp.array[{0}], table: wp.array2d[int], repeats: int, out: wp.array[float]):\n"
            "    i = wp.tid()\n    v = float(i)\n    total = float(0.0)\n",
            element.type);
        for (int index = 0, phase = 0, count = 3 + draw(4); index < count; ++index) {
            if (has_barriers && draw(3) == 0) source_ += "    wp.block_sync()\n", ++phase;
            Statement statement{index == 0 ? Action::Write : Action(draw(3)), "ab"[draw(2)], draw(3) == 0, phase};
            if (statement.is_in_loop) source_ += "    for _ in range(repeats):\n    ";
            statement.line = std::ranges::count(source_, '\n') + 1;
            const std::string target = fmt::format("{}[table[{}, i]]", statement.array, index);
            const std::string part = target + element.part;
            source_ += statement.action == Action::Read ? fmt::format("    total += float({})\n", part)
                       : statement.action == Action::Write
                           ? fmt::format("    {} = {}\n", target, element.stored)
                           : fmt::format("    {} += {}\n", part, *element.part ? "v" : element.stored);
            statements_.push_back(statement);
        }
        source_ += "    out[i] = total\n";
        module_ = module_of(Device(), source_);
        data_ = Device().zeros(module_->type(element.type), first_owned_element + max_thread_count);
    }

    const std::string& get_source() const { return source_; }

    /// In each phase, the threads of a block own its elements in another order.
    void draw_race_free_table() {
        thread_count_ = 2 + draw(draw(4) == 0 ? max_thread_count - 1 : 100);
        table_.clear();
        std::vector<int> owned(thread_count_);
        std::iota(owned.begin(), owned.end(), first_owned_element);
        std::ranges::shuffle(owned, random_);
        int phase = 0;
        for (const Statement& statement : statements_) {
            if (std::exchange(phase, statement.phase) != statement.phase) {
                for (auto block : std::views::chunk(owned, block_dim)) std::ranges::shuffle(block, random_);
            }
            const int shared = statement.action == Action::Read ? read_element : updated_element;
            for (const int element : owned)
                table_.push_back(statement.action != Action::Write && draw(2) == 0 ? shared : element);
        }
    }

    /// Makes two threads conflict, and returns the lines of their statements in ascending order.
    std::pair<int, int> seed_race() {
        while (true) {
            const int first = draw(statements_.size()), second = draw(statements_.size());
            const int thread = draw(thread_count_), other = draw(2) == 0 ? draw(thread_count_) : thread ^ 1;
            const Statement &a = statements_[first], &b = statements_[second];
            const bool is_ordered = thread == other || (thread / block_dim == other / block_dim && a.phase != b.phase);
            if (other >= thread_count_ || is_ordered || (a.action == b.action && a.action != Action::Write)) continue;
            table_[first * thread_count_ + thread] = table_[second * thread_count_ + other] = seeded_element;
            return std::minmax(a.line, b.line);
        }
    }

    std::vector<Diagnostic> find_races(int width) const {
        const Device cpu;
        const Array table = cpu.array(Scalar::Int32, {std::ssize(statements_), thread_count_}, table_);
        try {
            (*module_)["k"]
                .with({.block_dim = block_dim, .width = width, .check_races = true})
                .launch(thread_count_, *data_, *data_, table, 2, cpu.zeros<float>(thread_count_));
        } catch (const KernelFault& fault) {
            return fault.diagnostics();
        }
        return {};
    }

private:
    static constexpr int max_thread_count = 20000;

    int draw(size_t count) { return random_() % count; }

    std::mt19937 random_;
    std::string source_;
    std::vector<Statement> statements_;
    std::optional<Module> module_;
    std::optional<Array> data_;
    int thread_count_ = 0;
    std::vector<int> table_;
};

}  // namespace

TEST_CASE("each seeded race is found, and nothing else is", "[races]") {
    const unsigned seed = GENERATE(range(0U, 40U));
    RandomProgram program(seed);
    const int width = seed % 3 == 0 ? 1 : 8;
    CAPTURE(seed, program.get_source());
    for (int trial = 0; trial < 10; ++trial) {
        CAPTURE(trial);
        program.draw_race_free_table();
        for (const Diagnostic& race : program.find_races(width)) FAIL(race.text);

        const std::pair<int, int> expected_lines = program.seed_race();
        const std::vector<Diagnostic> races = program.find_races(width);
        REQUIRE(races.size() == 1);
        CAPTURE(races[0].text);
        CHECK(std::pair<int, int>(std::minmax(races[0].line, races[0].notes[0].line)) == expected_lines);
        CHECK(races[0].message.contains(fmt::format("[{}]", seeded_element)));
    }
}
