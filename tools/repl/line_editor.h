#pragma once

#include <functional>
#include <string>
#include <vector>

struct editline;
struct history;

namespace weft::cli {

/// Reads lines from a terminal, with editing, completion, and a history that is kept between sessions.
class LineEditor {
public:
    using Completer = std::function<std::vector<std::string>(const std::string& prefix)>;
    enum class Result { Line, Interrupted, End };

    explicit LineEditor(Completer complete);
    ~LineEditor();
    LineEditor(const LineEditor&) = delete;
    LineEditor& operator=(const LineEditor&) = delete;

    /// Reads a line into `text`. A statement that is recalled from the history may have several lines.
    /// The line starts with `indentation`, unless it is being pasted.
    Result read(const std::string& prompt, const std::string& indentation, std::string& text);
    void add_to_history(const std::string& statement);
    /// Returns whether input is pending, as in the middle of a paste.
    static bool has_more_input();

private:
    static LineEditor& get_owner(editline* editor);
    unsigned char complete();
    unsigned char erase_backward();

    Completer complete_;
    std::string prompt_;
    bool is_interrupted_ = false;
    std::string history_path_;
    editline* editor_;
    struct history* history_;
};

}  // namespace weft::cli
