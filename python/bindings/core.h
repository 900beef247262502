#pragma once

#include <nanobind/nanobind.h>

#include "gil.h"
#include "weft/kernel.h"

// The extension module `weft._core`: the public API, thinly bound. What resembles Warp is written in Python.
//
// Whatever may compile or wait lets go of the GIL first. A compile holds locks while it asks Python questions, so a
// thread that held the GIL while waiting for those would never get them.
namespace weft::python {

namespace nb = nanobind;

using WithoutGil = nb::call_guard<ReleasedGil>;

void bind_values(nb::module_& module);
void bind_buffers(nb::module_& module);
void bind_fast_values(nb::module_& module);
void bind_structs(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_gpu(nb::module_& module);
void bind_launches(nb::module_& module);
void bind_geometry(nb::module_& module);
void bind_derivatives(nb::module_& module);
void bind_profile(nb::module_& module);
void bind_live(nb::module_& module);
void bind_primitives(nb::module_& module);
void bind_volumes(nb::module_& module);

/// A reference that any thread may copy and drop. `borrowed` needs the GIL.
std::shared_ptr<void> share(nb::handle object);
inline nb::handle borrowed(const std::shared_ptr<void>& shared) { return static_cast<PyObject*>(shared.get()); }

/// The bytes from the lowest to the highest element of a strided array.
struct ByteSpan {
    int64_t size = 0, first_element_offset = 0;
};
ByteSpan get_byte_span(const Array& array);

/// An integer or a sequence of them.
Shape to_shape(nb::handle extents);
/// Any bytes, since paths and what kernels print need not be UTF-8.
nb::str to_str(std::string_view text);

/// A Python bool, int or float.
struct Number {
    /// False if the object is none of those.
    bool take(nb::handle object);
    Argument argument() const { return {&bits, host}; }

    uint64_t bits = 0;
    HostType host{};
};

}  // namespace weft::python
