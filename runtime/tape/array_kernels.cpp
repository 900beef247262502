#include "runtime/tape/array_kernels.h"

#include <llvm/ADT/STLExtras.h>

#include <deque>

#include "ir/core/arrays.h"
#include "ir/passes/pipeline.h"
#include "runtime/array/value.h"
#include "runtime/core/fork.h"
#include "runtime/tape/memory_ranges.h"

namespace weft::runtime {
namespace {

/// Emits the work of the thread at `indices` of the first of two arrays.
using KernelBody = void (*)(ir::Builder&, const ir::TypedValue& first, const ir::TypedValue& second,
                            ir::ValueList indices);

struct LoadedKernel {
    KernelBody body;
    Device* device;
    ir::Type array_type, argument_block;
    std::shared_ptr<Executable> executable;
};

/// The type of `second` must follow from that of `first`.
const LoadedKernel& get_kernel(const char* name, KernelBody body, const ArrayState& first, const ArrayState& second) {
    static Mutex mutex;
    // Never destroyed: their code would outlive the devices' libraries.
    static auto& cached = *new std::deque<LoadedKernel>;
    const std::scoped_lock lock(mutex);
    for (const LoadedKernel& kernel : cached) {
        if (kernel.body == body && kernel.device == first.device && kernel.array_type == first.type) return kernel;
    }
    ir::Function fn({.name = name});
    ir::Builder b(fn);
    const ir::TypedValue first_parameter = ir::add_parameter(b, "first", first.type);
    const ir::TypedValue second_parameter = ir::add_parameter(b, "second", second.type);
    ir::Values indices;
    for (int axis = 0; axis < first.type.rank(); ++axis) indices.push_back(b.tid(axis));
    body(b, first_parameter, second_parameter, indices);
    const ir::Kernel kernel =
        ir::convert_to_ssa({std::make_shared<const ir::Function>(std::move(fn)), {.deterministic = true}});
    return cached.emplace_back(body, first.device, first.type, ir::get_argument_block_type(*kernel.entry),
                               first.device->load(kernel, {}));
}

void run_kernel(const char* name, KernelBody body, const Array& first, const Array& second) {
    const LoadedKernel& kernel = get_kernel(name, body, first.state(), second.state());
    ValueState arguments(kernel.argument_block);
    const std::span<const ir::Field> fields = arguments.type.fields();
    arguments.set(fields[0].offset, fields[0].type, first);
    arguments.set(fields[1].offset, fields[1].type, second);
    const std::span grid(first.state().descriptor.shape, first.state().type.rank());
    static const LaunchOptions options{.output = [](std::string_view) {}};
    kernel.executable->run({{arguments.bytes.data(), arguments.bytes.size()}, grid, options, kernel.device->stream()});
}

void emit_accumulation(ir::Builder& b, const ir::TypedValue& sums, const ir::TypedValue& amounts,
                       ir::ValueList indices) {
    std::vector<ir::ScalarField> floats;
    llvm::copy_if(sums.type.element().scalars(), std::back_inserter(floats),
                  [](ir::ScalarField field) { return ir::is_float(field.type); });
    const ir::Values amount = b.load(ir::element_address(b, amounts, indices, "amounts"), floats);
    b.atomic(ir::AtomicOp::Add, ir::element_address(b, sums, indices, "sums"), floats, amount);
}

/// Each thread hashes its indices and its element, and the checksum is the sum of those hashes.
void emit_checksum(ir::Builder& b, const ir::TypedValue& array, const ir::TypedValue& checksum, ir::ValueList indices) {
    using ir::Scalar;
    ir::Value hash = b.zero(Scalar::U64);
    const auto mix = [&](ir::Value value) {
        const Scalar bits = ir::integer_type(ir::size_of(b.type(value)), false);
        value = b.type(value) == Scalar::Bool ? value : b.bitcast(value, bits);
        hash = b.mul(b.xor_(hash, b.convert(value, Scalar::U64)), b.integer(Scalar::U64, 0x5851F42D4C957F2D));
        hash = b.xor_(hash, b.shr(hash, b.integer(Scalar::U64, 32)));
    };
    std::ranges::for_each(indices, mix);
    std::ranges::for_each(ir::load(b, ir::unchecked_address(b, array, indices), array.type.element()).scalars, mix);
    b.atomic(ir::AtomicOp::Add, checksum.scalars[0], checksum.type.element().scalars(), hash);
}

}  // namespace

void accumulate_floats(const Array& sums, const Array& amounts) {
    run_kernel("accumulate", emit_accumulation, sums, amounts);
}

uint64_t compute_checksum(const Array& array) {
    // Below this size, hashing on one core takes less time than compiling the kernel once.
    constexpr size_t min_kernel_bytes = 1 << 20;
    const MemoryRange range(array);
    if (array.state().device->is_host && array.is_contiguous() && range.size() < min_kernel_bytes)
        return std::hash<std::string_view>()({reinterpret_cast<const char*>(range.begin), range.size()});
    const Array checksum = array.device().zeros<uint64_t>(1);
    run_kernel("checksum", emit_checksum, array, checksum);
    return checksum.to_vector<uint64_t>()[0];
}

}  // namespace weft::runtime
