#include "runtime/io/npz.h"

#include <llvm/ADT/StringExtras.h>
#include <unzip.h>

#include <memory>

#include "runtime/core/errors.h"
#include "weft/files.h"

namespace weft::runtime {
namespace {

struct Member {
    std::string name;
    unz64_file_pos position;
};

std::vector<Member> list_members(unzFile archive) {
    std::vector<Member> members;
    std::vector<char> buffer(UINT16_MAX + 1);
    for (int status = unzGoToFirstFile(archive); status == UNZ_OK; status = unzGoToNextFile(archive)) {
        unzGetCurrentFileInfo64(archive, nullptr, buffer.data(), buffer.size(), nullptr, 0, nullptr, 0);
        // macOS adds resource forks to the archives that it creates.
        llvm::StringRef name = buffer.data();
        if (name.starts_with("__MACOSX/") || !name.consume_back_insensitive(".npy")) continue;
        unzGetFilePos64(archive, &members.emplace_back(name.str()).position);
    }
    return members;
}

std::string extract(unzFile archive, const Member& member) {
    std::string contents;
    std::vector<char> buffer(1 << 20);
    int size = unzGoToFilePos64(archive, &member.position) == UNZ_OK ? unzOpenCurrentFile(archive) : UNZ_ERRNO;
    while (size >= 0 && (size = unzReadCurrentFile(archive, buffer.data(), buffer.size())) > 0)
        contents.append(buffer.data(), size);
    if (size < 0 || unzCloseCurrentFile(archive) != UNZ_OK)
        throw_argument_error("the array '{}' is corrupt, or is not stored or deflated", member.name);
    return contents;
}

}  // namespace

ArrayPath::ArrayPath(std::string_view path) : file(path) {
    const llvm::StringRef text = path;
    is_archive = text.ends_with_insensitive(".npz");
    if (const size_t extension = text.rfind_insensitive(".npz:"); !is_archive && extension != llvm::StringRef::npos) {
        is_archive = true;
        file = path.substr(0, extension + 4);
        member = path.substr(extension + 5);
    }
}

bool ArrayPath::matches(std::string_view path) {
    // A quote after the extension means an expression that contains a path.
    const ArrayPath parsed(path);
    return parsed.is_archive ? parsed.member.value_or("").find_first_of("'\"") == std::string::npos
                             : llvm::StringRef(path).ends_with_insensitive(".npy");
}

std::string ArrayPath::read() const {
    if (!is_archive) return read_file(file);
    const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen64(file.c_str()), unzClose);
    if (!archive) read_file(file);  // Reports a missing or unreadable file.
    return with_error_context("file", file, [&] {
        if (!archive) throw_argument_error("invalid .npz file: it is not a zip archive, or it is truncated");
        const std::vector<Member> members = list_members(archive.get());
        if (!member && members.size() == 1) return extract(archive.get(), members[0]);
        const std::string names = format_quoted_list(get_names(members));
        if (!member) throw_argument_error("choose one of its arrays with '{}:NAME'; it has {}", file, names);
        const auto found = std::ranges::find(members, *member, &Member::name);
        if (found == members.end()) throw_argument_error("no array is named '{}'; it has {}", *member, names);
        return extract(archive.get(), *found);
    });
}

}  // namespace weft::runtime
