#pragma once

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/library.h"
#include "runtime/repl/state.h"

// The module `_native`, on which the Python files in runtime/repl/library build Warp's host API, NumPy and the standard
// library. Its functions take positional arguments only.
namespace weft::repl {

using frontend::Call;
using frontend::EvalContext;
using frontend::HeapObject;
using frontend::Integer;
using frontend::LibraryEntry;
using frontend::Object;
using frontend::Objects;
using frontend::raise_error;
using runtime::SessionState;

// The tables, one file each.
std::span<const LibraryEntry> get_system_functions();
std::span<const LibraryEntry> get_array_functions();
std::span<const LibraryEntry> get_launch_functions();
std::span<const LibraryEntry> get_handle_functions();
std::span<const LibraryEntry> get_ndarray_functions();
std::span<const LibraryEntry> get_elementwise_functions();
std::span<const LibraryEntry> get_random_functions();

inline SessionState& get_session(const EvalContext& here) { return static_cast<SessionState&>(*here.session.program); }

inline const Object& get_argument(const Call& call, size_t index) { return call.required(index, "value"); }
inline int64_t get_integer(const Call& call, size_t index) { return to_integer(call, get_argument(call, index)); }
inline double get_real(const Call& call, size_t index) { return to_real(call, get_argument(call, index)); }
inline bool get_flag(const Call& call, size_t index) { return truth(call, get_argument(call, index)); }
inline std::string get_text(const Call& call, size_t index) {
    return std::string(to_text(call, get_argument(call, index)));
}
inline Object make_text(const EvalContext& here, std::string_view text) { return here.session.string(here.at, text); }

/// An int, or a sequence of them.
std::vector<int64_t> to_extents(const EvalContext& here, const Object& object);
Object make_extents(const EvalContext& here, llvm::ArrayRef<int64_t> extents);

/// Calls the function `name` of the library file `module`.
Object call_library(const EvalContext& here, std::string_view module, std::string_view name, Objects arguments);
/// The function `name` of the library file `module` as a method of `self`, if it exists.
std::optional<Object> find_library_method(const EvalContext& here, std::string_view module, const std::string& name,
                                          const Object& self);

/// Fails while `Session::load` is running. Whatever creates or changes an array, or does I/O, calls this first.
void require_effects_allowed(const EvalContext& here);

/// A C++ value that library code holds.
template <class T>
class Box final : public HeapObject {
public:
    template <class... Arguments>
    explicit Box(Arguments&&... arguments) : value(std::forward<Arguments>(arguments)...) {}
    std::string describe() const override { return "a handle"; }

    T value;
};

template <class T>
Object make_box(const EvalContext& here, T value) {
    return here.session.make<Box<T>>(std::move(value));
}

template <class T>
T& get_boxed(const Call& call, size_t index = 0) {
    Box<T>* box = get_argument(call, index).as<Box<T>>();
    if (!box) throw_type_error(call, call.values[index], "a handle of another type");
    return box->value;
}

/// Adapts a function without a result to a `LibraryEntry`.
template <auto function>
Object return_none(const Call& call) {
    function(call);
    return {};
}

}  // namespace weft::repl
