#include "tools/repl/statements.h"

#include <utility>

#include "weft/session.h"

namespace weft::cli {
namespace {

bool is_blank(const std::string& line) {
    const size_t first = line.find_first_not_of(" \t\r");
    return first == std::string::npos || line[first] == '#';
}

bool continues_block(const std::string& line) {
    const std::string word = line.substr(0, line.find_first_of(" \t:("));
    return is_blank(line) || line[0] == ' ' || line[0] == '\t' || word == "else" || word == "elif" ||
           word == "except" || word == "finally";
}

}  // namespace

void StatementReader::add_line(const std::string& line) {
    const bool follows_block = is_pending() && !is_continued() && !is_decorated_ && !continues_block(line);
    if (follows_block && (!is_interactive_ || line[0] == ':')) emit();
    if (!is_pending()) {
        if (is_blank(line)) return;
        if (line[0] == ':') return ready_.push_back(line);
        logical_line_.clear();
        is_block_ = false;
    }
    if (!is_continued() && !is_blank(line)) {
        is_decorated_ = line[0] == '@';
        indentation_ = line.substr(0, line.find_first_not_of(" \t"));
    }
    lines_.push_back(line);
    logical_line_ += line + '\n';
    const LineEnding ending = classify_line(logical_line_);
    if (ending == LineEnding::Open) return;
    logical_line_.clear();
    if (ending == LineEnding::BlockHeader) indentation_ += indentation_step;
    is_block_ |= is_decorated_ || ending == LineEnding::BlockHeader;
    if (!is_block_) emit();
}

std::string StatementReader::get_next_indentation() const {
    // Spaces would become part of an open string.
    return is_pending() && !is_continued() ? indentation_ : "";
}

void StatementReader::finish_block() {
    if (is_pending() && !is_continued()) emit();
}

void StatementReader::finish_input() {
    while (is_pending() && is_continued()) {
        std::deque<std::string> rest = std::exchange(lines_, {});
        // A block's own lines would each be an error without it.
        bool after_decorator = true;
        while (!rest.empty() && (after_decorator || continues_block(rest.front()))) {
            after_decorator = rest.front().starts_with('@');
            lines_.push_back(std::move(rest.front()));
            rest.pop_front();
        }
        emit();
        for (const std::string& line : rest) add_line(line);
    }
    finish_block();
}

void StatementReader::emit() {
    std::string text;
    for (const std::string& line : std::exchange(lines_, {})) text += line + '\n';
    ready_.push_back(std::move(text));
}

std::optional<std::string> StatementReader::next() {
    if (ready_.empty()) return std::nullopt;
    std::string statement = std::move(ready_.front());
    ready_.pop_front();
    return statement;
}

}  // namespace weft::cli
