#include "codegen/cuda/atomics.h"

#include <fmt/core.h>

#include <cmath>

#include "codegen/cuda/cuda_syntax.h"
#include "codegen/cuda/function_writer.h"
#include "ir/core/constant_fold.h"
#include "ir/passes/legalize.h"

namespace weft::cuda {
namespace {

using ir::AtomicOp;
using ir::Scalar;

/// The statement that returns the old value, if every architecture has an instruction for it.
std::optional<std::string> instruction(ir::AtomicOp op, Scalar type) {
    const bool moves_bits = op == AtomicOp::Exchange || op == AtomicOp::CompareAndSwap;
    if (type == Scalar::F16 && op == AtomicOp::Add) return "return hw_add_f16(at, value);";
    if (size_of(type) < 4 && op != AtomicOp::CompareAndSwap) return std::nullopt;
    if (is_float(type) && op != AtomicOp::Add && !moves_bits) return std::nullopt;

    constexpr const char* names[] = {"Add", "", "Min", "Max", "And", "Or", "Xor", "Exch", "CAS"};
    const Scalar held =
        op == AtomicOp::Min || op == AtomicOp::Max || (is_float(type) && !moves_bits) ? type : bits_of(type);
    const std::string call = fmt::format("atomic{}(({}*)at, {}{})", names[static_cast<size_t>(op)], type_name(held),
                                         op == AtomicOp::CompareAndSwap ? bitcast("expected", type, held) + ", " : "",
                                         bitcast("value", type, held));
    return fmt::format("return {};", bitcast(call, held, type));
}

/// Compares bits, so that it ends on NaN, and writes nothing if nothing would change.
std::string swap_loop(const std::string& update, Scalar type) {
    const Scalar bits = bits_of(type);
    return fmt::format(R"(for ({0} seen = *(volatile {0}*)at;;) {{
        const {0} next = {1};
        const {0} found = next == seen ? seen : atomicCAS(({0}*)at, seen, next);
        if (found == seen) return {2};
        seen = found;
    }})",
                       type_name(bits),
                       bitcast(fmt::format("{}({}, value)", update, bitcast("seen", bits, type)), type, bits),
                       bitcast("seen", bits, type));
}

/// CUDA has no atomics on bytes, so this swaps the aligned word that contains the byte.
std::string emit_byte_swap_loop(const std::string& update, Scalar type) {
    return fmt::format(R"(const u32 shift = 8 * (u64(at) & 3);
    u32* const word = (u32*)(at - shift / 8);
    for (u32 seen = *(volatile u32*)word;;) {{
        const {0} old = {0}(seen >> shift);
        const u32 next = seen ^ u32(u8(old ^ {1}(old, value))) << shift;
        const u32 found = next == seen ? seen : atomicCAS(word, seen, next);
        if (found == seen) return old;
        seen = found;
    }})",
                       type_name(type), update);
}

std::string atomic_body(TranslationUnit& unit, ir::AtomicOp op, Scalar type) {
    if (size_of(type) == 1 && has_arithmetic(op))
        return emit_byte_swap_loop(define_update_function(unit, op, type), type);
    if (size_of(type) == 1) throw ir::InternalError("CUDA cannot exchange a byte atomically");
    if (op == AtomicOp::Sub) {
        const std::string value = "value";
        return fmt::format(
            "return {}(at, {});", define_atomic_function(unit, AtomicOp::Add, type),
            is_half(type) ? "value ^ 0x8000" : strip_parentheses(arithmetic(ir::Opcode::Neg, type, type, value)));
    }
    if (std::optional<std::string> native = instruction(op, type)) return *std::move(native);
    std::string loop = swap_loop(define_update_function(unit, op, type), type);
    if (type != Scalar::BF16 || op != AtomicOp::Add) return loop;
    return "if (__CUDA_ARCH__ >= 900) return hw_add_bf16(at, value);\n    " + loop;
}

/// The initial bits of each cell of `reduction`, as an integer literal.
std::string get_identity_bits(const ReductionArray& reduction) {
    if (!reduction.finalize_kernel.empty()) return literal({Scalar::U64, 0});
    return literal({bits_of(reduction.type), ir::get_atomic_identity(reduction.op, reduction.type).bits});
}

}  // namespace

std::string define_update_function(TranslationUnit& unit, ir::AtomicOp op, Scalar type) {
    return unit.define(fmt::format("updated_by_{}_{}", name_of(op), ir_name(type)), [&](const std::string& name) {
        return write_formula(unit, ir::build_atomic_update(op, type), name);
    });
}

std::string define_atomic_function(TranslationUnit& unit, ir::AtomicOp op, Scalar type) {
    return unit.define(fmt::format("atomic_{}_{}", name_of(op), ir_name(type)), [&](const std::string& name) {
        const std::string_view t = type_name(type);
        const bool swaps = op == AtomicOp::CompareAndSwap;
        std::string body = atomic_body(unit, op, type);
        if (unit.has_locals) {
            body = fmt::format(
                "if (__isLocal(at)) {{\n        const {0} old = *({0}*)at;\n"
                "        *({0}*)at = {1}(old, {2}value);\n        return old;\n    }}\n    {3}",
                t, define_update_function(unit, op, type), swaps ? "expected, " : "", body);
        }
        return fmt::format("__device__ __forceinline__ {0} {1}(char* at, {2}{0} value) {{\n    {3}\n}}", t, name,
                           swaps ? fmt::format("{} expected, ", t) : "", body);
    });
}

std::string define_deferred_atomic(TranslationUnit& unit, const ir::Op& op, Scalar type,
                                   const AtomicStrategy& strategy) {
    std::string name = fmt::format("deferred_{}_{}{}{}_at", name_of(op.atomic), ir_name(type),
                                   strategy.is_copied ? "_to_copy" : "", strategy.is_binned ? "_binned" : "");
    for (const uint32_t offset : op.offsets) name += fmt::format("_{}", offset);
    return unit.define(name + "_bytes", [&](const std::string& full_name) {
        const size_t count = op.offsets.size();
        const std::string_view cells = strategy.is_copied ? "hw_shared() + target.shared" : "target.cells";
        SourceWriter text;
        text.open(fmt::format("__device__ __forceinline__ void {}({}char* at, {} (&values)[{}])", full_name,
                              strategy.reduction ? "const ReductionTarget target, " : "", type_name(type), count));
        // Shared memory updates 32-bit integers faster than lanes can be matched. For other types it has only loops.
        if (!strategy.is_binned && !(strategy.is_copied && is_integer(type) && size_of(type) == 4)) {
            text.line(fmt::format("if (!combine_lanes<{}, {}, {}>(at, values)) return;", type_name(type), count,
                                  define_update_function(unit, op.atomic, type)));
        }
        if (strategy.is_copied && !strategy.is_binned)
            text.line(fmt::format("at = {} + u32(at - target.lowest);", cells));
        const std::string call = strategy.is_binned ? fmt::format("add_to_bins({}, target.lowest, ", cells)
                                                    : define_atomic_function(unit, op.atomic, type) + "(";
        for (size_t n = 0; n < count; ++n) text.line(fmt::format("{}at + {}, values[{}]);", call, op.offsets[n], n));
        text.close();
        return text.take();
    });
}

std::string emit_shared_copy_init(const ReductionArray& reduction, std::string_view name) {
    return fmt::format("init_shared_copy({}, {});", name, get_identity_bits(reduction));
}

std::string emit_shared_copy_merge(TranslationUnit& unit, const ReductionArray& reduction, std::string_view name) {
    const bool is_binned = !reduction.finalize_kernel.empty();
    return fmt::format("merge_shared_copy<{}, {}>({}, {});", type_name(is_binned ? Scalar::U64 : reduction.type),
                       is_binned ? "add_to_bin" : define_atomic_function(unit, reduction.op, reduction.type), name,
                       get_identity_bits(reduction));
}

}  // namespace weft::cuda
