#include <fmt/format.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

#include <cmath>

#include "ir/text/syntax.h"
#include "ir/text/text.h"

namespace weft::ir {
namespace {

std::string quote_string(std::string_view text) {
    std::string result = "\"";
    for (const unsigned char c : text) {
        result += c < ' ' || c == '"' || c == '\\' ? fmt::format("\\{:02x}", c) : std::string(1, c);
    }
    return result + "\"";
}

std::string word(std::string_view name) {
    std::string result(name.empty() ? "_" : name);
    for (char& c : result) c = is_name_character(c) ? c : '_';
    return result;
}

/// Hands out names, with a suffix on one that is taken.
class Names {
public:
    std::string fresh(const std::string& requested) {
        std::string name = requested;
        while (!taken_.try_emplace(name, 0).second) name = fmt::format("{}.{}", requested, ++taken_[requested]);
        return name;
    }

private:
    llvm::StringMap<int> taken_;
};

std::string type_text(const Type& type) {
    std::vector<std::string> items;
    switch (type.kind()) {
        case Type::Kind::Void: return "void";
        case Type::Kind::Scalar: return std::string(ir_name(type.scalar()));
        case Type::Kind::Vector: return fmt::format("vec<{}, {}>", ir_name(type.scalar()), type.shape()[0]);
        case Type::Kind::Matrix:
            return fmt::format("mat<{}, {}>", ir_name(type.scalar()), fmt::join(type.shape(), ", "));
        case Type::Kind::Quaternion: return fmt::format("quat<{}>", ir_name(type.scalar()));
        case Type::Kind::Transform: return fmt::format("transform<{}>", ir_name(type.scalar()));
        case Type::Kind::Struct:
            items.push_back(quote_string(type.name()));
            for (const Field& field : type.fields()) items.push_back(word(field.name) + ": " + type_text(field.type));
            return fmt::format("struct<{}>", fmt::join(items, ", "));
        case Type::Kind::Tuple:
            for (const Field& field : type.fields()) items.push_back(type_text(field.type));
            return fmt::format("tuple<{}>", fmt::join(items, ", "));
        case Type::Kind::Tile: return std::string(ir_name(Scalar::Ptr));
        case Type::Kind::Array: break;
    }
    return fmt::format("{}{}array<{}{}>", is_indexed(type.array_kind()) ? "indexed" : "",
                       is_fabric(type.array_kind()) ? "fabric" : "", type_text(type.element()),
                       type.rank() == 1 ? "" : fmt::format(", {}", type.rank()));
}

std::string constant_text(Constant constant) {
    const Scalar type = constant.type;
    if (type == Scalar::Bool) return constant.bits ? "true" : "false";
    std::string text = is_signed(type) ? std::to_string(constant.as_int()) : std::to_string(constant.bits);
    if (is_float(type)) {
        const double value = constant.as_float();
        if (std::isnan(value)) return fmt::format("{:#x}:{}", constant.bits, ir_name(type));
        text = type == Scalar::F64 ? fmt::to_string(value) : fmt::to_string(static_cast<float>(value));
        if (text.find_first_of(".ei") == std::string::npos) text += ".0";
    }
    return type == Scalar::I32 || type == Scalar::F32 ? text : fmt::format("{}:{}", text, ir_name(type));
}

class Printer {
public:
    std::string text;

    /// Prints a function after those that it needs, once, and returns its name.
    std::string function(const Function& fn, const KernelOptions* kernel = nullptr) {
        if (const auto found = printed_.find(&fn); found != printed_.end()) return found->second;
        walk(fn.body, [&](const Op& op) {
            if (op.callee) function(*op.callee);
        });
        std::string traits;
        if (!fn.info.result.is(Type::Kind::Void)) traits += " -> " + type_text(fn.info.result);
        if (fn.info.adjoint) traits += " adjoint " + function(*fn.info.adjoint);
        if (fn.info.replay) traits += " replay " + function(*fn.info.replay);
        if (fn.info.native) traits += " native " + quote_string(*fn.info.native);
        for (const auto& [flag, member] : kernel_flags) {
            if (kernel && kernel->*member != KernelOptions{}.*member) traits += fmt::format(" {}", flag);
        }

        const std::string name = "@" + function_names_.fresh(word(fn.info.name));
        fn_ = &fn;
        names_ = {};
        unnamed_ = 0;
        values_.assign(fn.value_count(), {});
        text += fmt::format("{}{} {}({}){} {{\n", text.empty() ? "" : "\n", kernel ? "kernel" : "func", name,
                            parameters(), traits);
        for (const auto& [variable, type] : fn.variables)
            text += fmt::format("  var {}: {}\n", quote_string(variable), ir_name(type));
        region(fn.body, "");
        text += "\n";
        return printed_[&fn] = name;
    }

private:
    std::string parameters() {
        ValueList rest = fn_->body.params;
        if (fn_->info.parameters.empty()) return define(rest, true);
        std::vector<std::string> items;
        for (const auto& [name, type] : fn_->info.parameters) {
            const ValueList parts = rest.take_front(type.scalars().size());
            rest = rest.drop_front(parts.size());
            items.push_back(type.is(Type::Kind::Scalar) || type.is(Type::Kind::Tile)
                                ? define(parts, true)
                                : fmt::format("{}: {} = ({})", word(name), type_text(type), define(parts, false)));
        }
        return llvm::join(items, ", ");
    }

    std::string define(ValueList values, bool with_types) {
        std::vector<std::string> items;
        for (const Value value : values) {
            const std::string_view name = fn_->name(value);
            values_[value.id] = "%" + names_.fresh(name.empty() ? std::to_string(unnamed_++) : word(name));
            items.push_back(values_[value.id] + (with_types ? fmt::format(": {}", ir_name(fn_->type(value))) : ""));
        }
        return llvm::join(items, ", ");
    }

    std::string use(ValueList values) const {
        std::string result;
        for (const Value value : values) {
            const std::optional<Constant> constant = fn_->constant(value);
            result += (result.empty() ? " " : ", ") + (constant ? constant_text(*constant) : values_[value.id]);
        }
        return result;
    }

    std::string attributes(const Op& op) const {
        std::vector<std::string> items;
        using enum Opcode;
        if (op.code == Atomic) items = {std::string(name_of(op.atomic)), std::string(name_of(op.mode))};
        for (const auto& [name, flag] : op_flags) {
            if (op.has(flag)) items.emplace_back(name);
        }
        if (get_info(op.code).has_immediate) {
            items.push_back(std::to_string(op.immediate));
        } else if (op.immediate != 0) {
            items.push_back(fmt::format("immediate={}", op.immediate));
        }
        for (const uint32_t offset : op.offsets) items.push_back(std::to_string(offset));
        if (!op.text.empty()) items.push_back(quote_string(op.text));
        if (op.callee) items.push_back(printed_.lookup(op.callee.get()));
        return items.empty() ? "" : "<" + llvm::join(items, ", ") + ">";
    }

    /// Everything after the opening brace.
    void region(const Region& body, const std::string& outer) {
        const std::string indent = outer + "  ";
        for (const Op* op : body.ops) {
            const std::string results = op->results.empty() ? "" : define(op->results, true) + " = ";
            text += fmt::format("{}{}{}{}{}", indent, results, name_of(op->code), attributes(*op), use(op->operands));
            for (const Region& inner : op->regions) {
                if (&inner != op->regions.data()) {
                    if (op->code == Opcode::If && inner.ops.empty() && inner.yields.empty()) continue;
                    text += op->code == Opcode::If ? " else" : " do";
                }
                text += inner.params.empty() ? " {\n" : " (" + define(inner.params, true) + ") {\n";
                region(inner, indent);
            }
            text += "\n";
        }
        if (!body.yields.empty()) text += indent + "yield" + use(body.yields) + "\n";
        text += outer + "}";
    }

    llvm::DenseMap<const Function*, std::string> printed_;
    Names function_names_;
    const Function* fn_ = nullptr;
    Names names_;
    int unnamed_ = 0;
    std::vector<std::string> values_;
};

}  // namespace

std::string print(const Kernel& kernel) {
    Printer printer;
    printer.function(*kernel.entry, &kernel.options);
    return std::move(printer.text);
}

std::string print(const Function& fn) {
    Printer printer;
    printer.function(fn);
    return std::move(printer.text);
}

}  // namespace weft::ir
