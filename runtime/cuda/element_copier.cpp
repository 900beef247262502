#include "runtime/cuda/element_copier.h"

#include <cstring>

#include "ir/core/arrays.h"
#include "ir/passes/pipeline.h"
#include "runtime/array/array.h"

namespace weft::cuda {
namespace {

constexpr int max_element_words = 1024;

/// The type of `array` with elements of unsigned words, so that one kernel serves all element types of one layout.
ir::Type get_untyped_array(const ir::Type& array) {
    const int word_bytes = array.element().alignment();
    const ir::Type words = ir::Type::vector(ir::integer_type(word_bytes, false), array.element().size() / word_bytes);
    return ir::Type::array(words, array.rank(), array.array_kind());
}

/// The address of this thread's element. A negative entry of an index array counts from the end, as on the host.
ir::Value emit_element_address(ir::Builder& b, const ir::TypedValue& array, std::string_view name) {
    const int rank = array.type.rank();
    ir::Values indices;
    for (int axis = 0; axis < rank; ++axis) indices.push_back(b.tid(axis));
    if (!is_indexed(array.type.array_kind())) return element_address(b, array, indices, name);

    const ir::ValueList index_arrays = ir::ValueList(array.scalars).take_back(2 * static_cast<size_t>(rank));
    for (int axis = 0; axis < rank; ++axis) {
        const ir::Value position = indices[axis];
        const auto look_up = [&] {
            return load(b, b.element(index_arrays[axis], position, b.i32(sizeof(int32_t))), ir::Scalar::I32).scalars;
        };
        const ir::Value has_indices = b.ne(b.bitcast(index_arrays[axis], ir::Scalar::U64), b.zero(ir::Scalar::U64));
        indices[axis] = b.if_else(has_indices, look_up, [&] { return ir::Values{position}; })[0];
    }
    const ir::ArrayKind base_kind = is_fabric(array.type.array_kind()) ? ir::ArrayKind::Fabric : ir::ArrayKind::Plain;
    const ir::TypedValue base{ir::Type::array(array.type.element(), rank, base_kind),
                              ir::Values(ir::ValueList(array.scalars).drop_back(index_arrays.size()))};
    return element_address(b, base, indices, name);
}

ir::Kernel build_copy_kernel(const ir::Type& to_type, const ir::Type& from_type) {
    const auto entry = std::make_shared<ir::Function>(ir::FunctionInfo{.name = "copy_elements"});
    {
        ir::Builder b(*entry);
        const ir::TypedValue to = add_parameter(b, "destination", to_type);
        const ir::TypedValue from = add_parameter(b, "source", from_type);
        const ir::TypedValue element = load(b, emit_element_address(b, from, "source"), from_type.element());
        store(b, emit_element_address(b, to, "destination"), element);
    }
    return ir::convert_to_ssa({entry});
}

}  // namespace

bool ElementCopier::copy(runtime::Stream& stream, const Array& to, const Array& from) {
    const ir::Type& element = to.state().type.element();
    if (element.size() == 0 || element.size() / element.alignment() > max_element_words) return false;
    const ir::Type to_type = get_untyped_array(to.state().type), from_type = get_untyped_array(from.state().type);
    std::unique_lock lock(mutex_);
    std::shared_ptr<runtime::Executable>& kernel = kernels_[{to_type.name(), from_type.name()}];
    if (!kernel) kernel = stream.device.load(build_copy_kernel(to_type, from_type), {});
    lock.unlock();

    std::array<std::byte, 2 * sizeof(ir::IndexedDescriptor)> arguments{};
    std::memcpy(arguments.data(), &to.state().descriptor, to_type.size());
    std::memcpy(arguments.data() + to_type.size(), &from.state().descriptor, from_type.size());
    const LaunchOptions options{.output = [](std::string_view) {}};
    stream.retain(to);
    stream.retain(from);
    kernel->run({arguments, std::span(to.state().descriptor.shape, to_type.rank()), options, stream});
    return true;
}

}  // namespace weft::cuda
