#pragma once

#include <functional>
#include <string>
#include <vector>

namespace weft::cuda {

/// A shared library that is opened at run time and never closed.
class Library {
public:
    /// Opens the file that the environment `variable` names, or else the first of `candidates` that exists and that
    /// `require_usable` accepts. That function throws `DeviceError` to reject a library, and so does this constructor
    /// if none is accepted. Messages call the library `what`.
    Library(std::string what, const char* variable, const std::vector<std::string>& candidates,
            const std::function<void(const Library&)>& require_usable = {});

    /// Throws `DeviceError` if the library lacks `symbol`.
    void* find(const char* symbol) const;
    /// The file that was opened.
    std::string path() const;

private:
    std::string what_;
    void* handle_ = nullptr;
};

}  // namespace weft::cuda
