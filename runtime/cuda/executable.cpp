#include "runtime/cuda/executable.h"

#include <llvm/Support/MathExtras.h>

#include <bit>
#include <cstring>

#include "codegen/cuda/alignment.h"
#include "runtime/core/errors.h"
#include "runtime/cuda/stream.h"

namespace weft::cuda {
namespace {

/// The most shared memory that a block spends on copies of small arrays. More would cost occupancy.
constexpr uint64_t copy_budget = 24 << 10;
/// What a grid-stride thread accumulates depends on the number of blocks, so deterministic mode fixes that for every
/// GPU.
constexpr uint32_t deterministic_blocks = 1024;
/// A kernel whose sizes keep changing gets code that assumes nothing of them.
constexpr size_t max_size_specializations = 6;
constexpr uint32_t finalize_block_dim = 256;

ir::Specialization get_default_cuda_specialization(const ir::Kernel& kernel) {
    ir::Specialization specialization = ir::get_default_specialization(*kernel.entry, kernel.options.block_dim);
    adapt_to_cuda(specialization, ir::get_array_arguments(*kernel.entry), nullptr);
    return specialization;
}

/// Returns the target with the size of its cells. Their address is still that of the array.
ReductionTarget describe_target(const ReductionArray& array, const runtime::Dispatch& dispatch) {
    ir::ArrayDescriptor layout{};
    std::memcpy(&layout, &dispatch.arguments[array.array.offset], sizeof layout);
    const ir::ByteRange range = ir::get_byte_range(layout, array.array.type);
    const uint64_t bytes = range.end - range.begin, size = size_of(array.type);
    char* const lowest = std::bit_cast<char*>(range.begin);
    return {lowest, lowest, array.finalize_kernel.empty() ? bytes : bytes / size * bins_for(size) * sizeof(uint64_t)};
}

/// Large arrays that cover the grid.
SizeSpecialization get_default_sizes(const KernelGenerator& generator) {
    return {.covered = {generator.grid_bounds().begin(), generator.grid_bounds().end()}};
}

SizeSpecialization specialize_sizes(const KernelGenerator& generator, const runtime::Dispatch& dispatch) {
    SizeSpecialization sizes;
    uint64_t capacity = copy_budget;
    for (const ReductionArray& array : generator.copyable()) {
        const uint64_t bytes = llvm::alignTo(describe_target(array, dispatch).bytes, sizeof(uint64_t));
        if (bytes > capacity) continue;
        sizes.copied.push_back(array.array.first_scalar);
        capacity -= bytes;
    }
    for (const ir::SizeGuard guard : generator.grid_bounds()) {
        if (guard.is_satisfied(dispatch.arguments.data(), dispatch.grid)) sizes.covered.push_back(guard);
    }
    return sizes;
}

/// Queues one range of a grid, with the scratch memory and the further kernels that its atomics need.
class RangeLaunch {
public:
    RangeLaunch(const std::shared_ptr<const LoadedProgram>& loaded, const runtime::Dispatch& dispatch,
                uint32_t block_dim, bool deterministic)
        : loaded_(loaded),
          program_(loaded->program),
          dispatch_(dispatch),
          stream_(static_cast<Stream&>(dispatch.stream)),
          block_dim_(block_dim),
          deterministic_(deterministic),
          shared_bytes_(program_.shared_bytes) {}

    void queue(LaunchRange range) {
        range.object_table = reinterpret_cast<char*>(dispatch_.stream.device.object_table.load());
        llvm::SmallVector<const void*, 32> parameters{&range};
        std::byte* const block_counters =
            program_.schedule == Schedule::OrderedBlocks ? scratch(2 * sizeof(uint32_t)) : nullptr;
        if (block_counters) parameters.push_back(static_cast<const void*>(&block_counters));
        for (const ReductionArray& array : program_.reductions) targets_.push_back(make_target(array));
        for (const ReductionTarget& target : targets_) parameters.push_back(&target);
        for (const uint32_t offset : program_.arguments) parameters.push_back(&dispatch_.arguments[offset]);

        const CaptureState* const capture = stream_.get_capture_state();
        ReportChannel& report_channel = *(capture ? capture->report_channel : stream_.report_channel());
        {
            const auto lock = report_channel.lock();
            report_channel.register_launch(range, loaded_, dispatch_.options.output, capture != nullptr);
            launch(loaded_->entry(), block_count(range.threads), program_.schedule == Schedule::Serial ? 1 : block_dim_,
                   shared_bytes_, parameters.data());
        }
        for (const auto [array, target] : llvm::zip(program_.reductions, targets_)) {
            if (array.finalize_kernel.empty() || target.bytes == 0) continue;
            const uint64_t numbers = target.bytes / (bins_for(size_of(array.type)) * sizeof(uint64_t));
            const void* const parameter = &target;
            const uint64_t blocks =
                std::min<uint64_t>(llvm::divideCeil(numbers, finalize_block_dim), stream_.context.max_blocks);
            launch(loaded_->function(array.finalize_kernel), blocks, finalize_block_dim, 0, &parameter);
        }
    }

private:
    std::byte* scratch(size_t bytes) { return scratch_.emplace_back(stream_.allocate(bytes)).get(); }

    ReductionTarget make_target(const ReductionArray& array) {
        ReductionTarget target = describe_target(array, dispatch_);
        if (!array.finalize_kernel.empty()) target.cells = reinterpret_cast<char*>(scratch(target.bytes));
        if (array.is_copied) {
            target.shared = shared_bytes_;
            shared_bytes_ += llvm::alignTo(target.bytes, sizeof(uint64_t));
        }
        return target;
    }

    uint32_t block_count(uint32_t threads) const {
        if (program_.schedule == Schedule::Serial) return 1;
        const uint32_t needed = llvm::divideCeil(threads, block_dim_);
        if (program_.schedule != Schedule::GridStride) return needed;
        if (deterministic_) return std::min(needed, deterministic_blocks);
        int resident = 0;
        driver().occupancy(&resident, loaded_->entry(), program_.block_dim, shared_bytes_);
        return std::min<uint32_t>(needed, std::max(resident, 1) * stream_.context.multiprocessors);
    }

    void launch(FunctionHandle function, uint32_t blocks, uint32_t block_dim, uint32_t shared_bytes,
                const void* const* parameters) const {
        driver().launch(function, blocks, 1, 1, block_dim, 1, 1, shared_bytes, stream_.handle(), parameters, nullptr);
    }

    const std::shared_ptr<const LoadedProgram>& loaded_;
    const Program& program_;
    const runtime::Dispatch& dispatch_;
    Stream& stream_;
    uint32_t block_dim_;
    bool deterministic_;
    uint32_t shared_bytes_;
    llvm::SmallVector<ReductionTarget, 4> targets_;
    llvm::SmallVector<std::shared_ptr<std::byte>, 2> scratch_;
};

}  // namespace

Program generate_default_program(const ir::Kernel& kernel, int block_dim) {
    const KernelGenerator generator(kernel, get_default_cuda_specialization(kernel), block_dim);
    return generator.generate(get_default_sizes(generator));
}

Executable::Executable(Context& context, ir::Kernel kernel, runtime::CodeOptions options)
    : context_(context),
      kernel_(std::move(kernel)),
      options_(std::move(options)),
      arrays_(ir::get_array_arguments(*kernel_.entry)) {}

Target Executable::target() const {
    const std::string& name = options_.processor;
    Target target = name.empty() ? Target::for_gpu(context_.architecture) : Target::named(name, false);
    if (target.architecture > context_.architecture) {
        runtime::throw_argument_error("cuda:{} is sm_{}, and cannot run code for {}", context_.ordinal,
                                      context_.architecture, name);
    }
    target.is_cubin = target.architecture == context_.architecture;
    target.has_lines = options_.debugging != Debugging::None;
    return target;
}

Executable::SpecializationEntry& Executable::get_entry(const ir::Specialization& specialization) {
    return specializations_.get(specialization, [&] {
        return std::make_unique<SpecializationEntry>(KernelGenerator(kernel_, specialization, options_.block_dim));
    });
}

const Executable::Shared& Executable::loaded(SpecializationEntry& entry, const SizeSpecialization& sizes) {
    const auto accepts = [&](const Variant& variant) { return variant.is_generic || variant.sizes == sizes; };
    const auto compile = [&](bool is_generic, const Variant*) {
        Program program = entry.generator.generate(is_generic ? SizeSpecialization{} : sizes);
        return std::make_shared<Variant>(
            sizes, is_generic,
            std::make_shared<const LoadedProgram>(context_, std::move(program), target(), kernel_.sources));
    };
    return entry.variants.get(max_size_specializations, accepts, compile)->program;
}

const Executable::Shared& Executable::loaded_for(const runtime::Dispatch& dispatch) {
    ir::Specialization specialization =
        ir::specialize_for(arrays_, dispatch.arguments.data(), dispatch.grid, kernel_.options.block_dim);
    adapt_to_cuda(specialization, arrays_, dispatch.arguments.data());
    SpecializationEntry& entry = get_entry(specialization);
    return loaded(entry, specialize_sizes(entry.generator, dispatch));
}

void Executable::prepare() {
    SpecializationEntry& entry = get_entry(get_default_cuda_specialization(kernel_));
    loaded(entry, get_default_sizes(entry.generator));
}

void Executable::prepare(const runtime::Dispatch& dispatch) { loaded_for(dispatch); }

void Executable::run(const runtime::Dispatch& dispatch) {
    uint64_t threads = 1;
    for (const int32_t extent : dispatch.grid) threads *= extent;
    if (threads == 0) return;
    const Shared& program = loaded_for(dispatch);
    const uint64_t block_dim = program->choose_block_dim(threads);
    const uint64_t step = std::min<uint64_t>(max_range_threads / block_dim, context_.max_blocks) * block_dim;
    const Context::Guard guard(context_);
    for (uint64_t first = 0; first < threads; first += step) {
        RangeLaunch(program, dispatch, block_dim, kernel_.options.deterministic)
            .queue(make_launch_range(dispatch.grid, first, std::min(step, threads - first)));
    }
}

}  // namespace weft::cuda
