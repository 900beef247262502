#pragma once

#include <cstddef>

// The front end's limits, which bound the stack depth, memory and time that any input can use.
// docs/language.md states these.
namespace weft::frontend::limits {

constexpr size_t source_bytes = size_t{16} << 20;
/// The next two are Python's own.
constexpr size_t brackets = 200;
constexpr size_t indentation = 100;
/// The height of a syntax tree. A chain of binary operators or of `elif`s counts once.
constexpr int syntax_depth = 500;
/// Expressions, blocks, calls and definitions in the middle of being evaluated or lowered.
constexpr int evaluation_depth = 1000;
/// Like `evaluation_depth`, for the host code of a running program. A Python call takes about six levels.
constexpr int program_depth = 6000;
/// The work for one kernel: a step for each expression or item of a container, and a few for each op of the IR.
constexpr size_t evaluation_steps = 4'000'000;
/// The work for each top-level statement with side effects, once all of those together have used `evaluation_steps`.
constexpr size_t late_statement_steps = 20'000;
constexpr unsigned integer_bits = 4096;
/// Scalars in one value.
constexpr int value_parts = 4096;
/// The copies of a loop body that unrolling makes, counting the loops around it, unless `wp.static` needs more.
constexpr size_t unrolled_copies = 4096;
/// Reported for one file or function.
constexpr size_t errors = 20;

}  // namespace weft::frontend::limits
