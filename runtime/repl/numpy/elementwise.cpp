// NumPy's arithmetic and reductions. Numbers are computed as doubles or 64-bit integers, and rounded to the result's
// type.
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "frontend/interpreter/hosted.h"
#include "frontend/interpreter/typed_constant.h"
#include "runtime/core/errors.h"
#include "runtime/core/numbers.h"
#include "runtime/repl/numpy/ndarray.h"

namespace weft::repl {
namespace {

using frontend::Operator;
using ir::Scalar;

constexpr int64_t chunk_size = 256;

/// A run of elements along one axis.
struct Row {
    std::byte* data;
    int64_t stride;
    Scalar type;
};

/// Calls `visit` with a value of the C++ type of `type`. Returns false for the less common types.
template <class Visitor>
bool visit_native_type(Scalar type, const Visitor& visit) {
    switch (type) {
        case Scalar::Bool: return visit(bool()), true;
        case Scalar::U8: return visit(uint8_t()), true;
        case Scalar::I32: return visit(int32_t()), true;
        case Scalar::I64: return visit(int64_t()), true;
        case Scalar::F32: return visit(float()), true;
        case Scalar::F64: return visit(double()), true;
        default: return false;
    }
}

/// `Number` is `double`, or `int64_t` for a row of integers.
template <class Number>
void load_row(Row row, int64_t count, Number* numbers) {
    const auto load = [&]<class T>(T value) {
        for (int64_t index = 0; index < count; ++index) {
            std::memcpy(&value, row.data + index * row.stride, sizeof value);
            numbers[index] = static_cast<Number>(value);
        }
    };
    if (visit_native_type(row.type, load)) return;
    for (int64_t index = 0; index < count; ++index) {
        const ir::Constant number = runtime::load_number(row.type, row.data + index * row.stride);
        numbers[index] =
            std::is_integral_v<Number> ? static_cast<Number>(number.as_int()) : static_cast<Number>(number.as_float());
    }
}

template <class Number>
void store_row(Row row, int64_t count, const Number* numbers) {
    // A float that is out of an integer's range needs `Constant::of_float`.
    const bool is_direct = std::is_integral_v<Number> || !ir::is_integer(row.type);
    const auto store = [&]<class T>(T) {
        for (int64_t index = 0; index < count; ++index) {
            const T value = static_cast<T>(numbers[index]);
            std::memcpy(row.data + index * row.stride, &value, sizeof value);
        }
    };
    if (is_direct && visit_native_type(row.type, store)) return;
    for (int64_t index = 0; index < count; ++index) {
        const Number number = numbers[index];
        runtime::store_number(
            std::is_integral_v<Number> ? ir::Constant::of_int(row.type, number)
            : is_direct || row.type == Scalar::U64
                ? ir::Constant::of_float(row.type, number)
                : ir::Constant::of_int(row.type, ir::Constant::of_float(Scalar::I64, number).as_int()),
            row.data + index * row.stride);
    }
}

Scalar get_scalar(const EvalContext& here, const NdView& view) {
    if (!view.element.is_numeric())
        raise_error(here.at, "TypeError", "expected an array of numbers, found one of {}", view.element.name());
    return view.element.scalar();
}

/// Visits corresponding rows of `views`, which have one shape, in row-major order. With a `max_count` of 0, each row is
/// the whole last axis. Otherwise axes are merged where they can be, and rows have at most that many elements.
void visit_rows(llvm::ArrayRef<NdView> views, int64_t max_count,
                llvm::function_ref<void(llvm::ArrayRef<Row>, int64_t)> visit) {
    const Extents& shape = views[0].shape;
    if (llvm::is_contained(llvm::ArrayRef(shape).drop_back(max_count == 0), 0)) return;
    llvm::SmallVector<Row, 3> rows;
    for (const NdView& view : views)
        rows.push_back({view.data, shape.empty() ? 0 : view.strides.back(),
                        view.element.is_numeric() ? view.element.scalar() : Scalar::Ptr});
    size_t outer_rank = shape.empty() ? 0 : shape.size() - 1;
    int64_t length = shape.empty() ? 1 : shape.back();
    const auto can_merge = [&](const NdView& view) {
        return view.strides[outer_rank - 1] == length * view.strides.back();
    };
    while (max_count > 0 && outer_rank > 0 && llvm::all_of(views, can_merge)) length *= shape[--outer_rank];
    for (Extents indices(outer_rank);;) {
        int64_t first = 0;
        do {
            for (const auto& [row, view] : llvm::zip(rows, views))
                row.data = view.data +
                           std::inner_product(indices.begin(), indices.end(), view.strides.begin(), first * row.stride);
            const int64_t count = max_count > 0 ? std::min(max_count, length - first) : length;
            visit(rows, count);
            first += count;
        } while (first < length);
        size_t axis = outer_rank;
        while (axis > 0 && ++indices[axis - 1] == shape[axis - 1]) indices[--axis] = 0;
        if (axis == 0) return;
    }
}

template <class Number>
void compute_rows(llvm::ArrayRef<NdView> views, Number (*function)(Number, Number)) {
    visit_rows(views, chunk_size, [&](llvm::ArrayRef<Row> rows, int64_t count) {
        std::array<Number, chunk_size> left, right;
        load_row(rows[1], count, left.data());
        load_row(rows.back(), count, right.data());
        for (int64_t index = 0; function && index < count; ++index) left[index] = function(left[index], right[index]);
        store_row(rows[0], count, left.data());
    });
}

void convert_elements(const EvalContext& here, const NdView& target, const NdView& source) {
    const std::array views{target, broadcast_view(here, source, target.shape)};
    if (target.element == source.element) {
        const int64_t size = target.element.size();
        return visit_rows(views, INT64_MAX, [&](llvm::ArrayRef<Row> rows, int64_t count) {
            const bool is_dense = rows[0].stride == size && rows[1].stride == size;
            for (int64_t index = 0; index < (is_dense ? 1 : count); ++index)
                std::memcpy(rows[0].data + index * rows[0].stride, rows[1].data + index * rows[1].stride,
                            is_dense ? count * size : size);
        });
    }
    const Scalar from = get_scalar(here, source), to = get_scalar(here, target);
    ir::is_float(from) || ir::is_float(to) ? compute_rows<double>(views, nullptr)
                                           : compute_rows<int64_t>(views, nullptr);
}

bool may_overlap(const NdView& a, const NdView& b) {
    const auto get_bounds = [](const NdView& view) {
        std::array bounds{reinterpret_cast<intptr_t>(view.data),
                          reinterpret_cast<intptr_t>(view.data) + view.element.size()};
        for (const auto& [extent, stride] : llvm::zip(view.shape, view.strides))
            bounds[stride > 0] += (extent - 1) * stride;
        return bounds;
    };
    return get_bounds(a)[0] < get_bounds(b)[1] && get_bounds(b)[0] < get_bounds(a)[1];
}

/// Integers are computed as int64, which gives a uint64 with its top bit set the wrong order and quotient.
void require_signed_range(const EvalContext& here, llvm::ArrayRef<NdView> views) {
    visit_rows(views, chunk_size, [&](llvm::ArrayRef<Row> rows, int64_t count) {
        std::array<int64_t, chunk_size> numbers;
        for (const Row& row : rows.drop_front()) {
            load_row(row, count, numbers.data());
            if (std::ranges::min(std::span(numbers).first(count)) < 0)
                frontend::fail(here.at, "without Python, this operation needs uint64 values below 2**63");
        }
    });
}

struct Ufunc {
    std::string_view name;
    double (*of_reals)(double, double);
    /// Null if integers are converted to floats.
    int64_t (*of_integers)(int64_t, int64_t) = nullptr;
    bool returns_bool = false;
};

template <double (*function)(double)>
double apply_to_left(double left, double) {
    return function(left);
}

template <class Operation>
constexpr Ufunc make_comparison(std::string_view name) {
    return {name, [](double a, double b) -> double { return Operation()(a, b); },
            [](int64_t a, int64_t b) -> int64_t { return Operation()(a, b); }, true};
}

template <class Operation>
int64_t apply_wrapping(int64_t a, int64_t b) {
    return Operation()(static_cast<uint64_t>(a), static_cast<uint64_t>(b));
}

double compute_remainder(double a, double b) {
    const double rest = std::fmod(a, b);
    return rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

int64_t compute_remainder(int64_t a, int64_t b) {
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

int64_t compute_power(int64_t base, int64_t exponent) {
    if (exponent < 0) runtime::throw_argument_error("an integer cannot be raised to the negative power {}", exponent);
    uint64_t result = 1;
    for (uint64_t factor = base; exponent > 0; exponent /= 2, factor *= factor) result *= exponent % 2 ? factor : 1;
    return result;
}

/// The first entries are in the order of `Operator`. Those from `negative` on ignore their second argument.
constexpr Ufunc ufuncs[] = {
    {"add", [](double a, double b) { return a + b; }, apply_wrapping<std::plus<>>},
    {"subtract", [](double a, double b) { return a - b; }, apply_wrapping<std::minus<>>},
    {"multiply", [](double a, double b) { return a * b; }, apply_wrapping<std::multiplies<>>},
    {"matmul"},
    {"divide", [](double a, double b) { return a / b; }},
    {"floor_divide", [](double a, double b) { return b == 0 ? a / b : std::round((a - compute_remainder(a, b)) / b); },
     [](int64_t a, int64_t b) {
         return b == 0 ? 0 : b == -1 ? apply_wrapping<std::minus<>>(0, a) : llvm::divideFloorSigned(a, b);
     }},
    {"mod", compute_remainder, compute_remainder},
    {"power", [](double a, double b) { return b == 2 ? a * a : std::pow(a, b); }, compute_power},
    {"bitwise_and", nullptr, apply_wrapping<std::bit_and<>>},
    {"bitwise_or", nullptr, apply_wrapping<std::bit_or<>>},
    {"bitwise_xor", nullptr, apply_wrapping<std::bit_xor<>>},
    {"left_shift", nullptr, [](int64_t a, int64_t b) { return b < 0 || b > 63 ? 0 : a << b; }},
    {"right_shift", nullptr, [](int64_t a, int64_t b) { return a >> std::min<uint64_t>(b, 63); }},
    make_comparison<std::equal_to<>>("equal"),
    make_comparison<std::not_equal_to<>>("not_equal"),
    make_comparison<std::less<>>("less"),
    make_comparison<std::less_equal<>>("less_equal"),
    make_comparison<std::greater<>>("greater"),
    make_comparison<std::greater_equal<>>("greater_equal"),
    {"minimum", [](double a, double b) { return a < b || std::isnan(a) ? a : b; },
     [](int64_t a, int64_t b) { return std::min(a, b); }},
    {"maximum", [](double a, double b) { return a > b || std::isnan(a) ? a : b; },
     [](int64_t a, int64_t b) { return std::max(a, b); }},
    {"arctan2", [](double a, double b) { return std::atan2(a, b); }},
    {"hypot", [](double a, double b) { return std::hypot(a, b); }},
    {"negative", [](double a, double) { return -a; },
     [](int64_t a, int64_t) { return apply_wrapping<std::minus<>>(0, a); }},
    {"absolute", apply_to_left<std::fabs>,
     [](int64_t a, int64_t) { return a < 0 ? apply_wrapping<std::minus<>>(0, a) : a; }},
    {"sign", [](double a, double) { return a > 0   ? 1
                                           : a < 0 ? -1
                                                   : a + 0.0; },
     [](int64_t a, int64_t) -> int64_t { return (a > 0) - (a < 0); }},
    {"invert", nullptr, [](int64_t a, int64_t) { return ~a; }},
    {"floor", apply_to_left<std::floor>, [](int64_t a, int64_t) { return a; }},
    {"ceil", apply_to_left<std::ceil>, [](int64_t a, int64_t) { return a; }},
    {"trunc", apply_to_left<std::trunc>, [](int64_t a, int64_t) { return a; }},
    {"rint", apply_to_left<std::nearbyint>},
    {"sqrt", apply_to_left<std::sqrt>},
    {"cbrt", apply_to_left<std::cbrt>},
    {"exp", apply_to_left<std::exp>},
    {"expm1", apply_to_left<std::expm1>},
    {"log", apply_to_left<std::log>},
    {"log2", apply_to_left<std::log2>},
    {"log10", apply_to_left<std::log10>},
    {"log1p", apply_to_left<std::log1p>},
    {"sin", apply_to_left<std::sin>},
    {"cos", apply_to_left<std::cos>},
    {"tan", apply_to_left<std::tan>},
    {"arcsin", apply_to_left<std::asin>},
    {"arccos", apply_to_left<std::acos>},
    {"arctan", apply_to_left<std::atan>},
    {"sinh", apply_to_left<std::sinh>},
    {"cosh", apply_to_left<std::cosh>},
    {"tanh", apply_to_left<std::tanh>},
};

const Ufunc& find_ufunc(std::string_view name) { return *std::ranges::find(ufuncs, name, &Ufunc::name); }

/// The smallest float type that holds every value of `type`.
Scalar get_float_type(Scalar type) {
    return ir::is_float(type)       ? type
           : ir::size_of(type) == 1 ? Scalar::F16
           : ir::size_of(type) == 2 ? Scalar::F32
                                    : Scalar::F64;
}

NdView convert_view(const EvalContext& here, const NdView& view, Scalar type) {
    if (view.element == type) return view;
    const NdView converted = allocate_view(here, type, view.shape);
    copy_elements(here, converted, view);
    return converted;
}

/// A Python number takes the type of the other operand, unless that is of a lower kind.
NdView adapt_literal(const EvalContext& here, const Ufunc& function, const NdView& literal, Scalar other) {
    const Scalar own = literal.element.scalar();
    if (other == Scalar::Bool || (ir::is_float(own) && !ir::is_float(other))) return literal;
    if (!ir::is_float(other) && (function.returns_bool || !function.of_integers)) return literal;
    const NdView adapted = convert_view(here, literal, other);
    if (const int64_t value = runtime::load_number(own, literal.data).as_int();
        !ir::is_float(other) && runtime::load_number(other, adapted.data).as_int() != value)
        raise_error(here.at, "OverflowError", "Python integer {} out of bounds for {}", value, ir::source_name(other));
    return adapted;
}

Object apply_ufunc(const EvalContext& here, const Ufunc& function, const Object& a, const Object& b) {
    NdView left = to_view(here, a), right = &a == &b ? left : to_view(here, b);
    if (!a.as<HeapObject>() && b.as<HeapObject>()) left = adapt_literal(here, function, left, get_scalar(here, right));
    if (a.as<HeapObject>() && !b.as<HeapObject>()) right = adapt_literal(here, function, right, get_scalar(here, left));
    Scalar type = promote_types(get_scalar(here, left), get_scalar(here, right));
    if (!ir::is_float(type) && !function.of_integers)
        type = function.name == "divide" ? Scalar::F64 : get_float_type(type);
    if (ir::is_float(type) && !function.of_reals)
        raise_error(here.at, "TypeError", "'{}' needs integers, not {}", function.name, ir::source_name(type));
    if (type == Scalar::Bool && function.name == "invert") return apply_ufunc(here, find_ufunc("equal"), a, false);

    Extents shape = left.shape.size() > right.shape.size() ? left.shape : right.shape;
    for (const NdView* view : {&left, &right}) {
        for (const auto& [extent, own] : llvm::zip(llvm::reverse(shape), llvm::reverse(view->shape))) {
            if (extent != 1 && own != 1 && own != extent)
                raise_error(here.at, "ValueError", "operands could not be broadcast together with shapes {} {}",
                            runtime::format_tuple({left.shape.begin(), left.shape.end()}),
                            runtime::format_tuple({right.shape.begin(), right.shape.end()}));
            if (own != 1) extent = own;
        }
    }
    const std::array views{allocate_view(here, function.returns_bool ? Scalar::Bool : type, shape),
                           broadcast_view(here, left, shape), broadcast_view(here, right, shape)};
    if (ir::is_float(type)) {
        compute_rows(views, function.of_reals);
    } else {
        const bool wraps = &function <= &ufuncs[std::to_underlying(Operator::Mul)] ||
                           function.name.starts_with("bitwise") || function.name == "left_shift";
        if (type == Scalar::U64 && !wraps) require_signed_range(here, views);
        compute_rows(views, function.of_integers);
    }
    return make_result(here, views[0]);
}

/// A function such as `np.sin`. In a kernel it stands for the builtin of the same meaning.
class UfuncObject final : public frontend::HostEntity {
public:
    explicit UfuncObject(const Ufunc& function) : function_(function) {
        builtin = function.name == "absolute"        ? "abs"
                  : function.name.starts_with("arc") ? fmt::format("a{}", function.name.substr(3))
                                                     : function.name;
    }

    std::string describe() const override { return fmt::format("the function 'np.{}'", function_.name); }
    Object call(const Call& call) override {
        const size_t operand_count = &function_ < &find_ufunc("negative") ? 2 : 1;
        const Object* output = call.find(operand_count, "out");
        if (call.values.size() != operand_count + (output != nullptr) || call.positional().size() < operand_count)
            frontend::fail(call.at, "without Python, np.{} takes {} and 'out'", function_.name,
                           frontend::pluralize(operand_count, "operand"));
        Object result = apply_ufunc(call, function_, call.values[0], call.values[operand_count - 1]);
        if (!output || output->is_none()) return result;
        copy_elements(call, get_ndarray({{call.session, call.at}, {*output}}, 0), *result.as<NdArray>());
        return *output;
    }

private:
    const Ufunc& function_;
};

/// Sums in NumPy's order, so that the rounding is the same: blocks of up to 128 in 8 lanes, combined pairwise.
template <class Real>
Real sum_pairwise(std::span<const double> numbers) {
    constexpr size_t lane_count = 8, block_size = 128;
    if (numbers.size() > block_size) {
        const size_t half = numbers.size() / 2 / lane_count * lane_count;
        return sum_pairwise<Real>(numbers.first(half)) + sum_pairwise<Real>(numbers.subspan(half));
    }
    std::array<Real, lane_count> lanes{};
    const size_t blocked_count = numbers.size() / lane_count * lane_count;
    for (size_t index = 0; index < blocked_count; ++index)
        lanes[index % lane_count] += static_cast<Real>(numbers[index]);
    Real total = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
    for (const double number : numbers.subspan(blocked_count)) total += static_cast<Real>(number);
    return total;
}

/// Replaces each of `numbers` by the reduction of those up to it.
template <class Number>
void accumulate_numbers(std::vector<Number>& numbers, Number (*function)(Number, Number), Scalar type) {
    for (size_t index = 1; index < numbers.size(); ++index) {
        numbers[index] = function(numbers[index - 1], numbers[index]);
        if (type == Scalar::F32) numbers[index] = static_cast<float>(numbers[index]);
    }
}

/// Arguments: a ufunc's name, an array whose last axis is not empty, the output, and `pairwise`, `sequential` or
/// `cumulative`. The output has the array's shape, except that a reduction's last extent is 1.
void reduce_last_axis(const Call& call) {
    const Ufunc& function = find_ufunc(get_text(call, 0));
    const NdArray& input = get_ndarray(call, 1);
    const std::array views{broadcast_view(call, get_ndarray(call, 2), input.shape), NdView(input)};
    const Scalar type = get_scalar(call, views[0]);
    const bool is_cumulative = get_text(call, 3) == "cumulative",
               is_pairwise = get_text(call, 3) == "pairwise" && function.name == "add";
    get_scalar(call, input);
    const auto reduce = [&]<class Number>(Number (*combine)(Number, Number)) {
        std::vector<Number> numbers(input.shape.back());
        visit_rows(views, 0, [&](llvm::ArrayRef<Row> rows, int64_t count) {
            load_row(rows[1], count, numbers.data());
            if constexpr (std::is_floating_point_v<Number>) {
                if (is_pairwise) {
                    const double total =
                        type == Scalar::F64 ? sum_pairwise<double>(numbers) : sum_pairwise<float>(numbers);
                    return store_row(rows[0], 1, &total);
                }
            }
            accumulate_numbers(numbers, combine, type);
            store_row(rows[0], is_cumulative ? count : 1, is_cumulative ? numbers.data() : &numbers.back());
        });
    };
    ir::is_float(type) ? reduce(function.of_reals) : reduce(function.of_integers);
}

/// Returns the stable order of each row of the last axis, with NaNs last.
Object argsort_last_axis(const Call& call) {
    const NdArray& input = get_ndarray(call, 0);
    const std::array views{allocate_view(call, Scalar::I64, input.shape), NdView(input)};
    const auto sort = [&]<class Number>(std::vector<Number> numbers) {
        visit_rows(views, 0, [&](llvm::ArrayRef<Row> rows, int64_t count) {
            load_row(rows[1], count, numbers.data());
            const std::span order(reinterpret_cast<int64_t*>(rows[0].data), count);
            std::ranges::iota(order, 0);
            std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
                return numbers[a] < numbers[b] || (std::isnan(numbers[b]) && !std::isnan(numbers[a]));
            });
        });
    };
    ir::is_float(get_scalar(call, input)) || input.element == Scalar::U64
        ? sort(std::vector<double>(input.shape.back()))
        : sort(std::vector<int64_t>(input.shape.back()));
    return make_result(call, views[0]);
}

/// Arguments: contiguous float64 arrays of the shapes (batch, n, k) and (batch, k, m).
Object multiply_matrices(const Call& call) {
    const NdArray &left = get_ndarray(call, 0), &right = get_ndarray(call, 1);
    const int64_t row_count = left.shape[1], inner_count = left.shape[2], column_count = right.shape[2];
    const NdView product = allocate_view(call, Scalar::F64, {left.shape[0], row_count, column_count});
    for (int64_t row = 0; row < left.shape[0] * row_count; ++row) {
        check_interrupt(call);
        double* sums = reinterpret_cast<double*>(product.data) + row * column_count;
        for (int64_t inner = 0; inner < inner_count; ++inner) {
            const double factor = reinterpret_cast<const double*>(left.data)[row * inner_count + inner];
            const double* terms =
                reinterpret_cast<const double*>(right.data) + (row / row_count * inner_count + inner) * column_count;
            for (int64_t column = 0; column < column_count; ++column) sums[column] += factor * terms[column];
        }
    }
    return make_result(call, product);
}

constexpr LibraryEntry elementwise_functions[] = {
    {"make_ufunc", 1,
     [](const Call& call) -> Object { return call.session.make<UfuncObject>(find_ufunc(get_text(call, 0))); }},
    {"reduce_last_axis", 4, return_none<reduce_last_axis>},
    {"argsort_last_axis", 1, argsort_last_axis},
    {"multiply_matrices", 2, multiply_matrices},
};

}  // namespace

std::span<const LibraryEntry> get_elementwise_functions() { return elementwise_functions; }

Scalar promote_types(Scalar a, Scalar b) {
    if (a > b) std::swap(a, b);
    if (a == b || a == Scalar::Bool) return b;
    if (ir::is_float(b)) return std::max(get_float_type(a), b);
    if (ir::is_signed(a) == ir::is_signed(b) || ir::is_signed(b)) return b;
    return b == Scalar::U64 ? Scalar::F64 : ir::integer_type(2 * ir::size_of(b), true);
}

void copy_elements(const EvalContext& here, const NdView& target, NdView source) {
    if (may_overlap(target, source)) {
        const NdView copy = allocate_view(here, source.element, source.shape);
        convert_elements(here, copy, source);
        source = copy;
    }
    convert_elements(here, target, source);
}

std::optional<Object> NdArray::apply_operator(const EvalContext& here, Operator op, frontend::OperandRole role,
                                              const Object& other) {
    using enum frontend::OperandRole;
    Object self = *this;
    if (role == Unary)
        return op == Operator::Pos
                   ? self
                   : apply_ufunc(here, find_ufunc(op == Operator::Neg ? "negative" : "invert"), self, self);
    if (op == Operator::In)
        return call_library(here, "numpy", "any", {apply_ufunc(here, find_ufunc("equal"), self, other)});
    // No element equals None, just as none equals NaN.
    if (other.is_none() && (op == Operator::Eq || op == Operator::Ne))
        return apply_ufunc(here, ufuncs[std::to_underlying(op)], self, std::numeric_limits<double>::quiet_NaN());
    const bool is_operand = as_number(other) || other.as<NdArray>() || other.as<frontend::Sequence>() ||
                            other.as<frontend::TypedConstant>();
    // A vector times a scalar is a vector, and a list times an integer is a longer list.
    const bool is_factor = is_scalar && ((role == Right && other.as<frontend::TypedConstant>()) ||
                                         (op == Operator::Mul && other.as<frontend::Sequence>()));
    if (!is_operand || is_factor || (role == InPlace && is_scalar)) return std::nullopt;
    const Object &left = role == Right ? other : self, &right = role == Right ? self : other;
    Object result = op == Operator::MatMul ? call_library(here, "numpy", "matmul", {left, right})
                                           : apply_ufunc(here, ufuncs[std::to_underlying(op)], left, right);
    if (role != InPlace) return result;
    const NdArray& computed = *result.as<NdArray>();
    if (ir::is_float(computed.element.scalar()) && !ir::is_float(element.scalar()))
        raise_error(here.at, "TypeError", "cannot store the {} result of '{}=' in an array of {}",
                    computed.element.name(), get_operator_symbol(op), element.name());
    copy_elements(here, *this, computed);
    return self;
}

}  // namespace weft::repl
