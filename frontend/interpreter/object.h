#pragma once

#include <llvm/ADT/APInt.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <memory>
#include <optional>
#include <typeinfo>
#include <variant>

#include "frontend/errors.h"
#include "frontend/syntax/ast.h"
#include "ir/core/type.h"

// The values of the interpreter, which runs either the part of a file's Python that a kernel depends on, or a whole
// program (frontend/interpreter/program.h).
namespace weft::frontend {

struct ExecutionTime;
class HeapObject;
class Namespace;
class InterpreterContext;
class SourceModule;

/// Python's `int`: signed, and as wide as it needs to be.
class Integer {
public:
    explicit Integer(int64_t value) : bits_(64, value, true) {}
    explicit Integer(const llvm::APInt& bits) : bits_(bits.sextOrTrunc(std::max(64U, bits.getSignificantBits()))) {}

    const llvm::APInt& bits() const { return bits_; }
    std::optional<int64_t> small() const { return bits_.trySExtValue(); }

private:
    llvm::APInt bits_;
};

inline const std::type_info& get_dynamic_type(const HeapObject& object);

/// A Python value. At compile time the context owns strings and heap objects. A running program counts references.
struct Object {
    Object() = default;
    template <class T>
        requires(std::is_same_v<T, bool> || std::is_same_v<T, double> || std::is_same_v<T, Integer> ||
                 std::is_same_v<T, std::string_view> || std::is_same_v<T, ir::Type>)
    Object(T plain) : value(std::move(plain)) {}
    Object(HeapObject& entity);

    bool is_none() const { return value.index() == 0; }
    /// The value as one of the alternatives or as a class of heap object, or null.
    template <class T>
    auto* as() const {
        if constexpr (std::is_base_of_v<HeapObject, T>) {
            HeapObject* const* entity = std::get_if<HeapObject*>(&value);
            if constexpr (std::is_same_v<T, HeapObject>) {
                return entity ? *entity : nullptr;
            } else if constexpr (std::is_final_v<T>) {
                // Unlike a failing `dynamic_cast`, this compares no names. All objects come from one binary.
                return entity && &get_dynamic_type(**entity) == &typeid(T) ? static_cast<T*>(*entity) : nullptr;
            } else {
                return entity ? dynamic_cast<T*>(*entity) : nullptr;
            }
        } else {
            return std::get_if<T>(&value);
        }
    }

    std::variant<std::monostate, bool, Integer, double, std::string_view, ir::Type, HeapObject*> value;
    /// Keeps the string or heap object alive, unless the context owns it.
    std::shared_ptr<const void> owner;
};

using Objects = std::vector<Object>;
/// Receives each item of an iteration, and returns whether to continue.
using ItemVisitor = llvm::function_ref<bool(const Object&)>;
using ReferenceVisitor = llvm::function_ref<void(Object&)>;

enum class OperandRole : uint8_t { Left, Right, InPlace, Unary };
enum class TextStyle : uint8_t { Str, Repr };

/// Where an operation happens.
struct EvalContext {
    InterpreterContext& session;
    Location at;
};

struct Call : EvalContext {
    /// Positional arguments first.
    Objects values;
    /// The keywords of the last values.
    std::vector<std::string_view> keywords;
    Namespace* caller = nullptr;

    llvm::ArrayRef<Object> positional() const { return llvm::ArrayRef(values).drop_back(keywords.size()); }
    std::string_view keyword_of(size_t n) const {
        return n < positional().size() ? std::string_view() : keywords[n - positional().size()];
    }
    /// The argument at a position or with a keyword, or null.
    const Object* find(size_t position, std::string_view keyword) const;
    const Object& required(size_t position, std::string_view keyword) const;
    /// Fails if there are more arguments, which would otherwise be ignored.
    void require_max_arguments(size_t count) const;
};

/// An object with an identity. A host that keeps live Python objects derives from this.
class HeapObject : public std::enable_shared_from_this<HeapObject> {
public:
    virtual ~HeapObject() = default;

    /// For messages: "a list", "the function 'f'".
    virtual std::string describe() const = 0;
    virtual std::optional<Object> attribute(const EvalContext& here, std::string_view name);
    virtual void set_attribute(const EvalContext& here, std::string_view name, const Object& value);
    /// Candidates for a mistyped attribute.
    virtual std::vector<std::string> attribute_names() const { return {}; }
    virtual Object call(const Call& call);
    virtual Object subscript(const EvalContext& here, const Object& index);
    /// What iterating gives; nothing if it cannot be iterated.
    virtual std::optional<Objects> items(const EvalContext& here);
    /// Like `items`, but one at a time.
    virtual void iterate(const EvalContext& here, ItemVisitor visit);
    virtual std::optional<int64_t> get_length(const EvalContext&) { return std::nullopt; }
    virtual bool get_truth(const EvalContext& here) { return get_length(here) != 0; }
    virtual void set_item(const EvalContext& here, const Object& index, const Object& value);
    virtual void delete_item(const EvalContext& here, const Object& index);
    /// Whether `subscript` accepts a `SliceObject`. Otherwise a slice is a tuple of some of the `items`.
    virtual bool accepts_slices() const { return false; }
    /// Whether `subscript` returns a copy of a vector or struct, which must be stored again after it is changed.
    virtual bool returns_copies() const { return false; }
    /// Returns nothing to leave the operation to the other operand, or to the rules for Python's own types.
    virtual std::optional<Object> apply_operator(const EvalContext&, Operator, OperandRole, const Object& /*other*/) {
        return std::nullopt;
    }
    virtual std::optional<std::string> format(const EvalContext&, TextStyle) { return std::nullopt; }
    /// The bool, int or float that it stands for.
    virtual std::optional<Object> get_number() const { return std::nullopt; }
    /// The kernel type that it names, and the one that it has.
    virtual std::optional<ir::Type> get_named_type() const { return std::nullopt; }
    virtual std::optional<ir::Type> get_value_type() const { return std::nullopt; }
    /// Visits the objects that it holds, so that reference cycles through it can be collected.
    virtual void visit_references(ReferenceVisitor) {}

    /// Set if a statement that cannot be evaluated may have changed the object. Any read then reports this error.
    std::shared_ptr<const Diagnostic> invalidation;
};

inline const std::type_info& get_dynamic_type(const HeapObject& object) { return typeid(object); }
inline Object::Object(HeapObject& entity) : value(&entity), owner(entity.weak_from_this().lock()) {}

/// Answers free names. Files, classes and calls implement it, and so may a host.
class Namespace {
public:
    virtual ~Namespace() = default;

    virtual std::optional<Object> lookup(const EvalContext& here, std::string_view name) = 0;
    /// Adds candidates for a mistyped name.
    virtual void add_names(std::vector<std::string>&) const {}
    /// What a function defined here sees when it runs.
    virtual Namespace& enclosing() { return *this; }
    /// The names as they are now, for annotations, defaults and `wp.static`, which Python reads at the definition.
    virtual Namespace& frozen(const EvalContext&) { return *this; }
    /// For a frozen scope, the time at which its expressions see objects.
    virtual const ExecutionTime* get_time() const { return nullptr; }
    /// The file whose code this is, if any.
    virtual SourceModule* module() { return nullptr; }
    /// The reference that keeps this namespace alive, unless the context owns it.
    virtual Object get_reference() { return {}; }
};

std::string describe(const Object& object);
/// Throws the `invalidation` of `object` if it has one, and otherwise returns `object`.
Object require_valid(Object object);
/// Fails with "expected `expected`, found ...", or with the reason why the object is not known.
[[noreturn]] void throw_type_error(const EvalContext& here, const Object& object, std::string_view expected);
[[noreturn]] void throw_unknown_name(Location at, std::string_view name, const Namespace& scope,
                                     std::vector<std::string> other_names = {});

std::optional<Object> find_attribute(const EvalContext& here, const Object& object, std::string_view name);
Object attribute(const EvalContext& here, const Object& object, std::string_view name);
Object call(const Object& callee, const Call& call);
Object subscript(const EvalContext& here, const Object& object, const Object& index);
Objects items(const EvalContext& here, const Object& object);
void iterate(const EvalContext& here, const Object& object, ItemVisitor visit);
void set_attribute(const EvalContext& here, const Object& object, std::string_view name, const Object& value);

/// A bool, int or float for anything that stands for one, such as an enum's member or `wp.uint8(3)`.
std::optional<Object> as_number(const Object& object);
int64_t to_integer(const EvalContext& here, const Object& object);
double to_real(const EvalContext& here, const Object& object);
std::string_view to_text(const EvalContext& here, const Object& object);
bool truth(const EvalContext& here, const Object& object);
/// Python's `str` or `repr`.
std::string to_string(const EvalContext& here, const Object& object, TextStyle style = TextStyle::Str);

}  // namespace weft::frontend
