#pragma once

#include "tests/property/random_kernel.h"

// Fragments of a kernel, each as source text together with what it means.
namespace weft::test::model {

using Number = long double;

/// One call of a function, or one thread of the kernel.
struct Frame {
    std::vector<Buffer>& buffers;
    std::vector<Number> variables;
    int64_t thread;  ///< In row-major order.
    Number result = 0;
};

struct Expr {
    Scalar type;
    std::string text;
    std::function<Number(Frame&)> value;
};

enum class Flow { Next, Break, Continue, Return };

struct Block {
    std::vector<std::string> lines;
    std::vector<std::function<Flow(Frame&)>> steps;

    void append(const Block& other);
    /// Adds a heading and the lines, but not the steps, of a block under it.
    void nest(const std::string& heading, const Block& body);
    Flow run(Frame& frame) const;
};

std::string get_type_syntax(Scalar type);
/// Wraps to an integer type or rounds to a float type.
Number round_to_type(Scalar type, Number number);

Expr literal(Scalar type, double value);
Expr cast(Scalar type, const Expr& a);
/// A Python operator, `min` or `max`. Comparisons give a bool.
Expr binary(const std::string& op, const Expr& a, const Expr& b);
/// `-`, `~`, `not` or the name of a builtin.
Expr unary(const std::string& op, const Expr& a);
/// `a if condition else b`, or `wp.where`, which evaluates both.
Expr choice(const Expr& condition, const Expr& a, const Expr& b, bool evaluates_both = false);

}  // namespace weft::test::model
