#include "tools/cli/outputs.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

bool holds_arrays(const Type& type) {
    return type.kind() == Type::Kind::Array ||
           std::ranges::any_of(type.fields(), [](const Field& field) { return holds_arrays(field.type); });
}

void collect(const std::string& name, const Value& value, std::vector<NamedArray>& found) {
    for (const Field& field : value.type().fields()) collect(name + "." + field.name, value.field(field.name), found);
    const std::optional<Array> array = value.array();
    if (!array) return;
    if (!holds_arrays(array->element())) found.push_back({name, array->base()});
    int index = 0;
    for (const Value& member : array->members()) collect(fmt::format("{}.{}", name, index++), member, found);
}

[[noreturn]] void throw_write_error(const std::string& path, std::string_view why) {
    throw ArgumentError(fmt::format("cannot write '{}': {}", path, why));
}

}  // namespace

std::vector<NamedArray> collect_arrays(const std::string& name, const Value& value) {
    std::vector<NamedArray> found;
    collect(name, value, found);
    return found;
}

void require_writable(const std::string& path, const Module& module) {
    std::error_code ignored;
    for (const std::string& input : module.files()) {
        if (fs::equivalent(path, input, ignored))
            throw_write_error(path, "it is an input, and those are never changed");
    }
    if (fs::is_directory(path, ignored)) throw_write_error(path, "it is a directory");
    if (fs::is_other(fs::status(path, ignored)) || fs::is_symlink(path, ignored)) return;
    fs::path directory = fs::absolute(path, ignored).parent_path();
    while (!fs::exists(directory, ignored) && directory.has_relative_path()) directory = directory.parent_path();
    if (!fs::is_directory(directory, ignored))
        throw_write_error(path, "'" + directory.string() + "' is not a directory");
    if (access(directory.c_str(), W_OK) != 0) throw_write_error(path, std::strerror(errno));
}

void create_parent_directories(const std::string& path) {
    std::error_code error;
    fs::create_directories(fs::absolute(path, error).parent_path(), error);
    if (error) throw_write_error(path, error.message());
}

}  // namespace weft::cli
