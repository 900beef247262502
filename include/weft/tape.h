#pragma once

#include "weft/kernel.h"

namespace weft {

namespace runtime {
struct TapeState;
}

/// The gradient of some loss by each element of `array` as the recording left it.
struct Seed {
    Array array;
    Array gradient;
};

/// Records launches, and fills and copies of arrays, to run their adjoints in reverse order. Gradients flow through
/// the arrays that have them. One thread at a time may use a tape.
///
///     Tape tape;
///     tape.record([&] { simulate(x, loss); });
///     tape.backward(loss);  // x.grad() now holds the gradient by what x held before.
class WEFT_API Tape : public Handle<runtime::TapeState> {
public:
    Tape();

    /// Does the work, adding what it does on this thread to the tape. See also `Recording`.
    template <class Work>
    void record(const Work& work) const;

    /// Adds a step of the host's own. The backward pass calls `adjoint` in its turn, with `arrays` as they now are.
    void record_adjoint(std::function<void()> adjoint, const std::vector<Array>& arrays) const;

    /// Makes the adjoints of the launches that have read `arrays` use their present contents, if they have since been
    /// changed off the tape. That reaches back to the last step that wrote each array, or that has it in a custom
    /// adjoint. A residual that was recorded before a solver ran is then differentiated at the solution.
    void relinearize(const std::vector<Array>& arrays) const;

    /// Adds the whole recording of `other`, which was made since this tape's last step, as one step.
    void append(const Tape& other) const;

    /// Whether a step of the tape uses elements of `array` together with its gradients.
    bool uses(const Array& array) const;

    /// Replaces the gradients of arrays on the tape. The second array of each pair has the elements of the first, with
    /// the new gradients; views of the first follow it. The first need not have gradients, if the adjoints then need
    /// nothing that was not saved. After an error the tape is unchanged.
    void replace_gradients(const std::vector<std::pair<Array, Array>>& replacements) const;

    /// Gives the arrays that the recording changed the gradients by their first contents, and adds to the gradients of
    /// those that it only read. Arrays that were overwritten hold their earlier contents for part of the call.
    void backward(const std::vector<Seed>& seeds) const;
    /// Runs the backward pass from `loss`, an array of one float, with a seed of 1.
    void backward(const Array& loss) const;
    /// Runs the backward pass with the current contents of the gradients as the seeds.
    void backward() const;

    /// After a backward pass, one warning for each input whose gradient is all zero, and would have flowed through an
    /// array that has no gradients.
    std::vector<Diagnostic> get_warnings() const;

    /// Zeroes the gradients of every array on the tape.
    void zero() const;
    /// Discards the recording.
    void clear() const;
    /// Calls `zero`, then `clear`.
    void reset() const;

    /// Limits `saved_bytes` for what is recorded from now on, which must be all of the tape; 0 removes the limit. The
    /// tape then keeps checkpoints, and its backward pass runs launches again. Launches run in deterministic mode.
    void set_memory_budget(size_t bytes) const;

    /// What the tape holds for its backward pass: values that launches saved, and copies of overwritten arrays.
    size_t saved_bytes() const;
    /// The memory that it keeps, also after `reset`, to use again in each launch: for the states of loops, mostly.
    size_t scratch_bytes() const;
};

/// While it lives, this thread's work goes on the tape. Recordings do not nest.
class WEFT_API Recording {
public:
    /// Each replay of a graph clears the tape before the first recording that it has captured, unless `replays_append`.
    explicit Recording(Tape tape, bool replays_append = false);
    ~Recording();
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;

private:
    Tape tape_;
};

template <class Work>
void Tape::record(const Work& work) const {
    const Recording recording(*this);
    work();
}

/// Lets tapes preserve the contents of `array` before the host writes to it through a pointer. Without this call, a
/// backward pass that needs the overwritten contents throws `ArgumentError`.
WEFT_API void announce_write(const Array& array);

/// The address that `Array::data` returns, in a pointer that keeps the array alive. Tapes look for the host's writes
/// only until its last copy is destroyed, whereas after `data()` they always do.
WEFT_API std::shared_ptr<void> share_data(const Array& array);

struct GradientCheckOptions {
    /// The maximum number of components of each array to test. They are drawn at random if it has more.
    int samples = 64;
    /// The change to a component, relative to the larger of it and 1. Zero suits it to the array's precision.
    double step = 0;
    /// The relative error that passes. Zero suits it to the least precise array.
    double tolerance = 0;
    unsigned seed = 0;
    /// Also compares forward mode with reverse mode, and Hessian-vector products with differences of gradients.
    bool checks_forward_mode = false;
};

/// How the gradient of one array compares with finite differences, at the component where it does worst.
struct GradientComparison {
    size_t array;       ///< Its position among those given.
    int64_t tried = 0;  ///< The number of components.
    int64_t element = 0;
    int component = 0;
    double gradient = 0;
    double difference = 0;
    /// Whether no component differs by more than the tolerance and the rounding error of the differences.
    bool agrees = true;
    /// False if that rounding error is as large as the gradients, so that agreement means nothing.
    bool is_conclusive = true;
    /// What `gradient` is: a gradient, the same derivative from forward mode, or a Hessian-vector product.
    enum class Kind { Gradient, Tangent, HessianVectorProduct } kind = Kind::Gradient;
};

/// Compares the gradients of a random weighted sum of the arrays' final contents with finite differences, for each
/// array that has gradients. `arrays` must include all that `work` changes. They and their gradients end as they began.
WEFT_API std::vector<GradientComparison> check_gradients(const std::function<void()>& work,
                                                         const std::vector<Array>& arrays,
                                                         const GradientCheckOptions& options = {});

}  // namespace weft
