#pragma once

#include "runtime/repl/state.h"

// The three ways to run a top-level statement.
namespace weft::repl {

/// As Python runs it in a file.
void run_statement(runtime::SessionState& session, const frontend::Node& statement, frontend::Frame& globals);

/// As the REPL runs it. The value of an expression is shown, a kernel is checked, and the definitions that depend on a
/// name that the statement changes run again.
void run_interactively(runtime::SessionState& session, const frontend::Node& statement);

/// Runs each statement of `body` until it fails or has an effect. A name that such a statement would have bound keeps
/// the value that it had before, or else reports the reason when it is used.
void load_statements(runtime::SessionState& session, const frontend::Node& body, frontend::Frame& globals);

}  // namespace weft::repl
