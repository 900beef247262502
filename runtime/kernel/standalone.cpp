// Each kernel is compiled for the default launch and for any launch, and its C function selects between the two.
#include "weft/standalone.h"

#include <llvm/ADT/StringExtras.h>

#include <set>

#include "codegen/cpu/aot/standalone_support.h"
#include "codegen/cpu/compile.h"
#include "runtime/core/errors.h"
#include "runtime/kernel/kernel.h"

namespace weft {
namespace runtime {
namespace {

/// The keywords of C and C++ that Python lacks, and the lower-case macros and types that the header may encounter.
constexpr llvm::StringRef reserved =
    " alignas alignof and_eq asm auto bitand bitor bool case catch char compl complex concept const consteval "
    "constexpr constinit decltype default delete do double enum errno explicit export extern false float friend goto "
    "inline int linux long mutable namespace new noexcept not_eq nullptr operator or_eq private protected public "
    "register requires restrict short signed sizeof static static_assert stderr stdin stdout struct switch template "
    "this thread_local throw true typedef typeid typename typeof union unix unsigned using virtual void volatile xor "
    "xor_eq co_await co_return co_yield contract_assert typeof_unqual sched_priority L_tmpnam L_ctermid "
    "L_cuserid P_tmpdir ";

std::string ascii_name(std::string_view name) {
    std::string text;
    for (const unsigned char c : name)
        text += llvm::isAlnum(c) ? std::string(1, c) : c < 0x80 ? "_" : fmt::format("_{:x}", c);
    return text;
}

bool is_reserved(llvm::StringRef name) {
    return reserved.contains(" " + name.str() + " ") || name.ends_with("_t") || name.ends_with("_cast");
}

std::string string_literal(std::string_view text) {
    std::string literal = "\"";
    for (const unsigned char c : text) {
        const bool is_plain = llvm::isPrint(c) && c != '"' && c != '\\' && c != '?';
        literal += is_plain ? std::string(1, c) : fmt::format("\\{:03o}", c);
    }
    return literal + '"';
}

std::string scalar_name(ir::Scalar scalar) {
    if (ir::is_half(scalar)) return "uint16_t";
    if (ir::is_float(scalar)) return scalar == ir::Scalar::F32 ? "float" : "double";
    return std::string(ir::source_name(scalar)) + (scalar == ir::Scalar::Bool ? "" : "_t");
}

/// Whether the header's test of the default launch covers these arrays.
bool has_only_plain_arrays(const ir::Function& entry) {
    return llvm::all_of(ir::get_array_arguments(entry),
                        [](const ir::ArrayArgument& array) { return array.type.array_kind() == ir::ArrayKind::Plain; });
}

class Header {
public:
    explicit Header(const std::string& prefix) : prefix_(ascii_name(prefix)) {
        if (prefix_.empty() || !llvm::isAlpha(prefix_.front()) || prefix_ == "weft") prefix_.insert(0, "kernels");
    }

    /// Generic kernels' instances, and structs of different files, may share a name.
    std::string fresh_name(std::string_view own) {
        const std::string stem = prefix_ + "_" + llvm::StringRef(ascii_name(own)).rtrim('_').str();
        std::string name = stem;
        for (int copy = 2; is_reserved(name) || !names_.insert(name).second; ++copy)
            name = fmt::format("{}_{}", stem, copy);
        return name;
    }

    /// `code` has the kernel for any launch, then perhaps for the default one.
    void add_kernel(const std::string& name, const Kernel& kernel, std::span<const cpu::StandaloneKernel> code);

    std::string text() const {
        return fmt::format(
            "/* Written by Weft {}. Link the object file beside this one, with -lsleef -lm.\n"
            " * Compile with -fopenmp to run on every core. A launch returns false if a thread faulted. */\n"
            "#pragma once\n\n{}\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n{}\n#ifdef __cplusplus\n}}\n#endif\n",
            WEFT_VERSION, standalone_support(), body_);
    }

private:
    /// A parameter or field keeps its name, unless that could be a keyword, a macro or one of the header's own.
    std::string identifier(std::string_view name) const {
        const std::string text = ascii_name(name);
        const llvm::StringRef stem = llvm::StringRef(text).rtrim('_');
        const bool may_be_declared = stem.starts_with("weft") || stem.starts_with("_") || names_.contains(stem.str());
        return is_reserved(stem) || stem.upper() == stem || may_be_declared ? text + "_" : text;
    }

    std::string members(const ir::Type& type) {
        std::string text;
        // A field must not hide the type of a later field, so the types are named first.
        for (const ir::Field& field : type.fields()) type_name(field.type);
        for (const ir::Field& field : type.fields()) {
            text += fmt::format(" {} {};", type_name(field.type), identifier(field.name));
        }
        if (!type.is_numeric()) return text.empty() ? " char weft_unused;" : text;
        for (const int extent : type.shape()) text += fmt::format("[{}]", extent);
        return fmt::format(" {} c{};", scalar_name(type.scalar()), text);
    }

    /// Declares the type, and an array's element type, the first time.
    std::string type_name(const ir::Type& type) {
        if (type.is(ir::Type::Kind::Scalar)) return scalar_name(type.scalar());
        if (type.is(ir::Type::Kind::Array)) {
            type_name(type.element());
            return ir::is_indexed(type.array_kind()) ? "weft_indexed_view" : "weft_view";
        }
        const auto known = std::ranges::find(types_, type, &decltype(types_)::value_type::first);
        if (known != types_.end()) return known->second;
        const std::string inside = members(type);
        std::string name = fresh_name(type.name());
        body_ += fmt::format("\ntypedef struct {0} {{{1} }} {0};\n", name, inside);
        types_.emplace_back(type, name);
        return name;
    }

    void add_code(const cpu::StandaloneKernel& code) {
        std::string faults;
        for (const ir::FaultSites::Site& site : code.layout.faults.sites) {
            const std::string message = site.index_type ? "an index is out of range for " + site.text : site.text;
            const std::string text = ir::render({.location = site.location, .message = message});
            faults += fmt::format("    {},\n", string_literal(text.substr(0, text.find('\n'))));
        }
        body_ += fmt::format(
            "\nvoid {0}(weft_frame*);\nstatic const char* const {0}_faults[] = {{\n{1}    NULL}};\n"
            "static const weft_code {0}_code = {{{0}, {2}, {3}, {0}_faults}};\n",
            code.symbol, faults, code.layout.scratch_bytes,
            code.layout.has_one_worker || code.kernel.options.deterministic);
    }

    std::string prefix_;
    std::string body_;
    std::set<std::string> names_;
    std::vector<std::pair<ir::Type, std::string>> types_;
};

void Header::add_kernel(const std::string& name, const Kernel& kernel, std::span<const cpu::StandaloneKernel> code) {
    for (const cpu::StandaloneKernel& each : code) add_code(each);
    const ir::Type& block = kernel.state().variant().argument_block;
    const int rank = code.front().specialization.grid_rank, block_dim = kernel.options().block_dim;
    const std::string inside = members(block);
    std::string parameters, grid, values, signature, arrays;
    for (int axis = 0; axis < rank; ++axis) {
        parameters += fmt::format("int32_t weft_dim{}, ", axis);
        grid += fmt::format("weft_dim{}, ", axis);
    }
    for (const ir::Field& field : block.fields()) {
        parameters += fmt::format("{} {}, ", type_name(field.type), identifier(field.name));
        values += identifier(field.name) + ", ";
        signature += fmt::format("{}{}: {}", signature.empty() ? "" : ", ", field.name, field.type.name());
    }
    const std::vector<ir::ArrayArgument> found = ir::get_array_arguments(*code.front().kernel.entry);
    for (const ir::ArrayArgument& array : found)
        arrays += fmt::format("{}, {}, ", array.offset, array.type.element().size());

    body_ +=
        fmt::format(R"(
/* {kernel}({signature}) */
static inline bool {name}({parameters}weft_fault* weft_why) {{
    const struct {{{members} }} weft_arguments = {{{values}}};
    const int32_t weft_grid[] = {{{grid}}};
    const size_t weft_arrays[] = {{{arrays}0}};
    const bool weft_usual = weft_is_usual(&weft_arguments, weft_arrays, {count});
    return weft_run(weft_usual ? &{usual}_code : &{any}_code, &weft_arguments, {rank}, weft_grid, {block_dim}, weft_why);
}}
)",
                    fmt::arg("kernel", ascii_name(kernel.name())), fmt::arg("signature", signature),
                    fmt::arg("name", name), fmt::arg("parameters", parameters), fmt::arg("members", inside),
                    fmt::arg("values", values.empty() ? "0" : values), fmt::arg("grid", grid),
                    fmt::arg("arrays", arrays), fmt::arg("count", found.size()), fmt::arg("usual", code.back().symbol),
                    fmt::arg("any", code.front().symbol), fmt::arg("rank", rank), fmt::arg("block_dim", block_dim));
}

}  // namespace
}  // namespace runtime

Standalone compile_standalone(const std::vector<Kernel>& kernels, const std::string& prefix, int grid_rank) {
    if (grid_rank > ir::max_rank) runtime::throw_argument_error("a grid has at most {} extents", ir::max_rank);
    if (kernels.empty()) runtime::throw_argument_error("there is no kernel to compile");
    runtime::Header header(prefix);
    std::vector<std::string> names;
    std::vector<cpu::StandaloneKernel> code;
    std::vector<size_t> starts{0};
    for (const Kernel& kernel : kernels) {
        const ir::Kernel& prepared = kernel.state().variant().kernel;
        if (kernel.state().variant().uses_objects) {
            runtime::throw_argument_error(
                "kernel '{}' uses the id of a mesh, BVH, hash grid, volume or texture, which needs Weft's runtime",
                kernel.name());
        }
        ir::Specialization usual = ir::get_default_specialization(*prepared.entry);
        usual.grid_rank = std::max(usual.grid_rank, grid_rank);
        // The launch function takes any grid, and blocks stay within a row only in one of a single axis.
        if (prepared.options.block_dim > 0 && usual.grid_rank == 1) usual.blocks = ir::BlockLayout::InRow;
        const std::string symbol = "weft_" + names.emplace_back(header.fresh_name(kernel.name()));
        const int width = kernel.options().width;
        code.push_back({symbol + "_any", prepared, {.grid_rank = usual.grid_rank}, width});
        if (runtime::has_only_plain_arrays(*prepared.entry))
            code.push_back({symbol + "_usual", prepared, usual, width});
        starts.push_back(code.size());
    }
    const LaunchOptions& options = kernels.front().options();
    std::string object = runtime::translate_compile_errors([&] {
        return cpu::compile_standalone(code, cpu::find_cpu_target(options.processor),
                                       options.debugging != Debugging::None);
    });
    for (size_t n = 0; n < kernels.size(); ++n) {
        header.add_kernel(names[n], kernels[n], std::span(code).subspan(starts[n], starts[n + 1] - starts[n]));
    }
    return {std::move(object), header.text()};
}

}  // namespace weft
