#pragma once

#include <deque>
#include <optional>
#include <string>

namespace weft::cli {

constexpr std::string_view indentation_step = "    ";

/// Groups lines into complete statements. A block ends at a call of `finish_block`.
class StatementReader {
public:
    /// Unless `is_interactive`, an unindented line ends a block too. At a terminal that line may be a mistake, so it is
    /// parsed with the block, and none of the two runs by itself.
    explicit StatementReader(bool is_interactive) : is_interactive_(is_interactive) {}

    void add_line(const std::string& line);
    /// Ends a block, though not an open bracket or string.
    void finish_block();
    /// Ends the input. A line with an unclosed bracket becomes a statement by itself and the following lines are
    /// read again, so that one syntax error does not discard them.
    void finish_input();
    void discard() { lines_.clear(); }

    bool is_pending() const { return !lines_.empty(); }
    /// The indentation with which the next line most likely starts.
    std::string get_next_indentation() const;
    std::optional<std::string> next();

private:
    bool is_continued() const { return !logical_line_.empty(); }
    void emit();

    bool is_interactive_;
    std::deque<std::string> lines_;
    std::deque<std::string> ready_;
    std::string logical_line_;  ///< The lines of an open bracket or string.
    std::string indentation_;
    bool is_block_ = false;
    bool is_decorated_ = false;  ///< Whether the last line was a decorator.
};

}  // namespace weft::cli
