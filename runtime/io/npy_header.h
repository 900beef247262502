#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/core/type.h"

// The part of a `.npy` file that says what the rest holds.
namespace weft::runtime::npy {

struct Member;

/// A NumPy dtype: a number, or a structure if it has no scalar.
struct Dtype {
    std::optional<ir::Scalar> scalar;  ///< F64 for a long double, which `size` tells apart.
    bool big_endian = false;
    int64_t size = 0;
    std::vector<Member> members;
};

struct Member {
    std::string name;
    int64_t offset;
    std::vector<int64_t> shape;
    Dtype dtype;
};

struct Contents {
    Dtype dtype;
    bool fortran_order = false;
    std::vector<int64_t> shape;
    std::string_view data;  ///< Exactly as long as the dtype and shape say.
};

/// Throws `ArgumentError` unless `file` is a whole `.npy` file of numbers.
Contents parse(std::string_view file);

/// The header for a row-major array of `element`, which has no bfloat16 in it.
std::string header(const ir::Type& element, std::vector<int64_t> shape);

}  // namespace weft::runtime::npy
