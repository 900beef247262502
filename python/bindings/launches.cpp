// Launches, and the tape that records them.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core.h"
#include "objects.h"
#include "weft/async.h"

namespace weft::python {
namespace {

/// Through `sys.stdout`, which is where a notebook looks.
void print(std::string_view text) {
    const AcquiredGil gil;
    PySys_FormatStdout("%U", to_str(text).ptr());
}

/// Whether `number` is sure to be in the range of `scalar`. Warp converts the others as `ctypes` does, which the Python
/// conversion follows: any number is a bool, a float rounds or overflows, and an integer may have either signedness.
bool is_in_range(const Number& number, Scalar scalar) {
    const auto integer = static_cast<int64_t>(number.bits);
    const bool is_float = number.host.scalar == Scalar::Float64;
    const double magnitude = std::abs(is_float ? std::bit_cast<double>(number.bits) : static_cast<double>(integer));
    if (number.host.scalar == Scalar::UInt64) return scalar == Scalar::UInt64;
    switch (scalar) {
        case Scalar::Bool: return !is_float && number.bits <= 1;
        case Scalar::Int32: return is_float || std::in_range<int32_t>(integer);
        case Scalar::UInt32: return is_float || std::in_range<uint32_t>(integer);
        case Scalar::Int64: return true;
        case Scalar::UInt64: return is_float || integer >= 0;
        case Scalar::Float32:
        case Scalar::Float64: return magnitude <= (is_float ? std::numeric_limits<float>::max() : 1 << 24);
        default: return magnitude <= std::numeric_limits<int8_t>::max() && (is_float || integer >= 0);
    }
}

/// One Python argument, kept in a form that an `Argument` can refer to.
class ArgumentStorage {
public:
    /// `null_array` is what `None` stands for, if the parameter is an array.
    ArgumentStorage(nb::handle given, const Parameter& parameter, const Value* null_array = nullptr) {
        const bool takes_number = parameter.type && parameter.type->kind() == Type::Kind::Scalar;
        if (takes_number && number_.take(given) && is_in_range(number_, parameter.type->scalar())) return;
        if (null_array && given.is_none()) {
            value_ = null_array;
            return;
        }
        if (parameter.type && is_composite_of(given, *parameter.type)) {
            handle_ = nb::borrow(given);
            composite_ = get_composite_argument(given, *parameter.type);
            return;
        }
        if (take(get_handle(given)) && (array_ || !parameter.type || value_->type() == *parameter.type)) return;
        static const nb::handle convert =
            nb::object(nb::module_::import_("weft._arrays.arguments").attr("convert")).release();
        const nb::object converted = convert(given, parameter.type, parameter.name);
        take(converted[0]);
        is_read_only = nb::cast<bool>(converted[1]);
    }

    Argument argument() const {
        return array_ ? Argument(*array_) : value_ ? Argument(*value_) : composite_.value_or(number_.argument());
    }
    /// Of an argument to a generic parameter.
    Type type() const { return array_ ? array_->type() : value_->type(); }

    bool is_read_only = false;

private:
    bool take(nb::object handle) {
        handle_ = std::move(handle);
        array_ = nb::isinstance<Array>(handle_) ? nb::inst_ptr<Array>(handle_) : nullptr;
        value_ = !array_ && nb::isinstance<Value>(handle_) ? nb::inst_ptr<Value>(handle_) : nullptr;
        return array_ || value_;
    }

    Number number_;
    std::optional<Argument> composite_;
    nb::object handle_;
    const Array* array_ = nullptr;
    const Value* value_ = nullptr;
};

template <class Function>
auto without_gil(const Function& function) {
    const ReleasedGil released;
    return function();
}

void require_writable(const Kernel& kernel, const Parameter& parameter, const ArgumentStorage& storage) {
    if (storage.is_read_only && std::ranges::count(without_gil([&] { return kernel.written(); }), parameter.name) > 0)
        throw ArgumentError("argument '" + parameter.name + "': the kernel writes to it, but the array is read-only");
}

struct BoundLaunch {
    Kernel kernel;
    Launch launch;
};

/// A kernel on one device with one set of options, and the instances that have been made of it.
class Launcher {
public:
    explicit Launcher(Kernel kernel) : kernel_(std::move(kernel)) {
        for (const Parameter& parameter : kernel_.parameters()) {
            const bool is_array = parameter.type && parameter.type->kind() == Type::Kind::Array;
            null_arrays_.push_back(is_array ? std::make_shared<Value>(*parameter.type) : nullptr);
        }
    }

    void launch(nb::handle dim, nb::handle inputs, nb::handle outputs) {
        with_arguments(inputs, outputs, [&](const Kernel& kernel, std::span<const Argument> arguments) {
            const Shape grid = to_shape(dim);
            const Interruptible interruptible;
            kernel.bind_all(grid, arguments).run();
        });
    }

    BoundLaunch bind(nb::handle dim, nb::handle inputs, nb::handle outputs) {
        return with_arguments(inputs, outputs, [&](const Kernel& kernel, std::span<const Argument> arguments) {
            const Shape grid = to_shape(dim);
            return BoundLaunch{kernel, without_gil([&] { return kernel.bind_all(grid, arguments); })};
        });
    }

    /// Compiles the instance for these types, where they are given, and else for the parameters' own.
    void prepare(const std::vector<std::optional<Type>>& given) {
        const Kernel kernel = instance([&](size_t n) {
            if (!given.at(n)) throw ArgumentError("no type is given for '" + kernel_.parameters()[n].name + "'");
            return *given[n];
        });
        without_gil([&] { kernel.prepare(); });
    }

private:
    template <class Guard>
    auto with_arguments(nb::handle inputs, nb::handle outputs, const Guard& use)
        -> decltype(use(std::declval<Kernel>(), {})) {
        const std::vector<Parameter>& parameters = kernel_.parameters();
        std::vector<ArgumentStorage> storage;
        storage.reserve(parameters.size());
        size_t count = 0;
        for (const nb::handle list : {inputs, outputs}) {
            for (const nb::handle given : list) {
                if (count < parameters.size())
                    storage.emplace_back(given, parameters[count], null_arrays_[count].get());
                ++count;
            }
        }
        // The library has the words for a wrong count.
        if (count != parameters.size()) kernel_.bind_all(0, std::vector<Argument>(count, Argument(count)));
        const Kernel kernel = instance([&](size_t n) { return storage[n].type(); });
        std::vector<Argument> arguments;
        arguments.reserve(count);
        for (size_t n = 0; n < count; ++n) {
            require_writable(kernel, parameters[n], storage[n]);
            arguments.push_back(storage[n].argument());
        }
        return use(kernel, arguments);
    }

    /// Lowers a new instance, and passes its warnings on.
    template <class TypeOf>
    Kernel instance(const TypeOf& type_of) {
        const std::vector<Parameter>& parameters = kernel_.parameters();
        const auto fits = [&](const Kernel& existing) {
            for (size_t n = 0; n < parameters.size(); ++n) {
                if (!parameters[n].type && *existing.parameters()[n].type != type_of(n)) return false;
            }
            return true;
        };
        if (const auto existing = std::ranges::find_if(instances_, fits); existing != instances_.end())
            return *existing;
        std::vector<Type> types;
        types.reserve(parameters.size());
        for (const Parameter& each : parameters) types.push_back(each.type ? *each.type : type_of(types.size()));
        const Kernel made = kernel_.instantiate(types);
        for (const Diagnostic& warning : without_gil([&] { return made.warnings(); }))
            nb::module_::import_("weft._errors")
                .attr("warn")(to_str(warning.message), to_str(warning.file), warning.line);
        return instances_.emplace_back(made);
    }

    Kernel kernel_;
    /// By parameter index.
    std::vector<std::shared_ptr<const Value>> null_arrays_;
    std::vector<Kernel> instances_;
};

void warn_of_race(const Diagnostic& race) {
    const AcquiredGil gil;
    nb::module_::import_("weft._errors").attr("warn_of_race")(to_str(race.text), to_str(race.file), race.line);
}

Launcher configure(const Kernel& kernel, const Device& device, bool tiled, int block_dim, int threads, bool unchecked,
                   bool check_races, bool warns_of_races) {
    return Launcher(kernel.on(device).with({.threads = threads,
                                            .unchecked = unchecked,
                                            .tiled = tiled,
                                            .block_dim = block_dim,
                                            .output = print,
                                            .cancel = {std::shared_ptr<void>(), &get_cancel_flag()},
                                            .check_races = check_races,
                                            .on_race = warns_of_races ? warn_of_race : nullptr}));
}

void set_argument(const BoundLaunch& bound, size_t position, nb::handle given) {
    const Parameter& parameter = bound.kernel.parameters().at(position);
    const ArgumentStorage storage(given, parameter);
    require_writable(bound.kernel, parameter, storage);
    bound.launch.set(parameter.name, storage.argument());
}

/// `work` is a callable or `None`. The caller keeps it alive for as long as the result can be called.
std::function<void()> borrow_callable(nb::handle work) {
    if (work.is_none()) return {};
    return [work] {
        const AcquiredGil gil;
        work();
    };
}

void bind_graphs(nb::module_& module) {
    nb::class_<Graph>(module, "Graph").def("launch", &Graph::launch, nb::call_guard<Interruptible>());
    nb::class_<Capture>(module, "Capture")
        .def(nb::init<const Device&, bool>())
        .def("pause", &Capture::pause, WithoutGil())
        .def("resume", &Capture::resume, WithoutGil())
        .def("end", &Capture::end, WithoutGil());
    module.def("run_unrecorded", [](nb::handle work) { run_unrecorded([&] { work(); }); });
    module.def("run_on_host", [](nb::handle work) { run_on_host(borrow_callable(work)); });
    module.def(
        "run_if",
        [](const Array& condition, nb::handle on_true, nb::handle on_false) {
            run_if(condition, borrow_callable(on_true), borrow_callable(on_false));
        },
        nb::arg(), nb::arg().none(), nb::arg().none());
    module.def("run_while",
               [](const Array& condition, nb::handle body) { run_while(condition, borrow_callable(body)); });
}

}  // namespace

void bind_launches(nb::module_& module) {
    nb::class_<Kernel>(module, "Kernel").def("configure", configure);
    nb::class_<Launcher>(module, "Launcher")
        .def("launch", &Launcher::launch)
        .def("bind", &Launcher::bind)
        .def("prepare", &Launcher::prepare);
    using Interrupts = nb::call_guard<Interruptible>;
    nb::class_<BoundLaunch>(module, "Launch")
        .def(
            "prepare", [](const BoundLaunch& bound) { bound.launch.prepare(); }, WithoutGil())
        .def(
            "run", [](const BoundLaunch& bound) { bound.launch.run(); }, Interrupts())
        .def(
            "run_unrecorded", [](const BoundLaunch& bound) { run_unrecorded([&] { bound.launch.run(); }); },
            Interrupts())
        .def(
            "prepare_backward", [](const BoundLaunch& bound) { bound.launch.prepare_backward(); }, WithoutGil())
        .def(
            "run_adjoint", [](const BoundLaunch& bound) { bound.launch.run_adjoint(); }, Interrupts())
        .def("set", set_argument, nb::arg(), nb::arg().none())
        .def("set_grid", [](const BoundLaunch& bound, nb::handle dim) { bound.launch.set_grid(to_shape(dim)); });
    bind_graphs(module);
}

}  // namespace weft::python
