#pragma once

#include <cstddef>
#include <memory>

namespace weft::runtime {

enum class Initialization : bool { None, Zeros };

/// Returns memory aligned to a cache line, or throws `DeviceError`. A large block asks for huge pages, and up to
/// 128 MiB of freed ones are kept for reuse.
std::shared_ptr<std::byte> allocate_host(size_t bytes, Initialization initialization = Initialization::Zeros);

}  // namespace weft::runtime
