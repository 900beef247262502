#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::runtime {

/// The path of a NumPy array: `x.npy`, `data.npz` if that archive has one array, or `data.npz:name`.
struct ArrayPath {
    /// Recognizes the extensions in either case. Any other path is taken for a `.npy` file.
    explicit ArrayPath(std::string_view path);

    /// Returns whether `path` has one of those three forms.
    static bool matches(std::string_view path);
    /// Returns the array in the `.npy` format.
    std::string read() const;

    std::string file;
    bool is_archive = false;
    std::optional<std::string> member;
};

}  // namespace weft::runtime
