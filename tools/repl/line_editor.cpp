#include "tools/repl/line_editor.h"

#include <histedit.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdlib>

#include "tools/repl/statements.h"

namespace weft::cli {
namespace {

constexpr int history_size = 2000;

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '.' || c < 0; }

}  // namespace

LineEditor::LineEditor(Completer complete) : complete_(std::move(complete)), history_(history_init()) {
    std::setlocale(LC_CTYPE, "");
    editor_ = el_init("weft", stdin, stdout, stderr);
    HistEvent event;
    history(history_, &event, H_SETSIZE, history_size);
    history(history_, &event, H_SETUNIQUE, 1);
    if (const char* home = std::getenv("HOME")) history_path_ = std::string(home) + "/.weft_history";
    history(history_, &event, H_LOAD, history_path_.c_str());

    el_set(editor_, EL_CLIENTDATA, this);
    el_set(editor_, EL_EDITOR, "emacs");
    el_set(editor_, EL_SIGNAL, 1);
    el_set(editor_, EL_HIST, history, history_);
    el_set(editor_, EL_PROMPT, +[](EditLine* editor) { return get_owner(editor).prompt_.data(); });
    el_set(
        editor_, EL_ADDFN, "complete", "Complete a name",
        +[](EditLine* editor, int) { return get_owner(editor).complete(); });
    el_set(editor_, EL_BIND, "^I", "complete", nullptr);
    el_set(
        editor_, EL_ADDFN, "erase", "Delete a character or a level of indentation",
        +[](EditLine* editor, int) { return get_owner(editor).erase_backward(); });
    for (const char* key : {"^?", "^H"}) el_set(editor_, EL_BIND, key, "erase", nullptr);
    el_set(editor_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
    // While a line is edited Ctrl-C is a key, since a signal could come just before the wait for one and be missed.
    el_set(editor_, EL_SETTY, "-d", "-isig", nullptr);
    el_set(
        editor_, EL_ADDFN, "suspend", "Stop the process", +[](EditLine*, int) -> unsigned char {
            std::raise(SIGTSTP);
            return CC_REDISPLAY;
        });
    el_set(editor_, EL_BIND, "^Z", "suspend", nullptr);
    el_set(
        editor_, EL_ADDFN, "interrupt", "Drop the input", +[](EditLine* editor, int) -> unsigned char {
            get_owner(editor).is_interrupted_ = true;
            return CC_EOF;
        });
    el_set(editor_, EL_BIND, "^C", "interrupt", nullptr);
    el_source(editor_, nullptr);
}

LineEditor::~LineEditor() {
    el_end(editor_);
    history_end(history_);
}

LineEditor& LineEditor::get_owner(EditLine* editor) {
    void* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return *static_cast<LineEditor*>(self);
}

LineEditor::Result LineEditor::read(const std::string& prompt, const std::string& indentation, std::string& text) {
    prompt_ = prompt;
    is_interrupted_ = false;
    // libedit would do this only after showing the prompt, and a Ctrl-D typed in between would be lost.
    el_set(editor_, EL_PREP_TERM, 1);
    if (!indentation.empty() && !has_more_input()) el_push(editor_, indentation.c_str());
    int count = 0;
    const char* line = el_gets(editor_, &count);
    if (!line) return is_interrupted_ || (count < 0 && errno == EINTR) ? Result::Interrupted : Result::End;
    text = line;
    if (text.ends_with('\n')) text.pop_back();
    return Result::Line;
}

void LineEditor::add_to_history(const std::string& statement) {
    HistEvent event;
    history(history_, &event, H_ENTER, statement.substr(0, statement.find_last_not_of(" \n") + 1).c_str());
    history(history_, &event, H_SAVE, history_path_.c_str());
}

bool LineEditor::has_more_input() {
    pollfd input{STDIN_FILENO, POLLIN};
    return poll(&input, 1, 0) > 0;
}

unsigned char LineEditor::erase_backward() {
    const LineInfo* line = el_line(editor_);
    const std::string_view before(line->buffer, line->cursor);
    const bool is_indentation = !before.empty() && before.find_first_not_of(' ') == std::string_view::npos;
    el_deletestr(editor_, is_indentation ? (before.size() - 1) % indentation_step.size() + 1 : 1);
    return CC_REFRESH;
}

unsigned char LineEditor::complete() {
    const LineInfo* line = el_line(editor_);
    const char* start = line->cursor;
    while (start > line->buffer && (is_name_character(start[-1]) || (start[-1] == ':' && start - 1 == line->buffer)))
        --start;
    const std::string prefix(start, line->cursor);
    if (prefix.empty()) {
        el_insertstr(editor_, std::string(indentation_step).c_str());
        return CC_REFRESH;
    }
    const std::vector<std::string> names = complete_(prefix);
    if (names.empty()) return CC_REFRESH_BEEP;
    const std::string& first = names.front();
    const std::string shared(first.begin(), std::ranges::mismatch(first, names.back()).in1);
    if (shared.size() > prefix.size() || names.size() == 1) {
        el_insertstr(editor_, shared.c_str() + prefix.size());
        return CC_REFRESH;
    }
    std::string list = "\n";
    for (const std::string& name : names) list += name + "  ";
    std::puts(list.c_str());
    return CC_REDISPLAY;
}

}  // namespace weft::cli
