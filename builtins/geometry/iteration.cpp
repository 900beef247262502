#include "builtins/geometry/iteration.h"

#include "builtins/library/library.h"

namespace weft::builtins {
namespace {

using ir::Scalar;

/// A query in mutable variables.
class QueryVariables {
public:
    QueryVariables(ir::Builder& b, const ir::TypedValue& query) : b_(b), type_(query.type) {
        for (const ir::Value initial : query.scalars)
            b.set(variables_.emplace_back(b.variable(b.type(initial))), initial);
    }

    ir::TypedValue get() const {
        ir::TypedValue query{type_};
        for (const ir::Variable variable : variables_) query.scalars.push_back(b_.get(variable));
        return query;
    }

    /// Returns the variable of the first scalar of a field.
    ir::Variable operator[](std::string_view field) const { return variables_[type_.find_field(field)->first_scalar]; }

    /// Assigns the query from a library function's result, which is a bool and then the query. Returns the bool.
    ir::Value update(const ir::TypedValue& result) const {
        for (const auto [variable, value] : llvm::zip(variables_, llvm::drop_begin(result.scalars)))
            b_.set(variable, value);
        return result.scalars.front();
    }

private:
    ir::Builder& b_;
    ir::Type type_;
    std::vector<ir::Variable> variables_;
};

/// An outer loop visits runs of cells, and a counted inner loop visits their points. Unlike one loop over
/// `hash_grid_query_next`, that keeps the inner loop's state small, and keeps the lanes of a vector in step.
void iterate_hash_grid(const Context& context, const QueryVariables& query, std::optional<ir::Variable> broke,
                       llvm::function_ref<void(ir::Value index)> body) {
    ir::Builder& b = context.b;
    const auto find_run = [&] { return query.update(call_library(context, "hash_grid", "find_run", {query.get()})); };
    b.while_loop(find_run, [&] {
        b.for_range(b.get(query["_position"]), b.get(query["_end"]), b.i32(1), [&](ir::Value position) {
            b.set(query["_position"], b.add(position, b.i32(1)));
            const ir::Value address = b.element(b.get(query["_point_ids"]), position, b.i32(sizeof(int32_t)));
            body(ir::load(b, address, Scalar::I32).value());
        });
        if (broke) b.if_then(b.get(*broke), [&] { b.break_loop(); });
    });
}

}  // namespace

bool is_query(const ir::Type& type) {
    return type == named_type("HashGridQuery") || type == named_type("BvhQuery") || type == named_type("MeshQuery");
}

ir::TypedValue iterate_query(const Context& context, const ir::TypedValue& query, std::optional<ir::Variable> broke,
                             llvm::function_ref<void(ir::Value index)> body) {
    ir::Builder& b = context.b;
    const QueryVariables variables(b, query);
    if (query.type == named_type("HashGridQuery")) {
        iterate_hash_grid(context, variables, broke, body);
        return variables.get();
    }
    const ir::Variable index = b.variable(Scalar::I32);
    const auto find_next = [&] {
        const ir::TypedValue result =
            call_library(context, "bvh", "find_next_index", {variables.get(), ir::make_scalar_value(b, b.i32(0))});
        b.set(index, result.scalars.back());
        return variables.update(result);
    };
    b.while_loop(find_next, [&] { body(b.get(index)); });
    return variables.get();
}

}  // namespace weft::builtins
