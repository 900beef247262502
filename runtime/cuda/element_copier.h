#pragma once

#include <map>
#include <mutex>

#include "runtime/core/backend.h"

namespace weft::cuda {

/// Copies between arrays of any kind and strides on one GPU, with a generated kernel. Any thread may use it.
class ElementCopier {
public:
    /// `to` and `from` have one shape and element type, and do not overlap. Returns false, having done nothing, if the
    /// elements are so large that the driver copies them as fast.
    bool copy(runtime::Stream& stream, const Array& to, const Array& from);

private:
    std::mutex mutex_;
    /// By the names of the two array types.
    std::map<std::pair<std::string, std::string>, std::shared_ptr<runtime::Executable>> kernels_;
};

}  // namespace weft::cuda
