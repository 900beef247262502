#pragma once

#include "weft/device.h"

// Whatever goes wrong here is an `ArgumentError` that names the file.
namespace weft {

WEFT_API std::string read_file(const std::string& path);
/// The file appears whole or not at all.
WEFT_API void write_file(const std::string& path, std::string_view contents);

/// Reads a NumPy file of any format version, byte order and axis order. Trailing axes are the components of a vector,
/// matrix, quaternion or transform, and a structured dtype is a struct, matched by field name. Numbers convert to
/// `element` by the rule of `Argument`; without one, the array has the file's scalars.
WEFT_API Array load_npy(const Device& device, const std::string& path, const std::optional<Type>& element = {});
/// As `write_file` does. bfloat16 is written as float32.
WEFT_API void save_npy(const Array& array, const std::string& path);

/// Like `load_npy` and `save_npy`, for a file's bytes in memory.
WEFT_API Array from_npy(const Device& device, std::string_view bytes, const std::optional<Type>& element = {});
WEFT_API std::string to_npy(const Array& array);

}  // namespace weft
