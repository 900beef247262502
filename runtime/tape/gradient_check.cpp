#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <cstring>
#include <random>

#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/tape/array_buffers.h"
#include "runtime/tape/memory_ranges.h"
#include "weft/tangents.h"

namespace weft {
namespace {

double get_epsilon(ir::Scalar type) {
    return type == ir::Scalar::F64   ? 0x1p-52
           : type == ir::Scalar::F32 ? 0x1p-23
           : type == ir::Scalar::F16 ? 0x1p-10
                                     : 0x1p-7;
}

/// A copy of an array on the host, seen as the list of its floats.
class Floats {
public:
    explicit Floats(const Array& of) : array(of.to(Device())) {
        for (const ir::ScalarField& part : of.state().type.element().scalars()) {
            if (ir::is_float(part.type)) parts_.push_back(part);
        }
    }

    size_t size() const { return array.size() * parts_.size(); }
    size_t per_element() const { return parts_.size(); }
    ir::Scalar type(size_t n) const { return parts_[n % parts_.size()].type; }

    double operator[](size_t n) const {
        ir::Constant number{type(n)};
        std::memcpy(&number.bits, get_address(n), ir::size_of(number.type));
        return number.as_float();
    }
    void set(size_t n, double value) const {
        const ir::Constant number = ir::Constant::of_float(type(n), value);
        std::memcpy(get_address(n), &number.bits, ir::size_of(number.type));
    }

    Array array;

private:
    std::byte* get_address(size_t n) const {
        return array.state().data() + n / parts_.size() * array.state().element_size() +
               parts_[n % parts_.size()].offset;
    }

    std::vector<ir::ScalarField> parts_;
};

using Kind = GradientComparison::Kind;

struct Subject {
    size_t position;
    Array array;
    Floats weights;
};

/// The difference quotients on the two sides of a point, and a bound on their rounding error.
struct Estimate {
    double left = 0, right = 0, noise = 0;

    double get_mean() const { return (left + right) / 2; }
};

/// Finds the component of one array whose derivative is furthest from its estimate.
class Verdict {
public:
    Verdict(const Subject& subject, Kind kind, double tolerance)
        : worst_{.array = subject.position, .kind = kind},
          per_element_(subject.weights.per_element()),
          tolerance_(tolerance) {}

    void add(size_t component, double derivative, const Estimate& estimate) {
        ++worst_.tried;
        const double difference = estimate.get_mean(), miss = std::abs(derivative - difference);
        const double magnitude = std::max(std::abs(derivative), std::abs(difference));
        // At a kink, any derivative between those of the two sides is correct.
        const double allowed = tolerance_ * magnitude + std::abs(estimate.left - estimate.right) / 2 + estimate.noise;
        const bool is_undefined = !std::isfinite(difference);
        const double error = is_undefined || miss == 0 ? 0 : std::isfinite(miss) ? miss / allowed : HUGE_VAL;
        if (!is_undefined) {
            max_noise_ = std::max(max_noise_, estimate.noise);
            max_magnitude_ = std::max({max_magnitude_, magnitude, std::abs(estimate.left), std::abs(estimate.right)});
        }
        if (error <= max_error_) return;
        max_error_ = error;
        worst_.element = component / per_element_;
        worst_.component = component % per_element_;
        worst_.gradient = derivative;
        worst_.difference = difference;
    }

    GradientComparison get_result() const {
        GradientComparison result = worst_;
        result.agrees = max_error_ <= 1;
        result.is_conclusive = !result.agrees || max_noise_ <= max_magnitude_ / 2;
        return result;
    }

private:
    GradientComparison worst_;
    size_t per_element_;
    double tolerance_, max_error_ = -1, max_noise_ = 0, max_magnitude_ = 0;
};

class GradientCheck {
public:
    GradientCheck(const std::function<void()>& work, const std::vector<Array>& arrays,
                  const GradientCheckOptions& options)
        : work_(work), options_(options), random_(options.seed) {
        runtime::ArraySet seen;
        for (const auto& [position, given] : llvm::enumerate(arrays)) {
            const Array array = given.base();
            for (const Array& strided : runtime::get_strided_arrays(array)) {
                if (seen.overlaps_any(strided))
                    runtime::throw_argument_error("the arrays of a gradient check must not share elements");
                seen.add(strided);
            }
            starts_.emplace_back(array, array.clone());
            if (!runtime::is_differentiable(array)) continue;
            gradient_starts_.emplace_back(array.grad(), array.grad().clone());
            const Floats& weights = subjects_.emplace_back(Subject{position, array, Floats(array)}).weights;
            for (size_t n = 0; n < weights.size(); ++n) {
                weights.set(n, std::uniform_real_distribution(0.5, 1.5)(random_) * (random_() % 2 ? 1 : -1));
                precision_ = std::max(precision_, get_epsilon(weights.type(n)));
            }
        }
        if (subjects_.empty())
            runtime::throw_argument_error("a gradient check needs an array of floats with gradients");
    }

    std::vector<GradientComparison> run() {
        const std::vector<Floats> gradients = differentiate();
        finals_ = read_contents();
        std::vector<GradientComparison> comparisons, tangent_comparisons;
        for (const auto [subject, gradient] : llvm::zip_equal(subjects_, gradients)) {
            Verdict reverse(subject, Kind::Gradient, get_tolerance()), forward(subject, Kind::Tangent, get_tolerance());
            const size_t size = gradient.size(), count = std::min<size_t>(size, options_.samples);
            for (size_t sample = 0; sample < count; ++sample) {
                const size_t first = sample * size / count;
                const size_t component = first + random_() % ((sample + 1) * size / count - first);
                const Estimate estimate = estimate_derivative(subject, component, gradient[component]);
                reverse.add(component, gradient[component], estimate);
                if (options_.checks_forward_mode) forward.add(component, compute_tangent(subject, component), estimate);
            }
            comparisons.push_back(reverse.get_result());
            tangent_comparisons.push_back(forward.get_result());
        }
        if (!options_.checks_forward_mode) return comparisons;
        comparisons.append_range(tangent_comparisons);
        comparisons.append_range(compare_hessian_vector_product(gradients));
        return comparisons;
    }

    void restore_arrays() const {
        restore(starts_);
        restore(gradient_starts_);
    }

private:
    using Starts = std::vector<std::pair<Array, Array>>;

    static void restore(const Starts& starts) {
        for (const auto& [array, contents] : starts) array.copy_from(contents);
    }

    std::vector<Floats> read_contents() const {
        std::vector<Floats> all;
        all.reserve(subjects_.size());
        for (const Subject& subject : subjects_) all.emplace_back(subject.array);
        return all;
    }

    double get_step() const { return options_.step > 0 ? options_.step : std::cbrt(precision_); }
    double get_tolerance() const { return options_.tolerance > 0 ? options_.tolerance : 2 * std::cbrt(precision_); }

    /// The gradients of the weighted sum of the final contents or, given `tangents`, of their tangents.
    std::vector<Floats> differentiate(const Tangents* tangents = nullptr) const {
        const Tape tape;
        tape.record([&] { tangents ? tangents->propagate(work_) : work_(); });
        tape.zero();
        for (const Subject& subject : subjects_) {
            subject.array.grad().zero();
            const Array seeded = tangents ? tangents->get(subject.array) : subject.array;
            if (seeded.has_grad()) seeded.grad().copy_from(subject.weights.array);
        }
        tape.backward();
        std::vector<Floats> gradients;
        gradients.reserve(subjects_.size());
        for (const Subject& subject : subjects_) gradients.emplace_back(subject.array.grad());
        return gradients;
    }

    /// The derivative of the weighted sum with respect to one component, in forward mode.
    double compute_tangent(const Subject& subject, size_t component) const {
        restore(starts_);
        const Floats direction(subject.array);
        direction.array.zero();
        direction.set(component, 1);
        const Tangents tangents;
        tangents.set(subject.array, direction.array);
        // On a tape, arrays without gradients are constants, as they are to reverse mode.
        Tape().record([&] { tangents.propagate(work_); });
        double sum = 0;
        for (const Subject& other : subjects_) {
            const Floats tangent(tangents.get(other.array));
            for (size_t n = 0; n < tangent.size(); ++n) sum += other.weights[n] * tangent[n];
        }
        return sum;
    }

    /// The difference quotient for one component and a relative `step`. Adds its rounding error to `noise`.
    double compute_quotient(const Subject& subject, size_t component, double step, double& noise) const {
        restore(starts_);
        const Floats moved(subject.array);
        const double start = moved[component];
        moved.set(component, start + step * std::max(1.0, std::abs(start)));
        subject.array.copy_from(moved.array);
        work_();
        const double distance = moved[component] - start;
        double quotient = 0;
        for (const auto& [other, before, after] : llvm::zip(subjects_, finals_, read_contents())) {
            for (size_t n = 0; n < after.size(); ++n) {
                if (after[n] == before[n] || (std::isnan(after[n]) && std::isnan(before[n]))) continue;
                quotient += other.weights[n] * (after[n] - before[n]) / distance;
                noise += 2 * precision_ * std::abs(after[n] / distance);
            }
        }
        return quotient;
    }

    /// Enlarges the default step while rounding hides the change in the results.
    Estimate estimate_derivative(const Subject& subject, size_t component, double gradient) const {
        constexpr double max_step = 0.25;
        const auto estimate_with = [&](double step) {
            Estimate estimate;
            estimate.left = compute_quotient(subject, component, -step, estimate.noise);
            estimate.right = compute_quotient(subject, component, step, estimate.noise);
            // Rounding may also have absorbed a change in the largest result.
            if (estimate.get_mean() != gradient) estimate.noise += precision_ * get_max_magnitude(finals_) / step;
            return estimate;
        };
        const auto is_noisy = [&](const Estimate& estimate) {
            return estimate.noise >
                   std::max({std::abs(gradient), std::abs(estimate.left), std::abs(estimate.right)}) / 4;
        };
        double step = get_step();
        Estimate estimate = estimate_with(step);
        if (options_.step > 0) return estimate;
        while (is_noisy(estimate) && step < max_step) estimate = estimate_with(step = std::min(8 * step, max_step));
        if (std::abs(estimate.get_mean() - gradient) <= get_tolerance() * std::abs(gradient) + estimate.noise)
            return estimate;
        // The step may span several kinks, or a region of high curvature.
        const Estimate refined = estimate_with(step / 4);
        return is_noisy(refined) ? estimate : refined;
    }

    static double get_max_magnitude(const std::vector<Floats>& arrays) {
        double magnitude = 0;
        for (const Floats& floats : arrays) {
            for (size_t n = 0; n < floats.size(); ++n)
                magnitude = std::isfinite(floats[n]) ? std::max(magnitude, std::abs(floats[n])) : magnitude;
        }
        return magnitude;
    }

    /// Compares the product along a random direction with differences of `gradients`.
    std::vector<GradientComparison> compare_hessian_vector_product(const std::vector<Floats>& gradients) {
        restore(starts_);
        const Tangents tangents;
        const std::vector<Floats> directions = read_contents();
        for (const auto [subject, direction] : llvm::zip_equal(subjects_, directions)) {
            for (size_t n = 0; n < direction.size(); ++n)
                direction.set(
                    n, std::uniform_real_distribution(-1.0, 1.0)(random_) * std::max(1.0, std::abs(direction[n])));
            tangents.set(subject.array, direction.array);
        }
        const std::vector<Floats> products = differentiate(&tangents);
        const auto differentiate_at = [&](double step) {
            restore(starts_);
            for (const auto [subject, direction] : llvm::zip_equal(subjects_, directions)) {
                const Floats moved(subject.array);
                for (size_t n = 0; n < moved.size(); ++n) moved.set(n, moved[n] + step * direction[n]);
                subject.array.copy_from(moved.array);
            }
            return differentiate();
        };
        const double step = get_step();
        const std::vector<Floats> left = differentiate_at(-step), right = differentiate_at(step);
        // Each component of a gradient is a sum of terms that may be as large as any of them.
        const double noise = 16 * precision_ * (get_max_magnitude(gradients) + get_max_magnitude(products)) / step;
        std::vector<GradientComparison> comparisons;
        for (size_t array = 0; array < subjects_.size(); ++array) {
            Verdict verdict(subjects_[array], Kind::HessianVectorProduct, get_tolerance());
            for (size_t n = 0; n < products[array].size(); ++n) {
                const double middle = gradients[array][n], before = left[array][n], after = right[array][n];
                const bool is_constant = before == middle && after == middle && products[array][n] == 0;
                verdict.add(n, products[array][n],
                            {(middle - before) / step, (after - middle) / step, is_constant ? 0 : noise});
            }
            comparisons.push_back(verdict.get_result());
        }
        return comparisons;
    }

    const std::function<void()>& work_;
    const GradientCheckOptions& options_;
    std::mt19937_64 random_;
    Starts starts_, gradient_starts_;
    std::vector<Subject> subjects_;
    std::vector<Floats> finals_;
    double precision_ = 0;
};

}  // namespace

std::vector<GradientComparison> check_gradients(const std::function<void()>& work, const std::vector<Array>& arrays,
                                                const GradientCheckOptions& options) {
    if (options.samples < 1 || !(options.step >= 0) || !(options.tolerance >= 0))
        runtime::throw_argument_error(
            "a gradient check needs at least one sample, and a step and tolerance that are not negative");
    const runtime::PauseRecordingScope paused;
    GradientCheck check(work, arrays, options);
    try {
        std::vector<GradientComparison> comparisons = check.run();
        check.restore_arrays();
        return comparisons;
    } catch (...) {
        check.restore_arrays();
        throw;
    }
}

}  // namespace weft
