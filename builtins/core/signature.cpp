#include "builtins/core/signature.h"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

#include <mutex>

#include "ir/diagnostics/diagnostic.h"

namespace weft::builtins {

namespace {

using Kind = Pattern::Kind;

class Parser {
public:
    explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

    Signature signature() {
        Signature parsed;
        expect("(");
        while (!accept(")")) {
            const Parameter& added = parsed.parameters.emplace_back(parameter());
            const bool is_variadic = added.mode == Parameter::Mode::Variadic;
            parsed.formals.push_back({added.name,
                                      is_variadic ? FormalParameter::Kind::Variadic : FormalParameter::Kind::Named,
                                      added.is_optional});
            accept(",");
        }
        parsed.head = whole_.drop_back(rest_.size());
        if (accept("->")) parsed.result = pattern();
        if (!rest_.empty()) fail();
        return parsed;
    }

private:
    Parameter parameter() {
        Parameter parsed;
        if (accept("*")) parsed.mode = Parameter::Mode::Variadic;
        if (accept("out ")) parsed.mode = Parameter::Mode::Out;
        if (accept("inout ")) parsed.mode = Parameter::Mode::InOut;
        parsed.name = word();
        expect(":");
        parsed.pattern = pattern();
        parsed.is_optional = accept("=");
        if (parsed.is_optional) {
            const llvm::StringRef digits = word();
            int64_t whole = 0;
            double real = 0;
            if (llvm::to_float(digits, real))
                parsed.fallback = llvm::to_integer(digits, whole) ? Literal::integer(whole) : Literal::real(real);
        }
        return parsed;
    }

    Pattern pattern() {
        const llvm::StringRef start = rest_, name = word();
        Pattern parsed;
        parsed.kind = llvm::StringSwitch<Kind>(name)
                          .Case("Scalar", Kind::Scalar)
                          .Case("Float", Kind::Float)
                          .Case("Int", Kind::Int)
                          .Case("Any", Kind::Any)
                          .Case("Index", Kind::Index)
                          .Case("Number", Kind::Number)
                          .Case("Value", Kind::Value)
                          .Case("vec", Kind::Vector)
                          .Case("mat", Kind::Matrix)
                          .Case("quat", Kind::Quaternion)
                          .Case("transform", Kind::Transform)
                          .Case("array", Kind::Array)
                          .Case("tile", Kind::Tile)
                          .Case("tuple", Kind::Tuple)
                          .Case("type", Kind::Type)
                          .Case("const", Kind::Constant)
                          .Case("str", Kind::Text)
                          .Case("function", Kind::Function)
                          .Default(Kind::Exact);
        if (parsed.kind == Kind::Exact) {
            const std::optional<ir::Type> type = named_type(name);
            if (!type) fail();
            parsed.type = *type;
        }
        if (rest_.consume_front("[")) {
            do {
                const llvm::StringRef item = rest_, first = word();
                if (first.size() == 1) {
                    parsed.extents.push_back(llvm::isDigit(first[0]) ? first[0] - '0' : -first[0]);
                } else {
                    rest_ = item;
                    parsed.items.push_back(pattern());
                }
            } while (accept(","));
            expect("]");
        }
        parsed.text = start.drop_back(rest_.size()).trim();
        return parsed;
    }

    llvm::StringRef word() {
        rest_ = rest_.ltrim();
        const llvm::StringRef found = rest_.take_until([](char c) { return llvm::StringRef(" ,:[]()").contains(c); });
        if (found.empty()) fail();
        rest_ = rest_.drop_front(found.size());
        return found;
    }

    bool accept(llvm::StringRef token) {
        rest_ = rest_.ltrim();
        return rest_.consume_front(token);
    }

    void expect(llvm::StringRef token) {
        if (!accept(token)) fail();
    }

    [[noreturn]] void fail() const { throw ir::InternalError("malformed signature " + whole_.str()); }

    llvm::StringRef whole_;
    llvm::StringRef rest_;
};

}  // namespace

const std::vector<Signature>& signatures(const Builtin& builtin) {
    static std::mutex mutex;
    static std::unordered_map<const Builtin*, std::vector<Signature>> parsed;
    const std::lock_guard lock(mutex);
    std::vector<Signature>& found = parsed[&builtin];
    while (found.size() < builtin.overloads.size()) {
        found.push_back(Parser(builtin.overloads.begin()[found.size()].signature).signature());
    }
    return found;
}

ir::Type shaped_type(ir::Scalar scalar, llvm::ArrayRef<int64_t> shape, ir::Location location) {
    int64_t count = 1;
    for (const int64_t extent : shape) {
        if (extent < 1) {
            throw ir::CompileError(location, fmt::format("a vector or matrix cannot have an extent of {}", extent));
        }
        if (extent > ir::Type::max_scalars / count) {
            throw ir::CompileError(
                location, fmt::format("a vector or matrix can have at most {} components", ir::Type::max_scalars));
        }
        count *= extent;
    }
    return shape.size() == 1 ? ir::Type::vector(scalar, shape[0]) : ir::Type::matrix(scalar, shape[0], shape[1]);
}

ir::Type instantiate(const Pattern& pattern, Bindings& bindings, ir::Location location) {
    if (pattern.is_variable()) return bindings.type(pattern).value_or(ir::Scalar::F32);
    const auto component = [&] { return instantiate(pattern.items.back(), bindings, location).scalar(); };
    switch (pattern.kind) {
        case Kind::Vector:
        case Kind::Matrix: {
            llvm::SmallVector<int64_t, 2> shape;
            for (const int extent : pattern.extents)
                shape.push_back(extent > 0 ? extent : bindings.extent(static_cast<char>(-extent)));
            return shaped_type(component(), shape, location);
        }
        case Kind::Quaternion:
        case Kind::Transform: return make_numeric_type(pattern.kind, component(), {});
        case Kind::Tuple: {
            std::vector<ir::Type> items;
            items.reserve(pattern.items.size());
            for (const Pattern& item : pattern.items) items.push_back(instantiate(item, bindings, location));
            return ir::Type::tuple(items);
        }
        default: return pattern.type;
    }
}

}  // namespace weft::builtins
