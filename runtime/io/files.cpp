#include "weft/files.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>

#include "runtime/core/errors.h"

namespace weft {
namespace {

namespace fs = llvm::sys::fs;

std::error_code write_and_close(int descriptor, std::string_view contents) {
    llvm::raw_fd_ostream stream(descriptor, true, true);
    stream << contents;
    stream.close();
    const std::error_code error = stream.error();
    stream.clear_error();  // Or the stream would abort.
    return error;
}

/// LLVM's `writeToOutput` does this too, but installs signal handlers, which are the host's affair.
std::error_code replace_file(const std::string& path, std::string_view contents) {
    int descriptor = -1;
    fs::file_status status, open_file;
    const bool exists = !fs::status(path, status);
    // /dev/stdout may lead to a regular file, and replacing that would lose all else that is written there.
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        if (exists && !fs::status(stream, open_file) && fs::equivalent(status, open_file)) {
            return write_and_close(dup(stream), contents);
        }
    }
    llvm::SmallString<128> target, temporary;
    const bool is_resolved = !fs::real_path(path, target);
    // Renaming would destroy a pipe, a device, or a link that leads to no file by name.
    if ((exists && fs::is_other(status)) || (!is_resolved && fs::is_symlink_file(path))) {
        const std::error_code error = fs::openFileForWrite(path, descriptor);
        return error ? error : write_and_close(descriptor, contents);
    }
    if (!is_resolved) target = path;
    // Every % in the pattern is replaced, so the name is made apart from the user's path.
    fs::createUniquePath(".%%%%%%%%.tmp", temporary, false);
    temporary.insert(temporary.begin(), target.begin(), target.end());
    if (const std::error_code error = fs::openFileForWrite(temporary, descriptor, fs::CD_CreateNew)) return error;
    std::error_code error = write_and_close(descriptor, contents);
    if (!error && exists) error = fs::setPermissions(temporary, status.permissions());
    if (!error) error = fs::rename(temporary, target);
    if (error) std::ignore = fs::remove(temporary);
    return error;
}

}  // namespace

std::string read_file(const std::string& path) {
    // A device such as /dev/zero never ends.
    if (fs::get_file_type(path) == fs::file_type::character_file)
        runtime::throw_argument_error("'{}' is not a file", path);
    const auto buffer = llvm::MemoryBuffer::getFile(path, false, false, true);
    if (!buffer) runtime::throw_argument_error("cannot read '{}': {}", path, buffer.getError().message());
    return (*buffer)->getBuffer().str();
}

void write_file(const std::string& path, std::string_view contents) {
    if (const std::error_code error = replace_file(path, contents)) {
        runtime::throw_argument_error("cannot write '{}': {}", path, error.message());
    }
}

}  // namespace weft
