#include "ir/autodiff/forward/tangent_writer.h"

#include <fmt/core.h>

#include <cmath>

#include "ir/autodiff/forward/linear_sum.h"
#include "ir/autodiff/forward/transpose.h"
#include "ir/autodiff/partials.h"
#include "ir/core/matrix_product.h"
#include "ir/core/tile_ops.h"
#include "ir/diagnostics/diagnostic.h"
#include "ir/passes/remove_dead_code.h"

namespace weft::ir::autodiff {

using enum Opcode;

namespace {

/// Sums the operands' tangents in one direction, each times its partial derivative.
class TangentAccumulator final : public PartialVisitor {
public:
    using Lookup = llvm::function_ref<Value(Value)>;

    TangentAccumulator(Builder& into, Scalar type, Lookup primal, Lookup tangent)
        : b(into), type_(type), primal_(primal), tangent_(tangent) {}

    Value sum;

    Value get_primal(Value primal) override { return primal_(primal); }

    void add_unit(Value operand, bool is_negated) override {
        const Value tangent = tangent_(operand);
        if (!tangent) return;
        const Value term = b.convert(tangent, type_);
        sum = sum ? b.apply(is_negated ? Sub : Add, {sum, term}) : is_negated ? b.neg(term) : term;
    }

    void add_choice(Value condition, Value if_true, Value if_false) override {
        sum = b.select(condition, materialize(b, tangent_(if_true), type_), materialize(b, tangent_(if_false), type_));
    }

    /// A zero tangent contributes zero even if an unbounded partial derivative is infinite.
    void add_scaled(Value operand, Partial partial, bool is_unbounded) override {
        const Value tangent = tangent_(operand);
        if (!tangent) return;
        Value factor = partial();
        if (is_unbounded) {
            const Value is_finite = b.lt(b.abs(factor), b.number(type_, HUGE_VAL));
            factor = b.select(b.or_(is_finite, b.ne(tangent, b.zero(type_))), factor, b.zero(type_));
        }
        accumulate_product(b, sum, tangent, factor);
    }

private:
    Builder& b;
    Scalar type_;
    Lookup primal_, tangent_;
};

/// Appends to the values of `duals` the tangents of those that are floats, direction by direction.
Values pack_duals(Builder& b, const Duals& duals) {
    Values packed = duals.values;
    for (const Values& tangents : duals.tangents) {
        for (const auto [value, tangent] : llvm::zip_equal(duals.values, tangents)) {
            if (is_float(b.type(value))) packed.push_back(materialize(b, tangent, get_derivative_type(b.type(value))));
        }
    }
    return packed;
}

/// The inverse of `pack_duals`, where `next_tangent` returns the packed tangents in turn.
Duals unpack_duals(Builder& b, ValueList values, size_t direction_count,
                   llvm::function_ref<Value(Scalar)> next_tangent) {
    Duals duals{Values(values), std::vector<Values>(direction_count)};
    for (Values& tangents : duals.tangents) {
        for (const Value value : values)
            tangents.push_back(is_float(b.type(value)) ? next_tangent(get_derivative_type(b.type(value))) : Value{});
    }
    return duals;
}

}  // namespace

Duals emit_with_tangents(Builder& b, const Function& fn, const Duals& arguments, TangentFunctions* cache) {
    TangentFunctions own_cache;
    const Primal primal = make_primal(fn, Mode::Forward);
    const Analysis analysis(primal);
    return TangentWriter(analysis, b, arguments.tangents.size(), cache ? *cache : own_cache).run(arguments);
}

TangentWriter::TangentWriter(const Analysis& analysis, Builder& into, size_t direction_count, TangentFunctions& cache)
    : Rewriter(analysis.fn, into),
      analysis_(analysis),
      direction_count_(direction_count),
      companions_(analysis.fn.value_count()),
      tangent_functions_(cache) {}

Duals TangentWriter::run(const Duals& arguments) {
    for (const Values& tangents : arguments.tangents) {
        for (const auto [param, tangent] : llvm::zip_equal(source.body.params, tangents)) {
            if (is_float(source.type(param))) companions_[param.id].push_back(tangent);
        }
    }
    Duals results{inline_region(source.body, arguments.values), std::vector<Values>(direction_count_)};
    for (auto [direction, tangents] : llvm::enumerate(results.tangents)) {
        for (const Value yield : source.body.yields) tangents.push_back(get_tangent(yield, direction));
    }
    return results;
}

bool TangentWriter::has_shadow(Value old) const {
    return source.type(old) == Scalar::Ptr && analysis_.alias_classes.get_class(old).has_gradient;
}

Value TangentWriter::get_tangent(Value old, size_t direction) const {
    const Values& tangents = companions_[old.id];
    return tangents.empty() || !is_float(source.type(old)) ? Value{} : drop_zero(b, tangents[direction]);
}

Values TangentWriter::get_shadow(Value pointer) {
    if (!companions_[pointer.id].empty()) return companions_[pointer.id];
    Values absent(get_presence_index(), b.zero(Scalar::Ptr));
    absent.push_back(b.boolean(false));
    return absent;
}

Values TangentWriter::flatten(ValueList olds, ValueList models) {
    Values flattened = map(olds);
    for (const auto [old, model] : llvm::zip_equal(olds, models)) {
        if (has_shadow(model)) flattened.append(get_shadow(old));
        for (size_t direction = 0; analysis_.activity.is_active(model) && direction < direction_count_; ++direction)
            flattened.push_back(materialize(b, get_tangent(old, direction), get_derivative_type(source.type(old))));
    }
    return flattened;
}

void TangentWriter::bind_flattened(ValueList olds, ValueList flattened, ValueList models) {
    bind(olds, flattened.take_front(olds.size()));
    ValueList rest = flattened.drop_front(olds.size());
    for (const auto [old, model] : llvm::zip_equal(olds, models)) {
        const size_t count = has_shadow(model)                     ? get_presence_index() + 1
                             : analysis_.activity.is_active(model) ? direction_count_
                                                                   : 0;
        companions_[old.id] = Values(rest.take_front(count));
        rest = rest.drop_front(count);
    }
}

Values TangentWriter::rewrite_region(const Region& region, ValueList models) {
    for (const Op* op : region.ops) {
        if (op->location) b.location = op->location;
        rewrite(*op);
    }
    return flatten(region.yields, models);
}

void TangentWriter::rewrite(const Op& op) {
    if (op.code == If) return rewrite_branch(op);
    if (op.code == Loop) return rewrite_loop(op);
    if (op.code == ForAll) return rewrite_for_all(op);
    if (op.code == Call) return rewrite_call(op);
    // The output of a matrix multiplication may be one of its operands, so their tangents are used first.
    if (op.code == MatMul) write_matmul_tangents(op);
    copy(op);
    for (const Value result : op.results) {
        if (has_shadow(result)) companions_[result.id] = derive_shadow(op, result);
    }
    if (is_access(op.code)) write_access_tangents(op);
    if (is_arithmetic(op.code) && analysis_.activity.is_active(op.result())) rewrite_arithmetic(op);
    if (op.code == MatrixProduct && analysis_.activity.any_active(op.results)) write_product_tangents(op);
}

void TangentWriter::write_product_tangents(const Op& op) {
    const MatrixProductOp product{op};
    const std::array olds{MatrixValue{product.get_row_count(), Values(product.get_left())},
                          MatrixValue{product.get_depth(), Values(product.get_right())}};
    for (const Value result : op.results) companions_[result.id].assign(direction_count_, Value{});
    for (size_t direction = 0; direction < direction_count_; ++direction) {
        for (const size_t side : {0, 1}) {
            if (llvm::none_of(olds[side].scalars, [&](Value old) { return get_tangent(old, direction).id != 0; }))
                continue;
            std::array factors = olds;
            factors[1 - side].scalars = map(olds[1 - side].scalars);
            for (Value& scalar : factors[side].scalars)
                scalar = materialize(b, get_tangent(scalar, direction), source.type(scalar));
            const MatrixValue terms = emit_matrix_product(b, factors[0], factors[1], op.flags);
            for (const auto [result, term] : llvm::zip_equal(op.results, terms.scalars))
                accumulate(b, companions_[result.id][direction], term);
        }
    }
}

void TangentWriter::rewrite_arithmetic(const Op& op) {
    companions_[op.result().id].clear();
    for (size_t direction = 0; direction < direction_count_; ++direction) {
        const auto primal = [&](Value old) { return map(old); };
        const auto tangent = [&](Value old) { return get_tangent(old, direction); };
        TangentAccumulator accumulator(b, get_derivative_type(source.type(op.result())), primal, tangent);
        visit_partials(b, source, op, accumulator);
        companions_[op.result().id].push_back(accumulator.sum);
    }
}

void TangentWriter::rewrite_branch(const Op& op) {
    const Values results = b.if_else(
        map(op.operands[0]), [&] { return rewrite_region(op.regions[0], op.results); },
        [&] { return rewrite_region(op.regions[1], op.results); });
    bind_flattened(op.results, results, op.results);
}

void TangentWriter::rewrite_loop(const Op& op) {
    const Region& body = op.regions[0];
    const ValueList carried = ValueList(body.params).drop_front();
    const Values initial = flatten(ValueList(op.operands).drop_front(), carried);
    const Values results = b.loop(map(op.operands[0]), initial, [&](Value iteration, ValueList state) {
        bind(body.params[0], iteration);
        bind_flattened(carried, state, carried);
        return rewrite_region(body, body.params);
    });
    bind_flattened(op.results, results, carried);
}

void TangentWriter::rewrite_for_all(const Op& op) {
    if (op.results.empty()) return copy(op);
    // Every reduction of floats is a sum by now, so tangents are summed too.
    const Region &terms = op.regions[0], &combine = op.regions[1];
    const size_t count = op.results.size();
    const Values results = tiles::emit_reduce_all(
        b, map(tiles::get_extents(op)), flatten(tiles::get_identities(op), op.results),
        [&](ValueList indices) {
            bind(terms.params, indices);
            return rewrite_region(terms, op.results);
        },
        [&](ValueList left, ValueList right) {
            Values operands(left.take_front(count));
            llvm::append_range(operands, right.take_front(count));
            Values combined = inline_region(combine, operands);
            for (size_t n = count; n < left.size(); ++n) combined.push_back(b.add(left[n], right[n]));
            return combined;
        });
    bind_flattened(op.results, results, op.results);
}

void TangentWriter::rewrite_call(const Op& op) {
    const FunctionInfo& callee = op.callee->info;
    if (analysis_.activity.passes_gradients(op)) {
        throw CompileError(Diagnostic{.location = op.location,
                                      .message = fmt::format("'{}' has no forward-mode derivative", callee.name)}
                               .note("its @wp.func_grad receives an array that has tangents", callee.location)
                               .help("pass the function the elements that it needs, or remove its @wp.func_grad"));
    }
    if (!analysis_.activity.any_active(op.results)) return copy(op);
    Duals arguments{map(op.operands), std::vector<Values>(direction_count_)}, results;
    for (auto [direction, tangents] : llvm::enumerate(arguments.tangents)) {
        for (const Value operand : op.operands) tangents.push_back(get_tangent(operand, direction));
    }
    if (!callee.adjoint) {
        results = call_tangent_function(*op.callee, arguments);
    } else if (callee.adjoint_takes_results) {
        // The call keeps its rule for reverse mode, unless it only carries the correction at a singular point.
        results.values = op.callee->body.ops.empty()
                             ? Rewriter(*op.callee, b).inline_region(op.callee->body, arguments.values)
                             : b.call(op.callee, arguments.values);
        arguments.values.append(results.values);
        results.tangents = emit_transposed(b, *callee.adjoint, arguments.values, arguments.tangents);
    } else {
        results = {b.call(op.callee, arguments.values), apply_custom_gradient(op, arguments)};
    }
    bind(op.results, results.values);
    for (const auto [n, result] : llvm::enumerate(op.results)) {
        if (!is_float(source.type(result))) continue;
        companions_[result.id] = Values(llvm::map_range(results.tangents, [&](ValueList each) { return each[n]; }));
    }
}

/// With a seed of 1 for one result, the custom gradient returns one row of the Jacobian.
std::vector<Values> TangentWriter::apply_custom_gradient(const Op& call, const Duals& arguments) {
    const FunctionRef& gradient = call.callee->info.adjoint;
    if (gradient->body.params.size() > call.operands.size() + call.results.size()) {
        throw CompileError(
            Diagnostic{.location = call.location,
                       .message = fmt::format("'{}' has no forward-mode derivative", call.callee->info.name)}
                .note("its @wp.func_grad uses wp.adjoint of an array", gradient->info.location)
                .help("pass the function the elements that it needs, or remove its @wp.func_grad"));
    }
    std::vector<Values> results(direction_count_, Values(call.results.size()));
    for (const auto [row, result] : llvm::enumerate(call.results)) {
        if (!analysis_.activity.is_active(result)) continue;
        Values operands = arguments.values;
        for (const Value each : call.results) operands.push_back(b.integer(source.type(each), each == result));
        const Values partials = b.call(gradient, operands);
        const Scalar type = get_derivative_type(source.type(result));
        for (auto [tangents, sums] : llvm::zip_equal(arguments.tangents, results)) {
            for (const auto [tangent, partial] : llvm::zip(tangents, partials)) {
                if (tangent) accumulate_product(b, sums[row], b.convert(tangent, type), b.convert(partial, type));
            }
        }
    }
    return results;
}

Duals TangentWriter::call_tangent_function(const Function& callee, const Duals& arguments) {
    FunctionRef function = tangent_functions_.lookup(&callee);
    if (!function) {
        Function fn = rebuild(callee, [&](Builder& inner, ValueList params) {
            const Duals duals =
                unpack_duals(inner, params, direction_count_, [&](Scalar type) { return inner.parameter(type); });
            return pack_duals(inner, emit_with_tangents(inner, callee, duals, &tangent_functions_));
        });
        fn.info = {"jvp_" + callee.info.name, callee.info.location};
        remove_dead_code(fn);
        tangent_functions_[&callee] = function = std::make_shared<const Function>(std::move(fn));
    }
    const Values packed = b.call(function, pack_duals(b, arguments));
    size_t next = callee.body.yields.size();
    return unpack_duals(b, ValueList(packed).take_front(next), direction_count_,
                        [&](Scalar) { return packed[next++]; });
}

}  // namespace weft::ir::autodiff
