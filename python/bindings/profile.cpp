#include "weft/profile.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core.h"

namespace weft::python {

void bind_profile(nb::module_& module) {
    nb::class_<ProfileEvent>(module, "ProfileEvent")
        .def_prop_ro("kind", [](const ProfileEvent& event) { return to_string(event.kind); })
        .def_prop_ro("name", [](const ProfileEvent& event) { return to_str(event.name); })
        .def_ro("device", &ProfileEvent::device)
        .def_ro("host_thread", &ProfileEvent::host_thread)
        .def_ro("start_ms", &ProfileEvent::start_ms)
        .def_ro("duration_ms", &ProfileEvent::duration_ms);
    nb::class_<Profile>(module, "Profile")
        .def(nb::init<>())
        .def("stop", &Profile::stop, WithoutGil())
        .def("events", &Profile::events, WithoutGil())
        .def("table", &Profile::table, WithoutGil())
        .def("chrome_trace", &Profile::chrome_trace, WithoutGil());
}

}  // namespace weft::python
