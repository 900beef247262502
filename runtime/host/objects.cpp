// A live host's values as the front end's objects, and back.
#include <llvm/ADT/StringExtras.h>

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"
#include "runtime/array/value.h"
#include "runtime/host/bridge.h"

namespace weft::runtime {
namespace {

using frontend::EvalContext;
using frontend::Object;
using frontend::Objects;

class HostObject final : public frontend::HostEntity {
public:
    HostObject(Bridge& bridge, LiveValue::Object of) : live(std::move(of)), bridge_(bridge) {
        builtin = live.builtin;
        if (live.number) number = frontend::Integer(*live.number);
    }

    std::string describe() const override { return live.description; }

    std::optional<ir::Type> get_named_type() const override {
        return live.type.transform([](const Type& type) { return to_ir(type); });
    }

    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override {
        if (auto inherited = live.type ? frontend::find_attribute(here, to_ir(*live.type), name) : std::nullopt)
            return inherited;
        const auto found = bridge_.query_host(here, [&](LiveHost& host) { return host.attribute(live.id, name); });
        return found ? std::optional(bridge_.to_object(here, *found)) : std::nullopt;
    }

    Object subscript(const EvalContext& here, const Object& index) override {
        const LiveValue key = to_host_argument(here, index);
        return bridge_.to_object(
            here, bridge_.query_host(here, [&](LiveHost& host) { return host.subscript(live.id, key); }));
    }

    Object call(const frontend::Call& call) override {
        if (live.type) return frontend::call(to_ir(*live.type), call);
        LiveValues given;
        for (size_t n = 0; n < call.values.size(); ++n)
            given.emplace_back(call.keyword_of(n), to_host_argument(call, call.values[n]));
        return bridge_.to_object(call,
                                 bridge_.query_host(call, [&](LiveHost& host) { return host.call(live.id, given); }));
    }

    std::optional<Objects> items(const EvalContext& here) override {
        auto all = bridge_.query_host(here, [&](LiveHost& host) { return host.items(live.id); });
        if (!all) return std::nullopt;
        return frontend::items(here, bridge_.to_object(here, {LiveValue::Tuple{std::move(*all)}}));
    }

    const LiveValue::Object live;

private:
    LiveValue to_host_argument(const EvalContext& here, const Object& object) const {
        std::optional<LiveValue> value = bridge_.to_live(here, object);
        if (!value) frontend::throw_type_error(here, object, "something to pass to Python");
        return std::move(*value);
    }

    Bridge& bridge_;
};

Object constant(const EvalContext& here, const Value& value) {
    const ir::Type& type = value.state().type;
    if (type.is_numeric()) return here.session.make<frontend::TypedConstant>(type, constants_of(value));
    if (!type.is(ir::Type::Kind::Struct)) {
        frontend::fail(frontend::error(here.at, "an array with data cannot be a constant")
                           .help("pass it to the kernel as an argument"));
    }
    auto& record = here.session.make<frontend::StructConstant>(type);
    for (const ir::Field& field : type.fields()) {
        const Value member = value.field(field.name);
        if (!field.type.is(ir::Type::Kind::Array) || member.array())
            record.set_attribute(here, field.name, constant(here, member));
    }
    return record;
}

Object find_library_object(const EvalContext& here, llvm::StringRef dotted) {
    auto [first, rest] = dotted.split('.');
    std::optional<Object> found = frontend::library_module(here.session, first);
    if (!found) frontend::fail(here.at, "Weft has no module '{}'", std::string_view(first));
    for (; !rest.empty(); rest = rest.split('.').second)
        found = frontend::attribute(here, *found, rest.split('.').first);
    return *found;
}

}  // namespace

Object Bridge::to_object(const EvalContext& here, const LiveValue& live) {
    const frontend::InterpreterContext::RecursionGuard step(here);
    const auto tuple = [&](const std::vector<LiveValue>& items) {
        Objects converted;
        for (const LiveValue& item : items) converted.push_back(to_object(here, item));
        return frontend::new_tuple(here, std::move(converted));
    };
    const auto* value = &live.value;
    if (const auto* flag = std::get_if<bool>(value)) return *flag;
    if (const auto* whole = std::get_if<int64_t>(value)) return frontend::Integer(*whole);
    if (const auto* whole = std::get_if<uint64_t>(value)) return frontend::python_number({ir::Scalar::U64, *whole});
    if (const auto* real = std::get_if<double>(value)) return *real;
    if (const auto* text = std::get_if<std::string>(value)) return here.session.string(here.at, *text);
    if (const auto* type = std::get_if<Type>(value)) return to_ir(*type);
    if (const auto* typed = std::get_if<Value>(value)) return constant(here, *typed);
    if (const auto* several = std::get_if<LiveValue::Tuple>(value)) return tuple(several->items);
    if (const auto* defined = std::get_if<LiveValue::Function>(value)) return function(here, *defined);
    if (const auto* own = std::get_if<LiveValue::Known>(value)) {
        const Object named = find_library_object(here, own->name);
        return own->subscripts.empty() ? named : frontend::subscript(here, named, tuple(own->subscripts));
    }
    const auto* object = std::get_if<LiveValue::Object>(value);
    if (!object) return {};
    frontend::HeapObject*& entity = objects_[object->id];
    if (!entity) entity = &here.session.make<HostObject>(*this, *object);
    return *entity;
}

std::optional<LiveValue> Bridge::to_live(const EvalContext& here, const Object& object) const {
    if (object.is_none()) return LiveValue{};
    if (const HostObject* own = object.as<HostObject>()) return LiveValue{own->live};
    if (const bool* flag = object.as<bool>()) return LiveValue{*flag};
    if (const double* real = object.as<double>()) return LiveValue{*real};
    if (const auto* whole = object.as<frontend::Integer>()) {
        if (whole->small()) return LiveValue{*whole->small()};
        return LiveValue{frontend::as_literal(here, object)->constant.bits};
    }
    if (const auto* text = object.as<std::string_view>()) return LiveValue{std::string(*text)};
    if (const std::optional<ir::Type> type = frontend::as_type(object)) return LiveValue{to_public(*type)};
    if (const auto* typed = object.as<frontend::TypedConstant>()) return LiveValue{value_of(typed->type, typed->parts)};
    if (const auto* builtin = object.as<frontend::BuiltinFunction>())
        return LiveValue{LiveValue::Known{fmt::format("warp.{}", builtin->builtin.name)}};
    if (const auto* sequence = object.as<frontend::Sequence>()) {
        LiveValue::Tuple tuple;
        for (const Object& item : sequence->values) {
            std::optional<LiveValue> live = to_live(here, item);
            if (!live) return std::nullopt;
            tuple.items.push_back(std::move(*live));
        }
        return LiveValue{std::move(tuple)};
    }
    for (const auto& [id, function] : functions_) {
        if (function == object.as<frontend::Function>()) return LiveValue{LiveValue::Function{id}};
    }
    return std::nullopt;
}

}  // namespace weft::runtime
