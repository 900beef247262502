#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <functional>

#include "runtime/array/array.h"

namespace weft::runtime {

/// Returns the array that replaces a strided array, which may be that array itself.
using ArrayMap = llvm::function_ref<Array(const Array&)>;

/// One operation on a tape. Its lists hold strided arrays.
class Step {
public:
    virtual ~Step() = default;

    /// All that the step reads or writes, what it may write, and what its adjoint reads as the step left it.
    std::vector<Array> used, written, read_by_adjoint;

    /// The subject of a sentence in a message.
    virtual std::string describe() const = 0;
    /// Whether `run_again` repeats the step's writes. If not, it does nothing.
    virtual bool can_run_again() const { return true; }
    /// Runs the step again, without printing, and saves what its adjoint needs.
    virtual void run_again() {}
    virtual void run_backward() = 0;
    /// The size of the values that the step itself has saved.
    virtual size_t get_saved_bytes() const { return 0; }
    /// Returns the step with its arrays replaced by ones with the same elements and other gradients. Throws
    /// `ArgumentError` if its adjoint would need something that this step did not save.
    virtual std::unique_ptr<Step> rebind(ArrayMap map) const = 0;
};

/// The replacement of all elements of `to`, by those of `from`, by the value `fill`, or by unknown values.
class TransferStep final : public Step {
public:
    TransferStep(Array to, std::optional<Array> from, std::optional<Value> fill);

    std::string describe() const override { return "a transfer"; }
    bool can_run_again() const override { return from_ || fill_; }
    void run_again() override;
    void run_backward() override;
    std::unique_ptr<Step> rebind(ArrayMap map) const override;

private:
    bool propagates_gradient() const;

    Array to_;
    std::optional<Array> from_;
    std::optional<Value> fill_;
};

/// A step whose adjoint is a function of the host.
class CallbackStep final : public Step {
public:
    CallbackStep(std::function<void()> adjoint, const std::vector<Array>& arrays);
    /// For the steps of another tape, which preserves what their adjoints read.
    CallbackStep(std::function<void()> adjoint, std::span<const std::unique_ptr<Step>> steps);

    std::string describe() const override { return "a custom adjoint"; }
    void run_backward() override { adjoint_(); }
    std::unique_ptr<Step> rebind(ArrayMap map) const override;

private:
    std::function<void()> adjoint_;
};

}  // namespace weft::runtime
