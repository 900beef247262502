// The native functions for I/O, clocks and introspection.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>

#include "builtins/core/registry.h"
#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/iterators.h"
#include "frontend/interpreter/typed_constant.h"
#include "runtime/repl/native.h"
#include "weft/files.h"

namespace weft::repl {
namespace {

template <class Clock>
Object read_clock(const Call&) {
    return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

void write_stream(const Call& call) {
    require_effects_allowed(call);
    const SessionOptions& options = get_session(call).options;
    (get_flag(call, 1) ? options.error_output : options.launch.output)(get_text(call, 0));
}

void sleep_for_seconds(const Call& call) {
    require_effects_allowed(call);
    constexpr std::chrono::duration<double> interrupt_period(0.02);
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(get_real(call, 0));
    while (std::chrono::steady_clock::now() < end) {
        check_interrupt(call);
        std::this_thread::sleep_for(
            std::min<std::chrono::duration<double>>(end - std::chrono::steady_clock::now(), interrupt_period));
    }
}

[[noreturn]] void raise_os_error(const Call& call, std::error_code code) {
    raise_error(call.at, code == std::errc::no_such_file_or_directory ? "FileNotFoundError" : "OSError",
                "[Errno {}] {}: '{}'", code.value(), code.message(), get_text(call, 0));
}

Object read_text(const Call& call) {
    if (std::error_code code; !std::filesystem::exists(std::filesystem::status(get_text(call, 0), code)))
        raise_os_error(call, code);
    return make_text(call, read_file(get_text(call, 0)));
}

/// Arguments: the path, and whether to append.
Object open_output(const Call& call) {
    require_effects_allowed(call);
    std::ofstream file(get_text(call, 0), get_flag(call, 1) ? std::ios::app : std::ios::trunc);
    if (!file) raise_os_error(call, {errno, std::generic_category()});
    return make_box(call, std::move(file));
}

/// Arguments: the path, the stream and the text. Each write is flushed, so that closing cannot fail unnoticed.
void write_output(const Call& call) {
    require_effects_allowed(call);
    if (!(get_boxed<std::ofstream>(call, 1) << get_text(call, 2) << std::flush))
        raise_os_error(call, {errno, std::generic_category()});
}

void make_directories(const Call& call) {
    require_effects_allowed(call);
    std::error_code code;
    std::filesystem::create_directories(get_text(call, 0), code);
    if (code) raise_os_error(call, code);
}

Object get_path_kind(const Call& call) {
    std::error_code ignored;
    const std::filesystem::file_status status = std::filesystem::status(get_text(call, 0), ignored);
    return std::string_view(!std::filesystem::exists(status)        ? ""
                            : std::filesystem::is_directory(status) ? "directory"
                                                                    : "file");
}

Object encode_character(const Call& call) {
    std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> bytes{};
    char* end = bytes.data();
    if (!std::in_range<unsigned>(get_integer(call, 0)) || !llvm::ConvertCodePointToUTF8(get_integer(call, 0), end))
        raise_error(call.at, "ValueError", "{} is not a code point", get_integer(call, 0));
    return make_text(call, {bytes.data(), end});
}

Object decode_character(const Call& call) {
    const std::string text = get_text(call, 0);
    const auto *next = reinterpret_cast<const llvm::UTF8*>(text.data()), *end = next + text.size();
    llvm::UTF32 code = 0;
    if (llvm::convertUTF8Sequence(&next, end, &code, llvm::strictConversion) != llvm::conversionOK || next != end)
        raise_error(call.at, "TypeError", "ord() expects one character, not '{}'", text);
    return Integer(code);
}

/// What library code cannot tell with `isinstance`.
Object get_object_kind(const Call& call) {
    const Object& object = get_argument(call, 0);
    if (const auto* function = object.as<frontend::Function>())
        return std::string_view(function->role == frontend::Function::Role::Kernel ? "kernel" : "function");
    if (object.as<frontend::Partial>() || object.as<frontend::LibraryFunction>() ||
        object.as<frontend::BuiltinFunction>())
        return std::string_view("function");
    if (const auto* type = object.as<ir::Type>())
        return std::string_view(type->is(ir::Type::Kind::Struct) ? "struct type" : "type");
    if (object.as<frontend::Class>()) return std::string_view("class");
    if (object.as<frontend::Instance>()) return std::string_view("instance");
    if (object.as<frontend::Generator>()) return std::string_view("generator");
    if (object.as<frontend::StructConstant>()) return std::string_view("struct");
    return std::string_view(object.as<frontend::TypedConstant>() ? "numeric" : "");
}

Object list_attributes(const Call& call) {
    const HeapObject* entity = get_argument(call, 0).as<HeapObject>();
    Objects names;
    for (const std::string& name : entity ? entity->attribute_names() : std::vector<std::string>())
        names.push_back(make_text(call, name));
    return new_sequence(call, frontend::Sequence::Kind::List, std::move(names));
}

/// The source of a definition, the overloads of a builtin, or the signature of a library function.
Object get_help(const Call& call) {
    const Object wrapped = get_argument(call, 0).as<frontend::StructConstant>()
                               ? Object()
                               : find_attribute(call, call.values[0], "__wrapped__").value_or(Object());
    const Object topic = wrapped.as<frontend::Function>() ? wrapped : call.values[0];
    if (const auto* function = topic.as<frontend::BuiltinFunction>())
        return make_text(call, builtins::describe(function->builtin));
    const auto* function = topic.as<frontend::Function>();
    const auto* type = topic.as<frontend::Class>();
    if (type && frontend::is_library_code(type->definition.location))
        function = attribute(call, topic, "__init__").as<frontend::Function>();
    const std::string name = to_string(call, find_attribute(call, topic, "__name__").value_or(topic));
    if (!function || !frontend::is_library_code(function->definition.location)) {
        const std::string source = get_session(call).definitions.get_text(name);
        return make_text(call, source.empty() ? to_string(call, topic) + "\n" : source);
    }
    std::vector<std::string> parameters;
    for (const frontend::Node* parameter : function->definition.parameters().drop_front(type ? 1 : 0)) {
        const frontend::Node* fallback = parameter->children[1];
        const std::string_view stars =
            parameter->location.text().substr(0, parameter->location.text().find_first_not_of('*'));
        parameters.push_back(fmt::format("{}{}{}{}", stars, parameter->text, fallback ? "=" : "",
                                         fallback ? fallback->location.text() : ""));
    }
    const builtins::Builtin* builtin = builtins::find(name);
    return make_text(call, fmt::format("{}{}({})\n", builtin ? builtins::describe(*builtin) + "On the host: " : "",
                                       name, llvm::join(parameters, ", ")));
}

constexpr LibraryEntry system_functions[] = {
    {"write_stream", 2, return_none<write_stream>},
    {"read_text", 1, read_text},
    {"write_text", 2, return_none<[](const Call& call) { write_file(get_text(call, 0), get_text(call, 1)); }>},
    {"open_output", 2, open_output},
    {"write_output", 3, return_none<write_output>},
    {"make_directories", 1, return_none<make_directories>},
    {"get_path_kind", 1, get_path_kind},
    {"get_working_directory", 0,
     [](const Call& call) { return make_text(call, std::filesystem::current_path().native()); }},
    {"get_import_roots", 0,
     [](const Call& call) {
         Objects roots;
         for (const std::string& root : call.session.import_roots) roots.push_back(make_text(call, root));
         return new_sequence(call, frontend::Sequence::Kind::List, std::move(roots));
     }},
    {"read_steady_clock", 0, read_clock<std::chrono::steady_clock>},
    {"read_system_clock", 0, read_clock<std::chrono::system_clock>},
    {"sleep", 1, return_none<sleep_for_seconds>},
    {"encode_character", 1, encode_character},
    {"decode_character", 1, decode_character},
    {"get_object_kind", 1, get_object_kind},
    {"get_address", 1,
     [](const Call& call) -> Object {
         return Integer(reinterpret_cast<intptr_t>(get_argument(call, 0).as<HeapObject>()));
     }},
    {"list_attributes", 1, list_attributes},
    {"get_help", 1, get_help},
    {"create_instance", 1,
     [](const Call& call) -> Object {
         auto* type = get_argument(call, 0).as<frontend::Class>();
         if (!type) throw_type_error(call, call.values[0], "a class");
         return call.session.make<frontend::Instance>(*type);
     }},
    {"create_default_dictionary", 1,
     [](const Call& call) -> Object {
         auto& dictionary = call.session.make<frontend::Dictionary>();
         dictionary.default_factory = get_argument(call, 0);
         return dictionary;
     }},
    {"is_interactive", 0, [](const Call& call) -> Object { return get_session(call).is_interactive; }},
    {"collect_cycles", 0, return_none<[](const Call& call) { call.session.heap.collect_cycles(); }>},
    {"require_effects_allowed", 0, return_none<require_effects_allowed>},
    {"warn", 1,
     return_none<[](const Call& call) { get_session(call).report_warning({.message = get_text(call, 0)}); }>},
    // Unlike an exception, this cannot be caught, so a program never continues as if Python had raised it.
    {"fail_unsupported", 1,
     [](const Call& call) -> Object {
         frontend::fail(call.at, "{} is not available without Python", get_text(call, 0));
     }},
};

}  // namespace

std::span<const LibraryEntry> get_system_functions() { return system_functions; }

}  // namespace weft::repl
