#include <llvm/Support/MathExtras.h>

#include "runtime/array/array.h"
#include "runtime/array/writes.h"
#include "runtime/core/errors.h"
#include "runtime/cuda/stream.h"
#include "weft/async.h"

namespace weft {

using runtime::throw_argument_error;

Array pinned_zeros(const Device& gpu, const Type& element, const Shape& shape) {
    cuda::Context& context = cuda::Stream::current(gpu.state(), "pinned memory").context;
    const cuda::Context::Guard guard(context);
    const std::shared_ptr<std::byte> memory =
        context.allocate_pinned(llvm::SaturatingMultiply<uint64_t>(element.size(), shape.size()));
    return Device().wrap({memory.get(), element, shape, {}, memory});
}

void copy_async(const Array& to, const Array& from) {
    runtime::require_copyable(to, from);
    if (!to.is_contiguous() || !from.is_contiguous()) throw_argument_error("copy_async needs contiguous arrays");
    if (to.device().is_cpu() == from.device().is_cpu())
        throw_argument_error("copy_async copies between a GPU and pinned memory");
    if (to.size() == 0) return;
    const bool uploads = from.device().is_cpu();
    cuda::Stream& stream = cuda::Stream::current(*(uploads ? to : from).state().device, "copy_async");
    const cuda::Context::Guard guard(stream.context);
    const cuda::PointerAttributes host((uploads ? from : to).data());
    if (host.type != cuda::MemoryType::Host || host.ordinal != stream.context.ordinal) {
        throw_argument_error("copy_async needs memory that is pinned for {}; pinned_zeros makes it",
                             stream.device.name);
    }
    runtime::before_overwrite(to, &from);
    stream.retain(to);
    stream.retain(from);
    stream.copy({to.state().data(), from.state().data(), to.size() * to.state().element_size()});
}

}  // namespace weft
