#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

#include "ir/core/descriptor.h"
#include "ir/core/verify.h"
#include "ir/diagnostics/diagnostic.h"
#include "ir/text/syntax.h"
#include "ir/text/text.h"

namespace weft::ir {
namespace {

/// The deepest nesting of regions or types.
constexpr int max_depth = 256;

/// Words, strings and punctuation. Line ends are tokens, since they end an op.
class Scanner {
public:
    explicit Scanner(const SourceFile& file) : file_(file), rest_(file.text()) { skip_blanks(); }

    Location here() const {
        const auto offset = static_cast<uint32_t>(file_.text().size() - rest_.size());
        return {&file_, offset, offset + !rest_.empty()};
    }
    [[noreturn]] void fail(std::string message) const { throw CompileError(here(), std::move(message)); }

    bool at_end() const { return rest_.empty(); }
    char next() const { return rest_.empty() ? '\0' : rest_.front(); }

    bool accept(llvm::StringRef token) {
        if (is_name_character(token.back()) && rest_.take_while(is_name_character) != token) return false;
        if (!rest_.consume_front(token)) return false;
        skip_blanks();
        return true;
    }
    void expect(llvm::StringRef token) {
        if (!accept(token)) fail(token == "\n" ? "expected the end of the line" : "expected '" + token.str() + "'");
    }
    void skip_lines() {
        while (accept("\n")) continue;
    }

    llvm::StringRef word() { return take(is_name_character); }
    llvm::StringRef numeral() {
        return take([](char c) { return is_name_character(c) || c == '-' || c == '+'; });
    }
    uint32_t number(uint32_t min, uint32_t max) {
        uint32_t value = 0;
        if (word().getAsInteger(10, value) || value < min || value > max) {
            fail(fmt::format("expected a number from {} to {}", min, max));
        }
        return value;
    }
    std::string string() {
        if (!rest_.consume_front("\"")) fail("expected a string");
        std::string text;
        while (!accept("\"")) {
            std::string byte(1, next());
            const size_t length = next() == '\\' ? 3 : 1;
            if (rest_.size() < length || (length == 3 && !llvm::tryGetFromHex(rest_.substr(1, 2), byte))) {
                fail("the string is not closed, or has a bad escape");
            }
            text += byte;
            rest_ = rest_.drop_front(length);
        }
        return text;
    }

    /// Items between commas, up to and including `close`.
    void list(llvm::StringRef close, llvm::function_ref<void()> item) {
        if (accept(close)) return;
        do item();
        while (accept(","));
        expect(close);
    }

private:
    llvm::StringRef take(llvm::function_ref<bool(char)> belongs) {
        const llvm::StringRef taken = rest_.take_while(belongs);
        if (taken.empty()) fail("expected a name or a number");
        rest_ = rest_.drop_front(taken.size());
        skip_blanks();
        return taken;
    }
    void skip_blanks() {
        rest_ = rest_.ltrim(" \t\r");
        if (next() == '#') rest_ = rest_.drop_until([](char c) { return c == '\n'; });
    }

    const SourceFile& file_;
    llvm::StringRef rest_;
};

class Parser {
public:
    explicit Parser(const SourceFile& file) : in_(file) {}

    Kernel kernel() {
        for (in_.skip_lines(); in_.accept("func"); in_.skip_lines()) function(nullptr);
        in_.expect("kernel");
        Kernel result;
        result.entry = function(&result.options);
        in_.skip_lines();
        if (!in_.at_end()) in_.fail("nothing may follow the kernel");
        return result;
    }

private:
    struct Definition {
        llvm::StringRef name;
        Scalar type;
    };

    template <class T>
    T require(std::optional<T> found, std::string_view kind) {
        if (!found) in_.fail(fmt::format("expected {} before this", kind));
        return *found;
    }
    Scalar scalar() { return require(scalar_from_ir_name(in_.word()), "a scalar type"); }

    Type type(int depth) {
        if (depth > max_depth) in_.fail("the type is nested too deeply");
        const llvm::StringRef name = in_.word();
        if (const std::optional<Scalar> single = scalar_from_ir_name(name)) return *single;
        in_.expect("<");
        if (name == "struct" || name == "tuple") return record(name == "struct", depth);
        const Type element = type(depth + 1);
        std::vector<int> sizes;
        while (in_.accept(",")) sizes.push_back(in_.number(1, Type::max_scalars));
        in_.expect(">");
        constexpr std::array array_names{"array", "indexedarray", "fabricarray", "indexedfabricarray"};
        if (const auto* kind = llvm::find(array_names, name); kind != array_names.end() && sizes.size() < 2) {
            const int rank = sizes.empty() ? 1 : sizes[0];
            if (rank <= max_rank) return Type::array(element, rank, static_cast<ArrayKind>(kind - array_names.begin()));
        } else if (element.is(Type::Kind::Scalar)) {
            if (name == "quat" && sizes.empty()) return Type::quaternion(element.scalar());
            if (name == "transform" && sizes.empty()) return Type::transform(element.scalar());
            if (name == "vec" && sizes.size() == 1) return Type::vector(element.scalar(), sizes[0]);
            if (name == "mat" && sizes.size() == 2 && sizes[0] * sizes[1] <= Type::max_scalars) {
                return Type::matrix(element.scalar(), sizes[0], sizes[1]);
            }
        }
        in_.fail("expected a type before this");
    }

    Type record(bool is_struct, int depth) {
        std::string name = is_struct ? in_.string() : "";
        if (is_struct) in_.accept(",");
        std::vector<Field> fields;
        std::vector<Type> items;
        size_t parts = 0;
        in_.list(">", [&] {
            const std::string field = is_struct ? in_.word().str() : "";
            if (is_struct) in_.expect(":");
            items.push_back(type(depth + 1));
            fields.push_back({field, items.back()});
            parts += items.back().scalars().size();
            if (parts > Type::max_scalars) in_.fail("the type is too large");
        });
        return is_struct ? Type::structure(std::move(name), std::move(fields)) : Type::tuple(items);
    }

    FunctionRef function_reference() {
        in_.expect("@");
        const FunctionRef found = functions_.lookup(in_.word());
        return require(found ? std::optional(found) : std::nullopt, "a function defined earlier");
    }

    FunctionRef function(KernelOptions* options) {
        const Location start = in_.here();
        in_.expect("@");
        const auto fn = std::make_shared<Function>(FunctionInfo{.name = in_.word().str(), .location = start});
        fn_ = fn.get();
        values_.clear();
        in_.expect("(");
        in_.list(")", [&] { parameter(); });
        if (in_.accept("->")) fn->info.result = type(0);
        if (in_.accept("adjoint")) fn->info.adjoint = function_reference();
        if (in_.accept("replay")) fn->info.replay = function_reference();
        if (in_.accept("native")) fn->info.native = in_.string();
        for (const auto& [flag, member] : kernel_flags) {
            if (options && in_.accept(flag)) options->*member = !(options->*member);
        }
        region(fn->body, 0);
        if (const std::optional<VerifierError> error = find_verifier_error(*fn, std::nullopt))
            throw CompileError(error->location, error->message);
        if (options && !fn->body.yields.empty()) throw CompileError(start, "a kernel yields nothing");
        return functions_[fn->info.name] = fn;
    }

    void parameter() {
        if (in_.next() == '%') {
            const Definition single = definition();
            fn_->info.parameters.push_back({single.name.str(), single.type});
            fn_->body.params.push_back(bind(single.name, fn_->add_value(single.type)));
            return;
        }
        const std::string name = in_.word().str();
        in_.expect(":");
        const Type declared = type(0);
        fn_->info.parameters.push_back({name, declared});
        in_.expect("=");
        in_.expect("(");
        for (const ScalarField& part : declared.scalars()) {
            if (&part != declared.scalars().data()) in_.expect(",");
            in_.expect("%");
            fn_->body.params.push_back(bind(in_.word(), fn_->add_value(part.type)));
        }
        in_.expect(")");
    }

    Definition definition() {
        in_.expect("%");
        const llvm::StringRef name = in_.word();
        in_.expect(":");
        return {name, scalar()};
    }

    Value bind(llvm::StringRef name, Value value) {
        if (!values_.try_emplace(name, value).second) in_.fail("'%" + name.str() + "' is defined twice");
        if (!llvm::isDigit(name.front())) fn_->suggest_name(value, name);
        return value;
    }

    Constant constant() {
        const llvm::StringRef text = in_.numeral();
        if (text == "true" || text == "false") return {Scalar::Bool, text == "true"};
        const bool is_bits = text.starts_with("0x");
        const bool is_real = !is_bits && text.find_first_of(".ei") != llvm::StringRef::npos;
        const Scalar type = in_.accept(":") ? scalar() : is_real ? Scalar::F32 : Scalar::I32;
        double real = 0;
        uint64_t magnitude = 0;
        if (is_real ? text.getAsDouble(real) : text.drop_front(text.front() == '-').getAsInteger(0, magnitude)) {
            in_.fail("expected a number before this");
        }
        if (is_real) return Constant::of_float(type, real);
        if (is_bits && is_float(type))
            return {type, Constant::of_int(integer_type(size_of(type), false), magnitude).bits};
        return Constant::of_int(type, text.front() == '-' ? -magnitude : magnitude);
    }

    Values operands() {
        Values values;
        if (llvm::StringRef("\n({}").contains(in_.next())) return values;
        do {
            const Value value = in_.accept("%") ? values_.lookup(in_.word()) : fn_->intern(constant());
            values.push_back(require(value ? std::optional(value) : std::nullopt, "a value defined earlier"));
        } while (in_.accept(","));
        return values;
    }

    void attribute(Op& op) {
        if (in_.next() == '"') {
            op.text = in_.string();
        } else if (in_.next() == '@') {
            op.callee = function_reference();
        } else if (llvm::isDigit(in_.next())) {
            (get_info(op.code).has_immediate ? op.immediate : op.offsets.emplace_back()) = in_.number(0, INT32_MAX);
        } else if (in_.accept("immediate")) {
            in_.expect("=");
            op.immediate = in_.number(0, INT32_MAX);
        } else if (const auto* flag = llvm::find_if(op_flags, [&](const auto& each) { return in_.accept(each.first); });
                   flag != op_flags.end()) {
            op.flags |= flag->second;
        } else if (op.code == Opcode::Atomic) {
            op.atomic = require(find_atomic_op(in_.word()), "an atomic operation");
            in_.expect(",");
            op.mode = require(find_atomic_mode(in_.word()), "an atomic mode");

        } else {
            in_.fail("expected an attribute of this op");
        }
    }

    Op* operation(int depth) {
        Op op{.location = in_.here()};
        std::vector<Definition> results;
        if (in_.next() == '%') in_.list("=", [&] { results.push_back(definition()); });
        op.code = require(find_opcode(in_.word()), "an op");
        if (in_.accept("<")) in_.list(">", [&] { attribute(op); });
        op.operands = operands();
        if (in_.next() == '(' || in_.next() == '{') {
            do region(op.regions.emplace_back(), depth + 1);
            while (in_.accept(op.code == Opcode::If ? "else" : "do"));
            if (op.code == Opcode::If && op.regions.size() == 1) op.regions.emplace_back();
        }
        llvm::SmallVector<Scalar> types;
        for (const Definition& result : results) types.push_back(result.type);
        Op* added = fn_->add_op(std::move(op), types);
        for (size_t n = 0; n < results.size(); ++n) bind(results[n].name, added->results[n]);
        return added;
    }

    void region(Region& body, int depth) {
        if (depth > max_depth) in_.fail("regions are nested too deeply");
        if (depth > 0 && in_.accept("(")) {
            in_.list(")", [&] {
                const Definition param = definition();
                body.params.push_back(bind(param.name, fn_->add_value(param.type)));
            });
        }
        in_.expect("{");
        for (in_.skip_lines(); !in_.accept("}"); in_.skip_lines()) {
            if (in_.accept("yield")) {
                body.yields = operands();
                in_.skip_lines();
                return in_.expect("}");
            }
            if (in_.accept("var")) {
                std::string name = in_.string();
                in_.expect(":");
                fn_->variables.emplace_back(std::move(name), scalar());
            } else {
                body.ops.push_back(operation(depth));
            }
            in_.expect("\n");
        }
    }

    Scanner in_;
    llvm::StringMap<FunctionRef> functions_;
    Function* fn_ = nullptr;
    llvm::StringMap<Value> values_;
};

}  // namespace

Kernel parse(const SourceFile& file) { return Parser(file).kernel(); }

}  // namespace weft::ir
