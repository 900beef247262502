#include "ir/diagnostics/source.h"

#include <algorithm>

namespace weft::ir {

SourceFile::SourceFile(std::string path, std::string text) : path_(std::move(path)), text_(std::move(text)) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    line_starts_.push_back(text_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    for (size_t at = 0; at < text_.size(); ++at) {
        if (text_[at] == '\n' || (text_[at] == '\r' && text_[at + 1] != '\n')) line_starts_.push_back(at + 1);
    }
}

int SourceFile::line_of(uint32_t offset) const {
    return std::max<int>(1, std::upper_bound(line_starts_.begin(), line_starts_.end(), offset) - line_starts_.begin());
}

int SourceFile::column_of(uint32_t offset) const {
    int column = 1;
    for (size_t at = line_starts_[line_of(offset) - 1]; at < std::min<size_t>(offset, text_.size()); ++at) {
        column += (text_[at] & 0xC0) != 0x80;
    }
    return column;
}

std::string_view SourceFile::line_text(int line) const {
    const std::string_view rest = std::string_view(text_).substr(line_starts_[line - 1]);
    return rest.substr(0, rest.find_first_of("\r\n"));
}

}  // namespace weft::ir
