// Stockham's algorithm, with one round for each factor of the length.

#include "builtins/tiles/fourier.h"

#include <numbers>

#include "ir/core/tile_ops.h"

namespace weft::builtins::tiles {
namespace {

using Complex = Vec;

/// A shorter row has too few butterflies to fill half a vector.
constexpr int min_butterfly_size = 16;

Complex multiply_complex(const Complex& a, const Complex& b) {
    return {a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]};
}

/// The state between two rounds: each row holds the transforms, of length `frequency_count`, of its `sequence_count`
/// interleaved subsequences. The longer axis is contiguous, so that a round accesses whole vectors.
struct PartialTransform {
    Tile rows;
    int frequency_count, sequence_count;

    bool has_contiguous_frequencies() const { return frequency_count > sequence_count; }

    ir::Values get_indices(ir::Value row, ScalarExpr frequency, ScalarExpr sequence) const {
        return {row, (has_contiguous_frequencies() ? sequence * frequency_count + frequency
                                                   : frequency * sequence_count + sequence)
                         .value()};
    }

    Complex load(ir::Value row, ScalarExpr frequency, ScalarExpr sequence) const {
        return {*rows.context, rows.get(get_indices(row, frequency, sequence)).scalars};
    }
};

class FourierTransform {
public:
    FourierTransform(const Tile& tile, int direction)
        : context_(*tile.context),
          size_(tile.shape.back()),
          direction_(direction),
          roots_(Tile::allocate(context_, tile.element, {size_})) {
        fill_roots();
    }

    PartialTransform run_round(const PartialTransform& input) const {
        int radix = input.sequence_count % 4 == 0 ? 4 : 2;
        while (input.sequence_count % radix != 0) ++radix;
        const PartialTransform output{Tile::allocate(context_, roots_.element, input.rows.shape),
                                      input.frequency_count * radix, input.sequence_count / radix};
        radix % 2 == 0 && size_ >= min_butterfly_size ? apply_butterflies(input, output, radix)
                                                      : apply_sums(input, output, radix);
        return output;
    }

private:
    ir::TypedValue to_element(const Complex& number) const { return {roots_.element, number.values()}; }
    Complex load_root(ScalarExpr index) const { return {context_, roots_.get(index.value()).scalars}; }

    /// Multiplies by the fourth root of unity.
    Complex rotate(const Complex& number) const {
        return direction_ > 0 ? Complex{-number[1], number[0]} : Complex{number[1], -number[0]};
    }

    /// Evaluates the roots of unity of the first quadrant, if the length allows it, and rotates them into the others.
    void fill_roots() const {
        const int sector_count = size_ % 4 == 0 ? 4 : 1, sector_size = size_ / sector_count;
        ir::tiles::emit_for_all(context_.b, context_.b.i32(sector_size), [&](ir::ValueList at) {
            const ScalarExpr index(context_, at[0]);
            const ScalarExpr angle = select(index * 2 > size_, index - size_, index).to(roots_.element.scalar()) *
                                     (direction_ * 2 * std::numbers::pi / size_);
            Complex root{cos(angle), sin(angle)};
            for (int sector = 0; sector < sector_count; ++sector, root = rotate(root))
                roots_.set((index + sector * sector_size).value(), to_element(root));
        });
    }

    /// For a radix of 2 or 4, each iteration computes all the outputs that share their inputs.
    void apply_butterflies(const PartialTransform& input, const PartialTransform& output, int radix) const {
        ir::Builder& b = context_.b;
        const bool is_frequency_last = input.frequency_count > output.sequence_count;
        ir::Values extents{b.i32(input.rows.shape[0]), b.i32(input.frequency_count), b.i32(output.sequence_count)};
        if (is_frequency_last) std::swap(extents[1], extents[2]);
        ir::tiles::emit_for_all(b, extents, [&](ir::ValueList at) {
            const ScalarExpr frequency(context_, at[is_frequency_last ? 2 : 1]);
            const ScalarExpr sequence(context_, at[is_frequency_last ? 1 : 2]);
            std::vector<Complex> terms;
            for (int n = 0; n < radix; ++n) {
                const int offset = n * output.sequence_count;
                const Complex term = input.load(at[0], frequency, sequence + offset);
                const bool has_twiddle = n > 0 && input.frequency_count > 1;
                terms.push_back(has_twiddle ? multiply_complex(term, load_root(frequency * offset)) : term);
            }
            for (const auto [n, sum] : llvm::enumerate(compute_butterfly(terms))) {
                const int offset = static_cast<int>(n) * input.frequency_count;
                output.rows.set(output.get_indices(at[0], frequency + offset, sequence), to_element(sum));
            }
        });
    }

    std::vector<Complex> compute_butterfly(const std::vector<Complex>& x) const {
        if (x.size() == 2) return {x[0] + x[1], x[0] - x[1]};
        const Complex even_sum = x[0] + x[2], even_difference = x[0] - x[2];
        const Complex odd_sum = x[1] + x[3], odd_difference = rotate(x[1] - x[3]);
        return {even_sum + odd_sum, even_difference + odd_difference, even_sum - odd_sum,
                even_difference - odd_difference};
    }

    /// For any radix, each iteration sums the terms of one output in a loop.
    void apply_sums(const PartialTransform& input, const PartialTransform& output, int radix) const {
        output.rows.fill([&](ir::ValueList at) {
            const ScalarExpr index(context_, at[1]);
            const auto [frequency, sequence] =
                output.has_contiguous_frequencies()
                    ? std::pair(index % output.frequency_count, index / output.frequency_count)
                    : std::pair(index / output.sequence_count, index % output.sequence_count);
            const ScalarExpr root_step = frequency * output.sequence_count;
            const auto load_term = [&](ScalarExpr n) {
                return input.load(at[0], frequency % input.frequency_count, sequence + n * output.sequence_count);
            };
            const auto add_term = [&](ScalarExpr n, const Vec& state) {
                const ScalarExpr root_index = state[2], next = root_index + root_step;
                return join({state.slice(0, 2) + multiply_complex(load_term(n + 1), load_root(root_index)),
                             select(next < size_, next, next - size_)});
            };
            const Vec initial = join({load_term(index.like(0)), root_step});
            return to_element(repeat(index.like(radix - 1), initial, add_term).slice(0, 2));
        });
    }

    const Context& context_;
    int size_, direction_;
    Tile roots_;
};

}  // namespace

Tile compute_fourier_transform(const Tile& tile, int direction) {
    const int size = tile.shape.back();
    const FourierTransform transform(tile, direction);
    PartialTransform state{tile.dense().reshaped({tile.count() / size, size}), 1, size};
    while (state.sequence_count > 1) state = transform.run_round(state);
    return state.rows.reshaped(tile.shape);
}

}  // namespace weft::builtins::tiles
