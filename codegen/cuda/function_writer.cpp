#include "codegen/cuda/function_writer.h"

#include <fmt/core.h>

#include "codegen/cuda/atomics.h"
#include "codegen/cuda/cuda_syntax.h"
#include "codegen/cuda/native.h"
#include "ir/analysis/native_snippet.h"
#include "ir/core/tile_ops.h"

namespace weft::cuda {
namespace {

using enum ir::Opcode;
using ir::Op;
using ir::Scalar;
using ir::Value;

/// A longer expression gets a variable.
constexpr size_t max_expression_length = 70;

std::string offset_by(const std::string& address, uint32_t offset) {
    return offset == 0 ? address : fmt::format("({} + {})", address, offset);
}

/// Any byte but zero is true.
Scalar in_memory(Scalar type) { return type == Scalar::Bool ? Scalar::U8 : type; }

std::string define_callee(TranslationUnit& unit, const ir::Function& fn);

/// The definition of a function that stays a call: `name(range, thread, parameters..., results...)`.
std::string write_function(TranslationUnit& unit, const ir::Function& fn, const std::string& name) {
    const ir::Specialization nothing;
    const ir::AliasAnalysis memory(fn, nothing);
    SourceWriter text;
    FunctionWriter writer(unit, text, fn, memory);
    std::vector<std::string> parameters{"const LaunchRange& range", "const u32 thread"};
    for (const Value param : fn.body.params) {
        parameters.push_back(fmt::format("{} const {}", type_name(fn.type(param)), writer.name(param)));
    }
    // Results come back in a struct, which stays in registers where references would need a stack.
    std::string members;
    for (size_t n = 0; n < fn.body.yields.size(); ++n) {
        members += fmt::format(" {} part{};", type_name(fn.type(fn.body.yields[n])), n);
    }
    text.locate(fn.info.location);
    text.line(fmt::format("struct {}_result {{{} }};", name, members));
    text.open(fmt::format("__device__ {1} {0}_result {0}({2})", name,
                          fn.info.native ? "__forceinline__" : "__noinline__", joined(parameters)));
    std::vector<std::string> arguments;
    for (const Value param : fn.body.params) arguments.push_back(writer.name(param));
    std::vector<std::string> results;
    if (fn.info.native) {
        std::vector<std::string> import_names;
        for (const ir::Function* import : ir::get_snippet_imports(fn))
            import_names.push_back(define_callee(unit, *import));
        results = call_native(unit, text, fn, name + "_text", arguments, import_names);
    } else {
        results = writer.write_body();
    }
    text.line(fmt::format("return {{{}}};", joined(results)));
    text.close();
    return text.take();
}

/// Returns the name of `fn`, and adds its definition to `unit` on first use.
std::string define_callee(TranslationUnit& unit, const ir::Function& fn) {
    return unit.define(fmt::format("{}_function{}", identifier(fn.info.name, "a"), unit.number_of(&fn)),
                       [&](const std::string& name) { return write_function(unit, fn, name); });
}

}  // namespace

FunctionWriter::FunctionWriter(TranslationUnit& unit, SourceWriter& text, const ir::Function& fn,
                               const ir::AliasAnalysis& memory, const KernelPlan* plan)
    : unit_(unit),
      text_(text),
      fn_(fn),
      memory_(memory),
      plan_(plan),
      divisibility_(plan ? plan->divisibility : ir::DivisibilityAnalysis(fn, {})),
      spin_loops_(fn, memory),
      uses_(count_uses(fn)),
      is_used_nearby_(fn.value_count()),
      expressions_(fn.value_count()) {
    find_single_uses(fn.body);
}

std::string FunctionWriter::coordinate_name(int axis) { return fmt::format("tid{}", axis); }
std::string FunctionWriter::get_reduction_name(size_t reduction) { return fmt::format("target{}", reduction); }
std::string FunctionWriter::target_name(const Op& atomic) { return fmt::format("target{}", atomic.result().id); }
std::string FunctionWriter::get_accumulator_name(const Op& atomic) {
    return fmt::format("accumulator{}", atomic.result().id);
}

// Nothing else ends in an underscore and digits, so no name from the source can hide a keyword or a helper.
std::string FunctionWriter::name(Value value) const {
    return fmt::format("{}_{}", identifier(fn_.name(value), "v"), value.id);
}

std::string FunctionWriter::value(Value value) const {
    if (const std::optional<ir::Constant> constant = fn_.constant(value)) return literal(*constant);
    return expressions_[value.id].empty() ? name(value) : expressions_[value.id];
}

std::vector<std::string> FunctionWriter::values(ir::ValueList list) const {
    std::vector<std::string> texts;
    texts.reserve(list.size());
    for (const Value item : list) texts.push_back(value(item));
    return texts;
}

void FunctionWriter::find_single_uses(const ir::Region& region) {
    llvm::SmallDenseSet<uint32_t, 32> defined_here;
    for (const Op* op : region.ops) {
        // The others repeat their operands' text.
        const bool reads_once = is_pure(op->code) || op->code == Check || op->code == If ||
                                ((op->code == Load || op->code == Store) && op->offsets.size() == 1);
        for (const Value operand : op->operands) {
            is_used_nearby_[operand.id] = reads_once && uses_[operand.id] == 1 && defined_here.contains(operand.id);
        }
        if (is_pure(op->code) && fn_.name(op->result()).empty()) defined_here.insert(op->result().id);
        for (const ir::Region& inner : op->regions) find_single_uses(inner);
    }
}

void FunctionWriter::define(Value result, std::string_view expression) {
    const Scalar type = fn_.type(result);
    text_.line(fmt::format("{} {} = {};",
                           type == Scalar::Ptr ? "char* const" : fmt::format("const {}", type_name(type)), name(result),
                           strip_parentheses(expression)));
}

void FunctionWriter::define_pure(Value result, std::string expression) {
    if (is_used_nearby_[result.id] && expression.size() <= max_expression_length) {
        expressions_[result.id] = std::move(expression);
    } else {
        define(result, expression);
    }
}

void FunctionWriter::assign(ir::ValueList variables, ir::ValueList values) {
    for (size_t n = 0; n < variables.size(); ++n) {
        text_.line(fmt::format("{} = {};", name(variables[n]), strip_parentheses(value(values[n]))));
    }
}

std::vector<std::string> FunctionWriter::write_body() {
    // A local's address may outlive the region that its op is in.
    ir::walk(fn_.body, [&](const Op& op) {
        if (op.code != Alloca) return;
        text_.line(fmt::format("alignas(8) char {}[{}];", name(op.result()), std::max(op.immediate, 1u)));
        expressions_[op.result().id] = fmt::format("(+{})", name(op.result()));
    });
    bool has_checks = false;
    ir::walk(fn_.body, [&](const Op& op) {
        has_checks |= op.code == Check || (op.code == BoundsCheck && !op.has(ir::OpFlag::Unchecked));
    });
    if (has_checks) text_.line("Fault fault; if (false) { failed: fail(range, thread, fault); }");
    write(fn_.body);
    return values(fn_.body.yields);
}

void FunctionWriter::write(const ir::Region& region) {
    for (const Op* op : region.ops) {
        text_.locate(op->location);
        if (plan_ && op == plan_->turn_first_op) text_.line("begin_block_turn(range, block_counters, thread);");
        write(*op);
        if (plan_ && op == plan_->turn_last_op) text_.line("end_block_turn(block_counters);");
    }
}

void FunctionWriter::write(const Op& op) {
    switch (op.code) {
        case Extent:
            expressions_[op.result().id] =
                fmt::format("i32(range.axes[{}].extent)", fn_.constant(op.operands[0])->bits);
            return;
        case Tid: expressions_[op.result().id] = coordinate_name(op.immediate); return;
        case ElementPtr: return write_element(op);
        case BoundsCheck: return write_index(op);
        case Check:
            return text_.line(
                fmt::format("if (!{}) FAIL({}, 0, 0);", value(op.operands[0]), unit_.program.faults.add(fn_, op)));
        case Alloca:
            if (op.has(ir::OpFlag::Uninitialized)) return;
            return text_.line(fmt::format("memset({}, 0, {});", name(op.result()), op.immediate));
        case Load:
        case Store: return write_access(op);
        case Atomic: return write_atomic(op);
        case LaneId: expressions_[op.result().id] = "i32(threadIdx.x)"; return;
        case ActiveLaneCount:
            return define(op.result(), "i32(least(range.threads - (thread - threadIdx.x), block_dim))");
        case Tile: return define(op.result(), offset_by("hw_shared()", ir::tiles::TileStorage::of(fn_, op).offset));
        case Barrier: return text_.line("hw_barrier();");
        case Shuffle: return write_shuffle(op);
        case WarpMatMul: return write_warp_matmul(op);
        case LoadMatrix: return write_matrix_load(op);
        case AsyncCopy:
            return text_.line(fmt::format("copy_async<{}>({});", op.immediate, joined(values(op.operands))));
        case AsyncCommit: return text_.line("commit_copies();");
        case AsyncWait: return text_.line(fmt::format("wait_for_copies<{}>();", op.immediate));
        case Print: return write_print(op);
        case Call: return write_call(op);
        case ObjectTable: expressions_[op.result().id] = "range.object_table"; return;
        case Routine: return write_routine(op);
        case If: return write_if(op);
        case Loop: return write_loop(op);
        default:
            if (!is_arithmetic(op.code))
                throw ir::InternalError(fmt::format("CUDA cannot emit '{}'", name_of(op.code)));
            define_pure(op.result(),
                        arithmetic(op.code, fn_.type(op.operands[0]), fn_.type(op.result()), values(op.operands)));
    }
}

void FunctionWriter::write_element(const Op& op) {
    const Value base = op.operands[0];
    const std::string index = value(op.operands[1]), stride = value(op.operands[2]);
    const auto found = offsets_.find(base.id);
    const bool is_narrow = memory_.get_facts(base) & ir::Specialization::has_32bit_offsets;
    // One instruction steps a pointer by a constant stride. Other steps are far cheaper in 32 bits, if they fit.
    if (found == offsets_.end() && (fn_.constant(op.operands[2]) || !is_narrow)) {
        return define_pure(op.result(),
                           fmt::format("({} + i64({}) * {})", value(base), strip_parentheses(index), stride));
    }
    Offset offset = found == offsets_.end() ? Offset{value(base), ""} : found->second;
    const std::string variable = name(op.result());
    text_.line(fmt::format("const u32 {} = {}{}u32({}) * u32({});", variable, offset.bytes,
                           offset.bytes.empty() ? "" : " + ", strip_parentheses(index), strip_parentheses(stride)));
    offset.bytes = variable;
    expressions_[op.result().id] = fmt::format("({} + i32({}))", offset.base, variable);
    offsets_[op.result().id] = std::move(offset);
}

void FunctionWriter::write_index(const Op& op) {
    const std::string index = value(op.operands[0]), extent = value(op.operands[1]);
    const Scalar type = fn_.type(op.operands[0]);
    const bool wraps = op.has(ir::OpFlag::Wraps);
    const std::string position = wraps ? fmt::format("({0} < 0 ? {0} + {1} : {0})", index, extent) : index;
    if (!op.has(ir::OpFlag::Unchecked)) {
        text_.line(fmt::format("if ({0}({1}) >= {0}({2})) FAIL({3}, {4}, {2});", type_name(bits_of(type)),
                               strip_parentheses(position), extent, unit_.program.faults.add(fn_, op), index));
    }
    if (position == index && type == Scalar::I32) {
        expressions_[op.result().id] = index;
    } else {
        define(op.result(), type == Scalar::I32 ? position : fmt::format("i32({})", strip_parentheses(position)));
    }
}

size_t FunctionWriter::run_length(const Op& op, ir::ValueList parts, size_t first, uint32_t alignment) const {
    const Scalar type = fn_.type(parts[first]);
    const uint32_t size = size_of(type);
    for (const size_t count : {16, 8, 4, 2}) {
        bool fits = type != Scalar::Bool && first + count <= parts.size() && count * size <= alignment &&
                    op.offsets[first] % (count * size) == 0;
        for (size_t n = 1; fits && n < count; ++n) {
            fits = fn_.type(parts[first + n]) == type && op.offsets[first + n] == op.offsets[first] + n * size;
        }
        if (fits) return count;
    }
    return 1;
}

void FunctionWriter::write_access(const Op& op) {
    const bool loads = op.code == Load, is_awaited = spin_loops_.loads.contains(&op);
    const ir::ValueList parts = loads ? ir::ValueList(op.results) : ir::ValueList(op.operands).drop_front();
    const uint32_t alignment = parts.size() > 1 && !is_awaited ? divisibility_.get_divisor(op.operands[0]) : 1;
    for (size_t first = 0, count = 0; first < parts.size(); first += count) {
        count = run_length(op, parts, first, alignment);
        const std::string_view part_type = type_name(in_memory(fn_.type(parts[first])));
        const std::string type = count == 1 ? std::string(part_type) : fmt::format("Pack<{}, {}>", part_type, count);
        const std::string element = fmt::format("*({}{}*){}", type, is_awaited ? " volatile" : "",
                                                offset_by(value(op.operands[0]), op.offsets[first]));
        if (!loads) {
            const std::string stored = joined(values(parts.slice(first, count)));
            text_.line(fmt::format("{} = {};", element,
                                   count == 1 ? std::string(strip_parentheses(stored)) : "{{" + stored + "}}"));
        } else if (count == 1) {
            define(parts[first], element);
        } else {
            text_.line(fmt::format("const {} pack{} = {};", type, parts[first].id, element));
            for (size_t n = 0; n < count; ++n) {
                expressions_[parts[first + n].id] = fmt::format("pack{}.part[{}]", parts[first].id, n);
            }
        }
    }
}

std::string FunctionWriter::call_deferred_atomic(const Op& op, const std::string& address, const std::string& values) {
    const AtomicStrategy& strategy = plan_->atomic_strategies.at(&op);
    return fmt::format("{}({}{}, {});", define_deferred_atomic(unit_, op, fn_.type(op.result()), strategy),
                       strategy.reduction ? get_reduction_name(*strategy.reduction) + ", " : "", address, values);
}

void FunctionWriter::write_atomic(const Op& op) {
    const size_t count = op.results.size();
    const std::vector<std::string> in = values(op.operands);
    const llvm::ArrayRef<std::string> amounts = llvm::ArrayRef(in).take_back(count);
    const Scalar type = fn_.type(op.result());
    const AtomicStrategy strategy = plan_ ? plan_->atomic_strategies.lookup(&op) : AtomicStrategy{};

    if (strategy.is_ordered_counter) {
        text_.line("has_added = true;");
        return define(op.result(), fmt::format("add_in_thread_order<{}>(range, block_counters, {}, {})",
                                               type_name(bits_of(type)), offset_by(in[0], op.offsets[0]), in[1]));
    }
    if (strategy.accumulates) {
        text_.line(fmt::format("{} = {};", target_name(op), in[0]));
        for (size_t n = 0; n < count; ++n) {
            text_.line(fmt::format("{0}[{1}] = {2}({0}[{1}], {3});", get_accumulator_name(op), n,
                                   define_update_function(unit_, op.atomic, type), amounts[n]));
        }
        return;
    }
    if (strategy.is_deferred) {
        text_.line(fmt::format("{} {}[] = {{{}}};", type_name(type), get_accumulator_name(op), joined(amounts)));
        return text_.line(call_deferred_atomic(op, in[0], get_accumulator_name(op)));
    }

    // Locks and queues are built on these two, so they release what came before and acquire for what follows.
    const bool orders = op.atomic >= ir::AtomicOp::Exchange;
    if (orders) text_.line("hw_fence();");
    for (size_t n = 0; n < count; ++n) {
        const std::string call =
            fmt::format("{}({}, {}{})", define_atomic_function(unit_, op.atomic, fn_.type(op.results[n])),
                        strip_parentheses(offset_by(in[0], op.offsets[n])),
                        op.atomic == ir::AtomicOp::CompareAndSwap ? in[1 + n] + ", " : "", amounts[n]);
        is_used(op.results[n]) ? define(op.results[n], call) : text_.line(call + ";");
    }
    if (orders && llvm::any_of(op.results, [&](Value old) { return is_used(old); })) text_.line("hw_fence();");
}

// The mask may name lanes that have exited or never were.
void FunctionWriter::write_shuffle(const Op& op) {
    const Scalar type = fn_.type(op.result()), moved = type == Scalar::Ptr ? Scalar::U64 : type;
    const uint64_t distance = fn_.constant(op.operands[1])->bits;
    const std::string call =
        fmt::format("{}(__shfl{}_sync(~0u, +{}, {}))", type_name(moved), distance == 0 ? "" : "_xor",
                    moved == type ? value(op.operands[0]) : bitcast(value(op.operands[0]), type, moved), distance);
    define(op.result(), moved == type ? call : bitcast(call, moved, type));
}

void FunctionWriter::write_warp_matmul(const Op& op) {
    const std::vector<std::string> in = values(op.operands);
    const uint32_t id = op.result().id;
    text_.line(fmt::format("const u32 pairs{}[] = {{{}}};", id,
                           joined(llvm::ArrayRef(in).drop_front().drop_back(op.results.size()))));
    text_.line(fmt::format("f32 sums{}[] = {{{}}};", id, joined(llvm::ArrayRef(in).take_back(op.results.size()))));
    text_.line(fmt::format("multiply_{0}(sums{1}, pairs{1});", type_name(fn_.type(op.operands[0])), id));
    for (size_t n = 0; n < op.results.size(); ++n) expressions_[op.results[n].id] = fmt::format("sums{}[{}]", id, n);
}

void FunctionWriter::write_matrix_load(const Op& op) {
    const uint32_t id = op.result().id;
    text_.line(fmt::format("u32 pairs{}[4];", id));
    text_.line(fmt::format("{}(pairs{}, {});", op.immediate ? "hw_load_transposed_matrices" : "hw_load_matrices", id,
                           value(op.operands[0])));
    for (size_t n = 0; n < op.results.size(); ++n) expressions_[op.results[n].id] = fmt::format("pairs{}[{}]", id, n);
}

void FunctionWriter::write_print(const Op& op) {
    text_.open(fmt::format("if (u64* const words = begin_print(range, thread, {}, {}))", unit_.program.prints.size(),
                           op.operands.size()));
    unit_.program.prints.push_back({op.text, op.operands.size()});
    for (size_t n = 0; n < op.operands.size(); ++n) {
        text_.line(
            fmt::format("words[{}] = {};", n, bitcast(value(op.operands[n]), fn_.type(op.operands[n]), Scalar::U64)));
    }
    text_.close();
}

void FunctionWriter::write_routine(const Op& op) {
    const std::string results = fmt::format("results{}", op.result().id);
    std::vector<std::string> words;
    for (const Value operand : op.operands) words.push_back(bitcast(value(operand), fn_.type(operand), Scalar::U32));
    text_.line(fmt::format("u32 {}[{}];", results, op.results.size()));
    text_.line(fmt::format("{{ const u32 operands[] = {{{}}}; weft_routines::{}(operands, {}); }}", joined(words),
                           op.text, results));
    for (size_t n = 0; n < op.results.size(); ++n) {
        define(op.results[n], bitcast(fmt::format("{}[{}]", results, n), Scalar::U32, fn_.type(op.results[n])));
    }
}

void FunctionWriter::write_call(const Op& op) {
    const std::string function = define_callee(unit_, *op.callee);
    std::vector<std::string> arguments = values(op.operands);
    arguments.insert(arguments.begin(), {"range", "thread"});
    const std::string call = fmt::format("{}({})", function, joined(arguments));
    if (op.results.empty()) return text_.line(call + ";");
    text_.line(fmt::format("const auto call{} = {};", op.result().id, call));
    for (size_t n = 0; n < op.results.size(); ++n) {
        expressions_[op.results[n].id] = fmt::format("call{}.part{}", op.result().id, n);
    }
}

void FunctionWriter::write_if(const Op& op) {
    for (const Value result : op.results) text_.line(fmt::format("{} {};", type_name(fn_.type(result)), name(result)));
    text_.open(fmt::format("if ({})", strip_parentheses(value(op.operands[0]))));
    write(op.regions[0]);
    assign(op.results, op.regions[0].yields);
    if (!op.regions[1].ops.empty() || !op.results.empty()) {
        text_.close(" else {");
        write(op.regions[1]);
        assign(op.results, op.regions[1].yields);
    }
    text_.close();
}

void FunctionWriter::write_loop(const Op& op) {
    const ir::Region& body = op.regions[0];
    for (size_t n = 0; n < op.results.size(); ++n) {
        text_.line(fmt::format("{} {} = {};", type_name(fn_.type(op.results[n])), name(op.results[n]),
                               strip_parentheses(value(op.operands[n + 1]))));
    }
    unit_.program.needs_optimizer |= is_counted(fn_, op);
    const std::string counter = fmt::format("round{}", body.params[0].id);
    const std::string limit =
        is_counted(fn_, op) ? fmt::format(" {} < u32({})", counter, strip_parentheses(value(op.operands[0]))) : "";
    text_.open(fmt::format("for (u32 {0} = 0;{1}; ++{0})", counter, limit));
    expressions_[body.params[0].id] = fmt::format("i32({})", counter);
    // The body reads copies, so that the carried variables can be assigned in any order.
    for (size_t n = 0; n < op.results.size(); ++n) define(body.params[n + 1], name(op.results[n]));
    write(body);
    text_.locate(op.location);
    assign(op.results, ir::ValueList(body.yields).drop_front());
    if (fn_.constant(body.yields[0]) != ir::Constant{Scalar::Bool, 1}) {
        text_.line(fmt::format("if (!{}) break;", value(body.yields[0])));
    }
    // After a fault, the memory or the tiles that the loop polls may never change.
    if (spin_loops_.loops.contains(&op) || (!is_counted(fn_, op) && ir::tiles::find_collective(op)))
        text_.line("exit_after_fault(range);");
    text_.close();
}

std::string write_formula(TranslationUnit& unit, const ir::Function& fn, std::string_view name) {
    const ir::Specialization nothing;
    const ir::AliasAnalysis memory(fn, nothing);
    SourceWriter text;
    FunctionWriter writer(unit, text, fn, memory);
    const std::string_view type = type_name(fn.type(fn.body.yields[0]));
    std::vector<std::string> parameters;
    for (const Value param : fn.body.params) parameters.push_back(fmt::format("{} {}", type, writer.name(param)));
    text.open(fmt::format("__device__ __forceinline__ {} {}({})", type, name, joined(parameters)));
    text.line(fmt::format("return {};", writer.write_body()[0]));
    text.close();
    return text.take();
}

}  // namespace weft::cuda
