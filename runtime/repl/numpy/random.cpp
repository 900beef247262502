// Random numbers. A seed gives the streams that it gives in NumPy and in Python's `random`.
#include <cmath>
#include <random>

#include "runtime/repl/numpy/ndarray.h"

namespace weft::repl {
namespace {

/// O'Neill's PCG64 (XSL RR 128/64) for `np.random.default_rng`, or the Mersenne Twister for the older interfaces.
class BitGenerator {
public:
    using Wide = __uint128_t;

    BitGenerator(Wide seed, Wide stream) : increment_(stream << 1 | 1) {
        state_ = (increment_ + seed) * multiplier + increment_;
    }
    explicit BitGenerator(const std::mt19937& twister) : twister_(twister) {}

    uint64_t next_64() {
        if (twister_) {
            const uint64_t high = (*twister_)();
            return high << 32 | (*twister_)();
        }
        state_ = state_ * multiplier + increment_;
        return std::rotr(static_cast<uint64_t>(state_ >> 64) ^ static_cast<uint64_t>(state_),
                         static_cast<int>(state_ >> 122));
    }

    uint32_t next_32() {
        if (twister_) return (*twister_)();
        if (spare_half_) return *std::exchange(spare_half_, {});
        const uint64_t bits = next_64();
        spare_half_ = bits >> 32;
        return bits;
    }

    double next_uniform() {
        if (!twister_) return (next_64() >> 11) * 0x1p-53;
        const uint64_t high = next_32() >> 5;
        return (high << 26 | next_32() >> 6) * 0x1p-53;
    }

    double next_normal() { return twister_ ? draw_polar() : draw_ziggurat(); }

    /// From 0 to `maximum` inclusive, by rejecting masked bits.
    uint64_t next_masked(uint64_t maximum) {
        if (maximum == 0) return 0;
        const uint64_t mask = UINT64_MAX >> std::countl_zero(maximum);
        for (;;) {
            if (const uint64_t value = (maximum > UINT32_MAX ? next_64() : next_32()) & mask; value <= maximum)
                return value;
        }
    }

    /// From 0 to `maximum` inclusive. PCG64 uses Lemire's multiplication.
    uint64_t next_bounded(uint64_t maximum) {
        if (twister_ || maximum == 0 || maximum == UINT32_MAX || maximum == UINT64_MAX) return next_masked(maximum);
        const int width = maximum > UINT32_MAX ? 64 : 32;
        const Wide modulus = Wide{1} << width, count = Wide{maximum} + 1;
        for (;;) {
            const Wide product = (width == 64 ? next_64() : next_32()) * count;
            if (product % modulus >= modulus % count) return product >> width;
        }
    }

private:
    static constexpr Wide multiplier = Wide{2549297995355413924} << 64 | 4865540595714422341;

    /// Marsaglia's polar method, which gives two numbers at a time.
    double draw_polar() {
        if (spare_normal_) return *std::exchange(spare_normal_, {});
        for (;;) {
            const double x = 2 * next_uniform() - 1, y = 2 * next_uniform() - 1, square = x * x + y * y;
            if (square >= 1 || square == 0) continue;
            const double factor = std::sqrt(-2 * std::log(square) / square);
            spare_normal_ = factor * x;
            return factor * y;
        }
    }

    /// Marsaglia and Tsang's ziggurat method with 256 layers of equal area.
    double draw_ziggurat() {
        static constexpr long double tail_start = 3.6541528853610087963519472518L;
        // The half-width of each layer. That of the base layer, at index 0, includes the area of the tail.
        static const std::array<long double, 256> widths = [] {
            const auto density = [](long double x) { return std::exp(-x * x / 2); };
            const long double area =
                tail_start * density(tail_start) + std::sqrt(std::numbers::pi_v<long double> / 2) *
                                                       std::erfc(tail_start / std::numbers::sqrt2_v<long double>);
            std::array<long double, 256> table{area / density(tail_start)};
            table.back() = tail_start;
            for (size_t layer = table.size() - 2; layer > 0; --layer)
                table[layer] = std::sqrt(-2 * std::log(area / table[layer + 1] + density(table[layer + 1])));
            return table;
        }();
        for (;;) {
            const uint64_t bits = next_64(), layer = bits & 0xFF, magnitude = bits >> 9 & ((uint64_t{1} << 52) - 1);
            const double sign = bits >> 8 & 1 ? -1 : 1, outer = widths[layer], x = magnitude * 0x1p-52 * outer;
            const double inner = layer == 0 ? tail_start : layer == 1 ? 0 : widths[layer - 1];
            if (x < inner) return sign * x;
            while (layer == 0) {
                const double excess = -std::log1p(-next_uniform()) / inner, height = -std::log1p(-next_uniform());
                if (2 * height > excess * excess) return (magnitude >> 8 & 1 ? -1 : 1) * (inner + excess);
            }
            const double low = std::exp(-outer * outer / 2), high = std::exp(-inner * inner / 2);
            if ((high - low) * next_uniform() + low < std::exp(-x * x / 2)) return sign * x;
        }
    }

    std::optional<std::mt19937> twister_;
    Wide state_ = 0, increment_ = 0;
    std::optional<uint32_t> spare_half_;
    std::optional<double> spare_normal_;
};

/// A seed sequence that gives `std::mt19937` its state unchanged.
struct TwisterState {
    using result_type = uint32_t;
    void generate(auto first, auto last) const { std::copy_n(words.begin(), last - first, first); }

    std::vector<int64_t> words;
};

/// The argument is a 32-bit seed, or the 624 words of the state.
Object create_twister(const Call& call) {
    TwisterState state{to_extents(call, get_argument(call, 0))};
    return make_box(call,
                    BitGenerator(state.words.size() == std::mt19937::state_size ? std::mt19937(state)
                                                                                : std::mt19937(state.words.at(0))));
}

/// The argument has eight 32-bit words: four 64-bit numbers with their low halves first.
Object create_pcg(const Call& call) {
    const std::vector<int64_t> words = to_extents(call, get_argument(call, 0));
    const auto combine = [&](size_t first) {
        BitGenerator::Wide number = 0;
        for (const size_t offset : {1, 0, 3, 2})
            number = number << 32 | static_cast<uint32_t>(words.at(first + offset));
        return number;
    };
    return make_box(call, BitGenerator(combine(0), combine(4)));
}

/// Arguments: a generator and a shape, or None for a Python number.
template <class Number>
Object draw_numbers(const Call& call, llvm::function_ref<Number(BitGenerator&)> draw) {
    BitGenerator& generator = get_boxed<BitGenerator>(call);
    if (get_argument(call, 1).is_none())
        return std::conditional_t<std::is_integral_v<Number>, Integer, double>(draw(generator));
    const NdView view = allocate_view(call, std::is_integral_v<Number> ? ir::Scalar::I64 : ir::Scalar::F64,
                                      to_extents(call, call.values[1]));
    for (Number& number : std::span(reinterpret_cast<Number*>(view.data), view.get_size())) number = draw(generator);
    return make_result(call, view);
}

constexpr LibraryEntry random_functions[] = {
    {"create_twister", 1, create_twister},
    {"create_pcg", 1, create_pcg},
    {"read_entropy", 0, [](const Call&) -> Object { return Integer(std::random_device()()); }},
    {"draw_uniform", 2,
     [](const Call& call) {
         return draw_numbers<double>(call, [](BitGenerator& bits) { return bits.next_uniform(); });
     }},
    {"draw_normal", 2,
     [](const Call& call) {
         return draw_numbers<double>(call, [](BitGenerator& bits) { return bits.next_normal(); });
     }},
    {"draw_bounded", 3,
     [](const Call& call) {
         return draw_numbers<int64_t>(call, [maximum = get_integer(call, 2)](BitGenerator& bits) -> int64_t {
             return bits.next_bounded(maximum);
         });
     }},
    {"draw_masked", 3,
     [](const Call& call) {
         return draw_numbers<int64_t>(call, [maximum = get_integer(call, 2)](BitGenerator& bits) -> int64_t {
             return bits.next_masked(maximum);
         });
     }},
};

}  // namespace

std::span<const LibraryEntry> get_random_functions() { return random_functions; }

}  // namespace weft::repl
