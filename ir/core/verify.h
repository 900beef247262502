#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// The first rule of the IR that a function violates.
struct VerifierError {
    Location location;
    std::string message;
};

/// Checks scopes, types and the structure of each op and, if there is a `stage`, that each op is legal in it.
/// Does not check the callees of `fn`.
std::optional<VerifierError> find_verifier_error(const Function& fn, std::optional<Stage> stage);

/// Throws an `InternalError` that names `pass`, which produced `fn`, if `fn` is not valid in `stage`.
void verify(const Function& fn, Stage stage, std::string_view pass);

}  // namespace weft::ir
