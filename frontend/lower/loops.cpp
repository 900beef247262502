#include <llvm/ADT/StringSet.h>
#include <llvm/Support/SaveAndRestore.h>

#include "builtins/geometry/iteration.h"
#include "frontend/interpreter/containers.h"
#include "frontend/limits.h"
#include "frontend/lower/lowering.h"
#include "ir/core/tile_ops.h"

namespace weft::frontend {
namespace {

/// Whether a `break` or `continue` in the statement leaves the loop around it.
bool leaves_loop(const Node* node) {
    if (!node) return false;
    if (node->is(Syntax::For) || node->is(Syntax::While)) return leaves_loop(node->children[2]);
    if (node->is(Syntax::Block) || node->is(Syntax::If)) return llvm::any_of(node->children, leaves_loop);
    return node->is(Syntax::Break) || node->is(Syntax::Continue);
}

/// Whether the body of `loop` has a node for which `get_operand` returns an expression that reads the loop's index, or
/// something else that the loop assigns.
bool has_varying_operand(const Node& loop, llvm::function_ref<const Node*(const Node&)> get_operand) {
    llvm::StringSet<> assigned;
    visit_bound_names(loop, [&](std::string_view name) { assigned.insert(name); });
    const auto is_assigned = [&](const Node& node) { return node.is(Syntax::Name) && assigned.contains(node.text); };
    return any_node(loop[1], [&](const Node& node) {
        const Node* operand = get_operand(node);
        return operand && any_node(*operand, is_assigned);
    });
}

bool needs_constant_index(const Node& loop) {
    return has_varying_operand(
        loop, [](const Node& node) { return node.is(Syntax::Call) && last_name(node) == "static" ? &node : nullptr; });
}

const ir::Type& range_type() {
    static const ir::Type type = ir::Type::structure(
        "range", {{"start", ir::Scalar::I32}, {"stop", ir::Scalar::I32}, {"step", ir::Scalar::I32}});
    return type;
}

}  // namespace

ir::TypedValue FunctionLowering::make_range(const Node& call) {
    const Arguments given = lower_arguments(call);
    if (given.empty() || given.size() > 3 || !given.back().keyword.empty()) {
        fail(call.location, "range expects 1 to 3 positional arguments");
    }
    ir::TypedValue range{range_type(), {b_.i32(0), b_.i32(0), b_.i32(1)}};
    for (size_t n = 0; n < given.size(); ++n) {
        const Operand& bound = given[n].value;
        const std::optional<int64_t> known = convert_.constant(bound);
        if (known && *known != static_cast<int32_t>(*known))
            fail(bound.location, "range expects int32, which cannot hold {}", *known);
        const std::optional<ir::TypedValue> term =
            known ? ir::make_scalar_value(b_, b_.i32(*known)) : convert_.as(bound, ir::Scalar::I32);
        if (!term) {
            fail(error(bound.location, "range expects int32, but this is {}", convert_.describe(bound))
                     .help(fmt::format("convert it first: int({})", excerpt(bound.location))));
        }
        range.scalars[given.size() == 1 ? 1 : n] = term->value();
    }
    return range;
}

std::pair<Operand, bool> FunctionLowering::lower_loop_header(const Node& node) {
    if (node.is(Syntax::Call) && node.rest().size() == 1 && last_name(node) == "reversed" &&
        !resolve_callee(node[0]).as<Function>()) {
        auto [inner, is_reversed] = lower_loop_header(node[1]);
        return {std::move(inner), !is_reversed};
    }
    return {lower_value(node), false};
}

void FunctionLowering::lower_for(const Node& node) {
    const std::pair<Operand, bool> header = lower_loop_header(node[0]);
    const Operand& iterable = header.first;
    const bool is_reversed = header.second;
    if (iterable.type() && builtins::is_query(*iterable.type()) && !is_reversed) return lower_query_for(node, iterable);
    if (!iterable.type() || *iterable.type() != range_type()) {
        const bool is_tuple = !iterable.type() || iterable.type()->is(ir::Type::Kind::Tuple);
        const std::optional<Operand::Tuple> all = is_tuple ? convert_.items(iterable) : std::nullopt;
        if (!all) {
            fail(error(iterable.location, "cannot loop over {}", convert_.describe(iterable))
                     .help("loop over its indices: for i in range(len(...))"));
        }
        Loop loop = begin_loop(node, true);
        unroll(node, loop, all->size(), [&](uint64_t n) { return (*all)[is_reversed ? all->size() - 1 - n : n]; });
        return lower_loop_else(node, loop);
    }
    const ir::Values bounds = convert_.term(iterable).scalars;
    const auto known = [&](size_t n) { return convert_.constant({ir::make_scalar_value(b_, bounds[n])}); };
    const std::optional<int64_t> start = known(0), stop = known(1), step = known(2);
    const bool is_constant = start && stop && step;
    const uint64_t count = is_constant ? range_length(*start, *stop, *step) : 0;
    const bool is_unrolled = is_constant && should_unroll(node, count);
    Loop loop = begin_loop(node, is_unrolled);
    if (is_unrolled) {
        const size_t first_op_index = b_.get_current_ops().size();
        unroll(node, loop, count, [&](uint64_t n) {
            const auto position = static_cast<int64_t>(is_reversed ? count - 1 - n : n);
            return Operand{Integer(*start + position * *step), node[0].location};
        });
        if (count > 2 && is_worth_rolling(node, b_.get_current_ops().drop_front(first_op_index)))
            is_provisional_ |= decisions_.rolled_loops.insert(&node).second;
    } else {
        const size_t error_count = errors_.size();
        lower_run_time_loop(node, loop, count > 0, [&](ir::Builder::Body body) {
            const auto iteration = [&](ir::Value index) {
                set_index(node, {ir::make_scalar_value(b_, index), node[0].location});
                body();
            };
            b_.for_range(bounds[0], bounds[1], bounds[2], iteration, is_reversed);
        });
        // Warp also unrolls a short loop with `break` or `continue`, so its body may need a constant index.
        if (errors_.size() > error_count && is_constant && count <= instantiation_.max_unroll)
            is_provisional_ |= decisions_.unrolled_loops.insert(&node).second;
    }
    lower_loop_else(node, loop);
}

void FunctionLowering::set_index(const Node& loop, const Operand& value) {
    if (loop[3].is(Syntax::Name)) return assign_local(loop[3], value, true);
    assign(loop[3], value);
}

bool FunctionLowering::should_unroll(const Node& loop, uint64_t count) {
    const bool is_short = count <= instantiation_.max_unroll && count * copies_ <= limits::unrolled_copies &&
                          !decisions_.rolled_loops.contains(&loop);
    return count == 0 || (is_short && !leaves_loop(&loop[1])) || needs_constant_index(loop) ||
           decisions_.unrolled_loops.contains(&loop);
}

/// Many copies of a body that loops at run time, as in a search of neighboring cells, take long to compile and run no
/// faster, unless their indices select components or elements of tiles.
bool FunctionLowering::is_worth_rolling(const Node& loop, llvm::ArrayRef<ir::Op*> unrolled_ops) {
    constexpr size_t min_op_count = 400;
    if (decisions_.forbids_rolling || !errors_.empty()) return false;
    const ir::Region unrolled{.ops = unrolled_ops.vec()};
    const auto is_loop = [](const ir::Op& op) { return op.code == ir::Opcode::Loop || op.code == ir::Opcode::While; };
    // Callees are not counted, since they are inlined only if they are small.
    if (ir::count_ops(unrolled) < min_op_count || needs_constant_index(loop) || !any_op(unrolled, is_loop) ||
        any_op(unrolled, ir::tiles::is_block_op))
        return false;
    return !has_varying_operand(loop, [&](const Node& node) -> const Node* {
        if (!node.is(Syntax::Subscript)) return nullptr;
        const Local* base = node[0].is(Syntax::Name) ? find_local(node[0].text) : nullptr;
        return base && base->fixed ? nullptr : &node[1];
    });
}

bool FunctionLowering::undo_rolling() {
    if (decisions_.rolled_loops.empty()) return false;
    decisions_.rolled_loops.clear();
    return is_provisional_ = decisions_.forbids_rolling = true;
}

void FunctionLowering::unroll(const Node& node, Loop& loop, uint64_t count,
                              llvm::function_ref<Operand(uint64_t)> item) {
    const llvm::SaveAndRestore multiplied(copies_, std::min<uint64_t>(copies_ * count, limits::unrolled_copies));
    const size_t errors = errors_.size();
    for (uint64_t n = 0; n < count && assignments_.is_reached && errors_.size() == errors && !is_aborted_; ++n) {
        session_.consume_steps(node.location, 1);
        if (!loop.broke) {
            set_index(node, item(n));
            lower_block(node[1]);
            continue;
        }
        // For `break` and `continue`, each copy is a loop of one iteration.
        lower_run_time_loop(node, loop, n == 0, [&](ir::Builder::Body body) {
            b_.if_then(b_.not_(b_.get(*loop.broke)), [&] {
                b_.for_range(b_.i32(0), b_.i32(1), b_.i32(1), [&](ir::Value) {
                    set_index(node, item(n));
                    body();
                });
            });
        });
    }
}

void FunctionLowering::lower_while(const Node& node) {
    if (try_lower_query_while(node)) return;
    Loop loop = begin_loop(node, false);
    loop.is_endless = node[0].is(Syntax::True) || (node[0].is(Syntax::Number) && node[0].text == "1");
    lower_run_time_loop(node, loop, loop.is_endless, [&](ir::Builder::Body body) {
        b_.while_loop([&] { return scalar(lower_condition(node[0])); }, body);
    });
    lower_loop_else(node, loop);
}

FunctionLowering::Loop FunctionLowering::begin_loop(const Node& node, bool is_unrolled) {
    Loop loop;
    if ((is_unrolled || node.children[2]) && leaves_loop(&node[1])) {
        loop.broke = b_.variable(ir::Scalar::Bool, "broke");
        b_.set(*loop.broke, b_.boolean(false));
    }
    return loop;
}

void FunctionLowering::lower_run_time_loop(const Node& node, Loop& loop, bool is_entered,
                                           llvm::function_ref<void(ir::Builder::Body)> emit) {
    visit_bound_names(node, [&](std::string_view name) {
        session_.consume_steps(node.location, 1);
        assignments_.forget(find_local(name)->id);
    });
    const llvm::SaveAndRestore inside(loop_, &loop);
    const llvm::SaveAndRestore deeper(loop_depth_, loop_depth_ + 1);
    loop.exits = is_entered ? std::optional(assignments_.watch_exits()) : std::nullopt;
    assignments_.arm([&] {
        b_.location = node.location;
        emit([&] {
            lower_block(node[1]);
            if (loop.exits && !loop.is_endless) assignments_.add_exit(*loop.exits);
        });
    });
    if (loop.exits) assignments_.resume_at(*loop.exits);
}

void FunctionLowering::lower_loop_else(const Node& node, const Loop& loop) {
    if (!node.children[2]) return;
    if (!loop.broke) return lower_block(node[2]);
    AssignmentAnalysis::Outcome finished;
    b_.if_then(b_.not_(b_.get(*loop.broke)), [&] { finished = assignments_.arm([&] { lower_block(node[2]); }); });
    assignments_.join(finished, {{}, assignments_.is_reached});
}

void FunctionLowering::lower_loop_exit(const Node& node) {
    const bool is_break = node.is(Syntax::Break);
    if (!loop_) fail(node.location, "'{}' is not inside a loop", node.location.text());
    if (loop_->exits && (is_break || !loop_->is_endless)) assignments_.add_exit(*loop_->exits);
    b_.location = node.location;
    if (is_break && loop_->broke) b_.set(*loop_->broke, b_.boolean(true));
    if (is_break) {
        b_.break_loop();
    } else {
        b_.continue_loop();
    }
    assignments_.is_reached = false;
}

}  // namespace weft::frontend
