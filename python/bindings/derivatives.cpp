// Tapes and tangents.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "core.h"
#include "gil.h"
#include "weft/tangents.h"

namespace weft::python {
namespace {

using ArrayPairs = std::vector<std::pair<Array, Array>>;

/// Converts to `Seed`s or `Direction`s.
template <class Pair>
std::vector<Pair> convert_pairs(const ArrayPairs& pairs) {
    std::vector<Pair> converted;
    converted.reserve(pairs.size());
    for (const auto& [first, second] : pairs) converted.push_back({first, second});
    return converted;
}

/// Makes this thread record on `tape`, or on none.
void record_on(const std::optional<Tape>& tape, bool replays_append) {
    thread_local std::optional<Recording> recording;
    recording.reset();
    if (tape) recording.emplace(*tape, replays_append);
}

void bind_tape(nb::module_& module) {
    using Interrupts = nb::call_guard<Interruptible>;
    nb::class_<Tape>(module, "Tape")
        .def(nb::init<>())
        .def("record_adjoint",
             [](const Tape& tape, nb::handle adjoint, const std::vector<Array>& arrays) {
                 tape.record_adjoint(
                     [storage = share(adjoint)] {
                         const AcquiredGil gil;
                         borrowed(storage)();
                     },
                     arrays);
             })
        .def("relinearize", &Tape::relinearize, WithoutGil())
        .def("append", &Tape::append, WithoutGil())
        .def("uses", &Tape::uses, WithoutGil())
        .def("replace_gradients", &Tape::replace_gradients, WithoutGil())
        .def(
            "backward", [](const Tape& tape) { tape.backward(); }, Interrupts())
        .def(
            "backward_from_loss", [](const Tape& tape, const Array& loss) { tape.backward(loss); }, Interrupts())
        .def(
            "backward_from_seeds",
            [](const Tape& tape, const ArrayPairs& seeds) { tape.backward(convert_pairs<Seed>(seeds)); }, Interrupts())
        .def(
            "get_warnings",
            [](const Tape& tape) {
                std::vector<std::string> messages;
                for (const Diagnostic& warning : tape.get_warnings()) messages.push_back(warning.message);
                return messages;
            },
            WithoutGil())
        .def("set_memory_budget", &Tape::set_memory_budget)
        .def("saved_bytes", &Tape::saved_bytes, WithoutGil())
        .def("zero", &Tape::zero, WithoutGil())
        .def("reset", &Tape::reset, WithoutGil())
        .def("clear", &Tape::clear, WithoutGil());
    module.def("record_on", record_on, nb::arg("tape").none(), nb::arg("replays_append") = false);
}

}  // namespace

void bind_derivatives(nb::module_& module) {
    bind_tape(module);
    nb::class_<Tangents>(module, "Tangents")
        .def(nb::init<int>())
        .def("set", &Tangents::set, WithoutGil())
        .def("get", &Tangents::get, WithoutGil())
        .def("propagate", [](const Tangents& tangents, nb::handle work) { tangents.propagate([&] { work(); }); });
    module.def(
        "compute_hessian_vector_product",
        [](nb::handle work, const Array& loss, const ArrayPairs& directions) {
            const auto call = [&] {
                const AcquiredGil gil;
                work();
            };
            return compute_hessian_vector_product(call, loss, convert_pairs<Direction>(directions));
        },
        WithoutGil());
}

}  // namespace weft::python
