#include "runtime/cpu/races/checked_executable.h"

#include <algorithm>

#include "ir/launch/callback.h"
#include "runtime/core/errors.h"
#include "runtime/cpu/executable.h"
#include "runtime/cpu/races/race_detector.h"

namespace weft::cpu::races {
namespace {

/// The source locations of the two accesses of a race, in either order.
struct LocationPair {
    ir::Location first, second;

    bool operator==(const LocationPair& other) const {
        return (first == other.first && second == other.second) || (first == other.second && second == other.first);
    }
};

class CheckedExecutable final : public runtime::Executable {
public:
    CheckedExecutable(const ir::Kernel& kernel, const runtime::CodeOptions& options)
        : kernel_(kernel), options_(options), arrays_(ir::get_array_arguments(*kernel.entry)) {}

    void prepare() override {
        get_variant(get_default_specialization(*kernel_.entry, kernel_.options.block_dim)).executable.prepare();
    }

    void prepare(const runtime::Dispatch& dispatch) override {
        Variant& variant = get_variant(dispatch);
        const ArgumentBlock arguments = extend_arguments(variant, dispatch, nullptr);
        variant.executable.prepare({arguments, dispatch.grid, dispatch.options, dispatch.stream});
    }

    void run(const runtime::Dispatch& dispatch) override {
        Variant& variant = get_variant(dispatch);
        if (variant.instrumented.sites.empty()) return variant.executable.run(dispatch);
        const int64_t thread_count = std::ranges::fold_left(dispatch.grid, int64_t{1}, std::multiplies());
        if (thread_count > INT32_MAX) {
            runtime::throw_argument_error("races can be checked among at most {} threads, but the grid has {}",
                                          INT32_MAX, thread_count);
        }
        RaceDetector detector(variant.instrumented, thread_count);
        const ArgumentBlock arguments = extend_arguments(variant, dispatch, &detector);
        LaunchOptions options = dispatch.options;
        // More workers would only contend for the lock of the synchronization events.
        if (variant.instrumented.has_synchronization) options.threads = 1;
        variant.executable.run({arguments, dispatch.grid, options, dispatch.stream});
        report_races(detector.finish(), dispatch);
    }

private:
    using ArgumentBlock = llvm::SmallVector<std::byte, 512>;

    struct Variant {
        Variant(ir::races::InstrumentedKernel kernel, const runtime::CodeOptions& options)
            : instrumented(std::move(kernel)), executable(instrumented.kernel, options) {}

        ir::races::InstrumentedKernel instrumented;
        cpu::Executable executable;
    };

    Variant& get_variant(const ir::Specialization& specialization) {
        return variants_.get(specialization, [&] {
            const runtime::ForkGuard guard;
            auto variant = std::make_unique<Variant>(ir::races::instrument_kernel(kernel_, specialization), options_);
            if (variant->instrumented.sites.size() > ShadowSlot::max_site_count)
                throw ir::CompileError(kernel_.entry->info.location, "this kernel has too many accesses to check");
            return variant;
        });
    }

    Variant& get_variant(const runtime::Dispatch& dispatch) {
        return get_variant(
            specialize_for(arrays_, dispatch.arguments.data(), dispatch.grid, kernel_.options.block_dim));
    }

    static ArgumentBlock extend_arguments(const Variant& variant, const runtime::Dispatch& dispatch,
                                          RaceDetector* detector) {
        ArgumentBlock arguments(dispatch.arguments.begin(), dispatch.arguments.end());
        if (variant.instrumented.sites.empty()) return arguments;
        const ir::Callback callback = RaceDetector::handle_callback;
        const std::array added{reinterpret_cast<uint64_t>(callback), reinterpret_cast<uint64_t>(detector)};
        arguments.resize(llvm::alignTo(arguments.size(), alignof(uint64_t)));
        llvm::append_range(arguments, std::as_bytes(std::span(added)));
        return arguments;
    }

    void report_races(const std::vector<Race>& races, const runtime::Dispatch& dispatch) {
        if (races.empty()) return;
        const auto& on_race = dispatch.options.on_race;
        std::vector<ir::Diagnostic> diagnostics;
        std::vector<LocationPair> thrown;
        std::unique_lock lock(mutex_);
        std::vector<LocationPair>& reported = on_race ? reported_ : thrown;
        for (const Race& race : races) {
            const LocationPair locations{race.earlier.site->location, race.later.site->location};
            if (std::ranges::contains(reported, locations)) continue;
            reported.push_back(locations);
            diagnostics.push_back(describe_race(race, dispatch.arguments.data(), dispatch.grid));
            diagnostics.back().note(fmt::format("in kernel '{}'", kernel_.entry->info.name));
        }
        lock.unlock();
        if (!on_race) throw KernelFault(runtime::to_public(diagnostics));
        for (const Diagnostic& diagnostic : runtime::to_public(diagnostics)) on_race(diagnostic);
    }

    ir::Kernel kernel_;
    runtime::CodeOptions options_;
    std::vector<ir::ArrayArgument> arrays_;
    runtime::SpecializationCache<Variant> variants_;
    runtime::Mutex mutex_;
    /// What `LaunchOptions::on_race` has received. Guarded by `mutex_`.
    std::vector<LocationPair> reported_;
};

}  // namespace

std::shared_ptr<runtime::Executable> load_with_race_checks(const ir::Kernel& kernel,
                                                           const runtime::CodeOptions& options) {
    return std::make_shared<CheckedExecutable>(kernel, options);
}

}  // namespace weft::cpu::races
