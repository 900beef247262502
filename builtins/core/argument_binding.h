#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>

#include <expected>
#include <string>
#include <string_view>

// Python's rules for which parameter receives each argument of a call.
namespace weft::builtins {

struct FormalParameter {
    enum class Kind : uint8_t {
        Named,
        Variadic,  ///< `*args`, or with an empty name a lone `*`. The parameters after it are passed by keyword.
        Keywords,  ///< `**kwargs`.
    };

    std::string_view name;
    Kind kind = Kind::Named;
    bool is_optional = false;
};

/// Cheap to make, since overload resolution discards most.
struct BindingError {
    enum class Reason : uint8_t { UnknownKeyword, Duplicate, TooMany, Missing };

    Reason reason;
    std::string_view parameter;
    /// The index of the offending argument, unless one is missing.
    size_t argument = 0;

    /// Completes a sentence whose subject is the callee.
    std::string describe() const;
};

using ParameterIndices = llvm::SmallVector<size_t, 8>;

/// Returns the index in `parameters` for each of `keywords`, in which a positional argument is empty.
std::expected<ParameterIndices, BindingError> bind_arguments(llvm::ArrayRef<FormalParameter> parameters,
                                                             llvm::ArrayRef<std::string_view> keywords);

}  // namespace weft::builtins
