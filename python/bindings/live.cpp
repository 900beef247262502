// Carries the compiler's questions to weft/_kernels/resolver.py, and its answers back.
#include "weft/live.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cxxabi.h>

#include "core.h"

namespace weft::python {
namespace {

// What is not a plain value travels as a tuple that begins with one of these.
enum Tag : int { Items, Known, Function, Object };

LiveValue to_live(nb::handle given);

std::vector<LiveValue> to_lives(nb::handle given) {
    std::vector<LiveValue> values;
    for (const nb::handle item : given) values.push_back(to_live(item));
    return values;
}

LiveValue to_live(nb::handle given) {
    if (given.is_none()) return {};
    if (Number number; number.take(given)) {
        if (number.host.scalar == Scalar::Bool) return {number.bits != 0};
        if (number.host.scalar == Scalar::Float64) return {std::bit_cast<double>(number.bits)};
        return number.host.scalar == Scalar::UInt64 ? LiveValue{number.bits}
                                                    : LiveValue{std::bit_cast<int64_t>(number.bits)};
    }
    if (nb::isinstance<nb::str>(given)) return {nb::cast<std::string>(given)};
    if (nb::isinstance<Type>(given)) return {nb::cast<Type>(given)};
    if (nb::isinstance<Value>(given)) return {nb::cast<Value>(given)};
    switch (nb::cast<int>(given[0])) {
        case Items: return {LiveValue::Tuple{to_lives(given[1])}};
        case Known: return {LiveValue::Known{nb::cast<std::string>(given[1]), to_lives(given[2])}};
        case Function: return {LiveValue::Function{nb::cast<size_t>(given[1])}};
        default:
            return {LiveValue::Object{nb::cast<size_t>(given[1]), nb::cast<std::string>(given[2]),
                                      nb::cast<std::string>(given[3]), nb::cast<std::optional<int64_t>>(given[4]),
                                      nb::cast<std::optional<Type>>(given[5])}};
    }
}

LiveValues to_named(nb::handle given) {
    LiveValues values;
    for (const auto [name, value] : nb::borrow<nb::dict>(given))
        values.emplace_back(nb::cast<std::string>(name), to_live(value));
    return values;
}

struct FromLive {
    nb::object operator()(const LiveValue& live) const { return std::visit(*this, live.value); }
    nb::object operator()(std::monostate) const { return nb::none(); }
    nb::object operator()(const LiveValue::Function& function) const { return nb::make_tuple(+Function, function.id); }
    nb::object operator()(const LiveValue::Object& object) const { return nb::make_tuple(+Object, object.id); }
    nb::object operator()(const LiveValue::Known& existing) const { return nb::make_tuple(+Known, existing.name); }
    nb::object operator()(const LiveValue::Tuple& tuple) const {
        nb::list items;
        for (const LiveValue& item : tuple.items) items.append((*this)(item));
        return nb::make_tuple(+Items, items);
    }
    nb::object operator()(const LiveValues& values) const {
        nb::list pairs;
        for (const auto& [name, value] : values) pairs.append(nb::make_tuple(name, (*this)(value)));
        return pairs;
    }
    template <class Plain>
    nb::object operator()(const Plain& plain) const {
        return nb::cast(plain, nb::rv_policy::copy);
    }
};

/// The resolver's `...` is no answer.
std::optional<LiveValue> maybe_live(nb::handle given) {
    return given.is(nb::ellipsis()) ? std::nullopt : std::optional(to_live(given));
}

LiveDefinition to_definition(nb::handle given) {
    const auto function = [&](const char* name) -> std::optional<LiveValue::Function> {
        const nb::object id = given.attr(name);
        return id.is_none() ? std::nullopt : std::optional(LiveValue::Function{nb::cast<size_t>(id)});
    };
    return {.file = nb::cast<std::string>(given.attr("file")),
            .line = nb::cast<int>(given.attr("line")),
            .text = nb::cast<std::string>(given.attr("text")),
            .annotations = to_named(given.attr("annotations")),
            .defaults = to_named(given.attr("defaults")),
            .options = to_named(given.attr("options")),
            .snippet = nb::cast<std::optional<std::string>>(given.attr("snippet")),
            .earlier_overload = function("earlier_overload"),
            .gradient = function("gradient"),
            .replay = function("replay"),
            .adjoint_snippet = nb::cast<std::optional<std::string>>(given.attr("adjoint_snippet"))};
}

/// Has only a weak proxy of the resolver, so that Python's collector can free a kernel that refers to itself.
class PythonHost final : public LiveHost {
public:
    explicit PythonHost(nb::handle resolver) : resolver_(share(resolver)) {}

    LiveDefinition definition(LiveValue::Function function) override {
        return call_resolver(to_definition, "definition", function.id);
    }
    std::optional<LiveValue> lookup(LiveValue::Function function, std::string_view name, When when) override {
        return call_resolver(maybe_live, "lookup", function.id, name, when == When::Defined);
    }
    std::vector<std::string> names(LiveValue::Function function) override {
        return call_resolver([](nb::handle all) { return nb::cast<std::vector<std::string>>(all); }, "names",
                             function.id);
    }
    LiveValue evaluate(LiveValue::Function function, std::string_view expression, const LiveValues& locals) override {
        return call_resolver(to_live, "evaluate", function.id, expression, locals);
    }
    std::optional<LiveValue> attribute(size_t object, std::string_view name) override {
        return call_resolver(maybe_live, "attribute", object, name);
    }
    std::optional<LiveValue> function_attribute(LiveValue::Function function, std::string_view name) override {
        return attribute(function.id, name);
    }
    std::optional<LiveValue> builtin_overloads(std::string_view name) override {
        return call_resolver(maybe_live, "builtin_overloads", name);
    }
    LiveValue subscript(size_t object, const LiveValue& index) override {
        return call_resolver(to_live, "subscript", object, index);
    }
    LiveValue call(size_t object, const LiveValues& arguments) override {
        return call_resolver(to_live, "call", object, arguments);
    }
    std::optional<std::vector<LiveValue>> items(size_t object) override {
        return call_resolver([](nb::handle all) { return all.is_none() ? std::nullopt : std::optional(to_lives(all)); },
                             "items", object);
    }

private:
    template <class Convert, class... Arguments>
    auto call_resolver(const Convert& convert, const char* method, const Arguments&... arguments) const
        -> decltype(convert(nb::handle())) {
        const AcquiredGil gil;
        try {
            return convert(borrowed(resolver_).attr(method)(FromLive()(arguments)...));
        } catch (const abi::__forced_unwind&) {
            block_forever();
        } catch (const nb::python_error& error) {
            if (!error.matches(PyExc_Exception)) throw;
            throw Error(nb::cast<std::string>(nb::module_::import_("weft._errors").attr("summary")(error.value())));
        }
    }

    std::shared_ptr<void> resolver_;
};

/// Python keeps no text for what `exec` runs, so the texts that may define kernels are noted as they are compiled.
/// This is an audit hook, so every audited operation calls it with an event's name and a tuple.
PyObject* note_compiled_text(PyObject* texts, PyObject* const* event, Py_ssize_t /*count*/) {
    if (PyUnicode_CompareWithASCIIString(event[0], "compile") != 0) Py_RETURN_NONE;
    PyObject* source = PyTuple_GetItem(event[1], 0);
    if (!PyBytes_Check(source)) Py_RETURN_NONE;
    const std::string_view text(PyBytes_AsString(source), PyBytes_Size(source));
    const nb::handle file = PyTuple_GetItem(event[1], 1);
    const bool is_a_file =
        PyUnicode_Check(file.ptr()) && PyUnicode_GetLength(file.ptr()) > 0 && PyUnicode_ReadChar(file.ptr(), 0) == '/';
    if (is_a_file || !text.contains("def ") || !nb::is_alive()) Py_RETURN_NONE;
    return PyObject_CallMethod(texts, "append", "(O)", event[1]);
}

}  // namespace

void bind_live(nb::module_& module) {
    module.def("compile_live", [](nb::handle resolver, size_t kernel) {
        const auto host = std::make_shared<PythonHost>(resolver);
        const ReleasedGil released;
        return compile_live(Device(), host, {kernel});
    });
    module.def("note_compiled_texts", [](nb::handle texts) {
        const auto function = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(note_compiled_text));
        static PyMethodDef hook{"note_compiled_text", function, METH_FASTCALL};
        nb::module_::import_("sys").attr("addaudithook")(nb::steal(PyCFunction_New(&hook, texts.ptr())));
    });
}

}  // namespace weft::python
