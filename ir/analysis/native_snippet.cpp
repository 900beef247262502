#include "ir/analysis/native_snippet.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace weft::ir {
namespace {

struct SnippetText {
    /// The text without comments, string literals and preprocessor directives.
    std::string code;
    /// Whether any of `code` is outside the arms that only CUDA compiles.
    bool has_cpu_code = false;
};

std::string strip_comments(llvm::StringRef text) {
    std::string stripped;
    while (!text.empty()) {
        if (text.starts_with("//")) {
            text = text.drop_until([](char c) { return c == '\n'; });
        } else if (text.consume_front("/*")) {
            text = text.split("*/").second;
        } else if (text.consume_front("\"")) {
            while (!text.empty() && !text.consume_front("\"")) text = text.substr(text.front() == '\\' ? 2 : 1);
        } else {
            stripped += text.front();
            text = text.drop_front();
        }
    }
    return stripped;
}

SnippetText scan_snippet(std::string_view text) {
    SnippetText scanned;
    llvm::SmallVector<bool> is_cuda_arm;
    const std::string stripped = strip_comments(text);
    for (llvm::StringRef line : llvm::split(stripped, '\n')) {
        line = line.trim();
        if (!line.consume_front("#")) {
            scanned.code += line.str() + '\n';
            scanned.has_cpu_code |= !line.empty() && !llvm::is_contained(is_cuda_arm, true);
            continue;
        }
        line = line.ltrim();
        if (line.starts_with("if")) {
            is_cuda_arm.push_back(line.contains("__CUDA") && !line.contains('!') && !line.starts_with("ifndef"));
        } else if (line.starts_with("el") && !is_cuda_arm.empty()) {
            is_cuda_arm.back() = false;
        } else if (line.starts_with("endif") && !is_cuda_arm.empty()) {
            is_cuda_arm.pop_back();
        } else if (line.starts_with("define")) {
            scanned.code += line.str() + '\n';
        }
    }
    return scanned;
}

bool contains_any(llvm::StringRef code, std::initializer_list<llvm::StringRef> tokens) {
    return llvm::any_of(tokens, [&](llvm::StringRef token) { return code.contains(token); });
}

/// Whether a value of `type` can hold an address that alias analysis does not see as a pointer operand.
bool may_hide_address(const Type& type) {
    if (type.is(Type::Kind::Array)) {
        const auto is_address = [](const auto& scalar) { return size_of(scalar.type) == 8 && !is_float(scalar.type); };
        return llvm::any_of(type.element().scalars(), is_address);
    }
    if (type.is_numeric()) return is_integer(type.scalar()) && size_of(type.scalar()) == 8;
    return llvm::any_of(type.fields(), [](const Field& field) { return may_hide_address(field.type); });
}

}  // namespace

SnippetBarrier classify_barrier(std::string_view text) {
    std::string code = scan_snippet(text).code;
    std::erase_if(code, llvm::isSpace);
    SnippetBarrier barrier = SnippetBarrier::None;
    for (const llvm::StringRef statement : llvm::split(code, ';')) {
        if (statement == "WP_TILE_SYNC()" || statement == "__syncthreads()") {
            barrier = SnippetBarrier::Block;
        } else if (statement == "__syncwarp()" || statement.rtrim("uU)").equals_insensitive("__syncwarp(0xffffffff")) {
            barrier = std::max(barrier, SnippetBarrier::Warp);
        } else if (!statement.empty()) {
            return SnippetBarrier::None;
        }
    }
    return barrier;
}

SnippetTraits analyze_snippet(const FunctionInfo& info) {
    static const llvm::Regex static_state(R"((^|[^[:alnum:]_])(thread_local|static[[:space:]]+([^c[:space:]]|c[^o])))");
    // `a[i] += x`, `a[i].x++`, `*p -= x`, or a CUDA atomic, whose CPU branch is a plain update.
    static const llvm::Regex update(R"(([])](\.[[:alnum:]_]+)*|(\*|->)[[:space:]]*[[:alnum:]_]+)[[:space:]]*)"
                                    R"(([-+*/|&^]=|\+\+|--)|atomic[A-Z])");
    const auto [code, has_cpu_code] = scan_snippet(*info.native);
    const auto any_parameter = [&](auto predicate) {
        return llvm::any_of(info.parameters, [&](const Parameter& parameter) { return predicate(parameter.type); });
    };
    const bool has_arrays = any_parameter([](const Type& type) { return type.holds_array(); });
    const bool forms_pointers = any_parameter(may_hide_address) && contains_any(code, {"*", "decltype", "_t<", "asm"});

    SnippetTraits traits;
    traits.needs_one_lane =
        contains_any(code, {"__shfl", "__ballot", "_sync(", "__sync", "__activemask", "__shared__", "threadIdx",
                            "blockDim", "WP_TILE_SYNC", "WP_TILE_THREAD_IDX", "WP_TILE_BLOCK_DIM"});
    traits.accesses_any_memory = forms_pointers || contains_any(code, {"__sync", "WP_TILE_SYNC", "fence", "volatile"});
    traits.needs_serial_launch = static_state.match(code) || ((has_arrays || forms_pointers) && update.match(code));
    traits.lacks_cpu_branch =
        traits.needs_one_lane && !has_cpu_code && classify_barrier(*info.native) == SnippetBarrier::None;
    return traits;
}

std::vector<std::string> find_qualified_calls(std::string_view text) {
    const std::string code = strip_comments(text);
    std::vector<std::string> names;
    for (const llvm::StringRef rest : llvm::drop_begin(llvm::split(code, "wp::"))) {
        const llvm::StringRef name = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
        if (rest.drop_front(name.size()).ltrim().starts_with('(') && !llvm::is_contained(names, name))
            names.push_back(name.str());
    }
    return names;
}

std::vector<const Function*> get_snippet_imports(const Function& fn) {
    std::vector<const Function*> imports;
    walk(fn.body, [&](const Op& op) {
        if (op.callee) imports.push_back(op.callee.get());
    });
    return imports;
}

const Op* find_snippet_call(const Function& fn, bool SnippetTraits::* trait) {
    const Op* found = nullptr;
    any_op(fn.body, [&](const Op& op) {
        if (op.callee && op.callee->info.native && analyze_snippet(op.callee->info).*trait) found = &op;
        return found != nullptr;
    });
    return found;
}

}  // namespace weft::ir
