#pragma once

#include "weft/tape.h"

namespace weft {

namespace runtime {
struct TangentState;
}

/// Forward-mode differentiation: the derivatives of arrays along one or more directions of the inputs. Every array's
/// tangent is zero until it is set or computed; arrays need no gradients. One thread at a time may use the object,
/// which keeps the arrays that have tangents alive.
///
///     Tangents tangents;
///     tangents.set(x, v);
///     tangents.propagate([&] { simulate(x, y); });
///     tangents.get(y);  // The Jacobian of y with respect to x, times v.
///
/// A tape can record the propagation. Its backward pass from a tangent then computes second derivatives, and arrays
/// without gradients are constants, as they are to the tape.
class WEFT_API Tangents : public Handle<runtime::TangentState> {
public:
    /// Each launch computes all `direction_count` directions, from 1 to 64.
    explicit Tangents(int direction_count = 1);

    int get_direction_count() const;
    /// Copies `tangent`, which has the shape and element type of `array`, to the tangent of `array`.
    void set(const Array& array, const Array& tangent, int direction = 0) const;
    /// Returns the tangent of `array`. It is a view, which later work may or may not update; clone it to keep it.
    Array get(const Array& array, int direction = 0) const;

    /// Calls `work`. Its launches, fills and copies on this thread also compute tangents. See also `TangentScope`.
    template <class Work>
    void propagate(const Work& work) const;
};

/// During its lifetime, this thread's work also computes `tangents`. Scopes do not nest.
class WEFT_API TangentScope {
public:
    explicit TangentScope(Tangents tangents);
    ~TangentScope();
    TangentScope(const TangentScope&) = delete;
    TangentScope& operator=(const TangentScope&) = delete;

private:
    Tangents tangents_;
};

template <class Work>
void Tangents::propagate(const Work& work) const {
    const TangentScope scope(*this);
    work();
}

/// A vector in the space of an input's initial contents.
struct Direction {
    Array array;
    Array tangent;
};

/// Calls `work` once, and returns the Hessian of `loss` times a vector: one new array for each of `directions`, whose
/// arrays must have gradients. `loss` is an array of one float that `work` writes. No gradient changes.
WEFT_API std::vector<Array> compute_hessian_vector_product(const std::function<void()>& work, const Array& loss,
                                                           const std::vector<Direction>& directions);

}  // namespace weft
