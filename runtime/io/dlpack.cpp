#include "weft/dlpack.h"

#include <dlpack/dlpack.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>

#include "runtime/array/writes.h"
#include "runtime/core/errors.h"
#include "runtime/core/types.h"

namespace weft {

using runtime::throw_argument_error;

namespace {

constexpr uint8_t bool_code = 6;  // kDLBool, which headers before 0.8 lack.

DLDataType data_type_of(Scalar scalar) {
    uint8_t code = ir::is_signed(runtime::to_ir(scalar)) ? kDLInt : kDLUInt;
    if (is_float(scalar)) code = scalar == Scalar::BFloat16 ? kDLBfloat : kDLFloat;
    if (scalar == Scalar::Bool) code = bool_code;
    return {code, static_cast<uint8_t>(8 * Type(scalar).size()), 1};
}

Scalar scalar_of(DLDataType type) {
    for (int n = 0; n <= static_cast<int>(Scalar::Float64); ++n) {
        const DLDataType own = data_type_of(static_cast<Scalar>(n));
        if (own.code == type.code && own.bits == type.bits && type.lanes == 1) return static_cast<Scalar>(n);
    }
    throw_argument_error("Weft has no scalar for DLPack's type code {} with {} bits and {} lanes", type.code, type.bits,
                         type.lanes);
}

Device device_of(DLDevice device) {
    if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return Device();
    if (device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged) {
        return Device(fmt::format("cuda:{}", device.device_id));
    }
    throw_argument_error("Weft has no device of DLPack's type {}", static_cast<int>(device.device_type));
}

/// In bytes, for the axes before an element's own, which must be packed.
std::vector<int64_t> outer_strides(const DLTensor& tensor, const Type& element, size_t rank) {
    if (!tensor.strides) return {};
    int64_t packed = 1;
    for (size_t axis = tensor.ndim; axis-- > rank; packed *= tensor.shape[axis]) {
        if (tensor.shape[axis] > 1 && tensor.strides[axis] != packed) {
            throw_argument_error("the components of each {} must be next to one another", element.name());
        }
    }
    std::vector<int64_t> strides(tensor.strides, tensor.strides + rank);
    for (int64_t& stride : strides) {
        if (llvm::MulOverflow<int64_t>(stride, tensor.dtype.bits / 8, stride))
            throw_argument_error("a stride is too large");
    }
    return strides;
}

struct Export {
    std::shared_ptr<void> data;
    std::vector<int64_t> shape, strides;
    DLManagedTensor tensor{.dl_tensor = {.device = {kDLCPU, 0}}};
};

}  // namespace

Array from_dlpack(DLManagedTensor* tensor, const std::optional<Type>& element) {
    if (!tensor) throw_argument_error("the tensor is null");
    const DLTensor& from = tensor->dl_tensor;
    const Type scalar = scalar_of(from.dtype), type = element.value_or(scalar);
    const std::vector<int64_t> shape(from.shape, from.shape + std::max(from.ndim, 0));
    const size_t rank = shape.size() - std::min(shape.size(), type.shape().size());
    if (type.scalar() != scalar.scalar() || !std::ranges::equal(std::span(shape).subspan(rank), type.shape())) {
        throw_argument_error("a tensor of {} with shape {} is not an array of {}", scalar.name(),
                             runtime::format_tuple(shape), type.name());
    }
    // The owner gets its tensor only once nothing can throw.
    const auto release = [](DLManagedTensor** held) {
        if (*held && (*held)->deleter) (*held)->deleter(*held);
        delete held;
    };
    const std::shared_ptr<DLManagedTensor*> owner(new DLManagedTensor*(nullptr), release);
    Array array = device_of(from.device)
                      .wrap({static_cast<char*>(from.data) + from.byte_offset, type, std::span(shape).first(rank),
                             outer_strides(from, type, rank), owner});
    *owner = tensor;
    return array;
}

DLManagedTensor* to_dlpack(const Array& array) {
    const Type element = array.element();
    const DLDataType type = data_type_of(element.scalar());
    const Shape shape = array.shape();
    auto made = std::make_unique<Export>(Export{runtime::share_data(array), {shape.begin(), shape.end()}});
    for (const int32_t stride : array.strides()) made->strides.push_back(stride / (type.bits / 8));
    int64_t components = element.size() / (type.bits / 8);
    for (const int extent : element.shape()) {
        made->shape.push_back(extent);
        made->strides.push_back(components /= extent);
    }
    const std::string name = array.device().name();
    const DLDevice device =
        array.device().is_cpu() ? DLDevice{kDLCPU, 0} : DLDevice{kDLCUDA, std::stoi(name.substr(name.find(':') + 1))};
    made->tensor = {{made->data.get(), device, static_cast<int>(made->shape.size()), type, made->shape.data(),
                     made->strides.data(), 0},
                    made.get(),
                    [](DLManagedTensor* self) { delete static_cast<Export*>(self->manager_ctx); }};
    return &made.release()->tensor;
}

}  // namespace weft
