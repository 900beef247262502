#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace weft::ir {

/// The text of one file. Locations point into it, so it must outlive the IR and the diagnostics made from it.
class SourceFile {
public:
    SourceFile(std::string path, std::string text);

    const std::string& path() const { return path_; }
    const std::string& text() const { return text_; }

    /// The line that holds a byte, counted from 1. Lines end in LF, CRLF or CR.
    int line_of(uint32_t offset) const;
    /// The column of a byte, counted from 1 in code points.
    int column_of(uint32_t offset) const;
    /// A line without its ending, as a view into `text()`.
    std::string_view line_text(int line) const;

private:
    std::string path_;
    std::string text_;
    std::vector<uint32_t> line_starts_;
};

/// Adding a file does not move the others.
using SourceFiles = std::deque<SourceFile>;

/// A range of bytes in a file, or nowhere.
struct Location {
    const SourceFile* file = nullptr;
    uint32_t begin = 0;
    uint32_t end = 0;

    explicit operator bool() const { return file != nullptr; }
    bool operator==(const Location&) const = default;

    int line() const { return file->line_of(begin); }
    int column() const { return file->column_of(begin); }
    std::string_view text() const { return std::string_view(file->text()).substr(begin, end - begin); }
};

}  // namespace weft::ir
