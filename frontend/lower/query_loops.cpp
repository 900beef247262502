// Loops over the results of spatial queries.
#include "builtins/geometry/iteration.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/lower/lowering.h"

namespace weft::frontend {

void FunctionLowering::lower_query_for(const Node& node, const Operand& query) {
    Loop loop = begin_loop(node, true);
    lower_run_time_loop(node, loop, false, [&](ir::Builder::Body body) {
        const auto visit = [&](ir::Value index) {
            set_index(node, {ir::make_scalar_value(b_, index), query.location});
            body();
        };
        builtins::iterate_query(context(query.location), convert_.term(query), loop.broke, visit);
    });
    lower_loop_else(node, loop);
}

bool FunctionLowering::try_lower_query_while(const Node& node) {
    const Node& call = node[0];
    if (!call.is(Syntax::Call) || last_name(call) != "hash_grid_query_next" || call.rest().size() != 2) return false;
    const Node &query = call[1], &index = call[2];
    const auto has_type = [&](const Node& name, const ir::Type& type) {
        return is_local(&name) && find_local(name.text)->type == type;
    };
    const auto mentions_query = [&](const Node& inner) { return inner.is(Syntax::Name) && inner.text == query.text; };
    if (!has_type(query, *builtins::named_type("HashGridQuery")) || !has_type(index, ir::Scalar::I32) ||
        any_node(node[1], mentions_query) || !resolve_callee(call[0]).as<BuiltinFunction>()) {
        return false;
    }
    // A reference would be stale in the caller after a `return` from the body.
    if (find_local(query.text)->address) return false;
    const ir::TypedValue initial = convert_.term(lower_value(query));
    ir::TypedValue final = initial;
    Loop loop = begin_loop(node, true);
    lower_run_time_loop(node, loop, false, [&](ir::Builder::Body body) {
        final = builtins::iterate_query(context(call.location), initial, loop.broke, [&](ir::Value value) {
            assign_local(index, {ir::make_scalar_value(b_, value), index.location});
            body();
        });
    });
    assign_local(query, {final, query.location});
    lower_loop_else(node, loop);
    return true;
}

}  // namespace weft::frontend
